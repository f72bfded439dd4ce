//! Branches, and the ways that HEAD has moved between them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;

use super::{ObjectId, Repository, remove_if_abandoned};
use crate::error::Result;

pub const LOCAL_BRANCHES: &str = "refs/heads/";
pub const REMOTE_BRANCHES: &str = "refs/remotes/";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Branch {
    /// The name is as git shortens it: `task/T102`, `origin/main`.
    pub name: String,
    pub tip: ObjectId,
    pub is_remote: bool,
    /// The worktree in which the branch is checked out.
    pub worktree: Option<PathBuf>,
}

impl Branch {
    /// Returns the branch's name without the remote's.
    pub fn own_name(&self) -> &str {
        self.name.split_once('/').filter(|_| self.is_remote).map_or(&self.name, |(_, name)| name)
    }
}

/// A move of HEAD that was not a commit: a pull, a merge, a switch of branch.
pub struct HeadMove {
    pub from: ObjectId,
    pub to: ObjectId,
    pub description: String,
}

/// A commit that a branch once pointed at, as its reflog tells.
pub struct FormerTip {
    pub id: ObjectId,
    /// This is git's note of how the branch came there.
    pub how: String,
}

impl Repository {
    /// Returns the latest tips, newest first. There are none where git keeps no reflog.
    pub fn former_tips(&self, branch: &str) -> Vec<FormerTip> {
        let reflog =
            ["reflog", "show", "--max-count=2000", "--format=%H %gs", &format!("refs/heads/{branch}"), "--"];
        let reflog = self.git().args(reflog).answer().unwrap_or_default();
        let entries = reflog.lines().filter_map(|line| line.split_once(' '));
        entries.map(|(id, how)| FormerTip { id: id.into(), how: how.to_owned() }).collect()
    }

    /// Points a ref `PREFIX/ID` at each commit that no other of them contains, so that `git gc` keeps them all.
    pub fn keep_commits(&self, prefix: &str, commits: &[ObjectId]) -> Result<()> {
        let present: Vec<ObjectId> = self.commits(commits)?.into_iter().map(|commit| commit.id).collect();
        let tips = match &present[..] {
            [] => return Ok(()),
            [only] => only.to_string(),
            all => self
                .git()
                .args(["merge-base", "--independent"])
                .args(all.iter().map(ObjectId::as_str))
                .text()?,
        };
        let is_left =
            |tip: &&str| !self.create_ref_in_process(&format!("{prefix}/{tip}"), &tip.into(), "keep");
        let left = tips.lines().filter(is_left);
        let updates: String = left.map(|tip| format!("update {prefix}/{tip} {tip}\n")).collect();
        if updates.is_empty() {
            return Ok(());
        }
        self.git()
            .args(["-c", "core.hooksPath=/dev/null", "update-ref", "--stdin"])
            .input(updates)
            .bytes()
            .map(drop)
    }

    pub fn set_ref(&self, name: &str, commit: &ObjectId) -> Result<()> {
        self.git()
            .args(["-c", "core.hooksPath=/dev/null", "update-ref", name, commit.as_str()])
            .bytes()
            .map(drop)
    }

    pub fn delete_ref(&self, name: &str) -> Result<()> {
        self.git().args(["-c", "core.hooksPath=/dev/null", "update-ref", "-d", name]).bytes().map(drop)
    }

    /// Returns each ref below `folder`, by the rest of its name.
    pub fn refs_below(&self, folder: &str) -> Result<BTreeMap<String, ObjectId>> {
        let folder = format!("{folder}/");
        let tips = self.ref_tips(&[&folder])?.into_iter();
        Ok(tips.filter_map(|(name, tip)| Some((name.strip_prefix(&folder)?.to_owned(), tip))).collect())
    }

    /// Returns the refs in these folders, by their full names. Each folder ends in a slash.
    pub fn ref_tips(&self, folders: &[&str]) -> Result<BTreeMap<String, ObjectId>> {
        if let Some(tips) = self.direct().and_then(|direct| direct.tips(folders)) {
            return Ok(tips);
        }
        let listing =
            self.git().args(["for-each-ref", "--format=%(objectname) %(refname)"]).args(folders).text()?;
        let entries = listing.lines().filter_map(|line| line.split_once(' '));
        Ok(entries.map(|(tip, name)| (name.to_owned(), tip.into())).collect())
    }

    pub fn branch_tip(&self, name: &str) -> Option<ObjectId> {
        let name = format!("{LOCAL_BRANCHES}{name}");
        // Every reading may ask this, so git is started only for a repository that git2 cannot open.
        self.direct_for_refs().map_or_else(|| self.resolve(&name), |direct| direct.tip(&name))
    }

