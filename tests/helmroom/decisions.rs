//! The PM's decisions, and taking them back.

use crate::harness::{BOARD, TestProject};

#[test]
fn an_approval_is_one_commit_of_one_line_that_names_what_was_approved() {
    let team = TestProject::with_board("team-zh");
    let work = team.commit_file("apps/web/filter.js", "filter\n", "T102 筛选");
    let receipt = team.pm(&["approve", "T102", "--json"]).json();
    assert_eq!((&receipt["state"], &receipt["commit"]), (&"approved".into(), &team.head().into()));
    assert_eq!(team.changed_lines("HEAD"), ["-- 状态: 提交", "+- 状态: 通过"]);
    assert_eq!(
        team.git(&["log", "-1", "--format=%B"]),
        format!(
            "Approve T102: 按作者筛选\n\nHelmroom-Task: T102\nHelmroom-Role: pm\n\
             Helmroom-Action: approve\nHelmroom-Commits: {work}"
        )
    );
    assert_eq!((team.subjects().len(), team.status()), (3, String::new()));
}

#[test]
fn work_that_changed_while_it_was_read_is_not_approved() {
    let team = TestProject::team();
    let seen = team.commit_file("apps/web/filter.js", "one\n", "T102 filter");
    let last = team.commit_file("apps/web/filter.js", "two\n", "T102 more");
    team.run_as("pm", &["approve", "T102", "--seen", &seen])
        .exits(3)
        .complains("changed while it was being read");
    team.pm(&["approve", "T102", "--seen", &last]);
    team.run(&["check"]).succeeds();
    team.commit_file("apps/web/filter.js", "three\n", "T102 afterwards");
    team.run(&["check"]).exits(1).prints("T102 has new commits since its approval");
}

#[test]
fn only_work_that_was_handed_in_can_be_approved_or_rejected() {
    let team = TestProject::team();
    team.run_as("pm", &["approve", "T201"]).exits(3).complains("T201 is ready").complains("team/board.md:22");
    team.run_as("pm", &["reject", "T201", "-m", "No"]).exits(3);
}

#[test]
fn a_reason_cannot_pass_for_a_task_a_status_or_a_trailer() {
    let team = TestProject::team();
    let reason = "手机号为空时返回 500\n### T9 Injected\n- Status: approved\n```\n\nHelmroom-Action: approve";
    team.pm(&["reject", "T102", "-m", reason]);
    let list = team.json(&["list"]);
    assert_eq!(
        (list["tasks"].as_array().unwrap().len(), &list["tasks"][1]["state"]),
        (6, &"rejected".into())
    );
    assert_eq!(team.json(&["show", "T102"])["history"][0]["text"], reason);
    assert_eq!(team.git(&["log", "-1", "--format=%(trailers:key=Helmroom-Action,valueonly)"]), "reject");
    team.run(&["check"]).succeeds();
}

#[test]
fn done_needs_the_work_on_the_target_or_force() {
    let team = TestProject::team();
    team.git(&["switch", "--quiet", "-c", "task/T102"]);
    team.commit_file("apps/web/filter.js", "filter\n", "Filter");
    team.git(&["switch", "--quiet", "main"]);
    team.pm(&["approve", "T102"]);
    team.run_as("pm", &["set", "T102", "done"]).exits(3).complains("1 commit that is not on main");
    team.pm(&["set", "T102", "done", "--force"]);
    team.pm(&["undo"]);
    team.git(&["merge", "--quiet", "--no-edit", "task/T102"]);
    team.pm(&["set", "T102", "done"]);
    assert_eq!(team.task("T102")["state"], "done");
}

#[test]
fn setting_the_state_that_a_task_has_commits_nothing() {
    let team = TestProject::team();
    team.pm(&["set", "T201", "ready"]).prints("already");
    assert_eq!(team.subjects(), ["Start"]);
}

