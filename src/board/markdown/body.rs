//! Reads what follows a task's first line: fields, steps and history.

use super::field::{self, Field, Form};
use super::inline::{before_brackets, checkbox};
use super::outline::{Kind, Line, Outline, after_bullet, cells};
use super::{Span, history};
use crate::board::Entry;
use crate::board::vocabulary::{Group, Key, Meanings, says_nothing};

#[derive(Default)]
pub struct Body {
    pub fields: Vec<Field>,
    /// The checkboxes that are under no label.
    pub steps: Vec<Span>,
    pub history: Vec<Entry>,
    /// The bytes of each entry that has lines of its own.
    pub entries: Vec<Span>,
}

impl Body {
    pub fn read(outline: &Outline, lines: Span) -> Self {
        let mut body = Self::default();
        let heading_from = |at: usize| (at..lines.end).find(|at| outline.lines[*at].level().is_some());
        let mut next = heading_from(lines.start);
        body.read_block(outline, lines.start..next.unwrap_or(lines.end));
        while let Some(at) = next {
            next = heading_from(at + 1);
            body.read_part(outline, at, outline.trimmed_end(at + 1..next.unwrap_or(lines.end)));
        }
        body
    }

    pub fn has(&self, key: Key) -> bool {
        self.fields.iter().any(|field| field.key == key)
    }

    /// Reads a sub-heading and the lines up to `end`.
    fn read_part(&mut self, outline: &Outline, at: usize, end: usize) {
        let heading = outline.lines[at].content;
        let below = &outline.lines[at + 1..end];
        let meanings = Meanings::of(before_brackets(heading));
        if let Some(entry) = history::caption(heading) {
            self.history.push(history::with_lines(entry, below.iter().map(|line| line.raw)));
            self.entries.push(outline.bytes(at..end));
        } else if meanings.include(Group::Details) {
            self.read_block(outline, at + 1..end);
        } else if let Some(key) = meanings.key().filter(|key| !matches!(key, Key::Summary | Key::Id)) {
            let Some(first) = below.iter().find(|line| line.is_prose()).or_else(|| lone_code(below)) else {
                return;
            };
            if key == Key::Title && first.kind == Kind::Item {
                return;
            }
            if field::labelled(first.content).is_some_and(|label| label.meanings.key().is_some()) {
                return self.read_block(outline, at + 1..end);
            }
            let mut field = Field::new(outline.text, key, Form::Heading, heading, first.content);
            let items = below.iter().filter(|line| line.kind == Kind::Item && line.start > first.start);
            field.items = items
                .filter(|line| line.indent <= first.indent)
                .map(|line| outline.span(line.content))
                .collect();
            // A list of boxes under "Status" is a record of progress, not a status.
            if key != Key::Status || field.items.is_empty() || checkbox(first.content).is_none() {
                self.fields.push(field);
            }
        } else if let Some(label) = field::labelled(heading).filter(|label| !label.value.is_empty()) {
            let key = label
                .meanings
                .key()
                .filter(|key| matches!(key, Key::Status | Key::Owner | Key::Depends | Key::Priority));
            self.fields
                .extend(key.map(|key| Field::new(outline.text, key, Form::Shared, label.label, label.value)));
        }
    }

    fn read_block(&mut self, outline: &Outline, lines: Span) {
        let mut at = lines.start;
        while at < lines.end {
            let line = &outline.lines[at];
            at = match line.kind {
                Kind::Header => self.read_table(outline, at, lines.end),
                Kind::Item | Kind::Text | Kind::Quote => self.read_line(outline, at, lines.end),
                _ => at + 1,
            };
        }
    }

