//! Reads refs.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Direct, id_of, oid};
use crate::files;
use crate::git::{Branch, ObjectId, Repository};

const MOST_BRANCHES: usize = 200;

impl Direct {
    /// Knows only whole IDs and the names of refs, and only those that exist.
    pub fn resolve(&self, revision: &str) -> Option<ObjectId> {
        let commit = match oid(revision) {
            Some(id) => self.0.find_commit(id),
            None if git2::Reference::is_valid_name(&format!("refs/heads/{revision}")) => {
                self.0.resolve_reference_from_short_name(revision).ok()?.peel_to_commit()
            }
            None => return None,
        };
        Some(id_of(commit.ok()?.id()))
    }

    pub fn branches(&self, repository: &Repository) -> Option<Vec<Branch>> {
        let (mut checkouts, mut branches) = (checkouts(repository)?, Vec::new());
        for (prefix, is_remote) in [("refs/heads/", false), ("refs/remotes/", true)] {
            let references = self.0.references_glob(&format!("{prefix}*")).ok()?.take(MOST_BRANCHES + 1);
            let references = references.collect::<Result<Vec<_>, _>>().ok()?;
            if references.len() > MOST_BRANCHES {
                return None;
            }
            for reference in references {
                // A symbolic ref, such as `origin/HEAD`, is no branch.
                let Some(tip) = reference.target() else { continue };
                let full_name = str::from_utf8(reference.name_bytes()).ok()?;
                let (name, worktree) =
                    (full_name.strip_prefix(prefix)?.to_owned(), checkouts.remove(full_name));
                let time = self.0.find_commit(tip).ok()?.time().seconds();
                branches.push((Reverse(time), Branch { name, tip: id_of(tip), is_remote, worktree }));
            }
        }
        branches.sort_by_cached_key(|(time, branch)| (branch.is_remote, *time, branch.name.clone()));
        Some(branches.into_iter().map(|(_, branch)| branch).collect())
    }
}

/// Returns the folder in which each branch is checked out, by the branch's full name.
fn checkouts(repository: &Repository) -> Option<HashMap<String, PathBuf>> {
    if repository.common_dir != repository.root.join(".git") {
        return None;
    }
    let mut places = vec![(repository.common_dir.clone(), repository.root.clone())];
    for git_dir in files::entries(&repository.common_dir.join("worktrees")) {
        let link = fs::read_to_string(git_dir.join("gitdir")).ok()?;
        let folder = Path::new(link.trim_end().strip_suffix("/.git")?);
        places.push((git_dir, folder.is_absolute().then(|| folder.to_owned())?));
    }
    let mut checkouts = HashMap::new();
    for (git_dir, folder) in places {
        let head = fs::read_to_string(git_dir.join("HEAD")).ok()?;
        if let Some(branch) = head.trim_end().strip_prefix("ref: ")
            && checkouts.insert(branch.to_owned(), folder).is_some()
        {
            return None;
        }
    }
    Some(checkouts)
}
