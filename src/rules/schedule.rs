//! Which tasks can start, and why the others wait.

use std::collections::{BTreeMap, BTreeSet};

use super::{CheckedBoard, PathSet, graph, verification};
use crate::board::{RoleName, State, Task, TaskId};
use crate::phrase::{Phrase, listed, phrase};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Wait {
    Dependencies(Vec<TaskId>),
    /// This task runs alone, and another is in progress.
    ToRunAlone(TaskId),
    /// Another task runs alone.
    Exclusive(TaskId),
    SameFiles(TaskId),
}

impl Wait {
    /// Returns why a task cannot run at the same time as another. Each task comes with its files.
    pub fn beside((task, files): (&Task, &PathSet), (other, other_files): (&Task, &PathSet)) -> Option<Self> {
        let wait = if other.exclusive {
            Self::Exclusive
        } else if task.exclusive {
            Self::ToRunAlone
        } else {
            files.overlap(other_files).map(|_| Self::SameFiles)?
        };
        Some(wait(other.id.clone()))
    }

    pub fn describe(&self) -> Phrase {
        match self {
            Self::Dependencies(tasks) => phrase!("waits on {}", "等待 {}", listed(tasks)),
            Self::ToRunAlone(task) => phrase!("runs alone, after {task}", "需独占，等 {task} 结束"),
            Self::Exclusive(task) => phrase!("waits while {task} runs alone", "{task} 正在独占运行"),
            Self::SameFiles(task) => phrase!("shares files with {task}", "与 {task} 的文件重叠"),
        }
    }
}

/// The tasks in progress, against which each waiting one is checked.
pub struct Schedule<'a> {
    checked: &'a CheckedBoard,
    running: Vec<(&'a Task, PathSet)>,
    /// The index in `running` of the first task that runs alone.
    first_exclusive: Option<usize>,
}

impl<'a> Schedule<'a> {
    pub fn of(checked: &'a CheckedBoard) -> Self {
        let running = checked.board.tasks.iter().filter(|task| task.state == State::InProgress);
        let running: Vec<_> = running.map(|task| (task, PathSet::new(&task.files))).collect();
        Self { checked, first_exclusive: running.iter().position(|(task, _)| task.exclusive), running }
    }

    pub fn wait(&self, task: &Task) -> Option<Wait> {
        let unmet = self.checked.unmet_dependencies(task);
        if unmet.is_empty() { self.wait_for_others(task) } else { Some(Wait::Dependencies(unmet)) }
    }

    /// Returns the task in progress that this one cannot run beside. One that stands on it has to wait for it.
    pub fn wait_for_others(&self, task: &Task) -> Option<Wait> {
        let files = PathSet::new(&task.files);
        let is_unhindered = files.is_empty() && !task.exclusive;
        let from = if is_unhindered { self.first_exclusive? } else { 0 };
        self.running[from..]
            .iter()
            .filter(|(other, _)| {
                other.id != task.id && !self.checked.stands_on(other).any(|below| below.id == task.id)
            })
            .find_map(|(other, other_files)| Wait::beside((task, &files), (other, other_files)))
    }

    /// Returns the role's next task. Work that a verdict sent back comes first, then a submission
    /// that the role must check. A task that nobody owns goes only to a role that can do it.
    pub fn next_step(&self, name: &RoleName) -> Option<&'a Task> {
        let checked = self.checked;
        let is_to_check = |task: &&Task| checked.checker(task).is_some_and(|by| by.is(name));
        let to_check = checked.board.tasks.iter().filter(is_to_check).min_by_key(|task| urgency(task));
        let mut own = self.running.iter().map(|(task, _)| *task).filter(|task| task.is_owned_by(name));
        own.find(|task| verification::is_sent_back(task)).or(to_check).or_else(|| self.next_among(name))
    }

    /// Picks rejected work first, then by priority, then the role's own before unowned, then by
    /// board order.
    fn next_among(&self, name: &RoleName) -> Option<&'a Task> {
        let is_open_to = |task: &&Task| {
            matches!(task.state, State::Ready | State::Rejected)
                && (task.is_owned_by(name) || task.owner.is_none() && self.checked.can_take(name, task))
                && !self.checked.alerts_on(task).any(|alert| alert.is_about_state())
                && !self.checked.awaits_answer(task)
                && self.wait(task).is_none()
        };
        let candidates = self.checked.board.tasks.iter().filter(is_open_to);
        candidates.min_by_key(|task| (task.state != State::Rejected, urgency(task), task.owner.is_none()))
    }
}

