//! Exchanges the branches that hold tasks' work. Only a commit that this clone has seen is ever replaced.

use std::collections::BTreeMap;

use super::branch::{SYNCED_REFS, Step};
use super::{Exchange, remote_of};
use crate::board::{State, Task};
use crate::error::{Error, Result};
use crate::evidence::{self, WarningKind};
use crate::git::{Branch, ObjectId, Push, PushHook, Pushed, Repository};
use crate::history::{self, Origin, Work};
use crate::logging::LogFailure;
use crate::phrase::{Phrase, phrase};
use crate::project::{AcceptedSnapshot, Project, Snapshot};
use crate::runtime::worktree;
use crate::write;

/// Below this ref is each branch that this clone has pushed. Only those are its own to rewrite or delete.
const PUSHED_REFS: &str = "refs/helmroom/pushed";

/// One task branch, here and on the remote.
struct Sides<'a> {
    name: &'a str,
    ours: &'a ObjectId,
    theirs: Option<&'a ObjectId>,
    /// Both sides had this commit after the last exchange.
    agreed: Option<&'a ObjectId>,
    is_own: bool,
}

enum Direction {
    None,
    Push(Push),
    Follow,
    Diverged,
}

impl Sides<'_> {
    fn direction(&self, repository: &Repository) -> Direction {
        let push = |replaces: Option<&ObjectId>| {
            let (to, commit) = (format!("refs/heads/{}", self.name), Some(self.ours.clone()));
            Direction::Push(Push { to, commit, replaces: replaces.cloned() })
        };
        let is_unchanged_here = self.agreed == Some(self.ours);
        match self.theirs {
            // Someone has deleted it on purpose.
            None if is_unchanged_here => Direction::None,
            None => push(None),
            Some(theirs) if theirs == self.ours => Direction::None,
            Some(_) if is_unchanged_here => Direction::Follow,
            Some(theirs) if repository.contains(self.ours, theirs) => push(None),
            Some(theirs) if self.agreed == Some(theirs) && self.is_own => push(Some(theirs)),
            Some(theirs) if repository.contains(theirs, self.ours) => Direction::Follow,
            Some(_) => Direction::Diverged,
        }
    }
}

/// What is known of every task branch, read once for each sync.
struct Tips {
    local: Vec<Branch>,
    remote: BTreeMap<String, ObjectId>,
    agreed: BTreeMap<String, ObjectId>,
    pushed: BTreeMap<String, ObjectId>,
}

impl Tips {
    fn read(exchange: &Exchange) -> Result<Self> {
        let repository = &exchange.project.repository;
        Ok(Self {
            local: repository.branches()?.into_iter().filter(|branch| !branch.is_remote).collect(),
            remote: exchange.remote.branches()?,
            agreed: repository.refs_below(SYNCED_REFS)?,
            pushed: repository.refs_below(PUSHED_REFS)?,
        })
    }

    fn sides<'a>(&'a self, branch: &'a Branch) -> Sides<'a> {
        let name = &branch.name;
        let (theirs, agreed) = (self.remote.get(name), self.agreed.get(name));
        let is_own = self.pushed.contains_key(name) || worktree::is_usual_task_branch(name);
        Sides { name, ours: &branch.tip, theirs, agreed, is_own }
    }
}

