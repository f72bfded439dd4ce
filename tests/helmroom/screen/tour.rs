//! The demo's tour.

use super::directing::SupervisorGuard;
use super::{ControlRoom, STOP};
use crate::harness::{TestProject, path_starting_with, wait_until, write_script};

#[test]
fn the_tour_follows_the_pm_from_a_diff_to_the_page() {
    let demo = TestProject::demo("en");
    let _guard = SupervisorGuard(&demo);
    let mut room = ControlRoom::open_with(&demo, (80, 24), &[("SCRIPTED_PACE", "0")]);
    room.shows("Tour 1/9").shows("◆ 1 waiting ○ 6 idle");
    room.press("v").shows("press a to approve T102");
    room.press("a").shows("Press n until T204 is selected.").shows("◆ 2 need you");
    room.press("nn").stops_showing("until T204");
    room.press("r").shows("Reject T204");
    room.press("Show the total too\r").shows("T104 waits for your answer").shows("◆ 1 needs you");
    room.press("nw").shows("Add a switch");
    room.press("7").shows("Nobody is working yet");
    room.press("S").shows("Run them").shows("Tour 5/9");
    room.press("y").shows("Tour 6/9");
    room.press("/T102\r").stops_showing("Select it");
    room.press("M").shows("T204 is back");
    assert!(demo.path("apps/web/filter.js").exists());
    room.escape("Esc clear").press("/T204\r").stops_showing("until T204");
    room.press("v").shows("Press L to see only");
    room.press("L").shows("Tour 8/9");
    room.press(STOP).shows("Tour 9/9").shows("file://");
    room.press("V").shows("no desktop").shows("End of the tour").shows("run helmroom in your own repository");
}

#[test]
fn the_tour_names_the_users_keys_and_stays_where_it_was_left() {
    let demo = TestProject::demo("en");
    let config = demo.home.join("keys");
    std::fs::create_dir_all(config.join("helmroom")).unwrap();
    std::fs::write(config.join("helmroom/keys.yaml"), "diff: f2\napprove: V\n").unwrap();
    let variables = [("XDG_CONFIG_HOME", config.to_str().unwrap())];
    let mut room = ControlRoom::start(&demo, (50, 15), &variables);
    room.shows("Press F2 to read its diff");
    room.press("2").shows("press V to approve");
    room.press("X").stops_showing("Tour");
    assert_eq!(room.press("q").exit_code(), 0);

    let mut room = ControlRoom::open_with(&demo, (80, 24), &variables);
    assert!(!room.text().contains("Tour"));
    room.press("X").shows("Tour 2/9");
}

#[test]
fn a_step_that_no_task_allows_is_passed_over() {
    let demo = TestProject::demo("en");
    for task in ["T102", "T204"] {
        demo.pm(&["approve", task]).succeeds();
    }
    ControlRoom::open(&demo).shows("Tour 4/9");
}

#[test]
fn the_page_is_handed_to_the_desktops_opener() {
    let demo = TestProject::demo("en");
    let (programs, opened) = (demo.home.join("bin"), demo.home.join("opened"));
    write_script(&programs.join("xdg-open"), &format!("printf %s \"$1\" > '{}'", opened.display()));
    let path = path_starting_with(&programs);
    let mut room = ControlRoom::open_with(&demo, (80, 24), &[("PATH", &path), ("DISPLAY", "none")]);
    room.press("V");
    wait_until("the opener gets the page", || {
        std::fs::read_to_string(&opened).is_ok_and(|page| page == demo.path("index.html").to_str().unwrap())
    });
}

#[test]
fn no_other_project_has_a_tour() {
    let team = TestProject::team();
    let mut room = ControlRoom::open_with(&team, (100, 130), &[]);
    room.press("XV?").shows("Draw the screen afresh");
    assert!(!room.text().contains("Tour") && !room.text().contains("web page"));
}
