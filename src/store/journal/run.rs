//! One start of one agent, and how it came out.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Excuse, LimitUse, Refusal, RefusalCause, SeenBrief, SeenTask, Usage};
use crate::board::{RoleName, TaskId};
use crate::language::Language;
use crate::phrase::{Phrase, phrase, say};
use crate::rules::Duty;
use crate::rules::restriction::{self, Restriction};
use crate::rules::running::LoginId;

/// Names one run. IDs sort in the order that they were made.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RunId(pub(super) String);

impl RunId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    pub id: RunId,
    pub role: RoleName,
    pub duty: Duty,
    pub task: Option<TaskId>,
    pub program: String,
    pub model: Option<String>,
    /// This is the place of the program in the role's `fallback`, from 1. It is `None` for the role's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fallback: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub login: Option<LoginId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<Refusal>,
    /// Holds the program's last word on each of its provider's limits.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub limits: Vec<LimitUse>,
    pub worktree: PathBuf,
    /// This is `None` for a run on this machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placement: Option<Placement>,
    /// The run began with a claim, so the failures before it no longer count.
    pub is_fresh: bool,
    /// The task had been blocked this often before. Unblocking it also resets the count of failures.
    pub blocks: usize,
    /// The run handed in this commit.
    pub tip: Option<String>,
    /// The task as the agent last had it, from its brief or from a later message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seen: Option<SeenTask>,
    pub phase: Phase,
    pub started: Timestamp,
    /// This is when the agent last printed something, or when the run ended.
    pub last_heard: Timestamp,
    /// This is `None` where the program has reported no usage.
    pub usage: Option<Usage>,
    pub session: Option<String>,
    /// The run went on with an earlier run's session.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_resumed: bool,
    /// The run only checked earlier work again, and started no agent.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_recheck: bool,
    /// This is set once the model has answered in a session that a later run can go on with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seen_brief: Option<SeenBrief>,
    /// This is where the program says that its API key came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_key_source: Option<String>,
    pub files: Vec<String>,
    #[serde(flatten)]
    pub result: RunResult,
    pub check: Option<CheckResult>,
    /// The run failed on these restrictions of its sandbox, or asked the PM after meeting them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub restrictions: Vec<Restriction>,
    /// The run's check passed in spite of these.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub harmless_restrictions: Vec<Restriction>,
    /// A failure that has an excuse uses no try.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excuse: Option<Excuse>,
    /// Says why a run that is lost had no link to its machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link_loss: Option<Phrase>,
    /// This is `None` until the run ends.
    pub ending: Option<RunOutcome>,
}

impl Run {
    pub fn is_queued(&self) -> bool {
        self.ending.is_none() && matches!(self.placement, Some(Placement::Queued(_)))
    }

    /// Returns whether the run shows that its provider serves: a model has answered, or the agent has ended
    /// by itself with no refusal.
    pub fn was_served(&self) -> bool {
        let has_ended = self.phase == Phase::Check
            || (self.phase == Phase::Agent
                && !matches!(self.ending, None | Some(RunOutcome::Stopped | RunOutcome::Lost)));
        let is_refused = matches!(self.ending, Some(RunOutcome::RateLimited(_) | RunOutcome::ShutOut(_)));
        !is_refused && !self.is_recheck && (has_ended || self.usage.is_some())
    }

    /// Returns whether the run was served for minutes, however it ended.
    pub fn has_worked_long(&self) -> bool {
        !self.is_recheck
            && self.usage.is_some()
            && self.last_heard.duration_since(self.started).as_mins() >= 5
    }

    /// Describes an outcome of this run. An outage or a usage limit is not called a rate limit.
    pub fn describe(&self, outcome: &RunOutcome) -> Phrase {
        match (outcome, self.refusal.map(|refusal| refusal.cause)) {
            (RunOutcome::RateLimited(said), Some(cause @ (RefusalCause::Outage | RefusalCause::Limit))) => {
                let Phrase { english, chinese } = cause.describe(&self.program);
                phrase!("{english}: {said}", "{chinese}：{said}")
            }
            (RunOutcome::Lost, _) if let Some(why) = &self.link_loss => why.clone(),
            _ => outcome.describe(),
        }
    }