impl Exchange<'_> {
    pub(super) fn exchange_task_branches(&mut self) -> Result<Step> {
        let (now, tips) = (write::read_consistent(self.project)?.for_launching()?, Tips::read(self)?);
        let target = history::target_of(self.project, &now)?.name;
        let mut step = Step::Done;
        for task in now.board.tasks.iter().filter(|task| !task.state.is_closed()) {
            for branch in history::branches_of(&now, task, &tips.local).filter(|branch| branch.name != target)
            {
                if self.exchange_task_branch(&now, task, branch, &tips.sides(branch))? == Step::Outdated {
                    step = Step::Outdated;
                }
                if self.report.offline.is_some() {
                    return Ok(Step::Held);
                }
            }
        }
        // A run here starts such a branch from the remote's copy, and may then start it over.
        let is_only_there = |name: &str| tips.local.iter().all(|branch| branch.name != name);
        for (name, tip) in &tips.remote {
            if worktree::is_usual_task_branch(name)
                && is_only_there(name)
                && tips.agreed.get(name) != Some(tip)
            {
                self.project.repository.set_ref(&format!("{SYNCED_REFS}/{name}"), tip)?;
                self.report.updated_branches.push(name.clone());
            }
        }
        self.delete_merged_branches(&now, &tips)?;
        Ok(step)
    }

    fn exchange_task_branch(
        &mut self,
        now: &AcceptedSnapshot,
        task: &Task,
        branch: &Branch,
        sides: &Sides,
    ) -> Result<Step> {
        let (project, name, remote) = (self.project, sides.name, self.remote.name.clone());
        let agree = |tip| project.repository.set_ref(&format!("{SYNCED_REFS}/{name}"), tip);
        match (sides.direction(&project.repository), sides.theirs) {
            (Direction::Push(push), _) => {
                let work = history::work_of(project, now, task)?;
                // Any other branch that names the task may be the PM's private one.
                if !matches!(&work.origin, Origin::Branch { name: its, .. } if its == name) {
                    return Ok(Step::Done);
                }
                if let Some(why) = reason_to_keep_back(project, now, task, &work)? {
                    self.report.remarks.push(why);
                    return Ok(Step::Done);
                }
                keep_replaced(&project.repository, &push)?;
                let step = self.push(&[push], PushHook::Run);
                if step == Step::Done {
                    note_pushed(&project.repository, name, sides.ours)?;
                    self.report.pushed_branches.push(name.to_owned());
                }
                return Ok(step);
            }
            (Direction::Follow, Some(theirs)) => match worktree::follow_branch(project, now, branch, theirs)?
            {
                Some(Phrase { english, chinese }) => self.report.remarks.push(phrase!(
                    "{name} has newer commits on {remote}, and stays as it is: {english}",
                    "{name} 在 {remote} 上有更新的提交，本地暂不跟进：{chinese}"
                )),
                None => {
                    agree(theirs)?;
                    self.report.updated_branches.push(name.to_owned());
                }
            },
            (Direction::Diverged, _) => self.report.problems.push(diverged(name, &remote)),
            (_, Some(theirs)) if sides.agreed != Some(theirs) => agree(theirs)?,
            _ => {}
        }
        Ok(Step::Done)
    }

    /// Deletes on the remote what this clone pushed for a task that is now done with exactly that work.
    fn delete_merged_branches(&mut self, now: &Snapshot, tips: &Tips) -> Result<()> {
        let repository = &self.project.repository;
        for (name, tip) in &tips.pushed {
            let approved_tip =
                |task: &Task| history::approved_commits(now, task).and_then(|mut all| all.pop());
            let mut done = now.board.tasks.iter().filter(|task| now.is_done(task));
            let target = || self.remote.branch(&history::target_of(self.project, now).ok()?.name);
            // A merge commit keeps the work on the remote. After a squash, the branch is its only copy there.
            if !done.any(|task| approved_tip(task).as_ref() == Some(tip))
                || !target().is_some_and(|target| repository.contains(&target, tip))
            {
                continue;
            }
            if tips.remote.get(name) == Some(tip) {
                let push =
                    Push { to: format!("refs/heads/{name}"), commit: None, replaces: Some(tip.clone()) };
                // A remote that forbids deleting is left with a branch, which harms nothing.
                self.remote
                    .push(&[push], PushHook::Skip)
                    .map_err(Error::from)
                    .or_log("delete a merged branch on the remote");
            }
            repository.delete_ref(&format!("{PUSHED_REFS}/{name}"))?;
        }
        Ok(())
    }
}

