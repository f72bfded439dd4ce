//! Weighs each list and table of cards against the rest of the page, and keeps those that are its tasks.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashSet};
use std::mem::discriminant;

use super::Found;
use super::lanes::is_priority;
use super::sections::Sections;
use crate::board::card::{Card, CardKind, Origin};
use crate::board::markdown::Span;
use crate::board::markdown::field::Field;
use crate::board::markdown::inline::checkbox;
use crate::board::markdown::outline::{Declared, Outline};
use crate::board::vocabulary::{Group, Key, normalise};
use crate::board::{Doubt, PassReason, State, id};

/// A longer list or table is no summary, and is not compared with the page's headings.
const LONGEST_SUMMARY: usize = 40;
/// Shorter titles are alike by chance.
const SHORTEST_COMPARED: usize = 6;

/// How much of a task a card's own form makes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    /// Nothing gives it a state but, at most, the file's title.
    Statusless,
    /// A plain bullet or a cell, with a mark or in a column.
    Plain,
    Box,
    /// A row, a section, or an item with an ID.
    Record,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Tasks,
    Doubtful,
    PassedOver(PassReason),
    /// Nothing but the rest of the page speaks against the cards.
    Unread,
}

/// The cards of one form in one list or table, or the sections under one heading.
struct Block<'a> {
    form: Form,
    cards: Vec<&'a Card>,
    /// This is the line of the heading or label above.
    section: Option<usize>,
}

impl Block<'_> {
    fn kind(&self) -> CardKind {
        self.cards[0].kind
    }

    fn lines(&self) -> Span {
        self.cards[0].lines.start..self.cards[self.cards.len() - 1].lines.end
    }

    fn mostly(&self, test: impl Fn(&Card) -> bool) -> bool {
        self.cards.iter().filter(|card| test(card)).count() * 3 >= self.cards.len() * 2
    }
}

fn has_box(outline: &Outline, card: &Card) -> bool {
    checkbox(&outline.text[card.head.clone()]).is_some()
}

fn form_of(outline: &Outline, card: &Card) -> Form {
    let is_row = matches!(card.kind, CardKind::Row(_));
    let is_ranked = card.task.milestone.as_deref().is_some_and(is_priority);
    match (card.kind, card.origin) {
        (CardKind::Section, _) => Form::Record,
        (_, Origin::Nothing) => Form::Statusless,
        (CardKind::Cell(_), _) => Form::Plain,
        _ if has_box(outline, card) => {
            if card.has_id() {
                Form::Record
            } else {
                Form::Box
            }
        }
        (_, Origin::Column) if card.column.is_none() && card.fields.is_empty() && !is_ranked => {
            Form::Statusless
        }
        // A status mark in one row says nothing of the other rows and tables.
        (_, Origin::Field)
            if is_row && card.column.is_none() && card.fields_for(Key::Status).all(Field::is_in_head) =>
        {
            Form::Statusless
        }
        _ if is_row || card.has_id() => Form::Record,
        _ => Form::Plain,
    }
}

struct Page<'a> {
    outline: &'a Outline<'a>,
    sections: &'a Sections<'a>,
    found: &'a Found,
    blocks: &'a [Block<'a>],
    /// Holds how many cards have each form.
    counts: [usize; 4],
    headings: OnceCell<Vec<(Span, String)>>,
    titles: OnceCell<Vec<(usize, String)>>,
    ids: OnceCell<BTreeMap<String, (usize, CardKind)>>,
}

