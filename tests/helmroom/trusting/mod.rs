//! Decisions that travel between clones, and permissions that do not.

mod decisions;
mod keys;
mod logs;
mod permissions;
mod stops;

use crate::harness::TestProject;
use crate::running::{ScriptedTeam, WORK, role};
use crate::syncing::{Clones, hand_in};

const NO_ALERTS: [&str; 0] = [];

fn strangers(settings: &str) -> Clones {
    let settings = format!("remote: origin\n{settings}");
    Clones::strangers(ScriptedTeam::of(&["T1 web", "T2 web"], &settings, &[role("web", WORK)]))
}

/// Returns the line that `id` prints.
fn identity(clone: &TestProject) -> String {
    clone.run(&["id"]).succeeds().stdout.trim_end().to_owned()
}

fn id(clone: &TestProject) -> String {
    clone.json(&["id"])["id"].as_str().unwrap().to_owned()
}

fn trust(clone: &TestProject, other: &TestProject) {
    clone.pm(&["trust", "--clone", &identity(other)]);
}

/// Syncs these clones, one after another.
#[track_caller]
fn sync_each(clones: &[&TestProject]) {
    for clone in clones {
        clone.pm(&["sync"]);
    }
}

fn another_clone(clones: &Clones, name: &str, options: &[&str]) -> TestProject {
    let (clone, address) = (clones.remote.beside(name), format!("file://{}", clones.remote.root.display()));
    clones.desktop.git(&[&["clone", "--quiet"], options, &[&address, clone.root.to_str().unwrap()]].concat());
    clone.pm(&["sync"]);
    clone
}

/// Hands in T1 on the desktop and approves it on the laptop. Each step is synced.
fn approve_on_laptop(clones: &Clones) {
    hand_in(&clones.desktop, "T1", "web/a.txt", "a\n");
    sync_each(&[&clones.desktop, &clones.laptop]);
    clones.laptop.pm(&["approve", "T1"]);
    sync_each(&[&clones.laptop, &clones.desktop]);
}
