//! Finds the commits that belong to a task.

use super::mentions::{
    add_approved, commits_naming, leave_out_helmrooms_files, leave_out_old_copies, namesakes_outside,
};
use crate::board::State;
use crate::rules::answer;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::path::PathBuf;

use super::ahead_of_target::AheadOfTarget;
use super::approval::{APPROVED_REFS, approved_commits};
use super::change::{Change, Changes, MergeState, Span};
use super::fork_point::ForkPoints;
use super::target::Target;
use super::target_of;
use super::task_branches::BranchNames;
use crate::board::{RepoPath, RoleName, Task, TaskId};
use crate::error::Result;
use crate::git::{Branch, Commit, FileChange, LogQuery, ObjectId, Repository, Trailer};
use crate::project::{Project, Snapshot};
use crate::rules::ledger_state::Fact;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Branch {
        name: String,
        base: ObjectId,
        tip: ObjectId,
    },
    /// The work is the commits that name the task. It may have a branch too, with nothing that the
    /// target lacks.
    Mentions {
        idle_branch: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Work {
    pub origin: Origin,
    pub target: Target,
    /// The worktree in which the task's branch is checked out.
    pub worktree: Option<PathBuf>,
    /// All the commits, oldest first, including those that change only the board's own files.
    pub steps: Vec<WorkCommit>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkCommit {
    pub commit: Commit,
    pub code: Vec<FileChange>,
    pub board_files: Vec<RepoPath>,
}

impl Work {
    /// Returns the commits that change something other than the board.
    pub fn commits(&self) -> impl DoubleEndedIterator<Item = &WorkCommit> {
        self.steps.iter().filter(|step| !step.code.is_empty() || step.commit.is_merge())
    }

    pub fn ids(&self) -> Vec<ObjectId> {
        self.commits().map(|step| step.commit.id.clone()).collect()
    }

    /// Returns the task's answer, if that is all its result.
    pub fn answer<'a>(&self, task: &'a Task) -> Option<&'a str> {
        answer::claimed(task).filter(|_| self.commits().next().is_none())
    }

    /// Returns the fact that `role` made these commits, for a task that passes to another role.
    pub fn made_by(&self, task: &TaskId, role: &RoleName) -> Fact {
        Fact::MadeBy(
            task.clone(),
            role.clone(),
            self.steps.iter().map(|step| step.commit.id.to_string()).collect(),
        )
    }

    /// Whether the work is still what was seen. `seen` is all the commits, or the last of them.
    pub fn is_as_seen(&self, seen: &[ObjectId]) -> bool {
        let ids = self.ids();
        let is_tip = |id: &ObjectId| matches!(&self.origin, Origin::Branch { tip, .. } if tip == id);
        ids == seen || matches!(seen, [last] if ids.last() == Some(last) || is_tip(last))
    }

    /// Returns the commits that are not in the target's history, newest first. Their content may be
    /// there all the same, which [`merge_state`](super::merge_state) tells.
    pub fn outside_target(&self, repository: &Repository) -> Result<Vec<ObjectId>> {
        let ids = self.ids();
        self.target.tip.as_ref().map_or(Ok(ids.clone()), |target| repository.lacking_from(target, &ids))
    }

    /// Returns the net change to everything but the board.
    pub fn change(&self, changes: &Changes) -> Result<Change> {
        let commits: Vec<&Commit> = self.commits().map(|step| &step.commit).collect();
        let span = match &self.origin {
            Origin::Branch { base, tip, .. } => Some(Span { base: base.clone(), tip: tip.clone() }),
            // Once a branch is merged, only its span still shows how it resolved its conflicts with the target.
            Origin::Mentions { .. } if commits.iter().any(|commit| commit.is_merge()) => {
                changes.span_of(&commits)?
            }
            Origin::Mentions { .. } => None,
        };
        let files = match &span {
            Some(span) => changes.between(span)?,
            None => changes.objects.combine(self.steps.iter().flat_map(|step| step.code.clone())),
        };
        Ok(Change { commits: self.ids(), span, files })
    }
}

pub(super) fn is_board_change(snapshot: &Snapshot, change: &FileChange) -> bool {
    change.paths().all(|path| snapshot.is_board_file(path))
}

pub fn work_of(project: &Project, snapshot: &Snapshot, task: &Task) -> Result<Work> {
    let work = works_of(project, snapshot, &[task])?.remove(&task.id);
    work.ok_or_else(|| crate::board::EditError::NoSuchTask(task.id.clone()).into())
}

