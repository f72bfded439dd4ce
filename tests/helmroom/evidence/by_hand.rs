//! A project without agents, whose task T1 is on a branch that was made by hand.

use serde_json::Value;

use crate::harness::{TestProject, column};

pub const CHECK: &str = "for test in tests/*.sh; do sh \"$test\" || exit 1; done\n";
pub const ADDS_WRONGLY: &str = "echo $(($1 - $2))\n";
pub const ADDS: &str = "echo $(($1 + $2))\n";
pub const TEST_OF_ZERO: &str = "[ \"$(sh src/sum.sh 2 0)\" = 2 ]\n";
pub const TEST_OF_SUM: &str = "[ \"$(sh src/sum.sh 2 3)\" = 5 ]\n";

/// Returns a project with these files on its target, and with the branch of T1 checked out.
pub fn project(check: &str, files: &[(&str, &str)]) -> TestProject {
    let project = TestProject::repository();
    project.write("TASKS.md", "# Tasks\n\n### T1 Sums\n- Status: submitted\n");
    project
        .write("helmroom.yaml", &if check.is_empty() { String::new() } else { format!("check: {check}\n") });
    for (file, text) in files {
        project.write(file, text);
    }
    project.commit_all("Start");
    project.git(&["switch", "--quiet", "-c", "task/T1"]);
    project
}

/// Returns a project whose sums are wrong, and whose one test does not notice.
pub fn calculator() -> TestProject {
    project(
        "sh check.sh",
        &[("check.sh", CHECK), ("src/sum.sh", ADDS_WRONGLY), ("tests/zero.sh", TEST_OF_ZERO)],
    )
}

/// Commits these files to the branch of T1, and goes back to the target. An empty text deletes its file.
pub fn commit(project: &TestProject, files: &[(&str, &str)]) -> String {
    project.git(&["switch", "--quiet", "task/T1"]);
    for (file, text) in files {
        if text.is_empty() { project.remove(file) } else { project.write(file, text) }
    }
    let commit = project.commit_all("Work");
    project.git(&["switch", "--quiet", "main"]);
    commit
}

pub fn evidence(project: &TestProject) -> Value {
    project.json(&["show", "T1"])["evidence"].clone()
}

/// Returns each warning as its kind and its file.
pub fn warnings(project: &TestProject) -> Vec<String> {
    let warnings = &evidence(project)["warnings"];
    let pairs = column(warnings, "kind").into_iter().zip(column(warnings, "file"));
    pairs.map(|(kind, file)| format!("{kind} {file}")).collect()
}

/// Returns a token of the form that GitHub gives out. It is put together here, so that no scanner takes it
/// for a leak.
pub fn token() -> String {
    ["gh", "p_", "Zq81mfKx02LwT7vb", "N4cY9hRd3UsJ6eAo5GiP"].concat()
}
