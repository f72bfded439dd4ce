//! Agents in tmux panes of their own: starting, linking, seeing and reaching them.

use super::ControlRoom;
use super::tmux::{ROOM, Tmux};
use crate::harness::{PROGRAM, TestProject, wait_until, write_script};

/// Returns a `PATH` on which the script is the only agent program, under each of the names.
fn path_with(team: &TestProject, names: &[&str], script: &str) -> String {
    let folder = team.home.join("programs");
    std::fs::create_dir_all(&folder).unwrap();
    for name in names {
        write_script(&folder.join(name), script);
    }
    for tool in ["sh", "env", "cat", "rm", "git", "tmux", "ps", PROGRAM] {
        if let Ok(found) = which::which(tool) {
            std::os::unix::fs::symlink(&found, folder.join(found.file_name().unwrap())).unwrap();
        }
    }
    format!("PATH={}", folder.display())
}

const AGENT: &str = r#"echo "${0##*/} works for $HELMROOM_ROLE with $KEY"
while printf '> '; read -r line; do echo "heard $line"; done"#;

fn active_pane(tmux: &Tmux) -> String {
    tmux.run(&["list-panes", "-a", "-f", "#{&&:#{window_active},#{pane_active}}", "-F", "#{pane_id}"])
}

/// Opens a window with the command, and links the first role to it with the picker.
fn link_first_role(tmux: &Tmux, command: &str) {
    tmux.run(&["new-window", "-d", command]);
    tmux.press(ROOM, &["3", "a"]).shows(ROOM, "to a pane").shows(ROOM, "0:1.0");
    tmux.press(ROOM, &["Enter"]).shows(ROOM, "Linked ");
}

#[test]
fn a_linked_pane_is_shown_in_colour_and_its_prompt_leads_there_from_the_inbox() {
    let team = TestProject::with_board("team-zh");
    let tmux = Tmux::with_room(&team, (80, 24), &[]);
    tmux.shows(ROOM, "? 3 unknown");
    let wide = "借阅".repeat(19);
    link_first_role(
        &tmux,
        &format!(
            r"printf '\033]0;title\007\033[38;5;208mbuilt\033[0m\nx{wide}\nDelete the database? (y/n) '; read _; echo gone; cat"
        ),
    );
    tmux.shows(ROOM, "\x1b[38;5;208mbuilt").shows(ROOM, "借阅借… │").shows(ROOM, "◆ Claude1 · waiting");
    tmux.press(ROOM, &["t", "hello", "Enter"])
        .shows(ROOM, "→ waiting, as no known agent program is in its pane: hello");
    tmux.press(ROOM, &["0"]).shows(ROOM, "waits  Claude1 Delete the database?").shows(ROOM, "│ built");
    tmux.press(ROOM, &["Enter"]);
    wait_until("the pane is in front", || active_pane(&tmux) == "%1");
    tmux.press("%1", &["n", "Enter"]).until(ROOM, "no entry", |text| !text.contains("waits"));
    tmux.press(ROOM, &["3", "a"]).shows(ROOM, "= Claude1");
    tmux.press(ROOM, &["Unlink", "Enter"])
        .shows(ROOM, "T102 已提交")
        .shows(ROOM, "→ waiting, as no pane is linked");
}

#[test]
fn the_roster_shows_a_linked_pane_too_and_no_color_is_honoured() {
    let team = TestProject::with_board("team-zh");
    let tmux = Tmux::with_room(&team, (50, 15), &["NO_COLOR=1"]);
    link_first_role(&tmux, r"printf '\033[38;5;208mbuilt\033[0m\n'; cat");
    tmux.shows(ROOM, "1/3")
        .until(ROOM, "plain output", |text| text.contains("    built") && !text.contains("208m"));
    tmux.press(ROOM, &["J"]);
    wait_until("the pane is in front", || active_pane(&tmux) == "%1");
}

#[test]
fn one_key_starts_a_roles_program_and_another_the_rest_of_the_team() {
    let team = TestProject::with_board("team-zh");
    team.pm(&["stop", "Claude2"]);
    let tmux =
        Tmux::with_room(&team, (100, 30), &[&path_with(&team, &["claude", "codex"], AGENT), "KEY=secret"]);
    tmux.press(ROOM, &["3", "x"])
        .shows(ROOM, "claude works for Claude1 with secret")
        .shows(ROOM, "Claude1 · idle");
    tmux.press(ROOM, &["t", "hello", "Enter"]).shows("%1", "hello");
    tmux.press(ROOM, &["W"]).shows(ROOM, "Opened Codex in a new window");
    tmux.shows(ROOM, "Claude1 is open already")
        .shows(ROOM, "Claude2 has STOP_NOW")
        .shows("%2", "codex works for Codex");
    assert_eq!(tmux.panes(3, "#{window_index}"), ["0", "1", "2"]);
}

#[test]
fn roles_that_name_no_program_get_the_chosen_one_and_a_failure_stays_readable() {
    let team = TestProject::team();
    let tmux =
        Tmux::with_room(&team, (100, 30), &[&path_with(&team, &["qwen"], "echo not logged in; exit 3")]);
    tmux.press(ROOM, &["3", "W"]).shows(ROOM, "Which program for api, lead, web?").press(ROOM, &["Enter"]);
    assert_eq!(tmux.panes(4, "#{window_name}")[1..], ["team"; 3]);
    for pane in ["%1", "%2", "%3"] {
        tmux.shows(pane, "not logged in").shows(pane, "Enter closes this pane").press(pane, &["Enter"]);
    }
    assert_eq!(tmux.panes(1, "#{pane_id}"), [ROOM]);
}

#[test]
fn outside_tmux_the_key_says_how_to_start_the_program() {
    let team = TestProject::team();
    let mut room = ControlRoom::open(&team);
    room.press("3x").shows("helmroom exec api --here");
}
