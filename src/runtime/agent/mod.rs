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
mod tail;
#[cfg(test)]
mod tests;
mod transcript;

use std::collections::BTreeMap;
use std::path::PathBuf;

use self::dialect::Interpreter;
pub use self::event::{AgentEvent, Usage};
pub use self::facts::{Needs, executable, install_hint, name, needs, takeover, unenforced};
pub use self::fault::{Fault, FaultKind};
use crate::error::Result;
use crate::project::config::{AgentProgram, McpServer, Tool};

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
    /// The session to go on with.
    pub resume: Option<String>,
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

pub trait Adapter: Send {
    /// May write settings files into the scratch folder.
    fn invocation(&self) -> Result<Invocation>;

    fn start(&mut self) -> Vec<Step>;

    fn hear(&mut self, stdout_line: &str) -> Vec<Step>;

    fn hear_error(&mut self, stderr_line: &str) -> Vec<Step>;

    /// `None` when the message cannot be delivered in this run.
    fn tell(&mut self, text: &str) -> Option<Vec<Step>>;

    /// Reads live usage files. Called about twice a second, and once after the program has ended.
    fn poll(&mut self) -> Vec<Step>;

    /// Whether it has finished but may never exit, as an ACP server need not. The supervisor then ends it.
    fn is_done(&self) -> bool;

    /// Why the run failed, if it did. There is no exit code after a signal.
    fn finish(&mut self, exit_code: Option<i32>) -> Option<Fault>;
}

/// Call it before the program starts: what its session files hold by then belongs to earlier runs.
pub fn adapter(assignment: Assignment) -> Box<dyn Adapter> {
    match &assignment.program {
        AgentProgram::Claude => Interpreter::boxed(claude::Claude::default(), assignment),
        AgentProgram::Codex => Interpreter::boxed(codex::Codex::new(&assignment), assignment),
        AgentProgram::Qwen => Interpreter::boxed(qwen::Qwen::new(&assignment), assignment),
        AgentProgram::Gemini => Interpreter::boxed(gemini::Gemini::new(&assignment), assignment),
        AgentProgram::OpenCode => Interpreter::boxed(opencode::OpenCode, assignment),
        AgentProgram::Acp(argv) => Interpreter::boxed(acp::Acp::new(argv, &assignment), assignment),
        AgentProgram::Command(argv) => Interpreter::boxed(command::Command(argv.clone()), assignment),
    }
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
