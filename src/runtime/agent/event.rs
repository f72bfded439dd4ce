//! What every agent program's output is turned into. Run logs store these.

use serde::{Deserialize, Serialize};

use super::Fault;
use crate::store::journal::LimitUse;
pub use crate::store::journal::Usage;

/// An event's texts are clipped to these numbers of bytes.
pub(super) const TEXT_LIMIT: usize = 16 * 1024;
pub(super) const DETAIL_LIMIT: usize = 2 * 1024;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum AgentEvent {
    Session {
        id: String,
    },
    /// The source names the variable or setting that holds the API key, and is `none` if no key pays.
    ApiKey {
        source: String,
    },
    Text {
        text: String,
    },
    Tool {
        name: String,
        /// The summary is the command or the path.
        #[serde(default)]
        summary: String,
    },
    ToolResult {
        #[serde(default)]
        is_error: bool,
        #[serde(default)]
        text: String,
    },
    /// A path inside the worktree is relative to it.
    FileChanged {
        path: String,
    },
    /// The run has used this much since the last such event.
    Usage(Usage),
    Limit(LimitUse),
    /// The program will not get past this refusal or full context by itself.
    Fault(Fault),
    /// The program printed a line that is no event, or a line on stderr.
    Output {
        text: String,
    },
    Unknown {
        raw: String,
    },
}

impl Usage {
    /// Converts the counts of a program whose input includes what was read from the cache.
    pub(super) fn with_cache_in_input(input: u64, output: u64, cache_read: u64) -> Self {
        Self { input: input.saturating_sub(cache_read), output, cache_read, cost: None }
    }

    /// Returns the part of each count that exceeds `other`'s.
    pub(super) fn beyond(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_sub(other.input),
            output: self.output.saturating_sub(other.output),
            cache_read: self.cache_read.saturating_sub(other.cache_read),
            // The margin is for rounding, and a price of zero is a program that knows no prices.
            cost: self.cost.map(|cost| cost - other.cost.unwrap_or(0.0)).filter(|cost| *cost > 1e-9),
        }
    }
}

impl AgentEvent {
    pub fn clipped(self) -> Self {
        let short = |text| clip(text, DETAIL_LIMIT);
        match self {
            Self::Session { .. } | Self::Usage(_) => self,
            Self::ApiKey { source } => Self::ApiKey { source: short(source) },
            Self::Text { text } => Self::Text { text: clip(text, TEXT_LIMIT) },
            Self::Tool { name, summary } => Self::Tool { name: short(name), summary: short(summary) },
            Self::ToolResult { is_error, text } => Self::ToolResult { is_error, text: short(text) },
            Self::FileChanged { path } => Self::FileChanged { path: short(path) },
            Self::Fault(fault) => Self::Fault(Fault { message: short(fault.message), ..fault }),
            Self::Limit(limit) => Self::Limit(LimitUse { window: clip(limit.window, 40), ..limit }),
            Self::Output { text } => Self::Output { text: short(text) },
            Self::Unknown { raw } => Self::Unknown { raw: short(raw) },
        }
    }
}

/// Drops the middle, since a command's output tends to say how it went at the end.
pub(super) fn clip(text: String, limit: usize) -> String {
    const GAP: &str = " … ";
    if text.len() <= limit {
        return text;
    }
    let half = (limit - GAP.len()) / 2;
    let (head, tail) = (text.floor_char_boundary(half), text.ceil_char_boundary(text.len() - half));
    [&text[..head], GAP, &text[tail..]].concat()
}
