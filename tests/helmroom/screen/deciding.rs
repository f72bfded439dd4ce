//! Decisions by keystroke.

use super::{DOWN, ENTER, Room, STOP, committed, team_with_work};
use crate::sandbox::{BOARD, Sandbox, wait_until};

#[test]
fn a_task_without_changes_is_approved_by_one_key_and_undone_by_another() {
    let team = Sandbox::team();
    let (before, mut room) = (team.read(BOARD), Room::open(&team));
    room.press("a").sees("Approved T102");
    committed(&team, "Approve T102: Filter by author");
    assert_eq!(team.changed_lines("HEAD"), ["-- Status: submitted", "+- Status: approved"]);
    room.press("u");
    committed(&team, "Undo");
    assert_eq!((team.read(BOARD), team.subjects().len()), (before, 3));
}

#[test]
fn a_stray_key_approves_no_unseen_code() {
    let team = team_with_work();
    let mut room = Room::open(&team);
    room.press("aa").sees("PAGE_SIZE = 25");
    assert_eq!(team.task("T102")["state"], "submitted");
    room.press("a");
    committed(&team, "Approve T102");
}

#[test]
fn work_that_changes_while_it_is_read_is_not_approved() {
    let team = team_with_work();
    let mut room = Room::open(&team);
    room.press(ENTER).sees("PAGE_SIZE = 25");
    team.commit_file("apps/web/late.js", "steal();\n", "T102: one more thing");
    room.sees("The work changed while you were reading");
    room.press("a").sees("T102 changed after you read it");
    assert_eq!(team.task("T102")["state"], "submitted");
    room.press("a");
    committed(&team, "Approve T102");
}

#[test]
fn a_reason_is_typed_and_pasted_with_the_cursor_at_its_end() {
    let team = Sandbox::team();
    let mut room = Room::open(&team);
    room.press("r缺少测试").sees("缺少测试");
    room.until("the cursor", |text| {
        let row = text.lines().position(|line| line.contains("缺少测试")).unwrap();
        room.screen().cursor_position() == (row as u16, 2 + 8) && !room.screen().hide_cursor()
    });
    room.paste("\r### T9 no task").press(ENTER);
    committed(&team, "Reject T102");
    team.run(&["show", "T102"]).prints("缺少测试").prints("### T9 no task");
    team.run(&["show", "T9"]).exits(1);
}

#[test]
fn a_paste_outside_a_field_decides_nothing() {
    let team = Sandbox::team();
    let mut room = Room::open(&team);
    room.paste("add a draft").press("q");
    assert_eq!((room.exit_code(), team.subjects().len(), team.status()), (0, 1, String::new()));
}

#[test]
fn a_draft_survives_a_crash_and_an_undo() {
    let team = Sandbox::team();
    let mut room = Room::open(&team);
    room.press("rhalf a thought");
    let drafts = team.path(".git/helmroom/drafts/drafts.json");
    wait_until("it is saved", || std::fs::read_to_string(&drafts).is_ok_and(|text| text.contains("thought")));
    drop(room);
    let mut room = Room::open(&team);
    room.press("r").sees("half a thought");
    room.press(ENTER).sees("Rejected T102");
    room.press("u").sees("Undid");
    room.press("r").sees("half a thought");
}

#[test]
fn arrows_and_enter_alone_approve_and_reject() {
    let team = team_with_work();
    let mut room = Room::open(&team);
    room.press(ENTER).sees("PAGE_SIZE = 25");
    room.press(ENTER).press(DOWN).press(ENTER);
    committed(&team, "Approve T102");
    room.press("u").sees("Undid");
    room.sees("a approve");
    room.press(ENTER).sees("PAGE_SIZE = 25");
    room.press(ENTER).press(DOWN).press(DOWN).press(ENTER).press("不行").press(ENTER);
    committed(&team, "Reject T102");
}

