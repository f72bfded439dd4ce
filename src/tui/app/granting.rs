//! Offers the PM to lift the restrictions of the sandbox that a task has failed on.

use super::App;
use crate::board::{State, Task};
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

    /// Returns the lines that say all that a grant would add, and the item that makes it.
    pub(super) fn grant_offer(&self, task: &Task) -> Option<(Vec<String>, MenuItem)> {
        let (language, grants) = (self.language, Grant::all_for(&self.restrictions_of(task)));
        let line =
            |grant: &Grant| say!(language, "A grant adds {}", "授权会把 {}", grant.describe().get(language));
        let lines: Vec<String> = grants.iter().map(line).collect();
        let label = match task.state {
            State::Approved => language.pick("Grant and merge", "授权并合并"),
            _ => language.pick("Grant and retry", "授权并重试"),
        };
        let item = MenuItem::new(label, Choice::Perform(Decision::Grant(task.id.clone(), grants)));
        (!lines.is_empty()).then_some((lines, item))
    }

    pub(super) fn grant_question(&self) -> Option<Menu> {
        let ((task, restrictions), language) = (self.grantable()?, self.language);
        let (mut body, grant) = self.grant_offer(task)?;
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
            self.send_on(BackgroundCommand::Merge(task.id.clone()));
        }
    }
}
