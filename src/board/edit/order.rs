//! Moves a task before or after another, with the tasks that are nested in it.

use super::{EditTarget, PageEditor, PartialPlan, lines};
use crate::board::card::{Card, CardKind};
use crate::board::markdown::Span;
use crate::board::markdown::outline::{Kind, cells};
use crate::board::page::Page;
use crate::board::shape::grid;
use crate::board::{Board, Edit, EditError, FilePatch, OrderLimit, Position, Side, Task, TaskId};

impl Board {
    /// Returns the card that gives a task its place in the order, which is the first that it is written on.
    fn first_card(&self, at: usize) -> Option<(&Page, &Card)> {
        self.card_indices[at]
            .iter()
            .min_by_key(|index| (index.page, index.card))
            .map(|index| self.card_at(*index))
    }
}

impl PartialPlan<'_> {
    pub(super) fn move_beside(&mut self, position: &Position) -> Result<(), EditError> {
        let board = self.board.clone();
        let (task, anchor) = (self.task()?.clone(), board.unambiguous_task(&position.of)?);
        let refusal = |limit| EditError::CannotOrder { limit, place: task.place.clone() };
        let located = |id: &TaskId| {
            let at = board.position(id.as_str());
            at.and_then(|at| Some((at, board.first_card(at)?)))
                .ok_or_else(|| EditError::NoSuchTask(id.clone()))
        };
        let ((from, (page, card)), (to, (_, other))) = (located(&task.id)?, located(&anchor.id)?);
        let editor = PageEditor::new(&board, page);
        if let Some(limit) = editor.order_limit(card, other) {
            return Err(refusal(limit));
        }
        let passed = match (from < to, position.side) {
            (true, Side::Before) => from + 1..to,
            (true, Side::After) => from + 1..to + 1,
            (false, Side::Before) => to..from,
            (false, Side::After) => (to + 1).min(from)..from,
        };
        let is_twin =
            |other: &&Task| task.id_is_generated && other.id_is_generated && other.title == task.title;
        if let Some(twin) = passed.map(|at| &board.tasks[at]).find(is_twin) {
            return Err(EditError::SharedTitle { title: twin.title.clone(), place: twin.place.clone() });
        }

        let edits = editor.move_card(card, other, position.side);
        // Whole lines are compared, so that the move can be undone after other tasks have changed.
        let patches = edits.into_iter().map(|edits| {
            let text = editor.patch(edits).result();
            FilePatch::between(&page.file, Some(page.text.clone()), Some(&text)).into_iter().collect()
        });
        let patches: Vec<_> = patches.collect();
        let moved = editor.block(card);
        let stays = |at: &usize| {
            let Some((_, own)) = board.first_card(*at).filter(|(its, _)| its.file == page.file) else {
                return true;
            };
            match card.kind {
                // A grid is read row by row, so only the order within the column is kept.
                CardKind::Cell(_) => {
                    *at != from && own.kind == card.kind && own.task.state == card.task.state
                }
                _ => !moved.contains(&own.lines.start),
            }
        };
        let is_right = |_: &Board, after: &Board| {
            let now = |task: &Task| after.position(task.id.as_str());
            let is_first = |at: &usize| board.position(board.tasks[*at].id.as_str()) == Some(*at);
            let others =
                (0..board.tasks.len()).filter(stays).filter(is_first).map(|at| now(&board.tasks[at]));
            after.task(task.id.as_str()).is_some_and(|now| super::reads_alike(now, &task))
                && board.keeps_others(after, &task.id)
                && (now(&task) < now(anchor)) == (position.side == Side::Before)
                && others.is_sorted()
        };
        self.apply_first(|_: &[EditTarget]| patches.clone(), is_right)
            .map_err(|_| refusal(OrderLimit::OtherList))
    }
}

