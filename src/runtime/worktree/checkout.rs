//! Checks files out so that a checkout which is cut short is never taken for somebody's work.
//!
//! A note in the worktree's git directory says which files git is about to write, and is removed once it has.
//! Whoever finds a note puts those files back as `HEAD` has them before anything else is done in the worktree.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::changes::Change;
use super::{SAVED, Worktree};
use crate::board::{RepoPath, RoleName};
use crate::error::{AboutFile, Error, ErrorKind, Result};
use crate::files::{self, unless_missing};
use crate::git::{ObjectId, git_failed};
use crate::logging::LogFailure;
use crate::phrase::phrase;
use crate::store::unversioned::write_json;

/// Describes a checkout that has begun. An empty file, which even a full disk has room for, stands for the
/// default: all of `HEAD` is being written or removed.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Unfinished {
    /// Lists the files that are being written. None of them had uncommitted changes.
    paths: Option<BTreeSet<RepoPath>>,
    /// The files come from this commit, if not from `HEAD`.
    source: Option<ObjectId>,
    /// Set if a file may hold text that no commit has, as after a merge, and still be nobody's work.
    has_new_text: bool,
}

impl Unfinished {
    fn covers(&self, change: &Change) -> bool {
        !change.is_folder && self.paths.as_ref().map_or(!change.is_new, |paths| paths.contains(&change.path))
    }
}

impl Worktree {
    /// Runs `switch`, which moves the worktree to `commit`. If it fails, the files are as they were.
    pub fn switching_to<T>(&self, commit: &ObjectId, switch: impl FnOnce() -> Result<T>) -> Result<T> {
        self.taking_files_from(commit, false, switch)
    }

    /// Runs `merge`, which begins a merge of `commit`. If it fails, the files are as they were.
    pub fn merging<T>(&self, commit: &ObjectId, merge: impl FnOnce() -> Result<T>) -> Result<T> {
        self.taking_files_from(commit, true, merge)
    }

    fn taking_files_from<T>(
        &self,
        commit: &ObjectId,
        has_new_text: bool,
        step: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.recover()?;
        let listing = match self.tip() {
            Ok(tip) => self.git().args(["diff-tree", tip.as_str()]),
            // A new orphan branch has no tip.
            Err(_) => self.git().args(["ls-tree"]),
        };
        let mut paths: BTreeSet<RepoPath> =
            listing.args(["-r", "--name-only", "-z", commit.as_str()]).names()?.into_iter().collect();
        for change in self.changes("all")? {
            paths.remove(&change.path);
        }
        let unfinished = Unfinished { paths: Some(paths), source: Some(commit.clone()), has_new_text };
        write_json(&self.note_file(), &unfinished)?;
        let outcome = step();
        if outcome.is_ok() { self.remove_note() } else { self.recover() }?;
        outcome
    }

    /// Makes every tracked file what `HEAD` has.
    pub fn discard_changes(&self) -> Result<()> {
        self.reset_hard(None)
    }

    pub(super) fn reset_hard(&self, commit: Option<&ObjectId>) -> Result<()> {
        self.note_incomplete()?;
        let output =
            self.git().args(["reset", "--quiet", "--hard"]).args(commit.map(ObjectId::as_str)).output()?;
        if matches!(output.status.signal(), Some(SIGINT | SIGTERM | SIGHUP)) {
            return Err(Error::new(
                ErrorKind::Stopped,
                phrase!("the checkout was interrupted", "检出被中断"),
            ));
        }
        if output.status.success() { self.remove_note() } else { Err(git_failed(&output.stderr)) }
    }

    /// Takes back the changes to all files but `kept`, and leaves what `setup` made.
    pub fn discard_changes_except(&self, kept: &[RepoPath]) -> Result<()> {
        let kept: BTreeSet<&RepoPath> = kept.iter().collect();
        let unwanted = || {
            let mut changes = self.own_changes()?;
            changes.retain(|change| !kept.contains(&change.path));
            Ok::<_, Error>(changes)
        };
        let paths: BTreeSet<RepoPath> = unwanted()?.into_iter().map(|change| change.path).collect();
        if paths.is_empty() {
            return Ok(());
        }
        write_json(&self.note_file(), &Unfinished { paths: Some(paths), source: None, has_new_text: true })?;
        self.unstage()?;
        self.restore(&unwanted()?)?;
        self.remove_note()
    }

    /// Notes that any tracked file may be missing or cut short from now on.
    pub(super) fn note_incomplete(&self) -> Result<()> {
        File::create(self.note_file()).map(drop).about(&self.note_file())
    }

