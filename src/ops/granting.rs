//! Lifting the restrictions of the sandbox that a task has failed on.

use super::permission::as_pm_on_task;
use crate::board::{RoleName, TaskId};
use crate::error::{Error, Result};
use crate::phrase::phrase;
use crate::project::Project;
use crate::rules::restriction::{Grant, Restriction};
use crate::runtime::restriction::{self, Remedies};
use crate::write::Receipt;
use crate::write::plan::running::Retry;

/// Grants what the task's last try lacked, and retries it. If that is not exactly `shown`, nothing is granted.
pub fn retry_with_grants(
    project: &Project,
    caller: Option<&RoleName>,
    id: &TaskId,
    retry: &Retry,
    shown: Option<&[Grant]>,
) -> Result<Receipt> {
    as_pm_on_task(project, caller, id, "retry", |planner| {
        let (snapshot, task) = (planner.snapshot.with_accepted_config()?, planner.task);
        let runs = project.journal().ended_runs();
        let offered = restriction::unresolved(&snapshot, task, runs.iter());
        // The run chose these paths, and the files may have changed since it ended.
        let remedies = Remedies { project, snapshot: &snapshot, task: Some(task) };
        let current: Vec<Restriction> = offered.iter().map(|one| remedies.reconsidered(one)).collect();
        let grants = Grant::all_for(&current);
        if grants.is_empty() {
            let none = || {
                phrase!("{id} has met no restriction that could be granted", "{id} 没有遇到可以授权的限制")
            };
            return Err(Error::refused(current.iter().find_map(Restriction::withheld).unwrap_or_else(none)));
        }
        if grants != Grant::all_for(&offered) || shown.is_some_and(|shown| shown != grants) {
            return Err(Error::refused(phrase!(
                "what {id} needs has changed since the grant was offered",
                "提出授权之后，{id} 所需的内容有了变化"
            ))
            .hint(phrase!("Retry it without a grant.", "请不带授权重试。")));
        }
        planner.retry_with_grants(retry, &grants)
    })
}
