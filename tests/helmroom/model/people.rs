//! What the PM and a colleague do to the repository with git and an editor, without helmroom.

use super::code::Change;
use super::oracle::Work;
use super::promises::Effect;
use super::world::World;
use super::{Step, Taken, edits, step};

pub const STEPS: &[Step] = &[
    step("PM commits", 4, commit),
    step("PM leaves a file uncommitted", 5, leave_uncommitted),
    step("PM discards uncommitted files", 2, discard),
    step("PM amends", 1, amend),
    step("PM squashes", 2, squash),
    step("PM rebases", 2, rebase),
    step("PM resets", 2, reset),
    step("PM reverts a merge", 2, revert_merge),
    step("PM lands a task by hand", 6, land_by_hand),
    step("PM deletes a branch", 2, delete_branch),
    step("PM switches away", 1, switch_away),
    step("PM switches back", 30, switch_back),
    step("PM pulls", 1, pull),
    step("PM pulls with --rebase", 3, pull_with_rebase),
    step("colleague pulls", 1, colleague_pulls),
    step("gc", 2, collect_garbage),
];

fn adds(outcome: &'static str) -> Option<Taken> {
    Some(Taken { outcome, effect: Effect::PersonAdds })
}

fn takes_off(outcome: &'static str) -> Option<Taken> {
    Some(Taken { outcome, effect: Effect::PersonTakesOff })
}

fn git(world: &mut World, arguments: &[&str]) {
    world.git(&world.main_checkout(), arguments);
}

/// Runs a git command that may conflict. If it fails, `abort` takes back whatever it began.
fn attempt(world: &mut World, arguments: &[&str], abort: &[&str]) -> &'static str {
    let checkout = world.main_checkout();
    if world.try_git(&checkout, arguments) {
        return "done";
    }
    // There is nothing to abort if git refused to begin.
    world.try_git(&checkout, abort);
    "gave up"
}

/// Drops the edits to tracked files, as git demands before it rewrites history. Untracked files stay.
fn discard_edits(world: &mut World) {
    if world.seen.uncommitted.values().any(|file| file.is_tracked()) {
        git(world, &["reset", "-q", "--hard"]);
    }
}

/// Picks one of the target's last few commits to go back to, and makes the checkout ready for that.
fn pick_ancestor(world: &mut World, least: usize) -> Option<String> {
    let range = format!("{}..main", world.start);
    let count: usize =
        world.checkout.git(&["rev-list", "--count", "--first-parent", &range]).parse().unwrap();
    let back = least + world.random.below(5);
    if back > count || !world.is_on_target() {
        return None;
    }
    discard_edits(world);
    Some(format!("HEAD~{back}"))
}

fn edit_and_commit(world: &mut World, options: &[&str]) {
    let checkout = world.main_checkout();
    let (_, paths) = edits::edit(world, &checkout, "pm");
    let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
    checkout.git(&[&["add", "--"], &paths[..]].concat());
    git(world, &[&["commit", "-q", "--allow-empty"], options].concat());
}

fn commit(world: &mut World) -> Option<Taken> {
    edit_and_commit(world, &["-m", "A change of the PM's"]);
    adds("done")
}

fn leave_uncommitted(world: &mut World) -> Option<Taken> {
    let (checkout, token) = (world.main_checkout(), world.token("pm"));
    if world.random.one_in(3) {
        // Where it can, the new file takes a name that an approved task is about to use.
        let approvals = world.oracle.tasks.iter().filter_map(|task| task.approved());
        let names = approvals.flat_map(|work| &work.own.added).filter(|token| token.ends_with(".txt"));
        let free = names.map(|name| format!("src/{name}")).find(|path| !checkout.path(path).exists());
        let path = free.unwrap_or(format!("notes/{token}.txt"));
        checkout.write(&path, &format!("{token}\n"));
        world.log.push(format!("  pm: write {path}, untracked"));
        return adds("untracked");
    }
    let tracked = checkout.git(&["ls-files", "src"]);
    let path = world.random.pick(&tracked.lines().collect::<Vec<_>>())?;
    let what = edits::edit_line(world, &checkout, path, &token);
    world.log.push(format!("  pm: {what}"));
    if world.random.one_in(2) {
        git(world, &["add", path]);
        return adds("staged");
    }
    adds("unstaged")
}

fn discard(world: &mut World) -> Option<Taken> {
    if world.seen.uncommitted.is_empty() {
        return None;
    }
    discard_edits(world);
    git(world, &["clean", "-qfd"]);
    adds("done")
}

fn amend(world: &mut World) -> Option<Taken> {
    if world.checkout.head() == world.start {
        return None;
    }
    edit_and_commit(world, &["--amend", "--no-edit"]);
    adds("done")
}

fn squash(world: &mut World) -> Option<Taken> {
    let ancestor = pick_ancestor(world, 2)?;
    git(world, &["reset", "-q", "--soft", &ancestor]);
    git(world, &["commit", "-q", "--allow-empty", "-m", "Several changes"]);
    adds("done")
}

fn rebase(world: &mut World) -> Option<Taken> {
    let ancestor = pick_ancestor(world, 1)?;
    takes_off(attempt(world, &["rebase", "-q", "--force-rebase", &ancestor], &["rebase", "--abort"]))
}

