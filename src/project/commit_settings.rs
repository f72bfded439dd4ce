//! The settings of helmroom's own commits. They are read when a commit is made, so that one that a hook
//! refused gets through once they are corrected.

use super::{Checkout, Project};
use crate::config::Config;
use crate::git::{CommitPrefix, Repository};
use crate::logging::LogFailure;

/// A configuration that cannot be read must not hold up a commit, which may be a stop's.
fn present_config(repository: &Repository) -> Config {
    let read = Config::read(&Checkout::new(repository)).or_log("read the settings for commits");
    read.map(|(config, _)| config).unwrap_or_default()
}

pub fn commit_prefix(repository: &Repository) -> CommitPrefix {
    present_config(repository).commit_prefix.unwrap_or_default()
}

impl Project {
    /// Hooks guard the repository, so they are turned off only once the PM has accepted that.
    pub fn runs_commit_hooks(&self) -> bool {
        present_config(&self.repository).runs_commit_hooks()
            || self
                .read_unlocked()
                .and_then(|snapshot| snapshot.with_accepted_config())
                .or_log("read whether commits run hooks")
                .is_none_or(|accepted| accepted.config.runs_commit_hooks())
    }
}
