//! What a terminal shows, and the few signs in it that hold for any agent program.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::pattern;

/// A prompt or an input line is looked for in this many of the last rows that have text.
const ROWS_SEARCHED: usize = 16;
const BORDERS: [char; 5] = [' ', '\u{a0}', '\u{200b}', '│', '┃'];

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

static YES_OR_NO: LazyLock<Regex> = LazyLock::new(|| {
    pattern::regex(r"(?i)(\by(es)?\s*/\s*no?\b|是\s*/\s*否)(/\S+)?[\])）]?\s*(\[\w+\])?[\s?？:：>]*$")
});
static OPTION: LazyLock<Regex> = LazyLock::new(|| pattern::regex(r"^([❯›>●▶→]\s*)?\d{1,2}[.)]\s"));
static MENU_FOOTER: LazyLock<Regex> =
    LazyLock::new(|| pattern::regex(r"(?i)\benter to (confirm|select|continue)\b"));
static INPUT_MARK: LazyLock<Regex> = LazyLock::new(|| pattern::regex(r"^[❯›>](\s|$)"));
static NAMED_INPUT_MARK: LazyLock<Regex> = LazyLock::new(|| pattern::regex(r"^\w+>$"));

pub fn is_drawing(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '\u{2500}'..='\u{259f}')
}

impl Screen {
    pub fn text(&self, row: usize) -> String {
        let whole: String = self.rows.get(row).into_iter().flatten().map(|part| part.text.as_str()).collect();
        whole.trim_matches(BORDERS).to_owned()
    }

    /// Returns the rows before `end` that hold more than lines and borders, the lowest first.
    fn rows_with_text(&self, end: usize) -> impl Iterator<Item = (usize, String)> {
        (0..end).rev().map(|row| (row, self.text(row))).filter(|(_, text)| !text.chars().all(is_drawing))
    }

    /// Returns the last rows of what the program has written, and a line that is being typed, the lowest first.
    pub fn last_rows(&self) -> impl Iterator<Item = usize> {
        let typed = self.input_line().filter(|input| !input.is_empty).map(|input| input.row);
        typed.into_iter().chain(self.rows_with_text(self.end_of_output()).map(|(row, _)| row))
    }

    /// Returns the last lines of what the program has written, without an input line and what is below it.
    pub fn last_lines(&self, count: usize) -> Vec<String> {
        let mut lines: Vec<String> =
            self.rows_with_text(self.end_of_output()).take(count).map(|(_, text)| text).collect();
        lines.reverse();
        lines
    }

    /// Without a mark, the cursor's row may as well be one that the program writes.
    fn end_of_output(&self) -> usize {
        self.input_line()
            .filter(|input| input.is_empty || self.is_marked(input.row, &self.text(input.row)))
            .map_or(self.rows.len(), |input| input.row)
    }

    /// Returns the part that changes while the program works. Typing and clocks in a status line leave it alone.
    pub fn output(&self) -> Vec<String> {
        (0..self.end_of_output()).map(|row| self.text(row)).collect()
    }

    /// Tells whether the next key would choose: the screen ends in a yes-or-no question, or in a menu.
    pub fn offers_a_choice(&self) -> bool {
        let last: Vec<_> = self.rows_with_text(self.rows.len()).take(ROWS_SEARCHED).collect();
        if last.first().is_some_and(|(_, text)| YES_OR_NO.is_match(text) || MENU_FOOTER.is_match(text)) {
            return true;
        }
        // A menu above an input line is an old one, or a numbered list that somebody typed.
        let below_input =
            last.iter().take_while(|(_, text)| OPTION.is_match(text) || !INPUT_MARK.is_match(text));
        let marks: Vec<bool> =
            below_input.filter_map(|(_, text)| Some(OPTION.captures(text)?.get(1).is_some())).collect();
        marks.contains(&true) && marks.contains(&false)
    }

    /// Tells whether the program's last words are a question. A tip and a line of statistics may follow them.
    pub fn ends_in_a_question(&self) -> bool {
        let is_echo = |line: &&String| INPUT_MARK.is_match(line);
        let lines = self.last_lines(3);
        lines.iter().rev().take_while(|line| !is_echo(line)).any(|line| line.ends_with(['?', '？']))
    }

