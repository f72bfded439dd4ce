//! Failures, retries, escalation and crashes.

use super::{PAUSE, ScriptedTeam, WORK, role};
use crate::harness::wait_until;

fn fault(kind: &str) -> String {
    format!(r#"echo '{{"type":"fault","kind":"{kind}","message":"said the provider"}}'; sleep 60"#)
}

#[test]
fn a_failure_is_retried_with_its_errors_and_then_blocked_while_others_go_on() {
    let failing = "echo x >> $SHARED/tries; echo \"error $(wc -l < $SHARED/tries)\" >&2; exit 1";
    let team = ScriptedTeam::of(
        &["T1 web", "T2 api"],
        "recovery: {max_retries: 2}",
        &[role("web", failing), role("api", WORK)],
    );
    team.run_until_idle().prints("blocked: it failed 3 times");
    assert_eq!(
        (team.states(), team.wait_for_file("tries")),
        (["blocked", "submitted"].map(String::from).into(), "x\nx\nx\n".into())
    );
    let brief = team.wait_for_file("brief-web");
    assert!(brief.contains("error 1") && brief.contains("error 2"), "{brief}");
    team.run(&["show", "T1"]).prints("What was tried").prints("error 3");
    assert_eq!(team.task("T1")["verified"], true);
    assert!(team.git(&["log", "-1", "--grep=^Escalate"]).contains("Helmroom-Role: supervisor"));
    team.run(&["brief", "pm"]).prints("T1 is escalated");

    team.pm(&["retry", "T1", "-m", "Try the other way", "--owner", "api"]);
    team.run_until_idle();
    assert!(
        team.task("T1")["state"] == "submitted"
            && team.wait_for_file("brief-api").contains("Try the other way")
    );
}

#[test]
fn a_retry_of_a_task_without_commits_sees_what_the_pm_has_committed_since() {
    let script = format!("test -e tools/key || exit 1; {WORK}");
    let team = ScriptedTeam::of(&["T1 web"], "recovery: {max_retries: 0}", &[role("web", &script)]);
    team.run_until_idle();
    assert_eq!(team.states(), ["blocked"]);
    team.commit_file("tools/key", "", "Add what the agent needs");
    team.pm(&["retry", "T1"]);
    team.run_until_idle();
    assert_eq!(team.states(), ["submitted"]);
    team.run(&["diff", "T1"]).prints("web/").omits("tools/key");
}

#[test]
fn the_pms_unsaved_files_are_neither_in_a_runs_review_nor_in_its_next_brief() {
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", WORK)]);
    team.run_until_idle();
    team.write("web/my notes.txt", "private\n");
    team.run(&["diff", "T1"]).prints("web/").omits("my notes");
    team.pm(&["reject", "T1", "-m", "Again"]);
    team.run(&["brief", "web", "T1"]).prints("What earlier tries left").omits("my notes");
}

#[test]
fn a_long_error_is_one_line_on_the_board_and_whole_everywhere_else() {
    let check =
        "check: 'test -e web/T1 || exit 0; for n in $(seq 30); do echo \"fault number $n.\"; done; false'";
    let team = ScriptedTeam::of(
        &["T1 web"],
        &format!("{check}\nrecovery: {{max_retries: 1}}"),
        &[role("web", WORK)],
    );
    team.run_until_idle();
    let shown = team.json(&["show", "T1"]);
    let entry = shown["history"][0]["text"].as_str().unwrap();
    assert!(entry.contains("it failed 2 times") && !entry.contains('\n') && entry.len() < 200, "{entry}");
    assert!(!team.read(super::BOARD).contains("fault number 30."));
    let places = [shown["failure"].to_string(), team.runs().to_string(), team.wait_for_file("brief-web")];
    for text in places {
        assert!(text.contains("fault number 1.") && text.contains("fault number 30."), "{text}");
    }
    team.run(&["show", "T1"]).prints("fault number 1.").prints("fault number 30.");
    team.run(&["runs", "T1", "--log"]).prints("fault number 30.");
}

#[test]
fn git_and_the_check_decide_whatever_the_agent_says() {
    let roles = [
        role("idle", "echo All done; helmroom submit T1"),
        role("web", WORK),
        role("thief", "mkdir -p web; echo x > web/x"),
    ];
    let settings = "sandbox: none\nrecovery: {max_retries: 0}\ncheck: test -e web/T2 || exit 0; echo 2 tests failed; exit 1";
    let team = ScriptedTeam::of(&["T1 idle", "T2 web", "T3 thief"], settings, &roles);
    team.run_until_idle();
    assert_eq!(team.states(), ["blocked"; 3]);
    team.run(&["show", "T1"]).prints("without changing anything");
    team.run(&["show", "T2"]).prints("2 tests failed");
    team.run(&["show", "T3"]).prints("thief changed web/x");
}

#[test]
fn without_escalation_a_task_that_is_out_of_tries_only_waits() {
    let team = ScriptedTeam::of(
        &["T1 web"],
        "recovery: {max_retries: 0, escalate_on_failure: false}",
        &[role("web", "exit 1")],
    );
    team.run_until_idle().prints("T1  it failed 1 time");
    assert_eq!(team.states(), ["in_progress"]);
}

#[test]
fn a_full_context_is_relayed_and_a_rate_limit_backs_off_without_using_a_try() {
    let (full, limit) = (fault("context_full"), fault("rate_limit"));
    let script = format!(
        "echo x >> $SHARED/n; {WORK}; case $(wc -l < $SHARED/n) in 1) {limit};; 2) echo Half way; {full};; esac"
    );
    let team =
        ScriptedTeam::of(&["T1 web"], "recovery: {max_retries: 0, backoff: 100ms}", &[role("web", &script)]);
    team.run_until_idle();
    assert_eq!(team.outcomes(), ["rate_limited", "context_full", "delivered"]);
    assert!(team.wait_for_file("brief-web").contains("Half way"));
    team.run(&["diff", "T1"]).prints("+done\n+done\n+done");
}

#[test]
fn a_bad_login_pauses_the_role_with_one_notice_until_the_pm_resumes() {
    let script = format!("if [ -e $SHARED/fixed ]; then {WORK}; else {}; fi", fault("login"));
    let team = ScriptedTeam::of(
        &["T1 web", "T2 web", "T3 api"],
        "recovery: {max_retries: 0}",
        &[role("web", &script), role("api", WORK)],
    );
    let _supervisor = team.start_supervisor();
    team.wait_for_state("T3", "submitted");
    wait_until("the pause", || team.run(&["list"]).stdout.matches("web is paused").count() == 2);
    assert_eq!(team.run(&["brief", "pm"]).stdout.matches("said the provider").count(), 1);
    team.shared_dir().write("fixed", "");
    team.pm(&["resume"]);
    team.wait_for_state("T1", "submitted");
    team.wait_for_state("T2", "submitted");
}

#[test]
fn after_a_crash_the_task_goes_on_once_from_its_work() {
    let script = format!("{WORK}; exec 9> $SHARED/lock; flock -n 9 || echo > $SHARED/twice; {PAUSE}");
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", &script)]);
    let supervisor = team.start_supervisor();
    team.wait_for_file("started-T1");
    team.run_as("pm", &["run"]).exits(3).complains("running already");
    supervisor.kill();
    let _supervisor = team.start_supervisor();
    team.wait_for_outcomes(&["lost", "running"]);
    team.shared_dir().write("go", "");
    team.wait_for_state("T1", "submitted");
    team.run(&["diff", "T1"]).prints("+done\n+done");
    assert!(!team.shared_dir().path("twice").exists());
}
