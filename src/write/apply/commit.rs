//! Commits the changes that are in the files, one commit each and in the order they were made.

use super::board_branch::{hide_tracked_copies, note_files_commit, settle_move};
use super::own_commit::list_own_commit;
use crate::logging::LogFailure;
use crate::rules::Action;
use crate::store::Stage;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use super::recovery::{read_or_set_aside, redo_discarded_writes};
use super::target::{finish_advance, take_lock};
use crate::board::{FilePatch, Patch, RepoPath, Tree};
use crate::error::{Error, Result};
use crate::git::{Commit, Committer, Content, Deadline, LogQuery, ObjectId, Objects, Trailer};
use crate::phrase::{listed, phrase};
use crate::project::{Project, commit_prefix};
use crate::store::{Lock, PendingCommit, StoreFolder};
use crate::write::{Plan, Receipt};

#[derive(Clone, Debug)]
pub enum CommitOutcome {
    Committed(ObjectId),
    /// Nothing changed that git tracks.
    NothingToCommit,
    /// The change is in the files, and is committed with the next one if not sooner.
    Waiting(Error),
}

const OUTSIDE_EDITS: &str = "outside-edits";

/// Commits all that is waiting, up to and including this receipt's change.
pub fn commit_by(project: &Project, receipt: &Receipt, deadline: &Deadline) -> CommitOutcome {
    let is_waiting = || receipt.id.as_ref().is_some_and(|id| project.store.outbox().waiting().contains(id));
    commit_outcome(project, receipt, commit_while(project, deadline, is_waiting))
}

/// Returns what has become of the receipt's change, after an attempt to commit it.
pub fn commit_outcome(project: &Project, receipt: &Receipt, attempt: Result<()>) -> CommitOutcome {
    let Some(id) = &receipt.id else { return CommitOutcome::NothingToCommit };
    let outbox = project.store.outbox();
    match attempt {
        Err(error) if outbox.waiting().contains(id) => {
            error.log("a commit");
            CommitOutcome::Waiting(error)
        }
        committed => {
            committed.or_log("tidy up after a commit");
            outbox.commit_of(id).map_or(CommitOutcome::NothingToCommit, CommitOutcome::Committed)
        }
    }
}

pub fn commit_all_by(project: &Project, deadline: &Deadline) -> Result<()> {
    commit_while(project, deadline, || !project.store.outbox().waiting().is_empty())
}

/// Leaves a process behind that commits what is waiting once git allows it.
pub fn commit_in_background(project: &Project) {
    let start = |program| {
        let mut command = Command::new(program);
        command.args(["commit", "--wait"]).current_dir(&project.repository.root).process_group(0);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
    };
    if let Some(mut child) = crate::own_program::path().and_then(start).or_log("start `helmroom commit`") {
        std::thread::spawn(move || child.wait());
    }
}

/// Tells whether a commit would have to wait for another git command, or for a merge or rebase to end.
pub fn is_git_busy(project: &Project) -> bool {
    project.repository.check_unlocked().is_err() || project.repository.operation_in_progress().is_some()
}

/// Takes a commit like a decision's through the hooks and signing, and moves no branch.
pub fn rehearse_commit(project: &Project, deadline: &Deadline) -> Result<()> {
    let (_lock, scratch) = (take_lock(project, Lock::Commit)?, project.store.create(StoreFolder::Commit)?);
    let plan =
        Plan { action: Action::Approve, object: Some("T0: A rehearsal".to_owned()), ..Plan::default() };
    let message = commit_prefix(&project.repository).apply(&plan.message("pm"));
    Committer::new(&project.repository, &[], project.runs_commit_hooks(), &scratch, deadline)?
        .rehearse(&message)
}

fn commit_while(project: &Project, deadline: &Deadline, is_wanted: impl Fn() -> bool) -> Result<()> {
    let outbox = project.store.outbox();
    while is_wanted() {
        let lock = project.store.lock(Lock::Commit, Duration::from_millis(10))?;
        if let (Some(_), Some(id)) = (&lock, outbox.waiting().first()) {
            finish_advance(project, deadline)?;
            settle_move(project, deadline)?;
            let Some(pending) = read_or_set_aside(project, id, Stage::Waiting)? else { continue };
            if !pending.is_for(Action::Stop) {
                project.check_team_board_is_here()?;
            }
            if pending.is_amid_operation {
                project.repository.check_no_operation()?;
                let _lock = take_lock(project, Lock::Write)?;
                redo_discarded_writes(project)?;
            }
            outbox.mark_sent(id, pending.by_pm, commit_one(project, &pending, deadline)?.as_ref())?;
        } else if deadline.has_passed() {
            return Err(Error::failed(phrase!("an earlier commit is still running", "上一个提交尚未结束")));
        }
    }
    Ok(())
}

