//! Giving and withdrawing trust in other clones.

use super::{App, Dialog};
use crate::phrase::{phrase, say};
use crate::rules::clones::{CloneId, CloneIdentity};
use crate::tui::decision::Decision;
use crate::tui::state::menu::{Choice, Menu, MenuItem};

impl App {
    /// Returns the clone that the notice on the screen is about. Outside the inbox, the configuration's
    /// requests have the key first.
    pub fn shown_clone(&self) -> Option<&CloneIdentity> {
        let has_key = self.selected_need().is_some() || self.snapshot.unanswered_requests().is_empty();
        let notice = self.shown_notice().filter(|_| has_key)?;
        let mut clones = self.snapshot.ledger.clones.iter().map(|clone| &clone.identity);
        clones.find(|clone| clone.notice_key() == notice.key)
    }

    /// Asks whether to trust the clone, or to stop trusting it.
    pub(super) fn clone_question(&self, id: &CloneId) -> Option<Menu> {
        let language = self.language;
        let clone = self.snapshot.ledger.clones.iter().find(|clone| clone.identity.id == *id)?;
        let (title, effect, yes, decision) = if clone.is_trusted {
            let effect = phrase!(
                "Its decisions, earlier ones included, become unverified.",
                "它的所有决定（包括之前的）都将变为未经验证。"
            );
            let title = language.pick("Stop trusting this clone?", "不再信任这个克隆？");
            (title, effect, language.pick("Withdraw trust", "撤回信任"), Decision::DistrustClone(*id))
        } else {
            let effect = phrase!(
                "Its decisions will count as yours. Anyone can choose a name, so check that `helmroom id` there prints this key.",
                "它的决定将视同你的决定。名字可以随意填写，请确认那里的 `helmroom id` 输出的正是这个密钥。"
            );
            let title = language.pick("Trust this clone?", "信任这个克隆？");
            (title, effect, language.pick("Trust", "信任"), Decision::TrustClone(*id))
        };
        let body = vec![clone.identity.name.to_string(), id.to_string(), effect.get(language).to_owned()];
        self.question(title, body, vec![MenuItem::new(yes, Choice::Perform(decision))])
    }

    pub(super) fn show_identity(&mut self, own: &CloneIdentity) {
        let advice = self.language.pick(
            "In another clone, `helmroom trust --clone` with this line makes your decisions count there.",
            "在另一个克隆中把这一行交给 `helmroom trust --clone`，你的决定就会在那里生效。",
        );
        self.show_text(self.language.pick("This clone", "此克隆"), vec![own.to_string(), advice.to_owned()]);
    }

    pub(super) fn ask_about_clone(&mut self, id: &CloneId) {
        self.dialog = self.clone_question(id).map(Dialog::Menu);
    }

    pub(super) fn clone_items(&self) -> Vec<MenuItem> {
        let language = self.language;
        let clones = self.snapshot.ledger.clones.iter();
        clones
            .map(|clone| {
                let hint = if clone.is_trusted {
                    say!(language, "trusted", "已信任")
                } else {
                    say!(language, "not trusted", "未信任")
                };
                MenuItem::new(clone.identity.label(), Choice::Clone(clone.identity.id)).hint(hint)
            })
            .collect()
    }
}
