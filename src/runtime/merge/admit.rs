//! Decides whether a task may be merged, and which of its commits.

use crate::board::{State, Task, TaskId};
use crate::error::{Error, Result};
use crate::git::Presence;
use crate::git::{FileChange, LogQuery, ObjectId};
use crate::history::{self, Origin, Work};
use crate::history::{Changes, MergeState, Span};
use crate::phrase::{Phrase, listed, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::{Duty, moves};
use crate::runtime::RunHandle;
use crate::runtime::check::stopped;

/// Checks all that holds up every merge alike.
pub fn check_may_land(project: &Project, snapshot: &Snapshot, handle: &RunHandle) -> Result<()> {
    if handle.is_cancelled() {
        return Err(stopped());
    }
    moves::check_team_running(snapshot)?;
    let here =
        project.check_team_board_is_here().and_then(|()| history::check_on_team_branch(project, snapshot));
    here.map_err(|away| Error::failed(away.cause.clone()))
}

/// Returns the task and its work, if the PM has approved that work as it stands.
pub fn admitted<'s>(
    project: &Project,
    snapshot: &'s Snapshot,
    id: &TaskId,
    handle: &RunHandle,
) -> Result<(&'s Task, Work)> {
    check_may_land(project, snapshot, handle)?;
    let task = snapshot.task(id)?;
    let work = history::work_of(project, snapshot, task)?;
    check_approval(project, snapshot, task, &work).map(|()| (task, work))
}

/// The approval may have been undone during the check, or given anew for other commits.
pub fn confirm(
    project: &Project,
    now: &Snapshot,
    id: &TaskId,
    tried: &Work,
    handle: &RunHandle,
) -> Result<()> {
    confirm_after(project, now, id, tried, &[], handle)
}

/// Works as [`confirm`] does, for a task that lands right after those `ahead` of it.
pub fn confirm_after(
    project: &Project,
    now: &Snapshot,
    id: &TaskId,
    tried: &Work,
    ahead: &[TaskId],
    handle: &RunHandle,
) -> Result<()> {
    let (task, work) = admitted(project, now, id, handle)?;
    if work.ids() != tried.ids() {
        return Err(Error::refused(phrase!(
            "{id} changed while it was being checked",
            "{id} 在检查期间又有改动"
        )));
    }
    open_dependencies(project, now, task, ahead)?.map_or(Ok(()), |why| Err(Error::failed(why)))
}

/// Returns why the task has to wait for others, if it does. Those `ahead` of it land with it.
pub fn reason_to_wait(
    project: &Project,
    snapshot: &Snapshot,
    task: &Task,
    work: &Work,
    ahead: &[TaskId],
) -> Result<Option<Phrase>> {
    match open_dependencies(project, snapshot, task, ahead)? {
        None => unapproved_base(project, snapshot, task, work),
        why => Ok(why),
    }
}

fn check_decision(snapshot: &Snapshot, task: &Task) -> Result<()> {
    snapshot.check_unopposed(task)?;
    moves::check_state(task, &[State::Approved])?;
    if snapshot.is_verified(task) {
        return Ok(());
    }
    let id = &task.id;
    Err(Error::refused(phrase!(
        "the approval of {id} is unverified: the PM did not decide it",
        "{id} 的“通过”未经核实：PM 没有这样决定"
    ))
    .at(&task.place)
    .hint(phrase!(
        "`helmroom patrol` shows it, and accepts or reverts it.",
        "可用 `helmroom patrol` 查看，并接受或还原。"
    )))
}

/// Checks that the work is what the PM saw.
pub fn check_approval(project: &Project, snapshot: &Snapshot, task: &Task, work: &Work) -> Result<()> {
    check_decision(snapshot, task)?;
    check_whole(project, snapshot, task, work)?;
    if history::is_as_approved(project, snapshot, task, work)? {
        return Ok(());
    }
    let id = &task.id;
    Err(Error::refused(phrase!("{id} has changed since it was approved", "{id} 在通过之后又有改动"))
        .at(&task.place)
        .hint(phrase!(
            "Read `helmroom diff {id}`, and approve it again or reject it.",
            "请查看 `helmroom diff {id}`，再重新通过或打回。"
        )))
}

