//! Tells the PM of a merge whose `setup` or check failed on a restriction of the sandbox. That is no fault of
//! the task's, so its approval stands.

use crate::board::TaskId;
use crate::error::Result;
use crate::phrase::{Phrase, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::restriction::{self, notice_key};
use crate::rules::running::{Notice, RunFact};
use crate::store::journal::CheckResult;
use crate::write;

/// Raises the notice, and returns why the task waits. Returns `None` if no restriction explains the failure.
pub fn report(
    project: &Project,
    snapshot: &Snapshot,
    id: &TaskId,
    failed: &CheckResult,
) -> Result<Option<Phrase>> {
    let (runs, mut restrictions) = (project.journal().ended_runs(), failed.restrictions.clone());
    let harmless =
        runs.iter().filter(|run| run.task.as_ref() == Some(id)).flat_map(|run| &run.harmless_restrictions);
    restrictions.retain(|one| !harmless.clone().any(|known| known.is_same_as(one)));
    let Some(met) = restriction::summary(&restrictions) else { return Ok(None) };
    let why = Phrase::from_fn(|language| {
        let remedies = restriction::remedies(&restrictions, id, language);
        format!("{}\n{remedies}\n$ {}\n{}", met.get(language), failed.command, failed.output)
    });
    let Phrase { english, chinese } = met;
    let text = phrase!("{id} is not merged: {english}", "{id} 未能合并：{chinese}");
    let notice = Notice { key: notice_key(id), text, restrictions, ..Notice::default() };
    write::observe(project, snapshot, RunFact::Notice(notice)).map(|()| Some(why))
}

/// Withdraws the notice of an earlier try, as a new one starts.
pub fn withdraw_notice(project: &Project, snapshot: &Snapshot, id: &TaskId) -> Result<()> {
    write::withdraw_notice(project, snapshot, &notice_key(id))
}
