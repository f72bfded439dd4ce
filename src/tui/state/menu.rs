//! A list to choose from, or a question to answer.

use super::field::Purpose;
use super::{Query, stepped};
use crate::board::{Place, RoleName, State, TaskId};
use crate::tui::actions::Action;
use crate::tui::message::BackgroundCommand;
use crate::write::Operation;

#[derive(Clone, Debug, PartialEq)]
pub enum Choice {
    Act(Action),
    Perform(Operation),
    Begin(BackgroundCommand),
    Type(Purpose),
    /// To whatever name has been typed.
    AssignTyped(TaskId),
    Owner(Option<RoleName>),
    State(Option<State>),
    TimelineRole(Option<RoleName>),
    TimelineTask(Option<TaskId>),
    File(usize),
    Edit(Place),
    Close,
}

#[derive(Clone, Debug)]
pub struct MenuItem {
    pub label: String,
    /// Shown at the right: its key, or a count.
    pub hint: String,
    pub choice: Choice,
}

impl MenuItem {
    pub fn new(label: impl Into<String>, choice: Choice) -> Self {
        Self { label: label.into(), hint: String::new(), choice }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: hint.into(), ..self }
    }
}

pub struct Menu {
    pub title: String,
    pub body: Vec<String>,
    items: Vec<MenuItem>,
    /// What has been typed to narrow it. A question has none, and is answered by its items' keys.
    pub typed: Option<String>,
    /// Among the items that are shown.
    pub cursor: usize,
}

impl Menu {
    pub fn list(title: impl Into<String>, items: Vec<MenuItem>) -> Self {
        Self { typed: Some(String::new()), ..Self::question(title, Vec::new(), items) }
    }

    pub fn question(title: impl Into<String>, body: Vec<String>, items: Vec<MenuItem>) -> Self {
        Self { title: title.into(), body, items, typed: None, cursor: 0 }
    }

    pub fn all(&self) -> &[MenuItem] {
        &self.items
    }

    pub fn shown(&self) -> Vec<&MenuItem> {
        let query = Query::new(self.typed.as_deref().unwrap_or_default());
        let is_shown = |item: &&MenuItem| match item.choice {
            Choice::AssignTyped(_) => !query.is_empty(),
            Choice::Act(action) => query.admits(&format!("{} {}", item.label, action.entry().name)),
            _ => query.admits(&format!("{} {}", item.label, item.hint)),
        };
        self.items.iter().filter(is_shown).collect()
    }

    pub fn step(&mut self, by: isize) {
        self.cursor = stepped(self.cursor, by, self.shown().len());
    }

    pub fn retype(&mut self, change: impl FnOnce(&mut String)) {
        self.typed.iter_mut().next().map(change);
        self.cursor = 0;
    }
}
