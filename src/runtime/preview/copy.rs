//! A scratch worktree that is removed, with all that was written in it, once it has been looked at.

use crate::board::{Task, TaskId};
use crate::error::{AboutFile, Error, Result};
use crate::history::{self, Work};
use crate::logging::LogFailure;
use crate::phrase::phrase;
use crate::project::{AcceptedSnapshot, Project};
use crate::runtime::check::Checker;
use crate::runtime::site::Here;
use crate::runtime::worktree::Worktree;
use crate::runtime::{RunHandle, merge};
use crate::store::journal::CheckResult;
use crate::{files, printable};

pub struct ThrowawayCopy<'a> {
    pub project: &'a Project,
    pub snapshot: &'a AcceptedSnapshot,
    pub worktree: Worktree,
}

impl<'a> ThrowawayCopy<'a> {
    /// First removes the copies of this name that a kill left.
    pub fn of_target(project: &'a Project, snapshot: &'a AcceptedSnapshot, name: &str) -> Result<Self> {
        let remove_idle = || {
            let idle = Worktree::idle_scratches(project, snapshot, name).or_log("look for abandoned copies");
            for worktree in idle.into_iter().flatten() {
                drop(Self { project, snapshot, worktree });
            }
        };
        remove_idle();
        let (_, tip) = history::target_branch(project, snapshot)?;
        // A checkout that is interrupted leaves its worktree.
        let worktree = Worktree::scratch(project, snapshot, name, &tip).inspect_err(|_| remove_idle())?;
        Ok(Self { project, snapshot, worktree })
    }

    /// Returns `false` if the task adds nothing to the target.
    pub fn merge(&self, task: &Task, work: &Work) -> Result<bool> {
        merge::merge_into_scratch(self.project, self.snapshot, task, work, &self.worktree)
    }

    /// `show` gets the output of `setup`, several lines at a time.
    pub fn set_up(&self, task: &TaskId, handle: &RunHandle, show: &mut dyn FnMut(Vec<String>)) -> Result<()> {
        let mut lines = Vec::new();
        let failed = self.checker(Some(task), handle).set_up(&mut |line| match line {
            Some(line) => lines.push(printable::output_line(line)),
            None if lines.is_empty() => {}
            None => show(std::mem::take(&mut lines)),
        });
        if !lines.is_empty() {
            show(lines);
        }
        let Some(CheckResult { command, output, .. }) = failed? else { return Ok(()) };
        Err(Error::failed(phrase!("setup failed: {command}\n{output}", "setup 失败：{command}\n{output}")))
    }

    fn checker<'c>(&'c self, task: Option<&'c TaskId>, handle: &'c RunHandle) -> Checker<'c> {
        let Self { project, snapshot, worktree } = self;
        Checker { project, snapshot, worktree, site: &Here, role: None, task, handle, restarts: 0 }
    }

    /// Git would hold the list of worktrees while it deleted, and gives up at a read-only folder.
    fn remove(&self) -> Result<()> {
        for entry in files::entries(&self.worktree.path) {
            if entry.is_dir() && !entry.is_symlink() {
                files::remove_tree(&entry).about(&entry)?;
            }
        }
        self.worktree.clone().throw_away()
    }
}

impl Drop for ThrowawayCopy<'_> {
    /// A stop refuses `teardown`, and the copy is removed all the same.
    fn drop(&mut self) {
        if let Err(error) = self.checker(None, &RunHandle::default()).tear_down() {
            error.log("the teardown of a throwaway copy");
        }
        self.remove().or_log("remove a throwaway copy");
    }
}
