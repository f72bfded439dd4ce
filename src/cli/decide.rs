//! What the PM decides about a task, and a lead for the roles under it.

use super::call::{Call, role_name};
use crate::board::{NewTask, Position, RoleName, Side, TaskEdit, TaskId};
use crate::error::Result;
use crate::ops;

/// Add a task to the board
#[derive(clap::Args)]
pub struct Add {
    title: String,
    /// The role that is to do it [default: whoever claims it]
    #[arg(long, value_name = "ROLE", value_parser = role_name)]
    owner: Option<RoleName>,
    /// The state that it starts in
    #[arg(long, default_value = "ready")]
    state: String,
    /// Tasks that must be done first
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    depends_on: Vec<TaskId>,
    /// An acceptance criterion. Repeat for more
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    criteria: Vec<String>,
    /// A file that the work is built against, or FILE#HEADING. Repeat for more
    #[arg(long, value_name = "FILE")]
    context: Vec<String>,
    /// A path or glob that the task may touch. Repeat for more
    #[arg(long, value_name = "PATH")]
    files: Vec<String>,
    /// 0 to 3, P0 to P3, or critical, high, medium or low
    #[arg(long, value_parser = priority)]
    priority: Option<u8>,
    /// It runs alone, as a change to a schema or to shared code should
    #[arg(long)]
    exclusive: bool,
    /// On a board of several files, the file or its folder [default: that of its first dependency, or the last with open tasks]
    #[arg(long, value_name = "FILE")]
    to: Option<String>,
}

fn priority(typed: &str) -> Result<u8, &'static str> {
    let typed = typed.to_ascii_lowercase();
    let by_name = (0..).zip(["critical", "high", "medium", "low"]).find(|(_, name)| *name == typed);
    let by_number = typed.strip_prefix('p').unwrap_or(&typed).parse().ok().filter(|level| *level <= 3);
    by_name.map(|(level, _)| level).or(by_number).ok_or("use 0 to 3, or critical, high, medium or low")
}

impl Add {
    pub fn run(self, call: &Call) -> Result<()> {
        let Self { title, owner, state, depends_on, criteria, context, files, priority, exclusive, to } =
            self;
        call.change(|project, caller| {
            let state = project.state_named(&state)?;
            let new = NewTask {
                title,
                state,
                owner,
                depends_on,
                criteria,
                context,
                files,
                priority,
                exclusive,
                file: to.as_deref().map(crate::config::repo_path),
                ..NewTask::default()
            };
            ops::add(project, caller, &new)
        })
    }
}

/// Change a task's title, owner, priority, criteria, dependencies, files or place on the board
///
/// A list that is given replaces the old one. An empty value, such as --files '', clears a field.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("changes").required(true).multiple(true))]
pub struct Edit {
    id: TaskId,
    /// The new title
    #[arg(long, group = "changes", value_name = "TEXT", allow_hyphen_values = true)]
    title: Option<String>,
    /// The role that is to do it
    #[arg(long, group = "changes", value_name = "ROLE", value_parser = or_cleared(role_name))]
    owner: Option<Clearable<RoleName>>,
    /// 0 to 3, P0 to P3, or critical, high, medium or low
    #[arg(long, group = "changes", value_parser = or_cleared(priority))]
    priority: Option<Clearable<u8>>,
    /// An acceptance criterion. Repeat for more
    #[arg(long, group = "changes", value_name = "TEXT", allow_hyphen_values = true)]
    criteria: Option<Vec<String>>,
    /// Tasks that must be done first
    #[arg(long, group = "changes", value_name = "ID", value_delimiter = ',')]
    depends_on: Option<Vec<TaskId>>,
    /// A path or glob that the task may touch, protected ones included. Repeat for more
    #[arg(long, group = "changes", value_name = "PATH")]
    files: Option<Vec<String>>,
    /// Put it just before this task
    #[arg(long, group = "changes", value_name = "ID", conflicts_with = "after")]
    before: Option<TaskId>,
    /// Put it just after this task
    #[arg(long, group = "changes", value_name = "ID")]
    after: Option<TaskId>,
}

/// A value, or `None` for an empty one. clap gives `Option<Option<T>>` another meaning.
#[derive(Clone)]
struct Clearable<T>(Option<T>);

fn or_cleared<T, E>(parse: fn(&str) -> Result<T, E>) -> impl Fn(&str) -> Result<Clearable<T>, E> + Clone {
    move |typed| (!typed.trim().is_empty()).then(|| parse(typed)).transpose().map(Clearable)
}