/// Puts the branch of a task's work on the remote now. The caller has fetched.
pub fn push_task_branch(
    project: &Project,
    snapshot: &AcceptedSnapshot,
    task: &Task,
    work: &Work,
) -> Result<()> {
    let Origin::Branch { name, tip, .. } = &work.origin else { return Ok(()) };
    let (repository, remote) = (&project.repository, remote_of(project, snapshot)?);
    // The work is on a remote's branch already.
    if repository.resolve(&format!("refs/heads/{name}")).is_none() {
        return Ok(());
    }
    let (theirs, agreed) = (remote.branch(name), repository.resolve(&format!("{SYNCED_REFS}/{name}")));
    let is_own = is_own(repository, name);
    let agreed = agreed.as_ref().filter(|_| theirs.is_some());
    let sides = Sides { name, ours: tip, theirs: theirs.as_ref(), agreed, is_own };
    let push = match sides.direction(repository) {
        Direction::None => return Ok(()),
        Direction::Push(push) => push,
        Direction::Follow | Direction::Diverged => return Err(Error::failed(diverged(name, &remote.name))),
    };
    if let Some(why) = reason_to_keep_back(project, snapshot, task, work)? {
        return Err(Error::refused(why));
    }
    keep_replaced(repository, &push)?;
    match remote.push(&[push], PushHook::Run)? {
        Pushed::All => note_pushed(repository, name, tip),
        Pushed::Outdated => Err(Error::failed(diverged(name, &remote.name))),
    }
}

fn is_own(repository: &Repository, branch: &str) -> bool {
    repository.resolve(&format!("{PUSHED_REFS}/{branch}")).is_some() || worktree::is_usual_task_branch(branch)
}

/// Refuses a branch that someone else has put on the remote.
pub fn check_may_rewrite(repository: &Repository, branch: &str, target: &str) -> Result<()> {
    if is_own(repository, branch) {
        return Ok(());
    }
    Err(Error::failed(phrase!(
        "{branch} has to be rewritten, and is someone else's; put the task's change alone on top of {target} there",
        "{branch} 需要改写，但它是别人的分支；请在该分支上把任务的改动单独放到 {target} 之上"
    )))
}

fn keep_replaced(repository: &Repository, push: &Push) -> Result<()> {
    repository.keep_commits(worktree::SAVED, push.replaces.as_slice())
}

fn note_pushed(repository: &Repository, name: &str, tip: &ObjectId) -> Result<()> {
    [SYNCED_REFS, PUSHED_REFS]
        .iter()
        .try_for_each(|folder| repository.set_ref(&format!("{folder}/{name}"), tip))
}

fn diverged(name: &str, remote: &str) -> Phrase {
    phrase!(
        "{name} has other commits on {remote} than here. Merge {remote}/{name} into it, or delete the one that you do not want",
        "{name} 在 {remote} 上和本地各有不同的提交。请把 {remote}/{name} 合并进来，或删除不需要的那一个"
    )
}

/// A push cannot be taken back, and it can start the forge's CI with the branch's own recipe.
fn reason_to_keep_back(
    project: &Project,
    snapshot: &Snapshot,
    task: &Task,
    work: &Work,
) -> Result<Option<Phrase>> {
    if task.state == State::Approved
        && snapshot.is_verified(task)
        && history::is_as_approved(project, snapshot, task, work)?
        && snapshot.stands_on(task).all(|below| below.state == State::Approved && snapshot.is_verified(below))
    {
        return Ok(None);
    }
    let below = history::work_below(project, snapshot, work)?;
    for work in [work].into_iter().chain(&below) {
        let inspection = evidence::inspect(project, snapshot, &snapshot.config, task, work)?;
        let kinds = [WarningKind::Secret, WarningKind::HookOrCi, WarningKind::LargeFile];
        if let Some(warning) = inspection.warnings.iter().find(|warning| kinds.contains(&warning.kind)) {
            let (id, Phrase { english, chinese }) = (&task.id, &warning.message);
            return Ok(Some(phrase!(
                "{id} is not pushed before you approve it: {english}",
                "{id} 在你通过之前不会推送：{chinese}"
            )));
        }
    }
    Ok(None)
}
