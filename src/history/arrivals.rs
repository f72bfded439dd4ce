//! Finds the alerts that a sync has brought. To revert one here would only start a fight with another clone.

use std::collections::HashSet;

use super::{PastBoards, target_branch};
use crate::board::Tree;
use crate::error::Result;
use crate::git::{ObjectId, Remote};
use crate::project::{Project, Snapshot};
use crate::rules::patrol::{self, Alert, AlertKind};

/// The reflog's entry for a sync starts with these words.
pub const SYNC_IN_REFLOG: &str = "sync with";

/// Returns the identity of each alert whose cause is committed here and is on the remote too.
pub fn alerts_from_sync(project: &Project, snapshot: &Snapshot) -> Result<HashSet<String>> {
    let name = snapshot.config.remote().filter(|_| !snapshot.alerts.is_empty());
    // A clone that lacks the remote has got nothing from it.
    let Some(Ok(remote)) = name.map(|name| Remote::named(&project.repository, name)) else {
        return Ok(HashSet::new());
    };
    let (mut past, target) = (PastBoards::new(project, snapshot)?, target_branch(project, snapshot)?.0);
    let mut alerts_at = |commit: Option<ObjectId>| -> HashSet<String> {
        let board = commit.and_then(|commit| past.at(&commit));
        let alerts =
            board.iter().flat_map(|board| patrol::inspect(board, &snapshot.team, &snapshot.ledger_state));
        alerts.map(|alert| alert.identity()).collect()
    };
    let on_remote = alerts_at(remote.branch(project.board_branch().as_ref().unwrap_or(&target)));
    let on_board = &on_remote & &alerts_at(project.board_head());
    let (files, checkout) = (remote.branch(&target).map(|tip| past.tree(&tip)), project.checkout());
    let has_arrived = |alert: &&Alert| match alert.kind {
        AlertKind::ConfigChanged { .. } | AlertKind::FrozenChanged { .. } => {
            let file = &alert.place.file;
            files.as_ref().is_some_and(|files| files.read(file).ok() == checkout.read(file).ok())
        }
        _ => on_board.contains(&alert.identity()),
    };
    Ok(snapshot.alerts.iter().filter(has_arrived).map(Alert::identity).collect())
}
