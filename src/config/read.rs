//! The `read` setting, which says which lines of the board are tasks, and changes to it and to `statuses`.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Config;
use crate::board::{Place, Rule};
use crate::error::{Error, Result};
use crate::phrase::{Phrase, phrase};
use crate::rules::CONFIG_FILE;

pub(super) const MOST_PATTERNS: usize = 100;
pub(super) const LONGEST_PATTERN: usize = 300;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct ReadConfig {
    /// Lines that are tasks, such as `## Job *`.
    tasks: Patterns,
    /// Sections that hold no tasks, by their headings.
    ignore: Patterns,
}

/// Holds whatever was written, so that a wrong value gets an error in plain words.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(transparent)]
pub(super) struct Patterns(Value);

impl Default for Patterns {
    fn default() -> Self {
        Self(json!([]))
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn fault_of(key: &str, patterns: &[Value]) -> Option<Phrase> {
    if patterns.len() > MOST_PATTERNS {
        return Some(phrase!(
            "`read.{key}` has more than {MOST_PATTERNS} patterns",
            "`read.{key}` 的模式超过了 {MOST_PATTERNS} 个"
        ));
    }
    patterns.iter().find_map(|pattern| {
        match pattern.as_str().map(str::trim).or(pattern.is_null().then_some("")) {
            None => Some(phrase!("a pattern of `read.{key}` is not text", "`read.{key}` 中有模式不是文本")),
            Some("") => Some(phrase!("a pattern of `read.{key}` is empty", "`read.{key}` 中有模式为空")),
            Some(text) if text.chars().count() > LONGEST_PATTERN || text.contains('\n') => Some(phrase!(
                "a pattern of `read.{key}` is longer than one line of {LONGEST_PATTERN} characters",
                "`read.{key}` 中有模式超过了一行 {LONGEST_PATTERN} 个字符"
            )),
            Some(_) => None,
        }
    })
}

impl ReadConfig {
    pub fn rules(&self) -> impl Iterator<Item = Rule> {
        let rules = |patterns: &Patterns, rule: fn(String) -> Rule| -> Vec<Rule> {
            items(&patterns.0).iter().filter_map(Value::as_str).map(|it| rule(it.to_owned())).collect()
        };
        rules(&self.tasks, Rule::Tasks).into_iter().chain(rules(&self.ignore, Rule::Ignore))
    }

    /// `text` is the configuration's, in which the error's line is looked for.
    pub fn check(&self, text: &str) -> Result<()> {
        for (key, patterns) in [("tasks", &self.tasks), ("ignore", &self.ignore)] {
            if let Some(fault) = fault_of(key, items(&patterns.0)) {
                let mut lines = (1..).zip(text.lines()).skip_while(|(_, line)| !line.starts_with("read:"));
                let line =
                    lines.find(|(_, line)| line.contains(&format!("{key}:"))).map_or(1, |(number, _)| number);
                return Err(Error::failed(fault).at(&Place { file: CONFIG_FILE.into(), line }).hint(
                    phrase!(
                        "A pattern is a line of the board in quotes, with `*` for any text: \"## Job *\".",
                        "模式是加了引号的一行任务板文字，`*` 代表任意文字，例如 \"## 任务 *\"。"
                    ),
                ));
            }
        }
        Ok(())
    }
}

/// Rules to take out of the configuration, and rules to put in.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RuleChange {
    pub removed: Vec<Rule>,
    pub added: Vec<Rule>,
}

impl RuleChange {
    /// Returns the new text, or `None` where nothing is left of the file.
    pub fn applied_to(&self, text: Option<&str>) -> Result<Option<String>> {
        let new = Config::rewritten(text, |values| {
            for rule in &self.removed {
                change_rule(values, rule, false);
            }
            for rule in &self.added {
                change_rule(values, rule, true);
            }
        })?;
        Ok(Some(new).filter(|new| !["", "{}"].contains(&new.trim())))
    }
}

/// A key goes with its last rule.
fn change_rule(values: &mut Map<String, Value>, rule: &Rule, is_added: bool) {
    let section = if matches!(rule, Rule::Status(..)) { "statuses" } else { "read" };
    let mut entries = values.get(section).and_then(Value::as_object).cloned().unwrap_or_default();
    match rule {
        Rule::Status(word, state) if is_added => _ = entries.insert(word.clone(), state.key().into()),
        Rule::Status(word, _) => _ = entries.shift_remove(word),
        Rule::Tasks(pattern) | Rule::Ignore(pattern) => {
            let key = if matches!(rule, Rule::Tasks(_)) { "tasks" } else { "ignore" };
            let mut patterns = entries.get(key).map(items).unwrap_or_default().to_vec();
            patterns.retain(|old| old.as_str().map(str::trim) != Some(pattern));
            patterns.extend(is_added.then(|| pattern.as_str().into()));
            if patterns.is_empty() {
                entries.shift_remove(key);
            } else {
                entries.insert(key.into(), patterns.into());
            }
        }
    }
    if entries.is_empty() {
        values.shift_remove(section);
    } else {
        values.insert(section.into(), entries.into());
    }
}
