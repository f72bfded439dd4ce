//! Removes the false matches that show only on the whole page: cards that are no tasks, and IDs
//! that are none.

use std::collections::{HashMap, HashSet};
use std::mem::discriminant;

use super::Found;
use super::lanes::is_priority;
use crate::board::card::{Card, CardKind, Origin};
use crate::board::markdown::field::Field;
use crate::board::markdown::inline::{before_brackets, checkbox};
use crate::board::markdown::outline::Outline;
use crate::board::vocabulary::{Group, Key, normalise};
use crate::board::{PassReason, State, id};

pub fn remove(outline: &Outline, found: &mut Found) {
    drop_overviews(found);
    drop_statusless(outline, found);
    drop_grids(found);
    drop_tags(found);
    drop_reports(outline, found);
    drop_checks(outline, found);
    drop_project_status(found);
    drop_row_numbers(&mut found.cards);
    drop_product_names(outline.text, &mut found.cards);
}

impl Found {
    fn pass_over(&mut self, reason: PassReason, is_no_task: impl Fn(&Card) -> bool) {
        let dropped = self.cards.extract_if(.., |card| is_no_task(card));
        self.passed_over.extend(dropped.map(|card| (card.lines.start, reason)));
    }
}

fn has_box(outline: &Outline, card: &Card) -> bool {
    checkbox(&outline.text[card.head.clone()]).is_some()
}

/// Whether the card is more than a plain bullet.
fn is_structured(outline: &Outline, card: &Card) -> bool {
    card.kind != CardKind::Item || card.has_id() || has_box(outline, card)
}

fn is_ranked(card: &Card) -> bool {
    card.task.milestone.as_deref().is_some_and(is_priority)
}

fn headings(outline: &Outline) -> Vec<usize> {
    (0..outline.lines.len()).filter(|at| outline.lines[*at].level().is_some()).collect()
}

/// A table by phase, day or agent is only a summary, if there are other tasks.
fn drop_overviews(found: &mut Found) {
    let overviews = std::mem::take(&mut found.overviews);
    let is_phase = |card: &Card| matches!(card.kind, CardKind::Row(header) if overviews.contains(&header));
    if found.cards.iter().any(|card| {
        !is_phase(card) && (card.origin != Origin::Nothing || matches!(card.kind, CardKind::Row(_)))
    }) {
        found.pass_over(PassReason::Aside, is_phase);
        found.tables.retain(|header| !overviews.contains(header));
    }
}

/// A card without a status is a task only if it is like the tasks that have one. A section under a
/// listed task's ID holds that task's details.
fn drop_statusless(outline: &Outline, found: &mut Found) {
    // Under `# TODO`, plain bullets are the tasks only if the page has no more structured ones.
    let has_structured = found
        .cards
        .iter()
        .any(|card| card.column.is_some() || card.origin != Origin::Nothing && is_structured(outline, card));
    let is_doubtful = |card: &Card| match card.origin {
        Origin::Nothing => card.fields.is_empty() || card.kind != CardKind::Section,
        Origin::Column => {
            has_structured
                && !matches!(card.kind, CardKind::Cell(_))
                && card.column.is_none()
                && card.fields.is_empty()
                && !has_box(outline, card)
                && !is_ranked(card)
        }
        // A status mark in one row says nothing of the other rows and tables.
        Origin::Field => {
            matches!(card.kind, CardKind::Row(_))
                && card.column.is_none()
                && card.fields_for(Key::Status).all(Field::is_in_head)
        }
        _ => false,
    };
    let sure = || found.cards.iter().filter(|card| !is_doubtful(card));
    let ids: HashSet<String> = sure().map(|card| card.task.id.as_str().to_lowercase()).collect();
    let families: HashSet<String> = ids.iter().filter(|id| !id.is_empty()).map(|id| id::family(id)).collect();
    let tables: HashSet<CardKind> =
        sure().map(|card| card.kind).filter(|kind| matches!(kind, CardKind::Row(_))).collect();
    found.pass_over(PassReason::NoStatus, |card| {
        let id = card.task.id.as_str().to_lowercase();
        let is_of_a_family = card.has_id()
            && families.contains(&id::family(&id))
            && (card.kind == CardKind::Section || !ids.contains(&id) && !id::is_numeric(&id));
        is_doubtful(card) && !ids.is_empty() && !tables.contains(&card.kind) && !is_of_a_family
    });
}

/// Among tasks with IDs, `- [P] means parallel` explains a tag, and is no box.
fn drop_tags(found: &mut Found) {
    if found.cards.iter().filter(|card| card.has_id()).count() * 2 >= found.cards.len() {
        found.pass_over(PassReason::Legend, |card| {
            let is_lettered = card.word.contains(|mark: char| mark.is_ascii_uppercase());
            card.origin == Origin::MarkedBox
                && card.task.state == State::Unknown
                && is_lettered
                && !card.has_id()
        });
    }
}

