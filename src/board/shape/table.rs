//! Boards with a table row per task.

use unicode_width::UnicodeWidthStr;

use super::header::Header;
use super::walk::{Scope, Topic};
use super::{Found, Syntax};
use crate::board::card::{CardKind, CardParts, PageSource};
use crate::board::edit::{EditTarget, PageEditor, Value};
use crate::board::markdown::body::{Body, cell_value, is_aligned};
use crate::board::markdown::field::{Field, Form, labelled};
use crate::board::markdown::history;
use crate::board::markdown::inline::{cell_lines, for_cell, from_cell};
use crate::board::markdown::outline::{Declared, Kind, Outline, cells, row_cells};
use crate::board::vocabulary::{Group, Key, Meanings, says_nothing};
use crate::board::{Edit, Entry, PassReason, State, id};

/// What a column holds is judged from this many rows.
const SAMPLE: usize = 20;
const MOST_COLUMNS: usize = 64;

pub struct Table<'t> {
    header: usize,
    end: usize,
    labels: Vec<&'t str>,
    keys: Vec<Option<Key>>,
    is_about_tasks: bool,
    pub is_about_other_things: bool,
    is_overview: bool,
    is_described: bool,
}

impl<'t> Table<'t> {
    pub fn at(source: PageSource<'_, 't>, header: usize) -> Self {
        let outline = source.outline;
        let labels: Vec<&str> = cells(outline.lines[header].content).into_iter().take(MOST_COLUMNS).collect();
        let end = end_of(outline, header);
        let by_rows_of = |at: usize| {
            let rows =
                outline.lines[at + 1..end_of(outline, at)].iter().filter(|line| line.kind == Kind::Row);
            let sample: Vec<_> = rows.take(SAMPLE).map(|row| row_cells(row.content, labels.len())).collect();
            Header::read(&labels, &sample, source.lexicon, outline.declared(header) == Declared::Task)
        };
        // A few odd rows may hide the column of statuses, which a neighbour with the same header shows.
        let is_header = |at: &usize| outline.lines[*at].kind == Kind::Header;
        let like_neighbour = || {
            let neighbours = [(0..header).rfind(is_header), (end..outline.lines.len()).find(is_header)];
            let is_alike = |at: &usize| {
                cells(outline.lines[*at].content)
                    .into_iter()
                    .map(str::trim)
                    .eq(labels.iter().map(|it| it.trim()))
            };
            neighbours.into_iter().flatten().filter(is_alike).map(by_rows_of).find(|it| it.has(Key::Status))
        };
        let own = by_rows_of(header);
        let Header { keys, is_about_tasks, is_about_other_things, is_overview, is_described } =
            if own.has(Key::Status) { own } else { like_neighbour().unwrap_or(own) };
        Self { header, end, labels, keys, is_about_tasks, is_about_other_things, is_overview, is_described }
    }

    pub fn column(&self, key: Key) -> Option<usize> {
        self.keys.iter().position(|other| *other == Some(key))
    }

    fn lists_tasks(&self, is_in_column: bool) -> bool {
        self.is_about_tasks && (self.column(Key::Status).is_some() || is_in_column)
    }

    /// Writes a row in the style of the table's last line, with what `cell` gives for each column.
    pub fn row(&self, outline: &Outline, cell: impl Fn(usize, Option<Key>) -> String) -> String {
        let model = if self.end > self.header + 2 { self.end - 1 } else { self.header };
        let (line, is_aligned) = (&outline.lines[model], is_aligned(outline, self.header, model));
        let pad = if line.content.contains(" |") { " " } else { "" };
        let written = self.labels.iter().zip(&self.keys).enumerate().map(|(at, (label, key))| {
            let value = cell(at, *key);
            let room =
                if is_aligned { label.width().saturating_sub(value.width() + 2 * pad.len()) } else { 0 };
            let after = if value.ends_with('\\') {
                " "
            } else if value.is_empty() && !is_aligned {
                ""
            } else {
                pad
            };
            format!("{pad}{value}{after}{}", " ".repeat(room))
        });
        let cells: Vec<String> = written.collect();
        let is_bare =
            !line.content.starts_with('|') && cells.first().is_some_and(|first| !first.trim().is_empty());
        let margin = &line.raw[..line.raw.len() - line.raw.trim_start().len()];
        if is_bare {
            format!("{margin}{}", cells.join("|").trim())
        } else {
            format!("{margin}|{}|", cells.join("|"))
        }
    }

    pub fn append(&self, editor: &PageEditor, row: String) -> Edit {
        editor.insert_lines(self.end, &[row])
    }
}

/// Returns the line after a table. Its rows go on after a blank line or a conflict's markers, until
/// another table's header.
pub fn end_of(outline: &Outline, header: usize) -> usize {
    let rest = outline.lines[header + 1..].iter().enumerate();
    let within = rest.take_while(|(_, line)| {
        matches!(line.kind, Kind::Row | Kind::Divider | Kind::Blank | Kind::Conflict | Kind::Comment)
    });
    header + 2 + within.filter(|(_, line)| line.kind == Kind::Row).last().map_or(0, |(nth, _)| nth)
}

