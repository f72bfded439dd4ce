//! The steps of an agent that the PM started by hand, on its task's branch and in a worktree of its own.

use super::code::Change;
use super::oracle::{Decision, Task};
use super::promises::Effect;
use super::world::{HAND, World};
use super::{Step, Taken, edits, step};
use crate::harness::TestProject;

pub const STEPS: &[Step] = &[
    step("agent claims", 14, claim),
    step("agent commits", 8, commit),
    step("agent commits after handing in", 3, commit_late),
    step("agent copies a helmroom commit's message", 2, commit_as_helmroom),
    step("agent submits", 24, submit),
    step("agent amends", 2, amend),
    step("agent drops its last commit", 3, drop_last_commit),
    step("agent squashes", 3, squash),
    step("agent rebases onto the target", 4, rebase),
    step("agent merges the target", 4, merge_target),
];

fn taken(outcome: &'static str) -> Option<Taken> {
    Some(Taken { outcome, effect: Effect::Nothing })
}

/// Returns the task's worktree, which it makes if need be.
fn worktree(world: &mut World, task: usize) -> TestProject {
    let (id, branch) = (world.id(task), world.oracle.tasks[task].branch());
    let (tree, checkout, path) = (world.checkout.beside(&id), world.main_checkout(), format!("../{id}"));
    if tree.root.exists() {
        return tree;
    }
    if world.tip(&branch).is_some() {
        world.git(&checkout, &["worktree", "add", "-q", &path, &branch]);
    } else {
        world.git(&checkout, &["worktree", "add", "-q", "-b", &branch, &path, "main"]);
    }
    tree
}

fn edit_and_commit(world: &mut World, task: usize, options: &[&str]) {
    let (tree, id) = (worktree(world, task), world.id(task));
    let (Change { removed, .. }, _) = edits::edit(world, &tree, &id);
    world.oracle.tasks[task].deleted.extend(removed);
    tree.git(&["add", "--all"]);
    world.git(&tree, &[&["commit", "-q", "--allow-empty"], options].concat());
}

/// Commits once. Only some messages name the task, since its branch does.
fn commit_work(world: &mut World, task: usize) {
    let message =
        if world.random.one_in(2) { format!("{}: Work", world.id(task)) } else { "Work".to_owned() };
    edit_and_commit(world, task, &["-m", &message]);
}

fn pick_in(world: &mut World, states: &[&str]) -> Option<usize> {
    world.pick_task(|world, task| task.owner == HAND && states.contains(&world.state(task)))
}

/// Picks an open task that has a branch, and an approved one more often than others.
fn pick_branch(world: &mut World) -> Option<usize> {
    let has_branch = |world: &World, task: &Task| {
        task.owner == HAND && !task.is_done() && world.tip(&task.branch()).is_some()
    };
    let approved = world.pick_task(|world, task| has_branch(world, task) && task.approved().is_some());
    approved.filter(|_| world.random.one_in(2)).or_else(|| world.pick_task(has_branch))
}

/// Picks a task whose last `count` commits are its agent's own, and are not on the target.
fn pick_with_commits(world: &mut World, count: usize) -> Option<usize> {
    let task = pick_branch(world)?;
    let range = format!("main..{}", world.oracle.tasks[task].branch());
    let log = world.checkout.git(&["log", "--first-parent", "--format=%s", &range]);
    let own = log.lines().take_while(|subject| subject.ends_with("Work") || subject.starts_with("Restore"));
    (own.count() >= count).then_some(task)
}

fn when(world: &World, task: usize) -> Option<Taken> {
    taken(if world.oracle.tasks[task].decision == Decision::Approved {
        "after approval"
    } else {
        "not approved"
    })
}

fn claim(world: &mut World) -> Option<Taken> {
    let task = pick_in(world, &["ready", "rejected"])?;
    let dependency = world.oracle.tasks[task].dependency.map(|other| &world.oracle.tasks[other]);
    let is_free = dependency.is_none_or(Task::is_done) && world.oracle.is_undisturbed();
    if !is_free && !world.random.one_in(5) {
        return None;
    }
    if world.helmroom(HAND, &["claim", &world.id(task)]).code != Some(0) {
        return taken("refused");
    }
    for _ in 0..=world.random.below(2) {
        commit_work(world, task);
    }
    taken("claimed")
}

fn commit(world: &mut World) -> Option<Taken> {
    let task = pick_in(world, &["in progress"])?;
    commit_work(world, task);
    taken("committed")
}

fn commit_late(world: &mut World) -> Option<Taken> {
    let task = pick_in(world, &["submitted", "approved"])?;
    commit_work(world, task);
    when(world, task)
}

fn commit_as_helmroom(world: &mut World) -> Option<Taken> {
    let task = pick_branch(world)?;
    let back = format!("--skip={}", world.random.below(4));
    let message =
        world.checkout.git(&["log", "-1", &back, "--grep=^Helmroom-Action:", "--format=%B", "main"]);
    if message.is_empty() {
        return None;
    }
    edit_and_commit(world, task, &["-m", &message]);
    when(world, task)
}

fn submit(world: &mut World) -> Option<Taken> {
    let task = pick_in(world, &["in progress"])?;
    if !world.oracle.is_undisturbed() && !world.random.one_in(5) {
        return None;
    }
    let ran = world.helmroom(HAND, &["submit", &world.id(task)]);
    taken(if ran.code == Some(0) { "submitted" } else { "refused" })
}

fn amend(world: &mut World) -> Option<Taken> {
    let task = pick_with_commits(world, 1)?;
    if world.random.one_in(2) {
        edit_and_commit(world, task, &["--amend", "--no-edit"]);
    } else {
        let tree = worktree(world, task);
        world.git(&tree, &["commit", "-q", "--amend", "--allow-empty", "-m", "Reworded Work"]);
    }
    when(world, task)
}

fn drop_last_commit(world: &mut World) -> Option<Taken> {
    let task = pick_with_commits(world, 1)?;
    let tree = worktree(world, task);
    world.git(&tree, &["reset", "-q", "--hard", "HEAD~"]);
    when(world, task)
}

fn squash(world: &mut World) -> Option<Taken> {
    let task = pick_with_commits(world, 2)?;
    let tree = worktree(world, task);
    world.git(&tree, &["reset", "-q", "--soft", "HEAD~2"]);
    world.git(&tree, &["commit", "-q", "--allow-empty", "-m", "Squashed Work"]);
    when(world, task)
}

fn rebase(world: &mut World) -> Option<Taken> {
    catch_up(world, "rebase", "--strategy-option=theirs")
}

fn merge_target(world: &mut World) -> Option<Taken> {
    catch_up(world, "merge", "--strategy-option=ours")
}

/// Rebases or merges. On a conflict, the agent tries again and keeps its own side.
fn catch_up(world: &mut World, command: &str, own_side: &str) -> Option<Taken> {
    let task = pick_branch(world)?;
    let tree = worktree(world, task);
    if world.try_git(&tree, &[command, "-q", "main"]) {
        return when(world, task);
    }
    world.git(&tree, &[command, "--abort"]);
    if world.try_git(&tree, &[command, "-q", own_side, "main"]) {
        return taken("resolved a conflict");
    }
    world.git(&tree, &[command, "--abort"]);
    taken("gave up on a conflict")
}
