//! The commands that change the target's code, and the progress that each owes: without it, a helmroom that
//! refused everything would keep every promise.

use super::board::Board;
use super::code::{Change, Code};
use super::kills::{run_to_the_end, was_killed};
use super::oracle::{Decision, Task, Work};
use super::promises::Effect;
use super::world::{SCRIPT, World};
use super::{Step, Taken, step};

pub const STEPS: &[Step] = &[
    step("merge", 18, merge_one),
    step("merge all", 3, merge_all),
    step("rollback", 8, roll_back),
    step("run --until-idle", 3, run),
];

pub const LANDED_AS_DUE: &str = "landed, as it had to";
pub const ROLLED_BACK_AS_DUE: &str = "rolled back, as it had to";

/// Whether going from the target to `result` touches none of the PM's uncommitted files.
fn is_checkout_clear(world: &World, result: &Code) -> bool {
    let mut names = world.seen.uncommitted.keys().filter_map(|path| path.strip_prefix("src/"));
    world.is_on_target() && !names.any(|name| world.seen.target.differs_in(result, name))
}

/// Returns what the target must become if the task is merged now, or `None` if helmroom may decline.
pub fn due_result(world: &World, task: &Task) -> Option<Code> {
    let (oracle, target, approved) = (&world.oracle, &world.seen.target, task.approved()?);
    let is_met = |other: usize| match &oracle.tasks[other].decision {
        Decision::Done(change) => change.missing_from(target).is_empty(),
        _ => false,
    };
    if !oracle.is_undisturbed() || !task.dependency.is_none_or(is_met) {
        return None;
    }
    // helmroom does not overrule a person who has reverted the change.
    if !approved.own.missing_from(target).within(&oracle.reverted).is_empty() {
        return None;
    }
    let result = oracle.merge(approved, target)?;
    // Once the change has landed by hand, what became of the branch since may count as a change to the work.
    if result == *target && Work::of(world, task).is_none_or(|now| now.own != approved.own) {
        return None;
    }
    let is_unchanged =
        Work::of(world, task).is_none_or(|now| oracle.merge(&now, target).as_ref() == Some(&result));
    let is_its_own = Change::between(target, &result) == approved.own.missing_from(target);
    (is_unchanged && is_its_own && is_checkout_clear(world, &result)).then_some(result)
}

#[track_caller]
fn assert_same(target: &Code, due: &Code, what: &str) {
    assert!(target == due, "promise 1: the target is not {what}, by {:?}", Change::between(due, target));
}

fn merge_one(world: &mut World) -> Option<Taken> {
    let states: &[&str] = if world.random.one_in(10) { &["submitted", "rejected"] } else { &["approved"] };
    let task = world.pick_task(|world, task| states.contains(&world.state(task)))?;
    let (id, effect) = (world.id(task), Effect::Lands(vec![task]));
    let due = due_result(world, &world.oracle.tasks[task]);
    let ran = run_to_the_end(world, &["merge", &id], &effect);
    let now = world.look();
    let state = now.board.state(&id);
    assert!(ran.code != Some(0) || state == "done", "promise 4: merge succeeded, and {id} is {state}");
    let outcome = match (due, state, ran.code) {
        (Some(due), ..) => {
            assert_eq!(state, "done", "progress: {id} is approved as it is, and merges cleanly");
            assert_same(&now.target, &due, "the merge of what was approved");
            LANDED_AS_DUE
        }
        (None, "done", _) => "landed",
        (None, _, Some(3)) => "refused",
        (None, _, Some(4)) => "stopped",
        (None, "rejected", _) => "sent back",
        (None, ..) => "waits",
    };
    Some(Taken { outcome, effect })
}

fn done_count(world: &World, board: &Board) -> usize {
    world.oracle.tasks.iter().filter(|task| board.state(&task.id) == "done").count()
}

fn merge_all(world: &mut World) -> Option<Taken> {
    world.pick_task(|world, task| world.state(task) == "approved")?;
    // One landing can make the next conflict, so only one is certain.
    let is_due = world.oracle.tasks.iter().any(|task| due_result(world, task).is_some());
    let effect = Effect::Lands((0..world.oracle.tasks.len()).collect());
    run_to_the_end(world, &["merge"], &effect);
    let has_landed = done_count(world, &world.board()) > done_count(world, &world.seen.board);
    assert!(has_landed || !is_due, "progress: a task is approved as it is, and merges cleanly");
    Some(Taken { outcome: if has_landed { "some landed" } else { "none landed" }, effect })
}

fn run(world: &mut World) -> Option<Taken> {
    let is_open = |world: &World, task: &Task| {
        task.owner == SCRIPT && ["ready", "rejected", "in progress"].contains(&world.state(task))
    };
    let due = world.pick_task(|world, task| {
        is_open(world, task) && task.dependency.is_none() && task.approval.is_none()
    });
    let due = due.filter(|_| world.is_on_target() && world.oracle.is_undisturbed());
    let effect = Effect::Lands((0..world.oracle.tasks.len()).collect());
    let ran = run_to_the_end(world, &["run", "--until-idle"], &effect);
    let board = world.board();
    if let Some(task) = due {
        assert_eq!(board.state(&world.id(task)), "submitted", "progress: {} was free to run", world.id(task));
    }
    let outcome = match ran.code {
        Some(0) if board == world.seen.board => "nothing to do",
        Some(0) => "tasks moved",
        _ => "refused or stopped",
    };
    Some(Taken { outcome, effect })
}

/// Returns what the target must become if the task is rolled back now, or `None` if helmroom may decline.
fn due_rollback(world: &World, task: &Task) -> Option<Code> {
    let (target, work) = (&world.seen.target, task.approval.as_ref()?);
    let result = world.oracle.apply(&work.tip, &work.base, target)?;
    let is_whole = task.decision == Decision::Done(work.own.clone())
        && Change::between(&result, target) == work.own
        && task.landed.without(&work.own).is_empty();
    (is_whole && world.oracle.lost.is_empty() && is_checkout_clear(world, &result)).then_some(result)
}

fn roll_back(world: &mut World) -> Option<Taken> {
    let task = world.pick_task(|world, task| world.state(task) == "done")?;
    let (id, effect) = (world.id(task), Effect::RollsBack(task));
    let due = due_rollback(world, &world.oracle.tasks[task]);
    let ran = run_to_the_end(world, &["rollback", &id, "-m", "It is wrong"], &effect);
    let now = world.look();
    if ran.code != Some(0) && !(was_killed(world) && now.board.state(&id) == "ready") {
        assert!(due.is_none(), "progress: no later edit conflicts with rolling back {id}");
        return Some(Taken { outcome: "refused", effect: Effect::Completes });
    }
    world.oracle.tasks[task].decision = Decision::None;
    world.oracle.lost.remove(&task);
    world.oracle.undoable.clear();
    let Some(due) = due else { return Some(Taken { outcome: "rolled back", effect }) };
    assert_same(&now.target, &due, "as it would be without the task");
    Some(Taken { outcome: ROLLED_BACK_AS_DUE, effect })
}
