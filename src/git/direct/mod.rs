//! Answers the commonest questions, and makes the smallest changes, with git2. Starting `git` costs more than
//! most of them.
//!
//! Each function gives the answer that the `git` program would give, or `None`. It gives `None` for any failure,
//! and for anything unusual or large. The caller then asks the program, which also reports the failures.

mod commits;
mod indexes;
mod refs;
#[cfg(test)]
mod tests;
mod trees;

use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::{Rc, Weak};

use git2::Oid;

pub(super) use self::indexes::entry_without_times;
pub(super) use self::trees::Entry;
use super::{ObjectId, Repository};

/// These variables and files change the history that git sees, in ways that git2 does not follow.
const VARIABLES: [&str; 4] =
    ["GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_REPLACE_REF_BASE", "GIT_GRAFT_FILE"];
const FILES: [&str; 2] = ["shallow", "info/grafts"];
/// These settings change how git writes objects and refs, in ways that git2 does not follow.
const WRITING_SETTINGS: [&str; 3] = ["core.sharedrepository", "core.fsync", "i18n.commitencoding"];

pub struct Direct {
    git: git2::Repository,
    has_usual_history: OnceCell<bool>,
}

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
        KeptOpen { _direct: self.direct_for_refs() }
    }

    /// Returns `None` where git sees another history than git2 would.
    pub(super) fn direct(&self) -> Option<Rc<Direct>> {
        let is_usual = |direct: &Direct| {
            !VARIABLES.iter().any(|name| std::env::var_os(name).is_some())
                && !FILES.iter().any(|file| self.common_dir.join(file).exists())
                && direct.has_refs("refs/replace/*") == Some(false)
        };
        self.direct_for_refs().filter(|direct| *direct.has_usual_history.get_or_init(|| is_usual(direct)))
    }

    pub(super) fn direct_for_writing(&self) -> Option<Rc<Direct>> {
        self.direct().filter(|_| !self.settings().has_any(&WRITING_SETTINGS))
    }

    /// Refs are the same whatever git makes of the history, so this serves in a shallow clone too.
    pub(super) fn direct_for_refs(&self) -> Option<Rc<Direct>> {
        let open = OPEN.with_borrow(|(git_dir, open)| open.upgrade().filter(|_| *git_dir == self.git_dir));
        open.or_else(|| {
            let direct = Rc::new(Direct::open(&self.git_dir)?);
            OPEN.set((self.git_dir.clone(), Rc::downgrade(&direct)));
            Some(direct)
        })
    }
}

impl Direct {
    pub(super) fn open(git_dir: &Path) -> Option<Self> {
        let git = git2::Repository::open_bare(git_dir)
            .ok()
            .filter(|git| !git.commondir().join("reftable").exists())?;
        Some(Self { git, has_usual_history: OnceCell::new() })
    }

    pub fn has_refs(&self, pattern: &str) -> Option<bool> {
        Some(self.git.references_glob(pattern).ok()?.names().next().is_some())
    }
}

/// git2 would fill a short ID up with zeros.
fn oid(id: &str) -> Option<Oid> {
    id.parse().ok().filter(|_| id.len() == 40)
}

fn id_of(oid: Oid) -> ObjectId {
    oid.to_string().into()
}
