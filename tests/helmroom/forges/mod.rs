//! `import`, and the forge's token.

mod importing;
mod token;

use serde_json::Value;

use crate::github::{GitHub, TOKEN, issue};
use crate::harness::{CommandResult, TestProject};

pub const TOKEN_VARIABLE: &str = "HELMROOM_FORGE_TOKEN";
pub const ON_GITHUB: &str = "forge: {kind: github}\n";

/// Gives the project's remote these open issues, each a title and a text.
pub fn with_issues(project: &TestProject, issues: &[(&str, &str)]) -> GitHub {
    let github = GitHub::start();
    github.put(
        "issues",
        issues.iter().zip(1..).map(|((title, text), number)| issue(number, title, text)).collect(),
    );
    add_remote(project, &github.remote());
    github
}

/// Adds a remote at `address`, for which git uses an empty repository beside the project.
pub fn add_remote(project: &TestProject, address: &str) {
    let bare = project.home.join("origin.git").display().to_string();
    project.git(&["init", "--quiet", "--bare", &bare]);
    project.git(&["config", &format!("url.{bare}.insteadOf"), address]);
    project.git(&["remote", "add", "origin", address]);
}

fn import(project: &TestProject, token: &str, arguments: &[&str]) -> CommandResult {
    project.run_with(&[(TOKEN_VARIABLE, token)], &[&["--as", "pm", "import"], arguments].concat())
}

fn tasks(project: &TestProject) -> Vec<Value> {
    project.json(&["list"])["tasks"].as_array().unwrap().clone()
}

fn project_with(config: &str) -> TestProject {
    let project = TestProject::repository();
    project.write("TASKS.md", "# Tasks\n\n### T1 Greet\n- Owner: web\n- Status: ready\n");
    project.write("helmroom.yaml", &format!("roles: [{{name: web}}]\n{config}"));
    project.commit_all("Start");
    project
}
