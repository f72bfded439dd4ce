//! Puts several clones' records in one order, which is the same in each clone that has them.

use std::collections::{HashMap, VecDeque};

use jiff::Timestamp;

use crate::rules::ledger_state::Fact;
use crate::store::{CloneId, Record, RecordKind};

pub(super) struct Placed {
    pub clone: CloneId,
    /// This is the record's position in its clone's log.
    pub position: usize,
    pub record: Record,
}

impl Placed {
    /// Tells whether this record was made in knowledge of one that comes before it in the order.
    pub fn follows(&self, earlier: &Self) -> bool {
        self.clone == earlier.clone
            || matches!(earlier.record.kind, RecordKind::Baseline)
            || self.has_received(earlier)
    }

    fn has_received(&self, other: &Self) -> bool {
        self.record.seen.get(&other.clone).is_some_and(|length| other.position < *length)
    }
}

/// A record comes after all that its clone had received, whatever the clocks say. Only records that did not know of
/// each other go by their times. This clone's log is the first of `logs`.
///
/// A baseline comes first, since other clones' earlier records may not have been pushed when it was taken.
pub(super) fn interleave(logs: Vec<Vec<Placed>>) -> Vec<Placed> {
    let mut ordered = Vec::new();
    let mut logs: Vec<VecDeque<Placed>> = without_copies(logs).map(VecDeque::from).collect();
    if let Some(own) = logs.first_mut() {
        let (baselines, others): (VecDeque<_>, _) =
            own.drain(..).partition(|placed| matches!(placed.record.kind, RecordKind::Baseline));
        *own = others;
        ordered.extend(baselines);
    }
    loop {
        let heads = || logs.iter().enumerate().filter_map(|(index, log)| Some((index, log.front()?)));
        let waits =
            |head: &Placed| heads().any(|(_, other)| other.clone != head.clone && head.has_received(other));
        let next = heads().min_by_key(|(_, head)| (waits(head), head.record.at, head.clone));
        let Some((index, _)) = next else { return ordered };
        ordered.extend(logs[index].pop_front());
    }
}

/// A copied checkout has the records of its original, and publishes them again under its own key.
fn without_copies(logs: Vec<Vec<Placed>>) -> impl Iterator<Item = Vec<Placed>> {
    let mut earlier: HashMap<Timestamp, Vec<Fact>> = HashMap::new();
    logs.into_iter().map(move |mut log| {
        let is_copy = |record: &Record| {
            let facts = earlier.get(&record.at);
            facts.is_some_and(|facts| record.facts.iter().any(|fact| facts.contains(fact)))
        };
        log.retain(|placed| !is_copy(&placed.record));
        earlier.extend(log.iter().map(|placed| (placed.record.at, placed.record.facts.clone())));
        log
    })
}
