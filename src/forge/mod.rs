//! The service that hosts the remote: its pull requests, checks, reviews and issues.
//!
//! Every text in an answer was written by other people, and is given as it came.

mod address;
mod common;
mod gitea;
mod github;
mod http;
mod token;

use jiff::Timestamp;

use self::address::RepositoryAddress;
pub use self::token::{TOKEN_VARIABLE, pass_token_to, take_token_from_environment};
use crate::config::{Config, ForgeKind};
use crate::error::{Error, Result};
use crate::git::{ObjectId, Remote, RemoteError};
use crate::phrase::{Phrase, phrase};
use crate::project::Project;
use crate::rules::CONFIG_FILE;
pub use crate::rules::pull_request::{CheckState, PullNumber};

/// One repository on a forge. Each call blocks for a bounded time.
pub trait Forge: Send + Sync {
    /// Returns every pull request from this repository's `branch` into `base`, in any state, newest first.
    fn find_pull_requests(&self, branch: &str, base: &str) -> ForgeResult<Vec<PullRequest>>;

    /// Opens a pull request, or returns the branch's open one. The request is never sent twice.
    fn open_pull_request(&self, new: &NewPullRequest) -> ForgeResult<PullRequest>;

    fn update_body(&self, number: PullNumber, body: &str) -> ForgeResult<()>;

    fn pull_request(&self, number: PullNumber) -> ForgeResult<PullRequest>;

    /// Says whether the forge's rules allow an open pull request to be merged now.
    fn readiness(&self, pull: &PullRequest) -> ForgeResult<Readiness>;

    /// Returns the latest result of each check and status of a commit.
    fn checks(&self, commit: &ObjectId) -> ForgeResult<Vec<Check>>;

    /// Returns the end of a check's log. Without a log, it returns the check's description and link.
    fn failure_text(&self, check: &Check) -> ForgeResult<String>;

    /// Returns the unresolved comments and the standing requests for changes, oldest first.
    fn review_comments(&self, number: PullNumber) -> ForgeResult<Vec<ReviewComment>>;

    /// Returns the ways in which the repository lets a pull request be merged into `base`, its usual one
    /// first.
    fn merge_methods(&self, base: &str) -> ForgeResult<Vec<MergeMethod>>;

    /// Merges a pull request, but only while `head` is its last commit.
    fn merge(&self, number: PullNumber, head: &ObjectId, method: MergeMethod) -> ForgeResult<MergeOutcome>;

    /// Returns the open issues, oldest first. Pull requests are not among them.
    fn open_issues(&self, label: Option<&str>) -> ForgeResult<Vec<Issue>>;

    /// Returns the line by which a pull request's body closes the issue at `url`, if it is one of this
    /// repository's.
    fn closing_line(&self, url: &str) -> Option<String>;
}

/// Finds the forge of the configured remote, and the token for it. Nothing is sent yet.
///
/// `config` is the accepted configuration, since it decides where the token goes.
pub fn connect(project: &Project, config: &Config) -> Result<Box<dyn Forge>> {
    let name = config.remote().ok_or_else(|| {
        Error::usage(phrase!("this project has no remote", "此项目没有设置远程仓库")).hint(phrase!(
            "Add `remote: origin` to {CONFIG_FILE}.",
            "请在 {CONFIG_FILE} 中加上 `remote: origin`。"
        ))
    })?;
    let (remote, settings) =
        (Remote::named(&project.repository, name)?, config.forge.clone().unwrap_or_default());
    let address = RepositoryAddress::new(remote.url(), settings.kind, settings.url.as_deref())?;
    Ok(client(token::find(&address)?, address))
}

fn client(token: token::Token, address: RepositoryAddress) -> Box<dyn Forge> {
    match address.kind {
        ForgeKind::Github => Box::new(github::GitHub::new(address, token)),
        ForgeKind::Gitea | ForgeKind::Forgejo => Box::new(gitea::Gitea::new(address, token)),
    }
}

pub type ForgeResult<T> = Result<T, ForgeError>;

