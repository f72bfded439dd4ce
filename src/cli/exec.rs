//! `exec`: a command of the user's own, under a role's name, sandbox and stop.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::sync::Arc;

use rustix::termios::{self, OptionalActions};
use signal_hook::consts::{SIGINT, SIGQUIT, SIGTSTP};

use super::call::{Call, role_name};
use crate::board::{RoleName, State, Task, TaskId};
use crate::config::{AgentProgram, RoleConfig};
use crate::error::{Error, ErrorKind, Result};
use crate::git::Repository;
use crate::phrase::{phrase, say};
use crate::project::{Project, Snapshot};
use crate::rules::{Caller, moves};
use crate::runtime::agent::{self, Needs};
use crate::runtime::launch::{Access, Launch};
use crate::runtime::process;
use crate::runtime::run::checkout_monitor::CheckoutMonitor;
use crate::runtime::worktree::Worktree;
use crate::write;

/// Run an interactive agent, or any command, under a role's name, sandbox and stop
///
/// It runs in the worktree of the task, else in the linked worktree that you are in, else in that of
/// the role's task in progress, else in one of the role's own. Exits as the command does, or 4 on a stop.
#[derive(clap::Args)]
pub struct Exec {
    #[arg(value_parser = role_name)]
    role: RoleName,
    /// The task to work on
    #[arg(long, value_name = "ID")]
    task: Option<TaskId>,
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

impl Exec {
    pub fn run(self, call: &Call) -> Result<u8> {
        let project = call.project()?;
        let snapshot = write::read_consistent(&project)?;
        let role = self.checked_role(call, &snapshot)?;
        let (worktree, task) = self.workplace(call, &project, &snapshot, &role)?;
        let env = snapshot.config.role(&role).map(|own| own.env.clone()).unwrap_or_default();
        let needs = self.needs(&snapshot, &role, &env);
        let launch = Launch {
            role: Some(role.clone()),
            task: task.map(|task| task.id.clone()),
            argv: self.command.clone(),
            folder: worktree.path.clone(),
            env: env.into_iter().collect(),
            sandbox: snapshot.config.sandbox_of(&role),
            access: Access::Role,
            state: needs.state,
            variables: needs.variables,
            hosts: needs.hosts,
        };
        if std::io::stdin().is_terminal() {
            let (path, branch) = (worktree.path.display(), &worktree.branch);
            call.remark(&say!(
                call.language,
                "{role} works in {path}, on {branch}",
                "{role} 在 {path} 工作，分支为 {branch}"
            ));
        }
        let exit = lending_terminal(|| {
            let before = CheckoutMonitor::start(&project);
            let tree = process::launch_attached(&project, &snapshot, launch)?;
            tree.notes.iter().for_each(|note| call.warn(note.get(call.language)));
            if tree.is_sandboxed {
                // A sandbox is not suspended with us, and would go on reading the terminal.
                let _ = signal_hook::flag::register(SIGTSTP, Arc::default());
            }
            let stray = (!tree.is_sandboxed).then_some(before);
            let exit = tree.wait();
            let looked = stray.into_iter().try_for_each(|mut stray| stray.check(&project, &role));
            // A board that cannot be read must not hide that the run was stopped.
            if exit.was_stopped { Ok(exit) } else { looked.map(|()| exit) }
        })?;
        exit.publish_error.map_or(Ok(()), Err)?;
        if exit.was_stopped {
            let cause = phrase!(
                "{role} was stopped; its work is in {}",
                "{role} 已被停止，工作保留在 {}",
                worktree.path.display()
            );
            return Err(Error::new(ErrorKind::Stopped, cause));
        }
        Ok(exit.code.and_then(|code| code.try_into().ok()).unwrap_or(1))
    }

    /// The login of the agent program that the command names, or else of the role's own.
    fn needs(&self, snapshot: &Snapshot, role: &RoleName, env: &BTreeMap<String, String>) -> Needs {
        let inherited = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        let (environment, home) =
            (inherited.chain(env.clone()).collect(), std::env::home_dir().unwrap_or_default());
        let own = snapshot.config.role(role).and_then(RoleConfig::program);
        let programs = [AgentProgram::Command(self.command.clone())].into_iter().chain(own);
        let mut needs = programs.map(|program| agent::needs(&program, &home, &environment));
        needs.find(|needs| !needs.state.is_empty()).unwrap_or_default()
    }

    fn checked_role(&self, call: &Call, snapshot: &Snapshot) -> Result<RoleName> {
        let agent @ Caller::Agent(_) = moves::identify(snapshot, Some(&self.role))? else {
            return Err(Error::refused(phrase!("helmroom does not run the PM", "helmroom 不会运行 PM")));
        };
        if let Some(caller) = call.caller()?.filter(|caller| !caller.is(&self.role)) {
            moves::require_pm(snapshot, Some(&caller), &format!("exec {}", self.role))?;
        }
        moves::check_running(snapshot, &agent).map(|()| agent.name())
    }

    fn workplace<'a>(
        &self,
        call: &Call,
        project: &Project,
        snapshot: &'a Snapshot,
        role: &RoleName,
    ) -> Result<(Worktree, Option<&'a Task>)> {
        if let Some(task) = self.task.as_ref().map(|id| snapshot.task(id)).transpose()? {
            return Ok((Worktree::of_task(project, snapshot, task)?, Some(task)));
        }
        let mut own = snapshot.board.tasks.iter().filter(|task| task.is_owned_by(role));
        if let Some(here) = Worktree::at(project, snapshot, &Repository::containing(call.folder())?.root) {
            let task = own.find(|task| here.is_for(snapshot, task));
            return Ok((here, task));
        }
        match own.find(|task| task.state == State::InProgress) {
            Some(task) => Ok((Worktree::of_task(project, snapshot, task)?, Some(task))),
            None => Ok((Worktree::of_role(project, snapshot, role)?, None)),
        }
    }
}

pub fn lending_terminal<T>(run: impl FnOnce() -> Result<T>) -> Result<T> {
    let modes = termios::tcgetattr(std::io::stdin()).ok();
    // The terminal sends these to the command too, which decides what they mean.
    for signal in [SIGINT, SIGQUIT].into_iter().filter(|_| modes.is_some()) {
        let _ = signal_hook::flag::register(signal, Arc::default());
    }
    let outcome = run();
    // A program that was killed has not put the terminal back.
    let _ = modes.map(|modes| termios::tcsetattr(std::io::stdin(), OptionalActions::Now, &modes));
    outcome
}
