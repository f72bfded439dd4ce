//! The agents as a list, for a team whose panes do not fit. The busy come first, and get the spare rows.

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::canvas::{Canvas, cursor_mark, row, to_u16};
use super::pane::{self, Activity, PaneSize};
use super::text::{self, line, span};
use super::{card, screen, theme};
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::state::Query;
use crate::tui::state::layout::{ClickTarget, ScrollRegion};

const INDENT: &str = "    ";
const WIDEST_NAME: usize = 18;
const MOST_OUTPUT_ROWS: usize = 6;

pub fn draw(canvas: &mut Canvas, area: Rect, app: &App) {
    let (names, cursor) = (&app.panes.names, app.panes.cursor);
    let inside =
        canvas.frame(area, line(Action::ShowAgents.entry().short(app.language), theme::STRONG), theme::FOCUS);
    let is_busy = |at: &usize| pane::is_busy(app, &names[*at]);
    let (busy, idle): (Vec<usize>, Vec<usize>) = (0..names.len()).partition(is_busy);
    let (available, width) = (usize::from(inside.height), usize::from(inside.width).saturating_sub(2));
    // The idle may scroll out of sight, if that gives each busy agent a line of output.
    let spare = available.saturating_sub(names.len()).checked_div(busy.len()).unwrap_or_default();
    let output_rows = spare.clamp(usize::from(busy.len() * 2 <= available), MOST_OUTPUT_ROWS);
    let order = [&busy[..], &idle].concat();
    let height = |nth: usize| 1 + if nth < busy.len() { output_rows } else { 0 };
    let selected = order.iter().position(|at| *at == cursor).unwrap_or_default();
    let top = canvas.scroll(ScrollRegion::Panes, selected..=selected, order.len(), available, height);

    let widest =
        |words: &dyn Fn(usize) -> String| order.iter().map(|at| text::width(&words(*at).into())).max();
    let columns = Columns {
        name: widest(&|at| names[at].to_string()).unwrap_or_default().min(WIDEST_NAME).min(width / 4),
        state: widest(&|at| pane::state_word(app, &names[at], app.panes.run(at)).into()).unwrap_or_default(),
        width,
    };
    let (mut y, mut end) = (0, top);
    while end < order.len() && y < available {
        let (at, rows) = (order[end], height(end));
        let lines = [columns.summary(app, at)].into_iter().chain(output(app, at, width, rows - 1));
        let lines: Vec<Line> = lines.map(|words| text::prefixed(cursor_mark(at == cursor), words)).collect();
        let place = Rect { height: to_u16(rows), ..row(inside, y) }.intersection(inside);
        canvas.put_all(place, &lines);
        canvas.add_target(place, ClickTarget::Pane(at));
        (y, end) = (y + rows, end + 1);
    }
    canvas.scrollbar(area, top..end, order.len());
    canvas.bottom_label(area, line(format!("{}/{}", selected + 1, order.len()), theme::MUTED), true);
    (canvas.layout.page_size, canvas.layout.pane_order) = (end - top, order);
}

struct Columns {
    name: usize,
    state: usize,
    width: usize,
}

impl Columns {
    fn summary(&self, app: &App, at: usize) -> Line<'static> {
        let (name, run) = (&app.panes.names[at], app.panes.run(at));
        let activity = Activity::of(app, name, run);
        let style = if at == app.panes.cursor { theme::FOCUS.patch(theme::STRONG) } else { theme::STRONG };
        let mut words = line(format!("{} ", activity.sign()), activity.style());
        words.extend(text::padded(&line(name.as_str(), style), self.name));
        words.extend(text::padded(
            &line(format!(" {}", pane::state_word(app, name, run)), activity.style()),
            self.state + 2,
        ));
        let live = run.filter(|run| run.ending.is_none());
        let task = match live {
            Some(run) => run.task.as_ref().and_then(|id| app.snapshot.board.task(id.as_str())),
            None => app.snapshot.current_task(name),
        };
        words.extend(task.map(|task| card::name(task, theme::PLAIN, &Query::default())).unwrap_or_default());
        let state = task
            .filter(|task| task.state != crate::board::State::InProgress)
            .map(|task| card::state(app, task));
        let cost = live.and_then(|run| run.usage).map(|usage| span(usage.label(), theme::MUTED));
        let facts = state.into_iter().chain(cost).chain([span(pane::age(app, name, run), theme::MUTED)]);
        text::spread(&words, text::join_with_dots(facts), self.width)
    }
}

/// Returns the last lines of the agent's terminal, of its run, or of its log.
fn output(app: &App, at: usize, width: usize, count: usize) -> Vec<Line<'static>> {
    if let Some(shown) = app.panes.screen(at) {
        let message = pane::message(app, &app.panes.names[at], PaneSize::Strip).filter(|_| count > 0);
        let rows =
            screen::lines(shown, width.saturating_sub(INDENT.len()), count - usize::from(message.is_some()));
        let lines = rows.into_iter().chain(message.map(Line::from));
        return lines.map(|words| text::prefixed(span(INDENT, theme::PLAIN), words)).collect();
    }
    let name = &app.panes.names[at];
    let doubt = pane::stop_doubt(app, name).filter(|_| count > 0);
    let doubt = doubt
        .map(|doubt| text::wrap_to(&doubt, width.saturating_sub(INDENT.len()), count))
        .unwrap_or_default();
    let count = count.saturating_sub(doubt.len());
    let mut lines: Vec<Line> = match app.panes.transcript(at) {
        Some(entries) => {
            let entries = entries.iter().rev().filter(|entry| !entry.text.trim().is_empty()).take(count);
            entries.map(|entry| line(&*entry.text, pane::style_of(entry.kind).patch(theme::MUTED))).collect()
        }
        None => pane::log_entries(app, name).take(count).map(|entry| line(entry, theme::MUTED)).collect(),
    };
    lines.extend(doubt.into_iter().rev());
    lines.into_iter().rev().map(|words| text::prefixed(span(INDENT, theme::PLAIN), words)).collect()
}
