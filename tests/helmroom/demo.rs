//! `helmroom demo`.

use crate::harness::{TestProject, column};

#[test]
fn the_sample_is_a_team_at_work_that_breaks_no_rule() {
    for (language, title) in [("en", "Filter by author"), ("zh", "按作者筛选")] {
        let demo = TestProject::demo(language);
        let list = demo.json(&["list"]);
        assert_eq!(column(&list["roles"], "name").len(), 7);
        assert_eq!(column(&list["tasks"], "id").len(), 12);
        let task = demo.task("T102");
        assert_eq!((&task["title"], &task["awaits_verdict"]), (&title.into(), &true.into()));
        assert_eq!(demo.status(), "");
        demo.run(&["check"]).succeeds();
        demo.run(&["diff", "T204"]).prints("rename to apps/api/dates.py");
        demo.run(&["diff", "T102", "--since-rejection"]).prints("next.delete").omits("index.html");
    }
}

#[test]
fn without_a_terminal_or_a_git_identity_it_prints_a_sample_that_takes_decisions() {
    let project = TestProject::folder();
    std::fs::write(project.home.join(".gitconfig"), "[commit]\ngpgSign = true\n").unwrap();
    let path = project.run(&["demo"]).succeeds().stdout;
    assert!(project.pm(&["-C", path.trim(), "--json", "approve", "T102"]).json()["commit"].is_string());
}

#[test]
fn a_folder_that_holds_something_is_left_alone() {
    let project = TestProject::folder();
    project.write("notes.txt", "mine");
    project.run(&["demo", "."]).exits(1).complains("is not empty");
    assert!(!project.path(".git").exists());
}
