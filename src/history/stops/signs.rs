//! Gathers what is known of each role under a stop, from the stored times, the live runs and the linked panes.

use crate::rules::activity::Activity;
use crate::store::terminals::{LinkOrigin, Terminal};
use jiff::{SignedDuration, Timestamp};

use crate::board::RoleName;
use crate::config::PatrolMode;
use crate::files::{change_time, entries};
use crate::logging::LogFailure;
use crate::project::{Project, Snapshot};
use crate::rules::late_change::LateChange;
use crate::rules::stop_outcome::{PaneSigns, StopSigns};
use crate::store::live::RunDir;
use crate::store::stops::StopMoment;

pub fn flagged_roles(snapshot: &Snapshot) -> Vec<RoleName> {
    let stops = snapshot.stops();
    let mut roles = if stops.contains(&None) { snapshot.agents() } else { Vec::new() };
    for role in stops.into_iter().flatten() {
        if !roles.iter().any(|known| known.is(&role)) {
            roles.push(snapshot.known_name(&role).cloned().unwrap_or(role));
        }
    }
    roles
}

/// Returns when the role's stop was set. The first to ask stores the answer, since a flag has no time of its
/// own, and its file may be written again.
fn flagged_at(project: &Project, snapshot: &Snapshot, role: &RoleName) -> Timestamp {
    let covers = |stop: &Option<RoleName>| stop.as_ref().is_none_or(|stopped| stopped.is(role));
    let (mut lifted, mut recorded) = (None, None);
    for (at, stops) in &snapshot.ledger.times.stops {
        if stops.iter().any(covers) {
            recorded = recorded.or(Some(*at));
        } else {
            (lifted, recorded) = (Some(*at), None);
        }
    }
    let stored = project.store.stop_time(role, StopMoment::Flagged);
    let stored = stored.filter(|stored| Some(*stored) > lifted);
    // Copying a project gives all its files new times, so a stop from before the copy counts from now.
    let created = entries(&project.repository.common_dir).iter().filter_map(|entry| change_time(entry)).min();
    let is_copied = stored.or(recorded).is_some_and(|at| Some(at) < created);
    if let Some(stored) = stored.filter(|_| !is_copied) {
        return stored;
    }
    let flags = snapshot.board.stops.iter().filter(|stop| covers(&stop.role));
    let written = flags.filter_map(|stop| change_time(&project.repository.path(&stop.place.file)));
    // Without patrol, the ledger does not hear of a stop that is lifted by hand.
    let recorded = recorded.filter(|_| snapshot.patrol != PatrolMode::Off);
    let earliest = written.chain(recorded).filter(|_| !is_copied).fold(Timestamp::now(), Timestamp::min);
    let after_lifting = lifted.and_then(|at| at.checked_add(SignedDuration::from_nanos(1)).ok());
    let flagged = after_lifting.map_or(earliest, |after| earliest.max(after));
    project.store.save_stop_time(role, StopMoment::Flagged, flagged).or_log("record when a stop was set");
    flagged
}

/// Records that the stop on this role has come so far now. It does nothing for a role under no stop.
pub fn record_stop_moment(project: &Project, snapshot: &Snapshot, role: &RoleName, moment: StopMoment) {
    if snapshot.is_stopped(role) {
        let at = flagged_at(project, snapshot, role).max(Timestamp::now());
        project.store.save_stop_time(role, moment, at).or_log("record what a stop did");
    }
}

pub fn signs_of(project: &Project, snapshot: &Snapshot, roles: &[RoleName]) -> Vec<StopSigns> {
    let mut runs = RunDir::all(&project.repository);
    runs.retain(|(run, known)| {
        known.has_live_keeper()
            || (known.is_of_this_boot() && run.members().iter().any(|member| member.is_alive()))
    });
    let leases = project.store.leases();
    let sync = snapshot.config.remote().map(|_| project.store.sync_record());
    let signs = |role: &RoleName| {
        let flagged = flagged_at(project, snapshot, role);
        StopSigns {
            flagged,
            has_processes: runs.iter().any(|(_, known)| known.role.as_ref().is_some_and(|its| its.is(role))),
            has_lease: leases.iter().any(|(_, holder)| holder.role.as_ref().is_some_and(|its| its.is(role))),
            killed: project.store.stop_time(role, StopMoment::Killed).filter(|at| *at >= flagged),
            is_supervised: snapshot.is_supervised(role),
            may_run_elsewhere: sync.as_ref().is_some_and(|sync| {
                // What was fetched before the flag may be about an earlier stop.
                let is_current = sync.reached >= Some(flagged);
                sync.runner
                    .as_ref()
                    .is_some_and(|runner| !is_current || !runner.stopped.iter().any(|it| it.is(role)))
            }),
            pane: pane_signs(project, snapshot, role, flagged),
        }
    };
    roles.iter().map(signs).collect()
}

fn pane_signs(
    project: &Project,
    snapshot: &Snapshot,
    role: &RoleName,
    flagged: Timestamp,
) -> Option<PaneSigns> {
    let (files, is_of_this_stop) = (project.store.terminal(role), |at: &Timestamp| *at >= flagged);
    let interrupted = files.interrupted_at().filter(is_of_this_stop);
    let at_rest = match snapshot.terminal(role) {
        Some(terminal) if terminal.link.origin == LinkOrigin::Launched => return None,
        Some(Terminal { status, .. }) => {
            let is_idle = status.has_hooks && status.activity == Activity::Idle;
            ((status.is_at_shell || is_idle) && status.has_commands == Some(false)).then_some(status.since)
        }
        None if interrupted.is_none() => return None,
        // The link is newer than the snapshot.
        None if files.open_link().is_some() => None,
        None => project.store.stop_time(role, StopMoment::PaneClosed).filter(is_of_this_stop).or_else(|| {
            record_stop_moment(project, snapshot, role, StopMoment::PaneClosed);
            Some(Timestamp::now())
        }),
    };
    Some(PaneSigns { is_interrupted: interrupted.is_some(), at_rest })
}

/// Returns when the PM last dismissed a late change of this role's.
pub fn dismissed_at(snapshot: &Snapshot, role: &RoleName) -> Option<Timestamp> {
    snapshot.ledger.times.last_dismissal(|key| LateChange::roles_in(key).any(|named| named.is(role)))
}
