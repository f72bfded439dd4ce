//! Boards held in memory, and the promises that every change has to keep.

mod changes;
mod discovery;
mod edits;
mod kinds;
mod limits;
mod merging;
mod odd_input;
mod problems;
mod rereading;
mod samples;
mod stops;
mod taught;
mod wording;
mod writing;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::*;

#[derive(Clone, Debug, Default, PartialEq)]
struct MemoryTree(BTreeMap<RepoPath, Arc<str>>);

impl Tree for MemoryTree {
    fn entries(&self, folder: &RepoPath) -> Vec<TreeEntry> {
        let below = self.0.keys().filter(|file| file.is_within(folder) && *file != folder);
        let entry = |file: &RepoPath| {
            let rest = file.as_str()[folder.as_str().len()..].trim_start_matches('/');
            TreeEntry { name: rest.split('/').next().unwrap().to_owned(), is_folder: rest.contains('/') }
        };
        let mut entries: Vec<TreeEntry> = below.map(entry).collect();
        entries.dedup();
        entries
    }

    fn read(&self, file: &RepoPath) -> Result<Option<Arc<str>>, ReadError> {
        Ok(self.0.get(file).cloned())
    }
}

fn samples_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/boards")
}

fn sample_names() -> Vec<String> {
    let names = samples_folder().read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    names.map(|name| name.into_string().unwrap()).filter(|name| !name.contains('.')).collect()
}

impl MemoryTree {
    fn of(files: &[(&str, &str)]) -> Self {
        Self(files.iter().map(|(path, text)| ((*path).into(), (*text).into())).collect())
    }

    fn page(text: &str) -> Self {
        Self::of(&[("TASKS.md", text)])
    }

    fn sample(name: &str) -> Self {
        let root = samples_folder().join(name);
        let (mut files, mut pending) = (BTreeMap::new(), vec![root.clone()]);
        while let Some(path) = pending.pop() {
            if let Ok(entries) = path.read_dir() {
                pending.extend(entries.map(|entry| entry.unwrap().path()));
            } else {
                let name = path.strip_prefix(&root).unwrap().to_str().unwrap();
                files.insert(name.into(), std::fs::read_to_string(&path).unwrap().into());
            }
        }
        Self(files)
    }

    fn text(&self, file: &str) -> &str {
        &self.0[&file.into()]
    }

    fn board(&self) -> Board {
        let [location] = <[Location; 1]>::try_from(discover(self, &ReadingRules::default())).unwrap();
        Board::read(self, &location, &ReadingRules::default()).unwrap()
    }

    fn with(&self, patch: &[FilePatch]) -> Self {
        let mut files = self.0.clone();
        for file in patch {
            let old = file.from.as_ref().and_then(|from| files.remove(from));
            assert_eq!(old.unwrap_or_default(), file.base);
            if let Some(to) = &file.to {
                assert!(files.insert(to.clone(), file.result().into()).is_none(), "{to} is overwritten");
            }
        }
        Self(files)
    }

    /// Makes the change, and checks that it reads back, keeps to its task's bytes and undoes exactly.
    fn changed(&self, change: &Change) -> Self {
        let before = self.board();
        let planned = before.plan(change);
        assert!(planned.is_ok(), "{change:?}\nis refused with {planned:?} on\n{}", self.shown());
        let patch = planned.unwrap();
        let files = self.with(&patch);
        let after = Board::read(&files, &before.location, &ReadingRules::default()).unwrap();
        let context = format!("{change:?}\nturned\n{}\ninto\n{}", self.shown(), files.shown());

        let id = match change {
            Change::Task(id, _) | Change::Edit(id, _) => id,
            Change::Add(_) => {
                &after.tasks.iter().find(|new| before.task(new.id.as_str()).is_none()).unwrap().id
            }
        };
        assert!(reads_back(after.task(id.as_str()).unwrap(), change), "{context}");
        assert_eq!(after.tasks.len(), before.tasks.len() + usize::from(matches!(change, Change::Add(_))));
        for old in before.tasks.iter().filter(|task| task.id != *id) {
            assert_eq!(summary(old), summary(after.task(old.id.as_str()).unwrap()), "{context}");
        }
        assert!(patch.iter().all(|file| keeps_other_lines(&before, id, file)), "{context}");
        assert_eq!(after.stops.len(), before.stops.len(), "{context}");
        let undo: Patch = patch.iter().rev().map(FilePatch::inverted).collect();
        assert_eq!(files.with(&undo), *self);
        files
    }

