//! Summarizes what only git can tell about the team. This is slower than reading the board, so it
//! is done separately.

use super::Origin;
use super::waiting::edit_times;
use super::{Changes, LatestVerdict, LostWork, is_as_approved, is_last_commit, latest_verdict, lost_work};
use super::{DueDefault, StopReport, SyncStatus, absent_work, due_defaults};
use crate::rules::activity::Activity;
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use jiff::Timestamp;

use super::drift::drifts_in;
use super::trespass::trespasses_in;
use super::{
    Drift, PastBoards, TimelineFilter, Trespass, Work, timeline, uncommitted_in_checkout, uncommitted_work,
    works_of,
};
use crate::board::{RoleName, State, Task, TaskId};
use crate::error::Result;
use crate::git::{Commit, FileChange, ObjectId};
use crate::logging::LogFailure;
use crate::phrase::{Phrase, phrase};
use crate::project::{Project, Snapshot, context};
use crate::rules::schedule::{self, Overlap};
use crate::store::journal::CheckResult;

/// The results of the checks that need git's history.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Audit {
    pub trespasses: Vec<Trespass>,
    pub drifts: Vec<Drift>,
    /// Each entry is a task and its reference to context that does not exist.
    pub missing_context: Vec<(TaskId, String)>,
    pub overlaps: Vec<Overlap>,
    /// These approved tasks have other commits than those that the PM saw.
    pub changed_since_approval: Vec<TaskId>,
    pub lost_work: Vec<LostWork>,
}

impl Audit {
    pub fn lines(&self) -> impl Iterator<Item = Phrase> {
        let changed = |task: &TaskId| {
            phrase!("{task} has new commits since its approval", "{task} 在通过之后又有新的提交")
        };
        let missing = |(task, reference): &(TaskId, String)| {
            phrase!(
                "{task}: its context {reference} is not in the repository",
                "{task}：仓库中找不到其上下文 {reference}"
            )
        };
        let trespasses = self.trespasses.iter().map(Trespass::describe);
        trespasses
            .chain(self.drifts.iter().map(Drift::describe))
            .chain(self.missing_context.iter().map(missing))
            .chain(self.overlaps.iter().map(Overlap::describe))
            .chain(self.changed_since_approval.iter().map(changed))
            .chain(self.lost_work.iter().map(LostWork::describe))
    }

    /// Returns the part of the audit that is about one task.
    pub fn of(&self, id: &TaskId) -> Self {
        let mut part = self.clone();
        part.trespasses.retain(|trespass| trespass.task.as_ref() == Some(id));
        part.drifts.retain(|drift| drift.task == *id);
        part.missing_context.retain(|(task, _)| task == id);
        part.overlaps.retain(|overlap| overlap.tasks.contains(id));
        part.changed_since_approval.retain(|task| task == id);
        part.lost_work.retain(|lost| lost.task == *id);
        part
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct HistorySummary {
    pub audit: Audit,
    pub branch: Option<String>,
    /// The checkout is on another branch than the team's, where decisions on work are refused.
    pub is_away: bool,
    /// The numbers of lines added and removed, for each task that has been handed in.
    pub sizes: HashMap<TaskId, (usize, usize)>,
    /// The latest verdict on each open task that has one.
    pub verdicts: HashMap<TaskId, LatestVerdict>,
    /// The results of the criteria's commands, for each open task whose work they ran on as it is.
    pub command_results: HashMap<TaskId, Vec<CheckResult>>,
    pub last_commits: HashMap<RoleName, Commit>,
    /// When each agent last committed, or wrote to its log or its files.
    pub last_active: HashMap<RoleName, Timestamp>,
    /// The pull or switch of branch that patrol's alerts came with.
    pub head_move: Option<Phrase>,
    /// The last commit of each open task that has any.
    pub tips: HashMap<TaskId, ObjectId>,
    /// These tasks have their work on a branch that the target lacks.
    pub unmerged: HashSet<TaskId>,
    /// When the text behind a need was last edited, by the need's identity.
    pub edit_times: HashMap<String, Timestamp>,
    pub defaults: Vec<DueDefault>,
    pub stops: StopReport,
    pub sync: Option<SyncStatus>,
    /// These tasks were handed in elsewhere, and their work is not in this clone.
    pub absent_work: HashSet<TaskId>,
}

/// Of the done tasks that were squashed or rebased onto the target, this many are looked for there.
const DONE_TASKS_COMPARED: usize = 20;
const SIZES_MEASURED: usize = 30;
const COMMITS_SEARCHED: usize = 200;

impl HistorySummary {
    /// Returns when each agent with a task in progress will count as quiet.
    pub fn quiet_from<'a>(
        &'a self,
        snapshot: &'a Snapshot,
    ) -> impl Iterator<Item = (RoleName, TaskId, Timestamp)> + 'a {
        // The supervisor watches its own agents for silence.
        let is_seen_busy = |name| {
            snapshot
                .terminal(name)
                .is_some_and(|it| matches!(it.status.activity, Activity::Working | Activity::Waiting))
        };
        snapshot
            .team
            .agents()
            .filter(move |role| !snapshot.is_stopped(&role.name) && !snapshot.is_supervised(&role.name))
            .filter(move |role| !is_seen_busy(&role.name))
            .filter_map(|role| {
                let task =
                    snapshot.current_task(&role.name).filter(|task| task.state == State::InProgress)?;
                if snapshot.awaits_answer(task) || snapshot.question_of(&role.name).is_some() {
                    return None;
                }
                // A time that is out of range never comes.
                let from =
                    self.last_active.get(&role.name)?.checked_add(snapshot.config.quiet_after()).ok()?;
                Some((role.name.clone(), task.id.clone(), from))
            })
    }
}

