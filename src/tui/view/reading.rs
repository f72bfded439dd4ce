//! The board's text, with what each part of it was read as.

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::canvas::{Canvas, inset, row, to_u16};
use super::text::{self, line, span};
use super::theme;
use crate::board::{PartKind, State};
use crate::error::describe_problem;
use crate::ops::{self, ReadLine};
use crate::phrase::{plural, say};
use crate::tui::app::App;
use crate::tui::state::layout::ScrollRegion;

/// In a narrower view, only the words under the list name a task's state.
const WIDTH_FOR_STATES: u16 = 70;
const EXPLANATION_ROWS: usize = 2;
/// This many lines below the cursor are kept in sight.
const LINES_AHEAD: usize = 5;

pub fn draw(canvas: &mut Canvas, area: Rect, app: &App) {
    let (Some(reading), board, language) = (&app.reading, &app.snapshot.board, app.language) else { return };
    let file = reading.selected().map_or(&board.location.path, |line| &line.place.file);
    let (count, unsure) = (board.tasks.len(), reading.unsure.len());
    let title = text::join_with_dots([
        span(text::clip_start(file.as_str(), (usize::from(area.width) / 2).saturating_sub(6)), theme::STRONG),
        span(say!(language, "{count} task{}", "{count} 个任务{:.0}", plural(count)), theme::PLAIN),
        match unsure {
            0 => span(language.pick("✓ no doubts", "✓ 没有疑问"), theme::GOOD),
            _ => span(say!(language, "{unsure} unsure", "{unsure} 处不确定"), theme::NEEDS_YOU),
        },
    ]);
    let inside = canvas.frame(area, title, theme::FOCUS);
    let Some(selected) = reading.selected() else {
        return canvas.placeholder(inside, &[language.pick("The board has no text.", "任务板没有内容。")]);
    };
    let has_explanation = usize::from(inside.height) > EXPLANATION_ROWS + 3;
    let below = if has_explanation { EXPLANATION_ROWS + 1 } else { 0 };
    let list = Rect { height: inside.height - to_u16(below), ..inside };

    let has_states = area.width >= WIDTH_FOR_STATES;
    let label = |line: &ReadLine| line.label(language, has_states);
    let firsts = reading.lines.iter().filter(|line| line.starts_part);
    let labels = firsts.map(|line| text::width(&label(line).into())).max().unwrap_or_default();
    let digits = reading.lines.iter().map(|line| line.place.line).max().unwrap_or_default().to_string().len();
    let (rows, room) = (reading.lines.len(), usize::from(list.height));
    let ahead = reading.cursor..=(reading.cursor + LINES_AHEAD.min(room / 2)).min(rows - 1);
    canvas.scroll(ScrollRegion::Reading, ahead, rows, room, |_| 1);
    canvas.list(
        Rect { height: list.height + 2, ..area },
        list,
        ScrollRegion::Reading,
        (reading.cursor, rows),
        |at| {
            let read = &reading.lines[at];
            if read.names_file {
                let name = text::clip_start(&read.text, usize::from(list.width).saturating_sub(6));
                let style = if at == reading.cursor { theme::FOCUS } else { theme::PLAIN };
                return line(format!("── {name} ──"), style.patch(theme::STRONG));
            }
            let state = read.state().filter(|_| read.starts_part);
            let (label_style, text_style) = match (&read.part.kind, state) {
                (PartKind::Unread, _) => (theme::NEEDS_YOU, theme::PLAIN),
                (PartKind::Column { .. }, Some(state)) => (theme::of_state(state), theme::STRONG),
                (_, Some(state)) => (theme::of_state(state), theme::PLAIN),
                (PartKind::Heading, _) => (theme::MUTED, theme::STRONG),
                _ => (theme::MUTED, theme::MUTED),
            };
            let text_style =
                if at == reading.cursor { theme::FOCUS.patch(theme::STRONG) } else { text_style };
            let mut words = line(format!("{:>digits$} ", read.place.line), theme::MUTED);
            words.push_span(span(format!("{} ", read.sign()), theme::NEEDS_YOU.patch(theme::STRONG)));
            words.extend(text::padded(&line(label(read), label_style), labels + 1));
            words.extend(text::highlighted(&read.shown_text(language), text_style, &reading.query));
            words
        },
    );
    if has_explanation {
        canvas.put(row(inside, room), &line("─".repeat(inside.width.into()), theme::RULE));
        let place = inset(Rect { y: list.bottom() + 1, height: to_u16(EXPLANATION_ROWS), ..inside });
        canvas.put_all(
            place,
            &text::wrap_to(&explanation(app, selected), place.width.into(), EXPLANATION_ROWS),
        );
    }
}

/// Says in a sentence how the selected line was read.
fn explanation(app: &App, read: &ReadLine) -> Line<'static> {
    let language = app.language;
    if read.names_file {
        let count = app.snapshot.board.tasks.iter().filter(|task| task.place.file == read.place.file).count();
        let ending = plural(count);
        let words = say!(
            language,
            "A file of the board, with {count} task{ending}.",
            "任务板的一个文件，有 {count} 个任务。"
        );
        return line(words, theme::PLAIN);
    }
    if let Some(problem) = app.reading_problem() {
        return line(describe_problem(problem).get(language), theme::NEEDS_YOU);
    }
    let words = match &read.part.kind {
        PartKind::Task { id, state: State::Unknown, status } => {
            let words = if status.is_empty() {
                say!(language, "Task {id} has no status.", "任务 {id} 没有状态。")
            } else {
                say!(
                    language,
                    "Task {id}: “{status}” is no known state.",
                    "任务 {id}：“{status}”不是已知的状态。"
                )
            };
            return line(words, theme::NEEDS_YOU);
        }
        PartKind::Task { id, state, status } => {
            let state = state.label(language);
            if status.is_empty() {
                say!(language, "Task {id} is {state}.", "任务 {id}：{state}。")
            } else {
                say!(
                    language,
                    "Task {id} is {state}, from “{status}”.",
                    "任务 {id}：{state}，依据“{status}”。"
                )
            }
        }
        PartKind::Column { state, .. } => {
            say!(
                language,
                "A column: the tasks in it are {}.",
                "分栏：其中的任务为“{}”。",
                state.label(language)
            )
        }
        PartKind::PassedOver { reason } => {
            say!(language, "No task: {}.", "不算任务：{}。", ops::describe_pass(*reason, language))
        }
        PartKind::Heading => {
            say!(language, "A heading that is no task and no column.", "标题，不是任务，也不是分栏。")
        }
        PartKind::Text | PartKind::Unread => {
            say!(language, "Text that belongs to no task.", "不属于任何任务的文字。")
        }
    };
    line(words, theme::PLAIN)
}
