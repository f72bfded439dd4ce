//! Running the team from the control room.

use super::{ControlRoom, ENTER, STOP};
use crate::harness::TestProject;
use crate::running::{PAUSE, ScriptedTeam, WORK, role};

/// Ends the supervisor when dropped, since a detached one would outlive a test that fails.
struct SupervisorGuard<'a>(&'a TestProject);

impl Drop for SupervisorGuard<'_> {
    fn drop(&mut self) {
        self.0.run_as("pm", &["run", "--end"]);
    }
}

#[test]
fn a_key_starts_the_team_after_a_yes_and_it_outlives_the_control_room() {
    let spend = r#"echo '{"type":"usage","input":41000}'; echo '{"type":"tool","name":"shell","summary":"npm test"}'"#;
    let team =
        ScriptedTeam::of(&["T1 web", "T2 web"], "", &[role("web", &format!("{spend}; {PAUSE}; {WORK}"))]);
    let (_guard, wide) = (SupervisorGuard(&team), (200, 30));
    let mut room = ControlRoom::open_with(&team, wide, &[]);
    room.press("S").shows("agents/web.sh");
    assert!(team.outcomes().is_empty());
    room.press("y").shows("▸ shell npm test").shows("41k tokens").shows("web is busy");
    assert_eq!(room.press("q").exit_code(), 0);

    let mut room = ControlRoom::open_with(&team, wide, &[]);
    room.shows("▶ running").shows("▸ shell npm test");
    room.press("3tHurry\r").shows("→ waiting: Hurry");
    room.press("r").shows("→ delivered: Hurry");
    room.press("b").shows("Brief");
    room.press("G").shows("PM: Hurry");
    room.press("q").press(STOP).shows("» stopped");
    room.press("S").shows("End the supervisor?");
    room.shows("■ on hold");
    room.press("y").stops_showing("■ on hold");
}

#[test]
fn an_escalation_is_answered_by_keystroke() {
    let team = ScriptedTeam::of(
        &["T1 web"],
        "recovery: {max_retries: 0}",
        &[role("web", "echo no such table >&2; exit 1"), role("api", WORK)],
    );
    team.run_until_idle();
    let mut room = ControlRoom::open_with(&team, (200, 30), &[]);
    room.shows("! escalated");
    room.press("w").shows("no such table").shows("Reassign to api");
    room.press("1").shows("Ready 1").shows("@api");
}

#[test]
fn a_plan_is_asked_for_and_released_and_its_review_shows_the_findings() {
    let demo = TestProject::demo("en");
    let mut room = ControlRoom::open_with(&demo, (140, 40), &[("SCRIPTED_PACE", "0")]);
    room.press("PReserve books\r").shows("agents/scripted.sh");
    room.press("y").shows("The drafts are in").shows("Hold button");
    room.press("*").stops_showing("· draft");
    demo.run_with(&[("SCRIPTED_PACE", "0")], &["--as", "pm", "run", "--until-idle"]).succeeds();
    room.press("1/Hold button\r").shows("Enter review");
    room.press(ENTER)
        .shows("✓ check: sh agents/check.sh")
        .shows("✓ Given a lent book")
        .shows("F1 major: A double click")
        .shows("fixed: The button");
    room.press("a").shows("M merge");
    room.press("M").shows("Done 1");
    assert!(demo.read("apps/web/hold.js").contains("disabled"));
    demo.run_with(&[("SCRIPTED_PACE", "0")], &["--as", "pm", "run", "--until-idle"]).succeeds();
    room.press("B").shows("A new commit reverts it");
    room.press("y").shows("may not work without it");
}
