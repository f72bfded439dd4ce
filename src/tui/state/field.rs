//! A text that is being typed.

use crate::ops::RuleScope;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::style::Style;
use ratatui_textarea::{CursorMove, TextArea, WrapMode};

use crate::board::{RoleName, RoleQuestion, TaskId};
use crate::rules::ledger_state::LineComment;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Purpose {
    Reject(TaskId),
    Block(TaskId),
    Note(TaskId),
    Answer(TaskId),
    AnswerRole(RoleQuestion),
    Retry(TaskId),
    RollBack(TaskId),
    Plan,
    Import,
    Tell(RoleName),
    /// The comment says which line it is on.
    Comment(TaskId, LineComment),
    Search,
    /// The screen of settings holds this field, and knows what it is for.
    Setting,
}

/// Names the draft that keeps a text until it is written: its task, and a name for its purpose.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DraftKey {
    pub task: TaskId,
    pub name: &'static str,
}

pub const REJECTION: &str = "reject";

impl Purpose {
    /// Returns `None` for a line comment, which the draft keeps among its comments, and for a few words, which are not kept.
    pub fn draft_key(&self) -> Option<DraftKey> {
        let (task, name) = match self {
            Self::Reject(task) => (task.clone(), REJECTION),
            Self::Block(task) => (task.clone(), "block"),
            Self::Note(task) => (task.clone(), "note"),
            Self::Answer(task) => (task.clone(), "answer"),
            Self::Retry(task) => (task.clone(), "retry"),
            Self::RollBack(task) => (task.clone(), "rollback"),
            Self::AnswerRole(question) => (format!("@{}", question.role).into(), "answer"),
            Self::Plan => (TaskId::default(), "plan"),
            Self::Tell(role) => (format!("@{role}").into(), "tell"),
            Self::Comment(..) | Self::Import | Self::Search | Self::Setting => return None,
        };
        Some(DraftKey { task, name })
    }
}

pub struct Field {
    pub purpose: Purpose,
    pub area: TextArea<'static>,
    /// A rejection's reason is also to become a standing rule.
    pub rule: Option<RuleScope>,
    /// A rejection is to have its task started over.
    pub is_fresh: bool,
}

impl Field {
    pub fn new(purpose: Purpose, text: &str) -> Self {
        let mut area = text_area(text);
        if purpose == Purpose::Search {
            area.set_wrap_mode(WrapMode::None);
        }
        Self { purpose, area, rule: None, is_fresh: false }
    }

    pub fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    pub fn press(&mut self, key: KeyEvent) {
        press(&mut self.area, key);
    }

    pub fn paste(&mut self, text: &str) {
        let text = pasted(text);
        self.area.insert_str(if self.purpose == Purpose::Search { text.replace('\n', " ") } else { text });
    }
}

/// Returns a text area that wraps, with its cursor at the end of `text`.
pub fn text_area(text: &str) -> TextArea<'static> {
    let mut area = TextArea::new(text.split('\n').map(str::to_owned).collect());
    area.set_wrap_mode(WrapMode::WordOrGlyph);
    area.set_cursor_line_style(Style::new());
    area.move_cursor(CursorMove::Bottom);
    area.move_cursor(CursorMove::End);
    area
}

pub fn press(area: &mut TextArea, key: KeyEvent) {
    match (key.code, key.modifiers) {
        // Ctrl-U deletes to the start of the line, as in a shell. The text area would undo instead.
        (KeyCode::Char('u'), KeyModifiers::CONTROL) => area.delete_line_by_head(),
        (KeyCode::Char('z'), KeyModifiers::CONTROL) => area.undo(),
        _ => area.input(key),
    };
}

/// Returns a paste as it is typed in. tmux turns its line ends into CR.
pub fn pasted(text: &str) -> String {
    crate::printable::lines(&text.replace("\r\n", "\n").replace('\r', "\n"))
}