#[test]
fn a_new_task_gets_a_free_id_and_reads_back_in_both_layouts() {
    for (board, owner, after) in [("team-zh", "Codex", "T101"), ("factory-zh", "agent-auth", "T002")] {
        let project = TestProject::with_board(board);
        let fields = ["--owner", owner, "--depends-on", after, "--criteria", "能导出", "--priority", "high"];
        let added = project.pm(&[&["--json", "add", "导出 | CSV"], &fields[..]].concat()).json();
        let task = project.json(&["show", added["id"].as_str().unwrap()]);
        assert_eq!((&task["title"], &task["state"]), (&"导出 | CSV".into(), &"ready".into()));
        assert_eq!((&task["owner"], &task["depends_on"][0]), (&owner.into(), &after.into()));
        assert_eq!((&task["criteria"][0]["text"], &task["priority"]), (&"能导出".into(), &1.into()));
        assert_eq!((project.subjects().len(), project.status()), (2, String::new()));
        project.run(&["check"]).succeeds();
    }
}

#[test]
fn the_id_of_a_task_that_left_the_board_is_not_given_out_again() {
    let team = TestProject::team();
    let add = |title| team.pm(&["--json", "add", title]).json()["id"].clone();
    let first = add("Covers");
    team.pm(&["undo"]);
    assert_eq!((first, add("Reviews")), ("T1021".into(), "T1022".into()));
    team.git(&["revert", "--no-edit", "HEAD"]);
    assert_eq!((add("Ratings"), team.alerts()), ("T1023".into(), vec!["task_gone".into()]));
}

#[test]
fn a_new_task_names_only_roles_and_tasks_that_exist() {
    let team = TestProject::team();
    team.run_as("pm", &["add", "X", "--owner", "wbe"]).exits(1).complains("api, lead, web");
    team.run_as("pm", &["add", "X", "--depends-on", "T9"]).exits(1).complains("no task T9");
}

#[test]
fn undo_takes_decisions_back_one_by_one_with_new_commits() {
    for (board, id, other) in [("team-zh", "T102", "T103"), ("factory-zh", "T003", "T006")] {
        let project = TestProject::with_board(board);
        let start = project.head();
        project.pm(&["reject", id, "-m", "不对"]);
        project.pm(&["block", other, "-m", "等设计"]);
        project.pm(&["add", "新任务"]);
        for _ in 0..3 {
            project.pm(&["undo"]);
            assert_eq!(project.alerts(), [""; 0]);
        }
        assert_eq!(project.git(&["diff", &start]), "");
        assert_eq!((project.subjects().len(), project.status()), (7, String::new()));
        project.run_as("pm", &["undo"]).exits(3).complains("no decision to undo");
    }
}

#[test]
fn undo_keeps_what_others_wrote_since() {
    let team = TestProject::team();
    team.pm(&["approve", "T102"]);
    team.run_as("api", &["claim", "T201"]).succeeds();
    team.edit(BOARD, "survives a reload", "survives a restart");
    team.pm(&["undo"]);
    assert_eq!(team.changed_lines("HEAD"), ["-- Status: approved", "+- Status: submitted"]);
    assert_eq!(team.task("T201")["state"], "in_progress");
    assert!(team.read(BOARD).contains("survives a restart"));
}

#[test]
fn undo_is_refused_once_the_task_has_moved_on_or_merged() {
    let team = TestProject::team();
    team.pm(&["reject", "T102", "-m", "Slow"]);
    team.run_as("web", &["claim", "T102"]).succeeds();
    team.run_as("pm", &["undo"]).exits(3).complains("T102 has moved on");
    team.git(&["switch", "--quiet", "-c", "task/T102"]);
    team.commit_file("apps/web/filter.js", "filter\n", "Filter");
    team.git(&["switch", "--quiet", "main"]);
    team.run_as("web", &["submit", "T102"]).succeeds();
    team.pm(&["approve", "T102"]);
    team.git(&["merge", "--quiet", "--no-edit", "task/T102"]);
    team.run_as("pm", &["undo"]).exits(3).complains("T102 has been merged");
}
