//! What a worktree gets besides its checkout, and the repositories and drives on which it has to work.

mod caches;
mod git_tools;
mod include;
mod places;
mod submodules;
mod teardown;

use crate::running::ScriptedTeam;

const ENGINES: [&str; 2] = ["bwrap", "none"];

/// Runs the team, and merges the task.
#[track_caller]
fn land(team: &ScriptedTeam, task: &str) {
    team.run_until_idle();
    assert_eq!(team.task(task)["state"], "submitted", "{}", team.runs());
    team.pm(&["approve", task]);
    team.pm(&["merge"]);
    assert_eq!(team.task(task)["state"], "done");
}
