//! Decides what each task is to stand on under `work_ahead`, and moves it when that has changed.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use super::Supervisor;
use super::dispatch::PassResult;
use crate::board::{EntryKind, RoleName, State, Task, TaskId};
use crate::error::{ErrorKind, Result};
use crate::evidence::check_of;
use crate::git::Branch;
use crate::history;
use crate::logging::LogFailure;
use crate::phrase::{Phrase, listed, say};
use crate::project::{Project, Snapshot};
use crate::rules::base::BaseTask;
use crate::rules::schedule::Wait;
use crate::rules::{Action, PathSet, answer, graph};
use crate::runtime::{base, target_check};
use crate::store::journal::{Run, Runs};

#[derive(Clone, PartialEq)]
pub enum BaseState {
    /// The task has the right base, or needs none.
    Current,
    Waits(Wait),
    /// The task is to be put on top of these.
    Outdated(Vec<BaseTask>),
}

/// Remembers the bases that could not be made, so that each is tried once.
pub type BaseConflicts = HashMap<TaskId, (Vec<BaseTask>, Phrase)>;

/// The bases of one pass over the board.
pub struct Bases<'a> {
    project: &'a Project,
    snapshot: &'a Snapshot,
    runs: &'a Runs,
    branches: Vec<Branch>,
    target: String,
    /// A task is `None` while it is being worked out, which is how a cycle shows.
    states: RefCell<HashMap<TaskId, Option<BaseState>>>,
}

impl<'a> Bases<'a> {
    pub fn read(project: &'a Project, snapshot: &'a Snapshot, runs: &'a Runs) -> Result<Self> {
        let has_base = |task: &Task| !task.state.is_closed() && snapshot.base(task).is_some();
        let (branches, target) = if snapshot.config.works_ahead() || snapshot.board.tasks.iter().any(has_base)
        {
            let tasks = &snapshot.board.tasks;
            let bases =
                tasks.iter().filter(|task| !snapshot.is_done(task)).filter_map(|task| snapshot.base(task));
            let below: HashSet<&TaskId> = bases.flat_map(|base| &base.tasks).map(|below| &below.id).collect();
            let matter: Vec<&Task> =
                tasks.iter().filter(|it| !snapshot.is_done(it) || below.contains(&it.id)).collect();
            (history::branches_among(project, &matter)?, history::target_of(project, snapshot)?.name)
        } else {
            Default::default()
        };
        Ok(Self { project, snapshot, runs, branches, target, states: RefCell::default() })
    }

    /// A task that has a base keeps following it after the setting is taken away.
    pub fn state(&self, task: &Task) -> BaseState {
        if !self.snapshot.config.works_ahead() && self.snapshot.base(task).is_none() {
            return BaseState::Current;
        }
        if let Some(known) = self.states.borrow().get(&task.id) {
            return known
                .clone()
                .unwrap_or_else(|| BaseState::Waits(Wait::Dependencies(vec![task.id.clone()])));
        }
        self.states.borrow_mut().insert(task.id.clone(), None);
        let state = match self.wanted(task) {
            Err(wait) => BaseState::Waits(wait),
            Ok(wanted) if self.has(task, &wanted) && !self.needs_newer_target(task) => BaseState::Current,
            Ok(wanted) => BaseState::Outdated(wanted),
        };
        self.states.borrow_mut().insert(task.id.clone(), Some(state.clone()));
        state
    }

