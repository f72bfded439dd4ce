//! A page's cards in blocks, which are tasks or not as a whole, and what the page holds in all.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::Found;
use super::lanes::is_priority;
use super::sections::Sections;
use super::unread::unmarked;
use crate::board::card::{Card, CardKind, Origin};
use crate::board::id;
use crate::board::markdown::Span;
use crate::board::markdown::field::Field;
use crate::board::markdown::inline::checkbox;
use crate::board::markdown::outline::{Declared, Kind, Outline};
use crate::board::vocabulary::{Group, Key};

/// How much of a task a card's own form makes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    /// Nothing gives it a state but, at most, the file's title.
    Statusless,
    /// A plain bullet or a cell, with a mark or in a column.
    Plain,
    Box,
    /// A row, a section, or an item with an ID.
    Record,
}

/// One table, or the boxes or like bullets under one heading or label, or all the sections.
pub struct Block<'a> {
    pub form: Form,
    pub kind: CardKind,
    pub cards: Vec<&'a Card>,
    /// This is the line of the heading or label above.
    pub section: Option<usize>,
    pub has_boxes: bool,
    /// A heading, and not a mere label, makes a column of the block's place.
    pub is_in_column: bool,
}

impl Block<'_> {
    pub fn lines(&self) -> Span {
        self.cards[0].lines.start..self.cards[self.cards.len() - 1].lines.end
    }

    pub fn mostly(&self, test: impl Fn(&Card) -> bool) -> bool {
        self.cards.iter().filter(|card| test(card)).count() * 3 >= self.cards.len() * 2
    }
}

pub fn is_ranked(card: &Card) -> bool {
    card.task.milestone.as_deref().is_some_and(is_priority)
}

fn form_of(card: &Card, has_box: bool) -> Form {
    let is_row = matches!(card.kind, CardKind::Row(_));
    let is_loose = card.column.is_none();
    match (card.kind, card.origin) {
        (CardKind::Section, _) => Form::Record,
        (_, Origin::Nothing) => Form::Statusless,
        (CardKind::Cell(_), _) => Form::Plain,
        _ if has_box && !is_row && !card.has_id() => Form::Box,
        (_, Origin::Column) if !has_box && is_loose && card.fields.is_empty() && !is_ranked(card) => {
            Form::Statusless
        }
        // A status mark in one row says nothing of the other rows and tables.
        (_, Origin::Field) if is_row && is_loose && card.fields_for(Key::Status).all(Field::is_in_head) => {
            Form::Statusless
        }
        _ if is_row || card.has_id() => Form::Record,
        _ => Form::Plain,
    }
}

/// What puts cards under one heading into one block.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Bond {
    Sections,
    Table(usize),
    Boxes,
    Bullets(Form),
}

pub struct Blocks<'a> {
    pub outline: &'a Outline<'a>,
    pub sections: &'a Sections<'a>,
    pub found: &'a Found,
    pub all: Vec<Block<'a>>,
    pub totals: Totals,
    /// Maps the line of a heading to the firmest form of the lists and tables under it.
    firmest: HashMap<Option<usize>, Form>,
    ids: OnceCell<BTreeMap<String, CardKind>>,
    ignored_ids: OnceCell<HashSet<String>>,
}

/// These are counts of cards.
#[derive(Default)]
pub struct Totals {
    by_form: [usize; 4],
    pub sections: usize,
    /// These are the sections and the rows that have a state.
    pub written_out: usize,
    pub records_in_columns: usize,
    /// These plain bullets have a mark, and are in no column.
    pub loose_bullets: usize,
    pub cells: usize,
    /// These are tasks by more than a table that sums work up.
    pub beside_overviews: usize,
}

impl Totals {
    pub fn of(&self, form: Form) -> usize {
        self.by_form[form as usize]
    }

    pub fn firmer_than(&self, form: Form) -> usize {
        self.by_form[form as usize + 1..].iter().sum()
    }

    fn add(&mut self, block: &Block, found: &Found) {
        let (count, is_record) = (block.cards.len(), block.form == Form::Record);
        let is_beside_overviews = match block.kind {
            CardKind::Row(header) => !found.overviews.contains(&header),
            _ => is_record || block.cards[0].origin != Origin::Nothing,
        };
        for (total, applies) in [
            (&mut self.by_form[block.form as usize], true),
            (&mut self.sections, block.kind == CardKind::Section),
            (&mut self.written_out, is_record && block.kind != CardKind::Item),
            (&mut self.records_in_columns, is_record && block.cards[0].column.is_some()),
            (&mut self.loose_bullets, block.form == Form::Plain && !block.is_in_column),
            (&mut self.cells, matches!(block.kind, CardKind::Cell(_))),
            (&mut self.beside_overviews, is_beside_overviews),
        ] {
            *total += if applies { count } else { 0 };
        }
    }
}

