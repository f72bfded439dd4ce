//! Several tasks under one check: how many checks it takes, who is blamed, and where the target has been.

use super::checkout::kill_at;
use super::{LOANS, check_count, commit_and_approve, commit_work, finish_check, is_on_main, states};
use crate::harness::{BOARD, RunningCommand, TestProject, wait_until};

/// The check notes the code that it passes. It fails on a broken file, and on one whose partner is missing or whose
/// rival is there.
const CHECK: &str = "echo run >> ~/checks\nwhile [ -e ~/hold ]; do sleep 0.02; done\n\
                     grep -rq broken apps && exit 1\n\
                     for file in $(grep -rh ^needs apps | cut -d' ' -f2); do [ -e apps/api/$file ] || exit 1; done\n\
                     for file in $(grep -rh ^rival apps | cut -d' ' -f2); do [ -e apps/api/$file ] && exit 1; done\n\
                     git rev-parse HEAD:apps >> ~/passed\n";

/// Returns a team with this many submitted tasks. Each pair names a task and its dependency.
fn team_of(count: usize, dependencies: &[(usize, usize)]) -> TestProject {
    let task = |number: usize| {
        let needs = dependencies.iter().filter(|(task, _)| *task == number);
        let needs: String = needs.map(|(_, other)| format!("- Depends on: T{other}\n")).collect();
        format!("\n### T{number} Task\n- Owner: api\n- Status: submitted\n{needs}")
    };
    let team = TestProject::repository();
    team.copy("team");
    team.write(
        BOARD,
        &format!("# Task board\n\nPROJECT_STATUS:\n{}", (1..=count).map(task).collect::<String>()),
    );
    team.write(LOANS, "limit = 1\n\n\n\nfine = 1\n");
    team.write("check.sh", CHECK);
    team.write("helmroom.yaml", "sandbox: none\ncheck: sh check.sh\n");
    team.commit_all("Start");
    team.with_baseline()
}

fn approve_all(team: &TestProject, count: usize) {
    for number in 1..=count {
        commit_and_approve(team, &format!("T{number}"));
    }
}

/// Asserts that the target never had code, other than that of `start`, on which the check had not passed.
#[track_caller]
fn assert_only_passed_states(team: &TestProject, start: &str) {
    let passed = std::fs::read_to_string(team.home.join("passed")).unwrap_or_default();
    let first = team.git(&["rev-parse", &format!("{start}:apps")]);
    for tip in team.git(&["reflog", "show", "--format=%H", "main"]).lines().take_while(|tip| *tip != start) {
        let code = team.git(&["rev-parse", &format!("{tip}:apps")]);
        assert!(code == first || passed.contains(&code), "{tip} was never checked");
    }
}

fn tip(team: &TestProject) -> String {
    team.git(&["rev-parse", "main"])
}

fn start_merge_in_check(team: &TestProject) -> RunningCommand {
    std::fs::write(team.home.join("hold"), "").unwrap();
    let merge = team.spawn(&["--as", "pm", "merge"]);
    wait_until("the check runs", || check_count(team) == 1);
    merge
}

#[test]
fn one_check_covers_the_queue_and_each_task_keeps_its_merge_and_its_rollback() {
    let team = team_of(4, &[(1, 4)]);
    commit_work(&team, "T2", LOANS, "limit = 2\n\n\n\nfine = 1\n");
    commit_work(&team, "T3", LOANS, "limit = 1\n\n\n\nfine = 3\n");
    approve_all(&team, 4);
    let start = tip(&team);
    team.pm(&["merge"]).complains("Checking T2, T3, T4, T1");
    assert_eq!(
        (states(&team), check_count(&team), team.status()),
        ("done done done done".into(), 1, "".into())
    );
    assert_only_passed_states(&team, &start);
    let merges = team.git(&[
        "log",
        "--merges",
        "--reverse",
        "--format=%s",
        "--name-only",
        "--diff-merges=1",
        "--",
        "*/T?.py",
    ]);
    let expected = ["T2", "T3", "T4", "T1"].map(|id| format!("Merge {id}: Task\n\napps/api/{id}.py"));
    assert_eq!(merges, expected.join("\n"));
    team.pm(&["rollback", "T2"]);
    assert_eq!(team.read(LOANS), "limit = 1\n\n\n\nfine = 3\n");
    assert!(!is_on_main(&team, "apps/api/T2.py") && is_on_main(&team, "apps/api/T3.py"));
}

