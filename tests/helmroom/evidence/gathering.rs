//! Whether the new tests test anything, as the command and the supervisor find out.

use serde_json::{Value, json};

use super::by_hand::{ADDS, CHECK, TEST_OF_SUM, calculator, commit, evidence, project};
use crate::harness::{TestProject, wait_until};
use crate::running::{Role, ScriptedTeam, role};

/// This agent adds a file, and a test that needs it.
const WORK_WITH_TEST: &str = "mkdir -p web/tests; echo done > web/$HELMROOM_TASK; \
                              echo \"[ -e web/$HELMROOM_TASK ]\" > web/tests/$HELMROOM_TASK.sh";
const PASS: &str = r#"echo '{"verdict": "pass", "criteria": []}' | helmroom verdict $HELMROOM_TASK"#;

fn trial(evidence: &Value) -> Value {
    json!([evidence["fails_without"], evidence["unknown_because"]])
}

fn gather(project: &TestProject) -> Value {
    let gathered = project.pm(&["--json", "evidence", "T1"]).json()["evidence"].clone();
    assert_eq!(gathered, evidence(project));
    trial(&gathered)
}

/// Returns a team whose check pauses where the test of T1 is there without its work.
fn team(tasks: &[&str], more: Vec<Role>) -> ScriptedTeam {
    let roles: Vec<Role> = [role("web", WORK_WITH_TEST)].into_iter().chain(more).collect();
    let team = ScriptedTeam::of(tasks, "check: sh check.sh\nmax_parallel: 1", &roles);
    let shared = team.shared_dir().root.display().to_string();
    let check = format!(
        "if [ -e web/tests/T1.sh ] && [ ! -e web/T1 ]; then
           echo >> '{shared}/trying'; until [ -e '{shared}/go' ]; do sleep 0.05; done
         fi
         for test in web/tests/*.sh; do [ ! -e \"$test\" ] || sh \"$test\" || exit 1; done\n"
    );
    team.commit_file("check.sh", &check, "Add the check");
    team
}

#[test]
fn a_test_that_needs_the_change_fails_without_it_until_a_new_commit_makes_that_stale() {
    let project = calculator();
    let tip = commit(&project, &[("src/sum.sh", ADDS), ("tests/sum.sh", TEST_OF_SUM)]);
    let head = project.head();
    assert_eq!(gather(&project), json!([true, null]));
    project.run(&["show", "T1"]).prints("✓ check: sh check.sh").prints("✓ its 1 new test fails without it");
    assert_eq!(
        [project.head(), project.git(&["rev-parse", "task/T1"]), project.status()],
        [head, tip, String::new()]
    );
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);

    commit(&project, &[("src/sum.sh", "echo 0\n")]);
    let stale = evidence(&project);
    assert_eq!(
        (trial(&stale), &stale["stale"], &stale["check"]),
        (json!([null, "stale"]), &json!(true), &Value::Null)
    );
    project.run(&["show", "T1"]).prints("! stale").omits("✓");
    project.pm(&["evidence", "T1"]).prints("✗ check fails").omits("✓").omits("stale");
}

#[test]
fn a_test_that_passes_anyway_is_told_from_a_target_that_fails_anyway() {
    let project = calculator();
    commit(&project, &[("src/sum.sh", ADDS), ("tests/sum.sh", "[ -e src/sum.sh ]\n")]);
    assert_eq!(gather(&project), json!([false, null]));
    project.run(&["show", "T1"]).prints("! its 1 new test passes without it too");

    project.commit_file("tests/broken.sh", "echo out of order; false\n", "Break the target");
    assert_eq!(gather(&project), json!([null, "target_fails"]));
    assert_eq!(evidence(&project)["output_without"], "out of order");
}

#[test]
fn where_it_cannot_be_told_the_evidence_says_why() {
    let inline = "pub fn one() -> u8 { 1 }\n#[cfg(test)]\nmod tests {\n#[test]\nfn is_one() { assert!(one() == 1); }\n}\n";
    for (check, files, why) in [
        ("sh check.sh", &[("src/sum.sh", ADDS)][..], "no_tests"),
        ("", &[("tests/sum.sh", TEST_OF_SUM)], "no_check"),
        ("sh check.sh", &[("src/lib.rs", inline)], "inline_tests"),
        ("sh check.sh", &[("src/lib.rs", inline), ("tests/more.sh", "true\n")], "inline_tests"),
    ] {
        let project = project(check, &[("check.sh", CHECK), ("tests/first.sh", "true\n")]);
        commit(&project, files);
        assert_eq!(gather(&project), json!([null, why]));
    }
}

#[test]
fn work_that_was_committed_on_the_target_is_tried_on_the_commit_before_it() {
    let project = calculator();
    project.git(&["switch", "--quiet", "main"]);
    project.commit_file("src/sum.sh", ADDS, "T1: add up");
    project.commit_file("tests/sum.sh", TEST_OF_SUM, "T1: test it");
    assert_eq!(gather(&project), json!([true, null]));
}

#[test]
fn gathering_takes_the_pm_an_accepted_check_a_running_team_and_some_work() {
    let project = calculator();
    project.git(&["switch", "--quiet", "main"]);
    project.run(&["evidence", "T1"]).exits(1).complains("has no commit");
    project.run(&["evidence", "T9"]).exits(1);
    commit(&project, &[("src/sum.sh", ADDS), ("tests/sum.sh", TEST_OF_SUM)]);
    project.run_as("web", &["evidence", "T1"]).exits(3);
    project.write("helmroom.yaml", "check: exit 1\n");
    project.run(&["evidence", "T1"]).exits(3).complains("have changed since you accepted them");
    project.write("helmroom.yaml", "check: sh check.sh\n");
    project.pm(&["stop"]);
    project.run(&["evidence", "T1"]).exits(4);
    assert_eq!(trial(&evidence(&project)), json!([null, "not_gathered"]));
}

#[test]
fn a_setup_that_fails_is_an_error_and_no_failing_test() {
    let project = project("sh check.sh\nsetup: echo no network; false", &[("check.sh", CHECK)]);
    commit(&project, &[("tests/sum.sh", TEST_OF_SUM)]);
    project.run(&["evidence", "T1"]).exits(1).complains("no network");
    assert_eq!(trial(&evidence(&project)), json!([null, "error"]));
}

#[test]
fn the_supervisor_gathers_before_the_verifier_starts_and_holds_up_no_other_run() {
    let verifier = Role { name: "checker", settings: "duty: verifier", script: PASS };
    let team = team(&["T1 web", "T2 web"], vec![verifier]);
    let supervisor = team.spawn(&["--as", "pm", "run", "--until-idle"]);
    team.wait_for_file("trying");
    team.wait_for_state("T2", "submitted");
    assert_eq!(
        (&team.task("T1")["state"], &evidence(&team)["gathering"]),
        (&json!("submitted"), &json!(true))
    );
    team.run_as("pm", &["evidence", "T1"]).exits(3).complains("being gathered already");
    team.shared_dir().write("go", "");
    supervisor.finish().succeeds();

    assert_eq!(team.states(), ["in_review"; 2]);
    assert_eq!(team.outcomes(), ["delivered"; 4]);
    assert_eq!(trial(&evidence(&team)), json!([true, null]));
    assert!(team.shared_dir().read("brief-checker").contains("✓ its 1 new test fails without it"));
    team.run_until_idle();
    assert_eq!(team.shared_dir().read("trying"), "\n");
}

#[test]
fn a_stop_ends_the_gathering_with_no_result_and_it_starts_again_after_a_resume() {
    let team = team(&["T1 web"], Vec::new());
    let _supervisor = team.start_supervisor();
    team.wait_for_file("trying");
    team.pm(&["stop"]);
    wait_until("the gathering ends", || evidence(&team)["gathering"] == false);
    assert_eq!(trial(&evidence(&team)), json!([null, "not_gathered"]));
    team.shared_dir().write("go", "");
    team.pm(&["resume"]);
    wait_until("the evidence is there", || evidence(&team)["fails_without"] == true);
    assert_eq!(team.outcomes(), ["delivered"]);
}

#[test]
fn an_agent_can_neither_gather_nor_reach_the_stored_evidence() {
    let team = team(&["T1 web"], Vec::new());
    team.shared_dir().write("go", "");
    team.run_until_idle();
    let (before, folder) = (evidence(&team), team.path(".git/helmroom/evidence"));
    assert!(folder.read_dir().unwrap().count() > 0);
    let script = format!(
        "helmroom evidence T1; echo status $?; ls '{0}' || touch '{0}/a' || echo closed",
        folder.display()
    );
    team.run(&["exec", "web", "--task", "T1", "--", "sh", "-c", &script]).prints("status 3").prints("closed");
    assert_eq!(evidence(&team), before);
}
