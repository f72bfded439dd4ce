//! Explains how a board was read.

use super::shape::{Column, table};
use std::collections::HashMap;

use serde::Serialize;

use super::card::{Card, CardKind, Origin};
use super::markdown::outline::{Declared, Kind};
use super::{Board, Place, ProblemKind, RepoPath, State, StatusSource, TaskId};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Explanation {
    pub shapes: Vec<Shape>,
    pub statuses: Vec<StatusUse>,
    pub passed_over: Vec<PassedOver>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    Table,
    Columns,
    Checklist,
    Sections,
    Files,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct StatusUse {
    pub text: String,
    pub state: State,
    pub source: StatusSource,
    pub tasks: usize,
}

/// Something that looks like a task and was not read as one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct PassedOver {
    pub place: Place,
    pub text: String,
    pub reason: PassReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PassReason {
    /// The text is in a code block, a comment or a template.
    Example,
    Legend,
    /// The text is under a heading, or in a table, that is about something else.
    Aside,
    NoStatus,
    NoTitle,
    NotATaskFile,
    /// The text repeats or sums up tasks that are written elsewhere.
    Summary,
    /// The boxes say when work is finished, and are no work themselves.
    Checks,
    /// A rule under `read.ignore` names it.
    Ignored,
}

/// Some lines of a file, and what they were read as.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Part {
    /// These are the first and the last line, counted from 1.
    pub lines: [usize; 2],
    #[serde(flatten)]
    pub kind: PartKind,
    /// A `doubtful` problem covers the part.
    #[serde(rename = "doubtful")]
    pub is_doubtful: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "read_as", rename_all = "snake_case")]
pub enum PartKind {
    /// `status` is the word that gave the state, or that maps to none.
    Task {
        id: TaskId,
        state: State,
        status: String,
    },
    Column {
        state: State,
        status: String,
    },
    Heading,
    PassedOver {
        reason: PassReason,
    },
    Unread,
    Text,
}

impl Board {
    /// Lists the files that may hold tasks, in board order.
    pub fn task_files(&self) -> impl Iterator<Item = &RepoPath> {
        self.pages.iter().map(|page| &page.file)
    }

    /// Returns the parts of one of [`Board::task_files`], which cover all its lines in order.
    pub fn parts(&self, file: &RepoPath) -> Vec<Part> {
        let Some(page) = self.page(file) else { return Vec::new() };
        let outline = self.outline(page);
        let of_line = |at: usize| match outline.lines[at].kind {
            _ if outline.declared(at) == Declared::Ignored => {
                PartKind::PassedOver { reason: PassReason::Ignored }
            }
            Kind::Heading(_) => PartKind::Heading,
            _ => PartKind::Text,
        };
        let mut kinds: Vec<PartKind> = (0..outline.lines.len()).map(of_line).collect();
        let mut is_doubtful = vec![false; kinds.len()];
        let mut paint =
            |lines: std::ops::Range<usize>, kind: PartKind| kinds.get_mut(lines).map(|it| it.fill(kind));
        for Column { state, name, lines } in &page.columns {
            paint(lines.start..lines.start + 1, PartKind::Column { state: *state, status: name.clone() });
        }
        for PassedOver { place, reason, .. } in &page.passed_over {
            let is_table = outline.lines.get(place.line - 1).is_some_and(|line| line.kind == Kind::Header);
            let end = if is_table { table::end_of(&outline, place.line - 1) } else { place.line };
            paint(place.line - 1..end, PartKind::PassedOver { reason: *reason });
        }
        for problem in &page.problems {
            match (problem.lines(), &problem.kind) {
                (Some([first, last]), ProblemKind::Doubtful { .. }) => {
                    is_doubtful[first - 1..last].fill(true)
                }
                (Some([first, last]), _) => _ = paint(first - 1..last, PartKind::Unread),
                (None, _) => {}
            }
        }
        for (task, card_indices) in self.tasks.iter().zip(&self.card_indices) {
            let cards = card_indices.iter().map(|index| self.card_at(*index));
            for (_, card) in cards.filter(|(page, _)| page.file == *file) {
                let kind =
                    PartKind::Task { id: task.id.clone(), state: task.state, status: card.word.clone() };
                paint(card.lines.clone(), kind);
            }
        }
        let mut parts: Vec<Part> = Vec::new();
        for (line, (kind, is_doubtful)) in (1..).zip(kinds.into_iter().zip(is_doubtful)) {
            match parts.last_mut() {
                Some(last) if last.kind == kind && last.is_doubtful == is_doubtful => last.lines[1] = line,
                _ => parts.push(Part { lines: [line, line], kind, is_doubtful }),
            }
        }
        parts
    }

    pub fn explain(&self) -> Explanation {
        let mut shapes: Vec<Shape> = self.cards().flat_map(|(_, card)| shapes_of(card)).collect();
        shapes.sort();
        shapes.dedup();
        let mut statuses: Vec<StatusUse> = Vec::new();
        let mut positions = HashMap::new();
        for card_indices in &self.card_indices {
            let Some((_, card)) = card_indices.first().map(|index| self.card_at(*index)) else { continue };
            let at = *positions.entry((&card.word, card.task.state)).or_insert_with(|| {
                statuses.push(StatusUse {
                    text: card.word.clone(),
                    state: card.task.state,
                    source: card.source,
                    tasks: 0,
                });
                statuses.len() - 1
            });
            statuses[at].tasks += 1;
        }
        statuses.sort_by_key(|status| status.state);
        let passed_over = self.pages.iter().flat_map(|page| &page.passed_over).cloned().collect();
        Explanation { shapes, statuses, passed_over }
    }
}

fn shapes_of(card: &Card) -> impl Iterator<Item = Shape> {
    let own = match card.kind {
        CardKind::Row(_) | CardKind::Cell(_) => Some(Shape::Table),
        CardKind::Item => card.column.is_none().then_some(Shape::Checklist),
        CardKind::Section => Some(Shape::Sections),
        CardKind::File => Some(Shape::Files),
    };
    let is_in_column = card.column.is_some() && (card.origin == Origin::Column || own.is_none());
    own.into_iter().chain(is_in_column.then_some(Shape::Columns))
}