    /// Reads the line at `at` and all that belongs to it, and returns the index of the next line.
    fn read_line(&mut self, outline: &Outline, at: usize, limit: usize) -> usize {
        let line = &outline.lines[at];
        let is_item = line.kind == Kind::Item;
        let mut end = if is_item { outline.item_end(at, limit) } else { at + 1 };
        let content = after_bullet(line.content).filter(|_| line.kind == Kind::Quote).unwrap_or(line.content);
        if is_item && checkbox(content).is_some() {
            self.steps.push(outline.span(content));
            return end;
        }
        if let Some(entry) = history::captioned(content) {
            let entry = history::with_lines(entry, outline.lines[at + 1..end].iter().map(|line| line.raw));
            let is_filler =
                entry.by.is_none() && entry.at.is_none() && ["-", "—", "无", "none"].contains(&&*entry.text);
            self.history.extend(Some(entry).filter(|_| !is_filler));
            self.entries.push(outline.bytes(at..end));
            return end;
        }
        let bold_label = || {
            let label = content.strip_prefix("**")?.strip_suffix("**")?;
            Some((label, Meanings::of(label).key()?, &content[content.len()..]))
        };
        let labels = field::loosely_labelled(content)
            .or_else(|| field::labelled(content))
            .map(field::on_line)
            .unwrap_or_default();
        let keyed = labels.iter().filter_map(|label| Some((label.label, label.meanings.key()?, label.value)));
        let keyed: Vec<_> =
            if labels.is_empty() { bold_label().into_iter().collect() } else { keyed.collect() };
        for (label, key, value) in keyed {
            let is_first = labels.first().is_none_or(|first| first.label.as_ptr() == label.as_ptr());
            let mut field =
                Field::new(outline.text, key, if is_first { Form::Line } else { Form::Shared }, label, value);
            if labels.len() <= 1 {
                if value.is_empty() && !is_item {
                    end = list_end(outline, at + 1, limit);
                }
                let items = outline.lines[at + 1..end].iter().filter(|line| line.kind == Kind::Item);
                let margin = items.clone().next().map_or(0, |first| first.indent);
                let is_listed = key == Key::Criteria || says_nothing(value);
                let items = items.filter(|line| is_listed && line.indent <= margin);
                field.items = items.map(|line| outline.span(line.content)).collect();
            }
            field.whole = outline.bytes(at..end);
            self.fields.push(field);
        }
        end
    }

    /// Reads a table of `field | value` rows, or one row of values under a row of fields.
    fn read_table(&mut self, outline: &Outline, at: usize, limit: usize) -> usize {
        let end = (at + 2..limit).find(|row| outline.lines[*row].kind != Kind::Row).unwrap_or(limit);
        let header = cells(outline.lines[at].content);
        let keys = header.iter().filter(|cell| Meanings::of(cell).key().is_some()).count();
        let mut push = |label: &str, cell: &str, row: usize| {
            let form = Form::Cell { is_aligned: is_aligned(outline, at, row) };
            let key = Meanings::of(label).key().filter(|key| *key != Key::Notes);
            self.fields
                .extend(key.map(|key| Field::new(outline.text, key, form, label.trim(), cell_value(cell))));
        };
        let lists_tasks = header.iter().any(|cell| Meanings::of(cell).key() == Some(Key::Title));
        let is_report = header.iter().any(|cell| Group::AsideColumn.has(cell))
            && header.iter().any(|cell| Meanings::of(cell).key() == Some(Key::Id));
        if keys > 1
            && keys * 2 >= header.len()
            && end == at + 3
            && !is_report
            && !lists_tasks
            && (header.len() > 2 || Meanings::of(header[0]).key() != Some(Key::Summary))
        {
            for (label, cell) in header.iter().zip(cells(outline.lines[at + 2].content)) {
                push(label, cell, at + 2);
            }
        } else if header.len() == 2 {
            for row in (at + 2..end).chain(
                (keys == 1 && !lists_tasks && Meanings::of(header[0]).key() != Some(Key::Summary))
                    .then_some(at),
            ) {
                if let [label, cell] = cells(outline.lines[row].content)[..] {
                    push(label, cell, row);
                }
            }
        }
        end.max(at + 1)
    }
}

/// Returns the line inside the fence, if `lines` are only a fenced block of one line.
fn lone_code<'a, 't>(lines: &'a [Line<'t>]) -> Option<&'a Line<'t>> {
    let filled: Vec<&Line> = lines.iter().filter(|line| line.kind != Kind::Blank).take(4).collect();
    let [open, value, _] = filled[..] else { return None };
    (open.kind == Kind::Code && open.content.starts_with("```") && value.kind == Kind::Code).then_some(value)
}

/// Returns the end of the list that starts at `from`. An item that is itself a field ends it.
fn list_end(outline: &Outline, from: usize, limit: usize) -> usize {
    let mut end = from;
    while let Some(at) = (end..limit).find(|at| outline.lines[*at].kind != Kind::Blank) {
        let line = &outline.lines[at];
        let is_field = || field::labelled(line.content).is_some_and(|label| label.meanings.key().is_some());
        if line.kind != Kind::Item
            || line.indent == 0 && (is_field() || history::captioned(line.content).is_some())
        {
            break;
        }
        end = outline.item_end(at, limit);
    }
    end
}

/// Returns a cell without its padding. For an empty cell, the slice is just after the first space.
pub fn cell_value(cell: &str) -> &str {
    let at = usize::from(cell.starts_with(' '));
    if cell.trim().is_empty() { &cell[at..at] } else { cell.trim() }
}

pub fn is_aligned(outline: &Outline, header: usize, row: usize) -> bool {
    let width =
        |at: usize| outline.lines.get(at).map(|line| unicode_width::UnicodeWidthStr::width(line.content));
    let is_near = outline.lines[row].content.len() * 4 >= outline.lines[header].content.len();
    is_near && width(header) == width(header + 1) && width(header) == width(row)
}