/// A table with a column per state is only a summary, if as many tasks are written out.
fn drop_grids(found: &mut Found) {
    let is_cell = |card: &Card| matches!(card.kind, CardKind::Cell(_));
    let written_out =
        found.cards.iter().filter(|card| !is_cell(card) && card.origin != Origin::Nothing).count();
    if written_out >= found.cards.iter().filter(|card| is_cell(card)).count() {
        found.pass_over(PassReason::Aside, is_cell);
    }
}

/// A few bullets like `✅ Sign-up works`, in another section than the more structured tasks, are
/// progress reports.
fn drop_reports(outline: &Outline, found: &mut Found) {
    let is_structured = |card: &Card| is_structured(outline, card);
    let under_heading: Vec<bool> =
        found.columns.iter().map(|column| outline.lines[column.lines.start].level().is_some()).collect();
    let headings = headings(outline);
    let part = |card: &Card| headings.partition_point(|at| *at <= card.lines.start);
    let structured_parts: HashSet<usize> =
        found.cards.iter().filter(|card| is_structured(card)).map(part).collect();
    let is_report = |card: &Card| {
        matches!(card.origin, Origin::Head | Origin::Column)
            && !is_structured(card)
            && !is_ranked(card)
            && !card.column.is_some_and(|column| under_heading[column])
            && !structured_parts.contains(&part(card))
    };
    if !structured_parts.is_empty()
        && found.cards.iter().filter(|card| is_report(card)).count() * 2 <= found.cards.len()
    {
        found.pass_over(PassReason::Aside, is_report);
    }
}

/// Beside tasks with IDs, boxes without IDs under "Release checklist" or "Work log" are not tasks.
fn drop_checks(outline: &Outline, found: &mut Found) {
    let headings = headings(outline);
    let heading = |card: &Card| headings[..headings.partition_point(|at| *at <= card.lines.start)].last();
    let named: Vec<_> = found.cards.iter().filter(|card| card.has_id()).map(heading).collect();
    if named.len() < 2 {
        return;
    }
    let is_of_checks = |at: &&usize| {
        let name = normalise(before_brackets(outline.lines[**at].content));
        Group::Checks.ends(&name) && named.binary_search(&Some(*at)).is_err()
    };
    let checks: HashSet<&usize> = headings.iter().filter(is_of_checks).collect();
    found.pass_over(PassReason::Aside, |card| {
        card.kind == CardKind::Item
            && card.column.is_none()
            && heading(card).is_some_and(|at| checks.contains(at))
    });
}

/// A first section with a status, unlike all the tasks after it, is about the project.
fn drop_project_status(found: &mut Found) {
    let [first, rest @ ..] = &found.cards[..] else { return };
    let is_unlike = |card: &Card| card.kind != CardKind::Section || card.has_id();
    let is_bare = !first.has_id() && first.column.is_none() && first.field(Key::Owner).is_none();
    if first.kind == CardKind::Section && is_bare && rest.len() > 1 && rest.iter().all(is_unlike) {
        found.passed_over.push((found.cards.remove(0).lines.start, PassReason::Aside));
    }
}

/// Numbers that start again from one in each table or list are row numbers, not IDs.
fn drop_row_numbers(cards: &mut [Card]) {
    let mut firsts: HashMap<_, Vec<&Card>> = HashMap::new();
    for card in cards.iter().filter(|card| card.task.id.as_str() == "1") {
        firsts.entry(discriminant(&card.kind)).or_default().push(card);
    }
    let is_apart = |pair: &[&Card]| pair[0].lines.end < pair[1].lines.start;
    let restarting: Vec<_> =
        firsts.iter().filter(|(_, ones)| ones.windows(2).any(is_apart)).map(|(kind, _)| *kind).collect();
    for card in cards.iter_mut().filter(|card| restarting.contains(&discriminant(&card.kind))) {
        if card.task.id.as_str().bytes().all(|byte| byte.is_ascii_digit()) {
            card.task.id = "".into();
        }
    }
}

/// Among tasks without IDs, a lone `S3` or `2.5` is the first word of a title.
fn drop_product_names(text: &str, cards: &mut [Card]) {
    let mut families: HashMap<String, HashSet<String>> = HashMap::new();
    for id in cards.iter().filter(|card| card.has_id()).map(|card| card.task.id.as_str()) {
        families.entry(id::family(id)).or_default().insert(id.to_owned());
    }
    if cards.iter().filter(|card| card.has_id()).count() * 2 >= cards.len() {
        return;
    }
    for card in cards.iter_mut().filter(|card| card.has_id() && card.field(Key::Id).is_none()) {
        let (id, family) = (card.task.id.as_str(), id::family(card.task.id.as_str()));
        let is_version = family.is_empty() && id.matches('.').count() == 2;
        let is_surely_one =
            family == "t" || Group::IdWord.has(&family) || families[&family].len() > 1 && !is_version;
        let whole = format!("{id} {}", card.task.title);
        let first_word = whole.split(' ').take(2).collect::<Vec<_>>().join(" ");
        let head = &text[card.head.clone()];
        let is_unframed =
            checkbox(head).map_or(head, |(_, rest)| rest).replace("**", "").starts_with(&first_word);
        if !is_surely_one && is_unframed {
            (card.task.id, card.task.title) = ("".into(), whole);
        }
    }
}
