//! Reading the board and its history. Anyone may, and nothing is changed or run.

use std::path::Path;

use crate::board::{Explanation, RepoPath, RoleName, State, Task, TaskId};
use crate::error::{Error, Result, describe_problem};
use crate::evidence::{Evidence, evidence_of};
use crate::history::{
    self, Audit, Depth, Drift, Review, ReviewFile, TimelineEntry, TimelineFilter, Trespass, Work,
};
pub use crate::history::{commit_diff, exact_patch, subject_of, timeline_by_ancestry};
use crate::language::Language;
use crate::parallel::both;
use crate::phrase::{Phrase, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::patrol::Alert;
use crate::runtime::brief::{self, Brief};
use crate::runtime::failure;
use crate::survey::{Misfit, misfits};
use crate::watch::EventStream;
pub use crate::watch::next_task as next;
pub use crate::write::read_consistent as read;

/// A task, with what history adds to its text.
pub struct TaskDetail<'a> {
    pub task: &'a Task,
    pub work: Work,
    /// These include the warnings of the evidence.
    pub warnings: Vec<Phrase>,
    pub evidence: Evidence,
    /// This is the whole of an error that the board has one line of.
    pub failure: Option<Phrase>,
}

pub fn show<'a>(project: &Project, snapshot: &'a Snapshot, id: &TaskId) -> Result<TaskDetail<'a>> {
    let task = snapshot.task(id)?;
    let work = history::work_of(project, snapshot, task)?;
    let problems = snapshot.board.problems.iter().filter(|problem| problem.task.as_ref() == Some(&task.id));
    let mut warnings: Vec<Phrase> = problems.map(describe_problem).collect();
    warnings.extend(snapshot.alerts_on(task).map(Alert::describe));
    warnings.extend(history::audit_task(project, snapshot, task, &work)?.lines());
    let evidence = evidence_of(project, snapshot, task, &work)?;
    warnings.extend(evidence.messages().cloned());
    warnings.extend(snapshot.why_nobody_takes(task));
    let failure = failure::report(snapshot, task, project.journal().ended_runs_of(&task.id).iter());
    Ok(TaskDetail { task, work, warnings, evidence, failure })
}

pub fn evidence(project: &Project, snapshot: &Snapshot, id: &TaskId) -> Result<Evidence> {
    let task = snapshot.task(id)?;
    evidence_of(project, snapshot, task, &history::work_of(project, snapshot, task)?)
}

pub struct TaskDiff {
    pub task: Task,
    pub review: Review,
    pub drifts: Vec<Drift>,
    pub evidence: Evidence,
}

/// The committed part of a review that was asked for.
pub struct Shown<'a> {
    pub files: &'a [ReviewFile],
    pub why_empty: Option<Phrase>,
}

pub fn diff(project: &Project, snapshot: &Snapshot, id: &TaskId) -> Result<TaskDiff> {
    let task = snapshot.task(id)?;
    let work = history::work_of(project, snapshot, task)?;
    let (evidence, review) = both(
        || evidence_of(project, snapshot, task, &work),
        || history::review_of(project, snapshot, task, work.clone()),
    );
    Ok(TaskDiff {
        task: task.clone(),
        review: review?,
        drifts: history::drifts_of(project, snapshot, &[task])?,
        evidence: evidence?,
    })
}

impl TaskDiff {
    /// Returns all that a review warns of: trespasses, the evidence's warnings, and changed context.
    pub fn warnings(&self) -> Vec<Phrase> {
        let trespasses = self.review.trespasses.iter().map(Trespass::describe);
        trespasses
            .chain(self.evidence.messages().cloned())
            .chain(self.drifts.iter().map(Drift::describe))
            .collect()
    }

    /// Returns all that the PM confirms before an approval: the warnings, what has failed, and open questions.
    pub fn doubts(&self, snapshot: &Snapshot) -> Vec<Phrase> {
        let questions = snapshot.open_questions(&self.task).map(|question| {
            let headline = crate::printable::headline(&question.text);
            phrase!("a question is still open: {headline}", "还有提问未答复：{headline}")
        });
        self.warnings().into_iter().chain(self.evidence.failures()).chain(questions).collect()
    }

    pub fn has_changes(&self) -> bool {
        !self.review.files.is_empty() || !self.review.uncommitted.is_empty()
    }

