//! Seeded random input for tests. `PROPTEST_CASES` asks for more of it.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use regex::Regex;

/// Slicing, changes of case and arithmetic go wrong on these.
const AWKWARD: [&str; 40] = [
    " ",
    "\n",
    "\r\n",
    "\t",
    "\0",
    "\u{1b}[",
    "\u{feff}",
    "\u{3000}",
    "中",
    "：",
    "İ",
    "ẞ",
    "\u{212a}",
    "e\u{301}",
    "🟢",
    "٣",
    "３",
    "0",
    "-1",
    "99999999999999999999",
    "18446744073709551615",
    "1e999",
    "\"",
    "'",
    "`",
    "\\",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    ":",
    "/",
    "..",
    "@",
    "=",
    "#",
    "%",
    "*",
];

/// Checks the same `cases` on every run.
pub fn seeded<S: Strategy>(cases: u32, inputs: S, check: impl Fn(S::Value)) {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    let config = Config { cases, failure_persistence: None, max_shrink_iters: 60, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let outcome = runner.run(&inputs, |input| {
        check(input);
        Ok(())
    });
    assert!(outcome.is_ok(), "At its smallest: {}", outcome.unwrap_err());
}

/// Gives a parser damaged text, and fails if it panics. The text is made of the string literals in `source`,
/// since a parser's own file holds both its keywords and the good inputs of its tests.
pub fn fuzz(source: &str, parse: impl Fn(&str)) {
    let piece = prop_oneof![3 => select(literals(source)), 1 => select(&AWKWARD[..]).prop_map(str::to_owned)];
    let damage = prop::collection::vec((any::<Index>(), 0..6_usize, piece.clone()), 0..4);
    seeded(300, (prop::collection::vec(piece, 1..5), damage), |(pieces, damage)| {
        let mut text = pieces.concat();
        for (at, length, piece) in damage {
            let start = text.floor_char_boundary(at.index(text.len() + 1));
            text.replace_range(start..text.floor_char_boundary(start + length), &piece);
        }
        parse(&text);
    });
}

fn literals(source: &str) -> Vec<String> {
    let literal = Regex::new(r##"(?s)'\\?"'|r#"(.*?)"#|"((?:[^"\\]|\\.)*)""##).unwrap();
    let text = |found: regex::Captures| {
        let plain = found.get(2).map(|it| it.as_str().replace("\\n", "\n").replace("\\\"", "\""));
        plain.or(found.get(1).map(|raw| raw.as_str().to_owned()))
    };
    literal.captures_iter(source).filter_map(text).collect()
}
