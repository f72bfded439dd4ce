//! Agent programs. An adapter says how one is started, and turns what it prints into one stream of
//! events. It spawns nothing: the supervisor owns the process and carries out the steps.

mod acp;
mod adapter;
mod allowed_tools;
mod command;
mod event;
mod fault;
mod files;
pub mod hooks;
mod interactive;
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
pub use self::event::{AgentEvent, Usage};
pub use self::fault::{Fault, FaultKind};
pub use self::interactive::interactive_command;
pub use self::login::{Login, login, login_check};
use self::needs::Environment;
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

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Invocation {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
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

impl Invocation {
    fn of<T: Into<String>>(words: impl IntoIterator<Item = T>) -> Self {
        Self { argv: words.into_iter().map(Into::into).collect(), env: Vec::new() }
    }

    /// Adds arguments to a configured command. A line for the shell takes them as `"$@"`.
    fn custom(argv: &[String], args: &[String]) -> Self {
        match argv {
            [shell, flag, line] if shell == "sh" && flag == "-c" && !args.is_empty() => {
                let mut invocation = Self::of([shell, flag, &format!("{} \"$@\"", line.trim_end()), shell]);
                invocation.add(args);
                invocation
            }
            _ => Self::of(argv.iter().chain(args)),
        }
    }

    fn add<T: Into<String>>(&mut self, words: impl IntoIterator<Item = T>) {
        self.argv.extend(words.into_iter().map(Into::into));
    }

    /// Adds the flag and a value, for each value.
    fn add_each<T: Into<String>>(&mut self, flag: &str, values: impl IntoIterator<Item = T>) {
        self.argv.extend(values.into_iter().flat_map(|value| [flag.to_owned(), value.into()]));
    }

    fn set_variable(&mut self, variable: &str, value: impl Into<String>) {
        self.env.push((variable.to_owned(), value.into()));
    }
}
