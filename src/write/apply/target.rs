//! Moves the target branch, in turn with the commits to the board.

use super::board_branch::clear_target;
use super::own_commit::list_own_commit;
use crate::logging::LogFailure;
use std::fs::File;
use std::path::Path;

use super::LOCK_TIMEOUT;
use super::waiting::{SLOW_HOOK_FACTOR, commit_timeout};
use crate::board::Task;
use crate::error::{Error, Result};
use crate::git::{Advance, Deadline, ObjectId, Repository, Transplant};
use crate::history;
use crate::phrase::{Phrase, listed, phrase};
use crate::project::{Project, Snapshot, commit_prefix};
use crate::rules::Action;
use crate::store::{self, Lock, Purpose, StoreFile, StoreFolder, TargetCommit};
use crate::write::plan::Plan;
use crate::write::{commit_all_by, read_consistent};

/// Moving the target is given up after this many commits by hand have got in first.
const RACES: usize = 20;
const FILES_NAMED: usize = 8;

pub enum Published {
    At(TargetCommit),
    /// Code has changed on the target since the change was made.
    Outdated,
    Held(Phrase),
    /// The target has moved, but some files of its checkout are still the old ones.
    Unfinished(Error),
}

/// A change that is ready for the target.
pub struct Candidate<'a> {
    pub task: &'a Task,
    pub purpose: Purpose,
    pub change: Transplant,
}

/// Returns the message of the commit that merges a task or rolls it back.
pub fn landing_message(
    project: &Project,
    task: &Task,
    purpose: &Purpose,
    role: &str,
    commits: &[ObjectId],
) -> String {
    let (action, body) = match purpose {
        Purpose::Merge => (Action::Merge, None),
        Purpose::Rollback(reason) => (Action::Rollback, reason.clone()),
    };
    let commits = commits.iter().map(ObjectId::to_string).collect();
    let plan = Plan { action, task: Some(task.clone()), body, commits, ..Plan::default() };
    commit_prefix(&project.repository).apply(&plan.message(role))
}

/// Returns why the change from `base` to `result` could not be put on the target now.
pub fn obstacle_to(
    project: &Project,
    target: &str,
    base: &ObjectId,
    result: &ObjectId,
) -> Result<Option<Phrase>> {
    obstacle_to_advance(project, &advance_of(project, target, base, result)?)
}

/// Commits the changes in turn on top of the target as it is now, and moves the target once, to the last.
/// `confirm` can still refuse, and is called while no decision can be written. The caller holds the merge lock.
pub fn publish(
    project: &Project,
    target: &str,
    candidates: &[&Candidate],
    confirm: &dyn Fn(&Snapshot) -> Result<()>,
) -> Result<Published> {
    let Some((last, before_last)) = candidates.split_last() else { return Ok(Published::Outdated) };
    let (base, scratch) = (&candidates[0].change.base, project.store.create(StoreFolder::Merge)?);
    // An approval goes into the history before its merge.
    commit_all_by(project, &Deadline::after(commit_timeout())).or_log("commit the board before a merge");
    let committing = take_lock(project, Lock::Commit)?;
    finish_advance(project, &Deadline::after(commit_timeout()))?;
    if project.repository.current_branch().as_deref() == Some(target) {
        clear_target(project, &Deadline::after(commit_timeout())).or_log("take the board off the target");
    }
    for _ in 0..RACES {
        let _open = project.repository.keep_open();
        let snapshot = project.read_unlocked()?.with_accepted_config()?;
        let (name, tip) = history::target_branch(project, &snapshot)?;
        if name != target || !history::is_same_code(project, &snapshot, base, &tip)? {
            return Ok(Published::Outdated);
        }
        let mut commit = tip.clone();
        let mut earlier = Vec::new();
        for candidate in before_last {
            commit = commit_onto(project, &candidate.change, &commit, &scratch)?;
            earlier.push((candidate.task.id.clone(), commit.clone()));
        }
        let commit = commit_onto(project, &last.change, &commit, &scratch)?;
        let writing = take_lock(project, Lock::Write)?;
        confirm(&project.read_unlocked()?.with_accepted_config()?)?;
        let advance = advance_of(project, &name, &tip, &commit)?;
        if let Some(why) = obstacle_to_advance(project, &advance)? {
            return Ok(Published::Held(why));
        }
        let target_commit =
            TargetCommit { task: last.task.id.clone(), commit, purpose: last.purpose.clone(), earlier };
        store::save(&project.store.file(StoreFile::TargetCommit), &target_commit)?;
        let subject = last.change.message.lines().next().unwrap_or_default();
        match advance.make(&project.repository, &scratch, subject, &Deadline::after(commit_timeout())) {
            Ok(()) => {
                drop((writing, committing));
                if let Some(Ok(checkout)) = advance.checkout.as_deref().map(Repository::of_checkout) {
                    last.change.run_post_hook(
                        &checkout,
                        &scratch,
                        &Deadline::after(commit_timeout() * SLOW_HOOK_FACTOR),
                    );
                }
                return Ok(Published::At(target_commit));
            }
            Err(error) if advance.has_happened(&project.repository) => {
                return Ok(Published::Unfinished(error));
            }
            Err(_) if history::target_branch(project, &snapshot)?.1 != tip => {}
            Err(error) => {
                error.log("moving the target");
                return Ok(Published::Held(error.cause.clone()));
            }
        }
    }
    Ok(Published::Held(phrase!("{} keeps moving", "{} 不断有新的提交", target)))
}

