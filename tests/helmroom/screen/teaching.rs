//! The view of how the board is read, and teaching in it.

use super::{ControlRoom, ENTER, wait_for_commit};
use crate::harness::TestProject;
use crate::teaching::{CONFIG, FENCED, FILE, GARDEN, project_with, titles};

#[test]
fn an_empty_board_is_taught_in_three_keys_on_a_small_screen_in_both_languages() {
    let words = [
        ("en_US.UTF-8", ["no task was read", "unread", "2 tasks", "no doubts"]),
        ("zh_CN.UTF-8", ["没有读到任务", "未读取", "2 个任务", "没有疑问"]),
    ];
    for (language, [empty, unread, count, settled]) in words {
        let project = project_with(FENCED);
        let mut room = ControlRoom::open_with(&project, (50, 15), &[("LANG", language)]);
        room.press("1").shows(empty);
        room.press("H").shows("1.1 Sow the beans").shows(unread);
        room.press("t").shows(count);
        room.press(ENTER).shows(settled);
        wait_for_commit(&project, "Edit the reading");
        assert_eq!((titles(&project).len(), project.alerts().len()), (2, 0));
        room.press("u").stops_showing(settled).shows(unread);
        wait_for_commit(&project, "Undo");
        assert_eq!((titles(&project).len(), project.alerts().len()), (0, 0));
    }
}

#[test]
fn keys_give_a_word_its_state_leave_out_a_section_and_remove_the_rule() {
    let project = project_with(GARDEN);
    let mut room = ControlRoom::open(&project);
    room.press("H").shows("“germinating” is no known state").shows("4 tasks");
    room.press("m").shows("“germinating” means");
    room.press(ENTER).shows("is ready, from “germinating”");
    room.press("jjx").shows("Shopping").shows("2 tasks");
    room.press(ENTER).shows("ignored");
    wait_for_commit(&project, "Edit the reading: ignore: Shopping");
    assert_eq!(titles(&project), ["Sow the beans", "Build a frame"]);
    room.press("d").shows("Remove a rule");
    room.press(ENTER).stops_showing("ignored");
    wait_for_commit(&project, "Edit the reading: drop");
    assert!(project.read(CONFIG).contains("germinating") && !project.read(CONFIG).contains("read:"));
    assert_eq!((project.read(FILE), project.alerts().len()), (GARDEN.to_owned(), 0));
    room.escape("## Shopping").shows("Twine");
}

#[test]
fn a_doubtful_problem_leads_to_the_view_where_one_key_confirms_it() {
    let project = project_with("# Garden\n\n## Spring\n\n- Sow the beans\n- Build a frame\n- Net the bed\n");
    let mut room = ControlRoom::open(&project);
    room.press("!").shows("List the board's problems");
    room.press(ENTER).shows("## Spring").shows("y right");
    room.press("y").stops_showing("doubtful");
    wait_for_commit(&project, "Edit the reading");
    assert_eq!(titles(&project).len(), 3);
}

#[test]
fn the_menu_opens_the_view_which_names_each_file_of_the_board() {
    let project = TestProject::repository();
    project.write("tasks/T1-sow.md", "# T1 Sow the beans\n\nStatus: done\n");
    project.write("tasks/T2-frame.md", "# T2 Build a frame\n\nStatus: germinating\n");
    project.commit_all("Start");
    let mut room = ControlRoom::open(&project);
    room.press(":teach it").shows("See how the board is read");
    room.press(ENTER).shows("── tasks/T1-sow.md ──").shows("── tasks/T2-frame.md ──");
    room.press("m").shows("“germinating” means");
    room.press(ENTER).shows("no doubts");
    wait_for_commit(&project, "Edit the reading");
    assert_eq!(project.task("T2")["state"], "ready");
}

#[test]
fn a_rule_reaches_every_file_of_the_board_and_a_whole_file_can_be_left_out() {
    let project = TestProject::repository();
    project.write(CONFIG, "board: specs/*/tasks.md\npatrol: flag\n");
    for bed in ["beans", "leeks"] {
        let text = format!("# Tasks\n\n## Work\n\n- [ ] Sow {bed}\n\n## Shopping\n\n- [ ] Buy {bed}\n");
        project.write(&format!("specs/{bed}/tasks.md"), &text);
    }
    project.commit_all("Start");
    let mut room = ControlRoom::open(&project);
    room.press("H").shows("── specs/leeks/tasks.md ──").shows("4 tasks");
    room.press("jx").shows("Choose a rule");
    room.press(ENTER).shows("· 2 tasks");
    wait_for_commit(&project, "Edit the reading: ignore: Shopping");
    room.press("gx").shows("Tasks now: 2");
    room.press(ENTER).stops_showing("Sow beans");
    wait_for_commit(&project, "Edit the reading: ignore: specs/beans/tasks.md");
    assert_eq!((titles(&project), project.alerts().len()), (vec!["Sow leeks".to_owned()], 0));
    project.pm(&["undo"]);
    assert_eq!((titles(&project).len(), project.alerts().len()), (2, 0));
}
