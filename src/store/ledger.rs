//! The ledger of the PM's decisions: this clone's records, and those of the clones that it trusts.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ChangeId, CloneId, CloneIdentity, FORMAT_VERSION};
use crate::board::{Renumbering, RepoPath, RoleName, State, TaskId};
use crate::rules::Action;
use crate::rules::joining::{OpposedDecisions, Whereabouts};
use crate::rules::ledger_state::{Fact, LedgerState};
use crate::rules::patrol::AlertKind;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "StoredRecord", into = "StoredRecord")]
pub struct Record {
    pub(super) version: u32,
    /// The time also identifies the record.
    pub at: Timestamp,
    pub board: RepoPath,
    pub kind: RecordKind,
    pub facts: Vec<Fact>,
    /// Says how many records of each other clone's log had arrived when this one was made.
    pub seen: BTreeMap<CloneId, usize>,
    /// Some of the record's facts are in the file of permissions.
    pub(super) has_permissions: bool,
    /// This other clone made the record. Its signature says so, and the record's own text cannot.
    pub origin: Option<Arc<CloneIdentity>>,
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
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    seen: BTreeMap<CloneId, usize>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_permissions: bool,
}

impl From<Record> for StoredRecord {
    fn from(Record { version, at, board, kind, facts, seen, has_permissions, .. }: Record) -> Self {
        let (newer_facts, facts) = facts.into_iter().partition(|fact| {
            matches!(fact, Fact::Base(..) | Fact::PartOf(..) | Fact::Pull(..) | Fact::Stopped(_))
                || matches!(fact, Fact::Joined(..) | Fact::Chosen(_) | Fact::Renumbered(..))
        });
        Self { version, at, board, kind, facts, newer_facts, seen, has_permissions }
    }
}

