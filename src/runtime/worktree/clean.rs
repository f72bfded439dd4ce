//! Removes the worktrees whose work is merged or saved.

use crate::platform;
use crate::rules::leftovers::is_private;
use std::fs;
use std::path::PathBuf;

use super::{MADE_BY_HELMROOM, SAVED, SCRATCH, Worktree, clear_leftovers, lock, merged};
use crate::board::{RepoPath, RoleName, State, Task, TaskId};
use crate::error::Result;
use crate::files;
use crate::git::ObjectId;
use crate::history::{self, MergeState, Origin};
use crate::logging::LogFailure;
use crate::phrase::{Phrase, phrase, plural};
use crate::project::{Project, Snapshot};

/// Says what became of one of helmroom's worktrees.
#[derive(Clone, Debug)]
pub struct Cleaned {
    pub path: PathBuf,
    pub branch: String,
    pub task: Option<TaskId>,
    pub bytes: u64,
    pub outcome: CleanOutcome,
}

#[derive(Clone, Debug)]
pub enum CleanOutcome {
    Kept(Phrase),
    /// The value names the ref that holds what was not merged.
    Removed(Option<String>),
}

/// Runs in a worktree whose work has been saved. If it fails, the worktree stays.
pub type Teardown<'a> = &'a dyn Fn(&Worktree, Option<&TaskId>) -> Result<()>;

/// Removes the finished worktrees that helmroom made. A dry run only says what would happen.
pub fn clean(
    project: &Project,
    snapshot: &Snapshot,
    is_dry_run: bool,
    teardown: Teardown,
) -> Result<Vec<Cleaned>> {
    let repository = &project.repository;
    lock(repository).map(|_lock| clear_leftovers(repository))?;
    let target = history::target_of(project, snapshot)?.tip;
    let mut ours = repository.linked_worktrees();
    ours.retain(|(_, git_dir)| git_dir.join(MADE_BY_HELMROOM).exists());
    ours.sort();
    let clean_one = |mut worktree: Worktree| {
        let task = snapshot.board.tasks.iter().find(|task| worktree.is_for(snapshot, task));
        let bytes = files::disk_use(&worktree.path);
        let is_merged = task.map_or(Ok(false), |task| worktree.is_merged(project, snapshot, task));
        let outcome = is_merged
            .and_then(|is_merged| worktree.clean_one(task, target.as_ref(), is_merged, is_dry_run, teardown));
        let outcome = outcome.unwrap_or_else(|error| {
            error.log(&format!("cleaning {}", worktree.path.display()));
            CleanOutcome::Kept(error.cause.clone())
        });
        Cleaned {
            path: worktree.path,
            branch: worktree.branch,
            task: task.map(|task| task.id.clone()),
            bytes,
            outcome,
        }
    };
    let worktrees = ours.iter().filter_map(|(path, _)| Worktree::at(project, snapshot, path));
    let mut cleaned: Vec<Cleaned> = worktrees.map(clean_one).collect();
    cleaned.extend(merged::clean_branches(project, snapshot, is_dry_run)?);
    if !is_dry_run {
        merged::withdraw_notice_if_settled(project).or_log("withdraw the notice of kept worktrees");
    }
    Ok(cleaned)
}

impl Worktree {
    /// Occupies each scratch worktree of this name that nobody is using.
    pub fn idle_scratches(project: &Project, snapshot: &Snapshot, name: &str) -> Result<Vec<Self>> {
        let (_lock, mut idle) = (lock(&project.repository)?, Vec::new());
        let first = format!("{SCRATCH}{name}");
        for (path, git_dir) in project.repository.linked_worktrees() {
            let own_name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_numbered =
                |rest: &str| rest.strip_prefix('-').is_some_and(|rest| rest.parse::<u32>().is_ok());
            if own_name.strip_prefix(&first).is_some_and(|rest| rest.is_empty() || is_numbered(rest))
                && git_dir.join(MADE_BY_HELMROOM).exists()
                && let Some(mut worktree) = Self::at(project, snapshot, &path).filter(Self::is_scratch)
                && worktree.try_lock()?
            {
                worktree.move_in(None)?;
                idle.extend((!platform::is_worked_in(&path)).then_some(worktree));
            }
        }
        Ok(idle)
    }

    /// Removes a scratch worktree with all that is in it.
    pub fn throw_away(self) -> Result<()> {
        let _lock = lock(&self.repository)?;
        self.remove()
    }

    /// The caller has locked the list of worktrees.
    pub(super) fn remove(&self) -> Result<()> {
        self.remove_own_caches()?;
        self.note_incomplete()?;
        self.restore_link()?;
        self.repository.git().args(["worktree", "remove", "--force"]).args([&self.path]).bytes()?;
        if let Some(folder) = self.path.parent() {
            // This fails while the folder holds anything else, and the folder then stays.
            let _ = fs::remove_dir(folder);
        }
        Ok(())
    }

    /// Tells whether the task's change is on the target, and this worktree's branch holds no other.
    pub(super) fn is_merged(&self, project: &Project, snapshot: &Snapshot, task: &Task) -> Result<bool> {
        let work = history::branch_work_of(project, snapshot, task)?;
        let is_this_branch = match &work.origin {
            Origin::Branch { name, .. } => *name == self.branch && work.commits().next().is_some(),
            Origin::Mentions { .. } => false,
        };
        Ok(is_this_branch && history::merge_state(project, snapshot, task, &work)? == MergeState::OnTarget)
    }

