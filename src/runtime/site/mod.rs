//! Where a worktree's `setup`, checks and agents are run: on this machine, or at the far end of a link.
//!
//! A site only starts programs and tells what they do. Limits, the journal and the judging of work stay with
//! whoever uses it, and the worktree on this machine holds the work whenever a program has ended.

mod agent_process;
mod command_process;
mod start;

use std::path::Path;
use std::time::Instant;

use serde::{Deserialize, Serialize};

pub use self::agent_process::AgentProcess;
pub use self::command_process::CommandProcess;
pub use self::start::{AgentFolders, AgentSettings, environment_with};
use super::agent::{AgentEvent, EarlierSession, Fault};
use super::launch::{Launch, Launcher};
use super::process::Exit;
use super::sandbox::SandboxView;
use super::streams::{RunHandle, StreamEvent};
use super::worktree::Worktree;
use crate::error::Result;
use crate::phrase::Phrase;
use crate::project::{AcceptedSnapshot, Project};

/// Names the worktree that a site is to work on, and under which configuration.
#[derive(Clone, Copy)]
pub struct SiteContext<'a> {
    pub project: &'a Project,
    pub snapshot: &'a AcceptedSnapshot,
    pub worktree: &'a Worktree,
    pub handle: &'a RunHandle,
}

pub trait Site {
    /// Names the other machine, if it is one.
    fn location(&self) -> Option<&str>;

    /// An agent has to be ended at this time, so that its work comes back before the site is gone.
    fn deadline(&self) -> Option<Instant>;

    /// Gives the site the files that a checkout lacks.
    fn prepare(&self, context: SiteContext) -> Result<Prepared>;

    fn start_command(
        &self,
        context: SiteContext,
        order: CommandOrder,
    ) -> Result<Started<dyn RunningCommand + '_>>;

    /// On this machine, the program's settings files go into `scratch`.
    fn start_agent(
        &self,
        context: SiteContext,
        order: AgentOrder,
        scratch: &Path,
    ) -> Result<Started<dyn RunningAgent + '_>>;
}

pub struct Prepared {
    /// Each note names something that was left out.
    pub notes: Vec<Phrase>,
    pub needs_setup: bool,
}

#[derive(Serialize, Deserialize)]
pub struct CommandOrder {
    pub launch: Launch,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    /// What the command makes is never committed for an agent.
    Setup,
    /// What the command leaves is removed, so that it is never taken for an agent's work.
    Check,
    Teardown,
}

#[derive(Serialize, Deserialize)]
pub struct AgentOrder {
    pub settings: AgentSettings,
    pub brief: String,
    pub resumed: Option<EarlierSession>,
}

pub struct Started<P: ?Sized> {
    pub process: Box<P>,
    /// The notes say that there is no sandbox, or name what the program does not get.
    pub notes: Vec<Phrase>,
    /// Only a sandbox on this machine can be asked what it showed.
    pub view: Option<SandboxView>,
}

pub trait RunningCommand {
    /// After an error there are no more events.
    fn next(&mut self) -> Result<StreamEvent>;
    fn kill(&mut self);
}

pub trait RunningAgent {
    /// After an error there is no more news.
    fn next(&mut self) -> Result<AgentNews>;
    /// Returns false if the message cannot be delivered in this run.
    fn tell(&mut self, text: &str) -> bool;
    fn kill(&mut self);
}

#[derive(Serialize, Deserialize)]
pub enum AgentNews {
    /// The program printed a line that its adapter understood.
    Heard,
    /// This is the start of another line of its output.
    Output(String),
    /// This is the start of a line on its standard error.
    Errors(String),
    Event {
        event: AgentEvent,
        /// Set if a later run could go on with the session.
        can_resume: bool,
    },
    /// The program has finished, well or with this fault, but does not exit.
    Done(Option<Fault>),
    /// helmroom has this to say of the run.
    Note(Phrase),
    /// A tick comes five times a second.
    Tick,
    /// None of the program's processes is left. What its session files hold may still follow as events.
    Gone,
    /// This news is the last.
    Ended(AgentEnd),
}

#[derive(Serialize, Deserialize)]
pub struct AgentEnd {
    pub exit: Exit,
    pub fault: Option<Fault>,
    pub stopped_subagents: Vec<String>,
}

/// This machine.
pub struct Here;

impl Site for Here {
    fn location(&self) -> Option<&str> {
        None
    }

    fn deadline(&self) -> Option<Instant> {
        None
    }

    fn prepare(&self, SiteContext { project, snapshot, worktree, .. }: SiteContext) -> Result<Prepared> {
        let notes = worktree.add_missing_files(project, snapshot)?;
        Ok(Prepared { notes, needs_setup: worktree.needs_setup() })
    }

    fn start_command(
        &self,
        context: SiteContext,
        order: CommandOrder,
    ) -> Result<Started<dyn RunningCommand + '_>> {
        CommandProcess::start(
            context.project,
            Launcher::Board(context.snapshot),
            context.worktree,
            order,
            context.handle,
        )
    }

    fn start_agent(
        &self,
        SiteContext { project, snapshot, worktree, handle }: SiteContext,
        order: AgentOrder,
        scratch: &Path,
    ) -> Result<Started<dyn RunningAgent + '_>> {
        let server = order.settings.server_on_board(project, snapshot);
        let folders = AgentFolders { worktree: &worktree.path, scratch };
        AgentProcess::start(project, Launcher::Board(snapshot), folders, server, order, handle)
    }
}
