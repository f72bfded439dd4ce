//! Finds and commits what an agent left uncommitted. It uses only git commands that enter no nested
//! repository.

use crate::config::repo_path;
use crate::rules::leftovers;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::Worktree;
use crate::board::{RepoPath, RoleName};
use crate::error::{AboutFile, Result};
use crate::files::unless_missing;
use crate::git::{CommitPrefix, ObjectId};
use crate::project;

pub(super) struct Change {
    pub path: RepoPath,
    /// Set if the path is not in the last commit.
    pub is_new: bool,
    /// Set for a new folder that git did not look into.
    pub is_folder: bool,
    /// These are the name's bytes as git gave them, which need not be text.
    pub name: Vec<u8>,
}

/// Lists what an agent left uncommitted, without what `setup` made. helmroom commits only the work.
pub struct Uncommitted {
    work: Vec<Change>,
    /// These new folders have a `.git` of their own, and no commit can hold their files.
    pub repositories: Vec<RepoPath>,
    /// These are new files and folders such as `.env` and `node_modules`.
    pub leftovers: BTreeSet<RepoPath>,
}

impl Worktree {
    /// Returns the uncommitted files, without what `setup` made.
    pub fn changed_files(&self) -> Result<Vec<RepoPath>> {
        Ok(self.own_changes()?.into_iter().map(|change| change.path).collect())
    }

    /// Commits [`Self::changed_files`] but for the [`Uncommitted::leftovers`], and so concludes a merge that is
    /// under way. Returns `None` if there was nothing to commit.
    pub fn commit_all(&self, role: &RoleName, message: &str) -> Result<Option<ObjectId>> {
        self.recover()?;
        self.commit(&self.uncommitted()?, role, message)
    }

    /// Works as [`Self::commit_all`] does, with a listing that was just made.
    pub fn commit(
        &self,
        uncommitted: &Uncommitted,
        role: &RoleName,
        message: &str,
    ) -> Result<Option<ObjectId>> {
        let _open = self.repository.keep_open();
        let (tip, commit) = (self.tip()?, self.create_commit(role, message, &uncommitted.work)?);
        if let Some(commit) = &commit
            && self.repository.advance_worktree(&self.git_dir, &tip, commit, "commit").is_none()
        {
            self.git().args(["update-ref", "-m", "commit", "HEAD", commit.as_str()]).bytes()?;
        }
        // A leftover that stayed staged would be deleted by the next hard reset.
        if commit.is_some() || !uncommitted.leftovers.is_empty() {
            self.git().args(["reset", "--quiet"]).bytes()?;
        }
        Ok(commit)
    }

    pub fn uncommitted(&self) -> Result<Uncommitted> {
        let (setup, mut changes) = (self.read_setup(), self.changes("all")?);
        changes.retain(|change| !setup.accounts_for(self, change));
        let (folders, files): (Vec<Change>, _) = changes.into_iter().partition(|change| change.is_folder);
        let repositories = folders.into_iter().map(|change| change.path).collect();
        let (work, leftovers) = self.split_off_leftovers(files)?;
        Ok(Uncommitted { work, repositories, leftovers })
    }

    /// What the project keeps in git, or what a task or a role names as its own, is no leftover.
    pub(super) fn split_off_leftovers(
        &self,
        mut changes: Vec<Change>,
    ) -> Result<(Vec<Change>, BTreeSet<RepoPath>)> {
        let leftover = |change: &Change| leftovers::leftover(&change.path).filter(|_| change.is_new);
        let mut found: BTreeSet<RepoPath> = changes.iter().filter_map(leftover).collect();
        found.retain(|path| !self.owned_paths.iter().any(|owned| repo_path(owned) == *path));
        for commit in ["HEAD"].into_iter().chain(self.is_merging().then_some("MERGE_HEAD")) {
            if !found.is_empty() {
                let tracked = self.git().args(["ls-tree", "-r", "--name-only", "-z", commit]).names()?;
                found.retain(|path| !tracked.iter().any(|file| file.is_within(path)));
            }
        }
        changes.retain(|change| leftover(change).is_none_or(|path| !found.contains(&path)));
        Ok((changes, found))
    }

    /// Creates a commit of these changes, and moves no branch.
    pub(super) fn create_commit(
        &self,
        role: &RoleName,
        message: &str,
        changes: &[Change],
    ) -> Result<Option<ObjectId>> {
        let tip = self.tip()?;
        let merge_head = self.git_dir.join("MERGE_HEAD");
        let merged = unless_missing(fs::read_to_string(&merge_head)).about(&merge_head)?.unwrap_or_default();
        if changes.is_empty() && merged.is_empty() {
            return Ok(None);
        }
        let scratch = tempfile::tempdir_in(&self.git_dir).about(&self.git_dir)?;
        let tree = self.write_tree(&scratch.path().join("index"), changes)?;
        if merged.is_empty() && tree == self.repository.tree_of(&tip)? {
            return Ok(None);
        }
        let parents: Vec<ObjectId> = [tip].into_iter().chain(merged.lines().map(ObjectId::from)).collect();
        self.commit_tree(role, &tree, &Vec::from_iter(&parents), message).map(Some)
    }

