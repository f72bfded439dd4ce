//! Agent programs. An adapter says how one is started, and turns what it prints into one stream of
//! events. It spawns nothing: the supervisor owns the process and carries out the steps.

mod acp;
mod claude;
mod codex;
mod command;
mod dialect;
mod event;
mod facts;
mod fault;
mod gemini;
mod grant;
mod messages;
mod opencode;
mod qwen;
mod servers;
mod steps;
mod tail;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use self::dialect::Adapter;
use self::dialect::Dialect;
pub use self::event::{AgentEvent, Usage};
pub use self::facts::{Needs, executable, install_hint, name, needs, takeover, unenforced};
pub use self::fault::{Fault, FaultKind};
use crate::config::{AgentProgram, McpServer, Tool};

/// All that one run of an agent is given.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub program: AgentProgram,
    pub model: Option<String>,
    pub args: Vec<String>,
    /// `None` is all of them.
    pub tools: Option<Vec<Tool>>,
    /// When false, the tools that write files and commit are withheld whatever `tools` says.
    pub may_write: bool,
    /// The command lines that `test-runner` and `static-check` allow.
    pub checks: Vec<String>,
    /// helmroom's own is among them, named `helmroom`.
    pub servers: Vec<(String, McpServer)>,
    pub brief: String,
    pub worktree: PathBuf,
    /// This run's own writable folder, under the same path inside the sandbox.
    pub scratch: PathBuf,
    pub home: PathBuf,
    /// What the process will get, before [`Invocation::env`] is added.
    pub environment: BTreeMap<String, String>,
    /// Whether it runs in helmroom's sandbox, inside which a program's own cannot start.
    pub sandboxed: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Invocation {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Event(AgentEvent),
    /// For the program's stdin.
    Send(String),
    CloseInput,
}

/// Call it before the program starts: what its session files hold by then belongs to earlier runs.
pub fn adapter(assignment: Assignment) -> Adapter {
    let dialect: Box<dyn Dialect> = match &assignment.program {
        AgentProgram::Claude => Box::new(claude::Claude::default()),
        AgentProgram::Codex => Box::new(codex::Codex::new(&assignment)),
        AgentProgram::Qwen => Box::new(qwen::Qwen::new(&assignment)),
        AgentProgram::Gemini => Box::new(gemini::Gemini::new(&assignment)),
        AgentProgram::OpenCode => Box::new(opencode::OpenCode),
        AgentProgram::Acp(argv) => Box::new(acp::Acp::new(argv, &assignment)),
        AgentProgram::Command(argv) => Box::new(command::Command(argv.clone())),
    };
    Adapter::new(dialect, assignment)
}

impl Assignment {
    /// The folder that `variable` names, or else `usual` in the home folder.
    fn folder(&self, variable: &str, usual: &str) -> PathBuf {
        facts::folder(&self.environment, variable, &self.home, usual)
    }
}

impl Invocation {
    fn of<T: Into<String>>(words: impl IntoIterator<Item = T>) -> Self {
        Self { argv: words.into_iter().map(Into::into).collect(), env: Vec::new() }
    }

    /// A configured command with more arguments, which a line for the shell takes as `"$@"`.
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

    /// The flag and a value, for each value.
    fn each<T: Into<String>>(&mut self, flag: &str, values: impl IntoIterator<Item = T>) {
        self.argv.extend(values.into_iter().flat_map(|value| [flag.to_owned(), value.into()]));
    }

    fn set(&mut self, variable: &str, value: impl Into<String>) {
        self.env.push((variable.to_owned(), value.into()));
    }
}
