//! A stop that is asked for while its flag is set leaves no trace on the board. A resume that did not know of it
//! then takes the flag away in a sync, although the stop stands.

use crate::board::RoleName;
use crate::error::Result;
use crate::project::{Project, Snapshot};
use crate::rules::Action;
use crate::rules::ledger_state::Fact;
use crate::rules::patrol::{Alert, AlertKind};
use crate::write::plan::alerts::{Selection, plan_revert};
use crate::write::{Plan, commit, perform, read_consistent};

/// Sets the flags of such stops again, for the agents that go by the board alone.
pub fn restore_repeated_stops(project: &Project) -> Result<()> {
    if lifted_repeats(project, &read_consistent(project)?)?.is_empty() {
        return Ok(());
    }
    let receipt = perform(project, Some(&RoleName::pm()), |now, _| {
        let plan = plan_revert(project, now, &Selection::Only(lifted_repeats(project, now)?))?;
        Ok(Plan { action: Action::AutoRevert, stand_in: Some("patrol"), ..plan })
    })?;
    commit(project, &receipt);
    Ok(())
}

/// Returns the identities of the alerts about them.
fn lifted_repeats(project: &Project, snapshot: &Snapshot) -> Result<Vec<String>> {
    if !snapshot.alerts.iter().any(|alert| matches!(alert.kind, AlertKind::StopLifted { .. })) {
        return Ok(Vec::new());
    }
    let records = project.store.read_all_records()?;
    let is_repeated = |role: &Option<RoleName>| {
        let mut is_repeated = false;
        for record in records.effective() {
            for fact in &record.facts {
                match fact {
                    Fact::Stopped(stopped) if stopped == role => {
                        is_repeated |= record.as_decision().is_none()
                    }
                    Fact::Stops(stops) => is_repeated &= stops.contains(role),
                    _ => {}
                }
            }
        }
        is_repeated
    };
    let is_meant =
        |alert: &&Alert| matches!(&alert.kind, AlertKind::StopLifted { role } if is_repeated(role));
    Ok(snapshot.alerts.iter().filter(is_meant).map(Alert::identity).collect())
}
