//! What each view and dialog remembers. Nothing here draws, or does any I/O.

pub mod diff;
pub mod diff_view;
pub mod field;
pub mod form;
pub mod gallery;
pub mod held_key;
pub mod inbox;
pub mod kanban;
pub mod layout;
pub mod menu;
pub mod panes;
pub mod plan;
pub mod preview;
pub mod reading;
pub mod settings;
pub mod task_form;
pub mod timeline;

use std::borrow::Cow;

/// Returns `at` moved by `by`, kept within `0..count`.
pub fn step_within(at: usize, by: isize, count: usize) -> usize {
    at.saturating_add_signed(by).min(count.saturating_sub(1))
}

/// Where a search goes from the cursor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SearchDirection {
    FromHere,
    Next,
    Previous,
}

impl SearchDirection {
    /// Returns the first index of `0..count` in this direction that passes `test`, wrapping at the ends.
    pub fn find(self, cursor: usize, count: usize, test: impl Fn(usize) -> bool) -> Option<usize> {
        let place = |step: usize| match self {
            Self::FromHere => cursor + step,
            Self::Next => cursor + step + 1,
            Self::Previous => cursor + count - step - 1,
        };
        (0..count).map(|step| place(step) % count).find(|at| test(*at))
    }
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

    /// Returns whether each word is somewhere in `text`.
    pub fn matches(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        let words = if self.0.is_ascii() { Cow::Borrowed(&*self.0) } else { self.0.to_lowercase().into() };
        words.split_whitespace().all(|word| text.contains(word))
    }

    /// Returns the byte ranges at which the whole query occurs in `text`.
    pub fn match_ranges(&self, text: &str) -> Vec<std::ops::Range<usize>> {
        let lower = if self.is_empty() { return Vec::new() } else { text.to_ascii_lowercase() };
        lower.match_indices(&self.0).map(|(at, found)| at..at + found.len()).collect()
    }
}
