//! Merges the board as two commits have it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::PastBoards;
use crate::board::{self, JoinedState, MergedBoard, Renumbering, RepoPath, RoleName, TaskId, Tree, Versions};
use crate::error::Result;
use crate::git::{LogQuery, ObjectId, Trailer};
use crate::project::{Project, Snapshot};
use crate::rules::Action;

#[derive(Clone, Debug)]
pub struct JoinedBoard {
    /// Holds each of the board's files that differs on either side, under git's name for it. A deleted
    /// one has no text.
    pub files: BTreeMap<RepoPath, Option<Arc<str>>>,
    pub renumbered: Renumbering,
    pub moved_by_both: Vec<(TaskId, JoinedState)>,
    /// This is our side, which is not yet pushed.
    pub ours: ObjectId,
    pub theirs: ObjectId,
}

/// `base` may be the empty tree, if the two sides share no commit.
pub fn join_boards(
    project: &Project,
    snapshot: &Snapshot,
    base: &ObjectId,
    ours: &ObjectId,
    theirs: &ObjectId,
) -> Result<JoinedBoard> {
    let mut past = PastBoards::new(project, snapshot)?;
    let mut new_stops = stops_set(project, &mut past, LogQuery::between(theirs, ours))?;
    new_stops.extend(stops_set(project, &mut past, LogQuery::between(ours, theirs))?);
    let trees = [base, ours, theirs].map(|commit| past.tree(commit));
    let trees: Versions<&dyn Tree> = Versions { base: &trees[0], ours: &trees[1], theirs: &trees[2] };
    let MergedBoard { files, renumbered, moved_by_both } = board::merge(&snapshot.board, trees, &new_stops);
    let checkout = project.checkout();
    let files = files.into_iter().map(|(file, text)| (checkout.real_name(&file), text)).collect();
    Ok(JoinedBoard { files, renumbered, moved_by_both, ours: ours.clone(), theirs: theirs.clone() })
}

/// Returns whom the commits that `query` selects have stopped.
fn stops_set(project: &Project, past: &mut PastBoards, query: LogQuery) -> Result<Vec<Option<RoleName>>> {
    let containing = vec![Trailer::Action.line(Action::Stop.key())];
    let mut stopped = Vec::new();
    for commit in project.repository.log(&LogQuery { containing, ..query })? {
        let mut roles = |commit: Option<&ObjectId>| -> Vec<Option<RoleName>> {
            let board = commit.and_then(|commit| past.at(commit));
            board.iter().flat_map(|board| &board.stops).map(|stop| stop.role.clone()).collect()
        };
        let before = roles(commit.parents.first());
        stopped.extend(roles(Some(&commit.id)).into_iter().filter(|role| !before.contains(role)));
    }
    Ok(stopped)
}
