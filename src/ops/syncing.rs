//! Exchanging with the remote, when asked and by itself.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::background::{BackgroundCommand, BackgroundCommands};
use super::permission::{allow_running, read_as_pm};
use crate::board::{RoleName, TaskId};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::history::{self, SyncStatus};
use crate::language::Language;
use crate::logging::LogFailure;
use crate::phrase::Phrase;
use crate::project::{Project, Snapshot};
pub use crate::runtime::sync::SyncReport;
use crate::runtime::sync::{self, Claim, SyncSchedule};
use crate::store::Lock;
use crate::write;

pub fn sync(project: &Project, caller: Option<&RoleName>) -> Result<SyncReport> {
    // A sync that has nowhere to go is no yes to the configured commands.
    sync::remote_of(project, &read_as_pm(project, caller, "sync")?)?;
    sync::sync(project, &allow_running(project, caller, "sync")?)
}

pub fn sync_status(project: &Project) -> Result<Option<SyncStatus>> {
    SyncStatus::of(project, &project.read_unlocked()?)
}

/// Lets this clone run the team although another says that it does. Returns what the PM should know.
pub fn take_team_over(project: &Project, caller: Option<&RoleName>) -> Result<Vec<Phrase>> {
    sync::claim_team(project, &allow_running(project, caller, "run")?, Claim::TakeOver)
}

/// Syncs if the PM has allowed helmroom to do so by itself.
pub(super) fn sync_unasked(project: &Project) -> Result<()> {
    let accepted = sync::allowed_settings(&write::read_consistent(project)?);
    let accepted = accepted.filter(|accepted| accepted.config.sync_interval().is_some());
    accepted.map_or(Ok(()), |accepted| sync::sync(project, &accepted).map(drop))
}

/// Starts a sync that outlives this process, so that a stop waits for no interval.
pub(super) fn send_stop(project: &Project) -> Result<()> {
    let snapshot = project.read_unlocked()?;
    if sync::allowed_settings(&snapshot).is_none_or(|accepted| accepted.config.sync_interval().is_none()) {
        return Ok(());
    }
    let board = snapshot.board.location.path.clone();
    BackgroundCommands { project: project.clone(), board, language: Language::English }
        .start(&BackgroundCommand::SyncUnasked)
}

/// Gets the work of a task that was handed in elsewhere, if this clone may. An approval says if it is still absent.
pub(super) fn fetch_absent_work(project: &Project, caller: Option<&RoleName>, id: &TaskId) -> Result<()> {
    // Most projects have no remote, and their approvals are spared a second reading of the board.
    if !Config::read(&project.checkout()).is_ok_and(|(config, _)| config.remote().is_some()) {
        return Ok(());
    }
    let snapshot = read_as_pm(project, caller, "approve")?;
    let Some(accepted) = sync::allowed_settings(&snapshot) else { return Ok(()) };
    let task = snapshot.task(id)?;
    if !history::absent_work(project, &[(task, &history::work_of(project, &snapshot, task)?)])?.is_empty() {
        sync::remote_of(project, &accepted)?.fetch().map_err(Error::from).or_log("fetch a task's work");
    }
    Ok(())
}

/// Syncs at each interval for a front end that stays open, unless a supervisor does.
pub(super) struct AutoSync {
    project: Project,
    language: Language,
    schedule: Arc<Mutex<SyncSchedule>>,
}

impl AutoSync {
    pub fn new(project: &Project, language: Language) -> Self {
        Self { project: project.clone(), language, schedule: Arc::default() }
    }

    /// Starts a sync if one is due, and returns when to call this again.
    pub fn tick(&self, snapshot: &Snapshot) -> Option<Instant> {
        let accepted = snapshot.config.sync_interval().and_then(|_| sync::allowed_settings(snapshot))?;
        let (now, mut schedule) =
            (Instant::now(), self.schedule.lock().unwrap_or_else(PoisonError::into_inner));
        let later = now.checked_add(accepted.config.sync_interval()?.min(Duration::from_secs(5)));
        match schedule.next(&accepted, now) {
            Some(at) if at > now => return Some(at),
            Some(_) if !self.project.store.is_locked(Lock::Supervisor) => schedule.begin(),
            _ => return later,
        }
        let board = snapshot.board.location.path.clone();
        let background = BackgroundCommands { project: self.project.clone(), board, language: self.language };
        let schedule = self.schedule.clone();
        std::thread::spawn(move || {
            // The header and the inbox show how it went.
            background.run(&BackgroundCommand::SyncUnasked).or_log("sync");
            schedule.lock().unwrap_or_else(PoisonError::into_inner).end();
        });
        later
    }
}
