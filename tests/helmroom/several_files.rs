//! Boards of several files, other tools' layouts, and the choice among boards.

use crate::harness::{TestProject, column};
use crate::running::{BOARD, ScriptedTeam, WORK, role};
use crate::screen::{ControlRoom, wait_for_commit};

const LOANS: &str = "specs/loans/tasks.md";
/// This feature sorts before the other.
const ALERTS: &str = "specs/alerts/tasks.md";
const LOAN_TASKS: &str = "# Loans\n\n- [ ] T001 Add the table\n- [ ] T002 Show the ladder (after T001)\n";
const ALERT_TASKS: &str = "# Alerts\n\n- [ ] T001 Find late loans\n- [ ] T002 Send a nudge (after T001)\n";
const ALL: [&str; 4] = ["alerts--T001", "alerts--T002", "T001", "T002"];

fn project_of(files: &[(&str, &str)]) -> TestProject {
    let project = TestProject::repository();
    for (file, text) in files {
        project.write(file, text);
    }
    project.commit_all("Start");
    project
}

fn one_feature() -> TestProject {
    project_of(&[(LOANS, LOAN_TASKS), ("helmroom.yaml", "roles:\n- {name: api, owns: [src/]}\n")])
}

fn two_features() -> TestProject {
    let project = one_feature();
    project.commit_file(ALERTS, ALERT_TASKS, "Plan the alerts");
    project
}

fn problems(project: &TestProject) -> Vec<String> {
    column(&project.json(&["list"])["problems"], "kind")
}

#[test]
fn a_second_feature_changes_no_id_and_loses_no_decision() {
    let project = one_feature();
    project.run_as("api", &["claim", "T001"]).succeeds();
    project.commit_file("src/table", "rows", "T001: add the table");
    project.run_as("api", &["submit", "T001", "-m", "Added"]).succeeds();
    project.pm(&["approve", "T001"]);
    project.commit_file(ALERTS, ALERT_TASKS, "Plan the alerts");

    assert_eq!(project.task_ids(), ALL);
    assert_eq!(project.task("alerts--T002")["depends_on"][0], "alerts--T001");
    assert_eq!(project.task("T002")["depends_on"][0], "T001");
    assert_eq!(project.alerts(), [""; 0]);
    project.run(&["log", "T001"]).succeeds().prints("Approve T001");
    project.pm(&["undo"]);
    assert_eq!(project.task("T001")["state"], "submitted");

    let clone = project.beside("clone");
    project.git(&["clone", "--quiet", ".", clone.root.to_str().unwrap()]);
    assert_eq!(clone.task_ids(), ALL);
}

#[test]
fn a_feature_that_was_never_committed_keeps_its_ids_too() {
    let project = project_of(&[("README.md", "Tools\n")]);
    project.write(LOANS, LOAN_TASKS);
    assert_eq!(project.task_ids(), ["T001", "T002"]);
    project.write(ALERTS, ALERT_TASKS);
    assert_eq!(project.task_ids(), ALL);
}

#[test]
fn a_later_features_task_goes_through_review_with_only_its_own_commits() {
    let project = two_features();
    project.run_as("api", &["claim", "alerts--T001"]).succeeds();
    project.commit_file("src/late", "late", "alerts--T001: find late loans");
    project.run_as("api", &["submit", "alerts--T001", "-m", "Found"]).succeeds();
    project.run(&["diff", "alerts--T001"]).succeeds().prints("src/late");
    project.run(&["diff", "T001"]).omits("src/late");
    project.pm(&["approve", "alerts--T001"]);
    project.pm(&["edit", "alerts--T002", "--title", "Send a card"]);

    assert!(project.read(ALERTS).contains("T002 Send a card"));
    assert_eq!(project.read(LOANS), LOAN_TASKS);
    assert_eq!(project.alerts(), [""; 0]);
    // The first file can still be read alone, and does not miss the other's tasks.
    project.run(&["--board", LOANS, "patrol"]).succeeds();
}

