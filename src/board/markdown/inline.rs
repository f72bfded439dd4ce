//! Emphasis, brackets and escapes within one line.

use std::borrow::Cow;

use crate::board::vocabulary::{is_emoji, is_letter};

pub const BRACKETS: [(char, char); 4] = [('(', ')'), ('（', '）'), ('[', ']'), ('【', '】')];

pub const ARROWS: [&str; 6] = ["→", "-->", "->", "=>", "⇒", "⟶"];

/// A punctuation mark in its ASCII form and in its Chinese form.
pub type Mark = (char, char);
pub const COLON: Mark = (':', '：');
pub const BRACKET: Mark = ('(', '（');

/// Splits `text` at the mark's first use in either form. A search for one letter is several times as quick as
/// one for a set.
pub fn split_at_mark(text: &str, (plain, wide): Mark) -> Option<(&str, &str)> {
    if text.is_ascii() { text.split_once(plain) } else { text.split_once([plain, wide]) }
}

pub fn before(text: &str, mark: Mark) -> &str {
    split_at_mark(text, mark).map_or(text, |(before, _)| before)
}

/// Removes the emphasis, backticks or quotes that enclose all of `text`.
pub fn unwrapped(text: &str) -> &str {
    let mut text = text.trim();
    if text.starts_with(|first: char| !first.is_ascii_punctuation()) {
        return text;
    }
    for mark in ["**", "__", "~~", "*", "_", "`", "\"", "'"] {
        if let Some(inside) = text.strip_prefix(mark).and_then(|rest| rest.strip_suffix(mark))
            && (!inside.contains(mark) || mark == "_")
        {
            text = inside.trim();
        }
    }
    text
}

/// Removes what is struck out, and any arrow that follows it.
pub fn unstruck(text: &str) -> Cow<'_, str> {
    if !text.contains("~~") {
        return Cow::Borrowed(text);
    }
    let (mut live, mut rest) = (String::new(), text);
    while let Some(at) = rest.find(['~', '`']) {
        live.push_str(&rest[..at]);
        rest = &rest[at..];
        rest = after_struck(rest).unwrap_or_else(|| {
            let code = rest.strip_prefix('`').and_then(|open| open.find('`'));
            let (kept, after) = rest.split_at(code.map_or(1, |end| end + 2));
            live.push_str(kept);
            after
        });
    }
    Cow::Owned((live + rest).trim().to_owned())
}

/// Returns what follows the struck-out words that `text` starts with.
pub fn after_struck(text: &str) -> Option<&str> {
    let (_, rest) = text.strip_prefix("~~")?.split_once("~~")?;
    Some(after_arrow(rest).unwrap_or(rest))
}

pub fn after_arrow(text: &str) -> Option<&str> {
    ARROWS.iter().find_map(|arrow| text.trim_start().strip_prefix(arrow))
}

/// Splits off the emoji that `text` starts with.
pub fn leading_emoji(text: &str) -> (&str, &str) {
    text.split_at(text.len() - text.trim_start_matches(is_emoji).len())
}

/// Returns what is inside the brackets that `text` starts with, and what follows them.
pub fn leading_group(text: &str) -> Option<(&str, &str)> {
    let (open, close) = BRACKETS.into_iter().find(|(open, _)| text.starts_with(*open))?;
    text[open.len_utf8()..].split_once(close)
}

/// Returns what precedes the brackets that `text` ends with, and what is inside them.
pub fn trailing_group(text: &str) -> Option<(&str, &str)> {
    let (open, close) = BRACKETS.into_iter().find(|(_, close)| text.ends_with(*close))?;
    let (before, inside) = text[..text.len() - close.len_utf8()].rsplit_once(open)?;
    let is_link = open == '(' && before.ends_with(']');
    (!is_link && !before.ends_with('\\') && !inside.contains(close)).then_some((before, inside))
}

/// Returns `text` up to its first bracket, which is a label or a name without its remark.
pub fn before_brackets(text: &str) -> &str {
    before(text, BRACKET).trim()
}