    fn clean_one(
        &mut self,
        task: Option<&Task>,
        target: Option<&ObjectId>,
        is_merged: bool,
        is_dry_run: bool,
        teardown: Teardown,
    ) -> Result<CleanOutcome> {
        if let Some(why) = self.occupy_unless_in_use()? {
            return Ok(CleanOutcome::Kept(why));
        }
        let tip = self.tip()?;
        let unmerged = if is_merged { 0 } else { self.commits_beyond(target)? };
        if let Some(why) = self.reason_to_stay(task, unmerged)? {
            return Ok(CleanOutcome::Kept(why));
        }
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let saved = |commit: &ObjectId| format!("{SAVED}/{name}-{}", commit.short());
        // What is in a scratch worktree would be thrown away at its next use too.
        let (unsaved, unmerged) = if self.is_scratch() {
            (Vec::new(), 0)
        } else {
            if !is_dry_run {
                self.recover()?;
            }
            let (unsaved, leftovers) = self.split_off_leftovers(self.unsaved_changes()?)?;
            // Installed packages can be installed again, and a file of secrets cannot.
            if let Some(private) = leftovers.iter().find(|path| is_private(path)) {
                return Ok(CleanOutcome::Kept(phrase!(
                    "it holds {private}, which is saved to no ref; move or delete that first",
                    "其中的 {private} 不会保存到引用中，请先移走或删除"
                )));
            }
            (unsaved, unmerged)
        };
        if is_dry_run {
            let has_work = unmerged > 0 || !unsaved.is_empty();
            return Ok(CleanOutcome::Removed(has_work.then(|| format!("{SAVED}/"))));
        }
        let files = self.create_commit(
            &RoleName::from("helmroom"),
            &format!("Save what was left in the worktree {name}"),
            &unsaved,
        )?;
        let work = files.or_else(|| (unmerged > 0).then(|| tip.clone()));
        if let Some(commit) = &work {
            self.git().args(["update-ref", &saved(commit), commit.as_str()]).bytes()?;
        }
        if let Err(error) = teardown(self, task.map(|task| &task.id)) {
            error.log(&format!("the teardown of {name}"));
            let Some(saved) = work.as_ref().map(saved) else {
                return Ok(CleanOutcome::Kept(error.cause.clone()));
            };
            let Phrase { english, chinese } = &error.cause;
            return Ok(CleanOutcome::Kept(phrase!(
                "its work is saved to {saved}, but {english}",
                "其工作已保存到 {saved}，但{chinese}"
            )));
        }
        let _list_lock = lock(&self.repository)?;
        self.remove()?;
        if !self.branch.is_empty() {
            let branch = format!("refs/heads/{}", self.branch);
            self.repository
                .git()
                .args(["update-ref", "-d", &branch, tip.as_str()])
                .bytes()
                .or_log("delete a removed worktree's branch");
        }
        Ok(CleanOutcome::Removed(work.as_ref().map(saved)))
    }

    /// Occupies the worktree, or says that someone else is using it.
    pub(super) fn occupy_unless_in_use(&mut self) -> Result<Option<Phrase>> {
        let _list_lock = lock(&self.repository)?;
        let is_in_use = !self.try_lock()? || self.has_live_run() || platform::is_worked_in(&self.path);
        Ok(is_in_use.then(|| phrase!("it is in use", "正在使用")))
    }

    /// Counts the commits that the target lacks, or that no branch has if the worktree is detached.
    pub(super) fn commits_beyond(&self, target: Option<&ObjectId>) -> Result<usize> {
        let others = target.filter(|_| !self.branch.is_empty()).map_or("--branches", ObjectId::as_str);
        Ok(self.git().args(["rev-list", self.tip()?.as_str(), "--not", others]).text()?.lines().count())
    }

    pub(super) fn reason_to_stay(&self, task: Option<&Task>, unmerged: usize) -> Result<Option<Phrase>> {
        let is_open = task.map_or(!self.branch.is_empty(), |task| !task.state.is_closed());
        Ok(if self.git_dir.join("locked").exists() {
            Some(phrase!("it is locked by `git worktree lock`", "已被 `git worktree lock` 锁定"))
        } else if is_open && unmerged > 0 {
            Some(phrase!(
                "its branch has {unmerged} commit{} to merge",
                "分支上有 {unmerged} 个提交等待合并{:.0}",
                plural(unmerged)
            ))
        } else if task.is_some_and(|task| task.state == State::InProgress) {
            Some(phrase!("its task is in progress", "任务正在进行中"))
        } else {
            self.nested_repository()?.map(|path| {
                phrase!(
                    "{path} is a repository of its own, which no ref can save",
                    "{path} 是独立的仓库，无法保存到引用中"
                )
            })
        })
    }

    fn is_scratch(&self) -> bool {
        self.branch.is_empty()
            && self.path.file_name().unwrap_or_default().to_string_lossy().starts_with(SCRATCH)
    }

    fn nested_repository(&self) -> Result<Option<RepoPath>> {
        let submodules = if self.is_scratch() { Vec::new() } else { self.submodules_with_work()? };
        let new = self.uncommitted()?.repositories.into_iter();
        Ok(new.filter(|path| self.path.join(path.as_str()).join(".git").exists()).chain(submodules).next())
    }
}