/// Says which branch gets a commit.
#[derive(Clone, Copy)]
pub(super) enum Destination<'a> {
    Checkout,
    Board(&'a str),
}

impl<'a> Destination<'a> {
    fn scratch(self, project: &Project) -> Result<PathBuf> {
        let is_elsewhere = self.other_branch(project).is_some();
        project.store.create(if is_elsewhere { StoreFolder::Merge } else { StoreFolder::Commit })
    }

    fn other_branch(self, project: &Project) -> Option<&'a str> {
        let Self::Board(name) = self else { return None };
        Some(name).filter(|name| project.repository.current_branch().as_deref() != Some(name))
    }

    fn committer(
        self,
        project: &'a Project,
        files: &[RepoPath],
        scratch: &'a Path,
        deadline: &'a Deadline,
    ) -> Result<Committer<'a>> {
        let runs_hooks = || matches!(self, Self::Checkout) && project.runs_commit_hooks();
        match self.other_branch(project) {
            Some(name) => Committer::on_branch(&project.repository, name, files, scratch, deadline),
            None => Committer::new(&project.repository, files, runs_hooks(), scratch, deadline),
        }
    }

    /// Makes the notes that must be there before the branch moves to the commit.
    fn note(self, project: &Project, parent: Option<&ObjectId>, commit: &ObjectId) -> Result<()> {
        list_own_commit(project, commit);
        match self {
            Self::Checkout => Ok(()),
            Self::Board(_) => note_files_commit(project, parent, commit),
        }
    }
}

/// Commits texts that are no change in the outbox, unless there are none. The caller holds the commit lock.
pub(super) fn commit_contents(
    project: &Project,
    destination: Destination,
    contents: &[Content],
    message: &str,
    deadline: &Deadline,
) -> Result<Option<ObjectId>> {
    if contents.is_empty() {
        return Ok(None);
    }
    let files: Vec<RepoPath> = contents.iter().map(|content| content.file.clone()).collect();
    let (scratch, message) =
        (destination.scratch(project)?, commit_prefix(&project.repository).apply(message));
    let committer = destination.committer(project, &files, &scratch, deadline)?;
    let head = committer.head();
    let note = |commit: &ObjectId| destination.note(project, head.as_ref(), commit);
    let moved = || Error::failed(phrase!("another commit got in first", "另一个提交抢先了一步"));
    committer.commit(head.as_ref(), contents, &message, note)?.ok_or_else(moved).map(Some)
}

fn commit_one(project: &Project, pending: &PendingCommit, deadline: &Deadline) -> Result<Option<ObjectId>> {
    let checkout = project.checkout();
    let real = |file: &Option<RepoPath>| file.as_ref().map(|file| checkout.real_name(file));
    let mut patch = pending.patch.clone();
    for file in &mut patch {
        (file.from, file.to) = (real(&file.from), real(&file.to));
    }
    let Some(branch) = project.store.board_branch() else {
        return commit_patch(project, pending, patch, Destination::Checkout, deadline);
    };
    let (board, mut others): (Patch, Patch) =
        patch.into_iter().partition(|file| file.paths().any(|path| branch.scope.holds(path)));
    if !others.is_empty() {
        let head = project.repository.head().map(|head| project.tree_at(&head)).transpose()?;
        let is_committed =
            |new: &Content| head.iter().any(|head| head.read(&new.file) == Ok(new.text.clone()));
        others.retain(|file| !contents(file).iter().all(is_committed));
    }
    // The configuration and other files that are not the board's stay with the code.
    if !others.is_empty() && project.may_commit_to_checkout() {
        let commit = commit_patch(project, pending, others, Destination::Checkout, deadline)?;
        if board.is_empty() {
            return Ok(commit);
        }
    }
    let commit = commit_patch(project, pending, board, Destination::Board(&branch.name), deadline)?;
    hide_tracked_copies(project).or_log("hide the board's files from git");
    Ok(commit)
}

