//! Settles the state of a task that both sides moved.

use serde::{Deserialize, Serialize};

use super::Versions;
use crate::board::{EntryKind, RoleName, State, Task};
use crate::language::Language;

/// How a task that both sides moved was settled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JoinedState {
    pub shown: State,
    /// These decisions cannot both stand. Ours is the first.
    pub opposed: Option<[State; 2]>,
}

/// Returns the PM's note on a task whose state they have decided again, and left as it was.
pub fn state_kept(language: Language) -> &'static str {
    language.pick("Of the two decisions, this one stands.", "在两个决定中，保留当前这一个。")
}

/// Returns the state to show, and the two decisions if they clash.
pub fn settle(tasks: Versions<&Task>) -> (State, Option<[State; 2]>) {
    let states = tasks.map(|task| task.state);
    let (ours, theirs) = (states.ours, states.theirs);
    let further = if progress(ours) > progress(theirs) { ours } else { theirs };
    match [tasks.ours, tasks.theirs].map(|side| decision(tasks.base, side)) {
        _ if ours == theirs => (theirs, None),
        [Some(State::Approved), Some(State::Done)] | [Some(State::Done), Some(State::Approved)] => {
            (State::Done, None)
        }
        [Some(here), Some(there)] if here != there => {
            // Done is a fact. An approval is never shown, so that no clone merges on the strength of it.
            let shown = if ours == State::Done || theirs == State::Approved { ours } else { theirs };
            (shown, Some([here, there]))
        }
        [Some(_), Some(_)] => (further, None),
        [Some(_), None] => (ours, None),
        [None, Some(_)] => (theirs, None),
        [None, None] if states.is_conflict() => (further, None),
        [None, None] => (states.pick(), None),
    }
}

/// Returns what the PM decided on the way from `base` to `side`, as opposed to an agent's move.
fn decision(base: &Task, side: &Task) -> Option<State> {
    let verdicts = |task: &Task| {
        let reviews = task.history.iter().filter(|entry| entry.kind == EntryKind::Review);
        reviews.filter(|entry| entry.by.as_ref().is_some_and(RoleName::is_pm)).count()
    };
    let choices = |task: &Task| {
        let words = Language::ALL.map(state_kept);
        task.history.iter().filter(|entry| words.contains(&entry.text.as_str())).count()
    };
    let is_moved = side.state != base.state || choices(side) > choices(base);
    let is_at_work = side.state == State::InProgress || side.state.is_handed_in();
    // A rejection is still a decision after the agent has gone back to work, or handed in again.
    let is_judged = verdicts(side) > verdicts(base) || choices(side) > choices(base);
    if (is_at_work || side.state == State::Rejected) && is_judged {
        return Some(State::Rejected);
    }
    let is_reopened = base.state.is_pm_only() && !(base.state == State::Rejected && is_at_work);
    let is_taken_back = side.state == State::Draft || side.state == State::Ready && base.state.is_handed_in();
    (is_moved && (side.state.is_pm_only() || is_reopened || is_taken_back)).then_some(side.state)
}

fn progress(state: State) -> Option<usize> {
    use State::{Draft, InProgress, InReview, Ready, Rejected, Submitted};
    [Draft, Ready, Rejected, InProgress, Submitted, InReview].iter().position(|step| *step == state)
}