impl From<StoredRecord> for Record {
    fn from(stored: StoredRecord) -> Self {
        let StoredRecord { version, at, board, kind, mut facts, newer_facts, seen, has_permissions } = stored;
        facts.extend(newer_facts);
        Self { version, at, board, kind, facts, seen, has_permissions, origin: None }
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
        Self {
            version: FORMAT_VERSION,
            at: Timestamp::now(),
            board: board.clone(),
            kind,
            facts,
            seen: BTreeMap::new(),
            has_permissions: false,
            origin: None,
        }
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

    pub fn with_facts(&self, facts: Vec<Fact>) -> Self {
        Self { facts, ..self.clone() }
    }

    /// Tells whether the record takes a whole board as it was found. No other clone hears of such a record.
    pub fn is_whole_board(&self) -> bool {
        matches!(self.kind, RecordKind::Baseline | RecordKind::Repair)
    }

    fn renumber(&mut self, ids: &Renumbering) {
        for fact in &mut self.facts {
            fact.renumber(ids);
        }
        if let RecordKind::Decision(decision) = &mut self.kind {
            decision.subject = ids.text(&decision.subject);
            if let Some((id, ..)) = &mut decision.task {
                *id = ids.id(id);
            }
        }
    }

    pub fn as_decision(&self) -> Option<&Decision> {
        match &self.kind {
            RecordKind::Decision(decision) => Some(decision),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    pub(super) records: Vec<Record>,
    pub(super) damage: Option<AlertKind>,
    pub(super) first_files: super::first_files::FirstFiles,
    /// These are the other clones that have been seen in a sync, or that the PM trusts.
    pub clones: Vec<super::clones::OtherClone>,
}

impl Ledger {
    pub fn push(&mut self, record: Record) {
        if matches!(record.kind, RecordKind::Repair) {
            self.damage = None;
        }
        for fact in &record.facts {
            if let Fact::Renumbered(_, ids) = fact {
                for earlier in self.records.iter_mut().filter(|earlier| earlier.board == record.board) {
                    earlier.renumber(ids);
                }
            }
        }
        self.records.push(record);
    }

    /// Returns all records in the order in which they count, including those that were undone.
    pub fn records(&self) -> &[Record] {
        &self.records
    }

    pub fn trusts(&self, clone: &CloneId) -> bool {
        self.clones.iter().any(|known| known.is_trusted && known.identity.id == *clone)
    }

    fn own_records(&self) -> impl DoubleEndedIterator<Item = &Record> {
        self.records.iter().filter(|record| record.origin.is_none())
    }

    /// Returns the other clone in which the task got its state, if it was not this one.
    pub fn origin_of_state(&self, board: &RepoPath, task: &TaskId) -> Option<&CloneIdentity> {
        let is_it = |fact: &Fact| matches!(fact, Fact::State(id, _) if id == task);
        let moves = |record: &&Record| self.is_about(record, board) && record.facts.iter().any(is_it);
        self.effective_records().filter(moves).last()?.origin.as_deref()
    }

    pub fn damage(&self) -> Option<AlertKind> {
        self.damage.clone()
    }

    /// A board of several files shares its records with its first file, so that the PM's decisions outlast
    /// the arrival of a second file.
    fn key<'a>(&'a self, board: &'a RepoPath) -> &'a RepoPath {
        self.first_files.get(board).unwrap_or(board)
    }

    fn is_about(&self, record: &Record, board: &RepoPath) -> bool {
        self.key(&record.board) == self.key(board)
    }

    /// Returns the files whose tasks were recorded under their plain IDs, the latest first.
    pub fn first_files(&self) -> impl Iterator<Item = &RepoPath> {
        self.records.iter().rev().map(|record| self.key(&record.board))
    }

    pub fn has_baseline(&self, board: &RepoPath) -> bool {
        self.records.iter().any(|record| self.is_about(record, board) && record.is_whole_board())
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

    /// Returns the board of this clone's latest record.
    pub fn last_board(&self) -> Option<&RepoPath> {
        self.own_records().next_back().map(|record| &record.board)
    }

    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    fn facts(&self) -> impl Iterator<Item = &Fact> {
        self.records.iter().flat_map(|record| &record.facts)
    }

    /// Returns every decision of this clone's, including those that were undone.
    pub fn decisions(&self) -> impl Iterator<Item = &Decision> {
        self.own_records().filter_map(Record::as_decision)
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
        self.effective_records()
            .filter(|record| !record.is_whole_board())
            .flat_map(|record| record.facts.iter().map(|fact| (record.at, fact)))
    }

    pub fn begun(&self) -> Option<Timestamp> {
        self.own_records().next().map(|record| record.at)
    }

    /// Returns when the PM last accepted the board as it was.
    pub fn last_accepted(&self) -> Option<Timestamp> {
        let accepts = |record: &&Record| match &record.kind {
            RecordKind::Decision(decision) => decision.action == Action::Accept,
            RecordKind::Observation => false,
            RecordKind::Baseline | RecordKind::Repair => true,
        };
        self.own_records().rfind(accepts).map(|record| record.at)
    }

    /// Returns this clone's latest decision that is neither an undo nor undone.
    pub fn latest_decision(&self, board: &RepoPath) -> Option<&Decision> {
        let is_own = |record: &&Record| self.is_about(record, board) && record.origin.is_none();
        let decisions = self.effective_records().filter(is_own).filter_map(Record::as_decision);
        decisions.filter(|decision| decision.undoes.is_none()).last()
    }

    pub fn ledger_state(&self, board: &RepoPath) -> LedgerState {
        let mut ledger_state = LedgerState::default();
        let mut pinned = HashSet::new();
        for record in self.effective_records() {
            let is_baseline = matches!(record.kind, RecordKind::Baseline);
            let is_first = pinned.is_empty();
            if is_baseline && !pinned.insert(self.key(&record.board)) {
                continue;
            }
            // The configuration is the repository's: opening a second board does not accept it anew.
            let applies = |fact: &&Fact| match fact {
                Fact::Config(_) | Fact::Frozen(_) | Fact::Consent(_) => is_first || !is_baseline,
                Fact::FrozenFile(..) => true,
                _ => self.is_about(record, board),
            };
            for fact in record.facts.iter().filter(applies) {
                ledger_state.learn(fact.clone());
                if let Fact::Joined(id, joined) = fact
                    && let Some(states) = joined.opposed
                {
                    ledger_state.tasks.entry(id.clone()).or_default().opposed =
                        Some(self.opposed(record, id, states));
                }
            }
        }
        ledger_state.is_first_file_alone = self.first_files.values().any(|first| first == board);
        ledger_state
    }

    /// Says where each decision was made. The first is that of the clone which made the record of the `join`.
    fn opposed(&self, join: &Record, task: &TaskId, [ours, theirs]: [State; 2]) -> OpposedDecisions {
        let place = |record: &Record| {
            record
                .origin
                .as_ref()
                .map_or(Whereabouts::Here, |clone| Whereabouts::Clone(clone.name.to_string()))
        };
        let is_theirs = |record: &&Record| {
            let decided = record.as_decision().and_then(|decision| decision.task.as_ref());
            let is_move =
                |fact: &Fact| matches!(fact, Fact::State(id, mark) if id == task && mark.state == theirs);
            record.origin != join.origin
                && (decided.is_some_and(|(id, state, _)| id == task && *state == theirs)
                    || record.facts.iter().any(is_move))
        };
        let earlier = self.records.iter().take_while(|record| !std::ptr::eq(*record, join));
        let there = earlier.filter(is_theirs).last().map_or(Whereabouts::Elsewhere, place);
        OpposedDecisions([(place(join), ours), (there, theirs)])
    }

    pub fn effective_records(&self) -> impl Iterator<Item = &Record> {
        let undone: HashSet<&ChangeId> =
            self.records.iter().filter_map(|record| record.as_decision()?.undoes.as_ref()).collect();
        self.records.iter().filter(move |record| record.as_decision().is_none_or(|d| !undone.contains(&d.id)))
    }
}
