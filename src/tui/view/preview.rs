//! The pane of the task that is being tried: where it runs, and what it prints.

use std::num::NonZeroU16;

use ratatui::buffer::CellDiffOption;
use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};
use ratatui::text::Line;

use super::canvas::{Canvas, inset, row, to_u16};
use super::hints::{hint, hint_saying};
use super::text::{self, line, span};
use super::theme;
use crate::language::Language;
use crate::ops::Address;
use crate::phrase::say;
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::state::layout::ClickTarget;
use crate::tui::state::preview::{Preview, PreviewPhase, PreviewStatus};

pub fn draw(canvas: &mut Canvas, body: Rect, app: &App) {
    let Some(preview) = &app.preview else { return };
    let (id, language) = (&preview.task, app.language);
    let title = app.snapshot.board.task(id.as_str()).map(|task| task.title.as_str()).unwrap_or_default();
    let title = line(say!(language, "Try {id} {title}", "试用 {id} {title}"), theme::STRONG);
    let inside = inset(canvas.popup(body, title, theme::FOCUS));
    let head = head(preview, language, inside.width.into());
    canvas.put_all(inside, &head);
    if let Some(address) = preview.address() {
        link(canvas, row(inside, 0), &head[0], address);
    }
    let available = usize::from(inside.height).saturating_sub(head.len() + 1);
    if available == 0 {
        return;
    }
    canvas.put(row(inside, head.len()), &line("─".repeat(inside.width.into()), theme::RULE));
    let count = preview.output.len();
    (canvas.layout.max_scroll, canvas.layout.page_size) =
        (count.saturating_sub(1), available.saturating_sub(1));
    let end = count - preview.lines_back.min(canvas.layout.max_scroll);
    let wrapped = |words: &String| text::wrap_code(&line(words, theme::PLAIN), inside.width.into());
    let newest_first = preview.output.range(..end).rev().flat_map(|words| wrapped(words).into_iter().rev());
    let rows: Vec<Line> = newest_first.take(available).collect();
    let area = Rect { height: to_u16(available), ..row(inside, head.len() + 1) };
    canvas.put_all(area, rows.iter().rev());
    canvas.scrollbar(body, end.saturating_sub(available)..end, count);
}

/// Returns the lines above the output, the first of which gives the state.
fn head(preview: &Preview, language: Language, width: usize) -> Vec<Line<'static>> {
    let paragraph = |mark: &str, words: &str, style: Style| -> Vec<Line<'static>> {
        let marks = [mark].into_iter().chain(std::iter::repeat("  "));
        words
            .lines()
            .zip(marks)
            .flat_map(|(words, mark)| text::hanging(span(mark, style), &line(words, style), width))
            .collect()
    };
    let mut lines = match &preview.phase {
        PreviewPhase::Live(status @ PreviewStatus::Running(_)) => {
            vec![line(format!("▶ {}", status.describe().get(language)), theme::GOOD)]
        }
        PreviewPhase::Live(status) => paragraph("… ", status.describe().get(language), theme::FOCUS),
        PreviewPhase::Ended(ending) => {
            paragraph("■ ", ending.describe(&preview.task).get(language), theme::NEEDS_YOU)
        }
        PreviewPhase::Failed(error) => {
            // The rest of the cause is output, which is below.
            let cause = error.cause.get(language);
            let cause =
                if preview.output.is_empty() { cause } else { cause.lines().next().unwrap_or_default() };
            let hint = error.hint.iter().flat_map(|hint| paragraph("→ ", hint.get(language), theme::PLAIN));
            paragraph("✗ ", cause, theme::BAD).into_iter().chain(hint).collect()
        }
    };
    if let Some(command) = preview.ssh_command.as_ref().filter(|_| preview.address().is_some()) {
        lines.push(line(
            language.pick("  On your own machine, first run:", "  请先在你自己的电脑上运行："),
            theme::MUTED,
        ));
        lines.extend(paragraph("  ", command, theme::PLAIN));
    }
    let delay = preview.delay.iter().filter(|_| preview.status() == Some(PreviewStatus::Starting));
    for caution in delay.chain(preview.cautions.iter().filter(|_| preview.status().is_some())) {
        lines.extend(paragraph("! ", caution.get(language), theme::NEEDS_YOU));
    }
    lines
}

/// Makes the address at the end of `words` a link. Each cell names it, since cells are redrawn one by one.
fn link(canvas: &mut Canvas, place: Rect, words: &Line, address: Address) {
    let address = address.to_string();
    let start = to_u16(text::width(words).saturating_sub(address.len()));
    let area =
        Rect { x: place.x.saturating_add(start), width: to_u16(address.len()), ..place }.intersection(place);
    for at in area.positions() {
        let cell = &mut canvas.buffer[at];
        let linked = format!("\x1b]8;id=preview;{address}\x1b\\{}\x1b]8;;\x1b\\", cell.symbol());
        cell.set_symbol(&linked).set_diff_option(CellDiffOption::ForcedWidth(NonZeroU16::MIN));
        cell.modifier.insert(Modifier::UNDERLINED);
    }
    canvas.add_target(area, ClickTarget::Action(Action::Open));
}

/// Returns the footer's hints while the pane is open.
pub fn hints(app: &App) -> Vec<(Line<'static>, Option<Action>)> {
    let Some(preview) = &app.preview else { return Vec::new() };
    let named = |action, english, chinese| (hint_saying(app, action, english, chinese), Some(action));
    let is_selected = app.task().is_some_and(|task| task.id == preview.task);
    let decisions =
        [Action::Approve, Action::Reject].into_iter().filter(|action| is_selected && app.offers(*action));
    let mut hints = Vec::from_iter(preview.address().map(|_| named(Action::Open, "browser", "浏览器")));
    hints.extend(decisions.map(|action| (hint(app, action, theme::FOCUS), Some(action))));
    hints.extend(if preview.status().is_some() {
        [named(Action::Try, "end it", "结束"), named(Action::Back, "hide", "隐藏")]
    } else {
        [named(Action::Try, "try again", "再试一次"), named(Action::Back, "close", "关闭")]
    });
    hints
}
