//! Reads and writes the repository's records of its worktrees, as `gitrepository-layout` describes them. Each
//! `git worktree` command opens all of them, which is slow once there are thousands.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::direct::Direct;
use super::{LOCAL_BRANCHES, ObjectId, Repository};
use crate::board::RepoPath;
use crate::commit_id;
use crate::files;
use crate::logging::LogFailure;

/// With one of these, a worktree may lack files or have settings of its own, or its links are written otherwise.
const WORKTREE_SETTINGS: [&str; 3] = ["core.sparsecheckout", "extensions.", "worktree."];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Head {
    Branch(String),
    Detached(ObjectId),
}

impl Head {
    /// Returns `None` where only git can tell, as with a reftable.
    pub fn read(git_dir: &Path) -> Option<Self> {
        let text =
            fs::read_to_string(git_dir.join("HEAD")).ok().filter(|_| !git_dir.join("HEAD").is_symlink())?;
        let text = text.trim_ascii_end();
        match text.strip_prefix("ref: ") {
            Some(name) => name
                .strip_prefix(LOCAL_BRANCHES)
                .filter(|name| *name != ".invalid")
                .map(|name| Self::Branch(name.into())),
            None => commit_id::is_whole(text).then(|| Self::Detached(text.into())),
        }
    }

    pub fn branch(self) -> Option<String> {
        match self {
            Self::Branch(name) => Some(name),
            Self::Detached(_) => None,
        }
    }
}

impl Repository {
    /// Returns each linked worktree's root and git directory. A worktree whose folder is gone is left out.
    pub fn linked_worktrees(&self) -> Vec<(PathBuf, PathBuf)> {
        self.linked_worktrees_where(|_| true)
    }

    /// Works as [`Self::linked_worktrees`] does, for those whose git directory is wanted.
    pub fn linked_worktrees_where(&self, is_wanted: impl Fn(&Path) -> bool) -> Vec<(PathBuf, PathBuf)> {
        let git_dirs = files::entries(&self.common_dir.join("worktrees")).into_iter();
        git_dirs.filter(|git_dir| is_wanted(git_dir)).filter_map(with_root).collect()
    }

    /// Returns the git directory of the linked worktree at `root`. It usually has the same name, which spares
    /// reading the others.
    pub fn linked_git_dir(&self, root: &Path) -> Option<PathBuf> {
        let is_it = |(known, _): &(PathBuf, PathBuf)| known == root;
        let namesake =
            root.file_name().and_then(|name| with_root(self.common_dir.join("worktrees").join(name)));
        let found = namesake.filter(is_it).or_else(|| self.linked_worktrees().into_iter().find(is_it));
        found.map(|(_, git_dir)| git_dir)
    }

    /// Does what `git worktree add --no-checkout --lock --reason` does. Returns `None`, with nothing changed, if
    /// git has to do it. The caller keeps others from adding a worktree meanwhile.
    pub fn register_worktree(&self, path: &Path, head: &Head, reason: &str) -> Option<()> {
        let is_plain =
            |name: &&str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        let name = path.file_name()?.to_str().filter(is_plain)?;
        let direct = self.direct_for_writing().filter(|_| !self.is_bare)?;
        let head = match head {
            Head::Branch(name) => {
                let name = format!("{LOCAL_BRANCHES}{name}");
                direct.tip(&name).map(|_| format!("ref: {name}"))?
            }
            Head::Detached(commit) => direct.resolve(commit.as_str())?.to_string(),
        };
        let root = path.parent()?.canonicalize().ok()?.join(name);
        let git_dir = self.common_dir.canonicalize().ok()?.join("worktrees").join(name);
        if self.settings().has_any(&WORKTREE_SETTINGS) || root.symlink_metadata().is_ok() {
            return None;
        }
        fs::create_dir_all(git_dir.parent()?).and_then(|()| fs::create_dir(&git_dir)).ok()?;
        let written = write_worktree(&git_dir, &root, &head, reason).or_log("register a worktree");
        if written.is_none() {
            for made in [&root, &git_dir] {
                files::unless_missing(fs::remove_dir_all(made)).or_log("remove a half-added worktree");
            }
        }
        written
    }

