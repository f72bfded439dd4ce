//! The screen follows the files.

use super::{ENTER, Room, team_with_work};
use crate::sandbox::{BOARD, Sandbox};

#[test]
fn an_outside_edit_appears_and_the_selection_and_typed_text_stay() {
    let team = Sandbox::team();
    let mut room = Room::open(&team);
    room.press("rstill here").sees("still here");
    team.edit(BOARD, "### T102", "### T100 Earlier\n- Status: submitted\n\n### T102");
    room.sees("T100 Earlier").sees("▌T102 Filter").sees("still here");
}

#[test]
fn a_folder_that_git_replaces_is_still_watched() {
    let team = Sandbox::team();
    let mut room = Room::open(&team);
    std::fs::remove_dir_all(team.path("team")).unwrap();
    team.git(&["checkout", "--", "team"]);
    team.edit(BOARD, "Dark mode", "Night mode");
    room.sees("Night mode");
    team.write("team/qa.md", "# qa\n\nSTOP_NOW:\n\n- Owns: `qa/`\n\n## Log\n- first words\n");
    room.press("3").sees("first words");
}

#[test]
fn a_board_that_cannot_be_read_leaves_the_last_one_on_the_screen() {
    let team = Sandbox::team();
    let (text, room) = (team.read(BOARD), Room::open(&team));
    std::fs::write(team.path(BOARD), [text.as_bytes(), &"中".as_bytes()[..2]].concat()).unwrap();
    room.sees("Out of date").sees("T103 Dark mode");
    team.save(BOARD, &text);
    room.loses("Out of date");
}

#[test]
fn the_selection_comes_back_with_its_task_after_a_slow_save() {
    let team = Sandbox::team();
    let (text, room) = (team.read(BOARD), Room::open(&team));
    team.save(BOARD, &text[..text.find("### T102").unwrap()]);
    room.sees("▌T101");
    team.save(BOARD, &text);
    room.sees("▌T102 Filter");
}

#[test]
fn a_deleted_board_is_put_back_by_a_key() {
    let team = Sandbox::team();
    let (text, mut room) = (team.read(BOARD), Room::open(&team));
    team.remove(BOARD);
    team.commit_all("Tidy");
    room.sees("Out of date");
    room.press("U").loses("Out of date");
    assert_eq!(team.read(BOARD), text);
}

#[test]
fn a_problem_is_shown_with_its_line_while_the_rest_works() {
    let team = Sandbox::team();
    team.edit_after(BOARD, "T202", "ready", "pondering");
    let mut room = Room::open(&team);
    room.sees("team/board.md:").sees("pondering");
    room.press("a").sees("Approved T102");
}

#[test]
fn the_bell_rings_once_for_each_new_need_and_not_on_opening() {
    let team = Sandbox::team();
    let room = Room::open(&team);
    team.edit_after(BOARD, "T103", "ready", "submitted");
    room.sees("2 need you");
    team.edit(BOARD, "Overdue notices", "Late notices");
    room.sees("Late notices");
    assert_eq!(room.bytes().matches('\x07').count(), 1);
}

#[test]
fn no_escape_sequence_in_a_file_reaches_the_terminal() {
    let team = team_with_work();
    let escape = "\x1b]0;owned\x07\x1b[5n";
    team.edit(BOARD, "Filter by author", &format!("F{escape}"));
    team.edit("team/web.md", "## Work log\n", &format!("## Work log\n{escape}logged\n"));
    team.commit_file("apps/web/e.js", &format!("{escape}coded\n"), &format!("T102: {escape}said"));
    let mut room = Room::open_with(&team, (140, 40), &[]);
    for (keys, words) in
        [("1", "logged"), ("2", "coded"), ("i", "On the board"), ("4", "Open tasks"), ("5", "said")]
    {
        room.press(keys).sees(words);
    }
    assert!(
        !room.bytes().contains("\x1b]0;")
            && !room.bytes().contains("\x1b[5n")
            && !room.bytes().contains('\x07')
    );
}

#[test]
fn search_and_filters_narrow_the_board_and_full_width_keys_work() {
    let team = Sandbox::team();
    let mut room = Room::open(&team);
    room.press("／dark").sees("1 of 6 tasks");
    room.escape("of 6 tasks").press("fapi\r").sees("@api · 1 of 6 tasks");
    room.escape("of 6 tasks").press("Fready\r").sees("ready · 3 of 6 tasks");
    room.press("？").sees("Undo my latest decision");
}

#[test]
fn a_pane_zooms_scrolls_and_keeps_its_place_as_the_log_grows() {
    let team = Sandbox::team();
    let log: String = (1..=100).map(|number| format!("- step {number}.\n")).collect();
    let card = team.read("team/api.md") + &log;
    team.write("team/api.md", &card);
    let mut room = Room::open(&team);
    room.press("3").press(ENTER).sees("step 90.");
    room.press("/step 20.\r").sees("↓ 80");
    team.write("team/api.md", &(card + "- step 101.\n"));
    room.sees("↓ 81").sees("step 20.");
    room.press("G").sees("step 101.");
}

#[test]
fn the_mouse_selects_opens_and_switches_views() {
    let team = Sandbox::team();
    let mut room = Room::open(&team);
    room.click("T201").sees("▌T201");
    room.click("T201").sees("On the board");
    room.click("4 Plan").sees("Milestones");
}

#[test]
fn every_view_survives_any_window_size() {
    let team = team_with_work();
    let mut room = Room::open(&team);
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
    room.press("\x0c1").sees("T103 Dark mode");
}

#[test]
fn with_several_boards_the_pm_chooses() {
    let project = Sandbox::repository();
    project.write("TODO.md", "- [ ] From the list\n- [x] Another\n");
    project.write("docs/TASKS.md", "- [ ] From the docs\n- [x] Another\n");
    project.commit_all("Start");
    let mut room = Room::start(&project, (80, 24), &[]);
    room.click("docs/TASKS.md").sees("From the docs");
}

#[test]
fn nothing_that_the_configuration_asks_for_runs_before_the_pms_yes() {
    let team = Sandbox::team();
    team.commit_file("helmroom.yaml", "patrol: revert\n", "Configure");
    let mut room = Room::open(&team);
    team.edit(BOARD, "submitted", "approved");
    room.sees("! unverified").sees("asks for patrol: revert");
    assert_eq!(team.task("T102")["state"], "approved");
    room.press("Ty").loses("unverified");
    assert_eq!(team.task("T102")["state"], "submitted");
}
