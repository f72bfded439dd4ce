//! A table with a column per state, and a task in each cell or on each bulleted line of one.

use super::table::{self, Table};
use super::walk::{Scope, Topic};
use super::{Found, Syntax};
use crate::board::card::{Card, CardKind, CardParts, Lane, PageSource, Placement};
use crate::board::edit::{EditTarget, PageEditor, Value, rotated};
use crate::board::markdown::body::{Body, cell_value, is_aligned};
use crate::board::markdown::field::{Field, Form};
use crate::board::markdown::inline::{cell_lines, checkbox, plain};
use crate::board::markdown::outline::{Kind, cells, row_cells};
use crate::board::markdown::{Span, span_of};
use crate::board::status::word_rank;
use crate::board::vocabulary::{Key, says_nothing};
use crate::board::{Edit, Entry, State, id};

const BULLETS: [&str; 4] = ["• ", "- ", "* ", "· "];

pub struct Grid {
    header: usize,
    end: usize,
    lanes: Vec<Lane>,
}

impl Grid {
    /// Returns `None` unless every header is a state.
    pub fn at(source: PageSource, header: usize) -> Option<Self> {
        let lane = |label: &str| Some(Lane::of(&source.lexicon.of_column(label.trim())?, &plain(label)));
        let lanes: Vec<Lane> =
            cells(source.outline.lines[header].content).into_iter().map(lane).collect::<Option<_>>()?;
        let has_several = lanes.windows(2).any(|pair| pair[0].state != pair[1].state);
        has_several.then(|| Self { header, end: table::end_of(source.outline, header), lanes })
    }

    /// Returns each cell with its line and its column.
    fn cells<'t>(&self, source: PageSource<'_, 't>) -> impl Iterator<Item = (usize, usize, &'t str)> {
        let (lines, columns) = (&source.outline.lines, self.lanes.len());
        (self.header + 2..self.end).filter(|at| lines[*at].kind == Kind::Row).flat_map(move |at| {
            let row = row_cells(lines[at].content, columns).into_iter().take(columns);
            row.enumerate().map(move |(column, cell)| (at, column, cell_value(cell)))
        })
    }

    /// Reads the grid's tasks, and returns the line after the table.
    pub fn read(&self, source: PageSource, scope: &Scope, found: &mut Found) -> usize {
        // A cell without a letter is a count of tasks.
        let is_filled = |text: &str| text.contains(char::is_alphabetic) && !says_nothing(text);
        for (at, column, cell) in self.cells(source).filter(|_| scope.topic == Topic::Work) {
            let placement = Placement { lane: Some(self.lanes[column].clone()), ..scope.placement.clone() };
            for piece in pieces(cell) {
                if found.tally.is_over() {
                    return self.end;
                }
                let mut lines = cell_lines(piece);
                let (head_text, mut body) = (unbulleted(lines.next().unwrap_or(piece)), Body::default());
                table::read_cell_lines(source.outline.text, lines.map(str::trim), true, &mut body);
                let (kind, head) = (CardKind::Cell(self.header), source.head(head_text));
                let parts = CardParts { kind, lines: at..at + 1, own_end: at + 1, head_text, head, body };
                let card = source.card(parts, &placement);
                if card.has_id() || is_filled(&card.task.title) {
                    found.add(card);
                }
            }
        }
        self.end
    }

    fn column_for(&self, state: State) -> Option<usize> {
        let columns = (0..self.lanes.len()).filter(|at| self.lanes[*at].state == state);
        columns.min_by_key(|at| word_rank(state, &self.lanes[*at].text))
    }

    /// Puts `text` in the first empty cell below the column's tasks, or else in a new row.
    fn place(&self, editor: &PageEditor, column: usize, text: &str) -> Edit {
        let own: Vec<_> = self.cells(editor.source()).filter(|(_, other, _)| *other == column).collect();
        let filled = own.iter().rposition(|(.., cell)| !says_nothing(cell));
        match own.get(filled.map_or(0, |last| last + 1)) {
            Some(&(at, _, cell)) => self.rewrite(editor, at, cell, editor.outline.span(cell), text),
            None => {
                let table = Table::at(editor.source(), self.header);
                let cell = |at: usize, _| if at == column { text.to_owned() } else { String::new() };
                table.append(editor, table.row(&editor.outline, cell))
            }
        }
    }

    fn rewrite(&self, editor: &PageEditor, at: usize, cell: &str, part: Span, new: &str) -> Edit {
        let form = Form::Cell { is_aligned: is_aligned(&editor.outline, self.header, at) };
        editor.replace_in_field(&Field::new(editor.outline.text, Key::Title, form, cell, cell), part, new)
    }

    /// A new task goes under its own state, or else in the first column.
    pub fn add(&self, editor: &PageEditor, state: State, text: &str) -> Edit {
        self.place(editor, self.column_for(state).unwrap_or_default(), text)
    }
}

