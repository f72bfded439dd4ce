//! Seeded property tests of each shape: any change is planned, reads back, stays in its task, and
//! can be undone.

use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::fuzzing::seeded;
use crate::language::Language;

/// These pieces of titles and entries have a meaning in a board's syntax.
const HOSTILE: [&str; 34] = [
    "plain words",
    "中文标题",
    " | ",
    "|",
    "## Heading",
    "```",
    "~~~",
    "<!--",
    "-->",
    "\\",
    "\\|",
    "Status: done",
    "状态：完成",
    "STOP_NOW: yes",
    "PROJECT_STATUS: STOP_NOW",
    "- [ ] box",
    "[x]",
    "T9 ",
    "(done)",
    " @bob",
    "**",
    "`",
    "<br>",
    "---",
    "✅",
    "DONE: ",
    "1. ",
    "> ",
    "'",
    "\"",
    ": ",
    " #",
    "<<<<<<< HEAD",
    "&amp;",
];

#[derive(Clone, Copy, Debug)]
struct Style {
    language: Language,
    has_ids: bool,
    has_bom: bool,
    has_crlf: bool,
    ends_in_newline: bool,
}

/// One task's words, for a shape to lay out.
struct Words {
    /// The ID has a space after it, or is empty.
    id: String,
    title: &'static str,
    status: &'static str,
    tick: char,
}

#[derive(Clone, Debug)]
enum Step {
    State(State),
    Owner(Option<&'static str>),
    Entry(EntryKind, String),
    Files(Vec<&'static str>),
    DependsOnAnother,
    Add { title: String, state: State, criteria: Vec<String> },
}

pub fn line() -> impl Strategy<Value = String> {
    let joined = prop::collection::vec(select(&HOSTILE[..]), 1..4).prop_map(|pieces| pieces.concat());
    joined.prop_map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
}

fn step() -> impl Strategy<Value = Step> {
    use EntryKind::{Answer, Blocked, Note, Question, Review, Submission};
    let state = || select(&State::KNOWN[..]);
    let title = line().prop_filter("a title has a word", |title| title.contains(char::is_alphabetic));
    let text = prop::collection::vec(line(), 1..4).prop_map(|lines| lines.join("\n"));
    let paths = vec!["src/a.rs", "docs/**", "my notes/说明.md", "Makefile"];
    let criteria = prop::collection::vec(select(vec!["It loads".to_owned(), "a | b: c".to_owned()]), 0..3);
    prop_oneof![
        3 => state().prop_map(Step::State),
        1 => select(vec![None, Some("kim"), Some("前端"), Some("Claude 2")]).prop_map(Step::Owner),
        2 => (select(vec![Submission, Review, Note, Blocked, Question, Answer]), text)
            .prop_map(|(kind, text)| Step::Entry(kind, text)),
        1 => prop::sample::subsequence(paths, 0..3).prop_map(Step::Files),
        1 => Just(Step::DependsOnAnother),
        2 => (title, state(), criteria).prop_map(|(title, state, criteria)| Step::Add { title, state, criteria }),
    ]
}

impl Step {
    fn change(&self, board: &Board, task: &Task) -> Change {
        let mut change = TaskChange::default();
        // A task without an ID is named by its title, so the one to depend on has a plain one.
        let is_plain = |other: &&Task| ["Sow", "Reap", "播种", "收割"].contains(&other.title.as_str());
        let other = board.tasks.iter().filter(is_plain).find(|other| other.id != task.id).unwrap();
        match self.clone() {
            Self::State(state) => change.state = Some(state),
            Self::Owner(owner) => change.owner = Some(owner.map(RoleName::from)),
            Self::Entry(kind, text) => {
                let at = Some("2026-03-02 10:00".to_owned());
                change.entry = Some(Entry { kind, by: Some("kim".into()), at, text });
            }
            Self::Files(files) => change.files = Some(files.into_iter().map(str::to_owned).collect()),
            Self::DependsOnAnother => change.depends_on = Some(vec![other.id.clone()]),
            Self::Add { title, state, criteria } => {
                let (owner, depends_on) = (Some("kim".into()), vec![other.id.clone()]);
                return Change::Add(NewTask {
                    state,
                    criteria,
                    owner,
                    depends_on,
                    ..new_task(board, &title)
                });
            }
        }
        Change::Task(task.id.clone(), change)
    }
}

impl Style {
    fn words(self) -> Vec<Words> {
        let titles = self.language.pick(["Sow", "Reap", "Water", "Water"], ["播种", "收割", "浇水", "浇水"]);
        let statuses =
            self.language.pick(["Todo", "Todo", "In Progress", "Done"], ["待办", "待办", "进行中", "已完成"]);
        let words = |nth: usize| Words {
            id: if self.has_ids { format!("T{} ", nth + 1) } else { String::new() },
            title: titles[nth],
            status: statuses[nth],
            tick: if nth == 3 { 'x' } else { ' ' },
        };
        (0..4).map(words).collect()
    }

    fn each(self, write: impl Fn(&Words) -> String) -> String {
        self.words().iter().map(write).collect()
    }

    /// Writes the tasks under a heading for each status, after `opening`.
    fn columns(self, opening: &str, write: impl Fn(&Words) -> String) -> String {
        let words = self.words();
        let column = |tasks: &[Words]| {
            format!("\n## {}\n\n{opening}{}", tasks[0].status, tasks.iter().map(&write).collect::<String>())
        };
        words.chunk_by(|one, other| one.status == other.status).map(column).collect()
    }

    fn files(self, write: impl Fn(&str, &Words) -> (String, String)) -> MemoryTree {
        let file = |(nth, words): (usize, &Words)| {
            let name = if self.has_ids { words.id.trim() } else { ["a", "b", "c", "d"][nth] };
            let (path, text) = write(name, words);
            (path.into(), self.saved(&text))
        };
        MemoryTree(self.words().iter().enumerate().map(file).collect())
    }

    fn page(self, text: &str) -> MemoryTree {
        MemoryTree::page(&self.saved(&format!("# Farm\n{text}")))
    }

    fn saved(self, text: &str) -> Arc<str> {
        let text = if self.ends_in_newline { text } else { text.trim_end() };
        let bom = if self.has_bom { "\u{feff}" } else { "" };
        format!("{bom}{}", text.replace('\n', if self.has_crlf { "\r\n" } else { "\n" })).into()
    }

    fn status(self) -> &'static str {
        self.language.pick("Status", "状态")
    }

    fn title(self) -> &'static str {
        self.language.pick("Task", "任务")
    }
}

