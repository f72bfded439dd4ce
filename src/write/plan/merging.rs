//! What the merge queue writes to the board.

use super::tasks::TaskPlanner;
use super::{LocalWrite, Plan};
use crate::board::{EntryKind, State};
use crate::error::Result;
use crate::git::ObjectId;
use crate::history;
use crate::phrase::{plural, say};
use crate::printable;
use crate::rules::ledger_state::{Fact, Round};
use crate::rules::pull_request::{Feedback, PullFact, PullPurpose, Revert};
use crate::rules::running::{SUPERVISOR, pointer_to_details};
use crate::rules::{Action, moves};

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

    /// Sends the task back with what its pull request has met.
    pub fn return_feedback(&self, details: &str, commits: &[ObjectId], feedback: Feedback) -> Result<Plan> {
        let mut plan = self.return_with(details, commits)?;
        plan.facts.push(Fact::Pull(self.task.id.clone(), PullFact::SentBack(feedback)));
        Ok(plan)
    }

    /// Puts the feedback to the PM. A retry takes it to the agent.
    pub fn escalate_feedback(&self, details: &str, returns: usize, feedback: Feedback) -> Result<Plan> {
        let (id, cause, language) =
            (&self.task.id, printable::headline(details), self.snapshot.board.language);
        let report = say!(
            language,
            "{cause}. It was sent back {returns} time{} already.",
            "{cause}。它已被退回 {returns} 次。{:.0}",
            plural(returns)
        ) + pointer_to_details(id).get(language);
        let mut plan = self.escalate_pull_request(&report, PullFact::Escalated(feedback))?;
        plan.facts.insert(0, Fact::Clash(id.clone(), details.to_owned()));
        Ok(plan)
    }

    pub fn escalate_pull_request(&self, report: &str, fact: PullFact) -> Result<Plan> {
        let mut plan = self.as_supervisor(
            Action::Escalate,
            &[State::Approved],
            State::Blocked,
            EntryKind::Blocked,
            report,
        )?;
        plan.facts.push(Fact::Pull(self.task.id.clone(), fact));
        Ok(plan)
    }

    /// The task stays done until the reverting pull request is merged.
    pub fn ask_for_rollback(&self, revert: Revert) -> Result<Plan> {
        moves::check_state(self.task, &[State::Done])?;
        let note = say!(
            self.snapshot.board.language,
            "To be rolled back by a pull request.\n{}",
            "将通过拉取请求回滚。\n{}",
            revert.reason.as_deref().unwrap_or_default()
        );
        let plan = self.say(Action::Note, EntryKind::Note, &note)?;
        let keep = LocalWrite::Keep(history::APPROVED_REFS, vec![ObjectId::from(&revert.commit)]);
        let facts = vec![Fact::Pull(self.task.id.clone(), PullFact::Asked(PullPurpose::Rollback(revert)))];
        // `undo` cannot close a pull request, so it skips this.
        Ok(Plan { facts, stand_in: Some(SUPERVISOR), ..plan }.with_local(keep))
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
