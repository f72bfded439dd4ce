//! Finds the things that a caller's words name.

use super::{Project, Snapshot};
use crate::board::{self, RoleName, State, Statuses, Task};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::git::ObjectId;
use crate::phrase::{listed, phrase};

impl Project {
    /// Returns the state that `word` names, by its own name or by any word that means it on this board.
    pub fn state_named(&self, word: &str) -> Result<State> {
        state_named(word, &Config::read(&*self.tree()?)?.0.statuses())
    }

    pub fn commit_named(&self, revision: &str) -> Result<ObjectId> {
        let unknown = || Error::usage(phrase!("there is no commit {revision}", "没有 {revision} 这个提交"));
        self.repository.resolve(revision).ok_or_else(unknown)
    }
}

impl Snapshot {
    /// Returns the tasks in any of `states`, or in any state if there are none, in board order.
    pub fn select(&self, states: &[String], owner: Option<&RoleName>) -> Result<Vec<&Task>> {
        let state = |word: &String| {
            if word == State::Unknown.key() {
                Ok(State::Unknown)
            } else {
                state_named(word, &self.statuses())
            }
        };
        let states: Vec<State> = states.iter().map(state).collect::<Result<_>>()?;
        let is_wanted = |task: &&Task| {
            (states.is_empty() || states.contains(&task.state))
                && owner.is_none_or(|owner| task.is_owned_by(owner))
        };
        Ok(self.board.tasks.iter().filter(is_wanted).collect())
    }
}

fn state_named(word: &str, statuses: &Statuses) -> Result<State> {
    let by_key = State::KNOWN.into_iter().find(|state| state.key() == word);
    by_key.or_else(|| board::state_named(word, statuses)).filter(|state| *state != State::Unknown).ok_or_else(
        || {
            Error::usage(phrase!("`{word}` is not a state", "`{word}` 不是一个状态")).hint(phrase!(
                "The states are {}.",
                "可用的状态：{}。",
                listed(State::KNOWN.map(State::key))
            ))
        },
    )
}
