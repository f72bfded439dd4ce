//! `log`, and `events` from git's history.

use serde_json::Value;

use crate::harness::{BOARD, TestProject, column};

fn busy_team() -> TestProject {
    let team = TestProject::team();
    team.edit_after(BOARD, "T201", "ready", "in progress");
    team.commit_all("Update the board");
    team.commit_file("apps/web/reader.js", "reader\n", "T1020 reader's page");
    team.commit_file("apps/api/loans.py", "lend\n", "T201 lend");
    team.pm(&["approve", "T102"]);
    team
}

#[test]
fn the_log_is_filtered_by_task_or_role_and_has_hand_edits_that_name_neither() {
    let team = busy_team();
    let subjects = |filter: &[&str]| column(&team.json(&[&["log"], filter].concat())["entries"], "subject");
    assert_eq!(subjects(&["T201"]), ["T201 lend", "Update the board", "Start"]);
    assert_eq!(subjects(&["T102"]), ["Approve T102: Filter by author", "Start"]);
    assert_eq!(subjects(&["--role", "api", "-n", "2"]), ["T201 lend", "Update the board"]);
    assert_eq!(subjects(&["--role", "pm"]), ["Approve T102: Filter by author"]);
    assert_eq!(subjects(&["--role", "lead"]), [""; 0]);
    assert!(team.json(&["log"])["entries"][4]["role"].is_null());
    team.run(&["log"]).prints("by hand: T201 → in progress");
    team.run(&["log", "T9"]).exits(1).complains("no task T9");
}

#[test]
fn events_from_history_come_oldest_first_with_their_commits() {
    let team = busy_team();
    let lines = team.run(&["events", "-n", "4"]).succeeds().stdout;
    let events: Value = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
    assert_eq!(column(&events, "type"), ["claimed", "approved"]);
    assert_eq!(events[1]["commit"], team.head());
}

#[test]
fn a_tasks_log_finds_its_own_among_many_hand_edits() {
    let project = TestProject::repository();
    let board = |own: usize, other: usize| {
        let state = |turns: usize| ["ready", "in progress"][turns % 2];
        format!("### T1 Sow\n- Status: {}\n\n### T2 Reap\n- Status: {}\n", state(own), state(other))
    };
    for number in 0..60 {
        project.commit_file("TASKS.md", &board(number / 20, number), &format!("Edit {number}."));
    }
    let log = project.run(&["log", "T1"]).succeeds().stdout;
    let shown: Vec<usize> = (0..60).filter(|number| log.contains(&format!("Edit {number}."))).collect();
    assert_eq!(shown, [0, 20, 40], "{log}");
}
