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
        let ask = |variable| {
            repository
                .git()
                .args(["var", variable])
                .text()
                .map_err(|error| unknown_identity().caused_by(error))
        };
        Ok(Self { author: ask("GIT_AUTHOR_IDENT")?, committer: ask("GIT_COMMITTER_IDENT")? })
    }
}

fn unknown_identity() -> Error {
    Error::failed(phrase!("git does not know who you are", "git 不知道你是谁")).hint(phrase!(
        "Run `git config --global user.name NAME` and `git config --global user.email EMAIL`.",
        "请运行 `git config --global user.name 名字` 和 `git config --global user.email 邮箱`。"
    ))
}
