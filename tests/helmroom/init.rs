//! `helmroom init`.

use crate::harness::{TestProject, column};

#[test]
fn each_layout_in_each_language_carries_a_task_from_start_to_finish() {
    for (layout, language) in [("team", "en"), ("team", "zh"), ("factory", "en"), ("factory", "zh")] {
        let project = TestProject::repository();
        project.run(&["init", "--layout", layout, "--lang", language]).succeeds();
        project.try_git(&["rev-parse", "HEAD"]).exits(128);
        project.commit_all("Start");
        let role = &column(&project.json(&["list"])["roles"], "name")[0];
        let added = project.pm(&["--json", "add", "Search"]).json();
        let id = added["id"].as_str().unwrap();
        project.run_as(role, &["claim", id]).succeeds();
        project.run_as(role, &["submit", id]).succeeds();
        project.pm(&["approve", id]);
        assert_eq!(project.task(id)["status_text"], if language == "zh" { "通过" } else { "approved" });
        project.pm(&["set", id, "done"]);
        project.run(&["check"]).succeeds();
        assert_eq!(project.status(), "");
    }
}

#[test]
fn a_task_can_be_added_before_the_first_commit() {
    let project = TestProject::repository();
    project.run(&["init"]).succeeds();
    project.pm(&["add", "Search"]);
    assert!(project.subjects()[0].ends_with(": Search"));
    project.run(&["check"]).succeeds();
}

#[test]
fn the_protocol_is_added_once_and_nothing_is_overwritten() {
    let project = TestProject::repository();
    project.write("AGENTS.md", "# Ours\r\n\r\nUse tabs.");
    project.write("team/README.md", "Ours\n");
    project.run(&["init"]).succeeds();
    let agents = project.read("AGENTS.md");
    assert!(agents.starts_with("# Ours\r\n\r\nUse tabs.\r\n") && agents.contains("next --wait"));
    assert!(project.read("CLAUDE.md").contains("Only the PM approves"));
    assert_eq!(project.read("team/README.md"), "Ours\n");
    project.commit_all("Start");
    project.run(&["init"]).succeeds().omits("created");
    assert_eq!(project.status(), "");
}

#[test]
fn a_board_that_is_there_gets_only_the_protocol_in_its_own_language() {
    let team = TestProject::with_board("team-zh");
    team.run(&["init"]).succeeds();
    assert_eq!(team.status(), "?? AGENTS.md\n?? CLAUDE.md");
    assert!(team.read("AGENTS.md").contains("团队协作"));
}

#[test]
fn one_file_under_both_names_gets_the_protocol_once() {
    let project = TestProject::repository();
    project.write("AGENTS.md", "# Ours\n");
    std::os::unix::fs::symlink("AGENTS.md", project.path("CLAUDE.md")).unwrap();
    project.run(&["init"]).succeeds();
    assert_eq!(project.read("AGENTS.md").matches("next --wait").count(), 1);
}
