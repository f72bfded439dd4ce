//! Adding and changing a task in its form, and moving a card up and down.

use crossterm::event::KeyEvent;

use super::{App, Dialog};
use crate::board::{Position, Side, TaskEdit, TaskId};
use crate::error::{Error, Result};
use crate::ops::Receipt;
use crate::phrase::phrase;
use crate::tui::decision::Decision;
use crate::tui::message::{Job, Write};
use crate::tui::state::form::{Form, FormRequest};
use crate::tui::state::task_form::{TITLE, TaskForm};

impl App {
    /// Opens the form of a task, or of a new one.
    pub(super) fn open_form(&mut self, id: Option<&TaskId>) {
        let task = id.and_then(|id| self.snapshot.board.task(id.as_str()));
        let mut open = TaskForm::new(&self.snapshot, task, self.language);
        // The draft of a form that is being written is used up, unless the write fails.
        if !self.sent_forms.iter().any(|sent| sent.task == open.task) {
            open.restore(&self.draft(Some(&open.draft_key().task)).texts);
        }
        self.dialog = Some(Dialog::Form(open.into()));
    }

    pub(super) fn handle_form_key(&mut self, key: KeyEvent) {
        let mut request = None;
        self.change_form(|form| request = form.press(key));
        match request {
            Some(FormRequest::Submit) => self.submit_form(),
            Some(FormRequest::Close) => self.dialog = None,
            None => {}
        }
    }

    /// Changes the open form, if there is one, and saves it as a draft.
    pub(super) fn change_form(&mut self, change: impl FnOnce(&mut Form)) {
        if let Some(mut open) = self.take_form() {
            change(&mut open.form);
            self.show_form(open);
        }
    }

    fn take_form(&mut self) -> Option<Box<TaskForm>> {
        match self.dialog.take_if(|dialog| matches!(dialog, Dialog::Form(_))) {
            Some(Dialog::Form(open)) => Some(open),
            _ => None,
        }
    }

    fn show_form(&mut self, open: Box<TaskForm>) {
        self.change_draft(&open.draft_key().task, |draft| open.save(&mut draft.texts));
        self.dialog = Some(Dialog::Form(open));
    }

    /// The form closes at once, so that the next key is not typed into it. It comes back if the write fails.
    fn submit_form(&mut self) {
        let Some(mut open) = self.take_form() else { return };
        let is_untitled =
            open.form.change(TITLE).map_or(open.task.is_none(), |title| title.trim().is_empty());
        if is_untitled {
            open.form.error = Some(Error::usage(phrase!("A task needs a title.", "任务需要一个标题。")));
            open.form.focus_on(0);
            self.show_form(open);
        } else if open.form.is_changed() {
            self.work(Job::Write(Write::Decide(open.decision(), Some(open.draft_key()))));
            self.sent_forms.push_back(*open);
        }
    }

    /// Takes the outcome of the oldest form that was sent, since writes end in the order that they began.
    pub(super) fn take_form_outcome(&mut self, outcome: Result<Option<Receipt>>) {
        let Some(mut sent) = self.sent_forms.pop_front() else { return };
        let receipt = match outcome {
            Ok(receipt) => receipt,
            Err(error) if self.dialog.is_some() => return self.fail(error),
            Err(error) => {
                sent.form.error = Some(error);
                return self.show_form(sent.into());
            }
        };
        if !self.sent_forms.iter().any(|later| later.task == sent.task) {
            self.change_draft(&sent.draft_key().task, |draft| TaskForm::forget(&mut draft.texts));
        }
        // A form may have been opened again meanwhile.
        self.change_form(|_| ());
        let Some(Receipt { task, summary, .. }) = receipt else { return };
        // A new task is selected, and so is one whose ID has changed with its title.
        if let Some(id) = task.map(|task| task.id).filter(|id| sent.task.as_ref() != Some(id)) {
            if let Some(detail) =
                self.detail.as_mut().filter(|detail| sent.task.as_ref() == Some(&detail.task))
            {
                detail.task = id.clone();
            }
            self.awaited = Some(id);
            self.arrange();
        }
        self.tell(summary);
    }

    /// Moves the selected card past its neighbour in the column.
    pub(super) fn move_card(&mut self, id: TaskId, side: Side) {
        let Some(neighbour) = self.kanban.pass_neighbour(&self.snapshot.board, side) else {
            return self.tell(match side {
                Side::Before => phrase!("{id} is first in its column", "{id} 已在本栏最前"),
                Side::After => phrase!("{id} is last in its column", "{id} 已在本栏最后"),
            });
        };
        let position = Some(Position { side, of: neighbour });
        self.perform(Decision::Edit(id, TaskEdit { position, ..TaskEdit::default() }));
    }
}
