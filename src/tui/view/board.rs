//! The kanban, with the agents' panes under it.

use std::cell::RefCell;
use std::collections::HashMap;

use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;

use super::canvas::{Canvas, cursor_mark, inset, row, to_u16};
use super::card::Cards;
use super::text::{self, line, span};
use super::{agents, theme};
use crate::phrase::say;
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::state::kanban::{Column, Filter, Lane};
use crate::tui::state::layout::{ClickTarget, ScrollRegion};

const MIN_COLUMN_WIDTH: u16 = 20;
/// With fewer rows than this, the kanban takes them all and no panes are shown.
const MIN_HEIGHT_FOR_PANES: u16 = 16;

pub fn draw(canvas: &mut Canvas, area: Rect, app: &App) {
    let has_panes = !app.panes.names.is_empty() && area.height >= MIN_HEIGHT_FOR_PANES;
    let has_logs = !app.panes.activity.logs.is_empty() || !app.panes.activity.transcripts.is_empty();
    let pane_rows = u16::from(has_panes) * if has_logs { (area.height / 4).clamp(5, 12) } else { 4 };
    let filter_rows = u16::from(app.kanban.filter != Filter::default());
    let [filter, kanban, panes] = Layout::vertical([
        Constraint::Length(filter_rows),
        Constraint::Fill(1),
        Constraint::Length(pane_rows),
    ])
    .areas(area);
    canvas.put(inset(filter), &filter_line(app));
    if has_panes {
        agents::draw_strip(canvas, panes, app);
    }
    if app.kanban.columns.is_empty() {
        return draw_empty(canvas, kanban, app);
    }
    let columns = &app.kanban.columns;
    let across = usize::from(kanban.width / MIN_COLUMN_WIDTH).clamp(1, columns.len());
    let selected = app.kanban.cursor.0;
    let first = canvas.scroll(ScrollRegion::Columns, selected..=selected, columns.len(), across, |_| 1);
    let places = Layout::horizontal(vec![Constraint::Fill(1); across]).split(kanban);
    let cards = Cards::of(app);
    for (at, place) in (first..columns.len()).zip(places.iter()) {
        draw_column(canvas, *place, app, &cards, at);
    }
    label_hidden_columns(canvas, kanban, app, first..first + across);
}

fn draw_empty(canvas: &mut Canvas, area: Rect, app: &App) {
    let (language, board) = (app.language, &app.snapshot.board);
    let inside = canvas.frame(area, line(board.location.path.as_str(), theme::STRONG), theme::MUTED);
    let (add, back) = (app.keymap.label(Action::Add), app.keymap.label(Action::Back));
    let teach = app.keymap.label(Action::ShowReading);
    let advice = if board.tasks.is_empty() && board.problems.iter().any(|problem| problem.lines().is_some()) {
        [
            say!(language, "The file has text, but no task was read.", "文件里有内容，但没有读到任务。"),
            say!(
                language,
                "{teach} shows it, and lets you point at the tasks.",
                "按 {teach} 查看，并指出哪些是任务。"
            ),
        ]
    } else if board.tasks.is_empty() {
        [
            say!(language, "No tasks yet.", "还没有任务。"),
            say!(
                language,
                "{add} adds one. If the file has some, {teach} shows how it was read.",
                "按 {add} 新建。如果文件里已有任务，按 {teach} 查看它是怎样被读取的。"
            ),
        ]
    } else {
        [
            say!(language, "No task matches.", "没有匹配的任务。"),
            say!(language, "{back} shows them all again.", "按 {back} 显示全部任务。"),
        ]
    };
    canvas.placeholder(inside, &[&advice[0], &advice[1]]);
}

fn filter_line(app: &App) -> Line<'static> {
    let Filter { query, owner, state } = &app.kanban.filter;
    let query = (!query.is_empty()).then(|| format!("/{}", query.as_str()));
    let parts = [
        query,
        owner.as_ref().map(|owner| format!("@{owner}")),
        state.map(|state| state.label(app.language).to_owned()),
    ];
    let (shown, all) = (app.kanban.count(), app.snapshot.board.tasks.len());
    let count =
        span(say!(app.language, "{shown} of {all} tasks", "{all} 个任务中的 {shown} 个"), theme::MUTED);
    text::join_with_dots(parts.into_iter().flatten().map(|part| span(part, theme::FOCUS)).chain([count]))
}

