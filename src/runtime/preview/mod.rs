//! Lets the PM try a task: runs `preview`, a command or a shell in a throwaway copy of it merged with the target.

mod address;
pub mod browser;
mod copy;
mod files;
pub mod pictures;
mod review;
mod server;

use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicBool, Ordering};

pub use self::address::Address;
use self::copy::ThrowawayCopy;
pub use self::files::FileServer;
use self::server::{Server, ServerEvent};
use super::check::stopped;
use super::{RunHandle, sandbox, terminal};
use crate::board::{State, Task, TaskId};
use crate::config::{CommandLine, Engine};
use crate::error::Result;
use crate::git::ObjectId;
use crate::history::{self, Work};
use crate::language::Language;
use crate::phrase::{Phrase, phrase};
use crate::project::{AcceptedSnapshot, Project};
use crate::rules::moves;

/// Names the scratch worktrees of `try`.
const SCRATCH: &str = "try";

pub enum Program {
    /// It is a failure if the configured `preview` exits or never answers.
    Preview(CommandLine),
    Command {
        argv: Vec<String>,
        has_terminal: bool,
    },
    Shell,
}

#[derive(Clone, Debug)]
pub enum PreviewNews {
    /// These lines are what `setup` or the program printed, without control sequences.
    Output(Vec<String>),
    /// The note tells the PM where a shell is, and what becomes of it.
    Note(Phrase),
    Caution(Phrase),
    /// The text says why the preview has not answered yet.
    Delayed(Phrase),
    /// The commit is the last of the task's, if it has any.
    Answers(Address, Option<ObjectId>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PreviewEnding {
    Cancelled,
    Exited(u8),
    /// The task has moved to this state, or is gone from the board.
    Decided(Option<State>),
    NewCommits,
}

impl PreviewEnding {
    pub fn describe(self, id: &TaskId) -> Phrase {
        match self {
            Self::Cancelled | Self::Exited(_) => phrase!("The copy of {id} is removed", "{id} 的副本已删除"),
            Self::Decided(Some(state)) => phrase!(
                "The preview ended, since {id} is now {}{:.0}",
                "预览已结束：{id} 现在的状态是{:.0}{}",
                state.label(Language::English),
                state.label(Language::Chinese)
            ),
            Self::Decided(None) => {
                phrase!("The preview ended, since {id} is gone", "预览已结束：{id} 已不存在")
            }
            Self::NewCommits => {
                phrase!("The preview ended, since {id} has new commits", "预览已结束：{id} 有了新的提交")
            }
        }
    }
}

pub struct Preview<'a> {
    pub project: &'a Project,
    pub snapshot: &'a AcceptedSnapshot,
    pub task: &'a Task,
    pub handle: &'a RunHandle,
}

impl Preview<'_> {
    /// Returns once no process and no copy is left. A stop is an error.
    pub fn run(&self, program: &Program, tell: &mut dyn FnMut(PreviewNews)) -> Result<PreviewEnding> {
        let Self { project, snapshot, task, handle } = *self;
        moves::check_team_running(snapshot)?;
        let (work, is_over) = (history::work_of(project, snapshot, task)?, AtomicBool::new(false));
        std::thread::scope(|scope| {
            let review = scope.spawn(|| {
                review::await_end(project, snapshot, task, &work, &is_over).inspect(|_| handle.cancel())
            });
            let outcome = self.run_in_copy(program, &work, tell);
            is_over.store(true, Ordering::SeqCst);
            // A panic of that thread is already in the log.
            match review.join().unwrap_or_default() {
                Some(ending) => Ok(ending),
                None if handle.is_cancelled() => Ok(PreviewEnding::Cancelled),
                None => outcome.map(PreviewEnding::Exited),
            }
        })
    }

    fn run_in_copy(&self, program: &Program, work: &Work, tell: &mut dyn FnMut(PreviewNews)) -> Result<u8> {
        let (id, target) = (&self.task.id, &work.target.name);
        let copy = ThrowawayCopy::of_target(self.project, self.snapshot, SCRATCH)?;
        if !copy.merge(self.task, work)? {
            tell(PreviewNews::Caution(phrase!(
                "{id} has no commit that {target} lacks, so this is {target} as it is",
                "{id} 没有 {target} 之外的提交，所以这就是 {target} 现在的样子"
            )));
        }
        copy.set_up(id, self.handle, &mut |lines| tell(PreviewNews::Output(lines)))?;
        let (argv, has_terminal) = match program {
            Program::Preview(line) => {
                return self.follow(Server::preview(&copy, id, line, self.handle)?, work, tell);
            }
            Program::Command { argv, has_terminal } => (argv.clone(), *has_terminal),
            Program::Shell => {
                tell(PreviewNews::Note(phrase!(
                    "This is a copy of {id} merged with {target}. `exit` throws it away, with all that you change in it.",
                    "这是 {id} 与 {target} 合并后的副本。输入 `exit` 即丢弃它，其中的改动都不会保留。"
                )));
                (self.shell()?, true)
            }
        };
        let mut run =
            || self.follow(Server::command(&copy, id, argv.clone(), has_terminal, self.handle)?, work, tell);
        let status = if has_terminal { terminal::lending(run) } else { run() }?;
        // An interactive shell exits as its last command did, which says nothing of the try.
        Ok(if matches!(program, Program::Shell) && io::stdin().is_terminal() { 0 } else { status })
    }

    fn follow(&self, mut server: Server, work: &Work, tell: &mut dyn FnMut(PreviewNews)) -> Result<u8> {
        loop {
            match server.next()? {
                ServerEvent::Output(lines) => tell(PreviewNews::Output(lines)),
                ServerEvent::Caution(caution) => tell(PreviewNews::Caution(caution)),
                ServerEvent::Delayed(why) => tell(PreviewNews::Delayed(why)),
                ServerEvent::Answers => tell(PreviewNews::Answers(server.address(), work.ids().pop())),
                ServerEvent::Exited(status) => return Ok(status),
                ServerEvent::Stopped => return Err(stopped()),
            }
        }
    }

    /// A sandbox hides the settings of the user's own shell, and an image may lack that shell.
    fn shell(&self) -> Result<Vec<String>> {
        let is_sandboxed = sandbox::probe(&self.snapshot.config.sandbox_of_checks())?.engine != Engine::None;
        Ok(match std::env::var("SHELL").ok().filter(|own| !own.is_empty() && !is_sandboxed) {
            Some(own) => vec![own],
            None => ["sh", "-c", r#"exec "$(command -v bash || echo sh)""#].map(str::to_owned).into(),
        })
    }
}
