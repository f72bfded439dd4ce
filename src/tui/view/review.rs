//! The review: what was asked for and what the agent says of it, beside the diff.

use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;

use super::canvas::{Canvas, inset, rows};
use super::card::{self, Cards};
use super::text::{self, line, span};
use super::{Region, detail, diff, theme, verdict};
use crate::board::{EntryKind, Task};
use crate::phrase::say;
use crate::rules::verification::{self, is_verdict};
use crate::store::ReviewDraft;
use crate::tui::actions::Action;
use crate::tui::app::{App, Dialog};
use crate::tui::state::Query;
use crate::tui::state::diff::Part;
use crate::tui::state::reading::{Reading, Subject, is_viewed};

const ROOM_FOR_SIDE: u16 = 110;
/// With fewer rows than this above a field, the diff gets them all.
const ROOM_WHILE_TYPING: u16 = 20;

pub fn draw(canvas: &mut Canvas, area: Rect, app: &App) {
    let Some(reading) = app.reading() else {
        let inside = canvas.frame(area, Line::default(), theme::MUTED);
        let english = ["Nothing to review.", "Select a task on the board, and its changes show here."];
        return canvas.advise(
            inside,
            &app.language.pick(english, ["没有可审核的内容。", "在看板上选中任务后，这里会显示它的改动。"]),
        );
    };
    let draft = app.draft(reading.task());
    let is_cramped = area.width < ROOM_FOR_SIDE
        && area.height < ROOM_WHILE_TYPING
        && matches!(app.dialog, Some(Dialog::Field(_)));
    let changes = if app.is_zoomed || is_cramped {
        area
    } else if area.width >= ROOM_FOR_SIDE {
        let [side, changes] =
            Layout::horizontal([Constraint::Length((area.width / 4).clamp(34, 50)), Constraint::Fill(1)])
                .areas(area);
        let file_rows =
            if reading.files.is_empty() { 0 } else { rows(reading.files.len() + 2).min(side.height / 2) };
        let wanted = rows(about_lines(app, reading, usize::from(side.width - 4), true).1.len() + 2);
        let about_rows = if file_rows == 0 { side.height } else { wanted.min(side.height - file_rows) };
        let [about, files] =
            Layout::vertical([Constraint::Length(about_rows), Constraint::Fill(1)]).areas(side);
        draw_about(canvas, about, app, reading);
        draw_files(canvas, files, app, reading, &draft);
        changes
    } else {
        let wanted = about_lines(app, reading, usize::from(area.width - 4), false).1.len();
        let height = rows(wanted + 2).min((area.height * 2 / 5).max(3));
        let [about, changes] =
            Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area);
        draw_about(canvas, about, app, reading);
        changes
    };
    draw_changes(canvas, changes, app, reading, &draft);
}

fn draw_about(canvas: &mut Canvas, area: Rect, app: &App, reading: &Reading) {
    let is_side = area.width < canvas.buffer.area.width;
    let (title, lines) = about_lines(app, reading, usize::from(area.width - 4), is_side);
    let inside = inset(canvas.frame(area, title, theme::MUTED));
    canvas.put_all(inside, &lines);
    if lines.len() > inside.height.into() && reading.task().is_some() {
        let key = app.keymap.label(Action::Detail);
        canvas.footnote(
            area,
            line(say!(app.language, "{key} for all", "按 {key} 看全部"), theme::MUTED),
            true,
        );
    }
}

/// With the frame's title.
fn about_lines(
    app: &App,
    reading: &Reading,
    width: usize,
    is_side: bool,
) -> (Line<'static>, Vec<Line<'static>>) {
    match (&reading.subject, app.task()) {
        (Subject::Commit(commit), _) => {
            let time = commit.time.to_zoned_datetime(app.zone.clone()).strftime("%Y-%m-%d %H:%M").to_string();
            let title = text::dotted([
                span(commit.id.short(), theme::STRONG),
                span(&commit.author, theme::PLAIN),
                span(time, theme::MUTED),
            ]);
            let message = commit.message.lines().filter(|words| is_side || !words.is_empty()).take(200);
            (title, message.flat_map(|words| text::wrap(&words.into(), width)).collect())
        }
        (Subject::Task(id), None) => (line(id.as_str(), theme::STRONG), Vec::new()),
        (Subject::Task(_), Some(task)) => {
            let name = card::name(task, theme::STRONG, &Query::default());
            let is_cut = text::width(&name) > width;
            let mut sections = vec![if is_cut { text::wrap(&name, width) } else { Vec::new() }];
            sections[0].extend(text::wrap(&Cards::of(app).summary(task), width));
            sections.extend(task_sections(app, task, width));
            sections.retain(|section| !section.is_empty());
            let gap: &[Line] = if is_side { &[Line::default()] } else { &[] };
            (if is_cut { line(task.id.as_str(), theme::STRONG) } else { name }, sections.join(gap))
        }
    }
}

