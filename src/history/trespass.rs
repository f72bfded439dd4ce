//! Finds commits that change files which their role may not change.

use super::Changes;
use std::collections::HashSet;
use std::path::Path;

use jiff::Timestamp;

use crate::board::{RepoPath, RoleName, State, Task, TaskId};
use crate::error::Result;
use crate::git::{Commit, FileChange, ObjectId, Repository};
use crate::history::Work;
use crate::phrase::{Phrase, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::mention::Mentions;
use crate::rules::{Breach, Duty};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trespass {
    pub task: Option<TaskId>,
    pub role: RoleName,
    /// A change that is only staged has no commit.
    pub commit: Option<ObjectId>,
    pub path: RepoPath,
    pub breach: Breach,
}

impl Trespass {
    pub fn describe(&self) -> Phrase {
        let (role, path, Phrase { english, chinese }) = (&self.role, &self.path, self.breach.describe());
        let task = self.task.as_ref().map(|task| format!("{task}: ")).unwrap_or_default();
        match self.commit.as_ref().map(ObjectId::short) {
            Some(commit) => phrase!(
                "{task}{role} changed {path} in {commit}, but {english}",
                "{task}{role} 在 {commit} 中修改了 {path}（{chinese}）"
            ),
            None => phrase!(
                "{task}{role} may not change {path}: {english}",
                "{task}{role} 不能修改 {path}（{chinese}）"
            ),
        }
    }
}

pub fn trespasses_in(
    project: &Project,
    snapshot: &Snapshot,
    task: &Task,
    work: &Work,
    changes: &Changes,
) -> Result<Vec<Trespass>> {
    let (known, granted) = (snapshot.ledger_state.tasks.get(&task.id), snapshot.as_granted(task));
    let mut mentions = None;
    let mut found = Vec::new();
    for step in &work.steps {
        let former = known.and_then(|known| known.former_owners.get(step.commit.id.as_str()));
        let Some(role) = former.or(task.owner.as_ref()) else { continue };
        let is_by_integrator = snapshot.team.duty(&step.commit.author.as_str().into()) == Duty::Integrator;
        let resolved = if is_by_integrator {
            Vec::new()
        } else {
            project.repository.changed_by_merge_author(&step.commit)?
        };
        for path in step.code.iter().flat_map(FileChange::paths).chain(&step.board_files).chain(&resolved) {
            let Some(why) = snapshot.team.breach(&snapshot.board, role, Some(&granted), path) else {
                continue;
            };
            // "T201: the API that T102 needs" is T201's commit, which only mentions T102.
            let named = mentions
                .get_or_insert_with(|| Mentions::of(&snapshot.board.tasks))
                .in_text(&step.commit.message);
            let is_for_another_task = matches!(work.origin, super::Origin::Mentions { .. })
                && named.first().is_some_and(|first| first.id != task.id);
            if !is_for_another_task {
                let (task, commit) = (Some(task.id.clone()), Some(step.commit.id.clone()));
                found.push(Trespass { task, role: role.clone(), commit, path: path.clone(), breach: why });
            }
        }
    }
    if !found.is_empty() {
        let others = not_by_owner(project, snapshot, task, work);
        found.retain(|trespass| trespass.commit.as_ref().is_none_or(|commit| !others.contains(commit)));
        // A later commit that takes the change back ends the trespass.
        let changes = work.change(changes)?.files;
        let changed: HashSet<&RepoPath> = changes.iter().flat_map(FileChange::paths).collect();
        found.retain(|trespass| changed.contains(&trespass.path) || snapshot.board.holds(&trespass.path));
    }
    Ok(found)
}

/// Returns the commits of an integrator, which works across the roles' files, and the commit that
/// restored approved work after a rollback.
fn not_by_owner(project: &Project, snapshot: &Snapshot, task: &Task, work: &Work) -> HashSet<ObjectId> {
    let restored = snapshot.ledger_state.tasks.get(&task.id).and_then(|known| known.restored.as_ref());
    let mut commits: HashSet<ObjectId> = restored.map(ObjectId::from).into_iter().collect();
    for run in project.journal().runs().of(&task.id).filter(|run| run.duty == Duty::Integrator) {
        // What an integrator leaves uncommitted is committed in its name; its own commits fall
        // within its run.
        let end = if run.ending.is_some() { run.last_heard } else { Timestamp::MAX };
        let during = run.started.as_second()..=end.as_second();
        let is_from_run = |commit: &&Commit| {
            run.role.is(&commit.author.as_str().into()) || during.contains(&commit.time.as_second())
        };
        commits.extend(
            work.steps.iter().map(|step| &step.commit).filter(is_from_run).map(|commit| commit.id.clone()),
        );
    }
    commits
}

/// Checks a commit that is about to be made in `folder`. Its role is the caller's, or the owner of
/// the branch's task, or the role whose name git commits under. With none of these, the commit is
/// the PM's.
pub fn staged_trespasses(
    snapshot: &Snapshot,
    folder: &Path,
    name: Option<&RoleName>,
    index: Option<&Path>,
) -> Result<Vec<Trespass>> {
    let here = Repository::containing(folder)?;
    let branch = here.current_branch().unwrap_or_default();
    let named = snapshot.board.tasks.iter().find(|task| task.branch.as_ref() == Some(&branch));
    let task = named.or_else(|| Mentions::of(&snapshot.board.tasks).in_text(&branch).first().copied());
    let author = here.setting("user.name").and_then(|name| snapshot.team.role(&name.into()));
    let role = name.or(task.and_then(|task| task.owner.as_ref())).or(author.map(|role| &role.name));
    // A rebase or a cherry-pick brings in other people's files, and an integrator resolves
    // conflicts in anyone's.
    let is_checked = |role: &&RoleName| match here.operation_in_progress() {
        Some("merge") => snapshot.team.duty(role) != Duty::Integrator,
        other => other.is_none(),
    };
    let Some(role) = role.filter(is_checked) else {
        return Ok(Vec::new());
    };
    let working = snapshot.board.tasks.iter().filter(|task| task.state == State::InProgress);
    let tasks: Vec<&Task> = task.map_or_else(|| working.collect(), |task| vec![task]);
    let tasks: Vec<Task> = tasks
        .into_iter()
        .filter(|task| task.is_owned_by(role))
        .map(|task| snapshot.as_granted(task))
        .collect();
    let trespass = |path: RepoPath| {
        let why = snapshot.team.breach_on_each(&snapshot.board, role, &tasks, &path)?;
        let task = tasks.first().map(|task| task.id.clone());
        Some(Trespass { task, role: role.clone(), commit: None, path, breach: why })
    };
    Ok(here.staged_paths(index)?.into_iter().filter_map(trespass).collect())
}
