//! The `read` setting: which lines of the board are tasks, and which sections hold none.

use serde::Deserialize;

use crate::board::{LinePattern, ReadingRules, Statuses};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct ReadConfig {
    /// Lines that are tasks, such as `## Job *`.
    tasks: Option<Patterns>,
    /// Sections that hold no tasks, by their headings.
    ignore: Option<Patterns>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "a pattern, or a list of patterns")]
pub enum Patterns {
    One(String),
    Several(Vec<String>),
}

impl Patterns {
    pub fn all(&self) -> &[String] {
        match self {
            Self::One(pattern) => std::slice::from_ref(pattern),
            Self::Several(patterns) => patterns,
        }
    }
}

impl ReadConfig {
    pub fn rules(&self, statuses: Statuses) -> ReadingRules {
        let parsed = |patterns: &Option<Patterns>| {
            patterns.iter().flat_map(Patterns::all).map(|it| LinePattern::from(it.as_str())).collect()
        };
        ReadingRules { statuses, tasks: parsed(&self.tasks), ignore: parsed(&self.ignore) }
    }
}