/// Works as [`work_of`] does, but searches no history. Only a branch with work of its own has commits here.
pub fn branch_work_of(project: &Project, snapshot: &Snapshot, task: &Task) -> Result<Work> {
    let work = branch_works_of(project, snapshot, &[task])?.remove(&task.id);
    work.ok_or_else(|| crate::board::EditError::NoSuchTask(task.id.clone()).into())
}

pub fn branch_works_of(
    project: &Project,
    snapshot: &Snapshot,
    tasks: &[&Task],
) -> Result<HashMap<TaskId, Work>> {
    let (_open, names) = (project.repository.keep_open(), BranchNames::of(tasks));
    let (target, listed) = (target_of(project, snapshot)?, names.list(project)?);
    let branches = names.by_task(snapshot, listed.iter().filter(|branch| branch.own_name() != target.name));
    let tips: Vec<&ObjectId> = branches.values().flatten().map(|branch| &branch.tip).collect();
    let ahead = target.tip.as_ref().map(|tip| AheadOfTarget::read(&project.repository, tip, &tips));
    let (ahead, mut works) = (ahead.transpose()?.unwrap_or_default(), HashMap::new());
    for task in tasks {
        let own = branches.get(&task.id).map_or(&[][..], Vec::as_slice);
        let (origin, worktree) = origin_of(project, own, &target, &ahead);
        works.insert(task.id.clone(), Work { origin, target: target.clone(), worktree, steps: Vec::new() });
    }
    let Some(tip) = &target.tip else { return Ok(works) };
    let changes = Changes::new(project, snapshot)?;
    read_branches(&changes, &ForkPoints::new(&changes, &target.name, tip), &ahead, &mut works)?;
    Ok(works)
}

/// Finds each task's work in one walk of the history, however many tasks there are.
pub fn works_of(project: &Project, snapshot: &Snapshot, tasks: &[&Task]) -> Result<HashMap<TaskId, Work>> {
    let (_open, mut works) = (project.repository.keep_open(), branch_works_of(project, snapshot, tasks)?);
    let is_branchless = |task: &&Task| matches!(works[&task.id].origin, Origin::Mentions { .. });
    let branchless: Vec<&Task> = tasks.iter().copied().filter(is_branchless).collect();
    let Some(tip) = &branchless.first().and_then(|task| works[&task.id].target.tip.clone()) else {
        return Ok(works);
    };
    let changes = Changes::new(project, snapshot)?;
    let mut commits = commits_naming(project, snapshot, &branchless)?;
    for task in &branchless {
        add_approved(project, snapshot, task, tip, commits.entry(&task.id).or_default())?;
    }
    let mut steps = work_commits(&changes, commits)?;
    let outside = namesakes_outside(&changes, tip, steps.values())?;
    for task in branchless {
        let Some(work) = works.get_mut(&task.id) else { continue };
        work.steps = steps.remove(&task.id).unwrap_or_default();
        leave_out_helmrooms_files(&changes, tip, &mut work.steps);
        leave_out_old_copies(&changes, &task.id, tip, &outside, &mut work.steps)?;
        if matches!(task.state, State::Approved | State::Done) {
            fall_back_on_approved(&changes, task, tip, work)?;
        }
    }
    Ok(works)
}

/// Returns what the branch holds beyond the target before the task's own change begins, if anything.
pub fn work_below(project: &Project, snapshot: &Snapshot, work: &Work) -> Result<Option<Work>> {
    let (Origin::Branch { name, base: tip, .. }, Some(target)) = (&work.origin, &work.target.tip) else {
        return Ok(None);
    };
    let Some(base) = project.repository.merge_base(target, tip).filter(|base| base != tip) else {
        return Ok(None);
    };
    let commits = HashMap::from([((), project.repository.log(&LogQuery::between(&base, tip))?)]);
    let steps = work_commits(&Changes::new(project, snapshot)?, commits)?.into_values().flatten().collect();
    let origin = Origin::Branch { name: name.clone(), base, tip: tip.clone() };
    Ok(Some(Work { origin, target: work.target.clone(), worktree: None, steps }))
}

