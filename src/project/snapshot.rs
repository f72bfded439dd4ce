//! One consistent reading of the board, the configuration and the ledger.

use std::collections::BTreeMap;
use std::fs::File;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::Project;
use super::checkout::CommitTree;
use super::config::{Config, PatrolMode};
use super::store::{Ledger, Lock, Record};
use crate::board::{Board, Location, Place, RepoPath, Role, State, Task, Tree};
use crate::error::Result;
use crate::git::{LogQuery, Objects};
use crate::rules::patrol::{self, Finding, FindingKind};
use crate::rules::standing::{AcceptedRole, Fact, Standing, new_task_files, vouch_for};
use crate::rules::{CONFIG_FILE, Duty, PathSet, Rights, Situation, Team};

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

    /// The ledger, with a baseline pinned if this board has none yet. Pointing the configuration at
    /// another board pins nothing until the PM accepts that.
    fn ledger(&self, tree: &dyn Tree, board: &Board, config: &Config) -> Result<Ledger> {
        let mut ledger = self.store.read_ledger()?;
        let path = &board.location.path;
        let is_redirected = || {
            let accepted = Config::parse(ledger.standing(path).config.as_deref()).unwrap_or_default();
            !ledger.is_empty() && config.board().as_ref() == Some(path) && config.board() != accepted.board()
        };
        if !ledger.has_baseline(path) && ledger.damage().is_none() && !is_redirected() {
            // Another file that passes for a board does not take the place of a deleted one unasked.
            self.check_board_is_there(&ledger)?;
            let facts = self.baseline_at_head(&board.location).unwrap_or_else(|| picture(tree, board));
            let baseline = Record::baseline(&board.location.path, facts);
            // Where the git directory is read-only, the baseline lasts for this reading.
            if self.repository.is_bare || self.store.append(&baseline).is_err() {
                ledger.push(baseline);
            } else {
                ledger = self.store.read_ledger()?;
            }
        }
        Ok(ledger)
    }

    /// `None` for a board that has never been committed, which is taken as it stands.
    fn baseline_at_head(&self, location: &Location) -> Option<Vec<Fact>> {
        let head = CommitTree::new(Rc::new(Objects::open(&self.repository).ok()?), self.repository.head()?);
        let checkout = self.checkout();
        let is_committed = matches!(head.read(&CONFIG_FILE.into()), Ok(Some(_)));
        let config_tree: &dyn Tree = if is_committed { &head } else { &checkout };
        let (config, text) = Config::read(config_tree).unwrap_or_default();
        let board =
            Board::read(&head, &Location::at(&head, &location.path).ok()?, &config.statuses()).ok()?;
        let approved = board.tasks.iter().filter(|task| task.state == State::Approved);
        let approvals = approved.filter_map(|task| self.approval_in_history(task));
        Some(board_facts(&board).chain(approvals).chain(config_facts(&head, &config, text)).collect())
    }

    /// An approval from another clone holds for the commits that were seen there, and no others.
    fn approval_in_history(&self, task: &Task) -> Option<Fact> {
        let containing = vec![format!("Helmroom-Task: {}", task.id)];
        let commits =
            self.repository.log(&LogQuery { containing, ..LogQuery::up_to(&"HEAD".into()) }).ok()?;
        let mut own =
            commits.iter().filter(|commit| commit.trailer("Helmroom-Task") == Some(task.id.as_str()));
        let seen = own.find_map(|commit| commit.trailer("Helmroom-Commits"))?;
        Some(Fact::Approved(task.id.clone(), seen.split(' ').map(str::to_owned).collect()))
    }
}

fn finding(kind: FindingKind, file: &RepoPath) -> Finding {
    Finding { kind, place: Place { file: file.clone(), line: 1 } }
}

/// The facts that make everything as it stands the PM's own.
pub(super) fn picture(tree: &dyn Tree, board: &Board) -> Vec<Fact> {
    let (config, text) = Config::read(tree).unwrap_or_default();
    board_facts(board).chain(config_facts(tree, &config, text)).collect()
}

fn board_facts(board: &Board) -> impl Iterator<Item = Fact> {
    let has_verdict = |task: &&crate::board::Task| !task.id_is_generated || task.state.is_pm_only();
    let roles = board.roles.iter().map(|role| role_fact(board, role));
    // In reverse, so that of two tasks under one ID the first is the one that stands.
    let tasks = board.tasks.iter().rev().filter(has_verdict).flat_map(vouch_for);
    tasks.chain(new_task_files(board, &Standing::default())).chain(roles).chain([stops_fact(board)])
}

pub(super) fn stops_fact(board: &Board) -> Fact {
    Fact::Stops(board.stops.iter().map(|stop| stop.role.clone()).collect())
}

pub(super) fn role_fact(board: &Board, role: &Role) -> Fact {
    let card =
        role.card.as_ref().and_then(|card| Some((card.file.clone(), board.text(&card.file)?.to_string())));
    Fact::Role(role.name.clone(), Some(AcceptedRole { rights: Rights::of(role), card }))
}

pub(super) fn config_facts(tree: &dyn Tree, config: &Config, text: Option<Arc<str>>) -> [Fact; 2] {
    [Fact::Config(text.as_deref().map(str::to_owned)), Fact::Frozen(frozen_texts(tree, config))]
}

/// The text files that `frozen` names, in folders and through globs too.
pub(super) fn frozen_texts(tree: &dyn Tree, config: &Config) -> BTreeMap<RepoPath, String> {
    const MOST_PATHS: usize = 10_000;
    let frozen = PathSet::new(config.frozen());
    let mut pending: Vec<RepoPath> = frozen.roots().collect();
    let mut texts = BTreeMap::new();
    for _ in 0..MOST_PATHS {
        let Some(path) = pending.pop() else { break };
        match frozen.contains(&path).then(|| tree.read(&path)) {
            Some(Ok(Some(text))) => _ = texts.insert(path, text.to_string()),
            _ => pending.extend(tree.entries(&path).iter().map(|entry| path.join(&entry.name))),
        }
    }
    texts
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
