//! Branches, and the ways that HEAD has moved between them.

use std::path::PathBuf;

use jiff::Timestamp;

use super::{ObjectId, Repository};
use crate::error::Result;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Branch {
    /// The name is as git shortens it: `task/T102`, `origin/main`.
    pub name: String,
    pub tip: ObjectId,
    pub is_remote: bool,
    /// The worktree in which the branch is checked out.
    pub worktree: Option<PathBuf>,
}

impl Branch {
    /// Returns the branch's name without the remote's.
    pub fn own_name(&self) -> &str {
        self.name.split_once('/').filter(|_| self.is_remote).map_or(&self.name, |(_, name)| name)
    }
}

/// A move of HEAD that was not a commit: a pull, a merge, a switch of branch.
pub struct HeadMove {
    pub from: ObjectId,
    pub to: ObjectId,
    pub description: String,
}

impl Repository {
    /// Lists local branches before remote ones, and the most recently committed to first.
    pub fn branches(&self) -> Result<Vec<Branch>> {
        let format = "--format=%(objectname) %(symref) %(refname) %(worktreepath)";
        let listing = ["for-each-ref", "--sort=-committerdate", format, "refs/heads", "refs/remotes"];
        let mut branches: Vec<Branch> =
            self.git().args(listing).text()?.lines().filter_map(parse_branch).collect();
        branches.sort_by_key(|branch| branch.is_remote);
        Ok(branches)
    }

    /// Lists HEAD's moves since a time, newest first. A repository without a reflog has none.
    pub fn head_moves_since(&self, since: Timestamp) -> Vec<HeadMove> {
        let reflog =
            ["reflog", "show", "--max-count=200", "--date=unix", "--format=%H %gd %gs", "HEAD", "--"];
        let reflog = self.git().args(reflog).answer().unwrap_or_default();
        let entries: Vec<Vec<&str>> = reflog.lines().map(|line| line.splitn(3, ' ').collect()).collect();
        let head_move = |pair: &[Vec<&str>]| {
            let (&[to, selector, description], from) = (pair[0].as_slice(), pair[1].first()?) else {
                return None;
            };
            let second: i64 = selector.split(['{', '}']).nth(1)?.parse().ok()?;
            let is_head_move = second >= since.as_second() && !description.starts_with("commit");
            is_head_move.then(|| HeadMove {
                from: from.into(),
                to: to.into(),
                description: description.to_owned(),
            })
        };
        entries.windows(2).filter_map(head_move).collect()
    }
}

fn parse_branch(line: &str) -> Option<Branch> {
    let [tip, "", name, worktree] = line.splitn(4, ' ').collect::<Vec<_>>()[..] else { return None };
    let local = name.strip_prefix("refs/heads/");
    Some(Branch {
        name: local.or(name.strip_prefix("refs/remotes/"))?.to_owned(),
        tip: tip.into(),
        is_remote: local.is_none(),
        worktree: (!worktree.is_empty()).then(|| worktree.into()),
    })
}
