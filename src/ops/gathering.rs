//! Gathering a task's evidence at the PM's request.

use super::permission::{allow_running, read_as_pm};
use crate::board::{RoleName, TaskId};
use crate::error::{Error, Result};
use crate::evidence::Evidence;
use crate::phrase::{Phrase, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::{criterion, moves};
use crate::runtime::RunHandle;
use crate::runtime::evidence::{Extent, Gathering};
use crate::write;

/// Runs all of it afresh. `allowed` holds the commands of criteria that the PM has been shown and says yes to.
pub fn gather_evidence(
    project: &Project,
    caller: Option<&RoleName>,
    id: &TaskId,
    allowed: &[String],
    announce: &dyn Fn(Phrase),
) -> Result<Evidence> {
    let snapshot = read_as_pm(project, caller, "evidence")?;
    moves::check_team_running(&snapshot)?;
    allow_commands(project, &snapshot, id, allowed)?;
    let snapshot = allow_running(project, caller, "evidence")?;
    let (task, handle) = (snapshot.task(id)?, &RunHandle::default());
    Gathering { project, snapshot: &snapshot, task, handle, announce }.run(Extent::All)?;
    super::evidence(project, &write::read_consistent(project)?, id)
}

/// A command that the task no longer has is refused, since the yes was for a text that has changed.
fn allow_commands(project: &Project, snapshot: &Snapshot, id: &TaskId, commands: &[String]) -> Result<()> {
    let (task, mut facts) = (snapshot.task(id)?, Vec::new());
    for command in commands {
        let texts = task.criteria.iter().map(|criterion| criterion.text.as_str());
        let consents =
            criterion::allowing(&task.id, texts.filter(|text| criterion::command_of(text) == Some(command)));
        if consents.is_empty() {
            let cause =
                phrase!("no criterion of {id} runs `{command}`", "{id} 没有运行 `{command}` 的验收标准");
            return Err(Error::refused(cause).hint(phrase!(
                "`helmroom show {id}` has its criteria.",
                "`helmroom show {id}` 可查看它的验收标准。"
            )));
        }
        facts.extend(consents);
    }
    write::observe_all(project, snapshot, facts)
}
