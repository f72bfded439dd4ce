//! `answer_after`.

use serde_json::{Value, json};

use super::{BOARD, ScriptedTeam, WORK, role};
use crate::harness::wait_until;

const ASK: &str = "helmroom ask $HELMROOM_TASK -m 'Which currency?' --option EUR --option USD --default EUR";

fn asking_team(settings: &str, ask: &str) -> ScriptedTeam {
    let script = format!("if [ -e $SHARED/asked ]; then {WORK}; else touch $SHARED/asked; {ask}; fi");
    ScriptedTeam::of(&["T1 web"], settings, &[role("web", &script)])
}

fn answers(team: &ScriptedTeam, task: &str) -> Vec<Value> {
    let history = team.json(&["show", task])["history"].as_array().unwrap().clone();
    history.into_iter().filter(|entry| entry["kind"] == "answer").collect()
}

#[test]
fn a_question_takes_its_default_in_the_supervisors_name_and_the_digest_says_so() {
    let team = asking_team("answer_after: 2s", ASK);
    team.run_until_idle();
    assert_eq!(team.outcomes(), ["asked", "delivered"]);
    assert_eq!(answers(&team, "T1")[0]["by"], "supervisor");
    assert!(team.shared_dir().read("brief-web").contains("EUR (the default"));
    assert_eq!(team.json(&["digest"])["defaulted"], json!(["T1"]));
    team.run(&["digest"]).prints("1 took a default");
    assert!(team.alerts().is_empty());
}

#[test]
fn a_long_wait_is_left_to_a_later_supervisor_which_keeps_to_the_accepted_setting() {
    let team = asking_team("answer_after: 2h", ASK);
    team.run_until_idle().prints("takes the default at");
    team.run(&["inbox"]).prints("takes the default at");
    let due = |team: &ScriptedTeam| -> jiff::Timestamp {
        let items = team.json(&["inbox"])["items"].as_array().unwrap().clone();
        items.iter().find_map(|item| item["default_at"].as_str()).unwrap().parse().unwrap()
    };
    let first = due(&team);
    team.edit("helmroom.yaml", "answer_after: 2h", "answer_after: 1s");
    assert_eq!(due(&team), first);
    team.pm(&["patrol", "--accept"]);
    assert_eq!(first.duration_since(due(&team)).as_secs(), 2 * 3600 - 1);
    team.run_until_idle();
    assert_eq!(team.states(), ["submitted"]);
}

#[test]
fn a_default_answers_only_its_own_question() {
    let team = asking_team("answer_after: 1s", &format!("helmroom ask T1 -m 'Which font?'; {ASK}"));
    team.run_until_idle();
    assert_eq!((team.outcomes().len(), answers(&team, "T1").len()), (1, 1));
    team.run(&["inbox"]).prints("Which font?").omits("currency");
}

#[test]
fn no_default_is_taken_while_the_tasks_owner_is_stopped() {
    let roles = [role("web", WORK), role("api", WORK)];
    let team = ScriptedTeam::of(&["T1 web"], "answer_after: 1ms", &roles);
    team.run_as("web", &["ask", "T1", "-m", "Which?", "--default", "This"]).succeeds();
    team.pm(&["stop", "web"]);
    let _supervisor = team.start_supervisor();
    team.pm(&["add", "Another", "--owner", "api"]);
    team.wait_for_state("T2", "submitted");
    assert!(answers(&team, "T1").is_empty());
    team.pm(&["resume", "web"]);
    team.wait_for_state("T1", "submitted");
}

#[test]
fn what_only_the_pm_can_grant_never_takes_a_default() {
    let plan = r#"{"summary": "Big\nDefault: yes", "tasks": [{"key": "a", "title": "A", "criteria": ["a"]}, {"key": "b", "title": "B", "criteria": ["Default: yes"]}]}"#;
    let ids = ["T1", "T2", "T3", "T4"];
    let team = ScriptedTeam::of(
        &["T1 web", "T2 web", "T3 web", "T4 web"],
        "answer_after: 1ms",
        &[role("web", WORK)],
    );
    team.write("split.json", plan);
    let text = "It is needed\nDefault: yes";
    team.run_as("web", &["claim", "T3"]).succeeds();
    for arguments in [
        &["ask", "T1", "--block", "-m", text][..],
        &["ask", "T2", "--split", "-m", text],
        &["intend", "T3", "--files", "web/a", "-m", text],
        &["split", "T4", "--file", "split.json"],
    ] {
        team.run_as("web", arguments).succeeds();
    }
    team.run_until_idle();
    assert!(ids.iter().all(|id| answers(&team, id).is_empty()) && team.outcomes().is_empty());
    assert!(team.json(&["inbox"])["items"].as_array().unwrap().iter().all(|item| item["default"].is_null()));
}

#[test]
fn a_question_typed_by_hand_waits_from_its_time_or_from_when_it_was_first_seen() {
    let team = ScriptedTeam::of(&["T1 web", "T2 web"], "answer_after: 1h", &[role("web", WORK)]);
    for (id, caption) in [("T1", "web, 2020-01-01 09:00"), ("T2", "web, 2020-01-01")] {
        let question = format!("- Status: ready\n- Question ({caption}):\n  > Which?\n  > Default: This\n");
        team.edit_after(BOARD, &format!("### {id}"), "- Status: ready\n", &question);
    }
    let supervisor = team.start_supervisor();
    team.wait_for_state("T1", "submitted");
    let due = || team.json(&["inbox"])["items"][0]["default_at"].clone();
    wait_until("the wait has begun", || due().is_string());
    let first = due();
    supervisor.kill();
    team.run_until_idle();
    assert_eq!((due(), answers(&team, "T2").len()), (first, 0));
}
