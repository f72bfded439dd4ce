//! Two sides change one board, and the merge keeps what each did.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::*;
use crate::fuzzing::seeded;

fn merged_with_stops(
    base: &MemoryTree,
    ours: &MemoryTree,
    theirs: &MemoryTree,
    stops: &[Option<RoleName>],
) -> (MemoryTree, MergedBoard) {
    let merged = merge(&ours.board(), Versions { base, ours, theirs }, stops);
    let [from_ours, from_theirs] = [ours, theirs].map(|side| {
        let mut files = side.clone();
        for (file, text) in &merged.files {
            files.0.remove(file);
            files.0.extend(text.clone().map(|text| (file.clone(), text)));
        }
        files
    });
    assert_eq!(from_ours, from_theirs, "the result does not depend on the side that it is written over");
    (from_ours, merged)
}

fn merged(base: &MemoryTree, ours: &MemoryTree, theirs: &MemoryTree) -> (MemoryTree, MergedBoard) {
    merged_with_stops(base, ours, theirs, &[])
}

/// Merges two versions of one page, each made by replacing texts in `base`.
fn merged_page(base: &str, ours: &[(&str, &str)], theirs: &[(&str, &str)]) -> String {
    let side = |edits: &[(&str, &str)]| {
        let replace = |text: String, (old, new): &(&str, &str)| {
            assert!(text.contains(old), "{old}");
            text.replacen(old, new, 1)
        };
        MemoryTree::page(&edits.iter().fold(base.to_owned(), replace))
    };
    merged(&MemoryTree::page(base), &side(ours), &side(theirs)).0.text("TASKS.md").to_owned()
}

fn note(id: impl Into<TaskId>, text: &str) -> Change {
    let entry = Entry {
        kind: EntryKind::Note,
        by: Some("kim".into()),
        at: Some("2026-03-02 10:00".into()),
        text: text.into(),
    };
    Change::Task(id.into(), TaskChange { entry: Some(entry), ..TaskChange::default() })
}

const TABLE: &str = "# Farm\n\n| ID | Task | Status | Owner | Days | Notes |\n|---|---|---|---|---|---|\n\
                     | T1 | Sow | submitted | ana | 3 | |\n| T2 | Reap | ready | | 1 | |\n";
const SECTIONS: &str = "# Farm\n\nWe start in May.\n\n## T1 Sow\n- Status: ready\n- Owner: ana\n\nUse the old drill.\n\n\
                        ## T2 Reap\n- Status: ready\n";

#[test]
fn cells_of_one_row_are_merged_one_by_one() {
    let text = merged_page(TABLE, &[("| 3 |", "| 5 |"), ("ana", "ben")], &[("submitted", "approved")]);
    assert_eq!(text, TABLE.replace("submitted | ana | 3", "approved | ben | 5"));
}

#[test]
fn of_a_field_changed_both_ways_ours_is_kept_as_a_note() {
    let text =
        merged_page(TABLE, &[("| 3 |", "| 5 |"), ("ana", "ben")], &[("| 3 |", "| 8 |"), ("ana", "kim")]);
    let row = "| T1 | Sow | submitted | kim | 8 | Note: Changed in two clones at once. The other version had owner “ben” · 5 |";
    assert!(text.contains(row), "{text}");
}

#[test]
fn a_sentence_rewritten_both_ways_is_kept_both_ways() {
    let ours = [("in May", "in June"), ("old drill", "old harrow")];
    let text = merged_page(SECTIONS, &ours, &[("in May", "in April"), ("old drill", "old plough")]);
    assert!(text.contains("We start in April.\nWe start in June.\n"), "{text}");
    assert!(text.contains("\nUse the old plough.\n") && text.contains("had Use the old harrow."), "{text}");
}

#[test]
fn a_deleted_task_stays_only_if_the_other_side_changed_it() {
    let deletion = [("| T2 | Reap | ready | | 1 | |\n", "")];
    for (other, stays) in [(("| 1 |", "| 2 |"), true), (("| 3 |", "| 4 |"), false)] {
        assert_eq!(merged_page(TABLE, &deletion, &[other]).contains("Reap"), stays);
        assert_eq!(merged_page(TABLE, &[other], &deletion).contains("Reap"), stays);
    }
}

#[test]
fn a_task_without_an_id_is_followed_through_a_new_title() {
    let base = "- [ ] Sow the north field\n- [ ] Reap\n";
    let text = merged_page(base, &[("north field", "north field twice")], &[("[ ] Sow", "[x] Sow")]);
    assert_eq!(text, "- [x] Sow the north field twice\n- [ ] Reap\n");
}