pub fn lists_tasks(source: PageSource, header: usize, is_in_column: bool) -> bool {
    let table = Table::at(source, header);
    // `| ID | Title | Status |` over a single row may be one task's own fields; `| Step | Status |` its steps.
    table.lists_tasks(is_in_column)
        && table.labels.iter().any(|label| Meanings::of(label).key() == Some(Key::Title))
}

/// Whether the table gives IDs and titles of its own, as a table of one task's fields does not.
pub fn names_tasks(source: PageSource, header: usize) -> bool {
    let table = Table::at(source, header);
    table.is_about_tasks && table.is_described && table.column(Key::Id).is_some()
}

pub fn read(source: PageSource, header: usize, scope: &Scope, found: &mut Found) -> usize {
    let (outline, table) = (source.outline, Table::at(source, header));
    let is_in_column = scope.placement.lane.as_ref().is_some_and(|lane| lane.column.is_some());
    let has_ids = table.is_about_tasks && table.column(Key::Id).is_some();
    let is_sure = has_ids && table.column(Key::Status).is_some() && lists_tasks(source, header, false);
    let reason = match scope.topic {
        _ if outline.declared(header) == Declared::Task => None,
        Topic::Example => Some(PassReason::Example),
        Topic::Aside if !is_sure => Some(PassReason::Aside),
        _ if !table.is_about_tasks => Some(PassReason::Aside),
        _ if !table.lists_tasks(is_in_column) && !has_ids => Some(PassReason::NoStatus),
        _ => None,
    };
    if let Some(reason) = reason {
        found.passed_over.push((header, reason));
        return table.end;
    }
    found.tables.push(header);
    let is_overview = table.is_overview
        || !table.is_described && !table.lists_tasks(is_in_column)
        || scope.topic == Topic::Phases && !is_sure;
    if is_overview {
        found.overviews.insert(header);
    }
    for at in (header + 2..table.end).filter(|at| outline.lines[*at].kind == Kind::Row) {
        if found.tally.is_over() {
            break;
        }
        let row = row_cells(outline.lines[at].content, table.labels.len());
        let filled = || {
            row.iter()
                .map(|cell| cell.trim())
                .filter(|cell| !says_nothing(cell) || source.lexicon.lookup(cell).is_some())
        };
        let is_caption = filled().count() == 1
            && row.len() > 1
            && filled().all(|cell| cell.starts_with("**") && id::leading(cell.trim_matches('*')).is_none());
        if filled().next().is_none() || is_caption {
            continue;
        }
        let card = source.card(parts(source, &table, at, &row), &scope.placement);
        if says_nothing(&card.task.title) && !card.has_id() {
            found.passed_over.push((at, PassReason::NoTitle));
        } else if card.task.state == State::Unknown && Group::AsideColumn.has(&card.task.title) {
            found.passed_over.push((at, PassReason::Aside));
        } else {
            if !is_overview {
                found.listed.insert(card.task.id.to_string());
            }
            found.add(card);
        }
    }
    table.end
}

fn parts<'t>(source: PageSource<'_, 't>, table: &Table<'t>, at: usize, row: &[&'t str]) -> CardParts<'t> {
    let (outline, mut body) = (source.outline, Body::default());
    let form = Form::Cell { is_aligned: is_aligned(outline, table.header, at) };
    let content = outline.lines[at].content;
    let mut head_text = &content[content.len()..];
    for ((label, key), cell) in table.labels.iter().zip(&table.keys).zip(row) {
        let (Some(key), value) = (*key, cell_value(cell)) else { continue };
        let mut lines = cell_lines(value);
        if key == Key::Title {
            head_text = lines.next().unwrap_or(value).trim_end();
        } else {
            body.fields.push(Field::new(outline.text, key, form, label.trim(), value));
        }
        if matches!(key, Key::Title | Key::Notes) {
            read_cell_lines(outline.text, lines, key == Key::Title, &mut body);
        }
    }
    let mut head = source.head_beside(head_text, &body.fields);
    // If the row has an ID cell, an ID at the start of the title is part of the title.
    if head.id.is_some()
        && body
            .fields
            .iter()
            .any(|field| field.key == Key::Id && !says_nothing(&outline.text[field.value.clone()]))
    {
        let start = head.frame.map_or(head.title, |(before, _)| before);
        head.title = &outline.text[outline.span(start).start..outline.span(head.title).end];
        head.id = None;
    }
    CardParts { kind: CardKind::Row(table.header), lines: at..at + 1, own_end: at + 1, head_text, head, body }
}

/// Reads the further lines of a cell, which hold entries and fields that have no column.
pub fn read_cell_lines<'t>(
    text: &str,
    lines: impl Iterator<Item = &'t str>,
    has_fields: bool,
    body: &mut Body,
) {
    let mut lines = lines.peekable();
    while let Some(line) = lines.next() {
        if let Some(entry) = history::captioned(&from_cell(line)) {
            let quoted: Vec<_> =
                std::iter::from_fn(|| lines.next_if(|line| line.starts_with('>'))).map(from_cell).collect();
            body.history.push(history::with_lines(entry, quoted.iter().map(AsRef::as_ref)));
        } else if let Some(label) = labelled(line).filter(|_| has_fields) {
            body.fields.extend(
                label.meanings.key().map(|key| Field::new(text, key, Form::Shared, label.label, label.value)),
            );
        }
    }
}