pub fn select(outline: &Outline, sections: &Sections, found: &mut Found) {
    let mut by_place: BTreeMap<_, Block> = BTreeMap::new();
    for card in &found.cards {
        let (form, section) = (form_of(outline, card), sections.above(card.lines.start));
        let (section, table) = match card.kind {
            CardKind::Row(header) | CardKind::Cell(header) => (section, header + 2),
            CardKind::Section => (None, 1),
            _ => (section, 0),
        };
        let is_box = card.kind == CardKind::Item && has_box(outline, card);
        let block = by_place.entry((section, table, if table > 1 || is_box { Form::Box } else { form }));
        let block = block.or_insert(Block { form, cards: Vec::new(), section });
        block.form = block.form.max(form);
        block.cards.push(card);
    }
    let mut blocks: Vec<Block> = by_place.into_values().collect();
    for block in
        blocks.iter_mut().filter(|block| block.kind() == CardKind::Item && block.form == Form::Record)
    {
        // One title among many may start with a word like `S3`.
        if block.cards.len() > 2 && block.cards.iter().filter(|card| card.has_id()).count() == 1 {
            block.form = Form::Box;
        }
    }
    let mut counts = [0; 4];
    for block in &blocks {
        counts[block.form as usize] += block.cards.len();
    }
    let (headings, titles, ids) = Default::default();
    let page = Page { outline, sections, found, blocks: &blocks, counts, headings, titles, ids };
    let (mut dropped, mut unread, mut doubts) = (BTreeMap::new(), Vec::new(), Vec::new());
    for block in &blocks {
        let verdict = page.judge(block);
        for card in block.cards.iter().filter(|card| !page.is_declared(card)) {
            let reason = match verdict {
                Verdict::PassedOver(reason) => Some(reason),
                Verdict::Unread => Some(PassReason::Aside),
                Verdict::Tasks | Verdict::Doubtful => page.odd_one_out(block, card),
            };
            dropped.extend(reason.map(|reason| (card.head.start, reason)));
        }
        match verdict {
            _ if block.cards.iter().any(|card| page.is_declared(card)) => {}
            Verdict::Doubtful if block.cards.iter().all(|card| dropped.contains_key(&card.head.start)) => {}
            Verdict::Unread => unread.push(block.lines()),
            Verdict::Doubtful => doubts.push((block.lines(), Doubt::MayBeNoTasks)),
            _ => {}
        }
    }
    let removed: Vec<Card> =
        found.cards.extract_if(.., |card| dropped.contains_key(&card.head.start)).collect();
    found.passed_over.extend(removed.iter().map(|card| (card.lines.start, dropped[&card.head.start])));
    let summaries: HashSet<_> = removed
        .iter()
        .filter(|card| dropped[&card.head.start] == PassReason::Summary)
        .map(|card| card.kind)
        .collect();
    found.tables.retain(|header| !summaries.contains(&CardKind::Row(*header)));
    found.unread.append(&mut unread);
    found.doubts.append(&mut doubts);
}

