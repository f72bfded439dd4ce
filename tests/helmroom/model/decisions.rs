//! The PM's commands that leave the target's code as it is.

use super::code::Change;
use super::kills::{run_once, run_to_the_end, was_killed};
use super::oracle::{Decision, Earlier, Stop, Work};
use super::promises::Effect;
use super::world::World;
use super::{Step, Taken, step};

pub const STEPS: &[Step] = &[
    step("approve", 30, approve),
    step("reject", 3, reject),
    step("set done", 4, set_done),
    step("undo", 3, undo),
    step("stop", 1, stop),
    step("resume", 40, resume),
    step("patrol --revert", 50, revert),
    step("clean", 2, clean),
];

fn taken(outcome: &'static str) -> Option<Taken> {
    Some(Taken { outcome, effect: Effect::Nothing })
}

/// Runs a command that moves the task to `state`, and records the decision if it was acknowledged.
/// After a kill, the second try may be refused because the first has counted.
fn decide(world: &mut World, index: usize, arguments: &[&str], state: &str, decision: Decision) -> bool {
    let ran = run_to_the_end(world, arguments, &Effect::Nothing);
    let task = &world.oracle.tasks[index];
    if ran.code != Some(0) && !(was_killed(world) && world.board().state(&task.id) == state) {
        return false;
    }
    let earlier = Earlier {
        task: index,
        state: world.state(task).to_owned(),
        decision: task.decision.clone(),
        approval: task.approval.clone(),
    };
    world.oracle.undoable.push(earlier);
    // The test cannot tell how many decisions two tries made, nor what undoing one over an alert brings back.
    let is_unclear = was_killed(world) && ran.code == Some(0);
    if world.oracle.lost.remove(&index) || is_unclear {
        world.oracle.undoable.clear();
    }
    world.oracle.tasks[index].decision = decision;
    true
}

fn may_refuse(world: &World) -> bool {
    !world.oracle.is_undisturbed() || !world.is_on_target()
}

fn approve(world: &mut World) -> Option<Taken> {
    let index = world.pick_task(|world, task| ["submitted", "approved"].contains(&world.state(task)))?;
    let task = &world.oracle.tasks[index];
    let work = Work::of(world, task).filter(|work| !work.own.is_empty())?;
    let is_again = world.state(task) == "approved";
    if task.approved().is_some_and(|approved| approved.own == work.own || !world.random.one_in(6)) {
        return None;
    }
    let id = world.id(index);
    if !decide(world, index, &["approve", &id], "approved", Decision::Approved) {
        assert!(is_again || may_refuse(world), "progress: {id} cannot be approved");
        return taken("refused");
    }
    world.oracle.tasks[index].approval = Some(work);
    taken(if is_again { "approved again" } else { "approved" })
}

fn reject(world: &mut World) -> Option<Taken> {
    let task = world.pick_task(|world, task| ["submitted", "approved"].contains(&world.state(task)))?;
    let (id, reason) = (world.id(task), world.token("reason") + ".");
    let decision = Decision::Rejected(reason.clone());
    if decide(world, task, &["reject", &id, "-m", &reason], "rejected", decision) {
        return taken("rejected");
    }
    assert!(may_refuse(world), "progress: {id} cannot be rejected");
    taken("refused")
}

fn set_done(world: &mut World) -> Option<Taken> {
    let index = world.pick_task(|world, task| ["submitted", "approved"].contains(&world.state(task)))?;
    let (task, target) = (&world.oracle.tasks[index], &world.seen.target);
    let current = Work::of(world, task).map(|work| work.own).filter(|own| !own.is_empty());
    let approved = task.approved().map(|work| work.own.clone());
    let is_due = approved.as_ref().is_some_and(|approved| approved.missing_from(target).is_empty())
        && (current.is_none() || current == approved)
        && world.is_on_target()
        && world.oracle.is_undisturbed()
        && super::landing::due_result(world, task).as_ref() == Some(target);
    let changes: Vec<Change> = approved.into_iter().chain(current).collect();
    let first = changes.first()?;
    let reached = changes.iter().find(|change| world.oracle.has_reached(change, target)).cloned();
    let id = world.id(index);
    let decision = Decision::Done(reached.clone().unwrap_or(first.clone()));
    if !decide(world, index, &["set", &id, "done"], "done", decision) {
        assert!(!is_due, "progress: {id} is on the target, and cannot be set done");
        return taken("refused");
    }
    assert!(reached.is_some(), "promise 2: {id} was set done without {first:?}");
    taken("done")
}

fn undo(world: &mut World) -> Option<Taken> {
    let earlier = world.oracle.undoable.pop()?;
    let id = world.id(earlier.task);
    let ran = if world.seen.board.state(&id) == earlier.state {
        // The board would not show whether a killed undo has counted.
        Some(world.helmroom("pm", &["undo"]))
    } else {
        run_once(world, &["undo"], &Effect::Nothing)
    };
    let is_undone = if let Some(ran) = ran {
        ran.code == Some(0)
    } else {
        world.helmroom("pm", &["commit"]).succeeds();
        world.board() != world.seen.board
    };
    if !is_undone {
        world.oracle.undoable.clear();
        return taken("refused or killed");
    }
    assert_eq!(world.board().state(&id), earlier.state, "promise 4: undo did not put {id} back");
    let task = &mut world.oracle.tasks[earlier.task];
    (task.decision, task.approval) = (earlier.decision, earlier.approval);
    taken("undone")
}

fn stop(world: &mut World) -> Option<Taken> {
    if world.oracle.stop != Stop::Running {
        return None;
    }
    run_to_the_end(world, &["stop"], &Effect::Nothing).succeeds();
    assert!(world.board().is_stopped(), "promise 4: the stop is not on the board");
    // A stop is committed in the background, which must not race with the next step's git.
    world.helmroom("pm", &["commit"]).succeeds();
    world.oracle.stop = Stop::Decided;
    world.oracle.undoable.clear();
    taken("stopped")
}

fn resume(world: &mut World) -> Option<Taken> {
    if world.oracle.stop == Stop::Running {
        return None;
    }
    let ran = run_to_the_end(world, &["resume"], &Effect::Nothing);
    assert!(
        ran.code == Some(0) || was_killed(world) || !world.seen.board.is_stopped(),
        "progress: no resume"
    );
    world.oracle.stop = Stop::Running;
    world.oracle.undoable.clear();
    taken("resumed")
}

fn revert(world: &mut World) -> Option<Taken> {
    let is_stop_lost = world.oracle.stop == Stop::Decided && !world.seen.board.is_stopped();
    let is_needed = is_stop_lost || !world.oracle.lost.is_empty();
    if !is_needed && !world.random.one_in(50) {
        return None;
    }
    run_to_the_end(world, &["patrol", "--revert"], &Effect::Restores);
    world.oracle.undoable.clear();
    Some(Taken { outcome: if is_needed { "restored" } else { "nothing was lost" }, effect: Effect::Restores })
}

fn clean(world: &mut World) -> Option<Taken> {
    let work = |world: &World| -> Vec<Option<Change>> {
        let open = world.oracle.tasks.iter().filter(|task| !task.is_done());
        let unmerged =
            |work: Work| Some(work.own.missing_from(&world.seen.target)).filter(|own| !own.is_empty());
        open.map(|task| Work::of(world, task).and_then(unmerged)).collect()
    };
    let before = work(world);
    run_to_the_end(world, &["clean"], &Effect::Nothing).succeeds();
    assert_eq!(work(world), before, "clean changed the work of an open task");
    taken("cleaned")
}
