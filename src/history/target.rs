//! Finds the branch that work is merged into.

use crate::board::{State, Task};
use crate::error::{Error, Result};
use crate::git::{FileChange, ObjectId};
use crate::phrase::phrase;
use crate::project::{Project, Snapshot};
use crate::rules::{CONFIG_FILE, mention};
use crate::store::TeamBranch;

/// The branch that work is merged into.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub name: String,
    /// There is no tip before the first commit.
    pub tip: Option<ObjectId>,
}

const USUAL_MAIN_BRANCHES: [&str; 4] = ["main", "master", "trunk", "develop"];

pub fn target_of(project: &Project, snapshot: &Snapshot) -> Result<Target> {
    let name = match snapshot.config.target.clone().or_else(|| kept_team_branch(project, snapshot)) {
        Some(name) => name,
        None => {
            let name = project.repository.current_branch().unwrap_or_else(|| "HEAD".to_owned());
            let Some(trunk) = trunk_in_place_of(project, snapshot, &name)? else {
                return Ok(Target { name, tip: project.repository.head() });
            };
            trunk
        }
    };
    let tip =
        project.repository.resolve(&name).or_else(|| project.repository.resolve(&format!("origin/{name}")));
    if tip.is_none() && project.repository.head().is_some() {
        return Err(Error::failed(phrase!(
            "the target branch {name} does not exist",
            "目标分支 {name} 不存在"
        ))
        .hint(phrase!("Correct `target:` in {CONFIG_FILE}.", "请修改 {CONFIG_FILE} 中的 `target:`。")));
    }
    Ok(Target { name, tip })
}

/// Returns the team's branch if the checkout has left it while the team still has work there.
pub fn kept_team_branch(project: &Project, snapshot: &Snapshot) -> Option<String> {
    let (repository, kept) = (&project.repository, project.store.team_branch()?);
    let current = repository.current_branch();
    if current.as_ref() == Some(&kept.name) {
        return None;
    }
    let tip = repository.resolve(&format!("refs/heads/{}", kept.name))?;
    let is_under_way = |state: State| {
        state.is_handed_in() || matches!(state, State::InProgress | State::Rejected | State::Approved)
    };
    let marks = snapshot.ledger_state.tasks.values().filter_map(|known| known.mark.as_ref());
    let has_work = marks
        .map(|mark| mark.state)
        .chain(snapshot.board.tasks.iter().map(|task| task.state))
        .any(is_under_way);
    let target = &snapshot.config.target;
    let was_moved = target.is_some() && *target == current && *target != kept.configured_target;
    // A side branch is finished with once a main one has merged it, or has work of its own on its board.
    let has_own_work =
        !project.is_board_apart() && snapshot.board.tasks.iter().any(|task| is_under_way(task.state));
    let is_back = || {
        is_main_after(&kept.name, current.as_deref())
            && (has_own_work || repository.contains(&"HEAD".into(), &tip))
    };
    (project.journal().supervision().is_some() || (has_work && !was_moved && !is_back())).then_some(kept.name)
}

fn is_main_after(left: &str, current: Option<&str>) -> bool {
    current.is_some_and(|name| USUAL_MAIN_BRANCHES.contains(&name)) && !USUAL_MAIN_BRANCHES.contains(&left)
}

/// Refuses while the checkout has left the team's branch, since a decision would go to another copy of the board.
pub fn check_on_team_branch(project: &Project, snapshot: &Snapshot) -> Result<()> {
    if project.is_board_apart() {
        return Ok(());
    }
    check_has_not_left(project, snapshot, kept_team_branch(project, snapshot))
}

/// Works as [`check_on_team_branch`] does, and also once all the team's work is done.
pub fn check_on_last_team_branch(project: &Project, snapshot: &Snapshot) -> Result<()> {
    let current = project.repository.current_branch();
    let is_left = |name: &String| {
        current.as_ref() != Some(name)
            && !is_main_after(name, current.as_deref())
            && project.repository.resolve(&format!("refs/heads/{name}")).is_some()
    };
    check_has_not_left(
        project,
        snapshot,
        project.store.team_branch().map(|branch| branch.name).filter(is_left),
    )
}

