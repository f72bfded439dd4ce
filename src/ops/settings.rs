//! The PM's changes to the roles and to the project's commands.

use super::permission::as_pm;
use crate::board::RoleName;
use crate::config::SettingChange;
use crate::error::Result;
use crate::project::Project;
use crate::write::Receipt;
use crate::write::plan::settings::plan_setting;

/// The change is the PM's own, so it counts at once and waits for no acceptance.
pub fn change_setting(
    project: &Project,
    caller: Option<&RoleName>,
    change: &SettingChange,
) -> Result<Receipt> {
    as_pm(project, caller, "edit", |snapshot| plan_setting(project, snapshot, change))
}
