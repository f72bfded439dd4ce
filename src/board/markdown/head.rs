//! A task's first line: its box, status, ID, title, and the fields that trail it.

use super::field::{self, Field, Form, Labelled};
use super::inline::{
    after_arrow, after_struck, checkbox, leading_emoji, leading_group, plain, trailing_group, unstruck,
    unwrapped,
};
use super::{history, span_of, value};
use crate::board::status::{Lexicon, Status};
use crate::board::vocabulary::{Group, Key, is_emoji, is_letter};
use crate::board::{State, id};

/// At most this many tags and fields are taken from either end of a line.
const MOST_TAGS: usize = 16;
/// A longer title is not searched for an owner.
const LONGEST_SEARCHED: usize = 512;
const SEPARATORS: [char; 12] = [' ', '\t', '\u{3000}', ':', '：', '-', '–', '—', '·', '|', '｜', '、'];

#[derive(Default)]
pub struct Head<'t> {
    /// The mark in the line's checkbox.
    pub checkbox: Option<&'t str>,
    /// A status before or after the title.
    pub status: Option<Status<'t>>,
    pub id: Option<&'t str>,
    /// The text before and after the ID, which new tasks copy.
    pub frame: Option<(&'t str, &'t str)>,
    pub title: &'t str,
    pub fields: Vec<Field>,
    /// The text that names an owner within the title, and is cut out of it.
    cut: Option<&'t str>,
    has_status_elsewhere: bool,
}

impl<'t> Head<'t> {
    /// Reads `line`, a slice of `text`.
    pub fn read(text: &'t str, line: &'t str, lexicon: &Lexicon, has_status_elsewhere: bool) -> Self {
        let mut head = Self { title: line.trim(), has_status_elsewhere, ..Self::default() };
        if let Some((mark, rest)) = checkbox(head.title) {
            // Kiro stars the box of an optional task.
            (head.checkbox, head.title) = (Some(mark), rest.strip_prefix("* ").unwrap_or(rest));
        }
        // A line with no marker is laid out with spaces, and its last column may be the status.
        if text[..span_of(text, line).start].ends_with(['\n', '\r'])
            && let Some((title, word)) = head.title.rsplit_once("  ").or(head.title.rsplit_once('\t'))
            && head.wants_status()
            && lexicon.lookup(word).is_some()
        {
            (head.status, head.title) = (Some(lexicon.read(word)), title.trim_end());
        }
        for _ in 0..MOST_TAGS {
            let Some(rest) = head.take_leading(text, lexicon) else { break };
            head.title = rest.trim_start();
        }
        for _ in 0..MOST_TAGS {
            let Some(rest) = head.take_trailing(text, lexicon) else { break };
            head.title = trim_separators(rest);
        }
        head.take_inner_owner(text);
        head
    }

    fn wants_status(&self) -> bool {
        self.status.is_none() && !self.has_status_elsewhere
    }

    /// Takes the owner from `title (owner: ana) - more` or `title @ana #tag 2026-03-20`.
    fn take_inner_owner(&mut self, text: &'t str) {
        let title = self.title;
        if title.len() > LONGEST_SEARCHED || self.fields.iter().any(|field| field.key == Key::Owner) {
            return;
        }
        let bracketed = title.match_indices(['(', '（']).find_map(|(at, _)| {
            let (inside, rest) =
                leading_group(&title[at..]).filter(|_| !title[..at].ends_with(['\\', ']']))?;
            let label = field::labelled(inside).filter(|label| label.meanings.key() == Some(Key::Owner));
            let named = label.map(|label| (label.label, label.value)).or(inside
                .strip_prefix('@')
                .filter(|_| !value::names_account(&title[..at]))
                .map(|name| (&name[..0], name)));
            Some((named?, &title[title[..at].trim_end().len()..title.len() - rest.len()]))
        });
        let before_tags = || {
            let (before, rest) = value::before_and_after_at_sign(title)?;
            let (name, tags) = rest.split_once(' ')?;
            let is_tag =
                |word: &str| word.starts_with(['#', '+', '~']) || !word.contains(char::is_alphabetic);
            tags.split(' ')
                .all(is_tag)
                .then(|| ((&name[..0], name), &title[before.len()..span_of(title, name).end]))
        };
        if let Some(((label, name), whole)) =
            bracketed.or_else(before_tags).filter(|((_, name), _)| is_name(name))
        {
            let field = Field::new(text, Key::Owner, Form::Inline, label, name);
            self.fields.push(Field { whole: span_of(text, whole), ..field });
            self.cut = Some(whole);
        }
    }

