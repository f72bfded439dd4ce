//! The PM goes on with an agent's conversation by hand, in its worktree and under its role.

use super::agent;
use super::launch::Access;
use super::process::{self, Exit};
use super::site::{AgentFolders, AgentSettings};
use super::supervisor::{self, Order};
use super::worktree::Worktree;
use crate::board::{RoleName, TaskId};
use crate::error::{AboutFile, Error, Result};
use crate::phrase::phrase;
use crate::project::{AcceptedSnapshot, Project};
use crate::rules::Duty;
use crate::store::journal::Placement;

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
    if let Some(Placement::At(location)) = &run.placement {
        return Err(Error::refused(phrase!(
            "the conversation of {name} is on {location}, and cannot be taken over from here",
            "{name} 的对话在 {location} 上，无法从本机接管"
        ))
        .hint(phrase!(
            "`helmroom tell {name}` sends it a message. Once it has ended, its work is in the worktree on this machine.",
            "可用 `helmroom tell {name}` 给它发消息。它结束之后，其工作就在本机的工作树中。"
        )));
    }
    let role = &role
        .with_each_program()
        .find(|one| one.fallback_in_use == run.fallback)
        .ok_or_else(no_conversation)?;
    let scratch = tempfile::tempdir().about(&std::env::temp_dir())?;
    let access = match run.duty {
        Duty::Implementer => Access::Role,
        Duty::Integrator => Access::Integrate,
        Duty::Planner | Duty::Verifier | Duty::Coordinator => Access::Scratch,
    };
    let mut settings = AgentSettings::of(project, snapshot, role, run.task.as_ref(), access)?;
    settings.model.clone_from(&run.model);
    let folders = AgentFolders { worktree: &run.worktree, scratch: scratch.path() };
    let server = settings.server_on_board(project, snapshot);
    let assignment = settings.assignment(&project.repository, folders, server, String::new())?;
    let session = run.session.as_deref().ok_or_else(no_conversation)?;
    let invocation = agent::resumption(&assignment, session)?.ok_or_else(no_conversation)?;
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
    Ok(process::launch_attached(project, snapshot, settings.launch(folders, invocation))?.wait())
}
