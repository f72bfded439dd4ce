//! Which clone runs the team, and stops that travel.

use super::{Clones, inbox_text, sync};
use crate::harness::{column, wait_until};
use crate::running::{ScriptedTeam, role};
use crate::screen::{ControlRoom, STOP};

fn busy_team(settings: &str) -> ScriptedTeam {
    let script = "echo $$ > $SHARED/started; sleep 300";
    ScriptedTeam::of(&["T1 web"], &format!("remote: origin\n{settings}"), &[role("web", script)])
}

#[test]
fn a_second_clone_is_told_which_runs_the_team_until_that_one_ends() {
    let clones = Clones::of(busy_team(""));
    let name = sync_name(&clones);
    let supervisor = clones.desktop.start_supervisor();
    clones.desktop.wait_for_file("started");
    clones.laptop.run_as("pm", &["run", "--until-idle"]).exits(3).complains(&name).complains("--take-over");
    clones.laptop.run_as("pm", &["run", "--detach"]).exits(3).complains(&name);
    assert_eq!(sync(&clones.laptop)["runner"], name);
    assert_eq!(column(&clones.laptop.json(&["list"])["roles"], "activity"), ["unknown"]);
    assert!(!clones.remote_board().contains("progress"), "the board is sent only when asked");

    clones.desktop.pm(&["run", "--end"]);
    supervisor.finish().succeeds();
    assert!(sync(&clones.laptop)["runner"].is_null());
}

/// Returns the name by which other clones know the desktop.
fn sync_name(clones: &Clones) -> String {
    clones.desktop.json(&["--as", "pm", "id"])["name"].as_str().unwrap().to_owned()
}

#[test]
fn a_clone_that_was_taken_over_ends_its_supervisor() {
    let clones = Clones::of(busy_team("sync: 1s"));
    let first = clones.desktop.start_supervisor();
    clones.desktop.wait_for_file("started");
    let second = clones.laptop.spawn(&["--as", "pm", "run", "--take-over"]);
    first.finish().exits(3).complains("run by another clone");
    assert!(inbox_text(&clones.desktop).contains("The team no longer runs here"));
    assert_eq!(clones.desktop.outcomes().len(), 1);
    second.signal(rustix::process::Signal::TERM);
    second.finish().succeeds();
}

#[test]
fn a_clone_that_has_died_is_taken_over_and_its_work_goes_on() {
    let script = "mkdir -p web; if [ -e web/half ]; then echo rest > web/rest; exit; fi\n\
                  echo half > web/half; git add web; git commit -qm 'T1: half'; sleep 300";
    let clones = Clones::of(ScriptedTeam::of(&["T1 web"], "sync: 1s\nsandbox: none", &[role("web", script)]));
    let supervisor = clones.desktop.start_supervisor();
    wait_until("the work is pushed", || clones.remote_tip("task/T1").is_some());
    supervisor.kill();
    wait_until("the desktop counts as dead", || {
        clones.laptop.run_as("pm", &["run", "--until-idle"]).code == Some(0)
    });
    assert_eq!(clones.laptop.task("T1")["state"], "submitted");
    assert_eq!(clones.remote.git(&["show", "task/T1:web/half", "task/T1:web/rest"]), "half\nrest");
}

#[test]
fn a_stop_is_on_its_way_until_the_running_clone_confirms_it() {
    let clones = Clones::of(busy_team(""));
    let supervisor = clones.desktop.start_supervisor();
    clones.desktop.wait_for_file("started");
    clones.sync_both();
    let mut room = ControlRoom::open(&clones.laptop);
    room.shows("▶ on ");
    room.press(STOP).shows("on its way to other clones").shows("only asked to stop");
    let answer = clones.laptop.json(&["--as", "pm", "stop"]);
    assert_eq!(column(&answer["unconfirmed"], "reason"), ["on_its_way"]);
    clones.laptop.pm(&["sync"]);
    room.shows("other clones get it at their next sync");

    clones.desktop.pm(&["sync"]);
    clones.desktop.wait_for_outcomes(&["stopped"]);
    wait_until("the stop is confirmed", || {
        clones.sync_both();
        room.text().contains("everyone is stopped")
    });
    room.stops_showing("on its way");
    drop(supervisor);
}

#[test]
fn a_stop_waits_for_no_interval_and_a_strangers_resume_does_not_lift_it() {
    let clones = Clones::strangers(busy_team("sync: 1h"));
    clones.laptop.run_as("web", &["stop"]).succeeds().prints("on its way");
    wait_until("the stop is sent", || clones.remote_board().contains("STOP_NOW"));
    clones.desktop.pm(&["sync"]);
    clones.desktop.run_as("web", &["claim", "T1"]).exits(4);
    clones.laptop.pm(&["resume"]);
    clones.sync_both();
    clones.desktop.run_as("web", &["claim", "T1"]).exits(4);
    assert_eq!(clones.desktop.alerts(), ["stop_lifted"]);
}
