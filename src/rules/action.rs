//! The names of actions, as they appear in commits, in the ledger and on screen.

use serde::{Deserialize, Serialize};

use crate::phrase::{Phrase, phrase};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Add,
    Claim,
    Submit,
    Note,
    Ask,
    Answer,
    Acknowledge,
    Propose,
    Import,
    Release,
    Verify,
    Respond,
    Advise,
    /// The PM accepted what was pending on a task. `Accept` is for an alert.
    Adopt,
    Approve,
    Reject,
    Block,
    #[default]
    Set,
    Assign,
    Grant,
    Edit,
    Stop,
    Resume,
    Undo,
    Accept,
    Revert,
    AutoRevert,
    Trust,
    Merge,
    Complete,
    Return,
    Rollback,
    Reopen,
    Log,
    Tell,
    Escalate,
    Retry,
    Snooze,
}

impl Action {
    /// Returns the value of the `Helmroom-Action` trailer.
    pub fn key(self) -> String {
        self.verb().to_lowercase()
    }

    /// Returns the first word of a commit's subject.
    pub fn verb(self) -> String {
        match self {
            Self::AutoRevert => "Auto-revert".to_owned(),
            other => format!("{other:?}"),
        }
    }

    /// Returns the message which says that this action was done to `what`.
    pub fn done(self, what: &str) -> Phrase {
        let (english, chinese) = match self {
            Self::Add => ("Added", "已添加"),
            Self::Claim => ("Claimed", "已领取"),
            Self::Submit => ("Submitted", "已提交"),
            Self::Note => ("Noted on", "已备注"),
            Self::Ask => ("Asked the PM about", "已向 PM 提问"),
            Self::Answer => ("Answered", "已答复"),
            Self::Acknowledge => ("Acknowledged the changed context of", "已确认上下文变更"),
            Self::Propose => ("Proposed", "已提出"),
            Self::Import => ("Imported", "已导入"),
            Self::Release => ("Released", "已放行"),
            Self::Verify => ("Verified", "已验证"),
            Self::Respond => ("Answered the findings on", "已答复问题"),
            Self::Advise => ("Advised on", "已给出建议"),
            Self::Adopt => ("Accepted the proposal on", "已接受提议"),
            Self::Approve => ("Approved", "已通过"),
            Self::Reject => ("Rejected", "已打回"),
            Self::Block => ("Blocked", "已阻塞"),
            Self::Set => ("Set", "已设置"),
            Self::Assign => ("Assigned", "已指派"),
            Self::Grant => ("Set the files of", "已设置文件范围"),
            Self::Edit => ("Edited", "已编辑"),
            Self::Stop => ("Stopped", "已停止"),
            Self::Resume => ("Resumed", "已恢复"),
            Self::Undo => ("Undid", "已撤销"),
            Self::Accept => ("Accepted", "已接受"),
            Self::Revert | Self::AutoRevert => ("Reverted", "已还原"),
            Self::Merge => ("Merged", "已合并"),
            Self::Complete => ("Completed", "已完成"),
            Self::Return => ("Sent back", "已退回"),
            Self::Rollback | Self::Reopen => ("Rolled back", "已回滚"),
            Self::Log => ("Logged", "已记录"),
            Self::Tell => ("Told", "已告知"),
            Self::Escalate => ("Escalated", "已上报"),
            Self::Retry => ("Sent for another try:", "已安排重试"),
            Self::Snooze => ("Snoozed", "已推迟"),
            Self::Trust => ("Allowed", "已允许"),
        };
        phrase!("{english} {what}", "{chinese} {what}")
    }
}
