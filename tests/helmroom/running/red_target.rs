//! A `setup` or check that fails on the target too is no fault of a task's.

use super::{Role, ScriptedTeam, WORK, role};
use crate::harness::wait_until;

/// This check counts its runs on the target alone. It fails while the file `broken` is in the code, or `down` is
/// in the shared folder.
const CHECK: &str = "[ -n \"$HELMROOM_TASK\" ] || echo >> $SHARED/asked\n\
                     while [ -z \"$HELMROOM_TASK\" ] && [ -e $SHARED/hold ]; do sleep 0.05; done\n\
                     if [ -e web/broken ] || [ -e $SHARED/down ]; then echo 'FAIL: the shelf test'; exit 1; fi\n";

fn team_with(tasks: &[&str], settings: &str, check: &str, role_settings: &str, script: &str) -> ScriptedTeam {
    let script = format!("echo >> $SHARED/starts; {WORK}; {script}");
    let team = ScriptedTeam::of(tasks, settings, &[Role { settings: role_settings, ..role("web", &script) }]);
    let shared = team.shared_dir().root.display().to_string();
    team.commit_file("check.sh", &format!("SHARED='{shared}'\n{check}"), "Add a check");
    team
}

fn broken(tasks: &[&str], script: &str) -> ScriptedTeam {
    let team =
        team_with(tasks, "check: sh check.sh\nrecovery: {max_retries: 0}", CHECK, "instances: 3", script);
    team.commit_file("web/broken", "", "Break the check");
    team
}

fn mend(team: &ScriptedTeam) {
    team.git(&["rm", "--quiet", "web/broken"]);
    team.git(&["commit", "--quiet", "-m", "Mend the check"]);
}

#[test]
fn each_task_gets_one_run_and_is_only_checked_again_once_the_fix_is_merged() {
    let team = broken(&["T1 web", "T2 web", "T3 web"], "[ $HELMROOM_TASK != T2 ] || rm web/broken");
    team.run_until_idle().prints("T1  `sh check.sh` fails on the target too");
    team.pm(&["note", "T1", "-m", "Only the board changes"]);
    team.run_until_idle();
    assert_eq!(team.states(), ["in_progress", "submitted", "in_progress"]);
    assert_eq!((team.lines_in("starts"), team.lines_in("asked")), (3, 1));
    assert!(matches!(&team.notices()[..], [one] if one.contains("FAIL: the shelf test")));

    team.pm(&["approve", "T2"]);
    team.pm(&["merge"]);
    assert!(team.notices().is_empty());
    team.run_until_idle();
    assert_eq!(team.states(), ["submitted", "done", "submitted"]);
    assert_eq!((team.lines_in("starts"), team.tries_used()), (3, 0));
    team.run(&["diff", "T1"]).prints("web/T1").omits("broken");
}

#[test]
fn a_supervisor_that_is_killed_while_it_asks_the_target_starts_no_second_agent() {
    let team = broken(&["T1 web"], "");
    team.shared_dir().write("hold", "");
    let supervisor = team.start_supervisor();
    team.wait_for_file("asked");
    supervisor.kill();
    team.shared_dir().remove("hold");
    let _supervisor = team.start_supervisor();
    team.wait_for_outcomes(&["lost", "failed"]);
    mend(&team);
    team.wait_for_state("T1", "submitted");
    assert_eq!((team.lines_in("starts"), team.tries_used(), team.notices().len()), (1, 0, 0));
}

#[test]
fn a_branch_from_before_the_fix_gets_the_fix_and_its_own_fault_then_uses_a_try() {
    let wait = "until [ -e $SHARED/go ]; do sleep 0.05; done; [ $HELMROOM_TASK = T1 ] || touch web/wrong";
    let check = format!("{CHECK}test ! -e web/wrong");
    let settings = "check: sh check.sh\nrecovery: {max_retries: 0}";
    let team = team_with(&["T1 web", "T2 web"], settings, &check, "instances: 2", wait);
    team.commit_file("web/broken", "", "Break the check");
    let _supervisor = team.start_supervisor();
    wait_until("both have started", || team.lines_in("starts") == 2);
    mend(&team);
    team.shared_dir().write("go", "");
    team.wait_for_state("T1", "submitted");
    team.wait_for_state("T2", "blocked");
    assert_eq!((team.lines_in("starts"), team.tries_used(), team.notices().len()), (3, 1, 0));
}

