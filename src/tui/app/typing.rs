//! Text fields. Each change is saved as a draft at once, and a draft is deleted only after its text is written.

use crate::ops::RuleScope;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::{App, Dialog};
use crate::board::TaskId;
use crate::ops::background::BackgroundCommand;
use crate::ops::{Rejection, Retry};
use crate::phrase::phrase;
use crate::rules::ledger_state::LineComment;
use crate::tui::decision::Decision;
use crate::tui::message::{Job, Write};
use crate::tui::state::Query;
use crate::tui::state::field::{DraftKey, Field, Purpose, REJECTION};

impl App {
    pub(super) fn start_typing(&mut self, purpose: Purpose) {
        let saved = |key: DraftKey| self.draft(Some(&key.task)).texts.remove(key.name);
        let text = match &purpose {
            Purpose::Comment(_, comment) => comment.text.clone(),
            _ => purpose.draft_key().and_then(saved).unwrap_or_default(),
        };
        self.dialog = Some(Dialog::Field(Field::new(purpose, &text).into()));
    }

    pub(super) fn start_search(&mut self) {
        self.detail = None;
        self.start_typing(Purpose::Search);
    }

    pub(super) fn handle_field_key(&mut self, key: KeyEvent) {
        let Some(Dialog::Field(field)) = &mut self.dialog else { return };
        let is_search = field.purpose == Purpose::Search;
        match (key.code, key.modifiers) {
            (KeyCode::Esc, _) | (KeyCode::Char('c'), KeyModifiers::CONTROL) => {
                self.dialog = None;
                return if is_search { self.search_for(Query::default()) } else { self.lay_out() };
            }
            (KeyCode::Enter, KeyModifiers::NONE) => return self.submit_field(),
            (KeyCode::Enter, _) | (KeyCode::Char('j'), KeyModifiers::CONTROL) if is_search => {
                return self.submit_field();
            }
            (KeyCode::Enter, _) | (KeyCode::Char('j'), KeyModifiers::CONTROL) => field.area.insert_newline(),
            (KeyCode::Tab | KeyCode::BackTab, _) if matches!(field.purpose, Purpose::Reject(_)) => {
                let scope = if key.code == KeyCode::Tab { RuleScope::Role } else { RuleScope::Project };
                field.rule = Some(scope).filter(|_| field.rule != Some(scope));
            }
            (KeyCode::Char('o'), KeyModifiers::CONTROL) if matches!(field.purpose, Purpose::Reject(_)) => {
                field.is_fresh ^= true;
            }
            _ => field.press(key),
        }
        self.save_field();
    }

    pub(super) fn paste(&mut self, text: &str) {
        match &mut self.dialog {
            Some(Dialog::Field(field)) => field.paste(text),
            Some(Dialog::Settings(settings)) => settings.paste(text),
            Some(Dialog::Form(_)) => self.change_form(|form| form.paste(text)),
            Some(Dialog::Menu(menu)) => menu.retype(|typed| typed.push_str(&crate::printable::line(text))),
            _ => {}
        }
        self.save_field();
    }

    fn save_field(&mut self) {
        let Some(Dialog::Field(field)) = &self.dialog else { return };
        let (purpose, text) = (field.purpose.clone(), field.text());
        match (purpose.draft_key(), purpose) {
            (Some(key), _) if text.is_empty() => {
                self.change_draft(&key.task, |draft| drop(draft.texts.remove(key.name)))
            }
            (Some(key), _) => {
                self.change_draft(&key.task, |draft| drop(draft.texts.insert(key.name.to_owned(), text)))
            }
            (None, Purpose::Comment(task, comment)) => self.change_draft(&task, |draft| {
                let comment = LineComment { text: text.trim().to_owned(), ..comment };
                draft
                    .comments
                    .retain(|other| LineComment { text: comment.text.clone(), ..other.clone() } != comment);
                if !comment.text.is_empty() {
                    draft.comments.push(comment);
                }
                draft.comments.sort_by_key(|comment| (comment.file.clone(), comment.line));
            }),
            (None, _) => self.search_for(Query::new(&text)),
        }
    }

    fn submit_field(&mut self) {
        let Some(Dialog::Field(field)) = &self.dialog else { return };
        let (purpose, text, rule) = (field.purpose.clone(), field.text().trim().to_owned(), field.rule);
        let (draft, is_fresh) = (purpose.draft_key(), field.is_fresh);
        let has_comments =
            matches!(&purpose, Purpose::Reject(task) if !self.draft(Some(task)).comments.is_empty());
        if draft.is_some()
            && text.is_empty()
            && (!has_comments || rule.is_some())
            && !matches!(purpose, Purpose::Retry(_) | Purpose::RollBack(_))
        {
            return self.tell(phrase!("Type something first, or Esc", "请先输入内容，或按 Esc"));
        }
        self.dialog = None;
        let decision = match purpose {
            Purpose::Reject(task) => self.rejection(task, text, rule, is_fresh),
            Purpose::Block(task) => Decision::Block(task, text),
            Purpose::Note(task) => Decision::Note(task, text),
            Purpose::Answer(task) => Decision::Answer(task, text),
            Purpose::AnswerRole(question) => Decision::AnswerRole(question, text),
            Purpose::Retry(task) => Decision::Retry(task, Retry { hint: Some(text), ..Retry::default() }),
            Purpose::Tell(role) => Decision::Tell(role, text),
            Purpose::RollBack(task) => {
                return self
                    .begin(BackgroundCommand::RollBack(task, Some(text).filter(|text| !text.is_empty())));
            }
            Purpose::Import => {
                return self.send_on(BackgroundCommand::Import(Some(text).filter(|text| !text.is_empty())));
            }
            Purpose::Plan => return self.send_on(BackgroundCommand::Plan(text)),
            Purpose::Comment(..) | Purpose::Search | Purpose::Setting => return self.lay_out(),
        };
        self.work(Job::Write(Write::Decide(decision, draft)));
    }

    fn rejection(&self, task: TaskId, reason: String, rule: Option<RuleScope>, is_fresh: bool) -> Decision {
        let (comments, seen) = (self.draft(Some(&task)).comments, self.shown.get(&task).cloned());
        Decision::Reject(task, Rejection { reason, comments, seen, rule, is_fresh })
    }

    /// Gives back the draft of a rejection that was undone, unless something else has been typed since.
    pub(super) fn restore_rejection_draft(&mut self, undone: Option<&TaskId>) {
        let Some((task, spent)) = self.spent_draft.take_if(|(task, _)| Some(&*task) == undone) else {
            return;
        };
        self.change_draft(&task, |draft| {
            if draft.texts.is_empty() && draft.comments.is_empty() {
                (draft.texts, draft.comments) = (spent.texts, spent.comments);
            }
        });
    }

    pub(super) fn clear_draft_text(&mut self, key: &DraftKey) {
        self.spent_draft = (key.name == REJECTION).then(|| (key.task.clone(), self.draft(Some(&key.task))));
        self.change_draft(&key.task, |draft| {
            draft.texts.remove(key.name);
            if key.name == REJECTION {
                draft.comments.clear();
            }
        });
        // The field may have been opened again meanwhile.
        self.save_field();
    }
}
