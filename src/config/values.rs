//! The kinds of value that several keys take.

use std::time::Duration;

use jiff::SignedDuration;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

/// A line for the shell, or a program and its arguments.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum CommandLine {
    Shell(String),
    Argv(Vec<String>),
}

// This is written by hand so that `true` and the 5 of `[sleep, 5]` stay words.
impl<'de> Deserialize<'de> for CommandLine {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct LineOrWords;
        impl<'de> Visitor<'de> for LineOrWords {
            type Value = CommandLine;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("a command line, or a list of a program and its arguments")
            }

            fn visit_bool<E: serde::de::Error>(self, program: bool) -> Result<CommandLine, E> {
                self.visit_str(&program.to_string())
            }

            fn visit_str<E: serde::de::Error>(self, line: &str) -> Result<CommandLine, E> {
                Ok(CommandLine::Shell(line.to_owned()))
            }

            fn visit_seq<S: SeqAccess<'de>>(self, words: S) -> Result<CommandLine, S::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(words)).map(CommandLine::Argv)
            }
        }
        deserializer.deserialize_any(LineOrWords)
    }
}

impl CommandLine {
    pub fn argv(&self) -> Vec<&str> {
        match self {
            Self::Shell(line) => vec!["sh", "-c", line],
            Self::Argv(argv) => argv.iter().map(String::as_str).collect(),
        }
    }
}

impl std::fmt::Display for CommandLine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Shell(line) => f.write_str(line),
            Self::Argv(argv) => match shlex::try_join(argv.iter().map(String::as_str)) {
                Ok(line) => f.write_str(&line),
                Err(_) => write!(f, "{argv:?}"),
            },
        }
    }
}

/// A length of time, written like `90s` or `1h 30m`, or as a number of seconds.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Span(pub Duration);

impl TryFrom<String> for Span {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let seconds = text.parse::<u32>().ok().map(|seconds| Duration::from_secs(seconds.into()));
        let duration = seconds.or_else(|| text.parse::<SignedDuration>().ok()?.try_into().ok());
        duration.map(Self).ok_or_else(|| format!("`{text}` is not a length of time such as 30m"))
    }
}

impl Serialize for Span {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let duration = SignedDuration::try_from(self.0).map_err(serde::ser::Error::custom)?;
        serializer.collect_str(&format_args!("{duration:#}"))
    }
}

/// A count of tokens, written like `200000`, `200,000`, `200k` or `1.5M`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Count(pub u64);

impl TryFrom<String> for Count {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        scaled(&text, 1000.0)
            .map(Self)
            .ok_or_else(|| format!("`{text}` is not a count such as 200000 or 200k"))
    }
}

/// A number of bytes, written like `512m`, `2G` or `2GiB`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Size(pub u64);

impl TryFrom<String> for Size {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let bytes = scaled(text.trim_end_matches(['b', 'B']).trim_end_matches('i'), 1024.0);
        bytes
            .filter(|bytes| *bytes >= 1 << 20)
            .map(Self)
            .ok_or_else(|| format!("`{text}` is not a size such as 512m or 2g"))
    }
}

/// Reads a positive number with an optional `k`, `m` or `g`, each `step` times the one before.
fn scaled(text: &str, step: f64) -> Option<u64> {
    let text = text.replace([',', '_'], "").to_lowercase();
    let digits = text.trim_end_matches(char::is_alphabetic);
    let power = ["", "k", "m", "g"].iter().position(|unit| *unit == &text[digits.len()..])?;
    let number = digits.trim().parse::<f64>().ok()? * step.powi(i32::try_from(power).ok()?);
    (number >= 1.0).then_some(number as u64)
}

/// The `board` setting.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "a pattern, or a list of patterns")]
pub enum BoardPaths {
    One(String),
    Several(Vec<String>),
}

impl BoardPaths {
    pub fn all(&self) -> &[String] {
        match self {
            Self::One(pattern) => std::slice::from_ref(pattern),
            Self::Several(patterns) => patterns,
        }
    }
}