impl PageEditor<'_> {
    fn order_limit(&self, card: &Card, other: &Card) -> Option<OrderLimit> {
        let is_in_grid = matches!(card.kind, CardKind::Cell(_));
        if card.kind == CardKind::File || other.kind == CardKind::File {
            Some(OrderLimit::FileNames)
        } else if card.column != other.column || is_in_grid && !grid::share_column(self, card, other) {
            Some(OrderLimit::OtherColumn)
        } else {
            (!self.are_siblings(card, other)).then_some(OrderLimit::OtherList)
        }
    }

    /// Whether one card could stand in the other's place.
    fn are_siblings(&self, card: &Card, other: &Card) -> bool {
        let lines = &self.outline.lines;
        let (one, two) = (&lines[card.lines.start], &lines[other.lines.start]);
        let labels = |header: usize| cells(lines[header].content).into_iter().map(str::trim);
        match (card.kind, other.kind) {
            (CardKind::Row(one), CardKind::Row(two)) => one == two || labels(one).eq(labels(two)),
            (CardKind::Cell(_), CardKind::Cell(_)) => grid::share_column(self, card, other),
            (CardKind::Item, CardKind::Item) => one.indent == two.indent,
            (CardKind::Section, CardKind::Section) => one.level() == two.level(),
            _ => false,
        }
    }

    /// Returns the lines of a card and of the tasks nested in it.
    fn block(&self, card: &Card) -> Span {
        let start = card.lines.start;
        match self.outline.lines[start].level().filter(|_| card.kind == CardKind::Section) {
            Some(level) => start..self.outline.trimmed_end(start..self.outline.section_end(start, level)),
            None => card.lines.clone(),
        }
    }

    /// Whether only blank lines and rules lie between two blocks.
    fn are_neighbours(&self, first: &Span, second: &Span) -> bool {
        let gap = self.outline.lines.get(first.end..second.start);
        gap.is_some_and(|gap| gap.iter().all(|line| matches!(line.kind, Kind::Blank | Kind::Rule)))
    }

    /// Returns the ways to move `card` to one side of `anchor`, which is a sibling of it.
    fn move_card(&self, card: &Card, anchor: &Card, side: Side) -> Vec<Vec<Edit>> {
        let mut siblings: Vec<&Card> =
            self.page.cards.iter().filter(|other| self.are_siblings(card, other)).collect();
        siblings.sort_by_key(|sibling| sibling.head.start);
        let index = |wanted: &Card| siblings.iter().position(|sibling| sibling.head == wanted.head);
        let Some((from, beside)) = index(card).zip(index(anchor)) else { return Vec::new() };
        let to = beside + usize::from(side == Side::After) - usize::from(from < beside);
        let passed = from.min(to)..=from.max(to);
        if matches!(card.kind, CardKind::Cell(_)) {
            return grid::rotate(self, &siblings[passed], from < to);
        }
        let blocks: Vec<Span> = siblings.iter().map(|sibling| self.block(sibling)).collect();
        let between = &blocks[from.min(beside)..=from.max(beside)];
        if between.windows(2).all(|pair| self.are_neighbours(&pair[0], &pair[1])) {
            return vec![self.rotate(&blocks[passed], from < to)];
        }
        vec![self.carry(&blocks, from, beside, side)]
    }

    /// Moves the first of these neighbours to the end, or the last to the start. The gaps between them and
    /// the numbers of a list stay where they are.
    fn rotate(&self, blocks: &[Span], is_down: bool) -> Vec<Edit> {
        let outline = &self.outline;
        let lead = |block: &Span| {
            let line = &outline.lines[block.start];
            &outline.text[outline.span(line.raw).start..outline.span(line.content).start]
        };
        let is_numbered = |block: &Span| lead(block).contains(|mark: char| mark.is_ascii_digit());
        let keeps_numbers = blocks.iter().all(is_numbered);
        let span = |block: &Span| {
            let bytes = lines::without_last_end(outline, block.clone());
            bytes.start + if keeps_numbers { lead(block).len() } else { 0 }..bytes.end
        };
        let spans: Vec<Span> = blocks.iter().map(span).collect();
        let moved = rotated(&spans, is_down);
        spans
            .iter()
            .zip(moved)
            .map(|(old, new)| Edit::replace(outline.text, old.clone(), &outline.text[new]))
            .collect()
    }

    /// Takes the block at `from` out of its list, and puts it in that of the block at `beside`.
    fn carry(&self, blocks: &[Span], from: usize, beside: usize, side: Side) -> Vec<Edit> {
        let outline = &self.outline;
        let gap_after = |at: usize| {
            let (block, next) = (blocks.get(at)?, blocks.get(at + 1)?);
            self.are_neighbours(block, next).then_some(block.end..next.start)
        };
        let gap_beside = |at: usize| gap_after(at).or_else(|| gap_after(at.checked_sub(1)?));
        let block = blocks[from].clone();
        let is_blank = |at: usize| outline.lines.get(at).is_none_or(|line| line.kind == Kind::Blank);
        let removed = match gap_beside(from) {
            Some(gap) => gap.start.min(block.start)..gap.end.max(block.end),
            None if block.start > 0 && is_blank(block.start - 1) && is_blank(block.end) => {
                block.start - 1..block.end
            }
            None => block.clone(),
        };
        let gap = match gap_beside(beside).or(gap_beside(from)) {
            Some(gap) => lines::copied(outline, gap),
            None => outline.lines[block.start].level().map(|_| String::new()).into_iter().collect(),
        };
        let own = lines::copied(outline, block);
        let insertion = match side {
            Side::Before => self.insert_lines(blocks[beside].start, &[own, gap].concat()),
            Side::After => self.insert_lines(blocks[beside].end, &[gap, own].concat()),
        };
        vec![self.remove_lines(removed), insertion]
    }
}

/// Returns the spans with the first moved to the end, or else the last moved to the start.
pub fn rotated(spans: &[Span], is_down: bool) -> Vec<Span> {
    let mut spans = spans.to_vec();
    if is_down {
        spans.rotate_left(1);
    } else {
        spans.rotate_right(1);
    }
    spans
}