    /// Mends what an unfinished checkout left. What somebody has written since stays in the files, or, where it
    /// cannot be told from git's own writing, is saved to a ref.
    pub(super) fn finish_checkout(&self) -> Result<()> {
        let unfinished: Unfinished = match unless_missing(fs::read(self.note_file())).about(&self.git_dir)? {
            Some(note) => serde_json::from_slice(&note).unwrap_or_default(),
            // Git writes the index last, so a worktree without one was never checked out.
            None if !self.git_dir.join("index").exists() => {
                self.note_incomplete().map(|()| Unfinished::default())?
            }
            None => return Ok(()),
        };
        if unfinished.paths.is_none() {
            self.restore_link()?;
            self.repeat_setup()?;
            if files::entries(&self.path).len() <= 1 {
                return self.discard_changes();
            }
        } else if !unfinished.has_new_text
            && !self.changes("all")?.iter().any(|change| unfinished.covers(change))
        {
            // Git wrote nothing, so what is staged and a merge under way both stay.
            return self.remove_note();
        }
        self.unstage()?;
        let mut changes = self.changes("all")?;
        changes.retain(|change| unfinished.covers(change));
        let (mut leftovers, mut doubtful) = self.split_off_certain(changes, &unfinished)?;
        doubtful.retain(|change| unfinished.has_new_text || self.is_cut_short(change, &unfinished));
        self.save(&doubtful)?;
        leftovers.append(&mut doubtful);
        self.restore(&leftovers)?;
        self.remove_note()
    }

    /// Returns the changes that hold nothing of their own, and then the rest. The first are the files that are
    /// missing, empty or exactly as the source has them.
    fn split_off_certain(
        &self,
        changes: Vec<Change>,
        unfinished: &Unfinished,
    ) -> Result<(Vec<Change>, Vec<Change>)> {
        let mut as_in_source = BTreeSet::new();
        if let Some(source) = &unfinished.source {
            let scratch = tempfile::tempdir_in(&self.git_dir).about(&self.git_dir)?;
            let git = || self.git().index(&scratch.path().join("index"));
            git().args(["read-tree", source.as_str()]).bytes()?;
            as_in_source.extend(git().args(["ls-files", "-z"]).names()?);
            for differing in git().args(["diff", "--name-only", "-z", "--ignore-submodules=all"]).names()? {
                as_in_source.remove(&differing);
            }
        }
        Ok(changes.into_iter().partition(|change| {
            let has_content =
                self.file_of(change).symlink_metadata().is_ok_and(|found| !found.is_dir() && found.len() > 0);
            !has_content || as_in_source.contains(&change.path)
        }))
    }

    /// Returns whether the file holds only the beginning of what git was writing there.
    fn is_cut_short(&self, change: &Change, unfinished: &Unfinished) -> bool {
        let file = self.file_of(change);
        let is_plain = file.symlink_metadata().is_ok_and(|found| found.is_file());
        let Some(text) = is_plain.then(|| fs::read(&file).or_log("read a changed file")).flatten() else {
            return false;
        };
        unfinished.source.iter().map(ObjectId::as_str).chain(["HEAD"]).any(|commit| {
            let whole =
                self.git().args(["cat-file", "--filters", &format!("{commit}:{}", change.path)]).bytes();
            whole.is_ok_and(|whole| whole.starts_with(&text))
        })
    }

    fn save(&self, changes: &[Change]) -> Result<()> {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let message = format!("Save what an interrupted checkout left in the worktree {name}");
        let Some(commit) = self.create_commit(&RoleName::from("helmroom"), &message, changes)? else {
            return Ok(());
        };
        let saved = format!("{SAVED}/{name}-{}", commit.short());
        self.git().args(["update-ref", &saved, commit.as_str()]).bytes()?;
        tracing::warn!("saved what an interrupted checkout left in {name} to {saved}");
        Ok(())
    }

    /// Makes these files what the index has.
    pub(super) fn restore(&self, changes: &[Change]) -> Result<()> {
        let mut tracked = Vec::new();
        for change in changes {
            if change.is_new {
                unless_missing(fs::remove_file(self.file_of(change))).about(&self.file_of(change))?;
            } else {
                tracked.extend([&change.name[..], b"\0"].concat());
            }
        }
        self.git()
            .args(["checkout-index", "--force", "--index", "-z", "--stdin"])
            .input(tracked)
            .bytes()
            .map(drop)
    }

    fn unstage(&self) -> Result<()> {
        self.git().args(["reset", "--quiet", "--mixed"]).bytes().map(drop)
    }

    /// Writes the worktree's `.git` file again, if a removal that was cut short took it.
    pub(super) fn restore_link(&self) -> Result<()> {
        let link = self.path.join(".git");
        if link.symlink_metadata().is_ok() {
            return Ok(());
        }
        fs::write(&link, [b"gitdir: ", self.git_dir.as_os_str().as_bytes(), b"\n"].concat()).about(&link)
    }

    fn file_of(&self, change: &Change) -> PathBuf {
        self.path.join(OsStr::from_bytes(&change.name))
    }

    fn remove_note(&self) -> Result<()> {
        unless_missing(fs::remove_file(self.note_file())).map(drop).about(&self.note_file())
    }

    fn note_file(&self) -> PathBuf {
        self.git_dir.join("helmroom-checkout.json")
    }
}
