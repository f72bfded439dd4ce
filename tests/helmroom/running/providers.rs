//! A provider that throttles, fails or runs out is waited for, and uses up no try.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::vendors::{start, team_with};
use super::{Role, ScriptedTeam, WORK, role};
use crate::harness::{column, wait_until};
use crate::screen::ControlRoom;

const IMPATIENT: &str = "recovery: {max_retries: 0, backoff: 20ms}";

/// Returns a script that reports a fault and fails. Its limit resets in so many seconds.
pub fn refuse(kind: &str, resets_in: Option<u32>) -> String {
    let reset = resets_in.map_or("null".to_owned(), |seconds| format!("'$(($(date +%s) + {seconds}))'"));
    format!(
        r#"echo '{{"type":"fault","kind":"{kind}","message":"said the provider","resets_at":{reset}}}'; exit 1"#
    )
}

/// Returns a script that runs `first` the first time, and works from then on.
pub fn once(first: &str) -> String {
    format!("if mkdir $SHARED/refused 2>/dev/null; then {first}; fi; {WORK}")
}

pub fn unless_fixed(broken: &str) -> String {
    format!("if [ ! -e $SHARED/fixed ]; then {broken}; fi; {WORK}")
}

fn time(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

#[test]
fn a_limit_is_waited_out_until_its_reset_whatever_the_backoff() {
    let script = once(&refuse("limit", Some(3)));
    let team =
        ScriptedTeam::of(&["T1 web"], "recovery: {max_retries: 0, backoff: 1h}", &[role("web", &script)]);
    team.run_until_idle();
    assert_eq!(team.outcomes(), ["rate_limited", "delivered"]);
    let runs = team.runs();
    assert!(time(&runs[1]["started"]) >= time(&runs[0]["refusal"]["resets_at"]), "{runs}");
    assert_eq!(team.notices(), [""; 0]);
    team.run(&["digest", "--since", "1h"]).prints("sh reached its usage limit");
}

#[test]
fn a_long_wait_outlasts_the_supervisor_shows_everywhere_and_ends_at_resume() {
    let reading =
        r#"echo '{"type":"limit","window":"5h","used_percent":100,"resets_at":'$(($(date +%s) + 7200))'}'"#;
    let script = once(&format!("{reading}; {}", refuse("quota", Some(7200))));
    let team = ScriptedTeam::of(&["T1 web", "T2 web"], IMPATIENT, &[role("web", &script)]);
    let supervisor = team.start_supervisor();
    team.wait_for_outcomes(&["rate_limited"]);
    supervisor.kill();
    team.run_until_idle().prints("web is paused: sh reached its usage limit, until ");
    assert_eq!(team.outcomes(), ["rate_limited"]);

    team.run(&["status"]).prints("sh 100% until ");
    let status = team.json(&["status"]);
    assert_eq!(
        (&status["paused"][0]["cause"], &status["paused"][0]["roles"]),
        (&json!("limit"), &json!(["web"]))
    );
    assert_eq!(status["paused"][0]["until"], team.runs()[0]["refusal"]["resets_at"]);
    assert_eq!(status["limits"][0]["window"], "5h");

    let _supervisor = team.start_supervisor();
    team.run_as("web", &["resume"]).exits(3);
    team.pm(&["resume", "web"]).prints("The paused roles go on");
    team.wait_for_state("T1", "submitted");
    team.wait_for_state("T2", "submitted");
}

#[test]
fn the_control_room_shows_a_waiting_role_as_paused_and_ends_its_wait() {
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", &once(&refuse("limit", Some(7200))))]);
    let _supervisor = team.start_supervisor();
    team.wait_for_outcomes(&["rate_limited"]);
    let mut room = ControlRoom::start(&team, (80, 24), &[]);
    room.shows("sh paused until ").shows("web · paused · until ");
    room.press("R").shows("sh reached its usage limit, until ");
    room.press("y");
    team.wait_for_state("T1", "submitted");
}

#[test]
fn agents_that_are_refused_together_wait_one_step_and_one_of_them_goes_first() {
    let together = "echo >> $SHARED/n; until [ $(wc -l < $SHARED/n) -ge 3 ]; do sleep 0.05; done";
    let script = unless_fixed(&format!(
        "{together}; [ $(wc -l < $SHARED/n) = 3 ] || until [ -e $SHARED/fixed ]; do sleep 0.05; done; {}",
        refuse("rate_limit", None)
    ));
    let web = Role { name: "web", settings: "instances: 3", script: &script };
    let team = ScriptedTeam::of(&["T1 web", "T2 web", "T3 web"], "recovery: {backoff: 20m}", &[web]);
    let _supervisor = team.start_supervisor();
    team.wait_for_outcomes(&["rate_limited"; 3]);
    let last = team.runs().as_array().unwrap().iter().map(|run| time(&run["ended"])).max().unwrap();
    assert_eq!(time(&team.json(&["status"])["paused"][0]["until"]).duration_since(last).as_secs(), 20 * 60);

    team.pm(&["resume"]);
    wait_until("the probe", || team.run(&["list"]).stdout.matches("one run is trying sh first").count() == 2);
    assert_eq!(team.outcomes().len(), 4);
}

#[test]
fn a_long_outage_gets_one_notice_which_goes_when_the_provider_is_back() {
    let script = unless_fixed("echo 'API Error: 503 Service Unavailable' >&2; exit 1");
    let team = ScriptedTeam::of(&["T1 web"], IMPATIENT, &[role("web", &script)]);
    let _supervisor = team.start_supervisor();
    wait_until("seven runs", || team.outcomes().len() > 6);
    let told = team.notices();
    assert!(told.len() == 1 && told[0].contains("provider is down") && told[0].contains("503"), "{told:?}");
    team.shared_dir().write("fixed", "");
    team.wait_for_state("T1", "submitted");
    wait_until("the notice is gone", || team.notices().is_empty());
    assert!(!team.outcomes().contains(&"failed".to_owned()));
}

#[test]
fn a_limit_that_names_no_time_is_tried_again_at_a_long_interval() {
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", "echo 'Usage limit reached'; exit 1")]);
    team.run_until_idle().prints("reached its usage limit, until ");
    let pause = &team.json(&["status"])["paused"][0];
    assert_eq!(time(&pause["until"]).duration_since(time(&pause["since"])).as_mins(), 30);
}

#[test]
fn an_empty_balance_is_not_waited_out() {
    let script = "echo 'API Error: 429 余额不足或无可用资源包,请充值。请在 1 秒后重试'; exit 1";
    let team = ScriptedTeam::of(&["T1 web", "T2 web"], IMPATIENT, &[role("web", script)]);
    team.run_until_idle().prints("web paused: sh is out of credit");
    assert_eq!(team.outcomes(), ["shut_out"]);
    assert_eq!(team.notices().len(), 1);
}

#[test]
fn a_card_names_the_cause_of_a_pause() {
    let team =
        ScriptedTeam::of(&["T1 web"], IMPATIENT, &[role("web", "echo 'API Error: 429 余额不足'; exit 1")]);
    let _supervisor = team.start_supervisor();
    team.wait_for_outcomes(&["shut_out"]);
    ControlRoom::start(&team, (80, 24), &[]).shows("paused: no credit");
}

#[test]
fn a_failure_that_only_mentions_a_limit_uses_a_try() {
    let script = "echo 'The rate limit gives status 429'; echo 'FAILED: API Error: 500' >&2; exit 1";
    let team = ScriptedTeam::of(&["T1 web"], IMPATIENT, &[role("web", script)]);
    team.run_until_idle();
    assert_eq!((team.outcomes(), team.states()), (vec!["failed".to_owned()], vec!["blocked".to_owned()]));
}

#[test]
fn a_task_whose_own_requests_fail_starves_no_other_and_is_blocked_in_the_end() {
    let script = format!("if [ $HELMROOM_TASK = T1 ]; then {}; fi; {WORK}", refuse("outage", None));
    let tasks = ["T1 web", "T2 web", "T3 web"];
    let team = ScriptedTeam::of(&tasks, IMPATIENT, &[role("web", &script)]);
    team.run_until_idle();
    assert_eq!(team.states(), ["blocked", "submitted", "submitted"]);
    team.run(&["show", "T1"]).prints("only this task keeps meeting the error");
}

#[test]
fn claude_codes_limits_are_shown_and_its_rejection_outranks_its_words() {
    let limits = |status: &str, used: f64| {
        format!(
            r#"echo '{{"type":"rate_limit_event","rate_limit_info":{{"status":"{status}","overageStatus":"rejected","resetsAt":'$RESET',"rateLimitType":"five_hour","unifiedWindows":{{"five_hour":{{"utilization":{used},"resetsAt":'$RESET'}},"seven_day":{{"utilization":0.2,"resetsAt":'$RESET'}}}}}}}}'"#
        )
    };
    let refused = r#"echo '{"type":"result","subtype":"success","is_error":true,"api_error_status":429,"result":"No"}'; exit 1"#;
    let script = format!(
        "RESET=$(($(date +%s) + 7200)); if [ $HELMROOM_TASK = T1 ]; then {}; {WORK}; cat $SHARED/transcript; else {}; {refused}; fi",
        limits("allowed", 0.61),
        limits("rejected", 1.0)
    );
    let team = team_with("claude", &script);
    start(&team, &["run", "--until-idle"]).finish().succeeds();
    team.run(&["status"]).prints("claude 61% until ");
    assert_eq!(column(&team.json(&["status"])["limits"], "window"), ["5h", "7d"]);
    team.run(&["show", "T1"]).prints("by Claude Code (big)");

    team.pm(&["add", "More", "--owner", "web"]);
    start(&team, &["run", "--until-idle"])
        .finish()
        .succeeds()
        .prints("Claude Code reached its usage limit, until ");
    team.run(&["status"]).prints("claude 100% until ");
}

#[test]
fn codexs_limit_resets_when_its_session_file_says() {
    let script = r#"
        day=$HOME/.codex/sessions/2026/01/01; mkdir -p $day
        echo '{"type":"event_msg","payload":{"type":"token_count","rate_limits":{"primary":{"used_percent":100.0,"window_minutes":300,"resets_at":'$(($(date +%s) + 7200))'}}}}' > $day/rollout-1-abc.jsonl
        echo '{"type":"thread.started","thread_id":"abc"}'
        echo '{"type":"turn.failed","error":{"message":"You have hit your usage limit. Try again later."}}'
        exit 1"#;
    let team = team_with("codex", script);
    start(&team, &["run", "--until-idle"]).finish().succeeds();
    let status = team.json(&["status"]);
    assert_eq!(status["limits"][0]["window"], "5h", "{status}");
    assert_eq!(status["paused"][0]["until"], status["limits"][0]["resets_at"]);
}
