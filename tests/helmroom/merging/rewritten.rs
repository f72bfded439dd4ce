//! The PM rewrites the target's history under the team's branches.

use super::content::{RULES, approved, assert_landed, collect_garbage, edit_rule};
use super::{TestProject, commit_work, is_on_main, team};

/// Returns a clone that has a colleague's commit, and lacks all that `team` commits from now on.
fn upstream_of(team: &TestProject) -> String {
    let upstream = team.beside("upstream");
    team.git(&["clone", "--quiet", ".", upstream.root.to_str().unwrap()]);
    upstream.commit_file("theirs.txt", "a colleague's\n", "A colleague's change");
    upstream.root.to_str().unwrap().to_owned()
}

#[test]
fn after_a_pull_with_rebase_a_task_is_still_only_its_own_work() {
    for forgets_reflog in [false, true] {
        let team = team();
        let upstream = upstream_of(&team);
        team.commit_file("pm.txt", "the PM's\n", "The PM's change");
        commit_work(&team, "T1", "apps/api/T1.py", "lend\n");
        team.pm(&["approve", "T1"]);
        team.pm(&["merge", "T1"]);
        commit_work(&team, "T3", "apps/api/T3.py", "return\n");
        team.pm(&["approve", "T3"]);
        team.git(&["pull", "--quiet", "--rebase", &upstream, "main"]);
        if forgets_reflog {
            collect_garbage(&team);
        }

        team.run(&["check"]).succeeds();
        team.run(&["diff", "T3"]).prints("+return").omits("pm.txt").omits("T1.py");
        team.pm(&["merge", "T3"]);
        let subjects = team.subjects();
        assert_eq!(
            subjects.iter().filter(|subject| *subject == "The PM's change").count(),
            1,
            "{subjects:?}"
        );
        team.pm(&["rollback", "T1"]);
        team.pm(&["rollback", "T3"]);
        assert_eq!(
            ["apps/api/T1.py", "apps/api/T3.py", "pm.txt", "theirs.txt"].map(|file| is_on_main(&team, file)),
            [false, false, true, true]
        );
        team.run(&["diff", "T1"]).prints("+lend").omits("pm.txt");
    }
}

#[test]
fn a_commit_that_the_pm_amended_or_dropped_does_not_come_back_with_a_task() {
    for is_amended in [true, false] {
        let team = team();
        let start = team.head();
        team.commit_file("pm.txt", "a password\n", "The PM's change");
        if !is_amended {
            team.pm(&["note", "T1", "-m", "Start here"]);
        }
        commit_work(&team, "T1", "apps/api/T1.py", "lend\n");
        if is_amended {
            team.write("pm.txt", "nothing\n");
            team.git(&["commit", "--quiet", "--all", "--amend", "--no-edit"]);
        } else {
            team.git(&["reset", "--quiet", "--hard", &start]);
        }
        team.run(&["diff", "T1"]).prints("+lend").omits("password");
        team.pm(&["approve", "T1"]);
        team.pm(&["merge", "T1"]);
        assert!(is_on_main(&team, "apps/api/T1.py"));
        assert!(!team.git(&["log", "--patch", "main"]).contains("a password"));
    }
}

#[test]
fn work_that_was_moved_off_the_target_onto_its_branch_is_still_the_tasks() {
    let team = team();
    team.commit_file("apps/api/T1.py", "lend\n", "Begin on the wrong branch");
    let tree = commit_work(&team, "T1", "apps/api/more.py", "more\n");
    team.git(&["reset", "--quiet", "--hard", "HEAD~"]);
    team.run(&["diff", "T1"]).prints("+lend").prints("+more");

    team.git(&["merge", "--quiet", "--ff-only", "task/T1"]);
    team.git(&["reset", "--quiet", "--hard", "HEAD~2"]);
    team.git(&["commit", "--quiet", "--amend", "--allow-empty", "-m", "Start again"]);
    tree.commit_file("apps/api/last.py", "last\n", "Finish");
    team.run(&["diff", "T1"]).prints("+more").prints("+last");
}

#[test]
fn commits_made_on_the_target_keep_their_approval_through_a_rebase() {
    let team = team();
    let upstream = upstream_of(&team);
    team.commit_file("apps/api/T1.py", "lend\n", "T1: lend");
    team.commit_file("apps/api/T1.py", "lend\nmore\n", "T1: lend more");
    team.git(&["branch", "backup"]);
    team.pm(&["approve", "T1"]);
    team.git(&["pull", "--quiet", "--rebase", &upstream, "main"]);
    assert_eq!(team.json(&["show", "T1"])["commits"].as_array().unwrap().len(), 2);
    team.pm(&["merge", "T1"]);
    team.pm(&["rollback", "T1"]);
    assert!(!is_on_main(&team, "apps/api/T1.py"));
}

