//! What a review tells the PM beyond the diff. None of it is a broken rule, so `check` ignores it.
//!
//! This layer only reads. What has to be run is gathered by `runtime::evidence`, and read back here.

mod authors;
mod criteria;
mod inspection;
mod pictures;
mod points;
mod story;
mod unread;
mod warning;

pub use self::authors::{Author, Authors};
pub use self::criteria::{CriterionEvidence, CriterionState, criteria_of};
pub use self::inspection::{Inspection, changes_commands, inspect, mask, start_of};
pub use self::pictures::{Picture, PicturedPage, Pictures, pictures_of};
pub use self::points::{Mark, Point};
pub use self::story::{Story, plain as plain_markdown};
pub use self::unread::{Unread, unread_by_owner};
pub use self::warning::{Warning, WarningKind};
use crate::board::{Task, TaskId};
use crate::config::{CommandLine, Config};
use crate::error::Result;
use crate::git::ObjectId;
use crate::history::{self, Repeat, Work};
use crate::phrase::{Phrase, phrase};
use crate::project::{Project, Snapshot};
pub use crate::store::evidence::TestTrial;
use crate::store::journal::{CheckResult, Run};

/// Every result in here is about `commit`. One about an earlier commit only sets a stale flag.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Evidence {
    /// The last commit of the work that the evidence is about.
    pub commit: Option<ObjectId>,
    pub warnings: Vec<Warning>,
    /// There is a check that the work has yet to pass at its merge.
    pub authors: Authors,
    pub has_check: bool,
    pub check: Option<CheckResult>,
    pub test_trial: TestTrial,
    /// Counts the tests that the work adds in test files.
    pub new_tests: usize,
    pub criteria: Vec<CriterionEvidence>,
    pub pictures: Pictures,
    /// The work or the check has changed since the results were gathered.
    pub is_stale: bool,
    pub is_verdict_stale: bool,
    pub is_being_gathered: bool,
    /// The work was built on these tasks, which are not merged yet.
    pub stands_on: Vec<TaskId>,
    /// Of those, these have gone back to work.
    pub reworked_below: Vec<TaskId>,
    pub is_check_weakened_below: bool,
}

impl Evidence {
    pub fn messages(&self) -> impl Iterator<Item = &Phrase> {
        self.warnings.iter().map(|warning| &warning.message)
    }

    pub fn check_passed(&self) -> Option<bool> {
        self.check.as_ref().map(|check| check.passed)
    }

    /// Returns the commands of the criteria that wait for the PM's yes.
    pub fn waiting_commands(&self) -> impl Iterator<Item = &str> {
        let commands = self.criteria.iter().filter_map(|criterion| criterion.command.as_ref());
        commands.filter(|command| !command.is_allowed).map(|command| command.line.as_str())
    }

    /// Tells whether the task's tests, its pictures or an allowed command have yet to run on this commit.
    pub fn is_incomplete(&self) -> bool {
        let mut commands = self.criteria.iter().filter_map(|criterion| criterion.command.as_ref());
        self.commit.is_some()
            && (self.test_trial == TestTrial::NotGathered
                || self.pictures.are_due()
                || commands.any(|it| it.is_allowed && it.result.is_none()))
    }

    /// Tells whether gathering would tell the PM more than is known.
    pub fn is_worth_gathering(&self) -> bool {
        let lacks_check = self.has_check && self.check.is_none();
        let has_failed = matches!(self.test_trial, TestTrial::Error(_)) || self.pictures.has_failure();
        self.commit.is_some()
            && !self.is_being_gathered
            && (self.is_incomplete() || lacks_check || has_failed || self.waiting_commands().next().is_some())
    }

    /// Tells whether the check fails with the task's tests alone. `test_trial` says why it is not known.
    pub fn fails_without(&self) -> Option<bool> {
        match self.test_trial {
            TestTrial::Fails(_) => Some(true),
            TestTrial::Passes => Some(false),
            _ => None,
        }
    }
}

