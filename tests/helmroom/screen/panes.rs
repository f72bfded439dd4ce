//! The editor in a tmux pane of its own.

use super::tmux::{ROOM, Tmux};
use super::{ControlRoom, wait_for_commit};
use crate::harness::{TestProject, wait_until};

const BOARD: &str = "team/board.md";

/// Returns the setting of an editor that saves a change at once, and ends at Enter. When its terminal closes,
/// it rescues what was not saved, as nano does.
fn editor(team: &TestProject) -> String {
    let file = team.home.join("editor.sh");
    let script = r#"sed "s/^### T102.*/& $ADDITION/" "$1" > "$1.new"; mv "$1.new" "$1"
rescue() { [ -z "$UNSAVED" ] || echo "$UNSAVED" > "$1.save"; exit 1; }
trap 'rescue "$1"' HUP; echo editing; read -r _ || rescue "$1""#;
    std::fs::write(&file, script).unwrap();
    format!("EDITOR=sh {}", file.display())
}

fn editing<'a>(team: &'a TestProject, size: (u16, u16), variables: &[&str]) -> Tmux<'a> {
    let tmux = Tmux::with_room(team, size, &[&[editor(team).as_str(), "ADDITION=soon"], variables].concat());
    tmux.press(ROOM, &["e"]).panes(2, "#{pane_id}");
    tmux.shows("%1", "editing");
    tmux
}

fn kept_texts(team: &TestProject) -> String {
    let mut cat = team.command("sh", &["-c", "cat .git/helmroom/editing/.tmp*/team/*"]);
    String::from_utf8(cat.output().unwrap().stdout).unwrap()
}

#[test]
fn the_stop_key_works_while_the_editor_is_open_and_the_edit_is_applied_after_it() {
    let team = TestProject::team();
    let tmux = editing(&team, (80, 24), &[]);
    assert_eq!(tmux.panes(2, "#{window_id} #{pane_active}"), ["@0 0", "@0 1"]);
    tmux.press(ROOM, &["C-x"]);
    wait_for_commit(&team, "Stop");
    tmux.press("%1", &["Enter"]).shows(ROOM, "Edited team/board.md · ");
    wait_for_commit(&team, "Edit T102");
    assert!(team.read(BOARD).contains(" soon\n") && team.read(BOARD).contains("STOP_NOW"));
    assert_eq!((tmux.panes(1, "#{pane_id}"), kept_texts(&team)), (vec![ROOM.to_owned()], String::new()));
}

#[test]
fn a_small_control_room_opens_the_editor_in_a_window_and_may_quit_before_it() {
    let team = TestProject::team();
    let tmux = editing(&team, (50, 15), &[]);
    assert_eq!(tmux.panes(2, "#{window_id}"), ["@0", "@1"]);
    tmux.press(ROOM, &["q"]).shows(ROOM, "the room has closed").press("%1", &["Enter"]);
    wait_for_commit(&team, "Edit T102");
}

#[test]
fn an_edit_that_fails_after_the_control_room_has_quit_says_in_its_pane_where_the_text_is() {
    let team = TestProject::team();
    let tmux = editing(&team, (160, 24), &[]);
    tmux.press(ROOM, &["q"]).shows(ROOM, "the room has closed");
    team.edit(BOARD, "### T102 ", "### T102 Also ");
    tmux.press("%1", &["Enter"]).shows("%1", "Your text is kept in").shows("%1", "Enter closes this pane");
    assert!(kept_texts(&team).contains(" soon\n"));
}

#[test]
fn killing_the_editors_pane_keeps_what_was_saved_and_what_the_editor_rescued() {
    for (variables, wanted) in
        [(&[][..], " soon\n"), (&["ADDITION=", "UNSAVED=half a thought"], "half a thought")]
    {
        let team = TestProject::team();
        let tmux = editing(&team, (80, 24), variables);
        tmux.run(&["kill-pane", "-t", "%1"]);
        tmux.shows(ROOM, "Your text is kept in");
        wait_until("the text is kept", || kept_texts(&team).contains(wanted));
        assert_eq!((team.status(), team.subjects().len()), (String::new(), 1));
    }
}

#[test]
fn where_tmux_does_not_answer_the_editor_gets_the_control_rooms_terminal() {
    let team = TestProject::team();
    let (editor, gone) = (editor(&team), format!("{},0,0", team.home.join("no-server").display()));
    let variables = [editor.split_once('=').unwrap(), ("ADDITION", "soon"), ("TMUX", &gone)];
    let mut room = ControlRoom::open_with(&team, (80, 24), &variables);
    room.press("e").shows("editing");
    room.press("\r");
    wait_for_commit(&team, "Edit T102");
}
