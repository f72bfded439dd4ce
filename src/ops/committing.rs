//! Commits the changes that are in the files. Anyone may, since each was checked when it was written.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::error::Result;
use crate::git::Deadline;
use crate::project::Project;
use crate::write::{self, CommitOutcome, Receipt};
pub use crate::write::{commit, commit_all};

const COMMIT_TIMEOUT: Duration = Duration::from_secs(120);
const WHILE_GIT_IS_BUSY: Duration = Duration::from_millis(200);

/// Commits for a front end that stays open, and so can wait until git is free.
///
/// Its methods return `None` once it is closed. What is left then goes to a process of its own.
#[derive(Clone)]
pub struct WaitingCommitter {
    project: Project,
    is_closed: Arc<AtomicBool>,
}

impl WaitingCommitter {
    pub fn new(project: &Project) -> Self {
        Self { project: project.clone(), is_closed: Arc::default() }
    }

    pub fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
    }

    pub fn commit(&self, receipt: &Receipt) -> Option<CommitOutcome> {
        let is_done = |outcome: &CommitOutcome| matches!(outcome, CommitOutcome::Committed(_));
        self.once_git_is_free(|deadline| write::commit_by(&self.project, receipt, deadline), is_done)
    }

    pub fn commit_all(&self) -> Option<Result<()>> {
        self.once_git_is_free(|deadline| write::commit_all_by(&self.project, deadline), Result::is_ok)
    }

    fn once_git_is_free<T>(
        &self,
        commit: impl FnOnce(&Deadline) -> T,
        is_done: impl Fn(&T) -> bool,
    ) -> Option<T> {
        let is_closed = || self.is_closed.load(Ordering::Relaxed);
        while write::is_git_busy(&self.project) && !is_closed() {
            std::thread::sleep(WHILE_GIT_IS_BUSY);
        }
        let deadline = Deadline::after(COMMIT_TIMEOUT).or_when(self.is_closed.clone());
        let outcome =
            (!is_closed()).then(|| commit(&deadline)).filter(|outcome| is_done(outcome) || !is_closed());
        if outcome.is_none() {
            write::commit_in_background(&self.project);
        }
        outcome
    }
}
