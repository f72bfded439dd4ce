//! A fallback program takes over while the one before it is out of quota.

use serde_json::{Value, json};

use super::providers::{once, refuse, unless_fixed};
use super::{Role, ScriptedTeam, WORK, role};
use crate::harness::{column, wait_until};

const SPARE: &str =
    "env: {FIRST: a}, fallback: [{command: [sh, agents/spare.sh], env: {SECOND: b}, model: small}]";

/// Returns a team whose role `web` runs `own`, and has `spare` as its fallback.
fn team(tasks: &[&str], backoff: &str, own: &str, spare: &str) -> ScriptedTeam {
    let roles = [Role { name: "web", settings: SPARE, script: own }, role("spare", spare)];
    ScriptedTeam::of(tasks, &format!("recovery: {{max_retries: 0, backoff: {backoff}}}"), &roles)
}

/// Moves the reset that the first run met into the past.
fn pass_the_reset(team: &ScriptedTeam) {
    let (reset, journal) =
        (team.runs()[0]["refusal"]["resets_at"].clone(), ".git/helmroom/journal/runs.jsonl");
    team.write(journal, &team.read(journal).replace(reset.as_str().unwrap(), "2020-01-01T00:00:00Z"));
}

fn fallbacks(team: &ScriptedTeam) -> Value {
    team.runs().as_array().unwrap().iter().map(|run| run["fallback"].clone()).collect()
}

#[test]
fn a_fallback_works_with_its_own_variables_until_the_reset_and_the_review_names_it() {
    let spare = format!("echo \"$FIRST,$SECOND,$HELMROOM_MODEL\" > $SHARED/variables; {WORK}");
    let team = team(&["T1 web"], "1h", &once(&refuse("limit", Some(7200))), &spare);
    team.run_until_idle();
    assert_eq!(team.shared_dir().read("variables"), ",b,small\n");
    team.run(&["show", "T1"]).prints("by sh (small, fallback)");
    team.run(&["report", "T1"]).prints("by sh (small, fallback)");
    let programs = &team.json(&["show", "T1"])["evidence"]["programs"];
    assert_eq!(*programs, json!([{"program": "sh", "model": "small", "fallback": 1}]));
    team.run(&["digest", "--since", "1h"]).prints("stood in");

    pass_the_reset(&team);
    team.pm(&["add", "More", "--owner", "web"]);
    team.run_until_idle();
    assert_eq!(fallbacks(&team), json!([null, 1, null]));
    assert_eq!(team.states(), ["submitted", "submitted"]);
}

#[test]
fn spent_credit_gets_one_notice_and_is_not_tried_again_until_the_pm_resumes() {
    let team = team(&["T1 web", "T2 web"], "1h", &unless_fixed(&refuse("quota", None)), WORK);
    team.run_until_idle();
    team.pm(&["add", "More", "--owner", "web"]);
    team.run_until_idle();
    assert_eq!(fallbacks(&team), json!([null, 1, 1, 1]));
    let told = team.notices();
    assert!(told.len() == 1 && told[0].contains("a fallback takes over for web"), "{told:?}");
    assert_eq!(team.json(&["status"])["paused"][0]["roles"], json!([]));

    team.shared_dir().write("fixed", "");
    team.pm(&["resume"]);
    team.pm(&["add", "Last", "--owner", "web"]);
    team.run_until_idle();
    assert_eq!(fallbacks(&team), json!([null, 1, 1, 1, null]));
    assert_eq!(team.notices(), [""; 0]);
}

#[test]
fn a_later_probe_that_finds_credit_hands_back_and_withdraws_the_notice() {
    let team = team(&["T1 web"], "1h", &once(&refuse("quota", None)), WORK);
    team.run_until_idle();
    team.edit("helmroom.yaml", "backoff: 1h", "backoff: 1ms");
    team.pm(&["patrol", "--accept"]);
    team.pm(&["add", "More", "--owner", "web"]);
    wait_until("the probe", || {
        team.run_until_idle();
        team.pm(&["add", "More", "--owner", "web"]);
        team.notices().is_empty()
    });
    assert_eq!(fallbacks(&team).as_array().unwrap().last(), Some(&Value::Null));
}

#[test]
fn a_throttle_is_waited_for_and_a_bad_login_pauses_whatever_the_fallback() {
    let throttled = team(&["T1 web"], "20ms", &once(&refuse("rate_limit", None)), WORK);
    throttled.run_until_idle();
    assert_eq!(fallbacks(&throttled), json!([null, null]));
    let locked_out = team(&["T1 web"], "20ms", &refuse("login", None), WORK);
    locked_out.run_until_idle().prints("web paused: sh has a bad login");
    assert_eq!(locked_out.outcomes(), ["shut_out"]);
}

#[test]
fn with_every_program_out_the_role_goes_on_at_the_first_reset() {
    let team = team(&["T1 web"], "1h", &once(&refuse("limit", Some(7200))), &refuse("quota", None));
    team.run_until_idle().prints("web is paused: sh reached its usage limit, until ");
    pass_the_reset(&team);
    team.run_until_idle();
    assert_eq!(team.outcomes(), ["rate_limited", "shut_out", "delivered"]);
    assert_eq!(fallbacks(&team), json!([null, 1, null]));
}

#[test]
fn a_planner_has_its_fallback_too() {
    let planner = Role { name: "planner", settings: SPARE, script: &refuse("quota", None) };
    let team = ScriptedTeam::of(&[], "recovery: {max_retries: 0}", &[planner, role("spare", "exit 7")]);
    team.run_as("pm", &["plan", "A shop"]).exits(1).complains("status 7");
    assert_eq!(fallbacks(&team), json!([null, 1]));
}

#[test]
fn a_changed_fallback_needs_a_yes_and_doctor_looks_for_its_program() {
    let team = team(&["T1 web"], "1h", WORK, WORK);
    team.run_until_idle();
    team.edit("helmroom.yaml", "[sh, agents/spare.sh], env", "[no-such-agent], env");
    team.run_as("pm", &["run", "--until-idle"])
        .exits(3)
        .complains("web (fallback 1): SECOND=b no-such-agent");
    let found = team.run(&["--json", "doctor"]).exits(1).prints("the program no-such-agent was not found");
    found.prints("web (fallback 1)");

    team.edit("helmroom.yaml", "command: [no-such-agent], ", "");
    team.run(&["doctor"]).exits(1).prints("web (fallback 1) needs one of `agent`, `acp` and `command`");
    assert_eq!(column(&team.runs(), "outcome"), ["delivered"]);
}

#[test]
fn the_digest_names_a_stand_in_only_for_the_program_that_it_stood_in_for() {
    let (credit, limit) = (refuse("quota", None), refuse("limit", Some(7200)));
    let roles =
        [role("api", &limit), Role { name: "web", settings: SPARE, script: &credit }, role("spare", WORK)];
    let team = ScriptedTeam::of(&["T1 api", "T2 web"], "max_parallel: 1", &roles);
    team.run_until_idle();
    let pauses = column(&team.json(&["digest", "--since", "1h"])["pauses"], "text");
    assert_eq!(pauses.iter().map(|text| text.contains("stood in")).collect::<Vec<_>>(), [false, true]);
    assert!(team.notices()[0].contains("Add credit, then press"));
}
