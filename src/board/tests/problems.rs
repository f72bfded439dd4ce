//! What is wrong with a board is reported at its line, and the rest goes on working.

use super::*;

fn problems(files: &MemoryTree) -> Vec<(usize, ProblemKind)> {
    files.board().problems.into_iter().map(|problem| (problem.place.line, problem.kind)).collect()
}

fn refusal(files: &MemoryTree, id: &str) -> ProblemKind {
    match files.board().plan(&to_state(id, State::Done)) {
        Err(EditError::Ambiguous(problem)) => problem.kind,
        other => unreachable!("{id} is not refused as ambiguous: {other:?}"),
    }
}

#[test]
fn a_duplicate_id_is_reported_and_only_that_id_is_refused() {
    let files = MemoryTree::page("- [ ] T1 Sow\n- [ ] T2 Reap\n- [x] T1 Water\n");
    let duplicate = ProblemKind::DuplicateId { first: Place { file: "TASKS.md".into(), line: 1 } };
    assert_eq!(problems(&files), [(3, duplicate.clone())]);
    assert_eq!(refusal(&files, "t1"), duplicate);
    let patch = files.board().plan(&to_state("T2", State::Done)).unwrap();
    assert_eq!(files.with(&patch).text("TASKS.md"), "- [ ] T1 Sow\n- [x] T2 Reap\n- [x] T1 Water\n");
}

#[test]
fn conflict_markers_are_reported_and_only_the_task_in_the_conflict_is_refused() {
    let files = MemoryTree::page(
        "## T1 Sow\n<<<<<<< HEAD\n- Status: todo\n=======\n- Status: doing\n>>>>>>> other\n\n\
         ## T2 Reap\n- Status: todo\n",
    );
    assert!(problems(&files).contains(&(2, ProblemKind::ConflictMarkers)));
    assert_eq!(refusal(&files, "T1"), ProblemKind::ConflictMarkers);
    files.changed(&to_state("T2", State::Done));
}

#[test]
fn a_status_that_does_not_map_is_unknown_and_can_be_replaced() {
    let files = MemoryTree::page("## T1 Sow\n- Status: germinating\n\n## T2 Reap\n- Owner: ana\n");
    let unknown = |text: &str| ProblemKind::UnknownStatus { text: text.to_owned() };
    assert_eq!(problems(&files), [(1, unknown("germinating")), (4, unknown(""))]);
    let fixed = files.changed(&to_state("T1", State::Done)).changed(&to_state("T2", State::Ready));
    assert_eq!(problems(&fixed), []);
}

#[test]
fn the_configuration_gives_a_word_its_state_even_against_the_vocabulary() {
    let files = MemoryTree::page("## T1 Sow\n- Status: Germinating\n\n## T2 Reap\n- Status: Backlog\n");
    let statuses = [("germinating".to_owned(), State::InProgress), ("backlog".to_owned(), State::Draft)];
    let board = Board::read(
        &files,
        &files.board().location,
        &ReadingRules { statuses: statuses.into(), ..ReadingRules::default() },
    )
    .unwrap();
    let read: Vec<_> = board.explain().statuses.iter().map(|word| (word.state, word.source)).collect();
    assert_eq!(read, [(State::Draft, StatusSource::Config), (State::InProgress, StatusSource::Config)]);
}

#[test]
fn two_statuses_that_disagree_are_reported_and_refused() {
    let files = MemoryTree::page("## T1 Sow\n- Status: todo\n- Status: doing\n");
    let two = ProblemKind::TwoStatuses { first: "todo".to_owned(), second: "doing".to_owned() };
    assert_eq!(problems(&files), [(1, two.clone())]);
    assert_eq!(refusal(&files, "T1"), two);
}

#[test]
fn a_missing_dependency_is_reported_but_a_document_in_prose_is_not() {
    let files =
        MemoryTree::page("- [ ] T1 Sow (depends on: T9)\n- [ ] T2 Reap\n  - Depends: the end of ADR-12\n");
    assert_eq!(problems(&files), [(1, ProblemKind::MissingDependency { missing: "T9".into() })]);
}