#[test]
fn a_failing_setup_starts_no_agent_and_is_tried_again_when_its_notice_is_dismissed() {
    let team =
        team_with(&["T1 web", "T2 web"], "setup: sh check.sh\nrecovery: {max_retries: 0}", CHECK, "", "");
    team.shared_dir().write("down", "");
    team.run_until_idle();
    team.run_until_idle().prints("T2  `sh check.sh` fails on the target too");
    assert_eq!((team.states(), team.lines_in("asked")), (vec!["in_progress".into(), "ready".into()], 1));
    team.pm(&["resume"]);
    team.run_until_idle();
    assert_eq!((team.lines_in("starts"), team.lines_in("asked"), team.notices().len()), (0, 2, 1));

    team.shared_dir().remove("down");
    team.pm(&["resume"]);
    team.run_until_idle();
    assert_eq!(team.states(), ["submitted"; 2]);
    assert_eq!((team.tries_used(), team.notices().len()), (0, 0));
}

#[test]
fn a_setup_that_is_mended_in_the_code_runs_on_the_new_code() {
    let team = team_with(&["T1 web"], "setup: touch half-made; sh check.sh", CHECK, "", "");
    team.commit_file("web/broken", "", "Break the setup");
    team.run_until_idle();
    mend(&team);
    team.run_until_idle();
    assert_eq!(team.git(&["diff", "--name-only", "main...task/T1"]).trim(), "web/T1");
}

#[test]
fn a_roles_own_check_with_a_cause_outside_the_code_is_tried_again_by_itself() {
    let settings = "check: 'true'\nrecovery: {max_retries: 0, retry_target: 300ms}";
    let team = team_with(&["T1 web"], settings, CHECK, "check: sh check.sh", "");
    team.shared_dir().write("down", "");
    let _supervisor = team.start_supervisor();
    wait_until("a second look at the target", || team.lines_in("asked") > 1);
    assert_eq!(team.notices().len(), 1);
    team.shared_dir().remove("down");
    team.wait_for_state("T1", "submitted");
    assert_eq!((team.lines_in("starts"), team.notices().len()), (1, 0));
}

#[test]
fn a_project_without_tests_gets_its_retries_and_no_more() {
    let check = "ls web/test-* > /dev/null 2>&1 || { echo 'no tests ran in 0.01s'; exit 5; }";
    let learns =
        "grep -q 'no tests ran' $SHARED/brief-web && [ $HELMROOM_TASK = T1 ] && touch web/test-1; true";
    let team =
        team_with(&["T1 web", "T2 web"], "check: sh check.sh\nrecovery: {max_retries: 2}", check, "", learns);
    team.run_until_idle();
    assert_eq!(team.states(), ["submitted", "in_progress"]);
    assert_eq!(team.lines_in("starts"), 2 + 3);
}

#[test]
fn a_task_that_has_cured_the_targets_failure_is_retried_for_its_own() {
    let check = format!("{CHECK}test ! -e web/wrong || {{ echo 'FAIL: the loan test'; exit 1; }}");
    let script = "if [ -e web/broken ]; then mv web/broken web/wrong; else rm web/wrong; fi";
    let team = team_with(&["T1 web"], "check: sh check.sh", &check, "", script);
    team.commit_file("web/broken", "", "Break the check");
    team.run_until_idle();
    assert_eq!(team.outcomes(), ["failed", "delivered"]);
}

#[test]
fn an_approval_outlasts_a_red_target_and_lands_once_it_is_green() {
    let team = team_with(&["T1 web"], "check: sh check.sh\nmerge_after: 0s", CHECK, "", "");
    team.run_until_idle();
    team.pm(&["approve", "T1"]);
    team.commit_file("web/broken", "", "Break the check");
    team.run_as("pm", &["merge"]).exits(1).complains("fails on the target too");
    team.run_until_idle().prints("fails on the target too");
    assert_eq!(
        (team.states(), team.lines_in("asked"), team.notices().len()),
        (vec!["approved".into()], 1, 1)
    );
    let _supervisor = team.start_supervisor();
    wait_until("the merge waits", || team.run(&["list"]).stdout.contains("T1 waits"));
    mend(&team);
    team.wait_for_state("T1", "done");
    assert!(team.notices().is_empty());
}

#[test]
fn work_that_stands_on_another_tasks_gets_the_fix_through_a_new_base() {
    let settings = "check: sh check.sh\nwork_ahead: true\nrecovery: {max_retries: 0}";
    let team = team_with(
        &["T1 web", "T2 web; Depends on: T1"],
        settings,
        &format!("[ x$HELMROOM_TASK = xT1 ] && exit 0\n{CHECK}"),
        "",
        "",
    );
    team.commit_file("web/broken", "", "Break the check");
    team.run_until_idle().prints("T2  `sh check.sh` fails on the target too");
    mend(&team);
    team.run_until_idle();
    assert_eq!((team.states(), team.lines_in("starts")), (vec!["submitted".to_owned(); 2], 2));
    team.run(&["diff", "T2"]).prints("web/T2").omits("web/T1").omits("broken");
}
