//! One consistent reading of the board, the configuration and the ledger.

use crate::store::terminals::Terminal;
use std::sync::Arc;

use super::baseline::{frozen_texts, include_text};
use super::{Project, accepted};
use crate::board::{Board, Place, RepoPath, RoleName, Task, Tree};
use crate::config::{Config, PatrolMode, differences};
use crate::error::Result;
use crate::parallel::both;
use crate::rules::ledger_state::LedgerState;
use crate::rules::patrol::{self, Alert, AlertKind};
use crate::rules::{CONFIG_FILE, CheckedBoard, Duty, INCLUDE_FILE, Team};
use crate::store::{CloneIdentity, Ledger, Snoozes};

#[derive(Clone, Debug)]
pub struct Snapshot {
    checked: CheckedBoard,
    pub config: Config,
    pub config_text: Option<Arc<str>>,
    /// This is the checkout's `.worktreeinclude`.
    pub include_text: Option<Arc<str>>,
    pub ledger: Arc<Ledger>,
    pub snoozes: Arc<Snoozes>,
    /// These terminals are open, and linked to roles.
    pub terminals: Arc<[Terminal]>,
    /// These files hold a board that is reached through a link.
    pub board_links: Vec<RepoPath>,
    pub patrol: PatrolMode,
    /// This many changes are in the files and wait for their commit.
    pub uncommitted: usize,
}

impl std::ops::Deref for Snapshot {
    type Target = CheckedBoard;

    fn deref(&self) -> &CheckedBoard {
        &self.checked
    }
}

impl Snapshot {
    pub fn statuses(&self) -> crate::board::Statuses {
        self.config.statuses()
    }

    pub fn terminal(&self, role: &RoleName) -> Option<&Terminal> {
        self.terminals.iter().find(|terminal| terminal.link.role.is(role))
    }

    /// Tells whether the file is the board's, and so no part of any task's work.
    pub fn is_board_file(&self, path: &RepoPath) -> bool {
        self.board.holds(path) || self.board_links.contains(path)
    }

    /// Tells whether the file is code. Patrol watches the other files.
    pub fn is_code(&self, file: &RepoPath) -> bool {
        let is_log = self.team.roles.iter().any(|role| role.log.as_ref() == Some(file));
        let is_ours = file.file_name().starts_with(".helmroom") || file.as_str() == CONFIG_FILE;
        !(self.is_board_file(file)
            || is_log
            || is_ours
            || self.board.pm_folders.iter().any(|folder| file.is_within(folder)))
    }

    /// Tells whether the PM has let the supervisor start this role's program.
    pub fn is_supervised(&self, name: &RoleName) -> bool {
        self.ledger_state.running.is_allowed
            && self.config.role(name).is_some_and(|role| role.program().is_some())
    }

    /// Returns what the configuration asks helmroom to do by itself. Each request needs the PM's consent.
    pub fn requests(&self) -> Vec<String> {
        let revert = (self.patrol == PatrolMode::Revert).then(|| AUTO_REVERT.to_owned());
        revert.into_iter().chain(self.notify_request()).collect()
    }

    pub fn unanswered_requests(&self) -> Vec<String> {
        self.requests().into_iter().filter(|request| !self.ledger_state.consents.contains(request)).collect()
    }

    pub fn notify_request(&self) -> Option<String> {
        self.config.notify.as_ref().map(|command| format!("notify: {command}"))
    }

    pub fn may_revert(&self) -> bool {
        self.patrol == PatrolMode::Revert
            && self.ledger_state.consents.contains(AUTO_REVERT)
            && self.has_baseline()
    }

    /// Returns this snapshot for a board that cannot be read now, with an alert if the board was deleted.
    pub fn with_loss(&self, loss: Option<Alert>) -> Self {
        let mut snapshot = self.clone();
        let alerts = &mut snapshot.checked.alerts;
        alerts.retain(|alert| !matches!(alert.kind, AlertKind::BoardGone { .. }));
        alerts.splice(..0, loss);
        snapshot
    }

