//! Finding out whether a run would work, before it is paid for.

use super::permission::allow_running;
use crate::board::RoleName;
use crate::error::Result;
use crate::phrase::Phrase;
use crate::project::Project;
use crate::runtime::doctor::{self, Diagnosis};
pub use crate::runtime::doctor::{examine as doctor, examine_as_place};
use crate::write;

/// Returns the doctor's report, with what came of running the configured commands. `show` gets their output.
pub fn rehearse(
    project: &Project,
    caller: Option<&RoleName>,
    show: &mut dyn FnMut(&str),
) -> Result<Vec<Diagnosis>> {
    let mut found = doctor(Ok(project.clone()));
    // The report says why the files cannot be read, and nothing can be run without them.
    if write::read_consistent(project).is_ok() {
        found.extend(doctor::rehearse(project, &allow_running(project, caller, "doctor --run")?, show)?);
    }
    Ok(found)
}

/// Returns what the PM should know before the first yes to running, and nothing once it has been given.
pub fn cautions_before_first_run(project: &Project) -> Result<Vec<Phrase>> {
    let snapshot = write::read_consistent(project)?;
    if snapshot.ledger_state.running.is_allowed {
        return Ok(Vec::new());
    }
    Ok([doctor::missing_scripts(project, &snapshot.config), doctor::cautions(&snapshot.config)?].concat())
}
