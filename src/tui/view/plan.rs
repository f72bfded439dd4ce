//! Milestones with their progress, and the open tasks as a graph.

use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;

use super::canvas::{Canvas, inset, to_u16};
use super::text::{self, line, span};
use super::{card, theme};
use crate::board::TaskId;
use crate::phrase::{listed, say};
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::state::layout::ScrollRegion;
use crate::tui::state::plan::{Milestone, PlanRow};

pub fn draw(canvas: &mut Canvas, area: Rect, app: &App) {
    let (plan, language) = (&app.plan, app.language);
    let height = if plan.milestones.is_empty() {
        0
    } else {
        to_u16(plan.milestones.len() + 2).min((area.height / 3).max(3))
    };
    let [milestones, graph] = Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area);
    draw_milestones(canvas, milestones, app);

    let count = plan.rows.len();
    let inside = canvas.frame(
        graph,
        line(say!(language, "Open tasks {count}", "未完成的任务 {count}"), theme::STRONG),
        theme::FOCUS,
    );
    if count == 0 {
        let add = app.keymap.label(Action::Add);
        let advice = say!(
            language,
            "On the board, {add} adds one; a `Depends on:` line joins it to others.",
            "在看板上按 {add} 新建；写上“依赖：”即可连成图。"
        );
        return canvas
            .placeholder(inside, &[language.pick("No task is open.", "没有未完成的任务。"), &advice]);
    }
    let graph_width = plan.rows.iter().map(|row| row.graph_cells.chars().count()).max().unwrap_or_default();
    let width = usize::from(inside.width).saturating_sub(2);
    canvas.list(graph, inside, ScrollRegion::Plan, (plan.cursor, count), |at| {
        task_row(app, &plan.rows[at], at == plan.cursor, graph_width, width)
    });
    if plan.critical_path.len() > 1 {
        let path =
            app.with_titles(&plan.critical_path.iter().map(TaskId::as_str).collect::<Vec<_>>().join(" → "));
        canvas.bottom_label(
            graph,
            line(say!(language, "◆ critical path: {path}", "◆ 关键路径：{path}"), theme::CODE),
            false,
        );
    }
}

/// If not all milestones fit, the finished ones at the top are left out.
fn draw_milestones(canvas: &mut Canvas, area: Rect, app: &App) {
    let all = &app.plan.milestones;
    let inside = inset(canvas.frame(
        area,
        line(app.language.pick("Milestones", "里程碑"), theme::STRONG),
        theme::MUTED,
    ));
    let (width, available) = (usize::from(inside.width), usize::from(inside.height));
    let first = all
        .iter()
        .position(|milestone| milestone.done < milestone.total)
        .unwrap_or(all.len())
        .min(all.len().saturating_sub(available));
    let digits = all.iter().map(|milestone| milestone.total.to_string().len()).max().unwrap_or_default();
    let unnamed = if all.len() == 1 {
        app.language.pick("All tasks", "全部任务")
    } else {
        app.language.pick("Other tasks", "其他任务")
    };
    let progress = |Milestone { name, done, total }: &Milestone| {
        let (cells, count) = (width / 3, format!(" {done:>digits$}/{total:<digits$}"));
        let filled = cells * done / total;
        let bar = [
            span("█".repeat(filled), theme::GOOD),
            span("░".repeat(cells - filled), theme::MUTED),
            span(count, theme::PLAIN),
        ];
        text::spread(&name.as_deref().unwrap_or(unnamed).into(), bar.into_iter().collect(), width)
    };
    canvas.put_all(inside, &all[first..].iter().take(available).map(progress).collect::<Vec<_>>());
    if let more @ 1.. = all.len().saturating_sub(available) {
        canvas.bottom_label(
            area,
            line(say!(app.language, "{more} more", "还有 {more} 个"), theme::MUTED),
            true,
        );
    }
}

fn task_row(app: &App, row: &PlanRow, is_selected: bool, graph_width: usize, width: usize) -> Line<'static> {
    let Ok(task) = app.snapshot.task(&row.task) else { return Line::default() };
    let node = if row.is_critical && app.plan.critical_path.len() > 1 {
        span("◆", theme::CODE)
    } else {
        span("●", theme::of_state(task.state))
    };
    let cells = format!("{:graph_width$} ", row.graph_cells);
    let (before, after) = cells.split_once('●').unwrap_or((&cells, ""));
    let mut words: Line = [span(before, theme::MUTED), node, span(after, theme::MUTED)].into_iter().collect();
    words.extend(card::marked(
        app,
        task,
        card::name(
            task,
            if is_selected { theme::FOCUS.patch(theme::STRONG) } else { theme::PLAIN },
            &app.plan.query,
        ),
    ));
    if !row.holds_up.is_empty() {
        words.push_span(span(
            say!(app.language, " · holds up {}", " · 卡住 {}", app.with_titles(&listed(&row.holds_up))),
            theme::BAD,
        ));
    }
    let owner = task.owner.iter().filter(|_| width >= 60).map(|owner| span(owner.as_str(), theme::MUTED));
    text::spread(
        &words,
        text::clip(&text::join_with_dots(owner.chain([card::state(app, task)])), width / 3),
        width,
    )
}
