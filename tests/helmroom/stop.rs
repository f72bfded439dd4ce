//! Stopping and resuming.

use std::fs::{self, File};

use crate::harness::{BOARD, TestProject, wait_until};

fn wait_for_the_stops_commit(project: &TestProject) {
    wait_until("the stop is committed", || project.json(&["list"])["uncommitted"] == 0);
    assert_eq!(project.subjects()[0], "Stop the team");
}

fn stop(project: &TestProject, role: &[&str]) {
    project.run(&[&["stop"], role].concat()).succeeds();
    project.run(&["commit"]).succeeds();
}

#[test]
fn a_stop_sets_every_flag_in_one_commit_and_resuming_restores_every_byte() {
    for (board, flags) in [("team-zh", 4), ("factory-zh", 1)] {
        let project = TestProject::with_board(board);
        let start = project.head();
        stop(&project, &[]);
        let lines = project.changed_lines("HEAD");
        assert!(
            lines.iter().filter(|line| line.starts_with('+') && line.contains("STOP_NOW")).count() >= flags
        );
        assert_eq!((project.subjects().len(), project.status()), (2, String::new()));
        assert_eq!(project.json(&["list"])["stopped"], true);
        stop(&project, &[]);
        project.pm(&["resume"]);
        assert_eq!(project.subjects(), ["Resume the team", "Stop the team", "Start"]);
        assert_eq!(project.json(&["list"])["stopped"], false);
        assert!(board == "factory-zh" || project.git(&["diff", &start]).is_empty());
        project.run(&["check"]).succeeds();
    }
}

#[test]
fn a_stop_holds_back_agents_with_status_4_and_never_the_pm() {
    let team = TestProject::team();
    stop(&team, &[]);
    for command in [&["claim", "T201"][..], &["next"], &["note", "T201", "-m", "Hello"]] {
        team.run_as("api", command).exits(4).complains("STOP_NOW");
    }
    team.run(&["list"]).succeeds().prints("STOP_NOW: the team");
    team.pm(&["approve", "T102"]);
}

#[test]
fn undo_never_lifts_a_stop() {
    let team = TestProject::team();
    stop(&team, &[]);
    team.run_as("pm", &["undo"]).exits(3).complains("never lifts a stop");
    assert_eq!(team.json(&["list"])["stopped"], true);
}

#[test]
fn a_role_that_was_stopped_alone_stays_stopped_when_the_team_resumes() {
    let cases = [("team-zh", "Codex", "Claude1"), ("factory-zh", "agent-auth", "agent-stats")];
    for (board, stopped, other) in cases {
        let project = TestProject::with_board(board);
        stop(&project, &[stopped]);
        project.run_as(other, &["next"]).succeeds();
        stop(&project, &[]);
        project.run_as("pm", &["resume", stopped]).exits(3).complains("Resume the team first");
        project.pm(&["resume"]);
        project.run_as(other, &["next"]).succeeds();
        project.run_as(stopped, &["next"]).exits(4);
        project.pm(&["resume", stopped]);
        project.run_as(stopped, &["next"]).succeeds();
        project.run(&["check"]).succeeds();
    }
}

#[test]
fn a_stop_written_by_hand_is_obeyed_and_the_status_running_is_no_stop() {
    let team = TestProject::team();
    team.edit(BOARD, "PROJECT_STATUS:", "PROJECT_STATUS: running");
    team.edit("team/api.md", "STOP_NOW:", "STOP_NOW: wait for me");
    team.run_as("web", &["next"]).succeeds();
    team.run_as("api", &["next"]).exits(4).complains("team/api.md:3");
    team.pm(&["patrol", "--revert"]);
    team.run_as("api", &["next"]).exits(4);
}

#[test]
fn a_stop_does_not_wait_for_a_git_lock_and_its_commit_follows() {
    let team = TestProject::team();
    team.write(".git/index.lock", "");
    team.run(&["stop"]).succeeds().complains("index.lock");
    team.run_as("api", &["next"]).exits(4);
    assert_eq!(team.subjects(), ["Start"]);
    team.remove(".git/index.lock");
    wait_for_the_stops_commit(&team);
    assert_eq!(team.status(), "");
}

#[test]
fn a_stop_does_not_wait_for_a_decision_that_hangs_in_a_hook() {
    let team = TestProject::team();
    team.hook(
        "pre-commit",
        "touch ../hanging; while [ -e ../hanging ]; do sleep 0.05; done; rm .git/hooks/pre-commit",
    );
    let approval = team.spawn(&["--as", "pm", "approve", "T102"]);
    wait_until("the hook runs", || team.path("../hanging").exists());
    team.run(&["stop"]).succeeds().complains("not committed yet");
    team.run_as("api", &["next"]).exits(4);
    team.remove("../hanging");
    approval.finish().succeeds();
    wait_for_the_stops_commit(&team);
    assert_eq!(team.subjects()[1], "Approve T102: Filter by author");
}

#[test]
fn a_stop_does_not_wait_for_helmrooms_own_lock() {
    let team = TestProject::team();
    team.pm(&["approve", "T102"]);
    let lock = File::open(team.path(".git/helmroom/locks/write")).unwrap();
    lock.lock().unwrap();
    team.run(&["stop"]).succeeds();
    team.run_as("api", &["next"]).exits(4);
    wait_for_the_stops_commit(&team);
}

#[test]
fn a_stop_needs_no_git_identity_no_valid_configuration_and_no_known_role() {
    let team = TestProject::team();
    fs::write(team.home.join(".gitconfig"), "[user]\nuseConfigOnly = true\n").unwrap();
    team.write("helmroom.yaml", "roles: [");
    team.run_as("stranger", &["stop"]).succeeds();
    assert!(team.read(BOARD).contains("PROJECT_STATUS: STOP_NOW"));
}

#[test]
fn a_board_that_cannot_take_the_flag_gets_a_file_beside_it() {
    for board in ["generated-en", "cards-yaml"] {
        let project = TestProject::with_board(board);
        stop(&project, &[]);
        assert!(project.git(&["show", "--format=", "--name-only"]).ends_with("STOP_NOW.md"));
        project.run_as("agent", &["next"]).exits(4);
        project.run(&["resume"]).succeeds();
        project.run_as("agent", &["next"]).succeeds();
    }
}
