//! Reads `Label: value`, in all the ways that it is written.

use std::borrow::Cow;

use super::inline::{COLON, before_brackets, from_cell, split_at_mark};
use super::{Span, front_matter, span_of};
use crate::board::vocabulary::{Key, LONGEST_WORD, Meanings, is_letter};

/// A line is searched for further fields only this far.
const LONGEST_SHARED_LINE: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// The field is on a line of its own, or first on a line.
    Line,
    /// The field is later on a line, or in a line of a cell.
    Shared,
    /// The field is in a title's line: `@claude`, `(after S1)`.
    Inline,
    /// The field is the text under a sub-heading.
    Heading,
    /// The field is a table cell. `is_aligned` is set if the table's pipes line up.
    Cell {
        is_aligned: bool,
    },
    Yaml,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub key: Key,
    pub form: Form,
    /// The label's word, without emphasis or colon.
    pub label: Span,
    pub value: Span,
    /// The entries of a list under the label.
    pub items: Vec<Span>,
    /// Deleting these bytes removes the field.
    pub whole: Span,
}

impl Field {
    pub fn new(text: &str, key: Key, form: Form, label: &str, value: &str) -> Self {
        let (label, value) = (span_of(text, label), span_of(text, value));
        Self { key, form, whole: label.start..value.end, label, value, items: Vec::new() }
    }

    pub fn is_in_head(&self) -> bool {
        self.form == Form::Inline
    }

    fn spans(&self) -> impl Iterator<Item = &Span> {
        let own = Some(&self.value).filter(|_| self.form != Form::Yaml || self.items.is_empty());
        own.into_iter().chain(&self.items)
    }

    /// Returns the places of the value and the items that are not empty.
    pub fn value_spans(&self) -> Vec<Span> {
        self.spans().filter(|span| !span.is_empty()).cloned().collect()
    }

    /// Returns the value and the items, with the escapes of their form undone.
    pub fn values(&self, text: &str) -> Vec<String> {
        self.texts(text).map(Cow::into_owned).collect()
    }

    /// Works as [`Self::values`] does, and copies only a value that has an escape.
    pub fn texts<'t>(&self, text: &'t str) -> impl Iterator<Item = Cow<'t, str>> {
        let written = self.spans().map(|span| &text[span.clone()]);
        let read = |value: &'t str| match self.form {
            Form::Yaml => front_matter::scalar(value),
            Form::Cell { .. } | Form::Shared => from_cell(value),
            _ => value.into(),
        };
        written.map(read).filter(|value| !value.is_empty())
    }
}

/// A label and what follows its colon.
#[derive(Clone, Copy)]
pub struct Labelled<'t> {
    pub label: &'t str,
    pub meanings: Meanings,
    pub value: &'t str,
    is_bold: bool,
}

pub fn labelled(text: &str) -> Option<Labelled<'_>> {
    let (before, after) = split_at_mark(&text[..text.floor_char_boundary(LONGEST_WORD)], COLON)?;
    let after = &text[span_of(text, after).start..];
    let label = before.trim_matches(|letter| !is_letter(letter) && !matches!(letter, ')' | '）'));
    let Span { start, end } = span_of(before, label);
    if label.is_empty() || before[..start].contains(['[', '\\', '(', '"']) || before.ends_with('\\') {
        return None;
    }
    let meanings = Meanings::of_label(before_brackets(label));
    if before[..start].contains("~~") && (meanings.key().is_some() || meanings.role_key().is_some()) {
        return None;
    }
    let opened = before[..start].trim_start_matches(|mark| !matches!(mark, '*' | '_' | '`')).trim_end();
    let value = if opened.is_empty() || before[end..].contains(opened) {
        after.strip_prefix(':').unwrap_or(after)
    } else {
        after.strip_prefix(opened).or(after.trim_end().strip_suffix(opened)).unwrap_or(after)
    };
    let value = if value.trim().is_empty() { &value[value.len()..] } else { value.trim() };
    Some(Labelled { label, meanings, value, is_bold: !opened.is_empty() })
}

/// Reads `**Status** done` and `Status - done`, which have no colon.
pub fn loosely_labelled(text: &str) -> Option<Labelled<'_>> {
    let bold = text.strip_prefix("**").and_then(|rest| rest.split_once("** "));
    // A quick look for a dash spares most lines the slower split.
    let mut dashes = [" - ", " — ", " – "].into_iter().filter(|dash| text.contains(dash));
    let (label, value) = bold.or_else(|| dashes.find_map(|dash| text.split_once(dash)))?;
    let (meanings, value) = (Meanings::of(label), value.trim_start_matches([' ', '-', '—', '–']));
    // Other words for these, such as "state" and "agent", start too many sentences.
    let is_field = ["status", "owner", "状态", "负责人"].contains(&label.to_lowercase().as_str());
    is_field.then_some(Labelled { label, meanings, value, is_bold: bold.is_some() })
}

/// Returns the fields of a line that starts with a label.
pub fn on_line<'t>(first: Labelled<'t>) -> Vec<Labelled<'t>> {
    let mut fields = Vec::new();
    let mut current = first;
    loop {
        let key = current.meanings.key();
        let is_prose = matches!(key, Some(Key::Criteria | Key::Notes | Key::Summary));
        let Some((value, next)) = next_field(current.value, key.is_some()).filter(|_| !is_prose) else {
            fields.push(current);
            return fields;
        };
        fields.push(Labelled { value, ..current });
        current = next;
    }
}

/// Splits `text` where another field starts. Within prose, a comma is not enough to start one.
pub fn next_field(text: &str, commas_separate: bool) -> Option<(&str, Labelled<'_>)> {
    if text.len() > LONGEST_SHARED_LINE || split_at_mark(text, COLON).is_none() {
        return None;
    }
    text.char_indices().find_map(|(at, letter)| {
        let rest = &text[at + letter.len_utf8()..];
        // A following sentence may be nothing but a status or an owner.
        if letter == '。' || letter == ' ' && text[..at].ends_with('.') && !text[..at].ends_with("\\.") {
            let is_trailer = |next: &Labelled| matches!(next.meanings.key(), Some(Key::Status | Key::Owner));
            if let Some(next) = labelled(rest)
                .filter(|next| is_trailer(next) && !commas_separate && !text[..at].ends_with('\\'))
            {
                return Some((text[..at + letter.len_utf8()].trim_end(), next));
            }
        }
        let is_strong = match letter {
            '|' | '｜' | '·' | '•' | '\u{3000}' | '—' | '–' => true,
            ' ' if rest.starts_with([' ']) || rest.starts_with("**") || rest.starts_with("- ") => true,
            ',' | '，' | ';' | '；' | '。' if commas_separate => false,
            _ => return None,
        };
        let next = labelled(rest).filter(|_| !text[..at].ends_with('\\'))?;
        let is_word = || next.label.chars().all(|letter| is_letter(letter) || letter == ' ');
        let is_field = next.meanings.key().is_some()
            || is_strong && (next.is_bold || matches!(letter, '|' | '｜')) && is_word();
        is_field.then(|| (text[..at].trim_end(), next))
    })
}
