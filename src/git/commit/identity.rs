//! The author and committer of helmroom's commits.

use super::super::Repository;
use crate::error::{Error, Result};
use crate::phrase::phrase;

/// Each field is git's own `Name <email> seconds +zone`, with its environment and configuration
/// applied.
pub struct Identity {
    pub(super) author: String,
    pub(super) committer: String,
}

impl Identity {
    pub fn of(repository: &Repository) -> Result<Self> {
        let ask = |part| ident(repository, part).map_err(|error| unknown_identity().caused_by(error));
        Ok(Self { author: ask("AUTHOR")?, committer: ask("COMMITTER")? })
    }
}

fn ident(repository: &Repository, part: &str) -> Result<String> {
    let question = ["var", &format!("GIT_{part}_IDENT")];
    if repository.is_acting() || std::env::var_os(format!("GIT_{part}_DATE")).is_some() {
        return repository.git().args(question).text();
    }
    // The answer may be a moment old, so its time is replaced.
    let answer = repository.configured_text(&question)?;
    Ok(match answer.rsplitn(3, ' ').collect::<Vec<_>>()[..] {
        [zone, _, person] => format!("{person} {} {zone}", repository.now().as_second()),
        _ => answer,
    })
}

fn unknown_identity() -> Error {
    Error::failed(phrase!("git does not know who you are", "git 不知道你是谁")).hint(phrase!(
        "Run `git config --global user.name NAME` and `git config --global user.email EMAIL`.",
        "请运行 `git config --global user.name 名字` 和 `git config --global user.email 邮箱`。"
    ))
}