    pub fn with_only(mut self, alert: Alert) -> Self {
        self.checked.alerts = vec![alert];
        self
    }

    /// Returns the other clone in which the task got the state that the board shows.
    pub fn origin_of_state(&self, task: &Task) -> Option<&CloneIdentity> {
        self.ledger_state.mark(&task.id).filter(|mark| mark.state == task.state)?;
        self.ledger.origin_of_state(&self.board.location.path, &task.id)
    }

    pub fn has_baseline(&self) -> bool {
        self.ledger.has_baseline(&self.board.location.path)
    }
}

const AUTO_REVERT: &str = "patrol: revert";

impl Project {
    pub fn read_unlocked(&self) -> Result<Snapshot> {
        let tree = self.tree()?;
        let board = if self.store.has_read_ledger() {
            self.read_board(&*tree)
        } else {
            // The ledger is parsed while the board is sought. Judging reads on from there, and reports any failure.
            both(|| self.store.read_ledger(), || self.read_board(&*tree)).1
        };
        self.judge(&*tree, board?)
    }

    fn read_board(&self, tree: &dyn Tree) -> Result<Arc<Board>> {
        let (config, _) = Config::read(tree)?;
        let location = self
            .current_location(tree, &config)
            .map_err(|error| self.loss_or(self.unfetched_board(&config).unwrap_or(error)))?;
        let rules = config.reading_rules();
        let read = |tree: &dyn Tree, earlier: Option<Arc<Board>>| match earlier {
            Some(earlier) => earlier.refreshed(tree, &[RepoPath::root()]).map(Arc::new),
            None => Board::read(tree, &location, &rules).map(Arc::new),
        };
        Ok(if self.repository.is_bare {
            read(tree, None)?
        } else {
            self.last_board.get(
                &self.checkout().for_one_reading(),
                (location.clone(), rules.clone()),
                read,
            )?
        })
    }

    /// Returns a fresh snapshot, given all the paths that have changed since `old`.
    pub fn refreshed(&self, old: &Snapshot, changed: &[RepoPath]) -> Result<Snapshot> {
        let tree = self.tree()?;
        let (config, config_text) = Config::read(&*tree)?;
        let location = if self.chosen_board.is_none() && config.board() != old.config.board() {
            Some(self.location(&*tree, &config)?)
        } else if changed.is_empty() {
            None
        } else {
            self.relocated(&*tree, &config, &old.board.location)?
        };
        let board = if location.is_some() || config_text != old.config_text {
            Board::read(&*tree, location.as_ref().unwrap_or(&old.board.location), &config.reading_rules())?
                .into()
        } else if changed.is_empty() {
            old.board.clone()
        } else {
            old.board.refreshed(&*tree, changed)?.into()
        };
        self.judge(&*tree, board)
    }

    /// Checks a board against the configuration and the ledger.
    pub fn judge(&self, tree: &dyn Tree, board: Arc<Board>) -> Result<Snapshot> {
        let (config, text) = Config::read(tree)?;
        let ledger = self.ledger(tree, &board, &config)?;
        Ok(self.assemble(tree, board, (config, text), ledger))
    }

    /// Works as [`Self::judge`] does with a ledger that is already read, and so pins no baseline.
    pub fn judge_by(&self, tree: &dyn Tree, board: Arc<Board>, ledger: Arc<Ledger>) -> Result<Snapshot> {
        Ok(self.assemble(tree, board, Config::read(tree)?, ledger))
    }

