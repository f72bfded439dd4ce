//! Opens helmroom's commands in tmux panes of their own, so that the control room keeps its stop key.

use std::fs::File;
use std::process::Command;
use std::time::Duration;

use super::EditorCopy;
use super::background::{BackgroundCommand, BackgroundCommands, Report};
use crate::board::{RoleName, TaskId};
use crate::error::{AboutFile, Error, Result};
use crate::logging::LogFailure;
use crate::phrase::phrase;
use crate::runtime::interactive::new_pane;
use crate::runtime::process;
use crate::store;

/// An editor or a shell is open for a while, and makes do with half of this height.
const MIN_HEIGHT_FOR_TWO_ROWS: u16 = 20;
const WHILE_STARTING: Duration = Duration::from_millis(20);

impl BackgroundCommands {
    pub fn take_over_in_tmux(&self, role: &RoleName, task: Option<&TaskId>) -> Result<Report> {
        let mut helmroom = self.helmroom(&["takeover", "--", role.as_str()])?;
        new_pane::open_window(helmroom.args(task.map(TaskId::as_str)), self.language)
            .map(|_| Report::default())
    }

    pub fn try_in_tmux(&self, task: &TaskId) -> Result<Report> {
        new_pane::open_beside(
            &self.helmroom(&["try", task.as_str()])?,
            MIN_HEIGHT_FOR_TWO_ROWS,
            self.language,
        )
        .map(|_| Report::default())
    }

    /// Returns once the edit has ended, or `None` at once if tmux opens no pane. The pane's own helmroom applies
    /// the edit, so the control room may quit meanwhile.
    pub fn edit_in_tmux(&self, copy: &EditorCopy) -> Option<Result<Report>> {
        let open = || {
            let (helmroom, answer) = self.prepare(&BackgroundCommand::Edit(copy.clone()))?;
            let lock = File::open(answer.path()).about(answer.path())?;
            new_pane::open_beside(&helmroom, MIN_HEIGHT_FOR_TWO_ROWS, self.language)
                .map(|pane| (pane, answer, lock))
        };
        let (pane, answer, lock) = open().or_log("open the editor in tmux")?;
        // The command locks its answer as it starts, and holds the lock until it has ended.
        while pane.is_open() && lock.try_lock().is_ok() {
            lock.unlock().or_log("unlock an answer");
            std::thread::sleep(WHILE_STARTING);
        }
        let answered = lock.lock().about(answer.path()).and_then(|()| store::load(answer.path()));
        Some(answered.unwrap_or_else(|cause| {
            let closed = phrase!("the editor's pane was closed", "编辑器所在的窗格已关闭");
            Err(copy.kept(Error::failed(closed).caused_by(cause)))
        }))
    }

    pub(super) fn helmroom(&self, arguments: &[&str]) -> Result<Command> {
        let mut helmroom = process::as_pm(&self.project, &self.board, self.language)?;
        helmroom.args(arguments);
        Ok(helmroom)
    }
}
