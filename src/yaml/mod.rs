//! Reads a settings file in YAML, within limits that bound the time and memory it can cost.

mod rewrite;

use serde::de::DeserializeOwned;
use serde_saphyr::{Error, Options};

pub use self::rewrite::{inline, rewrite};
use crate::phrase::{Phrase, phrase};

pub const MOST_BYTES: usize = 256 << 10;
const MOST_LEVELS: usize = 32;
const MOST_ALIASES: usize = 1000;
/// The limits on values and text count an alias as all that it stands for.
const MOST_VALUES: usize = 50_000;
const MOST_TEXT: usize = 4 << 20;

/// Parses the text. `options` say how values are read, and the limits are added to them.
pub fn parse<T: DeserializeOwned>(text: &str, mut options: Options) -> Result<T, YamlError> {
    if text.len() > MOST_BYTES {
        return Err(YamlError::TooLarge);
    }
    options.budget = serde_saphyr::budget! {
        max_depth: MOST_LEVELS,
        max_aliases: MOST_ALIASES,
        max_nodes: MOST_VALUES,
        max_total_scalar_bytes: MOST_TEXT,
        enforce_alias_anchor_ratio: false,
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| YamlError::Unreadable(error.into()))
}

#[derive(Debug)]
pub enum YamlError {
    TooLarge,
    Unreadable(Box<Error>),
}

impl YamlError {
    pub fn line(&self) -> usize {
        match self {
            Self::TooLarge => 1,
            Self::Unreadable(error) => error.location().map_or(1, |location| location.line() as usize),
        }
    }

    pub fn cause(&self) -> Phrase {
        let size = MOST_BYTES >> 10;
        match self {
            Self::TooLarge => phrase!("the file is larger than {size} KiB", "文件超过了 {size} KiB"),
            Self::Unreadable(error) if is_past_a_limit(error) => phrase!(
                "the YAML is past a limit: {MOST_LEVELS} levels, {MOST_ALIASES} aliases, or {MOST_VALUES} values and {} MiB with aliases written out",
                "YAML 超出限制：最多 {MOST_LEVELS} 层、{MOST_ALIASES} 个别名，别名展开后最多 {MOST_VALUES} 个值、{} MiB",
                MOST_TEXT >> 20
            ),
            Self::Unreadable(error) => Phrase::verbatim(error.without_snippet().to_string()),
        }
    }
}

fn is_past_a_limit(error: &Error) -> bool {
    match error.without_snippet() {
        Error::AliasError { error, .. } => is_past_a_limit(error),
        other => matches!(other, Error::Budget { .. }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn complaint(text: &str) -> Option<String> {
        parse::<serde_json::Value>(text, Options::default()).err().map(|fault| fault.cause().english)
    }

    #[test]
    fn each_limit_takes_what_is_within_it_and_refuses_more() {
        let size = |bytes: usize| "#".repeat(bytes - 5) + "\na: 1";
        let nesting = |levels: usize| "[".repeat(levels) + &"]".repeat(levels);
        let aliases = |count: usize| format!("[&a x{}]", ", *a".repeat(count));
        let long_aliases = |count: usize| format!("[&a {}{}]", "x".repeat(100_000), ", *a".repeat(count));
        let tenfold = |times: usize| {
            let level = |at: usize| format!("- &a{} [{}]\n", at + 1, format!("*a{at},").repeat(10));
            format!("- &a0 x\n{}", (0..times).map(level).collect::<String>())
        };
        type Text<'a> = &'a dyn Fn(usize) -> String;
        let cases: [(Text, usize, &str); 5] = [
            (&size, MOST_BYTES, "larger than"),
            (&nesting, MOST_LEVELS, "past a limit"),
            (&aliases, MOST_ALIASES, "past a limit"),
            (&long_aliases, 40, "past a limit"),
            (&tenfold, 4, "past a limit"),
        ];
        for (text, most, words) in cases {
            assert_eq!(complaint(&text(most)), None, "{most}");
            let refusal = complaint(&text(most + 1)).unwrap_or_default();
            assert!(refusal.contains(words), "{most}: {refusal}");
        }
    }
}
