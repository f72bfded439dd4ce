//! Stops one role or the team: ends what helmroom launched, sets the flags and interrupts linked panes.

use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use super::kill::{self, ProcessTable};
use super::kill_chosen;
use crate::board::RoleName;
use crate::error::{ErrorKind, Result};
use crate::history;
use crate::logging::LogFailure;
use crate::phrase::phrase;
use crate::project::Project;
use crate::runtime::interactive;
use crate::store::leases::Lease;
use crate::store::live::{Registration, RunDir};
use crate::store::stops::StopMoment;
use crate::store::terminals::LinkOrigin;
use crate::write::{self, Receipt};

/// A tmux that takes longer than this is left behind. Its panes then count as not interrupted.
const INTERRUPT_TIMEOUT: Duration = Duration::from_secs(1);

/// A stop waits this long for other machines to confirm it.
const CONFIRMATION_TIMEOUT: Duration = Duration::from_secs(1);

/// Ends the runs, sets the flags, and ends whatever started in between.
pub fn stop(project: &Project, caller: Option<&RoleName>, role: Option<&RoleName>) -> Result<Receipt> {
    // An agent's own run would take this process with it. Its keeper ends it on seeing the flag.
    let is_chosen =
        |known: &Registration| is_meant(role, known.role.as_ref()) && !kill::is_own_ancestor(&known.keeper);
    ask_far_runs_to_stop(project, role);
    let mut runs = kill_chosen(project, is_chosen);
    let receipt = write::set_stop_flags(project, caller, role);
    let interrupting = interrupt_panes(project, role);
    runs.extend(kill_chosen(project, is_chosen));
    record_kills(project, &runs);
    let (far_runs, asked) = (ask_far_runs_to_stop(project, role), Instant::now());
    while far_runs.iter().any(|lease| lease.time_left().is_some()) && asked.elapsed() < CONFIRMATION_TIMEOUT {
        std::thread::sleep(CONFIRMATION_TIMEOUT / 100);
    }
    // Nothing is sent: the channel closes when the last thread ends.
    let _ = interrupting.recv_timeout(INTERRUPT_TIMEOUT);
    receipt.map_err(|error| match error.kind {
        ErrorKind::Failed if error.hint.is_none() => error.hint(phrase!(
            "The agents that helmroom started have been ended, but no flag holds back any other.",
            "helmroom 启动的 agent 已被结束，但没有停止标记来拦住其他 agent。"
        )),
        _ => error,
    })
}

fn ask_far_runs_to_stop(project: &Project, stopped: Option<&RoleName>) -> Vec<Lease> {
    let mut leases = project.store.leases();
    leases.retain(|(_, holder)| is_meant(stopped, holder.role.as_ref()));
    for (lease, _) in &leases {
        lease.ask_to_stop().or_log("stop a run on another machine");
    }
    leases.into_iter().map(|(lease, _)| lease).collect()
}

fn is_meant(stopped: Option<&RoleName>, role: Option<&RoleName>) -> bool {
    stopped.is_none_or(|stopped| role.is_some_and(|role| role.is(stopped)))
}

/// Each pane gets a thread, so that one hung tmux holds up no other. The links are read without the board.
fn interrupt_panes(project: &Project, stopped: Option<&RoleName>) -> Receiver<()> {
    let (under_way, ended) = mpsc::channel();
    for terminal in project.store.terminals() {
        let link = terminal.link;
        if link.origin != LinkOrigin::Launched && is_meant(stopped, Some(&link.role)) {
            let (project, under_way) = (project.clone(), under_way.clone());
            std::thread::spawn(move || {
                interactive::interrupt(&project, &link.role).or_log("interrupt a linked pane");
                drop(under_way);
            });
        }
    }
    ended
}

/// Records the roles of which no process has outlived the kill.
fn record_kills(project: &Project, runs: &[(RunDir, Registration)]) {
    if runs.is_empty() {
        return;
    }
    let Some(snapshot) = project.read_unlocked().or_log("read the board after a stop") else { return };
    let table = ProcessTable::read();
    for role in runs.iter().filter_map(|(_, known)| known.role.as_ref()) {
        let mut its = runs.iter().filter(|(_, known)| known.role.as_ref() == Some(role));
        if its.all(|(run, known)| table.members(run, known).is_empty()) {
            history::record_stop_moment(project, &snapshot, role, StopMoment::Killed);
        }
    }
}
