//! Sets a task's priority in the board's own words for priorities: `P1`, `1`, `High` or `高`.

use super::spelling::capitalised;
use super::{EditTarget, PartialPlan, Value, on_one_card};
use crate::board::card::Card;
use crate::board::markdown::field::{Field, Form};
use crate::board::markdown::inline::BRACKETS;
use crate::board::page::Page;
use crate::board::vocabulary::{Group, Key, is_letter};
use crate::board::{Edit, EditError};

impl PartialPlan<'_> {
    pub(super) fn set_priority(&mut self, rank: Option<u8>) -> Result<(), EditError> {
        let ways = |targets: &[EditTarget]| {
            let holder = targets.iter().position(|target| target.card.field(Key::Priority).is_some());
            let words = rank.map_or(vec![None], |rank| {
                vec![Some(targets[holder.unwrap_or_default()].priority_word(rank)), Some(format!("P{rank}"))]
            });
            let values =
                words.into_iter().map(|word| Value { key: Key::Priority, items: word.into_iter().collect() });
            values.flat_map(|value| on_one_card(targets, holder, &value, EditTarget::set_priority)).collect()
        };
        self.step(|task| task.priority = rank, false, ways)
    }
}

impl EditTarget<'_> {
    fn set_priority(&self, value: &Value) -> Vec<Vec<Edit>> {
        let mark = value.items.first().filter(|_| self.card.field(Key::Priority).is_none());
        let mark = mark.and_then(|word| self.usual_mark(word));
        mark.map(|edit| vec![edit]).into_iter().chain(self.set_field(value)).collect()
    }

    /// Returns the word of another task of this rank, or else one in the style of any task's.
    fn priority_word(&self, rank: u8) -> String {
        let written = |(page, card): (&Page, &Card)| {
            let word = card.field(Key::Priority)?.values(&page.text).into_iter().next()?;
            let is_one_word =
                word.split(|letter| !is_letter(letter)).filter(|part| !part.is_empty()).count() == 1;
            Some((card.task.priority?, word)).filter(|_| is_one_word)
        };
        let own = written((self.editor.page, self.card));
        let mut known = own.into_iter().chain(self.editor.board.cards().rev().filter_map(written)).peekable();
        let in_words = |model: &str| {
            Some(self.editor.wording.like(model).word(Group::Priority(rank))).filter(|word| !word.is_empty())
        };
        let Some((_, model)) = known.peek().cloned() else {
            let word = in_words("high").filter(|_| self.editor.page.lexicon.has_tool());
            return word.unwrap_or(format!("P{rank}"));
        };
        let is_number = |word: &str| word.contains(|letter: char| letter.is_ascii_digit());
        if let Some((_, word)) =
            known.find(|(other, word)| *other == rank && is_number(word) == is_number(&model))
        {
            return word;
        }
        let core = model.trim_matches(|letter| !is_letter(letter));
        match in_words(core) {
            _ if is_number(core) => {
                format!("{}{rank}", core.trim_end_matches(|last: char| last.is_ascii_digit()))
            }
            Some(word) if !core.contains(char::is_lowercase) => word.to_uppercase(),
            Some(word) if core.starts_with(char::is_uppercase) => capitalised(&word),
            Some(word) => word,
            None => format!("P{rank}"),
        }
    }

    /// Writes the priority beside the title, if that is where other tasks have theirs: `[P1] Title`,
    /// `Title (P1)`.
    fn usual_mark(&self, word: &str) -> Option<Edit> {
        let (page, model): (&Page, &Field) =
            self.editor.usual_field(Key::Priority).filter(|(_, field)| field.form == Form::Inline)?;
        let (text, head) = (&page.text, &self.card.head);
        if model.whole != model.value {
            let (before, after) = (model.whole.start..model.value.start, model.value.end..model.whole.end);
            return Some(Edit::insert(head.end, format!("{}{word}{}", text.get(before)?, text.get(after)?)));
        }
        let brackets = BRACKETS.into_iter().find(|(open, _)| text[..model.value.start].ends_with(*open));
        let mark = brackets.map_or(format!("{word} "), |(open, close)| format!("{open}{word}{close} "));
        let outline = &self.editor.outline;
        let title = self.editor.source().head_beside(&outline.text[head.clone()], &self.card.fields).title;
        Some(Edit::insert(outline.span(title).start, mark))
    }
}
