//! The four promises, checked after every step by comparing the repository with what it was before:
//!
//! 1. The target holds no agent's change that was not approved as it is.
//! 2. Every done task's change reached the target.
//! 3. No uncommitted file of the PM's changed.
//! 4. Every acknowledged decision is kept.

use super::board::Board;
use super::code::Change;
use super::oracle::{Decision, Stop, Task};
use super::world::{View, World};
use crate::harness::column;

/// What a step is entitled to do.
#[derive(Clone, PartialEq)]
pub enum Effect {
    /// It leaves the target's code, the PM's files and the decisions as they are.
    Nothing,
    /// A person adds to the checkout or the target, and answers for the result.
    PersonAdds,
    /// A person may take changes off the target, and answers for the result.
    PersonTakesOff,
    /// Each of these tasks may land or be sent back, if it is approved.
    Lands(Vec<usize>),
    RollsBack(usize),
    /// Approved tasks that are on the target may become done, as they may with any merge or rollback.
    Completes,
    /// `patrol --revert` has put every decision back.
    Restores,
}

pub fn check(world: &mut World, effect: &Effect) {
    let now = world.look();
    let change = Change::between(&world.seen.target, &now.target);
    let is_by_person = matches!(effect, Effect::PersonAdds | Effect::PersonTakesOff);
    if !is_by_person {
        assert_eq!(now.uncommitted, world.seen.uncommitted, "promise 3: the PM's uncommitted files changed");
        assert_eq!(now.side_branch, world.seen.side_branch, "the code on the PM's own branch changed");
    }
    if matches!(effect, Effect::Lands(_) | Effect::RollsBack(_) | Effect::Completes) {
        accept_completions(world, &now);
    }
    world.oracle.record(&change, matches!(effect, Effect::PersonTakesOff | Effect::RollsBack(_)));
    match effect {
        Effect::PersonAdds | Effect::PersonTakesOff => {}
        Effect::Lands(tasks) => check_landings(world, tasks, &now, &change),
        Effect::RollsBack(task) => check_rollback(&world.oracle.tasks[*task], &now, &change),
        Effect::Nothing | Effect::Completes | Effect::Restores => {
            assert!(now.target == world.seen.target, "promise 1: the target changed by {change:?}");
        }
    }
    if *effect == Effect::Restores {
        check_restored(world, &now);
    }
    check_decisions(world, &now, is_by_person, *effect == Effect::Restores);
    check_done_tasks(world, &now);
    world.seen = now;
}

/// Checks what must hold even before a killed command is finished.
pub fn check_after_kill(world: &World, effect: &Effect) {
    let now = world.look();
    for (path, file) in &world.seen.uncommitted {
        assert_eq!(now.uncommitted.get(path), Some(file), "promise 3: a kill changed {path}");
    }
    let allowed = match effect {
        Effect::Lands(tasks) => approved_changes(world, tasks),
        Effect::RollsBack(task) => reversible(&world.oracle.tasks[*task]),
        _ => Change::default(),
    };
    let extra = Change::between(&world.seen.target, &now.target).without(&allowed);
    assert!(extra.is_empty(), "promise 1: a kill left {extra:?} on the target");
}

fn approved_changes(world: &World, tasks: &[usize]) -> Change {
    let approvals = tasks.iter().filter_map(|task| world.oracle.tasks[*task].approved());
    approvals.fold(Change::default(), |all, work| all.with(&work.shown))
}

/// Accepts that an approved task has become done if its change was on the target before the step.
fn accept_completions(world: &mut World, now: &View) {
    for index in 0..world.oracle.tasks.len() {
        let task = &world.oracle.tasks[index];
        if let Some(work) = task.approved()
            && (world.state(task), now.board.state(&task.id)) == ("approved", "done")
            && world.oracle.has_reached(&work.own, &world.seen.target)
            && Change::between(&world.seen.target, &now.target).within(&work.shown).is_empty()
        {
            world.oracle.tasks[index].decision = Decision::Done(work.own.clone());
        }
    }
}

fn check_landings(world: &mut World, tasks: &[usize], now: &View, change: &Change) {
    let has_moved = |index: &usize| {
        let task = &world.oracle.tasks[*index];
        task.approved().is_some()
            && world.state(task) == "approved"
            && now.board.state(&task.id) != "approved"
    };
    let moved = tasks.iter().copied().filter(has_moved);
    let (landed, sent_back): (Vec<usize>, Vec<usize>) =
        moved.partition(|task| now.board.state(&world.id(*task)) == "done");
    let extra = change.without(&approved_changes(world, &landed));
    assert!(extra.is_empty(), "promise 1: the target gained {extra:?}, which no approval covers");
    for index in landed {
        let task = &world.oracle.tasks[index];
        let (id, work) = (&task.id, task.approved().unwrap().clone());
        let missing = work.own.missing_from(&now.target);
        assert!(
            world.oracle.has_reached(&work.own, &now.target),
            "promise 2: {id} is done without {missing:?}"
        );
        let is_partial = !change.within(&work.own).is_empty() && !world.oracle.taken_off(&missing).is_empty();
        assert!(!is_partial, "promise 1: {id} landed without {missing:?}");
        let task = &mut world.oracle.tasks[index];
        task.landed = task.landed.with(&change.within(&work.shown));
        task.decision = Decision::Done(work.own);
    }
    for index in sent_back {
        world.oracle.tasks[index].decision = Decision::Rejected(String::new());
    }
}

