//! The states that a task can be in.

use serde::{Deserialize, Serialize};

use crate::language::Language;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Draft,
    Ready,
    InProgress,
    Submitted,
    InReview,
    Approved,
    Rejected,
    Done,
    Blocked,
    Cancelled,
    /// The status maps to no state. Nobody can move a task here.
    #[default]
    Unknown,
}

impl State {
    /// Every state that a task can be moved to.
    pub const KNOWN: [State; 10] = [
        Self::Draft,
        Self::Ready,
        Self::InProgress,
        Self::Submitted,
        Self::InReview,
        Self::Approved,
        Self::Rejected,
        Self::Done,
        Self::Blocked,
        Self::Cancelled,
    ];

    /// Returns the name used in JSON, in configuration and on the command line.
    pub fn key(self) -> &'static str {
        match self {
            Self::InProgress => "in_progress",
            Self::InReview => "in_review",
            other => other.word(Language::English),
        }
    }

    /// Returns the protocol's word for the state, for boards that have none of their own.
    pub fn word(self, language: Language) -> &'static str {
        let (english, chinese) = match self {
            Self::Draft => ("draft", "草稿"),
            Self::Ready => ("ready", "待领取"),
            Self::InProgress => ("in progress", "进行中"),
            Self::Submitted => ("submitted", "提交"),
            Self::InReview => ("in review", "待审核"),
            Self::Approved => ("approved", "通过"),
            Self::Rejected => ("rejected", "打回"),
            Self::Done => ("done", "完成"),
            Self::Blocked => ("blocked", "阻塞"),
            Self::Cancelled => ("cancelled", "取消"),
            Self::Unknown => ("unknown", "未知"),
        };
        language.pick(english, chinese)
    }

    /// Returns the state's name in helmroom's own texts, where some of the Chinese words would read as verbs.
    pub fn label(self, language: Language) -> &'static str {
        let chinese = match self {
            Self::Submitted => "已提交",
            Self::Approved => "已通过",
            Self::Rejected => "已打回",
            Self::Done => "已完成",
            Self::Blocked => "已阻塞",
            Self::Cancelled => "已取消",
            other => other.word(Language::Chinese),
        };
        language.pick(self.word(Language::English), chinese)
    }

    pub fn is_pm_only(self) -> bool {
        matches!(self, Self::Approved | Self::Rejected | Self::Done | Self::Blocked | Self::Cancelled)
    }

    /// Whether work has been handed in and awaits a decision.
    pub fn is_handed_in(self) -> bool {
        matches!(self, Self::Submitted | Self::InReview)
    }

    /// Tells whether work has been handed in, and awaits a decision or its merge.
    pub fn is_handed_in_or_approved(self) -> bool {
        self.is_handed_in() || self == Self::Approved
    }

    pub fn is_closed(self) -> bool {
        matches!(self, Self::Done | Self::Cancelled)
    }
}