fn has_work(task: &&Task) -> bool {
    !task.state.is_closed() && task.state != State::Draft
}

pub fn audit_board(project: &Project, snapshot: &Snapshot) -> Result<Audit> {
    let tasks: Vec<&Task> = snapshot.board.tasks.iter().filter(has_work).collect();
    let audit = audit_works(project, snapshot, &tasks, &works_of(project, snapshot, &tasks)?)?;
    Ok(Audit { lost_work: lately_lost_work(project, snapshot)?, ..audit })
}

fn lately_lost_work(project: &Project, snapshot: &Snapshot) -> Result<Vec<LostWork>> {
    let done: Vec<&Task> = snapshot.board.tasks.iter().filter(|task| task.state == State::Done).collect();
    lost_work(project, snapshot, &done, DONE_TASKS_COMPARED)
}

pub fn audit_task(project: &Project, snapshot: &Snapshot, task: &Task, work: &Work) -> Result<Audit> {
    let works = HashMap::from([(task.id.clone(), work.clone())]);
    let audit = audit_works(project, snapshot, Some(task).filter(has_work).as_slice(), &works)?.of(&task.id);
    let done = Some(task).filter(|task| task.state == State::Done);
    Ok(Audit { lost_work: lost_work(project, snapshot, done.as_slice(), 1)?, ..audit })
}

pub fn drifts_of(project: &Project, snapshot: &Snapshot, tasks: &[&Task]) -> Result<Vec<Drift>> {
    let tasks: Vec<&Task> =
        tasks.iter().copied().filter(has_work).filter(|task| !task.context.is_empty()).collect();
    if tasks.is_empty() {
        return Ok(Vec::new());
    }
    Ok(audit_works(project, snapshot, &tasks, &works_of(project, snapshot, &tasks)?)?.drifts)
}

fn audit_works(
    project: &Project,
    snapshot: &Snapshot,
    tasks: &[&Task],
    works: &HashMap<TaskId, Work>,
) -> Result<Audit> {
    let (changes, mut past) = (Changes::new(project, snapshot)?, PastBoards::new(project, snapshot)?);
    let mut audit = Audit { overlaps: schedule::overlaps(snapshot), ..Audit::default() };
    let tree = project.tree()?;
    for (task, work) in tasks.iter().filter_map(|task| Some((task, works.get(&task.id)?))) {
        audit.trespasses.extend(trespasses_in(project, snapshot, task, work, &changes)?);
        audit.drifts.extend(drifts_in(project, snapshot, &mut past, task, work)?);
        let missing = context::missing(&*tree, task).map(|reference| (task.id.clone(), reference.clone()));
        audit.missing_context.extend(missing);
        if task.state == State::Approved && !is_as_approved(project, snapshot, task, work)? {
            audit.changed_since_approval.push(task.id.clone());
        }
    }
    Ok(audit)
}

