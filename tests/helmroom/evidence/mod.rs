//! The evidence of a review. This file has the warnings about what an agent has not read, and about repeated work.

pub mod by_hand;
pub mod criteria;
mod gathering;
mod leftovers;
mod warnings;
mod weakened_tests;

use crate::harness::{TestProject, column, wait_until};
use crate::running::vendors::{start, team_with};
use crate::running::{BOARD, PAUSE, ScriptedTeam, WORK, role};

const TASK: &str = "T1 web; Acceptance: The door is red";

fn kinds(project: &TestProject) -> Vec<String> {
    column(&project.json(&["show", "T1"])["evidence"]["warnings"], "kind")
}

/// Returns a team whose T1 was submitted by an agent that never heard of a note and a new criterion.
pub fn team_with_late_changes() -> ScriptedTeam {
    let team = ScriptedTeam::of(&[TASK], "", &[role("web", &format!("{PAUSE}; {WORK}"))]);
    team.pm(&["note", "T1", "-m", "Sand it first"]);
    let supervisor = team.spawn(&["--as", "pm", "run", "--until-idle"]);
    team.wait_for_file("started-T1");
    team.pm(&["note", "T1", "-m", "Use matte paint"]);
    team.edit(BOARD, "is red", "is blue");
    team.shared_dir().write("go", "");
    supervisor.finish().succeeds();
    team
}

#[test]
fn what_came_too_late_for_a_running_agent_is_in_its_review_until_another_run_has_read_it() {
    let team = team_with_late_changes();
    assert_eq!(kinds(&team), ["criteria_changed", "late_note"]);
    let (shown, change) = (team.json(&["show", "T1"]), r#"now "The door is blue", was "The door is red""#);
    assert_eq!(shown["evidence"]["commit"], shown["commits"][0]);
    assert_eq!(shown["warnings"][1], shown["evidence"]["warnings"][1]["message"]);
    assert_eq!(team.json(&["diff", "T1"])["evidence"], shown["evidence"]);
    team.run(&["show", "T1"]).prints(change).prints("this note from PM came after");
    team.run(&["diff", "T1"]).succeeds().complains(change).complains("Use matte paint");
    team.run(&["check"]).succeeds();

    team.pm(&["reject", "T1", "-m", "See the note"]);
    team.run_until_idle();
    assert_eq!(team.states(), ["submitted"]);
    assert_eq!(kinds(&team), [""; 0]);
}

#[test]
fn a_program_that_takes_messages_is_told_of_each_change_once_and_its_review_has_no_warning() {
    let script = format!(
        "exec 3<&0; cat <&3 > $SHARED/input & head -n 1 $SHARED/transcript; {PAUSE}; {WORK}; cat $SHARED/transcript; wait"
    );
    let team = team_with("claude", &script);
    let supervisor = start(&team, &["run", "--until-idle"]);
    team.wait_for_file("started-T1");
    let times_told = |words: &str| team.wait_for_file("input").matches(words).count();
    team.pm(&["note", "T1", "-m", "Use matte paint"]);
    wait_until("the note is passed on", || times_told("New note from PM: Use matte paint") > 0);
    team.run_as("web", &["note", "T1", "-m", "Half painted"]).succeeds();
    team.edit(BOARD, "- Owner: web\n", "- Owner: web\n- Acceptance: The door is blue\n");
    wait_until("the criterion is passed on", || times_told("New criterion: The door is blue") > 0);
    team.shared_dir().write("go", "");
    supervisor.finish().succeeds();

    assert_eq!([times_told("matte"), times_told("is blue"), times_told("Half painted")], [1, 1, 0]);
    assert_eq!(team.states(), ["submitted"]);
    assert_eq!(kinds(&team), [""; 0]);
}

#[test]
fn an_agent_that_started_by_itself_has_read_what_was_there_at_its_claim_or_ack() {
    let team = ScriptedTeam::of(&[TASK], "", &[role("web", "")]);
    let agent = |arguments: &[&str]| team.run_as("web", arguments).succeeds();
    team.pm(&["note", "T1", "-m", "Sand it first"]);
    agent(&["claim", "T1"]);
    agent(&["ask", "T1", "-m", "Which paint?"]);
    agent(&["brief", "web", "T1"]).omits("New in your task");
    team.pm(&["answer", "T1", "-m", "Matte"]);
    team.edit(BOARD, "- Acceptance: The door is red\n", "");
    agent(&["brief", "web", "T1"])
        .prints("No longer a criterion: The door is red\nNew answer from PM: Matte")
        .prints("ack T1");
    team.commit_file("web/door", "painted\n", "T1 paint the door");
    agent(&["submit", "T1", "-m", "Painted"]);
    assert_eq!(kinds(&team), ["criteria_changed", "late_note"]);

    agent(&["ack", "T1"]);
    assert_eq!(kinds(&team), [""; 0]);
}

#[test]
fn the_reason_for_a_rollback_has_its_own_section_in_the_brief_until_the_task_is_merged_again() {
    let team = ScriptedTeam::of(&[TASK], "", &[role("web", WORK)]);
    let merge = || {
        team.run_until_idle();
        team.pm(&["approve", "T1"]);
        team.pm(&["merge"]);
    };
    merge();
    team.pm(&["rollback", "T1", "-m", "It jams\n> in winter"]);
    merge();
    let brief = team.shared_dir().read("brief-web");
    let (_, section) = brief.split_once("## Why it was rolled back").unwrap();
    assert!(section.contains("```text\nIt jams\n> in winter\n```"), "{brief}");

    team.pm(&["set", "T1", "ready"]);
    team.run(&["brief", "web", "T1"]).succeeds().omits("Why it was rolled back");
}

#[test]
fn work_that_comes_back_with_the_same_content_is_called_rejected_or_rolled_back() {
    // Each run commits a detour, so the commits differ where the content does not.
    let script =
        "mkdir -p web; echo $$ > web/door; git add web; git commit -qm Try; cat $SHARED/paint > web/door";
    let team = ScriptedTeam::of(&[TASK], "", &[role("web", script)]);
    let kinds_after_painting = |paint: &str| {
        team.shared_dir().write("paint", paint);
        team.run_until_idle();
        assert_eq!(team.states(), ["submitted"]);
        kinds(&team)
    };
    assert_eq!(kinds_after_painting("pink\n"), [""; 0]);
    team.pm(&["reject", "T1", "-m", "Not red"]);
    assert_eq!(kinds_after_painting("pink\n"), ["unchanged"]);
    team.run(&["diff", "T1"]).complains("the work that was rejected, unchanged");
    team.run(&["check"]).succeeds();

    team.pm(&["reject", "T1", "-m", "Still not red"]);
    assert_eq!(kinds_after_painting("red\n"), [""; 0]);
    team.pm(&["approve", "T1"]);
    team.pm(&["merge"]);
    team.pm(&["rollback", "T1"]);
    assert_eq!(kinds_after_painting("red\n"), ["rolled_back"]);
    assert!(team.shared_dir().read("brief-web").contains("The PM gave no reason"));
}