    /// Moves the branch that a linked worktree is on, and runs no hook. Returns `None` if git has to do it.
    pub fn advance_worktree(&self, git_dir: &Path, from: &ObjectId, to: &ObjectId, why: &str) -> Option<()> {
        let branch = self.direct_for_writing().and(Head::read(git_dir)?.branch())?;
        // Opened there, git2 adds the move to the worktree's own reflog too.
        Direct::open(git_dir)?.move_ref(&format!("{LOCAL_BRANCHES}{branch}"), Some(from), to, why)
    }

    /// Returns the tree of a worktree's `commit` without the files that are gone, and with the others as `add`
    /// puts them into `index`. Returns `None` if git has to start from an index of all files.
    pub fn tree_of_files(
        &self,
        commit: &ObjectId,
        gone_and_others: [&[&RepoPath]; 2],
        index: &Path,
        add: impl FnOnce() -> Option<()>,
    ) -> Option<ObjectId> {
        let settings = self.settings();
        if settings.has_any(&WORKTREE_SETTINGS) || settings.is_true("core.ignoreCase") {
            return None;
        }
        self.direct_for_writing()?.tree_of_files(commit, gone_and_others, index, add)
    }
}

/// The lock comes first, so that a kill leaves its reason. git passes over a worktree until it has `gitdir`.
fn write_worktree(git_dir: &Path, root: &Path, head: &str, reason: &str) -> io::Result<()> {
    for (file, text) in [("locked", reason), ("HEAD", head), ("commondir", "../..")] {
        fs::write(git_dir.join(file), format!("{text}\n"))?;
    }
    let link = root.join(".git");
    fs::write(git_dir.join("gitdir"), [link.as_os_str().as_bytes(), b"\n"].concat())?;
    fs::create_dir(root)?;
    fs::write(link, [b"gitdir: ", git_dir.as_os_str().as_bytes(), b"\n"].concat())
}

fn with_root(git_dir: PathBuf) -> Option<(PathBuf, PathBuf)> {
    let link = git_dir.join(files::text_if_present(&git_dir.join("gitdir"))?.trim_end_matches('\n'));
    Some((link.parent()?.canonicalize().ok()?, git_dir))
}

/// Finds where branches are checked out.
pub(super) struct Checkouts<'a> {
    repository: &'a Repository,
    main_branch: Option<String>,
    all: OnceCell<HashMap<String, PathBuf>>,
}

impl<'a> Checkouts<'a> {
    /// Returns `None` unless the repository has an ordinary main checkout.
    pub fn of(repository: &'a Repository) -> Option<Self> {
        let head = Head::read(&repository.common_dir)
            .filter(|_| repository.common_dir == repository.root.join(".git"));
        Some(Self { repository, main_branch: head?.branch(), all: OnceCell::new() })
    }

    /// A worktree is usually named after its branch. git too passes over one whose HEAD it cannot read.
    pub fn git_dir_on(&self, branch: &str) -> Option<PathBuf> {
        if self.main_branch.as_deref() == Some(branch) {
            return Some(self.repository.common_dir.clone());
        }
        let (linked, branch_at) =
            (self.repository.common_dir.join("worktrees"), |at: &Path| Head::read(at)?.branch());
        let namesake = Some(linked.join(branch.rsplit('/').next()?));
        let read_all =
            || files::entries(&linked).into_iter().filter_map(|it| Some((branch_at(&it)?, it))).collect();
        let found = namesake.filter(|git_dir| branch_at(git_dir).as_deref() == Some(branch));
        found.or_else(|| self.all.get_or_init(read_all).get(branch).cloned())
    }

    /// Returns `None` for a link that git has to read.
    pub fn folder_of(&self, git_dir: &Path) -> Option<PathBuf> {
        if git_dir == self.repository.common_dir {
            return Some(self.repository.root.clone());
        }
        let link = fs::read_to_string(git_dir.join("gitdir")).ok()?;
        Some(PathBuf::from(link.trim_end().strip_suffix("/.git")?)).filter(|folder| folder.is_absolute())
    }
}
