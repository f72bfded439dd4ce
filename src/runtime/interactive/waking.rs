//! Waits for new work on behalf of an agent whose terminal is no tmux pane, and so cannot be typed into.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use super::next_work;
use crate::board::RoleName;
use crate::error::{AboutFile, Result};
use crate::project::Project;
use crate::rules::activity::Activity;
use crate::runtime::agent::hooks::wake_line;
use crate::runtime::process::is_own_ancestor;
use crate::store::terminals::{HookReport, TerminalFile};
use crate::watch::SnapshotFeed;

/// The end of a link's program causes no file event.
const BETWEEN_LOOKS: Duration = Duration::from_secs(3);

/// Returns a handover's text once the agent rests and there is one. Returns `None` if another process already waits,
/// or once the role is no longer linked to the program that this one belongs to.
pub fn await_work(project: &Project, role: &RoleName) -> Result<Option<String>> {
    let files = project.store.terminal(role);
    let Some(_lock) = files.lock(TerminalFile::WakerLock, Duration::ZERO)? else { return Ok(None) };
    let is_linked = || files.open_link().and_then(|link| link.program).is_some_and(|it| is_own_ancestor(&it));
    let mut feed = None;
    while is_linked() {
        let Some(feed) = &mut feed else {
            // Whoever reads the board for the PM reports that it cannot be read.
            match project.read_unlocked() {
                Ok(snapshot) => feed = Some(SnapshotFeed::new(project.clone(), snapshot.into())),
                Err(_) => std::thread::sleep(BETWEEN_LOOKS),
            }
            continue;
        };
        if feed
            .next_before(Some(Instant::now() + BETWEEN_LOOKS))
            .is_none_or(|update| update.trouble.is_some())
        {
            continue;
        }
        let report: Option<HookReport> = files.load(TerminalFile::Report);
        if report.is_some_and(|report| report.reported.activity == Activity::Idle)
            && let Some(handover) = next_work::due(project, &project.read_unlocked()?, role)
        {
            return handover.record(project).map(|()| Some(handover.text()));
        }
    }
    Ok(None)
}

/// Adds each handover to a file from which the program takes its prompts.
pub fn keep_waking(project: &Project, role: &RoleName, input: &Path) -> Result<()> {
    while let Some(text) = await_work(project, role)? {
        let mut file = File::options().append(true).open(input).about(input)?;
        file.write_all(wake_line(&text).as_bytes()).about(input)?;
    }
    Ok(())
}