    /// Works as `git branch` does, hook and check of the name included.
    pub fn start_branch(&self, name: &str, commit: &ObjectId) -> Result<()> {
        let (full_name, why) = (format!("{LOCAL_BRANCHES}{name}"), format!("branch: Created from {commit}"));
        let is_usual =
            git2::Branch::name_is_valid(name) == Ok(true) && !name.contains('@') && !self.has_ref_hook();
        if is_usual && self.create_ref_in_process(&full_name, commit, &why) {
            return Ok(());
        }
        self.git().args(["branch", "--no-track", "--", name, commit.as_str()]).bytes().map(drop)
    }

    /// Returns `false` if git has to do it. A kill in here leaves the ref's lock, which the next call removes.
    fn create_ref_in_process(&self, full_name: &str, commit: &ObjectId, why: &str) -> bool {
        let Some(direct) = self.direct_for_writing() else { return false };
        remove_if_abandoned(&self.common_dir.join(format!("{full_name}.lock")));
        direct.move_ref(full_name, None, commit, why).is_some()
    }

    /// Fails if the branch exists.
    pub fn create_branch(&self, name: &str, commit: &ObjectId) -> Result<()> {
        let update = ["-c", "core.hooksPath=/dev/null", "update-ref", "--create-reflog"];
        self.git().args(update).args([&format!("refs/heads/{name}"), commit.as_str(), ""]).bytes().map(drop)
    }

    /// Returns the worktree in which the branch is checked out.
    pub fn checkout_of(&self, branch: &str) -> Result<Option<PathBuf>> {
        if self.current_branch().as_deref() == Some(branch) && !self.is_bare {
            return Ok(Some(self.root.clone()));
        }
        Ok(self
            .local_branch(branch)?
            .and_then(|known| known.worktree)
            .filter(|path| path.join(".git").exists()))
    }

    pub fn local_branch(&self, name: &str) -> Result<Option<Branch>> {
        if let Some(found) = self.direct_for_refs().and_then(|direct| direct.local_branch(self, name)) {
            return Ok(found);
        }
        Ok(self.branches_by_program()?.into_iter().find(|branch| !branch.is_remote && branch.name == name))
    }

    /// Lists local branches before remote ones, and the most recently committed to first.
    pub fn branches(&self) -> Result<Vec<Branch>> {
        self.branches_named(|_| true)
    }

    /// Returns those of [`Self::branches`] that are wanted by their name or by their own name.
    pub fn branches_named(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Branch>> {
        if let Some(branches) = self.direct_for_refs().and_then(|direct| direct.branches(self, &is_wanted)) {
            return Ok(branches);
        }
        let mut branches = self.branches_by_program()?;
        branches.retain(|branch| is_wanted(&branch.name) || is_wanted(branch.own_name()));
        Ok(branches)
    }

    pub(super) fn branches_by_program(&self) -> Result<Vec<Branch>> {
        let format = "--format=%(objectname) %(symref) %(refname) %(worktreepath)";
        let listing = ["for-each-ref", "--sort=-committerdate", format, "refs/heads", "refs/remotes"];
        let mut branches: Vec<Branch> =
            self.git().args(listing).text()?.lines().filter_map(parse_branch).collect();
        branches.sort_by_key(|branch| branch.is_remote);
        Ok(branches)
    }

    /// Lists the moves of HEAD or of a branch since a time, newest first. A repository without a reflog has none.
    pub fn moves_since(&self, reference: &str, since: Timestamp) -> Vec<HeadMove> {
        let reflog =
            ["reflog", "show", "--max-count=200", "--date=unix", "--format=%H %gd %gs", reference, "--"];
        let reflog = self.git().args(reflog).answer().unwrap_or_default();
        let entries: Vec<Vec<&str>> = reflog.lines().map(|line| line.splitn(3, ' ').collect()).collect();
        let head_move = |pair: &[Vec<&str>]| {
            let (&[to, selector, description], from) = (pair[0].as_slice(), pair[1].first()?) else {
                return None;
            };
            let second: i64 = selector.split(['{', '}']).nth(1)?.parse().ok()?;
            let is_head_move = second >= since.as_second() && !description.starts_with("commit");
            is_head_move.then(|| HeadMove {
                from: from.into(),
                to: to.into(),
                description: description.to_owned(),
            })
        };
        entries.windows(2).filter_map(head_move).collect()
    }
}

fn parse_branch(line: &str) -> Option<Branch> {
    let [tip, "", name, worktree] = line.splitn(4, ' ').collect::<Vec<_>>()[..] else { return None };
    let local = name.strip_prefix(LOCAL_BRANCHES);
    Some(Branch {
        name: local.or(name.strip_prefix(REMOTE_BRANCHES))?.to_owned(),
        tip: tip.into(),
        is_remote: local.is_none(),
        worktree: (!worktree.is_empty()).then(|| worktree.into()),
    })
}
