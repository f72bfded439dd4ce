//! One consistent reading of the board, the configuration and the ledger.

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use super::Project;
use super::baseline::frozen_texts;
use super::config::{Config, PatrolMode};
use super::store::{Ledger, Lock};
use crate::board::{Board, Place, RepoPath, Tree};
use crate::error::Result;
use crate::rules::patrol::{self, Finding, FindingKind};
use crate::rules::standing::Standing;
use crate::rules::{CONFIG_FILE, Duty, Situation, Team};

#[derive(Clone, Debug)]
pub struct Snapshot {
    situation: Situation,
    pub config: Config,
    pub(super) config_text: Option<Arc<str>>,
    pub(super) ledger: Arc<Ledger>,
    /// The files behind a board that is reached through a link.
    pub(super) board_links: Vec<RepoPath>,
    pub patrol: PatrolMode,
    /// Changes that are in the files and wait for their commit.
    pub uncommitted: usize,
}

impl std::ops::Deref for Snapshot {
    type Target = Situation;

    fn deref(&self) -> &Situation {
        &self.situation
    }
}

impl Snapshot {
    pub fn statuses(&self) -> crate::board::Statuses {
        self.config.statuses()
    }

    /// Whether the file is the board's, and so no part of any task's work.
    pub fn is_board_file(&self, path: &RepoPath) -> bool {
        self.board.holds(path) || self.board_links.contains(path)
    }

    /// What the configuration asks helmroom to do by itself, each of which needs the PM's yes.
    pub fn requests(&self) -> Vec<String> {
        let revert = (self.patrol == PatrolMode::Revert).then(|| AUTO_REVERT.to_owned());
        revert.into_iter().chain(self.notify_request()).collect()
    }

    pub fn unanswered_requests(&self) -> Vec<String> {
        self.requests().into_iter().filter(|request| !self.standing.consents.contains(request)).collect()
    }

    pub(super) fn notify_request(&self) -> Option<String> {
        self.config.notify.as_ref().map(|command| format!("notify: {command}"))
    }

    pub(super) fn may_revert(&self) -> bool {
        self.patrol == PatrolMode::Revert
            && self.standing.consents.contains(AUTO_REVERT)
            && self.has_baseline()
    }

    /// The last reading of a board that cannot be read now, with the finding if it was deleted.
    pub(super) fn with_loss(&self, loss: Option<Finding>) -> Self {
        let mut snapshot = self.clone();
        let findings = &mut snapshot.situation.findings;
        findings.retain(|finding| !matches!(finding.kind, FindingKind::BoardGone { .. }));
        findings.splice(..0, loss);
        snapshot
    }

    pub(super) fn with_only(mut self, finding: Finding) -> Self {
        self.situation.findings = vec![finding];
        self
    }

    pub(super) fn has_baseline(&self) -> bool {
        self.ledger.has_baseline(&self.board.location.path)
    }
}

const WRITER_PATIENCE: Duration = Duration::from_secs(2);
const AUTO_REVERT: &str = "patrol: revert";

impl Project {
    pub fn snapshot(&self) -> Result<Snapshot> {
        let tree = self.tree()?;
        let (config, _) = Config::read(&*tree)?;
        let location = self.location(&*tree, &config).map_err(|error| self.loss_or(error))?;
        let board = Board::read(&*tree, &location, &config.statuses())?;
        self.judge(&*tree, board.into())
    }

    /// A snapshot for a reader, which is not taken in the middle of another helmroom's write.
    pub fn look(&self) -> Result<Snapshot> {
        let _ = self.recover();
        let snapshot = self.snapshot()?;
        if snapshot.findings.is_empty() {
            return Ok(snapshot);
        }
        let _lock = self.await_writer(WRITER_PATIENCE);
        self.snapshot()
    }

    /// Between a writer's edit and its ledger entry, the edit would look forged.
    pub(super) fn await_writer(&self, patience: Duration) -> Option<File> {
        let lock = self.store.lock(Lock::Write, patience).ok()??;
        let _ = self.finish_interrupted_writes();
        Some(lock)
    }

