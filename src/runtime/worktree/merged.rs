//! Removes the worktrees of merged tasks without being asked, and so only where nothing at all is lost.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::clean::Teardown;
use super::{CleanOutcome, Cleaned, MADE_BY_HELMROOM, Worktree, lock};
use crate::board::{Task, TaskId};
use crate::error::{AboutFile, ErrorKind, Result};
use crate::files;
use crate::git::ObjectId;
use crate::history;
use crate::phrase::{Phrase, listed, phrase, plural};
use crate::printable;
use crate::project::{Project, Snapshot};
use crate::rules::running::{Notice, RunFact};
use crate::runtime::RunHandle;
use crate::store::{self, StoreFile};
use crate::write;

pub const KEPT_NOTICE: &str = "kept worktrees";
/// This file, in a worktree's git directory, says that the PM has been told why the worktree is kept.
const TOLD_FILE: &str = "helmroom-kept";
const NAMED: usize = 3;

#[derive(Serialize, Deserialize)]
struct MergedBranch {
    task: TaskId,
    tip: ObjectId,
    /// The worktree was here.
    path: PathBuf,
}

struct Kept<'a> {
    task: &'a TaskId,
    told_file: PathBuf,
    bytes: u64,
    why: Phrase,
}

/// Removes the worktrees of these done tasks, and tells the PM of those that must stay. Returns whether any does.
pub fn remove_merged(
    project: &Project,
    snapshot: &Snapshot,
    done: &HashSet<TaskId>,
    handle: &RunHandle,
    teardown: Teardown,
) -> Result<bool> {
    let tasks: Vec<&Task> = snapshot.board.tasks.iter().filter(|task| done.contains(&task.id)).collect();
    let (mut folders, mut kept) = (history::worktrees_of(project, &tasks), Vec::new());
    folders.sort();
    let found = folders.iter().filter_map(|path| Worktree::at(project, snapshot, path));
    for mut worktree in found.filter(|worktree| worktree.git_dir.join(MADE_BY_HELMROOM).exists()) {
        let task = snapshot.board.tasks.iter().find(|task| worktree.is_for(snapshot, task));
        let Some(task) = task.filter(|task| done.contains(&task.id)) else { continue };
        if handle.is_cancelled() {
            return Ok(true);
        }
        let why = match worktree.remove_if_merged(project, snapshot, task, teardown) {
            Ok(None) => continue,
            Ok(Some(why)) => why,
            Err(error) if error.kind == ErrorKind::Stopped => return Ok(true),
            Err(error) => {
                error.log(&format!("removing {}", worktree.path.display()));
                Phrase::from_fn(|language| printable::headline(error.cause.get(language)))
            }
        };
        let (told_file, bytes) = (worktree.git_dir.join(TOLD_FILE), files::disk_use(&worktree.path));
        kept.push(Kept { task: &task.id, told_file, bytes, why });
    }
    tell_of(project, &kept).map(|()| !kept.is_empty())
}

fn tell_of(project: &Project, kept: &[Kept]) -> Result<()> {
    let now = write::read_consistent(project)?;
    if kept.is_empty() {
        return write::withdraw_notice(project, &now, KEPT_NOTICE);
    }
    if kept.iter().all(|one| one.told_file.exists()) {
        return Ok(());
    }
    let list = Phrase::from_fn(|language| {
        let entry =
            |one: &Kept| format!("{} ({}): {}", one.task, files::size(one.bytes), one.why.get(language));
        kept.iter().map(entry).collect::<Vec<_>>().join("; ")
    });
    let (Phrase { english, chinese }, total) = (list, files::size(kept.iter().map(|one| one.bytes).sum()));
    let text = phrase!(
        "Worktrees of merged tasks are kept, and take {total}. {english}. Move out any ignored file that you need, then run `helmroom --as pm clean`",
        "已合并任务的工作树被保留，共占用 {total}。{chinese}。请先移走仍需要的被忽略文件，再运行 `helmroom --as pm clean`"
    );
    write::observe(project, &now, RunFact::Notice(Notice::new(KEPT_NOTICE, text)))?;
    for one in kept {
        fs::write(&one.told_file, "").about(&one.told_file)?;
    }
    Ok(())
}

