//! The PM's choice among several boards.

use super::permission::as_pm;
use crate::board::{Board, RepoPath, RoleName};
use crate::config::Config;
use crate::error::Result;
use crate::project::Project;
use crate::write::Receipt;
use crate::write::plan::settings::plan_board;

pub struct Candidate {
    pub path: RepoPath,
    /// This is `None` for a board that cannot be read, which says why once it is chosen.
    pub tasks: Option<usize>,
    /// A folder of task files cannot be a part of a board of several files.
    pub can_be_joined: bool,
}

pub fn candidates(project: &Project) -> Result<Vec<Candidate>> {
    let tree = project.tree()?;
    let (config, _) = Config::read(&*tree)?;
    let candidates = project.locations(&*tree, &config)?.into_iter().map(|location| Candidate {
        tasks: Board::read(&*tree, &location, &config.reading_rules()).ok().map(|board| board.tasks.len()),
        can_be_joined: !location.is_folder(),
        path: location.path,
    });
    Ok(candidates.collect())
}

/// Writes `paths` to the configuration as its `board`. `project` must have them as its chosen board already.
pub fn remember_board(project: &Project, paths: &[RepoPath]) -> Result<Receipt> {
    as_pm(project, Some(&RoleName::pm()), "edit", |snapshot| plan_board(project, snapshot, paths))
}