/// Commits the change on top of its own base, with hooks and signing, and moves no branch.
pub fn commit_aside(project: &Project, change: &Transplant) -> Result<ObjectId> {
    let (scratch, _committing) =
        (project.store.create(StoreFolder::Merge)?, take_lock(project, Lock::Commit)?);
    commit_onto(project, change, &change.base, &scratch)
}

fn commit_onto(project: &Project, change: &Transplant, onto: &ObjectId, scratch: &Path) -> Result<ObjectId> {
    let deadline = Deadline::after(commit_timeout() * SLOW_HOOK_FACTOR);
    let commit = change.commit(&project.repository, onto, scratch, &deadline)?;
    list_own_commit(project, &commit);
    Ok(commit)
}

/// Repairs the checkout after a kill, and returns the commit that reached the target without the board
/// recording it. The caller holds the merge lock.
pub fn unrecorded_target_commit(project: &Project) -> Result<Option<TargetCommit>> {
    if !project.store.file(StoreFile::TargetCommit).exists() {
        return Ok(None);
    }
    let committing = take_lock(project, Lock::Commit)?;
    finish_advance(project, &Deadline::after(commit_timeout()))?;
    drop(committing);
    let tip = history::target_of(project, &read_consistent(project)?.with_accepted_config()?)?.tip;
    let target_commit = store::load::<TargetCommit>(&project.store.file(StoreFile::TargetCommit))
        .or_log("read the note of the last merge");
    Ok(target_commit.filter(|target_commit| {
        tip.is_some_and(|tip| project.repository.contains(&tip, &target_commit.commit))
    }))
}

pub fn forget_target_commit(project: &Project) {
    store::discard(&project.store.file(StoreFile::TargetCommit));
}

/// The caller holds the commit lock. Until this has run, `git commit -a` could take a merge back unnoticed.
pub fn finish_advance(project: &Project, deadline: &Deadline) -> Result<()> {
    Advance::finish_interrupted(&project.repository, &project.store.subfolder(StoreFolder::Merge), deadline)
}

pub(super) fn advance_of(project: &Project, branch: &str, from: &ObjectId, to: &ObjectId) -> Result<Advance> {
    let checkout = project.repository.checkout_of(branch)?;
    Ok(Advance { branch: branch.to_owned(), from: from.clone(), to: to.clone(), checkout })
}

pub(super) fn obstacle_to_advance(project: &Project, advance: &Advance) -> Result<Option<Phrase>> {
    let checkout = advance.checkout.as_deref().map(Repository::of_checkout).transpose()?;
    // During a rebase, the branch counts as checked out nowhere.
    let mut involved = checkout.iter().chain([&project.repository]);
    if let Some(busy) = involved.find_map(|checkout| checkout.check_no_operation().err()) {
        return Ok(Some(busy.cause.clone()));
    }
    let mut files = advance.obstacles()?;
    // The advance leaves these as they are, since they are not what the target had.
    if let Some(board) = project.store.board_branch() {
        files.retain(|file| !board.scope.holds(file));
    }
    let more = if files.len() > FILES_NAMED { ", …" } else { "" };
    let named = listed(files.iter().take(FILES_NAMED)) + more;
    Ok((!files.is_empty()).then(|| {
        phrase!(
            "uncommitted changes to {named} are in the way; commit, stash or move them",
            "{named} 有未提交的改动，会被覆盖；请先提交、暂存（stash）或移走"
        )
    }))
}

pub fn take_lock(project: &Project, lock: Lock) -> Result<File> {
    project.store.lock(lock, LOCK_TIMEOUT)?.ok_or_else(|| {
        Error::failed(phrase!(
            "another helmroom has been writing for a minute",
            "另一个 helmroom 已持续写入一分钟"
        ))
    })
}
