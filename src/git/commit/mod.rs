//! Commits given texts, and nothing else, in a checkout where others are working too.
//!
//! The texts come from memory, so an edit made to the file meanwhile is not included. Hooks and
//! signing run before the index is locked, so one that hangs blocks nobody else.

mod advance;
mod deadline;
mod hiding;
mod hook_checkout;
mod hooks;
mod identity;
mod in_process;
mod index_lock;
mod join;
mod listing;
mod markers;
mod new_files;
mod partial;
mod plumbing;
mod signing;
mod transplant;

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub use advance::Advance;
pub use deadline::{Deadline, Finished};
pub use hiding::HiddenFile;
pub use identity::Identity;
pub(super) use signing::commit_tree as signed_commit;
pub use signing::load_key_hint;
pub use transplant::{SecondParent, Transplant};

use self::in_process::InProcess;
use self::index_lock::IndexLock;
use self::plumbing::Plumbing;
use super::changes::PLAIN_FILE;
use super::{ObjectId, Repository};
use crate::board::RepoPath;
use crate::error::{Error, Result};
use crate::files::unless_missing;
use crate::logging::LogFailure;
use crate::parallel::both;
use crate::phrase::phrase;

/// A file's text in the commit. A file without a text is removed.
#[derive(Clone, Debug)]
pub struct Content {
    pub file: RepoPath,
    pub text: Option<Arc<str>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Blob {
    id: ObjectId,
    mode: u32,
}

type Entries = [(RepoPath, Option<Blob>)];

/// The steps of a commit, which git2 and the `git` program can each take.
trait Backend {
    fn head(&self) -> Option<ObjectId>;
    /// Returns `None` only if the commit has no such file. A commit that cannot be read is an error.
    fn blob_at(&self, commit: &ObjectId, file: &RepoPath) -> Result<Option<Blob>>;
    /// Applies the line-end conversion and filters that git has for `file`.
    fn write_blob(&self, file: &RepoPath, text: &str) -> Result<ObjectId>;
    fn write_commit(&self, parent: Option<&ObjectId>, entries: &Entries, message: &str) -> Result<ObjectId>;
    /// Updates a private copy of the index.
    fn stage(&self, index: &Path, entries: &Entries) -> Result<()>;
    /// Fails unless HEAD is still at `from`.
    fn move_head(&self, from: Option<&ObjectId>, to: &ObjectId, subject: &str) -> Result<()>;
    fn after_commit(&self, _commit: &ObjectId) {}
}

/// Makes commits. Only one may exist per repository at a time, since it treats every helmroom lock
/// that it finds as stale.
pub struct Committer<'a> {
    repository: &'a Repository,
    backend: Box<dyn Backend + 'a>,
    /// Commits go to this branch in place of HEAD's.
    branch: Option<&'a str>,
    scratch: &'a Path,
    deadline: &'a Deadline,
}

const ATTEMPTS: u32 = 20;

impl<'a> Committer<'a> {
    /// `scratch` is a folder inside the git directory; `files` are all that will be committed.
    pub fn new(
        repository: &'a Repository,
        files: &[RepoPath],
        runs_hooks: bool,
        scratch: &'a Path,
        deadline: &'a Deadline,
    ) -> Result<Self> {
        repository.check_no_operation()?;
        Self::open(repository, files, runs_hooks, scratch, deadline)
    }

    /// Commits to a branch that exists and that the main checkout is not on, and touches neither HEAD nor
    /// the index. No hook runs, since hooks expect the project's code. `scratch` is that of an [`Advance`].
    pub fn on_branch(
        repository: &'a Repository,
        branch: &'a str,
        files: &[RepoPath],
        scratch: &'a Path,
        deadline: &'a Deadline,
    ) -> Result<Self> {
        Ok(Self { branch: Some(branch), ..Self::open(repository, files, false, scratch, deadline)? })
    }

    fn open(
        repository: &'a Repository,
        files: &[RepoPath],
        runs_hooks: bool,
        scratch: &'a Path,
        deadline: &'a Deadline,
    ) -> Result<Self> {
        let (plumbing, (identity, git)) = both(
            || Plumbing::new(repository, runs_hooks, scratch, deadline),
            || both(|| Identity::of(repository), || InProcess::open(repository, files)),
        );
        let (identity, plumbing) = (identity?, plumbing?);
        let backend: Box<dyn Backend> = match git.filter(|_| plumbing.can_use_git2()) {
            Some(git) => Box::new(InProcess::new(git, identity)),
            None => Box::new(plumbing),
        };
        Ok(Self { repository, backend, branch: None, scratch, deadline })
    }

