//! Commands that wait: `next --wait`, `events --follow` and `patrol --watch`.

use std::io::Write;

use serde_json::Value;

use crate::harness::{BOARD, PROGRAM, RunningCommand, TestProject, wait_until};

/// Starts a command, and returns once it has said that it is watching.
fn start_watching(project: &TestProject, arguments: &[&str]) -> RunningCommand {
    let running = project.spawn(arguments);
    while running.next_stderr_line().starts_with("warning") {}
    running
}

#[test]
fn next_gives_rejected_work_first_and_then_the_most_urgent() {
    let team = TestProject::team();
    let next = |role| team.run_as(role, &["--json", "next"]).succeeds().json()["id"].clone();
    assert_eq!((next("api"), next("web")), ("T201".into(), "T202".into()));
    team.pm(&["add", "Fix the crash", "--priority", "critical"]);
    assert_eq!(next("web"), "T1021");
    team.pm(&["reject", "T102", "-m", "Slow"]);
    assert_eq!((next("web"), next("api")), ("T102".into(), "T1021".into()));
    team.run(&["next"]).exits(3).complains("--as ROLE");
}

#[test]
fn a_lead_is_told_of_what_is_submitted_to_it() {
    let team = TestProject::team();
    team.run_as("lead", &["claim", "T202"]).succeeds();
    team.run_as("api", &["claim", "T201"]).succeeds();
    let waiting = start_watching(&team, &["--as", "lead", "next", "--wait"]);
    team.run_as("api", &["submit", "T201"]).succeeds();
    waiting.finish().succeeds().prints("T201");
    team.run(&["brief", "lead"]).prints("## Waiting for your check\n\n- T201 Lending API");
    team.run_as("lead", &["set", "T201", "in_review"]).succeeds();
    team.run_as("lead", &["next"]).succeeds().omits("T201");
}

fn team_with_web_waiting() -> (TestProject, RunningCommand) {
    let team = TestProject::team();
    team.pm(&["assign", "T202", "api"]);
    team.run_as("web", &["next"]).succeeds().prints("No task can start");
    let waiting = start_watching(&team, &["--as", "web", "next", "--wait"]);
    (team, waiting)
}

#[test]
fn waiting_ends_when_the_pm_and_not_a_forger_finishes_the_dependency() {
    let (team, waiting) = team_with_web_waiting();
    team.edit(BOARD, "submitted", "done");
    team.pm(&["add", "Footer", "--owner", "web"]);
    waiting.finish().succeeds().prints("Footer");
    team.run_as("web", &["claim", "T1021"]).succeeds();
    let waiting = start_watching(&team, &["--as", "web", "next", "--wait"]);
    team.pm(&["patrol", "--accept"]);
    waiting.finish().succeeds().prints("T103");
}

#[test]
fn waiting_sees_a_task_released_by_hand() {
    let (team, waiting) = team_with_web_waiting();
    team.edit(BOARD, "draft", "ready");
    waiting.finish().succeeds().prints("T1020");
}

#[test]
fn waiting_ends_with_status_4_on_a_stop() {
    let (team, waiting) = team_with_web_waiting();
    team.edit("team/web.md", "STOP_NOW:", "STOP_NOW: yes");
    waiting.finish().exits(4);
}

#[test]
fn waiting_works_by_polling_too() {
    let (team, _) = team_with_web_waiting();
    let mut command = team.command(PROGRAM, &["--as", "web", "next", "--wait"]);
    command.env("HELMROOM_POLL", "1");
    let waiting = RunningCommand::start(command);
    waiting.next_stderr_line();
    team.edit(BOARD, "draft", "ready");
    waiting.finish().succeeds().prints("T1020");
}

#[test]
fn a_question_needs_the_pm_until_it_is_answered() {
    let team = TestProject::team();
    let needs = || team.json(&["status"])["needs"].clone();
    team.run_as("api", &["ask", "T201", "-m", "Which calendar?"]).succeeds();
    team.run_as("web", &["ask", "T202", "--block", "-m", "No mail server"]).succeeds();
    team.run(&["brief", "pm"]).prints("Please block this task: No mail server");
    assert_eq!(needs(), 3);
    team.pm(&["answer", "T201", "-m", "Gregorian"]);
    team.pm(&["block", "T202", "-m", "Until Monday"]);
    assert_eq!(needs(), 1);
    team.run(&["brief", "api"]).prints("Gregorian");
}

#[test]
fn events_are_typed_lines_for_commands_and_hand_edits_alike() {
    let team = TestProject::team();
    let stream = start_watching(&team, &["events", "--follow"]);
    let expect_event = |kind: &str, task: Option<&str>| {
        let event: Value = serde_json::from_str(&stream.next_line()).unwrap();
        assert_eq!((event["type"].as_str(), event["task"].as_str()), (Some(kind), task), "{event}");
        event
    };
    team.run_as("api", &["claim", "T201"]).succeeds();
    assert_eq!(expect_event("claimed", Some("T201"))["role"], "api");
    team.edit("spec/api.md", "21 days", "14 days");
    assert_eq!(expect_event("contract_changed", Some("T201"))["file"], "spec/api.md");
    team.edit_after(BOARD, "T201", "in progress", "submitted");
    expect_event("submitted", Some("T201"));
    team.pm(&["set", "T102", "done"]);
    assert_eq!(expect_event("done", Some("T102"))["verified"], true);
    expect_event("unblocked", Some("T103"));
    team.edit_after(BOARD, "T201", "submitted", "approved");
    assert_eq!(expect_event("approved", Some("T201"))["verified"], false);
    expect_event("finding", Some("T201"));
    team.pm(&["patrol", "--revert"]);
    assert_eq!(expect_event("reverted", Some("T201"))["role"], Value::Null);
    expect_event("contract_changed", Some("T201"));
    team.run(&["stop"]).succeeds();
    team.run(&["commit"]).succeeds();
    expect_event("stopped", None);
    team.pm(&["resume"]);
    expect_event("resumed", None);
}

