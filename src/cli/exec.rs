//! `exec`: a command of the user's own, under a role's name, sandbox and stop.

use std::io::IsTerminal;

use super::call::{Call, role_name};
use crate::board::{RoleName, TaskId};
use crate::error::Result;
use crate::ops::{self, ExecNews, ExecRequest};
use crate::phrase::say;

/// Run an interactive agent, or any command, under a role's name, sandbox and stop
///
/// It runs in the worktree of the task, else in the linked worktree that you are in, else in that of
/// the role's task in progress, else in one of the role's own. Exits as the command does, or 4 on a stop.
///
/// What it leaves there becomes the role's work. To look at a task and keep nothing, use `helmroom try`.
#[derive(clap::Args)]
pub struct Exec {
    #[arg(value_parser = role_name)]
    role: RoleName,
    /// The task to work on
    #[arg(long, value_name = "ID")]
    task: Option<TaskId>,
    /// Run in the main checkout, with no sandbox, and with hooks for a known agent program
    #[arg(long)]
    here: bool,
    /// With --here, the default is the role's own program
    #[arg(last = true, required_unless_present = "here")]
    command: Vec<String>,
}

impl Exec {
    pub fn run(self, call: &Call) -> Result<u8> {
        let request = ExecRequest {
            role: &self.role,
            task: self.task.as_ref(),
            command: &self.command,
            folder: call.folder(),
        };
        let exec = if self.here { ops::exec_here } else { ops::exec };
        exec(&call.project()?, call.caller()?.as_ref(), &request, &|news| match news {
            ExecNews::Starting(role, worktree) if std::io::stdin().is_terminal() => {
                let (path, branch) = (worktree.path.display(), &worktree.branch);
                call.remark(&say!(
                    call.language,
                    "{role} works in {path}, on {branch}",
                    "{role} 在 {path} 工作，分支为 {branch}"
                ));
            }
            ExecNews::Starting(..) => {}
            ExecNews::Caution(caution) => call.warn(caution.get(call.language)),
        })
    }
}