    pub fn head(&self) -> Option<ObjectId> {
        self.branch.map_or_else(|| self.backend.head(), |branch| self.repository.branch_tip(branch))
    }

    /// Whether `head` has the file with exactly this text.
    pub fn is_committed(&self, head: Option<&ObjectId>, content: &Content) -> Result<bool> {
        Ok(self.blob_at(head, &content.file)?.map(|blob| blob.id) == self.write_blob(content)?)
    }

    pub fn is_tracked(&self, head: Option<&ObjectId>, file: &RepoPath) -> Result<bool> {
        Ok(self.blob_at(head, file)?.is_some())
    }

    /// Makes an empty commit, with the hooks that precede it and its signature, and moves no branch.
    pub fn rehearse(&self, message: &str) -> Result<()> {
        self.backend.write_commit(self.head().as_ref(), &[], message).map(drop)
    }

    /// Commits on top of `parent`. `None` means that HEAD has moved on, and nothing was committed.
    pub fn commit(
        &self,
        parent: Option<&ObjectId>,
        contents: &[Content],
        message: &str,
        before_publishing: impl FnOnce(&ObjectId) -> Result<()>,
    ) -> Result<Option<ObjectId>> {
        if let Some(branch) = self.branch.filter(|_| parent.is_none()) {
            return Err(Error::failed(phrase!("the branch {branch} does not exist", "分支 {branch} 不存在")));
        }
        let mut entries = Vec::new();
        for content in contents {
            let mode = self.blob_at(parent, &content.file)?.map_or(PLAIN_FILE, |old| old.mode);
            entries.push((content.file.clone(), self.write_blob(content)?.map(|id| Blob { id, mode })));
        }
        let commit = self.backend.write_commit(parent, &entries, message)?;
        before_publishing(&commit)?;
        let subject = format!("commit: {}", message.lines().next().unwrap_or_default());
        let mut attempt = 1;
        loop {
            match self.publish(parent, &commit, &entries, &subject)? {
                Ok(()) => break,
                Err(_) if self.head().as_ref() != parent => return Ok(None),
                Err(error) if attempt == ATTEMPTS || self.deadline.has_passed() => return Err(error),
                Err(_) => std::thread::sleep(Duration::from_millis(5) * attempt),
            }
            attempt += 1;
        }
        self.backend.after_commit(&commit);
        Ok(Some(commit))
    }

    /// Updates the index and moves HEAD. The inner error is one that a concurrent git command can
    /// cause, and is worth another try.
    ///
    /// The index goes first. With the branch first, a command that read the old index would commit
    /// it over this change.
    fn publish(
        &self,
        parent: Option<&ObjectId>,
        commit: &ObjectId,
        entries: &Entries,
        subject: &str,
    ) -> Result<Result<()>> {
        if let Some((branch, from)) = self.branch.zip(parent) {
            let checkout = self.repository.checkout_of(branch)?;
            let advance =
                Advance { branch: branch.to_owned(), from: from.clone(), to: commit.clone(), checkout };
            return match advance.make(self.repository, self.scratch, subject, self.deadline) {
                Err(error) if advance.has_happened(self.repository) => Err(error),
                made => Ok(made),
            };
        }
        let lock = IndexLock::take(self.repository, self.scratch, commit, self.deadline)?;
        if self.head().as_ref() != parent {
            return Ok(Err(Error::failed(phrase!("HEAD has moved", "HEAD 已移动"))));
        }
        let staged = lock.update(|index| self.backend.stage(index, entries));
        let move_head = || lock.moving_branch(|| self.backend.move_head(parent, commit, subject));
        Ok(staged.and_then(|()| move_head().inspect_err(|_| lock.restore())))
    }

    fn blob_at(&self, commit: Option<&ObjectId>, file: &RepoPath) -> Result<Option<Blob>> {
        commit.map_or(Ok(None), |commit| self.backend.blob_at(commit, file))
    }

    fn write_blob(&self, content: &Content) -> Result<Option<ObjectId>> {
        content.text.as_ref().map(|text| self.backend.write_blob(&content.file, text)).transpose()
    }
}

/// Removes a lock or another file that may not exist. If it stays, the next step that needs it gone fails.
fn remove_or_log(file: &Path) {
    if let Err(error) = std::fs::remove_file(file)
        && error.kind() != ErrorKind::NotFound
    {
        tracing::warn!("could not remove {}: {error}", file.display());
    }
}

fn remove_folder_or_log(folder: &Path) {
    unless_missing(std::fs::remove_dir_all(folder)).or_log(&format!("remove {}", folder.display()));
}

fn unmerged_error() -> Error {
    Error::failed(phrase!("git has unmerged files", "git 中有未解决冲突的文件"))
}
