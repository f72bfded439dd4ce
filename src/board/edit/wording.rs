//! Chooses the language and the script of the words that are written to a board.

use crate::board::card::Card;
use crate::board::page::Page;
use crate::board::translation::Translation;
use crate::board::vocabulary::{self, Group, Key, has_chinese};
use crate::board::{Board, State};
use crate::language::Language;

/// The wording is judged by this many cards, and by this many characters of each.
const SAMPLE: usize = 200;

#[derive(Clone, Copy)]
pub struct Wording {
    /// The punctuation is this language's, and so is any word that the translation lacks.
    pub language: Language,
    translation: Option<&'static Translation>,
    is_traditional: bool,
}

impl Wording {
    pub fn of(board: &Board) -> Self {
        fn own_words<'b>((page, card): (&'b Page, &'b Card)) -> impl Iterator<Item = &'b str> {
            let labels = card.fields.iter().filter(|field| field.key != Key::Id && !field.is_in_head());
            let status = Some(card.word.as_str()).filter(|_| card.task.state != State::Unknown);
            labels.map(|field| &page.text[field.label.clone()]).chain(status)
        }
        let cards = || board.cards().take(SAMPLE);
        let titles = cards().map(|(_, card)| card.task.title.as_str());
        let tops = board.pages.iter().take(1).map(|page| &*page.text);
        let words = || cards().flat_map(own_words);
        let letters = tops.chain(titles).chain(words()).flat_map(|text| text.chars().take(SAMPLE));
        let is_chinese = board.language == Language::Chinese;
        Self {
            language: board.language,
            translation: if is_chinese { None } else { Translation::of(words()) },
            is_traditional: vocabulary::is_traditional(letters),
        }
    }

    pub fn of_text(text: &str, language: Language) -> Self {
        let is_traditional = vocabulary::is_traditional(text.chars().take(SAMPLE));
        Self { language, translation: None, is_traditional }
    }

    /// Returns the wording for a word that stands in the place of `model`, or beside it.
    pub fn like(self, model: &str) -> Self {
        let is_chinese = has_chinese(model) && (self.language == Language::Chinese || !self.is_translated());
        Self { language: if is_chinese { Language::Chinese } else { Language::English }, ..self }
    }

    pub fn word(self, group: Group) -> String {
        let translated = self.translation.and_then(|translation| translation.word(group));
        translated.map_or_else(
            || match group {
                Group::State(state) => self.in_script(state.word(self.language)),
                _ => self.in_script(group.word(self.language)),
            },
            str::to_owned,
        )
    }

    pub fn is_translated(self) -> bool {
        self.translation.is_some()
    }

    pub fn pick(self, english: &str, chinese: &str) -> String {
        self.in_script(self.language.pick(english, chinese))
    }

    fn in_script(self, word: &str) -> String {
        if self.is_traditional { vocabulary::in_traditional(word) } else { word.to_owned() }
    }
}
