//! Merges the lines of one card. Where both sides changed one thing, theirs is taken.

use super::Versions;
use super::align::{Item, Step, align, are_alike};
use crate::board::card::{Card, CardKind};
use crate::board::markdown::field::Form;
use crate::board::markdown::span_of;
use crate::board::vocabulary::Key;

/// One version of a card.
pub struct CardText<'a> {
    pub page: &'a str,
    pub card: &'a Card,
    /// The lines have their ends, and are slices of `page`.
    pub lines: Vec<&'a str>,
}

pub fn bare(line: &str) -> &str {
    line.trim_end_matches(['\n', '\r'])
}

impl<'a> CardText<'a> {
    pub fn bare(&self) -> Vec<&'a str> {
        self.lines.iter().copied().map(bare).collect()
    }

    /// Splits the lines into the first, the rest of the description, and the entries.
    fn parts(&self) -> [&[&'a str]; 3] {
        let head = usize::from(self.card.kind != CardKind::File);
        let first_entry = self.card.entries.first().map_or(usize::MAX, |entry| entry.start);
        let before = self
            .lines
            .iter()
            .rposition(|line| span_of(self.page, line).start < first_entry && !line.trim().is_empty());
        let end = before.map_or(0, |last| last + 1).max(head);
        [&self.lines[..head], &self.lines[head..end], &self.lines[end..]]
    }

    /// Returns the field that one of these lines belongs to, unless a card may have several of its kind.
    fn key_of(&self, line: &str) -> Option<Key> {
        let span = span_of(self.page, line);
        let mut fields =
            self.card.fields.iter().filter(|field| field.key != Key::Notes && field.form != Form::Inline);
        fields
            .find(|field| field.whole.start < span.end && span.start < field.whole.end)
            .map(|field| field.key)
    }
}

impl Item for &str {
    fn is_anchor(&self) -> bool {
        false
    }

    fn became(&self, new: &Self) -> bool {
        are_alike(self, new)
    }
}

/// Without `is_by_line`, a card that both sides changed is theirs.
pub fn merge(cards: Versions<Option<&CardText>>, is_by_line: bool) -> Vec<String> {
    let texts = cards.map(|card| card.map(CardText::bare));
    let whole = match (cards.base, cards.ours, cards.theirs) {
        (Some(base), Some(ours), Some(theirs)) if is_by_line && texts.is_conflict() => {
            let cards = Versions { base, ours, theirs };
            let [head, description, entries] = [0, 1, 2].map(|nth| cards.map(|card| card.parts()[nth]));
            let heads = head.theirs.first().and(head.ours.first()).and(head.base.first());
            let head = heads.map(|_| merged_line(head.map(|lines| lines[0])));
            return head
                .into_iter()
                .chain(merged_lines(cards, description))
                .chain(merged_lines(cards, entries))
                .collect();
        }
        (_, Some(ours), _) if texts.theirs == texts.base => Some(ours),
        (_, ours, theirs) => theirs.or(ours),
    };
    whole.iter().flat_map(|card| &card.lines).map(|line| (*line).to_owned()).collect()
}

fn merged_lines(cards: Versions<&CardText>, lines: Versions<&[&str]>) -> Vec<String> {
    let texts = lines.map(|lines| lines.iter().copied().map(bare).collect::<Vec<_>>());
    // A field that both sides added is written once.
    let is_repeated = |line: &str| {
        let is_new_there =
            |key: Key| cards.theirs.card.field(key).is_some() && cards.base.card.field(key).is_none();
        let label =
            line.split_inclusive(':').next().filter(|label| label.ends_with(':') && !label.contains(' '));
        let has_label =
            |texts: &[&str]| label.is_some_and(|label| texts.iter().any(|line| line.starts_with(label)));
        cards.ours.key_of(line).is_some_and(is_new_there)
            || has_label(&texts.theirs) && !has_label(&texts.base)
    };
    let mut merged = Vec::new();
    for step in align(texts.each(|texts| &texts[..])) {
        match step {
            Step::Added { ours, theirs } => {
                let is_same = texts.ours[ours.clone()] == texts.theirs[theirs.clone()];
                let ours: Vec<&str> =
                    lines.ours[ours].iter().copied().filter(|line| !is_same && !is_repeated(line)).collect();
                let theirs = &lines.theirs[theirs];
                // Lines that go on from the one above stay with it, ahead of a new paragraph.
                let goes_on =
                    |lines: &[&str]| lines.iter().take_while(|line| !line.trim().is_empty()).count();
                let (ours, theirs) = (ours.split_at(goes_on(&ours)), theirs.split_at(goes_on(theirs)));
                merged.extend([theirs.0, ours.0, theirs.1, ours.1].concat().into_iter().map(str::to_owned));
            }
            Step::Old { base, ours: Some(ours), theirs: Some(theirs) } => {
                merged.push(merged_line(Versions {
                    base: lines.base[base],
                    ours: lines.ours[ours],
                    theirs: lines.theirs[theirs],
                }))
            }
            Step::Old { base, ours, theirs } => {
                let left = theirs.map(|at| lines.theirs[at]).or(ours.map(|at| lines.ours[at]));
                merged.extend(left.filter(|line| bare(line) != texts.base[base]).map(str::to_owned));
            }
        }
    }
    merged
}

/// Splits a line after each of its cells and boxes.
pub fn pieces(line: &str) -> impl Iterator<Item = &str> {
    let mut previous = ' ';
    line.split_inclusive(move |letter| {
        std::mem::replace(&mut previous, letter) != '\\' && matches!(letter, '|' | ']')
    })
}

fn merged_line(lines: Versions<&str>) -> String {
    let pieces = lines.map(|line| pieces(bare(line)).collect::<Vec<_>>());
    let count = pieces.base.len();
    if !lines.map(bare).is_conflict() || pieces.ours.len() != count || pieces.theirs.len() != count {
        return if bare(lines.theirs) == bare(lines.base) { lines.ours } else { lines.theirs }.to_owned();
    }
    let piece = |nth: usize| {
        let piece = pieces.each(|pieces| pieces[nth]);
        // A cell that they only padded anew is unchanged.
        let words = piece.map(|piece| piece.trim_end_matches('|').trim());
        if words.theirs == words.base && words.ours != words.base { piece.ours } else { piece.theirs }
    };
    (0..count).map(piece).chain([&lines.theirs[bare(lines.theirs).len()..]]).collect()
}
