//! Weighs each list and table of cards against the rest of the page, and keeps those that are its tasks.

use std::collections::{HashMap, HashSet};

use super::Found;
use super::blocks::{Block, Blocks, Form, is_ranked};
use super::sections::Sections;
use super::summaries::Summaries;
use crate::board::card::{Card, CardKind, Origin};
use crate::board::markdown::history::starts_with_date;
use crate::board::markdown::outline::{Declared, Outline};
use crate::board::vocabulary::{Group, Key};
use crate::board::{Doubt, PassReason, State, id};

/// This many records show what the page's tasks look like, and this many leave no doubt of it.
const SEVERAL: usize = 3;
const MANY: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Tasks,
    Doubtful,
    PassedOver(PassReason),
    /// Nothing but the rest of the page speaks against the cards.
    Unread,
}

pub fn select(outline: &Outline, sections: &Sections, found: &mut Found) {
    let page = Blocks::of(outline, sections, found);
    let summaries = Summaries::of(&page);
    let is_declared = |card: &Card| {
        let first = if let CardKind::Row(header) = card.kind { header } else { card.lines.start };
        outline.declared(first) == Declared::Task
    };
    let (mut dropped, mut unread, mut doubts) = (HashMap::new(), Vec::new(), Vec::new());
    for block in &page.all {
        let verdict = match block.form {
            _ if block.kind == CardKind::Section || page.all.len() == 1 => Verdict::Tasks,
            _ if summaries.include(block) => Verdict::PassedOver(PassReason::Summary),
            Form::Record => judge_records(&page, block),
            Form::Box => judge_boxes(&page, block),
            Form::Plain => judge_plain(&page, block),
            Form::Statusless => judge_statusless(&page, block),
        };
        let dropped_before = dropped.len();
        for card in block.cards.iter().filter(|card| !is_declared(card)) {
            let reason = match verdict {
                Verdict::PassedOver(reason) => Some(reason),
                Verdict::Unread => Some(PassReason::Aside),
                Verdict::Tasks | Verdict::Doubtful => odd_one_out(&page, block, card),
            };
            dropped.extend(reason.map(|reason| (card.head.start, reason)));
        }
        match verdict {
            _ if block.cards.iter().any(|card| is_declared(card)) => {}
            Verdict::Unread => unread.push(block.lines()),
            Verdict::Doubtful if dropped.len() - dropped_before < block.cards.len() => {
                doubts.push((block.lines(), Doubt::MayBeNoTasks));
            }
            _ => {}
        }
    }
    let mut summed_up = HashSet::new();
    for card in found.cards.extract_if(.., |card| dropped.contains_key(&card.head.start)) {
        let reason = dropped[&card.head.start];
        summed_up.extend((reason == PassReason::Summary).then_some(card.kind));
        found.passed_over.push((card.lines.start, reason));
    }
    found.tables.retain(|header| !summed_up.contains(&CardKind::Row(*header)));
    found.unread.append(&mut unread);
    found.doubts.append(&mut doubts);
}

fn judge_records(page: &Blocks, block: &Block) -> Verdict {
    let is_few = block.cards.len() * SEVERAL <= page.totals.of(Form::Record);
    let is_unnamed = || !block.cards.iter().any(|card| card.has_id() || card.column.is_some());
    match block.kind {
        CardKind::Item if is_few && !block.has_boxes && page.is_under(block, &[Group::Report]) => {
            Verdict::PassedOver(PassReason::Summary)
        }
        CardKind::Row(_) if is_few && is_unnamed() && page.ids().len() >= MANY => Verdict::Doubtful,
        _ => Verdict::Tasks,
    }
}

fn judge_boxes(page: &Blocks, block: &Block) -> Verdict {
    let totals = &page.totals;
    let (records, boxes) = (totals.of(Form::Record), totals.of(Form::Box));
    let is_checklist = || page.sections.is_named(block.section, Group::Checks);
    if page.has_firmer_sibling(block) || block.is_in_column && !page.is_under(block, &[Group::Report]) {
        Verdict::Tasks
    } else if page.is_under(block, &[Group::Criteria])
        || is_checklist() && (records > 1 || page.is_under(block, &[Group::Aside]))
    {
        Verdict::PassedOver(PassReason::Checks)
    } else if records < SEVERAL {
        Verdict::Tasks
    } else if page.is_under(block, &[Group::Report, Group::Phases, Group::Log]) {
        Verdict::PassedOver(PassReason::Summary)
    } else if totals.written_out * 2 > records && totals.written_out * SEVERAL > boxes {
        // A section has its own boxes, so those outside any section are seldom more tasks.
        if totals.sections > 0 { Verdict::Unread } else { Verdict::Doubtful }
    } else if records > boxes && records >= MANY {
        Verdict::Doubtful
    } else {
        Verdict::Tasks
    }
}

