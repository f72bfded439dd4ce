//! Two clones that exchange their work through a bare repository.

mod exchange;
mod joining;
mod task_branches;
mod team;

use serde_json::Value;

use crate::harness::TestProject;
use crate::running::{BOARD, ScriptedTeam, WORK, role};

/// The team's first clone, its remote, and a second clone. The two trust each other.
pub struct Clones {
    pub desktop: ScriptedTeam,
    pub laptop: TestProject,
    pub remote: TestProject,
}

impl Clones {
    /// Creates a team whose role `web` does T1 and T2.
    pub fn with(settings: &str) -> Self {
        Self::of(ScriptedTeam::of(
            &["T1 web", "T2 web"],
            &format!("remote: origin\n{settings}"),
            &[role("web", WORK)],
        ))
    }

    pub fn of(desktop: ScriptedTeam) -> Self {
        let clones = Self::strangers(desktop);
        clones.desktop.pm(&["trust", "--clone", clones.laptop.pm(&["id"]).stdout.trim()]);
        clones.laptop.pm(&["trust", "--clone", clones.desktop.pm(&["id"]).stdout.trim()]);
        clones.sync_both();
        clones
    }

    /// Creates clones that do not trust each other yet.
    pub fn strangers(desktop: ScriptedTeam) -> Self {
        let (remote, laptop) = (desktop.beside("remote.git"), desktop.beside("laptop"));
        let address = remote.root.to_str().unwrap();
        desktop.git(&["init", "--quiet", "--bare", address]);
        desktop.git(&["remote", "add", "origin", address]);
        desktop.pm(&["sync"]);
        desktop.git(&["clone", "--quiet", address, laptop.root.to_str().unwrap()]);
        laptop.pm(&["sync"]);
        Self { desktop, laptop, remote }
    }

    pub fn sync_both(&self) {
        for clone in [&*self.desktop, &self.laptop, &self.desktop] {
            clone.pm(&["sync"]);
        }
    }

    pub fn remote_tip(&self, branch: &str) -> Option<String> {
        let found =
            self.remote.try_git(&["rev-parse", "--verify", "--quiet", &format!("refs/heads/{branch}")]);
        (found.code == Some(0)).then(|| found.stdout.trim().to_owned())
    }

    pub fn remote_board(&self) -> String {
        self.remote.git(&["show", &format!("main:{BOARD}")])
    }
}

/// Returns the answer of a sync, whatever its exit status.
pub fn sync(clone: &TestProject) -> Value {
    clone.json(&["--as", "pm", "sync"])
}

pub fn inbox_text(clone: &TestProject) -> String {
    crate::harness::column(&clone.json(&["inbox"])["items"], "text").join("\n")
}

/// Does a task as an agent that was started by hand would, and returns its commit.
pub fn hand_in(clone: &TestProject, task: &str, file: &str, text: &str) -> String {
    let branch = format!("task/{task}");
    clone.run_as("web", &["claim", task]).succeeds();
    if clone.try_git(&["switch", "--quiet", &branch]).code != Some(0) {
        clone.git(&["switch", "--quiet", "--create", &branch]);
    }
    let commit = clone.commit_file(file, text, &format!("{task}: work"));
    clone.git(&["switch", "--quiet", "main"]);
    clone.run_as("web", &["submit", task, "-m", "Done"]).succeeds();
    commit
}
