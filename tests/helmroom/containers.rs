//! Real rootless containers. `tests/containers/trial.sh` sets the engine up and makes the assertions.

use std::process::Command;

use crate::gitea::server::leave_out;
use crate::harness::{CommandResult, PROGRAM};

/// The script exits with this status on a machine that cannot run the engine.
const SKIPPED: i32 = 77;

fn trial(engine: &str) {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/containers/trial.sh");
    let ran = CommandResult::from(Command::new("bash").args([script, engine, PROGRAM]).output().unwrap());
    if ran.code == Some(SKIPPED) {
        return leave_out(ran.stdout.trim().trim_start_matches("skipped: "));
    }
    ran.succeeds().prints("ok: ");
}

#[test]
fn podman_takes_a_task_to_its_merge_and_a_stop_removes_the_container() {
    trial("podman");
}

#[test]
fn docker_takes_a_task_to_its_merge_and_a_stop_removes_the_container() {
    trial("docker");
}
