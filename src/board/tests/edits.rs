//! Edits of a task's fields and position: only that field of that task differs, and undo restores the bytes.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::changes::line;
use super::*;
use crate::fuzzing::seeded;

/// Returns every writable sample board and kind of board, with its name.
fn boards() -> Vec<(String, MemoryTree)> {
    let samples = sample_names().into_iter().map(|name| (MemoryTree::sample(&name), name));
    let all = samples.chain(kinds::all().map(|kind| (kind.files, kind.name.to_owned())));
    let mut all: Vec<_> = all.map(|(files, name)| (name, files)).collect();
    all.retain(|(_, files)| files.board().generated.is_none() && !files.board().tasks.is_empty());
    all.sort_by(|one, other| one.0.cmp(&other.0));
    all
}

fn texts(texts: &[&str]) -> Option<Vec<String>> {
    Some(texts.iter().map(|text| (*text).to_owned()).collect())
}

fn titled(title: &str) -> TaskEdit {
    TaskEdit { title: Some(title.to_owned()), ..TaskEdit::default() }
}

fn with_criteria(criteria: &[&str]) -> TaskEdit {
    TaskEdit { criteria: texts(criteria), ..TaskEdit::default() }
}

fn ranked(priority: Option<u8>) -> TaskEdit {
    TaskEdit { priority: Some(priority), ..TaskEdit::default() }
}

fn placed(side: Side, of: impl Into<TaskId>) -> TaskEdit {
    TaskEdit { position: Some(Position { side, of: of.into() }), ..TaskEdit::default() }
}

/// Returns the task without what says where it is written.
fn unplaced(task: &Task) -> Task {
    Task { place: Place::default(), span: 0..0, milestone: None, ..task.clone() }
}

impl MemoryTree {
    fn restyled(&self, has_crlf: bool, ends_in_newline: bool) -> Self {
        let restyle = |file: &RepoPath, text: &str| {
            let text =
                if ends_in_newline || !file.as_str().ends_with(".md") { text } else { text.trim_end() };
            if has_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text.to_owned() }
        };
        Self(self.0.iter().map(|(file, text)| (file.clone(), restyle(file, text).into())).collect())
    }

    /// Makes the edit, and checks it against a fresh reading of the files.
    fn edited(&self, id: &TaskId, edit: &TaskEdit) -> Result<Self, EditError> {
        let before = self.board();
        let (patch, task) = before.plan_with_task(&Change::Edit(id.clone(), edit.clone()))?;
        let (files, new_id) = (self.with(&patch), task.unwrap().id);
        let after = Board::read(&files, &before.location, &ReadingRules::default()).unwrap();
        let context = format!("{id} {edit:?}\nturned\n{}\ninto\n{}", self.shown(), files.shown());
        assert_eq!(after.tasks.len(), before.tasks.len(), "{context}");
        let renamed = |old: &TaskId| if old == id { new_id.clone() } else { old.clone() };
        for old in &before.tasks {
            let (mut wanted, now) = (unplaced(old), after.task(renamed(&old.id).as_str()).expect(&context));
            if old.id == *id {
                wanted.title = edit.title.clone().unwrap_or(wanted.title);
                wanted.owner = edit.owner.clone().unwrap_or(wanted.owner);
                wanted.priority = edit.priority.unwrap_or(wanted.priority);
                wanted.depends_on = edit.depends_on.clone().unwrap_or(wanted.depends_on);
                wanted.files = edit.files.clone().unwrap_or(wanted.files);
                if let Some(texts) = &edit.criteria {
                    assert!(now.criteria.iter().map(|criterion| &criterion.text).eq(texts), "{context}");
                    let is_ticked = |criterion: &&Criterion| criterion.ticked == Some(true);
                    let mut kept =
                        old.criteria.iter().filter(is_ticked).filter(|old| texts.contains(&old.text));
                    assert!(kept.all(|kept| now.criteria.contains(kept)), "{context}");
                    wanted.criteria.clone_from(&now.criteria);
                }
            }
            wanted.id = renamed(&wanted.id);
            wanted.depends_on = wanted.depends_on.iter().map(renamed).collect();
            assert_eq!(unplaced(now), wanted, "{context}");
        }
        match &edit.position {
            Some(Position { side, of }) => {
                let is_before = after.position(id.as_str()) < after.position(of.as_str());
                assert_eq!(is_before, *side == Side::Before, "{context}");
                assert_eq!(files.sorted_words(), self.sorted_words(), "{context}");
            }
            None if before.tasks.iter().any(|task| task.depends_on.contains(id)) && edit.title.is_some() => {}
            None => assert!(patch.iter().all(|file| keeps_other_lines(&before, id, file)), "{context}"),
        }
        let undo: Patch = patch.iter().rev().map(FilePatch::inverted).collect();
        assert_eq!(files.with(&undo), *self, "{context}");
        Ok(files)
    }

    fn sorted_words(&self) -> Vec<&str> {
        let words = self.0.values().flat_map(|text| text.split(|letter: char| !letter.is_alphanumeric()));
        let mut words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
        words.sort_unstable();
        words
    }
}