    /// Returns the plain title. If a description follows a bold lead-in, the lead-in is the whole
    /// title.
    pub fn title(&self, line: &str) -> String {
        let before = &line[..span_of(line, self.title).start];
        let bold = if before.matches("**").count() % 2 == 1 {
            Some(self.title)
        } else {
            self.title.strip_prefix("**")
        };
        let lead_in = bold.and_then(|bold| bold.split_once("**")).filter(|(lead_in, rest)| {
            self.id.is_some()
                && !lead_in.is_empty()
                && rest.trim_start().starts_with([':', '：', '—', '–', '-'])
        });
        let title = match lead_in {
            // In `**T1 (ana)**: the title`, the title follows the lead-in.
            Some((lead_in, rest)) if leading_group(lead_in).is_some_and(|(_, after)| after.is_empty()) => {
                rest.trim_start_matches(SEPARATORS)
            }
            Some((lead_in, _)) => lead_in,
            None => self.title,
        };
        self.cut.map_or_else(|| plain(title), |cut| plain(&title.replacen(cut, "", 1)))
    }

    /// Returns the two marks that strike out the whole title. Only a remark may follow them.
    pub fn strike_marks(&self, line: &'t str) -> Option<[&'t str; 2]> {
        let open = line.find("~~").filter(|_| !self.title.is_empty())?;
        let close = open + 2 + line[open + 2..].find("~~")?;
        let title = span_of(line, self.title);
        let first_letter = title.start + self.title.find(is_letter)?;
        let after = line.get(close + 2..title.end).unwrap_or_default().trim_start_matches(['*', ' ']);
        let is_replaced = after.starts_with(is_letter) || after_arrow(after).is_some();
        ((open..close).contains(&first_letter) && !is_replaced)
            .then(|| [open, close].map(|at| &line[at..at + 2]))
    }

