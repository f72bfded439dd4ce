//! The exact text that a change writes, which should look as if the board's author had written it.

use super::*;

#[track_caller]
fn writes(before: &str, change: Change, after: &str) {
    assert_eq!(MemoryTree::page(before).changed(&change).text("TASKS.md"), after);
}

#[track_caller]
fn adds(before: &str, added: &str) {
    let new = new_task(&MemoryTree::page(before).board(), "Mow");
    writes(before, Change::Add(new), &format!("{before}{added}"));
}

fn owned_by(id: &str, name: &str) -> Change {
    Change::Task(id.into(), TaskChange { owner: Some(Some(name.into())), ..TaskChange::default() })
}

#[test]
fn a_state_is_spelled_in_the_manner_of_the_boards_other_states() {
    let spellings = [
        ("TODO", "IN REVIEW"),
        ("not_started", "in_review"),
        ("`in-progress`", "`in-review`"),
        ("**To Do**", "**In Review**"),
        ("🔄 In progress", "👀 In review"),
        ("已完成 (Done)", "待审核"),
        ("進行中", "待審核"),
        ("todo (after the frost)", "in review (after the frost)"),
    ];
    let board = |word: &str| format!("## T1 Sow\n- Status: {word}\n");
    for (old, new) in spellings {
        writes(&board(old), to_state("T1", State::InReview), &board(new));
    }
}

#[test]
fn a_change_of_state_erases_no_sentence() {
    for (old, new) in [
        (
            "- 状态：已完成\n- 完成情况：南边三垄都已播完并浇过水",
            "- 状态：阻塞\n- 完成情况：南边三垄都已播完并浇过水",
        ),
        (
            "- 完成情况：南边三垄都已播完并浇过水\n- 状态：已完成",
            "- 完成情况：南边三垄都已播完并浇过水\n- 状态：阻塞",
        ),
        ("- 状态：进行中\n- 完成情况：3/5", "- 状态：阻塞\n- 完成情况：3/5"),
        ("- 状态：南边三垄都已播完并浇过水", "- 状态：阻塞（南边三垄都已播完并浇过水）"),
        ("- Status: the seeds came too late", "- Status: blocked (the seeds came too late)"),
        ("- Status: sprouting", "- Status: blocked"),
    ] {
        let board = |fields: &str| format!("## T1 Sow\n{fields}\n");
        writes(&board(old), to_state("T1", State::Blocked), &board(new));
    }
}

#[test]
fn an_emoji_that_repeats_the_status_in_a_heading_follows_it() {
    let board = |emoji: &str, word: &str| format!("### T1: Sow {emoji}\n- **Status**: {word}\n");
    writes(&board("✅", "DONE"), to_state("T1", State::InProgress), &board("🔄", "IN PROGRESS"));
    for state in State::KNOWN {
        MemoryTree::page(&board("✅", "DONE")).changed(&to_state("T1", state));
    }
}

#[test]
fn the_pipes_of_an_aligned_table_stay_under_each_other() {
    let board = |cell: &str| {
        format!("| ID | Status      | Task |\n|----|-------------|------|\n| T1 | {cell} | Sow  |\n")
    };
    writes(&board("todo       "), to_state("T1", State::InProgress), &board("in progress"));
}

#[test]
fn a_state_that_a_box_cannot_show_is_written_after_the_title() {
    writes("- [ ] T1 Sow\n", to_state("T1", State::Blocked), "- [ ] T1 Sow (status: blocked)\n");
    writes("- [ ] T1 播种\n", to_state("T1", State::Blocked), "- [ ] T1 播种（状态：阻塞）\n");
    writes("- [ ] T1 Sow (status: blocked)\n", to_state("T1", State::Done), "- [x] T1 Sow\n");
    writes(
        "- [ ] T1 Sow\n- [~] T2 Reap\n",
        to_state("T1", State::InProgress),
        "- [~] T1 Sow\n- [~] T2 Reap\n",
    );
}

#[test]
fn an_emoji_before_a_title_is_replaced_by_an_emoji() {
    let board = |emoji: &str| format!("- {emoji} T1 Sow\n- T2 Reap (doing)\n");
    writes(&board("⬜"), to_state("T1", State::InProgress), &board("🔄"));
}

