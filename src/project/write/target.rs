//! Moves the target branch, in turn with the commits to the board.

use std::fs::{self, File};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::deliver::{ASKED_FOR, patience};
use super::{Action, LOCK_PATIENCE, Plan};
use crate::board::{Task, TaskId};
use crate::error::{Error, Result};
use crate::git::{Advance, Deadline, FileChange, ObjectId, Repository, Transplant};
use crate::phrase::{Phrase, listed, phrase};
use crate::project::store::{self, Lock};
use crate::project::{Project, Snapshot};
use crate::rules::CONFIG_FILE;

const FOLDER: &str = "merge";
/// How often a commit by hand may slip in before the move is given up.
const RACES: usize = 20;
const FILES_NAMED: usize = 8;

/// A commit that is about to be on the target, noted so that the board can catch up after a kill.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Arrival {
    pub task: TaskId,
    pub commit: ObjectId,
    pub purpose: Purpose,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Merge,
    /// With the PM's reason.
    Rollback(Option<String>),
}

pub enum Published {
    At(Arrival),
    /// Code has changed on the target since the change was made.
    Outdated,
    Held(Phrase),
}

/// A change that is ready for the target.
pub struct Candidate<'a> {
    pub task: &'a Task,
    pub purpose: Purpose,
    pub target: &'a str,
    pub change: Transplant,
}

/// The message of the commit that merges a task or rolls it back.
pub fn landing_message(task: &Task, purpose: &Purpose, role: &str, commits: &[ObjectId]) -> String {
    let (action, body) = match purpose {
        Purpose::Merge => (Action::Merge, None),
        Purpose::Rollback(reason) => (Action::Rollback, reason.clone()),
    };
    let commits = commits.iter().map(ObjectId::to_string).collect();
    Plan { action, task: Some(task.clone()), body, commits, ..Plan::default() }.message(role)
}

impl Project {
    /// The target's name and tip, where it is a branch that can be moved.
    pub fn target_branch(&self, snapshot: &Snapshot) -> Result<(String, ObjectId)> {
        let name = self.target(snapshot)?.name;
        let places = ["heads", "remotes/origin"].iter().filter(|_| name != "HEAD");
        match places.into_iter().find_map(|place| self.repository.resolve(&format!("refs/{place}/{name}"))) {
            Some(tip) => Ok((name, tip)),
            None => Err(self.repository.check_no_operation().err().unwrap_or_else(|| {
                Error::failed(phrase!("{name} is no branch to merge into", "{name} 不是可供合并的分支")).hint(
                    phrase!(
                        "Switch to a branch, or name one as `target:` in {CONFIG_FILE}.",
                        "请切换到某个分支，或在 {CONFIG_FILE} 的 `target:` 中指定。"
                    ),
                )
            })),
        }
    }

    /// Why the candidate could not be put on the target now.
    pub fn hindrance(&self, candidate: &Candidate) -> Result<Option<Phrase>> {
        let Transplant { base, result, .. } = &candidate.change;
        self.hindrance_to(&self.advance(candidate.target, base, result)?)
    }

    /// Commits the change on top of the target as it is now. `confirm` has the last word, while no
    /// decision can be written. The caller holds the merge turn.
    pub fn publish(
        &self,
        candidate: &Candidate,
        confirm: &dyn Fn(&Snapshot) -> Result<()>,
    ) -> Result<Published> {
        let (change, scratch) = (&candidate.change, self.store.subfolder(FOLDER)?);
        // An approval goes into the history before its merge.
        let _ = self.send_all(&Deadline::after(patience()));
        let committing = self.wait_for(Lock::Commit)?;
        self.finish_advance(&Deadline::after(patience()))?;
        for _ in 0..RACES {
            let snapshot = self.snapshot()?.in_force();
            let (name, tip) = self.target_branch(&snapshot)?;
            if name != candidate.target || !self.is_same_code(&snapshot, &change.base, &tip)? {
                return Ok(Published::Outdated);
            }
            let commit =
                change.commit(&self.repository, &tip, &scratch, &Deadline::after(patience() * ASKED_FOR))?;
            let writing = self.wait_for(Lock::Write)?;
            confirm(&self.snapshot()?.in_force())?;
            let advance = self.advance(&name, &tip, &commit)?;
            if let Some(why) = self.hindrance_to(&advance)? {
                return Ok(Published::Held(why));
            }
            let arrival =
                Arrival { task: candidate.task.id.clone(), commit, purpose: candidate.purpose.clone() };
            store::save(&self.arrival_file(), &arrival)?;
            let subject = change.message.lines().next().unwrap_or_default();
            match advance.make(&self.repository, &scratch, subject, &Deadline::after(patience())) {
                Ok(()) => {
                    drop((writing, committing));
                    if let Some(Ok(checkout)) = advance.checkout.as_deref().map(Repository::containing) {
                        change.announce(&checkout, &Deadline::after(patience() * ASKED_FOR));
                    }
                    return Ok(Published::At(arrival));
                }
                Err(_) if self.target_branch(&snapshot)?.1 != tip => {}
                Err(error) => return Ok(Published::Held(error.cause.clone())),
            }
        }
        Ok(Published::Held(phrase!("{} keeps moving", "{} 不断有新的提交", candidate.target)))
    }