#[test]
fn every_field_of_every_task_can_be_set_and_cleared() {
    let files = |paths: &[&str]| TaskEdit { files: texts(paths), ..TaskEdit::default() };
    let owned = |owner: Option<&str>| TaskEdit { owner: Some(owner.map(Into::into)), ..TaskEdit::default() };
    let mut refusals = Vec::new();
    for (name, board) in boards() {
        let tasks = board.board().tasks;
        for task in &tasks {
            let other =
                tasks.iter().filter(|other| other.id != task.id).map(|other| other.id.clone()).take(1);
            let depending = |ids| TaskEdit { depends_on: Some(ids), ..TaskEdit::default() };
            let is_task_by_title =
                task.id_is_generated && task.state == State::Unknown && task.title.contains(':');
            let series = [
                vec![ranked(Some(1)), ranked(Some(3)), ranked(None), ranked(Some(0))],
                vec![ranked(None)],
                vec![with_criteria(&["One", "两 | 个"]), with_criteria(&["One"]), with_criteria(&[])],
                vec![with_criteria(&["One"]), with_criteria(&["Zero", "One", "Two"])],
                vec![files(&["src/a.rs", "Makefile"]), files(&[])],
                vec![owned(None), owned(Some("kim")), owned(None)],
                vec![depending(other.collect()), depending(Vec::new())],
                vec![titled("Plant the leeks")],
                vec![titled("### 韭菜 | done (@kim)")],
            ];
            for edits in series {
                let outcome = edits.iter().try_fold(board.clone(), |files, edit| {
                    files.edited(&task.id, edit).map_err(|error| (edit, error))
                });
                match outcome {
                    Ok(_) | Err((_, EditError::SharedTitle { .. })) => {}
                    // A heading that is a task only by how its title starts must keep that start.
                    Err((TaskEdit { title: Some(_), .. }, _)) if is_task_by_title => {}
                    Err((edit, _)) => refusals.push(format!("{name}: {}: {edit:?}", summary(task))),
                }
            }
        }
    }
    assert!(refusals.is_empty(), "{}", refusals.join("\n"));
}

#[derive(Clone, Debug)]
enum Step {
    Edit(TaskEdit),
    /// Keeps some of the criteria, and adds these.
    Criteria(u8, Vec<String>),
    Move(Side, Index),
}

fn step() -> impl Strategy<Value = Step> {
    let worded = || line().prop_filter("it has a word", |text| text.contains(char::is_alphabetic));
    prop_oneof![
        3 => worded().prop_map(|title| Step::Edit(titled(&title))),
        1 => prop::option::of(0..4_u8).prop_map(|rank| Step::Edit(ranked(rank))),
        3 => (any::<u8>(), prop::collection::vec(worded(), 0..3)).prop_map(|(kept, new)| Step::Criteria(kept, new)),
        3 => (select(vec![Side::Before, Side::After]), any::<Index>()).prop_map(|(side, of)| Step::Move(side, of)),
    ]
}

