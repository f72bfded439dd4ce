//! Finds a few branches among thousands by their names, without opening the others or their worktrees.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use super::{Branch, Repository};
use crate::error::Result;
use crate::files::{entries, unless_missing};

const FOLDERS: [&str; 2] = ["refs/heads/", "refs/remotes/"];

impl Repository {
    /// Returns those of [`Self::branches`] that are wanted by their name or by their own name.
    pub fn branches_named(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Branch>> {
        if let Some(found) = self.branches_from_files(&is_wanted) {
            return Ok(found);
        }
        let mut branches = self.branches()?;
        branches.retain(|branch| is_wanted(&branch.name) || is_wanted(branch.own_name()));
        Ok(branches)
    }

    /// Returns `None` for any failure and for any unusual repository, which the `git` program is then asked about.
    fn branches_from_files(&self, is_wanted: &dyn Fn(&str) -> bool) -> Option<Vec<Branch>> {
        if self.common_dir != self.root.join(".git") || self.common_dir.join("reftable").exists() {
            return None;
        }
        let names = self.ref_names(|full_name| match full_name.strip_prefix(FOLDERS[1]) {
            Some(name) => is_wanted(name) || name.split_once('/').is_some_and(|(_, own)| is_wanted(own)),
            None => full_name.strip_prefix(FOLDERS[0]).is_some_and(is_wanted),
        })?;
        let git = git2::Repository::open_bare(&self.common_dir).ok()?;
        let (all_checkouts, mut found) = (OnceCell::new(), Vec::new());
        for full_name in &names {
            // A symbolic ref, such as `origin/HEAD`, is no branch.
            let Some(tip) = git.find_reference(full_name).ok()?.target() else { continue };
            let local = full_name.strip_prefix(FOLDERS[0]);
            let worktree = match local.and_then(|name| self.git_dir_on(name, &all_checkouts)) {
                Some(git_dir) => Some(self.folder_of(&git_dir)?),
                None => None,
            };
            let name = local.or(full_name.strip_prefix(FOLDERS[1]))?.to_owned();
            let branch = Branch { name, tip: tip.to_string().into(), is_remote: local.is_none(), worktree };
            found.push((git.find_commit(tip).ok()?.time().seconds(), branch));
        }
        found.sort_by_key(|(time, branch)| (branch.is_remote, Reverse(*time)));
        Some(found.into_iter().map(|(_, branch)| branch).collect())
    }

    /// The loose refs are listed first, so that none is missed while git packs them.
    fn ref_names(&self, is_wanted: impl Fn(&str) -> bool) -> Option<BTreeSet<String>> {
        let (mut names, start) = (BTreeSet::new(), self.common_dir.to_str()?.len() + 1);
        let folders =
            FOLDERS.iter().map(|folder| self.common_dir.join(folder)).filter(|folder| folder.exists());
        for entry in folders.flat_map(|folder| walkdir::WalkDir::new(folder).follow_links(true)) {
            let entry = entry.ok()?;
            let name = entry.path().to_str()?.get(start..)?;
            if entry.file_type().is_file() && !name.ends_with(".lock") && is_wanted(name) {
                names.insert(name.to_owned());
            }
        }
        let packed =
            unless_missing(fs::read_to_string(self.common_dir.join("packed-refs"))).ok()?.unwrap_or_default();
        let packed = packed.lines().filter_map(|line| line.split_once(' ')).map(|(_, name)| name);
        names.extend(packed.filter(|name| is_wanted(name)).map(str::to_owned));
        Some(names)
    }

    /// Returns the git directory whose HEAD is the branch. A worktree is usually named after its branch.
    fn git_dir_on(&self, branch: &str, all: &OnceCell<HashMap<String, PathBuf>>) -> Option<PathBuf> {
        let linked = self.common_dir.join("worktrees");
        let likely = [self.common_dir.clone(), linked.join(branch.rsplit('/').next()?)];
        let read_all = || entries(&linked).into_iter().filter_map(|it| Some((branch_at(&it)?, it))).collect();
        let found = likely.into_iter().find(|git_dir| branch_at(git_dir).as_deref() == Some(branch));
        found.or_else(|| all.get_or_init(read_all).get(branch).cloned())
    }

    fn folder_of(&self, git_dir: &Path) -> Option<PathBuf> {
        if git_dir == self.common_dir {
            return Some(self.root.clone());
        }
        let link = fs::read_to_string(git_dir.join("gitdir")).ok()?;
        Some(PathBuf::from(link.trim_end().strip_suffix("/.git")?)).filter(|folder| folder.is_absolute())
    }
}

/// git too passes over a worktree whose HEAD it cannot read.
fn branch_at(git_dir: &Path) -> Option<String> {
    let head = fs::read_to_string(git_dir.join("HEAD")).ok()?;
    Some(head.trim_end().strip_prefix("ref: refs/heads/")?.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_files_give_the_branches_that_git_lists() {
        let folder = tempfile::tempdir().unwrap();
        let repository = Repository::create(folder.path()).unwrap();
        let git = |second: i64, line: &str| {
            let acting =
                repository.acting_as("Ann", jiff::Timestamp::from_second(1_700_000_000 + second).unwrap());
            acting.git().args(["-c", "commit.gpgSign=false"]).args(line.split(' ')).bytes().unwrap();
        };
        for (second, line) in (0..).zip([
            "commit --allow-empty -m One",
            "branch task/T1",
            "branch task/T2",
            "update-ref refs/remotes/origin/task/T1 HEAD",
            "symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/task/T1",
            "pack-refs --all",
            "commit --allow-empty -m Two",
            "branch -f task/T2",
            "branch task/T3",
            "worktree add trees/T1 task/T1",
            "worktree add trees/T2 task/T3",
        ]) {
            git(second, line);
        }
        let all = repository.branches().unwrap();
        assert_eq!(all.iter().filter(|branch| branch.worktree.is_some()).count(), 3);
        assert_eq!(repository.branches_from_files(&|_| true), Some(all));
        let named = repository.branches_named(|name| name == "task/T1").unwrap();
        assert_eq!(Vec::from_iter(named.iter().map(|it| it.name.as_str())), ["task/T1", "origin/task/T1"]);
    }
}
