//! What the merge queue writes to the board.

use super::Plan;
use super::tasks::TaskPlanner;
use crate::board::{EntryKind, State};
use crate::error::Result;
use crate::git::ObjectId;
use crate::phrase::say;
use crate::printable;
use crate::rules::Action;
use crate::rules::ledger_state::{Fact, Round};
use crate::rules::running::pointer_to_details;

impl TaskPlanner<'_> {
    pub fn complete(&self, commit: &ObjectId) -> Result<Plan> {
        // A cell in a table has no room for a note, and the commit says as much.
        let plan =
            self.as_supervisor(Action::Complete, &[State::Approved], State::Done, EntryKind::Note, "")?;
        Ok(Plan { commits: vec![commit.to_string()], ..plan })
    }

    pub fn return_with(&self, details: &str, commits: &[ObjectId]) -> Result<Plan> {
        // The ledger keeps all the details, for the next brief and for `show`.
        let (id, cause) = (&self.task.id, printable::headline(details));
        let language = self.snapshot.board.language;
        let text = say!(language, "{cause}.", "{cause}。") + pointer_to_details(id).get(language);
        let mut plan = self.as_supervisor(
            Action::Return,
            &[State::Approved],
            State::Rejected,
            EntryKind::Review,
            &text,
        )?;
        let round = Round { commits: commits.iter().map(ObjectId::to_string).collect(), ..Round::default() };
        plan.facts.extend([Fact::Rejected(id.clone(), round), Fact::Clash(id.clone(), details.to_owned())]);
        Ok(plan)
    }

    pub fn reopen(&self, by: &ObjectId, restored: &ObjectId, reason: Option<&str>) -> Result<Plan> {
        let (id, by) = (&self.task.id, by.short());
        let note = say!(
            self.snapshot.board.language,
            "Rolled back by {by}. The work is on the task's branch again.\n{}",
            "已由 {by} 回滚，改动已放回任务分支。\n{}",
            reason.unwrap_or_default()
        );
        let mut plan = self.move_to(Action::Reopen, State::Ready, Some(&note))?;
        plan.facts.push(Fact::Restored(id.clone(), restored.to_string()));
        Ok(plan)
    }
}
