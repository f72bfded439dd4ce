//! The branch that the main checkout was on when the team began its present work.

use serde::{Deserialize, Serialize};

use super::{Store, StoreFile, load_if_there, save};
use crate::error::Result;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TeamBranch {
    pub name: String,
    /// This was `target:` in the configuration then.
    pub configured_target: Option<String>,
}

impl Store {
    pub fn team_branch(&self) -> Option<TeamBranch> {
        load_if_there(&self.file(StoreFile::TeamBranch))
    }

    pub fn save_team_branch(&self, branch: &TeamBranch) -> Result<()> {
        save(&self.file(StoreFile::TeamBranch), branch)
    }
}
