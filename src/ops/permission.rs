//! Checks that the caller is the PM, and that the PM has accepted what is about to be run.

use crate::board::{RepoPath, RoleName, TaskId};
use crate::config::PatrolMode;
use crate::error::Result;
use crate::project::accepted::{EXEC_CONSENT, check_unchanged, is_guarded};
use crate::project::baseline::config_facts;
use crate::project::{AcceptedSnapshot, Project, Snapshot};
use crate::rules::ledger_state::Fact;
use crate::rules::running::RunFact;
use crate::rules::{INCLUDE_FILE, moves};
use crate::write::{self, Plan, Receipt, TaskPlanner};

/// `command` is what the refusal says that only the PM may do.
pub fn as_pm(
    project: &Project,
    caller: Option<&RoleName>,
    command: &str,
    plan: impl Fn(&Snapshot) -> Result<Plan>,
) -> Result<Receipt> {
    write::perform(project, caller, |snapshot, caller| {
        moves::check_pm(caller, command).and_then(|()| plan(snapshot))
    })
}

pub fn as_pm_on_task(
    project: &Project,
    caller: Option<&RoleName>,
    id: &TaskId,
    command: &str,
    plan: impl Fn(&TaskPlanner) -> Result<Plan>,
) -> Result<Receipt> {
    write::perform_on_task(project, caller, id, |planner| {
        moves::check_pm(planner.caller, command).and_then(|()| plan(planner))
    })
}

pub fn read_as_pm(project: &Project, caller: Option<&RoleName>, command: &str) -> Result<Snapshot> {
    let snapshot = write::read_consistent(project)?;
    moves::require_pm(&snapshot, caller, command).map(|()| snapshot)
}

/// The PM's first command that runs what is configured counts as consent to it. Later ones are refused while
/// a change to the commands has not been accepted.
pub fn allow_running(
    project: &Project,
    caller: Option<&RoleName>,
    command: &str,
) -> Result<AcceptedSnapshot> {
    let mut snapshot = read_as_pm(project, caller, command)?;
    if !snapshot.ledger_state.running.is_allowed && !snapshot.requested_commands().is_empty() {
        let facts = [acceptance_of_config(project, &snapshot), vec![RunFact::Allowed.into()]].concat();
        write::observe_all(project, &snapshot, facts)?;
        snapshot = write::read_consistent(project)?;
    }
    let accepted = snapshot.for_launching()?;
    check_unchanged(&accepted.config.commands(), &snapshot.config.commands())?;
    snapshot.check_include_accepted().map(|()| accepted)
}

/// `exec` runs the user's own command, so it is no consent to the configured ones. It does take the role's
/// sandbox and variables from the configuration, and so refuses a change that is not accepted.
pub fn allow_exec(project: &Project, snapshot: &Snapshot, role: &RoleName) -> Result<AcceptedSnapshot> {
    if snapshot.patrol == PatrolMode::Off && !is_guarded(&snapshot.ledger_state) {
        // Nothing has guarded the configuration so far. From here on it is guarded.
        let facts =
            [acceptance_of_config(project, snapshot), vec![Fact::Consent(EXEC_CONSENT.to_owned())]].concat();
        write::observe_all(project, snapshot, facts)?;
        return project.accepted_for_exec(&write::read_consistent(project)?, role);
    }
    project.accepted_for_exec(snapshot, role)
}

fn acceptance_of_config(project: &Project, snapshot: &Snapshot) -> Vec<Fact> {
    let mut facts =
        config_facts(&project.checkout(), &snapshot.config, snapshot.config_text.clone()).to_vec();
    // Frozen files that changed stay alerts, unless this is what first freezes any.
    let is_include = |file: &RepoPath| file.as_str() == INCLUDE_FILE;
    let mut earlier = snapshot.ledger_state.frozen.clone();
    earlier.retain(|file, _| !is_include(file));
    for fact in &mut facts {
        if let Fact::Frozen(texts) = fact
            && !earlier.is_empty()
        {
            texts.retain(|file, _| is_include(file));
            texts.append(&mut earlier);
        }
    }
    facts
}