    /// Returns all the unmerged tasks that this one needs, each after those that it needs itself.
    fn wanted(&self, task: &Task) -> Result<Vec<BaseTask>, Wait> {
        let snapshot = self.snapshot;
        let (mut direct, mut unready): (Vec<&Task>, Vec<TaskId>) = Default::default();
        for id in &task.depends_on {
            match snapshot.board.task(id.as_str()) {
                Some(other) if snapshot.is_done(other) => {}
                Some(other) if other.state == State::Cancelled && snapshot.base(task).is_some() => {}
                Some(other) if self.can_be_stood_on(other) => direct.push(other),
                _ => unready.push(id.clone()),
            }
        }
        if !unready.is_empty() {
            return Err(Wait::Dependencies(unready));
        }
        let others =
            if self.has_begun(task) { snapshot.stands_on(task).collect() } else { self.sharing_files(task) };
        for other in others.into_iter().filter(|other| !graph::needs(&snapshot.board, other, task)) {
            if !self.can_be_stood_on(other) {
                return Err(Wait::Dependencies(vec![other.id.clone()]));
            }
            direct.push(other);
        }
        let mut wanted: Vec<BaseTask> = Vec::new();
        for other in direct {
            self.add_with_its_own(other, &mut wanted, &mut vec![task.id.clone()]);
        }
        Ok(wanted)
    }

    fn add_with_its_own(&self, task: &Task, wanted: &mut Vec<BaseTask>, path: &mut Vec<TaskId>) {
        if path.contains(&task.id) || wanted.iter().any(|known| known.id == task.id) {
            return;
        }
        let snapshot = self.snapshot;
        let dependencies = task.depends_on.iter().filter_map(|id| snapshot.board.task(id.as_str()));
        path.push(task.id.clone());
        for below in snapshot.stands_on(task).chain(dependencies.filter(|other| !other.state.is_closed())) {
            self.add_with_its_own(below, wanted, path);
        }
        path.pop();
        wanted.push(BaseTask { id: task.id.clone(), tips: self.tips(task) });
    }

    /// Work that is about to be carried onto a new base is nothing to stand on. Approved work is carried only
    /// by its merge.
    fn can_be_stood_on(&self, task: &Task) -> bool {
        let is_settled = || match self.state(task) {
            BaseState::Current => true,
            BaseState::Outdated(_) => task.state == State::Approved || self.snapshot.base(task).is_none(),
            BaseState::Waits(_) => false,
        };
        // No commit would show that an answer has changed, so what needs one waits for its approval.
        answer::claimed(task).is_none()
            && self.snapshot.has_passed_checker(task)
            && self.has_passed_check(task)
            && is_settled()
    }

    fn has_passed_check(&self, task: &Task) -> bool {
        let tips = self.tips(task);
        let is_gathered = || {
            let gathered = self.project.store.evidence(&task.id).gathered();
            gathered.is_some_and(|it| {
                tips.contains(&it.commit.to_string()) && it.check.is_some_and(|it| it.passed)
            })
        };
        let by_run = |run: &Run| run.tip.as_ref().is_some_and(|tip| tips.contains(tip));
        task.state == State::Approved
            || check_of(&self.snapshot.config, task).is_none()
            || self.runs.of(&task.id).any(by_run)
            || is_gathered()
    }

    fn has_begun(&self, task: &Task) -> bool {
        self.runs.of(&task.id).next().is_some() || !self.tips(task).is_empty()
    }

