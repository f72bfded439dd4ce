//! The keys that say what is exchanged with a remote, and how work lands there.

use std::time::Duration;

use jiff::SignedDuration;
use serde::Deserialize;

use super::Config;
use crate::error::{Error, Result};
use crate::phrase::phrase;
use crate::rules::CONFIG_FILE;

const USUAL_REMOTE: &str = "origin";
const PULL_REQUEST_INTERVAL: Duration = Duration::from_secs(30);
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum LandingMethod {
    #[default]
    Merge,
    PullRequest,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct ForgeConfig {
    pub kind: Option<ForgeKind>,
    /// The forge's web address, such as `https://git.example.com`.
    pub url: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum ForgeKind {
    Github,
    Gitea,
    Forgejo,
}

impl ForgeKind {
    pub fn key(self) -> &'static str {
        match self {
            Self::Github => "github",
            Self::Gitea => "gitea",
            Self::Forgejo => "forgejo",
        }
    }
}

/// The name of a branch or a remote. It can be put in a ref, and git never takes it for an option.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct GitName(String);

impl TryFrom<String> for GitName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let is_valid = !name.starts_with('-')
            && name != "HEAD"
            && !name.contains('\0')
            && git2::Reference::is_valid_name(&format!("refs/heads/{name}"));
        if is_valid {
            Ok(Self(name))
        } else {
            Err(format!("`{name}` is not the name of a branch or a remote"))
        }
    }
}

impl Config {
    /// Returns the remote's name. Without one, nothing is sent anywhere.
    pub fn remote(&self) -> Option<&str> {
        let is_implied = self.sync.is_some() || self.forge.is_some() || self.lands_by_pull_request();
        self.remote.as_ref().map(|name| name.0.as_str()).or(is_implied.then_some(USUAL_REMOTE))
    }

    /// Returns how often helmroom syncs by itself.
    pub fn sync_interval(&self) -> Option<Duration> {
        let interval = self.sync.map(|span| span.0.max(SHORTEST_INTERVAL));
        interval.or(self.lands_by_pull_request().then_some(PULL_REQUEST_INTERVAL))
    }

    pub fn board_branch(&self) -> Option<&str> {
        self.board_branch.as_ref().map(|name| name.0.as_str())
    }

    pub fn lands_by_pull_request(&self) -> bool {
        self.land == Some(LandingMethod::PullRequest)
    }

    /// Lists what this configuration sends elsewhere, for the PM to check.
    pub(super) fn sharing_lines(&self) -> Vec<String> {
        let mut lines: Vec<String> =
            self.remote().map(|name| format!("remote: {name}")).into_iter().collect();
        let interval = self.sync.and_then(|span| SignedDuration::try_from(span.0).ok());
        lines.extend(interval.map(|interval| format!("sync: {interval:#}")));
        if let Some(ForgeConfig { kind, url }) = &self.forge {
            let words: Vec<&str> = kind.map(ForgeKind::key).into_iter().chain(url.as_deref()).collect();
            lines.push(format!("forge: {}", words.join(" ")));
        }
        lines.extend(self.lands_by_pull_request().then(|| "land: pull_request".to_owned()));
        lines
    }

    pub(super) fn check_sharing(&self) -> Result<()> {
        if self.lands_by_pull_request() && self.board_branch.is_none() {
            return Err(Error::failed(phrase!(
                "`land: pull_request` needs `board_branch`, since the board cannot wait for pull requests",
                "`land: pull_request` 需要 `board_branch`，因为任务板不能等待拉取请求"
            ))
            .hint(phrase!(
                "Add `board_branch: board` to {CONFIG_FILE}.",
                "请在 {CONFIG_FILE} 中加上 `board_branch: board`。"
            )));
        }
        match self.board_branch().filter(|name| self.target.as_deref() == Some(name)) {
            Some(name) => Err(Error::failed(phrase!(
                "`board_branch` and `target` in {CONFIG_FILE} are both {name}",
                "{CONFIG_FILE} 中的 `board_branch` 和 `target` 都是 {name}"
            ))),
            None => Ok(()),
        }
    }
}
