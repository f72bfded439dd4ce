//! Where the agents' panes go: in a strip under the board, in a grid, in a list, or one zoomed.

use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;

use super::canvas::Canvas;
use super::pane::{self, PaneSize};
use super::text::line;
use super::theme;
use crate::phrase::say;
use crate::tui::app::App;

const MIN_WIDTH_IN_STRIP: u16 = 24;
const MIN_SIZE_IN_GRID: (u16, u16) = (38, 6);

/// Draws the strip under the board. If not all panes fit, it shows the busiest.
pub fn draw_strip(canvas: &mut Canvas, area: Rect, app: &App) {
    let names = &app.panes.names;
    // A role with no task, log or run is left out, unless all roles are like that.
    let has_content = |at: &usize| {
        app.panes.run(*at).is_some()
            || app.panes.screen(*at).is_some()
            || app.panes.activity.log_of(&names[*at]).is_some()
            || app.snapshot.current_task(&names[*at]).is_some()
    };
    let (with_content, blank): (Vec<usize>, _) = (0..names.len()).partition(has_content);
    let mut shown = if with_content.is_empty() { blank } else { with_content };
    let across = usize::from(area.width / MIN_WIDTH_IN_STRIP).clamp(1, shown.len());
    shown.sort_by_cached_key(|at| {
        let is_busy = pane::is_busy(app, &names[*at]);
        (
            app.panes.activity.live_runs_of(&names[*at]).next().is_none(),
            !is_busy,
            app.snapshot.current_task(&names[*at]).is_none(),
        )
    });
    shown.truncate(across);
    shown.sort_unstable();
    for (at, place) in
        shown.into_iter().zip(Layout::horizontal(vec![Constraint::Fill(1); across]).split(area).iter())
    {
        pane::draw(canvas, *place, app, at, PaneSize::Strip);
    }
    if let more @ 1.. = names.len() - across {
        canvas.bottom_label(
            area,
            line(say!(app.language, "{more} more", "还有 {more} 个"), theme::MUTED),
            true,
        );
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
        return canvas.placeholder(
            inside,
            &app.language.pick(
                english,
                ["还没有成员。", "给任务指派负责人，或在任务板旁放一张角色卡；`helmroom init` 会生成示例。"],
            ),
        );
    }
    if app.panes.is_zoomed {
        return pane::draw(canvas, area, app, cursor, PaneSize::Zoomed);
    }
    let max_down = usize::from(area.height / MIN_SIZE_IN_GRID.1).max(1);
    let max_across = usize::from(area.width / MIN_SIZE_IN_GRID.0).max(1);
    // Log lines are long, so panes are stacked before they are put side by side.
    let across = count.div_ceil(max_down).max(usize::from(area.width / 70)).min(max_across).min(count);
    let down = count.div_ceil(across);
    if down > max_down {
        return super::roster::draw(canvas, area, app);
    }
    for (nth, band) in Layout::vertical(vec![Constraint::Fill(1); down]).split(area).iter().enumerate() {
        let panes = nth * across..count.min((nth + 1) * across);
        let places = Layout::horizontal(vec![Constraint::Fill(1); panes.len()]).split(*band);
        for (at, place) in panes.zip(places.iter()) {
            pane::draw(canvas, *place, app, at, PaneSize::Grid);
        }
    }
    (canvas.layout.panes_across, canvas.layout.page_size) = (across, down);
}
