//! Tells an agent that its task's work was rolled back, and why.

use super::{Page, quoted};
use crate::board::Task;
use crate::error::Result;
use crate::git::{Commit, LogQuery, Trailer};
use crate::history;
use crate::project::{Project, Snapshot};
use crate::rules::Action;

/// The reason is taken from the rollback's commit, which has it whatever the shape of the board.
pub(super) fn write_rollback(
    project: &Project,
    page: &mut Page,
    snapshot: &Snapshot,
    task: &Task,
) -> Result<()> {
    let reason = match snapshot.pull_record(&task.id).and_then(|record| record.standing_revert.as_ref()) {
        // A forge may have given the commit another message.
        Some(revert) => Some(revert.reason.clone().unwrap_or_default()),
        None => standing_rollback(project, snapshot, task)?.map(|commit| reason_in(&commit)),
    };
    let Some(reason) = reason else { return Ok(()) };
    let language = page.language;
    let what = language.pick(
        "This task's work was merged, and the PM rolled it back. It is on the task's branch again, and must not come back unchanged.",
        "此任务的改动曾被合并，之后被 PM 回滚。改动已放回任务分支，不要原样再次提交。",
    );
    let why = if reason.is_empty() {
        language
            .pick(
                "The PM gave no reason. Ask, unless the task shows it.",
                "PM 没有写明理由。若任务中看不出来，请提问。",
            )
            .to_owned()
    } else {
        quoted(language.pick("The PM's reason:", "PM 的理由："), "text", &reason)
    };
    page.section("Why it was rolled back", "回滚的理由", format!("{what}\n\n{why}"));
    Ok(())
}

fn reason_in(commit: &Commit) -> String {
    let quoted_lines = commit.message.lines().filter_map(|line| line.strip_prefix('>'));
    quoted_lines.map(|line| line.strip_prefix(' ').unwrap_or(line)).collect::<Vec<_>>().join("\n")
}

/// Returns the task's latest rollback, unless the task has been merged again since.
fn standing_rollback(project: &Project, snapshot: &Snapshot, task: &Task) -> Result<Option<Commit>> {
    if snapshot.ledger_state.tasks.get(&task.id).is_none_or(|known| known.restored.is_none()) {
        return Ok(None);
    }
    let Some(tip) = history::target_of(project, snapshot)?.tip else { return Ok(None) };
    let is = |commit: &Commit, action: Action| commit.trailer(Trailer::Action) == Some(&action.key());
    let query = LogQuery { containing: vec![Trailer::Task.line(&task.id)], ..LogQuery::up_to(&tip) };
    let latest = project.repository.log(&query)?.into_iter().find(|commit| {
        commit.trailer(Trailer::Task) == Some(task.id.as_str())
            && [Action::Rollback, Action::Merge, Action::Complete].iter().any(|action| is(commit, *action))
    });
    Ok(latest.filter(|commit| is(commit, Action::Rollback)))
}
