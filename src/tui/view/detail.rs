//! The detail view of one task: its state, evidence, description, criteria, dependencies and history.

use super::evidence;
use crate::phrase::Phrase;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::canvas::{Canvas, inset};
use super::card::{self, Cards};
use super::text::{self, line, span};
use super::{markdown, pull_request, theme};
use crate::board::{Entry, EntryKind, Task, TaskId};
use crate::tui::app::App;
use crate::tui::state::Query;

pub fn draw(canvas: &mut Canvas, area: Rect, app: &App) {
    let Some(detail) = &app.detail else { return };
    let language = app.language;
    let inside = inset(canvas.frame(area, line(detail.task.as_str(), theme::STRONG), theme::FOCUS));
    let Some(task) = app.task() else {
        return canvas.placeholder(
            inside,
            &[language.pick("This task is no longer on the board.", "这个任务已不在任务板上。")],
        );
    };
    canvas.bottom_label(area, line(task.place.to_string(), theme::MUTED), true);
    let (width, board) = (usize::from(inside.width), &app.snapshot.board);
    let mut lines = [line(&task.title, theme::STRONG), Cards::of(app).summary(task)]
        .map(|words| text::wrap(&words, width))
        .concat();
    let audit = app.summary.audit.of(&task.id);
    let alerts = app.snapshot.alerts_on(task).map(|alert| alert.describe());
    let alerts = alerts.chain(app.snapshot.why_nobody_takes(task));
    let facts = app.work_facts.of(&task.id).map(Result::as_ref);
    // A failure is shown in the warnings' place, so that it does not pass for there being none.
    let unread = facts.and_then(Result::err).map(|error| error.cause.clone());
    lines.extend(warnings(app, alerts.chain(audit.lines()).chain(unread), width));
    let known = facts.and_then(Result::ok).map(|facts| &facts.evidence);
    if let Some(known) = known {
        lines.extend(evidence::warnings(known, language, width));
        lines.extend(evidence::points(&known.points(), language, width));
    }
    let dependants =
        board.tasks.iter().filter(|other| other.depends_on.contains(&task.id)).map(|other| &other.id);
    let failure = app.failure_report(task).unwrap_or_default();
    let failure = failure.lines().flat_map(|words| text::wrap_code(&line(words, theme::PLAIN), width));
    let pull = app.snapshot.pull_request(task).map(|view| pull_request::lines(app, view, width));
    let sections = [
        ("On the forge", "代码托管平台", pull.unwrap_or_default()),
        ("What went wrong", "失败详情", failure.collect()),
        ("Description", "说明", markdown::render(&board.description(task), width)),
        (
            "Criteria",
            "验收标准",
            known.map_or_else(|| criteria(task, width), |it| evidence::criteria(it, language, width)),
        ),
        ("Depends on", "依赖", task.depends_on.iter().map(|id| related(app, id)).collect()),
        ("Needed by", "被依赖", dependants.map(|id| related(app, id)).collect()),
        ("History", "历史", task.history.iter().flat_map(|item| entry(app, item, width, true)).collect()),
    ];
    for (english, chinese, section) in sections.into_iter().filter(|(.., section)| !section.is_empty()) {
        lines.extend([
            Line::default(),
            line(language.pick(english, chinese), theme::FOCUS.patch(theme::STRONG)),
        ]);
        lines.extend(section);
    }
    canvas.scrolling_text(area, inside, &lines, detail.scroll);
}

pub fn warnings(app: &App, warnings: impl Iterator<Item = Phrase>, width: usize) -> Vec<Line<'static>> {
    let lines = warnings.map(|warning| line(warning.get(app.language), theme::BAD));
    lines.flat_map(|words| text::hanging(span("! ", theme::BAD), &words, width)).collect()
}

fn related(app: &App, id: &TaskId) -> Line<'static> {
    let Ok(task) = app.snapshot.task(id) else {
        return line(format!("{id} · {}", app.language.pick("not on the board", "不在任务板上")), theme::BAD);
    };
    let mut words = card::name(task, theme::PLAIN, &Query::default());
    words.extend([span(" · ", theme::MUTED), card::state(app, task)]);
    words
}

pub fn criteria(task: &Task, width: usize) -> Vec<Line<'static>> {
    let lines = task.criteria.iter().flat_map(|criterion| {
        let mark = criterion.ticked.map_or_else(|| span("• ", theme::FOCUS), markdown::checkbox);
        text::hanging(mark, &criterion.text.as_str().into(), width)
    });
    lines.collect()
}

pub fn entry(app: &App, entry: &Entry, width: usize, has_time: bool) -> Vec<Line<'static>> {
    let (english, chinese, style) = match entry.kind {
        EntryKind::Submission => ("submitted", "提交", theme::GOOD),
        EntryKind::Review => ("review", "审核", theme::CODE),
        EntryKind::Note => ("note", "备注", theme::MUTED),
        EntryKind::Blocked => ("blocked", "阻塞", theme::BAD),
        EntryKind::Question => ("question", "提问", theme::NEEDS_YOU),
        EntryKind::Answer => ("answer", "答复", theme::CODE),
    };
    let by = entry.by.as_ref().map(|by| format!("{} ", text::actor(by))).unwrap_or_default();
    let mut head: Line =
        entry.at.iter().filter(|_| has_time).map(|at| span(format!("{at} "), theme::MUTED)).collect();
    head.push_span(span(
        format!("{by}{}", app.language.pick(format!("{english}: "), format!("{chinese}："))),
        style,
    ));
    let mut text_lines = entry.text.lines();
    head.push_span(text_lines.next().unwrap_or_default().to_owned());
    let lines = [head].into_iter().chain(text_lines.map(|words| line(words, theme::PLAIN)));
    lines
        .flat_map(|words| text::wrap(&words, width.saturating_sub(2)))
        .map(|words| text::prefixed(span("│ ", style), words))
        .collect()
}
