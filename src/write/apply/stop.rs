//! Stopping, which waits for nothing and needs nothing to be in order; and resuming.

use crate::logging::LogFailure;
use std::fs::File;
use std::io::Write;
use std::time::Duration;

use super::replace::{ReadOnlyFiles, Replaced, replace_files};
use super::{ATTEMPTS, empty_commit, observe, pending_commit, trailer_name};
use crate::board::{self, Board, FilePatch, Patch, RoleName, Tree};
use crate::config::{Config, PatrolMode};
use crate::error::{Error, Result};
use crate::phrase::{Phrase, phrase, say};
use crate::project::{Project, Snapshot};
use crate::rules::ledger_state::Fact;
use crate::rules::{Action, Caller, moves};
use crate::store::{Lock, PendingCommit};
use crate::write::Receipt;
use crate::write::plan::Plan;
use crate::write::plan::stop::titled;
use crate::write::plan::tasks::role_named;

/// This is long enough for a live writer to finish, which spares both processes a second try.
const STOP_LOCK_TIMEOUT: Duration = Duration::from_millis(150);

/// Sets the flags for one role or for everyone. Whoever calls may do it.
pub fn set_stop_flags(
    project: &Project,
    name: Option<&RoleName>,
    role: Option<&RoleName>,
) -> Result<Receipt> {
    // A stop goes on without the lock, and without a board that can be read.
    let _lock = project.store.lock(Lock::Write, STOP_LOCK_TIMEOUT).or_log("take the write lock for a stop");
    let snapshot = project.read_unlocked().or_log("read the board for a stop");
    let role = role
        .map(|role| snapshot.as_ref().map_or(Ok(role.clone()), |now| role_named(now, role)))
        .transpose()?;
    let before = empty_commit(project);
    let patch = write_flags(project, snapshot.as_ref(), role.as_ref())?;
    let is_wordless = patch.iter().any(|file| file.result().is_empty());
    let mut plan = Plan { patch, ..titled(Action::Stop, role.as_ref().filter(|_| !is_wordless)) };
    if let Some(role) = role.as_ref().filter(|_| is_wordless) {
        plan.summary = Some(phrase!(
            "Stopped the whole team, since the disk has no room for a flag that names {role}",
            "磁盘已无空间写入只针对 {role} 的标记，因此停止了整个团队"
        ));
    }
    if plan.patch.is_empty() && snapshot.as_ref().is_none_or(|now| now.ledger_state.stops.contains(&role)) {
        // Another clone may have resumed meanwhile, and that must not lift this stop.
        if let Some(now) = snapshot.filter(|_| project.store.has_clone_key()) {
            observe(project, &now, Fact::Stopped(role)).or_log("record a stop in the ledger");
        }
        return Ok(plan.receipt(None));
    }
    // The team is stopped by now, so a failure to record the stop does not fail it.
    let caller = snapshot.as_ref().and_then(|snapshot| moves::identify(snapshot, name).ok());
    let message = plan.message(&caller.as_ref().map_or("unnamed".to_owned(), trailer_name));
    let mut pending =
        PendingCommit { message, patch: plan.patch.clone(), id: project.store.outbox().new_id(), ..before };
    if let Ok(now) = project.read_unlocked() {
        plan.facts.push(Fact::Stops(now.stops()));
        plan.facts.extend(now.stops().contains(&role).then_some(Fact::Stopped(role)));
        pending = PendingCommit {
            message: pending.message,
            head: pending.head,
            board_head: pending.board_head,
            ..pending_commit(project, &now, &caller.unwrap_or(Caller::Pm), &plan)
        };
    }
    if let Some(record) = &pending.record {
        project.store.append(record).or_log("record a stop in the ledger");
    }
    let posted = project.store.outbox().post(&pending);
    if let (Err(error), Some(done)) = (&posted, &mut plan.summary) {
        error.log("recording a stop");
        *done = Phrase::from_fn(|language| {
            let (done, why) = (done.get(language), error.cause.get(language));
            say!(language, "{done}. It has no commit: {why}", "{done}。未能提交：{why}")
        });
    }
    Ok(plan.receipt(posted.ok().map(|()| pending.id)))
}

/// Returns the stops that patrol is to guard and that the ledger does not have.
pub fn unrecorded_stops(snapshot: &Snapshot) -> Vec<Option<RoleName>> {
    let stops = snapshot.stops().into_iter().filter(|_| snapshot.patrol != PatrolMode::Off);
    stops.filter(|role| !snapshot.ledger_state.stops.contains(role)).collect()
}

/// Under the write lock. Records the stops that came by hand or from a clone that is not trusted, so that only the
/// PM can lift them.
pub fn remember_stops(project: &Project, snapshot: &Snapshot) -> Result<()> {
    if unrecorded_stops(snapshot).is_empty() {
        return Ok(());
    }
    observe(project, snapshot, Fact::Stops(snapshot.stops()))
}

/// Writes the flags file by file, so that one that cannot be written does not keep the flag out of the
/// others.
fn write_flags(project: &Project, snapshot: Option<&Snapshot>, role: Option<&RoleName>) -> Result<Patch> {
    let checkout = project.checkout();
    // A stop must work even if the configuration or the board is broken.
    let config = Config::read(&checkout).map(|(config, _)| config).unwrap_or_default();
    let location =
        snapshot.map(|now| now.board.location.clone()).or_else(|| project.location(&checkout, &config).ok());
    let read = || Board::read(&checkout, location.as_ref()?, &config.reading_rules()).ok();
    let on_board = || read().map(|board| board.plan_stop(role));
    let beside_board = || Some(board::plan_stop_file(&checkout, location.as_ref(), role));
    let at_root = || Some(board::plan_stop_file(&checkout, None, role));
    let (mut written, mut failure) = (Patch::new(), None);
    for plan in [&on_board as &dyn Fn() -> Option<Patch>, &beside_board, &at_root] {
        for _ in 0..ATTEMPTS {
            let Some(patch) = plan() else { break };
            let (mut is_raced, mut has_failed) = (false, false);
            for file in patch.into_iter().filter(|file| !file.changes_nothing()) {
                match replace_files(project, std::slice::from_ref(&file), ReadOnlyFiles::Replace) {
                    Ok(Replaced::All) => written.push(file),
                    Ok(Replaced::Nothing) => is_raced = true,
                    Err(error) => (has_failed, failure) = (true, Some(error)),
                }
            }
            match (has_failed, is_raced) {
                (true, _) => break,
                (false, false) => return Ok(written),
                (false, true) => {}
            }
        }
    }
    let mut stop_files = [beside_board(), at_root()].into_iter().flatten().flatten();
    if let Some(appended) = stop_files.find_map(|file| append_in_place(project, &file)) {
        written.push(appended);
        return Ok(written);
    }
    Err(failure
        .unwrap_or_else(|| Error::failed(phrase!("the stop flag could not be written", "无法写入停止标记"))))
}

/// Appends the flag in place, for a full disk. A stop file counts even while it is empty, and one more line
/// seldom needs a block.
fn append_in_place(project: &Project, stop_file: &FilePatch) -> Option<FilePatch> {
    let (checkout, name, text) = (project.checkout(), stop_file.to.as_ref()?, stop_file.result());
    let path = checkout.real_path(name).ok().filter(|path| path.is_file() || !path.exists())?;
    let mut file = File::options().append(true).create(true).open(path).ok()?;
    match file.write_all(text.strip_prefix(&*stop_file.base)?.as_bytes()) {
        Ok(()) => Some(stop_file.clone()),
        Err(_) => checkout.read(name).ok()??.is_empty().then(|| FilePatch::create(name, "")),
    }
}
