//! Reading the records of runs: each one, what they cost, and a task's whole story.

use crate::evidence::Evidence;
use crate::history::Limits;
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::board::{Entry, EntryKind, RoleName, Task, TaskId};
use crate::error::{Error, Result};
use crate::language::Language;
use crate::phrase::phrase;
use crate::project::{Project, Snapshot};
use crate::rules::verification::{self, CriterionVerdict, Finding, Verdict};
use crate::runtime::run::budget::start_of_day;
use crate::runtime::run::transcript;
use crate::store::journal::{CheckResult, Run, RunId, Usage};

/// A role's cap is suggested at this many times its mean for a task.
const HEADROOM: f64 = 1.5;

/// Returns the runs of a task or role, or those whose IDs end in `which`, oldest first.
pub fn runs(project: &Project, which: Option<&str>) -> Vec<Run> {
    let is_meant = |run: &Run, which: &str| {
        run.task.as_ref().is_some_and(|task| task.is(which))
            || run.role.is(&which.into())
            || run.id.as_str().ends_with(which)
    };
    let mut runs = project.journal().runs();
    runs.retain(|run| which.is_none_or(|which| is_meant(run, which)));
    runs
}

pub fn latest_run(project: &Project, which: Option<&str>) -> Result<Run> {
    runs(project, which).pop().ok_or_else(no_such_run)
}

pub fn brief_of_run(project: &Project, run: &RunId) -> Result<String> {
    project.journal().brief(run).ok_or_else(no_such_run)
}

pub fn log_of_run(project: &Project, run: &RunId, language: Language) -> String {
    transcript::lines(&project.journal(), run, 0, u64::MAX, language)
        .into_iter()
        .map(|line| line.text + "\n")
        .collect()
}

fn no_such_run() -> Error {
    Error::failed(phrase!(
        "there is no such run, or its record has been removed",
        "没有这次运行，或它的记录已被清理"
    ))
}

/// The totals of a group of runs.
#[derive(Default)]
pub struct RunTotal<'a> {
    pub runs: Vec<&'a Run>,
}

impl RunTotal<'_> {
    pub fn usage(&self) -> Option<Usage> {
        Usage::of(self.runs.iter().copied())
    }

    pub fn unreported(&self) -> usize {
        self.runs.iter().filter(|run| run.usage.is_none()).count()
    }

    pub fn suggested_cap(&self) -> Option<u64> {
        let reported = self.runs.iter().filter(|run| run.usage.is_some());
        let tasks: BTreeSet<_> =
            reported.map(|run| (&run.task, run.task.is_none().then_some(&run.id))).collect();
        Some((self.usage()?.tokens() as f64 * HEADROOM / tasks.len() as f64).ceil() as u64)
    }
}

#[derive(Default)]
pub struct Cost<'a> {
    pub total: RunTotal<'a>,
    pub today: RunTotal<'a>,
    pub roles: BTreeMap<&'a RoleName, RunTotal<'a>>,
    pub tasks: BTreeMap<&'a TaskId, RunTotal<'a>>,
}

pub fn cost(runs: &[Run]) -> Cost<'_> {
    let (mut cost, midnight) = (Cost::default(), start_of_day(Timestamp::now()));
    for run in runs {
        cost.total.runs.push(run);
        cost.today.runs.extend((run.last_heard >= midnight).then_some(run));
        cost.roles.entry(&run.role).or_default().runs.push(run);
        if let Some(task) = &run.task {
            cost.tasks.entry(task).or_default().runs.push(run);
        }
    }
    cost
}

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

pub fn report<'a>(project: &Project, snapshot: &'a Snapshot, id: &TaskId) -> Result<Story<'a>> {
    let (task, mut runs) = (snapshot.task(id)?, project.journal().runs());
    runs.retain(|run| run.task.as_ref() == Some(&task.id));
    Ok(Story {
        snapshot,
        task,
        runs,
        verdicts: verification::verdicts(task),
        open: verification::unanswered(task),
        evidence: super::evidence(project, snapshot, id)?,
    })
}

impl Story<'_> {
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

    pub fn total(&self) -> RunTotal<'_> {
        RunTotal { runs: self.runs.iter().collect() }
    }
}

pub fn limits(project: &Project, snapshot: &Snapshot) -> Limits {
    Limits::of(snapshot, project.journal().runs().iter(), Timestamp::now())
}
