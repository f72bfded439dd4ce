//! What is left after a kill, a full disk, a repository in an odd state, or input past every limit.

mod crowd;
mod limits;
mod machine;
mod moments;
mod repository;

use std::fs;
use std::path::{Path, PathBuf};

use crate::harness::TestProject;

const APPROVAL: [&str; 2] = ["-- Status: submitted", "+- Status: approved"];
const APPROVE: [&str; 4] = ["--as", "pm", "approve", "T102"];

/// With `HELMROOM_THOROUGH` set, a fault is injected at every system call, and many more seeds are tried.
fn is_thorough() -> bool {
    std::env::var_os("HELMROOM_THOROUGH").is_some()
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

/// Asserts that git finds no fault, and that no lock, temporary file or unfinished change is left.
#[track_caller]
fn assert_intact(project: &TestProject) {
    project.git(&["fsck", "--strict", "--no-dangling"]);
    let is_left_over = |path: &PathBuf| {
        let name = path.file_name().unwrap().to_string_lossy();
        // `worktrees.lock` may stay: it only carries an advisory lock, which ends with its process.
        (name != "worktrees.lock" && [".lock", ".intent", ".waiting"].iter().any(|end| name.ends_with(end)))
            || [".tmp", ".helmroom-"].iter().any(|start| name.starts_with(start))
    };
    let left: Vec<PathBuf> = files_under(&project.root).into_iter().filter(is_left_over).collect();
    assert!(left.is_empty(), "{left:?}");
}

/// Asserts that `stop` ends a running agent. `fault` is called once the agent has started.
#[track_caller]
fn assert_stop_works(team: &TestProject, fault: impl FnOnce()) {
    let alive = team.home.join("alive");
    let script = format!("exec 9>'{}'; flock 9; trap '' TERM; echo ready; sleep 300", alive.display());
    let agent = crate::processes::start(team, "api", &script);
    fault();
    team.run(&["stop"]).succeeds();
    assert!(fs::File::open(alive).unwrap().try_lock().is_ok(), "the agent is still there");
    agent.finish().exits(4);
    team.run_as("api", &["next"]).exits(4);
}

/// Fills a repository with the team, whose agents run without a sandbox.
fn team_in(project: TestProject) -> TestProject {
    project.write("helmroom.yaml", "sandbox: none\n");
    project.filled_from("team").with_baseline()
}

fn team() -> TestProject {
    team_in(TestProject::repository())
}
