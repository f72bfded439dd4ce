//! Reads one line of a card or a log as a question, an answer, or neither.

use std::sync::LazyLock;

use regex::Regex;

use crate::board::EntryKind;
use crate::board::markdown::inline::{
    before_brackets, checkbox, leading_group, plain, trailing_group, unstruck,
};
use crate::board::markdown::outline::Line;
use crate::board::vocabulary::{Group, LONGEST_WORD, Meanings, is_letter, normalise, says_nothing};
use crate::pattern;

const QUESTION_MARKS: [char; 2] = ['?', '？'];

static LEADING_TIME: LazyLock<Regex> = LazyLock::new(|| {
    let (date, time) = ("([0-9]{4}[-/])?[0-9]{2}[-/][0-9]{2}", "[0-9]{1,2}:[0-9]{2}(:[0-9]{2})?");
    pattern::regex(&format!(r"^[\[(`]?({date}([ T]{time})?|{time})[\])`]?[ :：—-]*"))
});

/// What a label or a heading says of the text that it is over.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    #[default]
    Anything,
    MaybeQuestions,
    Questions,
    /// Duties, rules and examples ask nothing, however they are worded.
    Instructions,
}

impl Topic {
    pub fn of(label: &str) -> Self {
        let meanings = meanings_of(label);
        if meanings.include(Group::Asking) {
            Self::Questions
        } else if meanings.include(Group::MaybeAsking) {
            Self::MaybeQuestions
        } else if meanings.role_key().is_some() || meanings.include(Group::Example) {
            Self::Instructions
        } else {
            Self::Anything
        }
    }
}

/// A line without its date and its decoration, split at the colon of its label.
pub struct Sentence {
    pub is_dated: bool,
    pub is_struck_off: bool,
    /// These are the IDs of tasks that stand before the label.
    subject: String,
    pub label: String,
    pub value: String,
    pub whole: String,
}

impl Sentence {
    pub fn of(line: &Line) -> Self {
        let (mark, content) = checkbox(line.content).unwrap_or((" ", line.content));
        let text = plain(&unstruck(content));
        let time = LEADING_TIME.find(&text);
        let undated = &text[time.map_or(0, |time| time.end())..];
        let whole = undated.trim_start_matches(|mark: char| !is_letter(mark) && !"@<{(（[【_".contains(mark));
        let is_id = |word: &&str| {
            word.is_ascii() && word.contains(|mark: char| mark.is_ascii_digit()) && !word.contains(['(', ':'])
        };
        let (subject, rest) =
            whole.split_at(whole.split_inclusive(' ').take_while(is_id).map(str::len).sum());
        let tag =
            leading_group(rest).filter(|(tag, _)| Topic::of(tag) != Topic::Anything || is_answer_label(tag));
        let tag = tag.map(|(tag, value)| (tag, value.trim_start_matches([' ', ':', '：'])));
        let (label, value) = tag.or_else(|| split_at_colon(rest)).unwrap_or(("", rest));
        let is_settled = |remark: &str| Group::Answered.has(remark);
        let is_struck_off = !mark.trim().is_empty()
            || content.starts_with(['✅', '✔', '✓'])
            || [label, value].iter().any(|part| {
                leading_group(part).is_some_and(|(remark, _)| is_settled(remark))
                    || trailing_group(part).is_some_and(|(_, remark)| is_settled(remark))
            });
        let [subject, label, value, whole] = [subject, label, value, whole].map(str::to_owned);
        Self { is_dated: time.is_some(), is_struck_off, subject, label, value, whole }
    }

    pub fn is_answer(&self, follows_question: bool) -> bool {
        let is_labelled = is_answer_label(&self.label)
            || follows_question
                && meanings_of(&self.label).include(Group::MaybeAnswer)
                && !self.value.ends_with(QUESTION_MARKS);
        is_labelled && !is_blank(&self.value)
    }

