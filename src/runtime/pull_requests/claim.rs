//! Lets only one clone write a pull request's news on the board.

use jiff::Timestamp;

use super::follower::{PullFollower, Step};
use crate::forge::ForgeResult;
use crate::git::{Push, PushHook, Pushed, digest};
use crate::phrase::phrase;
use crate::rules::pull_request::Stage;
use crate::write::sharing;

const CLAIM_REFS: &str = "refs/helmroom/claims";

impl PullFollower<'_> {
    /// Creates a ref for the event on the remote, which only one clone can do. The commit is the same each
    /// time, so a clone that was killed after its push can go on. Returns the wait of a clone that came second.
    pub(super) fn claim(&self, event: &str) -> ForgeResult<Option<Step>> {
        let (project, repository) = (self.round.project, &self.round.project.repository);
        let clone = sharing::identity(project)?.id.to_string();
        let commit =
            repository.internal_commit(&repository.empty_tree()?, &[], &clone, Timestamp::UNIX_EPOCH)?;
        let name = format!("{CLAIM_REFS}/{}", digest(&format!("{} {event}", self.task.id)));
        Ok(match self.round.remote.push(&[Push::forward(name, commit)], PushHook::Skip)? {
            Pushed::All => None,
            Pushed::Outdated => Some(Step::Waits(
                Stage::Held,
                phrase!(
                    "another clone has taken up its latest news; sync there, or change the task's state here",
                    "它的最新情况已由另一个克隆处理；请在那里同步，或在这里修改任务状态"
                ),
            )),
        })
    }
}
