//! Small boards of the kinds that teams write, from the files in `kinds/`.
//!
//! `=== name` starts a board, `--- path` one of its files (else it is `TASKS.md`), and each `=> ` line
//! is one task as it must be read, or after those one part that must be reported as unread or doubtful.

use super::*;

const KINDS: [&str; 6] = [
    include_str!("kinds/tables.txt"),
    include_str!("kinds/columns.txt"),
    include_str!("kinds/lists.txt"),
    include_str!("kinds/sections.txt"),
    include_str!("kinds/files.txt"),
    include_str!("kinds/pages.txt"),
];

pub struct Kind {
    pub name: &'static str,
    pub files: MemoryTree,
    tasks: Vec<&'static str>,
}

pub fn all() -> impl Iterator<Item = Kind> {
    KINDS.into_iter().flat_map(|text| text["=== ".len()..].split("\n=== ")).map(|case| {
        let mut lines = case.lines();
        let name = lines.next().unwrap();
        let (mut file, mut texts, mut tasks) = ("TASKS.md", BTreeMap::<_, String>::new(), Vec::new());
        for line in lines {
            match (line.strip_prefix("--- "), line.strip_prefix("=> ")) {
                (Some(path), _) => file = path,
                (_, Some(task)) => tasks.push(task),
                _ => texts.entry(file).or_default().extend([line, "\n"]),
            }
        }
        let files = MemoryTree(texts.into_iter().map(|(file, text)| (file.into(), text.into())).collect());
        Kind { name, files, tasks }
    })
}

fn reading_of(board: &Board) -> Vec<String> {
    let part = |problem: &Problem| {
        let word = if matches!(problem.kind, ProblemKind::Doubtful { .. }) { "doubtful" } else { "unread" };
        problem.lines().map(|[first, last]| format!("{word} {first}-{last}"))
    };
    board.tasks.iter().map(summary).chain(board.problems.iter().filter_map(part)).collect()
}

pub fn accepts_changes(files: &MemoryTree) {
    let board = files.board();
    for task in &board.tasks {
        for state in [State::Ready, State::InProgress, State::Done] {
            files.changed(&to_state(task.id.clone(), state));
        }
        let owner = TaskChange { owner: Some(Some("kim".into())), ..TaskChange::default() };
        files.changed(&Change::Task(task.id.clone(), owner));
        let rejected = files.changed(&rejection(task.id.clone(), "No | not yet\n## Try again"));
        rejected.changed(&to_state(task.id.clone(), State::InProgress));
    }
    files.changed(&Change::Add(new_task(&board, "One more")));
}

#[test]
fn each_kind_of_board_is_read_exactly() {
    let misread = all().filter_map(|kind| {
        let boards = discover(&kind.files, &ReadingRules::default())
            .into_iter()
            .flat_map(|at| Board::read(&kind.files, &at, &ReadingRules::default()));
        let read: Vec<String> = boards.flat_map(|board| reading_of(&board)).collect();
        (read != kind.tasks).then(|| format!("=== {}\n=> {}\n", kind.name, read.join("\n=> ")))
    });
    let misread: String = misread.collect();
    assert!(misread.is_empty(), "{misread}");
}

#[test]
fn each_kind_of_board_accepts_changes_to_every_task() {
    let fails = |kind: &Kind| std::panic::catch_unwind(|| accepts_changes(&kind.files)).is_err();
    assert_eq!(all().filter(fails).map(|kind| kind.name).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_board_with_cr_line_ends_is_read_and_edited_like_one_with_lf() {
    let with_cr = |files: &MemoryTree| {
        let convert = |file: &RepoPath, text: &Arc<str>| {
            if file.as_str().ends_with(".md") { text.replace('\n', "\r").into() } else { text.clone() }
        };
        MemoryTree(files.0.iter().map(|(file, text)| (file.clone(), convert(file, text))).collect())
    };
    for kind in all() {
        let (board, old) = (kind.files.board(), with_cr(&kind.files));
        assert_eq!(old.board().tasks, board.tasks, "{}", kind.name);
        let id = &board.tasks[0].id;
        for change in [
            to_state(id.clone(), State::Done),
            rejection(id.clone(), "Too\nsoon"),
            Change::Add(new_task(&board, "More")),
        ] {
            let edited = old.with(&old.board().plan(&change).unwrap());
            assert_eq!(edited, with_cr(&kind.files.changed(&change)), "{}", kind.name);
        }
    }
}
