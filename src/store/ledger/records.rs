//! The ledger's whole history, for the few questions that its summary cannot answer.

use std::collections::HashSet;

use jiff::Timestamp;

use super::{Decision, Record};
use crate::board::State;
use crate::rules::ledger_state::Fact;
use crate::store::ChangeId;

/// Holds records in the order in which they count, including those that were undone.
#[derive(Clone, Debug, Default)]
pub struct Records(pub(in crate::store) Vec<Record>);

impl Records {
    /// Gives each record the IDs that its tasks got later.
    pub(super) fn renumbered(mut records: Vec<Record>) -> Self {
        for at in 0..records.len() {
            let (earlier, rest) = records.split_at_mut(at);
            for fact in &rest[0].facts {
                if let Fact::Renumbered(_, ids) = fact {
                    for record in earlier.iter_mut().filter(|record| record.board == rest[0].board) {
                        record.renumber(ids);
                    }
                }
            }
        }
        Self(records)
    }

    pub fn all(&self) -> &[Record] {
        &self.0
    }

    pub(super) fn undone(&self) -> impl Iterator<Item = &ChangeId> {
        self.0.iter().filter_map(|record| record.as_decision()?.undoes.as_ref())
    }

    /// Returns the records that have not been undone.
    pub fn effective(&self) -> impl Iterator<Item = &Record> {
        let undone: HashSet<&ChangeId> = self.undone().collect();
        self.0.iter().filter(move |record| record.as_decision().is_none_or(|it| !undone.contains(&it.id)))
    }

    pub fn holds(&self, record: &Record) -> bool {
        self.0.iter().any(|held| held.at == record.at)
    }

    /// Returns every decision of this clone's, including those that were undone.
    pub fn decisions(&self) -> impl Iterator<Item = &Decision> {
        self.0.iter().filter(|record| record.origin.is_none()).filter_map(Record::as_decision)
    }

    /// Returns each time at which the task was recorded as reaching the state.
    pub fn times_reached(&self, task: &str, state: State) -> impl Iterator<Item = Timestamp> {
        let is_it =
            move |fact: &Fact| matches!(fact, Fact::State(id, mark) if id.is(task) && mark.state == state);
        self.0.iter().filter(move |record| record.facts.iter().any(is_it)).map(|record| record.at)
    }

    /// Returns the facts that were recorded as they happened and still count, each with its time, oldest first.
    pub fn timed_facts(&self) -> impl Iterator<Item = (Timestamp, &Fact)> {
        self.effective()
            .filter(|record| !record.is_whole_board())
            .flat_map(|record| record.facts.iter().map(|fact| (record.at, fact)))
    }
}
