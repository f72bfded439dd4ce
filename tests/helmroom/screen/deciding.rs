//! Decisions by keystroke.

use super::{ControlRoom, DOWN, ENTER, STOP, team_with_work, wait_for_commit};
use crate::harness::{BOARD, TestProject, wait_until};

#[test]
fn a_task_without_changes_is_approved_by_one_key_and_undone_by_another() {
    let team = TestProject::team();
    let (before, mut room) = (team.read(BOARD), ControlRoom::open(&team));
    room.press("a").shows("Approved T102");
    wait_for_commit(&team, "Approve T102: Filter by author");
    assert_eq!(team.changed_lines("HEAD"), ["-- Status: submitted", "+- Status: approved"]);
    room.press("u");
    wait_for_commit(&team, "Undo");
    assert_eq!((team.read(BOARD), team.subjects().len()), (before, 3));
}

#[test]
fn a_stray_key_approves_no_unseen_code() {
    let team = team_with_work();
    let mut room = ControlRoom::open(&team);
    room.press("aa").shows("PAGE_SIZE = 25");
    assert_eq!(team.task("T102")["state"], "submitted");
    // A third press that came at once would be taken for a key that is held down.
    std::thread::sleep(std::time::Duration::from_millis(300));
    room.press("a");
    wait_for_commit(&team, "Approve T102");
}

#[test]
fn work_that_changes_while_it_is_read_is_not_approved() {
    let team = team_with_work();
    let mut room = ControlRoom::open(&team);
    room.press(ENTER).shows("PAGE_SIZE = 25");
    team.commit_file("apps/web/late.js", "steal();\n", "T102: one more thing");
    room.shows("The work changed while you were reading");
    room.press("a").shows("T102 changed after you read it");
    assert_eq!(team.task("T102")["state"], "submitted");
    room.press("a");
    wait_for_commit(&team, "Approve T102");
}

#[test]
fn a_reason_is_typed_and_pasted_with_the_cursor_at_its_end() {
    let team = TestProject::team();
    let mut room = ControlRoom::open(&team);
    room.press("r缺少测试").shows("缺少测试");
    room.until("the cursor", |text| {
        let row = text.lines().position(|line| line.contains("缺少测试")).unwrap();
        room.screen().cursor_position() == (row as u16, 2 + 8) && !room.screen().hide_cursor()
    });
    room.paste("\r### T9 no task").press(ENTER);
    wait_for_commit(&team, "Reject T102");
    team.run(&["show", "T102"]).prints("缺少测试").prints("### T9 no task");
    team.run(&["show", "T9"]).exits(1);
}

#[test]
fn a_paste_outside_a_field_decides_nothing() {
    let team = TestProject::team();
    let mut room = ControlRoom::open(&team);
    room.paste("add a draft").press("q");
    assert_eq!((room.exit_code(), team.subjects().len(), team.status()), (0, 1, String::new()));
}

#[test]
fn a_draft_survives_a_crash_and_an_undo() {
    let team = TestProject::team();
    let mut room = ControlRoom::open(&team);
    room.press("rhalf a thought");
    let drafts = team.path(".git/helmroom/drafts/drafts.json");
    wait_until("it is saved", || std::fs::read_to_string(&drafts).is_ok_and(|text| text.contains("thought")));
    drop(room);
    let mut room = ControlRoom::open(&team);
    room.press("r").shows("half a thought");
    room.press(ENTER).shows("Rejected T102");
    room.press("u").shows("Undid");
    room.press("r").shows("half a thought");
}

#[test]
fn arrows_and_enter_alone_approve_and_reject() {
    let team = team_with_work();
    let mut room = ControlRoom::open(&team);
    room.press(ENTER).shows("PAGE_SIZE = 25");
    room.press(ENTER).press(DOWN).press(ENTER);
    wait_for_commit(&team, "Approve T102");
    room.press("u").shows("Undid");
    room.shows("a approve");
    room.press(ENTER).shows("PAGE_SIZE = 25");
    room.press(ENTER).press(DOWN).press(DOWN).press(ENTER).press("不行").press(ENTER);
    wait_for_commit(&team, "Reject T102");
}