    /// Creates a commit in the role's name, and under the user's address if git knows one. It moves no branch.
    pub fn commit_tree(
        &self,
        role: &RoleName,
        tree: &ObjectId,
        parents: &[&ObjectId],
        message: &str,
    ) -> Result<ObjectId> {
        let (repository, message) =
            (&self.repository, format!("{}\n", self.commit_prefix().apply(message).trim_end()));
        if !repository.settings().may_differ_in_worktrees()
            && let Some(commit) = repository.commit_in_process(tree, parents, Some(role.as_str()), &message)
        {
            return Ok(commit);
        }
        let git = self.git().args(["-c", &format!("author.name={role}")]);
        let git =
            if repository.knows_committer() { git } else { git.identity(role.as_str(), repository.now()) };
        let parents = parents.iter().flat_map(|parent| ["-p", parent.as_str()]);
        git.args(["commit-tree", tree.as_str()]).args(parents).input(message).text().map(ObjectId::from)
    }

    pub fn commit_prefix(&self) -> CommitPrefix {
        project::commit_prefix(&self.repository)
    }

    pub(super) fn write_tree(&self, index: &Path, changes: &[Change]) -> Result<ObjectId> {
        let git = || self.git().index(index);
        let (files, gone): (Vec<&Change>, _) = changes.iter().partition(|change| {
            let path = self.path.join(OsStr::from_bytes(&change.name));
            let is_direct = |folder: &Path| folder.canonicalize().is_ok_and(|real| real == folder);
            path.parent().is_some_and(is_direct) && path.symlink_metadata().is_ok_and(|found| !found.is_dir())
        });
        let update = |how: &[&str], changes: &[&Change]| {
            let names: Vec<u8> =
                changes.iter().flat_map(|change| [&change.name[..], b"\0"].concat()).collect();
            if names.is_empty() {
                return Ok(());
            }
            git().args(["update-index"]).args(how).args(["-z", "--stdin"]).input(names).bytes().map(drop)
        };
        let add = || update(&["--add", "--replace"], &files);
        let paths = [&gone, &files].map(|changes| Vec::from_iter(changes.iter().map(|change| &change.path)));
        // If adding fails, it fails again below, where that is reported.
        if changes.iter().all(|change| change.name == change.path.as_str().as_bytes())
            && let Some(tree) =
                self.repository.tree_of_files(&self.tip()?, [&paths[0], &paths[1]], index, || add().ok())
        {
            return Ok(tree);
        }
        git().args(["read-tree", "HEAD"]).bytes()?;
        // Removals go first, since a file may have become a folder, or a folder a link.
        update(&["--force-remove"], &gone)?;
        add()?;
        git().args(["write-tree"]).text().map(ObjectId::from)
    }

    pub(super) fn own_changes(&self) -> Result<Vec<Change>> {
        let (setup, mut changes) = (self.read_setup(), self.changes("all")?);
        changes.retain(|change| !change.is_folder && !setup.accounts_for(self, change));
        Ok(changes)
    }

    /// Returns all that would be lost with the worktree, and that `setup` would not make again.
    pub(super) fn unsaved_changes(&self) -> Result<Vec<Change>> {
        let (setup, mut changes) = (self.read_setup(), self.changes("all")?);
        changes.retain(|change| {
            !change.is_folder && (!setup.accounts_for(self, change) || self.is_newer_than_setup(change))
        });
        Ok(changes)
    }

    /// `untracked` is git's word for how far to look into new folders.
    pub(super) fn changes(&self, untracked: &str) -> Result<Vec<Change>> {
        let status = ["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=all"];
        let listing = self.git().args(status).args([format!("--untracked-files={untracked}")]).bytes()?;
        let change = |entry: &[u8]| {
            let (state, name) = entry.split_at_checked(3)?;
            Some(Change {
                path: String::from_utf8_lossy(name).trim_end_matches('/').into(),
                is_new: matches!(state, [b'?' | b'A', ..] | [_, b'A', _]),
                is_folder: name.ends_with(b"/"),
                name: name.to_vec(),
            })
        };
        let included = self.read_setup().included;
        let changes = listing.split(|&byte| byte == 0).filter_map(change);
        Ok(changes.filter(|change| !(change.is_new && included.contains(&change.path))).collect())
    }
}
