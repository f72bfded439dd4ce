//! Reads submissions, reviews and notes, and writes them so that they stay text.
//!
//! Text that could be taken for anything else is written as a block quote. That needs no escapes,
//! and any block opened inside it ends with it.

use super::field::labelled;
use super::inline::{COLON, leading_emoji, split_at_mark};
use super::outline::after_bullet;
use crate::board::edit::Wording;
use crate::board::edit::spelling::capitalised;
use crate::board::vocabulary::{Group, Meanings, is_letter};
use crate::board::{Entry, flag};

const LONGEST_CAPTION: usize = 160;

/// Reads a caption such as `Review (PM, 2026-03-02 14:10)` into an entry without text.
pub fn caption(text: &str) -> Option<Entry> {
    let text = leading_emoji(text.trim_matches(['*', ' '])).1.trim_start();
    let end = text.find(|letter: char| letter.is_ascii_digit() || !is_letter(letter) && letter != ' ');
    let by = text.contains(" by ").then(|| text.find(" by ")).flatten();
    let end = by.into_iter().chain(end).min().unwrap_or(text.len());
    let kind = Meanings::of(&text[..end]).entry().filter(|_| text.len() <= LONGEST_CAPTION)?;
    let rest = &text[end..];
    let at = time_within(rest);
    let named = at.map_or_else(|| rest.to_owned(), |at| rest.replacen(at, "", 1));
    let by = named.trim_matches(|letter| !is_letter(letter)).trim_start_matches("by ");
    let is_name = by.contains(char::is_alphabetic) && by.split(' ').count() <= 3;
    if !is_name && by.contains(char::is_alphabetic) {
        return None;
    }
    Some(Entry { kind, by: is_name.then(|| by.into()), at: at.map(str::to_owned), text: String::new() })
}

pub fn starts_with_date(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit())
        && text.get(.."0000-00-00".len()).and_then(time_within).is_some()
}

pub fn time_within(text: &str) -> Option<&str> {
    let fits = |pattern: &str, at: usize| {
        let part = text.get(at..at + pattern.len())?;
        let agrees =
            |(wanted, byte): (u8, u8)| if wanted == b'0' { byte.is_ascii_digit() } else { wanted == byte };
        pattern.bytes().zip(part.bytes()).all(agrees).then_some(part)
    };
    (0..text.len()).find_map(|at| fits("0000-00-00 00:00", at).or_else(|| fits("0000-00-00", at)))
}

/// Reads a line of the form `caption: text` into an entry, with the text that is on that line.
pub fn captioned(line: &str) -> Option<Entry> {
    split_at_mark(&line[..line.floor_char_boundary(LONGEST_CAPTION + '：'.len_utf8())], COLON)?;
    let mut depth = 0_usize;
    let (at, colon) =
        line.char_indices().take_while(|(at, _)| *at <= LONGEST_CAPTION).find(|(_, letter)| {
            match letter {
                '(' | '（' => depth += 1,
                ')' | '）' => depth = depth.saturating_sub(1),
                _ => {}
            }
            depth == 0 && matches!(letter, ':' | '：')
        })?;
    let (label, text) = (&line[..at], &line[at + colon.len_utf8()..]);
    // Without brackets, `Review the parser: …` and `Note 3: …` are sentences.
    let is_caption = label.contains(['(', '（']) || Meanings::of(label).entry().is_some();
    let entry = is_caption.then(|| caption(label)).flatten()?;
    let text = if label.matches("**").count() == 1 { text.trim_start_matches("**") } else { text };
    Some(Entry { text: text.trim().to_owned(), ..entry })
}

/// Adds the lines that stand under an entry's caption to its text.
pub fn with_lines<'t>(mut entry: Entry, lines: impl Iterator<Item = &'t str>) -> Entry {
    let lines: Vec<&str> = lines.collect();
    let is_quoted = lines.iter().all(|line| line.trim().is_empty() || line.trim_start().starts_with('>'));
    let margin = |line: &&str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let margin = lines.iter().filter(|line| !line.trim().is_empty()).map(margin).min().unwrap_or(0);
    for line in lines {
        let quoted = line.trim_start().strip_prefix('>').filter(|_| is_quoted);
        entry.text.push('\n');
        entry.text.push_str(match quoted {
            Some(quoted) => quoted.strip_prefix(' ').unwrap_or(quoted),
            None => line.get(margin..).unwrap_or_default(),
        });
    }
    Entry { text: entry.text.trim().to_owned(), ..entry }
}

pub fn written_caption(entry: &Entry, wording: Wording) -> String {
    let word = capitalised(&wording.word(Group::Entry(entry.kind)));
    let details: Vec<&str> = entry.by.iter().map(|by| by.as_str()).chain(entry.at.as_deref()).collect();
    if details.is_empty() {
        return word;
    }
    let (open, comma, close) = wording.language.pick((" (", ", ", ")"), ("（", "，", "）"));
    format!("{word}{open}{}{close}", details.join(comma))
}

/// Returns the lines to write under a heading.
pub fn written_block(text: &str) -> Vec<String> {
    let is_harmless = |line: &str| {
        let is_label = |meanings: Meanings| meanings.key().is_some() || meanings.include(Group::Legend);
        line.is_empty()
            || line.starts_with(is_letter)
                && after_bullet(line).is_none()
                && !line.contains("<!--")
                && !labelled(line).is_some_and(|label| is_label(label.meanings))
                && !flag::is_named_in(line)
    };
    if text.lines().all(is_harmless) { text.lines().map(str::to_owned).collect() } else { quoted(text) }
}

/// Returns `caption: text`, and the lines to write under it.
pub fn written_item(entry: &Entry, wording: Wording) -> (String, Vec<String>) {
    let caption = written_caption(entry, wording);
    if entry.text.is_empty() || entry.text.contains('\n') {
        (format!("{caption}{}", wording.language.pick(":", "：")), quoted(&entry.text))
    } else {
        (format!("{caption}{}{}", wording.language.pick(": ", "："), entry.text), Vec::new())
    }
}

fn quoted(text: &str) -> Vec<String> {
    text.lines().map(|line| if line.is_empty() { ">".to_owned() } else { format!("> {line}") }).collect()
}
