//! The names of actions, as they appear in commits, in the ledger and on screen.

use serde::de::value::{self, StrDeserializer};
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

    /// Returns `None` for a key that names no action.
    pub fn of_key(key: &str) -> Option<Self> {
        Self::deserialize(StrDeserializer::<value::Error>::new(key)).ok()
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
        let (english, chinese) = self.words();
        phrase!("{english} {what}", "已{chinese} {what}")
    }

    pub fn chinese_verb(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Add => ("Added", "添加"),
            Self::Claim => ("Claimed", "领取"),
            Self::Submit => ("Submitted", "提交"),
            Self::Note => ("Noted on", "备注"),
            Self::Ask => ("Asked the PM about", "向 PM 提问"),
            Self::Answer => ("Answered", "答复"),
            Self::Acknowledge => ("Acknowledged the changed context of", "确认上下文变更"),
            Self::Propose => ("Proposed", "提出"),
            Self::Import => ("Imported", "导入"),
            Self::Release => ("Released", "发布"),
            Self::Verify => ("Verified", "验证"),
            Self::Respond => ("Answered the findings on", "答复问题"),
            Self::Advise => ("Advised on", "给出建议"),
            Self::Adopt => ("Accepted the proposal on", "接受提议"),
            Self::Approve => ("Approved", "通过"),
            Self::Reject => ("Rejected", "打回"),
            Self::Block => ("Blocked", "阻塞"),
            Self::Set => ("Set", "设置"),
            Self::Assign => ("Assigned", "指派"),
            Self::Grant => ("Set the files of", "设置文件范围"),
            Self::Edit => ("Edited", "编辑"),
            Self::Stop => ("Stopped", "停止"),
            Self::Resume => ("Resumed", "恢复"),
            Self::Undo => ("Undid", "撤销"),
            Self::Accept => ("Accepted", "接受"),
            Self::Revert | Self::AutoRevert => ("Reverted", "还原"),
            Self::Merge => ("Merged", "合并"),
            Self::Complete => ("Completed", "完成"),
            Self::Return => ("Sent back", "退回"),
            Self::Rollback | Self::Reopen => ("Rolled back", "回滚"),
            Self::Log => ("Logged", "记录"),
            Self::Tell => ("Told", "告知"),
            Self::Escalate => ("Escalated", "上报"),
            Self::Retry => ("Sent for another try:", "安排重试"),
            Self::Snooze => ("Snoozed", "推迟"),
            Self::Trust => ("Allowed", "允许"),
        }
    }
}
