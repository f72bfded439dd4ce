//! The doctor's report, and the cautions in the question before the first run.

use std::cmp::Reverse;

use super::{App, Dialog};
use crate::error::Result;
use crate::phrase::{Phrase, phrase};
use crate::runtime::doctor::{Diagnosis, Health};
use crate::tui::state::menu::Choice;

impl App {
    /// The worst comes first. The report does not replace a question or a text that is being typed.
    pub(super) fn show_diagnoses(&mut self, mut found: Vec<Diagnosis>) {
        found.sort_by_key(|diagnosis| Reverse(diagnosis.health));
        if matches!(self.dialog, Some(Dialog::Field(_) | Dialog::Menu(_))) {
            let worst = found.first().map(|diagnosis| diagnosis.message.clone()).unwrap_or_default();
            let is_well = found.first().is_none_or(|diagnosis| diagnosis.health == Health::Ok);
            self.tell(if is_well {
                phrase!("The doctor found nothing wrong", "诊断没有发现问题")
            } else {
                worst
            });
        } else {
            self.dialog = Some(Dialog::Doctor { found, scroll: 0 });
        }
    }

    /// Puts the cautions above the commands, where a small screen still shows them.
    pub(super) fn show_cautions(&mut self, cautions: Result<Vec<Phrase>>) {
        let cautions = cautions.unwrap_or_else(|error| vec![error.cause.clone()]);
        if let Some(Dialog::Menu(menu)) = &mut self.dialog
            && menu.all().first().is_some_and(|yes| matches!(yes.choice, Choice::Begin(_)))
            && !self.snapshot.ledger_state.running.is_allowed
        {
            let lines: Vec<String> =
                cautions.iter().map(|caution| format!("! {}", caution.get(self.language))).collect();
            menu.body.retain(|line| !lines.contains(line));
            menu.body.splice(..0, lines);
        }
    }
}
