//! The keys that apply where the PM is, those of this view first.

use ratatui::layout::{Constraint, Rect};
use ratatui::text::Line;

use super::canvas::{Canvas, inset};
use super::text::{self, line, span};
use super::theme;
use crate::tui::actions::{Entry, Group, TABLE};
use crate::tui::app::App;
use crate::tui::keymap::Key;

const KEY_COLUMN: usize = 13;
const WIDEST: u16 = 72;

pub fn draw(canvas: &mut Canvas, body: Rect, scroll: usize, app: &App) {
    let area = body.centered_horizontally(Constraint::Max(WIDEST));
    let title = line(app.language.pick("Keys", "按键"), theme::STRONG);
    let inside = inset(canvas.popup(area, title, theme::FOCUS));
    let mut groups: Vec<Group> =
        Group::ALL.into_iter().filter(|group| group.applies_in(app.context())).collect();
    groups.sort_by_key(|group| !matches!(group, Group::Review | Group::Agents | Group::Timeline));
    let entry = |entry: &Entry| {
        let keys: Vec<String> = app.keymap.keys(entry.action).iter().map(Key::to_string).collect();
        let keys = span(format!("{:KEY_COLUMN$}", keys.join(" ") + " "), theme::FOCUS);
        text::hanging(keys, &entry.long(app.language).into(), inside.width.into())
    };
    let group = |group: Group| {
        let entries = TABLE.iter().filter(move |entry| entry.group == group).flat_map(entry);
        [Line::default(), line(group.title(app.language), theme::STRONG)].into_iter().chain(entries)
    };
    let lines: Vec<Line> = groups.into_iter().flat_map(group).skip(1).collect();
    canvas.page(area, inside, &lines, scroll);
}
