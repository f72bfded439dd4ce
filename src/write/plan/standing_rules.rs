//! Plans the lines that every later brief holds: the project's conventions, and a role's standing rules.

use super::Plan;
use super::overlay::Overlay;
use super::tasks::{TaskPlanner, one_line};
use crate::board::{RepoPath, Tree};
use crate::error::{Error, Result};
use crate::phrase::{Phrase, phrase};
use crate::printable;
use crate::rules::ledger_state::Fact;

/// Says whom a rejection's reason binds from now on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleScope {
    /// The rule is for the task's owner.
    Role,
    Project,
}

impl TaskPlanner<'_> {
    /// Adds the rule to a plan's own change, so that one commit holds both and one undo takes both back.
    pub fn with_rule(&self, mut plan: Plan, scope: RuleScope, rule: &str) -> Result<Plan> {
        let (id, config) = (&self.task.id, &self.snapshot.with_accepted_config()?.config);
        let (file, whom) = match (scope, &self.task.owner) {
            (RuleScope::Project, _) => (config.conventions_file(), phrase!("the project", "整个项目")),
            (RuleScope::Role, Some(owner)) => {
                let owner = self.snapshot.known_name(owner).unwrap_or(owner);
                (config.rules_file(owner), Phrase::verbatim(owner.as_str()))
            }
            (RuleScope::Role, None) => {
                return Err(Error::refused(phrase!(
                    "{id} has no owner to give a rule to",
                    "{id} 没有负责人，无法为角色添加规则"
                )));
            }
        };
        let checkout = self.project.checkout();
        let mut overlay = Overlay::new(&checkout, &self.snapshot.board);
        overlay.apply(plan.patch)?;
        plan.facts.extend(self.add_line(&mut overlay, &file, &printable::stored(&one_line(rule)?))?);
        let Phrase { english, chinese } = whom;
        let done = plan.summary.unwrap_or_else(|| plan.action.done(id.as_str()));
        let summary = Phrase {
            english: format!("{}, with a rule for {english}", done.english),
            chinese: format!("{}，并定为规则：{chinese}", done.chinese),
        };
        Ok(Plan { patch: overlay.into_patch(), summary: Some(summary), ..plan })
    }

    /// Adds a list item to the file, unless it is there already.
    pub(super) fn add_line(
        &self,
        overlay: &mut Overlay,
        file: &RepoPath,
        line: &str,
    ) -> Result<Option<Fact>> {
        let old = overlay.read(file)?.unwrap_or_default();
        if old.lines().any(|known| known.trim_start_matches(['-', '*', '+', ' ']).trim_end() == line) {
            return Ok(None);
        }
        let text = with_line(&old, line);
        overlay.put(file, Some(&text))?;
        Ok(self.refrozen(file, text))
    }

    /// The PM's own change to a frozen file raises no alert, unless the file already had one.
    fn refrozen(&self, file: &RepoPath, text: String) -> Option<Fact> {
        let mut frozen = self.snapshot.ledger_state.frozen.clone();
        let is_disputed = self.snapshot.alerts.iter().any(|alert| alert.place.file == *file);
        frozen.insert(file.clone(), text).filter(|_| !is_disputed).map(|_| Fact::Frozen(frozen))
    }
}

/// Returns the text with one more list item, using the file's own line ends.
fn with_line(text: &str, line: &str) -> String {
    let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let close = if text.is_empty() || text.ends_with('\n') { "" } else { end };
    let last = text.lines().last().unwrap_or_default();
    let bullet = ["- ", "* ", "+ "].into_iter().find(|bullet| last.starts_with(bullet));
    let gap = if bullet.is_some() || last.trim().is_empty() || last.starts_with(' ') { "" } else { end };
    format!("{text}{close}{gap}{}{line}{end}", bullet.unwrap_or("- "))
}
