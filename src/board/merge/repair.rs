//! Edits the merged text until it reads as it should, and keeps on each task the words that found no place.

use std::collections::{BTreeSet, HashSet};

use super::version::{TaskKey, Version};
use super::wanted::Wanted;
use super::{Versions, card, page};
use crate::board::edit::Wording;
use crate::board::markdown::outline::after_bullet;
use crate::board::stop::WITH_THE_TEAM;
use crate::board::vocabulary::{Group, Key, Meanings};
use crate::board::{
    Change, Edit, Entry, EntryKind, FilePatch, NewTask, ProblemKind, RoleName, Task, TaskChange, TaskEdit,
    TaskId,
};

pub fn repair(
    result: &mut Version,
    versions: &Versions<Version>,
    wanted: &Wanted,
    new_stops: &[Option<RoleName>],
) {
    let changed = || wanted.0.iter().filter(|(_, wanted)| wanted.is_changed);
    // Every task is there before any is made to depend on another.
    for (key, wanted) in changed() {
        put_on_board(result, versions.each(|version| version.task(key)), &wanted.task);
    }
    for (key, wanted) in changed() {
        set_fields(result, &wanted.task);
        add_entries(result, &wanted.task);
        keep_words(result, versions, key, &wanted.task.id);
    }
    keep_stops(result, versions, new_stops);
    advance_counter(result);
}

/// Gives the task its title, and with that its ID if it has a generated one. A missing task is added.
fn put_on_board(result: &mut Version, found: Versions<Option<&Task>>, wanted: &Task) {
    let ids = [Some(wanted), found.theirs, found.ours];
    match ids.into_iter().flatten().find_map(|task| result.board.task(task.id.as_str())) {
        Some(task) if task.title == wanted.title => {}
        Some(task) => {
            let edit = TaskEdit { title: Some(wanted.title.clone()), ..TaskEdit::default() };
            result.change(&Change::Edit(task.id.clone(), edit));
        }
        None => {
            result.change(&Change::Add(NewTask {
                id: Some(wanted.id.clone()).filter(|_| !wanted.id_is_generated),
                title: wanted.title.clone(),
                state: wanted.state,
                context: wanted.context.clone(),
                exclusive: wanted.exclusive,
                ..NewTask::default()
            }));
        }
    }
}

/// Each field is set by itself, so that one that the board cannot hold does not hold back the rest.
fn set_fields(result: &mut Version, wanted: &Task) {
    let (id, Some(now)) = (&wanted.id, result.board.task(wanted.id.as_str())) else { return };
    let texts = |task: &Task| -> Vec<String> { task.criteria.iter().map(|item| item.text.clone()).collect() };
    let is_split = result.board.problems.iter().any(|problem| {
        matches!(problem.kind, ProblemKind::TwoStatuses { .. }) && problem.task.as_ref() == Some(id)
    });
    // A generated ID changes with its task's title, and the text that names the task is left as it is.
    let mut dependencies = wanted.depends_on.clone();
    dependencies.retain(|id| result.board.task(id.as_str()).is_some() || now.depends_on.contains(id));
    let mut changes = Vec::new();
    let mut edit =
        |differs: bool, edit: TaskEdit| changes.extend(differs.then(|| Change::Edit(id.clone(), edit)));
    let nothing = TaskEdit::default;
    edit(now.owner != wanted.owner, TaskEdit { owner: Some(wanted.owner.clone()), ..nothing() });
    edit(now.priority != wanted.priority, TaskEdit { priority: Some(wanted.priority), ..nothing() });
    edit(now.files != wanted.files, TaskEdit { files: Some(wanted.files.clone()), ..nothing() });
    edit(
        !have_same_items(&now.depends_on, &dependencies),
        TaskEdit { depends_on: Some(dependencies.clone()), ..nothing() },
    );
    edit(
        !have_same_items(&texts(now), &texts(wanted)),
        TaskEdit { criteria: Some(texts(wanted)), ..nothing() },
    );
    if now.branch != wanted.branch {
        changes.push(Change::Task(
            id.clone(),
            TaskChange { branch: wanted.branch.clone(), ..TaskChange::default() },
        ));
    }
    if now.state != wanted.state || is_split {
        let spelling = (wanted.remark.is_some() || is_split).then(|| wanted.status_text.clone());
        changes.push(Change::Task(
            id.clone(),
            TaskChange { state: Some(wanted.state), spelling, ..TaskChange::default() },
        ));
    }
    for change in &changes {
        result.change(change);
    }
}

fn have_same_items<T: Ord>(one: &[T], other: &[T]) -> bool {
    BTreeSet::from_iter(one) == BTreeSet::from_iter(other)
}

fn add_entries(result: &mut Version, wanted: &Task) {
    for entry in &wanted.history {
        let holds_it = |written: &Entry| {
            (written.kind, &written.by, &written.at) == (entry.kind, &entry.by, &entry.at)
                && written.text.contains(&entry.text)
        };
        if !result.board.task(wanted.id.as_str()).is_some_and(|task| task.history.iter().any(holds_it)) {
            add_entry(result, &wanted.id, entry.clone());
        }
    }
}

