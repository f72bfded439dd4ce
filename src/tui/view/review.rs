//! The review: what was asked for and what the agent says of it, beside the diff.

use crate::evidence::Evidence;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;

use super::canvas::{Canvas, inset, to_u16};
use super::card::{self, Cards};
use super::text::{self, line, span};
use super::{detail, diff, evidence, theme, verification};
use crate::board::{EntryKind, State, Task};
use crate::phrase::say;
use crate::rules::verification::{is_verdict, verdicts};
use crate::store::ReviewDraft;
use crate::tui::actions::Action;
use crate::tui::app::{App, Dialog};
use crate::tui::state::Query;
use crate::tui::state::diff::{File, Section};
use crate::tui::state::diff_view::{DiffSubject, DiffView, is_viewed};
use crate::tui::state::layout::ScrollRegion;

const MIN_WIDTH_FOR_SIDEBAR: u16 = 110;
/// With fewer rows than this above a field, the diff gets them all.
const MIN_HEIGHT_WHILE_TYPING: u16 = 20;

pub fn draw(canvas: &mut Canvas, area: Rect, app: &App) {
    let Some(diff_view) = app.diff_view() else {
        let inside = canvas.frame(area, Line::default(), theme::MUTED);
        let english = ["Nothing to review.", "Select a task on the board, and its changes show here."];
        return canvas.placeholder(
            inside,
            &app.language.pick(english, ["没有可审核的内容。", "在看板上选中任务后，这里会显示它的改动。"]),
        );
    };
    let draft = app.draft(diff_view.task());
    let is_cramped = area.width < MIN_WIDTH_FOR_SIDEBAR
        && area.height < MIN_HEIGHT_WHILE_TYPING
        && matches!(app.dialog, Some(Dialog::Field(_)));
    let changes = if app.is_zoomed || is_cramped {
        area
    } else if area.width >= MIN_WIDTH_FOR_SIDEBAR {
        let [side, changes] =
            Layout::horizontal([Constraint::Length((area.width / 4).clamp(34, 50)), Constraint::Fill(1)])
                .areas(area);
        let file_rows = if diff_view.files.is_empty() {
            0
        } else {
            to_u16(diff_view.files.len() + 2).min(side.height / 2)
        };
        let wanted = to_u16(about_lines(app, diff_view, usize::from(side.width - 4), true).1.len() + 2);
        let about_rows = if file_rows == 0 { side.height } else { wanted.min(side.height - file_rows) };
        let [about, files] =
            Layout::vertical([Constraint::Length(about_rows), Constraint::Fill(1)]).areas(side);
        draw_about(canvas, about, app, diff_view);
        draw_files(canvas, files, app, diff_view, &draft);
        changes
    } else {
        let wanted = about_lines(app, diff_view, usize::from(area.width - 4), false).1.len();
        let height = to_u16(wanted + 2).min((area.height * 2 / 5).max(3));
        let [about, changes] =
            Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area);
        draw_about(canvas, about, app, diff_view);
        changes
    };
    draw_changes(canvas, changes, app, diff_view, &draft);
}

fn draw_about(canvas: &mut Canvas, area: Rect, app: &App, diff_view: &DiffView) {
    let is_sidebar = area.width < canvas.buffer.area.width;
    let (title, lines) = about_lines(app, diff_view, usize::from(area.width - 4), is_sidebar);
    let inside = inset(canvas.frame(area, title, theme::MUTED));
    canvas.put_all(inside, &lines);
    if lines.len() > inside.height.into() && diff_view.task().is_some() {
        let key = app.keymap.label(Action::Detail);
        canvas.bottom_label(
            area,
            line(say!(app.language, "{key} for all", "按 {key} 看全部"), theme::MUTED),
            true,
        );
    }
}

/// Returns the title and the lines of the panel that describes the task or the commit.
fn about_lines(
    app: &App,
    diff_view: &DiffView,
    width: usize,
    is_sidebar: bool,
) -> (Line<'static>, Vec<Line<'static>>) {
    match (&diff_view.subject, app.task()) {
        (DiffSubject::Commit(commit), _) => {
            let time = commit.time.to_zoned_datetime(app.zone.clone()).strftime("%Y-%m-%d %H:%M").to_string();
            let title = text::join_with_dots([
                span(commit.id.short(), theme::STRONG),
                span(&commit.author, theme::PLAIN),
                span(time, theme::MUTED),
            ]);
            let message = commit.message.lines().filter(|words| is_sidebar || !words.is_empty()).take(200);
            (title, message.flat_map(|words| text::wrap(&words.into(), width)).collect())
        }
        (DiffSubject::Task(id), None) => (line(id.as_str(), theme::STRONG), Vec::new()),
        (DiffSubject::Task(_), Some(task)) => {
            let name = card::name(task, theme::STRONG, &Query::default());
            let is_cut = text::width(&name) > width;
            let mut sections = vec![if is_cut { text::wrap(&name, width) } else { Vec::new() }];
            sections[0].extend(text::wrap(&Cards::of(app).summary(task), width));
            sections.extend(task_sections(app, task, diff_view, width));
            sections.retain(|section| !section.is_empty());
            let gap: &[Line] = if is_sidebar { &[Line::default()] } else { &[] };
            (if is_cut { line(task.id.as_str(), theme::STRONG) } else { name }, sections.join(gap))
        }
    }
}

