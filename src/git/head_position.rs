//! Tells which files git has written or deleted in the checkout since an earlier moment.

use std::collections::HashSet;
use std::fs;

use serde::{Deserialize, Serialize};

use super::{FileChange, ObjectId, Repository};
use crate::board::RepoPath;
use crate::logging::LogFailure;

const MOVES_SEARCHED: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HeadPosition {
    pub commit: Option<ObjectId>,
    /// The length of HEAD's reflog also shows a move away and back.
    log_length: u64,
}

impl Repository {
    pub fn head_position(&self) -> HeadPosition {
        // A repository need not keep a reflog.
        let log_length = self.git_dir.join("logs/HEAD").metadata().map_or(0, |log| log.len());
        HeadPosition { commit: self.head(), log_length }
    }

    /// Returns the files that were changed by a pull, a reset or a switch of branch between two positions.
    pub fn files_checked_out(&self, then: &HeadPosition, now: &HeadPosition) -> HashSet<RepoPath> {
        let log = fs::read(self.git_dir.join("logs/HEAD")).unwrap_or_default();
        let added = log.get(then.log_length as usize..now.log_length as usize).unwrap_or_default();
        let head_move = |line: &str| {
            let (ids, description) = line.split_once('\t')?;
            let mut ids = ids.split(' ').map(ObjectId::from);
            ids.next().zip(ids.next()).filter(|_| !description.starts_with("commit"))
        };
        let moves: Vec<(ObjectId, ObjectId)> = if added.is_empty() {
            then.commit.clone().zip(now.commit.clone()).into_iter().collect()
        } else {
            String::from_utf8_lossy(added).lines().rev().filter_map(head_move).take(MOVES_SEARCHED).collect()
        };
        let changes = moves.iter().filter(|(from, to)| from != to).flat_map(|(from, to)| {
            self.changes_between(from, to).or_log("see what a move of HEAD changed").unwrap_or_default()
        });
        changes.collect::<Vec<_>>().iter().flat_map(FileChange::paths).cloned().collect()
    }
}
