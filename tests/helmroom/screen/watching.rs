//! The screen follows the files.

use super::{ControlRoom, ENTER, team_with_work};
use crate::harness::{BOARD, TestProject};

#[test]
fn an_outside_edit_appears_and_the_selection_and_typed_text_stay() {
    let team = TestProject::team();
    let mut room = ControlRoom::open(&team);
    room.press("rstill here").shows("still here");
    team.edit(BOARD, "### T102", "### T100 Earlier\n- Status: submitted\n\n### T102");
    room.shows("T100 Earlier").shows("▌T102 Filter").shows("still here");
}

#[test]
fn a_folder_that_git_replaces_is_still_watched() {
    let team = TestProject::team();
    let mut room = ControlRoom::open(&team);
    std::fs::remove_dir_all(team.path("team")).unwrap();
    team.git(&["checkout", "--", "team"]);
    team.edit(BOARD, "Dark mode", "Night mode");
    room.shows("Night mode");
    team.write("team/qa.md", "# qa\n\nSTOP_NOW:\n\n- Owns: `qa/`\n\n## Log\n- first words\n");
    room.press("3").shows("first words");
}

#[test]
fn a_board_that_cannot_be_read_leaves_the_last_one_on_the_screen() {
    let team = TestProject::team();
    let (text, room) = (team.read(BOARD), ControlRoom::open(&team));
    std::fs::write(team.path(BOARD), [text.as_bytes(), &"中".as_bytes()[..2]].concat()).unwrap();
    room.shows("Out of date").shows("T103 Dark mode");
    team.save(BOARD, &text);
    room.stops_showing("Out of date");
}

#[test]
fn the_selection_comes_back_with_its_task_after_a_slow_save() {
    let team = TestProject::team();
    let (text, room) = (team.read(BOARD), ControlRoom::open(&team));
    team.save(BOARD, &text[..text.find("### T102").unwrap()]);
    room.shows("▌T101");
    team.save(BOARD, &text);
    room.shows("▌T102 Filter");
}

#[test]
fn a_deleted_board_is_put_back_by_a_key() {
    let team = TestProject::team();
    let (text, mut room) = (team.read(BOARD), ControlRoom::open(&team));
    team.remove(BOARD);
    team.commit_all("Tidy");
    room.shows("Out of date");
    room.press("U").stops_showing("Out of date");
    assert_eq!(team.read(BOARD), text);
}

#[test]
fn a_problem_is_shown_with_its_line_while_the_rest_works() {
    let team = TestProject::team();
    team.edit_after(BOARD, "T202", "ready", "pondering");
    let mut room = ControlRoom::open(&team);
    room.shows("team/board.md:").shows("pondering");
    room.press("a").shows("Approved T102");
}

#[test]
fn the_bell_rings_once_for_each_new_need_and_not_on_opening() {
    let team = TestProject::team();
    let room = ControlRoom::open(&team);
    team.edit_after(BOARD, "T103", "ready", "submitted");
    room.shows("2 need you");
    team.edit(BOARD, "Overdue notices", "Late notices");
    room.shows("Late notices");
    assert_eq!(room.bytes().matches('\x07').count(), 1);
}

#[test]
fn no_escape_sequence_in_a_file_reaches_the_terminal() {
    let team = team_with_work();
    let escape = "\x1b]0;owned\x07\x1b[5n";
    team.edit(BOARD, "Filter by author", &format!("F{escape}"));
    team.edit("team/web.md", "## Work log\n", &format!("## Work log\n{escape}logged\n"));
    team.commit_file("apps/web/e.js", &format!("{escape}coded\n"), &format!("T102: {escape}said"));
    let mut room = ControlRoom::open_with(&team, (140, 40), &[]);
    for (keys, words) in
        [("1", "logged"), ("2", "coded"), ("i", "Criteria"), ("4", "Open tasks"), ("5", "said")]
    {
        room.press(keys).shows(words);
    }
    assert!(
        !room.bytes().contains("\x1b]0;")
            && !room.bytes().contains("\x1b[5n")
            && !room.bytes().contains('\x07')
    );
}

