//! `doctor`, which only looks, and `doctor --run`, which rehearses.

mod looking;
mod rehearsing;

use crate::harness::{CommandResult, TestProject, write_program};
use crate::running::{ScriptedTeam, WORK, role};

fn team_with(settings: &str) -> ScriptedTeam {
    ScriptedTeam::of(&["T1 web"], settings, &[role("web", WORK)])
}

/// Returns a team whose role has these keys in place of its script.
fn team_of(program: &str) -> ScriptedTeam {
    let team = team_with("");
    team.edit("helmroom.yaml", "command: [sh, agents/web.sh]", program);
    team.commit_all("Change the program");
    team
}

/// Writes a script under the home folder. Those in `bin` are on the `PATH` of [`run`].
fn install(project: &TestProject, file: &str, script: &str) {
    write_program(&project.home.join(file), script);
}

fn search_path(project: &TestProject) -> String {
    let (_, usual) = project.environment().into_iter().find(|(name, _)| *name == "PATH").unwrap();
    format!("{}/bin:{}", project.home.display(), usual.display())
}

fn run(project: &TestProject, variables: &[(&str, &str)], arguments: &[&str]) -> CommandResult {
    project.run_with(&[&[("PATH", search_path(project).as_str())], variables].concat(), arguments)
}