/// Returns the mark of the checkbox that `text` starts with, and what follows it.
pub fn checkbox(text: &str) -> Option<(&str, &str)> {
    let quoted = text.strip_prefix('`');
    let inside = quoted.unwrap_or(text).strip_prefix('[')?;
    let (end, _) = inside.char_indices().take(3).find(|(_, letter)| *letter == ']')?;
    let (mark, rest) = (&inside[..end], &inside[end + 1..]);
    let rest = if quoted.is_some() { rest.strip_prefix('`')? } else { rest };
    let is_mark = mark.trim_end_matches('\u{fe0f}').chars().count() <= 1
        && !mark.starts_with(|mark: char| mark.is_numeric() || mark.is_alphabetic() && !mark.is_ascii());
    (is_mark && !rest.starts_with('(')).then(|| (mark, rest.trim_start()))
}

/// Removes bold, strike-through, link targets and backslash escapes from a title.
pub fn plain(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = rest.find(['\\', '*', '~', '`', '[', '&']) {
        plain.push_str(&rest[..at]);
        rest = &rest[at..];
        if let Some((letter, after)) = leading_entity(rest) {
            plain.push(letter);
            rest = after;
            continue;
        }
        let (kept, length) = match rest.as_bytes() {
            [b'\\', _, ..] => match rest[1..].chars().next().filter(|next| needs_escape(*next)) {
                Some(next) => (&rest[1..=next.len_utf8()], 1 + next.len_utf8()),
                None => (&rest[..1], 1),
            },
            [b'*', b'*', ..] | [b'~', b'~', ..] => (&rest[..0], 2),
            [b'`', ..] => {
                let length = rest[1..].find('`').map_or(1, |end| end + 2);
                (&rest[..length], length)
            }
            _ => link(rest).unwrap_or((&rest[..1], 1)),
        };
        plain.push_str(kept);
        rest = &rest[length..];
    }
    plain.push_str(rest);
    if plain.trim().len() == plain.len() { plain } else { plain.trim().to_owned() }
}

/// Returns the text of the link that `text` starts with, and the link's length.
pub fn link(text: &str) -> Option<(&str, usize)> {
    // The search is bounded, so that a line of nothing but brackets is not searched once for each.
    let inside = text[..text.floor_char_boundary(512)].strip_prefix('[')?;
    let (label, rest) = inside.split_once(']')?;
    let target = rest.strip_prefix('(')?.split_once(')')?.0;
    Some((label, label.len() + target.len() + 4))
}

fn needs_escape(letter: char) -> bool {
    letter.is_ascii_punctuation() || is_emoji(letter) || "（）【】：｜—–·，；。、".contains(letter)
}

/// Escapes a title, so that nothing in it can be taken for markup, a status or a field.
pub fn escaped(title: &str) -> String {
    title
        .chars()
        .flat_map(|letter| needs_escape(letter).then_some('\\').into_iter().chain([letter]))
        .collect()
}

/// Works like [`escaped`], for a title whose first word would be read as an ID or a status. The
/// first letter becomes an entity, since no backslash escapes a letter.
pub fn escaped_with_entity(title: &str) -> String {
    let (before, rest) = title.split_at(title.find(is_letter).unwrap_or(title.len()));
    let mut letters = rest.chars();
    let first = letters.next().map(|first| format!("&#{};", u32::from(first))).unwrap_or_default();
    escaped(before) + &first + &escaped(letters.as_str())
}

/// Decodes an entity such as `&#84;` at the start of `text`, and returns its letter and what
/// follows it.
fn leading_entity(text: &str) -> Option<(char, &str)> {
    let digits = text.strip_prefix("&#")?;
    let (number, rest) = digits.split_at(digits.find(|letter: char| !letter.is_ascii_digit())?);
    Some((char::from_u32(number.parse().ok()?).filter(|letter| is_letter(*letter))?, rest.strip_prefix(';')?))
}

/// Escapes text so that it stays within one line of one cell.
pub fn for_cell(text: &str) -> String {
    text.replace("&amp;", "&amp;amp;")
        .replace("&lt;", "&amp;lt;")
        .replace("<br", "&lt;br")
        .replace('|', "\\|")
}

pub fn from_cell(text: &str) -> Cow<'_, str> {
    if !text.contains(['&', '|']) {
        return Cow::Borrowed(text);
    }
    Cow::Owned(text.replace("\\|", "|").replace("&lt;", "<").replace("&amp;", "&"))
}

/// Splits a cell into its lines, which `<br>` separates.
pub fn cell_lines(cell: &str) -> impl Iterator<Item = &str> {
    cell.split("<br>").flat_map(|part| part.split("<br/>")).flat_map(|part| part.split("<br />"))
}
