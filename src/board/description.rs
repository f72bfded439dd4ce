//! What is left of a task's text once its title, state, owner, dependencies, criteria and history are taken out.

use super::card::{Card, CardKind};
use super::markdown::Span;
use super::markdown::outline::cells;
use super::vocabulary::Key;
use super::{Board, Task};

const TAKEN_OUT: [Key; 6] = [Key::Id, Key::Title, Key::Status, Key::Owner, Key::Depends, Key::Criteria];

impl Board {
    /// Returns the rest as Markdown. A table's row becomes a list of its other cells.
    pub fn description(&self, task: &Task) -> String {
        let indices = self.position(task.id.as_str()).map_or(&[][..], |at| &self.card_indices[at]);
        let parts = indices.iter().map(|index| {
            let page = &self.pages[index.page];
            rest_of(&page.text, &page.cards[index.card])
        });
        parts.filter(|part| part.contains(char::is_alphanumeric)).collect::<Vec<_>>().join("\n\n")
    }
}

fn rest_of(text: &str, card: &Card) -> String {
    let is_taken =
        |key: Key| TAKEN_OUT.contains(&key) || (key == Key::Notes && !card.task.history.is_empty());
    let fields = card.fields.iter().filter(|field| is_taken(field.key));
    let spans = fields.flat_map(|field| [&field.label, &field.value].into_iter().chain(&field.items));
    let taken: Vec<&Span> = spans.chain(&card.steps).chain(&card.entries).chain([&card.head]).collect();
    // A line or a cell goes if something in it was taken out and no word is left.
    let stays = |part: &&str| {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        let within: Vec<_> =
            taken.iter().filter(|span| span.start < start + part.len() && span.end > start).collect();
        let is_left = |at: usize| !within.iter().any(|span| span.contains(&(start + at)));
        within.is_empty() || part.char_indices().any(|(at, letter)| letter.is_alphabetic() && is_left(at))
    };
    let own = text.get(card.task.span.clone()).unwrap_or_default();
    match card.kind {
        CardKind::Cell(_) => String::new(),
        CardKind::Row(header) => {
            let names = cells(text.lines().nth(header).unwrap_or_default());
            let row = names.into_iter().zip(cells(own.trim_end()));
            row.filter(|(_, cell)| cell.contains(char::is_alphanumeric) && stays(cell))
                .map(|(name, cell)| format!("- {}: {}\n", name.trim(), cell.trim()))
                .collect()
        }
        CardKind::Item | CardKind::Section | CardKind::File => {
            let rest: String = own.split_inclusive('\n').filter(stays).collect();
            let rest = rest.replace("\r\n", "\n");
            let rest = rest.strip_prefix("---\n---\n").unwrap_or(&rest);
            let margin = |line: &str| line.len() - line.trim_start_matches(' ').len();
            let margin = rest.lines().filter(|line| !line.trim().is_empty()).map(margin).min().unwrap_or(0);
            rest.lines().map(|line| format!("{}\n", line.get(margin..).unwrap_or_default())).collect()
        }
    }
}
