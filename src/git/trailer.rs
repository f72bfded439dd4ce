//! The lines that end each of helmroom's commit messages.

use std::fmt::Display;

#[derive(Clone, Copy, Debug)]
pub enum Trailer {
    Task,
    Role,
    Action,
    /// The trailer lists the commits that a decision was made on.
    Commits,
    /// The trailer names the last commit of the work that was handed in.
    Work,
    /// The trailer gives a task's old ID and its new one.
    Renumbered,
}

impl Trailer {
    /// Returns how the trailer's line starts.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Task => "Helmroom-Task: ",
            Self::Role => "Helmroom-Role: ",
            Self::Renumbered => "Helmroom-Renumbered: ",
            Self::Action => "Helmroom-Action: ",
            Self::Commits => "Helmroom-Commits: ",
            Self::Work => "Helmroom-Work: ",
        }
    }

    pub fn line(self, value: impl Display) -> String {
        format!("{}{value}", self.prefix())
    }

    pub fn value_in(self, line: &str) -> Option<&str> {
        line.strip_prefix(self.prefix())
    }
}
