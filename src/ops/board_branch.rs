//! The board's own branch.

use std::path::Path;
use std::time::Duration;

use crate::error::Result;
use crate::logging::LogFailure;
use crate::project::Project;
use crate::write::{self, Occasion};

/// The command may be a stop, which nothing may hold up.
const OPENING_TIMEOUT: Duration = Duration::from_millis(100);

/// Opens a project whose board has its files in the checkout, also in a fresh clone.
pub fn open_project(folder: &Path, board: Option<&Path>) -> Result<Project> {
    let project = Project::open(folder, board)?;
    write::restore_board(&project, Occasion::Reading, OPENING_TIMEOUT).or_log("restore the board's files");
    Ok(project)
}
