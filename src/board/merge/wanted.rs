//! Works out, field by field, how each task is to read after the merge.

use std::collections::{BTreeMap, HashSet};
use std::mem::discriminant;

use super::Versions;
use super::state::{self, JoinedState};
use super::version::{TaskKey, Version};
use crate::board::{Board, Entry, ProblemKind, State, Task, TaskId};

/// The tasks that the merged board has.
pub struct Wanted(pub BTreeMap<TaskKey, WantedTask>);

pub struct WantedTask {
    /// Its history holds only the entries that are new on either side.
    pub task: Task,
    /// The state is ours and not theirs, so our side says which column or folder the task is in.
    pub has_our_state: bool,
    /// One side deleted the task, and the other changed it.
    pub is_revived: bool,
    pub is_changed: bool,
    is_moved_by_both: bool,
    clash: Option<[State; 2]>,
}

impl Wanted {
    pub fn of(versions: &Versions<Version>) -> Self {
        let keys: HashSet<&TaskKey> = versions.ours.keys.iter().chain(&versions.theirs.keys).collect();
        let wanted = |key: &TaskKey| Some((key.clone(), WantedTask::of(versions, key)?));
        Self(keys.into_iter().filter_map(wanted).collect())
    }

    /// Tells whether `result` has every task in its state, and no fault that neither side had.
    pub fn is_met_by(&self, result: &Version, versions: &Versions<Version>) -> bool {
        let faults = |board: &Board| -> HashSet<_> {
            use ProblemKind::{BadFrontMatter, ConflictMarkers, DuplicateId, TwoStatuses, UnclosedBlock};
            let grave = board.problems.iter().filter(|problem| {
                matches!(
                    problem.kind,
                    BadFrontMatter { .. }
                        | ConflictMarkers
                        | DuplicateId { .. }
                        | TwoStatuses { .. }
                        | UnclosedBlock
                )
            });
            grave.map(|problem| (discriminant(&problem.kind), problem.task.clone())).collect()
        };
        let known = &faults(&versions.ours.board) | &faults(&versions.theirs.board);
        let is_there = |wanted: &WantedTask| {
            let found = result.board.task(wanted.task.id.as_str());
            found.is_some_and(|task| !wanted.is_changed || task.state == wanted.task.state)
        };
        faults(&result.board).is_subset(&known)
            && result.board.tasks.len() == self.0.len()
            && self.0.values().all(is_there)
    }

    pub fn moved_by_both(&self) -> Vec<(TaskId, JoinedState)> {
        let moved = self.0.values().filter(|wanted| wanted.is_moved_by_both);
        moved
            .map(|wanted| {
                (wanted.task.id.clone(), JoinedState { shown: wanted.task.state, opposed: wanted.clash })
            })
            .collect()
    }
}

impl WantedTask {
    /// Returns `None` for a task that one side deleted and the other left alone.
    fn of(versions: &Versions<Version>, key: &TaskKey) -> Option<Self> {
        let found = versions.each(|version| version.task(key));
        let written = versions.each(|version| {
            let task = version.task(key)?;
            Some((version.words_of(Some(task)).trim_end().to_owned(), task.state, &task.history))
        });
        let is_changed = |side: &Option<_>| side.is_some() && *side != written.base;
        let is_changed = is_changed(&written.ours) || is_changed(&written.theirs);
        let is_revived = found.base.is_some() && (found.ours.is_none() || found.theirs.is_none());
        let any = found.theirs.or(found.ours).filter(|_| is_changed || !is_revived)?;
        let blank = Task::default();
        let tasks = Versions {
            base: found.base.unwrap_or(&blank),
            ours: found.ours.unwrap_or(any),
            theirs: found.theirs.unwrap_or(any),
        };
        let (state, clash) = state::settle(tasks);
        let has_our_state = state != tasks.theirs.state;
        let leader = if has_our_state { tasks.ours } else { tasks.theirs };
        let (title, id) = tasks.map(|task| (&task.title, &task.id)).pick();
        let task = Task {
            id: id.clone(),
            title: title.clone(),
            state,
            owner: tasks.map(|task| &task.owner).pick().clone(),
            priority: tasks.map(|task| task.priority).pick(),
            branch: tasks.map(|task| &task.branch).pick().clone(),
            files: tasks.map(|task| &task.files).pick().clone(),
            depends_on: merged_list(tasks.map(|task| &task.depends_on[..]), |id| id),
            criteria: merged_list(tasks.map(|task| &task.criteria[..]), |criterion| &criterion.text),
            history: new_entries(tasks),
            ..leader.clone()
        };
        let is_moved = |side: Option<&Task>| side.is_some_and(|side| side.state != tasks.base.state);
        let is_moved_by_both = clash.is_some() || is_moved(found.ours) && is_moved(found.theirs);
        Some(Self { task, has_our_state, is_revived, is_changed, is_moved_by_both, clash })
    }
}

/// Returns their items less those that we removed, and then those that we added.
fn merged_list<T: Clone, K: PartialEq>(lists: Versions<&[T]>, key: impl Fn(&T) -> &K) -> Vec<T> {
    let has = |list: &[T], item: &T| list.iter().any(|other| key(other) == key(item));
    let kept = lists.theirs.iter().filter(|item| has(lists.ours, item) || !has(lists.base, item));
    let added = lists.ours.iter().filter(|item| !has(lists.base, item) && !has(lists.theirs, item));
    kept.chain(added).cloned().collect()
}

fn new_entries(tasks: Versions<&Task>) -> Vec<Entry> {
    let written = tasks.theirs.history.iter().chain(&tasks.ours.history);
    written.filter(|entry| !tasks.base.history.contains(entry)).cloned().collect()
}