#[test]
fn keys_add_release_assign_block_and_finish_tasks() {
    let team = Sandbox::team();
    let mut room = Room::open(&team);
    room.press("/reader\rp");
    committed(&team, "Set T1020 to ready");
    room.escape("of 6 tasks").press("+Export\nas CSV\r").sees("▌T1021 Export");
    room.press("oapi\r");
    committed(&team, "Assign T1021 to api");
    room.press("bno format yet\r");
    committed(&team, "Block T1021");
    room.press("d");
    committed(&team, "Set T1021 to done");
    team.run(&["show", "T1021"]).prints("as CSV").prints("no format yet");
}

#[test]
fn an_edit_through_the_editor_key_is_the_pms_own() {
    let team = Sandbox::team();
    let editor = r#"sh -c 'sed "s/submitted/approved/" "$0" > "$0.new" && mv "$0.new" "$0"'"#;
    let mut room = Room::open_with(&team, (80, 24), &[("EDITOR", editor)]);
    room.press("e").sees("Approved 1");
    committed(&team, "Edit T102");
    assert_eq!((team.task("T102")["verified"].clone(), team.findings()), (true.into(), vec![]));
}

#[test]
fn stop_works_in_a_field_while_git_is_locked_and_resuming_asks() {
    let team = Sandbox::team();
    let mut room = Room::open(&team);
    team.write(".git/index.lock", "");
    room.press("rtyping").press(STOP).sees("everyone is stopped").sees("typing").sees("1 change uncommitted");
    assert!(team.read(BOARD).contains("PROJECT_STATUS: STOP_NOW"));
    team.remove(".git/index.lock");
    committed(&team, "Stop the team");
    room.escape("typing").press("R").sees("Resume?");
    assert_eq!(team.json(&["list"])["stopped"], true);
    room.press("y").loses("everyone is stopped");
    committed(&team, "Resume the team");
}

#[test]
fn stop_does_not_wait_for_a_hook_that_hangs() {
    let team = Sandbox::team();
    team.hook("pre-commit", "touch .git/hooked; while [ -e .git/hooked ]; do sleep 0.1; done; rm \"$0\"");
    let mut room = Room::open(&team);
    room.press("a");
    wait_until("the hook runs", || team.path(".git/hooked").exists());
    room.press(STOP).sees("everyone is stopped");
    team.remove(".git/hooked");
    committed(&team, "Stop the team");
}

#[test]
fn one_role_is_stopped_from_its_pane() {
    let team = Sandbox::team();
    Room::open(&team).press("3s").sees("STOP_NOW: api");
    assert_eq!(team.json(&["list"])["stopped"], false);
    team.run_as("api", &["claim", "T201"]).exits(4);
}

#[test]
fn a_forged_decision_stands_out_and_one_key_reverts_or_accepts_it() {
    let team = Sandbox::team();
    let mut room = Room::open(&team);
    team.edit(BOARD, "submitted", "approved");
    room.sees("! unverified").sees("T102 says approved");
    room.press("U").loses("unverified");
    assert_eq!(team.task("T102")["state"], "submitted");
    team.edit(BOARD, "submitted", "approved");
    room.sees("! unverified");
    room.press("A").loses("unverified");
    assert_eq!((team.task("T102")["state"].clone(), team.findings()), ("approved".into(), vec![]));
}

#[test]
fn the_queue_puts_a_question_before_a_decision_and_it_is_answered_by_key() {
    let team = Sandbox::team();
    team.run_as("api", &["ask", "T201", "-m", "Which status code?"]).succeeds();
    let mut room = Room::open(&team);
    room.press("n").sees("1/2 api asks about T201");
    room.press("w").sees("? Which status code?");
    room.press("409\r");
    committed(&team, "Answer T201");
    room.sees("1 needs you");
    room.press("n").sees("1/1 T102 awaits your decision");
}

#[test]
fn keys_are_remapped_in_the_users_file() {
    let team = Sandbox::team();
    team.beside("home").write(".config/helmroom/keys.yaml", "approve: y\n");
    let mut room = Room::open(&team);
    room.sees("y approve");
    room.press("y");
    committed(&team, "Approve T102");
}
