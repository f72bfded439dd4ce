//! Finds the work of a task that is about to start. There seldom is any, and a search of the whole history before
//! each run would make every run dearer than the last.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use super::mentions::patterns;
use super::work::{Origin, Work, branch_work_of, is_board_change, work_of};
use crate::board::{Task, TaskId};
use crate::error::Result;
use crate::git::{Commit, LOCAL_BRANCHES, LogQuery, ObjectId, REMOTE_BRANCHES};
use crate::logging::LogFailure;
use crate::project::{Project, Snapshot};
use crate::rules::mention::Mentions;

/// Commits never change, so a search goes on from where the last one ended.
struct Search {
    git_dir: PathBuf,
    head: ObjectId,
    /// All that these commits contain has been searched.
    tips: HashSet<ObjectId>,
    /// Holds the commits that name each task. Some may be on no branch any more.
    found: HashMap<TaskId, Vec<Commit>>,
}

/// Works as [`work_of`] does for an open task, but may leave out the commits that change only the board.
pub fn first_work_of(project: &Project, snapshot: &Snapshot, task: &Task) -> Result<Work> {
    let _open = project.repository.keep_open();
    let work = branch_work_of(project, snapshot, task)?;
    let is_named =
        || is_named_by_code(project, snapshot, task).or_log("search the new commits") != Some(false);
    if matches!(work.origin, Origin::Mentions { .. }) && is_named() {
        work_of(project, snapshot, task)
    } else {
        Ok(work)
    }
}

/// In doubt, the answer is yes.
fn is_named_by_code(project: &Project, snapshot: &Snapshot, task: &Task) -> Result<bool> {
    static LAST: Mutex<Option<Search>> = Mutex::new(None);
    let repository = &project.repository;
    // The search is taken out while it changes, so a failure leaves none behind.
    let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
    let was_approved =
        snapshot.ledger_state.tasks.get(&task.id).is_some_and(|it| it.approved_commits.is_some());
    // A renumbering changes which task an old commit names, and deepening a clone adds old commits.
    if repository.has_renumbered_commits() || repository.common_dir.join("shallow").exists() {
        *last = None;
        return Ok(true);
    }
    let Some(head) = repository.head().filter(|_| !was_approved) else { return Ok(true) };
    let tips = repository.ref_tips(&[LOCAL_BRANCHES, REMOTE_BRANCHES])?.into_values();
    let tips: HashSet<ObjectId> = tips.chain([head.clone()]).collect();
    let open: Vec<&Task> = snapshot.board.tasks.iter().filter(|it| !it.state.is_closed()).collect();
    let earlier =
        last.take().filter(|it| it.git_dir == repository.git_dir && it.found.contains_key(&task.id));
    let (mut found, commits) = match earlier {
        Some(earlier) => (
            earlier.found,
            repository.commits_beyond(&earlier.head, &Vec::from_iter(tips.difference(&earlier.tips)))?,
        ),
        None => {
            let mut waiting = open.clone();
            waiting.retain(|it| it.id == task.id || !it.state.is_handed_in());
            let commits =
                repository.log(&LogQuery { containing: patterns(&waiting), ..LogQuery::default() })?;
            (waiting.iter().map(|it| (it.id.clone(), Vec::new())).collect(), commits)
        }
    };
    let wanted: Vec<&Task> = open.into_iter().filter(|it| found.contains_key(&it.id)).collect();
    let mut kept: HashMap<TaskId, Vec<Commit>> =
        wanted.iter().filter_map(|it| found.remove_entry(&it.id)).collect();
    let mentions = Mentions::of(wanted);
    for commit in commits {
        for named in mentions.in_text(&commit.message) {
            kept.entry(named.id.clone()).or_default().push(commit.clone());
        }
    }
    let search = last.insert(Search { git_dir: repository.git_dir.clone(), head, tips, found: kept });
    let Some(own) = search.found.get(&task.id) else { return Ok(true) };
    let changes = repository.changes_of(own.iter().map(|commit| &commit.id))?;
    Ok(own.iter().any(Commit::is_merge)
        || changes.values().flatten().any(|it| !is_board_change(snapshot, it)))
}