#[test]
fn states_are_settled_by_rule_and_only_opposed_decisions_clash() {
    use State::{Approved, Blocked, Cancelled, Done, InProgress, InReview, Ready, Rejected, Submitted};
    type Case = (State, &'static [State], &'static [State], State, Option<[State; 2]>);
    let cases: [Case; 10] = [
        (Submitted, &[Approved], &[InReview], Approved, None),
        (Submitted, &[Approved], &[Approved], Approved, None),
        (Submitted, &[Approved], &[Approved, Done], Done, None),
        (Ready, &[InProgress, Submitted], &[InProgress], Submitted, None),
        (Ready, &[InProgress], &[Blocked], Blocked, None),
        (Submitted, &[Approved], &[Rejected], Rejected, Some([Approved, Rejected])),
        (Submitted, &[Approved], &[Cancelled], Cancelled, Some([Approved, Cancelled])),
        (Submitted, &[Approved], &[Rejected, InProgress, Submitted], Submitted, Some([Approved, Rejected])),
        (Approved, &[Done], &[Rejected], Done, Some([Done, Rejected])),
        (Approved, &[Done], &[Submitted], Done, Some([Done, Submitted])),
    ];
    let after = |files: &MemoryTree, states: &[State]| {
        let change =
            |state: State| if state == Rejected { rejection("T1", "No") } else { to_state("T1", state) };
        states.iter().fold(files.clone(), |files, state| files.changed(&change(*state)))
    };
    for (start, one, other, shown, clash) in cases {
        let base = after(&MemoryTree::page(SECTIONS), &[start]);
        let (one, other) = (after(&base, one), after(&base, other));
        for (ours, theirs, clash) in [(&one, &other, clash), (&other, &one, clash.map(|[a, b]| [b, a]))] {
            let (files, merged) = merged(&base, ours, theirs);
            assert_eq!(files.board().tasks[0].state, shown, "{}", files.shown());
            assert_eq!(
                merged.moved_by_both.first().and_then(|(_, joined)| joined.opposed),
                clash,
                "{}",
                files.shown()
            );
            assert!(!files.shown().contains("two clones"), "{}", files.shown());
        }
    }
}

#[test]
fn our_new_task_is_renumbered_with_our_mentions_of_it_and_not_theirs() {
    let base = MemoryTree::sample("factory-zh");
    let add = |title: &str| {
        let files = base.changed(&Change::Add(new_task(&base.board(), title)));
        let mut files = files.changed(&note("T002", &format!("{title} is T007")));
        let log = format!("{}- {title}: T007\n", files.text("log/agent-auth.md"));
        files.0.insert("log/agent-auth.md".into(), log.into());
        files
    };
    let needs = TaskChange { depends_on: Some(vec!["T007".into()]), ..TaskChange::default() };
    let ours = add("Ours").changed(&Change::Task("T005".into(), needs));
    let (files, merged) = merged(&base, &ours, &add("Theirs"));
    assert_eq!(merged.renumbered.0, [("T007".into(), "T008".into())]);
    let board = files.board();
    assert_eq!(["T007", "T008"].map(|id| &board.task(id).unwrap().title), ["Theirs", "Ours"]);
    assert_eq!(board.task("T005").unwrap().depends_on, ["T008".into()]);
    assert!(
        files.text("task/T008.md").contains("T008 Ours") && files.text("task/T007.md").contains("Theirs")
    );
    assert!(files.text("log/agent-auth.md").ends_with("- Theirs: T007\n- Ours: T008\n"));
    assert!(["Theirs is T007", "Ours is T008"].iter().all(|text| files.text("task/T002.md").contains(text)));
}

#[test]
fn a_stop_that_was_set_again_outlasts_the_other_sides_resume() {
    for running in [MemoryTree::page(TABLE), MemoryTree::sample("team-zh"), MemoryTree::sample("cards-yaml")]
    {
        let stopped = running.with(&running.board().plan_stop(None));
        let resumed = stopped.with(&stopped.board().plan_resume(None));
        let is_stopped =
            |(files, _): (MemoryTree, _)| files.board().stops.iter().any(|stop| stop.role.is_none());
        assert!(!is_stopped(merged(&stopped, &resumed, &stopped)));
        assert!(is_stopped(merged_with_stops(&stopped, &resumed, &stopped, &[None])));
        assert!(
            is_stopped(merged(&running, &resumed, &stopped))
                && is_stopped(merged(&running, &stopped, &resumed))
        );
    }
}

