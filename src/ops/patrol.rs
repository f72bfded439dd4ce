//! Listing and settling patrol's alerts, and what patrol may do by itself.

use std::sync::Arc;
use std::time::Duration;

use super::permission::{as_pm, read_as_pm};
use crate::board::RoleName;
use crate::error::{Error, Result};
use crate::language::Language;
use crate::logging::LogFailure;
use crate::project::{Project, Snapshot};
use crate::rules::moves;
use crate::rules::patrol::Alert;
use crate::watch::{AutoPatrol, SnapshotFeed};
use crate::write::plan::alerts::{Selection, plan_accept, plan_revert, plan_trust};
use crate::write::{self, CommitOutcome, Receipt};

/// An agent that goes quiet causes no file event, so the watch wakes this often.
const QUIET_CHECK: Duration = Duration::from_mins(1);

pub enum PatrolNews<'a> {
    Watching(&'a Snapshot),
    Reverted(&'a Receipt, &'a CommitOutcome),
    Trouble(&'a Error),
}

/// Returns the snapshot whose alerts are open, also where the alert is that the board was deleted.
pub fn patrol(project: &Project, language: Language) -> Result<Snapshot> {
    let snapshot = project.or_lost_board(write::read_consistent(project))?;
    // Listing works in a read-only repository too.
    AutoPatrol::new(project.clone(), language).remember(&snapshot).or_log("record hand edits");
    Ok(snapshot)
}

pub fn accept_alerts(project: &Project, caller: Option<&RoleName>, selection: &Selection) -> Result<Receipt> {
    write::perform_on_alerts(project, caller, |snapshot, caller| {
        moves::check_pm(caller, "accept").and_then(|()| plan_accept(project, snapshot, selection))
    })
}

pub fn revert_alerts(project: &Project, caller: Option<&RoleName>, selection: &Selection) -> Result<Receipt> {
    write::perform_on_alerts(project, caller, |snapshot, caller| {
        moves::check_pm(caller, "revert").and_then(|()| plan_revert(project, snapshot, selection))
    })
}

pub fn alerts_left(project: &Project) -> Result<Vec<Alert>> {
    // Once the loss of the board is accepted, there is none to read.
    if project.candidates().unwrap_or_default().is_empty() {
        return Ok(Vec::new());
    }
    Ok(write::read_consistent(project)?.alerts.clone())
}

/// Allows the configuration's requests that were `shown`, or else all that wait.
pub fn trust(project: &Project, caller: Option<&RoleName>, shown: Option<&[String]>) -> Result<Receipt> {
    as_pm(project, caller, "trust", |snapshot| {
        Ok(plan_trust(shown.unwrap_or(&snapshot.unanswered_requests())))
    })
}

/// Reverts and notifies as the control room does. Returns only if it cannot start.
pub fn keep_patrolling(
    project: &Project,
    caller: Option<&RoleName>,
    language: Language,
    tell: &dyn Fn(PatrolNews),
) -> Result<()> {
    let snapshot = read_as_pm(project, caller, "patrol --watch")?;
    tell(PatrolNews::Watching(&snapshot));
    let mut feed = SnapshotFeed::new(project.clone(), Arc::new(snapshot)).watching_stops();
    let mut patrol = AutoPatrol::new(project.clone(), language);
    let waker = feed.waker();
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(QUIET_CHECK);
            waker.wake();
        }
    });
    loop {
        let update = feed.next();
        let reverted = match update.trouble {
            Some(trouble) => Err(trouble),
            None if update.is_news => patrol.run_once(&update.snapshot),
            None => Ok(None),
        };
        match reverted {
            Ok(Some(receipt)) => tell(PatrolNews::Reverted(&receipt, &write::commit(project, &receipt))),
            Ok(None) => {}
            Err(error) => {
                error.log("patrol");
                tell(PatrolNews::Trouble(&error));
            }
        }
    }
}
