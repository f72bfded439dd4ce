//! What a stop is said to have done: who stopped, who was only asked, and which files changed afterwards.

mod files;
mod panes;
mod screen;

use serde_json::{Value, json};

use crate::harness::{BOARD, TestProject, column, wait_until};
use crate::processes::{start, team_with};
use crate::running::{ScriptedTeam, WORK, role};

const RESTS: &str = "echo ready; sleep 300";

fn stopped(project: &TestProject) -> Vec<String> {
    let mut roles = project.json(&["list"])["roles"].take();
    roles.as_array_mut().unwrap().retain(|role| role["activity"] == "stopped");
    column(&roles, "name")
}

/// Returns the text of each inbox entry about a change after a stop.
fn late_changes(project: &TestProject) -> Vec<String> {
    let mut items = project.json(&["inbox"])["items"].take();
    items.as_array_mut().unwrap().retain(|item| item["kind"] == "after_stop");
    column(&items, "text")
}

fn reasons(answer: &Value) -> Vec<String> {
    column(&answer["unconfirmed"], "reason")
}

#[test]
fn a_role_with_only_a_card_is_only_asked() {
    let team = TestProject::team();
    let printed = team.run(&["stop"]).succeeds().prints("Set STOP_NOW for the team").omits("Stopped");
    printed
        .prints("Only asked to stop")
        .prints("did not start it and no pane is linked")
        .prints("attach ROLE")
        .prints("--here");
    team.run(&["--lang", "zh", "stop", "web"])
        .prints("已设置 STOP_NOW：web")
        .prints("仅被要求停止")
        .omits("已停止");
    assert_eq!(reasons(&team.json(&["stop"])), ["not_linked"; 3]);
    assert_eq!(team.json(&["list"])["roles"][0]["stopped"], true);
    assert!(stopped(&team).is_empty());
    team.run(&["list"]).prints("everyone is only asked to stop");
    team.run(&["status"]).prints("all only asked to stop");
}

#[test]
fn a_killed_command_confirms_its_role_for_this_stop_alone() {
    let team = team_with("sandbox: none\n");
    team.run(&["exec", "web", "--", "true"]).succeeds();
    let running = start(&team, "api", RESTS);
    let answer = team.json(&["stop"]);
    assert_eq!(answer["confirmed"], json!(["api"]));
    assert_eq!(column(&answer["unconfirmed"], "role"), ["lead", "web"]);
    running.finish().exits(4);
    assert_eq!(stopped(&team), ["api"]);
    team.pm(&["resume"]);
    assert_eq!(team.json(&["stop"])["confirmed"], json!([]));
}

#[test]
fn a_flag_written_by_hand_is_confirmed_too_and_a_dying_write_does_not_count() {
    let team = team_with("sandbox: none\n");
    let script = "trap 'echo last > apps/api/last.py; exit' TERM; echo ready; while :; do echo x >> apps/api/x.py; done";
    let running = start(&team, "api", script);
    team.edit(BOARD, "PROJECT_STATUS:", "PROJECT_STATUS: STOP_NOW");
    running.finish().exits(4);
    team.edit(BOARD, "STOP_NOW", "STOP_NOW until noon");
    assert_eq!((stopped(&team), late_changes(&team)), (vec!["api".to_owned()], vec![]));
}

#[test]
fn a_role_of_the_supervisors_is_stopped_whether_or_not_it_had_a_run() {
    let busy = format!("{WORK}; touch $SHARED/working; sleep 300");
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", &busy), role("api", WORK)]);
    let _supervisor = team.start_supervisor();
    wait_until("the agent works", || team.shared_dir().path("working").exists());
    team.run(&["stop"]).succeeds().prints("Stopped: web, api").omits("Only asked");
    team.wait_for_outcomes(&["stopped"]);
    assert_eq!((stopped(&team).len(), late_changes(&team)), (2, vec![]));
}
