//! The note that ties a task to the issue that it was imported from.
//!
//! A note travels with the board, stays with a task that is done or renumbered, and is text in every shape.

use std::collections::BTreeSet;

use crate::board::{Board, Entry, EntryKind, Task};
use crate::language::Language;

/// The note is not the PM's, since anyone may have written the issue.
const AUTHOR: &str = "import";
const OPENINGS: [&str; 2] = ["Imported from ", "导入自 "];

/// The note has no time, so that two clones that import one issue write the same lines.
pub fn note(url: &str, text: &str, language: Language) -> Entry {
    let text = format!("{}{url}\n\n{text}", language.pick(OPENINGS[0], OPENINGS[1]));
    Entry { kind: EntryKind::Note, by: Some(AUTHOR.into()), at: None, text: text.trim_end().to_owned() }
}

/// Returns the address of the issue that the task came from.
pub fn issue_of(task: &Task) -> Option<&str> {
    let is_ours = |entry: &&Entry| entry.by.as_ref().is_some_and(|by| by.as_str() == AUTHOR);
    let text = &task.history.iter().find(is_ours)?.text;
    OPENINGS.iter().find_map(|opening| text.strip_prefix(opening))?.split_whitespace().next()
}

/// Returns the addresses of the issues that the board's tasks came from, in lower case.
pub fn issues_on(board: &Board) -> BTreeSet<String> {
    board.tasks.iter().filter_map(issue_of).map(str::to_lowercase).collect()
}
