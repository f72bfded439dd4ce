//! A task's whole story, for `report` and for its pull request.

mod markdown;

pub use self::markdown::plain;
use super::Evidence;
use crate::board::{Entry, EntryKind, Task};
use crate::project::{Project, Snapshot};
use crate::rules::verification::{self, CriterionVerdict, Finding, Verdict};
use crate::store::journal::{CheckResult, Run, Usage};

/// What was asked, tried, found, answered and spent on a task.
pub struct Story<'a> {
    pub snapshot: &'a Snapshot,
    pub task: &'a Task,
    pub verdicts: Vec<Verdict>,
    /// This is empty where the task was not run on this machine.
    pub runs: Vec<Run>,
    /// These findings have no answer yet.
    pub open: Vec<u32>,
    pub evidence: Evidence,
}

impl<'a> Story<'a> {
    pub fn of(project: &Project, snapshot: &'a Snapshot, task: &'a Task, evidence: Evidence) -> Self {
        let runs = project.journal().runs_of(&task.id);
        let (verdicts, open) = (verification::verdicts(task), verification::unanswered(task));
        Self { snapshot, task, runs, verdicts, open, evidence }
    }

    /// Returns each of the task's criteria, with the latest verdict on it.
    pub fn criteria(&self) -> impl Iterator<Item = (&str, Option<&CriterionVerdict>)> {
        self.task.criteria.iter().map(|criterion| {
            (
                criterion.text.as_str(),
                self.verdicts.iter().rev().find_map(|verdict| verdict.on(&criterion.text)),
            )
        })
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.verdicts.iter().flat_map(|verdict| &verdict.findings)
    }

    pub fn checks(&self) -> impl DoubleEndedIterator<Item = (&Run, &CheckResult)> {
        self.runs.iter().filter_map(|run| Some((run, run.check.as_ref()?)))
    }

    /// Returns submissions, and reviews that are no verdicts, such as the PM's rejections.
    pub fn exchanges(&self) -> impl Iterator<Item = &Entry> {
        self.task.history.iter().filter(|entry| match entry.kind {
            EntryKind::Review => verification::check_free_text(&entry.text).is_ok(),
            kind => matches!(kind, EntryKind::Submission | EntryKind::Blocked),
        })
    }

    pub fn usage(&self) -> Option<Usage> {
        Usage::of(self.runs.iter())
    }

    /// Counts the runs whose programs reported no usage.
    pub fn unreported(&self) -> usize {
        self.runs.iter().filter(|run| run.usage.is_none()).count()
    }
}