    pub fn shown(&self, since_rejection: bool) -> Result<Shown<'_>> {
        let (review, id) = (&self.review, &self.task.id);
        let (files, why) = match &review.since_rejection {
            _ if !since_rejection => (&review.files, review.why_empty(&self.task)),
            Some(files) => (
                files,
                phrase!(
                    "Nothing was committed for {id} since its rejection.",
                    "{id} 被打回之后没有新的提交。"
                ),
            ),
            None => {
                let cause = phrase!("{id} has not been rejected on this machine", "{id} 没有在本机被打回过");
                return Err(Error::failed(cause).hint(phrase!(
                    "`helmroom diff {id}` shows all its changes.",
                    "`helmroom diff {id}` 可查看它的全部改动。"
                )));
            }
        };
        Ok(Shown { files, why_empty: files.is_empty().then_some(why) })
    }
}

/// Returns the filter with the task's ID as the board spells it, and the entries, newest first.
pub fn log(
    project: &Project,
    mut filter: TimelineFilter,
    limit: usize,
) -> Result<(TimelineFilter, Vec<TimelineEntry>)> {
    let snapshot = read(project)?;
    let task = filter.task.as_ref().map(|id| snapshot.task(id));
    if let Some(Ok(task)) = &task {
        filter.task = Some(task.id.clone());
    }
    let entries = history::timeline(project, &snapshot, &filter, limit, Depth::HandEdits)?;
    // A task that has left the board still has a history.
    match task {
        Some(Err(unknown)) if entries.is_empty() => Err(unknown),
        _ => Ok((filter, entries)),
    }
}

/// Returns the latest commits with all their events, newest first.
pub fn past_events(project: &Project, limit: usize) -> Result<Vec<TimelineEntry>> {
    history::timeline(project, &read(project)?, &TimelineFilter::default(), limit, Depth::Everything)
}

pub fn follow_events(project: Project, snapshot: Snapshot) -> EventStream {
    EventStream::new(project, snapshot)
}

pub fn brief(project: &Project, role: &RoleName, task: Option<&TaskId>, language: Language) -> Result<Brief> {
    brief::manual_brief(project, &read(project)?, role, task, language)
}

pub struct Checkup {
    pub snapshot: Snapshot,
    pub explanation: Explanation,
    pub audit: Audit,
    pub misfits: Vec<Misfit>,
    /// These were found too, and their tasks are not shown.
    pub other_boards: Vec<RepoPath>,
}

impl Checkup {
    pub fn fault_count(&self) -> usize {
        let clashes = self.misfits.iter().filter(|misfit| misfit.is_fault()).count();
        self.snapshot.board.problems.len() + self.snapshot.alerts.len() + self.audit.lines().count() + clashes
    }
}

pub fn check(project: &Project) -> Result<Checkup> {
    let snapshot = project.or_lost_board(read(project))?;
    Ok(Checkup {
        audit: history::audit_board(project, &snapshot)?,
        explanation: snapshot.board.explain(),
        other_boards: snapshot.board.others(&*project.tree()?),
        misfits: misfits(project, &snapshot)?,
        snapshot,
    })
}

/// Checks what is staged in the checkout at `folder`, or in `index` where git uses one of its own.
pub fn check_staged(
    project: &Project,
    caller: Option<&RoleName>,
    folder: &Path,
    index: Option<&Path>,
) -> Result<Vec<Trespass>> {
    // The hook is shared by every branch, and one without a board has no rules.
    if project.candidates()?.is_empty() || project.loss().is_some() {
        return Ok(Vec::new());
    }
    history::staged_trespasses(&read(project)?, folder, caller, index)
}

#[derive(Clone, Copy)]
pub struct Counts {
    pub needs: usize,
    pub is_supervised: bool,
    pub in_progress: usize,
    pub done: usize,
    /// Cancelled tasks are not counted.
    pub tasks: usize,
    pub problems: usize,
}

pub fn status(project: &Project, snapshot: &Snapshot, stops: &history::StopReport) -> Counts {
    let summary = history::HistorySummary { stops: stops.clone(), ..Default::default() };
    let count = |state| snapshot.board.tasks.iter().filter(|task| task.state == state).count();
    Counts {
        needs: summary.needs(snapshot, jiff::Timestamp::now()).len(),
        is_supervised: project.journal().supervision().is_some(),
        in_progress: count(State::InProgress),
        done: count(State::Done),
        tasks: snapshot.board.tasks.len() - count(State::Cancelled),
        problems: snapshot.board.problems.len(),
    }
}
