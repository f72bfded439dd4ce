//! Draws a form: a label and a value on each row, the focused row's help, and the error of its last try.

use ratatui::layout::{Constraint, Position, Rect};
use ratatui::text::Line;

use super::canvas::{Canvas, cursor_mark, inset, row, to_u16};
use super::text::{self, line, span};
use super::{dialog, theme};
use crate::language::Language;
use crate::tui::state::form::{Form, FormChoice, Input, Picker};
use crate::tui::state::layout::{ClickTarget, ScrollRegion};

const WIDEST: u16 = 84;
const MOST_CHOICES_SHOWN: usize = 8;

pub fn draw(canvas: &mut Canvas, body: Rect, form: &Form, language: Language) {
    let width = body.width.min(WIDEST);
    // The gutter holds the cursor's mark, and after the label comes the mark of a changed row.
    let labels = form.rows.iter().map(|row| text::width(&row.label.into())).max().unwrap_or_default() + 3;
    let labels = to_u16(labels).min(width / 2);
    let value_width = usize::from(width.saturating_sub(labels + 3));
    let wanted: Vec<usize> = (0..form.rows.len()).map(|at| wanted_height(form, at, value_width)).collect();
    let error = error_lines(form, usize::from(width - 4), usize::from(body.height - 2) / 2, language);
    let height = to_u16(wanted.iter().sum::<usize>() + error.len() + 2).min(body.height);
    let area = body.centered_horizontally(Constraint::Length(width));
    let area = Rect { y: body.bottom() - height, height, ..area };
    let inside = canvas.popup(area, line(&form.title, theme::STRONG), theme::FOCUS);
    canvas.bottom_label(area, line(form.rows[form.focus].help, theme::MUTED), false);
    canvas.put_all(inset(inside), &error);

    let available = usize::from(inside.height).saturating_sub(error.len());
    let heights = fitted(wanted, form, available);
    let top = canvas
        .scroll(ScrollRegion::Form, form.focus..=form.focus, heights.len(), available, |at| heights[at]);
    let (mut y, mut end) = (error.len(), top);
    for (at, form_row) in form.rows.iter().enumerate().skip(top) {
        let place = Rect { height: to_u16(heights[at]), ..row(inside, y) }.intersection(inside);
        if y >= usize::from(inside.height) {
            break;
        }
        (y, end) = (y + heights[at], at + 1);
        let style = if at == form.focus { theme::FOCUS.patch(theme::STRONG) } else { theme::MUTED };
        let changed = span(if form_row.change().is_some() { "*" } else { "" }, theme::NEEDS_YOU);
        let label =
            [cursor_mark(at == form.focus), span(form_row.label, style), changed].into_iter().collect();
        canvas.put(Rect { width: labels, ..place }, &label);
        canvas.add_target(place, ClickTarget::FormRow(at));
        draw_value(
            canvas,
            Rect { x: place.x + labels, width: to_u16(value_width), ..place },
            form,
            at,
            language,
        );
    }
    canvas.scrollbar(area, top..end, heights.len());
}

/// Returns the keys for the footer.
pub fn keys(form: &Form, language: Language) -> Vec<(&'static str, &'static str)> {
    let pick = |english, chinese| language.pick(english, chinese);
    if form.picker.is_some() {
        return vec![
            (pick("Space", "空格"), pick("tick", "勾选")),
            ("↑↓", pick("choose", "选择")),
            ("Enter", pick("done", "完成")),
        ];
    }
    let reset = form.is_changed().then(|| ("Ctrl-R", pick("start over", "重填")));
    let first = [("Enter", pick("save", "保存")), ("Tab", pick("next field", "下一项"))];
    // "Draft" is a task's state, which closing the form does not give it.
    let close =
        if form.is_changed() { pick("finish later", "稍后再写") } else { pick("close", "关闭") };
    first.into_iter().chain(reset).chain([("Esc", close)]).collect()
}

fn error_lines(form: &Form, width: usize, most: usize, language: Language) -> Vec<Line<'static>> {
    let Some(error) = &form.error else { return Vec::new() };
    let cause = text::hanging(span("! ", theme::BAD), &line(error.cause.get(language), theme::BAD), width);
    let hint = error.hint.iter().map(|hint| line(hint.get(language), theme::PLAIN));
    let hint = hint.flat_map(|hint| text::hanging("  ".into(), &hint, width));
    cause.into_iter().chain(hint).take(most).collect()
}

fn wanted_height(form: &Form, at: usize, width: usize) -> usize {
    // A line that fills the width has its cursor on the next.
    let rows = |typed: &String| text::wrap(&typed.as_str().into(), width.saturating_sub(1).max(1)).len();
    match &form.rows[at].input {
        Input::Line(area) => area.lines().iter().map(rows).sum(),
        Input::Lines(area) => area.lines().iter().map(rows).sum::<usize>().max(2),
        Input::Several { choices, .. } if at == form.focus && form.picker.is_some() => {
            choices.len().clamp(1, MOST_CHOICES_SHOWN) + 1
        }
        Input::Several { chosen, .. } => chosen.len().max(1),
        Input::One { .. } => 1,
    }
}

