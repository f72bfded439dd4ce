//! The end of an agent's own terminal, in its own colours.

use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Line;

use super::text::{self, span};
use super::theme;
use crate::language::Language;
use crate::rules::screen::{Colour, Screen, StyledText, TextStyle, is_drawing};
use crate::store::terminals::Terminal;

/// In fewer rows than this, a program's empty input box and its status line would crowd out what it has written.
const MIN_HEIGHT_FOR_ALL: usize = 12;
/// In fewer rows than this, one long row would crowd out the others.
const MIN_HEIGHT_FOR_WRAPPING: usize = 8;

pub fn lines(screen: &Screen, width: usize, height: usize) -> Vec<Line<'static>> {
    let mut rows: Vec<usize> = screen.last_rows().take(height).collect();
    if height >= MIN_HEIGHT_FOR_ALL || rows.is_empty() {
        let is_blank = |row: usize| screen.rows[row].iter().all(|part| part.text.trim().is_empty());
        // Of several blank rows only the first is kept, since some programs hold their input at the very bottom.
        let is_kept =
            |row: &usize| !is_blank(*row) || row.checked_sub(1).is_some_and(|above| !is_blank(above));
        rows = (0..screen.rows.len())
            .rev()
            .skip_while(|row| is_blank(*row))
            .filter(is_kept)
            .take(height)
            .collect();
    }
    let may_wrap = height >= MIN_HEIGHT_FOR_WRAPPING;
    let mut lines: Vec<Line> =
        rows.into_iter().rev().flat_map(|row| fitted(&screen.rows[row], width, may_wrap)).collect();
    lines.split_off(lines.len().saturating_sub(height))
}

/// A row that loses only blanks or a frame is cut without a mark.
fn fitted(parts: &[StyledText], width: usize, may_wrap: bool) -> Vec<Line<'static>> {
    let line: Line = parts.iter().map(|part| span(&part.text, style_of(part.style))).collect();
    let whole: String = parts.iter().map(|part| part.text.as_str()).collect();
    match text::width(&whole.trim_end_matches(is_drawing).into()) {
        needed if needed <= width => vec![text::cut(&line, width)],
        needed if may_wrap => text::wrap_code(&text::cut(&line, needed), width),
        _ => vec![text::clip(&line, width)],
    }
}

fn style_of(style: TextStyle) -> Style {
    let colour = |colour| match colour {
        Colour::Indexed(index) => Color::Indexed(index),
        Colour::Rgb(red, green, blue) => Color::Rgb(red, green, blue),
    };
    let modifiers = [
        (style.is_bold, Modifier::BOLD),
        (style.is_dim, Modifier::DIM),
        (style.is_italic, Modifier::ITALIC),
        (style.is_underlined, Modifier::UNDERLINED),
        (style.is_inverse, Modifier::REVERSED),
    ];
    let add_modifier =
        modifiers.into_iter().filter(|(is_set, _)| *is_set).map(|(_, modifier)| modifier).collect();
    Style { fg: style.foreground.map(colour), bg: style.background.map(colour), add_modifier, ..theme::PLAIN }
}

/// Returns what runs in the terminal, and where that is.
pub fn label(Terminal { link, status, .. }: &Terminal, language: Language) -> Line<'static> {
    let program =
        status.vendor.as_deref().or(status.is_at_shell.then(|| language.pick("at its shell", "停在 shell")));
    let place = link.pane.as_ref().map(|pane| format!("tmux {}", pane.id));
    let place = place.as_deref().unwrap_or(language.pick("outside tmux", "不在 tmux 中"));
    text::join_with_dots(program.into_iter().chain([place]).map(|words| span(words, theme::MUTED)))
}
