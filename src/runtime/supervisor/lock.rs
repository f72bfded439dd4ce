//! Keeps a repository to one supervisor, even if `.git/helmroom` is deleted under it.

use std::fs::File;
use std::sync::mpsc::Sender;

use super::{Wake, orders};
use crate::error::{AboutFile, Error, Result};
use crate::phrase::phrase;
use crate::project::Project;
use crate::store::{PROBE_TIME, lock_within};

pub struct SupervisorLock {
    /// This lock is on the git directory itself, which nobody deletes to start afresh.
    _repository: File,
    /// Other processes look at this lock in the store, and released supervisors know no other.
    advertised: Option<File>,
    project: Project,
}

impl Drop for SupervisorLock {
    /// The socket may be in a temporary folder, which nobody else would remove.
    fn drop(&mut self) {
        orders::close(&self.project);
    }
}

impl SupervisorLock {
    pub fn take(project: &Project) -> Result<Self> {
        let git_dir = &project.repository.common_dir;
        let repository = File::open(git_dir).about(git_dir)?;
        if !lock_within(&repository, PROBE_TIME).about(git_dir)? {
            return Err(running_already());
        }
        let advertised = project.journal().take_supervision()?.ok_or_else(running_already)?;
        Ok(Self { _repository: repository, advertised: Some(advertised), project: project.clone() })
    }

    /// Lets other processes find the supervisor again if the store was deleted. Returns whether it was.
    pub fn renew(&mut self, project: &Project, wakes: &Sender<Wake>) -> Result<bool> {
        if orders::socket(project).exists() && project.journal().supervision().is_some() {
            return Ok(false);
        }
        self.advertised = None;
        self.advertised = project.journal().take_supervision()?;
        orders::listen(project, wakes.clone()).map(|()| true)
    }
}

fn running_already() -> Error {
    Error::refused(phrase!("the team is running already", "团队已在运行"))
        .hint(phrase!("`helmroom --as pm run --end` ends it.", "`helmroom --as pm run --end` 可结束它。"))
}
