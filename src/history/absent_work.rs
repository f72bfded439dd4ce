//! Finds work that was handed in elsewhere, and has not come to this clone.

use jiff::{SignedDuration, Timestamp};

use super::{Origin, Work};
use crate::board::{State, Task};
use crate::error::Result;
use crate::git::{LogQuery, ObjectId, Trailer};
use crate::project::Project;
use crate::rules::Action;
use crate::rules::ledger_state::Fact;

/// A task's hand-in is looked for among this many of the latest ones.
const HAND_INS_SEARCHED: usize = 500;
/// A hand-in is in the ledger up to this long before its commit is made.
const COMMIT_DELAY: SignedDuration = SignedDuration::from_secs(5);

/// Returns those of the tasks whose work here is not all that was handed in.
pub fn absent_work<'a>(project: &Project, works: &[(&'a Task, &Work)]) -> Result<Vec<&'a Task>> {
    let repository = &project.repository;
    let Some(head) = project.board_head().filter(|_| !works.is_empty() && repository.has_remote()) else {
        return Ok(Vec::new());
    };
    let containing = vec![Trailer::Action.line(Action::Submit.key())];
    let query = LogQuery { containing, limit: Some(HAND_INS_SEARCHED), ..LogQuery::up_to(&head) };
    let (hand_ins, own) = (repository.log(&query)?, project.store.own_commits()?);
    let own_records = project.store.read_own_records()?;
    // A rewrite of the target gives our own hand-in another commit, or leaves only an earlier one.
    let was_handed_in_here = |task: &Task, since: Timestamp| {
        let is_it = |fact: &Fact| matches!(fact, Fact::State(id, mark) if *id == task.id && mark.state == State::Submitted);
        own_records.timed_facts().any(|(at, fact)| is_it(fact) && since.duration_since(at) < COMMIT_DELAY)
    };
    let is_absent = |task: &Task, work: &Work| {
        let hand_in =
            hand_ins.iter().find(|commit| commit.trailer(Trailer::Task).is_some_and(|id| task.id.is(id)));
        let Some((hand_in, tip)) = hand_in.and_then(|commit| Some((commit, commit.trailer(Trailer::Work)?)))
        else {
            let has_nothing = work.origin == Origin::Mentions { idle_branch: None } && work.ids().is_empty();
            return task.branch.as_ref().is_some_and(|name| *name != work.target.name) && has_nothing;
        };
        let branch_tip = if let Origin::Branch { tip, .. } = &work.origin { Some(tip) } else { None };
        let is_here = |tip: ObjectId| {
            branch_tip.into_iter().chain(&work.target.tip).any(|it| repository.contains(it, &tip))
        };
        // A rebase or a squash since the hand-in leaves the work under other commits.
        let is_remade = work.commits().any(|step| step.commit.time > hand_in.time);
        !own.ids.contains(&hand_in.id)
            && !was_handed_in_here(task, hand_in.authored)
            && !is_remade
            && !repository.resolve(tip).is_some_and(is_here)
    };
    Ok(works.iter().filter(|(task, work)| is_absent(task, work)).map(|(task, _)| *task).collect())
}
