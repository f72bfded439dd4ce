//! Chooses how a whole page is read. A regular page is walked once, and any other again by what that walk has shown.

use std::collections::BTreeSet;

use super::sections::Sections;
use super::series::{self, Evidence, Verdicts};
use super::walk::walk;
use super::{Found, false_ids, selection, unread};
use crate::board::card::{CardKind, Origin, PageSource};
use crate::board::markdown::outline::{Declared, Kind, Outline};
use crate::board::page::Page;
use crate::board::vocabulary::{Group, normalise};
use crate::board::{Doubt, ProblemKind};

/// Each walk can show the headings under those that the one before took for tasks.
const MOST_WALKS: usize = 4;
const LONGEST_COUNT_LINE: usize = 120;

/// One way to read a page.
#[derive(Default)]
pub struct Reading<'a> {
    /// This is the same file before an edit.
    pub earlier: Option<&'a Page>,
    pub headings: Verdicts,
    /// These headings name no state, and hold the like of the columns' tasks.
    pub more_columns: Vec<usize>,
    /// Items are tasks without any status, ID or column.
    pub takes_plain_items: bool,
}

pub fn read_page(source: PageSource, is_legend: &[bool], earlier: Option<&Page>) -> Found {
    let (outline, sections) = (source.outline, Sections::of(source.outline));
    let read = |reading: &Reading| {
        let mut found = walk(source, is_legend, reading);
        selection::select(outline, &sections, &mut found);
        found
    };
    let mut reading = Reading { earlier, ..Reading::default() };
    let mut found = read(&reading);
    // Later readings are weighed against the tasks that are sure by themselves, so that none can confirm itself.
    let tasks: Vec<usize> = found.cards.iter().map(|card| card.lines.start).collect();
    for _ in 1..MOST_WALKS {
        let verdicts = series::weigh(
            &found.headings,
            &Evidence { tasks: &tasks, stated_counts: &|| stated_counts(outline) },
        );
        let is_settled = verdicts.overruled == reading.headings.overruled || found.tally.is_over();
        reading.headings = verdicts;
        if is_settled {
            break;
        }
        found = read(&reading);
    }
    let alike = unread::beside_columns(source, &sections, &found).into_iter().filter(|(_, is_same)| *is_same);
    reading.more_columns = alike.map(|(lines, _)| lines.start).collect();
    if !reading.more_columns.is_empty() {
        found = read(&reading);
        // A column that has gained no task is still unread.
        let columns = reading.more_columns.iter().filter_map(|at| Some(found.column_at(*at)?.lines.clone()));
        let empty: Vec<_> = columns.filter(|lines| !found.has_cards(lines.clone())).collect();
        found.unread.extend(empty);
    }
    if has_only_plain_items(outline, &found) {
        reading.takes_plain_items = true;
        found = read(&reading);
        narrow_plain_items(outline, &sections, &mut found);
    }
    false_ids::remove(outline.text, &mut found.cards);
    let is_taught =
        |lines: &std::ops::Range<usize>| lines.clone().any(|at| outline.declared(at) == Declared::Task);
    found.doubts.extend(reading.headings.doubts.into_iter().filter(|(lines, _)| !is_taught(lines)));
    unread::account(source, &sections, is_legend, &mut found);
    for (lines, doubt) in std::mem::take(&mut found.doubts) {
        let last_line = outline.trimmed_end(lines.clone());
        found.faults.push((ProblemKind::Doubtful { last_line, doubt }, lines.start));
    }
    found.faults.sort_by_key(|(_, at)| *at);
    found
}

/// Whether the page has no place for tasks, and none but the plain items that an edit has given a status.
fn has_only_plain_items(outline: &Outline, found: &Found) -> bool {
    let is_marked_item = |card: &crate::board::card::Card| {
        card.kind == CardKind::Item
            && card.origin == Origin::Field
            && !card.has_id()
            && outline.declared(card.lines.start) != Declared::Task
            && !outline.text[card.head.clone()].starts_with('[')
    };
    found.columns.is_empty() && found.tables.is_empty() && found.cards.iter().all(is_marked_item)
}

/// Of plain lists, those under a word for tasks are the tasks, or else the numbered ones, or else all.
fn narrow_plain_items(outline: &Outline, sections: &Sections, found: &mut Found) {
    let is_labelled = |at: usize| sections.is_named(sections.above(at), Group::TaskWord);
    let is_numbered = |at: usize| {
        let line = &outline.lines[at];
        line.kind == Kind::Row
            || line.raw.trim_start().starts_with(|first: char| first.is_ascii_digit())
            || line.content.trim_start_matches('*').starts_with(|first: char| first.is_ascii_digit())
    };
    let count =
        |test: &dyn Fn(usize) -> bool| found.cards.iter().filter(|card| test(card.lines.start)).count();
    let narrower: [&dyn Fn(usize) -> bool; 2] = [&is_labelled, &is_numbered];
    let chosen = narrower.into_iter().find(|test| count(test) > 1 && count(test) * 3 >= found.cards.len());
    if let Some(test) = chosen {
        let others =
            found.cards.extract_if(.., |card| card.origin == Origin::Nothing && !test(card.lines.start));
        found.passed_over.extend(others.map(|card| (card.lines.start, crate::board::PassReason::NoStatus)));
    }
    if let Some((first, last)) = found.cards.first().zip(found.cards.last())
        && !found.cards.iter().all(|card| is_labelled(card.lines.start))
        && found.cards.iter().all(|card| card.origin == Origin::Nothing)
    {
        found.doubts.push((first.lines.start..last.lines.end, Doubt::MayBeNoTasks));
    }
}

/// Returns the numbers on the short lines that speak of a total.
fn stated_counts(outline: &Outline) -> BTreeSet<usize> {
    let lines = outline
        .lines
        .iter()
        .filter(|line| line.kind != Kind::Code && line.content.len() <= LONGEST_COUNT_LINE);
    let totals = lines.filter(|line| Group::Total.occurs_in(&normalise(line.content)));
    totals
        .flat_map(|line| line.content.split(|it: char| !it.is_ascii_digit()))
        .filter_map(|it| it.parse().ok())
        .collect()
}
