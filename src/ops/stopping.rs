//! Stopping the team, and letting it go on.

use super::permission::as_pm;
use crate::board::RoleName;
use crate::error::Result;
use crate::logging::LogFailure;
use crate::project::Project;
use crate::runtime;
use crate::runtime::interactive;
use crate::write::Receipt;
use crate::write::plan::running::plan_dismiss;
use crate::write::plan::stop::plan_resume;

/// Stops one role, or the whole team. Any caller may do so.
pub fn stop(project: &Project, caller: Option<&RoleName>, role: Option<&RoleName>) -> Result<Receipt> {
    runtime::stop(project, caller, role)
}

pub fn resume(project: &Project, caller: Option<&RoleName>, role: Option<&RoleName>) -> Result<Receipt> {
    let receipt = as_pm(project, caller, "resume", |snapshot| plan_resume(project, snapshot, role))?;
    interactive::forget_interrupts(project).or_log("forget a stop's interrupts");
    Ok(receipt)
}

/// Removes the notice with this key, and lets the roles go on that it paused.
pub fn dismiss_notice(project: &Project, caller: Option<&RoleName>, key: &str) -> Result<Receipt> {
    as_pm(project, caller, "resume", |_| Ok(plan_dismiss(key)))
}