    /// A fresh snapshot, given all the paths that have changed since `old`.
    pub(super) fn refreshed(&self, old: &Snapshot, changed: &[RepoPath]) -> Result<Snapshot> {
        let tree = self.tree()?;
        let (config, config_text) = Config::read(&*tree)?;
        let board = if config_text != old.config_text {
            let location = match self.chosen_board.is_none() && config.board() != old.config.board() {
                true => self.location(&*tree, &config)?,
                false => old.board.location.clone(),
            };
            Board::read(&*tree, &location, &config.statuses())?.into()
        } else if changed.is_empty() {
            old.board.clone()
        } else {
            old.board.refreshed(&*tree, changed)?.into()
        };
        self.judge(&*tree, board)
    }

    /// Holds a board against the configuration and the ledger.
    pub(super) fn judge(&self, tree: &dyn Tree, board: Arc<Board>) -> Result<Snapshot> {
        let (config, text) = Config::read(tree)?;
        let ledger = self.ledger(tree, &board, &config)?;
        let standing = Arc::new(ledger.standing(&board.location.path));
        let is_accepted = Config::says_the_same(text.as_deref(), standing.config.as_deref());
        let accepted = if is_accepted {
            config.clone()
        } else {
            Config::parse(standing.config.as_deref()).unwrap_or_default()
        };
        let is_unaccepted_board = !ledger.has_baseline(&board.location.path);
        let has_roles = !board.roles.is_empty()
            || !standing.roles.is_empty()
            || (is_unaccepted_board && ledger.has_roles());
        let mode = |config: &Config| {
            config.patrol.unwrap_or(if has_roles || config.has_roles() {
                PatrolMode::Flag
            } else {
                PatrolMode::Off
            })
        };
        // Whoever edits the configuration can tighten the rules, but not loosen them.
        let patrol =
            if self.repository.is_bare { PatrolMode::Off } else { mode(&config).max(mode(&accepted)) };
        let frozen = [config.frozen(), accepted.frozen()].concat();
        let mut findings = Vec::new();
        let team = if patrol == PatrolMode::Off {
            // What is run is guarded whatever the mode.
            let is_guarded = !is_accepted && standing.running.is_allowed;
            findings.extend(is_guarded.then(|| finding(FindingKind::ConfigChanged, &CONFIG_FILE.into())));
            Team::new(config.complete(board.roles.clone()), &frozen)
                .with_duties(|name| config.duty_of(name))
                .with_context(config.context_files())
        } else {
            let team = Team::new(
                config.complete(accepted.complete(patrol::roles_in_force(&board, &standing))),
                &frozen,
            );
            // A duty gives rights, so a role has none by a card or a key that the PM has yet to accept.
            let is_known = |name: &_| standing.roles.contains_key(name) || accepted.role(name).is_some();
            let team = team
                .with_duties(|name| if is_known(name) { accepted.duty_of(name) } else { Duty::default() })
                .with_context(accepted.context_files());
            findings.extend(ledger.damage().map(|kind| finding(kind, &board.location.path)));
            findings.extend(patrol::inspect(&board, &team, &standing));
            findings.extend((!is_accepted).then(|| finding(FindingKind::ConfigChanged, &CONFIG_FILE.into())));
            findings.extend(frozen_findings(tree, &accepted, &standing));
            team
        };
        let real = self.checkout().real_name(&board.location.path);
        let behind_link =
            |file: &RepoPath| Some(file.as_str().strip_prefix(board.location.path.as_str())?.to_owned());
        let linked = board.files().filter(|_| real != board.location.path).filter_map(behind_link);
        Ok(Snapshot {
            board_links: linked.map(|rest| format!("{real}{rest}").into()).collect(),
            situation: Situation::new(board, team, standing, findings),
            config,
            config_text: text,
            ledger: ledger.into(),
            patrol,
            uncommitted: self.store.outbox().waiting().len(),
        })
    }
}

fn finding(kind: FindingKind, file: &RepoPath) -> Finding {
    Finding { kind, place: Place { file: file.clone(), line: 1 } }
}

fn frozen_findings(tree: &dyn Tree, accepted: &Config, standing: &Standing) -> Vec<Finding> {
    let now = frozen_texts(tree, accepted);
    let differs = |file: &&RepoPath| match (now.get(file), standing.frozen.get(file)) {
        (Some(now), Some(then)) => !now.lines().eq(then.lines()),
        _ => true,
    };
    let files = standing.frozen.keys().chain(now.keys().filter(|file| !standing.frozen.contains_key(file)));
    files
        .filter(differs)
        .map(|file| finding(FindingKind::FrozenChanged { file: file.clone() }, file))
        .collect()
}
