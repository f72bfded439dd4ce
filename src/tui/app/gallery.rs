//! Showing a task's pictures.

use super::{App, Dialog};
use crate::board::TaskId;
use crate::error::Result;
use crate::evidence::Pictures;
use crate::phrase::phrase;
use crate::tui::actions::Action;
use crate::tui::message::{Effect, Job};
use crate::tui::state::gallery::{Fitted, Fitting, Gallery};
use crate::tui::state::step_within;

impl App {
    pub(super) fn open_gallery(&mut self, task: TaskId) {
        self.dialog = Some(Dialog::Gallery(Gallery::new(task)));
        self.reload_gallery();
    }

    pub(super) fn reload_gallery(&mut self) {
        if let Some(Dialog::Gallery(gallery)) = &self.dialog {
            self.work(Job::Pictures(gallery.task.clone(), self.snapshot.clone()));
        }
    }

    pub(super) fn take_pictures(&mut self, task: &TaskId, pictures: Result<Pictures>) {
        if let Some(Dialog::Gallery(gallery)) = &mut self.dialog
            && gallery.task == *task
        {
            gallery.pictures = Some(pictures.unwrap_or_else(|error| Pictures::Failed(error.cause.clone())));
            gallery.cursor = step_within(gallery.cursor, 0, gallery.pages().len());
        }
    }

    /// Only a frame tells how large the pictures may be.
    pub(super) fn fit_pictures(&mut self) {
        let Some(Dialog::Gallery(gallery)) = &mut self.dialog else { return };
        let wanted = self.layout.picture_size.and_then(|size| gallery.fitting(size));
        if wanted != gallery.requested {
            (gallery.requested, gallery.fitted) = (wanted.clone(), None);
            self.effects.extend(wanted.map(|fitting| Effect::Work(Job::Fit(fitting))));
        }
    }

    pub(super) fn take_fitted(&mut self, fitting: &Fitting, fitted: Box<Fitted>) {
        if let Some(Dialog::Gallery(gallery)) = &mut self.dialog
            && gallery.requested.as_ref() == Some(fitting)
        {
            gallery.fitted = Some(fitted);
        }
    }

    pub(super) fn act_on_gallery(&mut self, action: Action) {
        let Some(Dialog::Gallery(gallery)) = &self.dialog else { return };
        let is_selected = self.task_id().as_ref() == Some(&gallery.task);
        match action {
            Action::Open => {
                for file in gallery.page().into_iter().flat_map(|page| page.files()) {
                    self.effects.push(Effect::Work(Job::OpenFile(file.clone())));
                }
                if gallery.page().is_some() {
                    self.tell(phrase!("Opening the pictures", "正在打开截图"));
                }
            }
            Action::Left | Action::Up => self.step(-1),
            Action::Right | Action::Down => self.step(1),
            Action::Back | Action::Quit | Action::Pictures => self.dialog = None,
            // The pictures appear here once they are taken.
            Action::Gather if is_selected => self.act(action),
            Action::Approve | Action::Reject | Action::Diff | Action::Try if is_selected => {
                self.dialog = None;
                self.act(action);
            }
            _ => {}
        }
    }
}