pub fn evidence_of(project: &Project, snapshot: &Snapshot, task: &Task, work: &Work) -> Result<Evidence> {
    // An accepted configuration that cannot be read runs nothing, and the commands that would run it say so.
    let accepted = snapshot.with_accepted_config().ok();
    let config = &accepted.as_ref().unwrap_or(snapshot).config;
    let inspection = inspect(project, snapshot, config, task, work)?;
    let mut warnings = if task.state.is_closed() { Vec::new() } else { inspection.warnings.clone() };
    if awaits_decision(task) {
        warnings.extend(
            history::repeated_work(project, snapshot, task, work)?.map(|repeat| repetition(task, repeat)),
        );
        warnings.extend(unread_by_owner(project, snapshot, task)?.warnings());
    }
    let command = check_of(config, task).map(ToString::to_string);
    // An integrator's run has the project's check, where the task's owner may have one of its own.
    let is_the_check = |line: &String| {
        command.as_ref() == Some(line)
            || config.check.as_ref().is_some_and(|check| check.to_string() == *line)
    };
    let is_current = |commit: &ObjectId, check: Option<&CheckResult>| {
        history::is_last_commit(snapshot, task, work, commit)
            && (task.state.is_closed() || check.is_none_or(|check| is_the_check(&check.command)))
    };
    let stored = project.store.evidence(&task.id);
    let runs = project.journal().runs_of(&task.id);
    let authors = Authors::of(config, task, &runs);
    let (gathered, checked) = (stored.gathered(), checked_by_runs(runs));
    let (was_gathered, was_checked) = (gathered.is_some(), !checked.is_empty());
    let gathered = gathered.filter(|it| is_current(&it.commit, it.check.as_ref()));
    let by_run = checked.into_iter().rfind(|(commit, check)| is_current(commit, Some(check)));
    let check = gathered.as_ref().and_then(|it| it.check.clone()).or(by_run.map(|(_, check)| check));
    let verdict = history::latest_verdict(project, snapshot, task, work);
    let results = gathered.as_ref().map_or(&[][..], |it| &it.commands);
    let below = || snapshot.stands_on(task).filter(|_| !task.state.is_closed());
    let of_base = below().next().map(|_| history::work_below(project, snapshot, work)).transpose()?.flatten();
    let of_base = of_base.map(|base| inspect(project, snapshot, config, task, &base)).transpose()?;
    let is_check_weakened_below = of_base
        .iter()
        .flat_map(|it| &it.warnings)
        .any(|warning| matches!(warning.kind, WarningKind::CheckChanged | WarningKind::TestsWeakened));
    let mut evidence = Evidence {
        commit: work.ids().pop(),
        warnings,
        authors,
        has_check: command.is_some() && !task.state.is_closed(),
        test_trial: inspection
            .obstacle_to_trial(command.is_some())
            .or(gathered.as_ref().map(|it| it.test_trial.clone()))
            .unwrap_or_default(),
        new_tests: inspection.new_tests,
        criteria: criteria_of(snapshot, task, verdict.as_ref(), results),
        pictures: pictures_of(project, snapshot, config, task, work),
        is_stale: false,
        is_verdict_stale: verdict.is_some_and(|latest| latest.is_stale && latest.verdict.passed),
        is_being_gathered: stored.is_being_gathered(),
        is_check_weakened_below,
        stands_on: below().map(|below| below.id.clone()).collect(),
        reworked_below: below()
            .filter(|it| !snapshot.has_passed_checker(it))
            .map(|it| it.id.clone())
            .collect(),
        check,
    };
    // An earlier result is no loss once a later run has checked the work, and nothing else is left to run.
    let is_missed = evidence.is_incomplete() && was_gathered
        || (evidence.has_check && evidence.check.is_none() && (was_gathered || was_checked));
    evidence.is_stale = gathered.is_none() && is_missed;
    Ok(evidence)
}

/// Returns the check that the task's work has to pass: its owner's, or else the project's.
pub fn check_of<'a>(config: &'a Config, task: &Task) -> Option<&'a CommandLine> {
    let own = task.owner.as_ref().and_then(|owner| config.role(owner)?.check.as_ref());
    own.or(config.check.as_ref())
}

/// Returns each commit that a run handed in, with the check that it passed, oldest first. The output is left
/// out, since a run's record does not mask it.
fn checked_by_runs(runs: Vec<Run>) -> Vec<(ObjectId, CheckResult)> {
    runs.into_iter()
        .filter_map(|run| Some((run.tip?.into(), CheckResult { output: String::new(), ..run.check? })))
        .collect()
}

/// Approved work counts, since the PM has yet to merge it.
fn awaits_decision(task: &Task) -> bool {
    task.state.is_handed_in_or_approved()
}

fn repetition(task: &Task, repeat: Repeat) -> Warning {
    let id = &task.id;
    match repeat {
        Repeat::Rejected => Warning::new(
            WarningKind::Unchanged,
            phrase!(
                "{id}: this is the work that was rejected, unchanged",
                "{id}：这正是被打回的那份改动，没有任何变化"
            ),
        ),
        Repeat::RolledBack => Warning::new(
            WarningKind::RolledBack,
            phrase!(
                "{id}: this is the work that was rolled back, unchanged",
                "{id}：这正是被回滚的那份改动，没有任何变化"
            ),
        ),
    }
}
