//! Sets a field of a card, wherever and however it is written.

use super::list::ListEntry;
use super::{EditTarget, Wording};
use crate::board::card::CardKind;
use crate::board::markdown::field::{Field, Form};
use crate::board::markdown::inline::{BRACKETS, for_cell};
use crate::board::markdown::line_end::line_end;
use crate::board::markdown::outline::Kind;
use crate::board::markdown::paths::{self, Paths};
use crate::board::markdown::value::{MentionKind, mentions};
use crate::board::markdown::{Span, front_matter};
use crate::board::vocabulary::Key;
use crate::board::{Edit, shape};

/// The new value of a field. Without items, the field is left empty.
#[derive(Clone, Debug)]
pub struct Value {
    pub key: Key,
    pub items: Vec<String>,
}

impl Value {
    pub fn one(key: Key, item: impl Into<String>) -> Self {
        Self { key, items: vec![item.into()] }
    }

    fn is_list(&self) -> bool {
        matches!(self.key, Key::Depends | Key::Files | Key::Context | Key::Labels | Key::Criteria)
    }

    pub fn in_line(&self, wording: Wording) -> String {
        let are_quoted = matches!(self.key, Key::Files | Key::Context)
            && self.items.iter().any(|path| paths::needs_backticks(path));
        let items: Vec<String> = self
            .items
            .iter()
            .map(|item| if are_quoted { format!("`{item}`") } else { item.clone() })
            .collect();
        if items.is_empty() {
            wording.pick("-", "无")
        } else {
            items.join(wording.language.pick(", ", "、"))
        }
    }

    pub fn in_cell(&self, wording: Wording) -> String {
        match self.key {
            Key::Criteria => self.items.iter().map(|item| for_cell(item)).collect::<Vec<_>>().join("<br>"),
            _ => for_cell(&self.in_line(wording)),
        }
    }

    /// Writes the value in the style of `model`, another value of the same key.
    pub fn in_yaml(&self, model: &str) -> String {
        match &self.items[..] {
            [only] if !self.is_list() && !model.starts_with('[') => front_matter::written(only, model),
            [] if !self.is_list() && !model.starts_with('[') => "''".to_owned(),
            items => {
                let inner = model.trim_start_matches(['[', ' ']);
                format!(
                    "[{}]",
                    items
                        .iter()
                        .map(|item| front_matter::written(item, inner))
                        .collect::<Vec<_>>()
                        .join(", ")
                )
            }
        }
    }
}

