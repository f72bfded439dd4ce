//! A pane for each agent: as a strip under the board, as a grid, or one zoomed.

use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::Line;

use super::canvas::{Canvas, inset, row, rows};
use super::text::{self, line, span};
use super::{Region, Target, card, theme};
use crate::board::{Language, RoleName, State};
use crate::phrase::say;
use crate::project::agents::TailLine;
use crate::rules::attention::Need;
use crate::tui::app::App;
use crate::tui::state::Query;
use crate::tui::state::age::Age;

const NARROWEST_IN_STRIP: u16 = 20;
const SMALLEST_IN_GRID: (u16, u16) = (38, 6);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Working,
    Quiet,
    Idle,
    Stopped,
}

impl Activity {
    pub const ALL: [Self; 4] = [Self::Working, Self::Quiet, Self::Idle, Self::Stopped];

    pub fn of(app: &App, name: &RoleName) -> Self {
        if app.snapshot.is_stopped(name) {
            Self::Stopped
        } else if app.queue.needs.iter().any(|need| matches!(need, Need::Quiet { role, .. } if role == name))
        {
            Self::Quiet
        } else if app.snapshot.current_task(name).is_some_and(|task| task.state == State::InProgress) {
            Self::Working
        } else {
            Self::Idle
        }
    }

    pub fn sign(self) -> char {
        ['●', '◆', '○', '■'][self as usize]
    }

    pub fn word(self, language: Language) -> &'static str {
        language.pick(["working", "quiet", "idle", "stopped"], ["工作中", "无动静", "空闲", "已停止"])
            [self as usize]
    }

    pub fn style(self) -> Style {
        [theme::GOOD, theme::NEEDS_YOU, theme::MUTED, theme::BAD][self as usize]
    }
}

/// Where not all fit, the busiest are shown.
pub fn strip(canvas: &mut Canvas, area: Rect, app: &App) {
    let names = &app.panes.names;
    let across = usize::from(area.width / NARROWEST_IN_STRIP).clamp(1, names.len());
    let mut shown: Vec<usize> = (0..names.len()).collect();
    shown.sort_by_cached_key(|at| {
        !matches!(Activity::of(app, &names[*at]), Activity::Working | Activity::Quiet)
    });
    shown.truncate(across);
    shown.sort_unstable();
    for (at, place) in
        shown.into_iter().zip(Layout::horizontal(vec![Constraint::Fill(1); across]).split(area).iter())
    {
        pane(canvas, *place, app, at, Size::Strip);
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
        return pane(canvas, area, app, cursor, Size::Zoomed);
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
        panes.zip(places.iter()).for_each(|(at, place)| pane(canvas, *place, app, at, Size::Grid));
    }
    if all_rows > down {
        canvas.footnote(area, line(format!("{}/{count}", cursor + 1), theme::MUTED), true);
    }
    (canvas.drawn.panes_across, canvas.drawn.page) = (across, down);
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Size {
    Strip,
    Grid,
    Zoomed,
}

fn pane(canvas: &mut Canvas, area: Rect, app: &App, at: usize, size: Size) {
    let (name, language) = (&app.panes.names[at], app.language);
    let activity = Activity::of(app, name);
    // A stop writes to the card, which is no sign of life.
    let age = app
        .last_active(name)
        .filter(|_| activity != Activity::Stopped)
        .map(|then| Age::between(then, app.now).label(language))
        .unwrap_or_default();
    let word =
        if size == Size::Strip && activity == Activity::Working { "" } else { activity.word(language) };
    let title = text::dotted([
        span(name.as_str(), theme::STRONG),
        span(word, activity.style()),
        span(age, theme::MUTED),
    ]);
    let title = text::prefixed(span(format!("{} ", activity.sign()), activity.style()), title);
    let border = if size != Size::Strip && at == app.panes.cursor { theme::FOCUS } else { theme::MUTED };
    let inside = inset(canvas.frame(area, title, border));
    canvas.target(area, Target::Pane(at));

    let tail = app.panes.tail(name);
    let task = app.snapshot.current_task(name).map(|task| {
        let mut name = card::name(task, theme::PLAIN, &Query::default());
        name.extend(
            [span(" · ", theme::MUTED), card::state(app, task)].into_iter().filter(|_| size != Size::Strip),
        );
        name
    });
    let commit = app.survey.last_commits.get(name).filter(|_| size != Size::Strip || tail.is_none());
    let commit =
        commit.map(|commit| line(format!("{} {}", commit.id.short(), commit.subject()), theme::MUTED));
    let head: Vec<Line> = [task.unwrap_or_else(|| line(language.pick("no task", "没有任务"), theme::MUTED))]
        .into_iter()
        .chain(commit)
        .collect();
    canvas.put_all(inside, &head);
    let log = Rect { height: inside.height.saturating_sub(rows(head.len())), ..row(inside, head.len()) };
    match tail {
        Some(tail) if size == Size::Zoomed => {
            canvas.footnote(area, line(tail.file.as_str(), theme::MUTED), false);
            zoomed_log(canvas, area, log, app);
        }
        Some(tail) => {
            // A card's log is its last section.
            let card = app.snapshot.team.role(name).and_then(|role| role.card.as_ref());
            let is_card = card.is_some_and(|card| card.file == tail.file) && size == Size::Strip;
            let written = tail
                .lines
                .iter()
                .rev()
                .map(|written| written.text.as_str())
                .filter(|words| !words.trim().is_empty());
            let written =
                written.take_while(|words| !(is_card && words.starts_with("## "))).take(log.height.into());
            let shown = |words| {
                if size == Size::Strip { line(gist(words), theme::MUTED) } else { line(words, theme::PLAIN) }
            };
            let mut lines: Vec<Line> = written.map(shown).collect();

            lines.reverse();
            canvas.put_all(log, &lines);
        }
        None if size == Size::Strip => {}
        None => canvas.advise(
            log,
            &[
                "",
                language.pick(
                    "Its log or card shows here, once it has one.",
                    "它有日志或角色卡后，会显示在这里。",
                ),
            ],
        ),
    }
}

/// Without the bullet and the date, which would fill a narrow pane.
fn gist(entry: &str) -> &str {
    let entry = entry.trim_start_matches(['-', '*', '#', ' ']);
    entry
        .split_once(' ')
        .filter(|(first, _)| first.parse::<jiff::civil::Date>().is_ok())
        .map_or(entry, |(_, rest)| rest)
}

fn zoomed_log(canvas: &mut Canvas, frame: Rect, area: Rect, app: &App) {
    let (all, room) = (app.panes.lines(), usize::from(area.height));
    let wrapped = |written: &TailLine| {
        text::wrap(&text::searched(&written.text, theme::PLAIN, &app.panes.query), area.width.into())
    };
    let heights =
        all.iter().scan(0, |sum, written| Some(*sum + wrapped(written).len()).inspect(|all| *sum = *all));
    let filling = heights.take_while(|rows| *rows <= room).count();
    let end = app.panes.end().max(filling);
    let mut lines: Vec<Line> =
        all[..end].iter().rev().flat_map(|written| wrapped(written).into_iter().rev()).take(room).collect();
    lines.reverse();
    canvas.put_all(area, &lines);
    canvas.scrollbar(frame, end.saturating_sub(room.min(filling.max(1)))..end, all.len());
    if let newer @ 1.. = all.len() - end {
        canvas.footnote(frame, line(format!("↓ {newer}"), theme::FOCUS), true);
    }
    (canvas.drawn.most_scroll, canvas.drawn.page) = (filling, room.saturating_sub(1));
}