#[test]
fn rolled_back_work_is_not_taken_for_merged_after_a_rebase() {
    let (team, _tree) = approved();
    let upstream = upstream_of(&team);
    team.pm(&["merge", "T1"]);
    team.pm(&["rollback", "T1"]);
    team.git(&["pull", "--quiet", "--rebase", &upstream, "main"]);
    edit_rule(&team, "rule 12\n", "rule twelve\n");
    team.pm(&["set", "T1", "approved"]);
    team.run_as("pm", &["set", "T1", "done"]).exits(3);
    team.pm(&["merge", "T1"]);
    assert_landed(&team);
    assert!(team.read(RULES).contains("rule twelve"));
}

#[test]
fn a_merge_waits_for_the_teams_branch_when_the_checkout_has_left_it() {
    let (team, _tree) = approved();
    team.git(&["switch", "--quiet", "-c", "experiment"]);
    team.commit_file("private.txt", "mine\n", "An experiment");
    team.run_as("pm", &["merge", "T1"]).exits(1);
    assert!(!team.path("apps/api/T1.py").exists());
    team.git(&["switch", "--quiet", "main"]);
    team.pm(&["merge", "T1"]);
    assert!(is_on_main(&team, "apps/api/T1.py") && !is_on_main(&team, "private.txt"));
}

#[test]
fn the_target_follows_the_checkout_once_the_teams_branch_is_gone() {
    let (team, _tree) = approved();
    team.git(&["branch", "--move", "main", "production"]);
    team.pm(&["merge", "T1"]);
    assert!(team.path("apps/api/T1.py").exists());
}

#[test]
fn a_task_lands_after_the_targets_first_commit_is_amended() {
    let team = team();
    commit_work(&team, "T1", "apps/api/T1.py", "lend\n");
    team.git(&["commit", "--quiet", "--amend", "-m", "A better start"]);
    team.pm(&["approve", "T1"]);
    team.pm(&["merge", "T1"]);
    assert!(is_on_main(&team, "apps/api/T1.py") && !team.subjects().contains(&"Start".to_owned()));
}

#[test]
fn a_rollback_spares_what_the_pm_amended_into_the_approval() {
    let (team, _) = approved();
    team.write("pm.txt", "the PM's\n");
    team.git(&["add", "pm.txt"]);
    team.git(&["commit", "--quiet", "--amend", "--no-edit"]);
    team.pm(&["merge", "T1"]);
    team.pm(&["rollback", "T1"]);
    assert_eq!(["apps/api/T1.py", "pm.txt"].map(|file| is_on_main(&team, file)), [false, true]);
}

#[test]
fn what_a_branch_merged_from_the_old_target_is_not_its_work_whatever_the_dates() {
    let team = team();
    team.commit_file(
        RULES,
        &(1..=20).map(|line| format!("rule {line}\n")).collect::<String>(),
        "Add the rules",
    );
    let upstream = upstream_of(&team);
    edit_rule(&team.beside("upstream"), "rule 3\n", "rule three\n");
    let tree = commit_work(&team, "T1", "apps/api/T1.py", "lend\n");
    let mut amend = tree.command("git", &["commit", "--quiet", "--amend", "-m", "T1: Lend"]);
    assert!(amend.env("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z").status().unwrap().success());
    team.git(&["mv", RULES, "renamed.py"]);
    team.commit_all("Rename the rules");
    tree.git(&["merge", "--quiet", "--no-edit", "main"]);
    team.git(&["pull", "--quiet", "--rebase", &upstream, "main"]);
    team.run(&["diff", "T1"]).prints("+lend").omits("renamed.py");
}

#[test]
fn one_revert_brings_back_a_rejection_that_a_reset_replaced_by_the_earlier_approval() {
    let (team, _) = approved();
    team.pm(&["reject", "T1", "-m", "It loses loans"]);
    team.git(&["reset", "--quiet", "--hard", "HEAD~"]);
    team.pm(&["patrol", "--revert"]);
    assert_eq!(team.task("T1")["state"], "rejected");
    team.run(&["show", "T1"]).prints("It loses loans");
}

#[test]
fn a_change_to_a_file_that_the_target_renamed_stays_done_after_a_squash() {
    let (team, _) = approved();
    team.git(&["mv", RULES, "renamed.py"]);
    let before = team.commit_all("Rename the rules");
    team.pm(&["merge", "T1"]);
    team.git(&["reset", "--quiet", "--soft", &before]);
    team.commit_all("Several changes");
    team.run(&["check"]).succeeds();
}
