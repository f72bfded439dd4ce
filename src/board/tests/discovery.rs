//! Tests that the board is found without being named.

use super::*;

const LIST: &str = "- [ ] T1 Sow\n";
const CARD: &str = "# Sow\n\nStatus: todo\n";

fn found(files: &[(&str, &str)]) -> Vec<String> {
    discover(&MemoryTree::of(files), &ReadingRules::default())
        .iter()
        .map(|location| location.path.to_string())
        .collect()
}

#[test]
fn a_usual_name_is_found_in_any_letter_case_in_a_usual_folder() {
    let paths = [
        "todo.md",
        "Task_Board.MD",
        "docs/KANBAN.markdown",
        ".claude/tasks.md",
        "文档/任務看板.md",
        "specs/001-search/tasks.md",
        ".kiro/specs/search/tasks.md",
    ];
    for path in paths {
        assert_eq!(found(&[(path, LIST), ("README.md", LIST)]), [path]);
    }
}

#[test]
fn other_peoples_folders_are_not_searched() {
    assert_eq!(found(&[("node_modules/pad/TODO.md", LIST), ("vendor/TASKS.md", LIST)]), [""; 0]);
}

#[test]
fn several_boards_are_all_named() {
    assert_eq!(found(&[("TODO.md", LIST), ("docs/BOARD.md", LIST)]), ["TODO.md", "docs/BOARD.md"]);
}

#[test]
fn a_file_with_tasks_is_preferred_to_one_without() {
    assert_eq!(found(&[("TODO.md", "See the board.\n"), ("docs/BOARD.md", LIST)]), ["docs/BOARD.md"]);
}

#[test]
fn a_plan_is_the_board_only_where_it_has_tasks_and_nothing_better_is_found() {
    assert_eq!(found(&[("PLAN.md", LIST)]), ["PLAN.md"]);
    assert_eq!(found(&[("PLAN.md", "We shall see.\n")]), [""; 0]);
    assert_eq!(found(&[("PLAN.md", LIST), ("TODO.md", LIST)]), ["TODO.md"]);
}

#[test]
fn the_team_layout_wins_over_any_other_board() {
    assert_eq!(found(&[("TODO.md", LIST), ("team/board.md", "# Board\n")]), ["team/board.md"]);
}

#[test]
fn an_index_and_the_files_of_its_tasks_are_one_board() {
    let files = [("TASKS.md", LIST), ("tasks/T1-sow.md", CARD)];
    assert_eq!(found(&files), ["TASKS.md"]);
    assert_eq!(MemoryTree::of(&files).board().tasks.len(), 1);
}

#[test]
fn a_folder_per_state_is_found_with_one_state_left() {
    assert_eq!(found(&[("tasks/done/T1.md", CARD)]), ["tasks"]);
}

#[test]
fn the_drafts_and_finished_work_of_another_tool_are_not_taken_for_lanes() {
    let files = ["backlog/tasks/task-1.md", "backlog/drafts/draft-1.md", "backlog/completed/task-2.md"];
    assert_eq!(found(&files.map(|file| (file, CARD))), ["backlog/tasks"]);
}

#[test]
fn a_named_folder_stands_for_the_one_board_in_it_or_else_holds_task_files() {
    let files = MemoryTree::of(&[("garden/TODO.md", LIST), ("chores/T1.md", CARD)]);
    for (named, path) in [("garden", "garden/TODO.md"), ("chores", "chores")] {
        let location = Location::at(&files, &named.into()).unwrap();
        assert_eq!(location.path.as_str(), path);
        assert_eq!(
            Board::read(&files, &location, &ReadingRules::default()).unwrap().tasks.len(),
            1,
            "{named}"
        );
    }
    assert_eq!(Location::at(&files, &"attic".into()), Err(ReadError::Missing { file: "attic".into() }));
}

#[test]
fn a_rare_or_compound_name_is_found_only_where_no_usual_one_is() {
    let paths = [
        "docs/开发任务清单.md",
        "任务清单_最简版.md",
        "タスク一覧.md",
        "docs/작업목록.md",
        "ЗАДАЧИ_ПО_ТЗ.md",
        "Tâches.md",
        "GÖREVLER.md",
        "PROJECT_TASKS.md",
        ".ralph/fix_plan.md",
        "docs/sprints/sprint-3.md",
        "meta/project/backlog.md",
    ];
    for path in paths {
        assert_eq!(found(&[(path, LIST)]), [path]);
        assert_eq!(found(&[(path, LIST), ("PLAN.md", LIST)]), ["PLAN.md"]);
    }
    assert_eq!(
        found(&[("tasks-template.md", LIST), ("multitasking.md", LIST), ("task-notes.md", "Hm.\n")]),
        [""; 0]
    );
}

#[test]
fn a_plan_whose_tasks_have_no_status_is_found() {
    assert_eq!(
        found(&[("SPRINT.md", "# Spring\n\n### T1 Sow\n\n### T2 Net\n\n### T3 Weed\n")]),
        ["SPRINT.md"]
    );
}

#[test]
fn the_features_of_one_folder_are_one_board() {
    for folder in ["specs", ".kiro/specs", "openspec/changes"] {
        let [one, other, old] = ["a", "b", "archive/c"].map(|name| format!("{folder}/{name}/tasks.md"));
        let files = [(&*one, LIST), (&other, LIST), (&old, LIST)];
        assert_eq!(found(&files), [folder]);
        assert_eq!(MemoryTree::of(&files).board().tasks.len(), 2);
        assert_eq!(Location::at(&MemoryTree::of(&files), &folder.into()).unwrap().path.as_str(), folder);
    }
}

#[test]
fn a_board_names_the_others_that_have_tasks() {
    let files = MemoryTree::of(&[
        ("TASKS.md", "- [ ] T1 Sow\n"),
        ("TODO.md", "# Todo\n- [ ] Buy seeds\n"),
        ("docs/BOARD.md", "# Board\n"),
    ]);
    assert_eq!(files.board().others(&files), [RepoPath::from("TODO.md")]);
}

#[test]
fn a_refreshed_folder_reads_as_a_fresh_one_whether_a_file_changed_came_or_went() {
    let (ready, done) = ("# Sow\n\nStatus: ready\n", "# Sow\n\nStatus: done\n");
    let (first, second, companion) = ("tasks/8.md", "tasks/9.md", "tasks/8-analysis.md");
    let board = MemoryTree::of(&[(first, ready), (companion, ready)]).board();
    for (files, changed) in [
        (&[(first, done), (companion, ready)][..], first),
        (&[(first, ready), (companion, ready), (second, ready)], second),
        (&[(companion, ready)], first),
    ] {
        let files = MemoryTree::of(files);
        let refreshed = board.refreshed(&files, &[changed.into()]).unwrap();
        assert_ne!(refreshed.tasks, board.tasks);
        assert_eq!(refreshed.tasks, files.board().tasks);
    }
}
