//! What a run's place on another machine means for it: a start that fails, and a deadline.

use std::time::Instant;

use super::RunContext;
use crate::error::Result;
use crate::phrase::{Phrase, phrase};
use crate::rules::running::{Notice, RunFact};
use crate::store::journal::{Phase, Run, RunOutcome};
use crate::write;

/// Fewer failed starts in a row are what a laptop that wakes causes.
const FAILED_STARTS_NOTICED: usize = 3;

fn has_failed_to_start(run: &Run) -> bool {
    run.link_loss.is_some() && run.phase == Phase::Setup
}

impl RunContext<'_> {
    /// The notice is the role's, so that it also ends when the role moves to another place.
    fn place_notice_key(&self) -> String {
        format!("place of {}", self.role.name)
    }

    pub(super) fn withdraw_place_notice(&self) -> Result<()> {
        write::withdraw_notice(self.project, self.snapshot, &self.place_notice_key())
    }

    /// Gives the notice once for each series of failed starts, so that a dismissed one stays away. One that
    /// stands gets the latest cause.
    pub(super) fn notice_failed_starts(&self) -> Result<()> {
        let run = Some(&self.log.run).filter(|run| has_failed_to_start(run));
        let Some((why, task)) = run.and_then(|run| run.link_loss.as_ref()).zip(self.job.task.as_ref()) else {
            return Ok(());
        };
        let (name, Phrase { english, chinese }) = (&self.role.name, why);
        let text = phrase!(
            "{name} cannot start, and helmroom goes on trying: {english}",
            "{name} 无法启动，helmroom 会继续尝试：{chinese}"
        );
        let notice = Notice::new(self.place_notice_key(), text);
        let earlier = self.earlier_runs(task).into_iter().rev().take_while(has_failed_to_start).count();
        match self.snapshot.ledger_state.running.notice(&notice.key) {
            Some(standing) if *standing == notice => Ok(()),
            None if earlier + 1 != FAILED_STARTS_NOTICED => Ok(()),
            _ => write::observe(self.project, self.snapshot, RunFact::Notice(notice)),
        }
    }

    /// Returns the outcome of a run whose place is about to be removed, or has been.
    pub(super) fn past_deadline(&self) -> Option<RunOutcome> {
        let site =
            self.site.as_ref().filter(|site| site.deadline().is_some_and(|at| Instant::now() >= at))?;
        let location = site.location()?;
        Some(RunOutcome::OverLimit(phrase!(
            "its job on {location} reached its `deadline`",
            "它在 {location} 上的作业已到 `deadline`"
        )))
    }
}