#[test]
fn any_edit_changes_only_its_field_or_is_refused_with_a_cause() {
    let boards = boards();
    let steps = prop::collection::vec((any::<Index>(), step()), 1..5);
    let (made, refused) = (std::cell::Cell::new(0), std::cell::Cell::new(0));
    seeded(
        600,
        (any::<Index>(), any::<[bool; 2]>(), steps),
        |(board, [has_crlf, ends_in_newline], steps)| {
            let mut files = board.get(&boards).1.restyled(has_crlf, ends_in_newline);
            for (which, step) in steps {
                let tasks = files.board().tasks;
                let task = &tasks[which.index(tasks.len())];
                let edit = match step {
                    Step::Edit(edit) => edit,
                    Step::Criteria(kept, new) => {
                        let old =
                            task.criteria.iter().enumerate().filter(|(nth, _)| kept >> (nth % 8) & 1 == 1);
                        let criteria = old.map(|(_, criterion)| criterion.text.clone()).chain(new).collect();
                        TaskEdit { criteria: Some(criteria), ..TaskEdit::default() }
                    }
                    Step::Move(_, of) if tasks[of.index(tasks.len())].id == task.id => continue,
                    Step::Move(side, of) => placed(side, tasks[of.index(tasks.len())].id.clone()),
                };
                match files.edited(&task.id, &edit) {
                    Ok(edited) => {
                        made.set(made.get() + 1);
                        files = edited;
                    }
                    Err(EditError::CannotHold { .. }) => refused.set(refused.get() + 1),
                    Err(EditError::CannotOrder { .. } | EditError::SharedTitle { .. }) => {}
                    Err(other) => panic!("{edit:?} is refused with {other:?}"),
                }
            }
        },
    );
    assert!(refused.get() * 20 < made.get(), "{refused:?} texts were refused, and {made:?} edits made");
}

/// Returns the page after the edit of T1, which must be the same with CRLF.
fn page_after(text: &str, edit: &TaskEdit) -> String {
    let edited = |files: MemoryTree| files.edited(&"T1".into(), edit).unwrap().text("TASKS.md").to_owned();
    let after = edited(MemoryTree::page(text));
    assert_eq!(edited(MemoryTree::page(text).restyled(true, true)), after.replace('\n', "\r\n"));
    after
}

#[test]
fn a_new_title_leaves_the_marks_links_and_padding_around_it() {
    let cases = [
        ("- [ ] **T1 Sow**: in rows (@ana)\n", "- [ ] **T1 Reap it**: in rows (@ana)\n"),
        ("- [ ] T1 [Sow](notes/sow.md) [P1]\n", "- [ ] T1 [Reap it](notes/sow.md) [P1]\n"),
        ("## ✅ T1 — Sow\n- Owner: ana\n", "## ✅ T1 — Reap it\n- Owner: ana\n"),
        (
            "| ID | Task      | Status |\n|----|-----------|--------|\n| T1 | Sow       | todo   |\n",
            "| ID | Task      | Status |\n|----|-----------|--------|\n| T1 | Reap it   | todo   |\n",
        ),
        (
            "- [ ] T1 Sow the beans and the peas in the long bed by the wall,\n  and water them. Use the can.\n",
            "- [ ] T1 Reap it\n  Use the can.\n",
        ),
    ];
    for (before, after) in cases {
        assert_eq!(page_after(before, &titled("Reap it")), after);
    }
}

#[test]
fn a_task_named_by_its_title_is_renamed_in_its_dependants() {
    let files = MemoryTree::page("- [ ] Sow\n- [ ] Reap\n  - Depends on: “Sow”\n");
    let renamed = files.edited(&files.board().tasks[0].id, &titled("Plant")).unwrap();
    assert_eq!(renamed.text("TASKS.md"), "- [ ] Plant\n- [ ] Reap\n  - Depends on: “Plant”\n");
}

#[test]
fn tasks_that_only_their_order_tells_apart_keep_that_order() {
    let files = MemoryTree::page("- [ ] Water\n- [x] Water\n");
    let ids: Vec<TaskId> = files.board().tasks.iter().map(|task| task.id.clone()).collect();
    for edit in [titled("Weed"), placed(Side::After, ids[1].clone())] {
        assert!(matches!(files.edited(&ids[0], &edit), Err(EditError::SharedTitle { .. })));
    }
    assert_eq!(files.edited(&ids[1], &titled("Weed")).unwrap().text("TASKS.md"), "- [ ] Water\n- [x] Weed\n");
}