/// With `target:`, on a task's branch and within a rebase, the PM is elsewhere on purpose.
fn check_has_not_left(project: &Project, snapshot: &Snapshot, left: Option<String>) -> Result<()> {
    let repository = &project.repository;
    let is_on_purpose = || {
        snapshot.config.target.is_some()
            || repository.current_branch().is_some_and(|name| is_task_branch(snapshot, &name))
            || repository.operation_in_progress().is_some()
    };
    left.filter(|_| !is_on_purpose()).map_or(Ok(()), |name| Err(project.away_from(&name)))
}

/// Returns the checkout's branch if it is to become the team's.
pub fn new_team_branch(project: &Project, snapshot: &Snapshot) -> Option<TeamBranch> {
    let branch = TeamBranch {
        name: project.repository.current_branch()?,
        configured_target: snapshot.config.target.clone(),
    };
    let is_new = project.store.team_branch().as_ref() != Some(&branch)
        && project.board_branch().as_ref() != Some(&branch.name);
    (is_new && !is_task_branch(snapshot, &branch.name) && kept_team_branch(project, snapshot).is_none())
        .then_some(branch)
}

fn is_task_branch(snapshot: &Snapshot, name: &str) -> bool {
    let is_its = |task: &Task| {
        task.branch.as_ref().map_or_else(|| mention::names(name, &task.id), |branch| branch == name)
    };
    !USUAL_MAIN_BRANCHES.contains(&name) && snapshot.board.tasks.iter().any(is_its)
}

/// Returns the main branch if `current` is a task's own or the board's, since work is never merged into those.
fn trunk_in_place_of(project: &Project, snapshot: &Snapshot, current: &str) -> Result<Option<String>> {
    let board_branch = project.board_branch();
    let is_task_branch = |name: &str| is_task_branch(snapshot, name) || board_branch.as_deref() == Some(name);
    if !is_task_branch(current) {
        return Ok(None);
    }
    let branches = project.repository.branches()?;
    let remote =
        project.repository.git().args(["symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"]).answer();
    let remote = remote.as_ref().and_then(|name| name.strip_prefix("refs/remotes/origin/"));
    let configured = project.repository.setting("init.defaultBranch");
    // A clone's `origin/HEAD` is whatever was checked out at its source.
    let mut usual = remote
        .filter(|name| !is_task_branch(name))
        .into_iter()
        .chain(configured.as_deref())
        .chain(USUAL_MAIN_BRANCHES);
    let exists =
        |name: &&str| branches.iter().any(|branch| branch.name.trim_start_matches("origin/") == *name);
    if let Some(name) = usual.find(exists) {
        return Ok(Some(name.to_owned()));
    }
    let mut others = branches.iter().filter(|branch| !branch.is_remote && !is_task_branch(&branch.name));
    match (others.next(), others.next()) {
        (only, None) => Ok(only.map(|branch| branch.name.clone())),
        _ => Err(Error::failed(phrase!(
            "the checkout is on {current}, a task's branch, so the target branch is not known",
            "当前检出的 {current} 是任务分支，无法确定目标分支"
        ))
        .hint(phrase!("Name it as `target:` in {CONFIG_FILE}.", "请在 {CONFIG_FILE} 的 `target:` 中指定。"))),
    }
}

/// Returns the target's name and tip, and fails unless it is a branch that can be moved.
pub fn target_branch(project: &Project, snapshot: &Snapshot) -> Result<(String, ObjectId)> {
    let name = target_of(project, snapshot)?.name;
    let mut places = ["heads", "remotes/origin"].iter().filter(|_| name != "HEAD");
    match places.find_map(|place| project.repository.resolve(&format!("refs/{place}/{name}"))) {
        Some(tip) => Ok((name, tip)),
        None => Err(project.repository.check_no_operation().err().unwrap_or_else(|| {
            Error::failed(phrase!("{name} is no branch to merge into", "{name} 不是可供合并的分支")).hint(
                phrase!(
                    "Switch to a branch, or name one as `target:` in {CONFIG_FILE}.",
                    "请切换到某个分支，或在 {CONFIG_FILE} 的 `target:` 中指定。"
                ),
            )
        })),
    }
}

/// Whether `now` is `then` with nothing more than changes to the board.
pub fn is_same_code(project: &Project, snapshot: &Snapshot, then: &ObjectId, now: &ObjectId) -> Result<bool> {
    let changes = project.repository.changes_between(then, now)?;
    Ok(project.repository.contains(now, then)
        && changes.iter().flat_map(FileChange::paths).all(|path| snapshot.is_board_file(path)))
}
