//! Tells the PM when handed-in work waits for a verifier that nobody starts.

use super::Supervisor;
use crate::board::RoleName;
use crate::error::Result;
use crate::phrase::phrase;
use crate::project::Snapshot;
use crate::rules::running::{Notice, RunFact};
use crate::write;

const NOTICE: &str = "absent verifier";

impl Supervisor<'_> {
    /// Somebody may start that verifier by hand, so a notice that has been dismissed does not come again.
    pub(super) fn notice_absent_verifier(&self, snapshot: &Snapshot) -> Result<()> {
        let running = &snapshot.ledger_state.running;
        let is_absent = |role: &&RoleName| !snapshot.is_supervised(role) && snapshot.terminal(role).is_none();
        let Some(name) =
            snapshot.board.tasks.iter().filter_map(|task| snapshot.checker(task)).find(is_absent)
        else {
            return write::withdraw_notice(&self.project, snapshot, NOTICE);
        };
        if running.notice(NOTICE).is_some() || running.messages_before_dismissal.contains_key(NOTICE) {
            return Ok(());
        }
        let text = phrase!(
            "{name} has no program, and handed-in work waits for it. Choose one or remove the role in the team's settings, or start it yourself",
            "{name} 未设置程序，已提交的工作在等它检查。请在团队设置中选择程序或移除该角色，也可以自己启动它"
        );
        let notice = Notice::new(NOTICE, text);
        write::observe(&self.project, snapshot, RunFact::Notice(notice))
    }
}
