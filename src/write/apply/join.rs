//! Brings what the remote has on a branch into this clone's branch and checkout.

use super::board_branch::give_way_to_move;
use super::own_commit::list_own_commit;
use super::renumber;
use super::target::{advance_of, finish_advance, obstacle_to_advance, take_lock};
use super::waiting::commit_timeout;
use crate::board::{RepoPath, TaskId};
use crate::error::Result;
use crate::git::{Deadline, ObjectId, Trailer};
use crate::history::{self, JoinedBoard};
use crate::phrase::{Phrase, listed, phrase};
use crate::project::{Project, Snapshot, commit_prefix};
use crate::store::{Lock, StoreFolder};
use crate::write::{advance_board, commit_hand_edits};

/// A join starts over at most this often when the board is written in the middle of it.
const RACES: usize = 10;
const FILES_NAMED: usize = 8;
const SYNC_ACTION: &str = "sync";

/// The remote's side of a branch.
pub struct Incoming<'a> {
    pub branch: &'a str,
    pub remote: &'a str,
    pub tip: &'a ObjectId,
    pub holds_board: bool,
}

pub enum Joined {
    /// The branch has the remote's commits now. This many were new.
    Done(usize),
    Held(Phrase),
    /// These tasks have to be renumbered, and cannot be while something is at work on them.
    Busy(Vec<TaskId>),
}

/// `finish` is called once the branch has moved, and before anyone else can read or write the board.
pub fn join(
    project: &Project,
    incoming: &Incoming,
    finish: &mut dyn FnMut(Option<&JoinedBoard>) -> Result<()>,
) -> Result<Joined> {
    let (repository, Incoming { branch, tip: theirs, .. }) = (&project.repository, incoming);
    let deadline = || Deadline::after(commit_timeout());
    for _ in 0..RACES {
        // Git does not update an old copy of the board on the target while its file has uncommitted edits.
        if incoming.holds_board || project.is_board_apart() {
            commit_hand_edits(project)?;
        }
        let _committing = take_lock(project, Lock::Commit)?;
        finish_advance(project, &deadline())?;
        let ours = repository.resolve(&format!("refs/heads/{branch}"));
        let count = repository.count_beyond(theirs, ours.as_ref())?;
        let (result, board) = match &ours {
            Some(ours) if count == 0 => (ours.clone(), None),
            Some(ours) if !repository.contains(theirs, ours) => {
                match merge(project, &project.read_unlocked()?, incoming, ours)? {
                    Ok(merged) => merged,
                    Err(why) => return Ok(Joined::Held(why)),
                }
            }
            _ => ((*theirs).clone(), None),
        };
        let _writing = take_lock(project, Lock::Write)?;
        let has_moved = repository.resolve(&format!("refs/heads/{branch}")) != ours;
        if count > 0 && (has_moved || incoming.holds_board && !project.store.outbox().waiting().is_empty()) {
            continue;
        }
        // An earlier sync may have been killed.
        renumber::finish(project)?;
        if let Some(board) = &board {
            let busy = renumber::busy_tasks(project, &board.renumbered)?;
            if !busy.is_empty() {
                return Ok(Joined::Busy(busy));
            }
            renumber::prepare(project, branch, &result, board)?;
        }
        if count > 0
            && let Some(why) = advance(project, incoming, ours.as_ref(), &result)?
        {
            return project.store.set_pending_renumbering(None).map(|()| Joined::Held(why));
        }
        renumber::finish(project)?;
        finish(board.as_ref())?;
        if incoming.holds_board {
            repository.note_renumbered_commits(&result)?;
            renumber::record_joined_states(project)?;
        }
        return Ok(Joined::Done(count));
    }
    Ok(Joined::Held(phrase!("{branch} keeps moving", "{branch} 不断有新的提交")))
}

