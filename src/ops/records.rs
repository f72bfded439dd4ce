//! Reading the records of runs: each one, what they cost, and a task's whole story.

pub use crate::evidence::Story;
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::board::{RoleName, TaskId};
use crate::error::{Error, Result};
use crate::history::Limits;
use crate::language::Language;
use crate::phrase::phrase;
use crate::project::{Project, Snapshot};
use crate::runtime::run::budget::start_of_day;
use crate::runtime::run::transcript;
use crate::store::journal::{Run, RunId, Usage};

/// A role's cap is suggested at this many times its mean for a task.
const HEADROOM: f64 = 1.5;

/// Returns the runs of a task or role, or those whose IDs end in `which`, oldest first.
pub fn runs(project: &Project, which: Option<&str>) -> Vec<Run> {
    let is_meant = |run: &Run, which: &str| {
        run.task.as_ref().is_some_and(|task| task.is(which))
            || run.role.is(&which.into())
            || run.id.as_str().ends_with(which)
    };
    project
        .journal()
        .runs()
        .iter()
        .filter(|run| which.is_none_or(|which| is_meant(run, which)))
        .cloned()
        .collect()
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
        .map(|line| format!("{}\n", line.text))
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

pub fn report<'a>(project: &Project, snapshot: &'a Snapshot, id: &TaskId) -> Result<Story<'a>> {
    Ok(Story::of(project, snapshot, snapshot.task(id)?, super::evidence(project, snapshot, id)?))
}

pub fn limits(project: &Project, snapshot: &Snapshot) -> Limits {
    Limits::of(snapshot, project.journal().runs().iter(), Timestamp::now())
}