#[test]
fn two_boards_with_no_base_are_joined() {
    let theirs = MemoryTree::page(&TABLE.replace("Reap", "Weed"));
    let (files, _) = merged(&MemoryTree::default(), &MemoryTree::page(TABLE), &theirs);
    assert_eq!(files.text("TASKS.md"), format!("{}| T3 | Reap | ready | | 1 | |\n", theirs.text("TASKS.md")));
}

#[derive(Clone, Debug)]
enum Step {
    State(State),
    Owner,
    Priority(u8),
    Criterion,
    Title,
    Note,
    Add,
}

fn steps() -> impl Strategy<Value = Vec<(Index, Step)>> {
    let step = prop_oneof![
        4 => select(&State::KNOWN[..]).prop_map(Step::State),
        1 => Just(Step::Owner),
        1 => (0..4_u8).prop_map(Step::Priority),
        1 => Just(Step::Criterion),
        1 => Just(Step::Title),
        3 => Just(Step::Note),
        2 => Just(Step::Add),
    ];
    prop::collection::vec((any::<Index>(), step), 1..5)
}

/// Makes those of the steps that the board allows. Each word that is written starts with `side`.
fn after_steps(base: &MemoryTree, side: &str, steps: &[(Index, Step)]) -> MemoryTree {
    let mut files = base.clone();
    for (nth, (which, step)) in steps.iter().enumerate() {
        let (board, word) = (files.board(), format!("{side}{}", ["ant", "bee", "cow", "doe"][nth]));
        // Few tasks are chosen from, so that the sides often meet. Those with one title are told apart only by order.
        let is_single =
            |task: &&Task| board.tasks.iter().filter(|other| other.title == task.title).count() == 1;
        let tasks: Vec<&Task> = board.tasks.iter().filter(is_single).take(3).collect();
        let Some(task) = tasks.get(which.index(tasks.len().max(1))) else { continue };
        let edit = |edit: TaskEdit| Change::Edit(task.id.clone(), edit);
        let change = match step {
            Step::State(state) => to_state(task.id.clone(), *state),
            Step::Owner => edit(TaskEdit { owner: Some(Some(word.as_str().into())), ..TaskEdit::default() }),
            Step::Priority(priority) => {
                edit(TaskEdit { priority: Some(Some(*priority)), ..TaskEdit::default() })
            }
            Step::Criterion => {
                let texts = task.criteria.iter().map(|criterion| criterion.text.clone()).chain([word]);
                edit(TaskEdit { criteria: Some(texts.collect()), ..TaskEdit::default() })
            }
            Step::Title if task.id_is_generated => continue,
            Step::Title => {
                edit(TaskEdit { title: Some(format!("{} {word}", task.title)), ..TaskEdit::default() })
            }
            Step::Note => note(task.id.clone(), &word),
            Step::Add => Change::Add(new_task(&board, &word)),
        };
        files = board.plan(&change).map_or(files.clone(), |patch| files.with(&patch));
    }
    files
}

