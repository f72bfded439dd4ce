//! What each role is doing, as far as anything tells.

use super::StopReport;
use crate::board::RoleName;
use crate::project::Snapshot;
use crate::rules::activity::Activity;
use crate::rules::attention::Need;
use crate::store::journal::Run;
use crate::store::terminals::Terminal;

/// `open_runs` are the journal's runs that have yet to be closed. `runs_elsewhere` says that another clone runs the team.
pub fn activity_of(
    snapshot: &Snapshot,
    open_runs: &[Run],
    stops: &StopReport,
    runs_elsewhere: bool,
    role: &RoleName,
) -> Activity {
    if stops.has_stopped(role) {
        return Activity::Stopped;
    }
    let seen = match snapshot.terminal(role) {
        Some(terminal) => terminal.status.activity,
        None if open_runs.iter().any(|run| run.ending.is_none() && run.role.is(role)) => Activity::Working,
        None if snapshot.is_supervised(role) && !runs_elsewhere => Activity::Idle,
        None => Activity::Unknown,
    };
    if seen != Activity::Working && snapshot.is_asking(role) { Activity::Waiting } else { seen }
}

pub(super) fn waiting_in_terminals(snapshot: &Snapshot) -> impl Iterator<Item = Need> {
    let waiting = snapshot.terminals.iter().filter(|terminal| terminal.status.activity == Activity::Waiting);
    waiting.map(|Terminal { link, status, .. }| Need::Waiting {
        role: link.role.clone(),
        since: status.since,
        lines: status.lines.clone(),
    })
}
