//! The write path, in a checkout where others work too.

use std::collections::BTreeSet;

use crate::harness::{BOARD, CommandResult, TestProject, column};

const APPROVAL: [&str; 2] = ["-- Status: submitted", "+- Status: approved"];

#[test]
fn outside_edits_are_committed_apart_from_the_decision() {
    let team = TestProject::team();
    team.edit(BOARD, "Dark mode", "Night mode");
    team.pm(&["approve", "T102"]);
    assert_eq!(team.subjects()[1], "Record outside edits to team/board.md");
    assert_eq!(team.changed_lines("HEAD~"), ["-### T103 Dark mode", "+### T103 Night mode"]);
    assert_eq!(team.changed_lines("HEAD"), APPROVAL);
    assert!(!team.git(&["log", "-1", "--format=%B", "HEAD~"]).contains("Helmroom-Role"));
}

#[test]
fn other_peoples_files_are_left_as_they_were_with_or_without_hooks() {
    for has_hook in [false, true] {
        let team = TestProject::team();
        if has_hook {
            team.hook("pre-commit", "git diff --cached --name-only > ../hook-saw");
        }
        team.write("apps/api/loans.py", "staged\n");
        team.git(&["add", "apps/api/loans.py"]);
        team.write("apps/api/loans.py", "edited again\n");
        team.write("apps/web/new.js", "untracked\n");
        let before = team.status();
        team.pm(&["approve", "T102"]);
        assert_eq!(team.changed_lines("HEAD"), APPROVAL);
        assert_eq!((team.status(), team.git(&["show", ":apps/api/loans.py"])), (before, "staged".into()));
        assert!(!has_hook || team.read("../hook-saw") == "team/board.md\n");
    }
}

#[test]
fn a_board_with_a_bom_and_crlf_keeps_both_however_git_stores_it() {
    for conversion in ["false", "true"] {
        let team = TestProject::repository();
        team.git(&["config", "core.autocrlf", conversion]);
        team.copy("team");
        let text = format!("\u{feff}{}", team.read(BOARD).replace('\n', "\r\n"));
        team.write(BOARD, &text);
        team.commit_all("Start");
        team.pm(&["approve", "T102"]);
        assert_eq!(team.read(BOARD), text.replace("submitted", "approved"));
        assert_eq!((team.subjects().len(), team.status()), (2, String::new()));
    }
}

#[test]
fn without_a_git_identity_nothing_is_written() {
    let team = TestProject::team();
    std::fs::write(team.home.join(".gitconfig"), "[user]\nuseConfigOnly = true\n").unwrap();
    team.run_as("pm", &["approve", "T102"]).exits(1).complains("git config --global user.name");
    assert_eq!(team.status(), "");
}

#[test]
fn decisions_that_a_hook_refuses_stand_and_are_committed_later_one_by_one() {
    let team = TestProject::team();
    team.hook("pre-commit", "echo 'lint failed' >&2; exit 1");
    team.pm(&["approve", "T102"]).complains("not committed yet").complains("lint failed");
    team.pm(&["block", "T202", "-m", "No mail server"]);
    let list = team.json(&["list"]);
    assert_eq!((&list["uncommitted"], &list["tasks"][1]["verified"]), (&2.into(), &true.into()));
    team.run(&["commit"]).exits(1).complains("lint failed");
    team.remove(".git/hooks/pre-commit");
    team.run(&["commit"]).succeeds().prints("Committed 2 changes");
    assert_eq!(team.subjects(), ["Block T202: Overdue notices", "Approve T102: Filter by author", "Start"]);
    assert_eq!(team.changed_lines("HEAD~"), APPROVAL);
}

#[test]
fn a_hook_that_hangs_is_ended_and_the_decision_stands() {
    let team = TestProject::team();
    team.hook("pre-commit", "sleep 600");
    team.run_with(&[("HELMROOM_COMMIT_TIMEOUT", "1")], &["--as", "pm", "approve", "T102"])
        .succeeds()
        .complains("not committed yet");
    assert_eq!(team.task("T102")["state"], "approved");
    assert!(!team.path(".git/index.lock").exists());
}