/// Shortens the tallest rows until all fit, and the focused one last. It keeps room to work in, even if the
/// others then have to scroll.
fn fitted(mut heights: Vec<usize>, form: &Form, available: usize) -> Vec<usize> {
    let least_focused = if form.picker.is_some() { 5 } else { 2 }.min(available).max(1);
    while heights.iter().sum::<usize>() > available {
        let others = (0..heights.len()).filter(|at| *at != form.focus && heights[*at] > 1);
        let focused = Some(form.focus).filter(|at| heights[*at] > least_focused);
        let Some(tallest) = others.max_by_key(|at| heights[*at]).or(focused) else { break };
        heights[tallest] -= 1;
    }
    heights
}

fn draw_value(canvas: &mut Canvas, area: Rect, form: &Form, at: usize, language: Language) {
    let is_focused = at == form.focus;
    match &form.rows[at].input {
        Input::Line(typed) | Input::Lines(typed) if is_focused => dialog::text_area(canvas, area, typed),
        Input::Line(typed) | Input::Lines(typed) => {
            summary(
                canvas,
                area,
                typed.lines().iter().map(String::as_str).filter(|typed| !typed.is_empty()).collect(),
            );
        }
        Input::One { choices, chosen } => one_of(canvas, area, at, choices, *chosen, is_focused),
        Input::Several { choices, chosen } => match form.picker.as_ref().filter(|_| is_focused) {
            Some(picker) => open_list(canvas, area, at, (choices, chosen), picker, language),
            None => summary(canvas, area, chosen.iter().map(|at| choices[*at].label.as_str()).collect()),
        },
    }
}

/// Draws entries that are not being typed in. Where they do not fit, each has one row, and the last row counts
/// the rest.
fn summary(canvas: &mut Canvas, area: Rect, entries: Vec<&str>) {
    let (width, height) = (usize::from(area.width), usize::from(area.height));
    let mut lines: Vec<Line> =
        entries.iter().flat_map(|entry| text::wrap(&line(*entry, theme::PLAIN), width)).collect();
    if entries.is_empty() {
        lines = vec![line("–", theme::MUTED)];
    } else if lines.len() > height {
        lines = entries.iter().take(height).map(|entry| line(*entry, theme::PLAIN)).collect();
        if let Some(last) = lines.last_mut().filter(|_| entries.len() > height) {
            *last = text::spread(last, line(format!("+{}", entries.len() - height), theme::MUTED), width);
        }
    }
    canvas.put_all(area, &lines);
}

/// Draws the choices side by side with the chosen one in brackets, or only that one where they do not fit.
fn one_of(
    canvas: &mut Canvas,
    area: Rect,
    at: usize,
    choices: &[FormChoice],
    chosen: usize,
    is_focused: bool,
) {
    let label = &choices[chosen].label;
    if !is_focused {
        canvas.put(area, &line(label, theme::PLAIN));
        return;
    }
    let strong = theme::FOCUS.patch(theme::STRONG);
    let shown = |(nth, choice): (usize, &FormChoice)| {
        if nth == chosen { line(format!("[{label}]"), strong) } else { line(&choice.label, theme::MUTED) }
    };
    let all: Vec<Line> = choices.iter().enumerate().map(shown).collect();
    if all.iter().map(|words| text::width(words) + 1).sum::<usize>() > usize::from(area.width) + 1 {
        let count = span(format!(" {}/{}", chosen + 1, choices.len()), theme::MUTED);
        canvas.put(area, &[span(format!("‹ {label} ›"), strong), count].into_iter().collect());
        canvas.add_target(area, ClickTarget::FormChoice(at, (chosen + 1) % choices.len()));
        return;
    }
    let mut rest = area;
    for (nth, words) in all.iter().enumerate() {
        let place = super::hints::split_off_left(&mut rest, text::width(words) + 1);
        canvas.put(place, words);
        canvas.add_target(place, ClickTarget::FormChoice(at, nth));
    }
}

fn open_list(
    canvas: &mut Canvas,
    area: Rect,
    at: usize,
    (choices, chosen): (&[FormChoice], &[usize]),
    picker: &Picker,
    language: Language,
) {
    let typed = line(&picker.typed, theme::PLAIN);
    let x = area.x.saturating_add(to_u16(text::width(&typed) + 2)).min(area.right());
    canvas.cursor = Some(Position::new(x, area.y));
    let prompt = line(language.pick("type to narrow", "输入以筛选"), theme::MUTED);
    canvas.put(
        area,
        &text::prefixed(span("› ", theme::FOCUS), if picker.typed.is_empty() { prompt } else { typed }),
    );
    let (shown, available) = (picker.shown(choices), usize::from(area.height).saturating_sub(1));
    if shown.is_empty() {
        canvas.put(row(area, 1), &line(language.pick("Nothing to choose", "没有可选项"), theme::MUTED));
    }
    let top = canvas.scroll(ScrollRegion::Menu, picker.cursor..=picker.cursor, shown.len(), available, |_| 1);
    for (nth, choice) in shown.into_iter().enumerate().skip(top).take(available) {
        let mark = if chosen.contains(&choice) { "[x]" } else { "[ ]" };
        let style = if nth == picker.cursor { theme::FOCUS.patch(theme::STRONG) } else { theme::PLAIN };
        let (words, place) =
            (line(format!("{mark} {}", choices[choice].label), style), row(area, nth - top + 1));
        canvas.put(place, &text::prefixed(cursor_mark(nth == picker.cursor), words));
        canvas.add_target(place, ClickTarget::FormChoice(at, choice));
    }
}
