//! The configuration that the PM last accepted, by which alone anything is run.

use super::{CommitTree, Project, Snapshot};
use crate::board::RoleName;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::git::Objects;
use crate::phrase::{Phrase, phrase};
use crate::rules::ledger_state::LedgerState;
use crate::rules::{CONFIG_FILE, INCLUDE_FILE};

/// The first `exec` records this consent.
pub const EXEC_CONSENT: &str = "exec";

/// A snapshot whose commands and sandboxes the PM has accepted. Nothing is launched without one.
#[derive(Clone, Debug)]
pub struct AcceptedSnapshot(Snapshot);

impl std::ops::Deref for AcceptedSnapshot {
    type Target = Snapshot;

    fn deref(&self) -> &Snapshot {
        &self.0
    }
}

impl Snapshot {
    /// Once anything has been run, a change to the configuration counts only after the PM accepts it.
    pub fn with_accepted_config(&self) -> Result<Self> {
        let mut snapshot = self.clone();
        if is_guarded(&self.ledger_state) {
            snapshot.config = self.accepted_config()?;
        }
        Ok(snapshot)
    }

    /// Refuses commands that were added to a configuration under which nothing has been run yet.
    pub fn for_launching(&self) -> Result<AcceptedSnapshot> {
        let snapshot = self.with_accepted_config()?;
        let commands = snapshot.config.commands();
        if !is_guarded(&self.ledger_state) && !commands.is_empty() {
            check_unchanged(&self.accepted_config()?.commands(), &commands)?;
        }
        Ok(AcceptedSnapshot(snapshot))
    }

    /// Lists all that the PM's first yes is for.
    pub fn requested_commands(&self) -> Vec<String> {
        self.config.commands().into_iter().chain(include_line(self.include_text.as_deref())).collect()
    }

    pub fn accepted_include(&self) -> Option<&str> {
        self.ledger_state.frozen.get(&INCLUDE_FILE.into()).map(String::as_str)
    }

    /// Refuses while a change to the patterns of `.worktreeinclude` has not been accepted.
    pub fn check_include_accepted(&self) -> Result<()> {
        let [accepted, now] = [self.accepted_include(), self.include_text.as_deref()].map(include_line);
        if accepted == now {
            return Ok(());
        }
        let now = now.unwrap_or_else(|| INCLUDE_FILE.to_owned());
        Err(unaccepted(phrase!("you have not accepted the change to {now}", "你还没有确认这项改动：{now}")))
    }

    fn accepted_config(&self) -> Result<Config> {
        let accepted = self.ledger_state.config.as_deref();
        if Config::says_the_same(self.config_text.as_deref(), accepted) {
            return Ok(self.config.clone());
        }
        Config::parse(accepted).map_err(|error| {
            let Phrase { english, chinese } = &error.cause;
            let cause = phrase!(
                "the {CONFIG_FILE} that you last accepted cannot be read by this helmroom: {english}",
                "此版本的 helmroom 无法读取你上次确认的 {CONFIG_FILE}：{chinese}"
            );
            Error::refused(cause).caused_by(error).hint(phrase!(
                "Check the present file, and accept it with `helmroom --as pm patrol --accept`.",
                "请核对现在的文件，再用 `helmroom --as pm patrol --accept` 接受。"
            ))
        })
    }
}

impl Project {
    /// Refuses where the commands, or the role's sandbox or variables, are not those that were accepted.
    pub fn accepted_for_exec(&self, snapshot: &Snapshot, role: &RoleName) -> Result<AcceptedSnapshot> {
        let accepted = match self.repository.head().filter(|_| snapshot.ledger.damage().is_some()) {
            // A damaged ledger cannot say what was accepted, so the committed configuration is used instead.
            Some(head) => Config::read(&CommitTree::new(Objects::open(&self.repository)?.into(), head))?.0,
            None => snapshot.accepted_config()?,
        };
        check_unchanged(&settings_of_exec(&accepted, role), &settings_of_exec(&snapshot.config, role))?;
        let mut snapshot = snapshot.clone();
        snapshot.config = accepted;
        Ok(AcceptedSnapshot(snapshot))
    }
}

fn settings_of_exec(config: &Config, role: &RoleName) -> Vec<String> {
    let mut lines = config.commands();
    // Those lines already hold the variables and the sandbox of a role that has a program.
    if !config.runnable_roles().any(|runnable| runnable.name.is(role)) {
        let variables = config.role(role).into_iter().flat_map(|own| &own.env);
        lines.extend(variables.map(|(name, value)| format!("{role}: {name}={value}")));
        lines.push(format!("{role}: sandbox {}", config.sandbox_of(role)));
    }
    lines
}

/// Tells whether something has been run, so that a change to the configuration needs accepting.
pub fn is_guarded(ledger_state: &LedgerState) -> bool {
    ledger_state.running.is_allowed || ledger_state.consents.contains(EXEC_CONSENT)
}

/// Refuses, with the lines that differ, where what would be run is not what was accepted.
pub fn check_unchanged(accepted: &[String], now: &[String]) -> Result<()> {
    let only_in = |one: &[String], other: &[String], sign: char| -> Vec<String> {
        one.iter().filter(|line| !other.contains(line)).map(|line| format!("{sign} {line}")).collect()
    };
    let changes = [only_in(accepted, now, '-'), only_in(now, accepted, '+')].concat().join("\n");
    if changes.is_empty() {
        return Ok(());
    }
    let cause = phrase!(
        "the commands in {CONFIG_FILE} have changed since you accepted them:\n{changes}",
        "{CONFIG_FILE} 中的命令在你确认之后又有改动：\n{changes}"
    );
    Err(unaccepted(cause))
}

fn include_line(text: Option<&str>) -> Option<String> {
    let patterns: Vec<&str> =
        text?.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')).collect();
    (!patterns.is_empty()).then(|| format!("{INCLUDE_FILE}: {}", crate::printable::setting(&patterns.into())))
}

fn unaccepted(cause: Phrase) -> Error {
    Error::refused(cause).hint(phrase!(
        "`helmroom --as pm patrol --accept` accepts the change, and `--revert` takes it back.",
        "`helmroom --as pm patrol --accept` 接受改动，`--revert` 还原改动。"
    ))
}
