//! Running the team: the supervisor, the planner, and the PM's orders to agents.

use std::collections::BTreeMap;

use super::permission::{allow_running, read_as_pm};
use crate::board::{RoleName, Task, TaskId};
use crate::error::Result;
use crate::language::Language;
use crate::logging::LogFailure;
use crate::phrase::{Phrase, phrase};
use crate::project::{AcceptedSnapshot, Project, Snapshot};
use crate::rules::moves;
use crate::rules::running::Notice;
pub use crate::runtime::supervisor::News;
use crate::runtime::supervisor::{self, Order};
use crate::runtime::{RunHandle, check};
use crate::runtime::{planning, takeover, terminal};
use crate::write;

#[derive(Clone, Copy, PartialEq)]
pub enum RunMode {
    UntilEnded,
    UntilIdle,
    /// This process is the one that [`run_detached`] started.
    Detached,
}

/// What the supervisor left when it ended.
pub struct Remainder {
    pub waits: BTreeMap<TaskId, Phrase>,
    pub notices: Vec<Notice>,
}

pub struct OrderReport {
    pub runs_ended: usize,
    pub summary: Phrase,
}

pub struct Drafted {
    pub snapshot: Snapshot,
    pub tasks: Vec<Task>,
}

/// Supervises the team in this process.
pub fn run(
    project: &Project,
    caller: Option<&RoleName>,
    mode: RunMode,
    language: Language,
    tell: &dyn Fn(News),
) -> Result<Remainder> {
    let supervise = || {
        let snapshot = allow_running(project, caller, "run")?;
        if let Some(caution) = unaccepted_settings(project, &snapshot)? {
            tell(News::Caution(&caution));
        }
        supervisor::supervise(project, &snapshot, mode == RunMode::UntilIdle, language, tell)
    };
    let waits =
        if mode == RunMode::Detached { supervisor::in_own_session(project, supervise) } else { supervise() }?;
    let now = write::read_consistent(project).or_log("read the notices");
    Ok(Remainder {
        waits,
        notices: now.map(|now| now.ledger_state.running.notices.clone()).unwrap_or_default(),
    })
}

/// Starts a supervisor that outlives this process. Returns what the PM should know.
pub fn run_detached(project: &Project, caller: Option<&RoleName>, language: Language) -> Result<Vec<Phrase>> {
    let snapshot = allow_running(project, caller, "run")?;
    let unaccepted = unaccepted_settings(project, &snapshot)?;
    Ok(unaccepted.into_iter().chain(supervisor::start_detached(project, &snapshot, language)?).collect())
}

pub fn running_summary() -> Phrase {
    phrase!("The supervisor is running", "团队已启动")
}

fn unaccepted_settings(project: &Project, accepted: &AcceptedSnapshot) -> Result<Option<Phrase>> {
    Ok((write::read_consistent(project)?.config != accepted.config).then(|| {
        phrase!(
            "helmroom.yaml has changed; the settings that you last accepted stay in force until `helmroom --as pm patrol --accept`",
            "helmroom.yaml 有改动；在 `helmroom --as pm patrol --accept` 之前仍沿用上次确认的设置"
        )
    }))
}

pub fn end_supervisor(project: &Project, caller: Option<&RoleName>) -> Result<OrderReport> {
    read_as_pm(project, caller, "run --end")?;
    let runs_ended = supervisor::give(project, &Order::Quit)?.runs_ended;
    Ok(OrderReport { runs_ended, summary: phrase!("The supervisor has ended", "团队已收工") })
}

pub fn restart(project: &Project, caller: Option<&RoleName>, role: &RoleName) -> Result<OrderReport> {
    let role = moves::identify(&*read_as_pm(project, caller, "restart")?, Some(role))?.name();
    let runs_ended = supervisor::give(project, &Order::Restart(role.clone()))?.runs_ended;
    Ok(OrderReport { runs_ended, summary: phrase!("Restarted {role}", "已重启 {role}") })
}

/// Goes on with an agent's conversation on this process's terminal.
pub fn take_over(
    project: &Project,
    caller: Option<&RoleName>,
    role: &RoleName,
    task: Option<&TaskId>,
) -> Result<()> {
    let snapshot = allow_running(project, caller, "takeover")?;
    let exit = terminal::lending(|| takeover::take_over(project, &snapshot, role, task))?;
    exit.publish_error.or(exit.was_stopped.then(check::stopped)).map_or(Ok(()), Err)
}

/// Has the planner turn a requirement into drafts. `on_start` is called once the planner may start.
pub fn plan(
    project: &Project,
    caller: Option<&RoleName>,
    requirement: &str,
    on_start: impl FnOnce(),
) -> Result<Drafted> {
    let accepted = allow_running(project, caller, "plan")?;
    on_start();
    let ids = planning::plan(project, &accepted, requirement, &RunHandle::default())?;
    let snapshot = write::read_consistent(project)?;
    let tasks = ids.iter().filter_map(|id| snapshot.board.task(id.as_str())).cloned().collect();
    Ok(Drafted { snapshot, tasks })
}
