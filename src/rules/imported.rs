//! The note that ties a task to the issue that it was imported from.
//!
//! A note travels with the board, stays with a task that is done or renumbered, and is text in every shape.

use crate::board::{Entry, EntryKind, Task};
use crate::language::Language;

/// The note is not the PM's, since anyone may have written the issue.
const AUTHOR: &str = "import";
const OPENINGS: [&str; 2] = ["Imported from ", "导入自 "];

pub fn note(url: &str, text: &str, language: Language, at: String) -> Entry {
    let text = format!("{}{url}\n\n{text}", language.pick(OPENINGS[0], OPENINGS[1]));
    Entry { kind: EntryKind::Note, by: Some(AUTHOR.into()), at: Some(at), text: text.trim_end().to_owned() }
}

/// Returns the address of the issue that the task came from.
pub fn issue_of(task: &Task) -> Option<&str> {
    let is_ours = |entry: &&Entry| entry.by.as_ref().is_some_and(|by| by.as_str() == AUTHOR);
    let text = &task.history.iter().find(is_ours)?.text;
    OPENINGS.iter().find_map(|opening| text.strip_prefix(opening))?.split_whitespace().next()
}