    fn take_leading(&mut self, text: &'t str, lexicon: &Lexicon) -> Option<&'t str> {
        let line = self.title;
        let bare = line.trim_start_matches(['*', '~', '`']);
        if self.id.is_none()
            && let Some((id, rest)) = id::leading(bare)
        {
            let rest = rest.trim_start_matches(['*', '`', '~']).trim_start_matches(['.', ')']);
            let rest = rest.trim_start_matches(SEPARATORS);
            let rest = rest.strip_prefix("** ").map_or(rest, |rest| rest.trim_start_matches(SEPARATORS));
            let id_at = span_of(line, id);
            self.frame = Some((&line[..id_at.start], &line[id_at.end..line.len() - rest.len()]));
            self.id = Some(id);
            return Some(rest);
        }
        if let Some((comment, rest)) = line.strip_prefix("<!--").and_then(|open| open.split_once("-->")) {
            self.id =
                self.id.or(id_in_comment(comment)).or(Some(comment.trim()).filter(|word| is_name(word)));
            return Some(rest).filter(|rest| !rest.is_empty());
        }
        // A record of finished work may start each line with a date.
        let undated =
            bare.trim_start_matches(|mark: char| mark.is_ascii_digit() || SEPARATORS.contains(&mark));
        if self.id.is_none()
            && history::starts_with_date(bare)
            && id::leading(undated.trim_start_matches('*')).is_some()
        {
            return Some(undated);
        }
        // A status that is struck out is skipped.
        let is_old_status = |rest: &&str| {
            !rest.trim().is_empty()
                && lexicon.lookup(line[..line.len() - rest.len()].trim_matches('~')).is_some()
        };
        if let Some(rest) = after_struck(line).filter(is_old_status) {
            return Some(rest.trim_start_matches(SEPARATORS));
        }
        let (emoji, rest) = leading_emoji(bare);
        if !emoji.is_empty() {
            let worded = self.take_status_prefix(line, lexicon);
            if worded.is_none() && self.wants_status() {
                self.status = lexicon.lookup(emoji).map(|_| lexicon.read(emoji));
            }
            let is_taken = self.status.is_some_and(|status| status.word.as_ptr() == emoji.as_ptr());
            let hides_id = self.id.is_none() && id::leading(rest.trim_start_matches([' ', '*'])).is_some();
            return worded.or((is_taken || hides_id).then_some(rest));
        }
        if let Some((inside, rest)) = leading_group(bare).filter(|(_, rest)| !rest.starts_with('(')) {
            let rest = rest.strip_prefix(&line[..line.len() - bare.len()]).unwrap_or(rest);
            // Spec Kit writes tags such as `[P]` and `[US1]` after the ID.
            let is_tag =
                self.id.is_some() && bare.starts_with('[') && (inside == "P" || id::whole(inside).is_some());
            return (!rest.is_empty() && (self.take_group(text, inside, bare, lexicon) || is_tag))
                .then_some(rest);
        }
        if let Some((priority, rest)) = line.split_at_checked(2).filter(|(first, _)| id::is_priority(first))
            && rest.starts_with([' ', ':', '：'])
        {
            self.fields.push(Field::new(text, Key::Priority, Form::Inline, priority, priority));
            return Some(rest.trim_start_matches(SEPARATORS));
        }
        self.take_status_prefix(line, lexicon)
    }

    /// Takes the status from `DONE: title`, `**TODO** title` or `✅ Done — title`.
    fn take_status_prefix(&mut self, line: &'t str, lexicon: &Lexicon) -> Option<&'t str> {
        let near = &line[..line.floor_char_boundary(48)];
        let end = near.find([':', '：', '—', '|']).or_else(|| near.find(" - "));
        let emphasised = || {
            let mark = ["**", "`"].into_iter().find(|mark| near.starts_with(mark))?;
            Some(near[mark.len()..].find(mark)? + 2 * mark.len())
        };
        let upper_case = || {
            near.find(' ').filter(|end| {
                *end > 2 && near[..*end].bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
            })
        };
        let (prefix, rest) = [end, emphasised(), upper_case()].into_iter().flatten().find_map(|end| {
            let prefix = line[..end].trim_matches(['*', '`', ' ']);
            let is_status = prefix.contains(is_letter)
                && !prefix.contains('\\')
                && !is_cut_code(&line[..end], &line[end..])
                && lexicon.lookup(prefix).is_some();
            is_status.then(|| (prefix, &line[end..]))
        })?;
        let rest = rest.trim_start_matches(SEPARATORS);
        let rest = rest.strip_prefix("** ").unwrap_or(rest);
        // Beside a box or an ID, "Review: the parser" is a title; only capitals or emphasis make it a status.
        let stands_out = prefix.as_ptr() != line.as_ptr()
            || prefix.starts_with(is_emoji)
            || prefix.is_ascii() && prefix == prefix.to_uppercase();
        if !self.wants_status()
            || rest.is_empty()
            || (self.checkbox.is_some() || self.id.is_some()) && !stands_out
        {
            return None;
        }
        self.status = Some(lexicon.read(prefix));
        Some(rest)
    }

    fn take_trailing(&mut self, text: &'t str, lexicon: &Lexicon) -> Option<&'t str> {
        let line = self.title;
        if let Some((rest, comment)) = line.strip_suffix("-->").and_then(|open| open.rsplit_once("<!--")) {
            self.id = self.id.or(id_in_comment(comment));
            return Some(rest);
        }
        let bare = line.trim_end_matches(['*', '`']);
        if let Some((rest, inside)) = trailing_group(bare).filter(|(rest, _)| !rest.is_empty()) {
            let rest = rest.strip_suffix(&line[bare.len()..]).unwrap_or(rest);
            if self.take_group(text, inside, &line[rest.trim_end().len()..], lexicon) {
                return Some(rest);
            }
        }
        if let Some((rest, name)) = value::before_and_after_at_sign(line).filter(|(_, name)| is_name(name)) {
            let field = Field::new(text, Key::Owner, Form::Inline, &line[rest.len()..rest.len()], name);
            self.fields.insert(0, field);
            return Some(rest);
        }
        if let Some((rest, first)) = field::next_field(line, false)
            && first.meanings.key().is_some_and(is_inline_key)
        {
            self.take_fields(text, field::on_line(first), &line[rest.len()..]);
            return Some(rest);
        }
        self.take_status_suffix(line, lexicon)
    }

    /// Takes the status from `title ✅`, `title ✅ Done (3 March)` or `title — DONE`.
    fn take_status_suffix(&mut self, line: &'t str, lexicon: &Lexicon) -> Option<&'t str> {
        let near = line.ceil_char_boundary(line.len().saturating_sub(64));
        let emoji = line[near..].rfind(is_emoji).map(|at| line[..near + at].trim_end_matches(is_emoji).len());
        let dash = ["—", " - ", "–", " | ", " · "]
            .iter()
            .filter(|dash| line.contains(**dash))
            .filter_map(|dash| Some(line.rfind(dash)? + dash.len()))
            .max();
        let (at, status) = [emoji, dash].into_iter().flatten().find_map(|at| {
            let status = lexicon.read(&line[at..]);
            let is_dated =
                |rest: &str| rest.starts_with(|first: char| first.is_ascii_digit() || "(（".contains(first));
            let is_status = lexicon.lookup(status.word).is_some()
                && (status.rest().is_empty() || is_dated(status.rest()));
            (is_status && at > 0 && !ends_list_of_code(line, at) && !line[..at].ends_with('\\'))
                .then_some((at, status))
        })?;
        let is_plain_word = status.word.starts_with(is_letter) && status.word != status.word.to_uppercase();
        if !self.wants_status()
            || self.checkbox.is_some() && is_plain_word && status.value.as_ptr() == line[at..].trim().as_ptr()
        {
            return None;
        }
        self.status = Some(status);
        Some(&line[..at])
    }

    /// Reads what brackets hold. `whole` is what to delete along with a field that is alone in them.
    fn take_group(&mut self, text: &'t str, inside: &'t str, whole: &'t str, lexicon: &Lexicon) -> bool {
        if unstruck(inside).is_empty() {
            return false;
        }
        let inside = unwrapped(inside);
        if inside.starts_with('@') && value::names_account(&self.title[..span_of(self.title, inside).start]) {
            return false;
        }
        let mut push = |key, label: &str, value: &str| {
            let field = Field::new(text, key, Form::Inline, label, value);
            let is_trailing = whole.as_ptr() != self.title.trim_start_matches(['*', '~', '`']).as_ptr();
            self.fields
                .push(Field { whole: span_of(text, if is_trailing { whole } else { inside }), ..field });
        };
        if let Some(name) = inside.strip_prefix('@').filter(|name| is_name(name)) {
            push(Key::Owner, &inside[..0], name);
        } else if id::is_priority(inside) {
            push(Key::Priority, inside, inside);
        } else if let Some(first) =
            field::labelled(inside).filter(|first| first.meanings.key().is_some_and(is_inline_key))
        {
            self.take_fields(text, field::on_line(first), whole);
        } else if let Some((label, ids)) = dependencies(inside) {
            push(Key::Depends, label, ids);
        } else if let Some((priority, rest)) =
            inside.split_once([',', '，']).filter(|(first, _)| id::is_priority(first))
            && lexicon.lookup(rest).is_some()
        {
            push(Key::Priority, priority, priority);
            self.take_group(text, rest, whole, lexicon);
        } else if self.wants_status() && !inside.is_empty() {
            let status = lexicon.read(inside);
            let is_status = lexicon.lookup(status.word).is_some()
                && !status.rest().starts_with(|first: char| first.is_alphabetic());
            // A ticked box overrides a remark such as "(later)".
            let is_outweighed = self.checkbox.is_some_and(value::is_tick) && status.state != State::Done;
            self.status = Some(status).filter(|_| is_status && !is_outweighed);
            return self.status.is_some();
        } else {
            return false;
        }
        true
    }

    fn take_fields(&mut self, text: &str, labels: Vec<Labelled>, whole: &str) {
        let is_alone = labels.len() == 1 && span_of(text, whole).end == span_of(text, self.title).end;
        self.fields.extend(labels.iter().filter_map(|label| {
            let key = label.meanings.key()?;
            let field = Field::new(
                text,
                key,
                if is_alone { Form::Inline } else { Form::Shared },
                label.label,
                label.value,
            );
            Some(Field { whole: span_of(text, whole), ..field })
        }));
    }
}

/// Whether the split falls inside a code span that goes on with more than a mark, as in `` `review
/// || {}` ``.
fn is_cut_code(before: &str, after: &str) -> bool {
    before.matches('`').count() % 2 == 1 && !after.trim_start_matches(SEPARATORS).starts_with('`')
}

/// Whether the code at `at` is the last of a list such as `` `NEW` · `PAID` · `DONE` ``.
fn ends_list_of_code(line: &str, at: usize) -> bool {
    let is_code = line[at..].trim_start().starts_with('`');
    let joint = line[..at].rfind('`').map(|end| &line[end..at]);
    is_code && joint.is_some_and(|joint| !joint.contains(is_letter) && line.matches(joint).count() > 1)
}

fn id_in_comment(comment: &str) -> Option<&str> {
    let label = field::labelled(comment).filter(|label| label.meanings.key() == Some(Key::Id))?;
    Some(label.value).filter(|id| !id.is_empty() && id::is_safe(id))
}

fn is_inline_key(key: Key) -> bool {
    matches!(key, Key::Status | Key::Owner | Key::Depends | Key::Priority | Key::Branch | Key::Id)
}

pub fn is_name(name: &str) -> bool {
    name.starts_with(is_letter) && name.chars().all(|letter| is_letter(letter) || matches!(letter, '-' | '_'))
}

/// Reads `after S1` and `依赖 T002、T003`, which have no colon.
fn dependencies(inside: &str) -> Option<(&str, &str)> {
    Group::Field(Key::Depends).words().iter().find_map(|word| {
        let (label, rest) = inside.split_at_checked(word.len())?;
        let ids = Some(rest.trim()).filter(|_| label.eq_ignore_ascii_case(word))?;
        let first = ids.split([',', '，', '、', ' ', ';']).next()?;
        (id::whole(first).is_some() || id::leading(ids).is_some()).then_some((label, ids))
    })
}

fn trim_separators(title: &str) -> &str {
    let trimmed = title.trim_end_matches([' ', '\t', '\u{3000}', '-', '–', '—', '·', '|', '｜']);
    if trimmed.ends_with('\\') { title.trim_end() } else { trimmed }
}
