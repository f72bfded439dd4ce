//! `check --explain` and `teach`.

use serde_json::{Value, json};

use crate::harness::{BOARD, TestProject, column};

pub const FILE: &str = "TASKS.md";
pub const CONFIG: &str = "helmroom.yaml";

/// Its tasks stand in a fenced block, where none is read without a rule.
pub const FENCED: &str = "# Garden\n\n## Spring\n\n```\n1.1 Sow the beans\n- Status: done\n\n\
                          1.2 Build a frame\n- Status: todo\n```\n";

/// Its shopping list is read as tasks, and one status is no known word.
pub const GARDEN: &str = "# Garden\n\n## Beds\n\n- [x] Sow the beans\n- [ ] Build a frame (status: germinating)\n\n\
                          ## Shopping\n\n- [ ] Twine\n- [ ] Canes\n\n## Orchard\n\n- A pond\n- A bench\n";

/// Returns a project with this board, whose patrol is on.
pub fn project_with(board: &str) -> TestProject {
    let project = TestProject::repository();
    project.write(FILE, board);
    project.write(CONFIG, "# Keep this comment.\npatrol: flag\n");
    project.commit_all("Start");
    project.with_baseline()
}

pub fn titles(project: &TestProject) -> Vec<String> {
    column(&project.json(&["list"])["tasks"], "title")
}

fn options(suggestion: &Value) -> Vec<String> {
    let rules = suggestion["rules"].as_array().unwrap().iter();
    rules
        .map(|rule| format!("--{}={}", rule["kind"].as_str().unwrap(), rule["text"].as_str().unwrap()))
        .collect()
}

#[test]
fn explain_accounts_for_each_line_and_changes_nothing() {
    let project = project_with(GARDEN);
    project.run(&["check", "--explain"]).prints("task done").prints("- [x] Sow the beans").prints("- A pond");
    project.run(&["--lang", "zh", "check", "--explain"]).prints("任务 ").omits("task done");
    let answer = project.json(&["check", "--explain"]);
    assert_eq!(answer["files"][0]["file"], FILE);
    let parts = answer["files"][0]["parts"].as_array().unwrap();
    let read_as = |line: usize| {
        let covers = |part: &&Value| {
            (part["lines"][0].as_u64()..=part["lines"][1].as_u64()).contains(&Some(line as u64))
        };
        parts.iter().find(covers).unwrap_or_else(|| panic!("no part for line {line}"))["read_as"].clone()
    };
    for (line, text) in (1..).zip(GARDEN.lines()).filter(|(_, text)| !text.is_empty()) {
        assert_eq!(read_as(line) == "task", text.starts_with("- ["), "{text}");
    }
    assert_eq!(project.json(&["check"]).get("files"), None);
    assert_eq!(project.status(), "");
}

#[test]
fn the_rule_that_explain_suggests_settles_an_unread_part() {
    let project = project_with(FENCED);
    project.run(&["check"]).exits(1).prints("unread").prints("check --explain");
    project.run(&["check", "--explain"]).exits(1).prints("helmroom teach --tasks '");
    let suggestion = project.json(&["check", "--explain"])["to_settle"][0]["if_wrong"].clone();
    assert_eq!(suggestion["tasks"], 2);
    project.pm(&["teach", &options(&suggestion)[0]]).prints("2 tasks, was 0");
    assert_eq!(column(&project.json(&["list"])["tasks"], "state"), ["done", "ready"]);
    project.run(&["check"]).succeeds();
}

#[test]
fn a_doubt_is_settled_either_way() {
    for (case, count) in [("if_right", 3), ("if_wrong", 0)] {
        let project =
            project_with("# Garden\n\n## Spring\n\n- Sow the beans\n- Build a frame\n- Net the bed\n");
        let settlement = project.json(&["check", "--explain"])["to_settle"][0].clone();
        assert_eq!(settlement["kind"], "doubtful");
        project.pm(&["teach", &options(&settlement[case])[0]]);
        assert_eq!(titles(&project).len(), count);
        assert_eq!(project.json(&["check", "--explain"])["to_settle"], json!([]));
    }
}

#[test]
fn each_teaching_is_one_commit_that_raises_no_alert_and_can_be_undone() {
    let project = project_with(GARDEN);
    let (config, tasks) = (project.read(CONFIG), project.json(&["list"])["tasks"].clone());
    let teachings =
        [["--ignore", "Shopping"], ["--tasks", "Orchard > - *"], ["--status", "germinating=done"]];
    for (earlier, [option, value]) in teachings.into_iter().enumerate() {
        project.pm(&["teach", option, value]);
        assert_eq!(project.subjects().len(), earlier + 2);
        assert_eq!(project.git(&["show", "--format=", "--name-only"]), CONFIG);
        assert_eq!((project.alerts(), project.status()), (vec![], String::new()));
    }
    assert!(project.read(CONFIG).starts_with(&config), "{}", project.read(CONFIG));
    assert_eq!(titles(&project), ["Sow the beans", "Build a frame", "A pond", "A bench"]);
    assert_eq!(project.json(&["list"])["tasks"][1]["state"], "done");
    for _ in teachings {
        project.pm(&["undo"]);
        assert_eq!(project.alerts(), [""; 0]);
    }
    assert_eq!((project.read(CONFIG), &project.json(&["list"])["tasks"]), (config, &tasks));
}