#[test]
fn a_new_task_goes_to_the_named_file_or_its_dependencys_or_the_last_open_one() {
    let project = two_features();
    project.pm(&["add", "Oil it"]).prints(LOANS);
    project.pm(&["add", "Ring", "--depends-on", "alerts--T002"]).prints(ALERTS);
    project
        .pm(&["add", "Knock", "--to", "alerts", "--depends-on", "T002,alerts--T001"])
        .prints("alerts--T004");
    project.run(&["--as", "pm", "add", "Lost", "--to", "attic"]).exits(2).complains(ALERTS);

    assert!(project.read(LOANS).contains("T003 Oil it") && project.read(ALERTS).contains("] T003 Ring"));
    assert_eq!(project.task("alerts--T004")["depends_on"], serde_json::json!(["T002", "alerts--T001"]));
}

#[test]
fn a_stop_is_written_beside_the_files_and_a_flag_in_any_of_them_counts() {
    let project = two_features();
    project.pm(&["stop"]);
    project.run_as("api", &["claim", "T001"]).complains("stop");
    project.pm(&["resume"]);
    assert!(!project.path("STOP_NOW.md").exists());
    project.edit(ALERTS, "# Alerts\n", "# Alerts\n\nPROJECT_STATUS: STOP_NOW\n");
    project.run_as("api", &["claim", "T001"]).complains("stop");
    project.pm(&["resume"]);
    project.run_as("api", &["claim", "T001"]).succeeds();
}

#[test]
fn a_deleted_feature_is_an_alert_and_is_put_back() {
    let project = two_features().with_baseline();
    project.remove(ALERTS);
    project.commit_all("Tidy");
    assert_eq!(project.alerts().len(), 2);
    project.pm(&["patrol", "--revert"]);
    assert_eq!(project.read(ALERTS), ALERT_TASKS);
}

#[test]
fn archiving_a_change_is_no_alert_and_changes_no_other_id() {
    let list = "## 1. Work\n- [x] 1.1 Draw it\n";
    let project =
        project_of(&[("openspec/changes/dark/tasks.md", list), ("helmroom.yaml", "patrol: flag\n")]);
    let archive = |name: &str| {
        std::fs::create_dir_all(project.path("openspec/changes/archive")).unwrap();
        project.git(&[
            "mv",
            &format!("openspec/changes/{name}"),
            &format!("openspec/changes/archive/2026-03-02-{name}"),
        ]);
        project.commit_all("Archive");
    };
    assert_eq!(project.task_ids(), ["1.1"]);
    archive("dark");
    for name in ["fonts", "icons"] {
        project.commit_file(&format!("openspec/changes/{name}/tasks.md"), list, "Propose");
    }
    assert_eq!(project.task_ids(), ["1.1", "icons--1.1"]);
    for (name, left) in [("fonts", &["icons--1.1"][..]), ("icons", &[])] {
        archive(name);
        assert_eq!(project.task_ids(), left);
        assert_eq!(project.alerts(), [""; 0]);
    }
}

#[test]
fn a_glob_and_a_growing_list_keep_written_and_generated_ids() {
    let (web, api) = ("- [ ] WEB-1 Draw (after API-1)\n", "- [ ] API-1 Serve\n");
    let project = project_of(&[("web/jobs.md", web), ("api/jobs.md", api), ("a/jobs.md", "- [ ] Sweep\n")]);
    project.write("b/jobs.md", "- [ ] Sweep\n");
    project.write("helmroom.yaml", "board: [web/jobs.md, b/jobs.md]\n");
    let before = project.task_ids();
    project.write("helmroom.yaml", "board: ['a*/jobs.md', web/jobs.md, b/jobs.md, gone.md]\n");
    assert_eq!(project.task_ids()[2..], before);
    assert_eq!(project.task("WEB-1")["depends_on"][0], "api-jobs--API-1");
    assert_eq!(problems(&project), ["missing_file"]);
    assert_eq!(project.json(&["--board", "**/jobs.md", "list"])["tasks"].as_array().unwrap().len(), 4);
    project.run(&["--board", "*/none.md", "list"]).exits(1).complains("none.md");
}

