//! The form of a task, and moving cards.

use serde_json::json;

use super::{ControlRoom, DOWN, ENTER, wait_for_commit};
use crate::harness::{BOARD, TestProject, column, wait_until};

const RIGHT: &str = "\x1b[C";

#[test]
fn the_form_adds_a_task_with_every_field_on_a_small_screen() {
    let team = TestProject::team();
    let mut room = ControlRoom::open_with(&team, (50, 15), &[]);
    room.press("+").press(ENTER).shows("A task needs a title.");
    room.paste("导出 | CSV\r\nHas a header\rOpens in Excel").shows("Opens in Excel");
    room.press("\tlend").shows("[ ] T201 Lending API").stops_showing("[ ] T102");
    room.press(ENTER).press("\tapps/api/export.py\t\ta").shows("[api]");
    room.press(DOWN).press(RIGHT).press(RIGHT).shows("[high]");
    room.press(ENTER);
    wait_for_commit(&team, "Add T1021: 导出 | CSV");
    let task = team.json(&["show", "T1021"]);
    assert_eq!(
        json!([task["owner"], task["priority"], task["depends_on"], task["files"]]),
        json!(["api", 1, ["T201"], ["apps/api/export.py"]])
    );
    assert_eq!(column(&task["criteria"], "text"), ["Has a header", "Opens in Excel"]);
    room.press("+").shows("New task").stops_showing("Opens in Excel");
}

#[test]
fn only_changed_fields_are_written_and_undone() {
    let team = TestProject::team();
    let mut room = ControlRoom::open(&team);
    room.press("E").shows("Change T102").shows("the filter survives a reload");
    team.pm(&["edit", "T102", "--title", "Filter by writer"]);
    let before = team.read(BOARD);
    room.click("Priority").shows("[none]");
    room.click("low").shows("[low]");
    room.press(ENTER).shows("Edited T102: priority");
    wait_until("two edits", || {
        team.subjects().iter().filter(|subject| subject.starts_with("Edit")).count() == 2
    });
    assert_eq!(team.changed_lines("HEAD"), ["+- Priority: P3"]);
    room.press("u");
    wait_for_commit(&team, "Undo");
    assert_eq!(team.read(BOARD), before);
}

#[test]
fn a_refused_form_comes_back_with_its_error_and_is_kept_as_a_draft() {
    let team = TestProject::team();
    let (before, mut room) = (team.read(BOARD), ControlRoom::open(&team));
    room.press("E and year\t\t\t\tdark\r\r")
        .shows("T102 cannot depend on T103")
        .shows("Filter by author and year");
    room.escape("Change T102").press("q");
    assert_eq!((room.exit_code(), team.read(BOARD)), (0, before));

    let mut room = ControlRoom::open(&team);
    room.press("E").shows("Filter by author and year").shows("Depends on*");
    room.press("\t\t\t\t\x7f").stops_showing("Depends on*");
    room.press(ENTER);
    wait_for_commit(&team, "Edit T102: Filter by author and year");
    room.press("E!").shows("Title*");
    room.press("\x12").stops_showing("Title*");
}

#[test]
fn keys_move_a_card_and_say_when_a_priority_outweighs_the_move() {
    let team = TestProject::team();
    team.pm(&["edit", "T103", "--priority", "high"]);
    let mut room = ControlRoom::open_with(&team, (140, 36), &[]);
    room.click("T202").shows("▌T202");
    room.press("K").shows("now before T201");
    room.press("K").shows("T103 still goes first, by its priority");
    let order = || column(&team.json(&["list"])["tasks"], "id");
    assert_eq!(order(), ["T101", "T102", "T202", "T103", "T201", "T1020"]);
    room.press("J").shows("now after T103");
    assert_eq!(order(), ["T101", "T102", "T103", "T202", "T201", "T1020"]);
}

#[test]
fn a_move_that_the_board_cannot_hold_is_explained_and_not_shown() {
    let project = TestProject::repository();
    project.write("tasks/T1.md", "# Sow\nStatus: todo\n");
    project.commit_file("tasks/T2.md", "# Dig\nStatus: todo\n", "Start");
    let mut room = ControlRoom::open(&project);
    room.press("K").shows("T1 is first in its column");
    room.press("J").shows("order of their names");
    let screen = room.text();
    assert!(screen.find("T1 Sow").unwrap() < screen.find("T2 Dig").unwrap(), "{screen}");
}