    pub fn input_line(&self) -> Option<InputLine> {
        if self.offers_a_choice() {
            return None;
        }
        let mut last = self.rows_with_text(self.rows.len()).take(ROWS_SEARCHED);
        let marked = last.find(|(row, text)| self.is_marked(*row, text)).map(|(row, _)| row);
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

    pub fn has_marked_input_line(&self) -> bool {
        self.input_line().is_some_and(|input| self.is_marked(input.row, &self.text(input.row)))
    }

    /// A star marks the input line of a program that approves everything, and is a bullet anywhere else.
    fn is_marked(&self, row: usize, text: &str) -> bool {
        let is_rule = |above: String| !above.is_empty() && above.chars().all(is_drawing);
        INPUT_MARK.is_match(text)
            || (text.split(' ').next() == Some("*")
                && row.checked_sub(1).is_some_and(|above| is_rule(self.text(above))))
    }

    fn is_indented(&self, row: usize) -> bool {
        self.rows.get(row).and_then(|parts| parts.first()).is_some_and(|part| part.text.starts_with(BORDERS))
    }

    /// A suggestion in an empty line is faint or grey, and what a person types is neither.
    fn is_untyped(&self, row: usize) -> bool {
        let letters =
            self.rows[row].iter().flat_map(|part| part.text.chars().map(|letter| (letter, part.style)));
        let after_mark: Vec<_> = letters.filter(|(letter, _)| !BORDERS.contains(letter)).skip(1).collect();
        let is_faint = |style: &TextStyle| style.is_dim || style.foreground.is_some_and(Colour::is_grey);
        // A program that draws its own cursor draws it on the suggestion's first letter.
        match after_mark.as_slice() {
            [(_, first), rest @ ..] if (first.is_inverse || first.is_underlined) && !rest.is_empty() => {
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

#[cfg(test)]
impl Screen {
    /// `▮` in the text stands for the cursor, and what follows `░` in a row is dim.
    pub fn of(text: &str) -> Self {
        let row = |line: &str| {
            let parts = line
                .replace('▮', "")
                .split('░')
                .map(str::to_owned)
                .collect::<Vec<_>>()
                .into_iter()
                .enumerate();
            parts
                .map(|(at, text)| StyledText {
                    text,
                    style: TextStyle { is_dim: at > 0, ..TextStyle::default() },
                })
                .collect()
        };
        let cursor_row = text.lines().position(|line| line.contains('▮'));
        Self { rows: text.lines().map(row).collect(), cursor_row, is_alternate: false }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_counts_only_while_it_is_the_last_thing_on_the_screen() {
        for open in [
            "Delete it? (y/n) ▮",
            "Go on [Y/n]: ",
            "Trust this host (yes/no/[fingerprint])? ",
            "继续吗（是/否）？",
            "│ Run it? │\n│ ● 1. Once │\n│   2. No │\n╰────╯",
            "> do it\nRun it?\n ❯ 1. Yes\n   2. No\n\n esc to cancel",
            "  ❯ Yes\n    No\n  enter to confirm · esc to decline",
        ] {
            assert!(Screen::of(open).offers_a_choice(), "{open}");
            assert_eq!(Screen::of(open).input_line(), None, "{open}");
        }
        for closed in [
            "Delete it? (y/n) y\n▮",
            "Delete it? (y/n)\ndeleted",
            "Steps:\n1. Build\n2. Test",
            "❯ 1. Build\n  2. Test\n● Done\n────\n❯ \n────",
        ] {
            assert!(!Screen::of(closed).offers_a_choice(), "{closed}");
        }
    }

    #[test]
    fn a_suggestion_leaves_the_input_line_empty_and_a_draft_does_not() {
        let is_empty = |text: &str| Screen::of(text).input_line().map(|input| input.is_empty);
        for empty in [
            "❯ old\n────\n❯\u{a0}\n────\nmode",
            "› ▮░Ask anything\nmodel",
            "> old\n────\n* ░Type",
            "agent> ▮",
        ] {
            assert_eq!(is_empty(empty), Some(true), "{empty}");
        }
        for draft in ["────\n❯ 半句\n────", "› ▮half", "› \n  second▮", "half▮", "> old\n* point"]
        {
            assert_eq!(is_empty(draft), Some(false), "{draft}");
        }
        assert_eq!(Screen { is_alternate: true, ..Screen::of("▮\n~\n~") }.input_line(), None);
    }

    #[test]
    fn only_the_agents_own_last_words_are_its_question() {
        assert!(
            Screen::of("● 用哪个币种？\n\nWorked for 2s\n────\n❯ \n────\n? for help").ends_in_a_question()
        );
        assert!(!Screen::of("❯ is it done?\n● Yes.\n────\n❯ ").ends_in_a_question());
    }

    #[test]
    fn damaged_text_causes_no_panic() {
        crate::fuzzing::fuzz(include_str!("screen.rs"), |text| {
            let screen = Screen::of(text);
            screen.output();
            screen.offers_a_choice();
            screen.ends_in_a_question();
            screen.input_line();
            assert!(screen.last_lines(3).len() <= 3);
        });
    }
}