#[test]
fn the_supervisor_runs_and_merges_the_tasks_of_every_file() {
    let team = ScriptedTeam::of(&["T1 api"], "merge_after: 1h", &[role("api", WORK)]);
    let list = team.read(BOARD);
    team.remove(BOARD);
    team.write(LOANS, &list);
    team.write(ALERTS, &list);
    team.commit_all("Split the board");
    team.run_until_idle();
    assert_eq!(team.states(), ["submitted", "submitted"]);
    team.pm(&["approve", "loans--T1"]);
    team.pm(&["merge", "loans--T1"]);
    assert!(team.path("api/loans--T1").exists() && !team.path("api/T1").exists());
    assert_eq!(team.states(), ["submitted", "done"]);
}

#[test]
fn the_control_room_shows_each_feature_as_it_appears() {
    let project = one_feature();
    let room = ControlRoom::open(&project);
    room.shows("Add the table");
    project.write(ALERTS, ALERT_TASKS);
    room.shows("alerts--T001");
    project.write("specs/fees/tasks.md", "- [ ] T001 Charge\n");
    room.shows("fees--T001");
}

#[test]
fn the_choice_among_boards_is_one_commit_and_no_alert() {
    let files =
        [("TODO.md", LOAN_TASKS), ("docs/BOARD.md", "- [ ] B1 Paint\n"), ("helmroom.yaml", "patrol: flag\n")];
    for (keys, paths, tasks) in [("j\r", "docs/BOARD.md", 1), (" j \r", "TODO.md, docs/BOARD.md", 3)] {
        let project = project_of(&files);
        project.run(&["list"]).exits(1).complains("`board: TODO.md`");
        let mut room = ControlRoom::start(&project, (80, 24), &[]);
        room.shows("2 tasks");
        room.press(keys).shows("Paint");
        wait_for_commit(&project, &format!("Edit the choice of board: {paths}"));
        assert_eq!((project.task_ids().len(), project.subjects().len()), (tasks, 2));
        assert_eq!(project.alerts(), [""; 0]);
    }
}

#[test]
fn task_masters_copies_are_read_only_and_are_reported_when_stale() {
    let project = TestProject::with_board("task-master");
    let store = ".taskmaster/tasks/tasks.json";
    project.write(
        store,
        r#"{"master": {"tasks": [{"id": 1, "status": "done"}, {"id": "2", "status": "pending"}]}}"#,
    );
    assert_eq!(problems(&project), [""; 0]);
    project.run(&["check"]).prints("Task Master generates these files from .taskmaster/tasks/tasks.json");
    project.run(&["--as", "pm", "set", "task_002", "done"]).complains("tasks.json");
    project.edit(store, "pending", "done");
    assert_eq!(problems(&project), ["stale_copies"]);
}

#[test]
fn a_ccpm_epic_gets_only_its_own_statuses_and_keys() {
    let project = TestProject::with_board("ccpm-epic");
    project.pm(&["set", "8", "in_review"]);
    assert!(project.read(".claude/epics/seed-swap/8.md").contains("status: in-progress"));
    assert_eq!(project.task("8")["state"], "in_review");
    project.pm(&["add", "Post seeds"]);
    let added = project.read(".claude/epics/seed-swap/9.md");
    assert!(added.contains("name: Post seeds") && added.contains("status: open"), "{added}");
}

#[test]
fn what_a_task_folder_does_not_read_is_a_problem_until_it_is_ignored() {
    let card = "# Sow\n\nStatus: todo\n";
    let project = project_of(&[
        ("tasks/T1.md", card),
        ("tasks/later.md", "# Later\n\n- [ ] Weed\n- [ ] Water\n"),
        ("tasks/spring/beds/T2.md", card),
    ]);
    assert_eq!(problems(&project), ["unread", "unread"]);
    project.write("helmroom.yaml", "read: {ignore: [later.md, spring/]}\n");
    assert_eq!((project.task_ids().len(), problems(&project).len()), (1, 0));
    project.write("tasks/thoughts.md", "Some day.\n");
    project.remove("tasks/T1.md");
    assert_eq!(problems(&project), ["unread"]);
}
