//! Agent programs. An adapter says how one is started, and turns what it prints into one stream of
//! events. It spawns nothing: the supervisor owns the process and carries out the steps.

mod acp;
mod adapter;
mod allowed_tools;
mod command;
mod environment;
mod event;
mod fault;
mod files;
pub mod hooks;
mod interactive;
mod invocation;
mod json;
mod login;
mod needs;
mod program;
mod resumption;
mod servers;
mod settings;
mod steps;
mod subagents;
#[cfg(test)]
mod tests;
mod vendors;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use self::adapter::Adapter;
use self::adapter::Protocol;
use self::environment::Environment;
pub use self::event::{AgentEvent, Usage};
pub use self::fault::{Fault, FaultKind};
pub use self::interactive::interactive_command;
pub use self::invocation::Invocation;
pub use self::login::{Login, login, login_check};
pub use self::needs::{Needs, needs};
pub use self::program::{executable, install_hint, name, unenforced};
pub use self::resumption::{EarlierSession, resumption};
use crate::config::{AgentProgram, McpServer, Tool};

/// All that one run of an agent is given.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub program: AgentProgram,
    pub model: Option<String>,
    pub args: Vec<String>,
    /// `None` allows every tool.
    pub tools: Option<Vec<Tool>>,
    /// When false, the tools that write files and commit are withheld whatever `tools` says.
    pub may_write: bool,
    /// `test-runner` and `static-check` allow these command lines.
    pub checks: Vec<String>,
    /// helmroom's own server is among these, under the name `helmroom`.
    pub servers: Vec<(String, McpServer)>,
    pub brief: String,
    /// Set where the brief goes to an earlier conversation.
    pub resumed: Option<EarlierSession>,
    pub worktree: PathBuf,
    /// The run may write to this folder, which has the same path inside the sandbox.
    pub scratch: PathBuf,
    pub home: PathBuf,
    /// The process gets these variables, before [`Invocation::env`] is added.
    pub environment: BTreeMap<String, String>,
    /// A program's own sandbox cannot start inside helmroom's.
    pub sandboxed: bool,
    /// Set where helmroom has no sandbox, and a program's own is sure to work.
    pub own_sandbox: Option<OwnSandbox>,
}

/// What a program's own sandbox must let a run do, besides writing its worktree.
#[derive(Clone, Debug)]
pub struct OwnSandbox {
    pub writable: Vec<PathBuf>,
    pub has_network: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Event(AgentEvent),
    /// The text goes to the program's stdin.
    Send(String),
    CloseInput,
}

/// Call this before the program starts: what its session files hold by then belongs to earlier runs.
pub fn adapter(assignment: Assignment) -> Adapter {
    let protocol: Box<dyn Protocol> = match &assignment.program {
        AgentProgram::Vendor(vendor) => (vendors::profile_of(*vendor).protocol)(&assignment),
        AgentProgram::Acp(argv) => Box::new(acp::Acp::new(argv, &assignment)),
        AgentProgram::Command(argv) => Box::new(command::Command::new(argv)),
    };
    Adapter::new(protocol, assignment)
}

impl Assignment {
    fn resumed_session(&self) -> Option<&str> {
        self.resumed.as_ref().map(|earlier| earlier.id.as_str())
    }

    fn program_environment(&self) -> Environment<'_> {
        Environment { home: &self.home, variables: &self.environment }
    }
}
