//! The ledger of the PM's decisions: what this clone's records add up to, with those of the clones that it trusts.

mod files;
mod reading;
mod record;
mod records;
mod times;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub(super) use self::reading::Reading;
pub use self::record::{Decision, Record, RecordKind};
pub use self::records::Records;
use self::times::Times;
use super::clones::OtherClone;
use super::first_files::FirstFiles;
use super::{ChangeId, CloneId, CloneIdentity};
use crate::board::{RepoPath, State, TaskId};
use crate::rules::Action;
use crate::rules::joining::{DecidedIn, OpposedDecisions};
use crate::rules::ledger_state::{Fact, LedgerState};
use crate::rules::patrol::AlertKind;

/// Its size follows the number of tasks, and not that of the records. A checkpoint stores it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    #[serde(skip)]
    damage: Option<AlertKind>,
    first_files: FirstFiles,
    /// These are the other clones that have been seen in a sync, or that the PM trusts.
    pub clones: Vec<OtherClone>,
    pub times: Times,
    boards: BTreeMap<RepoPath, BoardLedger>,
    /// Holds what belongs to the repository, which is all that is known of a board without records.
    common: Arc<LedgerState>,
    undone: HashSet<ChangeId>,
    /// Every task that there ever was is here, with the time of its last approval, even an undone one.
    known: HashMap<TaskId, Option<Timestamp>>,
    has_roles: bool,
    last_board: Option<RepoPath>,
    last_decision: Option<ChangeId>,
    begun: Option<Timestamp>,
    last_accepted: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct BoardLedger {
    state: Arc<LedgerState>,
    is_pinned: bool,
    is_repaired: bool,
    latest_decision: Option<Decision>,
    /// These tasks got their states in other clones.
    origins: HashMap<TaskId, Arc<CloneIdentity>>,
}

impl Ledger {
    fn of(records: &Records, first_files: FirstFiles, clones: Vec<OtherClone>) -> Self {
        let mut ledger =
            Self { first_files, clones, undone: records.undone().cloned().collect(), ..Self::default() };
        for (at, record) in records.all().iter().enumerate() {
            ledger.learn(record, &records.all()[..at]);
        }
        ledger
    }

    /// Returns the ledger with a baseline that is not stored.
    pub fn with_baseline(&self, baseline: &Record) -> Self {
        let mut ledger = self.clone();
        ledger.learn(baseline, &[]);
        ledger
    }

    /// Tells whether the record can be learnt from without the earlier ones, and leaves their meaning as it is.
    fn can_go_on_with(record: &Record) -> bool {
        let looks_back = |fact: &Fact| {
            matches!(fact, Fact::Renumbered(..) | Fact::Joined(..) | Fact::Trusted(_) | Fact::Distrusted(_))
        };
        record.as_decision().is_none_or(|it| it.undoes.is_none()) && !record.facts.iter().any(looks_back)
    }

    fn learn(&mut self, record: &Record, earlier: &[Record]) {
        self.note(record);
        let key = self.key(&record.board).clone();
        let is_first_baseline = !self.boards.values().any(|board| board.is_pinned);
        let new = || BoardLedger { state: self.common.clone(), ..BoardLedger::default() };
        let board = self.boards.entry(key.clone()).or_insert_with(new);
        if record.as_decision().is_some_and(|decision| self.undone.contains(&decision.id)) {
            return;
        }
        let is_baseline = matches!(record.kind, RecordKind::Baseline);
        let is_repeated = is_baseline && board.is_pinned;
        board.note(record);
        if is_repeated {
            return;
        }
        for fact in &record.facts {
            if !record.is_whole_board() {
                self.times.learn(record.at, fact);
            }
            match fact {
                // The configuration is the repository's: opening a second board does not accept it anew.
                Fact::Config(_) | Fact::Frozen(_) | Fact::Consent(_) if is_baseline && !is_first_baseline => {
                }
                Fact::Config(_) | Fact::Frozen(_) | Fact::Consent(_) | Fact::FrozenFile(..) => {
                    for state in
                        self.boards.values_mut().map(|board| &mut board.state).chain([&mut self.common])
                    {
                        Arc::make_mut(state).learn(fact.clone());
                    }
                }
                _ => {
                    let Some(board) = self.boards.get_mut(&key) else { continue };
                    let state = Arc::make_mut(&mut board.state);
                    state.learn(fact.clone());
                    if let Fact::Joined(id, joined) = fact
                        && let Some(states) = joined.opposed
                    {
                        state.entry(id.clone()).opposed = Some(opposed(earlier, record, id, states));
                    }
                }
            }
        }
    }

