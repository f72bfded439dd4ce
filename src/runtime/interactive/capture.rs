//! Turns what tmux captured, with its escape sequences, into styled text.

use crate::printable;
use crate::rules::screen::{Colour, StyledText, TextStyle};

/// tmux may count a character as narrower than the parser does, and a row must not wrap because of it.
const SPARE_COLUMNS: u16 = 32;
const LARGEST: u16 = 1000;

pub fn rows(captured: &str, width: u16) -> Vec<Vec<StyledText>> {
    let lines: Vec<&str> = captured.lines().collect();
    let height = lines.len().try_into().unwrap_or(LARGEST).clamp(2, LARGEST);
    let width = width.min(LARGEST) + SPARE_COLUMNS;
    let mut parser = vt100::Parser::new(height, width, 0);
    parser.process(lines.join("\r\n").as_bytes());
    let row = |row| {
        let cells = (0..width).filter_map(|column| parser.screen().cell(row, column));
        let mut cells: Vec<_> = cells.filter(|cell| !cell.is_wide_continuation()).collect();
        cells.truncate(cells.iter().rposition(|cell| cell.has_contents()).map_or(0, |last| last + 1));
        let mut parts: Vec<StyledText> = Vec::new();
        for cell in cells {
            let (text, style) =
                (printable::line(if cell.has_contents() { cell.contents() } else { " " }), style(cell));
            match parts.last_mut() {
                Some(last) if last.style == style => last.text.push_str(&text),
                _ => parts.push(StyledText { text: text.into_owned(), style }),
            }
        }
        parts
    };
    (0..height).map(row).collect()
}

fn style(cell: &vt100::Cell) -> TextStyle {
    let colour = |colour| match colour {
        vt100::Color::Default => None,
        vt100::Color::Idx(index) => Some(Colour::Indexed(index)),
        vt100::Color::Rgb(red, green, blue) => Some(Colour::Rgb(red, green, blue)),
    };
    TextStyle {
        foreground: colour(cell.fgcolor()),
        background: colour(cell.bgcolor()),
        is_bold: cell.bold(),
        is_dim: cell.dim(),
        is_italic: cell.italic(),
        is_underlined: cell.underline(),
        is_inverse: cell.inverse(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damaged_text_causes_no_panic() {
        crate::fuzzing::fuzz(
            concat!(
                include_str!("capture.rs"),
                include_str!("../../printable.rs"),
                include_str!("../../rules/screen.rs")
            ),
            |text| {
                rows(text, 1);
                rows(text, 20);
            },
        );
    }
}
