//! Answers the commonest questions with git2, since starting `git` costs more than most of them.
//!
//! Each function gives the answer that the `git` program would give, or `None`. It gives `None` for any failure,
//! and for anything unusual or large. The caller then asks the program, which also reports the failures.

mod commits;
mod refs;
#[cfg(test)]
mod tests;
mod trees;

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::{Rc, Weak};

use git2::Oid;

use super::{ObjectId, Repository};

/// These variables and files change the history that git sees, in ways that git2 does not follow.
const VARIABLES: [&str; 4] =
    ["GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_REPLACE_REF_BASE", "GIT_GRAFT_FILE"];
const FILES: [&str; 2] = ["shallow", "info/grafts"];

pub struct Direct(git2::Repository);

/// While this lives, the questions of its thread share one open repository. Refs are still read afresh each time.
pub struct KeptOpen {
    _direct: Option<Rc<Direct>>,
}

thread_local! {
    static OPEN: RefCell<(PathBuf, Weak<Direct>)> = RefCell::default();
}

impl Repository {
    /// Opening the repository costs more than most answers, so a step that asks many questions does it once.
    pub fn keep_open(&self) -> KeptOpen {
        KeptOpen { _direct: self.direct() }
    }

    pub(super) fn direct(&self) -> Option<Rc<Direct>> {
        let open = OPEN.with_borrow(|(git_dir, open)| open.upgrade().filter(|_| *git_dir == self.git_dir));
        open.or_else(|| {
            let direct = Rc::new(self.open_if_usual()?);
            OPEN.set((self.git_dir.clone(), Rc::downgrade(&direct)));
            Some(direct)
        })
    }

    fn open_if_usual(&self) -> Option<Direct> {
        if VARIABLES.iter().any(|name| std::env::var_os(name).is_some())
            || FILES.iter().any(|file| self.common_dir.join(file).exists())
        {
            return None;
        }
        let direct = Direct(git2::Repository::open_bare(&self.git_dir).ok()?);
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