#[test]
fn events_go_on_after_a_checkout_replaces_the_boards_folder() {
    let team = TestProject::team();
    let stream = start_watching(&team, &["events", "--follow"]);
    std::fs::remove_dir_all(team.path("team")).unwrap();
    assert!(stream.next_stderr_line().contains("team/board.md"));
    team.git(&["checkout", "--", "team"]);
    team.edit_after(BOARD, "T201", "ready", "in progress");
    assert!(stream.next_line().contains("claimed"));
}

#[test]
fn a_folder_that_comes_back_file_by_file_is_not_reported_as_half_gone() {
    let team = TestProject::team();
    let stream = start_watching(&team, &["events", "--follow"]);
    std::fs::rename(team.path("team"), team.path("../away")).unwrap();
    assert!(stream.next_stderr_line().contains("team/board.md"));
    std::fs::create_dir(team.path("team")).unwrap();
    let put_back = |name: &std::ffi::OsStr| {
        std::fs::rename(team.path("../away").join(name), team.path("team").join(name)).unwrap();
    };
    put_back("board.md".as_ref());
    std::thread::sleep(std::time::Duration::from_millis(50));
    for entry in team.path("../away").read_dir().unwrap() {
        put_back(&entry.unwrap().file_name());
    }
    team.edit_after(BOARD, "T201", "ready", "in progress");
    assert!(stream.next_line().contains("claimed"));
}

fn team_with_config(settings: &str) -> TestProject {
    let team = TestProject::team();
    team.commit_file("helmroom.yaml", settings, "Configure");
    team.with_baseline()
}

const NOTIFY: &str = "notify: echo \"$HELMROOM_KIND $HELMROOM_TEXT\" >> ../heard\n";

fn wait_for_notification(team: &TestProject, text: &str) -> String {
    let notified = || std::fs::read_to_string(team.path("../heard")).unwrap_or_default();
    wait_until(text, || notified().contains(text));
    notified()
}

#[test]
fn notify_runs_once_for_each_entry_after_the_pm_trusts_it() {
    let team = team_with_config(NOTIFY);
    let watch = team.spawn(&["--as", "pm", "patrol", "--watch"]);
    assert!(watch.next_stderr_line().contains("helmroom trust"));
    team.run_as("api", &["ask", "T201", "-m", "Too early"]).succeeds();
    team.pm(&["answer", "T201", "-m", "Yes"]);
    team.pm(&["trust"]).prints("notify: echo");
    wait_for_notification(&team, "verdict T102");
    drop(watch);
    let _watch = start_watching(&team, &["--as", "pm", "patrol", "--watch"]);
    team.run_as("api", &["ask", "T201", "-m", "$(touch ../injected)"]).succeeds();
    assert_eq!(wait_for_notification(&team, "question api asks about T201: $(touch").lines().count(), 2);
    assert!(!team.path("../injected").exists());
}

#[test]
fn trust_in_one_command_does_not_extend_to_its_replacement() {
    let team = team_with_config(NOTIFY);
    team.pm(&["trust"]);
    team.write("helmroom.yaml", "notify: touch ../other\n");
    let watch = team.spawn(&["--as", "pm", "patrol", "--watch"]);
    assert!(watch.next_stderr_line().contains("not allowed until `helmroom trust`: notify: touch ../other"));
}

#[test]
fn automatic_revert_needs_trust_and_gives_up_on_a_repeated_edit() {
    let team = team_with_config(&format!("patrol: revert\n{NOTIFY}"));
    team.edit(BOARD, "submitted", "approved");
    let watch = start_watching(&team, &["--as", "pm", "patrol", "--watch"]);
    assert_eq!(team.alerts(), ["unverified"]);
    team.pm(&["trust"]);
    for _ in 0..2 {
        assert!(watch.next_line().starts_with("Reverted 1 alert"));
        team.edit(BOARD, "submitted", "approved");
    }
    wait_for_notification(&team, "finding T102 says approved");
    assert_eq!(team.subjects().iter().filter(|subject| subject.starts_with("Auto-revert T102")).count(), 2);
    assert_eq!(team.task("T102")["verified"], false);
}

#[test]
fn automatic_revert_loses_nothing_of_a_slow_save() {
    // The save pauses after a forged approval: once between tasks, and once within the last task.
    for (cut, notified) in [("### T103", "T103 disappeared"), ("- Status: draft", "T102 says approved")] {
        let team = team_with_config(&format!("patrol: revert\n{NOTIFY}"));
        team.pm(&["trust"]);
        let _watch = start_watching(&team, &["--as", "pm", "patrol", "--watch"]);
        let text = team.read(BOARD).replace("submitted", "approved") + "\nThe last words\n";
        let (first, second) = text.split_at(text.find(cut).unwrap());
        let mut file = std::fs::File::create(team.path(BOARD)).unwrap();
        file.write_all(first.as_bytes()).unwrap();
        wait_for_notification(&team, notified);
        file.write_all(second.as_bytes()).unwrap();
        drop(file);
        assert!(team.read(BOARD).ends_with(second));
    }
}

#[test]
fn an_agent_that_goes_quiet_needs_the_pm() {
    let team = team_with_config("quiet_after: 0s\n");
    team.run(&["brief", "pm"]).omits("gone quiet");
    team.run_as("api", &["claim", "T201"]).succeeds();
    team.run(&["brief", "pm"]).prints("api has gone quiet on T201");
}
