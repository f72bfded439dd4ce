//! Makes in a scratch worktree what the target would be with a task merged, whether or not that is approved.

use super::admit::{self, Route};
use super::combine;
use crate::board::Task;
use crate::error::{Error, Result};
use crate::history::Work;
use crate::phrase::{listed, phrase};
use crate::project::{Project, Snapshot};
use crate::runtime::worktree::Worktree;

/// `scratch` is at the target. Returns `false` if the task adds nothing to it.
pub fn merge_into_scratch(
    project: &Project,
    snapshot: &Snapshot,
    task: &Task,
    work: &Work,
    scratch: &Worktree,
) -> Result<bool> {
    let (base, id, target) = (scratch.tip()?, &task.id, &work.target.name);
    if work.commits().next().is_none() {
        return Ok(false);
    }
    let conflicts = match admit::route(project, snapshot, task, work, &base)? {
        Route::AlreadyThere => return Ok(false),
        Route::Merge(tip) => combine::begin(scratch, snapshot, &tip, &base)?,
        // The task runs only with the work that it stands on.
        Route::Copy(span)
            if snapshot.stands_on(task).next().is_some()
                && let Some(start) = project.repository.merge_base(&base, &span.tip) =>
        {
            combine::apply(scratch, snapshot, &crate::history::Span { base: start, ..span }, &base)?
        }
        Route::Copy(span) => combine::apply(scratch, snapshot, &span, &base)?,
    };
    if conflicts.is_empty() {
        return combine::conclude(scratch, &format!("Try {id}")).map(|_| true);
    }
    let files = listed(conflicts);
    Err(Error::failed(phrase!("{id} conflicts with {target} in {files}", "{id} 与 {target} 冲突：{files}"))
        .hint(phrase!(
            "Reject it and ask its agent to merge {target}, or resolve the conflict on its branch.",
            "请打回并让它的 agent 合并 {target}，或在它的分支上解决冲突。"
        )))
}
