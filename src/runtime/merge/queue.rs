//! The order in which tasks take their turns, and how many of them are checked together.

use super::trial::{Trial, Turn};
use super::{Landed, Landing, Progress};
use crate::board::{State, Task, TaskId};
use crate::error::{ErrorKind, Result};
use crate::phrase::{Phrase, phrase};
use crate::project::Project;
use crate::rules::graph::OpenGraph;
use crate::write;

/// A task is left for later once its batch has been out of date after this many checks.
const TRIES: usize = 5;
/// No decision can be written while a batch's approvals are confirmed, so that must stay short.
const LARGEST_BATCH: usize = 32;

/// Returns these tasks, or all approved tasks if none is named, each after those that it needs.
pub fn in_order(project: &Project, ids: &[TaskId]) -> Result<Vec<TaskId>> {
    let snapshot = write::read_consistent(project)?;
    crate::rules::moves::check_team_running(&snapshot)?;
    let mut left: Vec<&Task> = match ids {
        [] => snapshot.board.tasks.iter().filter(|task| task.state == State::Approved).collect(),
        _ => ids.iter().map(|id| snapshot.task(id)).collect::<Result<_>>()?,
    };
    if left.len() > 1 {
        let order = OpenGraph::of(&snapshot.board).tasks;
        left.sort_by_cached_key(|task| order.iter().position(|other| other.id == task.id));
    }
    let mut queue = Vec::new();
    while !left.is_empty() {
        // A task may also stand on one that is no dependency of it.
        let is_left = |id: &TaskId| left.iter().any(|other| other.id == *id);
        let is_free = |task: &&Task| {
            !task.depends_on.iter().chain(snapshot.stands_on(task).map(|below| &below.id)).any(is_left)
        };
        let task = left.remove(left.iter().position(is_free).unwrap_or_default());
        if !queue.contains(&task.id) {
            queue.push(task.id.clone());
        }
    }
    Ok(queue)
}

/// Turns an error into the task's outcome. Only a stop ends the queue.
pub fn landing_of(task: &TaskId, outcome: Result<Landed>) -> Result<Landing> {
    let outcome = match outcome {
        Ok(outcome) => outcome,
        Err(error) if error.kind == ErrorKind::Stopped => return Err(error),
        Err(error) if error.kind == ErrorKind::Refused => Landed::Refused(error),
        Err(error) => {
            error.log(&format!("merging {task}"));
            Landed::Waits(Phrase::from_fn(|language| error.describe(language)))
        }
    };
    Ok(Landing { task: task.clone(), outcome })
}

/// Gives every task of the queue an outcome.
pub(super) fn work_through(
    mut queue: Vec<TaskId>,
    trial: &Trial,
    progress: &mut dyn FnMut(Progress),
) -> Result<Vec<Landing>> {
    let (mut landings, mut size, mut tries) = (Vec::new(), BatchSize::default(), 0);
    while let [first, others @ ..] = &queue[..] {
        let ended = match trial.run(first, others, size.next(), progress) {
            Ok(Turn::Passed(ended)) => {
                size.note_pass(ended.len());
                ended
            }
            Ok(Turn::FailedTogether(count)) => {
                size.suspects = count;
                continue;
            }
            Ok(Turn::FailedAlone(outcome)) => {
                size.note_failure(&outcome);
                vec![landing_of(first, Ok(outcome))?]
            }
            Ok(Turn::Unchecked(outcome)) => vec![landing_of(first, Ok(outcome))?],
            Ok(Turn::Outdated) if tries + 1 < TRIES => {
                tries += 1;
                continue;
            }
            Ok(Turn::Outdated) => {
                let why = phrase!(
                    "the code on the target keeps changing under the check",
                    "检查期间目标分支的代码不断变化"
                );
                vec![landing_of(first, Ok(Landed::Waits(why)))?]
            }
            Err(error) => vec![landing_of(first, Err(error))?],
        };
        tries = 0;
        for landing in ended {
            queue.retain(|id| *id != landing.task);
            progress(Progress::Ended(&landing));
            landings.push(landing);
        }
    }
    Ok(landings)
}

/// Says how many tasks the next check may cover.
struct BatchSize {
    /// This shrinks with each failure, so that a queue of many bad tasks is not halved anew for each.
    most: usize,
    /// This many tasks at the head of the queue have failed together.
    suspects: usize,
}

impl Default for BatchSize {
    fn default() -> Self {
        Self { most: LARGEST_BATCH, suspects: 0 }
    }
}

impl BatchSize {
    fn next(&self) -> usize {
        if self.suspects == 0 { self.most } else { (self.suspects / 2).max(1) }
    }

    fn note_pass(&mut self, count: usize) {
        if self.suspects == 0 {
            self.most = (self.most * 2).min(LARGEST_BATCH);
        }
        self.suspects = self.suspects.saturating_sub(count);
    }

    /// A failure that is not the task's own, such as a red target, is likely to meet every batch.
    fn note_failure(&mut self, outcome: &Landed) {
        self.most = if matches!(outcome, Landed::SentBack(_)) { (self.most / 2).max(1) } else { 1 };
        self.suspects = 0;
    }
}
