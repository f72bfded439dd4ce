//! `attach`, what is seen through a link, and how a link ends.

use super::{Server, becomes, heard, role};
use crate::harness::{TestProject, column, wait_until};

#[test]
fn an_attached_agent_shows_as_idle_working_and_waiting() {
    let team = TestProject::team().with_baseline();
    let tmux = Server::start(&team);
    assert_eq!(role(&team, "web")["activity"], "unknown");
    let pane = tmux.agent("web");
    becomes(&team, "web", "activity", "idle");

    tmux.enter(&pane, "work");
    becomes(&team, "web", "activity", "working");
    tmux.run(&["send-keys", "-t", &pane, "Escape"]);
    becomes(&team, "web", "activity", "idle");

    tmux.enter(&pane, "ask");
    becomes(&team, "web", "activity", "waiting");
    let texts = || column(&team.json(&["inbox"])["items"], "text").concat();
    assert!(texts().contains("About to delete the cache.\nGo ahead? (y/n)"), "{}", texts());
    tmux.enter(&pane, "n");
    wait_until("the prompt leaves the inbox", || !texts().contains("Go ahead"));

    tmux.enter(&pane, "quit");
    becomes(&team, "web", "activity", "unknown");
    assert_eq!(role(&team, "web")["pane"], pane.as_str());
    assert_eq!(team.status(), "");
}

#[test]
fn a_flag_written_by_hand_interrupts_once_even_in_a_scrolled_pane() {
    let team = TestProject::team().with_baseline();
    let tmux = Server::start(&team);
    let pane = tmux.agent("web");
    for round in 1..=2 {
        tmux.enter(&pane, "work");
        becomes(&team, "web", "activity", "working");
        tmux.run(&["copy-mode", "-t", &pane]);
        team.write("STOP_NOW.md", "STOP_NOW: true\n");
        wait_until("it is interrupted", || heard(&team).matches("interrupted").count() == round);
        wait_until("it rests", || role(&team, "web")["activity"] != "working");
        team.pm(&["resume"]);
    }
    assert_eq!(heard(&team), "work\ninterrupted\nwork\ninterrupted\n");
    assert!(!tmux.screen(&pane).contains("^["));
}

#[test]
fn an_unknown_program_gets_ctrl_c_and_its_synchronized_neighbour_does_not() {
    let team = TestProject::team().with_baseline();
    let tmux = Server::start(&team);
    let pane = tmux.pane("echo started$((1)); sleep 600");
    tmux.shows(&pane, "started1");
    let neighbour = tmux.run(&["split-window", "-dP", "-F", "#{pane_id}", "-t", &pane, "cat"]);
    tmux.run(&["set-option", "-w", "-t", &pane, "synchronize-panes", "on"]);
    team.run(&["attach", "web", &pane]).succeeds().complains("no known agent program");
    team.pm(&["stop"]);
    tmux.shows(&pane, "^C");
    assert_eq!(tmux.screen(&neighbour), "");
    assert_eq!(tmux.run(&["display-message", "-p", "-t", &pane, "#{pane_synchronized}"]), "1");
}

#[test]
fn a_pane_of_a_restarted_server_is_unlinked_and_gets_no_key() {
    let team = TestProject::team().with_baseline();
    let first = Server::start(&team);
    let pane = first.agent("web");
    drop(first);
    let second = Server::start(&team);
    assert_eq!(second.pane("~/claude"), pane);
    second.shows(&pane, "\n>");
    assert!(role(&team, "web")["pane"].is_null());
    team.pm(&["tell", "web", "hello"]);
    team.pm(&["stop"]);
    second.enter(&pane, "mine");
    wait_until("the line arrives", || heard(&team) == "mine\n");
}

#[test]
fn a_pane_has_one_role_and_bad_names_are_refused() {
    let team = TestProject::team().with_baseline();
    team.run(&["attach", "web", "%0"]).exits(1).complains("tmux");
    let tmux = Server::start(&team);
    let pane = tmux.agent("web");
    for missing in ["%99", "nowhere:1.2", "", "%0;"] {
        team.run(&["attach", "api", missing]).exits(1);
    }
    team.run(&["attach", "nobody", &pane]).exits(3).complains("there is no role nobody");
    team.run(&["attach", "pm", &pane]).exits(3);
    team.run_as("api", &["attach", "api", &pane]).exits(3);
    assert_eq!(column(&team.json(&["attach", "api"])["panes"], "role"), ["web"]);

    team.run(&["attach", "API", &pane]).succeeds().prints("in place of web");
    assert!(role(&team, "web")["pane"].is_null());
    team.run(&["detach", "api"]).succeeds();
    assert!(role(&team, "api")["pane"].is_null());
    team.run(&["detach", "api"]).exits(1).complains("not linked");
}
