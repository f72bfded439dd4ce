//! Commits with the `git` program, with the repository's hooks, filters and signing.

use std::path::{Path, PathBuf};

use super::hooks::Hooks;
use super::{Backend, Blob, Deadline, Entries, remove_or_log, signing, unmerged_error};
use crate::board::RepoPath;
use crate::error::{AboutFile, Result};
use crate::git::program::Git;
use crate::git::{ObjectId, Repository};

pub struct Plumbing<'a> {
    repository: &'a Repository,
    /// This is `None` where hooks are turned off.
    hooks: Option<Hooks<'a>>,
    signs: bool,
    /// This index holds only HEAD and the change.
    index: PathBuf,
    message_file: PathBuf,
    deadline: &'a Deadline,
}

impl<'a> Plumbing<'a> {
    pub fn new(
        repository: &'a Repository,
        runs_hooks: bool,
        scratch: &'a Path,
        deadline: &'a Deadline,
    ) -> Result<Self> {
        let index = scratch.join("commit-index");
        Ok(Self {
            repository,
            hooks: runs_hooks.then(|| Hooks::new(repository, scratch, deadline)).transpose()?,
            signs: repository.signs_commits(),
            index,
            message_file: scratch.join("COMMIT_EDITMSG"),
            deadline,
        })
    }

    /// Whether a commit made with git2 would be the same.
    pub fn can_use_git2(&self) -> bool {
        !self.signs && !self.hooks.as_ref().is_some_and(Hooks::any_installed)
    }

    fn update_index(&self, index: &Path, entries: &Entries) -> Result<()> {
        for (file, blob) in entries {
            let git = self.repository.git().index(index).args(["update-index"]);
            let git = match blob {
                Some(Blob { id, mode }) => {
                    git.args(["--add", "--cacheinfo", &format!("{mode:o},{id},{file}")])
                }
                None => git.args(["--force-remove", "--", file.as_str()]),
            };
            git.bytes()?;
        }
        Ok(())
    }

    fn git(&self) -> Git {
        let git = self.repository.git().index(&self.index);
        // Git itself runs the hook `reference-transaction`.
        if self.hooks.is_some() { git } else { git.args(["-c", "core.hooksPath=/dev/null"]) }
    }
}

impl Backend for Plumbing<'_> {
    fn head(&self) -> Option<ObjectId> {
        self.repository.head()
    }

    fn blob_at(&self, commit: &ObjectId, file: &RepoPath) -> Result<Option<Blob>> {
        let entry = self.git().args(["ls-tree", "-z", commit.as_str()]).paths([file]).text()?;
        let [mode, _, id, ..] = entry.split([' ', '\t']).collect::<Vec<_>>()[..] else { return Ok(None) };
        Ok(u32::from_str_radix(mode, 8).ok().map(|mode| Blob { id: id.into(), mode }))
    }

    fn write_blob(&self, file: &RepoPath, text: &str) -> Result<ObjectId> {
        let hash = self.repository.git().args(["hash-object", "-w", "--stdin", "--path", file.as_str()]);
        Ok(hash.input(text).text()?.into())
    }

    fn write_commit(&self, parent: Option<&ObjectId>, entries: &Entries, message: &str) -> Result<ObjectId> {
        // A git that was killed may have left this lock.
        remove_or_log(&self.index.with_extension("lock"));
        self.git().args(["read-tree", parent.map_or("--empty", ObjectId::as_str)]).bytes()?;
        self.update_index(&self.index, entries)?;
        let tree = self.git().args(["write-tree"]).text()?;
        std::fs::write(&self.message_file, message).about(&self.message_file)?;
        if let Some(hooks) = &self.hooks {
            hooks.before_commit(&tree, &self.message_file)?;
        }
        let commit = self
            .git()
            .args(["commit-tree", &tree, "-F"])
            .args([&self.message_file])
            .args(parent.into_iter().flat_map(|parent| ["-p", parent.as_str()]));
        signing::commit_tree(commit, self.signs, self.deadline)
    }

    fn stage(&self, index: &Path, entries: &Entries) -> Result<()> {
        if !self.repository.git().index(index).args(["ls-files", "--unmerged"]).bytes()?.is_empty() {
            return Err(unmerged_error());
        }
        self.update_index(index, entries)
    }

    fn move_head(&self, from: Option<&ObjectId>, to: &ObjectId, subject: &str) -> Result<()> {
        let from = from.map_or("", ObjectId::as_str);
        let update = self.git().args(["update-ref", "-m", subject, "HEAD", to.as_str(), from]);
        self.deadline.run("git update-ref", update.into_command()).map(drop)
    }

    fn after_commit(&self, commit: &ObjectId) {
        if let Some(hooks) = &self.hooks {
            hooks.after_commit(commit);
        }
    }
}
