//! Running the team from the control room.

use super::{ENTER, Room, STOP};
use crate::running::{PAUSE, Team, WORK, role};
use crate::sandbox::Sandbox;

/// Ends the supervisor when dropped, since a detached one would outlive a test that fails.
struct SupervisorGuard<'a>(&'a Sandbox);

impl Drop for SupervisorGuard<'_> {
    fn drop(&mut self) {
        self.0.run_as("pm", &["run", "--end"]);
    }
}

#[test]
fn a_key_starts_the_team_after_a_yes_and_it_outlives_the_control_room() {
    let spend = r#"echo '{"type":"usage","input":41000}'; echo '{"type":"tool","name":"shell","summary":"npm test"}'"#;
    let team = Team::of(&["T1 web", "T2 web"], "", &[role("web", &format!("{spend}; {PAUSE}; {WORK}"))]);
    let (_guard, wide) = (SupervisorGuard(&team), (200, 30));
    let mut room = Room::open_with(&team, wide, &[]);
    room.press("S").sees("agents/web.sh");
    assert!(team.outcomes().is_empty());
    room.press("y").sees("▸ shell npm test").sees("41k tokens").sees("web is busy");
    assert_eq!(room.press("q").exit_code(), 0);

    let mut room = Room::open_with(&team, wide, &[]);
    room.sees("▶ running").sees("▸ shell npm test");
    room.press("3tHurry\r").sees("→ waiting: Hurry");
    room.press("r").sees("→ delivered: Hurry");
    room.press("b").sees("Brief");
    room.press("G").sees("PM: Hurry");
    room.press("q").press(STOP).sees("» stopped");
    room.press("S").sees("End the supervisor?");
    room.sees("■ on hold");
    room.press("y").loses("■ on hold");
}

#[test]
fn an_escalation_is_answered_by_keystroke() {
    let team = Team::of(
        &["T1 web"],
        "recovery: {max_retries: 0}",
        &[role("web", "echo no such table >&2; exit 1"), role("api", WORK)],
    );
    team.until_idle();
    let mut room = Room::open_with(&team, (200, 30), &[]);
    room.sees("! escalated");
    room.press("w").sees("no such table").sees("Reassign to api");
    room.press("1").sees("Ready 1").sees("@api");
}

#[test]
fn a_plan_is_asked_for_and_released_and_its_review_shows_the_findings() {
    let demo = Sandbox::demo("en");
    let mut room = Room::open_with(&demo, (140, 40), &[("SCRIPTED_PACE", "0")]);
    room.press("PReserve books\r").sees("agents/scripted.sh");
    room.press("y").sees("The drafts are in").sees("Hold button");
    room.press("*").loses("· draft");
    demo.run_with(&[("SCRIPTED_PACE", "0")], &["--as", "pm", "run", "--until-idle"]).succeeds();
    room.press("1/Hold button\r").sees("Enter review");
    room.press(ENTER)
        .sees("✓ check: sh agents/check.sh")
        .sees("✓ Given a lent book")
        .sees("F1 major: A double click")
        .sees("fixed: The button");
    room.press("a").sees("M merge");
    room.press("M").sees("Done 1");
    assert!(demo.read("apps/web/hold.js").contains("disabled"));
    demo.run_with(&[("SCRIPTED_PACE", "0")], &["--as", "pm", "run", "--until-idle"]).succeeds();
    room.press("B").sees("A new commit reverts it");
    room.press("y").sees("may not work without it");
}
