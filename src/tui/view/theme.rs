//! The terminal's own colours, each with one meaning. A sign or a word always says the same.

use ratatui::style::{Color, Modifier, Style};

use crate::board::State;
use crate::tui::state::diff::Token;

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = PLAIN.add_modifier(Modifier::BOLD);
pub const MUTED: Style = PLAIN.add_modifier(Modifier::DIM);
/// Frames. Never text: some palettes make this colour the background's.
pub const RULE: Style = PLAIN.fg(Color::DarkGray);
/// What has the keys, and the keys themselves.
pub const FOCUS: Style = PLAIN.fg(Color::Cyan);
/// What waits for the PM.
pub const NEEDS_YOU: Style = PLAIN.fg(Color::Yellow);
/// Stopped, refused, removed.
pub const BAD: Style = PLAIN.fg(Color::Red);
/// Working, approved, added.
pub const GOOD: Style = PLAIN.fg(Color::Green);
pub const CODE: Style = PLAIN.fg(Color::Magenta);
/// A match, a changed word, the chosen item of a menu.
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
