//! `sync`.

use super::Status;
use super::call::Call;
use super::page::Tone;
use crate::api;
use crate::error::Result;
use crate::ops;
use crate::phrase::say;

/// Exchange the board, the decisions, the target and the task branches with the remote
///
/// It needs `remote:` in helmroom.yaml, and uses git with your own credentials. The first time, this is the PM's yes
/// to what helmroom.yaml says. Exits 1 if the remote cannot be reached, or if something could not be exchanged.
#[derive(clap::Args)]
pub struct Sync {}

impl Sync {
    pub fn run(self, call: &Call) -> Result<Status> {
        let (project, language) = (call.project()?, call.language);
        let report = ops::sync(&project, call.caller()?.as_ref())?;
        let status = ops::sync_status(&project)?;
        call.answer(
            || api::Synced::of(&report, status.as_ref(), language),
            |page| {
                page.line(Tone::Plain, report.summary().get(language));
                for note in report.notes() {
                    page.line(Tone::Attention, note.get(language));
                }
                if let Some(runner) = status.iter().find_map(|status| status.record.runner.as_ref()) {
                    page.line(Tone::Faint, say!(language, "{} runs the team", "团队由 {} 运行", runner.name));
                }
            },
        )?;
        Ok(if report.offline.is_none() && report.problems.is_empty() {
            Status::Done
        } else {
            Status::FoundSomething
        })
    }
}
