//! Gives another ID to each of our new tasks whose ID they gave to a different task.

use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Versions;
use super::version::Version;
use crate::board::card::CardKind;
use crate::board::markdown::line_end::whole_lines;
use crate::board::markdown::{Span, span_of};
use crate::board::vocabulary::Key;
use crate::board::{Board, Change, Edit, FilePatch, ID_JOINER, RepoPath, Task, TaskChange, TaskId, id};

/// Each of our tasks that got another ID, with its old ID first. No new ID is also an old one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Renumbering(pub Vec<(TaskId, TaskId)>);

impl Renumbering {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn id(&self, id: &TaskId) -> TaskId {
        self.0.iter().find(|(old, _)| old.is(id.as_str())).map_or(id, |(_, new)| new).clone()
    }

    /// Returns the renumbering that does what this one and then `later` do.
    pub fn then(&self, later: &Self) -> Self {
        let own = self.0.iter().map(|(old, new)| (old.clone(), later.id(new)));
        Self(own.chain(later.0.iter().filter(|(old, _)| self.id(old) == *old).cloned()).collect())
    }

    /// Returns a text or a branch's name with the new IDs in place of the old.
    pub fn text(&self, text: &str) -> String {
        let edits =
            self.0.iter().flat_map(|ids| ids.0.mentions_in(text).map(move |span| edit(text, span, ids)));
        FilePatch::edit(&RepoPath::root(), text.into(), edits.collect()).result()
    }

    /// Returns the path of a task's file, whose name or folder may start with its ID.
    pub fn path(&self, task: &TaskId, file: &RepoPath) -> RepoPath {
        let number = |id: &'_ str| {
            id.trim_start_matches(|letter: char| !letter.is_ascii_digit()).trim_start_matches('0').to_owned()
        };
        let new = self.id(task);
        let renamed = |name: &str| {
            if let Some(span) = task.words_in(name).into_iter().find(|span| span.start == 0) {
                return Some(edit(name, span.clone(), &(task.clone(), new.clone())).new + &name[span.end..]);
            }
            // `007-title.md` and `task-7.md` may both hold the task 7.
            let written = id::of_file(name).filter(|written| number(written) == number(task.as_str()))?;
            let prefix = written.trim_end_matches(|letter: char| letter.is_ascii_digit());
            let width = written.len() - prefix.len();
            Some(format!("{prefix}{:0>width$}{}", number(new.as_str()), &name[written.len()..]))
        };
        let folder = file.parent();
        let in_folder = || Some(folder.parent().join(&renamed(folder.file_name())?).join(file.file_name()));
        renamed(file.file_name()).map(|name| folder.join(&name)).or_else(in_folder).unwrap_or(file.clone())
    }
}

/// An ID that was written in lower case, as in a branch's name, stays so.
fn edit(text: &str, span: Span, (old, new): &(TaskId, TaskId)) -> Edit {
    let written = &text[span.clone()];
    let is_lowered = written != old.as_str() && !written.contains(char::is_uppercase);
    Edit::replace(text, span, if is_lowered { new.as_str().to_lowercase() } else { new.to_string() })
}

/// Renumbers our version. Two new tasks with one ID and one title are the same task.
pub fn make_room(versions: &mut Versions<Version>) -> Renumbering {
    let mut renumbering = Renumbering::default();
    let ours = versions.ours.board.clone();
    for task in ours.tasks.iter().filter(|task| !task.id_is_generated) {
        let found = versions.each(|version| version.board.task(task.id.as_str()));
        let is_taken = found.base.is_none() && found.theirs.is_some_and(|theirs| theirs.title != task.title);
        if is_taken && renumbering.id(&task.id) == task.id {
            let boards = versions.all().map(|version| &version.board);
            let on_boards = boards.iter().flat_map(|board| &board.tasks).map(|task| task.id.as_str());
            let archived = boards.iter().flat_map(|board| &board.sources.archived).map(String::as_str);
            let given = renumbering.0.iter().map(|(_, new)| new.as_str());
            let new = id::after(task.id.as_str(), on_boards.chain(archived).chain(given));
            renumbering.0.push((task.id.clone(), new));
        }
    }
    if renumbering.is_empty() {
        return renumbering;
    }
    let patches =
        versions.ours.paths().into_iter().filter_map(|file| rewritten(versions, &file, &renumbering));
    let patches: Vec<FilePatch> = patches.filter(|patch| !patch.changes_nothing()).collect();
    versions.ours.apply(&patches);
    // A range, or a number alone, names a task without its ID.
    for Task { id, depends_on, .. } in ours.tasks.iter().filter(|task| !task.depends_on.is_empty()) {
        let id = renumbering.id(id);
        let wanted: Vec<TaskId> = depends_on.iter().map(|id| renumbering.id(id)).collect();
        if versions.ours.board.task(id.as_str()).is_some_and(|task| task.depends_on != wanted) {
            versions
                .ours
                .change(&Change::Task(id, TaskChange { depends_on: Some(wanted), ..TaskChange::default() }));
        }
    }
    versions.ours.find_keys(&versions.base.board);
    renumbering
}

/// Returns the IDs as `file` writes them. On a board of several files, a plain ID means the file's own task.
fn as_written(board: &Board, file: &RepoPath, (old, new): &(TaskId, TaskId)) -> Option<(TaskId, TaskId)> {
    if board.task(old.as_str()).is_some_and(|task| task.place.file == *file) {
        return Some((board.id_in_file(old, file).into(), board.id_in_file(new, file).into()));
    }
    let is_other_task = board.task_lists().any(|list| list == file) && !old.as_str().contains(ID_JOINER);
    (!is_other_task).then(|| (old.clone(), new.clone()))
}

/// Replaces the old IDs in the lines that our side wrote.
fn rewritten(versions: &Versions<Version>, file: &RepoPath, renumbering: &Renumbering) -> Option<FilePatch> {
    let text: Arc<str> = versions.ours.text(file)?;
    let base = versions.base.text(file).unwrap_or_default();
    let old_lines: HashSet<&str> = whole_lines(&base).map(str::trim).collect();
    let cards = versions.ours.board.page(file).map_or(&[][..], |page| &page.cards);
    let (mut edits, mut path) = (Vec::new(), file.clone());
    let written: Vec<_> =
        renumbering.0.iter().filter_map(|ids| as_written(&versions.ours.board, file, ids)).collect();
    for ids @ (old, _) in &written {
        let lines = whole_lines(&text).filter(|line| !old_lines.contains(line.trim()));
        let moved = |part: &str, span: Span| {
            let start = span_of(&text, part).start;
            start + span.start..start + span.end
        };
        let mut spans: Vec<Span> =
            lines.flat_map(|line| old.mentions_in(line).map(move |span| moved(line, span))).collect();
        // Where the reader found the ID, even a bare number is one.
        for card in cards.iter().filter(|card| card.task.id.is(old.as_str())) {
            let place = &text[card.field(Key::Id).map_or(card.head.clone(), |field| field.value.clone())];
            spans.extend(old.words_in(place).into_iter().take(1).map(|span| moved(place, span)));
            if card.kind == CardKind::File {
                path = renumbering.path(old, file);
            }
        }
        spans.sort_by_key(|span| span.start);
        spans.dedup();
        edits.extend(spans.into_iter().map(|span| edit(&text, span, ids)));
    }
    edits.sort_by_key(|edit| edit.at);
    edits.dedup_by(|later, earlier| later.at < earlier.at + earlier.old.len());
    Some(FilePatch::edit(file, text.clone(), edits).moved_to(&path))
}
