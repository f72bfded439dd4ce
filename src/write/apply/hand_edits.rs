//! Commits the edits that were made to the board's files by hand.

use super::board_branch::{self, Occasion, differences, restore_board, settle_move, texts_at};
use super::commit::{Destination, commit_all_by, commit_contents, outside_message};
use super::recovery::{finish_interrupted_writes, recover};
use super::target::{finish_advance, take_lock};
use super::waiting::commit_timeout;
use super::{ATTEMPTS, LOCK_TIMEOUT, keeps_changing};
use crate::board::Tree;
use crate::error::Result;
use crate::git::{Content, Deadline};
use crate::logging::LogFailure;
use crate::project::Project;
use crate::store::Lock;

/// Commits all that waits, and then whatever else differs in the board's files. It accepts nothing for patrol.
pub fn commit_hand_edits(project: &Project) -> Result<()> {
    recover(project)?;
    restore_board(project, Occasion::Writing, LOCK_TIMEOUT)?;
    let deadline = Deadline::after(commit_timeout());
    for _ in 0..ATTEMPTS {
        commit_all_by(project, &deadline)?;
        let _committing = take_lock(project, Lock::Commit)?;
        finish_advance(project, &deadline)?;
        settle_move(project, &deadline)?;
        let writing = take_lock(project, Lock::Write)?;
        finish_interrupted_writes(project)?;
        if !project.store.outbox().waiting().is_empty() {
            continue;
        }
        let edits = hand_edits(project)?;
        drop(writing);
        if edits.is_empty() {
            return Ok(());
        }
        project.check_team_board_is_here()?;
        let branch = project.store.board_branch();
        let destination =
            branch.as_ref().map_or(Destination::Checkout, |branch| Destination::Board(&branch.name));
        commit_contents(project, destination, &edits, &outside_message(&edits), &deadline)?;
        board_branch::hide_tracked_copies(project).or_log("hide the board's files from git");
        return Ok(());
    }
    Err(keeps_changing())
}

/// The caller holds both locks.
fn hand_edits(project: &Project) -> Result<Vec<Content>> {
    board_branch::repair(project, true)?;
    let snapshot = match project.read_unlocked() {
        // A clone that has yet to fetch the board's branch has no board.
        Err(_) if project.board_branch().is_some() && !project.is_board_apart() => return Ok(Vec::new()),
        read => read?,
    };
    board_branch::widen_scope(project, &snapshot)?;
    let (checkout, branch) = (project.checkout(), project.store.board_branch());
    let scope =
        branch.as_ref().map_or_else(|| project.scope_of(&snapshot.board), |branch| branch.scope.clone());
    let committed = texts_at(project, &scope, project.board_head().as_ref())?;
    let mut edits = differences(&committed, &scope.texts(&checkout));
    edits.retain(|Content { file, text }| match text {
        // A file that cannot be read has not been deleted.
        None => checkout.read(file) == Ok(None),
        Some(_) => branch.is_some() || committed.contains_key(file) || project.repository.would_track(file),
    });
    Ok(edits)
}
