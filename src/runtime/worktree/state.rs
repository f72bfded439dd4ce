//! Puts all of a worktree's work into one commit, and makes another worktree hold the same.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use jiff::Timestamp;

use super::{SAVED, Worktree};
use crate::error::{AboutFile, Error, Result};
use crate::files::{self, unless_missing};
use crate::git::{ObjectId, Repository};
use crate::phrase::phrase;

const MERGE_HEAD: &str = "MERGE_HEAD";

/// A commit on no branch, whose tree has the worktree's files but for what is ignored, left over or made by
/// `setup`. It has a fixed author and time, so that the same work has the same ID on any machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkState {
    pub id: ObjectId,
    /// The first parent is the tip of the worktree's branch.
    pub tip: ObjectId,
    /// The second parent is the other side of a merge that is under way.
    pub merging: Option<ObjectId>,
}

impl WorkState {
    pub fn read(repository: &Repository, id: &ObjectId) -> Result<Self> {
        let parents = repository.git().args(["rev-parse", &format!("{id}^@")]).text()?;
        let mut parents = parents.lines().map(ObjectId::from);
        let tip = parents.next().ok_or_else(|| {
            Error::refused(phrase!("the commit {} has no parent", "提交 {} 没有父提交", id.short()))
        })?;
        Ok(Self { id: id.clone(), tip, merging: parents.next() })
    }
}

impl Worktree {
    /// Changes no file, index or ref, so an agent may be at work meanwhile.
    pub fn state(&self) -> Result<WorkState> {
        let tip = ObjectId::from(self.git().args(["rev-parse", "--verify", &self.own_ref()]).text()?);
        let (work, _) = self.split_off_leftovers(self.own_changes()?)?;
        let tree = if work.is_empty() {
            "HEAD^{tree}".to_owned()
        } else {
            let scratch = tempfile::tempdir_in(&self.git_dir).about(&self.git_dir)?;
            self.write_tree(&scratch.path().join("index"), &work)?.to_string()
        };
        let merging = files::text_if_present(&self.git_dir.join(MERGE_HEAD));
        let merging = merging.and_then(|text| text.lines().next().map(ObjectId::from));
        let parents = [&tip].into_iter().chain(&merging).flat_map(|parent| ["-p", parent.as_str()]);
        let commit = ["-c", "i18n.commitEncoding=UTF-8", "commit-tree", "--no-gpg-sign", &tree];
        let git = self.git().identity("helmroom", Timestamp::UNIX_EPOCH).args(commit).args(parents);
        let id = git.args(["-m", "Save uncommitted files"]).text()?.into();
        Ok(WorkState { id, tip, merging })
    }

    /// Writes the files that differ between `from` and `to`, and leaves all others as they are. Then it moves the
    /// worktree's own branch, which must be at `from`'s tip. Nothing in `to` is trusted.
    pub fn change_state(&self, from: &WorkState, to: &WorkState) -> Result<()> {
        if from == to {
            return Ok(());
        }
        self.switching_to(&to.id, || {
            self.write_difference(&from.id, &to.id)?;
            // The index is kept where it can be, since only it knows which conflicts git found.
            if (&from.tip, &from.merging) == (&to.tip, &to.merging) {
                return Ok(());
            }
            let update = ["update-ref", "-m", "work from another machine", &self.own_ref()];
            self.git().args(update).args([to.tip.as_str(), from.tip.as_str()]).bytes()?;
            self.git().args(["reset", "--quiet"]).bytes()?;
            let Some(other) = &to.merging else { return Ok(()) };
            fs::write(self.git_dir.join("MERGE_MSG"), format!("Merge {}\n", other.short()))
                .and_then(|()| fs::write(self.git_dir.join(MERGE_HEAD), format!("{other}\n")))
                .about(&self.git_dir)
        })
    }

    /// Tells whether going from `from` to `to` would replace a file that `own` has changed in another way.
    pub fn would_overwrite(&self, from: &WorkState, to: &WorkState, own: &WorkState) -> Result<bool> {
        if own == from {
            return Ok(false);
        }
        let edited = self.differing(&from.id, &own.id, "AMT")?;
        let replaced = self.differing(&from.id, &to.id, "ADMT")?;
        // A file may take the place of a folder, and a folder that of a file.
        let overlap = |one: &Vec<u8>, other: &Vec<u8>| {
            path_of(one).starts_with(path_of(other)) || path_of(other).starts_with(path_of(one))
        };
        Ok(edited.iter().any(|file| replaced.iter().any(|other| overlap(file, other))))
    }

    pub fn has_same_files(&self, one: &WorkState, other: &WorkState) -> Result<bool> {
        Ok(self.differing(&one.id, &other.id, "ADMT")?.is_empty())
    }

    /// Saves the state to a ref whose name ends like `named_after`, and returns that name.
    pub fn save_state(&self, state: &WorkState, named_after: &ObjectId) -> Result<String> {
        let saved = format!("{SAVED}/{}-{}", self.name(), named_after.short());
        self.git().args(["update-ref", &saved, state.id.as_str()]).bytes().map(|_| saved)
    }

    /// Returns the name of the worktree's git directory, which is fit for a ref and which no other has.
    pub fn name(&self) -> String {
        self.git_dir.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    fn own_ref(&self) -> String {
        if self.branch.is_empty() { "HEAD".to_owned() } else { format!("refs/heads/{}", self.branch) }
    }

    fn write_difference(&self, from: &ObjectId, to: &ObjectId) -> Result<()> {
        let scratch = tempfile::tempdir_in(&self.git_dir).about(&self.git_dir)?;
        let git = || self.git().index(&scratch.path().join("index"));
        // Git refuses a tree with a path that leads out of the worktree or into a `.git`.
        git().args(["-c", "core.protectHFS=true", "read-tree", to.as_str()]).bytes()?;
        for name in self.differing(from, to, "D")? {
            self.remove_plain_file(path_of(&name))?;
        }
        let written = self.differing(from, to, "AMT")?;
        let names: Vec<u8> = written.iter().flat_map(|name| [&name[..], b"\0"].concat()).collect();
        // Git replaces a link that stands where it needs a folder, and never writes through one.
        git().args(["checkout-index", "--force", "-z", "--stdin"]).input(names).bytes().map(drop)
    }

    /// `kinds` are git's letters for the kinds of change.
    fn differing(&self, from: &ObjectId, to: &ObjectId, kinds: &str) -> Result<BTreeSet<Vec<u8>>> {
        let diff =
            ["diff-tree", "-r", "--name-only", "-z", "--no-renames", &format!("--diff-filter={kinds}")];
        let names = self.git().args(diff).args([from.as_str(), to.as_str()]).bytes()?;
        Ok(names.split(|&byte| byte == 0).filter(|name| !name.is_empty()).map(<[u8]>::to_vec).collect())
    }

    /// Removes a file or a link, and the folders that this empties. It follows no link on the way.
    fn remove_plain_file(&self, name: &Path) -> Result<()> {
        let file = self.path.join(name);
        let is_direct = |folder: &Path| folder.canonicalize().is_ok_and(|real| real == folder);
        if !file.parent().is_some_and(is_direct) || file.symlink_metadata().is_ok_and(|found| found.is_dir())
        {
            return Ok(());
        }
        unless_missing(fs::remove_file(&file)).about(&file)?;
        for folder in file.ancestors().skip(1).take_while(|folder| *folder != self.path) {
            // A folder that still holds something stays.
            if fs::remove_dir(folder).is_err() {
                break;
            }
        }
        Ok(())
    }
}

fn path_of(name: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(name))
}