fn assert_changes_read_back(shape: impl Fn(Style) -> MemoryTree) {
    let style = any::<[bool; 5]>().prop_map(|[is_chinese, has_ids, has_bom, has_crlf, ends_in_newline]| {
        let language = if is_chinese { Language::Chinese } else { Language::English };
        Style { language, has_ids, has_bom, has_crlf, ends_in_newline }
    });
    let steps = prop::collection::vec((any::<prop::sample::Index>(), step()), 1..6);
    seeded(40, (style, steps), |(style, steps)| {
        let mut files = shape(style);
        assert_eq!(files.board().tasks.len(), 4);
        for (which, step) in steps {
            let board = files.board();
            files = files.changed(&step.change(&board, &board.tasks[which.index(board.tasks.len())]));
        }
    });
}

#[test]
fn changes_read_back_in_a_table() {
    assert_changes_read_back(|style| {
        let header = format!(
            "\n| ID | {} | {} | Owner | Notes |\n|---|---|---|---|---|\n",
            style.title(),
            style.status()
        );
        style.page(
            &(header
                + &style.each(|task| format!("| {}| {} | {} | | |\n", task.id, task.title, task.status))),
        )
    });
}

#[test]
fn changes_read_back_in_a_narrow_unpadded_table() {
    assert_changes_read_back(|style| {
        let header = format!("\n|{}|{}|\n|-|-|\n", style.status(), style.title());
        style.page(&(header + &style.each(|task| format!("|{}|{}{}|\n", task.status, task.id, task.title))))
    });
}

#[test]
fn changes_read_back_in_columns_of_bullets() {
    assert_changes_read_back(|style| {
        style.page(&style.columns("", |task| format!("- {}{}\n", task.id, task.title)))
    });
}

#[test]
fn changes_read_back_in_columns_of_boxes() {
    assert_changes_read_back(|style| {
        style
            .page(&style.columns("", |task| format!("- [{}] {}{}\n\tmore\n", task.tick, task.id, task.title)))
    });
}

#[test]
fn changes_read_back_in_columns_of_tables() {
    assert_changes_read_back(|style| {
        let header = format!("| {} | Owner |\n|---|---|\n", style.title());
        style.page(&style.columns(&header, |task| format!("| {}{} | ana |\n", task.id, task.title)))
    });
}

#[test]
fn changes_read_back_in_columns_of_sections() {
    assert_changes_read_back(|style| {
        style.page(&style.columns("", |task| format!("### {}{}\nMore.\n\n", task.id, task.title)))
    });
}

#[test]
fn changes_read_back_in_a_checklist() {
    assert_changes_read_back(|style| {
        style.page(
            &style.each(|task| format!("- [{}] {}{}\n  - [ ] a step\n", task.tick, task.id, task.title)),
        )
    });
}

#[test]
fn changes_read_back_in_a_list_of_status_words() {
    assert_changes_read_back(|style| {
        style.page(&style.each(|task| format!("- {}: {}{}\n", task.status, task.id, task.title)))
    });
}

#[test]
fn changes_read_back_in_sections_with_bullets() {
    assert_changes_read_back(|style| {
        let label = style.status();
        style.page(
            &style.each(|task| format!("\n### {}{}\n- {label}: {}\n", task.id, task.title, task.status)),
        )
    });
}

#[test]
fn changes_read_back_in_sections_with_bold_fields_on_one_line() {
    assert_changes_read_back(|style| {
        let fields = |task: &Words| format!("**{}:** {} | **Owner:** ana", style.status(), task.status);
        style.page(&style.each(|task| format!("\n## {}{}\n\n{}\n\n---\n", task.id, task.title, fields(task))))
    });
}

#[test]
fn changes_read_back_in_sections_with_sub_headings_as_fields() {
    assert_changes_read_back(|style| {
        let fields = |task: &Words| format!("### {}\n\n{}\n\n### Owner\n\nana", style.status(), task.status);
        style.page(&style.each(|task| format!("\n## {}{}\n\n{}\n", task.id, task.title, fields(task))))
    });
}

#[test]
fn changes_read_back_in_sections_with_the_status_in_the_heading() {
    assert_changes_read_back(|style| {
        style.page(&style.each(|task| format!("\n## {}{} [{}]\n", task.id, task.title, task.status)))
    });
}

#[test]
fn changes_read_back_in_files_with_front_matter() {
    assert_changes_read_back(|style| {
        style.files(|name, task| {
            let text = format!(
                "---\ntitle: {}\nstatus: {} # kept\nsize: 3\n---\n\nMore.\n",
                task.title, task.status
            );
            (format!("tasks/{name}.md"), text)
        })
    });
}

#[test]
fn changes_read_back_in_a_folder_per_state() {
    assert_changes_read_back(|style| {
        style.files(|name, task| (format!("tasks/{}/{name}.md", task.status), format!("# {}\n", task.title)))
    });
}
