//! Text for a person. All that is put on a page is made printable on the way.

use unicode_width::UnicodeWidthStr;

use crate::board::State;
use crate::language::Language;
use crate::printable;

/// The terminal's own colours, each with one meaning.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Good,
    Bad,
    Attention,
    Active,
}

impl Tone {
    pub fn of(state: State) -> Self {
        match state {
            State::Draft | State::Done | State::Cancelled => Self::Faint,
            State::Ready => Self::Plain,
            State::InProgress => Self::Active,
            State::Submitted | State::InReview => Self::Attention,
            State::Approved => Self::Good,
            State::Rejected | State::Blocked | State::Unknown => Self::Bad,
        }
    }

    fn code(self) -> Option<u8> {
        match self {
            Self::Plain => None,
            Self::Strong => Some(1),
            Self::Faint => Some(2),
            Self::Bad => Some(31),
            Self::Good => Some(32),
            Self::Attention => Some(33),
            Self::Active => Some(36),
        }
    }
}

pub type Cell = (Tone, String);

pub struct Page {
    pub language: Language,
    has_colour: bool,
    text: String,
}

/// One long cell sticks out, instead of pushing its whole column aside.
const WIDEST_COLUMN: usize = 44;

impl Page {
    pub fn new(language: Language, has_colour: bool) -> Self {
        Self { language, has_colour, text: String::new() }
    }

    pub fn into_text(self) -> String {
        self.text
    }

    pub fn put(&mut self, tone: Tone, text: impl AsRef<str>) {
        let text = printable::line(text.as_ref());
        match tone.code().filter(|_| self.has_colour && !text.is_empty()) {
            Some(code) => self.text.push_str(&format!("\x1b[{code}m{text}\x1b[0m")),
            None => self.text.push_str(&text),
        }
    }

    pub fn end_line(&mut self) {
        self.text.truncate(self.text.trim_end_matches(' ').len());
        self.text.push('\n');
    }

    pub fn line(&mut self, tone: Tone, text: impl AsRef<str>) {
        self.put(tone, text);
        self.end_line();
    }

    pub fn lines(&mut self, indent: &str, text: &str) {
        text.lines().for_each(|line| self.line(Tone::Plain, format!("{indent}{line}")));
    }

    /// Adds an empty line, unless there is one already or nothing above it.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub fn heading(&mut self, english: &str, chinese: &str) {
        self.gap();
        self.line(Tone::Strong, self.language.pick(english, chinese));
    }

    /// Adds a table under a heading, or nothing where it has no rows.
    pub fn section<const N: usize>(
        &mut self,
        english: &str,
        chinese: &str,
        rows: impl IntoIterator<Item = [Cell; N]>,
    ) {
        let mut rows = rows.into_iter().peekable();
        if rows.peek().is_some() {
            self.heading(english, chinese);
            self.table("  ", rows);
        }
    }

    /// Adds a table, aligned by display width. A column that is empty throughout takes no room.
    pub fn table<const N: usize>(&mut self, indent: &str, rows: impl IntoIterator<Item = [Cell; N]>) {
        let width = |shown: &str| if shown.is_ascii() { shown.len() } else { shown.width() };
        let measured = |(tone, text): Cell| (tone, width(&printable::line(&text)), text);
        let rows: Vec<_> = rows.into_iter().map(|row| row.map(measured)).collect();
        let widest =
            |column: usize| rows.iter().map(|row| row[column].1).max().unwrap_or_default().min(WIDEST_COLUMN);
        let widths: [usize; N] = std::array::from_fn(widest);
        for row in rows {
            self.text.push_str(indent);
            for ((tone, width, text), room) in row.into_iter().zip(widths).filter(|(_, room)| *room > 0) {
                self.put(tone, text);
                self.text.extend(std::iter::repeat_n(' ', room.saturating_sub(width) + 2));
            }
            self.end_line();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_by_display_width_and_hold_no_escapes() {
        let mut page = Page::new(Language::English, false);
        let row = |cells: [&str; 3]| cells.map(|text| (Tone::Bad, text.to_owned()));
        page.table("", [row(["提交", "", "a"]), row(["x\x1b", "", "b"])]);
        assert_eq!(page.into_text(), "提交  a\nx␛    b\n");
    }
}
