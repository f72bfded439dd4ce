//! Takes an approved task's pull request one step further.

use jiff::Timestamp;

use super::body;
use super::branch::Prepared;
use super::follower::{PullFollower, Step, unapproved};
use crate::board::State;
use crate::error::Error;
use crate::forge::{ForgeResult, PullRequest, Readiness};
use crate::git::digest;
use crate::history;
use crate::phrase::{Phrase, phrase};
use crate::rules::pull_request::Stage;
use crate::runtime::merge::{self, Route};

impl PullFollower<'_> {
    pub(super) fn advance_proposal(&mut self, pull: Option<PullRequest>) -> ForgeResult<Step> {
        let (round, project, now, task) = (self.round, self.round.project, self.now, self.task);
        if task.state != State::Approved {
            return Ok(Step::Waits(Stage::Unapproved, unapproved()));
        }
        let (_, work) = merge::admitted(project, now, &task.id, round.handle)?;
        if self.may_still_be_undone() {
            return Ok(Step::Waits(
                Stage::Updated,
                phrase!("it goes on after `merge_after`", "`merge_after` 过后继续"),
            ));
        }
        if let Some(why) = merge::reason_to_wait(project, now, task, &work, &[])? {
            return Ok(Step::Waits(Stage::Held, why));
        }
        let (_, target_tip) = history::target_branch(project, now)?;
        // A route that is refused stays so until the PM acts.
        let route = merge::route(project, now, task, &work, &target_tip)
            .map_err(|refusal| Error::failed(Phrase::from_fn(|language| refusal.describe(language))))?;
        if matches!(route, Route::AlreadyThere) {
            return Ok(self.end_already_there(&work, &target_tip)?);
        }
        let mut branch = match self.prepare_branch(route, &target_tip)? {
            Prepared::Branch(branch) => branch,
            Prepared::Conflict(tip, why) => return self.send_back_conflict(&work, &tip, why),
        };
        // Nothing is pushed for a forge that cannot be asked.
        let forge = round.forge()?;
        let was_pushed = self.publish(&work, &mut branch)?;
        let description = body::of_task(project, now, task, &work, forge)?;
        let Some(pull) = pull else {
            return self.open(&branch.name, &branch.head, &description.title, &description.body);
        };
        self.update_body(&pull, &description)?;
        if was_pushed {
            return Ok(self.just_pushed(&branch.head));
        }
        if let Some(step) = self.mismatch(&pull, &branch.name, &branch.head)? {
            return Ok(step);
        }
        if let Some(step) = self.send_back_feedback(&work, &pull)? {
            return Ok(step);
        }
        let readiness = forge.readiness(&pull)?;
        if readiness == Readiness::Behind && self.catch_up(&work, &mut branch, &target_tip)? {
            return Ok(self.just_pushed(&branch.head));
        }
        self.merge_if_allowed(&pull, readiness, |now| {
            merge::confirm(project, now, &task.id, &work, round.handle)
        })
    }

    /// A new approval gets the same pause as a first one, unless the PM has asked for the merge since.
    fn may_still_be_undone(&self) -> bool {
        let approved = self.now.ledger.last_approval(&self.task.id);
        let pause = self.now.config.merge_after().filter(|_| !self.record.is_asked_since_approval);
        approved
            .zip(pause)
            .is_some_and(|(at, pause)| at.checked_add(pause).is_ok_and(|end| Timestamp::now() < end))
    }

    /// Another clone may have more evidence than this one, and a person's edit stays until there is news.
    fn update_body(&mut self, pull: &PullRequest, new: &body::Description) -> ForgeResult<()> {
        let written = digest(&new.body);
        let has_news = match &self.status.written_body {
            Some(earlier) => *earlier != written,
            None => new.knows_runs || !pull.body.contains(&new.stamp),
        };
        if has_news {
            if !pull.body.trim().lines().eq(new.body.trim().lines()) {
                self.round.forge()?.update_body(pull.number, &new.body)?;
            }
            self.status.written_body = Some(written);
        }
        Ok(())
    }
}
