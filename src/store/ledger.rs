//! The ledger of the PM's decisions: a file of JSON lines that only grows.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ChangeId, FORMAT_VERSION, Store, StoreFile, check_version};
use crate::board::{RepoPath, RoleName, State, TaskId};
use crate::error::{AboutFile, Result};
use crate::rules::Action;
use crate::rules::ledger_state::{Fact, LedgerState};
use crate::rules::patrol::AlertKind;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "StoredRecord", into = "StoredRecord")]
pub struct Record {
    version: u32,
    pub at: Timestamp,
    pub board: RepoPath,
    pub kind: RecordKind,
    pub facts: Vec<Fact>,
}

#[derive(Serialize, Deserialize)]
struct StoredRecord {
    version: u32,
    at: Timestamp,
    board: RepoPath,
    kind: RecordKind,
    facts: Vec<Fact>,
    /// Newer kinds of fact go here, since an older helmroom would take one among `facts` for damage.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    newer_facts: Vec<Fact>,
}

impl From<Record> for StoredRecord {
    fn from(Record { version, at, board, kind, facts }: Record) -> Self {
        let (newer_facts, facts) = facts
            .into_iter()
            .partition(|fact| matches!(fact, Fact::Base(..) | Fact::PartOf(..) | Fact::Pull(..)));
        Self { version, at, board, kind, facts, newer_facts }
    }
}

