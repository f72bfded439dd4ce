//! Stopping the team, and letting it go on.

use std::time::{Duration, Instant};

use super::permission::as_pm;
use crate::board::RoleName;
use crate::error::Result;
use crate::history::StopReport;
use crate::logging::LogFailure;
use crate::phrase::{Phrase, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::Action;
use crate::rules::stop_outcome::StopDoubt;
use crate::runtime::{self, interactive};
use crate::write::Receipt;
use crate::write::plan::running::plan_dismiss;
use crate::write::plan::stop::plan_resume;

const CONFIRMATION_TIME: Duration = Duration::from_millis(1700);
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

/// Stops one role, or the whole team. Any caller may do so.
pub fn stop(project: &Project, caller: Option<&RoleName>, role: Option<&RoleName>) -> Result<Receipt> {
    let receipt = runtime::stop(project, caller, role)?;
    super::syncing::send_stop(project).or_log("send a stop to the other clones");
    Ok(receipt)
}

/// Returns what to tell a person of a stop's receipt. Its own summary, which JSON keeps, says "Stopped".
pub fn stop_news(receipt: &Receipt) -> Phrase {
    let flagged = phrase!("Set STOP_NOW for ", "已设置 STOP_NOW：");
    Phrase::from_fn(|language| {
        let (summary, stopped) = (receipt.summary.get(language), Action::Stop.done(""));
        let rest = summary.strip_prefix(stopped.get(language).trim_end());
        rest.map_or(summary.to_owned(), |rest| format!("{}{}", flagged.get(language), rest.trim_start()))
    })
}

pub fn stop_report(project: &Project, snapshot: &Snapshot) -> StopReport {
    StopReport::of(project, snapshot)
}

/// Says what the stop on one role, or on the team, has done, after a moment for interrupted programs to end.
/// Returns `None` where the board cannot be read, so that no role is known.
pub fn confirm_stop(project: &Project, role: Option<&RoleName>) -> Option<StopReport> {
    let started = Instant::now();
    let limited = |report: StopReport| match role {
        Some(role) => report.limited_to(role),
        None => report,
    };
    loop {
        let snapshot = project.read_unlocked().or_log("read the board after a stop")?;
        let so_far = limited(StopReport::without_files(project, &snapshot));
        if started.elapsed() >= CONFIRMATION_TIME
            || so_far.only_asked().all(|(_, doubt)| doubt != StopDoubt::NotEnded)
        {
            return Some(limited(StopReport::of(project, &snapshot)));
        }
        std::thread::sleep(BETWEEN_LOOKS);
    }
}

pub fn resume(project: &Project, caller: Option<&RoleName>, role: Option<&RoleName>) -> Result<Receipt> {
    let receipt = as_pm(project, caller, "resume", |snapshot| plan_resume(project, snapshot, role))?;
    interactive::forget_interrupts(project).or_log("forget a stop's interrupts");
    Ok(receipt)
}

/// Removes the notice with this key, and lets the roles go on that it paused.
pub fn dismiss_notice(project: &Project, caller: Option<&RoleName>, key: &str) -> Result<Receipt> {
    as_pm(project, caller, "resume", |_| Ok(plan_dismiss(key)))
}
