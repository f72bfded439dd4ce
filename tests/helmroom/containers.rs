//! Real rootless containers. `tests/containers/trial.sh` sets the engine up and makes the assertions.

use std::io::Write;
use std::process::Command;

use crate::harness::{CommandResult, PROGRAM};

/// The script exits with this status on a machine that cannot run the engine.
const SKIPPED: i32 = 77;

fn trial(engine: &str) {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/containers/trial.sh");
    let ran = CommandResult::from(Command::new("bash").args([script, engine, PROGRAM]).output().unwrap());
    if ran.code == Some(SKIPPED) {
        // The test runner captures `eprintln!`, and the reason should be seen.
        std::io::stderr().write_all(format!("{engine}: {}", ran.stdout).as_bytes()).unwrap();
        return;
    }
    ran.succeeds().prints("ok: ");
}

#[test]
fn podman_takes_a_task_to_its_merge_and_a_stop_removes_the_container() {
    trial("podman");
}

#[test]
#[ignore = "needs the packages docker.io and rootlesskit"]
fn docker_takes_a_task_to_its_merge_and_a_stop_removes_the_container() {
    trial("docker");
}
