//! Trying a task: starting its preview or a shell, and the keys of the preview's pane.

use super::{App, Dialog};
use crate::board::{State, TaskId};
use crate::error::{ErrorKind, Result};
use crate::ops::background::BackgroundCommand;
use crate::ops::{PreviewEnding, PreviewNews};
use crate::phrase::phrase;
use crate::runtime::RunHandle;
use crate::tui::actions::Action;
use crate::tui::message::{Effect, Job};
use crate::tui::state::preview::{Preview, PreviewPhase, PreviewStatus};
use crate::tui::state::step_within;

impl App {
    /// Returns `None` unless this control room has a preview of the task under way.
    pub fn preview_status(&self, task: &TaskId) -> Option<PreviewStatus> {
        self.preview.as_ref().filter(|preview| preview.task == *task)?.status()
    }

    pub(super) fn can_be_tried(&self) -> bool {
        !self.snapshot.is_team_stopped()
            && self
                .task()
                .is_some_and(|task| !matches!(task.state, State::Draft | State::Ready | State::Cancelled))
    }

    pub(super) fn try_task(&mut self, task: TaskId) {
        if self.preview_status(&task).is_some_and(|status| status != PreviewStatus::Ending) {
            self.dialog = Some(Dialog::Preview);
        } else {
            self.send_on(BackgroundCommand::Try(task));
        }
    }

    /// One task is tried at a time, so a new preview ends the one before.
    pub(super) fn begin_trying(&mut self, task: TaskId) {
        if self.snapshot.config.preview.is_none() {
            return self.effects.push(if self.is_in_tmux {
                Effect::Work(Job::TryInTmux(task))
            } else {
                Effect::Lend(BackgroundCommand::Try(task))
            });
        }
        self.end_preview();
        let preview = Preview::new(task.clone());
        self.work(Job::Preview(task, preview.handle.clone()));
        (self.preview, self.dialog) = (Some(preview), Some(Dialog::Preview));
    }

    fn end_preview(&mut self) {
        if let Some(preview) = self.preview.as_mut().filter(|preview| preview.status().is_some()) {
            preview.phase = PreviewPhase::Live(PreviewStatus::Ending);
            self.effects.push(Effect::Work(Job::EndPreview(preview.handle.clone())));
        }
    }

    pub(super) fn take_preview_news(&mut self, handle: &RunHandle, news: PreviewNews) {
        if let Some(preview) = self.preview.as_mut().filter(|preview| preview.handle.is(handle)) {
            preview.take(news);
        }
    }

    /// While the pane is hidden, only an end that the PM did not cause is news.
    pub(super) fn take_preview_ending(&mut self, handle: &RunHandle, ending: Result<PreviewEnding>) {
        let Some(preview) = self.preview.as_mut().filter(|preview| preview.handle.is(handle)) else { return };
        preview.phase = ending.clone().map_or_else(PreviewPhase::Failed, PreviewPhase::Ended);
        let task = preview.task.clone();
        match ending {
            _ if matches!(self.dialog, Some(Dialog::Preview)) => {}
            Ok(ending @ PreviewEnding::NewCommits) => self.tell(ending.describe(&task)),
            Err(error) if error.kind != ErrorKind::Stopped => self.fail(error),
            _ => {}
        }
    }

    pub(super) fn act_on_preview(&mut self, action: Action) {
        let Some(preview) = &self.preview else { return self.dialog = None };
        let (task, address, is_live) = (preview.task.clone(), preview.address(), preview.status().is_some());
        match (action, address) {
            (Action::Open, Some(address)) => {
                self.tell(phrase!("Opening the web page", "正在打开网页"));
                self.work(Job::OpenAddress(address));
            }
            (Action::Try, _) if is_live => {
                self.end_preview();
                self.dialog = None;
            }
            (Action::Try, _) => self.try_task(task),
            (Action::Back | Action::Quit, _) => self.dialog = None,
            (Action::Approve | Action::Reject | Action::Diff | Action::Pictures, _)
                if self.task_id().as_ref() == Some(&task) =>
            {
                self.dialog = None;
                self.act(action);
            }
            _ if let Some(steps) = self.vertical_steps(action) => self.scroll_preview(steps),
            _ => {}
        }
    }

    pub(super) fn scroll_preview(&mut self, by: isize) {
        if let Some(preview) = &mut self.preview {
            preview.lines_back =
                step_within(preview.lines_back, by.saturating_neg(), self.layout.max_scroll + 1);
        }
    }
}