#[test]
fn undoing_the_first_rule_removes_the_file_that_it_made() {
    let project = TestProject::repository();
    project.commit_file(FILE, GARDEN, "Start");
    project.pm(&["teach", "--ignore", "Shopping"]);
    assert_eq!(titles(&project).len(), 2);
    project.pm(&["undo"]);
    assert_eq!((titles(&project).len(), project.path(CONFIG).exists()), (4, false));
}

#[test]
fn a_declared_rule_beats_every_guess_and_holds_as_the_board_grows() {
    let board = "# Garden\n\n## Phase 1: Dig\n\n- [ ] Mark the bed\n- [ ] Lift the turf\n\n\
                 ## Notes\n\n- Oil the shears\n\n## Last year\n\n\
                 | ID | Task | Status |\n|---|---|---|\n| T1 | Plant leeks | todo |\n";
    let project = project_with(board);
    let guessed = titles(&project);
    assert_eq!(guessed, ["Mark the bed", "Lift the turf", "Plant leeks"]);
    project.pm(&["teach", "--tasks", "## Phase {n}*", "--tasks", "Notes > - *", "--ignore", "Last year"]);
    project.pm(&["teach", "--status", "=ready"]);
    let taught = project.json(&["list"])["tasks"].clone();
    assert_eq!(column(&taught, "state"), ["ready"; 2]);
    assert!(titles(&project)[0].ends_with("Dig") && titles(&project)[1] == "Oil the shears", "{taught}");

    let rows: String = (2..40).map(|n| format!("| T{n} | Plant row {n} | todo |\n")).collect();
    let phases: String =
        (2..30).map(|n| format!("\n## Phase {n}: Bed {n}\n\n- [ ] Rake\n- [ ] Water\n")).collect();
    project.write(FILE, &(board.replace("shears\n", "shears\n- Mend the gate\n") + &rows + &phases));
    let grown = project.json(&["list"]);
    assert_eq!(column(&grown["tasks"], "state"), ["ready"; 31]);
    assert_eq!(column(&grown["tasks"], "id")[..2], column(&taught, "id"));
    assert_eq!(grown["problems"], json!([]));
}

#[test]
fn teaching_does_not_accept_an_edit_that_patrol_has_flagged() {
    let team = TestProject::team().with_baseline();
    team.edit_after(BOARD, "T102", "submitted", "approved");
    let alerts = team.alerts();
    assert_eq!(alerts.len(), 1);
    team.pm(&["teach", "--status", "ready=draft"]);
    assert_eq!(team.alerts(), alerts);
}

#[test]
fn a_rule_written_by_hand_waits_for_the_pm() {
    let project = project_with(GARDEN);
    project.write(CONFIG, "patrol: flag\nread: {ignore: Shopping}\n");
    assert_ne!(project.alerts(), [""; 0]);
    project.run_as("pm", &["teach", "--tasks", "Orchard > - *"]).complains("Accept or revert");
    project.pm(&["patrol", "--accept"]);
    assert_eq!((project.alerts().len(), titles(&project).len()), (0, 2));
}

#[test]
fn a_rule_that_does_nothing_is_refused_or_named() {
    let project = project_with(GARDEN);
    project.run_as("pm", &["teach", "--tasks", "## Job *"]).complains("no line of the board matches");
    project.run_as("pm", &["teach", "--ignore", ""]).complains("is empty");
    project.run_as("pm", &["teach", "--status", "germinating=soon"]).complains("is not a state");
    for word in ["sprouting", "beans"] {
        project.run_as("pm", &["teach", "--status", &format!("{word}=done")]).exits(3).complains(word);
    }
    project.run_as("pm", &["teach", "--forget", "Shopping"]).complains("there is no rule");
    assert_eq!((project.subjects().len(), project.status()), (1, String::new()));

    project.pm(&["teach", "--ignore", "Shopping"]);
    project.pm(&["teach", "--ignore", "Shopping"]).prints("says so already");
    project.run_as("pm", &["teach", "--tasks", "Shopping > - [ ] *"]).complains("Remove that rule first");
    project.edit(FILE, "## Shopping", "## Market");
    project.run(&["check"]).prints("matches nothing");
    project.pm(&["teach", "--forget", "Shopping"]);
    assert_eq!(project.json(&["check"])["rules"], json!([]));
}

#[test]
fn an_agent_cannot_teach() {
    let team = TestProject::team();
    let refusal = team.run_as("web", &["teach", "--status", "submitted=done"]).complains("PM");
    assert_ne!(refusal.code, Some(0));
    assert_eq!((team.subjects().len(), team.status()), (1, String::new()));
}

#[test]
fn check_names_another_board_and_the_rule_for_tasks_with_no_status() {
    let project = project_with("| ID | Task |\n|---|---|\n| T1 | Sow |\n| T2 | Reap |\n");
    project.commit_file("TODO.md", "# Todo\n- [ ] Buy seeds\n", "Add a list");
    let check = || project.run(&["--board", FILE, "check"]);
    check()
        .exits(1)
        .prints("2 tasks have no status")
        .prints("teach --status =ready")
        .prints("--board TODO.md");
    project.pm(&["--board", FILE, "teach", "--status", "=ready"]);
    check().succeeds();
    assert_eq!(project.json(&["--board", FILE, "check"])["other_boards"], json!(["TODO.md"]));
}