impl EditTarget<'_> {
    /// Returns the ways to give the card `value`, the most natural first.
    pub fn set_field(&self, value: &Value) -> Vec<Vec<Edit>> {
        let is_scope = |field: &&Field| {
            value.key == Key::Files && field.key == Key::Scope && !self.card.task.files.is_empty()
        };
        let mut fields = self.card.fields_for(value.key).chain(self.card.fields.iter().filter(is_scope));
        let Some(first) = fields.next() else {
            let ways = if value.items.is_empty() {
                return vec![Vec::new()];
            } else {
                shape::syntax_of(self.card).add_field(self, value)
            };
            return ways.into_iter().map(|edit| vec![edit]).collect();
        };
        let nothing = Value { key: value.key, items: Vec::new() };
        let others: Vec<Edit> = fields.map(|field| self.rewrite(field, &nothing)).collect();
        let anew = (first.form == Form::Inline).then(|| shape::syntax_of(self.card).add_field(self, value));
        let anew = anew.into_iter().flatten().map(|edit| vec![self.rewrite(first, &nothing), edit]);
        let bracketed = (first.form == Form::Inline && value.items.is_empty()).then(|| self.unmark(first));
        self.relist(first, value)
            .into_iter()
            .chain([self.rewrite(first, value)])
            .chain(bracketed)
            .map(|edit| vec![edit])
            .chain(anew)
            .map(|edits| [edits, others.clone()].concat())
            .collect()
    }

    /// Removes a mark from the start or the middle of a title's line, with its brackets and the separator
    /// after it.
    fn unmark(&self, field: &Field) -> Edit {
        let text = self.editor.outline.text;
        let mut span = field.label.start..field.value.end;
        let wrappers = BRACKETS.into_iter().chain([('`', '`'), ('*', '*'), ('*', '*')]);
        for (open, close) in
            [('@', None)].into_iter().chain(wrappers.map(|(open, close)| (open, Some(close))))
        {
            if text[..span.start].ends_with(open)
                && close.is_none_or(|close| text[span.end..].starts_with(close))
            {
                span = span.start - open.len_utf8()..span.end + close.map_or(0, char::len_utf8);
            }
        }
        span.end = text.len() - text[span.end..].trim_start_matches([' ', ',', '，', ':', '：']).len();
        Edit::replace(text, span, "")
    }

    /// Changes a list of files or dependencies that has an item for each, item by item.
    fn relist(&self, field: &Field, value: &Value) -> Option<Edit> {
        let text = self.editor.outline.text;
        let is_item = |span: &Span| {
            self.editor.outline.lines[self.editor.line_of(span.start)].content.len() == span.len()
        };
        let spans = field.value_spans();
        let is_listed = matches!(field.form, Form::Line | Form::Heading)
            && spans.iter().all(is_item)
            && self.editor.outline.lines[self.editor.line_of(spans.first()?.start)].kind == Kind::Item;
        if !is_listed || !matches!(value.key, Key::Files | Key::Depends) {
            return None;
        }
        let entry = |span: Span| {
            let written = &text[span.clone()];
            let names: Vec<String> = if value.key == Key::Files {
                Paths::of([written]).named.into_iter().map(|named| named.path).collect()
            } else {
                let mentions = mentions(written).into_iter();
                mentions
                    .filter(|mention| mention.kind != MentionKind::Words)
                    .map(|mention| mention.text)
                    .collect()
            };
            ListEntry { text: names.join(", "), span }
        };
        let are_quoted = text[spans[0].clone()].starts_with('`');
        let written = |item: &str| {
            let is_quoted = are_quoted || value.key == Key::Files && paths::needs_backticks(item);
            if is_quoted { format!("`{item}`") } else { item.to_owned() }
        };
        let entries: Vec<ListEntry> = spans.into_iter().map(entry).collect();
        Some(self.edit_list(&entries, &value.items, written))
    }

    pub(super) fn rewrite(&self, field: &Field, value: &Value) -> Edit {
        let (editor, text) = (self.editor, self.editor.outline.text);
        let wording = editor.wording;
        let span = field.value.start..field.items.last().map_or(0, |last| last.end).max(field.value.end);
        let old = &text[field.value.clone()];
        let mut value = value.clone();
        let has_at_sign = || {
            old.trim_start_matches(['[', '\'', '"']).starts_with('@') || editor.owners_have_at_sign(self.card)
        };
        if value.key == Key::Owner && !field.is_in_head() && has_at_sign() {
            for name in &mut value.items {
                name.insert(0, '@');
            }
        }
        match field.form {
            Form::Inline if value.items.is_empty() => Edit::replace(text, field.whole.clone(), ""),
            Form::Yaml if old.is_empty() && !field.items.is_empty() && !value.items.is_empty() => {
                let first = &field.items[0];
                let line_start = editor.outline.lines[editor.line_of(first.start)].start;
                let separator = format!("{}{}", line_end(text), &text[line_start..first.start]);
                let items: Vec<String> =
                    value.items.iter().map(|item| front_matter::written(item, "")).collect();
                Edit::replace(text, first.start..span.end, items.join(&separator))
            }
            Form::Yaml => editor.replace_in_field(
                field,
                span,
                &value.in_yaml(if field.items.is_empty() || !old.is_empty() { old } else { "[]" }),
            ),
            Form::Cell { .. } => editor.replace_in_field(field, span, &value.in_cell(wording)),
            Form::Shared if matches!(self.card.kind, CardKind::Row(_) | CardKind::Cell(_)) => {
                editor.replace_in_field(field, span, &value.in_cell(wording))
            }
            _ if value.key == Key::Files && old.starts_with('`') && !value.items.is_empty() => {
                let quoted = value.items.join(wording.language.pick("`, `", "`、`"));
                editor.replace_in_field(field, span, &format!("`{quoted}`"))
            }
            _ => editor.replace_in_field(field, span, &value.in_line(wording)),
        }
    }
}
