//! Compares an answer with the recorded one.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

/// The values of these keys depend on today's date or on the file system.
const UNSTABLE_KEYS: [&str; 3] = ["today", "bytes", "freed"];

#[derive(Clone, Copy)]
pub enum Mask {
    /// The stored project keeps its commit IDs and its times.
    Nothing,
    /// A scenario that is played again makes new commits and runs.
    IdsAndTimes,
}

impl Mask {
    fn apply(self, text: &str) -> String {
        static PATTERNS: LazyLock<[(Regex, &str); 5]> = LazyLock::new(|| {
            [
                (r"\d{8}-\d{6}\.\d{3}-\w{4}", "<run>"),
                (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z", "<timestamp>"),
                (r"\d{4}-\d\d-\d\d( \d\d:\d\d)?", "<date>"),
                (r"\b[0-9a-f]{40}\b", "<commit>"),
                (r"\b[0-9a-f]{7}\b", "<short commit>"),
            ]
            .map(|(pattern, name)| (Regex::new(pattern).unwrap(), name))
        });
        match self {
            Self::Nothing => text.to_owned(),
            Self::IdsAndTimes => PATTERNS
                .iter()
                .fold(text.to_owned(), |text, (pattern, name)| pattern.replace_all(&text, *name).into()),
        }
    }
}

/// An object may gain keys anywhere. The recorded ones must keep their values and their order.
pub fn differences(place: &str, recorded: &Value, found: &Value, mask: Mask) -> Vec<String> {
    match (recorded, found) {
        // A brief is prose for a model, which may be reworded.
        (Value::Object(brief), _)
            if brief.get("text").is_some_and(Value::is_string) && brief.get("tokens").is_some() =>
        {
            differences(place, &keys_of(recorded), &keys_of(found), mask)
        }
        (Value::Object(recorded), Value::Object(found)) => {
            let kept: Vec<_> = found.keys().filter(|key| recorded.contains_key(*key)).collect();
            let wanted: Vec<_> = recorded.keys().collect();
            if kept != wanted {
                return vec![format!("{place} had the keys {wanted:?}, and has {kept:?}")];
            }
            let compare = |(key, value): (&String, &Value)| {
                let place = format!("{place}.{key}");
                if UNSTABLE_KEYS.contains(&key.as_str()) {
                    differences(&place, &keys_of(value), &keys_of(&found[key]), mask)
                } else {
                    differences(&place, value, &found[key], mask)
                }
            };
            recorded.iter().flat_map(compare).collect()
        }
        (Value::Array(recorded), Value::Array(found)) if recorded.len() == found.len() => {
            let pairs = recorded.iter().zip(found).enumerate();
            pairs
                .flat_map(|(at, (old, new))| differences(&format!("{place}[{at}]"), old, new, mask))
                .collect()
        }
        (Value::String(recorded), Value::String(found))
            if mask.apply(&with_new_words(recorded)) == mask.apply(found) =>
        {
            vec![]
        }
        _ if recorded == found => vec![],
        _ => vec![format!("{place} was {recorded}, and is {found}")],
    }
}

/// Messages now call what patrol reports an alert.
fn with_new_words(recorded: &str) -> String {
    let is_patrols = recorded.starts_with("Accepted ") || recorded.starts_with("Reverted ");
    if is_patrols { recorded.replace("finding", "alert") } else { recorded.to_owned() }
}

fn keys_of(value: &Value) -> Value {
    value.as_object().into_iter().flatten().map(|(key, _)| (key.clone(), Value::Null)).collect()
}

#[test]
fn only_an_added_key_or_a_masked_value_is_no_difference() {
    let recorded = json!({"id": "T1", "tasks": [{"commit": "4f2c1ab", "owner": null}]});
    let count = |found: Value, mask| differences("", &recorded, &found, mask).len();
    let extended = json!({"id": "T1", "new": 1, "tasks": [{"commit": "0123abc", "owner": null, "new": 1}]});
    assert_eq!(count(extended.clone(), Mask::IdsAndTimes), 0);
    assert_eq!(count(extended, Mask::Nothing), 1);
    for changed in [
        json!({"id": "T2", "tasks": recorded["tasks"]}),
        json!({"tasks": recorded["tasks"], "id": "T1"}),
        json!({"id": "T1", "tasks": []}),
        json!({"id": "T1", "tasks": [{"commit": "4f2c1ab"}]}),
    ] {
        assert_eq!(count(changed, Mask::IdsAndTimes), 1);
    }
}
