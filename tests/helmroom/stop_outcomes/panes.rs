//! Stopping agents in linked panes of a real tmux server.

use crate::terminals::{Server, becomes};
use rustix::process::{Pid, Signal, kill_process};

use super::{late_changes, reasons, stopped};
use crate::harness::{BOARD, TestProject, wait_until};

pub const OBEYS: &str = "while :; do echo working $((n += 1)); echo x >> apps/web/x.js; sleep 0.1; done";
pub const IGNORES: &str = "trap 'touch $HOME/interrupted' INT; while :; do sleep 0.1; done";

/// Runs the script in a new pane, under a shell or in its place, and links the role to it.
pub fn attach(team: &TestProject, server: &Server, role: &str, script: &str, has_shell: bool) {
    std::fs::write(team.home.join(format!("{role}.sh")), format!("echo started\n{script}\n")).unwrap();
    let pane = server.pane(&format!("{}sh ~/{role}.sh", if has_shell { "" } else { "exec " }));
    wait_until("the agent runs", || {
        ["started", "working"].iter().any(|word| server.screen(&pane).contains(word))
    });
    team.pm(&["attach", role, &pane]);
}

#[test]
fn a_program_that_ends_is_stopped_and_one_that_ignores_the_key_is_only_asked() {
    let team = TestProject::team();
    let server = Server::start(&team);
    attach(&team, &server, "web", OBEYS, true);
    attach(&team, &server, "lead", "sleep 300", false);
    attach(&team, &server, "api", IGNORES, true);
    team.pm(&["stop"]).prints("Only asked to stop");
    wait_until("two programs have ended", || stopped(&team) == ["lead", "web"]);
    assert!(team.home.join("interrupted").exists());
    assert_eq!(reasons(&team.json(&["stop", "api"])), ["not_ended"]);
    team.pm(&["resume"]);
    team.pm(&["stop"]);
    assert!(!stopped(&team).contains(&"lead".to_owned()));
}

#[test]
fn a_flag_written_by_hand_interrupts_and_a_program_that_writes_on_is_reported() {
    let team = TestProject::team();
    let server = Server::start(&team);
    attach(&team, &server, "web", &format!("trap '' INT; {OBEYS}"), true);
    attach(&team, &server, "api", "sleep 300", true);
    team.edit(BOARD, "PROJECT_STATUS:", "PROJECT_STATUS: STOP_NOW");
    wait_until("api has ended", || stopped(&team) == ["api"]);
    wait_until("web is reported", || late_changes(&team) == ["apps/web/x.js changed after the stop: web"]);
}

#[test]
fn a_stop_on_one_role_interrupts_no_other_and_needs_no_board() {
    let team = TestProject::team();
    let server = Server::start(&team);
    attach(&team, &server, "web", "sleep 300", true);
    attach(&team, &server, "api", IGNORES, true);
    team.pm(&["stop", "web"]);
    wait_until("web has ended", || stopped(&team) == ["web"]);
    assert!(!team.home.join("interrupted").exists());
    team.write("helmroom.yaml", "roles: [");
    team.pm(&["stop"]).prints("only asked to stop");
    wait_until("api is interrupted", || team.home.join("interrupted").exists());
}

#[test]
fn a_known_program_without_hooks_is_only_asked_until_it_quits() {
    let team = TestProject::team();
    let server = Server::start(&team);
    let pane = server.agent("web");
    server.enter(&pane, "work");
    server.shows(&pane, "thinking");
    assert_eq!(reasons(&team.json(&["stop", "web"])), ["not_ended"]);
    server.shows(&pane, "interrupted");
    becomes(&team, "web", "activity", "idle");
    server.enter(&pane, "quit");
    becomes(&team, "web", "activity", "stopped");
}

#[test]
fn a_program_with_hooks_is_stopped_while_it_rests_after_the_interrupt() {
    let team = TestProject::team();
    let server = Server::start(&team);
    let agent = r#"
        while read -r -p '> ' line; do
          echo '{"hook_event_name": "UserPromptSubmit"}' | HELMROOM_ROLE=web helmroom agent-hook codex --project > /dev/null
          until read -rsn1 -t 0.2 key && [ "$key" = $'\e' ]; do printf '\rthinking %d' $((n++)); done; echo
        done"#;
    std::fs::write(team.home.join("codex"), agent).unwrap();
    let pane = server.pane("bash ~/codex");
    server.shows(&pane, "\n>");
    server.enter(&pane, "work");
    becomes(&team, "web", "activity", "working");
    team.pm(&["stop", "web"]);
    becomes(&team, "web", "activity", "stopped");
    server.enter(&pane, "go on");
    wait_until("the confirmation is taken back", || stopped(&team).is_empty());
}

#[test]
fn a_program_that_was_started_here_is_killed_and_its_last_writes_do_not_count() {
    let team = TestProject::team();
    let server = Server::start(&team);
    let pane = server.pane(&format!("helmroom exec web --here -- sh -c 'trap \"\" INT TERM; {OBEYS}'"));
    server.shows(&pane, "working 2");
    team.pm(&["stop", "web"]).prints("Stopped: web");
    server.shows(&pane, "web was stopped");
    assert_eq!((stopped(&team), late_changes(&team)), (vec!["web".to_owned()], vec![]));
}

#[test]
fn a_hung_tmux_holds_up_no_flag_and_confirms_nothing() {
    let team = TestProject::team();
    let server = Server::start(&team);
    attach(&team, &server, "web", "sleep 300", true);
    let process = Pid::from_raw(server.run(&["display-message", "-p", "#{pid}"]).parse().unwrap()).unwrap();
    kill_process(process, Signal::STOP).unwrap();
    let answer = team.run(&["--json", "stop", "web"]);
    kill_process(process, Signal::CONT).unwrap();
    assert_eq!(reasons(&answer.succeeds().json()), ["not_interrupted"]);
    wait_until("the key arrives after all", || stopped(&team) == ["web"]);
}

#[test]
fn a_shell_keeps_its_half_typed_line_and_its_background_job_is_no_stop() {
    let team = TestProject::team();
    let server = Server::start(&team);
    let pane = server.pane("sh -c 'until [ -e ~/enough ]; do sleep 0.1; done' & echo started$((1))");
    server.shows(&pane, "started1");
    server.run(&["send-keys", "-t", &pane, "-l", "echo half"]);
    server.shows(&pane, "echo half");
    team.pm(&["attach", "web", &pane]);
    assert_eq!(reasons(&team.json(&["--as", "pm", "stop", "web"])), ["not_ended"]);
    assert!(server.screen(&pane).ends_with("echo half"), "{}", server.screen(&pane));
    std::fs::write(team.home.join("enough"), "").unwrap();
    wait_until("the job has ended", || stopped(&team) == ["web"]);
}
