//! Makes the ledger agree with a merged board, whichever of two clones' moves has the later time.

use std::collections::{HashMap, HashSet};

use super::order::Placed;
use crate::board::{State, TaskId};
use crate::rules::ledger_state::Fact;
use crate::store::ChangeId;

/// Takes out the moves that gave way to one that they did not know of. No state gets into the ledger by this.
pub(super) fn settle(ordered: &mut [Placed]) {
    let undone: HashSet<ChangeId> =
        ordered.iter().filter_map(|placed| placed.record.as_decision()?.undoes.clone()).collect();
    let mut joins = Vec::new();
    for (at, placed) in ordered.iter().enumerate() {
        for fact in &placed.record.facts {
            if let Fact::Joined(task, joined) = fact {
                joins.push((at, task.clone(), joined.shown));
            }
        }
    }
    for (end, task, shown) in joins {
        let counts = |placed: &Placed| placed.record.as_decision().is_none_or(|it| !undone.contains(&it.id));
        let state_at =
            |at: usize| Some((at, state_in(&ordered[at], &task).filter(|_| counts(&ordered[at]))?));
        let moves: Vec<(usize, State)> = (0..end).filter_map(state_at).collect();
        let later = |than: usize| moves.iter().map(|(at, _)| *at).filter(move |at| *at > than);
        let stands = |at: usize| later(at).all(|later| !ordered[later].follows(&ordered[at]));
        let Some((winner, _)) = moves.iter().rfind(|(at, state)| *state == shown && stands(*at)) else {
            continue;
        };
        for loser in later(*winner) {
            take_move_out(&mut ordered[loser], &task);
        }
    }
    settle_late_approvals(ordered, &undone);
}

/// Two clones that approve within one second can make the very same commit, and then no boards are merged.
/// An approval still gives way to a merge that it did not know of.
fn settle_late_approvals(ordered: &mut [Placed], undone: &HashSet<ChangeId>) {
    let mut done_at: HashMap<TaskId, usize> = HashMap::new();
    for at in 0..ordered.len() {
        if ordered[at].record.as_decision().is_some_and(|decision| undone.contains(&decision.id)) {
            continue;
        }
        let moves = ordered[at].record.facts.iter().filter_map(|fact| match fact {
            Fact::State(task, mark) => Some((task.clone(), mark.state)),
            _ => None,
        });
        for (task, state) in moves.collect::<Vec<_>>() {
            let has_missed_merge =
                done_at.get(&task).is_some_and(|done| !ordered[at].follows(&ordered[*done]));
            match state {
                State::Done => _ = done_at.insert(task, at),
                State::Approved if has_missed_merge => take_move_out(&mut ordered[at], &task),
                _ => _ = done_at.remove(&task),
            }
        }
    }
}

fn take_move_out(placed: &mut Placed, task: &TaskId) {
    placed
        .record
        .facts
        .retain(|fact| !matches!(fact, Fact::State(id, _) | Fact::Approved(id, _) if id == task));
}

fn state_in(placed: &Placed, task: &TaskId) -> Option<State> {
    placed.record.facts.iter().rev().find_map(|fact| match fact {
        Fact::State(id, mark) if id == task => Some(mark.state),
        _ => None,
    })
}
