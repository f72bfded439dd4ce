//! Trying a task's work before deciding on it.

use super::permission::{allow_running, read_as_pm};
use crate::board::{RoleName, TaskId};
use crate::error::{Error, Result};
use crate::evidence::{Pictures, pictures_of};
use crate::history;
use crate::phrase::phrase;
use crate::project::{Project, Snapshot};
use crate::rules::CONFIG_FILE;
use crate::runtime::RunHandle;
pub use crate::runtime::preview::{Address, FileServer, PreviewEnding, PreviewNews};
use crate::runtime::preview::{Preview, Program};
pub use crate::runtime::terminal::cancelled_by_signals;

pub fn pictures(project: &Project, snapshot: &Snapshot, id: &TaskId) -> Result<Pictures> {
    let (task, config) = (snapshot.task(id)?, &snapshot.with_accepted_config()?.config);
    Ok(pictures_of(project, snapshot, config, task, &history::work_of(project, snapshot, task)?))
}

pub struct TryRequest<'a> {
    pub task: &'a TaskId,
    /// Without a command, `preview` is run, or else a shell.
    pub command: &'a [String],
    /// A command or a shell may use this process's input and output.
    pub lends_terminal: bool,
}

/// Runs in a throwaway copy of the task merged with the target, until the review ends or `handle` is cancelled.
pub fn try_task(
    project: &Project,
    caller: Option<&RoleName>,
    request: &TryRequest,
    handle: &RunHandle,
    tell: &mut dyn FnMut(PreviewNews),
) -> Result<PreviewEnding> {
    // A call that names no task is no consent to anything.
    read_as_pm(project, caller, "try")?.task(request.task)?;
    let snapshot = &allow_running(project, caller, "try")?;
    let program = match (request.command, &snapshot.config.preview) {
        ([], Some(preview)) => Program::Preview(preview.clone()),
        ([], None) if request.lends_terminal => Program::Shell,
        ([], None) => {
            return Err(Error::failed(phrase!(
                "{CONFIG_FILE} has no `preview`",
                "{CONFIG_FILE} 中没有 `preview`"
            ))
            .hint(phrase!(
                "Set it to the command that serves the project on $PORT, or name a command after `--`.",
                "请把它设为在 $PORT 上运行项目的命令，或在 `--` 之后写出命令。"
            )));
        }
        (argv, _) => Program::Command { argv: argv.to_vec(), has_terminal: request.lends_terminal },
    };
    Preview { project, snapshot, task: snapshot.task(request.task)?, handle }.run(&program, tell)
}
