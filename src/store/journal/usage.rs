//! The tokens and the money that runs have used.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::Run;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// This counts cache writes, but no cache reads.
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    /// The cost is in US dollars, and is `None` where the program reports none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

impl Usage {
    /// Returns the tokens that count toward a cap.
    pub fn tokens(&self) -> u64 {
        self.input.saturating_add(self.output)
    }

    /// Returns the money where it is known, and else the tokens.
    pub fn label(&self) -> String {
        match self.cost {
            Some(cost) if cost >= 100.0 => format!("${cost:.0}"),
            Some(cost) => format!("${cost:.2}"),
            None => format!("{} tokens", short_count(self.tokens())),
        }
    }

    /// Returns the total usage, or `None` if no run reported any.
    pub fn of<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Option<Self> {
        runs.into_iter().filter_map(|run| run.usage).reduce(|one, other| [one, other].into_iter().sum())
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        if let Some(cost) = other.cost {
            self.cost = Some((self.cost.unwrap_or(0.0) + cost).min(f64::MAX));
        }
    }
}

impl std::iter::Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut total = Self::default();
        for part in parts {
            total += part;
        }
        total
    }
}

/// Formats a count as `950`, `41k` or `1.2M`.
pub fn short_count(tokens: u64) -> String {
    match tokens {
        0..1000 => tokens.to_string(),
        1000..10_000 => format!("{:.1}k", tokens as f64 / 1e3),
        10_000..1_000_000 => format!("{}k", tokens / 1000),
        _ => format!("{:.1}M", tokens as f64 / 1e6),
    }
}
