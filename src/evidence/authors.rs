//! Which programs did a task's work.

use serde::Serialize;

use crate::board::Task;
use crate::config::{AgentProgram, Config};
use crate::phrase::{Phrase, listed, phrase, say};
use crate::rules::Duty;
use crate::store::journal::Run;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Author {
    pub program: String,
    pub model: Option<String>,
    /// This is the program's place in its role's `fallback`, from 1.
    pub fallback: Option<usize>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Authors {
    /// They are in the order in which they started on the task.
    pub all: Vec<Author>,
    /// The name of a role's only `command`, which is often `sh`, tells the PM nothing.
    is_worth_saying: bool,
}

impl Authors {
    /// A run that its provider refused counts only if it had got somewhere.
    pub fn of(config: &Config, task: &Task, runs: &[Run]) -> Self {
        let has_worked = |run: &&Run| {
            run.task.as_ref() == Some(&task.id)
                && matches!(run.duty, Duty::Implementer | Duty::Integrator)
                && !run.is_recheck
                && (run.was_served() || run.usage.is_some() || !run.files.is_empty())
        };
        let mut authors = Self::default();
        for Run { role, program, model, fallback, .. } in runs.iter().filter(has_worked) {
            authors.is_worth_saying |= fallback.is_some()
                || config.role(role).is_some_and(|role| {
                    role.has_fallback() || !matches!(role.program(), Some(AgentProgram::Command(_)))
                });
            let author = Author { program: program.clone(), model: model.clone(), fallback: *fallback };
            if !authors.all.contains(&author) {
                authors.all.push(author);
            }
        }
        authors
    }

    pub fn describe(&self) -> Option<Phrase> {
        let Phrase { english, chinese } = Phrase::from_fn(|language| {
            listed(self.all.iter().map(|Author { program, model, fallback }| {
                let fallback = fallback.map(|_| say!(language, "fallback", "后备"));
                let details = listed(model.iter().chain(&fallback));
                if details.is_empty() {
                    program.clone()
                } else {
                    say!(language, "{program} ({details})", "{program}（{details}）")
                }
            }))
        });
        self.is_worth_saying.then(|| phrase!("by {english}", "由 {chinese} 完成"))
    }
}
