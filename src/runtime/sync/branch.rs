//! Exchanges the target, or the board's branch. Neither is ever rewritten.

use std::collections::BTreeSet;

use super::Exchange;
use crate::board::RoleName;
use crate::error::Result;
use crate::git::{FileChange, ObjectId, Push, PushHook, Pushed};
use crate::history::PastBoards;
use crate::logging::LogFailure;
use crate::phrase::{Phrase, listed, phrase};
use crate::runtime::supervisor::{self, Order};
use crate::runtime::{self, worktree};
use crate::write::{self, Incoming, Joined, sharing};

/// Below this ref, each branch has the commit that this clone and the remote last agreed on.
pub const SYNCED_REFS: &str = "refs/helmroom/synced";

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Done,
    /// The report says why the step was not taken.
    Held,
    /// Another clone has pushed since the fetch.
    Outdated,
}

impl Exchange<'_> {
    pub(super) fn exchange_branch(&mut self, branch: &str, holds_board: bool) -> Result<Step> {
        let theirs = self.remote.branch(branch);
        let obstacle = match &theirs {
            Some(theirs) => self.receive(branch, theirs, holds_board)?,
            None if holds_board => write::commit_hand_edits(self.project).map(|()| None)?,
            None => None,
        };
        let Some(Phrase { english, chinese }) = obstacle else {
            return self.send(branch, theirs.as_ref(), holds_board);
        };
        self.report.problems.push(phrase!("{branch} is not synced: {english}", "{branch} 未同步：{chinese}"));
        if let Some(theirs) = theirs.filter(|_| holds_board) {
            self.obey_stops(branch, &theirs)?;
        }
        Ok(Step::Held)
    }

    /// Returns what keeps the remote's commits out, if anything does.
    fn receive(&mut self, branch: &str, theirs: &ObjectId, holds_board: bool) -> Result<Option<Phrase>> {
        let (project, repository, remote) = (self.project, &self.project.repository, &self.remote.name);
        let (synced, own) = (format!("{SYNCED_REFS}/{branch}"), format!("refs/heads/{branch}"));
        let agreed = repository.resolve(&synced);
        let is_dropped = |agreed: &ObjectId| {
            !repository.contains(theirs, agreed)
                && repository.resolve(&own).is_some_and(|ours| repository.contains(&ours, agreed))
        };
        if agreed.as_ref().is_some_and(is_dropped) {
            return Ok(Some(phrase!(
                "its history on {remote} was rewritten, and a sync would put back what was taken out. `git pull --rebase` follows {remote}, and `git push` overrules it",
                "它在 {remote} 上的历史被改写过，同步会把去掉的内容放回去。`git pull --rebase` 以 {remote} 为准，`git push` 以本地为准"
            )));
        }
        let is_elsewhere =
            project.board_branch().is_none() && repository.current_branch().as_deref() != Some(branch);
        if holds_board && is_elsewhere {
            return Ok(Some(phrase!(
                "the checkout is not on it, and so shows another copy of the board",
                "当前检出不在此分支上，显示的是任务板的另一份副本"
            )));
        }
        let incoming = Incoming { branch, remote, tip: theirs, holds_board };
        let (mut renumbered, mut notices) = (Vec::new(), Vec::new());
        let mut join = || {
            write::join(project, &incoming, &mut |board| {
                if let Some(board) = board {
                    renumbered.clone_from(&board.renumbered.0);
                }
                if holds_board {
                    notices = sharing::take_in_locked(project)?.notices;
                }
                Ok(())
            })
        };
        let joined = match join()? {
            Joined::Busy(tasks) if project.journal().supervision().is_some() => {
                // The supervisor ends its runs on these tasks, and starts none while the orders are held.
                let take_over = |task| supervisor::give(project, &Order::TakeOver(task)).or_log("end a run");
                let _orders: Vec<_> = tasks.into_iter().map(take_over).collect();
                join()?
            }
            joined => joined,
        };
        worktree::move_renumbered(project)?;
        self.report.renumbered.extend(renumbered);
        self.report.news.extend(notices);
        match joined {
            Joined::Done(count) => self.report.received += count,
            Joined::Held(why) => return Ok(Some(why)),
            Joined::Busy(tasks) => {
                return Ok(Some(phrase!(
                    "{} has to be renumbered, since another clone has used that ID. Sync again once the command that is at work on it has ended",
                    "另一个克隆已使用 {} 这个编号，本地任务需要改号。请等正在处理它的命令结束后再同步",
                    listed(&tasks)
                )));
            }
        }
        if holds_board {
            sharing::restore_repeated_stops(project)?;
        }
        if agreed.as_ref() != Some(theirs) {
            repository.set_ref(&synced, theirs)?;
        }
        Ok(None)
    }

    fn send(&mut self, branch: &str, theirs: Option<&ObjectId>, holds_board: bool) -> Result<Step> {
        let (repository, name) = (&self.project.repository, format!("refs/heads/{branch}"));
        // The records are read first, so that none travels ahead of its commit.
        let log = holds_board.then(|| sharing::outgoing(self.project)).transpose()?.flatten();
        if log.is_some() {
            write::commit_all(self.project, false)?;
        }
        let ours = repository.resolve(&name).filter(|ours| Some(ours) != theirs);
        let count = ours.as_ref().map_or(Ok(0), |ours| repository.count_beyond(ours, theirs))?;
        if count > 0 && !holds_board && theirs.is_some() && self.snapshot.config.lands_by_pull_request() {
            let remote = &self.remote.name;
            self.report.remarks.push(phrase!(
                "{branch} has commits that {remote} lacks. They go along with the next task's pull request",
                "{branch} 有 {remote} 上没有的提交，它们会随下一个任务的拉取请求一起发出"
            ));
            return Ok(Step::Done);
        }
        let hook = self.hook_for(theirs, ours.as_ref())?;
        let branch_push = ours.iter().map(|ours| Push::forward(name.clone(), ours.clone()));
        let pushes: Vec<Push> = branch_push.chain(log.map(|(name, tip)| Push::forward(name, tip))).collect();
        let step = self.push(&pushes, hook);
        if let Some(ours) = ours.filter(|_| step == Step::Done) {
            self.report.sent += count;
            repository.set_ref(&format!("{SYNCED_REFS}/{branch}"), &ours)?;
        }
        Ok(step)
    }

    pub(super) fn push(&mut self, pushes: &[Push], hook: PushHook) -> Step {
        if pushes.is_empty() {
            return Step::Done;
        }
        match self.remote.push(pushes, hook) {
            Ok(Pushed::All) => Step::Done,
            Ok(Pushed::Outdated) => Step::Outdated,
            Err(error) => {
                self.report.note_failure(error);
                Step::Held
            }
        }
    }

    /// The pre-push hook often runs a project's tests, which a change to the board alone has no need of.
    fn hook_for(&self, theirs: Option<&ObjectId>, ours: Option<&ObjectId>) -> Result<PushHook> {
        let (Some(ours), repository) = (ours, &self.project.repository) else { return Ok(PushHook::Skip) };
        let changes = repository
            .changes_between(&theirs.cloned().map_or_else(|| repository.empty_tree(), Ok)?, ours)?;
        let has_code = changes.iter().flat_map(FileChange::paths).any(|path| self.snapshot.is_code(path));
        Ok(if has_code { PushHook::Run } else { PushHook::Skip })
    }

    /// Sets the stops that are new on a board which cannot be joined, since nothing may hold up a stop.
    fn obey_stops(&self, branch: &str, theirs: &ObjectId) -> Result<()> {
        let (repository, now) = (&self.project.repository, write::read_consistent(self.project)?);
        let mut past = PastBoards::new(self.project, &now)?;
        let mut stops_at = |commit: Option<ObjectId>| -> BTreeSet<Option<RoleName>> {
            let board = commit.and_then(|commit| past.at(&commit));
            board.iter().flat_map(|board| &board.stops).map(|stop| stop.role.clone()).collect()
        };
        let base = repository.merge_base(&format!("refs/heads/{branch}").into(), theirs);
        let new = &stops_at(Some(theirs.clone())) - &stops_at(base);
        for role in new.difference(&now.stops()) {
            let receipt = runtime::stop(self.project, Some(&RoleName::pm()), role.as_ref())?;
            write::commit(self.project, &receipt);
        }
        Ok(())
    }
}
