//! Approvals and "done" are judged by the content of a change, not by its commits.

use super::{TestProject, commit_work, is_on_main, states, team};
use crate::harness::BOARD;

pub const RULES: &str = "apps/api/rules.py";

/// Returns a team whose T1 is approved with two commits: a new file, and an edit of line 2 of twenty.
pub fn approved() -> (TestProject, TestProject) {
    let team = team();
    team.commit_file(
        RULES,
        &(1..=20).map(|line| format!("rule {line}\n")).collect::<String>(),
        "Add the rules",
    );
    let tree = commit_work(&team, "T1", "apps/api/T1.py", "lend\n");
    edit_rule(&tree, "rule 2\n", "rule two\n");
    team.pm(&["approve", "T1"]);
    (team, tree)
}

pub fn edit_rule(checkout: &TestProject, old: &str, new: &str) {
    checkout.commit_file(RULES, &checkout.read(RULES).replacen(old, new, 1), "Edit a rule");
}

pub fn delete_branch(team: &TestProject, tree: &TestProject) {
    team.git(&["worktree", "remove", "--force", tree.root.to_str().unwrap()]);
    team.git(&["branch", "-D", "task/T1"]);
}

pub fn collect_garbage(team: &TestProject) {
    team.git(&["reflog", "expire", "--expire=now", "--all"]);
    team.git(&["gc", "--quiet", "--prune=now"]);
}

#[track_caller]
pub fn assert_landed(team: &TestProject) {
    assert_eq!(team.task("T1")["state"], "done");
    assert!(
        is_on_main(team, "apps/api/T1.py")
            && team.git(&["show", &format!("main:{RULES}")]).contains("rule two")
    );
    team.run(&["check"]).succeeds();
}

#[test]
fn an_approval_outlasts_a_clean_rebase_a_squash_and_a_new_message() {
    let rewrites: [fn(&TestProject); 4] = [
        |tree| _ = tree.git(&["rebase", "--quiet", "main"]),
        |tree| _ = tree.git(&["merge", "--quiet", "--no-edit", "main"]),
        |tree| _ = tree.git(&["commit", "--quiet", "--amend", "-m", "Say it better"]),
        |tree| {
            tree.git(&["reset", "--quiet", "--soft", "HEAD~2"]);
            tree.git(&["commit", "--quiet", "-m", "All in one"]);
        },
    ];
    for rewrite in rewrites {
        let (team, tree) = approved();
        edit_rule(&team, "rule 4\n", "rule four\nand more\n");
        rewrite(&tree);
        collect_garbage(&team);
        team.run(&["check"]).succeeds();
        team.pm(&["merge", "T1"]);
        assert_landed(&team);
    }
}

#[test]
fn an_approval_follows_a_file_that_the_target_renamed() {
    let (team, tree) = approved();
    team.git(&["mv", RULES, "apps/api/policy.py"]);
    team.commit_all("Rename the rules");
    tree.git(&["rebase", "--quiet", "main"]);
    team.pm(&["merge", "T1"]);
    assert!(team.read("apps/api/policy.py").contains("rule two"));
}

#[test]
fn an_approval_ends_with_any_difference_in_the_change() {
    let changes: [fn(&TestProject); 5] = [
        |tree| _ = tree.git(&["reset", "--quiet", "--hard", "HEAD~"]),
        |tree| edit_rule(tree, "rule two", "rule  two"),
        |tree| _ = tree.git(&["mv", "apps/api/T1.py", "apps/api/other.py"]),
        |tree| _ = tree.command("chmod", &["+x", "apps/api/T1.py"]).status().unwrap(),
        // The same line is added, but in another place.
        |tree| tree.write(RULES, &(tree.read(RULES).replace("rule two\n", "") + "rule two\n")),
    ];
    for change in changes {
        let (team, tree) = approved();
        change(&tree);
        tree.git(&["commit", "--quiet", "--all", "--amend", "--no-edit"]);
        team.run_as("pm", &["merge", "T1"]).exits(3).complains("changed since it was approved");
        assert!(!is_on_main(&team, "apps/api/T1.py"));
    }
}

#[test]
fn approved_work_lands_after_its_branch_is_deleted() {
    let (team, tree) = approved();
    delete_branch(&team, &tree);
    collect_garbage(&team);
    team.run(&["diff", "T1"]).prints("+rule two");
    team.run_as("pm", &["set", "T1", "done"]).exits(3).complains("not on main");
    team.pm(&["merge", "T1"]);
    assert_landed(&team);
}

#[test]
fn a_task_is_not_done_once_every_trace_of_its_work_is_gone() {
    let (team, tree) = approved();
    let kept = format!("refs/helmroom/approved/{}", tree.head());
    delete_branch(&team, &tree);
    team.git(&["update-ref", "-d", &kept]);
    collect_garbage(&team);
    team.run_as("pm", &["merge", "T1"]).exits(3);
    team.run_as("pm", &["set", "T1", "done"]).exits(3);
    assert_eq!(team.task("T1")["state"], "approved");
}

