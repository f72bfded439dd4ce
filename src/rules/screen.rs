//! What a terminal shows, and the few signs in it that hold for any agent program.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

/// A prompt or an input line is looked for in this many of the last rows that have text.
const ROWS_SEARCHED: usize = 16;
const BORDERS: [char; 4] = [' ', '\u{a0}', '│', '┃'];

/// The rows hold text and styles only, so no escape sequence can pass through them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Screen {
    pub rows: Vec<Vec<StyledText>>,
    /// This is the row of the cursor, if the program shows one.
    pub cursor_row: Option<usize>,
    /// The program draws on the whole screen, as editors do.
    pub is_alternate: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StyledText {
    pub text: String,
    pub style: TextStyle,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TextStyle {
    pub foreground: Option<Colour>,
    pub background: Option<Colour>,
    pub is_bold: bool,
    pub is_dim: bool,
    pub is_italic: bool,
    pub is_underlined: bool,
    pub is_inverse: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Colour {
    Indexed(u8),
    Rgb(u8, u8, u8),
}

/// The line in which a person types to the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InputLine {
    pub row: usize,
    pub is_empty: bool,
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant")
}

static YES_OR_NO: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)(\by(es)?\s*/\s*no?\b|是\s*/\s*否)[^\s\])）]*[\])）]?\s*(\[\w+\])?[\s?？:：>]*$")
});
static OPTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^([❯›>●▶→]\s*)?\d{1,2}[.)]\s"));
static INPUT_MARK: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[❯›>](\s|$)"));
static NAMED_INPUT_MARK: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\w+>$"));

impl Screen {
    pub fn text(&self, row: usize) -> String {
        let whole: String = self.rows.get(row).into_iter().flatten().map(|part| part.text.as_str()).collect();
        whole.trim_matches(BORDERS).to_owned()
    }

    /// Returns the rows before `end` that hold more than lines and borders, the lowest first.
    fn rows_with_text(&self, end: usize) -> impl Iterator<Item = (usize, String)> {
        let is_drawing = |letter: char| letter.is_whitespace() || matches!(letter, '\u{2500}'..='\u{259f}');
        (0..end).rev().map(|row| (row, self.text(row))).filter(move |(_, text)| !text.chars().all(is_drawing))
    }

    /// Returns the last lines of what the program has written, without an input line and what is below it.
    pub fn last_lines(&self, count: usize) -> Vec<String> {
        let mut lines: Vec<String> =
            self.rows_with_text(self.end_of_output()).take(count).map(|(_, text)| text).collect();
        lines.reverse();
        lines
    }

    fn end_of_output(&self) -> usize {
        self.input_line().map_or(self.rows.len(), |input| input.row)
    }

    /// Returns the part that changes while the program works. Typing and clocks in a status line leave it alone.
    pub fn output(&self) -> Vec<String> {
        (0..self.end_of_output()).map(|row| self.text(row)).collect()
    }

    /// Tells whether the next key would choose: the screen ends in a yes-or-no question, or in a menu.
    pub fn offers_a_choice(&self) -> bool {
        let last: Vec<_> = self.rows_with_text(self.rows.len()).take(ROWS_SEARCHED).collect();
        if last.first().is_some_and(|(_, text)| YES_OR_NO.is_match(text)) {
            return true;
        }
        // A menu above an input line is an old one, or a numbered list that somebody typed.
        let below_input =
            last.iter().take_while(|(_, text)| OPTION.is_match(text) || !INPUT_MARK.is_match(text));
        let marks: Vec<bool> =
            below_input.filter_map(|(_, text)| Some(OPTION.captures(text)?.get(1).is_some())).collect();
        marks.contains(&true) && marks.contains(&false)
    }

    /// Tells whether the program's last words are a question. A line of statistics may follow them.
    pub fn ends_in_a_question(&self) -> bool {
        let is_echo = |line: &&String| INPUT_MARK.is_match(line);
        let lines = self.last_lines(2);
        lines.iter().rev().take_while(|line| !is_echo(line)).any(|line| line.ends_with(['?', '？']))
    }

    pub fn input_line(&self) -> Option<InputLine> {
        if self.offers_a_choice() {
            return None;
        }
        let mut last = self.rows_with_text(self.rows.len()).take(ROWS_SEARCHED);
        let marked = last.find(|(_, text)| INPUT_MARK.is_match(text)).map(|(row, _)| row);
        match (marked, self.cursor_row) {
            (Some(row), None) => Some(InputLine { row, is_empty: self.is_untyped(row) }),
            (Some(row), Some(cursor)) if cursor == row => {
                Some(InputLine { row, is_empty: self.is_untyped(row) })
            }
            // A draft of several lines is indented below its mark.
            (Some(row), Some(cursor))
                if cursor > row && (row + 1..=cursor).all(|row| self.is_indented(row)) =>
            {
                Some(InputLine { row, is_empty: false })
            }
            (_, Some(row)) if !self.is_alternate => {
                let text = self.text(row);
                Some(InputLine { row, is_empty: text.is_empty() || NAMED_INPUT_MARK.is_match(&text) })
            }
            _ => None,
        }
    }

    fn is_indented(&self, row: usize) -> bool {
        self.rows.get(row).and_then(|parts| parts.first()).is_some_and(|part| part.text.starts_with(BORDERS))
    }

    /// A suggestion in an empty line is faint or coloured, and what a person types is neither.
    fn is_untyped(&self, row: usize) -> bool {
        let letters =
            self.rows[row].iter().flat_map(|part| part.text.chars().map(|letter| (letter, part.style)));
        let after_mark: Vec<_> = letters.filter(|(letter, _)| !BORDERS.contains(letter)).skip(1).collect();
        let is_faint = |style: &TextStyle| style.is_dim || style.foreground.is_some_and(Colour::is_grey);
        // A program that draws its own cursor inverts the suggestion's first letter.
        match after_mark.as_slice() {
            [(_, first), rest @ ..] if first.is_inverse && !rest.is_empty() => {
                rest.iter().all(|(_, style)| is_faint(style))
            }
            all => all.iter().all(|(_, style)| is_faint(style)),
        }
    }
}

impl Colour {
    fn is_grey(self) -> bool {
        match self {
            Self::Indexed(index) => matches!(index, 8 | 59 | 102 | 103 | 145 | 238..=250),
            Self::Rgb(red, green, blue) => {
                let (least, most) = (red.min(green).min(blue), red.max(green).max(blue));
                most - least < 40 && least > 70 && most < 190
            }
        }
    }
}