impl From<StoredRecord> for Record {
    fn from(StoredRecord { version, at, board, kind, mut facts, newer_facts }: StoredRecord) -> Self {
        facts.extend(newer_facts);
        Self { version, at, board, kind, facts }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RecordKind {
    /// Records the board as it was first found. Only a board's first baseline counts.
    Baseline,
    /// The PM accepted everything as it stood, after the ledger was lost or damaged.
    Repair,
    Decision(Decision),
    /// Records an agent's move, or something that was seen on the board.
    Observation,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decision {
    #[serde(rename = "ticket")]
    pub id: ChangeId,
    pub action: Action,
    pub subject: String,
    /// This is the task as the decision left it.
    pub task: Option<(TaskId, State, Option<RoleName>)>,
    /// An approval records the last commit that the PM saw, unless that was on the target already.
    pub unmerged_tip: Option<String>,
    pub undoes: Option<ChangeId>,
}

impl Record {
    fn new(board: &RepoPath, kind: RecordKind, facts: Vec<Fact>) -> Self {
        Self { version: FORMAT_VERSION, at: Timestamp::now(), board: board.clone(), kind, facts }
    }

    pub fn baseline(board: &RepoPath, facts: Vec<Fact>) -> Self {
        Self::new(board, RecordKind::Baseline, facts)
    }

    pub fn repair(board: &RepoPath, facts: Vec<Fact>) -> Self {
        Self::new(board, RecordKind::Repair, facts)
    }

    pub fn decision(board: &RepoPath, decision: Decision, facts: Vec<Fact>) -> Self {
        Self::new(board, RecordKind::Decision(decision), facts)
    }

    pub fn observation(board: &RepoPath, facts: Vec<Fact>) -> Self {
        Self::new(board, RecordKind::Observation, facts)
    }

    fn as_decision(&self) -> Option<&Decision> {
        match &self.kind {
            RecordKind::Decision(decision) => Some(decision),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    records: Vec<Record>,
    damage: Option<AlertKind>,
}

impl Ledger {
    pub fn push(&mut self, record: Record) {
        if matches!(record.kind, RecordKind::Repair) {
            self.damage = None;
        }
        self.records.push(record);
    }

    pub fn damage(&self) -> Option<AlertKind> {
        self.damage.clone()
    }

    pub fn has_baseline(&self, board: &RepoPath) -> bool {
        let is_whole = |record: &Record| matches!(record.kind, RecordKind::Baseline | RecordKind::Repair);
        self.records.iter().any(|record| record.board == *board && is_whole(record))
    }

    pub fn holds(&self, record: &Record) -> bool {
        self.records.iter().any(|held| held.at == record.at)
    }

    /// Tells whether there ever was such a task.
    pub fn has_known(&self, task: &TaskId) -> bool {
        self.facts().any(|fact| matches!(fact, Fact::Known(id) | Fact::State(id, _) if id == task))
    }

    /// Tells whether the ledger knows a role on any board.
    pub fn has_roles(&self) -> bool {
        self.facts().any(|fact| matches!(fact, Fact::Role(..)))
    }

    /// Returns the board of the latest record.
    pub fn last_board(&self) -> Option<&RepoPath> {
        self.records.last().map(|record| &record.board)
    }

    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    fn facts(&self) -> impl Iterator<Item = &Fact> {
        self.records.iter().flat_map(|record| &record.facts)
    }

    /// Returns every decision, including those that were undone.
    pub fn decisions(&self) -> impl Iterator<Item = &Decision> {
        self.records.iter().filter_map(Record::as_decision)
    }

    pub fn has_decision(&self, id: &ChangeId) -> bool {
        self.records.iter().rev().filter_map(Record::as_decision).any(|decision| decision.id == *id)
    }

    /// Returns each time at which the task was recorded as reaching the state.
    pub fn times_reached(&self, task: &str, state: State) -> impl Iterator<Item = Timestamp> {
        let is_it =
            move |fact: &Fact| matches!(fact, Fact::State(id, mark) if id.is(task) && mark.state == state);
        self.records.iter().filter(move |record| record.facts.iter().any(is_it)).map(|record| record.at)
    }

    /// Returns the facts that were recorded as they happened and still count, each with its time, oldest first.
    pub fn timed_facts(&self) -> impl Iterator<Item = (Timestamp, &Fact)> {
        let happened = |record: &&Record| !matches!(record.kind, RecordKind::Baseline | RecordKind::Repair);
        self.effective_records()
            .filter(happened)
            .flat_map(|record| record.facts.iter().map(|fact| (record.at, fact)))
    }

    pub fn begun(&self) -> Option<Timestamp> {
        self.records.first().map(|record| record.at)
    }

    /// Returns when the PM last accepted the board as it was.
    pub fn last_accepted(&self) -> Option<Timestamp> {
        let accepts = |record: &&Record| match &record.kind {
            RecordKind::Decision(decision) => decision.action == Action::Accept,
            RecordKind::Observation => false,
            RecordKind::Baseline | RecordKind::Repair => true,
        };
        self.records.iter().rfind(accepts).map(|record| record.at)
    }

    /// Returns the latest decision that is neither an undo nor undone.
    pub fn latest_decision(&self, board: &RepoPath) -> Option<&Decision> {
        let decisions =
            self.effective_records().filter(|record| record.board == *board).filter_map(Record::as_decision);
        decisions.filter(|decision| decision.undoes.is_none()).last()
    }

    pub fn ledger_state(&self, board: &RepoPath) -> LedgerState {
        let mut ledger_state = LedgerState::default();
        let mut pinned = HashSet::new();
        for record in self.effective_records() {
            let is_baseline = matches!(record.kind, RecordKind::Baseline);
            let is_first = pinned.is_empty();
            if is_baseline && !pinned.insert(&record.board) {
                continue;
            }
            // The configuration is the repository's: opening a second board does not accept it anew.
            let applies = |fact: &&Fact| match fact {
                Fact::Config(_) | Fact::Frozen(_) | Fact::Consent(_) => is_first || !is_baseline,
                _ => record.board == *board,
            };
            for fact in record.facts.iter().filter(applies) {
                ledger_state.learn(fact.clone());
            }
        }
        ledger_state
    }

    fn effective_records(&self) -> impl Iterator<Item = &Record> {
        let undone: HashSet<&ChangeId> =
            self.records.iter().filter_map(|record| record.as_decision()?.undoes.as_ref()).collect();
        self.records.iter().filter(move |record| record.as_decision().is_none_or(|d| !undone.contains(&d.id)))
    }
}

/// Starts a record that follows one cut short by a crash, which is then no damage.
const AFTER_TORN: &str = "torn\n";

impl Store {
    /// Returns the file that shows that a ledger was begun. It is outside the store, so that the loss of the
    /// whole store shows too.
    fn marker_file(&self) -> PathBuf {
        self.folder.with_file_name("helmroom-has-ledger")
    }

    pub fn read_ledger(&self) -> Result<Ledger> {
        #[derive(Deserialize)]
        struct Version {
            version: u32,
        }
        let path = self.file(StoreFile::Ledger);
        let was_begun = self.marker_file().exists();
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            read => read.about(&path)?,
        };
        let mut ledger = Ledger::default();
        for (index, line) in bytes.split_inclusive(|&byte| byte == b'\n').enumerate() {
            // A record that lacked only its line end has been counted, and must go on counting.
            match serde_json::from_slice::<Record>(line.strip_suffix(AFTER_TORN.as_bytes()).unwrap_or(line)) {
                Ok(record) if record.version <= FORMAT_VERSION => ledger.push(record),
                _ if line.starts_with(b"{")
                    && (!line.ends_with(b"\n") || line.ends_with(AFTER_TORN.as_bytes())) => {}
                _ => {
                    check_version(
                        serde_json::from_slice::<Version>(line).map_or(0, |found| found.version),
                        &path,
                    )?;
                    ledger.damage.get_or_insert(AlertKind::LedgerDamaged { line: index + 1 });
                }
            }
        }
        let is_whole = |record: &Record| matches!(record.kind, RecordKind::Baseline | RecordKind::Repair);
        if was_begun && !ledger.records.iter().any(is_whole) {
            ledger.damage.get_or_insert(AlertKind::LedgerLost);
        }
        Ok(ledger)
    }

    pub fn check_ledger_is_writable(&self) -> Result<()> {
        self.open_ledger().map(drop)
    }

    fn open_ledger(&self) -> Result<File> {
        let path = self.file(StoreFile::Ledger);
        fs::create_dir_all(&self.folder).about(&self.folder)?;
        File::options().read(true).append(true).create(true).open(&path).about(&path)
    }

    pub fn append(&self, record: &Record) -> Result<()> {
        let (path, mut file) = (self.file(StoreFile::Ledger), self.open_ledger()?);
        file.lock().about(&path)?;
        let mut last = [b'\n'];
        if let Some(end) = file.metadata().about(&path)?.len().checked_sub(1) {
            std::os::unix::fs::FileExt::read_exact_at(&file, &mut last, end).about(&path)?;
        }
        let mend = if last == [b'\n'] { "" } else { AFTER_TORN };
        let line = format!("{mend}{}\n", serde_json::to_string(record).about(&path)?);
        file.write_all(line.as_bytes()).and_then(|()| file.sync_data()).about(&path)?;
        let marker = self.marker_file();
        if matches!(record.kind, RecordKind::Baseline | RecordKind::Repair) {
            fs::write(&marker, "").about(&marker)?;
        }
        Ok(())
    }
}
