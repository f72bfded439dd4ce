//! The board's own branch.

use std::path::Path;
use std::time::Duration;

use super::{change_setting, commit_before_exit};
use crate::board::RoleName;
use crate::config::SettingChange;
use crate::error::{Error, Result};
use crate::logging::LogFailure;
use crate::phrase::{Phrase, phrase};
use crate::project::Project;
use crate::write::{self, CommitOutcome, Occasion, Receipt};

/// The command may be a stop, which nothing may hold up.
const OPENING_TIMEOUT: Duration = Duration::from_millis(100);

/// Opens a project whose board has its files in the checkout, also in a fresh clone.
pub fn open_project(folder: &Path, board: Option<&Path>) -> Result<Project> {
    let project = Project::open(folder, board)?;
    write::restore_board(&project, Occasion::Reading, OPENING_TIMEOUT).or_log("restore the board's files");
    Ok(project)
}

/// Moves the board to a branch of its own, or without a name back to the checkout's.
pub fn move_board(
    project: &Project,
    caller: Option<&RoleName>,
    name: Option<&str>,
) -> Result<(Receipt, CommitOutcome)> {
    let notices = || Ok::<_, Error>(write::read_consistent(project)?.ledger_state.running.notices.clone());
    let earlier = notices()?;
    let receipt = change_setting(project, caller, &SettingChange::BoardBranch(name.map(str::to_owned)))?;
    let mut outcome = commit_before_exit(project, &receipt);
    if matches!(outcome, CommitOutcome::Waiting(_)) {
        return Ok((receipt, outcome));
    }
    write::commit_hand_edits(project)?;
    if let Some(commit) = write::complete_move(project)? {
        outcome = CommitOutcome::Committed(commit);
    }
    let mut lines = vec![match name {
        None => phrase!("The board's commits go to the checkout's branch", "任务板的提交写入当前检出的分支"),
        Some(name) if project.may_commit_to_checkout() => {
            phrase!("The board's commits go to {name}", "任务板的提交写入 {name}")
        }
        Some(name) => phrase!(
            "The board's commits go to {name}. To take old copies off the target, run this on a new branch and open a pull request",
            "任务板的提交写入 {name}。若要从目标分支移除旧副本，请在新分支上再运行一次并发起拉取请求"
        ),
    }];
    lines.extend(notices()?.into_iter().filter(|notice| !earlier.contains(notice)).map(|notice| notice.text));
    let summary = Phrase::joined(&lines, ". ", "。");
    Ok((Receipt { summary, ..receipt }, outcome))
}
