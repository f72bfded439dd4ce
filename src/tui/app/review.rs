//! Opening a diff, keeping it current, and the keys that act on it.

use std::sync::Arc;

use super::{App, Tab};
use crate::board::TaskId;
use crate::error::{Error, Result};
use crate::phrase::phrase;
use crate::store::ReviewDraft;
use crate::tui::actions::Action;
use crate::tui::message::Job;
use crate::tui::state::diff::{Chunk, Colours, Row};
use crate::tui::state::diff_view::{DiffSubject, DiffView, LoadedDiff, is_viewed};

/// This many rows past the screen's edge are coloured ahead, so that scrolling shows no plain text.
const LOOKAHEAD: usize = 60;

impl App {
    /// Returns the diff of the tab that is shown.
    pub fn diff_view(&self) -> Option<&DiffView> {
        match self.tab {
            Tab::Review => self.review.as_ref(),
            Tab::Timeline => self.commit.as_ref(),
            _ => None,
        }
    }

    pub(super) fn diff_view_mut(&mut self) -> Option<&mut DiffView> {
        match self.tab {
            Tab::Review => self.review.as_mut(),
            Tab::Timeline => self.commit.as_mut(),
            _ => None,
        }
    }

    pub fn draft(&self, task: Option<&TaskId>) -> ReviewDraft {
        task.and_then(|task| self.drafts.get(task)).cloned().unwrap_or_default()
    }

    pub(super) fn change_draft(&mut self, task: &TaskId, change: impl FnOnce(&mut ReviewDraft)) {
        let mut draft = self.draft(Some(task));
        change(&mut draft);
        if draft != self.draft(Some(task)) {
            self.drafts.insert(task.clone(), draft.clone());
            self.work(Job::SaveDraft(task.clone(), draft));
        }
    }

    pub(super) fn open_review(&mut self, task: TaskId) {
        self.show_review_of(task);
        self.reload_review();
    }

    /// A review that was open before keeps its scroll position, but its diff is loaded again.
    fn show_review_of(&mut self, task: TaskId) {
        self.note_review_origin();
        self.kanban.select(&self.snapshot.board, &task);
        let subject = DiffSubject::Task(task);
        let kept = self.review.take().filter(|diff_view| diff_view.subject == subject);
        let diff_view = self.review.insert(kept.unwrap_or_else(|| DiffView::new(subject)));
        (diff_view.loaded, diff_view.newer, diff_view.failure) = (None, None, None);
        (self.tab, self.detail) = (Tab::Review, None);
    }

    pub(super) fn reload_review(&mut self) {
        if let Some(diff_view) = &self.review {
            self.work(Job::Load(diff_view.subject.clone(), self.snapshot.clone()));
        }
    }

    pub(super) fn open_commit(&mut self) {
        let Some(entry) = self.timeline.selected() else { return };
        let subject = DiffSubject::Commit(entry.commit.clone());
        self.commit = Some(DiffView::new(subject.clone()));
        self.work(Job::Load(subject, self.snapshot.clone()));
    }

    /// Other commits never replace those that are being read: they wait as `newer`.
    pub(super) fn take_loaded(&mut self, subject: &DiffSubject, loaded: Result<Arc<LoadedDiff>>) {
        let Some(diff_view) = self.diff_view_mut().filter(|diff_view| diff_view.subject == *subject) else {
            return;
        };
        diff_view.failure = loaded.as_ref().err().cloned();
        let Ok(loaded) = loaded else { return };
        if diff_view.loaded.as_ref().is_some_and(|read| read.commits != loaded.commits) {
            diff_view.newer = Some(loaded);
        } else {
            (diff_view.loaded, diff_view.newer) = (Some(loaded), None);
            self.lay_out();
        }
    }

    pub(super) fn take_colours(&mut self, chunk: Chunk, colours: Colours) {
        for diff_view in self.review.iter_mut().chain(&mut self.commit) {
            diff_view.colours.entry(chunk).and_modify(|asked| asked.clone_from(&colours));
        }
    }