#[derive(Clone, Debug)]
pub enum ForgeError {
    /// The forge asks for a pause. Until it ends, this process's calls fail in this way and send nothing.
    NotBefore(Timestamp),
    /// The network or the forge is down, so a later try may work. A change may have been made all the same.
    Unavailable(Error),
    /// Someone has to put this right, as with a wrong token.
    Failed(Error),
}

impl From<ForgeError> for Error {
    fn from(error: ForgeError) -> Self {
        match error {
            ForgeError::NotBefore(time) => Self::failed(phrase!(
                "the forge limits requests, and takes no more until {time:.0}",
                "代码托管平台限制了请求频率，{time:.0} 之前不再接受请求"
            )),
            ForgeError::Unavailable(error) | ForgeError::Failed(error) => error,
        }
    }
}

impl From<Error> for ForgeError {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<RemoteError> for ForgeError {
    fn from(error: RemoteError) -> Self {
        match error {
            RemoteError::Offline(error) => Self::Unavailable(error),
            RemoteError::Refused(error) => Self::Failed(error),
        }
    }
}

impl std::fmt::Display for ForgeError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        Error::from(self.clone()).fmt(f)
    }
}

pub struct NewPullRequest<'a> {
    pub branch: &'a str,
    pub base: &'a str,
    pub title: &'a str,
    pub body: &'a str,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PullRequest {
    pub number: PullNumber,
    /// The address of its page.
    pub url: String,
    pub state: PullState,
    pub head: ObjectId,
    pub base: String,
    pub body: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PullState {
    Open,
    /// It was closed without a merge.
    Closed,
    /// The commit is the base's tip just after the merge. A forge may not know it after a merge by hand.
    Merged(Option<ObjectId>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Readiness {
    /// No rule that the forge shows stands in the way. [`Forge::merge`] may still be refused.
    Ready,
    /// The forge is still working it out.
    Unknown,
    /// Gitea also says this while it is still looking, as after each push. So git has to confirm it.
    Conflict,
    /// The rules want the branch to hold the base's last commit.
    Behind,
    /// A rule is not met yet, such as a required check or approval.
    Blocked(Phrase),
}

impl Readiness {
    fn draft() -> Self {
        Self::Blocked(phrase!("the pull request is marked as a draft", "该拉取请求被标记为草稿"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Check {
    /// Tells this result from every other, a second run of the same check included.
    pub id: String,
    pub name: String,
    pub state: CheckState,
    pub description: String,
    pub url: Option<String>,
    log: Option<LogSource>,
}

/// Where the forge's own CI has a check's log.
#[derive(Clone, Debug, PartialEq, Eq)]
enum LogSource {
    Job(u64),
    /// The job is among this commit's, and has the check's address.
    RunsOf(ObjectId),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReviewComment {
    /// Stays the same for as long as the comment exists.
    pub id: String,
    pub author: String,
    /// Says whether the author may push to the repository. It is false where the forge does not say.
    pub can_write: bool,
    /// Says whether this is a review's request for changes, whose text may be empty, and not a comment on a file.
    pub requests_changes: bool,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MergeMethod {
    Merge,
    Squash,
    Rebase,
    /// A rebase, and then a merge commit. Only Gitea has it.
    RebaseMerge,
    /// Only Gitea has it.
    FastForward,
}

impl MergeMethod {
    pub fn key(self) -> &'static str {
        match self {
            Self::Merge => "merge",
            Self::Squash => "squash",
            Self::Rebase => "rebase",
            Self::RebaseMerge => "rebase-merge",
            Self::FastForward => "fast-forward",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MergeOutcome {
    /// It is merged, by this call or before it. The commit is that of [`PullState::Merged`].
    Merged(Option<ObjectId>),
    /// The branch no longer ends in the given commit.
    HeadMoved,
    /// The forge's rules do not allow it now, for this reason.
    Refused(Phrase),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Issue {
    pub number: u64,
    /// The address of its page.
    pub url: String,
    pub title: String,
    pub body: String,
}

#[cfg(test)]
mod tests;
