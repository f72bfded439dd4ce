//! The help: the keys that apply in the current view, with the most used first.

use ratatui::layout::{Constraint, Rect};
use ratatui::text::Line;

use super::canvas::{Canvas, inset};
use super::text::{self, line, span};
use super::theme;
use crate::tui::actions::{self, Action, Group, Section};
use crate::tui::app::App;
use crate::tui::keymap::Key;

const KEY_COLUMN_WIDTH: usize = 13;
const MAX_WIDTH: u16 = 72;

pub fn draw(canvas: &mut Canvas, body: Rect, scroll: usize, app: &App) {
    let area = body.centered_horizontally(Constraint::Max(MAX_WIDTH));
    let title = line(app.language.pick("Keys", "按键"), theme::STRONG);
    let inside = inset(canvas.popup(area, title, theme::FOCUS));
    let applies = |action: Action| {
        let group = action.entry().group;
        group.applies_in(app.context()) && (group != Group::Demo || app.tour.is_some())
    };
    let entry = |action: Action| {
        let keys: Vec<String> = app.keymap.keys(action).iter().map(Key::to_string).collect();
        let keys = span(format!("{:KEY_COLUMN_WIDTH$}", keys.join(" ") + " "), theme::FOCUS);
        text::hanging(keys, &action.entry().long(app.language).into(), inside.width.into())
    };
    let section = |Section { title, actions }: Section| {
        [Line::default(), line(title, theme::STRONG)].into_iter().chain(actions.into_iter().flat_map(entry))
    };
    let lines: Vec<Line> =
        actions::sections(app.language, applies).into_iter().flat_map(section).skip(1).collect();
    canvas.scrolling_text(area, inside, &lines, scroll);
}
