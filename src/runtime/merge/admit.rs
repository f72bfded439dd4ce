//! Decides whether a task may be merged, and which of its commits.

use crate::board::{State, Task};
use crate::error::{Error, Result};
use crate::git::{FileChange, LogQuery, ObjectId, Objects};
use crate::history::{self, Origin, Work};
use crate::phrase::{Phrase, listed, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::moves;

fn check_decision(snapshot: &Snapshot, task: &Task) -> Result<()> {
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
    // A commit that poses as one of helmroom's own is not among the work's.
    let hidden = match (&work.origin, work.ids().last()) {
        (Origin::Branch { tip, .. }, Some(last)) => project.repository.changes_between(last, tip)?,
        _ => Vec::new(),
    };
    if work.is_as_approved(snapshot, task)
        && hidden.iter().flat_map(FileChange::paths).all(|path| snapshot.is_board_file(path))
    {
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
    let is_whole = match &work.origin {
        Origin::Branch { tip, .. } => repository.contains(tip, &rollback),
        Origin::Mentions { .. } => !work.changes(project, snapshot, &Objects::open(repository)?)?.is_empty(),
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

pub fn open_dependencies(snapshot: &Snapshot, task: &Task) -> Option<Phrase> {
    let is_done = |task: &Task| task.state == State::Done && snapshot.is_verified(task);
    let open =
        listed(task.depends_on.iter().filter(|id| !snapshot.board.task(id.as_str()).is_some_and(is_done)));
    (!open.is_empty()).then(|| phrase!("it depends on {open}, not yet done", "它依赖的 {open} 尚未完成"))
}

/// A branch that was made from another task's would bring that work along, whether or not the PM approved it.
pub fn unapproved_base(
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
        (work.unmerged(&project.repository), history::works_of(project, snapshot, &others)?);
    let comes_along = |other: &&&Task| {
        let branch = works
            .get(&other.id)
            .filter(|its| matches!(its.origin, Origin::Branch { .. }) && its.origin != work.origin);
        let rejected = snapshot.ledger_state.last_rejection(&other.id).and_then(|round| round.commits.last());
        branch.is_some_and(|its| {
            its.ids()
                .pop()
                .into_iter()
                .chain(rejected.map(ObjectId::from))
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

/// Returns the commit to merge, or `None` where the target lacks none of the task's code.
pub fn commit_to_merge(
    project: &Project,
    snapshot: &Snapshot,
    task: &Task,
    work: &Work,
    target: &ObjectId,
) -> Result<Option<ObjectId>> {
    let unmerged = work.unmerged(&project.repository);
    let Some(newest) = unmerged.first() else { return Ok(None) };
    if let Origin::Branch { tip, .. } = &work.origin {
        return Ok(Some(tip.clone()));
    }
    // The commits name the task but their branch does not, so the branch must bring no commit that the PM has
    // not seen.
    let brought = project.repository.log(&LogQuery::between(target, newest))?;
    let others = brought.iter().map(|commit| &commit.id).filter(|id| !unmerged.contains(id));
    let changes = project.repository.changes_of(others.clone())?;
    let brings_others =
        changes.values().flatten().flat_map(FileChange::paths).any(|path| !snapshot.is_board_file(path))
            || brought.iter().any(|commit| commit.is_merge() && !unmerged.contains(&commit.id));
    if !brings_others && unmerged.iter().all(|id| brought.iter().any(|commit| commit.id == *id)) {
        return Ok(Some(newest.clone()));
    }
    let id = &task.id;
    Err(Error::refused(phrase!(
        "the commits of {id} are on no branch of their own",
        "{id} 的提交不在独立的分支上"
    ))
    .at(&task.place)
    .hint(phrase!(
        "Put them alone on a branch named task/{id}, and approve it again.",
        "请把它们单独放到名为 task/{id} 的分支上，再重新通过。"
    )))
}
