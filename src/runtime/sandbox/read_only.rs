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
    let target = history::target_of(project, snapshot)?.tip;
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

    let mut closed: BTreeMap<RepoPath, bool> = BTreeMap::new();
    for file in &files {
        let is_file_closed = is_closed(file);
        for folder in file.folders() {
            let is_empty_closed = || is_closed(&folder.join(NEW_FILE)) && !is_reached(&folder);
            *closed.entry(folder.clone()).or_insert_with(is_empty_closed) &= is_file_closed;
        }
        closed.insert(file.clone(), is_file_closed);
    }
    let is_largest = |path: &RepoPath| closed[path] && !path.folders().any(|folder| closed[&folder]);
    let paths = closed.keys().filter(|path| is_largest(path)).map(|path| worktree.path.join(path.as_str()));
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

/// Creates the folder level by level, never through a link or outside the worktree.
fn make_folder(worktree: &Worktree, folder: &RepoPath) {
    let mut path = worktree.path.clone();
    for name in folder.as_str().split('/').take_while(|name| !matches!(*name, "" | ".." | ".git")) {
        path.push(name);
        let is_made =
            |path: &PathBuf| std::fs::create_dir(path).or_log("create a read-only folder").is_some();
        if path.is_symlink() || path.is_file() || !(path.is_dir() || is_made(&path)) {
            return;
        }
    }
}
