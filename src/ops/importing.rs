//! Brings a forge's open issues onto the board.

use super::permission::{allow_running, as_pm};
use crate::board::RoleName;
use crate::error::Result;
use crate::forge;
use crate::project::Project;
use crate::write::Receipt;
use crate::write::plan::import::plan_import;

/// Adds a draft for each open issue, or each with this label, that is not on the board yet.
pub fn import(project: &Project, caller: Option<&RoleName>, label: Option<&str>) -> Result<Receipt> {
    let accepted = allow_running(project, caller, "import")?;
    let issues = forge::connect(project, &accepted.config)?.open_issues(label)?;
    as_pm(project, caller, "import", |snapshot| plan_import(project, snapshot, &issues))
}
