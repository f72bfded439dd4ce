//! A list to choose from, or a question to answer.

use super::field::Purpose;
use super::{Query, step_within};
use crate::board::{Place, RoleName, State, TaskId};
use crate::ops::Warned;
use crate::ops::background::BackgroundCommand;
use crate::rules::clones::CloneId;
use crate::tui::actions::Action;
use crate::tui::decision::Decision;
use crate::tui::message::TerminalJob;

#[derive(Clone, Debug, PartialEq)]
pub enum Choice {
    Act(Action),
    Perform(Decision),
    Begin(BackgroundCommand),
    /// The command begins once the PM has allowed what the configuration runs.
    Request(BackgroundCommand),
    ApproveDespite(Warned),
    Type(Purpose),
    /// Assigns the task to whatever name has been typed.
    AssignTyped(TaskId),
    Owner(Option<RoleName>),
    State(Option<State>),
    TimelineRole(Option<RoleName>),
    TimelineTask(Option<TaskId>),
    /// Asks whether to trust the clone, or to stop trusting it.
    Clone(CloneId),
    File(usize),
    Edit(Place),
    /// Shows how this line was read.
    Read(Place),
    Terminal(TerminalJob),
    Close,
}

#[derive(Clone, Debug)]
pub struct MenuItem {
    pub label: String,
    /// The text at the item's right: its key, or a count.
    pub hint: String,
    /// Neighbours with the same section are listed under it as a heading.
    pub section: Option<&'static str>,
    pub choice: Choice,
}

impl MenuItem {
    pub fn new(label: impl Into<String>, choice: Choice) -> Self {
        Self { label: label.into(), hint: String::new(), section: None, choice }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: hint.into(), ..self }
    }
}

pub struct Menu {
    pub title: String,
    pub body: Vec<String>,
    items: Vec<MenuItem>,
    /// The text typed to narrow a list. A question has none, and is answered by its items' keys.
    pub typed: Option<String>,
    /// An index into the items that are shown.
    pub cursor: usize,
    /// Counts the turns through a body that is too long for the window. It starts over after the last page.
    pub page: usize,
}

impl Menu {
    pub fn list(title: impl Into<String>, items: Vec<MenuItem>) -> Self {
        Self { typed: Some(String::new()), ..Self::question(title, Vec::new(), items) }
    }

    pub fn question(title: impl Into<String>, body: Vec<String>, items: Vec<MenuItem>) -> Self {
        Self { title: title.into(), body, items, typed: None, cursor: 0, page: 0 }
    }

    pub fn all(&self) -> &[MenuItem] {
        &self.items
    }

    pub fn shown(&self) -> Vec<&MenuItem> {
        let query = Query::new(self.typed.as_deref().unwrap_or_default());
        let is_shown = |item: &&MenuItem| match item.choice {
            Choice::AssignTyped(_) => !query.is_empty(),
            Choice::Act(action) => query.matches(&format!("{} {}", item.label, action.entry().name)),
            _ => query.matches(&format!("{} {}", item.label, item.hint)),
        };
        self.items.iter().filter(is_shown).collect()
    }

    pub fn step(&mut self, by: isize) {
        self.cursor = step_within(self.cursor, by, self.shown().len());
    }

    pub fn retype(&mut self, change: impl FnOnce(&mut String)) {
        if let Some(typed) = &mut self.typed {
            change(typed);
        }
        self.cursor = 0;
    }
}