#[test]
fn a_reason_stays_within_its_cell() {
    writes(
        "| ID | Task | Status | Notes |\n|-|-|-|-|\n| T1 | Sow | review |\n",
        rejection("T1", "a | b\n# c"),
        "| ID | Task | Status | Notes |\n|-|-|-|-|\n\
         | T1 | Sow | rejected | Review (PM, 2026-03-02 10:00):<br>> a \\| b<br>> # c |\n",
    );
}

#[test]
fn a_card_moves_to_its_column_with_all_that_is_under_it() {
    writes(
        "## Todo\n- T1 Sow\n  - thinly\n- T2 Reap\n\n## Doing\n- T3 Water\n",
        to_state("T1", State::InProgress),
        "## Todo\n- T2 Reap\n\n## Doing\n- T3 Water\n- T1 Sow\n  - thinly\n",
    );
}

#[test]
fn a_task_that_states_its_status_stays_under_its_heading() {
    let board = |word: &str| format!("## Todo\n### T1 Sow\n- Status: {word}\n\n## Done\n");
    writes(&board("todo"), to_state("T1", State::Done), &board("done"));
}

#[test]
fn a_word_that_only_reads_well_within_a_title_is_not_made_a_label() {
    let change = TaskChange { depends_on: Some(vec!["T2".into()]), ..TaskChange::default() };
    let board = "- [ ] T1 Sow\n- [ ] T2 Reap (after T1)\n- [ ] T3 Bake\n";
    writes(board, Change::Task("T3".into(), change), &format!("{board}  - Depends on: T2\n"));
}

#[test]
fn an_owner_gets_an_at_sign_only_where_its_own_table_uses_them() {
    let table = |rows: &str| format!("| ID | Task | Status | Owner |\n|-|-|-|-|\n{rows}\n");
    let board = |owner: &str| {
        table(&format!("| T1 | Sow | todo | ana |\n| T2 | Reap | todo | {owner} |"))
            + "\n"
            + &table("| T3 | Bake | todo | @ben |")
    };
    writes(&board("-"), owned_by("T2", "kim"), &board("kim"));
}

#[test]
fn a_new_task_is_written_like_the_last_one_with_the_next_id() {
    adds("- [x] **T009**: Sow\n", "- [ ] **T010**: Mow\n");
    adds("## Todo\n- [T-1](t1.md) - Sow\n", "- T-2 - Mow\n");
    adds("# TODO\n- Sow\n", "- Mow\n");
    adds("|ID|Task|State|\n|-|-|-|\n|**#7**|Sow|open|\n", "|**#8**|Mow|open|\n");
    adds("|Task|State|\n|-|-|\n|K-7: Sow|open|\n", "|K-8: Mow|open|\n");
    adds("1. [x] Sow\n", "2. [ ] Mow\n");
    adds("- [x] 1. Sow\n  - [x] 1.1 Thinly\n", "- [ ] 2. Mow\n");
    adds("- [x] 1.9 Sow\n- [x] 1.10 Weed\n- [x] 2.1 Reap\n", "- [ ] 2.2 Mow\n");
    adds("## K-1 — Sow\n\n**Status:** To Do\n", "\n## K-2 — Mow\n\n**Status:** To Do\n");
    adds("|#|Task|State|\n|-|-|-|\n|7|Sow|OPEN|\n", "|8|Mow|OPEN|\n");
}

#[test]
fn a_title_that_would_pass_for_an_id_or_a_column_stays_a_title() {
    let board = "## Todo\n\n### Sow\n";
    let new = new_task(&MemoryTree::page(board).board(), "T9 DONE:");
    writes(board, Change::Add(new), &format!("{board}\n### &#84;9 DONE\\:\n"));
}

#[test]
fn two_tasks_with_one_title_and_no_id_stay_distinct() {
    let board = "- [ ] Water\n- [ ] Water\n";
    let second = MemoryTree::page(board).board().tasks[1].id.clone();
    writes(board, to_state(second, State::Done), "- [ ] Water\n- [x] Water\n");
}

#[test]
fn a_state_that_the_boards_own_tool_lacks_is_its_nearest_status_and_a_label() {
    let card =
        |status: &str, labels: &str| format!("---\nid: task-1\nstatus: {status}\nlabels: [{labels}]\n---\n");
    let (config, file) =
        (("backlog/config.yml", "statuses: [To Do, In Progress, Done]\n"), "backlog/tasks/task-1.md");
    let submitted = MemoryTree::of(&[config, (file, &card("To Do", "ui"))])
        .changed(&to_state("task-1", State::Submitted));
    assert_eq!(submitted.text(file), card("In Progress", "ui, 'helmroom:submitted'"));
    assert_eq!(submitted.changed(&to_state("task-1", State::Done)).text(file), card("Done", "ui"));
}

