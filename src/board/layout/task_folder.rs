//! Tells the task files of a folder from what lies among them, and reports what was not read.

use std::collections::HashSet;
use std::sync::Arc;

use super::{is_task_name, listing, markdown_stem};
use crate::board::page::Page;
use crate::board::vocabulary::{Group, normalise};
use crate::board::{PassReason, Place, Problem, ProblemKind, ReadingRules, RepoPath, Tree, id};

const MOST_INNER_FOLDERS: usize = 200;

fn stem(file: &RepoPath) -> &str {
    markdown_stem(file.file_name()).unwrap_or_default()
}

/// Recognises ccpm's `epics/NAME`.
pub fn is_epic(folder: &RepoPath) -> bool {
    folder.parent().file_name() == "epics"
}

/// Returns the files that only accompany tasks: `8-analysis.md` beside `8.md`, and `epic.md` where every
/// other file is named by an ID.
pub fn companions(files: &[RepoPath]) -> HashSet<RepoPath> {
    let is_named_so = |file: &&RepoPath| Group::Companion.ends(&normalise(stem(file)));
    let (mut numbered, mut others) = (Vec::new(), Vec::new());
    for file in files {
        match id::of_file(stem(file)) {
            Some(id) => numbered.push((id, stem(file), file)),
            None => others.extend(is_task_name(file.file_name()).then_some(file)),
        }
    }
    let are_odd = !numbered.is_empty() && others.iter().all(is_named_so);
    let stems: HashSet<&str> = numbered.iter().map(|(_, stem, _)| *stem).collect();
    let about_a_task = numbered.iter().filter(|(id, stem, _)| id != stem && stems.contains(id));
    about_a_task
        .map(|(.., file)| *file)
        .filter(is_named_so)
        .chain(others.into_iter().filter(|_| are_odd))
        .cloned()
        .collect()
}

pub fn is_passed_over(page: &Page) -> bool {
    page.passed_over.first().is_some_and(|passed| passed.reason == PassReason::NotATaskFile)
}

fn whole_file(file: &RepoPath, text: &str, kind: fn(usize) -> ProblemKind) -> Problem {
    Problem {
        kind: kind(text.lines().count().max(1)),
        place: Place { file: file.clone(), line: 1 },
        task: None,
    }
}

/// Reports the first task file in each of `folders` and below, all of which lie too deep to be read.
pub fn too_deep(tree: &dyn Tree, mut folders: Vec<RepoPath>, rules: &ReadingRules) -> Vec<Problem> {
    let mut problems = Vec::new();
    for _ in 0..MOST_INNER_FOLDERS {
        let Some(folder) = folders.pop() else { break };
        let (inner, files) = listing(tree, &folder);
        folders.extend(inner);
        if let Some(file) =
            files.iter().find(|file| id::of_file(stem(file)).is_some() && !rules.ignores_file(file))
        {
            // The file is reported whether or not its text can be read.
            let text = tree.read(file).ok().flatten().unwrap_or_default();
            problems.push(whole_file(file, &text, |last_line| ProblemKind::Unread { last_line }));
        }
    }
    problems
}

/// Reports a folder whose files have text, and no task and no problem to show for it.
pub fn without_tasks(pages: &[Arc<Page>]) -> Option<Problem> {
    let is_silent = pages.iter().all(|page| page.cards.is_empty() && page.problems.is_empty());
    let page =
        pages.iter().find(|page| is_silent && !is_passed_over(page) && !page.text.trim().is_empty())?;
    Some(whole_file(&page.file, &page.text, |last_line| ProblemKind::NoTasks { last_line }))
}
