//! The PM goes on with an agent's conversation by hand, in its worktree and under its role.

use super::launch::{Access, Launch};
use super::process::{self, Exit};
use super::supervisor::{self, Order};
use super::worktree::Worktree;
use super::{agent, run};
use crate::board::{RoleName, TaskId};
use crate::error::{Error, Result};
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
    let role = snapshot.config.role(name).and_then(|role| role.program().zip(Some(role)));
    let resumable = latest.zip(role).and_then(|(run, (program, role))| {
        Some((run, agent::takeover(&program, run.session.as_ref()?)?, program, role))
    });
    let (run, argv, program, role) = resumable.ok_or_else(|| {
        Error::failed(phrase!("{name} has no conversation that can be taken over", "{name} 没有可接管的对话"))
            .hint(phrase!(
                "`helmroom exec {name} -- COMMAND` starts anything in its place.",
                "`helmroom exec {name} -- 命令` 可以它的身份启动任何程序。"
            ))
    })?;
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
    let (home, environment) = run::role_environment(role);
    let needs = agent::needs(&program, &home, &environment);
    let launch = Launch {
        role: Some(run.role.clone()),
        task: run.task.clone(),
        argv,
        folder: run.worktree.clone(),
        env: role.env.clone().into_iter().collect(),
        sandbox: snapshot.config.sandbox_of(name),
        access: match run.duty {
            Duty::Implementer => Access::Role,
            Duty::Integrator => Access::Integrate,
            Duty::Planner | Duty::Verifier | Duty::Coordinator => Access::Scratch,
        },
        state: needs.state,
        variables: needs.variables,
        hosts: needs.hosts,
    };
    Ok(process::launch_attached(project, snapshot, launch)?.wait())
}
