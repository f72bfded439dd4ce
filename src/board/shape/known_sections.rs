//! Takes from a file's earlier page the sections that are as they were, so that an edit to one task does not have
//! every task read again. Whether a section is a task is still decided from the whole page.

use std::sync::Arc;

use crate::board::card::{Card, CardKind, Origin, PageSource, Placement};
use crate::board::markdown::Span;
use crate::board::markdown::outline::{Declared, Kind, Outline};
use crate::board::page::Page;

/// What a section's own lines say, besides its card.
#[derive(Clone, Copy, Debug)]
pub struct SectionFacts {
    pub has_id: bool,
    pub has_subtask: bool,
    pub has_box: bool,
    pub has_steps: bool,
    pub has_status_mark: bool,
    /// The heading's text has an ID between these bytes.
    pub head_id: Option<(usize, usize)>,
    /// This many of its items start with a task's ID.
    pub named_items: usize,
}

#[derive(Clone, Debug)]
pub struct KnownSection {
    pub lines: Span,
    pub bytes: Span,
    pub placement: Placement,
    pub facts: SectionFacts,
}

/// Holds all that went into the cards of a page's sections, besides the text and the lexicon.
#[derive(Clone, Debug, Default)]
pub struct KnownSections {
    sections: Vec<KnownSection>,
    line_kinds: Vec<(Kind, Declared)>,
}

fn line_kinds<'a>(outline: &'a Outline, lines: Span) -> impl Iterator<Item = (Kind, Declared)> + 'a {
    lines.map(|at| (outline.lines[at].kind, outline.declared(at)))
}

impl KnownSections {
    pub fn of(outline: &Outline, sections: Vec<KnownSection>) -> Self {
        let count = sections.last().map_or(0, |_| outline.lines.len());
        Self { sections, line_kinds: line_kinds(outline, 0..count).collect() }
    }
}

/// Returns what reading the section at `lines` would give. `earlier` has the same file and lexicon as `source`.
pub fn find(
    earlier: &Page,
    source: PageSource,
    lines: Span,
    placement: &Placement,
) -> Option<(Card, SectionFacts)> {
    let (outline, known) = (source.outline, &earlier.known_sections);
    let bytes = outline.bytes(lines.clone());
    let alike_at = |start: usize| {
        let at = known.sections.binary_search_by_key(&start, |section| section.bytes.start).ok()?;
        Some(&known.sections[at]).filter(|section| {
            earlier.text[section.bytes.clone()] == outline.text[bytes.clone()]
                && section.placement == *placement
                && line_kinds(outline, lines.clone())
                    .eq(known.line_kinds[section.lines.clone()].iter().copied())
        })
    };
    // A section before the edit is as far from the start as it was, and one after it as far from the end.
    let from_end = (bytes.start + earlier.text.len()).checked_sub(outline.text.len());
    let section = alike_at(bytes.start).or_else(|| alike_at(from_end?))?;
    let at = earlier.cards.binary_search_by_key(&section.lines.start, |card| card.lines.start).ok()?;
    // The whole page may have taken the card's ID away, or given it a state.
    let card = Some(&earlier.cards[at]).filter(|card| {
        card.kind == CardKind::Section
            && card.has_id() == section.facts.has_id
            && card.origin != Origin::Nothing
    })?;
    Some((moved(card, lines.start, bytes.start)?, section.facts))
}

/// Returns the card as it is when its first line is `line`, and starts at `byte`.
fn moved(card: &Card, line: usize, byte: usize) -> Option<Card> {
    let (old_line, old_byte, mut card) = (card.lines.start, card.task.span.start, card.clone());
    if (old_line, old_byte) == (line, byte) {
        return Some(card);
    }
    let Card { task, lines, own_end, head, fields, steps, entries, .. } = &mut card;
    let task = Arc::make_mut(task);
    for at in [&mut lines.start, &mut lines.end, own_end, &mut task.place.line] {
        *at = *at - old_line + line;
    }
    let of_fields = fields.iter_mut().flat_map(|field| {
        [&mut field.label, &mut field.value, &mut field.whole].into_iter().chain(&mut field.items)
    });
    for span in [head, &mut task.span].into_iter().chain(steps).chain(entries).chain(of_fields) {
        *span = span.start.checked_sub(old_byte)? + byte..span.end.checked_sub(old_byte)? + byte;
    }
    Some(card)
}
