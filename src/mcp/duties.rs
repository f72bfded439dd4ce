//! The tools by which roles with a duty report. Each takes what the command of its name reads.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::tool::{Audience, Tool, answer, schema};
use super::{Client, arguments as with};
use crate::api;
use crate::board::{RoleName, State, TaskId};
use crate::error::{Error, Result};
use crate::ops::{self, Receipt};
use crate::phrase::phrase;
use crate::project::Project;
use crate::rules::{Duty, faults};

/// Makes a tool that takes a task's ID beside the fields of a report.
fn on_task<R: DeserializeOwned + JsonSchema + 'static>(
    name: &'static str,
    audience: Audience,
    description: &'static str,
    operation: fn(&Project, Option<&RoleName>, &TaskId, &R) -> Result<Receipt>,
) -> Tool {
    let mut schema = schema::<R>();
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        let id = json!({"description": "The task's ID, such as T102.", "type": "string"});
        properties.shift_insert(0, "id".to_owned(), id);
    }
    if let Value::Array(required) = schema.entry("required").or_insert(json!([])) {
        required.insert(0, "id".into());
    }
    let run = move |client: &Client, mut arguments: Value| match arguments
        .as_object_mut()
        .and_then(|fields| fields.shift_remove("id"))
    {
        Some(Value::String(id)) => client
            .change(|project, caller| operation(project, caller, &id.into(), &faults::parse(arguments)?)),
        _ => Err(Error::usage(phrase!(
            "{name} needs the task's `id`, as a string",
            "{name} 需要字符串形式的任务 `id`"
        ))),
    };
    Tool { listing: rmcp::model::Tool::new(name, description, schema), audience, run: Box::new(run) }
}

pub fn all() -> Vec<Tool> {
    vec![
        Tool::new(
            "report",
            Audience::Anyone,
            "Use to learn how a task has gone: its criteria, tries, checks, verdicts, findings with answers, and cost.",
            |client, with::OneTask { id }| {
                let snapshot = ops::read(&client.project)?;
                answer(api::Report::of(&ops::report(&client.project, &snapshot, &id.into())?, client.language))
            },
        )
        .read_only(),
        Tool::new(
            "propose",
            Audience::DutyAndPm(Duty::Planner),
            "Use to hand in a plan. Adds all its tasks as drafts, or none and says what is wrong.",
            |client, plan| client.change(|project, caller| ops::propose(project, caller, &plan)),
        ),
        on_task(
            "verdict",
            Audience::Judges,
            "Use when you have checked submitted work. Judge every criterion, and give at most five findings.",
            ops::verdict,
        ),
        on_task(
            "respond",
            Audience::Writers(State::Submitted),
            "Use when a verdict has sent your task back. Every finding needs an answer before you submit again.",
            ops::respond,
        ),
        on_task(
            "intend",
            Audience::PlansFirst,
            "Use before you change anything for a task, and stop there: the PM has to accept it first.",
            ops::intend,
        ),
        on_task(
            "split",
            Audience::Splitters,
            "Use when a task is too large to do or review as one. If the PM accepts, the parts replace it.",
            ops::split,
        ),
        on_task(
            "advise",
            Audience::Duty(Duty::Coordinator),
            "Use once you know why a task keeps failing. Chooses how it goes on, and changes no budget.",
            ops::advise,
        ),
        Tool::new(
            "convention",
            Audience::Duty(Duty::Integrator),
            "Use when one rule would have prevented a clash. Proposes the message as a line of the project's conventions.",
            |client, with::Message { id, message }| client.change(|project, caller| ops::convention(project, caller, &id.into(), &message)),
        ),
        Tool::new(
            "release",
            Audience::Pm,
            "Use when you have read a plan. Makes the named drafts ready, or all of them.",
            |client, with::Release { ids }| {
                let ids: Vec<TaskId> = ids.into_iter().map(TaskId::from).collect();
client.change(|project, caller| ops::release(project, caller, &ids))
            },
        ),
        Tool::new(
            "accept",
            Audience::Pm,
            "Use to accept the split, intent or convention that waits on a task. `answer` declines it.",
            |client, with::OneTask { id }| client.change(|project, caller| ops::accept(project, caller, &id.into())),
        ),
    ]
}
