//! `helmroom demo`.

use crate::harness::{TestProject, column};

fn work(demo: &TestProject) {
    demo.run_with(&[("SCRIPTED_PACE", "0")], &["--as", "pm", "run", "--until-idle"]).succeeds();
}

/// Returns the sample with nothing left to run but what the test gives it.
fn demo_without_backlog(language: &str) -> TestProject {
    let demo = TestProject::demo(language);
    for task in ["T202", "T203"] {
        demo.pm(&["set", task, "cancelled"]).succeeds();
    }
    demo
}

#[test]
fn the_sample_is_a_team_that_breaks_no_rule() {
    for (language, title) in [("en", "Filter by author"), ("zh", "按作者筛选")] {
        let demo = TestProject::demo(language);
        let list = demo.json(&["list"]);
        assert_eq!(column(&list["roles"], "name").len(), 7);
        assert_eq!(column(&list["tasks"], "id").len(), 12);
        let task = demo.task("T102");
        assert_eq!((&task["title"], &task["awaits_verdict"]), (&title.into(), &true.into()));
        assert_eq!(demo.status(), "");
        demo.run(&["check"]).succeeds();
        demo.run(&["diff", "T204"]).prints("rename to apps/api/dates.js");
        demo.run(&["diff", "T102", "--since-rejection"]).prints("next.delete").omits("features.js");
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

#[test]
fn it_says_where_its_page_is() {
    let project = TestProject::folder();
    let page = format!("file://{}/my%20sample/index.html", project.root.display());
    let printed = project.run(&["demo", "my sample"]).succeeds().complains(&page).stdout;
    assert_eq!(printed.trim(), project.path("my sample").to_str().unwrap());
    assert!(project.path("my sample/index.html").exists());
}

#[test]
fn a_question_holds_its_task_until_the_answer_which_then_decides_the_work() {
    let cases = [("en", "A switch, please", "has a switch"), ("zh", "跟随系统", "prefers-color-scheme")];
    for (language, answer, code) in cases {
        let demo = demo_without_backlog(language);
        work(&demo);
        assert_eq!(demo.json(&["runs"])["runs"], serde_json::json!([]));

        demo.pm(&["answer", "T104", "-m", "Whichever"]).succeeds();
        work(&demo);
        assert_eq!(column(&demo.json(&["runs"])["runs"], "outcome"), ["asked"]);

        demo.pm(&["answer", "T104", "-m", answer]).succeeds();
        work(&demo);
        assert_eq!(demo.task("T104")["state"], "in_review");
        demo.run(&["diff", "T104"]).prints(code);
    }
}

#[test]
fn a_rejections_comment_changes_the_work() {
    let demo = demo_without_backlog("en");
    demo.pm(&["reject", "T204", "-m", "Show the total too"]).succeeds();
    demo.pm(&["reject", "T102", "-m", "Sort by \"last name\", at $HOME \\ `once`"]).succeeds();
    work(&demo);
    demo.run(&["diff", "T204", "--since-rejection"]).prints("+  () => [t(\"Books in total\"");
    demo.run(&["diff", "T102", "--since-rejection"])
        .prints(r#"+toDo("T102", "Sort by \"last name\", at $HOME \\ `once`");"#);
    demo.run(&["show", "T102"]).prints("This script has no code for");
}

#[test]
fn every_task_merges_and_adds_a_feature_to_the_page() {
    let demo = TestProject::demo("en");
    demo.pm(&["answer", "T104", "-m", "switch"]).succeeds();
    for task in ["T105", "T206"] {
        demo.pm(&["set", task, "ready"]).succeeds();
    }
    demo.pm(&["merge", "T103"]).succeeds();
    let loaded =
        || (demo.read("apps/api/features.js") + &demo.read("apps/web/features.js")).matches("load(").count();
    for round in [&["T102", "T104", "T202", "T203", "T204", "T206"][..], &["T205", "T207"], &["T105"]] {
        work(&demo);
        for task in round {
            let before = loaded();
            demo.pm(&["approve", task]).succeeds();
            demo.pm(&["merge", task]).succeeds();
            assert_eq!(loaded(), before + 1, "{task}");
        }
    }
    assert!(demo.read("apps/api/shelf.js").contains("due back"));
}

#[test]
fn the_samples_check_fails_on_a_broken_page() {
    let demo = TestProject::demo("en");
    let faults = [
        ("apps/web/features.js", "list.js", "lost.js", "apps/web/lost.js is loaded, but is not there"),
        ("apps/api/features.js", "load(\"apps/api/loans.js\");", "", "apps/api/loans.js is never loaded"),
        ("apps/web/theme.css", "--muted: #5f6664", "--muted: #999999", "too little contrast"),
        ("index.html", "apps/web/theme.css", "https://example.invalid/theme.css", "without a network"),
    ];
    let check = || demo.command("sh", &["agents/check.sh"]).output().unwrap();
    assert!(check().status.success());
    for (file, old, new, complaint) in faults {
        demo.edit(file, old, new);
        let output = check();
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(complaint),
            "{output:?}"
        );
        demo.git(&["restore", file]);
    }
}