/// After a rollback, work that goes on from the old commits would land without them.
fn check_whole(project: &Project, snapshot: &Snapshot, task: &Task, work: &Work) -> Result<()> {
    let repository = &project.repository;
    let restored = snapshot.ledger_state.tasks.get(&task.id).and_then(|known| known.restored.as_ref());
    let Some(restored) = restored.map(ObjectId::from) else { return Ok(()) };
    let Some(rollback) = repository.resolve(&format!("{restored}^")) else { return Ok(()) };
    let changes = Changes::new(project, snapshot)?;
    let is_whole = match &work.origin {
        Origin::Branch { base, tip, .. } => {
            let taken_off = changes.of_commits(std::slice::from_ref(&restored))?.unwrap_or_default();
            repository.contains(tip, &rollback)
                || changes.presence(&taken_off.files, base)? != Presence::Whole
        }
        Origin::Mentions { .. } => !work.change(&changes)?.files.is_empty(),
    };
    if is_whole {
        return Ok(());
    }
    let (id, restored) = (&task.id, restored.short());
    Err(Error::refused(phrase!(
        "{id} was rolled back, and its branch lacks that work",
        "{id} 曾被回滚，其分支缺少被回滚的改动"
    ))
    .at(&task.place)
    .hint(phrase!(
        "Run `git merge {restored}` on its branch, and approve it again.",
        "请在其分支上运行 `git merge {restored}`，再重新通过。"
    )))
}

fn open_dependencies(
    project: &Project,
    snapshot: &Snapshot,
    task: &Task,
    ahead: &[TaskId],
) -> Result<Option<Phrase>> {
    let is_done = |task: &Task| snapshot.is_done(task) || ahead.contains(&task.id);
    let open =
        listed(task.depends_on.iter().filter(|id| !snapshot.board.task(id.as_str()).is_some_and(is_done)));
    if !open.is_empty() {
        return Ok(Some(phrase!("it depends on {open}, not yet done", "它依赖的 {open} 尚未完成")));
    }
    let below = listed(snapshot.stands_on(task).map(|below| &below.id).filter(|id| !ahead.contains(id)));
    if !below.is_empty() {
        return Ok(Some(phrase!("it stands on {below}, not yet merged", "它依托的 {below} 尚未合并")));
    }
    Ok(history::lost_dependency(project, snapshot, task)?.map(|lost| lost.describe()))
}

/// A branch that was made from another task's would bring that work along, whether or not the PM approved it.
fn unapproved_base(
    project: &Project,
    snapshot: &Snapshot,
    task: &Task,
    work: &Work,
) -> Result<Option<Phrase>> {
    let is_unapproved = |other: &&Task| {
        other.id != task.id
            && !matches!(other.state, State::Approved | State::Done | State::Draft | State::Cancelled)
    };
    let others: Vec<&Task> = snapshot.board.tasks.iter().filter(is_unapproved).collect();
    let (brought, works) =
        (work.outside_target(&project.repository)?, history::branch_works_of(project, snapshot, &others)?);
    let comes_along = |other: &&&Task| {
        let branch = works
            .get(&other.id)
            .filter(|its| matches!(its.origin, Origin::Branch { .. }) && its.origin != work.origin);
        let rejected = snapshot.ledger_state.last_rejection(&other.id).and_then(|round| round.commits.last());
        // A rollback withdraws an approval, and this branch may still stand on those commits.
        let known = snapshot.ledger_state.tasks.get(&other.id);
        let withdrawn = known.and_then(|known| known.approved_commits.as_ref()?.last());
        branch.is_some_and(|its| {
            its.ids()
                .pop()
                .into_iter()
                .chain(rejected.into_iter().chain(withdrawn).map(ObjectId::from))
                .any(|last| brought.contains(&last))
        })
    };
    let bases = listed(others.iter().filter(comes_along).map(|other| &other.id));
    Ok((!bases.is_empty()).then(|| {
        phrase!(
            "its branch holds the work of {bases}, which is not approved",
            "它的分支包含 {bases} 的改动，而后者尚未通过"
        )
    }))
}

/// Says how a task's change gets onto the target.
pub enum Route {
    AlreadyThere,
    Merge(ObjectId),
    /// A merge would bring more or less than the change, so the change is made again on the target.
    Copy(Span),
}

