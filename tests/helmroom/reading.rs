//! `list`, `show` and `status`, and what is said when there is nothing to read.

use serde_json::json;

use crate::harness::{BOARD, TestProject, column};

#[test]
fn list_gives_the_documented_keys_in_board_order() {
    let team = TestProject::with_board("team-zh");
    let list = team.json(&["list"]);
    assert_eq!((&list["stopped"], &list["problems"]), (&json!(false), &json!([])));
    assert_eq!(column(&list["roles"], "name"), ["Claude1", "Claude2", "Codex"]);
    assert_eq!(column(&list["tasks"], "id")[..3], ["T101", "T102", "T201"]);
    let expected = json!({
        "id": "T102", "title": "按作者筛选", "state": "submitted", "status_text": "提交", "owner": "Claude1",
        "depends_on": ["T101"], "verified": true, "file": "协作/任务板.md", "line": 15,
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&list["tasks"][1][key], value, "{key}");
    }
}

#[test]
fn list_filters_by_owner_and_by_any_word_for_a_state() {
    let team = TestProject::with_board("team-zh");
    let ids = |filter: &[&str]| column(&team.json(&[&["list"], filter].concat())["tasks"], "id");
    assert_eq!(ids(&["--state", "提交,in_review"]), ["T102", "T205"]);
    assert_eq!(ids(&["--owner", "codex", "--state", "rejected"]), ["T203"]);
    team.run(&["list", "--state", "cancelled"]).succeeds().prints("No task matches");
    team.run(&["list", "--state", "sideways"]).exits(2).complains("in_progress");
}

#[test]
fn show_gives_a_task_with_its_criteria_and_neighbours() {
    let factory = TestProject::with_board("factory-zh");
    factory
        .run(&["show", "t003"])
        .succeeds()
        .prints("时段重叠返回 409")
        .prints("T002 (done)")
        .prints("T004, T005");
    let task = factory.json(&["show", "T003"]);
    assert_eq!(column(&task["criteria"], "text"), ["空闲时段返回 201", "时段重叠返回 409"]);
    assert_eq!(task["context"], json!(["spec/api.md", "spec/data-model.md"]));
    factory.run(&["show", "T9"]).exits(1).complains("no task T9").complains("helmroom list");
}

#[test]
fn the_locale_chooses_the_language_and_lang_overrides_it() {
    let team = TestProject::team();
    let chinese = [("LANG", "zh_CN.UTF-8")];
    team.run(&["status"]).prints("1 needs you · 0 in progress · 1/6 done");
    team.run_with(&chinese, &["status"]).prints("1 项待处理");
    team.run_with(&chinese, &["status", "--lang", "en"]).prints("1 needs you");
    team.run_with(&chinese, &["--as", "pm", "approve", "T102"]).prints("已通过 T102");
    assert_eq!(team.task("T102")["status_text"], "approved");
}

#[test]
fn looking_changes_nothing_and_runs_nothing() {
    let team = TestProject::team();
    team.commit_file("helmroom.yaml", "notify: touch ran\npatrol: revert\nsetup: touch ran\n", "Configure");
    team.git(&["config", "core.fsmonitor", "touch ran"]);
    team.git(&["config", "diff.external", "touch ran"]);
    team.edit(BOARD, "submitted", "approved");
    team.write("apps/web/list.js", "changed\n");
    let (head, board, index) =
        (team.head(), team.read(BOARD), std::fs::read(team.path(".git/index")).unwrap());
    for command in
        ["list", "show T102", "diff T102", "log", "check", "patrol", "brief pm", "events", "status"]
    {
        assert_ne!(team.run(&command.split(' ').collect::<Vec<_>>()).stdout, "", "{command}");
    }
    assert!(!team.path("ran").exists());
    assert_eq!((team.head(), team.read(BOARD)), (head, board));
    assert_eq!(std::fs::read(team.path(".git/index")).unwrap(), index);
}

#[test]
fn a_problem_has_a_place_and_holds_up_only_its_own_task() {
    let team = TestProject::team();
    let more = "\n### T202 Twice\n- Status: ready\n\n### T7 Odd\n- Status: simmering\n- Depends on: T8\n";
    team.commit_file(BOARD, &(team.read(BOARD) + more), "Spoil the board");
    let mut kinds = column(&team.json(&["list"])["problems"], "kind");
    kinds.sort();
    assert_eq!(kinds, ["duplicate_id", "missing_dependency", "unknown_status"]);
    team.run(&["list"]).succeeds().prints("? simmering").prints("team/board.md:35");
    team.run(&["check"]).exits(1);
    team.run_as("web", &["claim", "T202"])
        .exits(3)
        .complains("duplicate ID T202")
        .complains("team/board.md:");
    team.pm(&["approve", "T102"]);
}

