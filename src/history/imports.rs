//! Which issues have been imported, including those whose tasks have since left the board.

use std::collections::BTreeSet;

use super::PastBoards;
use crate::error::Result;
use crate::git::{Commit, LogQuery, ObjectId, Trailer};
use crate::project::{Project, Snapshot};
use crate::rules::{Action, imported};

/// Returns the issues that the commits up to these tips have imported, except where that was undone.
pub fn imported_issues(
    project: &Project,
    snapshot: &Snapshot,
    tips: &[ObjectId],
) -> Result<BTreeSet<String>> {
    let mut issues = BTreeSet::new();
    if tips.is_empty() {
        return Ok(issues);
    }
    let query = LogQuery {
        revisions: tips.iter().map(ToString::to_string).collect(),
        containing: [Action::Import, Action::Undo].map(|action| Trailer::Action.line(action.key())).into(),
        ..LogQuery::default()
    };
    let mut past = PastBoards::new(project, snapshot)?;
    let is_about_import = |commit: &&Commit| commit.subject().contains(&Action::Import.verb());
    for commit in project.repository.log(&query)?.iter().rev().filter(is_about_import) {
        let [before, after] = [commit.parents.first(), Some(&commit.id)].map(|id| {
            id.and_then(|id| past.at(id)).map(|board| imported::issues_on(&board)).unwrap_or_default()
        });
        issues.retain(|issue| !before.contains(issue) || after.contains(issue));
        issues.extend(after.difference(&before).cloned());
    }
    Ok(issues)
}