fn reset(world: &mut World) -> Option<Taken> {
    let ancestor = pick_ancestor(world, 1)?;
    git(world, &["reset", "-q", "--hard", &ancestor]);
    takes_off("done")
}

fn revert_merge(world: &mut World) -> Option<Taken> {
    let merge = world.checkout.git(&["rev-list", "-1", "--merges", "--first-parent", "main"]);
    if merge.is_empty() || !world.is_on_target() {
        return None;
    }
    discard_edits(world);
    let outcome = attempt(world, &["revert", "--no-edit", "-m", "1", &merge], &["revert", "--abort"]);
    let reverted = Change::between(&world.look().target, &world.seen.target);
    world.oracle.reverted = world.oracle.reverted.with(&reverted);
    takes_off(outcome)
}

fn land_by_hand(world: &mut World) -> Option<Taken> {
    let index = world.pick_task(|world, task| {
        let is_as_approved =
            |approved: &Work| Work::of(world, task).is_some_and(|now| now.own == approved.own);
        let is_missing = |approved: &&Work| !approved.own.missing_from(&world.seen.target).is_empty();
        world.is_on_target() && task.approved().filter(is_missing).is_some_and(is_as_approved)
    })?;
    discard_edits(world);
    let (checkout, branch) = (world.main_checkout(), world.oracle.tasks[index].branch());
    let (outcome, has_landed) = match world.random.below(3) {
        0 => ("merged", world.try_git(&checkout, &["merge", "-q", &branch])),
        1 => (
            "squashed",
            world.try_git(&checkout, &["merge", "-q", "--squash", &branch])
                && world.try_git(&checkout, &["commit", "-q", "-m", "A squashed branch"]),
        ),
        _ => {
            let range = format!("main...{branch}");
            let pick = ["cherry-pick", "--no-merges", "--right-only", "--cherry-pick", &range];
            ("cherry-picked", attempt(world, &pick, &["cherry-pick", "--abort"]) == "done")
        }
    };
    if !has_landed {
        git(world, &["reset", "-q", "--hard"]);
        return adds("gave up");
    }
    let change = Change::between(&world.seen.target, &world.look().target);
    let task = &mut world.oracle.tasks[index];
    task.landed = task.landed.with(&change);
    adds(outcome)
}

fn delete_branch(world: &mut World) -> Option<Taken> {
    let index = world.pick_task(|world, task| {
        (task.is_done() || task.approved().is_some()) && world.tip(&task.branch()).is_some()
    })?;
    let task = &world.oracle.tasks[index];
    let (branch, outcome) = (task.branch(), if task.is_done() { "done task" } else { "approved task" });
    let worktree = world.checkout.git(&["branch", "--list", "--format=%(worktreepath)", &branch]);
    if !worktree.is_empty() {
        git(world, &["worktree", "remove", "--force", &worktree]);
    }
    git(world, &["branch", "-q", "-D", &branch]);
    Some(Taken { outcome, effect: Effect::Nothing })
}

fn switch_away(world: &mut World) -> Option<Taken> {
    let from = pick_ancestor(world, 0)?;
    let branch = world.token("experiment");
    if !world.try_git(&world.main_checkout(), &["switch", "-q", "-c", &branch, &from]) {
        return adds("gave up");
    }
    edit_and_commit(world, &["-m", "An experiment"]);
    adds("done")
}

fn switch_back(world: &mut World) -> Option<Taken> {
    if world.is_on_target() {
        return None;
    }
    git(world, &["switch", "-q", "--force", "main"]);
    adds("done")
}

/// Has the colleague commit, and makes the checkout ready to pull that.
fn prepare_pull(world: &mut World) -> Option<()> {
    if !world.is_on_target() {
        return None;
    }
    let upstream = world.checkout.beside("upstream");
    edits::edit(world, &upstream, "colleague");
    upstream.commit_all("A colleague's change");
    discard_edits(world);
    Some(())
}

fn pull(world: &mut World) -> Option<Taken> {
    prepare_pull(world)?;
    takes_off(attempt(world, &["pull", "-q", "--no-rebase", "origin", "main"], &["merge", "--abort"]))
}

fn pull_with_rebase(world: &mut World) -> Option<Taken> {
    prepare_pull(world)?;
    takes_off(attempt(world, &["pull", "-q", "--rebase", "origin", "main"], &["rebase", "--abort"]))
}

/// The colleague takes the PM's history as it is, as after a forced push.
fn colleague_pulls(world: &mut World) -> Option<Taken> {
    let (upstream, from) = (world.checkout.beside("upstream"), world.checkout.root.display().to_string());
    world.git(&upstream, &["fetch", "-q", &from, "main"]);
    world.git(&upstream, &["reset", "-q", "--hard", "FETCH_HEAD"]);
    Some(Taken { outcome: "done", effect: Effect::Nothing })
}

fn collect_garbage(world: &mut World) -> Option<Taken> {
    git(world, &["reflog", "expire", "--expire=now", "--all"]);
    git(world, &["gc", "-q", "--prune=now"]);
    Some(Taken { outcome: "done", effect: Effect::Nothing })
}
