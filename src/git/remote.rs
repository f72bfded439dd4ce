//! Fetches from a remote and pushes to it with the `git` program and the user's own credentials.

use std::collections::BTreeMap;
use std::time::Duration;

use super::commit::Finished;
use super::{Deadline, Git, ObjectId, Repository};
use crate::error::{Error, Result};
use crate::phrase::phrase;

/// The remote's refs are copied below this one, so that pruning touches none of the user's.
const FETCHED: &str = "refs/helmroom/fetched";
/// Each clone's signed log is a ref below this one on the remote.
pub const CLONE_REFS: &str = "refs/helmroom/clones";
/// These refs on the remote say which clone runs the team.
pub const TEAM_REFS: &str = "refs/helmroom/team";
const TIMEOUT: Duration = Duration::from_mins(5);
/// A transfer over HTTP is given up once it has stood still for this many seconds.
const STALL_SETTINGS: [&str; 4] = ["-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=30"];
/// With these, ssh and Git Credential Manager fail where they would have asked something.
const NO_PROMPTS: [(&str, &str); 3] =
    [("SSH_ASKPASS", "false"), ("SSH_ASKPASS_REQUIRE", "force"), ("GCM_INTERACTIVE", "never")];
/// Git and ssh say one of these when the remote answers but does not let us in.
const DENIALS: [&str; 8] = [
    "Authentication failed",
    "could not read Username",
    "could not read Password",
    "Permission denied",
    "Host key verification failed",
    "returned error: 40",
    "Repository not found",
    "wanted to ask something",
];

#[derive(Clone, Debug)]
pub struct Remote<'a> {
    repository: &'a Repository,
    pub name: String,
    url: String,
    timeout: Duration,
}

#[derive(Clone, Debug)]
pub enum RemoteError {
    /// The remote could not be reached, which may pass by itself.
    Offline(Error),
    /// The remote, or a hook here, said no.
    Refused(Error),
}

impl From<RemoteError> for Error {
    fn from(error: RemoteError) -> Self {
        let (RemoteError::Offline(error) | RemoteError::Refused(error)) = error;
        error
    }
}

/// One ref to change on the remote.
#[derive(Clone, Debug)]
pub struct Push {
    /// This is the ref's full name.
    pub to: String,
    /// Without a commit, the ref is deleted.
    pub commit: Option<ObjectId>,
    /// The ref may be rewritten or deleted if it still has this commit. Otherwise it only moves forward.
    pub replaces: Option<ObjectId>,
}

impl Push {
    pub fn forward(to: String, commit: ObjectId) -> Self {
        Self { to, commit: Some(commit), replaces: None }
    }
}

#[derive(Clone, Debug)]
pub enum Pushed {
    All,
    /// Someone else has pushed since the last fetch, and nothing was changed.
    Outdated,
}

#[derive(Clone, Copy, PartialEq)]
pub enum PushHook {
    Run,
    Skip,
}

impl<'a> Remote<'a> {
    pub fn named(repository: &'a Repository, name: &str) -> Result<Self> {
        let url = repository.setting(&format!("remote.{name}.url")).ok_or_else(|| {
            Error::failed(phrase!(
                "this clone has no remote named {name}",
                "此克隆没有名为 {name} 的远程仓库"
            ))
            .hint(phrase!(
                "`git remote add {name} ADDRESS` adds it.",
                "可用 `git remote add {name} 地址` 添加。"
            ))
        })?;
        Ok(Self { repository, name: name.to_owned(), url, timeout: TIMEOUT })
    }