/// Returns the merge commit with what it did to the board, or why only a person can make it.
fn merge(
    project: &Project,
    snapshot: &Snapshot,
    incoming: &Incoming,
    ours: &ObjectId,
) -> Result<Result<(ObjectId, Option<JoinedBoard>), Phrase>> {
    let (repository, Incoming { branch, remote, tip: theirs, holds_board }) = (&project.repository, incoming);
    let (base, merged) = match repository.merge_base(ours, theirs) {
        Some(base) => (base, repository.merge_in_memory(ours, theirs)?),
        // Two clones may each have begun the board's branch.
        None if project.board_branch().as_deref() == Some(branch) => {
            let base = repository.empty_commit()?;
            let merged = repository.replay(&base, theirs, ours)?;
            (base, merged)
        }
        None => {
            return Ok(Err(phrase!(
                "it has no history in common with {remote}/{branch}",
                "它与 {remote}/{branch} 没有共同的历史"
            )));
        }
    };
    let moved = if *holds_board { give_way_to_move(project, snapshot, [&base, ours, theirs])? } else { None };
    let join_boards = || history::join_boards(project, snapshot, &base, ours, theirs);
    let board = (*holds_board && moved.is_none()).then(join_boards).transpose()?;
    let joined = board.iter().flat_map(|board| &board.files).map(|(file, text)| (file, text.as_deref()));
    let texts: Vec<(&RepoPath, Option<&str>)> =
        joined.chain(moved.iter().flatten().map(|it| (&it.file, it.text.as_deref()))).collect();
    let mut conflicts = merged.conflicts.iter().filter(|file| texts.iter().all(|(joined, _)| joined != file));
    let named = listed(conflicts.by_ref().take(FILES_NAMED));
    if !named.is_empty() {
        let more = if conflicts.next().is_some() { ", …" } else { "" };
        return Ok(Err(phrase!(
            "{named}{more} changed both here and on {remote}. Run `git merge {remote}/{branch}`, and resolve the conflict",
            "{named}{more} 在本地和 {remote} 上都有改动。请运行 `git merge {remote}/{branch}` 并解决冲突"
        )));
    }
    let tree = repository.tree_with(&merged.tree, &texts, &project.store.create(StoreFolder::Commit)?)?;
    // A squashed pull request brings our commits back as others, and the branch would stay ahead for ever.
    if snapshot.config.lands_by_pull_request()
        && !holds_board
        && repository.changes_between(theirs, &tree)?.is_empty()
    {
        return Ok(Ok(((*theirs).clone(), None)));
    }
    let mut trailers = vec![Trailer::Action.line(SYNC_ACTION)];
    if let Some(board) = &board {
        trailers.extend(renumber::trailers(project, snapshot, board)?);
    }
    let message = format!("Sync with {remote}\n\n{}\n", trailers.join("\n"));
    let message = commit_prefix(repository).apply(&message);
    let commit =
        repository.commit_join(&tree, [ours, theirs], &message, &Deadline::after(commit_timeout()))?;
    list_own_commit(project, &commit);
    Ok(Ok((commit, board)))
}

fn advance(
    project: &Project,
    incoming: &Incoming,
    from: Option<&ObjectId>,
    to: &ObjectId,
) -> Result<Option<Phrase>> {
    let (repository, branch) = (&project.repository, incoming.branch);
    if project.board_branch().as_deref() == Some(branch) {
        return advance_board(project, from, to);
    }
    let Some(from) = from else {
        return repository.set_ref(&format!("refs/heads/{branch}"), to).map(|()| None);
    };
    let advance = advance_of(project, branch, from, to)?;
    if let Some(why) = obstacle_to_advance(project, &advance)? {
        return Ok(Some(why));
    }
    let (scratch, why) = (
        project.store.create(StoreFolder::Merge)?,
        format!("{} {}", history::SYNC_IN_REFLOG, incoming.remote),
    );
    advance.make(repository, &scratch, &why, &Deadline::after(commit_timeout())).map(|()| None)
}
