//! Finds the state that a written status means.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::markdown::inline::{
    BRACKET, after_arrow, after_struck, before, before_brackets, checkbox, leading_emoji, leading_group,
    unstruck, unwrapped,
};
use super::markdown::value::{is_tick, without_remarks};
use super::markdown::{prose, span_of};
use super::vocabulary::{
    Group, LONGEST_WORD, Meanings, is_chinese, is_emoji, is_letter, normalise, with_normalised,
};
use super::{State, id};

const MOST_ARROWS: usize = 16;

/// The `statuses` table of `helmroom.yaml`.
pub type Statuses = BTreeMap<String, State>;

/// Returns the state that a word typed on the command line names.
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
    /// The whole status, without any emphasis that encloses it.
    pub value: &'t str,
    /// The status word with its emoji, which is `value` without the remark.
    pub word: &'t str,
}

impl<'t> Status<'t> {
    /// Returns what follows the word, with its punctuation.
    pub fn rest(&self) -> &'t str {
        self.value[self.word.len()..].trim()
    }

    /// Whether the value is a sentence rather than a status word.
    pub fn is_prose(&self) -> bool {
        self.state == State::Unknown
            && (self.value.split_whitespace().filter(|word| word.contains(is_letter)).count() >= 4
                || self.value.chars().filter(|letter| is_chinese(*letter)).count() >= 8)
    }

    pub fn remark(&self) -> Option<&'t str> {
        let rest =
            self.rest().trim_start_matches([',', '，', ';', '；', ':', '：', '—', '–', '-', '·', '/', ' ']);
        let enclosed = leading_group(rest).filter(|(_, after)| after.is_empty());
        Some(enclosed.map_or(rest, |(inside, _)| inside.trim())).filter(|remark| remark.contains(is_letter))
    }
}

/// The vocabulary, as the configuration and a board's own legend extend it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lexicon {
    added: HashMap<String, (State, StatusSource)>,
    /// How the legend and the configuration spell states, with boxes as `[~]`.
    pub spellings: Vec<(State, String)>,
    /// The only statuses that the board's own tool accepts, if it has a tool.
    tool: Vec<(State, String)>,
    /// The configuration gives this state to tasks with no status, under the empty word.
    pub without_status: Option<State>,
}

/// Ranks a state's words, lowest for the most usual: "to do" comes before "backlog".
pub fn word_rank(state: State, word: &str) -> usize {
    let word = normalise(word);
    Group::State(state).words().iter().position(|known| *known == word).unwrap_or(usize::MAX)
}

/// Returns the one state whose words start with `text`, as for `可领` or `in prog`. A lone word such as "merge"
/// or `测试` may name the work and not its state, so it does not count.
fn state_of_cut_word(text: &str) -> Option<State> {
    let word = Some(text).filter(|text| text.len() <= LONGEST_WORD).map(normalise)?;
    let is_telling = match word.rsplit_once(' ') {
        Some((_, last)) => last.len() > 2,
        None => word.starts_with(['可', '待', '已', '未']) && word.chars().count() > 1,
    };
    let has_it = |state: &State| {
        is_telling && Group::State(*state).words().iter().any(|known| known.starts_with(&word))
    };
    let mut states = State::KNOWN.into_iter().filter(has_it);
    states.next().filter(|_| states.next().is_none())
}

/// `完成 80%` and `done (partial)` are not done.
fn is_partial(status: &Status) -> bool {
    let Some(remark) = (status.state == State::Done).then(|| status.remark()).flatten() else { return false };
    let first = remark.split([',', '，', ';', '；', '(', '（']).next().unwrap_or(remark).trim();
    let share = first.strip_suffix(['%', '％']).map(|share| share.trim_start_matches(['约', '~', '≈', ' ']));
    share.and_then(|share| share.trim().parse::<f32>().ok()).is_some_and(|share| share < 100.0)
        || Group::Partly.has(first)
}

/// Normalises a word for comparison. Boxes and emoji have no letters, so they are compared as they
/// are.
fn with_comparable<T>(text: &str, read: impl FnOnce(&str) -> T) -> T {
    with_normalised(text, |word| {
        if word.is_empty() || checkbox(text).is_some_and(|(_, rest)| rest.is_empty()) {
            read(&text.replace(['\u{fe0f}', '`', '*', ' '], ""))
        } else {
            read(word)
        }
    })
}

