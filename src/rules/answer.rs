//! A task may end in an answer and no change. The first line of its submission says so.

use super::ledger_state::is_past_rework;
use crate::board::{EntryKind, Task};
use crate::language::Language;

fn opening(language: Language) -> &'static str {
    language.pick("The result is an answer, with no change:", "结果是一个答案，没有任何改动：")
}

pub fn write(answer: &str, language: Language) -> String {
    format!("{}\n{answer}", opening(language))
}

/// Returns the answer that the task was last handed in with, unless it has gone back to work. Anyone can write
/// such an entry, so the caller makes sure that the task has no commits.
pub fn claimed(task: &Task) -> Option<&str> {
    let text = &task.latest(EntryKind::Submission).filter(|_| is_past_rework(task.state))?.text;
    Language::ALL.into_iter().find_map(|language| text.strip_prefix(opening(language))).map(str::trim_start)
}
