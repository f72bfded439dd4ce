//! Puts right what a killed helmroom left half done, and what git discarded before its commit.

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use super::board_branch::{Occasion, restore_board};
use super::replace::{
    ReadOnlyFiles, Replaced, clear_new_texts, finish_replacing, has_begun_replacing, replace_files,
};
use super::target::finish_advance;
use super::waiting::commit_timeout;
use super::{ATTEMPTS, confirm, keeps_changing};
use crate::board::{FilePatch, Patch, RepoPath, Tree};
use crate::error::Result;
use crate::git::Deadline;
use crate::logging::LogFailure;
use crate::phrase::phrase;
use crate::project::{Project, Snapshot};
use crate::rules::Action;
use crate::rules::running::{Notice, RunFact};
use crate::store::{self, ChangeId, Record, Stage};
use crate::store::{Lock, PendingCommit};

/// Waits for nothing: a live helmroom that holds a lock does this itself.
pub fn recover(project: &Project) -> Result<()> {
    if project.repository.is_locked_by_helmroom()
        && let Some(_lock) = project.store.lock(Lock::Commit, Duration::ZERO)?
    {
        finish_advance(project, &Deadline::after(commit_timeout()))?;
        project.repository.clear_abandoned_locks();
    }
    if (!project.store.outbox().at(Stage::Intent).is_empty() || project.store.pending_renumbering().is_some())
        && let Some(_lock) = project.store.lock(Lock::Write, Duration::ZERO)?
    {
        finish_interrupted_writes(project)?;
    }
    Ok(())
}

/// Under the write lock. A write is completed if any of it reached the files, and else forgotten.
pub fn finish_interrupted_writes(project: &Project) -> Result<()> {
    super::renumber::finish(project)?;
    for id in project.store.outbox().at(Stage::Intent) {
        let Some(mut pending) = read_or_set_aside(project, &id, Stage::Intent)? else { continue };
        clear_new_texts(project, &pending.patch);
        if has_begun_replacing(project, &pending.patch) {
            finish_replacing(project, &pending.patch)?;
            let records = project.store.read_own_records()?;
            pending.record.take_if(|record| records.holds(record));
            confirm(project, &pending)?;
        } else {
            project.store.outbox().abandon(&pending.id);
        }
    }
    Ok(())
}

/// Returns `None` for a damaged entry, which is moved out of the way and reported to the PM. Any
/// other failure may pass, so the entry then stays where it is.
pub fn read_or_set_aside(project: &Project, id: &ChangeId, stage: Stage) -> Result<Option<PendingCommit>> {
    let outbox = project.store.outbox();
    let error = match outbox.read(id, stage) {
        Err(error) if store::is_damage(&error) => error,
        read => return read.map(Some),
    };
    error.log("reading the outbox");
    let kept = outbox.set_aside(id, stage)?.display().to_string();
    let text = phrase!(
        "A change got no commit of its own, since its record is damaged. Check the board. The record is kept as {kept}",
        "一项改动的记录已损坏，因此没有单独的提交。请核对任务板。该记录保留在 {kept}"
    );
    if let Some(board) = project.store.read_ledger()?.last_board() {
        let notice = RunFact::Notice(Notice::new(kept, text));
        project.store.append(&Record::observation(board, vec![notice.into()]))?;
    }
    Ok(None)
}

/// Under the write lock. `git rebase --abort` resets the files, with the changes that were made
/// in them meanwhile. This makes those again.
pub fn redo_discarded_writes(project: &Project) -> Result<()> {
    let outbox = project.store.outbox();
    // An entry that cannot be read is reported when its turn to be committed comes.
    let waiting = outbox.waiting().into_iter().filter_map(|id| outbox.pending(&id).ok());
    let mut waiting: Vec<PendingCommit> = waiting.skip_while(|pending| !pending.is_amid_operation).collect();
    if waiting.is_empty() || project.repository.operation_in_progress().is_some() {
        return Ok(());
    }
    // To resume again could lift a stop that was written by hand since.
    if let Some(last) = waiting.iter().rposition(|pending| pending.is_for(Action::Resume)) {
        let later = waiting.split_off(last + 1);
        waiting.retain(|pending| !pending.is_for(Action::Resume) && !pending.is_for(Action::Stop));
        waiting.extend(later);
    }
    for _ in 0..ATTEMPTS {
        if replace_files(project, &missing_edits(project, &waiting), ReadOnlyFiles::Refuse)? == Replaced::All
        {
            return Ok(());
        }
    }
    Err(keeps_changing())
}

fn missing_edits(project: &Project, waiting: &[PendingCommit]) -> Patch {
    let checkout = project.checkout();
    let mut texts: BTreeMap<&RepoPath, (Arc<str>, Arc<str>)> = BTreeMap::new();
    for edit in waiting.iter().flat_map(|pending| &pending.patch).filter(|edit| edit.from == edit.to) {
        let Some(file) = &edit.from else { continue };
        let Ok(Some(now)) = checkout.read(file) else { continue };
        let (_, text) = texts.entry(file).or_insert((now.clone(), now));
        if let Some(again) = edit.rebased(text.clone()).filter(|_| !edit.is_in(text)) {
            *text = again.result().into();
        }
    }
    let patches = texts.into_iter().map(|(file, (now, due))| FilePatch::between(file, Some(now), Some(&due)));
    patches.flatten().collect()
}

/// A snapshot for a reader, which is not taken in the middle of another helmroom's write.
pub fn read_consistent(project: &Project) -> Result<Snapshot> {
    recover(project).or_log("finish an interrupted write");
    restore_board(project, Occasion::Reading, WRITER_TIMEOUT).or_log("restore the board's files");
    let snapshot = project.read_unlocked()?;
    if snapshot.alerts.is_empty() {
        return Ok(snapshot);
    }
    let _lock = await_writer(project, WRITER_TIMEOUT);
    project.read_unlocked()
}

/// Between a writer's edit and its ledger entry, the edit would look forged.
pub fn await_writer(project: &Project, timeout: Duration) -> Option<File> {
    // A read-only repository has no lock to take, and no writer either.
    let lock = project.store.lock(Lock::Write, timeout).ok()??;
    finish_interrupted_writes(project).or_log("finish an interrupted write");
    Some(lock)
}

pub(super) const WRITER_TIMEOUT: Duration = Duration::from_secs(2);
