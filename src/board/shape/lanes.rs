//! Finds the headings and labels of a page that start a column.

use std::collections::BTreeMap;

use super::walk::topic_of;
use crate::board::card::{Lane, PageSource};
use crate::board::markdown::field::labelled;
use crate::board::markdown::inline::{before_brackets, checkbox, plain, unwrapped};
use crate::board::markdown::outline::{Kind, Line, Outline};
use crate::board::status::Status;
use crate::board::vocabulary::{Group, Key, is_letter, normalise};
use crate::board::{State, StatusSource, id, limits};

/// Maps the index of a heading's or label's line to its lane.
pub type Lanes = BTreeMap<usize, Lane>;

pub fn find(source: PageSource) -> Lanes {
    let lines = &source.outline.lines;
    let named = |(at, line): (usize, &Line<'_>)| {
        let name = if line.level().is_some() { line.content } else { label(line)? };
        // A heading with an entity is a task's title, escaped so that it is not taken for a column.
        let status = source.lexicon.of_column(name).filter(|_| {
            !name.contains("&#")
                && !topic_of(name).include(Group::Aside)
                && !has_own_status(source.outline, at)
        })?;
        // `**Finished: 3 March**` is a field.
        let is_column =
            line.level().is_some() || status.rest().is_empty() || status.rest().starts_with(['(', '（']);
        let lane = Lane::of(&status, &plain(name));
        is_column.then_some((at, lane, is_subject(&status)))
    };
    let named: Vec<(usize, Lane, bool)> = lines.iter().enumerate().filter_map(named).collect();
    let sure = || named.iter().filter(|(.., is_subject)| !is_subject).map(|(_, lane, _)| lane.state);
    let is_kanban = sure().any(|state| state == State::InProgress)
        || [State::Ready, State::Done].iter().all(|state| sure().any(|other| other == *state));
    let kept = named.into_iter().filter(|(.., is_subject)| is_kanban || !is_subject);
    let mut lanes: Lanes = kept.map(|(at, lane, _)| (at, lane)).collect();
    lanes.extend(recaps(source.outline));
    lanes.append(&mut unmapped(source.outline, &lanes));
    lanes
}

/// "Next steps" is a column only on a page of plain lists.
fn recaps(outline: &Outline) -> Lanes {
    let is_recap = |line: &Line| line.level().is_some() && topic_of(line.content).include(Group::Recap);
    let is_structured = |line: &Line| match line.kind {
        Kind::Header => true,
        Kind::Heading(2..) => id::leading(line.content).is_some_and(|(id, _)| !id::is_numeric(id)),
        _ => line.is_prose() && (checkbox(line.content).is_some() || is_status_field(line)),
    };
    let lane = |(at, line): (usize, &Line)| {
        (
            at,
            Lane {
                state: State::Ready,
                source: StatusSource::Vocabulary,
                text: limits::short_heading(&plain(line.content)),
                column: None,
            },
        )
    };
    let recaps: Lanes =
        outline.lines.iter().enumerate().filter(|(_, line)| is_recap(line)).map(lane).collect();
    if recaps.is_empty() || outline.lines.iter().any(is_structured) { Lanes::new() } else { recaps }
}

pub fn is_status_field(line: &Line) -> bool {
    line.is_prose() && labelled(line.content).is_some_and(|field| field.meanings.key() == Some(Key::Status))
}

/// "Pending items" over `Status: done` is a task's title.
fn has_own_status(outline: &Outline, at: usize) -> bool {
    let below = outline.lines[at + 1..].iter().find(|line| line.kind != Kind::Blank);
    outline.lines[at].level() > Some(1) && below.is_some_and(is_status_field)
}

/// Whether a heading may name a topic instead of a state. "Testing" heads the tests to write as
/// often as the work under test.
fn is_subject(status: &Status) -> bool {
    status.source == StatusSource::Vocabulary && Group::Subject.has(before_brackets(status.word))
}

/// Returns the words of a line that serves as a heading: `**Done**`, `待办：`,
/// `<summary>Done</summary>`.
pub fn label<'t>(line: &Line<'t>) -> Option<&'t str> {
    let text = Some(line.content).filter(|_| line.kind == Kind::Text && line.indent == 0)?;
    let summary = text.contains('<').then(|| text.split_once("<summary>")).flatten();
    let name = if let Some((_, rest)) = summary {
        rest.split('<').flat_map(|part| part.rsplit('>').next()).find(|part| part.contains(is_letter))?
    } else if text.starts_with("**") && unwrapped(text) != text || text.ends_with([':', '：']) {
        unwrapped(text.trim_end_matches([':', '：']))
    } else {
        (text == "</details>").then_some("")?
    };
    Some(name.trim_end_matches([':', '：']))
}

/// Whether a heading ranks the work under it: `P0`, `High priority`.
pub fn is_priority(heading: &str) -> bool {
    heading.split(|letter| !is_letter(letter)).any(id::is_priority)
        || Group::Field(Key::Priority).ends(&normalise(before_brackets(heading)))
}

/// Finds columns with unknown names. If the columns are plain lists, a list between two of them or
/// under a priority is one too.
fn unmapped(outline: &Outline, lanes: &Lanes) -> Lanes {
    let lines = &outline.lines;
    let is_plain = |line: &Line| line.kind != Kind::Header && checkbox(line.content).is_none();
    let (Some((&first, _)), Some((&last, _))) = (lanes.first_key_value(), lanes.last_key_value()) else {
        return Lanes::new();
    };
    if lines[first].level().is_none() || !lines.iter().all(is_plain) {
        return Lanes::new();
    }
    let is_lane = |at: &usize| {
        let (heading, topic) = (lines[*at].content, topic_of(lines[*at].content));
        let below = lines[at + 1..].iter().find(|line| line.kind != Kind::Blank);
        ((first..last).contains(at) || is_priority(heading))
            && ![Group::Aside, Group::Example, Group::Legend].into_iter().any(|group| topic.include(group))
            && below.is_some_and(|line| line.kind == Kind::Item && !line.content.contains([':', '：']))
    };
    let is_peer = |at: &usize| {
        lines[*at].kind == lines[first].kind
            || lines[*at].level().is_some() && is_priority(lines[*at].content) && *at < first
    };
    let peers = (0..lines.len()).filter(|at| is_peer(at) && !lanes.contains_key(at));
    peers.filter(is_lane).map(|at| unmapped_at(outline, at)).collect()
}

pub fn unmapped_at(outline: &Outline, at: usize) -> (usize, Lane) {
    let text = limits::short_heading(&plain(outline.lines[at].content));
    (at, Lane { state: State::Unknown, source: StatusSource::Unmapped, text, column: None })
}
