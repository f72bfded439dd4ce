//! Spells a state as this board spells it.

use std::collections::HashMap;

use super::{PageEditor, Wording};
use crate::board::State;
use crate::board::card::{Card, Origin};
use crate::board::markdown::inline::{before_brackets, checkbox};
use crate::board::vocabulary::{Group, has_chinese, is_emoji, is_letter};
use crate::language::Language;

pub fn capitalised(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

pub fn language_of(word: &str) -> Language {
    if has_chinese(word) { Language::Chinese } else { Language::English }
}

/// Returns the most frequent word. In a tie, the earlier one wins.
fn commonest<'w>(words: impl Iterator<Item = &'w str>) -> Option<&'w str> {
    let mut counts: HashMap<&str, (usize, std::cmp::Reverse<usize>)> = HashMap::new();
    for (at, word) in words.enumerate() {
        counts.entry(word).or_insert((0, std::cmp::Reverse(at))).0 += 1;
    }
    counts.into_iter().max_by_key(|(_, rank)| *rank).map(|(word, _)| word)
}

impl PageEditor<'_> {
    /// Returns the word for `state`, in the style of `near`'s status or else of the board's.
    pub fn spell(&self, state: State, near: Option<&Card>, origin: Origin) -> String {
        if let Some((_, word)) = self.page.lexicon.tool_status(state) {
            return word.to_owned();
        }
        let written = || {
            self.board
                .cards()
                .map(|(_, card)| card)
                .filter(|card| card.origin == origin && card.task.state != State::Unknown)
        };
        let is_near = |card: &&Card| near.is_none_or(|near| near.kind == card.kind);
        let own = near.filter(|card| card.origin == origin && card.task.state != State::Unknown);
        let model = own.or(written().rfind(is_near)).or(written().next_back()).map(|card| card.word.as_str());
        let has_letters = |word: &str| word.contains(is_letter);
        // In a title, an emoji is replaced only by an emoji, since a word may not fit there.
        let fits = |card: &&Card| {
            origin != Origin::Head || own.is_none_or(|own| has_letters(&own.word) == has_letters(&card.word))
        };
        let same_state = || written().filter(|card| card.task.state == state).filter(fits);
        let defined = self
            .page
            .lexicon
            .spellings
            .iter()
            .filter(|(other, word)| *other == state && checkbox(word).is_none());
        let defined = defined
            .map(|(_, word)| word.as_str())
            .min_by_key(|word| model.is_some_and(|model| has_letters(model) != has_letters(word)));
        let elsewhere = || commonest(same_state().map(|card| card.word.as_str()));
        commonest(same_state().filter(is_near).map(|card| card.word.as_str()))
            .map(str::to_owned)
            .unwrap_or_else(|| match (defined, elsewhere(), model) {
                (Some(word), ..) | (_, Some(word), None) => word.to_owned(),
                (_, Some(word), Some(model))
                    if language_of(word) != language_of(model) || !has_letters(word) =>
                {
                    word.to_owned()
                }
                (_, word, Some(model)) => styled(
                    state,
                    word,
                    model,
                    self.wording,
                    &written().map(|card| card.word.as_str()).take(200).collect::<String>(),
                ),
                (_, None, None) => self.wording.word(Group::State(state)),
            })
    }

    /// Returns the checkbox mark for `state`, if the board has one.
    pub fn box_mark(&self, state: State) -> Option<String> {
        let boxed =
            self.page.cards.iter().filter(|card| matches!(card.origin, Origin::Tick | Origin::MarkedBox));
        let used = commonest(boxed.filter(|card| card.task.state == state).map(|card| card.word.as_str()));
        let defined = self
            .page
            .lexicon
            .spellings
            .iter()
            .filter(|(other, _)| *other == state)
            .find_map(|(_, word)| checkbox(word));
        let plain = match state {
            State::Ready => Some(" "),
            State::Done => Some("x"),
            _ => None,
        };
        let marks = plain
            .filter(|_| state == State::Ready)
            .into_iter()
            .chain(used.and_then(checkbox).into_iter().chain(defined).map(|(mark, _)| mark))
            .chain(plain);
        marks.into_iter().find(|mark| self.page.lexicon.of_box(mark).0 == state).map(str::to_owned)
    }
}

/// Returns an empty string for a state that has no emoji.
pub fn emoji_for(state: State) -> &'static str {
    Group::State(state).words().iter().copied().find(|word| word.starts_with(is_emoji)).unwrap_or_default()
}

/// Writes the protocol's word, or `known`, with the letter case, emoji and brackets of `model`.
fn styled(state: State, known: Option<&str>, model: &str, wording: Wording, all_words: &str) -> String {
    let emoji = emoji_for(state);
    if checkbox(model).is_some() && matches!(state, State::Ready | State::Done) {
        return if state == State::Done { "[x]" } else { "[ ]" }.to_owned();
    }
    // In `已完成 (Done)`, only the first word is the model.
    let model = Some(before_brackets(model)).filter(|word| word.contains(is_letter)).unwrap_or(model);
    let core = model.trim_matches(|letter| !is_letter(letter));
    if core.is_empty() || checkbox(model).is_some() {
        return if model.contains(is_emoji) { emoji.to_owned() } else { wording.word(Group::State(state)) };
    }
    let (before, after) = model.split_once(core).unwrap_or_default();
    let is_upper_case =
        core.contains(char::is_uppercase) && !core.contains(char::is_lowercase) && !has_chinese(core);
    let joiner = ['_', '-'].into_iter().find(|joiner| all_words.contains(*joiner));
    let word = known.map_or(wording.like(core).word(Group::State(state)), |known| {
        known.trim_matches(|letter| !is_letter(letter)).to_lowercase().replace(['_', '-'], " ")
    });
    let word = match core {
        _ if is_upper_case => word.to_uppercase(),
        _ if !core.starts_with(char::is_uppercase) => word,
        _ if wording.is_translated()
            || all_words.split(' ').skip(1).any(|later| later.starts_with(char::is_lowercase)) =>
        {
            capitalised(&word)
        }
        _ => word.split(' ').map(capitalised).collect::<Vec<_>>().join(" "),
    };
    let word = joiner
        .filter(|_| !core.contains(' '))
        .map_or(word.clone(), |joiner| word.replace(' ', &joiner.to_string()));
    let with_emoji = |side: &str| match (side.find(is_emoji), side.rfind(is_emoji)) {
        (Some(first), Some(last)) => {
            format!("{}{emoji}{}", &side[..first], &side[side.ceil_char_boundary(last + 1)..])
        }
        _ => side.to_owned(),
    };
    format!("{}{word}{}", with_emoji(before), with_emoji(after))
}
