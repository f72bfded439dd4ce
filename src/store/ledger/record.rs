//! One record of the ledger, and its stored form.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::board::{Renumbering, RepoPath, RoleName, State, TaskId};
use crate::rules::Action;
use crate::rules::ledger_state::Fact;
use crate::store::{ChangeId, CloneId, CloneIdentity, FORMAT_VERSION};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "StoredRecord", into = "StoredRecord")]
pub struct Record {
    pub(in crate::store) version: u32,
    /// The time also identifies the record.
    pub at: Timestamp,
    pub board: RepoPath,
    pub kind: RecordKind,
    pub facts: Vec<Fact>,
    /// Says how many records of each other clone's log had arrived when this one was made.
    pub seen: BTreeMap<CloneId, usize>,
    /// Some of the record's facts are in the file of permissions.
    pub(in crate::store) has_permissions: bool,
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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

    pub(super) fn renumber(&mut self, ids: &Renumbering) {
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
