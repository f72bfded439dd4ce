//! Why a run failed, as far as it changes what the supervisor does next.

use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use super::event::{DETAIL_LIMIT, clip};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    #[serde(default)]
    pub kind: FaultKind,
    /// The message is in the program's own words. It is empty if the program failed and said nothing.
    #[serde(default)]
    pub message: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    RateLimit,
    Quota,
    Login,
    ContextFull,
    #[default]
    #[serde(other)]
    Other,
}

/// The first wording that matches decides: a spent quota also comes as status 429, and Google words
/// a limit per minute as a quota.
const WORDINGS: [(FaultKind, &str); 5] = [
    (
        FaultKind::ContextFull,
        "prompt.is.too.long|prompt_too_long|context.?(overflow|length.exceeded)|maximum context length\
         |(exceeds?|out of room in) the (model's )?context window|input token count .* exceeds",
    ),
    (FaultKind::RateLimit, "per.?min|please retry in [0-9.]+m?s"),
    (
        FaultKind::Quota,
        "insufficient.(quota|balance|credits|funds)|credit balance|billing.error|usage.limit\
         |hit your [a-z ]*limit|exceeded your current quota|quota.(exceeded|exhausted)|daily quota\
         |TerminalQuotaError|arrearage|(status|http|error|code)\\W{1,4}402\\b",
    ),
    (
        FaultKind::Login,
        "unauthori[sz]ed|unauthenticated|authenticat(ion|e)\\W?_?(failed|error|required)|failed to authenticate\
         |(invalid|incorrect|missing).(x-)?api.key|api.key (not valid|is missing)|(missing environment variable:|must specify the) .?\\w*key\
         |not logged in|please (run /)?log ?in\
         |(log|sign) in again|ProviderAuthError|set an auth method|no auth type|(status|http|error|code)\\W{1,4}401\\b",
    ),
    (
        FaultKind::RateLimit,
        "rate.?limit|too many requests|overloaded|resource.exhausted|(status|http|error|code)\\W{1,4}(429|529)\\b",
    ),
];

static PATTERNS: LazyLock<Vec<(FaultKind, Regex)>> = LazyLock::new(|| {
    let compile = |pattern| {
        RegexBuilder::new(pattern).case_insensitive(true).build().expect("the pattern is a valid constant")
    };
    WORDINGS.into_iter().map(|(kind, pattern)| (kind, compile(pattern))).collect()
});

impl Fault {
    pub(super) fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        Self { kind, message: clip(message.into(), DETAIL_LIMIT) }
    }

    /// Classifies a program's report of an error. What a model or a command wrote must never be passed here.
    pub(super) fn classify(status: Option<u64>, message: &str) -> Self {
        let message = clip(message.to_owned(), DETAIL_LIMIT);
        let worded = PATTERNS.iter().find(|(_, pattern)| pattern.is_match(&message)).map(|(kind, _)| *kind);
        let kind = worded.unwrap_or(match status {
            Some(401) => FaultKind::Login,
            Some(402) => FaultKind::Quota,
            Some(413) => FaultKind::ContextFull,
            Some(429 | 529) => FaultKind::RateLimit,
            _ => FaultKind::Other,
        });
        Self { kind, message }
    }

    /// Classifies by an error's code name, if the message gave no kind.
    pub(super) fn or_kind_of(self, code: &str) -> Self {
        match self.kind {
            FaultKind::Other => Self { kind: Self::classify(None, code).kind, ..self },
            _ => self,
        }
    }
}