fn task_sections(app: &App, task: &Task, diff_view: &DiffView, width: usize) -> [Vec<Line<'static>>; 3] {
    let submitted = task.history.iter().rposition(|entry| entry.kind == EntryKind::Submission);
    let since = submitted.unwrap_or(task.history.len().saturating_sub(1));
    let rejection = task.history[..since]
        .iter()
        .rev()
        .find(|entry| entry.kind == EntryKind::Review && !is_verdict(entry));
    // An answer has the place of the changes.
    let rest = task.history[since..].iter().skip(diff_view.answer().is_some().into());
    let entries = rest.filter(|entry| !is_verdict(entry)).chain(rejection);
    let (language, evidence) = (app.language, diff_view.loaded.as_ref().map(|loaded| &loaded.evidence));
    let mut results = evidence.map(|it| evidence::points(&it.points(), language, width)).unwrap_or_default();
    if evidence.is_some_and(Evidence::is_worth_gathering) && !app.keymap.keys(Action::Gather).is_empty() {
        let key = app.keymap.label(Action::Gather);
        results.push(line(say!(language, "{key} gathers the evidence", "按 {key} 收集证据"), theme::FOCUS));
    }
    results.extend(verification::outcome(&verdicts(task), language, width));
    [
        results,
        evidence.map_or_else(|| detail::criteria(task, width), |it| evidence::criteria(it, language, width)),
        entries.flat_map(|entry| detail::entry(app, entry, width, false)).collect(),
    ]
}

fn draw_files(canvas: &mut Canvas, area: Rect, app: &App, diff_view: &DiffView, draft: &ReviewDraft) {
    let title = line(app.language.pick("Files", "文件"), theme::STRONG);
    let inside = canvas.frame(area, title, theme::MUTED);
    let width = usize::from(inside.width).saturating_sub(2);
    let warnings = diff_view.loaded.as_ref().map_or(&[][..], |loaded| &loaded.evidence.warnings);
    let has_warning = |file: &File| warnings.iter().any(|it| it.file.as_ref() == Some(&file.diff().path));
    canvas.list(area, inside, ScrollRegion::Files, (diff_view.file_index(), diff_view.files.len()), |at| {
        let file = &diff_view.files[at];
        let (mark, style) = match (is_viewed(file, draft), file.section) {
            (false, _) if has_warning(file) => (span("! ", theme::BAD), theme::PLAIN),
            (true, _) => (span("✓ ", theme::GOOD), theme::MUTED),
            (false, Section::Work) => (span("  ", theme::PLAIN), theme::PLAIN),
            (false, Section::Uncommitted | Section::Drift) => (span("! ", theme::NEEDS_YOU), theme::PLAIN),
        };
        let counts = diff::counts(file.diff().added, file.diff().removed);
        let path =
            text::clip_start(file.diff().path.as_str(), width.saturating_sub(text::width(&counts) + 3));
        text::spread(&[mark, span(path, style)].into_iter().collect(), counts, width)
    });
}

/// Says what would bring a task its first changes, and where something does wait.
fn advice_without_changes(app: &App) -> Vec<String> {
    let Some(task) = app.task().filter(|task| !app.awaits_approval(task)) else { return Vec::new() };
    let (language, key) = (app.language, |action| app.keymap.label(action));
    let own = match task.state {
        State::Draft => Some(say!(
            language,
            "It is a draft. {} releases it for work.",
            "它还是草稿，按 {} 发布后才会开工。",
            key(Action::Release)
        )),
        State::Ready if !app.is_supervised() && app.offers(Action::Run) => {
            Some(say!(language, "{} runs the team.", "按 {} 启动团队。", key(Action::Run)))
        }
        State::Ready | State::InProgress => {
            Some(say!(language, "Its changes show here once they are committed.", "改动提交后会显示在这里。"))
        }
        _ => None,
    };
    let other = if app.offers(Action::NextNeed) {
        say!(language, "{} goes to what needs you.", "按 {} 前往需要你处理的事。", key(Action::NextNeed))
    } else {
        say!(language, "{} goes back.", "按 {} 返回。", key(Action::Back))
    };
    own.into_iter().chain([other]).collect()
}

