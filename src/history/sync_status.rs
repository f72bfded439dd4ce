//! Says how this clone stands against the remote, by what the last sync left. Nothing is sent or fetched.

use super::{PastBoards, target_of};
use crate::board::RoleName;
use crate::error::Result;
use crate::git::Remote;
use crate::phrase::{Phrase, phrase};
use crate::project::{Project, Snapshot};
use crate::store::sync::SyncRecord;

#[derive(Clone, Debug, PartialEq)]
pub struct SyncStatus {
    pub remote: String,
    /// These count the commits of the board and of the target together.
    pub ahead: usize,
    pub behind: usize,
    pub record: SyncRecord,
    /// A stop is set here that the remote's board does not have yet.
    pub has_unsent_stop: bool,
}

impl SyncStatus {
    /// Returns `None` where no remote is set, or where it is one that a sync would refuse with the reason.
    pub fn of(project: &Project, snapshot: &Snapshot) -> Result<Option<Self>> {
        let repository = &project.repository;
        let Some(Ok(remote)) = snapshot.config.remote().map(|name| Remote::named(repository, name)) else {
            return Ok(None);
        };
        let (target, board) = (target_of(project, snapshot)?.name, project.board_branch());
        // Before the first sync, git's own copy of the branch is the best that is known.
        let remote_tip = |branch: &str| {
            remote
                .branch(branch)
                .or_else(|| repository.resolve(&format!("refs/remotes/{}/{branch}", remote.name)))
        };
        let (mut ahead, mut behind) = (0, 0);
        for branch in board.iter().chain([&target]) {
            let Some(ours) = repository.resolve(&format!("refs/heads/{branch}")) else { continue };
            let theirs = remote_tip(branch);
            ahead += repository.count_beyond(&ours, theirs.as_ref())?;
            behind += theirs.map_or(Ok(0), |theirs| repository.count_beyond(&theirs, Some(&ours)))?;
        }
        // A stop that only the ledger holds has been on the remote, and was lifted there without trust.
        let stops: Vec<_> = snapshot.board.stops.iter().map(|stop| stop.role.clone()).collect();
        let their_tip = (!stops.is_empty()).then(|| remote_tip(board.as_ref().unwrap_or(&target))).flatten();
        let their_board = match their_tip {
            Some(tip) => PastBoards::new(project, snapshot)?.at(&tip),
            None => None,
        };
        let is_sent = |role: &Option<RoleName>| {
            their_board.iter().flat_map(|board| &board.stops).any(|stop| stop.role == *role)
        };
        Ok(Some(Self {
            remote: remote.name,
            ahead,
            behind,
            record: project.store.sync_record(),
            has_unsent_stop: !stops.iter().all(is_sent),
        }))
    }

    /// Says how far a stop has come on its way to the other clones.
    pub fn stop_progress(&self) -> Phrase {
        let remote = &self.remote;
        match (self.has_unsent_stop, self.record.is_offline) {
            (true, true) => phrase!(
                "The stop has not reached other clones: {remote} is offline",
                "停止尚未送达其他克隆：无法连接 {remote}"
            ),
            (true, false) => phrase!(
                "The stop is on its way to other clones: the next sync sends it",
                "停止正在送往其他克隆：下次同步时发出"
            ),
            (false, _) => phrase!(
                "The stop is on its way: other clones get it at their next sync",
                "停止已发出：其他克隆在下次同步时收到"
            ),
        }
    }
}
