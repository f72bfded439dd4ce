//! Running the team from the control room.

use super::{ControlRoom, ENTER, STOP};
use crate::harness::TestProject;
use crate::running::{PAUSE, ScriptedTeam, WORK, restrictions, role};

/// Ends the supervisor when dropped, since a detached one would outlive a test that fails.
pub struct SupervisorGuard<'a>(pub &'a TestProject);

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
    room.press("S").shows("Shut down the team?");
    room.shows("■ awaits resume");
    room.press("y").stops_showing("■ awaits resume");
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
    room.shows("! escalated").shows("w choices");
    room.press("w").shows("no such table").shows("Reassign to api");
    room.press("1").shows("Ready 1").shows("@api");
}

#[test]
fn tries_that_failed_alike_are_one_row() {
    let team = ScriptedTeam::of(&["T1 web"], "recovery: {max_retries: 2}", &[role("web", "exit 1")]);
    team.run_until_idle();
    let mut room = ControlRoom::open_with(&team, (200, 30), &[]);
    let text =
        room.press("i").shows("web: sh ended with status 1 (3 times)").shows("helmroom blocked").text();
    assert_eq!(text.matches("web: sh ended").count(), 1);
}

#[test]
fn a_restriction_is_shown_and_granted_by_keystroke() {
    let team = restrictions::team("", "echo new > api/loans.js");
    team.run_until_idle();
    let mut room = ControlRoom::open_with(&team, (200, 30), &[]);
    room.shows("! T1 web cannot write api/loans.js").shows("A grant and retry");
    room.press("w").shows("Grant and retry");
    room.press("g").shows("Ready 1");
    room.press("u").shows("A grant adds api/loans.js to the task's files");
    room.press("A").shows("Ready 1");
    assert!(team.read("TASKS.md").contains("Files: `+ api/loans.js`"));
}

#[test]
fn a_grant_that_does_not_fit_on_the_screen_is_shown_whole_first() {
    let team = restrictions::team("", "touch api/a-file-with-quite-a-long-name.js");
    team.run_until_idle();
    let mut room = ControlRoom::start(&team, (50, 15), &[]);
    room.shows("A grant and retry");
    room.press("A").shows("Grant and retry");
    assert_eq!(team.states(), ["blocked"]);
    room.press("y").shows("Added api/");
    assert_eq!(team.states(), ["ready"]);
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

#[test]
fn the_first_start_names_a_script_that_no_worktree_would_have() {
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", WORK)]);
    team.git(&["rm", "--quiet", "--cached", "agents/web.sh"]);
    team.git(&["commit", "--quiet", "-m", "Keep the script to myself"]);
    ControlRoom::open_with(&team, (200, 30), &[]).press("S").shows("! agents/web.sh is not committed");
}

#[test]
fn an_undo_after_a_merge_points_to_the_rollback() {
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", WORK)]);
    team.run_until_idle();
    team.pm(&["approve", "T1"]);
    team.pm(&["merge"]);
    ControlRoom::open_with(&team, (200, 30), &[]).press("u").shows("T1 has been merged, and only a rollback");
}

#[test]
fn the_reason_for_a_rollback_is_kept_as_a_draft_and_reaches_the_agent() {
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", WORK)]);
    team.run_until_idle();
    team.pm(&["approve", "T1"]);
    team.pm(&["merge"]);
    let mut room = ControlRoom::open_with(&team, (200, 30), &[]);
    room.press("/T1\r").shows("Enter");
    room.press("BrIt jams").shows("It jams");
    assert_eq!(room.escape("It jams").press("q").exit_code(), 0);
    assert_eq!(team.states(), ["done"]);

    let mut room = ControlRoom::open_with(&team, (200, 30), &[]);
    room.press("/T1\r").shows("Enter");
    room.press("Br").shows("It jams");
    room.press(" in winter\r").shows("Rolled back T1");
    assert_eq!(room.press("q").exit_code(), 0);
    assert!(!team.read(".git/helmroom/drafts/drafts.json").contains("It jams"));
    team.run(&["brief", "web", "T1"]).prints("The PM's reason:\n\n```text\nIt jams in winter\n");
}

#[test]
fn the_review_and_the_task_page_have_the_warnings_and_the_timeline_marks_a_copied_message() {
    let team = crate::evidence::team_with_late_changes();
    team.write("notes.txt", "mine\n");
    team.git(&["add", "notes.txt"]);
    team.git(&["commit", "--quiet", "-C", "HEAD"]);
    let mut room = ControlRoom::start(&team, (80, 24), &[]);
    room.shows("Enter review");
    room.press(ENTER).shows("+ done").shows("! T1: the criteria changed after");
    room.press("i").shows("History").shows("! T1: this note from PM came after");
    room.escape("History").press("5").shows("! unconfirmed · ");
    assert_eq!(room.text().matches("unconfirmed").count(), 1);
}

#[test]
fn a_role_counts_as_working_only_while_it_can_be() {
    let team = ScriptedTeam::of(&["T1 web", "T2 api"], "", &[role("web", WORK)]);
    team.edit("helmroom.yaml", "roles:\n", "roles:\n- {name: api}\n");
    team.commit_all("Add a role that is started by hand");
    team.run_as("web", &["claim", "T1"]).succeeds();
    team.run_as("api", &["claim", "T2"]).succeeds();
    let room = ControlRoom::open_with(&team, (200, 30), &[]);
    room.shows("? api · unknown").shows("○ web · idle");
    team.run_as("api", &["ask", "T2", "-m", "Which currency?"]).succeeds();
    room.shows("◆ 1 waiting ○ 1 idle");

    let script = format!("SHARED='{}'; helmroom note T1 -m Here; {PAUSE}", team.shared_dir().root.display());
    let by_hand = team.spawn(&["--as", "pm", "exec", "web", "--", "sh", "-c", &script]);
    room.shows("● web");
    team.shared_dir().write("go", "");
    by_hand.finish().succeeds();
    room.shows("◆ 1 waiting ○ 1 idle");
}