    /// The first line names the restriction that the run met, or its excuse, if any.
    pub fn describe_ending(&self) -> Phrase {
        let ending =
            self.ending.as_ref().map_or_else(|| phrase!("running", "运行中"), |it| self.describe(it));
        let excuse = self.excuse.as_ref().map(Excuse::describe);
        let Some(met) = restriction::summary(&self.restrictions).or(excuse) else { return ending };
        Phrase::from_fn(|language| format!("{} · {}", met.get(language), ending.get(language)))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    #[default]
    Setup,
    Agent,
    Check,
}

/// Says where a run on another machine is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Placement {
    /// The scheduler has not started the run's place yet, for this reason.
    Queued(Phrase),
    At(String),
}

impl Placement {
    pub fn describe(&self) -> Phrase {
        match self {
            Self::Queued(Phrase { english, chinese }) => phrase!("queued: {english}", "排队中：{chinese}"),
            Self::At(location) => phrase!("on {location}", "位于 {location}"),
        }
    }
}

/// What the agent says of its own work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunResult {
    pub summary: String,
    pub problems: Vec<String>,
}

impl RunResult {
    pub fn text(&self, language: Language) -> String {
        let problems =
            self.problems.iter().map(|problem| say!(language, "Problem: {problem}", "问题：{problem}"));
        [self.summary.clone()].into_iter().chain(problems).collect::<Vec<_>>().join("\n")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub command: String,
    pub passed: bool,
    /// Set if something outside helmroom ended the command, which then has neither passed nor failed.
    #[serde(skip)]
    pub was_killed: bool,
    #[serde(skip)]
    pub restrictions: Vec<Restriction>,
    /// This holds the end of the output.
    pub output: String,
    /// Names the other machine on which the command ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ran_on: Option<String>,
}

impl CheckResult {
    pub fn passed(command: String) -> Self {
        Self {
            command,
            passed: true,
            was_killed: false,
            restrictions: Vec::new(),
            output: String::new(),
            ran_on: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "outcome", content = "why", rename_all = "snake_case")]
pub enum RunOutcome {
    /// The agent handed in its work, or the report that its duty calls for.
    Delivered,
    /// The agent asked the PM something, and cannot go on without the answer.
    Asked,
    /// Only this outcome uses up a try, unless the run has an excuse.
    Failed(Phrase),
    ContextFull,
    /// The provider has refused for a time. The run's `refusal` says why.
    RateLimited(String),
    /// The quota is spent, or the login is bad.
    ShutOut(String),
    OverLimit(Phrase),
    Stopped,
    /// The process that ran the agent died, or its link to another machine was lost.
    Lost,
}

impl RunOutcome {
    /// Returns the name that JSON answers use.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Delivered => "delivered",
            Self::Asked => "asked",
            Self::Failed(_) => "failed",
            Self::ContextFull => "context_full",
            Self::RateLimited(_) => "rate_limited",
            Self::ShutOut(_) => "shut_out",
            Self::OverLimit(_) => "over_limit",
            Self::Stopped => "stopped",
            Self::Lost => "lost",
        }
    }

    pub fn describe(&self) -> Phrase {
        match self {
            Self::Delivered => phrase!("delivered", "已交付"),
            Self::Asked => phrase!("waits for the PM", "等待 PM"),
            Self::Failed(why) | Self::OverLimit(why) => why.clone(),
            Self::ContextFull => phrase!("its context was full", "上下文已满"),
            Self::RateLimited(message) => phrase!("rate limit: {message}", "触发限流：{message}"),
            Self::ShutOut(message) => phrase!("quota or login: {message}", "额度或登录问题：{message}"),
            Self::Stopped => phrase!("stopped", "已停止"),
            Self::Lost => phrase!("its supervisor died", "运行团队的 helmroom 意外退出"),
        }
    }
}
