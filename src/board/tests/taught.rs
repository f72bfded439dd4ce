//! Boards that are read by the PM's rules.

use super::*;

fn read(files: &MemoryTree, rule: &Rule) -> Board {
    Board::read(
        files,
        &Location::at(files, &"TASKS.md".into()).unwrap(),
        &[rule.clone()].into_iter().collect(),
    )
    .unwrap()
}

fn summaries(board: &Board) -> Vec<String> {
    board.tasks.iter().map(summary).collect()
}

#[test]
fn a_mention_of_an_ignored_task_is_no_task() {
    let files = MemoryTree::page(
        "## Setup\n- [ ] T002 Dig\n\n## Beds\n- [ ] T003 Sow\n\n## Order\n- T002 before T003\n",
    );
    assert_eq!(summaries(&read(&files, &Rule::Ignore("Setup".into()))), ["ready T003 Sow"]);
}

#[test]
fn rules_that_ignore_every_task_are_a_problem() {
    let board = read(&MemoryTree::page("# Work\n- [ ] Dig\n- [ ] Sow\n"), &Rule::Ignore("*".into()));
    assert_eq!(board.problems.iter().map(Problem::lines).collect::<Vec<_>>(), [Some([2, 3])]);
}

#[test]
fn in_a_fenced_block_a_status_changes_in_place_and_no_line_is_added() {
    let files = MemoryTree::page("# Work\n\n```\n1.1 Dig    DONE\n1.2 Sow    TODO\n```\n");
    let board = read(&files, &Rule::Tasks("line: {n}.{n}*".into()));
    assert_eq!(summaries(&board), ["done 1.1 Dig", "ready 1.2 Sow"]);
    let changed = files.with(&board.plan(&to_state("1.2", State::Done)).unwrap());
    assert_eq!(changed.text("TASKS.md"), "# Work\n\n```\n1.1 Dig    DONE\n1.2 Sow    DONE\n```\n");
    for change in [Change::Add(new_task(&board, "Reap")), rejection("1.1", "Too shallow")] {
        assert!(matches!(board.plan(&change), Err(EditError::InFencedBlock { .. })), "{change:?}");
    }
}

#[test]
fn a_new_task_gets_the_next_number_that_a_rule_asks_for() {
    let files = MemoryTree::page("## Job 3: Roof\n- [ ] Tile\n\n## Shed\n- [ ] Sweep\n");
    let board = read(&files, &Rule::Tasks("## Job {n}*".into()));
    for (title, heading) in [("Dig", "\n## Job 4: Dig\n"), ("Job 7: Dig", "\n## Job 7: Dig\n")] {
        let added = files.with(&board.plan(&Change::Add(new_task(&board, title))).unwrap());
        assert!(added.text("TASKS.md").contains(heading), "{}", added.shown());
    }
}