    pub(super) fn show_unseen(&mut self, task: TaskId, loaded: Arc<LoadedDiff>) {
        let key = self.keymap.label(Action::Approve);
        if self.shown.get(&task).is_some_and(|shown| *shown != loaded.commits) {
            let cause = phrase!(
                "Not approved: {task} changed after you read it",
                "未通过：{task} 在你审阅之后又有改动"
            );
            self.fail(Error::refused(cause).hint(phrase!(
                "This is the work as it is now. {key} approves it.",
                "这是最新的改动，按 {key} 通过。"
            )));
        } else {
            self.tell(phrase!("Read the changes first; {key} then approves", "请先看改动，再按 {key} 通过"));
        }
        self.show_review_of(task.clone());
        self.take_loaded(&DiffSubject::Task(task), Ok(loaded));
    }

    pub(super) fn lay_out(&mut self) {
        let task = self.diff_view().and_then(DiffView::task).cloned();
        let (draft, ledger_state, is_split) =
            (self.draft(task.as_ref()), self.snapshot.ledger_state.clone(), self.is_split);
        if let Some(diff_view) = self.diff_view_mut() {
            diff_view.lay_out(&draft, task.and_then(|task| ledger_state.last_rejection(&task)), is_split);
        }
    }

    pub(super) fn after_drawing(&mut self) {
        let Some(rows) = self.layout.diff_rows.clone() else { return };
        let Some(diff_view) = self.diff_view_mut() else { return };
        let chunks = diff_view.request_colours(rows.start..rows.end + LOOKAHEAD);
        if let (Some(task), Some(loaded)) = (diff_view.task().cloned(), diff_view.loaded.clone()) {
            self.shown.insert(task, loaded.commits.clone());
        }
        // The highlighter takes the last job first.
        for (chunk, file) in chunks.into_iter().rev() {
            self.work(Job::Colour(chunk, file));
        }
    }

    pub(super) fn act_on_diff(&mut self, action: Action) {
        let draft = self.draft(self.diff_view().and_then(DiffView::task));
        let Some(diff_view) = self.diff_view_mut() else { return };
        let file = diff_view.file_index();
        match action {
            Action::NextHunk | Action::PreviousHunk => {
                return diff_view.jump_to_hunk(action == Action::NextHunk);
            }
            Action::NextFile => return diff_view.jump_to_file(file + 1),
            Action::PreviousFile => {
                let is_at_top = matches!(diff_view.row(), Some((_, Row::File | Row::Section)));
                return diff_view.jump_to_file(file.saturating_sub(usize::from(is_at_top)));
            }
            Action::Left | Action::Right => diff_view.set_folded(action == Action::Left, &draft),
            Action::SinceRejection
                if diff_view.loaded.as_ref().is_some_and(|loaded| loaded.was_rejected()) =>
            {
                diff_view.is_since_rejection ^= true;
            }
            Action::SinceRejection => {
                return self.tell(phrase!("It has not been rejected yet", "它还没有被打回过"));
            }
            Action::SideBySide => self.is_split ^= true,
            Action::Zoom => self.is_zoomed ^= true,
            Action::Viewed => return self.toggle_viewed(&draft),
            Action::Reload => {
                if let Some(task) = self.task_id() {
                    self.open_review(task);
                }
                return;
            }
            _ => {}
        }
        self.lay_out();
    }

    /// Marking a file folds it and goes on to the next that has not been viewed.
    fn toggle_viewed(&mut self, draft: &ReviewDraft) {
        let Some((diff_view, task)) = self.diff_view().zip(self.task_id()) else { return };
        let Some((file, _)) = diff_view.row() else { return };
        let (path, fingerprint, was_viewed) =
            (file.diff().path.clone(), file.fingerprint, is_viewed(file, draft));
        let at = diff_view.file_index();
        let next = (at + 1..diff_view.files.len())
            .find(|next| !was_viewed && !is_viewed(&diff_view.files[*next], draft));
        self.change_draft(&task, |draft| {
            if was_viewed {
                draft.viewed.remove(&path);
            } else {
                draft.viewed.insert(path, fingerprint);
            }
        });
        let draft = self.draft(Some(&task));
        if let Some(diff_view) = self.diff_view_mut() {
            diff_view.set_folded(!was_viewed, &draft);
        }
        self.lay_out();
        if let Some(diff_view) = self.diff_view_mut() {
            diff_view.jump_to_file(next.unwrap_or(at));
        }
    }
}
