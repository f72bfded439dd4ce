//! `work_ahead`: tasks that start on work which is not merged yet.

use serde_json::json;

use super::{ScriptedTeam, role};
use crate::harness::column;

/// Runs the task's own script from `$SHARED`, and counts its starts there.
const AGENT: &str = "mkdir -p web; echo >> $SHARED/ran-$HELMROOM_TASK; . $SHARED/$HELMROOM_TASK.sh";

fn team(tasks: &[&str], settings: &str, scripts: &[&str]) -> ScriptedTeam {
    let team = ScriptedTeam::of(tasks, &format!("work_ahead: true\n{settings}"), &[role("web", AGENT)]);
    for (number, script) in (1..).zip(scripts) {
        team.shared_dir().write(&format!("T{number}.sh"), script);
    }
    team
}

fn chain(settings: &str) -> ScriptedTeam {
    let scripts = ["echo one > web/1", "cat web/1 > web/2", "cat web/2 > web/3"];
    team(&["T1 web", "T2 web; Depends on: T1", "T3 web; Depends on: T2"], settings, &scripts)
}

fn files(team: &ScriptedTeam, task: &str) -> Vec<String> {
    column(&team.json(&["diff", task])["files"], "path")
}

fn starts(team: &ScriptedTeam, task: &str) -> usize {
    team.shared_dir().read(&format!("ran-{task}")).len()
}

fn land(team: &ScriptedTeam, tasks: &[&str]) {
    for task in tasks {
        team.pm(&["approve", task]);
    }
    team.pm(&["merge"]);
}

#[test]
fn a_chain_is_built_unattended_reviewed_link_by_link_and_merged_only_in_order() {
    let team = chain("check: 'true'");
    team.run_until_idle();
    assert_eq!((team.states(), files(&team, "T3")), (vec!["submitted".into(); 3], vec!["web/3".into()]));
    assert_eq!(team.json(&["show", "T3"])["evidence"]["stands_on"], json!(["T1", "T2"]));
    team.run(&["show", "T3"]).prints("stands on T1, T2");
    team.run(&["check"]).succeeds();
    team.run_as("pm", &["try", "T3", "--", "cat", "web/1", "web/3"]).succeeds().prints("one\none");

    team.pm(&["approve", "T3"]);
    team.run_as("pm", &["merge"]).exits(1);
    land(&team, &["T1", "T2"]);
    assert_eq!((team.states(), team.read("web/3")), (vec!["done".into(); 3], "one\n".into()));
    team.run(&["check"]).succeeds();
    team.pm(&["rollback", "T3"]);
    assert!(team.path("web/2").exists() && !team.path("web/3").exists());
    assert_eq!(files(&team, "T3"), ["web/3"]);
}

#[test]
fn without_the_setting_a_task_waits_until_its_dependency_is_merged() {
    let team = chain("");
    team.edit("helmroom.yaml", "work_ahead: true", "");
    team.commit_all("Wait for merges");
    team.run_until_idle();
    assert_eq!(team.states(), ["submitted", "ready", "ready"]);
}

#[test]
fn work_above_a_rejection_is_carried_over_and_checked_again_without_its_agent() {
    let team = chain("check: 'true'");
    team.run_until_idle();
    team.shared_dir().write("T1.sh", "rm web/1; echo new > web/0");
    team.pm(&["reject", "T1", "-m", "Another name"]);
    team.run(&["show", "T3"]).prints("waits for the new version of T1");
    team.run_until_idle();
    assert_eq!(team.states(), ["submitted"; 3]);
    assert_eq!(["T1", "T2", "T3"].map(|task| starts(&team, task)), [2, 1, 1]);
    assert_eq!(team.json(&["runs", "T3"])["runs"][1]["check_only"], true);
    assert_eq!(
        team.git(&["ls-tree", "--name-only", "task/T3", "web/"]).lines().collect::<Vec<_>>(),
        ["web/0", "web/2", "web/3"]
    );
    let evidence = team.json(&["show", "T3"])["evidence"].clone();
    assert_eq!((&evidence["check"]["passed"], &evidence["warnings"]), (&json!(true), &json!([])));
    land(&team, &["T1", "T2", "T3"]);
    assert!(team.path("web/3").exists() && !team.path("web/1").exists());
}

#[test]
fn a_conflict_with_the_new_version_goes_to_the_agent_and_no_marker_reaches_review() {
    let scripts = ["echo one > web/a", "echo two > web/a; echo mine > web/b"];
    let team = team(&["T1 web", "T2 web; Depends on: T1"], "", &scripts);
    team.run_until_idle();
    team.shared_dir().write("T1.sh", "echo uno > web/a");
    team.shared_dir().write(
        "T2.sh",
        "[ -e $SHARED/looked ] && echo dos > web/a; cp web/a $SHARED/looked; echo x >> web/c",
    );
    team.pm(&["reject", "T1", "-m", "In Spanish"]);
    team.run_until_idle();
    assert!(team.shared_dir().read("brief-web").contains("conflicts with it in web/a"));
    team.run(&["runs", "T2"]).prints("conflicts are left in web/a");
    land(&team, &["T1", "T2"]);
    assert_eq!([team.read("web/a"), team.read("web/b")], ["dos\n", "mine\n"]);
}