    fn shown(&self) -> String {
        self.0.iter().map(|(file, text)| format!("--- {file}\n{text}\n")).collect()
    }
}

fn reads_back(task: &Task, change: &Change) -> bool {
    match change {
        Change::Task(_, change) => {
            change.state.is_none_or(|state| state == task.state)
                && change.owner.as_ref().is_none_or(|owner| *owner == task.owner)
                && change.files.as_ref().is_none_or(|files| *files == task.files)
                && change.depends_on.as_ref().is_none_or(|ids| *ids == task.depends_on)
                && change.entry.as_ref().is_none_or(|entry| task.history.contains(entry))
        }
        Change::Edit(..) => panic!("`edited` checks an edit"),
        Change::Add(new) => {
            (&new.title, new.state, &new.owner) == (&task.title, task.state, &task.owner)
                && (&new.depends_on, &new.files) == (&task.depends_on, &task.files)
                && new.criteria.iter().eq(task.criteria.iter().map(|criterion| &criterion.text))
        }
    }
}

/// Whether the BOM, the kind of line end, and every line outside the task are still there, in
/// order.
fn keeps_other_lines(board: &Board, id: &TaskId, patch: &FilePatch) -> bool {
    let Some(page) = patch.from.as_ref().and_then(|file| board.page(file)) else { return true };
    // In a grid, tasks share their rows.
    let has_grid = page.cards.iter().any(|card| matches!(card.kind, card::CardKind::Cell(_)));
    let card_indices = board.position(id.as_str()).into_iter().flat_map(|at| &board.card_indices[at]);
    let cards = card_indices.map(|index| board.card_at(*index)).filter(|(other, _)| other.file == page.file);
    let own: Vec<_> = cards.map(|(_, card)| card.lines.clone()).collect();
    let (old, new) = (&*patch.base, patch.result());
    let lines = old
        .trim_start_matches('\u{feff}')
        .lines()
        .enumerate()
        .filter(|(_, line)| !(has_grid && line.starts_with('|')));
    let mut others = lines.filter(|(at, line)| {
        !own.iter().any(|lines| lines.contains(at)) && !["", "---"].contains(&line.trim())
    });
    let mut now = new.trim_start_matches('\u{feff}').lines();
    others.all(|(_, line)| now.any(|kept| kept == line))
        && old.starts_with('\u{feff}') == new.starts_with('\u{feff}')
        && (!old.contains("\r\n") || new.matches('\n').count() == new.matches("\r\n").count())
}

/// Describes a task as `state ID title @owner <- dependencies`, with `-` for a generated ID.
fn summary(task: &Task) -> String {
    let id = if task.id_is_generated { "-" } else { task.id.as_str() };
    let mut line = format!("{} {id} {}", task.state.key(), task.title);
    line.extend(task.owner.iter().map(|owner| format!(" @{owner}")));
    line.extend(task.depends_on.iter().map(|id| format!(" <- {id}")));
    line
}

fn to_state(id: impl Into<TaskId>, state: State) -> Change {
    Change::Task(id.into(), TaskChange { state: Some(state), ..TaskChange::default() })
}

fn rejection(id: impl Into<TaskId>, reason: &str) -> Change {
    let at = Some("2026-03-02 10:00".to_owned());
    let entry = Entry { kind: EntryKind::Review, by: Some(RoleName::pm()), at, text: reason.to_owned() };
    let change = TaskChange { state: Some(State::Rejected), entry: Some(entry), ..TaskChange::default() };
    Change::Task(id.into(), change)
}

fn new_task(board: &Board, title: &str) -> NewTask {
    NewTask { id: board.next_id(), title: title.to_owned(), state: State::Ready, ..NewTask::default() }
}
