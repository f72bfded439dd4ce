//! The team's settings in the control room, where each change is one decision.

use crossterm::event::KeyEvent;

use super::{App, Dialog};
use crate::rules::patrol::Alert;
use crate::tui::actions::Action;
use crate::tui::decision::Decision;
use crate::tui::message::Job;
use crate::tui::state::layout::ClickTarget;
use crate::tui::state::menu::{Choice, Menu, MenuItem};
use crate::tui::state::settings::{Request, Settings, ShownTeam};

impl App {
    pub fn shown_team(&self) -> ShownTeam<'_> {
        let (config, roles) = (&self.snapshot.config, &self.snapshot.team.roles);
        ShownTeam { config, roles, facts: self.facts.as_ref(), is_proposal: false, language: self.language }
    }

    pub(super) fn open_settings(&mut self) {
        self.dialog = Some(Dialog::Settings(Box::default()));
        self.work(Job::Survey);
    }

    pub(super) fn handle_settings_key(&mut self, key: KeyEvent, action: Option<Action>) {
        self.with_settings(|settings, team| settings.press(key, action, team));
    }

    pub(super) fn click_settings(&mut self, target: Option<ClickTarget>) {
        self.with_settings(|settings, team| settings.click(target, team));
    }

    pub(super) fn with_settings(&mut self, input: impl FnOnce(&mut Settings, ShownTeam) -> Option<Request>) {
        let Some(Dialog::Settings(mut settings)) = self.dialog.take() else { return };
        let request = input(&mut settings, self.shown_team());
        self.dialog = Some(Dialog::Settings(settings));
        match request {
            Some(Request::Change(change)) => self.perform(Decision::ChangeSetting(change)),
            Some(Request::Undo) => self.perform(Decision::Undo),
            Some(Request::Close) => self.dialog = None,
            Some(Request::Accept(_)) | None => {}
        }
    }

    /// Returns the lines of the change to the configuration, if that is the alert that is shown.
    pub fn shown_config_changes(&self) -> Option<&[String]> {
        let shown = self.alert_selection()?;
        self.snapshot
            .alerts
            .iter()
            .find(|alert| alert.is_about_config() && shown.includes(alert))
            .map(Alert::config_changes)
    }

    /// A change that did not fit in the bars is shown whole before it is accepted.
    pub(super) fn config_question(&self) -> Option<Menu> {
        let changes = self.shown_config_changes().filter(|_| self.layout.is_config_change_cut)?;
        let yes = MenuItem::new(self.language.pick("Accept", "接受"), Choice::Perform(self.acceptance()?));
        let title =
            self.language.pick("Accept these changes to helmroom.yaml?", "接受 helmroom.yaml 的这些改动？");
        self.question(title, changes.to_vec(), vec![yes])
    }
}