    /// Gives up each fetch and push after this long.
    pub fn within(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Returns the address as it is configured, which may hold a password.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Brings the remote's branches and helmroom's refs here, and moves no local branch.
    pub fn fetch(&self) -> Result<(), RemoteError> {
        let copies = ["refs/heads", CLONE_REFS, TEAM_REFS]
            .map(|folder| format!("+{folder}/*:{}/*", fetched_name(folder)));
        let git = self
            .git()
            .args(["fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head"])
            .args([
                "--no-recurse-submodules",
                &format!("--refmap=+refs/heads/*:refs/remotes/{}/*", self.name),
            ])
            .args([&self.name])
            .args(copies);
        let finished = self.run("git fetch", git)?;
        if finished.has_succeeded { Ok(()) } else { Err(self.failure(&finished.errors)) }
    }

    /// Returns what the remote's ref, such as `refs/heads/main`, held at the last fetch or push.
    pub fn fetched(&self, name: &str) -> Option<ObjectId> {
        self.repository.resolve(&fetched_name(name))
    }

    pub fn branch(&self, name: &str) -> Option<ObjectId> {
        self.fetched(&format!("refs/heads/{name}"))
    }

    /// Returns the tip of each branch at the last fetch or push.
    pub fn branches(&self) -> Result<BTreeMap<String, ObjectId>> {
        self.repository.refs_below(&fetched_name("refs/heads"))
    }

    /// Changes all of these refs or none.
    pub fn push(&self, pushes: &[Push], hook: PushHook) -> Result<Pushed, RemoteError> {
        let mut git = self.git().args(["push", "--porcelain", "--no-follow-tags", "--recurse-submodules=no"]);
        git = git.args((pushes.len() > 1).then_some("--atomic"));
        git = git.args((hook == PushHook::Skip).then_some("--no-verify"));
        let lease = |push: &Push| Some(format!("--force-with-lease={}:{}", push.to, push.replaces.as_ref()?));
        let refspec =
            |push: &Push| format!("{}:{}", push.commit.as_ref().map_or("", ObjectId::as_str), push.to);
        git = git.args(pushes.iter().filter_map(lease)).args([&self.name]).args(pushes.iter().map(refspec));
        let finished = self.run("git push", git)?;
        if finished.has_succeeded {
            let note = |push: &Push| match &push.commit {
                Some(commit) => self.repository.set_ref(&fetched_name(&push.to), commit),
                None => self.repository.delete_ref(&fetched_name(&push.to)),
            };
            return pushes.iter().try_for_each(note).map(|()| Pushed::All).map_err(RemoteError::Refused);
        }
        let rejections: Vec<&str> = finished.output.lines().filter(|line| line.starts_with('!')).collect();
        let races = ["(fetch first)", "(non-fast-forward)", "(stale info)", "(incorrect old value provided)"];
        let is_race = rejections.iter().any(|line| races.iter().any(|race| line.ends_with(race)));
        if is_race || finished.errors.contains("cannot lock ref") {
            return Ok(Pushed::Outdated);
        }
        // Git gives this line only once it has reached the remote.
        if !finished.errors.contains("failed to push some refs") {
            return Err(self.failure(&finished.errors));
        }
        let reasons = rejections.iter().filter_map(|line| line.rsplit('\t').next());
        let lines = finished.errors.lines().filter(|line| !line.contains("failed to push some refs"));
        let (name, said) = (&self.name, summary(lines.chain(reasons)));
        Err(RemoteError::Refused(Error::failed(phrase!(
            "the push to {name} was refused: {said}",
            "推送到 {name} 被拒绝：{said}"
        ))))
    }

    fn git(&self) -> Git {
        let git = self.repository.git().args(STALL_SETTINGS);
        NO_PROMPTS.iter().fold(git, |git, (name, value)| git.variable(name, value))
    }

    fn run(&self, name: &str, git: Git) -> Result<Finished, RemoteError> {
        let finished = Deadline::after(self.timeout).finish(name, git.into_command());
        finished.map_err(|error| self.failure(&error.cause.english))
    }

    fn failure(&self, errors: &str) -> RemoteError {
        let (name, said) = (&self.name, summary(errors.lines()));
        if !DENIALS.iter().any(|denial| errors.contains(denial)) {
            let cause = phrase!("cannot reach {name}: {said}", "无法连接 {name}：{said}");
            return RemoteError::Offline(Error::failed(cause));
        }
        let cause = phrase!("cannot log in to {name}: {said}", "无法登录 {name}：{said}");
        RemoteError::Refused(Error::failed(cause).hint(phrase!(
            "helmroom answers no prompt. Set up an ssh agent or a credential helper, until `git fetch {name}` asks nothing.",
            "helmroom 不会回答提示。请配置 ssh agent 或凭据助手，直到 `git fetch {name}` 不再询问。"
        )))
    }
}

/// Returns the local ref that holds the copy of a remote's ref.
fn fetched_name(name: &str) -> String {
    let short = name.strip_prefix("refs/helmroom/").or(name.strip_prefix("refs/")).unwrap_or(name);
    format!("{FETCHED}/{short}")
}

/// Joins the first lines that say something, without git's prefixes and general advice.
fn summary<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let bare = |line: &'a str| {
        ["remote:", "fatal:", "error:"]
            .iter()
            .fold(line, |line, prefix| line.trim_start_matches(prefix).trim())
    };
    let is_advice =
        |line: &str| ["hint:", "Please make sure", "and the repo"].iter().any(|it| line.starts_with(it));
    let lines: Vec<&str> =
        lines.map(bare).filter(|line| !line.is_empty() && !is_advice(line)).take(3).collect();
    crate::printable::line(&crate::secrets::redact(&lines.join("; "))).into_owned()
}
