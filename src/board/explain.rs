//! Explains how a board was read.

use std::collections::HashMap;

use serde::Serialize;

use super::card::{Card, CardKind, Origin};
use super::{Board, Place, State, StatusSource};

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
}

impl Board {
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