fn heading(app: &App, column: &Column) -> String {
    format!("{} {}", column.lane.title(app.language), column.tasks.len())
}

fn draw_column(canvas: &mut Canvas, area: Rect, app: &App, cards: &Cards, at: usize) {
    let column = &app.kanban.columns[at];
    let cursor = Some(app.kanban.cursor).filter(|(selected, _)| *selected == at).map(|(_, nth)| nth);
    let colour = match column.lane {
        Lane::Review => theme::NEEDS_YOU,
        Lane::Blocked | Lane::Unknown => theme::BAD,
        _ => theme::PLAIN,
    };
    let inside = canvas.frame(
        area,
        line(heading(app, column), colour.patch(theme::STRONG)),
        if cursor.is_some() { theme::FOCUS } else { theme::MUTED },
    );
    canvas.add_target(area, ClickTarget::Column(at));
    let (available, count, gap) =
        (usize::from(inside.height), column.tasks.len(), usize::from(inside.height >= 10));
    let lay_out = |nth: usize| {
        let task = &app.snapshot.board.tasks[column.tasks[nth]];
        cards.lines(task, usize::from(inside.width).saturating_sub(1), cursor == Some(nth))
    };
    // Finding the top card measures most of those that are then drawn.
    let measured = RefCell::new(HashMap::new());
    let kept = cursor.unwrap_or(canvas.layout.scroll_offset(ScrollRegion::Lane(column.lane)).min(count - 1));
    let top = canvas.scroll(ScrollRegion::Lane(column.lane), kept..=kept, count, available + gap, |nth| {
        measured.borrow_mut().entry(nth).or_insert_with(|| lay_out(nth)).len() + gap
    });
    let (mut y, mut visible_end) = (0, top);
    for nth in top..count {
        if y >= available {
            break;
        }
        let card = measured.borrow_mut().remove(&nth).unwrap_or_else(|| lay_out(nth));
        let lines: Vec<Line> =
            card.into_iter().map(|words| text::prefixed(cursor_mark(cursor == Some(nth)), words)).collect();
        let place = Rect { height: to_u16(lines.len()), ..row(inside, y) }.intersection(inside);
        canvas.put_all(place, &lines);
        canvas.add_target(place, ClickTarget::Card(at, nth));
        visible_end += usize::from(y + lines.len() <= available);
        y += lines.len() + gap;
    }
    canvas.scrollbar(area, top..visible_end, count);
    if cursor.is_some() {
        canvas.layout.page_size = visible_end - top;
    }
}

/// Columns that are off the screen are named on the bottom edge, on their side.
fn label_hidden_columns(canvas: &mut Canvas, area: Rect, app: &App, shown: std::ops::Range<usize>) {
    let columns = &app.kanban.columns;
    let names =
        |hidden: &[Column]| hidden.iter().map(|column| heading(app, column)).collect::<Vec<_>>().join(" · ");
    let (left, right) = (names(&columns[..shown.start]), names(&columns[shown.end..]));
    let available = usize::from(area.width).saturating_sub(10);
    let share = |own: &str, other: &str| {
        text::width(&own.into()).min(available.saturating_sub(text::width(&other.into())).max(available / 2))
    };
    if !left.is_empty() {
        let place = canvas.bottom_label(
            area,
            line(format!("‹ {}", text::clip_start(&left, share(&left, &right))), theme::PLAIN),
            false,
        );
        canvas.add_target(place, ClickTarget::Column(shown.start - 1));
    }
    if !right.is_empty() {
        let place = canvas.bottom_label(
            area,
            line(format!("{} ›", text::clip(&right.as_str().into(), share(&right, &left))), theme::PLAIN),
            true,
        );
        canvas.add_target(place, ClickTarget::Column(shown.end));
    }
}
