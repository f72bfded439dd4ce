//! Every tool: who is offered it, when to use it, and the operation behind it.

use std::time::Duration;

use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::arguments::Settlement;
use super::{Seat, arguments as with};
use crate::api::{self, Shown};
use crate::board::{NewTask, RoleName, State, TaskId};
use crate::error::Result;
use crate::history;
use crate::project::Snapshot;
use crate::rules::{Caller, Duty, faults};
use crate::runtime::brief;
use crate::watch::{self, WaitLimit};
use crate::write::{self, Operation, Request, Selection};

type Run = Box<dyn Fn(&Seat, Value) -> Result<Value> + Send + Sync>;

pub struct Tool {
    pub listing: rmcp::model::Tool,
    pub audience: Audience,
    /// A string is given to the model as text, and anything else as JSON.
    pub run: Run,
}

#[derive(Clone, Copy)]
pub enum Audience {
    Anyone,
    /// The PM and every agent.
    Named,
    Agents,
    /// Agents whose cards let them write this state.
    Writers(State),
    /// Leads and verifiers.
    Judges,
    /// Those, and agents whose cards let them pass their own work up.
    Checkers,
    Duty(Duty),
    DutyAndPm(Duty),
    /// Implementers and coordinators.
    Splitters,
    PlansFirst,
    LeadsAndPm,
    Pm,
}

impl Audience {
    pub fn includes(self, known: Option<(&Snapshot, &Caller)>) -> bool {
        let (snapshot, name) = match known {
            None => return matches!(self, Self::Anyone),
            Some((_, Caller::Pm)) => {
                return matches!(
                    self,
                    Self::Anyone | Self::Named | Self::DutyAndPm(_) | Self::LeadsAndPm | Self::Pm
                );
            }
            Some((snapshot, Caller::Agent(name))) => (snapshot, name),
        };
        let card = snapshot.team.role(name).and_then(|role| role.states.as_ref());
        let duty = snapshot.team.duty(name);
        let checks_others = snapshot.team.is_lead(name) || duty == Duty::Verifier;
        match self {
            Self::Anyone | Self::Named | Self::Agents => true,
            Self::Writers(state) => card.is_none_or(|states| states.contains(&state)),
            Self::Judges => checks_others,
            Self::LeadsAndPm => snapshot.team.is_lead(name),
            Self::Duty(wanted) | Self::DutyAndPm(wanted) => duty == wanted,
            Self::Splitters => matches!(duty, Duty::Implementer | Duty::Coordinator),
            Self::PlansFirst => snapshot.config.role(name).is_some_and(|role| role.plan_first),
            Self::Checkers => checks_others || card.is_some_and(|states| states.contains(&State::InReview)),
            Self::Pm => false,
        }
    }
}

impl Tool {
    pub fn new<A: DeserializeOwned + JsonSchema + 'static>(
        name: &'static str,
        audience: Audience,
        description: &'static str,
        run: fn(&Seat, A) -> Result<Value>,
    ) -> Self {
        let listing = rmcp::model::Tool::new(name, description, schema::<A>());
        Self { listing, audience, run: Box::new(move |seat, arguments| run(seat, faults::parse(arguments)?)) }
    }

    pub fn read_only(self) -> Self {
        Self { listing: self.listing.annotate(ToolAnnotations::new().read_only(true)), ..self }
    }
}

/// Without references, and with `properties` even where there are none, as some clients require.
pub fn schema<A: JsonSchema>() -> JsonObject {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<A>();
    let schema = schema.ensure_object();
    schema.retain(|key, _| key != "title" && key != "$schema");
    schema.entry("properties").or_insert(Value::Object(JsonObject::new()));
    std::mem::take(schema)
}

impl Seat {
    pub fn perform(&self, operation: &Operation) -> Result<Value> {
        let receipt = write::perform(&self.project, self.name.as_ref(), operation)?;
        Ok(api::receipt(&receipt, &write::commit(&self.project, &receipt), self.language))
    }

    pub fn request(&self, id: String, request: Request) -> Result<Value> {
        self.perform(&Operation::Task(id.into(), request))
    }
}

pub fn all() -> Vec<Tool> {
    let reading = reading().into_iter().map(Tool::read_only);
    reading
        .chain(working())
        .chain(leading())
        .chain(deciding())
        .chain(super::duties::all())
        .chain(super::merging::all())
        .collect()
}