#[test]
fn a_priority_is_spelled_as_the_board_spells_others() {
    for (other, written) in
        [("P0", "P3"), ("1", "3"), ("High", "Low"), ("HIGH", "LOW"), ("高", "低"), ("🟢 Low", "🟢 Low")]
    {
        let board = |own: &str| {
            format!("## T1 Sow\n- Status: todo\n{own}\n## T2 Reap\n- Status: todo\n- Pri: {other}\n")
        };
        assert_eq!(page_after(&board(""), &ranked(Some(3))), board(&format!("- Pri: {written}\n")));
    }
    let (bare, marked) = ("- [ ] T1 Sow\n- [ ] T2 [P2] Reap\n", "- [ ] T1 [P1] Sow\n- [ ] T2 [P2] Reap\n");
    assert_eq!(page_after(bare, &ranked(Some(1))), marked);
    assert_eq!(page_after(marked, &ranked(None)), bare);
}

#[test]
fn criteria_that_stay_keep_their_lines_and_new_ones_are_written_like_them() {
    let board = |list: &str| {
        format!("## T1 Sow\nStatus: todo\n\n### Acceptance\n<!-- BEGIN -->\n{list}<!-- END -->\n")
    };
    let before = board("* [x] #1 Dug\n  deep\n* [ ] #2 Raked\n* [x] #3 Sown\n");
    let after = board("* [x] #1 Dug\n  deep\n* [x] #3 Sown\n* [ ] #4 Watered\n");
    assert_eq!(page_after(&before, &with_criteria(&["Dug", "Sown", "Watered"])), after);
    assert_eq!(page_after(&before, &with_criteria(&[])), board(""));
    assert_eq!(page_after(&board(""), &with_criteria(&["Dug"])), board("- [ ] Dug\n"));
}

#[test]
fn a_list_of_files_keeps_the_remarks_on_those_that_stay() {
    let board =
        |last: &str| format!("## T1 Sow\n- Status: todo\n- Files:\n  - `src/a.rs` (new)\n  - `{last}`\n");
    let edit = TaskEdit { files: texts(&["src/a.rs", "docs/"]), ..TaskEdit::default() };
    assert_eq!(page_after(&board("src/b.rs"), &edit), board("docs/"));
}

#[test]
fn a_task_moves_with_what_is_nested_in_it_and_leaves_gaps_and_numbers() {
    let section = |id: &str| format!("## {id} Task\nStatus: todo\n");
    let ruled = |ids: [&str; 3]| ids.map(section).join("\n---\n\n");
    let cases = [
        (ruled(["T1", "T2", "T3"]), ruled(["T2", "T3", "T1"])),
        (
            "1. [ ] T1 Sow\n   - [ ] T2 Dig\n2. [ ] T3 Reap".to_owned(),
            "1. [ ] T3 Reap\n2. [ ] T1 Sow\n   - [ ] T2 Dig".to_owned(),
        ),
        (
            "## Sprint 1\n\n- [ ] T1 Sow\n- [ ] T2 Dig\n\n## Sprint 2\n\n- [ ] T3 Reap\n".to_owned(),
            "## Sprint 1\n\n- [ ] T2 Dig\n\n## Sprint 2\n\n- [ ] T3 Reap\n- [ ] T1 Sow\n".to_owned(),
        ),
        (
            "| Todo | Done |\n|---|---|\n| T1 Sow | T2 Dig |\n| T3 Reap | |\n".to_owned(),
            "| Todo | Done |\n|---|---|\n| T3 Reap | T2 Dig |\n| T1 Sow | |\n".to_owned(),
        ),
    ];
    for (before, after) in cases {
        assert_eq!(page_after(&before, &placed(Side::After, "T3")), after);
    }
}

#[test]
fn an_order_that_the_shape_cannot_hold_is_refused_with_its_cause() {
    let cases = [
        (MemoryTree::page("## Todo\n- T1 Sow\n## Done\n- T2 Dig\n"), OrderLimit::OtherColumn),
        (MemoryTree::page("- [ ] T1 Sow\n  - [ ] T2 Dig\n"), OrderLimit::OtherList),
        (
            MemoryTree::of(&[
                ("tasks/T1.md", "# Sow\nStatus: todo\n"),
                ("tasks/T2.md", "# Dig\nStatus: todo\n"),
            ]),
            OrderLimit::FileNames,
        ),
    ];
    for (files, cause) in cases {
        let refusal = files.edited(&"T1".into(), &placed(Side::After, "T2")).unwrap_err();
        assert!(matches!(refusal, EditError::CannotOrder { limit, .. } if limit == cause), "{refusal:?}");
    }
}
