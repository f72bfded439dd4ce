//! From a status as written to the state that it means.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::markdown::inline::{checkbox, leading_emoji, leading_group, unwrapped};
use super::markdown::span_of;
use super::markdown::value::is_tick;
use super::vocabulary::{Group, LONGEST_WORD, Meanings, is_emoji, is_letter, normalise};
use super::{State, id};

/// The `statuses` table of `helmroom.yaml`.
pub type Statuses = BTreeMap<String, State>;

/// The state that a word typed on the command line names.
pub fn state_named(word: &str, statuses: &Statuses) -> Option<State> {
    let keyed = State::KNOWN.into_iter().find(|state| state.key() == word);
    keyed.or_else(|| Lexicon::new(statuses).lookup(word).map(|(state, _)| state))
}

/// What gave a status its meaning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StatusSource {
    Vocabulary,
    Legend,
    Config,
    Tool,
    #[default]
    Unmapped,
}

#[derive(Clone, Copy, Debug)]
pub struct Status<'t> {
    pub state: State,
    pub source: StatusSource,
    /// All of it, within any emphasis that encloses it.
    pub value: &'t str,
    /// The status word with its emoji, which is `value` without the remark.
    pub word: &'t str,
}

impl<'t> Status<'t> {
    /// What follows the word, with its punctuation.
    pub fn rest(&self) -> &'t str {
        self.value[self.word.len()..].trim()
    }

    pub fn remark(&self) -> Option<&'t str> {
        let rest =
            self.rest().trim_start_matches([',', '，', ';', '；', ':', '：', '—', '–', '-', '·', '/', ' ']);
        let enclosed = leading_group(rest).filter(|(_, after)| after.is_empty());
        Some(enclosed.map_or(rest, |(inside, _)| inside.trim())).filter(|remark| remark.contains(is_letter))
    }
}

/// The vocabulary, as the configuration and a board's own legend extend it.
#[derive(Clone, Debug, Default)]
pub struct Lexicon {
    added: HashMap<String, (State, StatusSource)>,
    /// How the legend and the configuration spell states, with boxes as `[~]`.
    pub spellings: Vec<(State, String)>,
    /// The only statuses that the board's own tool accepts, where it has one.
    tool: Vec<(State, String)>,
}

/// Lower for the plainer of two words for one state: "to do" before "backlog".
pub fn plainness(state: State, word: &str) -> usize {
    let word = normalise(word);
    Group::State(state).words().iter().position(|known| *known == word).unwrap_or(usize::MAX)
}

/// Words compare normalised; boxes and emoji, which have no letters to compare, as they are.
fn comparable(text: &str) -> String {
    let word = normalise(text);
    let is_symbol = word.is_empty() || checkbox(text).is_some_and(|(_, rest)| rest.is_empty());
    if is_symbol {
        text.chars().filter(|mark| !matches!(mark, '\u{fe0f}' | '`' | '*' | ' ')).collect()
    } else {
        word
    }
}

impl Lexicon {
    pub fn new(statuses: &Statuses) -> Self {
        let mut lexicon = Self::default();
        for (word, state) in statuses {
            lexicon.define(word, *state, StatusSource::Config);
            lexicon.spellings.push((*state, word.clone()));
        }
        lexicon
    }

    /// The first definition of a word holds, so the configuration wins over a legend.
    pub fn define(&mut self, word: &str, state: State, source: StatusSource) {
        self.added.entry(comparable(word)).or_insert((state, source));
    }

    pub fn limit_to(&mut self, statuses: &[&str]) {
        let meaning =
            |name: &&str| (self.lookup(name).map_or(State::Unknown, |(state, _)| state), (*name).to_owned());
        self.tool = statuses.iter().map(meaning).collect();
    }

    pub fn has_tool(&self) -> bool {
        !self.tool.is_empty()
    }

    pub fn tool_statuses(&self) -> impl Iterator<Item = &str> {
        self.tool.iter().map(|(_, name)| name.as_str())
    }

    /// The tool's status for `state`, or else its nearest, with the state that that one means.
    pub fn tool_status(&self, state: State) -> Option<(State, &str)> {
        let nearest: &[State] = match state {
            State::Submitted | State::Approved => &[State::InReview, State::InProgress, State::Ready],
            State::InReview => &[State::Submitted, State::InProgress, State::Ready],
            State::Cancelled => &[State::Done],
            State::Done | State::Unknown => &[],
            _ => &[State::Ready],
        };
        [state].iter().chain(nearest).find_map(|wanted| {
            let named = self.tool.iter().filter(|(meaning, _)| meaning == wanted);
            named
                .min_by_key(|(_, name)| plainness(*wanted, name))
                .map(|(meaning, name)| (*meaning, name.as_str()))
        })
    }

    pub fn lookup(&self, text: &str) -> Option<(State, StatusSource)> {
        let word = Some(text).filter(|text| text.len() <= LONGEST_WORD).map(comparable)?;
        let built_in = || Some((Meanings::of_normalised(&word).state()?, StatusSource::Vocabulary));
        self.added.get(&word).copied().or_else(built_in)
    }

    /// The state of a checkbox with this mark.
    pub fn of_box(&self, mark: &str) -> (State, StatusSource) {
        let added = (!self.added.is_empty()).then(|| self.lookup(&format!("[{mark}]"))).flatten();
        let built_in = match mark {
            "" | " " => Some(State::Ready),
            "~" | "/" | ">" | "-" => Some(State::InProgress),
            "!" => Some(State::Blocked),
            _ => is_tick(mark).then_some(State::Done),
        };
        let emoji = || self.lookup(mark).filter(|_| mark.starts_with(is_emoji));
        let known = added.or(built_in.map(|state| (state, StatusSource::Vocabulary))).or_else(emoji);
        known.unwrap_or((State::Unknown, StatusSource::Unmapped))
    }

