//! Plans a rejection that has the task started over, and the records of how far that has got.

use super::tasks::{TaskPlanner, rejection_text};
use super::{LocalWrite, Plan};
use crate::board::State;
use crate::error::Result;
use crate::git::ObjectId;
use crate::history::{self, Origin};
use crate::phrase::{Phrase, phrase, say};
use crate::rules::fresh_start::{FreshStage, FreshStart};
use crate::rules::ledger_state::{Fact, LineComment, Round};
use crate::rules::{Action, moves};

/// Work that is stuck can be given up too, without being handed in first.
const WITH_WORK: [State; 6] =
    [State::InProgress, State::Submitted, State::InReview, State::Approved, State::Rejected, State::Blocked];

impl TaskPlanner<'_> {
    /// Saves the task's commits to the ref `saved`, and leaves its branch and its files to the next run.
    pub fn reject_afresh(
        &self,
        reason: &str,
        comments: &[LineComment],
        seen: Option<&[ObjectId]>,
        saved: &str,
    ) -> Result<Plan> {
        let reason = rejection_text(reason, comments)?;
        moves::check_state(self.task, &WITH_WORK)?;
        let work = history::work_of(self.project, self.snapshot, self.task)?;
        let (id, target) = (&self.task.id, &work.target.name);
        let text = say!(
            self.snapshot.board.language,
            "{reason}\nStart over from {target}. The old work is saved to {saved}",
            "{reason}\n请从 {target} 重新开始。原有的工作保存在 {saved}"
        );
        let fresh_start = Some(FreshStart { saved: saved.to_owned(), stage: FreshStage::Asked });
        let round = Round { comments: comments.to_vec(), fresh_start, ..Round::default() };
        let mut plan = self.end_round(&text, round, seen)?;
        let tip = match &work.origin {
            Origin::Branch { tip, .. } => Some(tip.clone()),
            // Uncommitted files are later saved on top of the branch that they were made on.
            Origin::Mentions { idle_branch } => {
                let idle = idle_branch.as_ref().and_then(|name| self.project.repository.resolve(name));
                work.ids().pop().or(idle).or(work.target.tip.clone())
            }
        };
        plan.local.extend(tip.map(|tip| LocalWrite::Save(saved.to_owned(), tip)));
        let summary = phrase!(
            "Rejected {id}, to start over; its work is saved to {saved}",
            "已打回 {id}，将重新开始；原有的工作保存在 {saved}"
        );
        Ok(Plan { summary: Some(summary), ..plan })
    }

    /// Records that a fresh start has reached `stage`. The plan has no task if none is due any more.
    pub fn advance_fresh_start(&self, stage: FreshStage) -> Plan {
        let (id, plan) = (&self.task.id, Plan::idle(Action::Reject, Phrase::default()));
        let Some(start) = self.snapshot.due_fresh_start(self.task) else { return plan };
        let round = Round {
            fresh_start: Some(FreshStart { stage, ..start.clone() }),
            ..self.snapshot.ledger_state.last_rejection(id).cloned().unwrap_or_default()
        };
        let record = LocalWrite::Observation(vec![Fact::Rejected(id.clone(), round)]);
        Plan { task: Some(self.task.clone()), ..plan }.with_local(record)
    }
}