    fn assemble(
        &self,
        tree: &dyn Tree,
        board: Arc<Board>,
        (config, text): (Config, Option<Arc<str>>),
        ledger: Arc<Ledger>,
    ) -> Snapshot {
        let ledger_state = ledger.ledger_state(&board.location.path);
        let is_accepted = Config::says_the_same(text.as_deref(), ledger_state.config.as_deref());
        let accepted = if is_accepted {
            config.clone()
        } else {
            // An accepted configuration that cannot be parsed grants nothing and keeps patrol on. Running
            // anything reports it.
            Config::parse(ledger_state.config.as_deref()).unwrap_or_else(|_| Config::granting_nothing())
        };
        let is_unaccepted_board = !ledger.has_baseline(&board.location.path);
        let has_roles = !board.roles.is_empty()
            || !ledger_state.roles.is_empty()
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
        let config_alert = || {
            let changes = differences::between(ledger_state.config.as_deref(), text.as_deref());
            alert(AlertKind::ConfigChanged { changes }, &CONFIG_FILE.into())
        };
        let mut alerts = Vec::new();
        let team = if patrol == PatrolMode::Off {
            // The configured commands are guarded in every patrol mode.
            let is_guarded = !is_accepted && accepted::is_guarded(&ledger_state);
            alerts.extend(is_guarded.then(config_alert));
            if accepted::is_guarded(&ledger_state) {
                let changed = frozen_alerts(tree, &Config::default(), &ledger_state).into_iter();
                alerts.extend(changed.filter(|alert| alert.place.file.as_str() == INCLUDE_FILE));
            }
            Team::new(config.complete(board.roles.clone()), &frozen)
                .with_duties(|name| config.duty_of(name))
                .with_context(config.context_files())
        } else {
            let team = Team::new(
                config.complete(accepted.complete(patrol::roles_as_accepted(&board, &ledger_state))),
                &frozen,
            );
            // A duty gives rights, so a role gets none from a card or a key that the PM has yet to accept.
            let is_known = |name: &_| ledger_state.roles.contains_key(name) || accepted.role(name).is_some();
            let team = team
                .with_duties(|name| if is_known(name) { accepted.duty_of(name) } else { Duty::default() })
                .with_context(accepted.context_files());
            alerts.extend(ledger.damage().map(|kind| alert(kind, &board.location.path)));
            alerts.extend(self.last_inspection.alerts(&board, &ledger_state, &text, &team));
            alerts.extend((!is_accepted).then(config_alert));
            alerts.extend(frozen_alerts(tree, &accepted, &ledger_state));
            team
        };
        let team = team.with_existing_paths(|path| self.repository.root.join(path.as_str()).exists());
        let real = self.checkout().real_name(&board.location.path);
        let behind_link =
            |file: &RepoPath| Some(file.as_str().strip_prefix(board.location.path.as_str())?.to_owned());
        let linked = board.files().take_while(|_| real != board.location.path).filter_map(behind_link);
        let role_questions = self.role_questions(&board);
        let mut checked = CheckedBoard::new(board.clone(), team, ledger_state, alerts);
        checked.role_questions = role_questions;
        checked.pull_statuses = self.store.pull_statuses().into();
        Snapshot {
            board_links: linked.map(|rest| format!("{real}{rest}").into()).collect(),
            checked,
            config,
            config_text: text,
            include_text: include_text(tree),
            ledger,
            snoozes: self.store.snoozes().into(),
            terminals: self.store.terminals().into(),
            patrol,
            uncommitted: self.store.outbox().waiting().len(),
        }
    }
}

fn alert(kind: AlertKind, file: &RepoPath) -> Alert {
    Alert { kind, place: Place { file: file.clone(), line: 1 } }
}

fn frozen_alerts(tree: &dyn Tree, accepted: &Config, ledger_state: &LedgerState) -> Vec<Alert> {
    let now = frozen_texts(tree, accepted);
    let differs = |file: &&RepoPath| match (now.get(file), ledger_state.frozen.get(file)) {
        (Some(now), Some(then)) => !now.lines().eq(then.lines()),
        _ => true,
    };
    let files =
        ledger_state.frozen.keys().chain(now.keys().filter(|file| !ledger_state.frozen.contains_key(file)));
    files.filter(differs).map(|file| alert(AlertKind::FrozenChanged { file: file.clone() }, file)).collect()
}
