//! Finds the commits that belong to a task.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use super::target::Target;
use super::target_of;
use crate::board::{RepoPath, RoleName, Task, TaskId};
use crate::error::Result;
use crate::git::{Branch, Commit, FileChange, LogQuery, ObjectId, Objects, Repository, Trailer};
use crate::logging::LogFailure;
use crate::parallel::both;
use crate::project::{Project, Snapshot};
use crate::rules::ledger_state::Fact;
use crate::rules::mention::{self, Mentions};
use crate::rules::{Action, CONFIG_FILE, PathSet};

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

/// With more patterns than this, reading every message is quicker than having git match each.
const MOST_PATTERNS: usize = 40;

impl Work {
    /// Returns the commits that change something other than the board.
    pub fn commits(&self) -> impl DoubleEndedIterator<Item = &WorkCommit> {
        self.steps.iter().filter(|step| !step.code.is_empty() || step.commit.is_merge())
    }

    pub fn ids(&self) -> Vec<ObjectId> {
        self.commits().map(|step| step.commit.id.clone()).collect()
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

    /// An approval from before the ledger began names no commits, and so holds for any.
    pub fn is_as_approved(&self, snapshot: &Snapshot, task: &Task) -> bool {
        let approved =
            snapshot.ledger_state.tasks.get(&task.id).and_then(|known| known.approved_commits.as_ref());
        approved.is_none_or(|seen| self.ids().iter().all(|id| seen.contains(&id.to_string())))
    }

    /// Returns the commits that the target lacks, newest first. If git cannot tell, it returns them
    /// all.
    pub fn unmerged(&self, repository: &Repository) -> Vec<ObjectId> {
        let ids = self.ids();
        let Some(target) = self.target.tip.as_ref().filter(|_| !ids.is_empty()) else { return ids };
        let revisions = ids.iter().map(ObjectId::to_string).chain([format!("^{target}")]).collect();
        let ahead = repository.log(&LogQuery { revisions, ..LogQuery::default() });
        let Some(ahead) = ahead.or_log("list a task's unmerged commits") else { return ids };
        ahead.into_iter().map(|commit| commit.id).filter(|id| ids.contains(id)).collect()
    }

    /// Returns the net change to everything but the board.
    pub fn changes(
        &self,
        project: &Project,
        snapshot: &Snapshot,
        objects: &Objects,
    ) -> Result<Vec<FileChange>> {
        match self.span(&project.repository) {
            Some((base, tip)) => {
                let mut changes = project.repository.changes_between(&base, &tip)?;
                changes.retain(|change| !is_board_change(snapshot, change));
                Ok(changes)
            }
            None => Ok(objects.combine(self.steps.iter().flat_map(|step| step.code.clone()))),
        }
    }

    /// Returns two commits whose difference is the whole work. Once a branch is merged, only these
    /// still show how it resolved its conflicts with the target.
    pub(super) fn span(&self, repository: &Repository) -> Option<(ObjectId, ObjectId)> {
        if let Origin::Branch { base, tip, .. } = &self.origin {
            return Some((base.clone(), tip.clone()));
        }
        let base = self.steps.iter().rev().find_map(|step| step.commit.parents.get(1))?;
        let tip = &self.commits().next_back()?.commit.id;
        let between = repository.log(&LogQuery::between(base, tip)).or_log("list a task's commits")?;
        let is_whole = self.commits().all(|step| between.contains(&step.commit))
            && between.iter().all(|commit| self.steps.iter().any(|step| step.commit == *commit));
        is_whole.then(|| (base.clone(), tip.clone()))
    }
}

pub(super) fn is_board_change(snapshot: &Snapshot, change: &FileChange) -> bool {
    change.paths().all(|path| snapshot.is_board_file(path))
}

pub fn work_of(project: &Project, snapshot: &Snapshot, task: &Task) -> Result<Work> {
    let work = works_of(project, snapshot, &[task])?.remove(&task.id);
    work.ok_or_else(|| crate::board::EditError::NoSuchTask(task.id.clone()).into())
}

/// Finds each task's work in one walk of the history, however many tasks there are.
pub fn works_of(project: &Project, snapshot: &Snapshot, tasks: &[&Task]) -> Result<HashMap<TaskId, Work>> {
    let (target, branches) = both(|| target_of(project, snapshot), || project.repository.branches());
    let (target, branches) = (target?, branches?);
    let mut works = HashMap::new();
    let mut commits: HashMap<&TaskId, Vec<Commit>> = HashMap::new();
    for task in tasks {
        let (origin, worktree) = origin_of(project, snapshot, task, &branches, &target);
        if let Origin::Branch { base, tip, .. } = &origin {
            commits.insert(&task.id, project.repository.log(&LogQuery::between(base, tip))?);
        }
        works.insert(task.id.clone(), Work { origin, target: target.clone(), worktree, steps: Vec::new() });
    }
    let branchless: Vec<&Task> =
        tasks.iter().copied().filter(|task| !commits.contains_key(&task.id)).collect();
    if let Some(tip) = target.tip.as_ref().filter(|_| !branchless.is_empty()) {
        commits.extend(commits_naming(project, snapshot, &branchless)?);
        for task in branchless {
            add_approved(project, snapshot, task, tip, commits.entry(&task.id).or_default())?;
        }
    }
    let ids: HashSet<&ObjectId> = commits.values().flatten().map(|commit| &commit.id).collect();
    let changes = project.repository.changes_of(ids)?;
    let frozen = PathSet::new(snapshot.config.frozen());
    for (id, work) in &mut works {
        let own = commits.remove(id).unwrap_or_default().into_iter().rev();
        work.steps =
            own.map(|commit| work_commit(snapshot, &frozen, changes.get(&commit.id), commit)).collect();
        if matches!(work.origin, Origin::Mentions { .. }) {
            for step in &mut work.steps {
                leave_out_documents(snapshot, step);
            }
        }
    }
    Ok(works)
}

/// Returns the commits that name each task, newest first. The merge of a task's branch is replaced
/// by the commits that it brought in.
fn commits_naming<'a>(
    project: &Project,
    snapshot: &'a Snapshot,
    tasks: &[&'a Task],
) -> Result<HashMap<&'a TaskId, Vec<Commit>>> {
    let containing = patterns(tasks);
    let mentions = Mentions::of(&snapshot.board.tasks);
    let wanted: HashSet<&TaskId> = tasks.iter().map(|task| &task.id).collect();
    let mut found: HashMap<&TaskId, Vec<Commit>> = HashMap::new();
    let mut taken = HashSet::new();
    for commit in project.repository.log(&LogQuery { containing, ..LogQuery::default() })? {
        let named = mentions.in_text(commit.merged_name().unwrap_or(&commit.message));
        for task in named.into_iter().filter(|task| wanted.contains(&task.id)) {
            let brought = match &commit.parents[..] {
                [onto, merged, ..] => project.repository.log(&LogQuery::between(onto, merged))?,
                _ => vec![commit.clone()],
            };
            let new = brought.into_iter().filter(|commit| taken.insert((&task.id, commit.id.clone())));
            found.entry(&task.id).or_default().extend(new);
        }
    }
    Ok(found)
}