/// Returns all that a rollback of the task may do.
fn reversible(task: &Task) -> Change {
    task.approval.as_ref().map_or(task.landed.clone(), |work| task.landed.with(&work.own)).inverse()
}

fn check_rollback(task: &Task, now: &View, change: &Change) {
    let (id, extra) = (&task.id, change.without(&reversible(task)));
    assert!(extra.is_empty(), "promise 1: rolling back {id} also made the change {extra:?}");
    let left = task.approval.as_ref().map(|work| &work.own.added & &now.target.tokens()).unwrap_or_default();
    assert!(left.is_empty(), "promise 4: {id} was rolled back, and the target still has {left:?}");
}

/// Where a done task's change is no longer all on the target, its approval may come back instead.
fn check_restored(world: &mut World, now: &View) {
    for index in world.oracle.lost.clone() {
        let task = &world.oracle.tasks[index];
        let Decision::Done(change) = &task.decision else { continue };
        if now.board.state(&task.id) == "done" {
            let has_reached = stays_done(world, change, now);
            assert!(has_reached, "promise 2: {} is done again without {change:?}", task.id);
        } else if !change.missing_from(&now.target).is_empty() {
            world.oracle.tasks[index].decision = Decision::Approved;
        }
    }
}

/// A change that `git revert` took off did reach the target, and its history still shows that.
fn stays_done(world: &World, change: &Change, now: &View) -> bool {
    world.oracle.has_reached(&change.without(&world.oracle.reverted), &now.target)
}

fn is_kept(task: &Task, board: &Board) -> bool {
    let state = board.state(&task.id);
    match &task.decision {
        Decision::None => !["approved", "done", "rejected"].contains(&state),
        Decision::Approved => state == "approved",
        Decision::Rejected(reason) => {
            !["approved", "done"].contains(&state) && board.section(&task.id).contains(reason)
        }
        Decision::Done(_) => state == "done",
    }
}

fn check_decisions(world: &mut World, now: &View, is_by_person: bool, is_restored: bool) {
    let oracle = &mut world.oracle;
    for (index, task) in oracle.tasks.iter_mut().enumerate() {
        // A rejection has done its job once the task is claimed again, and patrol no longer guards its text.
        let is_taken_up = matches!(task.decision, Decision::Rejected(_))
            && !oracle.lost.contains(&index)
            && world.seen.board.state(&task.id) != "rejected";
        if is_by_person && is_taken_up && !is_kept(task, &now.board) {
            task.decision = Decision::None;
        }
        if is_kept(task, &now.board) {
            oracle.lost.remove(&index);
            continue;
        }
        let is_excused = is_by_person || (oracle.lost.contains(&index) && !is_restored);
        let (decision, section) = (&task.decision, now.board.section(&task.id));
        assert!(is_excused, "promise 4: the decision is {decision:?}, and the board says\n{section}");
        oracle.lost.insert(index);
    }
    if oracle.stop == Stop::Running && now.board.is_stopped() {
        assert!(is_by_person, "promise 4: the team is stopped again");
        oracle.stop = Stop::Returned;
    }
    let is_stop_lost = oracle.stop == Stop::Decided && !now.board.is_stopped();
    let is_excused = is_by_person || (!world.seen.board.is_stopped() && !is_restored);
    assert!(!is_stop_lost || is_excused, "promise 4: the stop is gone");
    if oracle.lost.is_empty() && !is_stop_lost {
        return;
    }
    let alerts = &world.checkout.json(&["patrol"])["findings"];
    for task in oracle.lost.iter().map(|task| &oracle.tasks[*task]) {
        let (id, decision) = (&task.id, &task.decision);
        assert!(column(alerts, "task").contains(id), "promise 4: patrol misses {id}'s lost {decision:?}");
    }
    let is_reported = column(alerts, "kind").contains(&"stop_lifted".to_owned());
    assert!(!is_stop_lost || is_reported, "promise 4: patrol misses the lost stop");
}

/// A person can take a done task's change off the target. `check` must then say so.
fn check_done_tasks(world: &World, now: &View) {
    if now.target == world.seen.target && now.board == world.seen.board {
        return;
    }
    for task in world.oracle.tasks.iter().filter(|task| now.board.state(&task.id) == "done") {
        if let Decision::Done(change) = &task.decision
            && !stays_done(world, change, now)
        {
            let ran = world.checkout.run(&["check"]);
            let is_reported = ran.code == Some(1) && ran.stdout.contains(&format!("{} ", task.id));
            assert!(
                is_reported,
                "promise 2: {} is done without {change:?}, and check does not say so",
                task.id
            );
        }
    }
}
