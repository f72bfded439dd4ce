//! What goes wrong in the background is reported and logged.

use super::{ScriptedTeam, WORK, role};
use crate::harness::{TestProject, column};

const LOG: &str = ".git/helmroom/helmroom.log";

#[test]
fn the_supervisor_reports_a_commit_that_a_hook_refuses() {
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", WORK)]);
    team.hook("commit-msg", "if grep -q Claim \"$1\"; then echo no claims today >&2; exit 1; fi");
    team.run_until_idle().complains("no claims today").complains("committed later");
    assert!(team.read(LOG).contains("a commit failed"), "{}", team.read(LOG));
}

#[test]
fn a_damaged_outbox_entry_is_kept_and_reported_and_holds_up_no_other() {
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", WORK)]);
    team.run(&["list"]).succeeds();
    team.write(".git/helmroom/outbox/0.waiting", "{\"version\": 1, \"data\": {\"tick");
    team.pm(&["note", "T1", "-m", "Later"]);

    assert_eq!(team.subjects()[0], "Note T1: Task");
    assert!(team.path(".git/helmroom/outbox/0.damaged").exists());
    team.run(&["list"]).prints("its record is damaged");
}

#[test]
fn an_outbox_entry_of_a_newer_helmroom_goes_on_waiting() {
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", WORK)]);
    team.write(".git/helmroom/outbox/0.waiting", "{\"version\": 999, \"data\": {}}");
    team.run(&["commit"]).exits(1).complains("newer helmroom");
    assert!(team.path(".git/helmroom/outbox/0.waiting").exists());
}

#[test]
fn a_detached_supervisor_that_cannot_start_gives_its_own_error() {
    let team = ScriptedTeam::of(&["T1 web"], "target: absent", &[role("web", WORK)]);
    let ran = team.run_as("pm", &["run", "--detach"]).exits(1).complains("absent");
    assert_eq!(ran.stderr.matches("error: ").count(), 1, "{}", ran.stderr);
}

#[test]
fn doctor_names_the_log() {
    let project = TestProject::team();
    let named = column(&project.json(&["doctor"])["checks"], "message");
    assert!(named.contains(&project.path(LOG).display().to_string()), "{named:?}");
}

#[test]
fn the_board_points_to_show_and_show_does_not_point_to_itself() {
    let team = super::restrictions::team("recovery: {max_retries: 0}", "false");
    team.run_until_idle();
    assert!(team.read(super::BOARD).contains("See `helmroom show T1`."));
    team.run(&["show", "T1"]).prints("What failed").omits("helmroom show");
}