fn commit_patch(
    project: &Project,
    pending: &PendingCommit,
    mut patch: Patch,
    destination: Destination,
    deadline: &Deadline,
) -> Result<Option<ObjectId>> {
    let (tip, then) = match destination {
        Destination::Checkout => (project.repository.head(), &pending.head),
        Destination::Board(name) => (project.repository.branch_tip(name), &pending.board_head),
    };
    // A kill can fall between the commit and the note that it was made.
    let is_made =
        |commit: &ObjectId| tip.as_ref().is_some_and(|tip| project.repository.contains(tip, commit));
    if let Some(done) = project.store.outbox().attempt(&pending.id).filter(is_made) {
        project.repository.clear_abandoned_locks();
        return Ok(Some(done));
    }
    let files: Vec<RepoPath> = patch.iter().flat_map(FilePatch::paths).cloned().collect();
    let scratch = destination.scratch(project)?;
    let committer = destination.committer(project, &files, &scratch, deadline)?;
    let prefix = commit_prefix(&project.repository);
    if matches!(destination, Destination::Checkout) {
        let head = committer.head();
        for path in &files {
            if !committer.is_tracked(head.as_ref(), path)? && !project.repository.would_track(path) {
                patch.retain(|file| file.paths().all(|other| other != path));
            }
        }
    }
    if patch.is_empty() && !files.is_empty() {
        return Ok(None);
    }
    while !deadline.has_passed() {
        let head = committer.head();
        let mut outside = Vec::new();
        let mut ours = Vec::new();
        for file in &patch {
            let before = contents(&file.inverted());
            let mut is_based_on_head = true;
            for content in &before {
                is_based_on_head &= committer.is_committed(head.as_ref(), content)?;
            }
            match &head {
                _ if is_based_on_head => ours.extend(contents(file)),
                Some(head) if others_committed(project, file, pending, then.as_ref(), head)? => {
                    ours.extend(rebased_onto(project, file, head)?.iter().flat_map(contents));
                }
                _ => outside.extend(before),
            }
        }
        let list = |commit: &ObjectId| destination.note(project, head.as_ref(), commit);
        let note = |commit: &ObjectId| {
            list(commit).and_then(|()| project.store.outbox().note_attempt(&pending.id, commit))
        };
        if !outside.is_empty() {
            committer.commit(head.as_ref(), &outside, &prefix.apply(&outside_message(&outside)), list)?;
        } else if let Some(commit) =
            committer.commit(head.as_ref(), &ours, &prefix.apply(&pending.message), note)?
        {
            return Ok(Some(commit));
        }
    }
    Err(Error::failed(phrase!("git did not take the commit in time", "git 未能及时完成提交")))
}

/// Tells whether anyone else has committed the file since the change was written. The text that the change
/// started from is then out of date, and committing it would undo their work.
fn others_committed(
    project: &Project,
    file: &FilePatch,
    pending: &PendingCommit,
    then: Option<&ObjectId>,
    head: &ObjectId,
) -> Result<bool> {
    let range = match then {
        Some(then) if then == head => return Ok(false),
        Some(then) if !project.repository.contains(head, then) => return Ok(true),
        Some(then) => LogQuery::between(then, head),
        None => LogQuery::up_to(head),
    };
    let commits = project.repository.log(&LogQuery { paths: file.paths().cloned().collect(), ..range })?;
    // A decision that a pull or a rebase brought has our trailers too.
    let earlier = project.store.outbox().commits_before(&pending.id);
    let is_ours = |commit: &Commit| {
        earlier.contains(&commit.id) || commit.trailer(Trailer::Action) == Some(OUTSIDE_EDITS)
    };
    Ok(!commits.iter().all(is_ours))
}

/// Returns `None` where the other commit included our change, or replaced it.
fn rebased_onto(project: &Project, file: &FilePatch, head: &ObjectId) -> Result<Option<FilePatch>> {
    let objects = Objects::open(&project.repository)?;
    let text = |path: &Option<RepoPath>| -> Option<Arc<str>> {
        Some(str::from_utf8(&objects.file(head, path.as_ref()?, u64::MAX)?.bytes?).ok()?.into())
    };
    let is_in = text(&file.to).is_some_and(|now| file.from.is_none() || file.is_in(&now));
    let rebased = if file.from.is_none() {
        Some(file.clone())
    } else {
        text(&file.from).and_then(|now| file.rebased(now))
    };
    Ok(rebased.filter(|_| !is_in))
}

/// Returns what the files hold once the patch is applied.
fn contents(patch: &FilePatch) -> Vec<Content> {
    let text = |file: &RepoPath| (patch.to.as_ref() == Some(file)).then(|| patch.result().into());
    patch.paths().map(|file| Content { file: file.clone(), text: text(file) }).collect()
}

pub(super) fn outside_message(contents: &[Content]) -> String {
    let files = crate::printable::line(&listed(contents.iter().map(|content| &content.file))).into_owned();
    format!(
        "Record outside edits to {files}\n\n\
         Someone changed this by hand and had not committed it.\n\n\
         {}\n",
        Trailer::Action.line(OUTSIDE_EDITS)
    )
}
