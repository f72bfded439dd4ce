//! Where the agents' panes go: in a strip under the board, in a grid, or one zoomed.

use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;

use super::canvas::Canvas;
use super::pane::{self, Activity, Size};
use super::text::line;
use super::{Region, theme};
use crate::phrase::say;
use crate::tui::app::App;

const NARROWEST_IN_STRIP: u16 = 24;
const SMALLEST_IN_GRID: (u16, u16) = (38, 6);

/// Where not all fit, the busiest are shown.
pub fn strip(canvas: &mut Canvas, area: Rect, app: &App) {
    let names = &app.panes.names;
    // A role with no task, log or run has nothing to show, unless all are like that.
    let has_news = |at: &usize| {
        app.panes.run(*at).is_some()
            || app.panes.crew.log_of(&names[*at]).is_some()
            || app.snapshot.current_task(&names[*at]).is_some()
    };
    let (lively, blank): (Vec<usize>, _) = (0..names.len()).partition(has_news);
    let mut shown = if lively.is_empty() { blank } else { lively };
    let across = usize::from(area.width / NARROWEST_IN_STRIP).clamp(1, shown.len());
    shown.sort_by_cached_key(|at| {
        let is_busy = matches!(Activity::of(app, &names[*at]), Activity::Working | Activity::Quiet);
        (
            app.panes.crew.live_runs_of(&names[*at]).next().is_none(),
            !is_busy,
            app.snapshot.current_task(&names[*at]).is_none(),
        )
    });
    shown.truncate(across);
    shown.sort_unstable();
    for (at, place) in
        shown.into_iter().zip(Layout::horizontal(vec![Constraint::Fill(1); across]).split(area).iter())
    {
        pane::draw(canvas, *place, app, at, Size::Strip);
    }
    if let more @ 1.. = names.len() - across {
        canvas.footnote(area, line(say!(app.language, "{more} more", "还有 {more} 个"), theme::MUTED), true);
    }
}

pub fn draw(canvas: &mut Canvas, area: Rect, app: &App) {
    let (count, cursor) = (app.panes.names.len(), app.panes.cursor);
    if count == 0 {
        let inside = canvas.frame(area, Line::default(), theme::MUTED);
        let english = [
            "No agents yet.",
            "Give a task an owner, or put a role card beside the board; `helmroom init` shows one.",
        ];
        return canvas.advise(
            inside,
            &app.language.pick(
                english,
                ["还没有成员。", "给任务指派负责人，或在任务板旁放一张角色卡；`helmroom init` 会生成示例。"],
            ),
        );
    }
    if app.panes.is_zoomed {
        return pane::draw(canvas, area, app, cursor, Size::Zoomed);
    }
    let most_down = usize::from(area.height / SMALLEST_IN_GRID.1).max(1);
    let most_across = usize::from(area.width / SMALLEST_IN_GRID.0).max(1);
    // Log lines are long, so panes are stacked before they are put side by side.
    let across = count.div_ceil(most_down).max(usize::from(area.width / 70)).min(most_across).min(count);
    let (all_rows, selected_row) = (count.div_ceil(across), cursor / across);
    let down = all_rows.min(most_down);
    let top = canvas.scroll(Region::Panes, selected_row..=selected_row, all_rows, down, |_| 1);
    for (nth, band) in Layout::vertical(vec![Constraint::Fill(1); down]).split(area).iter().enumerate() {
        let panes = (top + nth) * across..count.min((top + nth + 1) * across);
        let places = Layout::horizontal(vec![Constraint::Fill(1); panes.len()]).split(*band);
        panes.zip(places.iter()).for_each(|(at, place)| pane::draw(canvas, *place, app, at, Size::Grid));
    }
    if all_rows > down {
        canvas.footnote(area, line(format!("{}/{count}", cursor + 1), theme::MUTED), true);
    }
    (canvas.drawn.panes_across, canvas.drawn.page) = (across, down);
}