fn reading() -> [Tool; 5] {
    [
        Tool::new(
            "brief",
            Audience::Named,
            "Call this first, after a restart, and after each claim. Gives who you are, what you may not do, \
             the project's conventions, and your task with its criteria, last review and context.",
            |seat, with::Brief { id }| {
                let (name, id) = (seat.name.clone().unwrap_or_else(RoleName::pm), id.map(TaskId::from));
                Ok(brief::manual_brief(
                    &seat.project,
                    &write::read_consistent(&seat.project)?,
                    &name,
                    id.as_ref(),
                    seat.language,
                )?
                .text
                .into())
            },
        ),
        Tool::new(
            "next",
            Audience::Writers(State::InProgress),
            "Use when you have nothing to do. Names the task that you should claim next, rejected work first, \
             or for a lead or verifier the one to check; or null. \
             With wait_seconds it waits for one, which costs less than asking again.",
            |seat, with::Next { wait_seconds }| {
                let timeout = WaitLimit::For(Duration::from_secs(wait_seconds.into()));
                let (snapshot, task) = watch::next_task(&seat.project, seat.name.as_ref(), timeout)?;
                Ok(api::next(&snapshot, task.as_ref()))
            },
        ),
        Tool::new(
            "list",
            Audience::Anyone,
            "Use to see the whole board, or who is working on what. Lists tasks in board order, and says \
             whether the team is stopped.",
            |seat, with::List { state, owner }| {
                let snapshot = write::read_consistent(&seat.project)?;
                let tasks = snapshot.select(state.as_slice(), owner.map(RoleName::from).as_ref())?;
                Ok(api::list(&snapshot, &tasks, seat.language))
            },
        ),
        Tool::new(
            "show",
            Audience::Anyone,
            "Use to read one task in full: its criteria, its commits, and its history, which holds the PM's answers.",
            |seat, with::OneTask { id }| {
                let snapshot = write::read_consistent(&seat.project)?;
                let task = snapshot.task(&id.into())?;
                Ok(api::detail(
                    &snapshot,
                    task,
                    &api::detail_of(&seat.project, &snapshot, task)?,
                    seat.language,
                ))
            },
        ),
        Tool::new(
            "diff",
            Audience::Anyone,
            "Use before you submit or judge a task, to see its changes as the PM will, with any that are not \
             its owner's to make.",
            |seat, with::Diff { id, since_rejection, stat }| {
                let snapshot = write::read_consistent(&seat.project)?;
                let task = snapshot.task(&id.into())?;
                let review = history::review_of(&seat.project, &snapshot, task)?;
                let shown = Shown::of(&review, task, since_rejection)?;
                let diff = api::diff(task, &review, &shown, !stat, seat.language);
                Ok(api::joined([diff, api::drifts(&history::drifts_of(&seat.project, &snapshot, &[task])?)]))
            },
        ),
    ]
}

fn working() -> [Tool; 7] {
    [
        Tool::new(
            "claim",
            Audience::Writers(State::InProgress),
            "Use before you start on a task that is ready or rejected. If it is refused, call `next` for another.",
            |seat, with::OneTask { id }| seat.request(id, Request::Claim),
        ),
        Tool::new(
            "submit",
            Audience::Writers(State::Submitted),
            "Use when your task meets its criteria and your work is committed, with the task's ID in the branch's \
             name or in each commit message. Hands it in for review.",
            |seat, with::Submit { id, message, problems }| {
                seat.request(id, Request::Submit { message, problems })
            },
        ),
        Tool::new(
            "note",
            Audience::Named,
            "Use to record progress or a choice that the next reader of the task should know. Nobody is alerted.",
            |seat, with::Message { id, message }| seat.request(id, Request::Note(message)),
        ),
        Tool::new(
            "tell",
            Audience::Named,
            "Use to pass another role something that it needs soon, such as a renamed field. It expires unread; \
             use `note` for what must last.",
            |seat, with::Tell { role, message }| seat.perform(&Operation::Tell(role.into(), message)),
        ),
        Tool::new(
            "ask",
            Audience::Agents,
            "Use when you need the PM: for a question, a file that is not yours, or to have a task blocked or \
             split. The answer appears in the task's history.",
            |seat, with::Ask { id, message, request }| match request {
                Some(proposal) => seat.request(id, Request::Propose(proposal, message)),
                None => seat.request(id, Request::Ask(message)),
            },
        ),
        Tool::new(
            "ack",
            Audience::Agents,
            "Use when `brief` says that your task's context has changed, once you have brought your work in line.",
            |seat, with::OneTask { id }| seat.request(id, Request::Acknowledge),
        ),
        Tool::new(
            "stop",
            Audience::Anyone,
            "Use only when going on would do damage. Stops the team, or one role, at once; only the PM can resume.",
            |seat, with::Role { role }| {
                let receipt = crate::runtime::stop(
                    &seat.project,
                    seat.name.as_ref(),
                    role.map(RoleName::from).as_ref(),
                )?;
                Ok(api::receipt(&receipt, &write::commit(&seat.project, &receipt), seat.language))
            },
        ),
    ]
}

