//! Runs a command of the user's own under a role's name, sandbox and stop.

use std::collections::BTreeMap;
use std::path::Path;

use signal_hook::consts::SIGTSTP;

use super::permission::allow_exec;
use crate::board::{RepoPath, RoleName, State, Task, TaskId};
use crate::config::{AgentProgram, RoleConfig};
use crate::error::{Error, ErrorKind, Result};
use crate::git::Repository;
use crate::logging::LogFailure;
use crate::phrase::{Phrase, listed, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::{Caller, moves};
use crate::runtime::agent::{self, Needs};
use crate::runtime::fresh_start::start_over_if_due;
use crate::runtime::launch::{Access, Launch};
use crate::runtime::process::{self, Exit};
use crate::runtime::run::checkout_monitor::CheckoutMonitor;
use crate::runtime::site::environment_with;
use crate::runtime::terminal;
use crate::runtime::worktree::{Waiting, Worktree};
use crate::write;

pub struct ExecRequest<'a> {
    pub role: &'a RoleName,
    pub task: Option<&'a TaskId>,
    pub command: &'a [String],
    /// The user is in this folder, which may be a linked worktree to run in.
    pub folder: &'a Path,
}

pub enum ExecNews<'a> {
    Starting(&'a RoleName, &'a Worktree),
    Caution(&'a Phrase),
}

/// Runs the command on this process's terminal, and returns its exit status.
pub fn exec(
    project: &Project,
    caller: Option<&RoleName>,
    request: &ExecRequest,
    tell: &dyn Fn(ExecNews),
) -> Result<u8> {
    let current = write::read_consistent(project)?;
    let role = checked_role(&current, caller, request.role)?;
    let snapshot = allow_exec(project, &current, &role)?;
    let (worktree, task) = workplace(project, &snapshot, &role, request)?;
    if let Some(task) = task.filter(|task| task.owner.is_none() || task.is_owned_by(&role))
        && let Some(news) = start_over_if_due(project, &snapshot, task, &worktree)?
    {
        tell(ExecNews::Caution(&news));
    }
    let env = snapshot.config.role(&role).map(|own| own.env.clone()).unwrap_or_default();
    let needs = needs(&snapshot, &role, request.command, &env);
    let launch = Launch {
        role: Some(role.clone()),
        task: task.map(|task| task.id.clone()),
        argv: request.command.to_vec(),
        folder: worktree.path.clone(),
        env: env.into_iter().collect(),
        sandbox: snapshot.config.sandbox_of(&role),
        access: Access::Role,
        state: needs.state,
        variables: needs.variables,
        hosts: needs.hosts,
        inbound_port: None,
    };
    tell(ExecNews::Starting(&role, &worktree));
    if let Some(place) = snapshot.config.role(&role).and_then(|own| snapshot.config.runs_on_of(own)) {
        tell(ExecNews::Caution(&phrase!(
            "`exec` runs on this machine, although the runs of {role} go to {place}",
            "`exec` 在本机运行，尽管 {role} 的运行位于 {place}"
        )));
    }
    for note in worktree.add_missing_files(project, &snapshot)? {
        tell(ExecNews::Caution(&note));
    }
    let under_review = task.filter(|task| task.state.is_handed_in_or_approved());
    let earlier = under_review.map(|_| worktree.changed_files()).transpose()?;
    let exit = terminal::lending(|| {
        let mut monitor = CheckoutMonitor::start(project);
        let tree = process::launch_attached(project, &snapshot, launch)?;
        for note in &tree.notes {
            tell(ExecNews::Caution(note));
        }
        if tree.is_sandboxed {
            // A sandbox is not suspended with us, and would go on reading the terminal.
            terminal::ignore(SIGTSTP);
            return Ok(tree.wait());
        }
        let exit = tree.wait();
        let looked = monitor.check(project, &role);
        // A board that cannot be read must not hide that the run was stopped.
        if exit.was_stopped { Ok(exit) } else { looked.map(|()| exit) }
    })?;
    if let Some((task, earlier)) = under_review.zip(earlier)
        && let Some(note) =
            set_aside(project, &worktree, &task.id, &earlier).or_log("set aside what exec left").flatten()
    {
        tell(ExecNews::Caution(&note));
    }
    exit_status(exit, &role, &worktree.path)
}

