//! The board: whether it was read, its problems, and patrol's alerts.

use super::{Diagnosis, Health};
use crate::error::describe_problem;
use crate::phrase::{Phrase, phrase};
use crate::project::Snapshot;

pub fn examine(snapshot: &Snapshot) -> Vec<Diagnosis> {
    let (path, tasks, roles) =
        (&snapshot.board.location.path, snapshot.board.tasks.len(), snapshot.team.agents().count());
    let read = Diagnosis::new(
        "board",
        Health::Ok,
        phrase!("{path}; tasks: {tasks}; roles: {roles}", "{path}；任务 {tasks} 个；角色 {roles} 个"),
    );
    let warning = |message: Phrase, fix: Phrase| Diagnosis::warning("board", message, fix);
    let problems = snapshot.board.problems.iter().map(|problem| {
        warning(describe_problem(problem), phrase!("Correct {}.", "请修改 {}。", problem.place))
    });
    let settle = phrase!(
        "`helmroom --as pm patrol` with --accept or --revert settles it.",
        "用 `helmroom --as pm patrol` 加 --accept 或 --revert 处理。"
    );
    let alerts = snapshot.alerts.iter().map(|alert| warning(alert.describe(), settle.clone()));
    [read].into_iter().chain(problems).chain(alerts).collect()
}
