//! The PM goes on with an agent's conversation by hand, in its worktree and under its role.

use super::agent;
use super::launch::Access;
use super::process::{self, Exit};
use super::run::AgentStart;
use super::supervisor::{self, Order};
use super::worktree::Worktree;
use crate::board::{RoleName, TaskId};
use crate::error::{AboutFile, Error, Result};
use crate::phrase::phrase;
use crate::project::{AcceptedSnapshot, Project};
use crate::rules::Duty;

/// Continues an agent's conversation on this terminal. The supervisor leaves the task alone until this
/// returns.
pub fn take_over(
    project: &Project,
    snapshot: &AcceptedSnapshot,
    name: &RoleName,
    task: Option<&TaskId>,
) -> Result<Exit> {
    let runs = project.journal().runs();
    let latest = runs.iter().rfind(|run| {
        run.role.is(name)
            && run.session.is_some()
            && task.is_none_or(|task| run.task.as_ref().is_some_and(|its| its.is(task.as_str())))
    });
    let no_conversation = || {
        Error::failed(phrase!("{name} has no conversation that can be taken over", "{name} 没有可接管的对话"))
            .hint(phrase!(
                "`helmroom exec {name} -- COMMAND` starts anything in its place.",
                "`helmroom exec {name} -- 命令` 可以它的身份启动任何程序。"
            ))
    };
    let role = snapshot.config.role(name).filter(|role| role.program().is_some());
    let (run, role) = latest.zip(role).ok_or_else(no_conversation)?;
    let role = &role
        .with_each_program()
        .find(|one| one.fallback_in_use == run.fallback)
        .ok_or_else(no_conversation)?;
    let scratch = tempfile::tempdir().about(&std::env::temp_dir())?;
    let start = AgentStart {
        project,
        snapshot,
        role,
        task: run.task.as_ref(),
        model: run.model.clone(),
        folder: &run.worktree,
        access: match run.duty {
            Duty::Implementer => Access::Role,
            Duty::Integrator => Access::Integrate,
            Duty::Planner | Duty::Verifier | Duty::Coordinator => Access::Scratch,
        },
        scratch: scratch.path(),
    };
    let session = run.session.as_deref().ok_or_else(no_conversation)?;
    let invocation =
        agent::resumption(&start.assignment(String::new())?, session)?.ok_or_else(no_conversation)?;
    let is_supervised = project.journal().supervision().is_some();
    let order = run
        .task
        .clone()
        .filter(|_| is_supervised)
        .map(|task| supervisor::give(project, &Order::TakeOver(task)))
        .transpose()?;
    // The order ends the agent. From then on the worktree's lock holds the task, whichever supervisor runs.
    let _worktree = Worktree::at(project, snapshot, &run.worktree)
        .map(|worktree| worktree.occupy(run.task.as_ref()))
        .transpose()?;
    drop(order);
    Ok(process::launch_attached(project, snapshot, start.launch(invocation))?.wait())
}
