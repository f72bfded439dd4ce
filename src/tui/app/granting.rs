//! Offers the PM to lift the restrictions of the sandbox that a task has failed on.

use super::App;
use crate::board::{State, Task, TaskId};
use crate::ops::background::BackgroundCommand;
use crate::phrase::say;
use crate::rules::restriction::{Grant, Restriction, notice_key};
use crate::runtime::restriction::unresolved;
use crate::tui::decision::Decision;
use crate::tui::state::menu::{Choice, Menu, MenuItem};

impl App {
    /// Returns none while the supervisor is still trying.
    fn restrictions_of(&self, task: &Task) -> Vec<Restriction> {
        let snapshot = &self.snapshot;
        let waits_for_pm = task.state == State::Approved
            || snapshot.escalation(task).is_some()
            || snapshot.open_questions(task).next().is_some();
        if waits_for_pm { unresolved(snapshot, task, self.panes.activity.runs()) } else { Vec::new() }
    }

    /// Returns the task that the accept key offers a grant for, with its restrictions. An alert or a proposal
    /// comes first, and the selected task before the one that the notice is about.
    pub fn grantable(&self) -> Option<(&Task, Vec<Restriction>)> {
        if !matches!(self.acceptance(), None | Some(Decision::DismissNotice(_))) {
            return None;
        }
        let noticed = self.shown_notice().and_then(|notice| {
            self.snapshot.board.tasks.iter().find(|task| notice.key == notice_key(&task.id))
        });
        let mut tasks = self.task().into_iter().chain(noticed).map(|task| (task, self.restrictions_of(task)));
        tasks.find(|(_, restrictions)| restrictions.iter().any(|one| one.grant().is_some()))
    }

    /// Returns the sentence that says all that [`Self::grant_at_once`] would grant, if there is anything.
    pub fn grant_sentence(&self, task: &Task) -> Option<String> {
        let (language, grants) = (self.language, Grant::all_for(&self.restrictions_of(task)));
        let all = Grant::describe_all(&grants, language);
        (!grants.is_empty()).then(|| say!(language, "A grant adds {all}", "授权会把 {all}"))
    }

    /// Grants and retries with no question. Call it only while the task's whole sentence is on the screen.
    pub fn grant_at_once(&mut self, id: &TaskId) {
        if let Some(decision) = self.snapshot.board.task(id.as_str()).map(|task| self.grant_decision(task)) {
            self.perform(decision);
        }
    }

    /// Names what the key, or the menu's item, does for this task.
    pub fn grant_label(&self, task: &Task) -> &'static str {
        match task.state {
            State::Approved => self.language.pick("Grant and merge", "授权并合并"),
            _ => self.language.pick("Grant and retry", "授权并重试"),
        }
    }

    fn grant_decision(&self, task: &Task) -> Decision {
        Decision::Grant(task.id.clone(), Grant::all_for(&self.restrictions_of(task)))
    }

    /// Returns the task that the accept key grants for, if the last frame showed all that it would grant.
    pub(super) fn grant_on_screen(&self) -> Option<TaskId> {
        let (task, _) = self.grantable()?;
        let offer = (task.id.clone(), self.grant_sentence(task)?);
        (self.layout.shown_grant.as_ref() == Some(&offer)).then_some(offer.0)
    }

    /// Returns the sentence that says what a grant would add, and the item that makes it.
    pub(super) fn grant_offer(&self, task: &Task) -> Option<(String, MenuItem)> {
        let item = MenuItem::new(self.grant_label(task), Choice::Perform(self.grant_decision(task)));
        Some((self.grant_sentence(task)?, item))
    }

    pub(super) fn grant_question(&self, task: &Task) -> Option<Menu> {
        let (restrictions, language) = (self.restrictions_of(task), self.language);
        let (sentence, grant) = self.grant_offer(task)?;
        let mut body = vec![sentence];
        let reasons = restrictions.iter().flat_map(|one| [one.describe()].into_iter().chain(one.withheld()));
        body.extend(reasons.map(|reason| reason.get(language).to_owned()));
        let mut answers = vec![grant];
        if task.state == State::Approved {
            let dismiss = Choice::Perform(Decision::DismissNotice(notice_key(&task.id)));
            answers
                .push(MenuItem::new(language.pick("Dismiss the notice", "忽略这条通知"), dismiss).hint("d"));
        }
        self.question(&format!("{} {}", task.id, task.title), body, answers)
    }

    /// Merges an approved task again after a grant, unless the supervisor is going to.
    pub(super) fn merge_after_grant(&mut self, task: &Task) {
        let is_automatic = self.is_supervised() && self.snapshot.config.merge_after().is_some();
        if task.state == State::Approved && !is_automatic {
            self.send_on(BackgroundCommand::Merge(vec![task.id.clone()]));
        }
    }
}