    /// Returns the tasks with work on its way to the target that may change, or have changed, this one's files.
    fn sharing_files(&self, task: &Task) -> Vec<&'a Task> {
        let files = PathSet::new(&task.files);
        let shares = |other: &&Task| {
            let changed = self.runs.of(&other.id).filter(|run| run.tip.is_some()).flat_map(|run| &run.files);
            files.overlap(&PathSet::new(&other.files)).is_some()
                || changed.into_iter().any(|file| files.contains(&file.as_str().into()))
        };
        let is_on_its_way = |other: &&Task| {
            other.id != task.id
                && !other.state.is_closed()
                && !matches!(other.state, State::Draft | State::Blocked)
        };
        let others = self.snapshot.board.tasks.iter().filter(|_| !files.is_empty()).filter(is_on_its_way);
        others.filter(shares).filter(|other| self.has_begun(other)).collect()
    }

    /// Tells whether the task's base holds these versions, and besides them only what was merged as it was.
    fn has(&self, task: &Task, wanted: &[BaseTask]) -> bool {
        let Some(base) = self.snapshot.base(task) else { return wanted.is_empty() };
        let was_merged = |below: &BaseTask| {
            let done =
                self.snapshot.board.task(below.id.as_str()).filter(|other| self.snapshot.is_done(other));
            done.map(|other| self.tips(other)).is_some_and(|tips| tips.is_empty() || tips == below.tips)
        };
        // A conflict with the target is resolved on the target itself.
        let has_clashed = wanted.is_empty() && base.commit.is_some() && self.snapshot.clash(task).is_some();
        !has_clashed
            && wanted.iter().all(|below| base.tasks.contains(below))
            && base.tasks.iter().all(|below| wanted.contains(below) || was_merged(below))
    }

    /// Tells whether the task last failed through no fault of its own, on a base from before the target's latest code.
    fn needs_newer_target(&self, task: &Task) -> bool {
        let (project, snapshot) = (self.project, self.snapshot);
        let Some(base) = snapshot.base(task).and_then(|base| base.commit.as_ref()) else { return false };
        let last = self.runs.of(&task.id).rfind(|run| run.ending.is_some() && !run.was_cut_short());
        matches!(task.state, State::Ready | State::InProgress)
            && last.is_some_and(Run::needs_latest_target)
            && target_check::tip(project, snapshot)
                .is_ok_and(|target| target_check::lacks_code_of(project, snapshot, &base.into(), &target))
    }

    fn tips(&self, task: &Task) -> Vec<String> {
        history::branch_tips(self.snapshot, task, &self.branches, &self.target)
    }
}

impl Supervisor<'_> {
    /// Takes handed-in work back whose base has changed, so that a run carries it over and checks it again.
    pub(super) fn take_back_outdated(&self, snapshot: &Snapshot, bases: &Bases, pass: &mut PassResult) {
        let is_idle = |task: &&Task| !self.active.iter().any(|active| active.task == task.id);
        let handed_in = snapshot.board.tasks.iter().filter(|task| task.state.is_handed_in());
        for task in handed_in
            .filter(|task| snapshot.base(task).is_some() && !snapshot.is_team_stopped())
            .filter(is_idle)
        {
            match bases.state(task) {
                BaseState::Current => {}
                BaseState::Waits(wait) => _ = pass.waits.insert(task.id.clone(), wait.describe()),
                BaseState::Outdated(wanted) => {
                    let old = snapshot.base(task).map_or(&[][..], |base| &base.tasks);
                    let new = wanted.iter().filter(|below| !old.iter().any(|known| known.id == below.id));
                    let changed = old.iter().filter(|below| !wanted.contains(below)).chain(new);
                    let changed = listed(changed.map(|below| &below.id));
                    let note = say!(
                        snapshot.board.language,
                        "What it stands on has changed ({changed}). Its work is carried over and checked again.",
                        "它所依托的工作有变化（{changed}），将迁移它的改动并重新检查。"
                    );
                    let taken_back = self.write(&RoleName::pm(), &task.id, |planner| {
                        let from = [State::Submitted, State::InReview];
                        planner.as_supervisor(Action::Return, &from, State::Ready, EntryKind::Note, &note)
                    });
                    if taken_back.or_log("take back work whose base has changed").is_some() {
                        pass.is_stale = true;
                        return;
                    }
                }
            }
        }
    }

    /// Gives the task its new base, after which the next pass starts it. Returns why it waits, if it does.
    pub(super) fn renew_base(
        &mut self,
        snapshot: &Snapshot,
        task: &Task,
        wanted: &[BaseTask],
        pass: &mut PassResult,
    ) -> Option<Phrase> {
        if let Some((_, why)) = self.base_conflicts.get(&task.id).filter(|(tried, _)| tried == wanted) {
            return Some(why.clone());
        }
        let Err(error) = base::record(&self.project, snapshot, &task.id, wanted.to_vec()) else {
            pass.is_stale = true;
            return None;
        };
        if error.kind == ErrorKind::Refused {
            self.base_conflicts.insert(task.id.clone(), (wanted.to_vec(), error.cause.clone()));
        } else {
            error.log(&format!("making the base of {}", task.id));
        }
        Some(error.cause.clone())
    }
}
