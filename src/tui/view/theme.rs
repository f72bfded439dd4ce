//! The terminal's own colours, each with one meaning. A sign or a word always repeats what a colour says.

use ratatui::style::{Color, Modifier, Style};

use crate::board::State;
use crate::tui::state::diff::Token;

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = PLAIN.add_modifier(Modifier::BOLD);
pub const MUTED: Style = PLAIN.add_modifier(Modifier::DIM);
/// This style is for frames and never for text, since some palettes give it the background's colour.
pub const RULE: Style = PLAIN.fg(Color::DarkGray);
/// Marks the part that has the focus, and the names of keys.
pub const FOCUS: Style = PLAIN.fg(Color::Cyan);
/// Marks what waits for the PM.
pub const NEEDS_YOU: Style = PLAIN.fg(Color::Yellow);
/// Marks what was stopped, refused or removed.
pub const BAD: Style = PLAIN.fg(Color::Red);
/// Marks what is working, approved or added.
pub const GOOD: Style = PLAIN.fg(Color::Green);
pub const CODE: Style = PLAIN.fg(Color::Magenta);
/// Marks a match, a changed word, or the chosen item of a menu.
pub const MARKED: Style = PLAIN.add_modifier(Modifier::REVERSED);

pub const CURSOR: &str = "▌";

pub fn of_state(state: State) -> Style {
    match state {
        State::Submitted | State::InReview => NEEDS_YOU,
        State::Rejected | State::Blocked | State::Unknown => BAD,
        State::InProgress | State::Approved => GOOD,
        State::Ready => PLAIN,
        State::Draft | State::Done | State::Cancelled => MUTED,
    }
}

pub fn of_token(token: Token) -> Style {
    match token {
        Token::Comment => PLAIN.add_modifier(Modifier::ITALIC),
        Token::Literal => PLAIN.fg(Color::Yellow),
        Token::Constant => PLAIN.fg(Color::Cyan),
        Token::Keyword => CODE,
        Token::Name => PLAIN.fg(Color::LightBlue),
    }
}
