//! Compiles the regular expressions that are written in the source.

use regex::Regex;

/// `source` never comes from a user, so a mistake in it fails the first test that gets here.
pub fn regex(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a valid constant")
}
