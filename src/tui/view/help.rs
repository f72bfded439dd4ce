//! The help: the keys that apply in the current view, with the view's own keys first.

use ratatui::layout::{Constraint, Rect};
use ratatui::text::Line;

use super::canvas::{Canvas, inset};
use super::text::{self, line, span};
use super::theme;
use crate::tui::actions::{Entry, Group, TABLE};
use crate::tui::app::App;
use crate::tui::keymap::Key;

const KEY_COLUMN_WIDTH: usize = 13;
const MAX_WIDTH: u16 = 72;

pub fn draw(canvas: &mut Canvas, body: Rect, scroll: usize, app: &App) {
    let area = body.centered_horizontally(Constraint::Max(MAX_WIDTH));
    let title = line(app.language.pick("Keys", "按键"), theme::STRONG);
    let inside = inset(canvas.popup(area, title, theme::FOCUS));
    let mut groups: Vec<Group> =
        Group::ALL.into_iter().filter(|group| group.applies_in(app.context())).collect();
    groups.retain(|group| *group != Group::Demo || app.tour.is_some());
    groups.sort_by_key(|group| {
        !matches!(
            group,
            Group::Inbox | Group::Review | Group::Agents | Group::Terminal | Group::Timeline | Group::Reading
        )
    });
    let entry = |entry: &Entry| {
        let keys: Vec<String> = app.keymap.keys(entry.action).iter().map(Key::to_string).collect();
        let keys = span(format!("{:KEY_COLUMN_WIDTH$}", keys.join(" ") + " "), theme::FOCUS);
        text::hanging(keys, &entry.long(app.language).into(), inside.width.into())
    };
    let group = |group: Group| {
        let entries = TABLE.iter().filter(move |entry| entry.group == group).flat_map(entry);
        [Line::default(), line(group.title(app.language), theme::STRONG)].into_iter().chain(entries)
    };
    let lines: Vec<Line> = groups.into_iter().flat_map(group).skip(1).collect();
    canvas.scrolling_text(area, inside, &lines, scroll);
}
