//! Reads the top-level keys of YAML front matter, with their places.
//!
//! Only scalars and lists of scalars are read. Aliases and nested values are never expanded, so the
//! work is linear in the text.

use std::borrow::Cow;

use super::field::{Field, Form};
use super::line_end::bare_lines;
use super::outline::{Kind, Outline};
use crate::board::vocabulary::{Key, Meanings};

const USUAL_KEYS: usize = 12;

/// A line that YAML would refuse, and why.
pub struct Fault {
    pub line: usize,
    pub cause: &'static str,
}

pub fn fields(outline: &Outline) -> (Vec<Field>, Option<Fault>) {
    let (mut fields, mut fault) = (Vec::with_capacity(outline.front_matter.min(USUAL_KEYS)), None);
    let end = outline.front_matter.saturating_sub(1);
    if end == 0 && outline.lines.first().is_some_and(|line| line.raw == "---") {
        fault = Some(Fault { line: 0, cause: "the closing `---` is missing" });
    }
    let starts_key = |at: &usize| {
        let line = &outline.lines[*at];
        line.kind == Kind::FrontMatter
            && line.indent == 0
            && line.content.starts_with(|first| !matches!(first, '#' | '-' | ']' | '}'))
    };
    for at in (1..end).filter(starts_key) {
        let Some((label, rest)) = outline.lines[at].raw.split_once(':') else {
            fault = fault.or(Some(Fault { line: at, cause: "a key has no `:`" }));
            continue;
        };
        let Some(key) = Meanings::of(label).key().filter(|key| *key != Key::Notes) else { continue };
        let next = (at + 1..end).find(starts_key).unwrap_or(end);
        let below = outline.lines[at + 1..next].iter().map(|line| line.content);
        let below: Vec<&str> = below.filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
        let mut field = Field::new(outline.text, key, Form::Yaml, label, without_comment(rest));
        if field.value.is_empty() && below.first().is_some_and(|line| line.starts_with('-')) {
            let items = below.iter().filter_map(|line| line.strip_prefix('-'));
            field.items = items.map(|item| outline.span(without_comment(item))).collect();
        } else if let Some(last) = below.last() {
            field.value.end = outline.span(last).end;
        }
        let value = outline.text[field.value.clone()].trim_start();
        let closer = value.chars().next().map(|first| if first == '[' { ']' } else { first });
        if closer.is_some_and(|closer| matches!(closer, ']' | '"' | '\'') && !value[1..].contains(closer)) {
            fault = fault.or(Some(Fault { line: at, cause: "a quote or a bracket is not closed" }));
        } else if let Some(list) = value.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            field.items = flow_items(list).map(|item| outline.span(item)).collect();
        }
        field.whole = outline.bytes(at..next);
        fields.push(field);
    }
    (fields, fault)
}

/// Tracks whether a position lies within quotes.
fn outside_quotes() -> impl FnMut(char) -> bool {
    let (mut open, mut previous) = (None, ' ');
    move |letter| {
        match open {
            Some(quote) if letter == quote && !(quote == '"' && previous == '\\') => open = None,
            None if matches!(letter, '"' | '\'') && matches!(previous, ' ' | '[' | ',' | '\'') => {
                open = Some(letter);
            }
            _ => {}
        }
        previous = if previous == '\\' && letter == '\\' { '/' } else { letter };
        open.is_none()
    }
}

fn without_comment(value: &str) -> &str {
    if !value.contains('#') {
        return value.trim();
    }
    let mut is_outside = outside_quotes();
    let mut letters = value.char_indices();
    let comment =
        letters.find(|(at, letter)| is_outside(*letter) && *letter == '#' && value[..*at].ends_with(' '));
    comment.map_or(value, |(at, _)| &value[..at]).trim()
}

fn flow_items(list: &str) -> impl Iterator<Item = &str> {
    let mut is_outside = outside_quotes();
    list.split(move |letter| is_outside(letter) && letter == ',')
        .map(str::trim)
        .filter(|item| !item.is_empty())
}

/// Returns the text of a YAML scalar, unquoted and unescaped.
pub fn scalar(written: &str) -> Cow<'_, str> {
    let value = written.trim();
    if !value.bytes().any(|byte| matches!(byte, b'\n' | b'\r')) {
        return unquoted(value);
    }
    let lines = bare_lines(value).map(str::trim).skip(usize::from(value.starts_with(['>', '|'])));
    unquoted(&lines.collect::<Vec<_>>().join(" ")).into_owned().into()
}

fn unquoted(value: &str) -> Cow<'_, str> {
    if let Some(inside) = value.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
        if inside.contains('\'') { inside.replace("''", "'").into() } else { inside.into() }
    } else if let Some(inside) = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        let unescaped = inside.contains('\\').then(|| serde_saphyr::from_str::<String>(value).ok());
        unescaped.flatten().map_or(inside.into(), Cow::Owned)
    } else if matches!(value, "null" | "~" | "[]") {
        Cow::default()
    } else {
        value.into()
    }
}

/// Writes `value` as a scalar, in the quotes of `model` if that has any.
pub fn written(value: &str, model: &str) -> String {
    let is_plain = value.starts_with(|first: char| first.is_alphanumeric() || !first.is_ascii())
        && !value.contains([':', '#', ',', '[', ']', '{', '}', '\'', '"'])
        && !["null", "yes", "no", "on", "off"].contains(&value.to_lowercase().as_str());
    if model.starts_with('"') || value.contains(char::is_control) {
        serde_json::Value::from(value).to_string()
    } else if model.starts_with('\'') || !is_plain {
        format!("'{}'", value.replace('\'', "''"))
    } else {
        value.to_owned()
    }
}