fn unbulleted(line: &str) -> &str {
    let line = line.trim();
    BULLETS.iter().find_map(|bullet| line.strip_prefix(bullet)).unwrap_or(line).trim_start()
}

/// Returns the text of each task in a cell. A line that starts no task belongs to the one before
/// it.
fn pieces(cell: &str) -> Vec<&str> {
    let mut pieces: Vec<Span> = Vec::new();
    let mark = |line: &str| {
        (
            unbulleted(line) != line,
            checkbox(line).is_some(),
            id::leading(line.trim_start_matches('*')).is_some(),
        )
    };
    let first =
        cell_lines(cell).next().map(|line| mark(line.trim())).filter(|first| *first != Default::default());
    for line in cell_lines(cell).map(str::trim).filter(|line| !line.is_empty()) {
        match pieces.last_mut().filter(|_| Some(mark(line)) != first) {
            Some(last) => last.end = span_of(cell, line).end,
            None => pieces.push(span_of(cell, line)),
        }
    }
    pieces.into_iter().map(|span| &cell[span]).collect()
}

/// A card's position in its grid.
struct CellPosition<'t> {
    grid: Grid,
    column: usize,
    cell: &'t str,
    piece: Span,
    /// The card's text with the line break that separates it from the next or the previous card.
    with_break: Span,
}

impl<'t> CellPosition<'t> {
    fn of(editor: &PageEditor<'t>, card: &Card) -> Option<Self> {
        let CardKind::Cell(header) = card.kind else { return None };
        let (grid, outline) = (Grid::at(editor.source(), header)?, &editor.outline);
        let holds_card = |text: &str| outline.span(text).contains(&card.head.start);
        let (_, column, cell) = grid.cells(editor.source()).find(|(.., cell)| holds_card(cell))?;
        let spans: Vec<Span> = pieces(cell).into_iter().map(|piece| outline.span(piece)).collect();
        let nth = spans.iter().position(|span| span.contains(&card.head.start))?;
        let piece = spans[nth].clone();
        let with_break = match spans.get(nth + 1) {
            Some(next) => piece.start..next.start,
            None => spans[..nth].last().map_or(piece.start, |previous| previous.end)..piece.end,
        };
        Some(Self { grid, column, cell, piece, with_break })
    }
}

/// Moves the card to the column for `state`, if there is one. `edits` lie within the card, and go with it.
pub fn move_card(target: &EditTarget, state: State, edits: Vec<Edit>) -> Option<Vec<Edit>> {
    let (editor, position) = (target.editor, CellPosition::of(target.editor, target.card)?);
    if position.grid.lanes[position.column].state == state {
        return Some(edits);
    }
    let (column, text) = (position.grid.column_for(state)?, editor.edited(position.piece, edits)?);
    let removal =
        position.grid.rewrite(editor, target.card.lines.start, position.cell, position.with_break, "");
    Some(vec![removal, position.grid.place(editor, column, &text)])
}

pub fn share_column(editor: &PageEditor, one: &Card, other: &Card) -> bool {
    let column = |card: &Card| CellPosition::of(editor, card).map(|position| position.column);
    one.kind == other.kind && one.task.state == other.task.state && column(one) == column(other)
}

/// Returns the ways to move the first of a column's `cards` to the end, or the last to the start. The first
/// way keeps the pipes lined up, which it cannot do for two cards in one cell.
pub fn rotate(editor: &PageEditor, cards: &[&Card], is_down: bool) -> Vec<Vec<Edit>> {
    let text = editor.outline.text;
    let positions: Vec<CellPosition> =
        cards.iter().filter_map(|card| CellPosition::of(editor, card)).collect();
    let spans: Vec<Span> =
        cards.iter().zip(&positions).map(|(card, at)| card.head.start..at.piece.end).collect();
    let moves = || spans.iter().cloned().zip(rotated(&spans, is_down));
    let padded = moves().zip(cards.iter().zip(&positions)).map(|((old, new), (card, position))| {
        position.grid.rewrite(editor, card.lines.start, position.cell, old, &text[new])
    });
    let plain = moves().map(|(old, new)| Edit::replace(text, old, &text[new]));
    let have_own_cells = cards.windows(2).all(|pair| pair[0].lines != pair[1].lines);
    have_own_cells.then(|| padded.collect()).into_iter().chain([plain.collect()]).collect()
}

pub struct Cells;

impl Syntax for Cells {
    fn add_field(&self, target: &EditTarget, value: &Value) -> Vec<Edit> {
        table::beside_title(target, value)
    }

    fn add_entry(&self, target: &EditTarget, entry: &Entry) -> Edit {
        let end = CellPosition::of(target.editor, target.card)
            .map_or(target.card.head.end, |position| position.piece.end);
        table::within_cell(target, end, format!("<br>{}", table::entry_in_cell(target, entry)))
    }
}
