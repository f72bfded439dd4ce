//! When things last happened, by the facts that were recorded as they happened and still count.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::board::{RoleName, State, TaskId};
use crate::rules::ledger_state::Fact;
use crate::rules::running::RunFact;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Times {
    pub moves: HashMap<TaskId, (State, Timestamp)>,
    /// A sync last merged two clones' moves of each task then.
    pub joins: HashMap<TaskId, Timestamp>,
    /// Says how often the merge queue has sent each task back.
    pub clashes: HashMap<TaskId, usize>,
    pub notices: HashMap<String, Timestamp>,
    /// Holds the last dismissal of each key, oldest first.
    dismissals: Vec<(String, Timestamp)>,
    /// Says who was stopped from each time on, oldest first.
    pub stops: Vec<(Timestamp, BTreeSet<Option<RoleName>>)>,
}

impl Times {
    pub(super) fn learn(&mut self, at: Timestamp, fact: &Fact) {
        match fact {
            Fact::State(id, mark) => _ = self.moves.insert(id.clone(), (mark.state, at)),
            Fact::Joined(id, _) => _ = self.joins.insert(id.clone(), at),
            Fact::Clash(id, _) => *self.clashes.entry(id.clone()).or_default() += 1,
            Fact::Stops(stops) => self.stops.push((at, stops.clone())),
            Fact::Run(RunFact::Notice(notice)) => _ = self.notices.insert(notice.key.clone(), at),
            Fact::Run(RunFact::Dismissed(key)) => {
                self.dismissals.retain(|(known, _)| known != key);
                self.dismissals.push((key.clone(), at));
            }
            _ => {}
        }
    }

    pub fn last_dismissal(&self, is_meant: impl Fn(&str) -> bool) -> Option<Timestamp> {
        self.dismissals.iter().rfind(|(key, _)| is_meant(key)).map(|(_, at)| *at)
    }
}
