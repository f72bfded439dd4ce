//! The inbox: one list of all that needs the PM, with the selected entry's facts beside it.

use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::Line;

use super::canvas::{Canvas, to_u16};
use super::text::{self, line, span};
use super::{card, inbox_facts, theme};
use crate::history::InboxItem;
use crate::phrase::{listed, say};
use crate::rules::age::Age;
use crate::rules::attention::Need;
use crate::rules::moment;
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::state::inbox::InboxRow;
use crate::tui::state::layout::ScrollRegion;

/// In a narrower window, the facts go under the list.
const MIN_WIDTH_FOR_TWO_COLUMNS: u16 = 76;
/// The facts need a frame and one row in it.
const MIN_HEIGHT_FOR_FACTS: u16 = 3;
const WIDEST_LIST: u16 = 70;
const KIND_WIDTH: usize = 7;

pub fn draw(canvas: &mut Canvas, area: Rect, app: &App) {
    let (inbox, count) = (&app.inbox, app.inbox.rows.len());
    let Some(selected) = inbox.selected() else { return draw_empty(canvas, area, app) };
    let [list, facts] = if area.width >= MIN_WIDTH_FOR_TWO_COLUMNS {
        let list = Constraint::Length((area.width / 2 + 5).min(WIDEST_LIST));
        Layout::horizontal([list, Constraint::Fill(1)]).areas(area)
    } else {
        let rows = to_u16(count + 2).min((area.height * 2 / 5).max(5));
        let rows = if area.height < rows + MIN_HEIGHT_FOR_FACTS { area.height } else { rows };
        Layout::vertical([Constraint::Length(rows), Constraint::Fill(1)]).areas(area)
    };
    if !facts.is_empty() {
        inbox_facts::draw(canvas, facts, app, selected);
    }
    let inside = canvas.frame(list, title(app), theme::FOCUS);
    let width = usize::from(inside.width).saturating_sub(2);
    canvas.list(list, inside, ScrollRegion::Inbox, (inbox.cursor, count), |at| {
        entry(app, &inbox.rows[at], at == inbox.cursor, width)
    });
    let place = canvas.bottom_label(list, line(format!("{}/{count}", inbox.cursor + 1), theme::MUTED), true);
    canvas.bottom_label(Rect { width: list.width.saturating_sub(place.width), ..list }, snoozed(app), false);
}

fn title(app: &App) -> Line<'static> {
    let marks = app.has_marks().then(|| say!(app.language, "{} marked", "已勾选 {}", app.marked.len()));
    text::join_with_dots([
        span(Action::ShowInbox.entry().short(app.language), theme::STRONG),
        span(marks.unwrap_or_default(), theme::GOOD),
    ])
}

fn snoozed(app: &App) -> Line<'static> {
    let (count, key) = (app.inbox.snoozed_count(), app.keymap.label(Action::ShowSnoozed));
    let words = match (count, app.inbox.shows_snoozed) {
        (0, _) => String::new(),
        (_, false) => say!(app.language, "{key} shows {count} snoozed", "{key} 显示已推迟的 {count} 项"),
        (_, true) => say!(app.language, "{key} hides {count} snoozed", "{key} 隐藏已推迟的 {count} 项"),
    };
    line(words, theme::MUTED)
}

fn draw_empty(canvas: &mut Canvas, area: Rect, app: &App) {
    let inside = canvas.frame(area, title(app), theme::MUTED);
    let english =
        ["Nothing needs you.", "Work to review, questions, failures and approved work to merge show here."];
    let chinese = ["没有需要你处理的事。", "待审核的工作、提问、失败的任务和待合并的任务都会显示在这里。"];
    canvas.placeholder(inside, &app.language.pick(english, chinese));
    canvas.bottom_label(area, snoozed(app), false);
}

fn style_of(need: &Need) -> Style {
    match need {
        Need::Alert(_)
        | Need::Alerts { .. }
        | Need::LateChange(_)
        | Need::Opposed { .. }
        | Need::Escalation { .. } => theme::BAD,
        Need::Merge { .. } => theme::GOOD,
        Need::PullRequest { is_stuck: true, .. } => theme::NEEDS_YOU,
        Need::PullRequest { .. } => theme::MUTED,
        Need::Question { .. } | Need::RoleQuestion(_) => theme::CODE,
        Need::Notice(_) | Need::Decision { .. } | Need::Quiet { .. } | Need::Waiting { .. } => {
            theme::NEEDS_YOU
        }
    }
}

fn entry(app: &App, row: &InboxRow, is_selected: bool, width: usize) -> Line<'static> {
    let (InboxItem { need, since, unblocks, snoozed_until, .. }, language) = (&row.item, app.language);
    let style = match (is_selected, snoozed_until) {
        (true, _) => theme::FOCUS.patch(theme::STRONG),
        (false, Some(_)) => theme::MUTED,
        (false, None) => theme::PLAIN,
    };
    let (task, query) = (need.task().and_then(|id| app.snapshot.board.task(id.as_str())), &app.inbox.query);
    let about = match (need, task) {
        (Need::Merge { .. }, _) if row.tasks.len() > 1 => {
            line(format!("{}× {}", row.tasks.len(), app.with_titles(&listed(&row.tasks))), style)
        }
        (Need::Question { .. }, Some(task)) => {
            let title = need.question().map(|question| question.text).unwrap_or_default();
            card::name(&crate::board::Task { title, ..task.clone() }, style, query)
        }
        (Need::RoleQuestion(question), _) => {
            let asked = crate::printable::headline(&question.text);
            text::highlighted(&format!("{} {asked}", question.role), style, query)
        }
        (Need::Waiting { role, lines, .. }, _) => {
            let asked = lines.iter().rfind(|words| words.contains(['?', '？'])).or(lines.last());
            text::highlighted(&format!("{role} {}", asked.map_or("", String::as_str)), style, query)
        }
        (Need::Alert(_), _) | (_, None) => text::highlighted(need.describe().get(language), style, query),
        (_, Some(task)) => card::name(task, style, query),
    };
    let mut words = text::padded(&line(row.item.word(language), style_of(need)), KIND_WIDTH);
    words.extend(match task {
        Some(task) => card::marked(app, task, about),
        None => about,
    });
    let facts =
        task.filter(|_| matches!(need, Need::Decision { .. })).and_then(|task| app.work_facts.of(&task.id));
    let warnings = facts.map_or(0, |facts| facts.as_ref().map_or(1, |facts| facts.doubts));
    let time = match snoozed_until {
        Some(until) => format!("→{}", moment::label(*until, app.now)),
        None => since.map(|since| Age::between(since, app.now).label(language)).unwrap_or_default(),
    };
    let pull = task
        .filter(|_| matches!(need, Need::PullRequest { .. }))
        .and_then(|task| app.snapshot.pull_request(task));
    let marks = [
        pull.and_then(super::pull_request::worst_check),
        (warnings > 0).then(|| span(format!("!{warnings} "), theme::BAD)),
        (*unblocks > 0)
            .then(|| span(say!(language, "frees {unblocks} · ", "解锁{unblocks} · "), theme::MUTED)),
        Some(span(format!("{time:>3}"), theme::MUTED)),
    ];
    text::spread(&words, marks.into_iter().flatten().collect(), width)
}
