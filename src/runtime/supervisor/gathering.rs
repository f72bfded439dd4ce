//! Gathers the evidence on work that has been handed in. A gathering is no run: it takes no role's place and
//! uses no try, and only the task's own verifier waits for it.

use crate::config::PagePath;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use super::{News, STOP_PAUSE, Supervisor, Wake, spawn_reporting};
use crate::board::{EntryKind, Task, TaskId};
use crate::error::{ErrorKind, Result};
use crate::evidence::{check_of, evidence_of};
use crate::history;
use crate::logging::LogFailure;
use crate::phrase::phrase;
use crate::project::{AcceptedSnapshot, Snapshot};
use crate::rules::criterion;
use crate::runtime::RunHandle;
use crate::runtime::evidence::{Extent, Gathering};

#[derive(Default)]
pub struct Gatherings {
    /// Asking git on every pass would be slow, so a task is looked at once for each submission.
    looked_at: HashMap<TaskId, Submission>,
    waiting: VecDeque<TaskId>,
    under_way: HashMap<TaskId, RunHandle>,
}

#[derive(PartialEq)]
struct Submission {
    number: usize,
    check: Option<String>,
    allowed_criteria: Vec<String>,
    screenshots: Vec<PagePath>,
}

impl Submission {
    fn of(snapshot: &Snapshot, task: &Task) -> Self {
        let criteria = task.criteria.iter().map(|criterion| criterion.text.clone());
        Self {
            number: task.history.iter().filter(|entry| entry.kind == EntryKind::Submission).count(),
            check: check_of(&snapshot.config, task).map(ToString::to_string),
            screenshots: snapshot.config.screenshots().to_vec(),
            allowed_criteria: criteria
                .filter(|it| criterion::is_allowed(&snapshot.ledger_state, &task.id, it))
                .collect(),
        }
    }
}

impl Gatherings {
    pub fn is_idle(&self) -> bool {
        self.under_way.is_empty()
    }

    pub fn holds(&self, task: &TaskId) -> bool {
        self.under_way.contains_key(task) || self.waiting.contains(task)
    }

    pub fn cancel(&self) {
        self.under_way.values().for_each(RunHandle::cancel);
    }
}

impl Supervisor<'_> {
    pub(super) fn gather(&mut self, snapshot: &Arc<AcceptedSnapshot>) {
        let is_wanted = |id: &TaskId| snapshot.task(id).is_ok_and(|task| task.state.is_handed_in());
        let gatherings = &mut self.gatherings;
        gatherings.looked_at.retain(|id, _| is_wanted(id));
        gatherings.waiting.retain(is_wanted);
        for (_, handle) in gatherings.under_way.iter().filter(|(id, _)| !is_wanted(id)) {
            handle.cancel();
        }
        if snapshot.is_team_stopped() {
            return;
        }
        self.queue_new_submissions(snapshot).or_log("look for evidence to gather");
        while self.gatherings.under_way.len() < snapshot.config.max_parallel()
            && let Some(id) = self.gatherings.waiting.pop_front()
        {
            let handle = self.gatherings.under_way.entry(id.clone()).or_default().clone();
            let (project, snapshot, task) = (self.project.clone(), snapshot.clone(), id.clone());
            let work = move || {
                let (task, announce) = (snapshot.task(&task)?, &|_| {});
                Gathering { project: &project, snapshot: &snapshot, task, handle: &handle, announce }
                    .run(Extent::Missing)
            };
            let what = phrase!("gathering the evidence of {id}", "收集 {id} 的证据");
            spawn_reporting(self.wakes.clone(), what, work, |outcome| Wake::Gathered(id, outcome));
        }
    }

    fn queue_new_submissions(&mut self, snapshot: &Snapshot) -> Result<()> {
        let mut new = Vec::new();
        for task in snapshot.board.tasks.iter().filter(|task| task.state.is_handed_in()) {
            let submission = Submission::of(snapshot, task);
            let is_busy =
                self.gatherings.holds(&task.id) || self.active.iter().any(|active| active.task == task.id);
            if !is_busy && self.gatherings.looked_at.get(&task.id) != Some(&submission) {
                new.extend(
                    (submission.check.is_some()
                        || !submission.allowed_criteria.is_empty()
                        || !submission.screenshots.is_empty())
                    .then_some(task),
                );
                self.gatherings.looked_at.insert(task.id.clone(), submission);
            }
        }
        if new.is_empty() {
            return Ok(());
        }
        let works = history::works_of(&self.project, snapshot, &new)?;
        for (task, work) in new.iter().filter_map(|task| Some((task, works.get(&task.id)?))) {
            let evidence = evidence_of(&self.project, snapshot, task, work).or_log("read a task's evidence");
            if evidence.is_some_and(|evidence| evidence.is_incomplete() && !evidence.is_being_gathered) {
                self.gatherings.waiting.push_back(task.id.clone());
            }
        }
        Ok(())
    }

    pub(super) fn end_gathering(&mut self, task: &TaskId, outcome: Result<()>) {
        let was_cancelled =
            self.gatherings.under_way.remove(task).is_some_and(|handle| handle.is_cancelled());
        match outcome {
            Ok(()) => {}
            Err(error) if was_cancelled || error.kind == ErrorKind::Stopped => {
                self.gatherings.looked_at.remove(task);
                if !was_cancelled {
                    self.paused_until = Some(Instant::now() + STOP_PAUSE);
                }
            }
            Err(error) => {
                error.log(&format!("gathering the evidence of {task}"));
                (self.tell)(News::Trouble(&error));
            }
        }
    }
}