pub fn summarize(project: &Project, snapshot: &Snapshot) -> Result<HistorySummary> {
    let tasks: Vec<&Task> = snapshot.board.tasks.iter().filter(has_work).collect();
    let works = works_of(project, snapshot, &tasks)?;
    let is_unmerged = |task: &&&Task| {
        let is_on_branch =
            |work: &Work| matches!(work.origin, Origin::Branch { .. }) && !work.ids().is_empty();
        works.get(&task.id).is_some_and(is_on_branch)
    };
    let handed_in = tasks.iter().filter(|task| task.state.is_handed_in());
    let handed_in: Vec<_> = handed_in.filter_map(|task| Some((*task, works.get(&task.id)?))).collect();
    let mut summary = HistorySummary {
        sync: SyncStatus::of(project, snapshot)?,
        absent_work: absent_work(project, &handed_in)?.into_iter().map(|task| task.id.clone()).collect(),
        audit: Audit {
            lost_work: lately_lost_work(project, snapshot)?,
            ..audit_works(project, snapshot, &tasks, &works)?
        },
        branch: project.repository.current_branch(),
        is_away: super::check_on_team_branch(project, snapshot).is_err(),
        head_move: pull_behind_alerts(project, snapshot),
        tips: works.iter().filter_map(|(id, work)| Some((id.clone(), work.ids().pop()?))).collect(),
        unmerged: tasks.iter().filter(is_unmerged).map(|task| task.id.clone()).collect(),
        edit_times: edit_times(project, snapshot)?,
        // No supervisor runs by an accepted configuration that cannot be read.
        defaults: snapshot.with_accepted_config().map(|it| due_defaults(project, &it)).unwrap_or_default(),
        stops: StopReport::of(project, snapshot),
        ..HistorySummary::default()
    };
    let changes = Changes::new(project, snapshot)?;
    for task in tasks.iter().filter(|task| task.state.is_handed_in()).take(SIZES_MEASURED) {
        let change = works.get(&task.id).map(|work| work.change(&changes)).transpose()?.unwrap_or_default();
        let diffs = change.files.iter().map(|file| changes.objects.diff(file));
        let size = diffs.fold((0, 0), |(added, removed), diff| (added + diff.added, removed + diff.removed));
        summary.sizes.insert(task.id.clone(), size);
    }
    for (task, work) in tasks.iter().filter_map(|task| Some((task, works.get(&task.id)?))) {
        let verdict = latest_verdict(project, snapshot, task, work);
        summary.verdicts.extend(verdict.map(|verdict| (task.id.clone(), verdict)));
        let gathered = project.store.evidence(&task.id).gathered();
        let current = gathered.filter(|gathered| is_last_commit(snapshot, task, work, &gathered.commit));
        summary.command_results.extend(current.map(|gathered| (task.id.clone(), gathered.commands)));
    }
    let (agents, runs) = (snapshot.agents(), project.journal().open_runs());
    let recent =
        if agents.is_empty() { Vec::new() } else { recent_entries(project, snapshot, COMMITS_SEARCHED)? };
    let shared = OnceCell::new();
    for name in agents {
        let work = snapshot.current_task(&name).and_then(|task| Some((task, works.get(&task.id)?)));
        let by_role = recent.iter().find(|entry| entry.role.as_ref().is_some_and(|role| role.is(&name)));
        let on_task = work.and_then(|(_, work)| work.commits().next_back()).map(|step| &step.commit);
        let commit =
            on_task.into_iter().chain(by_role.map(|entry| &entry.commit)).max_by_key(|commit| commit.time);
        let working =
            work.filter(|(task, _)| task.state == State::InProgress && snapshot.team.role(&name).is_some());
        let uncommitted = working.map(|(task, work)| {
            let shared = shared.get_or_init(|| uncommitted_in_checkout(project)).clone()?;
            uncommitted_work(project, snapshot, task, work, shared)
        });
        let uncommitted = uncommitted.transpose()?;
        let written = uncommitted.iter().flatten().filter_map(FileChange::modified);
        let heard = runs.iter().filter(|run| run.role.is(&name)).map(|run| run.last_heard);
        let times = written
            .chain(commit.map(|commit| commit.time))
            .chain(project.log_written(snapshot, &name))
            .chain(heard);
        summary.last_active.extend(times.max().map(|time| (name.clone(), time)));
        summary.last_commits.extend(commit.map(|commit| (name, commit.clone())));
    }
    Ok(summary)
}

fn recent_entries(
    project: &Project,
    snapshot: &Snapshot,
    limit: usize,
) -> Result<Vec<crate::history::TimelineEntry>> {
    timeline(project, snapshot, &TimelineFilter::default(), limit, crate::history::Depth::Commits)
}

/// Describes a sync, a pull or a switch of branch, since the PM last accepted, that changed a file with an
/// alert.
pub fn pull_behind_alerts(project: &Project, snapshot: &Snapshot) -> Option<Phrase> {
    let files: HashSet<_> = snapshot.alerts.iter().map(|alert| &alert.place.file).collect();
    let since = snapshot.ledger.last_accepted().filter(|_| !files.is_empty())?;
    // A clone syncs all the time, so a sync explains only the alerts that it did bring.
    let arrived =
        super::alerts_from_sync(project, snapshot).or_log("see what a sync brought").unwrap_or_default();
    if snapshot.alerts.iter().all(|alert| arrived.contains(&alert.identity())) {
        return Some(phrase!("they came with a sync", "来自同步"));
    }
    let of_board = project.store.board_branch().map(|branch| format!("refs/heads/{}", branch.name));
    let references = of_board.as_deref().into_iter().chain(["HEAD"]);
    let moves = references.flat_map(|name| project.repository.moves_since(name, since));
    let head_move =
        moves.filter(|it| !it.description.starts_with(super::SYNC_IN_REFLOG)).find(|head_move| {
            let changes = project.repository.changes_between(&head_move.from, &head_move.to);
            let changes = changes.or_log("see what a pull changed").unwrap_or_default();
            changes
                .iter()
                .flat_map(FileChange::paths)
                .any(|path| files.iter().any(|file| path.is_within(file)))
        })?;
    Some(phrase!("they came with \"{}\"", "来自“{}”", head_move.description))
}
