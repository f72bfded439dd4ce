//! Git deletes the board's files, or replaces them by old copies.

use super::{SETTING, assert_settled, clone_of, files_of, moved_team};
use crate::harness::{BOARD, TestProject};

#[test]
fn switches_and_git_clean_lose_neither_a_decision_nor_an_edit_that_was_seen() {
    let team = moved_team();
    team.git(&["branch", "old", "main~"]);
    team.pm(&["approve", "T102"]);
    let steps: [&[&[&str]]; 4] = [
        &[&["switch", "--quiet", "old"]],
        &[&["switch", "--quiet", "main"]],
        &[&["switch", "--quiet", "old"], &["switch", "--quiet", "main"]],
        &[&["clean", "-fdxq"]],
    ];
    for (step, commands) in steps.into_iter().enumerate() {
        if step == 2 {
            team.edit(BOARD, "Dark mode", "Night mode");
            team.run(&["list"]).succeeds();
        }
        let board = team.read(BOARD);
        for command in commands {
            team.git(command);
        }
        assert_eq!(team.task("T102")["state"], "approved", "{commands:?}");
        assert_eq!((team.read(BOARD), team.status()), (board, String::new()), "{commands:?}");
    }
    team.pm(&["note", "T103", "-m", "Renamed"]);
    assert_settled(&team);
}

#[test]
fn an_edit_of_an_old_copy_does_not_take_the_board_back() {
    let team = moved_team();
    team.pm(&["approve", "T102"]);
    team.git(&["switch", "--quiet", "-c", "old", "main~"]);
    team.edit(BOARD, "Overdue notices", "Late notices");
    team.pm(&["note", "T201", "-m", "From an old branch"]);
    assert_eq!(team.subjects(), ["Start"]);
    team.git(&["switch", "--quiet", "main"]);
    assert_eq!([&team.task("T102")["state"], &team.task("T202")["title"]], ["approved", "Late notices"]);
    assert_settled(&team);
}

#[test]
fn a_protected_target_gets_no_commit_and_its_old_copies_never_count() {
    let origin = TestProject::team();
    let head = origin.commit_file("helmroom.yaml", &format!("{SETTING}land: pull_request\n"), "Protect main");
    let clone = clone_of(&origin, "clone");
    clone.pm(&["board-branch", "board"]).prints("pull request");
    clone.pm(&["approve", "T102"]);
    assert_eq!(clone.head(), head);
    assert_settled(&clone);

    origin.edit(BOARD, "Dark mode", "A stale edit");
    origin.commit_all("Edit the old copy");
    clone.git(&["pull", "--quiet"]);
    assert_settled(&clone);
    clone.git(&["reset", "--quiet", "--hard"]);
    assert_settled(&clone);

    clone.git(&["switch", "--quiet", "-c", "move-board"]);
    clone.pm(&["board-branch", "board"]);
    assert!(!files_of(&clone, "move-board").contains(BOARD));
    origin.git(&["pull", "--quiet", "../clone", "move-board"]);
    clone.git(&["switch", "--quiet", "main"]);
    assert_settled(&clone);
    clone.git(&["pull", "--quiet"]);
    assert_eq!([&clone.task("T102")["state"], &clone.task("T103")["title"]], ["approved", "Dark mode"]);
    assert_settled(&clone);
}

#[test]
fn task_files_move_between_folders_and_old_copies_do_not_come_back() {
    let project = TestProject::repository();
    project.write("tasks/todo/T1-first.md", "# T1 First\n");
    project.write("tasks/todo/T2-second.md", "# T2 Second\n");
    project.write("tasks/done/T3-third.md", "# T3 Third\n");
    project.commit_all("Start");
    project.pm(&["board-branch", "board"]);
    project.pm(&["set", "T1", "done"]);
    project.pm(&["add", "Fourth"]);
    project.remove("tasks/todo/T2-second.md");
    project.pm(&["board-branch", "board"]);
    let files = files_of(&project, "board");
    assert!(files.contains("tasks/done/T1-first.md") && !files.contains("T2"), "{files}");

    let tasks = project.json(&["list"])["tasks"].clone();
    project.git(&["switch", "--quiet", "-c", "old", "main~"]);
    assert_eq!((&project.json(&["list"])["tasks"], project.status()), (&tasks, String::new()));
    project.git(&["switch", "--quiet", "main"]);
    assert_eq!((&project.json(&["list"])["tasks"], project.status()), (&tasks, String::new()));
}

#[test]
fn the_branch_may_be_checked_out_here_or_deleted() {
    let team = moved_team();
    team.git(&["switch", "--quiet", "board"]);
    team.pm(&["note", "T201", "-m", "On the branch itself"]);
    assert_eq!(team.status(), "");
    team.git(&["switch", "--quiet", "main"]);
    team.git(&["branch", "--quiet", "-D", "board"]);
    team.pm(&["approve", "T102"]);
    assert!(team.read(BOARD).contains("On the branch itself"));
    assert_eq!(team.subjects(), ["Move the board to board", "Start"]);
    assert_settled(&team);
}