fn draw_changes(canvas: &mut Canvas, area: Rect, app: &App, diff_view: &DiffView, draft: &ReviewDraft) {
    let language = app.language;
    let (count, current) = (diff_view.files.len(), diff_view.files.get(diff_view.file_index()));
    let title = current.map(|file| {
        let place = format!("{}/{count} ", diff_view.file_index() + 1);
        let path = text::clip_start(
            file.diff().path.as_str(),
            usize::from(area.width).saturating_sub(place.len() + 4),
        );
        [span(place, theme::MUTED), span(path, theme::STRONG)].into_iter().collect()
    });
    let title =
        title.or(diff_view.answer().map(|_| line(language.pick("The answer", "答案"), theme::STRONG)));
    let mut inside = canvas.frame(area, title.unwrap_or_default(), theme::FOCUS);

    let reload = app.keymap.label(Action::Reload);
    let newer = diff_view.newer.as_ref().map(|_| {
        say!(
            language,
            "The work changed while you were reading. {reload} shows it.",
            "你审阅期间又有改动，按 {reload} 查看。"
        )
    });
    let failure = diff_view.failure.as_ref().map(|error| error.describe(language));
    let warnings = diff_view
        .loaded
        .iter()
        .flat_map(|loaded| &loaded.warnings)
        .map(|warning| warning.get(language).to_owned());
    let warnings = newer.into_iter().chain(failure).chain(warnings);
    let mut warnings: Vec<Line> = warnings
        .flat_map(|words| {
            text::hanging(span(" ! ", theme::BAD), &line(words, theme::BAD), inside.width.into())
        })
        .collect();
    let max_rows = usize::from(inside.height / 3).max(1);
    if warnings.len() > max_rows {
        warnings.truncate(max_rows);
        warnings[max_rows - 1].push_span(span(" …", theme::BAD));
    }
    canvas.put_all(inside, &warnings);
    (inside.y, inside.height) =
        (inside.y + to_u16(warnings.len()), inside.height.saturating_sub(to_u16(warnings.len())));

    let Some(loaded) = &diff_view.loaded else {
        let words = if diff_view.failure.is_some() {
            ""
        } else {
            language.pick("Reading the changes…", "正在读取改动…")
        };
        return canvas.placeholder(inside, &["", words]);
    };
    if let Some(answer) = diff_view.answer() {
        let (inside, scroll) = (inset(inside), diff_view.answer_scroll);
        let lines =
            answer.lines().flat_map(|words| text::wrap(&line(words, theme::PLAIN), inside.width.into()));
        canvas.layout.diff_rows = Some(0..0);
        canvas.bottom_label(area, line(loaded.origin.get(language), theme::MUTED), false);
        return canvas.scrolling_text(area, inside, &lines.collect::<Vec<_>>(), scroll);
    }
    if count == 0 {
        let nothing_new = language.pick("Nothing has changed since the rejection.", "打回之后没有新的改动。");
        canvas.layout.diff_rows = Some(0..0);
        let why = if diff_view.is_since_rejection { nothing_new } else { loaded.why_empty.get(language) };
        let advice = advice_without_changes(app);
        let paragraphs: Vec<&str> = [why].into_iter().chain(advice.iter().map(String::as_str)).collect();
        return canvas.placeholder(inside, &paragraphs);
    }
    diff::draw(canvas, area, inside, app, diff_view, draft);

    let work = || diff_view.files.iter().filter(|file| file.section == Section::Work);
    let mut totals = diff::counts(
        work().map(|file| file.diff().added).sum(),
        work().map(|file| file.diff().removed).sum(),
    );
    if let viewed @ 1.. = diff_view.files.iter().filter(|file| is_viewed(file, draft)).count() {
        totals.push_span(span(
            say!(language, " · {viewed}/{count} viewed", " · 已看 {viewed}/{count}"),
            theme::MUTED,
        ));
    }
    let taken = canvas.bottom_label(area, totals, true);
    let origin = if diff_view.is_since_rejection {
        line(language.pick("only what is new since the rejection", "只显示打回之后的改动"), theme::NEEDS_YOU)
    } else {
        line(loaded.origin.get(language), theme::MUTED)
    };
    canvas.bottom_label(Rect { width: area.width.saturating_sub(taken.width + 1), ..area }, origin, false);
}
