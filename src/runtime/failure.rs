//! Tells in full why a task failed, from the records of its runs. The board has only a line of it.

use crate::board::Task;
use crate::language::Language;
use crate::phrase::{Phrase, say, without_repeats};
use crate::printable;
use crate::rules::{CheckedBoard, Duty};
use crate::store::journal::{Run, RunOutcome};

const TRIES_LISTED: usize = 8;

/// Returns why the task's last try failed, unless its work has been delivered since. `runs` are the task's,
/// oldest first.
pub fn last_error<'a>(runs: impl DoubleEndedIterator<Item = &'a Run>) -> Option<&'a Phrase> {
    let endings =
        runs.rev().filter(|run| run.duty != Duty::Coordinator).filter_map(|run| run.ending.as_ref());
    endings.take_while(|ending| **ending != RunOutcome::Delivered).find_map(|ending| match ending {
        RunOutcome::Failed(why) => Some(why),
        _ => None,
    })
}

/// Returns why an open task could not be merged, what was tried since its claim, and its last error.
pub fn report<'a>(
    checked: &CheckedBoard,
    task: &Task,
    runs: impl Iterator<Item = &'a Run>,
) -> Option<Phrase> {
    if task.state.is_closed() {
        return None;
    }
    let runs: Vec<&Run> = runs.filter(|run| run.ending.is_some()).collect();
    let (clash, error) = (checked.clash(task), last_error(runs.iter().copied()));
    let claimed = runs.iter().rposition(|run| run.is_fresh).unwrap_or_default();
    let tries = &runs[claimed.max(runs.len().saturating_sub(TRIES_LISTED))..];
    let lists_tries = !tries.is_empty() && (error.is_some() || checked.escalation(task).is_some());
    let in_language = |language: Language| {
        let tried = tries.iter().map(|run| {
            let model = run.model.as_ref().map(|model| format!(" ({model})")).unwrap_or_default();
            format!("{}{model}: {}", run.role, printable::headline(run.describe_ending().get(language)))
        });
        let tried = without_repeats(tried, language).join("\n");
        let parts = [
            clash.map(str::to_owned),
            lists_tries.then(|| say!(language, "What was tried:\n{tried}", "尝试经过：\n{tried}")),
            error.map(|why| say!(language, "The last error:\n{}", "最后的错误：\n{}", why.get(language))),
        ];
        printable::lines(&parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n"))
    };
    (clash.is_some() || lists_tries).then(|| Phrase::from_fn(in_language))
}