#[test]
fn kanban_md_gets_its_own_keys_and_its_counter_moves_on() {
    let config = |next: u8| format!("statuses: [todo, done]\nnext_id: {next}\n");
    let files = MemoryTree::of(&[
        ("kanban/config.yml", &config(4)),
        ("kanban/tasks/001-sow.md", "---\nid: 1\nstatus: todo\n---\n"),
    ]);
    let new =
        NewTask { state: State::Blocked, depends_on: vec!["1".into()], ..new_task(&files.board(), "Mow") };
    let added = files.changed(&Change::Add(new));
    assert_eq!(
        added.text("kanban/tasks/004-mow.md"),
        "---\nid: 4\ntitle: Mow\nstatus: todo\ntags: ['helmroom:blocked']\ndepends_on: [1]\n---\n"
    );
    assert_eq!(added.text("kanban/config.yml"), config(5));
}

#[test]
fn a_file_moves_to_the_folder_of_its_state_which_is_made_where_missing() {
    let card = "# Sow\n";
    let files = MemoryTree::of(&[("tasks/todo/T1.md", card), ("tasks/done/T2.md", card)]);
    let moved = MemoryTree::of(&[("tasks/in-review/T1.md", card), ("tasks/done/T2.md", card)]);
    assert_eq!(files.changed(&to_state("T1", State::InReview)), moved);
}

#[test]
fn a_task_in_a_grid_moves_to_the_first_free_cell_of_its_state() {
    let grid = |rows: &str| format!("| Todo   | Done   |\n|--------|--------|\n{rows}");
    let (before, after) =
        ("| T1 Sow | T2 Dig |\n| T3 Hoe |        |\n", "|        | T2 Dig |\n| T3 Hoe | T1 Sow |\n");
    writes(&grid(before), to_state("T1", State::Done), &grid(after));
    let longer = "| T1 Sow |        |\n| T3 Hoe |        |\n| T2 Dig |        |\n";
    writes(&grid(before), to_state("T2", State::Ready), &grid(longer));
}

#[test]
fn marks_are_written_in_the_boards_own_language_and_script() {
    for (before, after) in [
        ("- [ ] T1 予約画面を作る\n- [x] T2 料金表更新\n", "を作る (status: rejected)\n  - Review (PM, "),
        ("- [ ] T1 예약 화면\n", "화면 (status: rejected)\n  - Review (PM, "),
        ("- [ ] T1 設計登入頁\n", "頁（狀態：打回）\n  - 審核（PM，"),
        ("- [ ] T1 设计登录页\n", "页（状态：打回）\n  - 审核（PM，"),
        ("## T1 予約画面を作る\n- 状態: 進行中\n", "- 状態: 差し戻し\n"),
        ("## T1 Regar\n- Estado: En curso\n", "- Estado: Rechazado\n"),
        ("## T1 Regar\n- Estado: Em andamento\n", "- Estado: Rejeitado\n"),
        ("## T1 Полить\n- Статус: В РАБОТЕ\n", "- Статус: ОТКЛОНЕНО\n"),
        ("## Offen\n- T1 Gießen\n\n## Erledigt\n- T2 Säen\n", "Gießen (status: abgelehnt)\n"),
        ("## T1 Sow\n- Status: fertig\n## T2 Dig\n- Status: todo\n", "Sow\n- Status: rejected\n"),
        ("- [ ] T1 Sow\n- [ ] T2 Dig (state: blocked)\n", "Sow (state: rejected)\n"),
    ] {
        let files = MemoryTree::page(before).changed(&rejection("T1", "No"));
        assert!(files.text("TASKS.md").contains(after), "{}", files.shown());
    }
}

#[test]
fn a_new_task_is_not_put_among_finished_work() {
    let files = MemoryTree::page("## Garden\n- [ ] Sow\n\n## Completed last spring\n- [x] Dig\n");
    let added = files.changed(&Change::Add(new_task(&files.board(), "Reap")));
    assert!(added.text("TASKS.md").starts_with("## Garden\n- [ ] Sow\n- [ ] Reap\n"), "{}", added.shown());
}