#[test]
fn a_decision_made_during_a_merge_stays_out_of_it() {
    let team = TestProject::team();
    team.git(&["switch", "--quiet", "-c", "side"]);
    team.commit_file("tools/lint", "lint\n", "Lint");
    team.git(&["switch", "--quiet", "main"]);
    team.git(&["merge", "--no-ff", "--no-commit", "side"]);
    team.pm(&["approve", "T102"]).complains("a merge is in progress");
    team.git(&["commit", "--quiet", "--no-edit"]);
    team.run_as("api", &["claim", "T201"]).succeeds();
    assert_eq!(team.changed_lines("HEAD~"), APPROVAL);
    assert_eq!(team.status(), "");
}

#[test]
fn a_waiting_decision_that_an_agent_commits_is_not_undone_by_its_own_commit() {
    let team = TestProject::team();
    team.hook("pre-commit", "exit 1");
    team.pm(&["approve", "T102"]);
    team.remove(".git/hooks/pre-commit");
    team.edit(BOARD, "Dark mode", "Night mode");
    team.commit_all("Rename a task");
    team.run(&["commit"]).succeeds();
    assert_eq!((team.status(), team.alerts()), (String::new(), vec![]));
    assert_eq!(team.task("T102")["state"], "approved");
}

fn eight_at_once(project: &TestProject, command: impl Fn(usize) -> String) -> Vec<CommandResult> {
    let start = |number| project.spawn(&command(number).split(' ').collect::<Vec<_>>());
    (0..8).map(start).collect::<Vec<_>>().into_iter().map(|running| running.finish()).collect()
}

#[test]
fn eight_writers_lose_nothing_and_each_gets_a_commit_of_its_own() {
    let team = TestProject::team();
    let runs = eight_at_once(&team, |number| format!("--json --as api note T201 -m note-{number}"));
    for (number, ran) in runs.into_iter().enumerate() {
        let lines = team.changed_lines(ran.succeeds().json()["commit"].as_str().unwrap()).concat();
        assert!(lines.contains(&format!("note-{number}")) && lines.matches("note-").count() == 1, "{lines}");
    }
    assert_eq!(team.read(BOARD).matches("note-").count(), 8);
    assert_eq!((team.subjects().len(), team.status()), (9, String::new()));
}

#[test]
fn of_eight_that_claim_one_task_one_wins_and_seven_exit_3() {
    let project = TestProject::repository();
    project.commit_file("TASKS.md", "# Tasks\n\n## A-1 Paint\n- Status: ready\n", "Start");
    let runs = eight_at_once(&project, |number| format!("--as agent{number} claim A-1"));
    let winner = runs.iter().position(|ran| ran.code == Some(0)).unwrap();
    assert_eq!(runs.iter().filter(|ran| ran.code == Some(3)).count(), 7, "{runs:?}");
    assert_eq!(project.task("A-1")["owner"], format!("agent{winner}"));
    assert_eq!(project.subjects().len(), 2);
}

#[test]
fn eight_new_tasks_get_eight_ids() {
    for board in ["team-zh", "factory-zh"] {
        let project = TestProject::with_board(board);
        let runs = eight_at_once(&project, |number| format!("--json --as pm add 任务{number}"));
        let id = |ran: CommandResult| ran.succeeds().json()["id"].as_str().unwrap().to_owned();
        let ids: BTreeSet<String> = runs.into_iter().map(id).collect();
        let on_board = column(&project.json(&["list"])["tasks"], "id");
        assert_eq!(on_board.iter().filter(|id| ids.contains(*id)).count(), 8);
        assert_eq!((project.subjects().len(), project.status()), (9, String::new()));
        project.run(&["check"]).succeeds();
    }
}
