//! The control room.

use crate::board::Language;
use crate::error::Result;
use crate::project::Project;

pub fn run(project: Project, _language: Language) -> Result<()> {
    project.snapshot().map(drop)
}