/// Returns what `exec` ends with, after putting back the screen of a program that was killed.
pub(super) fn exit_status(exit: Exit, role: &RoleName, folder: &Path) -> Result<u8> {
    if exit.code.is_none_or(|code| code > 128) {
        terminal::reset_modes();
    }
    if let Some(error) = exit.publish_error {
        return Err(error);
    }
    if exit.was_stopped {
        let cause = phrase!(
            "{role} was stopped; its work is in {}",
            "{role} 已被停止，工作保留在 {}",
            folder.display()
        );
        return Err(Error::new(ErrorKind::Stopped, cause));
    }
    Ok(exit.code.and_then(|code| code.try_into().ok()).unwrap_or(1))
}

/// A command that ran while its task was under review was a look at the work, so its new files are no part of it.
fn set_aside(
    project: &Project,
    worktree: &Worktree,
    id: &TaskId,
    earlier: &[RepoPath],
) -> Result<Option<Phrase>> {
    const NAMED: usize = 6;
    if !project.read_unlocked()?.task(id).is_ok_and(|task| task.state.is_handed_in_or_approved()) {
        return Ok(None);
    }
    let files = worktree.set_aside_new_files(earlier)?;
    let names = listed(files.iter().take(NAMED)) + if files.len() > NAMED { ", …" } else { "" };
    Ok((!files.is_empty()).then(|| {
        phrase!(
            "{id} is handed in, so helmroom will not commit what this left in its worktree: {names}\n`helmroom try {id}` leaves nothing there.",
            "{id} 已提交，helmroom 不会提交这次留在其工作树中的文件：{names}\n`helmroom try {id}` 不会留下任何东西。"
        )
    }))
}

/// Returns what is needed to log in to the agent program that the command names, or else to the role's own.
fn needs(snapshot: &Snapshot, role: &RoleName, command: &[String], env: &BTreeMap<String, String>) -> Needs {
    let (home, environment) = environment_with(env);
    let own = snapshot.config.role(role).and_then(RoleConfig::program);
    let programs = [AgentProgram::Command(command.to_vec())].into_iter().chain(own);
    let mut needs = programs.map(|program| agent::needs(&program, &home, &environment));
    needs.find(|needs| !needs.state.is_empty()).unwrap_or_default()
}

pub(super) fn checked_role(
    snapshot: &Snapshot,
    caller: Option<&RoleName>,
    role: &RoleName,
) -> Result<RoleName> {
    let agent @ Caller::Agent(_) = moves::identify(snapshot, Some(role))? else {
        return Err(Error::refused(phrase!("helmroom does not run the PM", "helmroom 不会运行 PM")));
    };
    if let Some(caller) = caller.filter(|caller| !caller.is(role)) {
        moves::require_pm(snapshot, Some(caller), &format!("exec {role}"))?;
    }
    moves::check_running(snapshot, &agent).map(|()| agent.name())
}

fn workplace<'a>(
    project: &Project,
    snapshot: &'a Snapshot,
    role: &RoleName,
    request: &ExecRequest,
) -> Result<(Worktree, Option<&'a Task>)> {
    if let Some(task) = request.task.map(|id| snapshot.task(id)).transpose()? {
        return Ok((Worktree::of_task(project, snapshot, task, Waiting::Briefly)?, Some(task)));
    }
    let mut own = snapshot.board.tasks.iter().filter(|task| task.is_owned_by(role));
    if let Some(here) = Worktree::at(project, snapshot, &Repository::containing(request.folder)?.root) {
        let task = own.find(|task| here.is_for(snapshot, task));
        let held = snapshot.board.tasks.iter().find(|task| here.is_for(snapshot, task));
        return Ok((here.occupy(held.map(|task| &task.id))?, task));
    }
    match own.find(|task| task.state == State::InProgress) {
        Some(task) => Ok((Worktree::of_task(project, snapshot, task, Waiting::Briefly)?, Some(task))),
        None => Ok((Worktree::of_role(project, snapshot, role)?, None)),
    }
}