/// Returns the edit that adds `row` to the table of `column`, if that has a place for each of its
/// cells.
pub fn moved_row(editor: &PageEditor, header: usize, row: &str, column: usize) -> Option<Edit> {
    let (outline, lines) = (&editor.outline, &editor.page.columns[column].lines);
    let Some(target) = editor.page.tables.iter().rfind(|at| lines.contains(at)) else {
        let table = [outline.lines[header].raw, outline.lines[header + 1].raw, row].map(str::to_owned);
        return Some(editor.append_to_column(column, CardKind::Section, table.to_vec()));
    };
    let (from, to) = (Table::at(editor.source(), header), Table::at(editor.source(), *target));
    if from.labels == to.labels {
        return Some(to.append(editor, row.to_owned()));
    }
    let values: Vec<&str> = cells(row.trim()).into_iter().map(str::trim).collect();
    let is_same = |old: usize, new: usize| {
        from.keys[old]
            .map_or(from.labels[old].trim() == to.labels[new].trim(), |key| to.keys[new] == Some(key))
    };
    let has_place = |old: usize| old < from.keys.len() && (0..to.keys.len()).any(|new| is_same(old, new));
    let fits = values
        .iter()
        .enumerate()
        .all(|(old, value)| value.trim_matches(['-', '—']).is_empty() || has_place(old));
    let cell = |new: usize, _| {
        (0..from.keys.len())
            .find(|old| is_same(*old, new))
            .and_then(|old| values.get(old))
            .copied()
            .unwrap_or_default()
            .to_owned()
    };
    fits.then(|| to.append(editor, to.row(outline, cell)))
}

pub struct Rows;

impl Syntax for Rows {
    fn add_field(&self, target: &EditTarget, value: &Value) -> Vec<Edit> {
        let written = value.in_cell(target.editor.wording);
        if let Some(edit) = fill_missing_cell(target, value.key, &written) {
            return vec![edit];
        }
        beside_title(target, value)
    }

    fn add_entry(&self, target: &EditTarget, entry: &Entry) -> Edit {
        let (written, text) = (entry_in_cell(target, entry), target.editor.outline.text);
        if let Some(edit) = fill_missing_cell(target, Key::Notes, &written) {
            return edit;
        }
        match target.card.field(Key::Notes) {
            Some(notes) if notes.value.is_empty() => {
                target.editor.replace_in_field(notes, notes.value.clone(), &written)
            }
            Some(notes) => within_cell(target, notes.value.end, format!("<br>{written}")),
            None => {
                let (head, outline) = (&target.card.head, &target.editor.outline);
                let rest = &text[head.end..outline.span(outline.lines[target.card.lines.start].content).end];
                let more = cells(rest)
                    .first()
                    .filter(|_| !rest.starts_with('|'))
                    .map_or(0, |cell| cell.trim_end().len());
                within_cell(target, head.end + more, format!("<br>{written}"))
            }
        }
    }
}

/// Returns the ways to write a field that has no column into the title's cell.
pub fn beside_title(target: &EditTarget, value: &Value) -> Vec<Edit> {
    let wording = target.editor.wording;
    let label = target.editor.label(value.key) + wording.language.pick(": ", "：");
    let lines: String =
        cell_lines(&value.in_cell(wording)).map(|line| format!("<br>{label}{line}")).collect();
    let marks = matches!(value.key, Key::Status | Key::Owner).then(|| target.head_marks(value));
    marks.into_iter().flatten().chain([within_cell(target, target.card.head.end, lines)]).collect()
}

pub fn entry_in_cell(target: &EditTarget, entry: &Entry) -> String {
    let (first, rest) = history::written_item(entry, target.editor.wording);
    let lines: Vec<String> = [first].iter().chain(&rest).map(|line| for_cell(line)).collect();
    lines.join("<br>")
}

/// Inserts text in a cell, with a space after a final backslash that would otherwise escape the
/// pipe.
pub fn within_cell(target: &EditTarget, at: usize, text: String) -> Edit {
    let needs_gap = text.ends_with('\\') && target.editor.outline.text[at..].starts_with('|');
    Edit::insert(at, if needs_gap { text + " " } else { text })
}

/// Lengthens a short row up to the column for `key`.
fn fill_missing_cell(target: &EditTarget, key: Key, written: &str) -> Option<Edit> {
    let CardKind::Row(header) = target.card.kind else { return None };
    let content = target.editor.outline.lines[target.card.lines.start].content;
    let missing = Table::at(target.editor.source(), header).column(key)?.checked_sub(cells(content).len())?;
    let is_closed = content.ends_with('|') && !content.ends_with("\\|");
    let new = format!(
        "{}{} {written}{}",
        if is_closed { "" } else { " |" },
        " |".repeat(missing),
        if is_closed { " |" } else { "" }
    );
    Some(Edit::insert(target.editor.outline.span(content).end, new))
}