    /// Notes what holds even if the record was undone.
    fn note(&mut self, record: &Record) {
        for fact in &record.facts {
            match fact {
                Fact::State(id, mark) if mark.state == State::Approved => {
                    self.known.insert(id.clone(), Some(record.at));
                }
                Fact::Known(id) | Fact::State(id, _) => _ = self.known.entry(id.clone()).or_default(),
                Fact::Role(..) => self.has_roles = true,
                _ => {}
            }
        }
        if record.origin.is_some() {
            return;
        }
        self.begun.get_or_insert(record.at);
        self.last_board = Some(record.board.clone());
        if let Some(decision) = record.as_decision() {
            self.last_decision = Some(decision.id.clone());
        }
        if record.is_whole_board() || record.as_decision().is_some_and(|it| it.action == Action::Accept) {
            self.last_accepted = Some(record.at);
        }
    }

    /// A board of several files shares its records with its first file, so that the PM's decisions outlast
    /// the arrival of a second file.
    fn key<'a>(&'a self, board: &'a RepoPath) -> &'a RepoPath {
        self.first_files.get(board).unwrap_or(board)
    }

    fn board(&self, board: &RepoPath) -> Option<&BoardLedger> {
        self.boards.get(self.key(board))
    }

    pub fn ledger_state(&self, board: &RepoPath) -> Arc<LedgerState> {
        let mut state = self.board(board).map_or(&self.common, |board| &board.state).clone();
        if self.first_files.values().any(|first| first == board) {
            Arc::make_mut(&mut state).is_first_file_alone = true;
        }
        state
    }

    pub fn trusts(&self, clone: &CloneId) -> bool {
        self.clones.iter().any(|known| known.is_trusted && known.identity.id == *clone)
    }

    /// Returns the other clone in which the task got its state, if it was not this one.
    pub fn origin_of_state(&self, board: &RepoPath, task: &TaskId) -> Option<&CloneIdentity> {
        self.board(board)?.origins.get(task).map(Arc::as_ref)
    }

    pub fn damage(&self) -> Option<AlertKind> {
        self.damage.clone()
    }

    pub fn has_baseline(&self, board: &RepoPath) -> bool {
        self.board(board).is_some_and(|board| board.is_pinned || board.is_repaired)
    }

    /// Tells whether there ever was such a task.
    pub fn has_known(&self, task: &TaskId) -> bool {
        self.known.contains_key(task)
    }

    pub fn last_approval(&self, task: &TaskId) -> Option<Timestamp> {
        *self.known.get(task)?
    }

    /// Tells whether the ledger knows a role on any board.
    pub fn has_roles(&self) -> bool {
        self.has_roles
    }

    /// Returns the board of this clone's latest record.
    pub fn last_board(&self) -> Option<&RepoPath> {
        self.last_board.as_ref()
    }

    pub fn is_empty(&self) -> bool {
        self.boards.is_empty()
    }

    /// Tells whether the ledger has this decision of this clone's. They are recorded in the order of their IDs.
    pub fn has_decision(&self, id: &ChangeId) -> bool {
        self.last_decision.as_ref().is_some_and(|last| last >= id)
    }

    pub fn begun(&self) -> Option<Timestamp> {
        self.begun
    }

    /// Returns when the PM last accepted the board as it was.
    pub fn last_accepted(&self) -> Option<Timestamp> {
        self.last_accepted
    }

    /// Returns this clone's latest decision that is neither an undo nor undone.
    pub fn latest_decision(&self, board: &RepoPath) -> Option<&Decision> {
        self.board(board)?.latest_decision.as_ref()
    }
}

impl BoardLedger {
    fn note(&mut self, record: &Record) {
        match &record.kind {
            RecordKind::Baseline => self.is_pinned = true,
            RecordKind::Repair => self.is_repaired = true,
            RecordKind::Decision(decision) if decision.undoes.is_none() && record.origin.is_none() => {
                self.latest_decision = Some(decision.clone());
            }
            RecordKind::Decision(_) | RecordKind::Observation => {}
        }
        for fact in &record.facts {
            match (fact, &record.origin) {
                (Fact::State(id, _), Some(origin)) => _ = self.origins.insert(id.clone(), origin.clone()),
                (Fact::State(id, _), None) => _ = self.origins.remove(id),
                _ => {}
            }
        }
    }
}

/// Says where each decision was made. The first is that of the clone which made the record of the `join`.
fn opposed(earlier: &[Record], join: &Record, task: &TaskId, [ours, theirs]: [State; 2]) -> OpposedDecisions {
    let place = |record: &Record| {
        record.origin.as_ref().map_or(DecidedIn::Here, |clone| DecidedIn::Clone(clone.name.to_string()))
    };
    let is_theirs = |record: &&Record| {
        let decided = record.as_decision().and_then(|decision| decision.task.as_ref());
        let is_move =
            |fact: &Fact| matches!(fact, Fact::State(id, mark) if id == task && mark.state == theirs);
        record.origin != join.origin
            && (decided.is_some_and(|(id, state, _)| id == task && *state == theirs)
                || record.facts.iter().any(is_move))
    };
    let there = earlier.iter().rfind(is_theirs).map_or(DecidedIn::Elsewhere, place);
    OpposedDecisions([(place(join), ours), (there, theirs)])
}

#[cfg(test)]
mod tests;