impl<'a> Blocks<'a> {
    pub fn of(outline: &'a Outline<'a>, sections: &'a Sections<'a>, found: &'a Found) -> Self {
        let mut by_place: BTreeMap<_, Block> = BTreeMap::new();
        for card in &found.cards {
            let has_boxes = checkbox(&outline.text[card.head.clone()]).is_some();
            let (form, kind) = (form_of(card, has_boxes), card.kind);
            let section = (kind != CardKind::Section).then(|| sections.above(card.lines.start)).flatten();
            let bond = match kind {
                CardKind::Row(header) | CardKind::Cell(header) => Bond::Table(header),
                CardKind::Section | CardKind::File => Bond::Sections,
                CardKind::Item if has_boxes => Bond::Boxes,
                CardKind::Item => Bond::Bullets(form),
            };
            let column = card.column.map(|column| &outline.lines[found.columns[column].lines.start]);
            let is_in_column = column.is_some_and(|line| line.level().is_some());
            let empty = Block { form, kind, cards: Vec::new(), section, has_boxes, is_in_column };
            let block = by_place.entry((section, bond)).or_insert(empty);
            block.form = block.form.max(form);
            block.cards.push(card);
        }
        let (mut all, mut totals, mut firmest) = (Vec::new(), Totals::default(), HashMap::new());
        for mut block in by_place.into_values() {
            // One title among many may start with a word like `S3`.
            let has_one_id = || block.cards.iter().filter(|card| card.has_id()).count() == 1;
            if block.kind == CardKind::Item && block.has_boxes && block.cards.len() > 2 && has_one_id() {
                block.form = Form::Box;
            }
            totals.add(&block, found);
            if block.kind != CardKind::Section {
                let form = firmest.entry(sections.heading_at_or_above(block.section)).or_insert(block.form);
                *form = block.form.max(*form);
            }
            all.push(block);
        }
        Self {
            outline,
            sections,
            found,
            all,
            totals,
            firmest,
            ids: OnceCell::new(),
            ignored_ids: OnceCell::new(),
        }
    }

    pub fn is_under(&self, block: &Block, groups: &[Group]) -> bool {
        groups.iter().any(|group| self.sections.is_under(block.section, *group))
    }

    /// Whether a list or table of a firmer form stands under the same heading.
    pub fn has_firmer_sibling(&self, block: &Block) -> bool {
        self.firmest.get(&self.sections.heading_at_or_above(block.section)) > Some(&block.form)
    }

    /// Maps each record's ID, in lower case, to the kind of its card. A row or a section goes before an item.
    pub fn ids(&self) -> &BTreeMap<String, CardKind> {
        self.ids.get_or_init(|| {
            let records = self.all.iter().filter(|block| block.form == Form::Record).flat_map(|it| &it.cards);
            let (items, others): (Vec<&Card>, Vec<&Card>) =
                records.partition(|card| card.kind == CardKind::Item);
            let named = items.into_iter().chain(others).filter(|card| card.has_id());
            named.map(|card| (card.task.id.as_str().to_lowercase(), card.kind)).collect()
        })
    }

    /// Whether a rule ignores a box, a row or a heading that has this card's ID.
    pub fn has_ignored_id(&self, card: &Card) -> bool {
        let ids = self.ignored_ids.get_or_init(|| {
            let lines = self.outline.lines.iter().zip(&self.outline.declared);
            let ignored = lines.filter(|(_, declared)| **declared == Declared::Ignored);
            let titles = ignored.filter_map(|(line, _)| match line.kind {
                Kind::Item => checkbox(line.content).map(|(_, title)| title),
                Kind::Row | Kind::Heading(_) => Some(line.content),
                _ => None,
            });
            titles.filter_map(|title| Some(id::leading(unmarked(title))?.0.to_lowercase())).collect()
        });
        ids.contains(&card.task.id.as_str().to_lowercase())
    }

    /// Returns the kind of the record that has this card's ID.
    pub fn record_of(&self, card: &Card) -> Option<CardKind> {
        self.ids().get(&card.task.id.as_str().to_lowercase()).copied()
    }
}