fn judge_plain(page: &Blocks, block: &Block) -> Verdict {
    let (totals, first) = (&page.totals, block.cards[0]);
    let (firmer, plain) = (totals.firmer_than(Form::Plain), totals.of(Form::Plain));
    if firmer == 0
        || block.kind != CardKind::Item
        || block.cards.iter().any(|card| card.origin > Origin::Head)
    {
        Verdict::Tasks
    } else if page.is_under(block, &[Group::Report, Group::Criteria]) && plain <= firmer * SEVERAL {
        Verdict::PassedOver(PassReason::Summary)
    } else if block.is_in_column {
        let stands_apart = totals.records_in_columns == 0 && totals.of(Form::Record) >= plain.max(MANY);
        if stands_apart && first.task.state == State::Done { Verdict::Doubtful } else { Verdict::Tasks }
    } else if is_ranked(first) || page.has_firmer_sibling(block) {
        Verdict::Tasks
    } else if totals.loose_bullets * 2 <= page.found.cards.len() || totals.sections >= SEVERAL {
        // A few bullets like `✅ Sign-up works` report progress.
        Verdict::PassedOver(PassReason::Aside)
    } else {
        Verdict::Doubtful
    }
}

fn judge_statusless(page: &Blocks, block: &Block) -> Verdict {
    let (totals, found) = (&page.totals, page.found);
    let firmer = totals.firmer_than(Form::Statusless);
    let has_new_id = |card: &Card| card.has_id() && page.record_of(card).is_none();
    let is_of_a_family = |card: &Card| {
        let family = id::family(card.task.id.as_str());
        let next = page.ids().range(family.clone()..).next();
        !family.is_empty() && has_new_id(card) && next.is_some_and(|(other, _)| id::family(other) == family)
    };
    // Under `# TODO`, plain bullets are the tasks only if the page has no firmer ones.
    let is_under_title = block.cards[0].origin == Origin::Column
        && totals.firmer_than(Form::Plain) == 0
        && found.columns.is_empty();
    let is_assigned_row = |card: &Card| has_new_id(card) && card.field(Key::Owner).is_some();
    let outnumber_boxes = totals.of(Form::Record) == 0 && totals.of(Form::Statusless) > firmer;
    if firmer == 0
        || outnumber_boxes && block.kind != CardKind::Item && block.mostly(is_assigned_row)
        || found.reads_plain_items
        || is_under_title
        || block.cards.iter().any(|card| is_of_a_family(card))
    {
        Verdict::Tasks
    } else if block.cards.len() >= SEVERAL
        && totals.of(Form::Statusless) * 2 > firmer
        && block.mostly(has_new_id)
    {
        Verdict::Unread
    } else {
        Verdict::PassedOver(PassReason::NoStatus)
    }
}

/// Returns why one card among tasks is none.
fn odd_one_out(page: &Blocks, block: &Block, card: &Card) -> Option<PassReason> {
    let (cards, totals) = (&page.found.cards, &page.totals);
    match card.kind {
        // A dated entry of a log tells of work that the page tracks elsewhere.
        CardKind::Section
            if totals.sections < cards.len()
                && starts_with_date(page.outline.lines[card.lines.start].content)
                && page.sections.is_under(Some(card.lines.start), Group::Log) =>
        {
            Some(PassReason::Summary)
        }
        // A first section with a status, unlike all the tasks after it, is about the project.
        CardKind::Section if std::ptr::eq(card, &cards[0]) && cards.len() > 2 => {
            let is_unlike = |other: &Card| other.kind != CardKind::Section || other.has_id();
            let is_bare = !card.has_id() && card.column.is_none() && card.field(Key::Owner).is_none();
            (is_bare && cards[1..].iter().all(is_unlike)).then_some(PassReason::Aside)
        }
        // Among tasks with IDs, `- [P] means parallel` explains a tag, and is no box.
        CardKind::Item if card.origin == Origin::MarkedBox && card.task.state == State::Unknown => {
            let is_tag = card.word.contains(|mark: char| mark.is_ascii_uppercase()) && !card.has_id();
            (is_tag && totals.of(Form::Record) >= totals.of(Form::Box)).then_some(PassReason::Legend)
        }
        // A plain line that starts with the ID of a task only talks about it, even if a rule ignores that task.
        CardKind::Item if block.form == Form::Statusless => {
            (page.record_of(card).is_some() || page.has_ignored_id(card)).then_some(PassReason::NoStatus)
        }
        _ => None,
    }
}
