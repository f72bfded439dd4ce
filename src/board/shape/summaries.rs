//! Recognises the lists and tables that only repeat or sum up the page's tasks.

use std::cell::OnceCell;
use std::collections::HashSet;

use super::blocks::{Block, Blocks, Form};
use crate::board::card::{Card, CardKind};
use crate::board::markdown::Span;
use crate::board::vocabulary::{Group, normalise};

/// A longer list or table is no summary.
const LONGEST: usize = 40;
/// Titles are compared with this many headings, and with the tasks of a page that has no more than this many.
const MOST_HEADINGS: usize = 80;
const MOST_TITLES: usize = 1000;
/// Shorter titles are alike by chance.
const SHORTEST_COMPARED: usize = 6;

pub struct Summaries<'a> {
    page: &'a Blocks<'a>,
    groups: OnceCell<Vec<(Span, String)>>,
    titles: OnceCell<Vec<String>>,
}

impl<'a> Summaries<'a> {
    pub fn of(page: &'a Blocks<'a>) -> Self {
        Self { page, groups: OnceCell::new(), titles: OnceCell::new() }
    }

    pub fn include(&self, block: &Block) -> bool {
        let (found, totals) = (self.page.found, &self.page.totals);
        match block.kind {
            CardKind::Cell(_) => totals.firmer_than(Form::Statusless) >= totals.cells * 2,
            CardKind::Row(header) if found.overviews.contains(&header) => totals.beside_overviews > 0,
            _ if block.cards.len() > LONGEST || found.cards.len() < block.cards.len() * 2 => false,
            _ => self.names_groups(block) || self.repeats_tasks(block),
        }
    }

    /// Whether the cards name headings that have tasks under them, as a list of phases does.
    fn names_groups(&self, block: &Block) -> bool {
        let Blocks { outline, sections, found, .. } = self.page;
        let groups = self.groups.get_or_init(|| {
            let is_group =
                |it: &Span| !found.has_cards(it.start..it.start + 1) && found.has_cards(it.clone());
            let named = |lines: Span| (lines.clone(), normalise(outline.lines[lines.start].content));
            sections.headings().filter(is_group).take(MOST_HEADINGS).map(named).collect()
        });
        let group_named = |card: &Card| {
            let title = normalise(&card.task.title);
            groups.iter().position(|(lines, name)| {
                !lines.contains(&card.lines.start)
                    && title.len().min(name.len()) >= SHORTEST_COMPARED
                    && (name.contains(&title) || title.starts_with(name.as_str()))
            })
        };
        // Tasks that start with their area, as in `Backend: …`, name a few groups again and again.
        let named = || block.cards.iter().filter_map(|card| group_named(card)).collect::<HashSet<_>>().len();
        block.cards.len() > 1 && group_named(block.cards[0]).is_some() && named() * 3 >= block.cards.len() * 2
    }

    /// Whether a list under a heading such as "Schedule" has the IDs or titles of tasks that stand elsewhere.
    fn repeats_tasks(&self, block: &Block) -> bool {
        let page = self.page;
        let is_scheduled = |block: &Block| page.is_under(block, &[Group::Schedule]);
        let is_in_column = block.cards[0].column.is_some();
        if block.kind != CardKind::Item
            || is_in_column
            || page.found.cards.len() > MOST_TITLES
            || !is_scheduled(block)
        {
            return false;
        }
        if block.form == Form::Record {
            return block.mostly(|card| matches!(page.record_of(card), Some(CardKind::Row(_))));
        }
        let titles = self.titles.get_or_init(|| {
            let cards = page.all.iter().filter(|block| !is_scheduled(block)).flat_map(|block| &block.cards);
            cards.map(|card| normalise(&card.task.title)).collect()
        });
        let is_repeated = |card: &Card| {
            let own = normalise(&card.task.title);
            titles.iter().any(|title| {
                own.len().min(title.len()) >= SHORTEST_COMPARED
                    && (title.contains(&own) || own.contains(title.as_str()))
            })
        };
        block.cards.iter().filter(|card| is_repeated(card)).count() * 2 >= block.cards.len()
    }
}
