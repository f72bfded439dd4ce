//! Linking roles to the terminals that they work in.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::permission::read_as_pm;
use crate::board::RoleName;
use crate::error::{Error, Result};
use crate::history;
use crate::logging::LogFailure;
use crate::phrase::{Phrase, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::activity::{Activity, Hold};
use crate::rules::{Caller, moves};
use crate::runtime::interactive;
pub use crate::runtime::interactive::PaneChoice;
use crate::store::terminals::{Link, Terminal};
use crate::write::Receipt;

pub struct Attachment {
    pub role: RoleName,
    /// This is the pane as it was before, so `linked_to` names the role that has lost it.
    pub pane: PaneChoice,
    pub summary: Phrase,
}

pub fn activities(project: &Project, snapshot: &Snapshot) -> HashMap<RoleName, Activity> {
    let (runs, stops) = (project.journal().open_runs(), history::StopReport::of(project, snapshot));
    let runs_elsewhere = snapshot.config.remote().is_some() && project.store.sync_record().runner.is_some();
    let of =
        |role: &RoleName| (role.clone(), history::activity_of(snapshot, &runs, &stops, runs_elsewhere, role));
    snapshot.team.agents().map(|role| of(&role.name)).collect()
}

pub fn panes(snapshot: &Snapshot) -> Result<Vec<PaneChoice>> {
    interactive::panes(snapshot)
}

fn agent(snapshot: &Snapshot, role: &RoleName) -> Result<RoleName> {
    match moves::identify(snapshot, Some(role))? {
        Caller::Agent(name) => Ok(name),
        Caller::Pm => Err(Error::refused(phrase!("the PM has no pane to link", "PM 没有可关联的窗格"))),
    }
}

/// A link is no change to the board, so a person at a terminal need not say that they are the PM.
fn read_for_linking(project: &Project, caller: Option<&RoleName>, command: &str) -> Result<Snapshot> {
    read_as_pm(project, Some(caller.unwrap_or(&RoleName::pm())), command)
}

/// `pane` is whatever tmux's `-t` takes.
pub fn attach(
    project: &Project,
    caller: Option<&RoleName>,
    role: &RoleName,
    pane: &str,
) -> Result<Attachment> {
    let snapshot = read_for_linking(project, caller, "attach")?;
    let role = agent(&snapshot, role)?;
    let pane = interactive::attach(project, &snapshot, &role, pane)?;
    let PaneChoice { place, program, .. } = &pane;
    let summary = match pane.linked_to.as_ref().filter(|other| !other.is(&role)) {
        Some(other) => phrase!(
            "Linked {role} to {place} ({program}), in place of {other}",
            "已将 {role} 关联到 {place}（{program}），取代 {other}"
        ),
        None => phrase!("Linked {role} to {place} ({program})", "已将 {role} 关联到 {place}（{program}）"),
    };
    Ok(Attachment { role, pane, summary })
}

/// Returns what was done.
pub fn detach(project: &Project, caller: Option<&RoleName>, role: &RoleName) -> Result<Phrase> {
    let snapshot = read_for_linking(project, caller, "detach")?;
    // A role whose card is gone can still have a link.
    let Some(terminal) = snapshot.terminal(role) else { return Err(not_linked(&agent(&snapshot, role)?)) };
    let role = &terminal.link.role;
    interactive::detach(project, role)?;
    Ok(phrase!("Unlinked {role}; its program goes on", "已解除 {role} 的关联；它的程序仍在运行"))
}

fn not_linked(role: &RoleName) -> Error {
    Error::failed(phrase!("{role} is not linked to a pane", "{role} 没有关联窗格"))
}

pub fn jump_to_pane(project: &Project, role: &RoleName) -> Result<()> {
    let pane = project.store.terminal(role).open_link().and_then(|link| link.pane);
    interactive::jump_to(&pane.ok_or_else(|| not_linked(role))?)
}

/// Keeps the role's status current in this process, until its link ends.
pub fn watch_terminal(project: &Project, role: &RoleName) -> Result<()> {
    interactive::watch(project, role)
}

/// Waits a moment for the message just sent to be typed into the role's pane, and says what became of it.
pub fn with_delivery(project: &Project, role: &RoleName, mut receipt: Receipt) -> Receipt {
    const TIMEOUT: Duration = Duration::from_secs(2);
    let started = Instant::now();
    while project.store.terminal(role).open_link().is_some_and(|link| link.pane.is_some())
        && started.elapsed() < TIMEOUT
        && let Some(now) = project.read_unlocked().or_log("see whether a message was typed")
        && let Some(Terminal { link: Link { role, .. }, status, .. }) = now.terminal(role)
    {
        if now.ledger_state.running.waiting_for(role, Timestamp::now()).next().is_none() {
            receipt.summary = phrase!("Told {role}", "已告知 {role}");
            break;
        }
        if let Some(Phrase { english, chinese }) = status.hold.map(Hold::describe) {
            receipt.summary =
                phrase!("The message waits for {role}: {english}", "消息正在等待送达 {role}：{chinese}");
            break;
        }
        std::thread::sleep(TIMEOUT / 20);
    }
    receipt
}
