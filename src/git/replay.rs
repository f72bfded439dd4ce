//! Makes a change again on another commit, without a checkout.

use std::time::Duration;

use jiff::Timestamp;

use super::program::made_up_address;
use super::{Deadline, ObjectId, Repository};
use crate::board::RepoPath;
use crate::error::{Error, Result};
use crate::phrase::phrase;

/// The author of commits that only serve helmroom's own comparisons, and never reach the target.
const AUTHOR: &str = "helmroom";
const SIGNING_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Replayed {
    /// Files that conflict have markers in this tree, where they can hold any.
    pub tree: ObjectId,
    pub conflicts: Vec<RepoPath>,
}

impl Repository {
    /// Applies the difference between `from` and `to` to the files of `onto`, which may be a tree.
    pub fn replay(&self, from: &ObjectId, to: &ObjectId, onto: &ObjectId) -> Result<Replayed> {
        if let Some(tree) = self.replay_if_separate(from, to, onto) {
            return Ok(Replayed { tree, conflicts: Vec::new() });
        }
        // Both sides get `from` as their parent, since git before 2.40 cannot be told the merge base.
        let side = |files: &ObjectId| {
            self.internal_commit(files, &[from], "One side of a change", Timestamp::UNIX_EPOCH)
        };
        self.merge_in_memory(&side(onto)?, &side(to)?)
    }

    /// Returns the tree of [`Self::replay`] without starting git, if the two sides change separate files.
    pub fn replay_if_separate(&self, from: &ObjectId, to: &ObjectId, onto: &ObjectId) -> Option<ObjectId> {
        self.direct()?.join(from, onto, to)
    }

    /// Returns the commit that a merge of the two starts from, if it is near and there is only one.
    pub fn sole_merge_base(&self, one: &ObjectId, other: &ObjectId) -> Option<ObjectId> {
        self.direct()?.merge_base(one.as_str(), other.as_str())
    }

    pub fn merge_in_memory(&self, one: &ObjectId, other: &ObjectId) -> Result<Replayed> {
        let (tree, conflicts) = self.merge_by_git(one, other).ok_or_else(|| {
            Error::failed(phrase!("git cannot merge {one} and {other}", "git 无法合并 {one} 和 {other}"))
        })?;
        Ok(Replayed { tree, conflicts })
    }

    /// Commits the files of a tree, or of another commit, and moves no branch.
    pub fn internal_commit(
        &self,
        files: &ObjectId,
        parents: &[&ObjectId],
        message: &str,
        at: Timestamp,
    ) -> Result<ObjectId> {
        let person = format!("{AUTHOR} <{}> {} +0000", made_up_address(AUTHOR), at.as_second());
        if let Some(commit) =
            self.direct().and_then(|direct| direct.write_commit(files, parents, [&person; 2], message))
        {
            return Ok(commit);
        }
        let git = self.git().identity(AUTHOR, at).args([
            "commit-tree",
            "--no-gpg-sign",
            &format!("{files}^{{tree}}"),
        ]);
        let git = git.args(parents.iter().flat_map(|parent| ["-p", parent.as_str()]));
        git.args(["-m", message]).text().map(ObjectId::from)
    }

    /// Commits a tree in the name of whoever wrote `original`, and moves no branch.
    pub fn commit_as_author_of(
        &self,
        original: &ObjectId,
        tree: &ObjectId,
        parents: &[&ObjectId],
        message: &str,
    ) -> Result<ObjectId> {
        let author = self
            .git()
            .args(["log", "-1", "--no-show-signature", "--format=%an%n%ae", original.as_str()])
            .text()?;
        let (name, address) = author.split_once('\n').unwrap_or((&author, ""));
        let git = self.git().variable("GIT_AUTHOR_NAME", name).variable("GIT_AUTHOR_EMAIL", address);
        let git = git.args(["commit-tree", tree.as_str(), "-m", message]);
        let git = git.args(parents.iter().flat_map(|parent| ["-p", parent.as_str()]));
        super::commit::signed_commit(git, self.signs_commits(), &Deadline::after(SIGNING_TIMEOUT))
    }

    /// Returns those of the files of a commit or tree that still have the markers of a replay, which name a commit.
    pub fn with_replay_markers(&self, commit: &ObjectId, files: &[RepoPath]) -> Vec<RepoPath> {
        let has_markers =
            self.direct().and_then(|direct| direct.holds_any(commit, files, &["<<<<<<< ", ">>>>>>> "]));
        if has_markers == Some(false) {
            return Vec::new();
        }
        let grep =
            ["grep", "-a", "-l", "-z", "--no-textconv", "-E", "^(<{7,}|>{7,}) [0-9a-f]{40}", commit.as_str()];
        // The names go in batches, since a command line has a limit. Git answers no where nothing matches.
        let found: String =
            files.chunks(500).filter_map(|batch| self.git().args(grep).paths(batch).answer()).collect();
        found.split_terminator('\0').filter_map(|entry| Some(entry.split_once(':')?.1.into())).collect()
    }
}
