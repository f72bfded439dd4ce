//! Finds the commits of a task that has no branch of its own, by the messages that name it.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::change::{Change, Changes, MergeState};
use super::work::WorkCommit;
use crate::board::{RepoPath, Task, TaskId};
use crate::error::Result;
use crate::git::{Commit, FileChange, LogQuery, ObjectId, Trailer};
use crate::project::{Project, Snapshot};
use crate::rules::mention::Mentions;
use crate::rules::{Action, CONFIG_FILE, PathSet};

/// With more patterns than this, reading every message is quicker than having git match each.
const MOST_PATTERNS: usize = 40;

/// Returns the commits that name each task, newest first. The merge of a task's branch is replaced
/// by the commits that it brought in.
pub fn commits_naming<'a>(
    project: &Project,
    snapshot: &'a Snapshot,
    tasks: &[&'a Task],
) -> Result<HashMap<&'a TaskId, Vec<Commit>>> {
    let containing = patterns(tasks);
    let mentions = Mentions::of(&snapshot.board.tasks);
    let wanted: HashSet<&TaskId> = tasks.iter().map(|task| &task.id).collect();
    let mut found: HashMap<&TaskId, Vec<Commit>> = HashMap::new();
    let mut taken = HashSet::new();
    for commit in project.repository.log(&LogQuery { containing, ..LogQuery::default() })? {
        let named = mentions.in_text(commit.merged_name().unwrap_or(&commit.message));
        for task in named.into_iter().filter(|task| wanted.contains(&task.id)) {
            let brought = match &commit.parents[..] {
                [onto, merged, ..] => project.repository.log(&LogQuery::between(onto, merged))?,
                _ => vec![commit.clone()],
            };
            let new = brought.into_iter().filter(|commit| taken.insert((&task.id, commit.id.clone())));
            found.entry(&task.id).or_default().extend(new);
        }
    }
    Ok(found)
}

/// Returns search patterns, one of which is in any message that names one of the tasks. An empty
/// list means that every message must be read.
pub(super) fn patterns(tasks: &[&Task]) -> Vec<String> {
    let pattern = |id: &str| {
        if tasks.len() <= MOST_PATTERNS {
            id.to_owned()
        } else {
            // Cutting an ID after its first digit leaves few patterns, and still rules out most words.
            id.split_inclusive(|letter: char| letter.is_ascii_digit()).take(1).collect()
        }
    };
    let patterns: BTreeSet<String> = tasks.iter().map(|task| pattern(task.id.as_str())).collect();
    if patterns.len() <= MOST_PATTERNS { patterns.into_iter().collect() } else { Vec::new() }
}

/// Adds the commits that the PM approved, since nothing else identifies a branch that was merged by
/// fast-forward.
pub fn add_approved(
    project: &Project,
    snapshot: &Snapshot,
    task: &Task,
    target: &ObjectId,
    found: &mut Vec<Commit>,
) -> Result<()> {
    let approved =
        snapshot.ledger_state.tasks.get(&task.id).and_then(|known| known.approved_commits.as_ref());
    let approved: Vec<ObjectId> = approved.into_iter().flatten().map(ObjectId::from).collect();
    let (Some(first), Some(last)) = (approved.first(), approved.last()) else { return Ok(()) };
    let is_found = |id: &ObjectId| found.iter().any(|commit| commit.id == *id);
    if approved.iter().all(is_found) || !project.repository.contains(target, last) {
        return Ok(());
    }
    let revisions = vec![last.to_string(), format!("^{first}^@")];
    let range = project.repository.log(&LogQuery { revisions, ..LogQuery::default() })?;
    found.retain(|commit| !approved.contains(&commit.id));
    found.extend(range.into_iter().filter(|commit| approved.contains(&commit.id)));
    Ok(())
}

/// Returns each group of a task's commits that change code under one message.
fn namesakes(steps: &[WorkCommit]) -> impl Iterator<Item = Vec<&WorkCommit>> {
    let mut by_message: HashMap<&str, Vec<&WorkCommit>> = HashMap::new();
    for step in steps.iter().filter(|step| !step.code.is_empty()) {
        by_message.entry(&step.commit.message).or_default().push(step);
    }
    by_message.into_values().filter(|group| group.len() > 1)
}

/// Asks for all tasks at once, since each question may have git walk the whole history.
pub fn namesakes_outside<'a>(
    changes: &Changes,
    target: &ObjectId,
    works: impl Iterator<Item = &'a Vec<WorkCommit>>,
) -> Result<HashSet<ObjectId>> {
    let ids = works.flat_map(|steps| namesakes(steps)).flatten().map(|step| &step.commit.id);
    Ok(changes.repository.lacking_from(target, ids)?.into_iter().collect())
}

/// After the target is rebased, other branches still hold the old copies of its commits. `outside` is from
/// [`namesakes_outside`].
pub fn leave_out_old_copies(
    changes: &Changes,
    task: &TaskId,
    target: &ObjectId,
    outside: &HashSet<ObjectId>,
    steps: &mut Vec<WorkCommit>,
) -> Result<()> {
    let is_outside = |step: &&WorkCommit| outside.contains(&step.commit.id);
    let mut old = Vec::new();
    for group in namesakes(steps).filter(|group| !group.iter().all(is_outside)) {
        for step in group.into_iter().filter(is_outside) {
            let change =
                Change { commits: vec![step.commit.id.clone()], span: None, files: step.code.clone() };
            if changes.state_on(task, &change, target)? != MergeState::Missing {
                old.push(step.commit.id.clone());
            }
        }
    }
    steps.retain(|step| !old.contains(&step.commit.id));
    Ok(())
}

/// helmroom's own commits name tasks, and may hold the configuration, a frozen file, a standing rule or a
/// plan's documents, without being their work. Anyone can copy a trailer, so it excuses nothing that has
/// yet to be merged. On the target, patrol guards the first two.
pub fn leave_out_helmrooms_files(changes: &Changes, target: &ObjectId, steps: &mut [WorkCommit]) {
    let config = &changes.snapshot.config;
    let (frozen, folders, conventions) =
        (PathSet::new(config.frozen()), config.document_folders(), config.conventions_file());
    for step in steps.iter_mut().filter(|step| !step.code.is_empty()) {
        let Some(action) = step.commit.trailer(Trailer::Action) else { continue };
        let has_documents = [Action::Propose, Action::Adopt].iter().any(|ours| action == ours.key());
        let is_document =
            |path: &RepoPath| *path == conventions || folders.iter().any(|folder| path.is_within(folder));
        let has_rule = [Action::Reject, Action::Set, Action::Undo].iter().any(|ours| action == ours.key());
        let is_rule = |path: &RepoPath| *path == conventions || path.is_within(&config.prompt_folder());
        let is_excused = |change: &FileChange| {
            change.paths().all(|path| {
                path.as_str() == CONFIG_FILE
                    || frozen.contains(path)
                    || (has_documents && is_document(path))
                    || (has_rule && is_rule(path))
            })
        };
        if step.code.iter().any(is_excused) && changes.repository.contains(target, &step.commit.id) {
            step.code.retain(|change| !is_excused(change));
        }
    }
}
