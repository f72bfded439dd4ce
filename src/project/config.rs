//! `helmroom.yaml`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::SignedDuration;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::board::{self, Place, RepoPath, Role, RoleName, Statuses, Tree};
use crate::error::{Error, Result};
use crate::phrase::{Phrase, listed, phrase};
use crate::rules::CONFIG_FILE;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    board: Option<String>,
    pub target: Option<String>,
    statuses: Option<BTreeMap<String, StateName>>,
    pub patrol: Option<PatrolMode>,
    frozen: Option<Vec<String>>,
    pub notify: Option<CommandLine>,
    quiet_after: Option<Span>,
    roles: Option<Vec<RoleConfig>>,
    context: Option<ContextConfig>,
    max_parallel: RunSetting,
    setup: RunSetting,
    check: RunSetting,
    sandbox: RunSetting,
    recovery: RunSetting,
}

/// A key that says how to run agents. It is accepted, and watching has no use for it.
type RunSetting = IgnoredAny;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PatrolMode {
    Off,
    Flag,
    Revert,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct RoleConfig {
    name: RoleName,
    #[serde(default)]
    owns: Vec<String>,
    #[serde(default)]
    agent: RunSetting,
    #[serde(default)]
    acp: RunSetting,
    #[serde(default)]
    command: RunSetting,
    #[serde(default)]
    model: RunSetting,
    #[serde(default)]
    duty: RunSetting,
    #[serde(default)]
    instances: RunSetting,
    #[serde(default)]
    check: RunSetting,
    #[serde(default)]
    tools: RunSetting,
    #[serde(default)]
    max_tokens_per_task: RunSetting,
    #[serde(default)]
    timeout: RunSetting,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ContextConfig {
    project_level: Option<String>,
    task_level_dir: Option<String>,
    session_ttl: RunSetting,
}

/// A line for the shell, or a program and its arguments.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "a command line, or a list of a program and its arguments")]
pub enum CommandLine {
    Shell(String),
    Argv(Vec<String>),
}

impl CommandLine {
    pub fn argv(&self) -> Vec<&str> {
        match self {
            Self::Shell(line) => vec!["sh", "-c", line],
            Self::Argv(argv) => argv.iter().map(String::as_str).collect(),
        }
    }
}

impl std::fmt::Display for CommandLine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Shell(line) => f.write_str(line),
            Self::Argv(argv) => write!(f, "{argv:?}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
struct StateName(board::State);

impl TryFrom<String> for StateName {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        let known = || listed(board::State::KNOWN.map(board::State::key));
        let state = board::state_named(&word, &Statuses::new());
        state.map(Self).ok_or_else(|| format!("`{word}` is not a state; the states are {}", known()))
    }
}

/// A length of time, written like `90s` or `1h 30m`, or as a number of seconds.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
struct Span(Duration);

impl TryFrom<String> for Span {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let seconds = text.parse::<u32>().ok().map(|seconds| Duration::from_secs(seconds.into()));
        let duration = seconds.or_else(|| text.parse::<SignedDuration>().ok()?.try_into().ok());
        duration.map(Self).ok_or_else(|| format!("`{text}` is not a length of time such as 30m"))
    }
}

impl Config {
    /// With the text that it was read from, where there is a file.
    pub fn read(tree: &dyn Tree) -> Result<(Self, Option<Arc<str>>)> {
        let text = tree.read(&CONFIG_FILE.into())?;
        Ok((Self::parse(text.as_deref())?, text))
    }

    pub fn parse(text: Option<&str>) -> Result<Self> {
        let parsed = text.map(serde_saphyr::from_str::<Option<Self>>).transpose().map_err(explain)?;
        Ok(parsed.flatten().unwrap_or_default())
    }

    /// Whether two texts say the same, comments and layout aside.
    pub fn says_the_same(one: Option<&str>, other: Option<&str>) -> bool {
        let value =
            |text: Option<&str>| serde_saphyr::from_str::<serde_json::Value>(text.unwrap_or_default()).ok();
        one == other || value(one).is_some_and(|one| Some(one) == value(other))
    }

    pub fn board(&self) -> Option<RepoPath> {
        self.board.as_deref().map(repo_path)
    }

    pub fn statuses(&self) -> Statuses {
        self.statuses.iter().flatten().map(|(word, state)| (word.clone(), state.0)).collect()
    }

    pub fn frozen(&self) -> &[String] {
        self.frozen.as_deref().unwrap_or_default()
    }

    pub fn quiet_after(&self) -> Duration {
        self.quiet_after.map_or(Duration::from_mins(30), |span| span.0)
    }

    pub fn conventions_file(&self) -> RepoPath {
        repo_path(
            self.context.as_ref().and_then(|c| c.project_level.as_deref()).unwrap_or("context/project.md"),
        )
    }

    pub fn task_context_folder(&self) -> RepoPath {
        repo_path(self.context.as_ref().and_then(|c| c.task_level_dir.as_deref()).unwrap_or("context/tasks"))
    }

    pub fn has_roles(&self) -> bool {
        self.roles.iter().flatten().next().is_some()
    }

    /// Adds the roles that have no card, and `owns` to the cards that do not say.
    pub fn complete(&self, mut roles: Vec<Role>) -> Vec<Role> {
        for declared in self.roles.iter().flatten() {
            let (name, owns) = (declared.name.clone(), declared.owns.clone());
            match roles.iter_mut().find(|role| role.name.is(&name)) {
                Some(role) if role.owns.is_empty() => role.owns = owns,
                Some(_) => {}
                None => roles.push(Role { name, owns, ..Role::default() }),
            }
        }
        roles
    }
}

pub fn repo_path(written: &str) -> RepoPath {
    written.trim().replace('\\', "/").trim_start_matches("./").trim_end_matches('/').into()
}

fn explain(error: serde_saphyr::Error) -> Error {
    let line = error.location().map_or(1, |location| location.line() as usize);
    let place = Place { file: CONFIG_FILE.into(), line };
    match error.without_snippet() {
        serde_saphyr::Error::SerdeUnknownField { field, expected, .. } => {
            let nearest = expected.iter().min_by_key(|known| strsim::damerau_levenshtein(field, known));
            let nearest = nearest.copied().unwrap_or_default();
            Error::failed(phrase!("unknown key `{field}`", "未知的配置项 `{field}`"))
                .at(&place)
                .hint(phrase!("The nearest known key is `{nearest}`.", "最接近的配置项是 `{nearest}`。"))
        }
        other => Error::failed(Phrase::verbatim(other.to_string())).at(&place),
    }
}
