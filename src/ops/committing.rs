//! Commits the changes that are in the files. Anyone may, since each was checked when it was written.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT};
use signal_hook::flag;

use super::background::{BackgroundCommand, BackgroundCommands};
use crate::error::{Error, Result};
use crate::git::Deadline;
use crate::logging::LogFailure;
use crate::phrase::{Phrase, phrase};
use crate::project::Project;
use crate::runtime::terminal;
pub use crate::write::commit;
use crate::write::{self, CommitOutcome, Receipt};

const COMMIT_TIMEOUT: Duration = Duration::from_secs(120);
const WHILE_GIT_IS_BUSY: Duration = Duration::from_millis(200);

/// Commits all that waits, and says how many changes that was. With `wait`, it outlasts a busy git.
pub fn commit_all(project: &Project, wait: bool) -> Result<usize> {
    let count = write::commit_all(project, wait)?;
    // `git commit` cannot take these edits. A stop's commit waits, and must not depend on a readable board.
    if !wait && project.is_board_apart() {
        write::commit_hand_edits(project)?;
    }
    Ok(count)
}

/// Commits as the last step of a command. From here on, the process outlasts a closed terminal and one
/// Ctrl-C, so that a commit whose hooks are running is finished.
pub fn commit_before_exit(project: &Project, receipt: &Receipt) -> CommitOutcome {
    let is_interrupted = Arc::new(AtomicBool::new(false));
    terminal::ignore(SIGHUP);
    flag::register_conditional_default(SIGINT, is_interrupted.clone())
        .and_then(|_| flag::register(SIGINT, is_interrupted.clone()))
        .or_log("put off Ctrl-C until the commit is made");
    let outcome = commit(project, receipt);
    // Ctrl-C also reaches the git commands that were running.
    if matches!(outcome, CommitOutcome::Waiting(_)) && is_interrupted.load(Ordering::Relaxed) {
        write::commit_in_background(project);
    }
    outcome
}

/// Commits for a front end that stays open, and so can wait until git is free.
///
/// Another process makes each commit, so that the front end can end at any moment.
#[derive(Clone)]
pub struct WaitingCommitter(pub BackgroundCommands);

impl WaitingCommitter {
    pub fn commit(&self, receipt: &Receipt) -> CommitOutcome {
        write::commit_outcome(&self.0.project, receipt, self.commit_all())
    }

    pub fn commit_all(&self) -> Result<()> {
        let project = &self.0.project;
        while !project.store.outbox().waiting().is_empty() {
            if write::commit_obstacle(project).is_none() {
                return self.0.run(&BackgroundCommand::Commit).map(drop);
            }
            std::thread::sleep(WHILE_GIT_IS_BUSY);
        }
        Ok(())
    }

    /// Leaves the changes that still wait to a process that outlasts the front end.
    pub fn hand_over(&self) {
        write::commit_in_background(&self.0.project);
    }
}

/// Does the work of [`BackgroundCommand::Commit`].
pub(super) fn commit_waiting(project: &Project) -> Result<()> {
    write::commit_all_by(project, &Deadline::after(COMMIT_TIMEOUT))
}

/// Returns a change's summary with its commit, or says why the commit has to wait.
pub fn describe_commit(outcome: &CommitOutcome, summary: Phrase) -> Result<Phrase> {
    match outcome {
        CommitOutcome::Committed(commit) => {
            Ok(Phrase::from_fn(|language| format!("{} · {}", summary.get(language), commit.short())))
        }
        CommitOutcome::NothingToCommit => Ok(summary),
        CommitOutcome::Waiting(cause) => Err(Error::failed(cause.cause.clone()).hint(phrase!(
            "The change is in the file, and is committed later.",
            "改动已写入文件，稍后提交。"
        ))),
    }
}