#[test]
fn search_and_filters_narrow_the_board_and_full_width_keys_work() {
    let team = TestProject::team();
    let mut room = ControlRoom::open(&team);
    room.press("／dark").shows("1 of 6 tasks");
    room.escape("of 6 tasks").press("fapi\r").shows("@api · 1 of 6 tasks");
    room.escape("of 6 tasks").press("Fready\r").shows("ready · 3 of 6 tasks");
    room.press("？").shows("Next thing that needs me");
}

#[test]
fn the_menu_and_the_help_start_with_the_most_used_keys_and_group_the_rest() {
    let team = TestProject::team();
    let mut room = ControlRoom::open_with(&team, (80, 100), &[]);
    room.press("1");
    for key in [":", "?"] {
        room.press(key).shows("Most used").shows("Search");
        let order =
            ["Most used", "stop everyone", "Add a task", "The selected task", "Add a note", "Everywhere"];
        let screen = room.text();
        assert!(order.map(|words| screen.find(words).unwrap()).is_sorted(), "{screen}");
        room.escape("Most used");
    }
}

#[test]
fn a_pane_zooms_scrolls_and_keeps_its_place_as_the_log_grows() {
    let team = TestProject::team();
    let log: String = (1..=100).map(|number| format!("- step {number}.\n")).collect();
    let card = team.read("team/api.md") + &log;
    team.write("team/api.md", &card);
    let mut room = ControlRoom::open(&team);
    room.press("3").press(ENTER).shows("step 90.");
    room.press("/step 20.\r").shows("↓ 80");
    team.write("team/api.md", &(card + "- step 101.\n"));
    room.shows("↓ 81").shows("step 20.");
    room.press("G").shows("step 101.");
}

#[test]
fn the_mouse_selects_opens_and_switches_views() {
    let team = TestProject::team();
    let mut room = ControlRoom::open(&team);
    room.click("T201").shows("▌T201");
    room.click("T201").shows("409 when no copy is left");
    room.click("4 Plan").shows("Milestones");
}

#[test]
fn every_view_survives_any_window_size() {
    let team = team_with_work();
    let mut room = ControlRoom::open(&team);
    for cells in [(1, 1), (23, 7), (24, 8), (25, 9), (31, 60), (300, 8), (111, 11)] {
        room.resize(cells);
        for keys in [
            "1",
            "?",
            "?",
            "2",
            "s",
            "c中文\x1b",
            "r中文",
            "\x1b",
            ":",
            "\x1b",
            "i",
            "3",
            "\r",
            "4",
            "5",
            "\r",
        ] {
            room.press(keys);
            std::thread::sleep(std::time::Duration::from_millis(15));
        }
    }
    room.resize((80, 24));
    room.press("\x0c1").shows("T103 Dark mode");
}

#[test]
fn with_several_boards_the_pm_chooses() {
    let project = TestProject::repository();
    project.write("TODO.md", "- [ ] From the list\n- [x] Another\n");
    project.write("docs/TASKS.md", "- [ ] From the docs\n- [x] Another\n");
    project.commit_all("Start");
    let mut room = ControlRoom::start(&project, (80, 24), &[]);
    room.click("docs/TASKS.md").shows("From the docs");
}

#[test]
fn nothing_that_the_configuration_asks_for_runs_before_the_pms_yes() {
    let team = TestProject::team();
    team.commit_file("helmroom.yaml", "patrol: revert\n", "Configure");
    let mut room = ControlRoom::open(&team);
    team.edit(BOARD, "submitted", "approved");
    room.shows("! unverified").shows("asks for patrol: revert");
    assert_eq!(team.task("T102")["state"], "approved");
    room.press("Ty").stops_showing("unverified");
    assert_eq!(team.task("T102")["state"], "submitted");
}

#[test]
fn a_task_without_an_id_is_named_by_its_title() {
    let project = TestProject::repository();
    project.commit_file("TODO.md", "- [ ] Menu page\n- [ ] Prices\n  - Depends on: Menu page\n", "Start");
    let mut room = ControlRoom::open_with(&project, (200, 30), &[]);
    room.shows("waits on “Menu page”");
    room.press("4").shows("critical path: “Menu page” → “Prices”");
}