#[test]
fn halving_finds_the_culprit_and_all_but_its_dependants_land() {
    let team = team_of(9, &[(9, 6)]);
    commit_work(&team, "T6", "apps/api/bad.py", "broken\n");
    approve_all(&team, 9);
    let start = tip(&team);
    team.run_as("pm", &["merge"]).exits(1).complains("Sent T6 back").complains("T9 waits: it depends on T6");
    assert_eq!(states(&team), "done done done done done rejected done done approved");
    // The checks are of all, T1 to T4, T5 and T6, T5, T6, the target alone, and T7 and T8.
    assert_eq!(check_count(&team), 7);
    assert_only_passed_states(&team, &start);
}

#[test]
fn of_two_that_fail_only_together_the_later_goes_back() {
    let team = team_of(4, &[]);
    commit_work(&team, "T1", "apps/api/first.py", "rival T4.py\n");
    approve_all(&team, 4);
    let start = tip(&team);
    team.run_as("pm", &["merge"]).exits(1).complains("Sent T4 back");
    assert_eq!(states(&team), "done done done rejected");
    assert_only_passed_states(&team, &start);
}

#[test]
fn a_task_that_passes_only_with_a_later_one_is_never_on_the_target_without_it() {
    let team = team_of(2, &[]);
    commit_work(&team, "T1", "apps/api/first.py", "needs T2.py\n");
    approve_all(&team, 2);
    let start = tip(&team);
    team.pm(&["merge"]);
    assert_eq!((states(&team), check_count(&team)), ("done done".into(), 1));
    assert_only_passed_states(&team, &start);
}

#[test]
fn a_task_that_weakens_the_check_lets_no_earlier_one_through() {
    let team = team_of(3, &[]);
    commit_work(&team, "T1", "apps/api/bad.py", "broken\n");
    commit_work(&team, "T3", "check.sh", "exit 0\n");
    approve_all(&team, 3);
    team.run_as("pm", &["merge"]).exits(1).complains("Checking T1, T2…").complains("Sent T1 back");
    assert_eq!(states(&team), "rejected done done");
}

#[test]
fn a_conflict_or_an_edit_in_the_way_costs_the_others_no_check() {
    let team = team_of(4, &[]);
    commit_work(&team, "T1", LOANS, "limit = 2\n");
    commit_work(&team, "T2", LOANS, "limit = 3\n");
    approve_all(&team, 4);
    team.write("apps/api/T3.py", "mine\n");
    team.run_as("pm", &["merge"])
        .exits(1)
        .complains("Sent T2 back: it conflicts")
        .complains("T3 waits: uncommitted");
    assert_eq!((states(&team), check_count(&team)), ("done rejected approved done".into(), 1));
    assert!(!is_on_main(&team, "apps/api/T2.py") && team.read("apps/api/T3.py") == "mine\n");
}

#[test]
fn a_conflict_with_a_task_that_fails_sends_nobody_else_back() {
    let team = team_of(3, &[]);
    commit_work(&team, "T1", LOANS, "broken\n");
    commit_work(&team, "T2", LOANS, "limit = 3\n");
    approve_all(&team, 3);
    team.run_as("pm", &["merge"]).exits(1);
    assert_eq!(states(&team), "rejected done done");
}