    /// Puts the checkout right after a kill, and returns what reached the target without the board
    /// having been told. The caller holds the merge turn.
    pub fn unsettled_arrival(&self) -> Result<Option<Arrival>> {
        if !self.arrival_file().exists() {
            return Ok(None);
        }
        let committing = self.wait_for(Lock::Commit)?;
        self.finish_advance(&Deadline::after(patience()))?;
        drop(committing);
        let tip = self.target(&self.look()?.in_force())?.tip;
        let arrival = store::load::<Arrival>(&self.arrival_file()).ok();
        Ok(arrival.filter(|arrival| tip.is_some_and(|tip| self.repository.contains(&tip, &arrival.commit))))
    }

    pub fn forget_arrival(&self) {
        let _ = fs::remove_file(self.arrival_file());
    }

    /// Under the commit lock. Until this has run, `git commit -a` could take a merge back unnoticed.
    pub(super) fn finish_advance(&self, deadline: &Deadline) -> Result<()> {
        Advance::finish_interrupted(&self.repository, &self.store.folder().join(FOLDER), deadline)
    }

    /// Whether `now` is `then` with nothing more than changes to the board.
    pub fn is_same_code(&self, snapshot: &Snapshot, then: &ObjectId, now: &ObjectId) -> Result<bool> {
        let changes = self.repository.changes_between(then, now)?;
        Ok(self.repository.contains(now, then)
            && changes.iter().flat_map(FileChange::paths).all(|path| snapshot.is_board_file(path)))
    }

    fn advance(&self, branch: &str, from: &ObjectId, to: &ObjectId) -> Result<Advance> {
        let is_here = self.repository.current_branch().as_deref() == Some(branch) && !self.repository.is_bare;
        let elsewhere = self.repository.branches()?.into_iter().find(|known| known.name == branch);
        let elsewhere = elsewhere.and_then(|known| known.worktree).filter(|path| path.join(".git").exists());
        let checkout = is_here.then(|| self.repository.root.clone()).or(elsewhere);
        Ok(Advance { branch: branch.to_owned(), from: from.clone(), to: to.clone(), checkout })
    }

    fn hindrance_to(&self, advance: &Advance) -> Result<Option<Phrase>> {
        let checkout = advance.checkout.as_deref().map(Repository::containing).transpose()?;
        // During a rebase, the branch counts as checked out nowhere.
        let mut involved = checkout.iter().chain([&self.repository]);
        if let Some(busy) = involved.find_map(|checkout| checkout.check_no_operation().err()) {
            return Ok(Some(busy.cause.clone()));
        }
        let files = advance.obstacles()?;
        let more = if files.len() > FILES_NAMED { ", …" } else { "" };
        let named = listed(files.iter().take(FILES_NAMED)) + more;
        Ok((!files.is_empty()).then(|| {
            phrase!(
                "uncommitted changes to {named} are in the way; commit, stash or move them",
                "{named} 有未提交的改动，会被覆盖；请先提交、暂存（stash）或移走"
            )
        }))
    }

    pub(super) fn wait_for(&self, lock: Lock) -> Result<File> {
        self.store.lock(lock, LOCK_PATIENCE)?.ok_or_else(|| {
            Error::failed(phrase!(
                "another helmroom has been writing for a minute",
                "另一个 helmroom 已持续写入一分钟"
            ))
        })
    }

    fn arrival_file(&self) -> PathBuf {
        self.store.folder().join(FOLDER).join("arrival.json")
    }
}
