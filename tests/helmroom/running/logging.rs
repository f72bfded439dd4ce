//! The log records runs and failures, and holds no secret.

use super::{Role, ScriptedTeam, WORK, role};
use crate::harness::TestProject;

const LOG: &str = ".git/helmroom/helmroom.log";
const CONFIGURED_SECRET: &str = "violet-walrus-4711";
const INHERITED_SECRET: &str = "amber-heron-0815";

/// Asserts that one line of the log holds all of the parts.
#[track_caller]
fn assert_logged(project: &TestProject, parts: &[&str]) {
    let log = project.read(LOG);
    let line = log.lines().find(|line| parts.iter().all(|part| line.contains(part)));
    assert!(line.is_some(), "no line with {parts:?} in:\n{log}");
}

fn run_at_level(team: &ScriptedTeam, level: &str) {
    let variables = [("HELMROOM_LOG", level), ("SHOP_PASSWORD", INHERITED_SECRET)];
    team.run_with(&variables, &["--as", "pm", "run", "--until-idle"]).succeeds();
}

#[test]
fn a_run_and_its_check_log_their_starts_and_ends() {
    let team = ScriptedTeam::of(&["T1 web"], "check: 'true'", &[role("web", WORK)]);
    team.run_until_idle();
    let run =
        format!("id={} role=web task=T1 duty=implementer program=", team.runs()[0]["id"].as_str().unwrap());
    assert_logged(&team, &["INFO", "run started", &run]);
    assert_logged(&team, &["INFO", "run ended", &run, "outcome=delivered"]);
    for command in ["role=web task=T1 access=role program=sh", "role=web task=T1 access=check"] {
        assert_logged(&team, &["command started", command]);
        assert_logged(&team, &["command ended", command, "outcome=exited status=0"]);
    }
    let log = team.read(LOG);
    assert!(log.lines().all(|line| line.contains(" INFO ")), "{log}");
}

#[test]
fn no_secret_output_or_brief_reaches_the_log_at_any_level() {
    let script = format!(
        "echo \"$SHOP_TOKEN $SHOP_PASSWORD\" | tee $SHARED/seen; echo \"printed $SHOP_TOKEN $SHOP_PASSWORD\" >&2
         [ -e $SHARED/failed ] || {{ touch $SHARED/failed; exit 3; }}; {WORK}"
    );
    let settings = format!("env: {{SHOP_TOKEN: {CONFIGURED_SECRET}}}, sandbox: {{env: [SHOP_*]}}");
    let team = ScriptedTeam::of(
        &["T1 web; Notes: sell zithers"],
        "",
        &[Role { name: "web", settings: &settings, script: &script }],
    );
    run_at_level(&team, "trace");
    assert_eq!(team.wait_for_file("seen"), format!("{CONFIGURED_SECRET} {INHERITED_SECRET}\n"));
    assert!(team.shared_dir().read("brief-web").contains("zithers"));
    assert_logged(&team, &["run started", "role=web task=T1"]);
    assert_logged(&team, &["WARN", "run ended", "outcome=failed", "ended with status 3"]);
    assert_logged(&team, &["run ended", "outcome=delivered"]);
    let log = team.read(LOG);
    for text in [CONFIGURED_SECRET, INHERITED_SECRET, "printed", "zithers"] {
        assert!(!log.contains(text), "{text} is in:\n{log}");
    }
}

#[test]
fn the_level_off_writes_no_log_and_debug_adds_refusals() {
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", WORK)]);
    run_at_level(&team, "off");
    assert_eq!(team.outcomes(), ["delivered"]);
    let refused = ["--as", "web", "approve", "T1"];
    team.run(&refused).exits(3);
    assert!(!team.path(LOG).exists());
    team.run_with(&[("HELMROOM_LOG", "debug")], &refused).exits(3);
    assert_logged(&team, &["DEBUG", "approve was not done"]);
}

#[test]
fn commands_that_only_read_create_no_log() {
    let team = TestProject::team();
    for command in [&["list"][..], &["status"], &["show", "T102"], &["log"], &["runs"], &["cost"]] {
        team.run(command).succeeds();
        assert!(!team.path(LOG).exists(), "{command:?} logged:\n{}", team.read(LOG));
    }
}

#[test]
fn exec_is_logged_without_its_arguments_and_the_keeper_logs_its_own_failure() {
    let team = ScriptedTeam::of(&["T1 web"], "sandbox: none", &[role("web", WORK)]);
    team.run_as("pm", &["exec", "web", "--task", "T1", "--", "sh", "-c", "exit 7 # a prompt"]).exits(7);
    assert_logged(&team, &["command started", "role=web task=T1", "program=sh"]);
    assert_logged(&team, &["command ended", "role=web task=T1", "program=sh", "status=7"]);
    assert!(!team.read(LOG).contains("a prompt"));

    team.run_as("pm", &["exec", "web", "--", "no-such-program"]).exits(127);
    assert_logged(&team, &["WARN", "cannot use no-such-program"]);
}

#[test]
fn the_proxy_logs_a_request_that_it_cannot_read() {
    let team = ScriptedTeam::of(&["T1 web"], "sandbox: {engine: bwrap, network: []}", &[role("web", WORK)]);
    // The command stays alive, since the proxy ends with it.
    let garbage = r#"exec 3<>/dev/tcp/127.0.0.1/${HTTP_PROXY##*:}; printf 'not http\r\n' >&3; cat <&3; exec 3>&-; sleep 600"#;
    let _running = team.spawn(&["--as", "pm", "exec", "web", "--", "bash", "-c", garbage]);
    crate::harness::wait_until("the failure is logged", || {
        std::fs::read_to_string(team.path(LOG))
            .is_ok_and(|log| log.contains("proxy failed a request: 400 Bad Request"))
    });
}
