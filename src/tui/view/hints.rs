//! Key hints, each a key with its meaning, for the header, the bars and the footer.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use super::canvas::to_u16;
use super::text::span;
use super::theme;
use crate::tui::actions::Action;
use crate::tui::app::App;

pub(super) fn split_off_left(area: &mut Rect, width: usize) -> Rect {
    let taken = Rect { width: to_u16(width).min(area.width), ..*area };
    (area.x, area.width) = (taken.right(), area.width - taken.width);
    taken
}

pub(super) fn hint(app: &App, action: Action, key: Style) -> Line<'static> {
    let words = match action {
        Action::Accept if let Some((task, _)) = app.grantable() => &app.grant_label(task).to_lowercase(),
        _ => action.entry().short(app.language),
    };
    key_hint(&app.keymap.label(action), words, key)
}

/// Returns the action's key with other words than its own.
pub(super) fn hint_saying(app: &App, action: Action, english: &str, chinese: &str) -> Line<'static> {
    key_hint(&app.keymap.label(action), app.language.pick(english, chinese), theme::FOCUS)
}

pub(super) fn key_hint(key: &str, words: &str, style: Style) -> Line<'static> {
    [span(key, style.patch(theme::STRONG)), span(format!(" {words}"), Style { fg: None, ..style })]
        .into_iter()
        .collect()
}
