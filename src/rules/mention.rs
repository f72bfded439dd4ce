//! Finds the tasks that a commit message or a branch's name mentions.

use std::collections::HashMap;

use crate::board::{Task, TaskId};

/// Whether `text` has `id` as a whole word, in any letter case: T102 is in `task/t102-filter` and
/// `完成T102`, but not in `T1020`, `T102.1` or `XT102`.
pub fn names(text: &str, id: &TaskId) -> bool {
    id.mentions_in(text).next().is_some()
}

/// Works like [`names`], but `task/T1-2` does not name T1 if T1-2 is one of `tasks`.
pub fn names_among<'a>(text: &str, id: &TaskId, tasks: impl IntoIterator<Item = &'a Task>) -> bool {
    if !names(text, id) {
        return false;
    }
    // Comparing bytes rules out nearly all of a large board.
    let is_longer_and_there = |other: &&TaskId| {
        let other = other.as_str().as_bytes();
        other.len() > id.as_str().len()
            && text.as_bytes().windows(other.len()).any(|it| it.eq_ignore_ascii_case(other))
    };
    let longer = tasks.into_iter().map(|task| &task.id).filter(is_longer_and_there);
    let around = longer.filter(|other| names(other.as_str(), id) && names(text, other));
    let without = |rest: String, other: &TaskId| rest.replace(&other.as_str().to_ascii_lowercase(), "*");
    names(&around.fold(text.to_ascii_lowercase(), without), id)
}

/// Finds the tasks that a text names, without trying each task in turn.
pub struct Mentions<'a>(HashMap<String, Vec<&'a Task>>);

impl<'a> Mentions<'a> {
    pub fn of(tasks: impl IntoIterator<Item = &'a Task>) -> Self {
        let mut by_last_word: HashMap<String, Vec<&Task>> = HashMap::new();
        for task in tasks {
            by_last_word.entry(words(task.id.as_str()).last().unwrap_or_default()).or_default().push(task);
        }
        Self(by_last_word)
    }

    pub fn in_text(&self, text: &str) -> Vec<&'a Task> {
        let mut found: Vec<&Task> = Vec::new();
        for task in words(text).chain([String::new()]).filter_map(|word| self.0.get(&word)).flatten() {
            if !found.iter().any(|other| other.id == task.id) && names(text, &task.id) {
                found.push(task);
            }
        }
        found.iter().copied().filter(|task| names_among(text, &task.id, found.iter().copied())).collect()
    }
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_ascii_lowercase)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_counts_only_as_a_whole_word() {
        for text in ["T102: filter", "task/t102-filter", "完成T102的筛选", "(T102).", "wip_T102"] {
            assert!(names(text, &"T102".into()), "{text}");
        }
        for text in ["T1020", "T102.1", "XT102", "T102a"] {
            assert!(!names(text, &"T102".into()), "{text}");
        }
        assert!(!names("release 2.1.1", &"1.1".into()));
    }

    #[test]
    fn a_bare_number_has_to_be_cited() {
        assert!(names("Fix #3", &"3".into()) && names("task/3-search", &"3".into()));
        assert!(!names("Add 3 columns", &"3".into()));
    }
}