impl Lexicon {
    pub fn new(statuses: &Statuses) -> Self {
        let mut lexicon = Self { without_status: statuses.get("").copied(), ..Self::default() };
        for (word, state) in statuses.iter().filter(|(word, _)| !word.is_empty()) {
            lexicon.define(word, *state, StatusSource::Config);
            lexicon.spellings.push((*state, word.clone()));
        }
        lexicon
    }

    /// The first definition of a word holds, so the configuration wins over a legend.
    pub fn define(&mut self, word: &str, state: State, source: StatusSource) {
        self.added.entry(with_comparable(word, str::to_owned)).or_insert((state, source));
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

    /// Returns the tool's status for `state`, or else its nearest one, with the state that the
    /// status means.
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
                .min_by_key(|(_, name)| word_rank(*wanted, name))
                .map(|(meaning, name)| (*meaning, name.as_str()))
        })
    }

    pub fn lookup(&self, text: &str) -> Option<(State, StatusSource)> {
        let meaning = |word: &str| {
            let built_in = || Some((Meanings::of_normalised(word).state()?, StatusSource::Vocabulary));
            self.added.get(word).copied().or_else(built_in)
        };
        (text.len() <= LONGEST_WORD).then(|| with_comparable(text, meaning))?
    }

    /// Returns the states that a list names, whatever words join them, and whether all of it was
    /// understood.
    pub fn listed_states(&self, text: &str) -> (Vec<State>, bool) {
        let meaning = |phrase: &str| {
            self.lookup(phrase).map(|(state, _)| Ok(state)).or_else(|| prose::group_of(phrase).map(Err))
        };
        let (mut states, mut is_understood) = (Vec::new(), true);
        for sentence in without_remarks(&unstruck(text)).split([';', '；', '。', '.']) {
            for piece in sentence.split([',', '，', '、', '/', '|', '→']) {
                let phrases: Vec<_> = prose::phrases(&normalise(piece), meaning).collect();
                let is_exclusion =
                    |phrase: &&Option<_>| matches!(phrase, Some(Err(Group::Negation | Group::Exception)));
                let allowed: Vec<_> = phrases.iter().take_while(|phrase| !is_exclusion(phrase)).collect();
                let named: Vec<State> =
                    allowed.iter().filter_map(|phrase| phrase.and_then(Result::ok)).collect();
                // A state with a remark after it is one state.
                let is_known =
                    allowed.iter().all(|phrase| matches!(phrase, Some(Ok(_) | Err(Group::Filler))));
                if is_known || named.len() == 1 && self.leading_word(piece).is_some() {
                    states.extend(named);
                } else {
                    is_understood = false;
                }
                if allowed.len() < phrases.len() {
                    break;
                }
            }
        }
        (states, is_understood)
    }

    /// Returns the state of a checkbox with this mark.
    pub fn of_box(&self, mark: &str) -> (State, StatusSource) {
        let added = (!self.added.is_empty()).then(|| self.lookup(&format!("[{mark}]"))).flatten();
        let built_in = match mark {
            _ if mark.trim().is_empty() => Some(State::Ready),
            "~" | "/" | ">" | "-" => Some(State::InProgress),
            "!" => Some(State::Blocked),
            _ => is_tick(mark).then_some(State::Done),
        };
        let emoji = || self.lookup(mark).filter(|_| mark.starts_with(is_emoji));
        let known = added.or(built_in.map(|state| (state, StatusSource::Vocabulary))).or_else(emoji);
        known.unwrap_or((State::Unknown, StatusSource::Unmapped))
    }

    /// Returns the status word that `text` starts with, unless it only begins a sentence.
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
            let rest = value[span_of(value, word).end..].trim_start_matches(['*', '`', ']', '】']);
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

    /// Reads a status field or cell. A status that is struck out, or has an arrow to a later one,
    /// is ignored.
    pub fn read<'t>(&self, text: &'t str) -> Status<'t> {
        let unknown =
            |value| Status { state: State::Unknown, source: StatusSource::Unmapped, value, word: value };
        let mut live = text.trim();
        while let Some(rest) = after_struck(live.trim_start_matches('*')) {
            live = rest
                .trim_start_matches('*')
                .strip_prefix(' ')
                .unwrap_or(rest)
                .trim_start_matches([' ', ',', '，', '、', '/']);
        }
        if live.is_empty() && !text.trim().is_empty() {
            return unknown(text.trim());
        }
        let later = |status: &Status<'t>| {
            let rest = leading_group(status.rest()).map_or(status.rest(), |(_, after)| after);
            Some(self.read_one(after_arrow(rest)?)).filter(|next| next.state != State::Unknown)
        };
        let first = self.read_one(live);
        let last = std::iter::successors(later(&first), later).take(MOST_ARROWS).last().unwrap_or(first);
        if is_partial(&last) { unknown(last.value) } else { last }
    }

    fn read_one<'t>(&self, text: &'t str) -> Status<'t> {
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
        let by_emoji = || self.lookup(emoji).filter(is_meant).map(|meaning| status(meaning, emoji));
        let worded = || match boxed {
            Some(boxed) => {
                self.leading_word(boxed.rest()).map(|word| status((word.state, word.source), value))
            }
            None => self.leading_word(value),
        };
        let unmapped = status((State::Unknown, StatusSource::Unmapped), value);
        let cut_short = || {
            let word = before_brackets(value);
            Some(status((state_of_cut_word(word)?, StatusSource::Vocabulary), word))
        };
        let read = worded().or(boxed).or_else(by_emoji).or_else(cut_short).unwrap_or(unmapped);
        // `已完成 (Done)` is all status and has no remark to keep, and `已完成，待验收` is not done yet.
        let is_the_status = |(state, _): &(State, StatusSource)| {
            *state == read.state || read.state == State::Done && state.is_handed_in()
        };
        let second = read.remark().and_then(|remark| self.lookup(remark));
        second.filter(is_the_status).map_or(read, |meaning| status(meaning, value))
    }

    /// Looks up a column's name without its numbers and qualifiers.
    fn within_name(&self, mut name: &str) -> Option<(State, StatusSource)> {
        let qualifiers = Group::ColumnWord.words();
        let is_number = |letter: char| letter.is_ascii_digit() || letter == ' ';
        loop {
            name = name.trim_start_matches(is_number);
            if let Some(meaning) = self.lookup(name) {
                return Some(meaning);
            }
            let without_first = qualifiers.iter().find_map(|word| {
                name.strip_prefix(word).filter(|rest| rest.starts_with(' ') || !word.is_ascii())
            });
            let without_last = || {
                qualifiers.iter().find_map(|word| {
                    name.strip_suffix(word).filter(|rest| rest.ends_with(' ') || !word.is_ascii())
                })
            };
            name = without_first.or_else(without_last)?.trim_end();
        }
    }

    /// Returns the state that a heading or a folder gives to the tasks in it.
    pub fn of_column<'t>(&self, heading: &'t str) -> Option<Status<'t>> {
        let is_numbering = |letter: char| letter.is_ascii_digit() || "一二三四五六七八九十".contains(letter);
        let rest = heading.trim_start_matches(is_numbering);
        let unnumbered = rest.strip_prefix(['.', '、', '-', '_', ')']).filter(|_| rest.len() < heading.len());
        let heading = unwrapped(unnumbered.unwrap_or(heading));
        // A sign before a number and a dash, or before another sign, marks a title: `✅ 23 — Export the list`.
        let marks_title = |status: &Status| {
            let (rest, digits) = (status.rest(), |it: char| it.is_ascii_digit());
            let title = match rest.strip_prefix(digits) {
                Some(rest) => rest
                    .trim_start_matches(digits)
                    .split_once(['—', '–', '-'])
                    .filter(|(gap, _)| *gap == " ")
                    .map(|it| it.1),
                None => rest.strip_prefix(|it: char| u32::from(it) > 0xFFFF),
            };
            !status.word.contains(is_letter)
                && title.is_some_and(|title| {
                    title.trim_start().starts_with(char::is_alphabetic) && self.lookup(title.trim()).is_none()
                })
        };
        let names_task = |status: &Status| {
            marks_title(status)
                || status.rest().starts_with([':', '：', '-', '—'])
                    && status.remark().is_some_and(|rest| id::leading(rest).is_some())
                || status.rest().starts_with([':', '：'])
                    && status.remark().is_some_and(|rest| rest.contains(char::is_alphabetic))
                || status.word.ends_with([']', '】']) && status.remark().is_some()
                || status.rest().starts_with(is_letter)
                    && self.lookup(status.rest()).is_none()
                    && !status.rest().starts_with(|first: char| first.is_ascii_digit())
        };
        self.leading_word(heading).filter(|status| !names_task(status)).or_else(|| {
            let name = Some(before(heading, BRACKET)).filter(|name| name.len() <= LONGEST_WORD)?;
            let (state, source) =
                self.within_name(&normalise(name.split(" - ").next()?.split('的').next()?))?;
            Some(Status { state, source, value: heading, word: heading })
        })
    }
}
