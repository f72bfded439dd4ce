//! The answer of `sync`.

use serde::Serialize;

use super::changes::LandingEntry;
use crate::board::TaskId;
use crate::history::SyncStatus;
use crate::language::Language;
use crate::ops::SyncReport;
use crate::phrase::Phrase;

#[derive(Serialize)]
pub struct Synced<'a> {
    remote: &'a str,
    offline: bool,
    received: usize,
    sent: usize,
    ahead: usize,
    behind: usize,
    pushed_branches: &'a [String],
    updated_branches: &'a [String],
    renumbered: Vec<Renumbered<'a>>,
    remarks: Vec<&'a str>,
    problems: Vec<&'a str>,
    /// Names the other clone that runs the team.
    runner: Option<&'a str>,
    message: String,
    landings: Vec<LandingEntry<'a>>,
}

#[derive(Serialize)]
struct Renumbered<'a> {
    from: &'a TaskId,
    to: &'a TaskId,
}

impl<'a> Synced<'a> {
    pub fn of(report: &'a SyncReport, status: Option<&'a SyncStatus>, language: Language) -> Self {
        let texts =
            |phrases: &'a [Phrase]| phrases.iter().map(|phrase| phrase.get(language)).collect::<Vec<_>>();
        Self {
            remote: &report.remote,
            offline: report.offline.is_some(),
            received: report.received,
            sent: report.sent,
            ahead: status.map_or(0, |status| status.ahead),
            behind: status.map_or(0, |status| status.behind),
            pushed_branches: &report.pushed_branches,
            updated_branches: &report.updated_branches,
            renumbered: report.renumbered.iter().map(|(from, to)| Renumbered { from, to }).collect(),
            remarks: [texts(&report.news), texts(&report.remarks)].concat(),
            problems: texts(&report.problems),
            runner: status.and_then(|status| Some(status.record.runner.as_ref()?.name.as_str())),
            message: report.summary().get(language).to_owned(),
            landings: report.landings.iter().map(|landing| LandingEntry::of(landing, language)).collect(),
        }
    }
}