impl Edit {
    pub fn run(self, call: &Call) -> Result<()> {
        let Self { id, title, owner, priority, criteria, depends_on, files, before, after } = self;
        let before = before.map(|of| Position { side: Side::Before, of });
        let edit = TaskEdit {
            title,
            owner: owner.map(|owner| owner.0),
            priority: priority.map(|rank| rank.0),
            criteria,
            depends_on,
            files,
            position: before.or(after.map(|of| Position { side: Side::After, of })),
        };
        call.change(|project, caller| ops::edit(project, caller, &id, &edit))
    }
}

/// Hand a task to a role
#[derive(clap::Args)]
pub struct Assign {
    id: TaskId,
    /// The new owner
    #[arg(value_parser = role_name, required_unless_present = "nobody")]
    role: Option<RoleName>,
    /// Leave the task without an owner
    #[arg(long, conflicts_with = "role")]
    nobody: bool,
}

impl Assign {
    pub fn run(self, call: &Call) -> Result<()> {
        call.change(|project, caller| ops::assign(project, caller, &self.id, self.role.as_ref()))
    }
}

/// Approve a task that was handed in, and record which commits were approved
#[derive(clap::Args)]
pub struct Approve {
    id: TaskId,
    /// The last commit that you read. If the task has another by now, nothing is approved
    #[arg(long, value_name = "COMMIT")]
    seen: Option<String>,
}

impl Approve {
    pub fn run(self, call: &Call) -> Result<()> {
        call.change(|project, caller| {
            let receipt = ops::approve(project, caller, &self.id, self.seen.as_deref())?;
            // The approval stands whether or not its warnings can be read.
            match ops::read(project).and_then(|snapshot| ops::diff(project, &snapshot, &self.id)) {
                Ok(diff) => diff.warnings().iter().for_each(|warning| call.warn(warning.get(call.language))),
                Err(error) => call.warn(&error.describe(call.language)),
            }
            Ok(receipt)
        })
    }
}

/// Send a task back to its owner, with the reason
#[derive(clap::Args)]
pub struct Reject {
    id: TaskId,
    /// What has to change
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: String,
    /// Also make the reason a standing rule, which later briefs hold
    #[arg(long, value_name = "FOR", value_parser = ["role", "project"])]
    rule: Option<String>,
    /// Have it started over from the target, in a new conversation. The old work is saved to a ref
    #[arg(long)]
    fresh: bool,
}

impl Reject {
    pub fn run(self, call: &Call) -> Result<()> {
        let rule = self
            .rule
            .map(|scope| if scope == "role" { ops::RuleScope::Role } else { ops::RuleScope::Project });
        call.change(|project, caller| {
            ops::reject(
                project,
                caller,
                &self.id,
                &ops::Rejection { rule, is_fresh: self.fresh, ..ops::Rejection::because(self.message) },
            )
        })
    }
}

/// Block a task, with the reason
#[derive(clap::Args)]
pub struct Block {
    id: TaskId,
    /// What it waits for
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: String,
}

impl Block {
    pub fn run(self, call: &Call) -> Result<()> {
        call.change(|project, caller| ops::block(project, caller, &self.id, &self.message))
    }
}

/// Answer the questions on a task
#[derive(clap::Args)]
pub struct Answer {
    /// A task, or a role that has a question on its card
    id: TaskId,
    /// The answer
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: String,
}

impl Answer {
    pub fn run(self, call: &Call) -> Result<()> {
        call.change(|project, caller| ops::answer(project, caller, &self.id, &self.message))
    }
}

/// Set the files that a task may touch, protected ones included
#[derive(clap::Args)]
pub struct Grant {
    id: TaskId,
    /// Every path or glob that it may touch. These replace the task's list
    #[arg(value_name = "PATH", required = true)]
    files: Vec<String>,
}

impl Grant {
    pub fn run(self, call: &Call) -> Result<()> {
        call.change(|project, caller| ops::grant(project, caller, &self.id, &self.files))
    }
}

/// Move a task to a state
///
/// The PM may set any state. A lead passes work up with `in_review`, and sends it back with `in_progress`.
#[derive(clap::Args)]
pub struct Set {
    id: TaskId,
    /// A state's name, or the board's word for it
    state: String,
    /// Why
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Mark it done although it has commits that are not on the target branch
    #[arg(long)]
    force: bool,
}

impl Set {
    pub fn run(self, call: &Call) -> Result<()> {
        call.change(|project, caller| {
            ops::set(
                project,
                caller,
                &self.id,
                project.state_named(&self.state)?,
                self.message.as_deref(),
                self.force,
            )
        })
    }
}
