//! With `board_branch`, the board's files stay in the checkout and their commits go to that branch.

mod files;
mod moving;
mod repair;

use std::time::Duration;

pub use self::files::{give_way_to_move, hide_tracked_copies, note_files_commit, repair, widen_scope};
use self::moving::{Move, due_move, enter};
pub use self::moving::{clear_target, complete_move, differences, settle_move};
use self::repair::Repair;
pub use self::repair::texts_at;
use super::recovery::finish_interrupted_writes;
use super::target::advance_of;
use super::waiting::commit_timeout;
use crate::board::{RepoPath, Tree};
use crate::error::{Error, Result};
use crate::git::{Deadline, FileChange, ObjectId};
use crate::history::SYNC_IN_REFLOG;
use crate::phrase::{Phrase, listed, phrase};
use crate::project::Project;
use crate::store::{Lock, StoreFolder};

#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    /// Only a branch that has the board already is taken into use, since looking makes no commit.
    Reading,
    Writing,
}

/// Makes the board's files in the checkout those of its branch again, with the edits made since. It gives
/// up after `timeout`, since whoever holds the locks has done the same. Returns whether any file was due to change.
pub fn restore_board(project: &Project, occasion: Occasion, timeout: Duration) -> Result<bool> {
    if project.repository.is_bare {
        return Ok(false);
    }
    let in_force = project.store.board_branch();
    let entering = match due_move(project, in_force.as_ref()) {
        Some(Move::To(name)) if occasion == Occasion::Writing || moving::has_board(project, &name) => {
            Some(name)
        }
        _ => None,
    };
    let repair = in_force.as_ref().map(|branch| Repair::work_out(project, branch, true)).transpose()?;
    let is_change = entering.is_some() || repair.as_ref().is_some_and(|repair| !repair.patch.is_empty());
    if !is_change && repair.is_none_or(|repair| repair.is_idle()) {
        return Ok(false);
    }
    // A repair does without the commit lock, which a hook may hold for long.
    let committing =
        project.store.lock(Lock::Commit, entering.as_ref().map_or(Duration::ZERO, |_| timeout))?;
    let Some(_writing) = project.store.lock(Lock::Write, timeout)? else { return Ok(is_change) };
    finish_interrupted_writes(project)?;
    match entering.filter(|_| committing.is_some()) {
        Some(name) => enter(project, &name),
        None => files::repair(project, committing.is_some()),
    }
    .map(|()| is_change)
}

/// Moves the board's branch and updates the files, or returns what is in the way. After a kill, the next
/// command updates the files. The caller holds the commit lock and the write lock.
pub fn advance_board(project: &Project, from: Option<&ObjectId>, to: &ObjectId) -> Result<Option<Phrase>> {
    let repository = &project.repository;
    let name = project.board_branch().ok_or_else(|| {
        Error::failed(phrase!("the board has no branch of its own", "任务板没有自己的分支"))
    })?;
    files::repair(project, true)?;
    match (repository.branch_tip(&name), from) {
        (None, _) => repository.create_branch(&name, to)?,
        (Some(tip), Some(from)) if tip == *from => {
            let advance = advance_of(project, &name, from, to)?;
            let edited = [edited_files(project, from, to)?, advance.obstacles()?].concat();
            if !edited.is_empty() {
                let files = listed(&edited);
                return Ok(Some(phrase!("{files} was edited meanwhile", "{files} 在此期间被修改过")));
            }
            let (scratch, deadline) =
                (project.store.create(StoreFolder::Merge)?, Deadline::after(commit_timeout()));
            advance.make(repository, &scratch, &format!("{SYNC_IN_REFLOG} the remote"), &deadline)?;
        }
        _ => return Ok(Some(phrase!("{name} has moved meanwhile", "{name} 在此期间有了新的提交"))),
    }
    if project.is_board_apart() { files::repair(project, true) } else { enter(project, &name) }.map(|()| None)
}

/// Returns the board's files that differ between the commits, and that the checkout has as neither does.
fn edited_files(project: &Project, from: &ObjectId, to: &ObjectId) -> Result<Vec<RepoPath>> {
    let Some(branch) = project.store.board_branch() else { return Ok(Vec::new()) };
    let (checkout, trees) = (project.checkout(), [project.tree_at(from)?, project.tree_at(to)?]);
    let is_as_in = |file: &RepoPath, tree: &dyn Tree| match (checkout.read(file), tree.read(file)) {
        (Ok(now), Ok(then)) => repair::is_same(now.as_ref(), then.as_ref()),
        _ => false,
    };
    let changes = project.repository.changes_between(from, to)?;
    let files = changes.iter().flat_map(FileChange::paths).filter(|file| branch.scope.holds(file));
    Ok(files.filter(|file| !trees.iter().any(|tree| is_as_in(file, tree))).cloned().collect())
}
