//! Tasks that end in an answer and no code.

use serde_json::Value;

use super::{ScriptedTeam, WORK, role};
use crate::screen::ControlRoom;

const ANSWER: &str = "helmroom submit $HELMROOM_TASK -m 'The loans table lacks an index'";

#[test]
fn an_answer_reaches_the_pm_and_its_approval_is_one_commit_that_frees_the_next_task() {
    let roles = [role("web", ANSWER), role("api", WORK)];
    let team = ScriptedTeam::of(&["T1 web", "T2 api; Depends on: T1"], "check: test -e api", &roles);
    team.run_until_idle();
    assert_eq!(team.outcomes(), ["delivered"]);
    assert_eq!(team.json(&["show", "T1"])["answer"], "The loans table lacks an index");
    assert_eq!(team.json(&["inbox"])["items"][0]["answer"], "The loans table lacks an index");
    assert!(team.run(&["inbox"]).stdout.starts_with("answer"));

    team.pm(&["reject", "T1", "-m", "Which column?"]);
    assert_eq!(team.json(&["show", "T1"])["answer"], Value::Null);
    team.run_until_idle();
    let commits = team.subjects().len();
    team.pm(&["approve", "T1"]).prints("T1 is done");
    assert_eq!((team.states()[0].as_str(), team.subjects().len()), ("done", commits + 1));
    team.pm(&["undo"]);
    assert_eq!(team.states(), ["submitted", "ready"]);
    team.pm(&["approve", "T1"]);
    team.run_until_idle();
    assert_eq!(team.states(), ["done", "submitted"]);
    assert!(team.shared_dir().read("brief-api").contains("lacks an index"));
    team.run(&["check"]).succeeds();
}

#[test]
fn an_answer_goes_through_the_verifier() {
    let roles = [role("web", ANSWER), role("verifier", "helmroom verdict T1 --pass -m 'It is so'")];
    let team = ScriptedTeam::of(&["T1 web"], "", &roles);
    team.run_until_idle();
    let brief = team.shared_dir().read("brief-verifier");
    assert!(brief.contains("lacks an index") && brief.contains("ends in an answer"), "{brief}");
    assert_eq!(team.states(), ["in_review"]);
    team.pm(&["approve", "T1"]);
    assert_eq!(team.states(), ["done"]);
}

#[test]
fn no_change_uses_a_try_without_an_answer_and_on_a_task_that_had_commits() {
    let settings = "recovery: {max_retries: 0}";
    for script in ["echo It is the index", "helmroom submit T1"] {
        let team = ScriptedTeam::of(&["T1 web"], settings, &[role("web", script)]);
        team.run_until_idle();
        assert_eq!(team.outcomes(), ["failed"], "{script}");
    }
    let script = format!("if [ -e web/T1 ]; then git reset -q --hard HEAD^; else {WORK}; fi; {ANSWER}");
    let team = ScriptedTeam::of(&["T1 web"], settings, &[role("web", &script)]);
    team.run_until_idle();
    assert_eq!(team.json(&["show", "T1"])["answer"], Value::Null);
    team.pm(&["reject", "T1", "-m", "Again"]);
    team.run_until_idle();
    assert_eq!(team.outcomes(), ["delivered", "failed"]);
}

#[test]
fn work_that_calls_itself_an_answer_and_a_hand_run_submission_are_approved_as_ever() {
    let script = format!("{WORK}; helmroom submit T1 -m 'The result is an answer, with no change: none'");
    let team = ScriptedTeam::of(&["T1 web", "T2 api"], "", &[role("web", &script), role("api", "")]);
    team.run_as("api", &["claim", "T2"]).succeeds();
    team.run_as("api", &["submit", "T2", "-m", "It is the index"]).succeeds();
    team.run_until_idle();
    for id in ["T1", "T2"] {
        assert_eq!(team.json(&["show", id])["answer"], Value::Null);
        team.pm(&["approve", id]);
    }
    assert_eq!(team.states(), ["approved", "approved"]);
}

#[test]
fn the_control_room_shows_the_whole_answer_before_it_approves() {
    let script = r#"helmroom submit T1 -m "$(seq -f 'Reason %g.' 60)""#;
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", script)]);
    team.run_until_idle();
    let mut room = ControlRoom::start(&team, (80, 24), &[]);
    room.shows("needs you");
    room.press("1").shows("an answer");
    room.press("0").shows("answer T1").shows("Enter read it").stops_showing("try it");
    room.press("a").shows("needs no merge").shows("Reason 1.");
    assert_eq!(team.states(), ["submitted"]);
    room.press("G").shows("Reason 60.");
    room.press("a");
    team.wait_for_state("T1", "done");
}

#[test]
fn working_ahead_waits_for_an_answers_approval_and_an_answer_waits_for_the_work_under_it() {
    let tasks = ["T1 api", "T2 web; Depends on: T1", "T3 api; Depends on: T2"];
    let team = ScriptedTeam::of(&tasks, "work_ahead: true", &[role("web", ANSWER), role("api", WORK)]);
    team.run_until_idle();
    assert_eq!(team.states(), ["submitted", "submitted", "ready"]);
    assert!(team.json(&["show", "T2"])["answer"].is_string());
    team.pm(&["approve", "T2"]);
    team.pm(&["approve", "T1"]);
    team.pm(&["merge", "T1", "T2"]);
    team.run_until_idle();
    assert_eq!(team.states(), ["done", "done", "submitted"]);
}
