//! Planners, verifiers, coordinators and integrators that somebody starts by hand.

mod briefs;
mod planning;
mod proposals;
mod stored_text;
mod tools;
mod verdicts;

use std::fs::File;

use serde_json::{Value, json};

use crate::harness::{CommandResult, PROGRAM, TestProject};

const ROLES: &str = "roles:\n- name: planner\n- name: qa\n  duty: verifier\n- name: coordinator\n- name: integrator\n\
                     - name: api\n  stronger_model: large\n- name: docs\n  owns: [docs/]\n  plan_first: true\n";

/// Returns [`TestProject::team`] with a role for each duty, and a role `docs` that plans first.
fn team_with_duties() -> TestProject {
    let team = TestProject::team();
    team.commit_file("helmroom.yaml", ROLES, "Add the duties");
    team.with_baseline()
}

/// Returns a sample board with a verifier, and a role called `maker`.
fn board_of_shape(shape: &str) -> TestProject {
    let board = TestProject::with_board(shape);
    board.commit_file("helmroom.yaml", "roles:\n- name: maker\n- name: qa\n  duty: verifier\n", "Add roles");
    board.with_baseline()
}

/// Runs a command with the report on its standard input.
fn send_report(project: &TestProject, role: &str, arguments: &[&str], report: &Value) -> CommandResult {
    let file = project.home.join("report.json");
    std::fs::write(&file, report.to_string()).unwrap();
    let mut command = project.command(PROGRAM, &[&["--as", role], arguments].concat());
    command.stdin(File::open(file).unwrap()).output().unwrap().into()
}

/// Returns a task for a plan, with the keys of `more` added or replaced.
fn planned_task(key: &str, owner: &str, more: Value) -> Value {
    let mut task = json!({"key": key, "title": format!("Build {key}"), "owner": owner, "criteria": ["Given a, when b, then c"]});
    task.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    task
}

fn finding(problem: &str) -> Value {
    json!({"severity": "major", "place": "apps/web/list.js:3", "problem": problem, "suggestion": "Keep it in the URL"})
}

/// Returns a failing verdict on a task that has one criterion.
fn failing_verdict(findings: &[Value]) -> Value {
    json!({"verdict": "fail", "criteria": [{"number": 1, "met": false, "remark": "It is lost"}], "findings": findings})
}
