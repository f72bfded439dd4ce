//! Moves the worktree of a renumbered task out of the folder that now belongs to another task.

use std::fs;

use super::{Worktree, lock};
use crate::error::{AboutFile, Result};
use crate::project::Project;

pub fn move_renumbered(project: &Project) -> Result<()> {
    if project.store.worktrees_to_move().is_empty() {
        return Ok(());
    }
    let _lock = lock(&project.repository)?;
    move_renumbered_under_lock(project)
}

/// `git worktree move` refuses a worktree with submodules, and cannot be repeated after a kill.
pub(super) fn move_renumbered_under_lock(project: &Project) -> Result<()> {
    let mut moves = project.store.worktrees_to_move();
    while !moves.is_empty() {
        let (from, mut to) = moves.remove(0);
        if from.exists() {
            // A leftover may have the new name. The task's worktree is found by its branch all the same.
            while to.exists() {
                to.as_mut_os_string().push("-2");
            }
            fs::rename(&from, &to).about(&from)?;
        }
        if to.exists() {
            project.repository.git().args(["worktree", "repair"]).args([&to]).bytes()?;
        }
        // What `setup` made may hold the old path.
        Worktree::find(&project.repository, &to).map_or(Ok(()), |worktree| worktree.repeat_setup())?;
        project.store.set_worktrees_to_move(&moves)?;
    }
    Ok(())
}
