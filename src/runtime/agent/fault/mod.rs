//! Why a run failed, as far as it changes what the supervisor does next.

mod reset;
#[cfg(test)]
mod tests;
mod wording;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use self::wording::Wording;
use super::event::{DETAIL_LIMIT, clip};
use crate::store::journal::{Refusal, RefusalCause, lenient_time};

/// A rate limit that lasts longer than this is a spent allowance, during which a fallback may work.
const LONGEST_THROTTLE: SignedDuration = SignedDuration::from_mins(10);
/// No allowance lasts longer than a month, so a later time is a mistake.
const FARTHEST_RESET: SignedDuration = SignedDuration::from_hours(32 * 24);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    #[serde(default)]
    pub kind: FaultKind,
    /// The message is in the program's own words. It is empty if the program failed and said nothing.
    #[serde(default)]
    pub message: String,
    /// The provider has said that it serves again at this time.
    #[serde(default, deserialize_with = "lenient_time", skip_serializing_if = "Option::is_none")]
    pub resets_at: Option<Timestamp>,
    /// Set if the kind was read from a command's plain output, which may not be a provider's at all.
    #[serde(skip)]
    pub is_guessed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    /// The provider throttles, or is too busy.
    RateLimit,
    /// The provider fails, or cannot be reached.
    Outage,
    /// An allowance is spent that renews by itself.
    Limit,
    /// Credit is spent, and only a person can add more.
    #[serde(alias = "credit")]
    Quota,
    Login,
    ContextFull,
    #[default]
    #[serde(other)]
    Other,
}

impl Fault {
    pub(super) fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        Self { kind, message: clip(message.into(), DETAIL_LIMIT), resets_at: None, is_guessed: false }
    }

    /// Classifies a program's report of an error. What a model or a command wrote must never be passed here.
    pub(super) fn classify(status: Option<u64>, message: &str) -> Self {
        Self::classify_with(status, message, "")
    }

    /// Classifies a report that comes with `details`, such as the name of the error or the response's body.
    /// A status alone says little, since 429 also stands for a spent allowance and for an empty balance.
    pub(super) fn classify_with(status: Option<u64>, message: &str, details: &str) -> Self {
        let fault = Self::new(FaultKind::Other, message);
        let text = format!("{}\n{}", fault.message, clip(details.to_owned(), DETAIL_LIMIT));
        let resets_at = plausible(reset::named_in(&text, Timestamp::now()));
        let kind = match (wording::of(&text), status.or_else(|| wording::status_in(&text))) {
            (Some(Wording::Certain(kind)), _) => kind,
            (Some(Wording::SpentUnlessRenewed), _) if resets_at.is_some() => FaultKind::Limit,
            (Some(Wording::SpentUnlessRenewed), _) | (_, Some(402)) => FaultKind::Quota,
            (_, Some(401)) => FaultKind::Login,
            (_, Some(413)) => FaultKind::ContextFull,
            (_, Some(429 | 529)) => FaultKind::RateLimit,
            // The answer to a bad request may quote it.
            (_, Some(400 | 404 | 422)) => FaultKind::Other,
            (Some(Wording::Likely(kind)), _) => kind,
            (None, Some(408 | 500 | 502..=504 | 520..=530)) => FaultKind::Outage,
            (None, _) => FaultKind::Other,
        };
        Self { kind, ..fault }.resetting_at(resets_at)
    }

    /// Classifies a line of a program's stderr, which also holds its tools' errors and its own passing ones.
    pub(super) fn of_stderr(line: &str) -> Self {
        let fault = Self::classify(None, line);
        let is_doubtful = fault.kind == FaultKind::Outage && !wording::is_from_provider(&fault.message);
        if is_doubtful || wording::is_about_tool(&fault.message) {
            Self::new(FaultKind::Other, line)
        } else {
            fault
        }
    }

    /// Finds a provider's error among the last lines that a failed command printed. They may as well be a
    /// test's, so a line counts only in a form that providers' clients print, and with no test's report after it.
    pub(super) fn of_last_lines<'a>(lines: impl DoubleEndedIterator<Item = &'a String>) -> Option<Self> {
        lines
            .rev()
            .take_while(|line| !wording::is_about_test(line))
            .filter(|line| wording::is_from_provider(line))
            .map(|line| Self { is_guessed: true, ..Self::classify(None, line) })
            .find(|fault| fault.kind != FaultKind::Other)
    }

    /// Completes a fault that a command has reported as an event, with the time that its message names.
    pub(super) fn completed(self) -> Self {
        let worded = Self::classify(None, &self.message);
        let resets_at = plausible(self.resets_at).or(worded.resets_at);
        let is_renewed =
            self.kind == FaultKind::Quota && resets_at.is_some() && worded.kind != FaultKind::Quota;
        Self::new(if is_renewed { FaultKind::Limit } else { self.kind }, self.message).resetting_at(resets_at)
    }

    /// Sets the time at which the provider serves again, if there is one and waiting can help.
    pub(super) fn resetting_at(self, at: Option<Timestamp>) -> Self {
        let Some(at) = plausible(at) else { return self };
        let kind = match self.kind {
            FaultKind::RateLimit if at.duration_since(Timestamp::now()) > LONGEST_THROTTLE => {
                FaultKind::Limit
            }
            FaultKind::RateLimit | FaultKind::Outage | FaultKind::Limit => self.kind,
            _ => return self,
        };
        Self { kind, resets_at: Some(at), ..self }
    }

    /// Returns `None` for a fault that is not the provider's.
    pub fn refusal(&self) -> Option<Refusal> {
        let cause = match self.kind {
            FaultKind::RateLimit => RefusalCause::Throttle,
            FaultKind::Outage => RefusalCause::Outage,
            FaultKind::Limit => RefusalCause::Limit,
            FaultKind::Quota => RefusalCause::Credit,
            FaultKind::Login => RefusalCause::Login,
            FaultKind::ContextFull | FaultKind::Other => return None,
        };
        Some(Refusal { cause, resets_at: self.resets_at })
    }
}

fn plausible(at: Option<Timestamp>) -> Option<Timestamp> {
    at.filter(|at| at.duration_since(Timestamp::now()) <= FARTHEST_RESET)
}

fn pattern(text: &str) -> regex::Regex {
    regex::RegexBuilder::new(text).case_insensitive(true).build().expect("the pattern is a valid constant")
}
