//! The merge queue's tools.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::tools::{Audience, Tool};
use crate::board::TaskId;
use crate::rules::moves;
use crate::runtime::merge::{self, Progress};
use crate::runtime::run::RunHandle;
use crate::write;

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
            |seat, Merge { ids }| {
                seat.project.allow_running(seat.name.as_ref(), "merge")?;
                let ids: Vec<TaskId> = ids.into_iter().map(TaskId::from).collect();
                let mut landings: Vec<Value> = Vec::new();
                let landed = merge::land(&seat.project, &ids, &RunHandle::default(), &mut |progress| {
                    if let Progress::Ended(landing) = progress {
                        landings.push(landing.to_json(seat.language));
                    }
                });
                match landed {
                    Err(error) if landings.is_empty() => Err(error),
                    // What landed before a stop has landed.
                    Err(error) => {
                        Ok(json!({"landings": landings, "interrupted": error.describe(seat.language)}))
                    }
                    Ok(_) => Ok(json!({"landings": landings})),
                }
            },
        ),
        Tool::new(
            "rollback",
            Audience::Pm,
            "Use when merged work does harm. Takes that task alone off the target branch by a new commit, \
             reopens it, and names the tasks built on it.",
            |seat, Rollback { id, message }| {
                moves::require_pm(&*write::read_consistent(&seat.project)?, seat.name.as_ref(), "rollback")?;
                Ok(merge::roll_back(&seat.project, &id.into(), message.as_deref())?.to_json(seat.language))
            },
        ),
    ]
}