impl Page<'_> {
    fn count(&self, form: Form) -> usize {
        self.counts[form as usize]
    }

    fn firmer(&self, block: &Block) -> usize {
        self.counts[block.form as usize + 1..].iter().sum()
    }

    fn is_declared(&self, card: &Card) -> bool {
        let first = if let CardKind::Row(header) = card.kind { header } else { card.lines.start };
        self.outline.declared(first) == Declared::Task
    }

    fn judge(&self, block: &Block) -> Verdict {
        if block.kind() == CardKind::Section || self.blocks.len() == 1 {
            return Verdict::Tasks;
        }
        if self.is_summary(block) {
            return Verdict::PassedOver(PassReason::Summary);
        }
        match block.form {
            Form::Record => self.judge_records(block),
            Form::Box => self.judge_boxes(block),
            Form::Plain => self.judge_plain(block),
            Form::Statusless if self.firmer(block) == 0 => Verdict::Tasks,
            Form::Statusless => self.judge_statusless(block),
        }
    }

    /// Maps each ID to the first line and the kind of the first record that has it.
    fn ids(&self) -> &BTreeMap<String, (usize, CardKind)> {
        self.ids.get_or_init(|| {
            let records =
                self.blocks.iter().filter(|block| block.form == Form::Record).flat_map(|it| &it.cards);
            let mut records: Vec<_> = records.filter(|card| card.has_id()).collect();
            records.sort_by_key(|card| std::cmp::Reverse((card.kind == CardKind::Item, card.lines.start)));
            records
                .iter()
                .map(|card| (card.task.id.as_str().to_lowercase(), (card.lines.start, card.kind)))
                .collect()
        })
    }

    fn is_summary(&self, block: &Block) -> bool {
        let others = self.found.cards.len() - block.cards.len();
        match block.kind() {
            CardKind::Cell(_) => {
                let written_out =
                    self.blocks.iter().filter(|it| it.form > Form::Statusless && it.kind() != block.kind());
                written_out.map(|it| it.cards.len()).sum::<usize>() >= block.cards.len()
            }
            CardKind::Row(header) if self.found.overviews.contains(&header) => {
                self.blocks.iter().any(|other| match other.kind() {
                    CardKind::Row(header) => !self.found.overviews.contains(&header),
                    _ => other
                        .cards
                        .iter()
                        .any(|card| card.origin != Origin::Nothing || card.kind == CardKind::Section),
                })
            }
            _ if block.cards.len() > LONGEST_SUMMARY || others < block.cards.len() => false,
            _ => self.names_groups(block) || self.repeats_tasks(block),
        }
    }

    /// Whether the cards name headings that have tasks under them, as a list of phases does.
    fn names_groups(&self, block: &Block) -> bool {
        let cards = &self.found.cards;
        let headings = self.headings.get_or_init(|| {
            let has_tasks = |lines: &Span| {
                let first = cards.partition_point(|card| card.lines.start <= lines.start);
                let is_a_task = first.checked_sub(1).is_some_and(|own| cards[own].lines.start == lines.start);
                !is_a_task && cards.get(first).is_some_and(|card| card.lines.start < lines.end)
            };
            let named = |lines: Span| (lines.clone(), normalise(self.outline.lines[lines.start].content));
            self.sections.headings().filter(has_tasks).take(LONGEST_SUMMARY * 2).map(named).collect()
        });
        let is_named = |card: &Card| {
            let title = normalise(&card.task.title);
            headings.iter().any(|(lines, name)| {
                !lines.contains(&card.lines.start)
                    && title.len().min(name.len()) >= SHORTEST_COMPARED
                    && (name.contains(&title) || title.starts_with(name.as_str()))
            })
        };
        block.cards.len() > 1 && is_named(block.cards[0]) && block.mostly(is_named)
    }

    /// Whether a list repeats the IDs or the titles of tasks that are written out elsewhere.
    fn repeats_tasks(&self, block: &Block) -> bool {
        if block.kind() != CardKind::Item || block.cards[0].column.is_some() && block.form > Form::Statusless
        {
            return false;
        }
        if block.form == Form::Record {
            let is_row = |card: &Card| {
                self.ids()
                    .get(&card.task.id.as_str().to_lowercase())
                    .is_some_and(|(_, kind)| matches!(kind, CardKind::Row(_)))
            };
            return block.mostly(is_row) && self.sections.is_under(block.section, Group::Schedule);
        }
        if !self.sections.is_under(block.section, Group::Schedule) {
            return false;
        }
        let titles = self.titles.get_or_init(|| {
            self.found
                .cards
                .iter()
                .take(1000)
                .map(|card| (card.lines.start, normalise(&card.task.title)))
                .collect()
        });
        let lines = block.lines();
        let is_repeated = |card: &Card| {
            let own = normalise(&card.task.title);
            titles.iter().any(|(at, title)| {
                !lines.contains(at)
                    && own.len().min(title.len()) >= SHORTEST_COMPARED
                    && (title.contains(&own) || own.contains(title.as_str()))
                    && !self.sections.is_under(self.sections.above(*at), Group::Schedule)
            })
        };
        block.cards.iter().filter(|card| is_repeated(card)).count() * 2 >= block.cards.len()
    }

    fn is_in_column(&self, block: &Block) -> bool {
        let column = block.cards[0].column.map(|column| &self.found.columns[column]);
        column.is_some_and(|column| self.outline.lines[column.lines.start].level().is_some())
    }

    fn shares_section_with_firmer(&self, block: &Block) -> bool {
        let heading = |block: &Block| self.sections.heading_at_or_above(block.section);
        let own = heading(block);
        let at = self.blocks.partition_point(|other| other.section < own);
        let near = self.blocks[at..].iter().take_while(|other| heading(other) == own);
        near.filter(|other| other.kind() != CardKind::Section).any(|other| {
            other.form > block.form.max(Form::Plain) || other.form > block.form && block.form != Form::Plain
        })
    }

    fn loose_bullets(&self) -> usize {
        let is_loose = |block: &&Block| block.form == Form::Plain && !self.is_in_column(block);
        self.blocks.iter().filter(is_loose).map(|block| block.cards.len()).sum()
    }

    /// Counts the tasks that are sections or rows, beside which a loose list is seldom more work.
    fn written_out(&self) -> usize {
        let is_written_out = |block: &&Block| block.form == Form::Record && block.kind() != CardKind::Item;
        self.blocks.iter().filter(is_written_out).map(|block| block.cards.len()).sum()
    }

    fn judge_records(&self, block: &Block) -> Verdict {
        let is_bullets =
            block.kind() == CardKind::Item && !block.cards.iter().any(|card| has_box(self.outline, card));
        let is_few = block.cards.len() * 3 <= self.count(Form::Record);
        let is_unnamed_table = matches!(block.kind(), CardKind::Row(_))
            && !block.cards.iter().any(|card| card.has_id() || card.column.is_some());
        if is_bullets && is_few && self.sections.is_under(block.section, Group::Report) {
            Verdict::PassedOver(PassReason::Summary)
        } else if is_unnamed_table && self.ids().len() * 2 > self.count(Form::Record) && self.ids().len() > 7
        {
            Verdict::Doubtful
        } else {
            Verdict::Tasks
        }
    }

    fn judge_boxes(&self, block: &Block) -> Verdict {
        let (records, is_under) =
            (self.count(Form::Record), |group| self.sections.is_under(block.section, group));
        let are_checks = if records > 1 {
            is_under(Group::Criteria)
                || is_under(Group::Log)
                || self.sections.is_named(block.section, Group::Checks)
        } else {
            is_under(Group::Criteria)
                || self.sections.is_named(block.section, Group::Checks) && is_under(Group::Aside)
        };
        if self.shares_section_with_firmer(block) || self.is_in_column(block) && !is_under(Group::Report) {
            Verdict::Tasks
        } else if are_checks && block.cards.len() < self.found.cards.len() {
            Verdict::PassedOver(PassReason::Checks)
        } else if records > 2 && (is_under(Group::Report) || is_under(Group::Schedule)) {
            Verdict::PassedOver(PassReason::Summary)
        } else if records > 2
            && self.written_out() * 2 > records
            && self.written_out() * 3 > self.count(Form::Box)
        {
            if self.blocks[0].kind() == CardKind::Section { Verdict::Unread } else { Verdict::Doubtful }
        } else if records > self.count(Form::Box) && records > 7 {
            Verdict::Doubtful
        } else {
            Verdict::Tasks
        }
    }

    fn judge_plain(&self, block: &Block) -> Verdict {
        let firmer = self.firmer(block);
        let is_ranked = block.cards[0].task.milestone.as_deref().is_some_and(is_priority);
        let has_field = block.cards.iter().any(|card| card.origin > Origin::Head);
        if firmer == 0 || has_field || matches!(block.kind(), CardKind::Cell(_)) {
            Verdict::Tasks
        } else if [Group::Report, Group::Criteria]
            .into_iter()
            .any(|it| self.sections.is_under(block.section, it))
        {
            Verdict::PassedOver(PassReason::Summary)
        } else if self.is_in_column(block) && self.retells_work(block) {
            Verdict::Doubtful
        } else if self.is_in_column(block) || is_ranked || self.shares_section_with_firmer(block) {
            Verdict::Tasks
        } else if self.loose_bullets() * 2 <= self.found.cards.len() || self.written_out() > 2 {
            Verdict::PassedOver(PassReason::Aside)
        } else {
            Verdict::Doubtful
        }
    }

    /// Whether a list of things that are done stands beside many records, none of which is in a column.
    fn retells_work(&self, block: &Block) -> bool {
        let mut records = self.blocks.iter().filter(|other| other.form == Form::Record);
        self.count(Form::Record) > self.count(Form::Plain).max(7)
            && block.mostly(|card| card.task.state == State::Done)
            && records.all(|other| other.cards[0].column.is_none())
    }

    fn judge_statusless(&self, block: &Block) -> Verdict {
        let is_new_id = |card: &Card| {
            let id = card.task.id.as_str().to_lowercase();
            let family = id::family(&id);
            let next = self.ids().range(family.clone()..).next();
            !id::is_numeric(&id)
                && !id.is_empty()
                && !self.ids().contains_key(&id)
                && next.is_some_and(|(other, _)| id::family(other) == family)
        };
        let is_plain_page =
            self.count(Form::Box) + self.count(Form::Record) == 0 && self.found.columns.is_empty();
        if block.cards.iter().any(|card| is_new_id(card))
            || is_plain_page && block.cards[0].origin == Origin::Column
            || self.found.reads_plain_items
        {
            Verdict::Tasks
        } else if block.cards.len() > 2
            && block.mostly(|card| {
                card.has_id() && !self.ids().contains_key(&card.task.id.as_str().to_lowercase())
            })
            && self.count(Form::Statusless) > self.firmer(block)
        {
            Verdict::Unread
        } else {
            Verdict::PassedOver(PassReason::NoStatus)
        }
    }

    /// Returns why one card among tasks is none.
    fn odd_one_out(&self, block: &Block, card: &Card) -> Option<PassReason> {
        let cards = &self.found.cards;
        match card.kind {
            // A first section with a status, unlike all the tasks after it, is about the project.
            CardKind::Section if std::ptr::eq(card, &cards[0]) && cards.len() > 2 => {
                let is_unlike =
                    |other: &Card| discriminant(&other.kind) != discriminant(&card.kind) || other.has_id();
                let is_bare = !card.has_id() && card.column.is_none() && card.field(Key::Owner).is_none();
                (is_bare && cards[1..].iter().all(is_unlike)).then_some(PassReason::Aside)
            }
            // Among tasks with IDs, `- [P] means parallel` explains a tag, and is no box.
            CardKind::Item if card.origin == Origin::MarkedBox && card.task.state == State::Unknown => {
                let is_tag = card.word.contains(|mark: char| mark.is_ascii_uppercase()) && !card.has_id();
                (is_tag && self.count(Form::Record) >= self.count(Form::Box)).then_some(PassReason::Legend)
            }
            // A plain line that starts with the ID of a task only talks about it.
            CardKind::Item if block.form == Form::Statusless && card.has_id() => {
                self.ids().contains_key(&card.task.id.as_str().to_lowercase()).then_some(PassReason::NoStatus)
            }
            _ => None,
        }
    }
}
