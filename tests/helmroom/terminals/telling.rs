//! `tell` types into a linked pane only when that is safe.

use super::{Server, becomes, heard};
use crate::harness::{TestProject, wait_until};

#[test]
fn a_message_waits_for_a_half_typed_line_a_prompt_and_a_turn() {
    let team = TestProject::team().with_baseline();
    let tmux = Server::start(&team);
    let pane = tmux.agent("web");
    tmux.run(&["send-keys", "-t", &pane, "as"]);
    tmux.shows(&pane, "> as");
    team.pm(&["tell", "web", "y; 先做 T1 $(touch made) C-c\u{1b}[201~"]);
    becomes(&team, "web", "hold", "half_typed_line");
    tmux.enter(&pane, "k");
    becomes(&team, "web", "hold", "prompt");
    tmux.run(&["send-keys", "-t", &pane, "n", "Enter", "work", "Enter"]);
    becomes(&team, "web", "activity", "working");
    tmux.run(&["send-keys", "-t", &pane, "Escape"]);

    wait_until("the message arrives", || heard(&team).contains("先做"));
    tmux.enter(&pane, "last");
    wait_until("the last line arrives", || heard(&team).ends_with("last\n"));
    let heard = heard(&team);
    let lines: Vec<&str> = heard.lines().collect();
    assert_eq!(lines[..4], ["ask", "answer n", "work", "interrupted"]);
    assert!(
        lines[4].trim_end().ends_with("y; 先做 T1 $(touch made) C-c␛[201~") && lines.len() == 6,
        "{heard}"
    );
}

#[test]
fn a_shell_is_never_typed_into_and_the_next_agent_gets_the_message() {
    let team = TestProject::team().with_baseline();
    let tmux = Server::start(&team);
    let pane = tmux.agent("web");
    tmux.run(&["send-keys", "-t", &pane, "C-z"]);
    tmux.shows(&pane, "Stopped");
    team.pm(&["tell", "web", "touch made"]).prints("The message waits for web");
    becomes(&team, "web", "hold", "no_agent_program");
    assert!(!tmux.screen(&pane).contains("touch made"));
    tmux.enter(&pane, "~/claude");
    wait_until("the message arrives", || heard(&team).contains("touch made"));
    assert!(!team.path("made").exists());
}
