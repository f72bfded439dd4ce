//! What each view and dialog remembers. Nothing here draws, or does any I/O.

pub mod age;
pub mod crew;
pub mod diff;
pub mod field;
pub mod kanban;
pub mod menu;
pub mod panes;
pub mod plan;
pub mod reading;
pub mod timeline;

use std::borrow::Cow;

/// Moves `at` by `by`, within `0..count`.
pub fn stepped(at: usize, by: isize, count: usize) -> usize {
    at.saturating_add_signed(by).min(count.saturating_sub(1))
}

/// The next position after `from`, or before it, that passes `test`, going round the ends.
pub fn next_match(
    from: usize,
    is_forward: bool,
    count: usize,
    test: impl Fn(usize) -> bool,
) -> Option<usize> {
    (1..=count)
        .map(|step| if is_forward { from + step } else { from + count - step } % count)
        .find(|at| test(*at))
}

/// Words to look for, in any letter case.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Query(String);

impl Query {
    pub fn new(typed: &str) -> Self {
        Self(typed.trim().to_ascii_lowercase())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether each word is somewhere in `text`.
    pub fn admits(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        let words = if self.0.is_ascii() { Cow::Borrowed(&*self.0) } else { self.0.to_lowercase().into() };
        words.split_whitespace().all(|word| text.contains(word))
    }

    /// Where the whole of it stands in `text`.
    pub fn places_in(&self, text: &str) -> Vec<std::ops::Range<usize>> {
        let lower = if self.is_empty() { return Vec::new() } else { text.to_ascii_lowercase() };
        lower.match_indices(&self.0).map(|(at, found)| at..at + found.len()).collect()
    }
}