/// If the editor cannot put the entry on its task, its text is quoted at the end of a file.
fn add_entry(result: &mut Version, id: &TaskId, entry: Entry) {
    let text = entry.text.clone();
    if result.change(&Change::Task(id.clone(), TaskChange { entry: Some(entry), ..TaskChange::default() })) {
        return;
    }
    let board = &result.board;
    let file = board.task(id.as_str()).map(|task| &task.place.file).or(board.files().next());
    let Some((file, old)) = file.and_then(|file| Some((file, board.text(file)?))) else { return };
    let new = page::with_quote(old, format!("{id}: {text}").lines());
    result.apply(FilePatch::between(file, Some(old.clone()), Some(&new)).as_slice());
}

/// Notes on the task each value and each piece of a line that a side wrote and the result lacks.
fn keep_words(result: &mut Version, versions: &Versions<Version>, key: &TaskKey, id: &TaskId) {
    let wording = Wording::of(&result.board);
    let tasks = versions.each(|version| version.task(key));
    let texts = versions.each(|version| version.words_of(version.task(key)));
    let now = result.board.task(id.as_str());
    let mut lost: Vec<String> = Vec::new();
    for field in [Key::Title, Key::Owner, Key::Priority, Key::Branch, Key::Files] {
        let values = tasks.map(|task| task.and_then(|task| value(task, field)));
        let is_lost = values.ours != values.base && values.ours != now.and_then(|task| value(task, field));
        let label = wording.word(Group::Field(field));
        lost.extend(values.ours.filter(|_| is_lost).map(|value| format!("{label} “{value}”")));
    }
    // A state that gave way is no loss, unless it came with a remark.
    let states = tasks.all().into_iter().flatten().map(|task| match &task.remark {
        Some(remark) => task.status_text.replace(remark, ""),
        None => task.status_text.clone(),
    });
    let entries = now.iter().flat_map(|task| &task.history).map(|entry| entry.text.clone());
    let written = [result.words_of(now), texts.base.clone(), "br helmroom".to_owned()];
    let written = written.into_iter().chain(states).chain(entries).chain(lost.clone());
    let mut known: HashSet<String> = written.flat_map(|text| words(&text)).collect();
    known.extend(tasks.all().into_iter().flatten().flat_map(|task| words(task.state.key())));
    for line in texts.theirs.lines().chain(texts.ours.lines()).map(str::trim) {
        for piece in card::pieces(after_bullet(line).unwrap_or(line)) {
            let count = known.len();
            known.extend(words(piece));
            lost.extend((known.len() > count).then(|| piece.trim_matches([' ', '|']).to_owned()));
        }
    }
    if !lost.is_empty() {
        let opening = wording.pick(
            "Changed in two clones at once. The other version had",
            "两个克隆同时作了修改，另一个版本是",
        );
        let text = format!("{opening} {}", lost.join(" · "));
        add_entry(result, id, Entry { kind: EntryKind::Note, by: None, at: None, text });
    }
}

fn value(task: &Task, field: Key) -> Option<String> {
    match field {
        Key::Title => Some(task.title.clone()),
        Key::Owner => task.owner.as_ref().map(ToString::to_string),
        Key::Priority => task.priority.map(|priority| format!("P{priority}")),
        Key::Branch => task.branch.clone(),
        _ => (!task.files.is_empty()).then(|| task.files.join(", ")),
    }
}

fn words(text: &str) -> Vec<String> {
    // A single letter is most often the mark in a box.
    let is_word = |word: &&str| word.len() > 1 || word.starts_with(|first: char| first.is_ascii_digit());
    // The sides may have labelled the status in different words.
    let is_label = |word: &str| matches!(Meanings::of(word).key(), Some(Key::Status | Key::Labels));
    text.split(|letter: char| !letter.is_alphanumeric())
        .filter(is_word)
        .filter(|word| !is_label(word))
        .map(str::to_lowercase)
        .collect()
}

/// A stop is lifted only if one side lifted it and the other did not set it anew.
fn keep_stops(result: &mut Version, versions: &Versions<Version>, new_stops: &[Option<RoleName>]) {
    let stopped = |version: &Version| -> BTreeSet<Option<RoleName>> {
        let own = version.board.stops.iter().filter(|stop| stop.value != WITH_THE_TEAM);
        own.map(|stop| stop.role.clone()).collect()
    };
    let stops = versions.each(stopped);
    for role in stops.ours.union(&stops.theirs) {
        let is_lifted = stops.base.contains(role) && stops.ours.contains(role) != stops.theirs.contains(role);
        if (!is_lifted || new_stops.contains(role)) && !stopped(result).contains(role) {
            result.apply(&result.board.plan_stop(role.as_ref()));
        }
    }
}

/// The board's own tool takes its next ID from a counter, which has to pass a renumbered task.
fn advance_counter(result: &mut Version) {
    let (Some(tool), Some(next)) = (&result.board.sources.tool, result.board.next_id()) else { return };
    let Some((span, counter)) = tool.counter.clone() else { return };
    if next.as_str().parse().is_ok_and(|next: u64| next > counter) {
        let edit = Edit::replace(&tool.text, span, next.as_str());
        result.apply(&[FilePatch::edit(&tool.file, tool.text.clone(), vec![edit])]);
    }
}
