//! A form: rows of text and of choices, of which one has the focus. It knows nothing of what it is about.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui_textarea::{CursorMove, TextArea};

use super::field::{self, pasted, text_area};
use super::{Query, step_within};
use crate::error::Error;

#[derive(Clone)]
pub struct FormChoice {
    pub value: String,
    pub label: String,
}

pub enum Input {
    /// A line break here goes on in the next row that has several lines.
    Line(TextArea<'static>),
    Lines(TextArea<'static>),
    One {
        choices: Vec<FormChoice>,
        chosen: usize,
    },
    /// `chosen` holds indices into `choices`, in the order that they were chosen.
    Several {
        choices: Vec<FormChoice>,
        chosen: Vec<usize>,
    },
}

impl Input {
    pub fn line() -> Self {
        Self::Line(text_area(""))
    }

    pub fn lines() -> Self {
        Self::Lines(text_area(""))
    }

    pub fn one(choices: Vec<FormChoice>) -> Self {
        Self::One { choices, chosen: 0 }
    }

    pub fn several(choices: Vec<FormChoice>) -> Self {
        Self::Several { choices, chosen: Vec::new() }
    }

    /// Returns the text, or the values of what is chosen, one on each line.
    fn value(&self) -> String {
        match self {
            Self::Line(area) | Self::Lines(area) => area.lines().join("\n"),
            Self::One { choices, chosen } => {
                choices.get(*chosen).map(|it| it.value.clone()).unwrap_or_default()
            }
            Self::Several { choices, chosen } => {
                chosen.iter().map(|at| choices[*at].value.as_str()).collect::<Vec<_>>().join("\n")
            }
        }
    }

    /// A value that is no choice becomes one, so that opening a form never changes what it shows.
    fn set(&mut self, value: &str) {
        let index = |choices: &mut Vec<FormChoice>, value: &str| {
            choices.iter().position(|choice| choice.value == value).unwrap_or_else(|| {
                choices.push(FormChoice { value: value.to_owned(), label: value.to_owned() });
                choices.len() - 1
            })
        };
        match self {
            Self::Line(area) | Self::Lines(area) => *area = text_area(value),
            Self::One { choices, chosen } => *chosen = index(choices, value),
            Self::Several { choices, chosen } => {
                *chosen = value.lines().map(|line| index(choices, line)).collect()
            }
        }
    }
}

pub struct FormRow {
    /// The row is found, and its draft is kept, under this name.
    pub name: &'static str,
    pub label: &'static str,
    /// This says how to fill the row in, while it has the focus.
    pub help: &'static str,
    pub input: Input,
    original: String,
}

impl FormRow {
    pub fn new(
        name: &'static str,
        [label, help]: [&'static str; 2],
        mut input: Input,
        value: String,
    ) -> Self {
        input.set(&value);
        Self { name, label, help, input, original: value }
    }

    /// Returns the value if it is not the one that the form opened with.
    pub fn change(&self) -> Option<String> {
        Some(self.input.value()).filter(|value| *value != self.original)
    }
}

/// The open list of a row that takes several choices.
#[derive(Default)]
pub struct Picker {
    pub typed: String,
    /// An index into the choices that are shown.
    pub cursor: usize,
    has_toggled: bool,
}

impl Picker {
    /// Returns the indices of the choices that match what is typed.
    pub fn shown(&self, choices: &[FormChoice]) -> Vec<usize> {
        let query = Query::new(&self.typed);
        (0..choices.len()).filter(|at| query.matches(&choices[*at].label)).collect()
    }
}

/// What a key asks of the form's owner.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FormRequest {
    Submit,
    Close,
}

pub struct Form {
    pub title: String,
    /// There is at least one row.
    pub rows: Vec<FormRow>,
    pub focus: usize,
    pub picker: Option<Picker>,
    /// This says why the form was not accepted. It stays while the PM puts that right.
    pub error: Option<Error>,
}

impl Form {
    pub fn new(title: String, rows: Vec<FormRow>) -> Self {
        Self { title, rows, focus: 0, picker: None, error: None }
    }

    pub fn change(&self, name: &str) -> Option<String> {
        self.rows.iter().find(|row| row.name == name)?.change()
    }

    pub fn is_changed(&self) -> bool {
        self.rows.iter().any(|row| row.change().is_some())
    }

    /// Fills in the rows for which `saved` has a value.
    pub fn restore(&mut self, saved: impl Fn(&str) -> Option<String>) {
        for row in &mut self.rows {
            if let Some(value) = saved(row.name) {
                row.input.set(&value);
            }
        }
    }

    pub fn focus_on(&mut self, row: usize) {
        (self.focus, self.picker) = (step_within(row, 0, self.rows.len()), None);
    }

    pub fn press(&mut self, key: KeyEvent) -> Option<FormRequest> {
        let (count, control) = (self.rows.len(), KeyModifiers::CONTROL);
        match (key.code, key.modifiers) {
            (KeyCode::Char('c'), KeyModifiers::CONTROL) => return Some(FormRequest::Close),
            (KeyCode::Tab, _) => self.focus_on((self.focus + 1) % count),
            (KeyCode::BackTab, _) => self.focus_on((self.focus + count - 1) % count),
            _ if self.picker.is_some() => self.press_in_picker(key),
            (KeyCode::Esc, _) => return Some(FormRequest::Close),
            (KeyCode::Enter, KeyModifiers::NONE) => return Some(FormRequest::Submit),
            (KeyCode::Enter, _) => self.insert("\n"),
            (KeyCode::Char('j' | 'm'), modifiers) if modifiers == control => self.insert("\n"),
            (KeyCode::Char('r'), modifiers) if modifiers == control => self.reset(),
            (KeyCode::Up, _) => self.step(-1),
            (KeyCode::Down, _) => self.step(1),
            _ => self.press_in_row(key),
        }
        None
    }

    /// Moves up or down within the open list or a text, and past a text's end to another row.
    pub fn step(&mut self, by: isize) {
        match (&mut self.rows[self.focus].input, &mut self.picker) {
            (Input::Several { choices, .. }, Some(picker)) => {
                picker.cursor = step_within(picker.cursor, by, picker.shown(choices).len());
                return;
            }
            (Input::Line(area) | Input::Lines(area), _) => {
                let before = area.cursor();
                area.move_cursor(if by < 0 { CursorMove::Up } else { CursorMove::Down });
                if area.cursor() != before {
                    return;
                }
            }
            _ => {}
        }
        self.focus_on(self.focus.saturating_add_signed(by));
    }

    pub fn paste(&mut self, text: &str) {
        self.insert(&pasted(text));
    }

    /// Takes a choice of a row, or gives up one of several that was taken.
    pub fn choose(&mut self, row: usize, choice: usize) {
        self.focus = step_within(row, 0, self.rows.len());
        match &mut self.rows[self.focus].input {
            Input::One { choices, chosen } if choice < choices.len() => {
                (*chosen, self.picker) = (choice, None)
            }
            Input::Several { choices, chosen } if choice < choices.len() => {
                match chosen.iter().position(|at| *at == choice) {
                    Some(at) => _ = chosen.remove(at),
                    None => chosen.push(choice),
                }
                self.picker.get_or_insert_default().has_toggled = true;
            }
            _ => {}
        }
    }

    fn reset(&mut self) {
        for row in &mut self.rows {
            row.input.set(&row.original);
        }
        self.error = None;
    }

    fn insert(&mut self, text: &str) {
        let takes_lines = |row: &FormRow| matches!(row.input, Input::Lines(_));
        let next = (self.focus + 1..self.rows.len()).find(|at| takes_lines(&self.rows[*at]));
        match (&mut self.rows[self.focus].input, text.split_once('\n').zip(next)) {
            (Input::Lines(area), _) => _ = area.insert_str(text),
            (Input::Line(area), None) => _ = area.insert_str(text.replace('\n', " ")),
            (Input::Line(area), Some(((first, rest), next))) => {
                area.insert_str(first);
                self.focus = next;
                let input = &mut self.rows[next].input;
                let old = input.value();
                input.set(&if old.is_empty() {
                    rest.to_owned()
                } else {
                    format!("{}\n{rest}", old.trim_end())
                });
            }
            (Input::Several { .. }, _) => {
                let picker = self.picker.get_or_insert_default();
                picker.typed.push_str(text.replace('\n', " ").trim());
                (picker.cursor, picker.has_toggled) = (0, false);
            }
            (Input::One { .. }, _) => {}
        }
    }

    fn press_in_row(&mut self, key: KeyEvent) {
        match (&mut self.rows[self.focus].input, key.code) {
            (Input::Line(area) | Input::Lines(area), _) => field::press(area, key),
            (Input::One { choices, chosen }, KeyCode::Left) => {
                *chosen = (*chosen + choices.len() - 1) % choices.len()
            }
            (Input::One { choices, chosen }, code) if opens(code) => *chosen = (*chosen + 1) % choices.len(),
            (Input::One { choices, chosen }, KeyCode::Char(typed)) => {
                let start = typed.to_lowercase().to_string();
                let mut later = (1..=choices.len()).map(|step| (*chosen + step) % choices.len());
                *chosen =
                    later.find(|at| choices[*at].label.to_lowercase().starts_with(&start)).unwrap_or(*chosen);
            }
            (Input::Several { .. }, code) if opens(code) => self.picker = Some(Picker::default()),
            (Input::Several { chosen, .. }, KeyCode::Backspace) => _ = chosen.pop(),
            (Input::Several { .. }, _) => self.press_in_picker(key),
            (Input::One { .. }, _) => {}
        }
    }

    /// Enter closes the list. It also takes the choice under the cursor, unless one was just ticked.
    fn press_in_picker(&mut self, key: KeyEvent) {
        let Input::Several { choices, chosen } = &self.rows[self.focus].input else { return };
        let picker = self.picker.as_ref();
        let under_cursor = picker.and_then(|picker| picker.shown(choices).get(picker.cursor).copied());
        match key.code {
            KeyCode::Esc | KeyCode::Left => self.picker = None,
            KeyCode::Enter => {
                let is_wanted =
                    |at: &usize| !chosen.contains(at) && picker.is_some_and(|open| !open.has_toggled);
                if let Some(choice) = under_cursor.filter(is_wanted) {
                    self.choose(self.focus, choice);
                }
                self.picker = None;
            }
            KeyCode::Char(' ' | '\u{3000}') if let Some(choice) = under_cursor => {
                self.choose(self.focus, choice)
            }
            KeyCode::Up => self.step(-1),
            KeyCode::Down => self.step(1),
            KeyCode::Backspace if let Some(picker) = &mut self.picker => {
                picker.typed.pop();
                picker.cursor = 0;
            }
            KeyCode::Char(typed) if !key.modifiers.contains(KeyModifiers::CONTROL) => {
                self.insert(&typed.to_string())
            }
            _ => {}
        }
    }
}

/// An input method sends a full-width space.
fn opens(code: KeyCode) -> bool {
    matches!(code, KeyCode::Right | KeyCode::Char(' ' | '\u{3000}'))
}