fn leading() -> [Tool; 4] {
    [
        Tool::new(
            "add",
            Audience::LeadsAndPm,
            "Use to hand out new work. Adds a task to the board, and gives its ID.",
            |seat, with::Add { title, owner, state, depends_on, criteria, context, files, priority, exclusive }| {
                let state = state.map_or(Ok(State::Ready), |word| seat.project.state_named(&word))?;
                let (owner, depends_on) = (owner.map(RoleName::from), depends_on.into_iter().map(TaskId::from).collect());
                let new = NewTask { title, state, owner, depends_on, criteria, context, files, priority, exclusive, ..NewTask::default() };
                seat.perform(&Operation::Add(new))
            },
        ),
        Tool::new(
            "assign",
            Audience::LeadsAndPm,
            "Use to hand a task that exists to a role under you.",
            |seat, with::Assign { id, owner }| seat.request(id, Request::Assign(Some(owner.into()))),
        ),
        Tool::new(
            "pass_up",
            Audience::Checkers,
            "Use when you have checked submitted work and it meets its criteria. Puts it before the PM.",
            |seat, with::OptionalMessage { id, message }| {
                seat.request(id, Request::Set { state: State::InReview, message, force: false })
            },
        ),
        Tool::new(
            "send_back",
            Audience::Judges,
            "Use when work submitted by another role falls short. Returns it, with what has to change.",
            |seat, with::Message { id, message }| {
                seat.request(id, Request::Set { state: State::InProgress, message: Some(message), force: false })
            },
        ),
    ]
}

fn deciding() -> [Tool; 9] {
    [
        Tool::new(
            "approve",
            Audience::Pm,
            "Use after reading the `diff` of a task that was handed in, if it meets its criteria.",
            |seat, with::Approve { id, seen }| {
                let seen = seen.map(|revision| seat.project.commit_named(&revision)).transpose()?;
                seat.request(id, Request::Approve { seen: seen.map(|last| vec![last]) })
            },
        ),
        Tool::new(
            "reject",
            Audience::Pm,
            "Use when a task that was handed in falls short. Its owner reads the message and claims it again.",
            |seat, with::Message { id, message }| {
                seat.request(id, Request::Reject { reason: message, comments: Vec::new(), seen: None })
            },
        ),
        Tool::new(
            "block",
            Audience::Pm,
            "Use when a task cannot go on until something outside the board happens. Say what.",
            |seat, with::Message { id, message }| seat.request(id, Request::Block(message)),
        ),
        Tool::new(
            "answer",
            Audience::Pm,
            "Use to answer the open questions on a task.",
            |seat, with::Message { id, message }| seat.request(id, Request::Answer(message)),
        ),
        Tool::new(
            "grant",
            Audience::Pm,
            "Use to narrow a task to some files, or to let it touch one that its owner may not.",
            |seat, with::Grant { id, files }| seat.request(id, Request::Grant(files)),
        ),
        Tool::new(
            "set",
            Audience::Pm,
            "Use to release a draft, unblock, cancel, or mark merged work done. Moves a task to any state.",
            |seat, with::Set { id, state, message, force }| {
                seat.request(id, Request::Set { state: seat.project.state_named(&state)?, message, force })
            },
        ),
        Tool::new(
            "resume",
            Audience::Pm,
            "Use once the reason for a stop is dealt with. Lifts it from the team, or from one role.",
            |seat, with::Role { role }| seat.perform(&Operation::Resume(role.map(RoleName::from))),
        ),
        Tool::new(
            "undo",
            Audience::Pm,
            "Use when your latest decision was a mistake. Reverses it by a new commit, unless the task has moved on.",
            |seat, with::Nothing {}| seat.perform(&Operation::Undo),
        ),
        Tool::new(
            "patrol",
            Audience::Pm,
            "Use before deciding anything. Lists hand edits that only the PM may make, and reverts or accepts them.",
            |seat, with::Patrol { settle }| match settle {
                Some(Settlement::Revert) => seat.perform(&Operation::Revert(Selection::All)),
                Some(Settlement::Accept) => seat.perform(&Operation::Accept(Selection::All)),
                None => Ok(api::patrol(&write::read_consistent(&seat.project)?, seat.language)),
            },
        ),
    ]
}
