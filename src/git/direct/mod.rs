//! Answers the commonest questions with git2, since starting `git` costs more than most of them.
//!
//! Each function gives the answer that the `git` program would give, or `None`. It gives `None` for any failure,
//! and for anything unusual or large. The caller then asks the program, which also reports the failures.

mod commits;
mod refs;
#[cfg(test)]
mod tests;
mod trees;

use git2::Oid;

use super::{ObjectId, Repository};

/// These variables and files change the history that git sees, in ways that git2 does not follow.
const VARIABLES: [&str; 4] =
    ["GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_REPLACE_REF_BASE", "GIT_GRAFT_FILE"];
const FILES: [&str; 2] = ["shallow", "info/grafts"];

pub struct Direct(git2::Repository);

impl Repository {
    pub(super) fn direct(&self) -> Option<Direct> {
        let is_unusual = VARIABLES.iter().any(|name| std::env::var_os(name).is_some())
            || FILES.iter().any(|file| self.common_dir.join(file).exists());
        let direct = Direct(git2::Repository::open_bare(&self.git_dir).ok().filter(|_| !is_unusual)?);
        (!direct.has_refs("refs/replace/*")?).then_some(direct)
    }
}

impl Direct {
    fn has_refs(&self, pattern: &str) -> Option<bool> {
        Some(self.0.references_glob(pattern).ok()?.names().next().is_some())
    }
}

/// git2 would fill a short ID up with zeros.
fn oid(id: &str) -> Option<Oid> {
    id.parse().ok().filter(|_| id.len() == 40)
}

fn id_of(oid: Oid) -> ObjectId {
    oid.to_string().into()
}
