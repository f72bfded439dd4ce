//! The tools by which roles with a duty report. Each takes what the command of its name reads.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::tools::{Audience, Tool, schema};
use super::{Seat, arguments as with};
use crate::api;
use crate::board::{State, TaskId};
use crate::error::Error;
use crate::phrase::phrase;
use crate::rules::{Duty, faults};
use crate::write::{self, Operation, Request};

/// A tool that takes a task's ID beside the fields of a report.
fn on_task<R: DeserializeOwned + JsonSchema + 'static>(
    name: &'static str,
    audience: Audience,
    description: &'static str,
    request: fn(R) -> Request,
) -> Tool {
    let mut schema = schema::<R>();
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        let id = json!({"description": "The task's ID, such as T102.", "type": "string"});
        properties.shift_insert(0, "id".to_owned(), id);
    }
    if let Value::Array(required) = schema.entry("required").or_insert(json!([])) {
        required.insert(0, "id".into());
    }
    let run = move |seat: &Seat, mut arguments: Value| match arguments
        .as_object_mut()
        .and_then(|fields| fields.shift_remove("id"))
    {
        Some(Value::String(id)) => seat.request(id, request(faults::parse(arguments)?)),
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
            |seat, with::OneTask { id }| {
                let snapshot = write::read_consistent(&seat.project, )?;
                Ok(api::story_of(&seat.project, &snapshot, snapshot.task(&id.into())?).json(seat.language))
            },
        )
        .read_only(),
        Tool::new(
            "propose",
            Audience::DutyAndPm(Duty::Planner),
            "Use to hand in a plan. Adds all its tasks as drafts, or none and says what is wrong.",
            |seat, plan| seat.perform(&Operation::Propose(plan)),
        ),
        on_task(
            "verdict",
            Audience::Judges,
            "Use when you have checked submitted work. Judge every criterion, and give at most five findings.",
            Request::Verdict,
        ),
        on_task(
            "respond",
            Audience::Writers(State::Submitted),
            "Use when a verdict has sent your task back. Every finding needs an answer before you submit again.",
            Request::Respond,
        ),
        on_task(
            "intend",
            Audience::PlansFirst,
            "Use before you change anything for a task, and stop there: the PM has to accept it first.",
            Request::Intend,
        ),
        on_task(
            "split",
            Audience::Splitters,
            "Use when a task is too large to do or review as one. If the PM accepts, the parts replace it.",
            Request::Split,
        ),
        on_task(
            "advise",
            Audience::Duty(Duty::Coordinator),
            "Use once you know why a task keeps failing. Chooses how it goes on, and changes no budget.",
            Request::Advise,
        ),
        Tool::new(
            "convention",
            Audience::Duty(Duty::Integrator),
            "Use when one rule would have prevented a clash. Proposes the message as a line of the project's conventions.",
            |seat, with::Message { id, message }| seat.request(id, Request::Convention(message)),
        ),
        Tool::new(
            "release",
            Audience::Pm,
            "Use when you have read a plan. Makes the named drafts ready, or all of them.",
            |seat, with::Release { ids }| {
                seat.perform(&Operation::Release(ids.into_iter().map(TaskId::from).collect()))
            },
        ),
        Tool::new(
            "accept",
            Audience::Pm,
            "Use to accept the split, intent or convention that waits on a task. `answer` declines it.",
            |seat, with::OneTask { id }| seat.request(id, Request::Accept),
        ),
    ]
}