#[test]
fn no_escape_sequence_in_a_board_reaches_the_terminal() {
    let team = TestProject::team();
    team.edit(BOARD, "Dark mode", "Dark \x1b]0;title\x07mode\u{9b}2J");
    team.commit_all("T103 \x1b[2J");
    for command in [&["list"][..], &["show", "T103"], &["log"], &["brief", "pm"], &["--json", "list"]] {
        team.run(command).succeeds().prints("T103").omits("\x1b").omits("\u{9b}");
    }
}

#[test]
fn a_subfolder_and_a_linked_worktree_act_on_the_main_checkouts_board() {
    let team = TestProject::team();
    team.run(&["-C", "apps/web", "list"]).succeeds().prints("T102");
    team.git(&["worktree", "add", "--quiet", "-b", "T201", "../side"]);
    let side = team.beside("side");
    side.run_as("api", &["claim", "T201"]).succeeds();
    assert_eq!(team.subjects()[0], "Claim T201: Lending API");
    assert_eq!((side.subjects().len(), side.status()), (1, String::new()));
}

#[test]
fn a_board_with_an_unusual_name_is_named_by_option_or_configuration() {
    let project = TestProject::repository();
    project.write("attic/odds/ends.md", "# Sprint\n\n## A-1 Paint\n- Status: ready\n");
    project.run(&["list"]).exits(1).complains("found no task board").complains("helmroom init");
    project.run(&["list", "--board", "attic/odds/ends.md"]).succeeds().prints("A-1");
    project.run(&["list", "--board", "../home/.gitconfig"]).exits(1).complains("outside the repository");
    project.write("helmroom.yaml", "board: attic/odds/ends.md\n");
    project.run(&["list"]).succeeds().prints("A-1");
}

#[test]
fn an_unknown_key_is_named_with_its_line_and_the_nearest_known_one() {
    let team = TestProject::team();
    team.write("helmroom.yaml", "target: main\nroles:\n  - name: web\n    onws: [apps/]\n");
    team.run(&["list"]).exits(1).complains("`onws`").complains("helmroom.yaml:4").complains("`owns`");
}

#[test]
fn without_a_repository_or_a_terminal_the_message_says_what_to_do() {
    TestProject::folder().run(&[]).exits(1).complains("not in a git repository").complains("helmroom demo");
    TestProject::team().run(&[]).exits(1).complains("needs a terminal").complains("helmroom list");
}

#[test]
fn wrong_usage_exits_2() {
    let team = TestProject::team();
    for command in [&["frobnicate"][..], &["reject", "T102"], &["reject", "T102", "-m", " "], &["add", ""]] {
        team.run_as("pm", command).exits(2);
    }
    assert_eq!(team.subjects(), ["Start"]);
}

#[test]
fn completions_need_no_repository() {
    for shell in ["bash", "zsh", "fish"] {
        TestProject::folder().run(&["completions", shell]).succeeds().prints("since-rejection");
    }
}

#[test]
fn the_manual_page_has_each_command_with_its_options() {
    let page = TestProject::folder().run(&["man"]).succeeds().prints(".TH helmroom 1").omits(".SS keep");
    page.prints(".SS approve").prints(r"since\-rejection").prints("4 stopped by a stop flag");
}

#[test]
fn many_task_files_are_listed_in_order_around_one_that_cannot_be_read() {
    let project = TestProject::repository();
    for number in 1..=450 {
        project
            .write(&format!("tasks/T{number}.md"), &format!("# T{number} Sow row {number}\nStatus: ready\n"));
    }
    std::fs::write(project.path("tasks/T300.md"), b"# T300 \xff\n").unwrap();
    let wanted: Vec<String> =
        (1..=450).filter(|number| *number != 300).map(|number| format!("T{number}")).collect();
    assert_eq!(column(&project.json(&["list"])["tasks"], "id"), wanted);
    project.run(&["list"]).prints("tasks/T300.md:1");
}

#[test]
fn the_help_starts_with_the_most_used_commands_and_groups_the_rest() {
    let folder = TestProject::folder();
    for (flag, later) in [("--help", "\n  claim   Take a task"), ("-h", "\n  brief next claim")] {
        let help = folder.run(&[flag]).succeeds().prints("\n\nMost used:\n  init     Fit a team");
        help.prints("\nFor agents:\n").prints(later).prints("--json").omits("Commands:").omits("agent-hook");
    }
}
