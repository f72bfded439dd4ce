//! What merging or rolling back one task does to other people's work, and to other branches.

use super::{TestProject, commit_and_approve, commit_work, is_on_main, states, team};
use crate::running::{ScriptedTeam, WORK, role};

const FIRST: &str = "apps/api/T1.py";
const SECOND: &str = "apps/api/T3.py";

fn squash(team: &TestProject) {
    team.git(&["merge", "--quiet", "--squash", "task/T1"]);
    team.git(&["commit", "--quiet", "-m", "Lending"]);
}

/// Returns a team in which T3 was branched from T1, both were approved, and T1 was squashed onto the target.
fn stacked() -> TestProject {
    let team = team();
    commit_and_approve(&team, "T1");
    team.git(&[
        "worktree",
        "add",
        "--quiet",
        "-b",
        "task/T3",
        team.beside("T3").root.to_str().unwrap(),
        "task/T1",
    ]);
    commit_and_approve(&team, "T3");
    squash(&team);
    team.pm(&["merge", "T1"]);
    team
}

#[test]
fn a_rollback_leaves_commits_that_only_mention_the_task() {
    let team = team();
    team.commit_file("spec.txt", "before\n", "Write the spec for T1");
    commit_and_approve(&team, "T1");
    team.pm(&["merge", "T1"]);
    team.commit_file("notes.txt", "after\n", "Release notes for T1");
    team.pm(&["rollback", "T1"]);
    assert_eq!([FIRST, "spec.txt", "notes.txt"].map(|file| is_on_main(&team, file)), [false, true, true]);
}

#[test]
fn a_rollback_leaves_the_task_that_this_one_was_branched_from() {
    let team = stacked();
    team.pm(&["merge", "T3"]);
    team.pm(&["rollback", "T3"]);
    assert_eq!([FIRST, SECOND].map(|file| is_on_main(&team, file)), [true, false]);
}

#[test]
fn rolled_back_work_does_not_return_with_a_task_that_was_branched_from_it() {
    let team = stacked();
    team.pm(&["rollback", "T1"]);
    team.run(&["--as", "pm", "merge", "T3"]).exits(1).complains("holds the work of T1");
    assert!(!is_on_main(&team, FIRST));
}

#[test]
fn a_merge_does_not_undo_the_pms_revert_of_a_squash() {
    let team = team();
    commit_and_approve(&team, "T1");
    squash(&team);
    team.git(&["revert", "--no-edit", "HEAD"]);
    team.run(&["--as", "pm", "merge", "T1"]).exits(3);
    assert!(!is_on_main(&team, FIRST));
}

#[test]
fn a_task_without_commits_is_done_only_if_no_work_is_missing() {
    let team = team();
    let tree = team.beside("T1");
    team.git(&["worktree", "add", "--quiet", "-b", "task/T1", tree.root.to_str().unwrap()]);
    tree.write(FIRST, "forgotten\n");
    for task in ["T1", "T3"] {
        team.pm(&["approve", task]);
    }
    team.run(&["--as", "pm", "merge"]).exits(1).prints("T3 is done; it had no change").omits("Merged");
    assert_eq!(states(&team), "approved submitted done ready");

    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", WORK)]);
    team.run_until_idle();
    team.git(&["update-ref", "-d", "refs/heads/task/T1"]);
    team.pm(&["approve", "T1"]);
    team.run(&["--as", "pm", "merge", "T1"]).exits(3).complains("is gone");
}

#[test]
fn decisions_wait_for_the_teams_branch_even_with_no_supervisor() {
    let team = team();
    commit_and_approve(&team, "T1");
    team.git(&["switch", "--quiet", "-c", "experiment"]);
    team.run(&["--as", "pm", "merge"]).exits(1).complains("it works on main");
    team.run(&["--as", "pm", "reject", "T3", "-m", "No"]).exits(3);
    team.git(&["switch", "--quiet", "main"]);
    team.pm(&["merge"]);
    for task in ["T2", "T3"] {
        team.pm(&["set", task, "cancelled"]);
    }
    team.git(&["switch", "--quiet", "-c", "later"]);
    team.run(&["--as", "pm", "rollback", "T1"]).exits(3).complains("it works on main");
    assert_eq!(team.alerts(), [""; 0]);
}

#[test]
fn a_team_that_began_on_a_side_branch_follows_the_pm_to_main() {
    let team = team();
    team.git(&["switch", "--quiet", "-c", "feature"]);
    team.pm(&["note", "T3", "-m", "Later"]);
    team.git(&["switch", "--quiet", "main"]);
    commit_work(&team, "T1", FIRST, "lend\n");
    team.pm(&["approve", "T1"]);
    team.pm(&["merge"]);
    assert!(is_on_main(&team, FIRST));
}

#[test]
fn a_hook_that_formats_every_file_does_not_reach_an_untracked_folder() {
    let team = team();
    team.write("notes/draft.md", "draft  \n");
    team.hook("pre-commit", "grep -q draft notes/draft.md && sed -i 's/ *$//' notes/*.md");
    team.pm(&["approve", "T1"]);
    assert!(team.subjects()[0].starts_with("Approve"));
    assert_eq!(team.read("notes/draft.md"), "draft  \n");
}

#[test]
fn a_deleted_branch_is_merged_from_its_approval_whatever_else_names_the_task() {
    let team = team();
    team.commit_file("spec.txt", "before\n", "Write the spec for T1");
    let tree = commit_and_approve(&team, "T1");
    team.write("pm.txt", "the PM's\n");
    team.git(&["add", "pm.txt"]);
    team.git(&["commit", "--quiet", "--amend", "--no-edit"]);
    super::content::delete_branch(&team, &tree);
    team.pm(&["merge", "T1"]);
    assert!(is_on_main(&team, FIRST));
}
