//! Works out who is stopped from several clones' records. A resume lifts only the stops that it knew of.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::order::Placed;
use crate::board::{RepoPath, RoleName};
use crate::rules::Action;
use crate::rules::ledger_state::Fact;
use crate::store::{ChangeId, Record};

/// Its numbers are places in the order of records.
struct Stop {
    role: Option<RoleName>,
    set_by: usize,
    lifted_by: Vec<usize>,
}

/// Each `Stops` fact says who was stopped in its own clone. This makes it say who is stopped in all.
pub(super) fn settle(ordered: &mut [Placed]) {
    let undone: HashSet<ChangeId> =
        ordered.iter().filter_map(|placed| placed.record.as_decision()?.undoes.clone()).collect();
    let mut boards: HashMap<RepoPath, Vec<Stop>> = HashMap::new();
    for at in 0..ordered.len() {
        let record = &ordered[at].record;
        if !record.facts.iter().any(is_about_stops)
            || record.as_decision().is_some_and(|decision| undone.contains(&decision.id))
        {
            continue;
        }
        let stops = boards.entry(record.board.clone()).or_default();
        for fact in &record.facts {
            match fact {
                Fact::Stops(stopped) => learn(stops, ordered, at, stopped),
                Fact::Stopped(role) => {
                    stops.push(Stop { role: role.clone(), set_by: at, lifted_by: Vec::new() })
                }
                _ => {}
            }
        }
        let standing = stops.iter().filter(|stop| stop.lifted_by.is_empty()).map(|stop| stop.role.clone());
        let facts = &mut ordered[at].record.facts;
        facts.retain(|fact| !matches!(fact, Fact::Stops(_)));
        facts.push(Fact::Stops(standing.collect()));
    }
}

fn is_about_stops(fact: &Fact) -> bool {
    matches!(fact, Fact::Stops(_) | Fact::Stopped(_))
}

fn learn(stops: &mut Vec<Stop>, ordered: &[Placed], at: usize, stopped: &BTreeSet<Option<RoleName>>) {
    let (record, knows) = (&ordered[at].record, |other: &usize| ordered[at].follows(&ordered[*other]));
    let mut new = stopped.clone();
    let is_undo = record.as_decision().is_some_and(|decision| decision.undoes.is_some());
    for stop in stops.iter_mut().filter(|stop| knows(&stop.set_by) && !stop.lifted_by.iter().any(knows)) {
        if !stopped.contains(&stop.role) && may_lift(record) {
            stop.lifted_by.push(at);
        } else if !is_undo {
            new.remove(&stop.role);
        }
    }
    stops.extend(new.into_iter().map(|role| Stop { role, set_by: at, lifted_by: Vec::new() }));
}

/// Another clone may lack a stop only because it does not trust the clone that set it, so only its PM's resume or
/// acceptance lifts one.
fn may_lift(record: &Record) -> bool {
    record.origin.is_none()
        || record
            .as_decision()
            .is_some_and(|decision| ![Action::Stop, Action::Undo].contains(&decision.action))
}