/// Adds the commits that the PM approved, since nothing else identifies a branch that was merged by
/// fast-forward.
fn add_approved(
    project: &Project,
    snapshot: &Snapshot,
    task: &Task,
    target: &ObjectId,
    found: &mut Vec<Commit>,
) -> Result<()> {
    let approved =
        snapshot.ledger_state.tasks.get(&task.id).and_then(|known| known.approved_commits.as_ref());
    let approved: Vec<ObjectId> = approved.into_iter().flatten().map(ObjectId::from).collect();
    let (Some(first), Some(last)) = (approved.first(), approved.last()) else { return Ok(()) };
    let is_found = |id: &ObjectId| found.iter().any(|commit| commit.id == *id);
    if approved.iter().all(is_found) || !project.repository.contains(target, last) {
        return Ok(());
    }
    let revisions = vec![last.to_string(), format!("^{first}^@")];
    let range = project.repository.log(&LogQuery { revisions, ..LogQuery::default() })?;
    found.retain(|commit| !approved.contains(&commit.id));
    found.extend(range.into_iter().filter(|commit| approved.contains(&commit.id)));
    Ok(())
}

fn origin_of(
    project: &Project,
    snapshot: &Snapshot,
    task: &Task,
    branches: &[Branch],
    target: &Target,
) -> (Origin, Option<PathBuf>) {
    let is_task_branch = |branch: &&Branch| match &task.branch {
        Some(name) => branch.name == *name || branch.own_name() == name,
        None => mention::names_among(branch.own_name(), &task.id, &snapshot.board.tasks),
    };
    let task_branches: Vec<&Branch> =
        branches.iter().filter(is_task_branch).filter(|b| b.own_name() != target.name).collect();
    // A local branch is preferred to its remote copies, which may lag or keep rebased commits.
    let is_copy = |branch: &Branch| {
        branch.is_remote && task_branches.iter().any(|local| local.name == branch.own_name())
    };
    let ahead = task_branches.iter().filter(|branch| !is_copy(branch)).find_map(|branch| {
        let base = project
            .repository
            .merge_base(target.tip.as_ref()?, &branch.tip)
            .filter(|base| *base != branch.tip)?;
        Some((
            Origin::Branch { name: branch.name.clone(), base, tip: branch.tip.clone() },
            branch.worktree.clone(),
        ))
    });
    ahead.unwrap_or_else(|| {
        let idle = task_branches.first();
        (
            Origin::Mentions { idle_branch: idle.map(|b| b.name.clone()) },
            idle.and_then(|b| b.worktree.clone()),
        )
    })
}