#[test]
fn a_task_that_shares_files_starts_on_top_and_loses_a_base_that_is_cancelled() {
    let tasks = ["T1 web; Files: web/", "T2 web; Files: web/", "T3 web; Files: web/"];
    let team = team(
        &tasks,
        "",
        &["echo one > web/1", "echo two > web/2", "ls web > $SHARED/saw; echo three > web/3"],
    );
    team.run_until_idle();
    assert_eq!(team.shared_dir().read("saw"), "1\n2\n");
    let inbox = team.json(&["inbox"]);
    assert_eq!([0, 1, 2].map(|at| inbox["items"][at]["unblocks"].as_u64()), [2, 1, 0].map(Some));
    team.pm(&["approve", "T3"]);
    team.run_as("pm", &["merge"]).exits(1).complains("stands on T1, T2");
    team.pm(&["set", "T1", "cancelled"]);
    team.run_until_idle();
    assert_eq!(team.git(&["ls-tree", "--name-only", "task/T2", "web/"]).trim(), "web/2");
    land(&team, &["T2"]);
    assert_eq!(team.states(), ["cancelled", "done", "done"]);
    assert!(team.git(&["log", "--format=%s", "--", "web/1"]).trim().is_empty());
}

#[test]
fn dependencies_that_conflict_with_each_other_hold_the_task_and_use_no_try() {
    let tasks = ["T1 web", "T2 web", "T3 web; Depends on: T1, T2"];
    let team = team(&tasks, "", &["echo one > web/a", "echo two > web/a", "true"]);
    team.run_until_idle().prints("T2, which conflicts with main, T1 in web/a");
    assert_eq!(team.outcomes(), ["delivered"; 2]);
}

#[test]
fn the_target_that_somebody_merged_into_the_branch_is_no_part_of_its_review() {
    let team = chain("");
    team.run_until_idle();
    team.commit_file("other.txt", "the PM's\n", "Other work");
    let worktree = team.json(&["runs", "T2"])["runs"][0]["worktree"].as_str().unwrap().to_owned();
    team.git(&["-C", &worktree, "merge", "--quiet", "--no-edit", "main"]);
    assert_eq!(files(&team, "T2"), ["web/2"]);
    land(&team, &["T1", "T2"]);
    assert_eq!(team.states()[..2], ["done"; 2]);
}

#[test]
fn a_split_tasks_work_passes_to_its_parts_each_file_to_one() {
    let parts = json!({"tasks": [
        {"key": "a", "title": "First", "criteria": ["It works"], "files": ["web/a"]},
        {"key": "b", "title": "Second", "criteria": ["It works"], "files": ["web/b"]}]});
    let whole =
        format!("for f in a b other; do echo begun > web/$f; done; echo '{parts}' | helmroom split T1");
    let team = team(&["T1 web"], "", &[&whole, "echo more >> web/a", "echo more >> web/b"]);
    team.run_until_idle();
    team.pm(&["accept", "T1"]);
    team.run_until_idle();
    assert_eq!([files(&team, "T2"), files(&team, "T3")], [vec!["web/a", "web/other"], vec!["web/b"]]);
    land(&team, &["T2", "T3"]);
    assert_eq!([team.read("web/b"), team.read("web/other")], ["begun\nmore\n", "begun\n"]);
}

#[test]
fn a_check_that_the_work_below_has_changed_gets_no_plain_tick() {
    let team = team(
        &["T1 web", "T2 web; Depends on: T1"],
        "check: sh web/check.sh",
        &["echo 'exit 0' > web/check.sh", "echo two > web/2"],
    );
    team.commit_file("web/check.sh", "test ! -e web/2\n", "Add a check");
    team.run_until_idle();
    team.run(&["show", "T2"]).prints("! check passes, but the work below changes the check");
}

#[test]
fn a_change_to_a_file_that_the_new_base_lacks_brings_none_of_the_old_file_along() {
    let scripts = ["echo rejected > web/a; printf 'x\\0' > web/b", "echo mine | tee -a web/a web/b > web/c"];
    let team = team(&["T1 web", "T2 web; Depends on: T1"], "recovery: {max_retries: 0}", &scripts);
    team.run_until_idle();
    team.shared_dir().write("T1.sh", "echo new > web/new");
    team.shared_dir().write("T2.sh", "cat web/a web/b > $SHARED/saw; helmroom submit T2 -m Fine");
    team.pm(&["reject", "T1", "-m", "Again", "--fresh"]);
    team.run_until_idle();
    assert_eq!(team.states(), ["submitted", "blocked"]);
    team.run(&["runs", "T2"]).prints("conflicts are left in web/a, web/b");
    let saw = team.shared_dir().read("saw");
    assert!(
        saw.contains("=======\nrejected\nmine\n>>>>>>>") && saw.contains("=======\ngit cat-file"),
        "{saw}"
    );

    team.shared_dir().write("T2.sh", "echo mine > web/a; rm web/b");
    team.pm(&["retry", "T2"]);
    team.run_until_idle();
    land(&team, &["T1", "T2"]);
    assert_eq!([team.read("web/a"), team.read("web/c")], ["mine\n"; 2]);
}
