//! Opens a pull request once. Gitea opens two for one branch if it is asked twice at the same moment.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::follower::{PullFollower, Step};
use crate::forge::{ForgeResult, NewPullRequest, PullRequest, PullState};
use crate::git::{ObjectId, digest};
use crate::phrase::phrase;
use crate::printable;
use crate::rules::pull_request::{PullFact, PullLink, Stage};

/// The forge may work on a request for this long after its sender was killed.
const TIME_TO_OPEN: SignedDuration = SignedDuration::from_secs(10);
/// A clone that has claimed the opening and not done it by then is taken to be gone.
const CLAIM_LIFETIME: SignedDuration = SignedDuration::from_mins(5);
const LOOK_AGAIN: Duration = Duration::from_secs(1);

impl PullFollower<'_> {
    /// Opens the branch's pull request, unless a killed helmroom or another clone has done so.
    pub(super) fn open(
        &mut self,
        branch: &str,
        head: &ObjectId,
        title: &str,
        body: &str,
    ) -> ForgeResult<Step> {
        let (round, now) = (self.round, Timestamp::now());
        let earlier = self.status.sent_at.filter(|at| *at <= now).map(|at| at + TIME_TO_OPEN);
        let mut found = self.find_until(branch, head, earlier.unwrap_or(now))?;
        if found.is_none() {
            let is_overdue = self.status.stage == Stage::Updated && self.status.since + CLAIM_LIFETIME < now;
            if self.claim(&format!("open {branch} {} {is_overdue}", self.record.ended.len()))?.is_some() {
                found = self.find_until(branch, head, Timestamp::now() + TIME_TO_OPEN)?;
            } else {
                self.status.sent_at = Some(Timestamp::now());
                round.project.store.set_pull_status(&self.task.id, Some(self.status.clone()))?;
                let new = NewPullRequest { branch, base: &self.target, title, body };
                found = Some(round.forge()?.open_pull_request(&new)?);
                (self.has_opened, self.status.written_body) = (true, Some(digest(body)));
            }
        }
        let Some(pull) = found else {
            let why = phrase!("another clone is opening its pull request", "另一个克隆正在为它开拉取请求");
            return Ok(Step::Waits(Stage::Updated, why));
        };
        let link = PullLink { number: pull.number, url: printable::line(&pull.url).into_owned() };
        round.note(self.now, &self.task.id, PullFact::Opened(link.clone()))?;
        self.record.link = Some(link);
        Ok(self.end_if_over(&pull)?.unwrap_or_else(|| self.just_pushed(head)))
    }

    /// Returns the branch's open pull request, or one of this commit that ended before the ledger knew of it.
    fn find_until(
        &self,
        branch: &str,
        head: &ObjectId,
        until: Timestamp,
    ) -> ForgeResult<Option<PullRequest>> {
        loop {
            let all = self.round.forge()?.find_pull_requests(branch, &self.target)?;
            let open = all.iter().filter(|pull| pull.state == PullState::Open);
            let unknown = all.iter().take_while(|pull| !self.record.ended.contains_key(&pull.number));
            let found = open.chain(unknown.filter(|pull| pull.head == *head)).next();
            if found.is_some() || Timestamp::now() >= until || self.round.handle.is_cancelled() {
                return Ok(found.cloned());
            }
            std::thread::sleep(LOOK_AGAIN);
        }
    }
}
