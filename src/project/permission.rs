//! The PM's yes to the commands that the configuration runs.

use super::baseline::config_facts;
use super::{Project, Snapshot};
use crate::board::RoleName;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::phrase::phrase;
use crate::rules::ledger_state::Fact;
use crate::rules::running::RunFact;
use crate::rules::{CONFIG_FILE, moves};
use crate::store::Record;

impl Project {
    /// For a command of the PM's that runs what is configured. The first time, that is the PM's yes.
    /// Returns a snapshot with the configuration that is in force.
    pub fn allow_running(&self, name: Option<&RoleName>, command: &str) -> Result<Snapshot> {
        let mut snapshot = crate::write::read_consistent(self)?;
        moves::require_pm(&snapshot, name, command)?;
        if !snapshot.ledger_state.running.is_allowed && !snapshot.config.commands().is_empty() {
            let mut facts =
                config_facts(&self.checkout(), &snapshot.config, snapshot.config_text.clone()).to_vec();
            // Frozen files that changed stay findings, unless this is what first freezes any.
            facts.retain(|fact| !matches!(fact, Fact::Frozen(_)) || snapshot.ledger_state.frozen.is_empty());
            facts.push(Fact::Run(RunFact::Allowed));
            self.store.append(&Record::observation(&snapshot.board.location.path, facts))?;
            snapshot = crate::write::read_consistent(self)?;
        }
        let accepted = snapshot.with_accepted_config();
        let (now, before) = (snapshot.config.commands(), accepted.config.commands());
        let only_in = |one: &[String], other: &[String], sign: char| -> Vec<String> {
            one.iter().filter(|line| !other.contains(line)).map(|line| format!("{sign} {line}")).collect()
        };
        let changes = [only_in(&before, &now, '-'), only_in(&now, &before, '+')].concat();
        if changes.is_empty() {
            return Ok(accepted);
        }
        let changes = changes.join("\n");
        let cause = phrase!(
            "the commands in {CONFIG_FILE} have changed since you accepted them:\n{changes}",
            "{CONFIG_FILE} 中的命令在你确认之后又有改动：\n{changes}"
        );
        Err(Error::refused(cause).hint(phrase!(
            "`helmroom --as pm patrol --accept` accepts the change, and `--revert` takes it back.",
            "`helmroom --as pm patrol --accept` 接受改动，`--revert` 还原改动。"
        )))
    }
}

impl Snapshot {
    /// With the configuration that the PM last accepted, by which alone anything is run.
    pub fn with_accepted_config(&self) -> Self {
        let mut snapshot = self.clone();
        if !Config::says_the_same(self.config_text.as_deref(), self.ledger_state.config.as_deref())
            && self.ledger_state.running.is_allowed
        {
            snapshot.config = Config::parse(self.ledger_state.config.as_deref()).unwrap_or_default();
        }
        snapshot
    }
}
