//! The author and committer of helmroom's commits.

use std::env;

use crate::error::{Error, Result};
use crate::git::{ObjectId, Repository};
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
        let committer = ask("COMMITTER")?;
        let author = if has_one_identity(repository) { committer.clone() } else { ask("AUTHOR")? };
        Ok(Self { author, committer })
    }
}

/// Tells whether nothing sets the author apart from the committer.
fn has_one_identity(repository: &Repository) -> bool {
    let is_set =
        |part| ["NAME", "EMAIL", "DATE"].iter().any(|it| env::var_os(format!("GIT_{part}_{it}")).is_some());
    !is_set("AUTHOR") && !is_set("COMMITTER") && !repository.settings().has_any(&["author.", "committer."])
}

impl Repository {
    pub fn knows_committer(&self) -> bool {
        ident(self, "COMMITTER").is_ok()
    }

    /// Makes the unsigned commit that `git commit-tree` would, with `author` as `author.name`. Returns `None` if
    /// git has to be asked.
    pub fn commit_in_process(
        &self,
        tree: &ObjectId,
        parents: &[&ObjectId],
        author: Option<&str>,
        message: &str,
    ) -> Option<ObjectId> {
        let (direct, mut identity) = (self.direct_for_writing()?, Identity::of(self).ok()?);
        if let Some(name) = author {
            // Git trims punctuation from a name.
            let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter));
            if name.is_empty() || !is_plain || self.is_acting() || !has_one_identity(self) {
                return None;
            }
            identity.author = format!("{name} <{}", identity.author.split_once('<')?.1);
        }
        direct.write_commit(tree, parents, [&identity.author, &identity.committer], message)
    }
}

fn ident(repository: &Repository, part: &str) -> Result<String> {
    let question = ["var", &format!("GIT_{part}_IDENT")];
    if repository.is_acting() || env::var_os(format!("GIT_{part}_DATE")).is_some() {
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
