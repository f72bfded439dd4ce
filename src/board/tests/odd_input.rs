//! Text that nobody meant as a board, and boards cut off or jumbled.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::*;
use crate::fuzzing::seeded;

const FRAGMENTS: [&str; 32] = [
    "\n", "\r\n", "\r", "\t", " ", "\u{3000}", "\u{feff}", "\u{fe0f}", "\0", "- ", "## ", "|", "|-|", "\\",
    "**", "`", "[", "]", "(", "）", "：", ":", "[x]", "T1", "1.", "@", "状态", "done", "✅", "é", "---\n",
    "<!--",
];

/// A change may be refused, but one that is planned keeps every other task and undoes exactly.
fn assert_edits_are_safe(files: &MemoryTree, which: Index) {
    for location in discover(files, &ReadingRules::default()) {
        let board = Board::read(files, &location, &ReadingRules::default()).unwrap();
        assert_eq!(board.explain().statuses.iter().map(|word| word.tasks).sum::<usize>(), board.tasks.len());
        let stopped =
            Board::read(&files.with(&board.plan_stop(None)), &location, &ReadingRules::default()).unwrap();
        assert!(stopped.stops.iter().any(|stop| stop.role.is_none()), "{}", files.shown());

        let id = (!board.tasks.is_empty()).then(|| board.tasks[which.index(board.tasks.len())].id.clone());
        let changes =
            id.iter().flat_map(|id| [to_state(id.clone(), State::Done), rejection(id.clone(), "a|b")]);
        for change in changes.chain([Change::Add(new_task(&board, "One more"))]) {
            let Ok(patch) = board.plan(&change) else { continue };
            let changed = files.with(&patch);
            let after = Board::read(&changed, &location, &ReadingRules::default()).unwrap();
            let now: Vec<_> = after.tasks.iter().map(|task| (&task.title, task.state)).collect();
            let mut others = board.tasks.iter().filter(|task| Some(&task.id) != id.as_ref());
            assert!(others.all(|task| now.contains(&(&task.title, task.state))), "{}", files.shown());
            assert_eq!(changed.with(&patch.iter().rev().map(FilePatch::inverted).collect::<Patch>()), *files);
        }
    }
}

#[test]
fn fragments_of_markdown_are_read_and_edited_without_harm() {
    let text = prop::collection::vec(select(&FRAGMENTS[..]), 0..40).prop_map(|fragments| fragments.concat());
    seeded(200, (text, any::<Index>()), |(text, which)| {
        assert_edits_are_safe(&MemoryTree::page(&text), which);
        assert_edits_are_safe(&MemoryTree::of(&[("tasks/T1.md", &text)]), which);
    });
}

#[test]
fn a_board_with_pieces_cut_out_or_put_in_is_read_and_edited_without_harm() {
    let mut samples: Vec<MemoryTree> = sample_names().iter().map(|name| MemoryTree::sample(name)).collect();
    for files in &mut samples {
        files.0.retain(|file, _| file.file_name() != "expected.json");
    }
    // The samples are included twice, since only they have role cards and profiles.
    let kinds = kinds::all().map(|kind| kind.files);
    let boards: Vec<MemoryTree> = kinds.chain(samples.clone()).chain(samples).collect();
    let damage = prop::collection::vec((any::<Index>(), 0..12_usize, select(&FRAGMENTS[..])), 1..6);
    seeded(300, (any::<[Index; 3]>(), damage), |([board, file, which], damage)| {
        let mut files = board.get(&boards).clone();
        let nth = file.index(files.0.len());
        let text = files.0.values_mut().nth(nth).unwrap();
        for (at, length, fragment) in damage {
            let start = text.floor_char_boundary(at.index(text.len() + 1));
            *text =
                [&text[..start], fragment, &text[text.floor_char_boundary(start + length)..]].concat().into();
        }
        assert_edits_are_safe(&files, which);
    });
}

/// The runs are so long that a search of the rest from each piece, or a recursion per piece, would
/// never finish.
#[test]
fn long_runs_of_one_construct_are_read() {
    const RUN: usize = 20_000;
    let runs = [
        ("- [ ] Sow ", "[", 1),
        ("- [ ] Sow ", "(a) ", 1),
        ("- [ ] Sow ", "| owner: a ", 1),
        ("## T1 Sow\n- Status: todo\n", "### More\n", 1),
        ("## Todo\n", "- Sow\n", RUN),
        ("", "## Todo\n", 0),
        ("", "**Todo**\n", 0),
        ("| Task | Status |\n|-|-|\n", "| Sow | todo |\n", RUN),
    ];
    for (opening, piece, tasks) in runs {
        assert_eq!(
            MemoryTree::page(&(opening.to_owned() + &piece.repeat(RUN))).board().tasks.len(),
            tasks,
            "{piece}"
        );
    }
    let chain: String =
        (1..=RUN).map(|nth| format!("- [ ] T{nth} Sow (after T{})\n", nth % RUN + 1)).collect();
    assert_eq!(MemoryTree::page(&chain).board().problems.len(), 1);
}