    /// Tells whether an answer was added to the question's own line.
    pub fn has_answer(&self) -> bool {
        let Some((_, after)) = self.value.rsplit_once(QUESTION_MARKS) else { return false };
        let is_answer = |(label, _)| is_answer_label(label) || Group::MaybeAnswer.has(label);
        ["→", "->", "=>"].iter().any(|arrow| after.trim_start().starts_with(arrow))
            || Group::Answered.has(after)
            || after.split_once([':', '：']).is_some_and(is_answer)
    }

    /// Returns the question that this asks, where it stands under `section`.
    pub fn question(&self, section: Topic) -> Option<String> {
        let own = Topic::of(&self.label);
        let text = if own == Topic::Anything { &self.whole[self.subject.len()..] } else { &self.value };
        // A log goes on at the end of its file, under whatever heading is last.
        let section = if self.is_dated { section.min(Topic::MaybeQuestions) } else { section };
        let ends_in_mark = text.trim_end_matches(['*', '_', ' ']).ends_with(QUESTION_MARKS);
        let is_instruction = || !self.is_dated && has_phrase(Group::Instruction, text);
        let is_addressed = || {
            ["@PM", "@pm", "PM,", "PM，"].iter().any(|name| text.contains(name))
                || has_phrase(Group::Addressing, text)
        };
        let is_asked = match own.max(section) {
            Topic::Instructions => false,
            Topic::Anything if ends_in_mark => self.is_dated || is_addressed(),
            Topic::Anything => self.is_dated && has_sentence_mark(text) && is_addressed(),
            Topic::MaybeQuestions => {
                ends_in_mark || !is_instruction() && (has_sentence_mark(text) || is_interrogative(text))
            }
            Topic::Questions => ends_in_mark || !is_instruction(),
        };
        (is_asked && !is_blank(text)).then(|| format!("{}{text}", self.subject))
    }
}

/// Reads a label without its remark in brackets, and without the number of `Q1` or `问题 2`.
fn meanings_of(label: &str) -> Meanings {
    Meanings::of(before_brackets(label).trim_end_matches(|mark: char| mark.is_ascii_digit()))
}

fn is_answer_label(label: &str) -> bool {
    let meanings = meanings_of(label);
    meanings.entry() == Some(EntryKind::Answer) || meanings.include(Group::Answered)
}

/// Splits at the first colon that is not within brackets, if that is near the start.
fn split_at_colon(text: &str) -> Option<(&str, &str)> {
    let mut depth = 0_usize;
    for (at, mark) in text.char_indices().take_while(|(at, _)| *at <= LONGEST_WORD) {
        match mark {
            '(' | '（' => depth += 1,
            ')' | '）' => depth = depth.saturating_sub(1),
            ':' | '：' if depth == 0 => {
                return Some((text[..at].trim(), text[at + mark.len_utf8()..].trim()));
            }
            _ => {}
        }
    }
    None
}

/// Tells whether a question mark ends a sentence of the text, as that of an address does not.
fn has_sentence_mark(text: &str) -> bool {
    text.contains('？') || text.contains("? ")
}

fn has_phrase(group: Group, text: &str) -> bool {
    let words = normalise(text);
    let spaced = format!(" {words} ");
    let occurs = |phrase: &&str| {
        if phrase.is_ascii() { spaced.contains(&format!(" {phrase} ")) } else { words.contains(phrase) }
    };
    group.words().iter().any(occurs)
}

fn is_interrogative(text: &str) -> bool {
    let words = normalise(text);
    let fits = |phrase: &&str| {
        if phrase.is_ascii() { words.starts_with(&format!("{phrase} ")) } else { words.contains(phrase) }
    };
    words.ends_with('吗') || Group::Interrogative.words().iter().any(fits)
}

/// Tells whether a value is empty, or only holds the place of one.
fn is_blank(value: &str) -> bool {
    let value = value.trim_end_matches(QUESTION_MARKS);
    let marks = [('<', '>'), ('{', '}'), ('(', ')'), ('（', '）'), ('_', '_')];
    says_nothing(before_brackets(value)) && !value.starts_with(['(', '（'])
        || normalise(value).bytes().all(|letter| letter == b'x')
        || marks.iter().any(|(open, close)| value.starts_with(*open) && value.ends_with(*close))
}
