//! What a run learns of its model's provider: why it refused, and how much of a limit is used.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::phrase::{Phrase, phrase};

/// The provider would not serve the run, which is no fault of the agent's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    pub cause: RefusalCause,
    #[serde(default)]
    pub resets_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RefusalCause {
    Outage,
    /// An allowance is spent that renews by itself.
    Limit,
    Credit,
    Login,
    #[serde(other)]
    Throttle,
}

impl RefusalCause {
    pub fn is_temporary(self) -> bool {
        matches!(self, Self::Throttle | Self::Outage)
    }

    pub fn needs_the_pm(self) -> bool {
        matches!(self, Self::Credit | Self::Login)
    }

    /// Returns whether a fallback takes over.
    pub fn is_out_of_quota(self) -> bool {
        matches!(self, Self::Limit | Self::Credit)
    }

    pub fn describe(self, program: &str) -> Phrase {
        match self {
            Self::Throttle => phrase!("{program} met a rate limit", "{program} 触发限流"),
            Self::Outage => phrase!("{program}'s provider is down", "{program} 的服务不可用"),
            Self::Limit => phrase!("{program} reached its usage limit", "{program} 已达用量上限"),
            Self::Credit => phrase!("{program} is out of credit", "{program} 额度用尽"),
            Self::Login => phrase!("{program} has a bad login", "{program} 登录失效"),
        }
    }
}

/// How much of one of the provider's limits is used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LimitUse {
    /// Names the limit, by the length of its period where that is known: `5h`, `7d`.
    #[serde(default)]
    pub window: String,
    pub used_percent: f64,
    #[serde(default, deserialize_with = "lenient_time")]
    pub resets_at: Option<Timestamp>,
}

/// Reads a time given as Unix seconds or milliseconds, or in RFC 3339. Anything else is no time.
pub fn time_in(value: &Value) -> Option<Timestamp> {
    const FIRST_IN_MILLISECONDS: f64 = 1e11;
    let text = value.as_str();
    match value.as_f64().or_else(|| text?.parse().ok()) {
        Some(number) if number >= FIRST_IN_MILLISECONDS => Timestamp::from_millisecond(number as i64).ok(),
        Some(number) if number > 0.0 => Timestamp::from_second(number.ceil() as i64).ok(),
        Some(_) => None,
        None => text?.parse().ok(),
    }
}

pub fn lenient_time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Timestamp>, D::Error> {
    Value::deserialize(deserializer).map(|value| time_in(&value))
}