#[test]
fn keys_add_release_assign_block_and_finish_tasks() {
    let team = TestProject::team();
    let mut room = ControlRoom::open(&team);
    room.press("/reader\rp");
    wait_for_commit(&team, "Set T1020 to ready");
    room.escape("of 6 tasks").press("+Export\nas CSV\r").shows("▌T1021 Export");
    room.press("oapi\r");
    wait_for_commit(&team, "Assign T1021 to api");
    room.press("bno format yet\r");
    wait_for_commit(&team, "Block T1021");
    room.press("d");
    wait_for_commit(&team, "Set T1021 to done");
    team.run(&["show", "T1021"]).prints("as CSV").prints("no format yet");
}

#[test]
fn an_edit_through_the_editor_key_is_the_pms_own() {
    let team = TestProject::team();
    let editor = r#"sh -c 'sed "s/submitted/approved/" "$0" > "$0.new" && mv "$0.new" "$0"'"#;
    let mut room = ControlRoom::open_with(&team, (80, 24), &[("EDITOR", editor)]);
    room.press("e").shows("Approved 1");
    wait_for_commit(&team, "Edit T102");
    assert_eq!((team.task("T102")["verified"].clone(), team.alerts()), (true.into(), vec![]));
}

#[test]
fn stop_works_in_a_field_while_git_is_locked_and_resuming_asks() {
    let team = TestProject::team();
    let mut room = ControlRoom::open(&team);
    team.write(".git/index.lock", "");
    room.press("rtyping")
        .press(STOP)
        .shows("everyone is only asked to stop")
        .shows("typing")
        .shows("1 change uncommitted");
    assert!(team.read(BOARD).contains("PROJECT_STATUS: STOP_NOW"));
    team.remove(".git/index.lock");
    wait_for_commit(&team, "Stop the team");
    room.escape("typing").press("R").shows("Resume?");
    assert_eq!(team.json(&["list"])["stopped"], true);
    room.press("y").stops_showing("everyone is only asked to stop");
    wait_for_commit(&team, "Resume the team");
}

#[test]
fn stop_does_not_wait_for_a_hook_that_hangs() {
    let team = TestProject::team();
    team.hook("pre-commit", "touch .git/hooked; while [ -e .git/hooked ]; do sleep 0.1; done; rm \"$0\"");
    let mut room = ControlRoom::open(&team);
    room.press("a");
    wait_until("the hook runs", || team.path(".git/hooked").exists());
    room.press(STOP).shows("everyone is only asked to stop");
    team.remove(".git/hooked");
    wait_for_commit(&team, "Stop the team");
}

#[test]
fn one_role_is_stopped_from_its_pane() {
    let team = TestProject::team();
    ControlRoom::open(&team).press("3s").shows("STOP_NOW: api");
    assert_eq!(team.json(&["list"])["stopped"], false);
    team.run_as("api", &["claim", "T201"]).exits(4);
}

#[test]
fn a_forged_decision_stands_out_and_one_key_reverts_or_accepts_it() {
    let team = TestProject::team();
    let mut room = ControlRoom::open(&team);
    team.edit(BOARD, "submitted", "approved");
    room.shows("! unverified").shows("T102 says approved");
    room.press("U").stops_showing("unverified");
    assert_eq!(team.task("T102")["state"], "submitted");
    team.edit(BOARD, "submitted", "approved");
    room.shows("! unverified");
    room.press("A").stops_showing("unverified");
    assert_eq!((team.task("T102")["state"].clone(), team.alerts()), ("approved".into(), vec![]));
}

#[test]
fn the_queue_puts_a_question_before_a_decision_and_it_is_answered_by_key() {
    let team = TestProject::team();
    team.run_as("api", &["ask", "T201", "-m", "Which status code?"]).succeeds();
    let mut room = ControlRoom::open(&team);
    room.press("n").shows("1/2 api asks about T201");
    room.press("w").shows("? Which status code?");
    room.press("409\r");
    wait_for_commit(&team, "Answer T201");
    room.shows("1 needs you");
    room.press("n").shows("1/1 T102 awaits your decision");
}

#[test]
fn keys_are_remapped_in_the_users_file() {
    let team = TestProject::team();
    team.beside("home").write(".config/helmroom/keys.yaml", "approve: y\n");
    let mut room = ControlRoom::open(&team);
    room.shows("y approve");
    room.press("y");
    wait_for_commit(&team, "Approve T102");
}