fn merged_branches(project: &Project) -> BTreeMap<String, MergedBranch> {
    store::load_if_there(&project.store.file(StoreFile::MergedBranches)).unwrap_or_default()
}

/// Deletes the branches whose worktrees the supervisor has removed, unless they have been taken up again.
pub(super) fn clean_branches(
    project: &Project,
    snapshot: &Snapshot,
    is_dry_run: bool,
) -> Result<Vec<Cleaned>> {
    let (repository, mut cleaned) = (&project.repository, Vec::new());
    let (_lock, branches) = (lock(repository)?, repository.branches()?);
    for (name, MergedBranch { task, tip, path }) in merged_branches(project) {
        let is_untouched = branches
            .iter()
            .any(|it| it.name == name && !it.is_remote && it.tip == tip && it.worktree.is_none());
        if !is_untouched || snapshot.task(&task).is_ok_and(|task| !task.state.is_closed()) {
            continue;
        }
        if !is_dry_run {
            repository
                .git()
                .args(["update-ref", "-d", &format!("refs/heads/{name}"), tip.as_str()])
                .bytes()?;
        }
        let outcome = CleanOutcome::Removed(None);
        cleaned.push(Cleaned { path, branch: name, task: Some(task), bytes: 0, outcome });
    }
    if !is_dry_run {
        store::discard(&project.store.file(StoreFile::MergedBranches));
    }
    Ok(cleaned)
}

/// Takes the notice away once no worktree that it named is left.
pub(super) fn withdraw_notice_if_settled(project: &Project) -> Result<()> {
    if project.repository.linked_worktrees().iter().any(|(_, git_dir)| git_dir.join(TOLD_FILE).exists()) {
        return Ok(());
    }
    write::withdraw_notice(project, &write::read_consistent(project)?, KEPT_NOTICE)
}

impl Worktree {
    /// Returns what keeps the worktree, if anything does.
    fn remove_if_merged(
        &mut self,
        project: &Project,
        snapshot: &Snapshot,
        task: &Task,
        teardown: Teardown,
    ) -> Result<Option<Phrase>> {
        if let Some(why) = self.occupy_unless_in_use()? {
            return Ok(Some(why));
        }
        self.recover()?;
        let target = history::target_of(project, snapshot)?.tip;
        let unmerged =
            if self.is_merged(project, snapshot, task)? { 0 } else { self.commits_beyond(target.as_ref())? };
        if unmerged > 0 {
            return Ok(Some(phrase!(
                "its branch has {unmerged} commit{} that the target lacks",
                "分支上有 {unmerged} 个提交不在目标分支中{:.0}",
                plural(unmerged)
            )));
        }
        if let Some(why) = self.reason_to_stay(Some(task), 0)? {
            return Ok(Some(why));
        }
        let others = self.files_of_others()?;
        if !others.is_empty() {
            let names = listed(others.iter().take(NAMED)) + if others.len() > NAMED { ", …" } else { "" };
            let names = printable::line(&names);
            return Ok(Some(phrase!(
                "it holds {names}, which no commit has",
                "其中的 {names} 不在任何提交中"
            )));
        }
        teardown(self, Some(&task.id))?;
        let _list_lock = lock(&self.repository)?;
        let (mut branches, path) = (merged_branches(project), self.path.clone());
        branches.insert(self.branch.clone(), MergedBranch { task: task.id.clone(), tip: self.tip()?, path });
        store::save(&project.store.file(StoreFile::MergedBranches), &branches)?;
        self.remove()?;
        tracing::info!("removed the worktree of {}, which is merged", task.id);
        Ok(None)
    }
}
