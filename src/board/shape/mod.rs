//! The shapes that a task is written in. Each reads its own cards, and says how to add to them.

pub mod columns;
pub mod file;
pub mod grid;
pub mod list;
pub mod section;
pub mod table;

mod blocks;
mod choice;
mod false_ids;
mod header;
mod known_sections;
mod lanes;
mod sections;
mod selection;
mod series;
mod summaries;
mod unread;
mod walk;

pub use choice::read_page;
pub use columns::Column;
pub use known_sections::KnownSections;
pub use lanes::label;
pub use walk::topic_of;

use std::collections::HashSet;

use super::card::{Card, CardKind};
use super::edit::{EditTarget, Value};
use super::limits::Tally;
use super::markdown::Span;
use super::{Doubt, Edit, Entry, PassReason, ProblemKind};

/// What was found in one file. The numbers are indices of lines.
#[derive(Default)]
pub struct Found {
    pub cards: Vec<Card>,
    pub columns: Vec<Column>,
    pub tables: Vec<usize>,
    /// The headers of tables that may only sum the tasks up.
    overviews: HashSet<usize>,
    /// The IDs of rows and items, whose details may follow.
    listed: HashSet<String>,
    /// Every heading that could be a task is here, whatever it was read as.
    headings: Vec<series::Heading>,
    pub sections: Vec<known_sections::KnownSection>,
    reads_plain_items: bool,
    unread: Vec<Span>,
    doubts: Vec<(Span, Doubt)>,
    pub passed_over: Vec<(usize, PassReason)>,
    pub faults: Vec<(ProblemKind, usize)>,
    pub tally: Tally,
}

impl Found {
    fn has_cards(&self, lines: Span) -> bool {
        let first = self.cards.partition_point(|card| card.lines.start < lines.start);
        self.cards.get(first).is_some_and(|card| card.lines.start < lines.end)
    }

    fn column_at(&self, line: usize) -> Option<&Column> {
        self.columns.binary_search_by_key(&line, |column| column.lines.start).ok().map(|at| &self.columns[at])
    }

    /// Past a limit, cards are counted and not kept.
    fn add(&mut self, card: Card) {
        self.tally.count(&card);
        if !self.tally.is_over() {
            self.cards.push(card);
        }
    }
}

pub trait Syntax {
    /// Returns the ways to give a card a field that it lacks, the most natural first.
    fn add_field(&self, target: &EditTarget, value: &Value) -> Vec<Edit>;

    fn add_entry(&self, target: &EditTarget, entry: &Entry) -> Edit;
}

pub fn syntax_of(card: &Card) -> &'static dyn Syntax {
    match card.kind {
        CardKind::Row(_) => &table::Rows,
        CardKind::Cell(_) => &grid::Cells,
        CardKind::Item => &list::Items,
        CardKind::Section => &section::Sections,
        CardKind::File => &file::Files,
    }
}
