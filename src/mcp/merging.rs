//! The merge queue's tools.

use super::tools::answer;
use crate::api;
use crate::ops;
use schemars::JsonSchema;
use serde::Deserialize;

use super::tools::{Audience, Tool};
use crate::board::TaskId;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Merge {
    /// The tasks' IDs. Leave it out for all that are approved.
    #[serde(default)]
    ids: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Rollback {
    /// The task's ID, such as T102.
    id: String,
    /// What went wrong, for whoever takes the task up again.
    message: Option<String>,
}

pub fn all() -> [Tool; 2] {
    [
        Tool::new(
            "merge",
            Audience::Pm,
            "Use after approving. Lands approved tasks on the target branch once the project's check has passed \
             on the merged result, and says of each whether it merged, was sent back, waits or was refused.",
            |client, Merge { ids }| {
                let ids: Vec<TaskId> = ids.into_iter().map(TaskId::from).collect();
                let report = ops::merge(&client.project, client.name.as_ref(), &ids, &mut |_| {})?;
                answer(api::Merge::of(&report, client.language))
            },
        ),
        Tool::new(
            "rollback",
            Audience::Pm,
            "Use when merged work does harm. Takes that task alone off the target branch by a new commit, \
             reopens it, and names the tasks built on it.",
            |client, Rollback { id, message }| {
                let rolled_back =
                    ops::roll_back(&client.project, client.name.as_ref(), &id.into(), message.as_deref())?;
                answer(api::Rollback::of(&rolled_back, client.language))
            },
        ),
    ]
}