    /// The status word that `text` starts with, unless prose runs on from it.
    pub fn leading_word<'t>(&self, text: &'t str) -> Option<Status<'t>> {
        let value = unwrapped(text);
        let status =
            |word: &'t str| self.lookup(word).map(|(state, source)| Status { state, source, value, word });
        let first = value.find(is_letter)?;
        if let Some(whole) = status(value).filter(|_| !value.contains(['(', '（'])) {
            return Some(whole);
        }
        let near = &value[first..value.floor_char_boundary(first + LONGEST_WORD)];
        let is_in_word =
            |letter: char| is_letter(letter) && !letter.is_ascii_digit() || " _-'’".contains(letter);
        let run = near.split(|letter| !is_in_word(letter)).next()?.split(" -").next()?;
        let run = run.trim_end_matches([' ', '-', '_']);
        let with_closers = |word: &str| {
            let rest = value[span_of(value, word).end..].trim_start_matches(['*', '`', ']', '】', '~']);
            &value[..value.len() - rest.len()]
        };
        let before_remark = run.rmatch_indices(' ').filter_map(|(at, _)| {
            let (word, rest) = (&run[..at], &run[at + 1..]);
            let is_remark = rest.split(' ').next().is_some_and(|next| Group::Remark.has(next));
            // `已完成 Done` says one thing twice, and `完成 等待合并` sets its remark off by the space.
            (is_remark || !word.is_ascii() || !rest.is_ascii()).then_some(word)
        });
        let is_question = value[span_of(value, run).end..].starts_with(['?', '？']);
        let mut words = std::iter::once(run).chain(before_remark).filter(|_| !is_question);
        words.find_map(|word| status(with_closers(word)))
    }

    /// The value of a status field or cell.
    pub fn read<'t>(&self, text: &'t str) -> Status<'t> {
        let value = unwrapped(text);
        let status = |(state, source), word| Status { state, source, value, word };
        let boxed = checkbox(value)
            .map(|(mark, rest)| status(self.of_box(mark), value[..value.len() - rest.len()].trim_end()));
        let (emoji, rest) = leading_emoji(value);
        // Beside a word that is not known, an emoji may be mere decoration, unless the legend defines it.
        let is_alone =
            !rest.trim_start().starts_with(|first: char| is_letter(first) && !first.is_ascii_digit());
        let is_meant = |meaning: &(State, StatusSource)| {
            is_alone || meaning.1 != StatusSource::Vocabulary || meaning.0 == State::Done
        };
        let pictured = || self.lookup(emoji).filter(is_meant).map(|meaning| status(meaning, emoji));
        let worded = || match boxed {
            Some(boxed) => {
                self.leading_word(boxed.rest()).map(|word| status((word.state, word.source), value))
            }
            None => self.leading_word(value),
        };
        let unmapped = status((State::Unknown, StatusSource::Unmapped), value);
        let read = worded().or(boxed).or_else(pictured).unwrap_or(unmapped);
        // `已完成 (Done)` has no remark to outlive it, and `已完成，待验收` is not done yet.
        let is_the_status = |(state, _): &(State, StatusSource)| {
            *state == read.state || read.state == State::Done && state.is_handed_in()
        };
        let second = read.remark().and_then(|remark| self.lookup(remark));
        second.filter(is_the_status).map_or(read, |meaning| status(meaning, value))
    }

    /// The status word left of a column's name once its numbers and qualifiers are taken off.
    fn within_name(&self, mut name: &str) -> Option<(State, StatusSource)> {
        let qualifiers = || Group::ColumnWord.words().iter().map(|word| (*word, word.is_ascii()));
        let is_number = |letter: char| letter.is_ascii_digit() || letter == ' ';
        loop {
            name = name.trim_start_matches(is_number);
            let without_first = qualifiers().find_map(|(word, needs_gap)| {
                name.strip_prefix(word).filter(|rest| !needs_gap || rest.starts_with(' '))
            });
            let without_last = qualifiers().find_map(|(word, needs_gap)| {
                name.strip_suffix(word).filter(|rest| !needs_gap || rest.ends_with(' '))
            });
            match self.lookup(name) {
                None => name = without_first.or(without_last)?.trim_end(),
                meaning => return meaning,
            }
        }
    }

    /// The state that a heading or a folder gives to what it holds.
    pub fn of_column<'t>(&self, heading: &'t str) -> Option<Status<'t>> {
        let is_numbering = |letter: char| letter.is_ascii_digit() || "一二三四五六七八九十".contains(letter);
        let rest = heading.trim_start_matches(is_numbering);
        let unnumbered = rest.strip_prefix(['.', '、', '-', '_', ')']).filter(|_| rest.len() < heading.len());
        let heading = unwrapped(unnumbered.unwrap_or(heading));
        let names_task = |status: &Status| {
            status.rest().starts_with([':', '：', '-', '—'])
                && status.remark().is_some_and(|rest| id::leading(rest).is_some())
                || status.rest().starts_with([':', '：'])
                    && status.remark().is_some_and(|rest| rest.contains(char::is_alphabetic))
                || status.word.ends_with([']', '】']) && status.remark().is_some()
                || status.rest().starts_with(is_letter)
                    && self.lookup(status.rest()).is_none()
                    && !status.rest().starts_with(|first: char| first.is_ascii_digit())
        };
        self.leading_word(heading).filter(|status| !names_task(status)).or_else(|| {
            let name = heading.split(['(', '（']).next().filter(|name| name.len() <= LONGEST_WORD)?;
            let (state, source) =
                self.within_name(&normalise(name.split(" - ").next()?.split('的').next()?))?;
            Some(Status { state, source, value: heading, word: heading })
        })
    }
}
