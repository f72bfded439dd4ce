//! A key with its meaning, and the room for it on a line.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use super::canvas::rows;
use super::text::span;
use super::theme;
use crate::tui::actions::Action;
use crate::tui::app::App;

pub(super) fn take(area: &mut Rect, width: usize) -> Rect {
    let taken = Rect { width: rows(width).min(area.width), ..*area };
    (area.x, area.width) = (taken.right(), area.width - taken.width);
    taken
}

pub(super) fn hint(app: &App, action: Action, key: Style) -> Line<'static> {
    key_hint(&app.keymap.label(action), action.entry().short(app.language), key)
}

pub(super) fn key_hint(key: &str, words: &str, style: Style) -> Line<'static> {
    [span(key, style.patch(theme::STRONG)), span(format!(" {words}"), Style { fg: None, ..style })]
        .into_iter()
        .collect()
}
