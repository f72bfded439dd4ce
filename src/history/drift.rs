//! Finds context that changed after its task was claimed.

use super::{PastBoards, Work};
use crate::board::{RepoPath, State, Task, TaskId};
use crate::error::Result;
use crate::git::{Commit, FileChange, FileDiff, LogQuery, ObjectId, Trailer};
use crate::phrase::{Phrase, phrase};
use crate::project::{Project, Snapshot, context};
use crate::rules::Action;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Drift {
    pub task: TaskId,
    /// The context's reference, as the task writes it.
    pub reference: String,
    pub diff: FileDiff,
}

impl Drift {
    pub fn describe(&self) -> Phrase {
        let Self { task, reference, .. } = self;
        phrase!(
            "{task}: {reference} changed after the task was claimed",
            "{task}：{reference} 在任务领取之后有改动"
        )
    }
}

const CHANGES_SEARCHED: usize = 50;

fn is_under_way(task: &Task) -> bool {
    matches!(task.state, State::InProgress | State::Rejected) || task.state.is_handed_in()
}

pub fn drifts_in(
    project: &Project,
    snapshot: &Snapshot,
    past: &mut PastBoards,
    task: &Task,
    work: &Work,
) -> Result<Vec<Drift>> {
    let tree = project.tree()?;
    let recorded = snapshot.ledger_state.tasks.get(&task.id).and_then(|known| known.basis.as_ref());
    let mut drifts = Vec::new();
    for reference in task.context.iter().filter(|_| is_under_way(task)) {
        let now = context::excerpt(&*tree, task, reference);
        // A file that the task itself changed is its output, so that change is no drift.
        let is_changed_here = work
            .steps
            .iter()
            .flat_map(|step| &step.code)
            .flat_map(FileChange::paths)
            .any(|path| *path == now.file);
        if is_changed_here
            && work.outside_target(&project.repository)?.is_empty()
            && is_last_changed_by(project, work, &now.file)?
        {
            continue;
        }
        let then = match recorded.and_then(|basis| basis.get(reference)) {
            Some(text) => text.clone(),
            None => match claimed_at(project, past, task, &now.file)? {
                Some(commit) => context::excerpt(&past.tree(&commit), task, reference).text,
                None => continue,
            },
        };
        let [then, text] = [then, now.text].map(|text| text.unwrap_or_default().replace("\r\n", "\n"));
        if then.trim_end() != text.trim_end() {
            let diff = FileDiff::of_texts(&now.file, &then, &text);
            drifts.push(Drift { task: task.id.clone(), reference: reference.clone(), diff });
        }
    }
    Ok(drifts)
}

fn is_last_changed_by(project: &Project, work: &Work, file: &RepoPath) -> Result<bool> {
    let last = project.repository.log(&LogQuery {
        paths: vec![file.clone()],
        limit: Some(1),
        ..LogQuery::default()
    })?;
    Ok(last.iter().all(|commit| work.ids().contains(&commit.id)))
}

/// For a claim made by hand, returns a commit at which `file` was as the claim found it. Returns
/// `None` if the claim is not committed, since its time is then unknown.
fn claimed_at(
    project: &Project,
    past: &mut PastBoards,
    task: &Task,
    file: &RepoPath,
) -> Result<Option<ObjectId>> {
    let Some(head) = project.repository.head() else { return Ok(None) };
    if let Some(tip) = project.board_head().filter(|tip| *tip != head) {
        let Some(claim) = claim_on_branch(project, past, task, &tip)? else { return Ok(None) };
        let is_boards = project.store.board_branch().is_some_and(|branch| branch.scope.holds(file));
        return Ok(if is_boards { Some(claim.id) } else { project.repository.commit_at(&head, claim.time) });
    }
    let query =
        LogQuery { paths: vec![file.clone()], limit: Some(CHANGES_SEARCHED), ..LogQuery::up_to(&head) };
    let before_changes =
        project.repository.log(&query)?.into_iter().filter_map(|commit| commit.parents.into_iter().next());
    let was_under_way = |commit: &ObjectId| {
        past.at(commit).is_some_and(|board| board.task(task.id.as_str()).is_some_and(is_under_way))
    };
    match [head.clone()].into_iter().chain(before_changes).take_while(was_under_way).last() {
        Some(claim) if claim != head => Ok(acknowledged_at(project, task, &claim, &head)?.or(Some(claim))),
        claim => Ok(claim),
    }
}

/// Returns the commit of the board's own branch that claimed the task, or last acknowledged its context.
fn claim_on_branch(
    project: &Project,
    past: &mut PastBoards,
    task: &Task,
    tip: &ObjectId,
) -> Result<Option<Commit>> {
    let query = LogQuery { limit: Some(CHANGES_SEARCHED), ..LogQuery::up_to(tip) };
    let was_under_way = |commit: &Commit| {
        past.at(&commit.id).is_some_and(|board| board.task(task.id.as_str()).is_some_and(is_under_way))
    };
    let Some(claim) = project.repository.log(&query)?.into_iter().take_while(was_under_way).last() else {
        return Ok(None);
    };
    let acknowledged = acknowledged_at(project, task, &claim.id, tip)?;
    Ok(project.repository.commits(acknowledged.as_slice())?.pop().or(Some(claim)))
}

/// Returns the latest commit that acknowledged the task's context. A clone has no ledger, and
/// learns of an `ack` only from its commit.
fn acknowledged_at(
    project: &Project,
    task: &Task,
    from: &ObjectId,
    to: &ObjectId,
) -> Result<Option<ObjectId>> {
    let containing = vec![Trailer::Action.line(Action::Acknowledge.key())];
    let commits = project.repository.log(&LogQuery { containing, ..LogQuery::between(from, to) })?;
    let own = commits.into_iter().find(|commit| commit.trailer(Trailer::Task) == Some(task.id.as_str()));
    Ok(own.map(|commit| commit.id))
}
