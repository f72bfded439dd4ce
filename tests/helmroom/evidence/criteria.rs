//! The verifier's ticks, and criteria that name a command.

use serde_json::{Value, json};

use super::by_hand::{ADDS, calculator, commit, evidence, token};
use crate::harness::{TestProject, column};
use crate::running::{BOARD, Role, ScriptedTeam, WORK, role};

const SUM: &str = "Two and three make five. Run: `sh src/sum.sh 2 3 | grep 5`";

fn run_of(project: &TestProject, at: usize) -> Value {
    let run = &evidence(project)["criteria"][at]["run"];
    json!([run["allowed"], run["passed"], run["output"]])
}

/// Returns a team whose T1 has two boxes, neither ticked, and a verdict that both are met.
pub fn verified_team() -> ScriptedTeam {
    let verdict =
        r#"{"verdict": "pass", "criteria": [{"number": 1, "met": true}, {"number": 2, "met": true}]}"#;
    let script = format!("echo '{verdict}' | helmroom verdict T1");
    let verifier = Role { name: "checker", settings: "duty: verifier", script: &script };
    let task = "T1 web; Acceptance:\n  - [ ] The door is red\n  - [ ] The door shuts";
    let team = ScriptedTeam::of(&[task], "", &[role("web", WORK), verifier]);
    team.run_until_idle();
    team
}

#[test]
fn the_verifiers_ticks_are_bound_to_the_commit_and_leave_the_boards_boxes_alone() {
    let team = verified_team();
    assert_eq!(column(&evidence(&team)["criteria"], "state"), ["met", "met"]);
    assert_eq!(team.json(&["show", "T1"])["criteria"][0]["ticked"], false);
    team.edit(BOARD, "[ ] The door shuts", "[ ] The door locks");
    assert_eq!(column(&evidence(&team)["criteria"], "state"), ["met", "open"]);

    crate::processes::worktree(&team, "T1").commit_file("web/late", "late\n", "More");
    assert_eq!(column(&evidence(&team)["criteria"], "state"), ["open", "open"]);
    team.run(&["show", "T1"]).prints("! stale: the verdict is on an earlier commit");
}

#[test]
fn a_command_that_the_pm_wrote_is_run_on_the_tasks_commit_and_its_output_kept_without_secrets() {
    let project = calculator();
    commit(
        &project,
        &[("src/sum.sh", ADDS), ("notes", &format!("{}\n{}\n", "noise\n".repeat(5000), token()))],
    );
    project.pm(&["edit", "T1", "--criteria", SUM, "--criteria", "It is quiet. Run: `cat notes; false`"]);
    assert_eq!(run_of(&project, 0), json!([true, null, null]));
    project.pm(&["evidence", "T1"]).prints("✓ Two and three").prints("✗ It is quiet").omits(&token());
    assert_eq!(run_of(&project, 0), json!([true, true, "5"]));
    let output = run_of(&project, 1)[2].as_str().unwrap().to_owned();
    assert!(output.ends_with("noise\n[hidden]") && output.len() < 1000, "{output}");
    project.run(&["report", "T1"]).prints("its command failed").omits(&token());

    commit(&project, &[("notes", "")]);
    assert_eq!(
        (run_of(&project, 0), &evidence(&project)["stale"]),
        (json!([true, null, null]), &json!(true))
    );
}

#[test]
fn a_text_edited_by_hand_waits_for_a_yes_to_that_command_in_this_clone() {
    let project = calculator();
    commit(&project, &[("src/sum.sh", ADDS)]);
    project.pm(&["edit", "T1", "--criteria", SUM]);
    project.edit("TASKS.md", "grep 5", "cat");
    project.pm(&["edit", "T1", "--title", "Additions"]);
    project
        .pm(&["evidence", "T1"])
        .complains("--allow 'sh src/sum.sh 2 3 | cat'")
        .prints("waits for the PM's yes");
    project.run(&["evidence", "T1", "--allow", "sh src/sum.sh 2 3 | grep 5"]).exits(3);
    assert_eq!(run_of(&project, 0), json!([false, null, null]));
    project.pm(&["evidence", "T1", "--allow", "sh src/sum.sh 2 3 | cat"]);
    assert_eq!(run_of(&project, 0), json!([true, true, "5"]));

    let clone = project.beside("clone");
    project.git(&["clone", "--quiet", ".", clone.root.to_str().unwrap()]);
    clone.pm(&["evidence", "T1"]);
    assert_eq!(run_of(&clone, 0), json!([false, null, null]));
}

#[test]
fn the_supervisor_runs_the_pms_command_and_not_a_planners_even_once_its_draft_is_released() {
    let team = ScriptedTeam::of(
        &["T1 web"],
        "",
        &[role("web", WORK), Role { name: "planner", settings: "duty: planner", script: "" }],
    );
    let shared = team.shared_dir();
    let criterion = |file: &str| format!("It works. Run: `cat web/T? > '{}'`", shared.path(file).display());
    team.pm(&["add", "Mine", "--owner", "web", "--criteria", &criterion("mine")]);
    let task = json!({"key": "a", "title": "Theirs", "owner": "web", "criteria": [criterion("theirs")], "files": ["web/T3"]});
    shared.write("plan.json", &json!({"tasks": [task]}).to_string());
    team.run_as("planner", &["propose", "--file", shared.path("plan.json").to_str().unwrap()]).succeeds();
    team.pm(&["release"]);
    team.run(&["show", "T2"]).succeeds();
    team.run_until_idle();
    assert_eq!(team.states(), ["submitted"; 3]);
    assert_eq!((shared.read("mine").as_str(), shared.path("theirs").exists()), ("done\n", false));
}

#[test]
fn a_verdict_from_another_clone_counts_unless_its_author_may_give_none() {
    let team = verified_team();
    std::fs::remove_dir_all(team.path(".git/helmroom/evidence")).unwrap();
    assert_eq!(column(&evidence(&team)["criteria"], "state"), ["met", "met"]);
    team.save(BOARD, &team.read(BOARD).replace("checker", "web"));
    assert_eq!(column(&evidence(&team)["criteria"], "state"), ["open", "open"]);
}
