//! Boards that are too large, too deep, or that name paths outside the repository.

use super::*;
use crate::board::limits::{
    BOARD_BYTES, DEPENDENCIES, DEPENDENCIES_OF_A_TASK, LINE_BYTES, LINES, Limit, TASK_FILES, TASKS,
};

fn cause_of_refusal(text: &str) -> Option<Limit> {
    let files = MemoryTree::page(text);
    match Board::read(&files, &discover(&files, &ReadingRules::default())[0], &ReadingRules::default()) {
        Err(ReadError::PastLimit { limit, .. }) => Some(limit),
        _ => None,
    }
}

/// A folder `tasks` with one text under many names.
struct Copies(usize, Arc<str>);

impl Tree for Copies {
    fn entries(&self, folder: &RepoPath) -> Vec<TreeEntry> {
        let files = (0..self.0).map(|nth| TreeEntry { name: format!("T{nth}.md"), is_folder: false });
        if folder.is_root() {
            vec![TreeEntry { name: "tasks".into(), is_folder: true }]
        } else {
            files.collect()
        }
    }

    fn read(&self, file: &RepoPath) -> Result<Option<Arc<str>>, ReadError> {
        Ok(file.as_str().starts_with("tasks/").then(|| self.1.clone()))
    }
}

impl Copies {
    fn refusal(&self) -> Option<ReadError> {
        Board::read(self, &Location::folder("tasks".into()), &ReadingRules::default()).err()
    }
}

#[test]
fn too_many_lines_and_too_long_a_line_are_refused() {
    assert_eq!(cause_of_refusal(&"\n".repeat(LINES + 1)), Some(Limit::Lines(LINES)));
    let long = format!("# Board\n{}\n", "a".repeat(LINE_BYTES));
    assert_eq!(cause_of_refusal(&long), Some(Limit::LineBytes { line: 2, most: LINE_BYTES }));
}

#[test]
fn too_many_tasks_are_refused_without_reading_the_rest() {
    let page = page::Page::of_many_tasks(
        &"TASKS.md".into(),
        "- [ ] a\n".repeat(TASKS + 9).into(),
        &Default::default(),
        &Default::default(),
        None,
    );
    assert_eq!(page.cards.len(), TASKS);
    assert!(page.tally.check(&page.file).is_err());
}

#[test]
fn ranges_do_not_multiply_into_endless_dependencies() {
    let task = |ranges: usize| format!("- [ ] Sow\n  - After: {}\n", "T1~T100, ".repeat(ranges));
    let most = DEPENDENCIES_OF_A_TASK / 100;
    assert_eq!(cause_of_refusal(&task(most + 1)), Some(Limit::DependenciesOfATask(DEPENDENCIES_OF_A_TASK)));
    let many = task(most).repeat(DEPENDENCIES / DEPENDENCIES_OF_A_TASK + 1);
    assert_eq!(cause_of_refusal(&many), Some(Limit::Dependencies(DEPENDENCIES)));
}

#[test]
fn a_folder_of_too_many_files_or_bytes_is_refused() {
    let (folder, limit) = (RepoPath::from("tasks"), BOARD_BYTES as u64);
    let too_many = ReadError::TooManyFiles { folder: folder.clone(), limit: TASK_FILES };
    assert_eq!(Copies(TASK_FILES + 1, "".into()).refusal(), Some(too_many));
    let mut tally = crate::board::limits::Tally::default();
    tally.add(Default::default(), BOARD_BYTES + 1);
    assert_eq!(tally.check(&folder), Err(ReadError::TooLarge { file: folder, limit }));
}

#[test]
fn one_task_file_over_a_limit_leaves_the_others_readable() {
    let long = "a".repeat(LINE_BYTES + 1);
    let board = MemoryTree::of(&[("tasks/T1.md", "# Sow\nStatus: todo\n"), ("tasks/T2.md", &long)]).board();
    assert_eq!(board.tasks.len(), 1);
    assert!(matches!(board.problems[..], [Problem { kind: ProblemKind::Unreadable(_), .. }]));
}

#[test]
fn an_edit_that_would_pass_a_limit_is_refused() {
    let planned = MemoryTree::page("- [ ] T1 Sow\n").board().plan(&rejection("T1", &"a".repeat(LINE_BYTES)));
    assert!(matches!(planned, Err(EditError::WouldMisread { .. })));
}

#[test]
fn tasks_nested_too_deep_are_the_text_of_their_parent() {
    let nested: String =
        (0..500).map(|depth| format!("{}- [ ] T{depth} Sow\n", "  ".repeat(depth))).collect();
    assert_eq!(MemoryTree::page(&nested).board().tasks.len(), 9);
}

#[test]
fn a_long_heading_is_not_copied_whole_to_each_task() {
    let board = MemoryTree::page(&format!("## {}\n- [ ] Sow\n", "a".repeat(9_000))).board();
    assert_eq!(board.tasks[0].milestone.as_ref().map(String::len), Some(200));
}

#[test]
fn yaml_aliases_are_never_expanded_without_end() {
    let level = |nth: usize| format!("k{nth}: &k{nth} [{}]\n", format!("*k{}, ", nth - 1).repeat(9));
    let aliases = "k0: &k0 [x]\n".to_owned() + &(1..30).map(level).collect::<String>();
    let card = format!("---\n{aliases}title: Sow\nstatus: todo\nfiles: *k29\n---\n");
    let config = format!("{aliases}statuses: *k29\n");
    let board =
        MemoryTree::of(&[("backlog/tasks/task-1.md", &card), ("backlog/config.yml", &config)]).board();
    assert_eq!(summary(&board.tasks[0]), "ready task-1 Sow");
    assert_eq!(board.tasks[0].files, ["*k29"]);
}

#[test]
fn a_path_is_no_id_and_names_no_new_file() {
    let files = MemoryTree::of(&[("tasks/sow.md", "---\nid: ../../T1\ntitle: Sow\nstatus: todo\n---\n")]);
    let board = files.board();
    assert!(board.tasks[0].id_is_generated);
    assert!(MemoryTree::page("- [ ] Sow <!-- id: ../up -->\n").board().tasks[0].id_is_generated);
    let new = NewTask { id: Some("../../T2".into()), ..new_task(&board, "Reap") };
    assert!(board.plan(&Change::Add(new)).is_err());

    let tool = MemoryTree::of(&[
        ("backlog/tasks/README.md", ""),
        ("backlog/config.yml", "statuses: [To Do, Done]\ntask_prefix: ../../x\n"),
    ]);
    assert_eq!(tool.board().next_id(), Some("TASK-1".into()));
}

#[test]
fn a_role_names_no_log_or_folder_outside_the_repository() {
    let roadmap = "Only the PM writes `../up/`, `/etc/` and `spec/`.\n\n- [ ] T1 Sow\n";
    let board =
        MemoryTree::of(&[("roadmap.md", roadmap), ("profile.md", "## ../../ana\nDuty: sows\n")]).board();
    assert_eq!(board.roles[0].log, Some("log/..-..-ana.md".into()));
    assert_eq!(board.pm_folders, ["spec".into()]);
}
