//! A page that is read with the help of an earlier one is the page that a first reading gives.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::*;
use crate::board::page::Page;
use crate::fuzzing::seeded;

/// These lines change what the lines around them mean.
const LINES: [&str; 20] = [
    "",
    "```",
    "<!--",
    "-->",
    "===",
    "---",
    "|---|---|",
    "## Done",
    "## Sprint 2",
    "## Examples",
    "### T1 Another task",
    "### 1. Another task",
    "#### T9 A part",
    "- Status: 完成",
    "- Status: parked",
    "- [ ] T7 A box",
    "    indented",
    "Legend: parked = blocked",
    "<<<<<<< HEAD",
    ">>>>>>> theirs",
];

fn pages_with_sections() -> Vec<Arc<str>> {
    let pages = sample_names().into_iter().flat_map(|name| MemoryTree::sample(&name).0.into_values());
    let has_sections = |text: &Arc<str>| {
        read(text, None).cards.iter().filter(|card| card.kind == card::CardKind::Section).count() > 1
    };
    let mut texts: Vec<Arc<str>> = pages.filter(has_sections).collect();
    texts.sort();
    texts
}

fn read(text: &str, earlier: Option<&Page>) -> Page {
    Page::of_many_tasks(&"TASKS.md".into(), text.into(), &Default::default(), &Default::default(), earlier)
}

fn findings(page: &Page) -> String {
    format!("{:?}", (&page.cards, &page.columns, &page.problems, &page.passed_over, &page.known_sections))
}

#[test]
fn no_edit_lets_the_earlier_page_change_the_result() {
    let edits = prop::collection::vec((any::<Index>(), 0..3_usize, select(&LINES[..])), 1..5);
    seeded(300, (select(pages_with_sections()), edits), |(text, edits)| {
        let (mut lines, mut page) = (Vec::from_iter(text.split('\n')), read(&text, None));
        for (place, removed, added) in edits {
            let at = place.index(lines.len());
            lines.splice(at..lines.len().min(at + removed), [added]);
            let text = lines.join("\n");
            page = read(&text, Some(&page));
            assert_eq!(findings(&page), findings(&read(&text, None)));
        }
    });
}

#[test]
fn only_the_edited_section_is_read_again() {
    let text = "# Tasks\n\n## T1 One\n- Status: ready\n\n## T2 Two\n- Status: ready\n\n## T3 Three\n- Status: ready\n";
    let mut earlier = read(text, None);
    for card in &mut earlier.cards {
        card.task_mut().title = "from the earlier page".to_owned();
    }
    let page = read(&text.replace("Two\n", "Two\n- Owner: web\n"), Some(&earlier));
    let titles =
        Vec::from_iter(page.cards.iter().map(|card| (card.task.title.as_str(), card.task.place.line)));
    assert_eq!(titles, [("from the earlier page", 3), ("Two", 6), ("from the earlier page", 10)]);
}