pub fn route(
    project: &Project,
    snapshot: &Snapshot,
    task: &Task,
    work: &Work,
    target: &ObjectId,
) -> Result<Route> {
    let (repository, id, name) = (&project.repository, &task.id, &work.target.name);
    let refusal = |cause, hint| Err(Error::refused(cause).at(&task.place).hint(hint));
    let outside = work.outside_target(repository)?;
    let state = history::merge_state(project, snapshot, task, work)?;
    let span = || match &work.origin {
        Origin::Branch { base, tip, .. } => Ok(Some(Span { base: base.clone(), tip: tip.clone() })),
        Origin::Mentions { .. } => {
            Changes::new(project, snapshot)?.of_commits(&work.ids()).map(|change| change?.span)
        }
    };
    match (state, &work.origin, outside.first()) {
        (MergeState::OnTarget, ..) => {
            check_nothing_is_missing(project, snapshot, task, work).map(|()| Route::AlreadyThere)
        }
        (MergeState::TakenOff, ..) => refusal(
            phrase!(
                "{id} was on {name}, and a later commit took it off again",
                "{id} 曾在 {name} 上，之后的提交又把它去掉了"
            ),
            phrase!(
                "Revert that commit to have it back, or let it go with `set {id} done --force`.",
                "撤回那个提交即可恢复；若不再需要，请用 `set {id} done --force`。"
            ),
        ),
        (_, Origin::Branch { base, tip, .. }, _)
            if repository.merge_base(target, tip).as_ref() == Some(base) =>
        {
            Ok(Route::Merge(tip.clone()))
        }
        (_, Origin::Branch { .. }, _) | (.., None) => match span()? {
            Some(span) => Ok(Route::Copy(span)),
            None => refusal(
                phrase!(
                    "the approved work of {id} is not on {name}, and on no branch here",
                    "{id} 已通过的改动不在 {name} 上，本地也没有它的分支"
                ),
                phrase!(
                    "Fetch its branch, or reject the task to have it done again.",
                    "请获取它的分支，或打回任务重做。"
                ),
            ),
        },
        (_, Origin::Mentions { .. }, Some(newest)) if brings_only(project, snapshot, &outside, target)? => {
            Ok(Route::Merge(newest.clone()))
        }
        _ => refusal(
            phrase!("the commits of {id} are on no branch of their own", "{id} 的提交不在独立的分支上"),
            phrase!(
                "Put them alone on a branch named task/{id}, and approve it again.",
                "请把它们单独放到名为 task/{id} 的分支上，再重新通过。"
            ),
        ),
    }
}

/// A task may need no code. One whose branch is gone, or whose work was never committed, only looks like that.
fn check_nothing_is_missing(project: &Project, snapshot: &Snapshot, task: &Task, work: &Work) -> Result<()> {
    let approved = history::approved_commits(snapshot, task).unwrap_or_default();
    if work.commits().next().is_some() || !approved.is_empty() {
        return Ok(());
    }
    let id = &task.id;
    let was_run = || {
        project
            .journal()
            .runs()
            .iter()
            .any(|run| run.duty == Duty::Implementer && run.task.as_ref() == Some(id))
    };
    let uncommitted =
        work.worktree.as_ref().map(|folder| project.repository.uncommitted_changes(folder)).transpose()?;
    let cause =
        if uncommitted.iter().flatten().flat_map(FileChange::paths).any(|path| !snapshot.is_board_file(path))
        {
            phrase!(
                "{id} has no commit: its work is still uncommitted in its worktree",
                "{id} 没有任何提交：它的改动还未提交，留在工作树中"
            )
        } else if work.origin == (Origin::Mentions { idle_branch: None }) && was_run() {
            phrase!(
                "{id} has no commit: the branch that its agent worked on is gone",
                "{id} 没有任何提交：它的 agent 所用的分支不见了"
            )
        } else {
            return Ok(());
        };
    Err(Error::refused(cause).at(&task.place).hint(phrase!(
        "Reject it to have the work handed in again, or close it with `set {id} done --force`.",
        "可打回让它重新提交，或用 `set {id} done --force` 直接结束。"
    )))
}

/// Tells whether merging the newest of the commits brings all of them, and no other code.
fn brings_only(
    project: &Project,
    snapshot: &Snapshot,
    commits: &[ObjectId],
    target: &ObjectId,
) -> Result<bool> {
    let Some(newest) = commits.first() else { return Ok(false) };
    let brought = project.repository.log(&LogQuery::between(target, newest))?;
    let (own, others): (Vec<_>, Vec<_>) = brought.iter().partition(|commit| commits.contains(&commit.id));
    let changes = project.repository.changes_of(others.iter().map(|commit| &commit.id))?;
    Ok(own.len() == commits.len()
        && !others.iter().any(|commit| commit.is_merge())
        && changes.values().flatten().flat_map(FileChange::paths).all(|path| snapshot.is_board_file(path)))
}