/// A task without a priority counts as a medium one.
pub fn urgency(task: &Task) -> u8 {
    task.priority.unwrap_or(2)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Overlap {
    pub tasks: [TaskId; 2],
    /// There is no path if the first task must run alone and both are in progress.
    pub path: Option<String>,
}

impl Overlap {
    pub fn describe(&self) -> Phrase {
        let Self { tasks: [one, other], path } = self;
        match path {
            Some(path) => {
                phrase!("{one} and {other} may both change {path}", "{one} 和 {other} 都可能修改 {path}")
            }
            None => phrase!(
                "{one} must run alone, but {other} is in progress too",
                "{one} 需独占，但 {other} 也在进行中"
            ),
        }
    }
}

const MOST_OVERLAPS: usize = 200;

/// Returns the pairs of unfinished tasks that name the same files, and that no dependency or
/// exclusive mark keeps apart. An exclusive task that is in progress beside others is listed before
/// them.
pub fn overlaps(checked: &CheckedBoard) -> Vec<Overlap> {
    let is_open = |task: &&Task| !task.state.is_closed() && task.state != State::Approved && !task.exclusive;
    let tasks = checked.board.tasks.iter().filter(is_open).filter(|task| !task.files.is_empty());
    let tasks: Vec<(&Task, PathSet)> = tasks.map(|task| (task, PathSet::new(&task.files))).collect();
    let pairs = pairs_that_may_overlap(&tasks).map(|(one, two)| (&tasks[one], &tasks[two]));
    let overlap = |((one, files), (other, other_files)): (&(&Task, PathSet), &(&Task, PathSet))| {
        let path = Some(files.overlap(other_files)?.to_owned());
        let is_ordered = graph::needs(&checked.board, one, other) || graph::needs(&checked.board, other, one);
        (!is_ordered).then(|| Overlap { tasks: [one.id.clone(), other.id.clone()], path })
    };
    let running = || checked.board.tasks.iter().filter(|task| task.state == State::InProgress);
    let not_alone = running().filter(|task| task.exclusive).flat_map(|alone| {
        let beside = running().filter(|other| !other.exclusive || other.id > alone.id);
        beside.map(|other| Overlap { tasks: [alone.id.clone(), other.id.clone()], path: None })
    });
    not_alone.chain(pairs.filter_map(overlap)).take(MOST_OVERLAPS).collect()
}

/// Returns the places of the tasks whose paths begin alike, in the order of the list. Trying every pair would take
/// seconds on a large board.
fn pairs_that_may_overlap<'a>(
    tasks: &'a [(&Task, PathSet)],
) -> impl Iterator<Item = (usize, usize)> + use<'a> {
    let mut by_start: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (at, (_, files)) in tasks.iter().enumerate() {
        for start in files.starts() {
            by_start.entry(start).or_default().push(at);
        }
    }
    let sets: Vec<&PathSet> = tasks.iter().map(|(_, files)| files).collect();
    sets.into_iter().enumerate().flat_map(move |(at, files)| {
        let mut others = BTreeSet::new();
        for start in files.starts() {
            let shorter = start.char_indices().filter_map(|(end, _)| by_start.get(&start[..end]));
            let longer = by_start.range(start..).take_while(|(other, _)| other.starts_with(start));
            others.extend(
                shorter
                    .chain(longer.map(|(_, places)| places))
                    .flatten()
                    .copied()
                    .filter(|other| *other > at),
            );
        }
        others.into_iter().map(move |other| (at, other))
    })
}
