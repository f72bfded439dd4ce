//! Task Master keeps its tasks in `tasks.json`, and its Markdown files are only copies of them.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::markdown_stem;
use crate::board::page::Page;
use crate::board::{Place, Problem, ProblemKind, RepoPath, Tree};

const STORE: &str = "tasks.json";

#[derive(Clone, Debug)]
pub struct TaskStore {
    pub file: RepoPath,
    pub text: Arc<str>,
}

/// Returns the number in `task_007.md`. The copies of any tag but `master` have longer names.
fn number_of(page: &Page) -> Option<u64> {
    markdown_stem(page.file.file_name())?.strip_prefix("task_")?.parse().ok()
}

impl TaskStore {
    pub fn in_folder(tree: &dyn Tree, folder: &RepoPath, pages: &[Arc<Page>]) -> Option<Self> {
        let is_its_folder = folder.parent().file_name() == ".taskmaster"
            || pages.iter().any(|page| page.text.starts_with("# Task ID:"));
        let file = is_its_folder.then(|| folder.join(STORE))?;
        // A store that cannot be read agrees with no copy, and is reported as that.
        let text = tree.read(&file).unwrap_or(Some("".into()))?;
        Some(Self { file, text })
    }

    pub fn place(&self) -> Place {
        Place { file: self.file.clone(), line: 1 }
    }

    /// Returns a problem unless the copies have the store's tasks, with their statuses.
    pub fn difference_from(&self, pages: &[Arc<Page>]) -> Option<Problem> {
        let copy = |page: &Arc<Page>| Some((number_of(page)?.to_string(), page.cards.first()?.word.clone()));
        let copies: BTreeSet<_> = pages.iter().filter_map(copy).collect();
        let is_same = self.statuses().is_some_and(|stored| stored == copies);
        (!is_same).then(|| Problem { kind: ProblemKind::StaleCopies, place: self.place(), task: None })
    }

    fn statuses(&self) -> Option<BTreeSet<(String, String)>> {
        let store: Value = serde_json::from_str(&self.text).ok()?;
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let tasks = store.get("master").unwrap_or(&store).get("tasks")?.as_array()?;
        Some(tasks.iter().map(|task| (text(&task["id"]), text(&task["status"]))).collect())
    }
}
