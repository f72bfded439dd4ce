//! Carries out the fresh start that a rejection has asked for, just before work on the task goes on.

use std::path::Path;
use std::time::{Duration, Instant};

use super::worktree::Worktree;
use crate::board::{RoleName, Task};
use crate::error::{Error, Result};
use crate::git::ObjectId;
use crate::history;
use crate::logging::LogFailure;
use crate::phrase::{Phrase, phrase};
use crate::platform;
use crate::project::{Project, Snapshot};
use crate::rules::fresh_start::FreshStage;
use crate::write;

/// A process that only reads the worktree, such as a review's git, has left it within this time.
const VISIT: Duration = Duration::from_millis(500);
const LOOK_AGAIN: Duration = Duration::from_millis(50);

/// Starts the task over in its occupied worktree, if that is due, and then says so.
pub fn start_over_if_due(
    project: &Project,
    snapshot: &Snapshot,
    task: &Task,
    worktree: &Worktree,
) -> Result<Option<Phrase>> {
    let Some(due) = snapshot.due_fresh_start(task) else { return Ok(None) };
    let advance = |stage| {
        let plan = |planner: &write::TaskPlanner| Ok(planner.advance_fresh_start(stage));
        write::perform_on_task(project, Some(&RoleName::pm()), &task.id, plan).map(|it| it.task.is_some())
    };
    if due.stage == FreshStage::Asked && has_started_over_by_hand(project, snapshot, task)? {
        return advance(FreshStage::Done).map(|_| None);
    }
    if let Some(why) = visitor_in(&worktree.path) {
        let id = &task.id;
        return Err(Error::refused(Phrase::from_fn(|language| format!("{id} {}", why.get(language)))));
    }
    let base = snapshot.base(task).and_then(|base| base.commit.as_ref()).map(ObjectId::from);
    let Some(start) = base.or(history::target_of(project, snapshot)?.tip) else { return Ok(None) };
    // From this record on, `undo` refuses. Before it, the PM may have undone the rejection.
    if !advance(FreshStage::Begun)? {
        return Ok(None);
    }
    worktree.start_over(&start, &due.saved)?;
    advance(FreshStage::Done)?;
    let (id, saved) = (&task.id, &due.saved);
    Ok(Some(phrase!(
        "{id} starts over; its old work is saved to {saved}",
        "{id} 重新开始；原有的工作保存在 {saved}"
    )))
}

/// Says why the task's fresh start has to wait, if it has to.
pub fn hold(project: &Project, snapshot: &Snapshot, task: &Task) -> Option<Phrase> {
    snapshot.due_fresh_start(task)?;
    visitor_in(&history::work_of(project, snapshot, task).or_log("find a task's worktree")?.worktree?)
}

/// What a process writes while the files are put back would be lost, or would pass for new work.
fn visitor_in(folder: &Path) -> Option<Phrase> {
    let since = Instant::now();
    while platform::is_worked_in(folder) {
        if since.elapsed() >= VISIT {
            let folder = folder.display();
            return Some(phrase!(
                "starts over once no program or shell is left in {folder}",
                "要等 {folder} 中没有程序或 shell 之后才能重新开始"
            ));
        }
        std::thread::sleep(LOOK_AGAIN);
    }
    None
}

/// An agent that somebody else starts is told to start over, and may have new commits by now.
fn has_started_over_by_hand(project: &Project, snapshot: &Snapshot, task: &Task) -> Result<bool> {
    let role = task.owner.as_ref().and_then(|owner| snapshot.config.role(owner));
    let rejected = snapshot.ledger_state.last_rejection(&task.id).and_then(|round| round.commits.first());
    let Some(first) = rejected.filter(|_| role.is_none_or(|role| role.program().is_none())) else {
        return Ok(false);
    };
    Ok(!history::work_of(project, snapshot, task)?.ids().contains(&first.into()))
}
