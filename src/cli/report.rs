//! A task's story, for a pull request.

use super::Status;
use super::call::Call;
use crate::api;
use crate::board::TaskId;
use crate::error::Result;
use crate::ops;

/// Print a task's story as Markdown for a pull request. Exits 1 while findings are open
#[derive(clap::Args)]
pub struct Report {
    id: TaskId,
}

impl Report {
    pub(super) fn run(self, call: &Call) -> Result<Status> {
        let project = call.project()?;
        let snapshot = ops::read(&project)?;
        let story = ops::report(&project, &snapshot, &self.id)?;
        call.answer(
            || api::Report::of(&story, call.language),
            |page| page.lines("", &story.markdown(call.language)),
        )?;
        Ok(if story.open.is_empty() { Status::Done } else { Status::FoundSomething })
    }
}
