//! Limits on tokens, money and time.

use super::{Role, ScriptedTeam, WORK, role};

/// This script reports 100 tokens that count, 5,000 cached ones that do not, and ten cents.
const SPEND: &str = r#"echo '{"type":"usage","input":60,"output":40,"cache_read":5000,"cost":0.1}'"#;

#[test]
fn cost_counts_by_role_and_task_and_marks_unreported_runs_as_unknown() {
    let team = ScriptedTeam::of(
        &["T1 web", "T2 web", "T3 api"],
        "",
        &[role("web", &format!("{SPEND}; {SPEND}; {WORK}")), role("api", WORK)],
    );
    team.run_until_idle();
    let cost = team.json(&["cost"]);
    let (api, web) = (&cost["roles"][0], &cost["roles"][1]);
    assert_eq!(
        [&web["tokens"], &web["cache_read"], &web["suggested_cap"], &cost["tasks"][0]["tokens"]],
        [400, 20_000, 300, 200]
    );
    assert!(api["tokens"].is_null() && cost["total"]["unreported_runs"] == 1);
    team.run(&["cost"]).prints("unknown").prints("$0.40");
}

#[test]
fn a_roles_cap_ends_the_run_and_a_raised_budget_lets_it_go_on() {
    let script = format!("{WORK}; {SPEND}; {SPEND}; [ -e $SHARED/go ] || sleep 60");
    let team = ScriptedTeam::of(
        &["T1 web"],
        "",
        &[Role { settings: "max_tokens_per_task: 150", ..role("web", &script) }],
    );
    team.run_until_idle().prints("max_tokens_per_task is 150");
    team.shared_dir().write("go", "");
    team.pm(&["retry", "T1"]);
    team.run_until_idle();
    assert_eq!((team.states(), team.outcomes()), (vec!["blocked".to_owned()], vec!["over_limit".to_owned()]));
    team.pm(&["retry", "T1", "--budget", "1k"]);
    team.run_until_idle();
    team.run(&["diff", "T1"]).prints("+done\n+done");
}

#[test]
fn the_hard_limit_counts_over_all_tries() {
    let team = ScriptedTeam::of(
        &["T1 web"],
        "recovery: {max_retries: 9, token_hard_limit: 250}",
        &[role("web", &format!("{SPEND}; exit 1"))],
    );
    team.run_until_idle().prints("300 tokens, and token_hard_limit is 250");
    assert_eq!(team.outcomes().len(), 3);
}

#[test]
fn a_daily_cap_ends_the_run_and_starts_no_other() {
    let team = ScriptedTeam::of(
        &["T1 web", "T2 web"],
        "recovery: {daily_cost: 0.15}",
        &[role("web", &format!("{SPEND}; {SPEND}; sleep 60"))],
    );
    team.run_until_idle().prints("T2  $0.20 was spent today");
    assert_eq!(team.states(), ["blocked", "ready"]);
}

#[test]
fn a_timeout_and_a_long_silence_escalate() {
    let talker = Role { settings: "timeout: 1s", ..role("web", "while echo busy; do sleep 0.1; done") };
    let team = ScriptedTeam::of(
        &["T1 web", "T2 api"],
        "",
        &[talker, Role { settings: "silence: 1s", ..role("api", "sleep 60") }],
    );
    team.run_until_idle().prints("timeout of 1s").prints("silent for 1s");
    assert_eq!(team.states(), ["blocked"; 2]);
}

#[test]
fn a_flood_of_output_leaves_a_bounded_log_with_its_end() {
    let script =
        format!("head -c 30000000 /dev/zero; yes $(printf %01000d 0) | head -n 9000; echo The end; {WORK}");
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", &script)]);
    team.run_until_idle();
    let folder = team.path(".git/helmroom/runs").join(team.runs()[0]["id"].as_str().unwrap());
    let size: u64 = folder.read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum();
    assert!(size < 5 << 20, "{size}");
    team.run(&["runs", "--log"]).prints("The end");
}
