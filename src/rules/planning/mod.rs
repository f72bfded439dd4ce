//! A planner's tasks or the parts of a split, and the checks before they are added to the board.

mod arrange;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::arrange::{BreakdownChecker, Part};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Breakdown {
    /// Why the work is cut this way.
    #[serde(default)]
    pub summary: String,
    /// Each a slice that can be checked alone.
    pub tasks: Vec<PlannedTask>,
    /// Interfaces that several tasks build against, written down first.
    #[serde(default)]
    pub documents: Vec<Document>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PlannedTask {
    /// A short name by which the other tasks here refer to this one. The board gives it its ID.
    pub key: String,
    /// What is to be done, in one line.
    pub title: String,
    /// The role that is to do it. A part of a split keeps the task's owner unless it names another.
    pub owner: Option<String>,
    /// What must be done first: keys of tasks here, or IDs of tasks on the board.
    #[serde(default)]
    pub depends_on: Vec<String>,
    /// At least one acceptance criterion, each as "Given …, when …, then …".
    pub criteria: Vec<String>,
    /// Paths or globs that the task may touch. Without any, all that its owner may.
    #[serde(default)]
    pub files: Vec<String>,
    /// What the work is built against, each `path` or `path#heading`: in the repository, or in `documents`.
    #[serde(default)]
    pub context: Vec<String>,
    /// From 0, the most urgent, to 3.
    #[schemars(range(max = 3))]
    pub priority: Option<u8>,
    /// It runs alone, as a change to a schema or to shared code should.
    #[serde(default)]
    pub exclusive: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Document {
    /// A new file in spec/, or in the folder for the tasks' context.
    pub path: String,
    /// Its whole text.
    pub text: String,
}
