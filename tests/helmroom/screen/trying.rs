//! `x`: a preview in its pane, or a shell.

use rustix::process::Signal;

use super::{ControlRoom, STOP};
use crate::harness::{TestProject, wait_until};
use crate::trying::{
    REAL_BROWSER, SERVE, assert_nothing_is_left, commit_to_task, connect, copy_of, get, painted_site, site,
};

fn port_shown(room: &ControlRoom) -> u16 {
    let words = "running at http://localhost:";
    room.until("an address", |text| {
        text.split_once(words).is_some_and(|(_, rest)| rest[..5].parse::<u16>().is_ok())
    });
    room.text().split_once(words).unwrap().1[..5].parse().unwrap()
}

fn start_trying(site: &TestProject) -> ControlRoom {
    let mut room = ControlRoom::open(site);
    room.press("x").shows("Run them");
    room.press("y");
    room
}

#[test]
fn a_task_of_the_demo_runs_until_it_is_approved() {
    let demo = TestProject::demo("en");
    let mut room = ControlRoom::open(&demo);
    room.press("v").shows("x try it").shows("browser first");
    room.press("x").shows("preview: helmroom serve");
    let port = port_shown(room.press("y"));
    assert!(
        get(port, "/apps/web/filter.js").starts_with("HTTP/1.1 200")
            && !demo.path("apps/web/filter.js").exists()
    );
    assert!(room.bytes().contains(&format!("\x1b]8;id=preview;http://localhost:{port}\x1b\\")));
    room.press("\r").shows("no desktop");
    room.escape("no desktop").escape("Esc hide").shows("▶ T102 running at");
    room.press("a").stops_showing("▶ T102");
    assert_nothing_is_left(&demo, port);
}

#[test]
fn the_pane_shows_output_as_text_and_says_why_it_ended() {
    let site = site("preview: printf 'built \\033]0;TITLE\\007\\033[2Jquickly\\n'; helmroom serve\n");
    let mut room = start_trying(&site);
    let first = port_shown(room.shows("built quickly"));
    assert!(!room.bytes().contains("\x1b]0;"));
    commit_to_task(&site, "index.html", "newer page\n");
    room.shows("T1 has new commits");
    assert_nothing_is_left(&site, first);
    let second = port_shown(room.press("x"));
    assert!(get(second, "/").ends_with("newer page\n"));
    room.press(STOP).shows("it was stopped");
    assert_nothing_is_left(&site, second);
}

#[test]
fn a_preview_ends_with_the_control_room() {
    for signal in [None, Some(Signal::HUP), Some(Signal::KILL)] {
        let site = site(SERVE);
        let mut room = start_trying(&site);
        let port = port_shown(&room);
        match signal {
            Some(signal) => room.signal(signal),
            None => _ = room.press("qq"),
        }
        room.exit_code();
        if signal == Some(Signal::KILL) {
            wait_until("the server ends", || connect(port).is_none());
            // The copy is in use until the server's keeper has ended too.
            wait_until("the copy is cleaned", || {
                site.pm(&["clean"]);
                site.git(&["worktree", "list"]).lines().count() == 1
            });
        }
        assert_nothing_is_left(&site, port);
    }
}

#[test]
fn without_a_preview_the_key_opens_a_shell_that_a_stop_ends() {
    for sandbox in ["auto", "none"] {
        let site = site(&format!("sandbox: {sandbox}\n"));
        let mut room = ControlRoom::open_with(&site, (80, 24), &[("SHELL", "bash")]);
        room.press("x").shows("This is a copy of T1 merged with main");
        room.press("cat index.html; exit 3\r").shows("The copy of T1 is removed");
        assert!(room.bytes().contains("new page"));
        room.press("x").shows("This is a copy of T1");
        room.press("echo $((40 + 2))nd\r").shows("42nd");
        site.pm(&["stop"]);
        room.shows("■ STOP_NOW: everyone");
        assert!(!copy_of(&site).exists());
        assert_eq!(room.press("q").exit_code(), 0);
    }
}

#[test]
fn pictures_are_taken_by_a_key_and_shown_side_by_side() {
    let site = painted_site("");
    site.pm(&["try", "T1", "--", "true"]);
    let mut room = ControlRoom::open_with(&site, (80, 24), REAL_BROWSER);
    room.press("W").shows("No pictures yet");
    room.press("Y").shows("T1 · /paint.html · 1/2");
    let colours =
        |room: &ControlRoom| [20, 60].map(|column| room.screen().cell(8, column).unwrap().bgcolor());
    wait_until("blue is beside red", || {
        colours(&room) == [vt100::Color::Rgb(0, 0, 255), vt100::Color::Rgb(255, 0, 0)]
    });
    room.press("l").shows("/cart.html · 2/2").shows("the page answers 404");
    room.press("\r").shows("2-after-");
    commit_to_task(&site, "cart.html", "a better cart");
    room.escape("no desktop").shows("The pictures are stale");
}
