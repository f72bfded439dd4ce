//! What a release stored, answered and offered, which later versions have to keep.
//!
//! `tests/release/record.py` made the recording with the released binary.

mod answers;
mod comparison;
mod interface;
pub mod stored;

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::harness::TestProject;

/// The recording's folder in `tests/fixtures`.
const RELEASE: &str = "released/0.1.0";
/// The recording has this in place of the folder that holds the project and its worktrees.
const PLACEHOLDER: &str = "@SCRATCH@";

fn recorded(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(RELEASE).join(file)
}

fn recorded_lines(file: &str) -> Vec<Value> {
    let lines = json_lines(&std::fs::read_to_string(recorded(file)).unwrap());
    assert!(!lines.is_empty(), "{file} is empty");
    lines
}

fn json_lines(text: &str) -> Vec<Value> {
    let parse = |line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error} in {line}"));
    text.lines().map(parse).collect()
}

fn strings(array: &Value) -> impl Iterator<Item = &str> {
    array.as_array().into_iter().flatten().map(|item| item.as_str().unwrap())
}

/// The project from which the recorded scenarios started.
fn starting_project() -> TestProject {
    TestProject::repository().filled_from("released/start")
}

fn scratch_folder(project: &TestProject) -> &str {
    project.root.parent().unwrap().to_str().unwrap()
}
