//! Lists the files of a checkout. Nothing here reads a file's content, so no filter of an agent's can run.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::{Git, ObjectId, git_failed};
use crate::board::RepoPath;
use crate::error::Result;

/// Asks git about the main checkout or a worktree, without trusting the `.git` file in it.
#[derive(Clone, Debug)]
pub struct FileLister {
    pub root: PathBuf,
    pub git_dir: PathBuf,
}

impl FileLister {
    fn git(&self) -> Git {
        let places = [Path::new("--git-dir"), &self.git_dir, Path::new("--work-tree"), &self.root];
        Git::new(&self.root).args(["-c", "core.fsmonitor=false"]).args(places)
    }

    /// Returns `None` on a detached HEAD.
    pub fn branch(&self) -> Option<String> {
        let head = self.git().args(["symbolic-ref", "--quiet", "HEAD"]).answer()?;
        head.strip_prefix("refs/heads/").map(str::to_owned)
    }

    /// Leaves out the files that a sparse checkout does not have.
    pub fn tracked(&self) -> Result<Vec<RepoPath>> {
        let tagged = self.git().args(["ls-files", "-z", "-t", "--cached"]).text()?;
        let entries = tagged.split_terminator('\0').filter_map(|entry| entry.split_once(' '));
        Ok(entries.filter(|(tag, _)| *tag != "S").map(|(_, path)| path.into()).collect())
    }

    /// Leaves out ignored files.
    pub fn untracked(&self) -> Result<Vec<RepoPath>> {
        self.git().args(["ls-files", "-z", "--others", "--exclude-standard"]).names()
    }

    /// Returns the files of a commit that the index no longer has.
    pub fn removed_since(&self, commit: &ObjectId) -> Result<Vec<RepoPath>> {
        let diff = ["diff-index", "--cached", "-z", "--name-only", "--no-renames", "--diff-filter=D"];
        self.git().args(diff).args([commit.as_str(), "--"]).names()
    }

    /// Returns the last commit from an earlier second than `time`, or else the first of all.
    pub fn commit_before(&self, time: Timestamp) -> Option<ObjectId> {
        let newest = |limit: &str| {
            let list = ["rev-list", "--first-parent", "--max-count=1", limit, "HEAD", "--"];
            self.git().args(list).answer().filter(|id| !id.is_empty()).map(ObjectId::from)
        };
        newest(&format!("--min-age={}", time.as_second() - 1)).or_else(|| newest("--max-parents=0"))
    }

    /// Returns the files that each commit of a range changed on the branch, newest first.
    pub fn changed_by_commit(&self, range: &str) -> Result<Vec<(ObjectId, Vec<RepoPath>)>> {
        let log = ["log", "--first-parent", "-m", "--name-only", "--no-renames", "-z", "--format=%x00%x00%H"];
        let output = self.git().args(log).args([range, "--"]).text()?;
        let commit = |record: &str| {
            let (id, names) = record.trim_start_matches('\0').split_once('\0')?;
            let names = names.trim_start_matches('\n').split('\0').filter(|name| !name.is_empty());
            Some((id.into(), names.map(RepoPath::from).collect()))
        };
        Ok(output.split("\0\0").filter_map(commit).collect())
    }

    pub fn ignored_among(&self, paths: &[RepoPath]) -> Result<HashSet<RepoPath>> {
        if paths.is_empty() {
            return Ok(HashSet::new());
        }
        // The prefix keeps a leading colon from being read as a pattern.
        let input: String = paths.iter().map(|path| format!("./{path}\0")).collect();
        let output = self.git().args(["check-ignore", "-z", "--stdin"]).input(input).output()?;
        if !matches!(output.status.code(), Some(0 | 1)) {
            return Err(git_failed(&output.stderr));
        }
        let names = String::from_utf8_lossy(&output.stdout);
        Ok(names.split_terminator('\0').map(|name| name.strip_prefix("./").unwrap_or(name).into()).collect())
    }
}
