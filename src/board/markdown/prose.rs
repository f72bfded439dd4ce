//! Reads the words between the paths or the states of a field.

use crate::board::vocabulary::{Group, Meanings, is_chinese, normalise};

const LONGEST_PHRASE: usize = 32;
const GROUPS: [Group; 5] =
    [Group::Negation, Group::Exception, Group::ExceptionAfter, Group::Every, Group::Filler];

/// What some words say about the paths or states beside them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Prose {
    /// The group of the last word that rules something out.
    pub exclusion: Option<Group>,
    pub means_every: bool,
    pub has_unknown_words: bool,
}

impl Prose {
    pub fn of(text: &str) -> Self {
        let (text, mut prose) = (normalise(text), Self::default());
        for group in phrases(&text, group_of) {
            match group {
                None => prose.has_unknown_words = true,
                Some(Group::Every) => prose.means_every = true,
                Some(Group::Filler) => {}
                exclusion => prose.exclusion = exclusion,
            }
        }
        // By itself 除 is "except", but it is also the end of 删除.
        if text.split(' ').any(|word| word == "除") {
            return Self { exclusion: Some(Group::Exception), ..prose };
        }
        prose
    }
}

pub fn group_of(phrase: &str) -> Option<Group> {
    let meanings = Meanings::of_normalised(phrase);
    GROUPS.into_iter().find(|group| meanings.include(*group))
}

/// Cuts normalised text into the longest phrases that have a `meaning`, with `None` for any other word.
pub fn phrases<T>(mut text: &str, meaning: impl Fn(&str) -> Option<T>) -> impl Iterator<Item = Option<T>> {
    std::iter::from_fn(move || {
        text = text.trim_start();
        let is_end = |at: &usize| {
            let Some((before, after)) = text.split_at_checked(*at) else { return false };
            !before.ends_with(' ')
                && (before.ends_with(is_chinese)
                    || after.chars().next().is_none_or(|next| next == ' ' || is_chinese(next)))
        };
        let mut ends = (1..=text.len().min(LONGEST_PHRASE)).rev().filter(is_end);
        let (end, found) = match ends.find_map(|end| Some((end, meaning(&text[..end])?))) {
            Some((end, found)) => (end, Some(found)),
            None => ((1..=text.len()).find(is_end)?, None),
        };
        text = &text[end..];
        Some(found)
    })
}
