//! What the control room says of a stop.

use super::panes::{IGNORES, attach};
use super::{RESTS, late_changes};
use crate::harness::{TestProject, wait_until};
use crate::processes::{start, team_with};
use crate::screen::{ControlRoom, STOP};
use crate::terminals::Server;

#[test]
fn the_words_follow_the_confirmations_and_outlast_the_control_room() {
    let team = team_with("sandbox: none\n");
    let server = Server::start(&team);
    attach(&team, &server, "web", &IGNORES.replace("while :", "until [ -e $HOME/enough ]"), true);
    let _running = start(&team, "api", RESTS);
    let mut room = ControlRoom::open(&team);
    room.press(STOP).shows("lead, web only asked to stop; api stopped");
    std::fs::write(team.home.join("enough"), "").unwrap();
    room.shows("lead only asked to stop; api, web stopped");
    assert!(!room.bytes().contains("everyone is stopped") && !room.bytes().contains("Stopped the team"));
    assert_eq!(room.press("q").exit_code(), 0);
    ControlRoom::start(&team, (50, 15), &[]).shows("1 only asked, 2 stopped");
}

#[test]
fn a_late_change_is_red_until_it_is_dismissed_and_the_next_one_is_shown_again() {
    let team = TestProject::team();
    let mut room = ControlRoom::open(&team);
    room.press(STOP).shows("Set STOP_NOW for the team · ");
    team.write("apps/web/new/late.js", "late");
    room.shows("! apps/web/new/late.js changed after the stop: web");
    let row = room.text().lines().position(|line| line.contains("late.js")).unwrap();
    assert_eq!(room.screen().cell(row.try_into().unwrap(), 4).unwrap().fgcolor(), vt100::Color::Idx(1));
    room.press("A").stops_showing("late.js");
    assert!(late_changes(&team).is_empty());
    team.remove("apps/web/list.js");
    room.shows("! apps/web/list.js changed after the stop: web");
    room.press("0").shows("wrote");
    room.press("gA").stops_showing("list.js changed");
    assert_eq!(team.json(&["list"])["stopped"], true);
}

#[cfg(target_os = "linux")]
#[test]
fn folders_are_watched_only_under_a_stop_and_never_ignored_ones() {
    use std::os::unix::fs::MetadataExt;

    let team = TestProject::team();
    team.commit_file(".gitignore", "build/\n", "Ignore builds");
    for file in ["apps/web/build/a.js", "apps/web/node_modules/a/a.js", "apps/web/pages/a.js"] {
        team.write(file, "early");
    }
    let mut room = ControlRoom::open(&team);
    let descriptors = format!("/proc/{}/fdinfo", room.process_id());
    let is_watched = |folder: &str| {
        let watch = format!(" ino:{:x} ", team.path(folder).metadata().unwrap().ino());
        let mut files = std::fs::read_dir(&descriptors).unwrap().flatten();
        files.any(|file| std::fs::read_to_string(file.path()).is_ok_and(|text| text.contains(&watch)))
    };
    assert!(!is_watched("apps/web/pages"));
    room.press(STOP);
    wait_until("the role's folders are watched", || is_watched("apps/web/pages"));
    assert!(!is_watched("apps/web/build") && !is_watched("apps/web/node_modules"));
    team.pm(&["resume"]);
    wait_until("the watches are freed", || !is_watched("apps/web/pages"));
}