fn task_sections(app: &App, task: &Task, width: usize) -> [Vec<Line<'static>>; 3] {
    let submitted = task.history.iter().rposition(|entry| entry.kind == EntryKind::Submission);
    let since = submitted.unwrap_or(task.history.len().saturating_sub(1));
    let rejection = task.history[..since]
        .iter()
        .rev()
        .find(|entry| entry.kind == EntryKind::Review && !is_verdict(entry));
    let said = task.history[since..].iter().filter(|entry| !is_verdict(entry)).chain(rejection);
    let verdicts = verification::verdicts(task);
    // A verdict on an earlier submission says nothing of this one.
    let current = verdicts
        .last()
        .filter(|verdict| !verdict.criteria.is_empty() && task.history[since..].iter().any(is_verdict));
    let criteria =
        current.map_or_else(|| detail::criteria(task, width), |current| verdict::criteria(current, width));
    [
        verdict::outcome(app, task, &verdicts, width),
        criteria,
        said.flat_map(|entry| detail::entry(app, entry, width, false)).collect(),
    ]
}

fn draw_files(canvas: &mut Canvas, area: Rect, app: &App, reading: &Reading, draft: &ReviewDraft) {
    let title = line(app.language.pick("Files", "文件"), theme::STRONG);
    let inside = canvas.frame(area, title, theme::MUTED);
    let width = usize::from(inside.width).saturating_sub(2);
    canvas.list(area, inside, Region::Files, (reading.file_index(), reading.files.len()), |at| {
        let file = &reading.files[at];
        let (mark, style) = match (is_viewed(file, draft), file.part) {
            (true, _) => (span("✓ ", theme::GOOD), theme::MUTED),
            (false, Part::Work) => (span("  ", theme::PLAIN), theme::PLAIN),
            (false, Part::Uncommitted | Part::Drift) => (span("! ", theme::NEEDS_YOU), theme::PLAIN),
        };
        let counts = diff::counts(file.diff().added, file.diff().removed);
        let path =
            text::clip_start(file.diff().path.as_str(), width.saturating_sub(text::width(&counts) + 3));
        text::spread(&[mark, span(path, style)].into_iter().collect(), counts, width)
    });
}

fn draw_changes(canvas: &mut Canvas, area: Rect, app: &App, reading: &Reading, draft: &ReviewDraft) {
    let language = app.language;
    let (count, current) = (reading.files.len(), reading.files.get(reading.file_index()));
    let title = current.map(|file| {
        let place = format!("{}/{count} ", reading.file_index() + 1);
        let path = text::clip_start(
            file.diff().path.as_str(),
            usize::from(area.width).saturating_sub(place.len() + 4),
        );
        [span(place, theme::MUTED), span(path, theme::STRONG)].into_iter().collect()
    });
    let mut inside = canvas.frame(area, title.unwrap_or_default(), theme::FOCUS);

    let reload = app.keymap.label(Action::Reload);
    let newer = reading.newer.as_ref().map(|_| {
        say!(
            language,
            "The work changed while you were reading. {reload} shows it.",
            "你审阅期间又有改动，按 {reload} 查看。"
        )
    });
    let failure = reading.failure.as_ref().map(|error| error.describe(language));
    let warnings = reading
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
    let most = usize::from(inside.height / 3).max(1);
    if warnings.len() > most {
        warnings.truncate(most);
        warnings[most - 1].push_span(span(" …", theme::BAD));
    }
    canvas.put_all(inside, &warnings);
    (inside.y, inside.height) =
        (inside.y + rows(warnings.len()), inside.height.saturating_sub(rows(warnings.len())));

    let Some(loaded) = &reading.loaded else {
        let words = if reading.failure.is_some() {
            ""
        } else {
            language.pick("Reading the changes…", "正在读取改动…")
        };
        return canvas.advise(inside, &["", words]);
    };
    if count == 0 {
        let nothing_new = language.pick("Nothing has changed since the rejection.", "打回之后没有新的改动。");
        canvas.drawn.diff_rows = Some(0..0);
        return canvas.advise(
            inside,
            &[if reading.is_since_rejection { nothing_new } else { loaded.why_empty.get(language) }],
        );
    }
    diff::draw(canvas, area, inside, app, reading, draft);

    let work = || reading.files.iter().filter(|file| file.part == Part::Work);
    let mut totals = diff::counts(
        work().map(|file| file.diff().added).sum(),
        work().map(|file| file.diff().removed).sum(),
    );
    if let viewed @ 1.. = reading.files.iter().filter(|file| is_viewed(file, draft)).count() {
        totals.push_span(span(
            say!(language, " · {viewed}/{count} viewed", " · 已看 {viewed}/{count}"),
            theme::MUTED,
        ));
    }
    let taken = canvas.footnote(area, totals, true);
    let origin = match reading.is_since_rejection {
        true => line(
            language.pick("only what is new since the rejection", "只显示打回之后的改动"),
            theme::NEEDS_YOU,
        ),
        false => line(loaded.origin.get(language), theme::MUTED),
    };
    canvas.footnote(Rect { width: area.width.saturating_sub(taken.width + 1), ..area }, origin, false);
}
