//! Adds the hooks to a project's own settings, whose comments and layout stay as they are.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::Value;

use super::{Dialect, HOOK_COMMAND};
use crate::error::{Error, Result};
use crate::phrase::phrase;
use crate::runtime::agent::json::LenientJson;

impl Dialect {
    /// Returns the text of [`Self::project_file`] with each hook that it lacks.
    pub fn for_project(&self, old: &str) -> Result<String> {
        let file = self.project_file;
        let left_alone = || {
            Error::failed(phrase!(
                "{file} cannot be read as settings with hooks, and was left as it is",
                "{file} 无法按带钩子的设置读取，因此未作改动"
            ))
        };
        let json = old.trim_start_matches('\u{feff}');
        let root = CstRootNode::parse(json, &ParseOptions::default())
            .map_err(|error| left_alone().caused_by(error))?;
        let settings = root.object_value_or_create().ok_or_else(left_alone)?;
        let hooks = settings.object_value_or_create("hooks").ok_or_else(left_alone)?;
        let call = format!("{HOOK_COMMAND} {}", self.vendor.key());
        // Where helmroom is missing or too old, its failure would be taken for a refusal.
        for (event, groups) in self.table(&format!("helmroom {call} --project 2>/dev/null || true")) {
            let list = hooks.array_value_or_create(&event).ok_or_else(left_alone)?;
            if !list.elements().iter().any(|group| group.to_string().contains(&call)) {
                for group in groups.items() {
                    list.append(input_value(group));
                }
            }
        }
        Ok(format!("{}{root}", &old[..old.len() - json.len()]))
    }
}

fn input_value(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input_value).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(key, value)| (key.clone(), input_value(value))).collect(),
        ),
    }
}