/// Fills in the commits of the works that have a branch. One with none of its own becomes idle.
fn read_branches(
    changes: &Changes,
    fork_points: &ForkPoints,
    ahead: &AheadOfTarget,
    works: &mut HashMap<TaskId, Work>,
) -> Result<()> {
    let mut commits = HashMap::new();
    for (id, work) in works.iter_mut() {
        if let Origin::Branch { base, tip, .. } = &mut work.origin {
            *base = super::base::own_start(changes, id, base, tip)?;
            let own = match ahead.line_to(tip) {
                Some((start, line)) if start == base => line.into_iter().cloned().collect(),
                _ => changes.repository.log(&LogQuery::between(base, tip))?,
            };
            commits.insert(id.clone(), own);
        }
    }
    for (id, mut steps) in work_commits(changes, commits)? {
        let Some(work) = works.get_mut(&id) else { continue };
        let Origin::Branch { name, base, tip } = &mut work.origin else { continue };
        if let Some(fork_point) = fork_points.find(&id, name, base, &steps)? {
            let own = changes.repository.log(&LogQuery::between(&fork_point, tip))?;
            steps.retain(|step| own.contains(&step.commit));
            *base = fork_point;
        }
        if base == tip {
            work.origin = Origin::Mentions { idle_branch: Some(name.clone()) };
        }
        work.steps = steps;
    }
    Ok(())
}

/// Where a task's branch is gone, its work is the approved commits that the target still lacks.
fn fall_back_on_approved(changes: &Changes, task: &Task, target: &ObjectId, work: &mut Work) -> Result<()> {
    let approved = approved_commits(changes.snapshot, task).unwrap_or_default();
    if work.commits().any(|step| approved.contains(&step.commit.id)) {
        return Ok(());
    }
    let kept = changes.repository.commits(&approved)?;
    // A later commit that names the task may be the work in a new form. Decisions and earlier commits are not.
    let is_unrelated = |step: &WorkCommit| {
        let is_earlier = kept.last().is_some_and(|last| step.commit.time <= last.time)
            && kept.iter().all(|commit| commit.message != step.commit.message);
        step.commit.trailer(Trailer::Action).is_some()
            || is_earlier && changes.repository.contains(target, &step.commit.id)
    };
    if !approved.is_empty()
        && work.commits().all(is_unrelated)
        && let Some(change) = changes.of_commits(&approved)?
        && let Some(Span { base, tip }) = change.span.clone()
        && changes.state_on(&task.id, &change, target)? == MergeState::Missing
    {
        let commits = HashMap::from([((), changes.repository.log(&LogQuery::between(&base, &tip))?)]);
        work.steps = work_commits(changes, commits)?.into_values().flatten().collect();
        work.origin = Origin::Branch { name: format!("{APPROVED_REFS}/{tip}"), base, tip };
    }
    Ok(())
}

fn origin_of(
    project: &Project,
    task_branches: &[&Branch],
    target: &Target,
    ahead: &AheadOfTarget,
) -> (Origin, Option<PathBuf>) {
    // A local branch is preferred to its remote copies, which may lag or keep rebased commits.
    let is_copy = |branch: &Branch| {
        branch.is_remote && task_branches.iter().any(|local| local.name == branch.own_name())
    };
    let unmerged = task_branches.iter().filter(|branch| !is_copy(branch)).find_map(|branch| {
        let (target, known) = (target.tip.as_ref()?, ahead.line_to(&branch.tip));
        let shared = known
            .map(|(start, _)| start.clone())
            .or_else(|| project.repository.merge_base(target, &branch.tip));
        // Once the target's first commit is amended, the two have no commit in common.
        let base =
            shared.or_else(|| project.repository.root_of(&branch.tip)).filter(|base| *base != branch.tip)?;
        Some((
            Origin::Branch { name: branch.name.clone(), base, tip: branch.tip.clone() },
            branch.worktree.clone(),
        ))
    });
    unmerged.unwrap_or_else(|| {
        let idle = task_branches.first();
        (
            Origin::Mentions { idle_branch: idle.map(|b| b.name.clone()) },
            idle.and_then(|b| b.worktree.clone()),
        )
    })
}

/// Takes each list newest first, and returns it oldest first with what each commit changed.
fn work_commits<K: Eq + Hash>(
    changes: &Changes,
    commits: HashMap<K, Vec<Commit>>,
) -> Result<HashMap<K, Vec<WorkCommit>>> {
    let ids: HashSet<&ObjectId> = commits.values().flatten().map(|commit| &commit.id).collect();
    let changed = changes.repository.changes_of(ids)?;
    let step = |commit: Commit| {
        let files = changed.get(&commit.id).into_iter().flatten().cloned();
        let (board, code): (Vec<FileChange>, _) =
            files.partition(|change| is_board_change(changes.snapshot, change));
        // A branch's copy of the board is never merged, and patrol guards the real one.
        let is_by_hand = commit.trailer(Trailer::Action).is_none();
        let board_files = board.iter().filter(|_| is_by_hand).flat_map(FileChange::paths).cloned().collect();
        WorkCommit { commit, code, board_files }
    };
    Ok(commits.into_iter().map(|(key, own)| (key, own.into_iter().rev().map(step).collect())).collect())
}