#[test]
fn work_that_came_by_hand_is_done_can_be_cleaned_and_rolls_back() {
    let ways: [fn(&TestProject); 3] = [
        |team| {
            team.git(&["merge", "--quiet", "--squash", "task/T1"]);
            team.git(&["commit", "--quiet", "-m", "Lending"]);
        },
        |team| _ = team.git(&["cherry-pick", "task/T1~", "task/T1"]),
        |team| {
            team.git(&["cherry-pick", "task/T1~"]);
            edit_rule(team, "rule 9\n", "rule nine\n");
            team.git(&["cherry-pick", "task/T1"]);
        },
    ];
    for (bring, keeps_branch) in ways.into_iter().flat_map(|way| [(way, true), (way, false)]) {
        let (team, tree) = approved();
        edit_rule(&team, "rule 18\n", "rule eighteen\n");
        bring(&team);
        if !keeps_branch {
            delete_branch(&team, &tree);
        }
        team.run_as("pm", &["undo"]).exits(3).complains("has been merged");
        let before = team.git(&["ls-tree", "HEAD", "apps"]);
        team.pm(&["merge", "T1"]);
        assert_landed(&team);
        assert_eq!(team.git(&["ls-tree", "HEAD", "apps"]), before);

        team.pm(&["rollback", "T1"]).omits("warning");
        assert!(!is_on_main(&team, "apps/api/T1.py") && team.read(RULES).contains("rule 2\n"));
        assert!(team.read(RULES).contains("rule eighteen"));
        team.run(&["diff", "T1"]).prints("+rule two").prints("+lend").omits("+rule eighteen");
    }
}

#[test]
fn later_edits_on_top_of_a_squash_leave_it_done() {
    let (team, _tree) = approved();
    team.git(&["merge", "--quiet", "--squash", "task/T1"]);
    team.git(&["commit", "--quiet", "-m", "Lending"]);
    edit_rule(&team, "rule two\n", "rule two, amended\n");
    team.pm(&["set", "T1", "done"]);
    assert_landed(&team);
}

#[test]
fn work_that_is_in_the_history_and_not_in_the_files_is_not_done() {
    let (team, _tree) = approved();
    team.git(&["merge", "--quiet", "--no-edit", "-s", "ours", "task/T1"]);
    team.run_as("pm", &["set", "T1", "done"]).exits(3);
    team.pm(&["merge", "T1"]);
    assert_landed(&team);

    let (team, _tree) = approved();
    team.git(&["merge", "--quiet", "--no-edit", "task/T1"]);
    team.git(&["revert", "--no-commit", "-m", "1", "HEAD"]);
    team.git(&["commit", "--quiet", "-m", "Do without lending"]);
    team.run_as("pm", &["merge", "T1"]).exits(3).complains("took it off again");
    assert_eq!(team.task("T1")["state"], "approved");
}

#[test]
fn half_of_a_change_is_not_done() {
    let (team, _tree) = approved();
    team.git(&["cherry-pick", "task/T1~"]);
    team.run_as("pm", &["set", "T1", "done"]).exits(3);
    team.pm(&["merge", "T1"]);
    assert_landed(&team);
}

#[test]
fn patrol_puts_back_approved_where_a_reset_took_the_merge_away() {
    let (team, _tree) = approved();
    let before = team.head();
    team.pm(&["merge", "T1"]);
    team.git(&["reset", "--quiet", "--hard", &before]);
    team.pm(&["set", "T1", "approved"]);
    team.pm(&["merge", "T1"]);

    team.git(&["reset", "--quiet", "--hard", &format!("{before}~")]);
    team.pm(&["patrol", "--revert"]);
    assert_eq!(states(&team), "approved submitted submitted ready");
    team.pm(&["merge", "T1"]);
    assert_landed(&team);
}

#[test]
fn nothing_starts_on_a_done_task_whose_change_the_target_has_lost() {
    let (team, _tree) = approved();
    let before = team.head();
    team.pm(&["merge", "T1"]);
    let board = team.read(BOARD);
    team.git(&["reset", "--quiet", "--hard", &before]);
    team.commit_file(BOARD, &board, "Keep the board");

    team.run(&["check"]).exits(1).prints("T1 is done, but its change is not on main");
    team.run_as("api", &["claim", "T4"]).exits(3).complains("not on main");
    assert!(team.run_as("api", &["--json", "next"]).json()["id"].is_null());
    team.pm(&["set", "T1", "done", "--force"]);
    team.run_as("api", &["claim", "T4"]).succeeds();
}

#[test]
fn a_pulled_approval_covers_only_the_change_that_was_seen() {
    let team = team();
    let tree = commit_work(&team, "T1", "apps/api/T1.py", "lend\n");
    commit_work(&team, "T3", "apps/api/T3.py", "return\n");
    let laptop = team.beside("laptop");
    team.git(&["clone", "--quiet", ".", laptop.root.to_str().unwrap()]);
    let laptop = laptop.with_baseline();
    team.pm(&["approve", "T1"]);
    team.pm(&["approve", "T3"]);
    tree.commit_file("apps/api/unseen.py", "unseen\n", "One more thing");

    laptop.git(&["pull", "--quiet"]);
    laptop.pm(&["patrol", "--accept"]);
    laptop.run_as("pm", &["merge", "T1"]).exits(3).complains("changed since it was approved");
    laptop.pm(&["merge", "T3"]);
    assert!(is_on_main(&laptop, "apps/api/T3.py") && !is_on_main(&laptop, "apps/api/unseen.py"));
}

#[test]
fn a_copied_trailer_hides_no_change() {
    let team = team();
    team.pm(&["note", "T1", "-m", "Mind the limit"]);
    let tree = commit_work(&team, "T1", "apps/api/T1.py", "lend\n");
    team.pm(&["approve", "T1"]);
    tree.write("helmroom.yaml", "sandbox: none\n");
    tree.git(&["commit", "--quiet", "--all", "-C", "main~"]);
    team.run(&["check"]).exits(1).prints("api changed helmroom.yaml");
    team.run_as("pm", &["merge", "T1"]).exits(3);
}