fn assert_nothing_is_lost(base: &MemoryTree, ours: &MemoryTree, theirs: &MemoryTree) {
    let (files, merged) = merged(base, ours, theirs);
    let [old, our, their, board] = [base, ours, theirs, &files].map(MemoryTree::board);
    let shown = |side: &MemoryTree| {
        let changed = side.0.iter().filter(|(file, text)| base.0.get(file) != Some(text));
        changed.map(|(file, text)| format!("--- {file}\n{text}\n")).collect::<String>()
    };
    let context = format!("OURS\n{}THEIRS\n{}MERGED\n{}", shown(ours), shown(theirs), shown(&files));
    assert_eq!(board.tasks.len(), our.tasks.len() + their.tasks.len() - old.tasks.len(), "{context}");
    let duplicates = |board: &Board| {
        board
            .problems
            .iter()
            .filter(|problem| matches!(problem.kind, ProblemKind::DuplicateId { .. }))
            .count()
    };
    assert!(duplicates(&board) <= duplicates(&old) && !context.contains("<<<<<<<"), "{context}");
    for (side, other, is_ours) in [(&our, &their, true), (&their, &our, false)] {
        for task in side.tasks.iter().filter(|task| side.task(task.id.as_str()) == Some(task)) {
            let id = if is_ours { merged.renumbered.id(&task.id) } else { task.id.clone() };
            let context = format!("{id}\n{context}");
            let now = board.task(id.as_str()).expect(&context);
            let count =
                |task: &Task, entry: &Entry| task.history.iter().filter(|other| *other == entry).count();
            assert!(task.history.iter().all(|entry| count(now, entry) == count(task, entry)), "{context}");
            assert!(task.criteria.iter().all(|criterion| now.criteria.contains(criterion)), "{context}");
            let (before, there) = match old.task(id.as_str()) {
                Some(before) => (before, other.task(id.as_str()).unwrap()),
                None => (task, task),
            };
            let fields = |task: &Task| {
                [
                    format!("{:?}", task.state),
                    format!("{:?}", task.owner),
                    format!("{:?}", task.priority),
                    task.title.clone(),
                ]
            };
            let is_contested = |nth: usize| fields(there)[nth] != fields(before)[nth];
            assert!(
                (0..4).all(|nth| is_contested(nth) || fields(now)[nth] == fields(task)[nth]),
                "{context}"
            );
            let has_note = now.history.iter().any(|entry| {
                entry.text.contains("两个克隆") || entry.by.is_none() && entry.text.contains("two clones")
            });
            let is_changed_twice = |nth: usize| is_contested(nth) && fields(task)[nth] != fields(before)[nth];
            assert!(!has_note || (1..4).any(is_changed_twice), "{context}");
            assert!(
                task.owner.iter().all(|owner| !is_ours
                    || files.shown().contains(owner.as_str())
                    || is_contested(1) && task.owner == before.owner),
                "{context}"
            );
        }
    }
    for (file, text) in base.0.iter().filter(|(file, _)| files.0.contains_key(file)) {
        let has = |side: &MemoryTree, line: &str| {
            side.0.get(file).is_some_and(|text| text.lines().any(|other| other == line))
        };
        let is_task = |line: &&str| old.tasks.iter().any(|task| old.markdown(task).contains(line));
        let mut untouched =
            text.lines().filter(|line| has(ours, line) && has(theirs, line) && !is_task(line));
        assert!(untouched.all(|line| has(&files, line)), "{context}");
    }
}

fn assert_random_changes_merge(cases: u32, boards: Vec<MemoryTree>) {
    seeded(cases, (0..boards.len(), steps(), steps()), |(nth, ours, theirs)| {
        let base = &boards[nth];
        let (ours, theirs) = (after_steps(base, "our", &ours), after_steps(base, "their", &theirs));
        assert_nothing_is_lost(base, &ours, &theirs);
        assert_eq!(merged(base, &ours, base).0, ours);
        assert_eq!(merged(base, &theirs, &theirs).0, theirs);
    });
}

#[test]
fn random_changes_to_the_samples_are_merged_with_nothing_lost() {
    let mut names = sample_names();
    names.sort();
    assert_random_changes_merge(100, names.iter().map(|name| MemoryTree::sample(name)).collect());
}

#[test]
fn random_changes_to_every_kind_of_board_are_merged_with_nothing_lost() {
    assert_random_changes_merge(300, kinds::all().map(|kind| kind.files).collect());
}

#[test]
fn random_changes_to_a_board_of_several_files_are_merged_with_nothing_lost() {
    let files = MemoryTree::of(&[
        ("specs/001-sow/tasks.md", "# Tasks: Sowing\n\n- [ ] T001 Plough\n- [ ] T002 Sow\n"),
        ("specs/002-reap/tasks.md", "# Tasks: Reaping\n\n- [ ] T001 Cut\n- [ ] T002 Thresh\n"),
    ]);
    assert!(files.board().location.is_several_files());
    assert_random_changes_merge(40, vec![files]);
}

#[test]
fn a_bare_number_is_renumbered_only_where_it_means_the_task() {
    let base = "| ID | Task | Status | Depends on |\n|---|---|---|---|\n| 1 | Sow | ready | |\n";
    let ours = "| ready | |\n| 2 | Buy 2 sacks | ready | |\n| 3 | Store them after #2 | ready | 2 |\n";
    let text = merged_page(
        base,
        &[("| ready | |\n", ours)],
        &[("| ready | |\n", "| ready | |\n| 2 | Weed | ready | |\n")],
    );
    let rows =
        "| 2 | Weed | ready | |\n| 4 | Buy 2 sacks | ready | |\n| 3 | Store them after #4 | ready | 4 |\n";
    assert_eq!(text, format!("{base}{rows}"));
}
