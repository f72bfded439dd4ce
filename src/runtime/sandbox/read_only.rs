//! Finds the parts of a worktree that a role may not write.
//!
//! The rest stays writable, since builds write where they like. A new file in the wrong place is caught at
//! submission.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::board::{RepoPath, RoleName, TaskId};
use crate::config::repo_path;
use crate::error::Result;
use crate::git::ObjectId;
use crate::history;
use crate::logging::LogFailure;
use crate::project::{Project, Snapshot};
use crate::rules::PathSet;
use crate::runtime::launch::ClosedPath;
use crate::runtime::worktree::Worktree;

/// Each read-only path costs a mount, and each mount slows the next.
const MOST_MOUNTS: usize = 200;
/// This name stands for a file that someone might add to a folder.
const NEW_FILE: &str = "\u{1}";

/// Returns the largest folders, and then the files, in which the role may change nothing.
pub fn closed_to(
    project: &Project,
    snapshot: &Snapshot,
    role: &RoleName,
    task: Option<&TaskId>,
    worktree: &Worktree,
) -> Result<Vec<PathBuf>> {
    let task = task.map(|id| snapshot.task(id)).transpose()?;
    let _open = project.repository.keep_open();
    let is_ahead =
        |target: &ObjectId| !worktree.tip().is_ok_and(|tip| project.repository.contains(target, &tip));
    let target = history::target_of(project, snapshot)?.tip.filter(is_ahead);
    // What the branch has changed already stays open, so that a trespass can be taken back.
    let since_target = |target: &ObjectId| {
        worktree
            .git()
            .args(["diff-tree", "-r", "--name-only", "-z", "--merge-base", target.as_str(), "HEAD"])
            .names()
            .or_log("list the files that a branch has changed")
    };
    let changed: BTreeSet<RepoPath> = target.as_ref().and_then(since_target).into_iter().flatten().collect();
    let task = task.map(|task| snapshot.as_granted(task));
    let is_closed = |path: &RepoPath| {
        !changed.contains(path) && snapshot.team.breach(&snapshot.board, role, task.as_ref(), path).is_some()
    };
    let own = snapshot.team.role(role).into_iter().flat_map(|role| &role.owns);
    let own: Vec<PathSet> =
        own.chain(task.iter().flat_map(|task| &task.files)).map(|path| PathSet::new(&[path])).collect();
    let is_reached = |folder: &RepoPath| {
        let whole = PathSet::new(&[folder.as_str()]);
        own.iter().any(|own| !own.contains(folder) && own.overlap(&whole).is_some())
    };
    let mut files = worktree.git().args(["ls-files", "-z"]).names()?;
    // Another role's folder is read-only even before it has a file.
    let named = snapshot.team.roles.iter().flat_map(|role| role.owns.iter().chain(&role.forbidden));
    let named = named.filter(|path| path.ends_with('/') && !path.contains(['*', '?', '[', '{']));
    let placeholders: Vec<RepoPath> =
        named.map(|folder| repo_path(folder).join(NEW_FILE)).filter(is_closed).collect();
    for file in &placeholders {
        make_folder(worktree, &file.parent());
    }
    files.extend(placeholders.into_iter().chain(changed.iter().cloned()));

    // Most files share their folder with the one before, so the folders above are looked at once for them all.
    let (mut folders, mut closed_files) = (BTreeMap::<RepoPath, bool>::new(), Vec::new());
    let folder_of = |file: &RepoPath| file.as_str().rfind('/').unwrap_or_default();
    let are_beside = |one: &RepoPath, other: &RepoPath| {
        one.as_str()[..folder_of(one)] == other.as_str()[..folder_of(other)]
    };
    for beside in files.chunk_by(are_beside) {
        let closed: Vec<&RepoPath> = beside.iter().filter(|file| is_closed(file)).collect();
        for folder in beside[0].folders() {
            let is_empty_closed = || is_closed(&folder.join(NEW_FILE)) && !is_reached(&folder);
            *folders.entry(folder.clone()).or_insert_with(is_empty_closed) &= closed.len() == beside.len();
        }
        closed_files.push(closed);
    }
    let is_largest = |path: &RepoPath| !path.folders().any(|folder| folders[&folder]);
    let files = closed_files.into_iter().filter(|beside| beside.first().is_some_and(|file| is_largest(file)));
    let closed_folders = folders.iter().filter(|(folder, is_closed)| **is_closed && is_largest(folder));
    let largest: BTreeSet<&RepoPath> =
        closed_folders.map(|(folder, _)| folder).chain(files.flatten()).collect();
    let paths = largest.into_iter().map(|path| worktree.path.join(path.as_str()));
    let mut paths: Vec<PathBuf> = paths.filter(|path| is_direct(path)).collect();
    paths.sort_by_cached_key(|path| (!path.is_dir(), path.components().count()));
    paths.truncate(MOST_MOUNTS);
    Ok(paths)
}

/// Returns the paths that the near side of a link has found closed, as they are in the mirror of its worktree.
pub fn in_mirror(mirror: &Worktree, closed: &[ClosedPath]) -> Vec<PathBuf> {
    for folder in closed.iter().filter(|closed| closed.is_folder) {
        make_folder(mirror, &folder.path);
    }
    closed
        .iter()
        .map(|closed| mirror.path.join(closed.path.as_str()))
        .filter(|path| is_direct(path))
        .collect()
}

/// A mount follows links, and the agent can point those anywhere.
fn is_direct(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| real == path)
}

/// A folder that cannot be made gets no mount. A new file in it is caught at submission.
fn make_folder(worktree: &Worktree, folder: &RepoPath) {
    if !folder.as_str().split('/').any(|name| name == ".git") && !folder.as_str().starts_with('/') {
        worktree.make_folder(folder).or_log("create a read-only folder");
    }
}