#[test]
fn a_cycle_is_reported_once_with_the_tasks_on_it() {
    let files = MemoryTree::page("- [ ] T1 A (after T2)\n- [ ] T2 B (after T3)\n- [ ] T3 C (after T2)\n");
    assert_eq!(problems(&files), [(2, ProblemKind::Cycle { through: vec!["T2".into(), "T3".into()] })]);
}

#[test]
fn a_fence_that_is_never_closed_is_reported() {
    let files = MemoryTree::page("- [ ] Sow\n\n```\n- [ ] Reap\n");
    assert_eq!(problems(&files), [(3, ProblemKind::UnclosedBlock)]);
}

#[test]
fn broken_front_matter_is_reported_and_only_that_file_is_refused() {
    let files = MemoryTree::of(&[
        ("tasks/T1.md", "---\nstatus: todo\ntitle: 'Sow\n---\n"),
        ("tasks/T2.md", "---\nstatus: todo\ntitle: Reap\n---\n"),
    ]);
    assert!(matches!(problems(&files)[..], [(3, ProblemKind::BadFrontMatter { .. })]));
    assert!(matches!(refusal(&files, "T1"), ProblemKind::BadFrontMatter { .. }));
    files.changed(&to_state("T2", State::Done));
}

#[test]
fn what_looks_like_a_task_and_is_none_is_listed_with_the_reason() {
    let files = MemoryTree::page(
        "## Legend\n- [~] doing\n\n## Work\n- [~] Sow\n- [ ]\n\n```\n- [ ] Reap\n```\n\n\
         ## Risks\n| Risk | Status |\n|---|---|\n| Hail | open |\n",
    );
    let explanation = files.board().explain();
    let passed: Vec<_> = explanation.passed_over.iter().map(|line| (line.place.line, line.reason)).collect();
    use PassReason::{Aside, Example, Legend, NoTitle};
    assert_eq!(passed, [(2, Legend), (6, NoTitle), (9, Example), (13, Aside)]);
    assert_eq!(explanation.shapes, [Shape::Checklist]);
}

#[test]
fn a_board_generated_from_data_is_read_only_and_one_generated_from_a_spec_is_not() {
    let is_read_only = |source: &str| {
        MemoryTree::page(&format!("# Tasks (Generated from {source})\n- [ ] Sow\n"))
            .board()
            .generated
            .is_some()
    };
    assert!(is_read_only("`state.json`"));
    assert!(!is_read_only("spec.md"));
}

#[test]
fn a_board_with_text_and_no_tasks_is_a_problem_and_an_empty_one_is_not() {
    let problems = |text: &str| MemoryTree::page(text).board().problems;
    let [prose] = &problems("# Tasks\n\nAna mends the gate.\nBen feeds the hens.\n")[..] else { panic!() };
    assert_eq!((&prose.kind, prose.lines()), (&ProblemKind::NoTasks { last_line: 4 }, Some([3, 4])));
    let [fenced] = &problems("# 任务\n\n```\n1.1 [扫地]\n- 状态：✅\n```\n")[..] else { panic!() };
    assert_eq!((&fenced.kind, fenced.lines()), (&ProblemKind::Unread { last_line: 6 }, Some([3, 6])));
    for empty in [
        "",
        "# Tasks\n\nPROJECT_STATUS:\n",
        "## To Do\n\nAdd tasks here.\n\n## Done\n",
        "| ID | Task | Status |\n|-|-|-|\n",
    ] {
        assert_eq!(problems(empty), [], "{empty}");
    }
}

#[test]
fn tasks_with_no_status_are_one_problem() {
    let files = MemoryTree::page("## T1 Sow\n- Owner: ana\n\n## T2 Reap\n- Owner: ana\n");
    assert_eq!(problems(&files), [(1, ProblemKind::NoStatuses { count: 2 })]);
}