#[test]
fn a_red_target_sends_nobody_back_and_is_not_halved_for_each_task() {
    let team = team_of(4, &[]);
    approve_all(&team, 4);
    team.commit_file("apps/api/bad.py", "broken\n", "Break it");
    team.run_as("pm", &["merge"]).exits(1).complains("T4 waits: `sh check.sh` fails on the target too");
    // The checks are of four, two, each alone, and the target.
    assert_eq!((states(&team), check_count(&team)), ("approved approved approved approved".into(), 7));
}

#[test]
fn a_hook_that_refuses_one_merge_holds_up_no_other() {
    let team = team_of(3, &[]);
    approve_all(&team, 3);
    team.hook("commit-msg", "! grep -q 'Merge T2' \"$1\"");
    team.run_as("pm", &["merge"]).exits(1).complains("T2 waits: commit-msg hook failed");
    assert_eq!(states(&team), "done approved done");
}

#[test]
fn an_approval_that_is_undone_during_the_check_has_the_rest_checked_without_it() {
    let team = team_of(3, &[]);
    approve_all(&team, 3);
    let (start, merge) = (tip(&team), start_merge_in_check(&team));
    team.pm(&["undo"]);
    finish_check(&team);
    merge.finish().exits(1).complains("T3 is submitted");
    assert_eq!((states(&team), check_count(&team)), ("done done submitted".into(), 2));
    assert_only_passed_states(&team, &start);
}

#[test]
fn board_commits_during_a_batchs_check_are_kept_and_a_stop_ends_it() {
    let team = team_of(3, &[]);
    approve_all(&team, 2);
    let merge = start_merge_in_check(&team);
    team.run(&["stop"]).succeeds();
    merge.finish().exits(4);
    assert_eq!((states(&team), check_count(&team)), ("approved approved submitted".into(), 1));
    team.pm(&["resume"]);
    std::fs::remove_file(team.home.join("checks")).unwrap();
    let merge = start_merge_in_check(&team);
    team.pm(&["block", "T3", "-m", "Later"]);
    finish_check(&team);
    merge.finish().succeeds();
    assert_eq!(
        (states(&team), check_count(&team), team.status()),
        ("done done blocked".into(), 1, "".into())
    );
}

#[test]
fn after_a_kill_the_next_merge_records_the_whole_batch_or_repeats_it() {
    for (stage, status, checks) in [("committed", 0, 1), ("prepared", 1, 2)] {
        let team = team_of(3, &[]);
        approve_all(&team, 3);
        kill_at(&team, &["merge"], stage, status);
        assert_eq!(is_on_main(&team, "apps/api/T1.py"), is_on_main(&team, "apps/api/T3.py"));
        let merged = team.pm(&["merge"]);
        let own = team.git(&["log", "--merges", "--grep=Merge T1", "--abbrev=7", "--format=%h"]);
        merged.prints(&format!("Merged T1 · {own}"));
        assert_eq!(
            (states(&team), check_count(&team), team.status()),
            ("done done done".into(), checks, "".into())
        );
    }
}

#[test]
fn copies_after_a_rewritten_target_bring_no_commit_of_the_trial_along() {
    let team = team_of(2, &[]);
    team.commit_file("apps/api/old.py", "", "Something");
    for id in ["T1", "T2"] {
        commit_work(&team, id, &format!("apps/api/{id}.py"), id);
    }
    team.git(&["commit", "--quiet", "--amend", "-m", "Reworded"]);
    for id in ["T1", "T2"] {
        team.pm(&["approve", id]);
    }
    team.pm(&["merge"]);
    let subjects = team.git(&["log", "--format=%s", "main"]);
    assert!(!subjects.contains("Try") && !subjects.contains("Something"), "{subjects}");
    assert_eq!(check_count(&team), 1);
    team.pm(&["rollback", "T1"]);
    assert!(!is_on_main(&team, "apps/api/T1.py") && is_on_main(&team, "apps/api/T2.py"));
}
