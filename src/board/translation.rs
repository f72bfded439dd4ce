//! The words of `assets/translations.txt`, which are the vocabulary's in other languages.

use std::sync::LazyLock;

use super::vocabulary::{Group, is_letter};

const SOURCE: &str = include_str!("../../assets/translations.txt");

/// One language's words, as they are written.
#[derive(Default)]
pub struct Translation {
    pub words: Vec<(Group, &'static str)>,
}

pub static TRANSLATIONS: LazyLock<Vec<Translation>> = LazyLock::new(|| {
    let mut translations = Vec::new();
    for line in SOURCE.lines().filter(|line| !line.starts_with('#')) {
        if line.starts_with('[') {
            translations.push(Translation::default());
        } else if let Some((name, words)) = line.split_once(": ")
            && let Some((group, translation)) = Group::named(name).zip(translations.last_mut())
        {
            translation.words.extend(words.split(" | ").map(|word| (group, word)));
        }
    }
    translations
});

impl Translation {
    /// Returns the language that has the most of `words`, if it has more than half of them.
    pub fn of<'w>(words: impl Iterator<Item = &'w str>) -> Option<&'static Self> {
        let bare = words.map(|word| word.trim_matches(|letter| !is_letter(letter)).to_lowercase());
        // These are spelled alike in many languages.
        let mut words: Vec<String> =
            bare.filter(|word| !["", "x", "id", "status"].contains(&&**word)).collect();
        words.sort_unstable();
        words.dedup();
        let known = |translation: &Self| {
            words.iter().filter(|word| translation.words.iter().any(|(_, known)| known == word)).count()
        };
        let counted = TRANSLATIONS.iter().rev().map(|translation| (known(translation), translation));
        let (count, translation) = counted.max_by_key(|(count, _)| *count)?;
        (count * 2 > words.len()).then_some(translation)
    }

    pub fn word(&self, group: Group) -> Option<&'static str> {
        self.words.iter().find(|(other, _)| *other == group).map(|(_, word)| *word)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::board::State;
    use crate::board::vocabulary::Meanings;

    #[test]
    fn every_group_is_known_and_every_language_has_a_word_for_each_state() {
        let lines = SOURCE.lines().filter(|line| !line.starts_with('#'));
        for (name, _) in lines.filter_map(|line| line.split_once(": ")) {
            assert!(Group::named(name).is_some(), "{name}");
        }
        for translation in TRANSLATIONS.iter() {
            for state in State::KNOWN {
                let word = translation.word(Group::State(state)).unwrap();
                assert_eq!(Meanings::of(&word.to_uppercase()).state(), Some(state), "{word}");
            }
        }
    }
}