/// Returns search patterns, one of which is in any message that names one of the tasks. An empty
/// list means that every message must be read.
fn patterns(tasks: &[&Task]) -> Vec<String> {
    let pattern = |id: &str| {
        if tasks.len() <= MOST_PATTERNS {
            id.to_owned()
        } else {
            // Cutting an ID after its first digit leaves few patterns, and still rules out most words.
            id.split_inclusive(|letter: char| letter.is_ascii_digit()).take(1).collect()
        }
    };
    let patterns: BTreeSet<String> = tasks.iter().map(|task| pattern(task.id.as_str())).collect();
    if patterns.len() <= MOST_PATTERNS { patterns.into_iter().collect() } else { Vec::new() }
}

/// A plan's documents and an accepted convention come in a commit that names tasks, and are not their work.
fn leave_out_documents(snapshot: &Snapshot, step: &mut WorkCommit) {
    let action = step.commit.trailer(Trailer::Action);
    if [Action::Propose, Action::Adopt].iter().any(|ours| action == Some(&ours.key())) {
        let (folders, conventions) = (snapshot.config.document_folders(), snapshot.config.conventions_file());
        let is_document =
            |path: &RepoPath| *path == conventions || folders.iter().any(|folder| path.is_within(folder));
        step.code.retain(|change| !change.paths().all(is_document));
    }
}

fn work_commit(
    snapshot: &Snapshot,
    frozen: &PathSet,
    changes: Option<&Vec<FileChange>>,
    commit: Commit,
) -> WorkCommit {
    let changes = changes.into_iter().flatten().cloned();
    let (board, mut code): (Vec<FileChange>, _) =
        changes.partition(|change| is_board_change(snapshot, change));
    let mut board_files: Vec<RepoPath> = board.iter().flat_map(FileChange::paths).cloned().collect();
    // helmroom's own commits name tasks without being their work. Anyone can type the trailer, so
    // it excuses only the files that patrol guards.
    if commit.trailer(Trailer::Action).is_some() {
        board_files.clear();
        code.retain(|change| {
            !change.paths().all(|path| path.as_str() == CONFIG_FILE || frozen.contains(path))
        });
    }
    WorkCommit { commit, code, board_files }
}
