//! Boards with a heading per column, on which a change of state moves the card.

use super::table;
use crate::board::card::{Card, CardKind};
use crate::board::edit::{EditTarget, PageEditor};
use crate::board::markdown::Span;
use crate::board::markdown::inline::{checkbox, unwrapped};
use crate::board::markdown::line_end::bare_lines;
use crate::board::markdown::outline::Kind;
use crate::board::status::word_rank;
use crate::board::{Edit, State};

#[derive(Clone, Debug)]
pub struct Column {
    pub state: State,
    pub name: String,
    /// The column's lines include its heading.
    pub lines: Span,
}

impl PageEditor<'_> {
    /// Returns the column for `state`. Of several, the one with the most usual name wins: "To do"
    /// before "Backlog".
    pub fn column_for(&self, state: State) -> Option<usize> {
        let rank = |column: &Column| {
            let status = self.page.lexicon.of_column(&column.name);
            status.map(|status| word_rank(state, status.word))
        };
        let columns = self.page.columns.iter().enumerate().filter(|(_, column)| column.state == state);
        columns.min_by_key(|(_, column)| rank(column)).map(|(at, _)| at)
    }

    pub fn last_card_in(&self, column: usize) -> Option<&Card> {
        let cards = self.page.cards.iter().filter(|card| card.column == Some(column));
        // A task and the last task nested in it end on the same line, and the outer one is wanted.
        cards.rev().max_by_key(|card| card.lines.end)
    }

    /// Puts a card's lines at the end of a column.
    pub fn append_to_column(&self, column: usize, kind: CardKind, mut lines: Vec<String>) -> Edit {
        if let Some(last) = self.last_card_in(column) {
            return self.append_after(last, kind, lines);
        }
        let Span { start, end } = self.page.columns[column].lines;
        let is_own = |at: &usize| match self.outline.lines[*at].kind {
            Kind::Rule | Kind::Heading(_) => false,
            Kind::Comment => !self.outline.lines[*at].content.starts_with("%%"),
            _ => true,
        };
        let end = self.outline.trimmed_end(start..(start + 1..end).find(|at| !is_own(at)).unwrap_or(end));
        // Obsidian keeps its cards straight under the line that marks a lane as complete.
        let last = &self.outline.lines[end - 1];
        if last.kind != Kind::Text
            || unwrapped(last.content) == last.content
            || !last.content.starts_with("**")
        {
            lines.insert(0, String::new());
        }
        if self.outline.lines.get(end).is_some_and(|next| next.kind != Kind::Blank) {
            lines.push(String::new());
        }
        self.insert_lines(end, &lines)
    }

    /// Puts a card's lines after another card, with the same separator as precedes that one.
    pub fn append_after(&self, last: &Card, kind: CardKind, mut lines: Vec<String>) -> Edit {
        let before =
            |distance: usize| last.lines.start.checked_sub(distance).map(|at| &self.outline.lines[at]);
        let follows_card = self.page.cards.iter().any(|card| card.lines.end + 1 == last.lines.start);
        let is_loose = follows_card && before(1).is_some_and(|line| line.kind == Kind::Blank);
        if let Some(rule) = before(2).filter(|line| line.kind == Kind::Rule && kind == CardKind::Section) {
            lines.splice(..0, [String::new(), rule.raw.to_owned(), String::new()]);
        } else if is_loose
            || kind == CardKind::Section
            || std::mem::discriminant(&kind) != std::mem::discriminant(&last.kind)
        {
            lines.insert(0, String::new());
        }
        self.insert_lines(last.lines.end, &lines)
    }

    /// Returns the number that follows `last`'s in a numbered list, or else its bullet.
    pub fn bullet_after(&self, last: &Card) -> String {
        let line = &self.outline.lines[last.lines.start];
        let bullet =
            &self.outline.text[self.outline.span(line.raw).start..self.outline.span(line.content).start];
        let digits = bullet.trim_matches(|mark: char| !mark.is_ascii_digit());
        digits
            .parse::<u64>()
            .map_or(bullet.to_owned(), |number| bullet.replacen(digits, &(number + 1).to_string(), 1))
    }
}

/// Moves the card to the end of `column`. `edits` lie within the card, and go with it.
pub fn move_card(target: &EditTarget, column: usize, edits: Vec<Edit>) -> Option<Vec<Edit>> {
    let (editor, card) = (target.editor, target.card);
    let bytes = editor.outline.bytes(card.lines.clone());
    let text = editor.edited(bytes.clone(), edits)?;
    let mut lines: Vec<String> = bare_lines(&text).map(str::to_owned).collect();
    let last = editor.last_card_in(column);
    if let Some(last) = last.filter(|last| card.kind == CardKind::Item && last.kind == CardKind::Item) {
        let (old, new) = (card.head.start - bytes.start, editor.bullet_after(last));
        if new.len() == old && new.contains(|mark: char| mark.is_ascii_digit()) {
            lines.first_mut()?.replace_range(..old, &new);
        }
    }
    let insertion = match card.kind {
        CardKind::Row(header) => table::moved_row(editor, header, lines.first()?, column)?,
        _ => editor.append_to_column(column, card.kind, lines),
    };
    let is_blank = |at: usize| editor.outline.lines.get(at).is_none_or(|line| line.kind == Kind::Blank);
    let is_boxed = checkbox(&editor.outline.text[card.head.clone()]).is_some();
    // A card between two blank lines takes one along, except in columns that keep theirs when
    // empty.
    let keeps_gap = is_boxed && is_blank(card.lines.end + 1);
    let takes_gap =
        card.lines.start > 0 && is_blank(card.lines.start - 1) && is_blank(card.lines.end) && !keeps_gap;
    Some(vec![editor.remove_lines(card.lines.start - usize::from(takes_gap)..card.lines.end), insertion])
}
