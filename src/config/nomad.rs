//! The settings of the Nomad job that each run gets.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::values::Span;
use crate::secrets;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct NomadSettings {
    /// The task driver, such as docker, exec or raw_exec.
    pub driver: Literal,
    /// An image that has git, the agent program, helmroom and sleep.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<Literal>,
    /// More keys of the driver's `config`, such as `volumes`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub config: BTreeMap<String, DriverOption>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub constraints: Vec<Constraint>,
    /// Left out, it is `NOMAD_ADDR`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<Literal>,
    /// Left out, it is `NOMAD_NAMESPACE`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<Literal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_pool: Option<Literal>,
    /// How many MHz Nomad reserves for each of the sandbox's `cpus`.
    #[serde(skip_serializing_if = "Option::is_none")]
    mhz_per_cpu: Option<NonZeroU32>,
    /// How long a job may run. Left out, it is as long as the run's own time limits allow.
    #[serde(skip_serializing_if = "Option::is_none")]
    deadline: Option<Span>,
}

impl NomadSettings {
    pub fn mhz_per_cpu(&self) -> u32 {
        self.mhz_per_cpu.map_or(1000, NonZeroU32::get)
    }

    pub fn deadline(&self) -> Option<Duration> {
        self.deadline.map(|span| span.0)
    }

    pub(super) fn check(&self) -> Result<(), String> {
        if let Some(key) = ["command", "args", "image"].into_iter().find(|key| self.config.contains_key(*key))
        {
            return Err(format!("helmroom sets `{key}` in the driver's `config` itself"));
        }
        match self.config.iter().find_map(|(key, option)| credential_in(key, &option.0)) {
            Some(key) => {
                Err(format!("`{key}` looks like a secret, and whoever lists Nomad's jobs could read it"))
            }
            None => Ok(()),
        }
    }
}

/// Returns the innermost key whose value looks like a credential.
fn credential_in<'a>(key: &'a str, value: &'a Value) -> Option<&'a str> {
    match value {
        Value::Object(table) => table.iter().find_map(|(key, inner)| credential_in(key, inner)),
        Value::Array(list) => list.iter().find_map(|inner| credential_in(key, inner)),
        Value::String(text) => secrets::is_credential(key, text).then_some(key),
        _ => None,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Constraint {
    pub attribute: NodeAttribute,
    /// One of Nomad's operators. Left out, it is `=`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operator: Option<Literal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Literal>,
}

/// Text in which Nomad finds nothing to interpolate. Its escapes differ from field to field, so none is used.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Literal(String);

impl Literal {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Literal {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        check_literal(&text).map(|()| Self(text))
    }
}

fn check_literal(text: &str) -> Result<(), String> {
    match ["${", "%{"].into_iter().find(|opening| text.contains(opening)) {
        Some(opening) => Err(format!("Nomad would interpolate the `{opening}` of `{text}`")),
        None => Ok(()),
    }
}

/// A value of any shape, all of whose text is literal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct DriverOption(Value);

impl TryFrom<Value> for DriverOption {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        // In JSON, only a string can have a `$` or a `%` before a brace.
        check_literal(&value.to_string()).map(|()| Self(value))
    }
}

/// The name of something that Nomad knows of a node, such as `attr.kernel.name`, with or without `${}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct NodeAttribute(String);

impl NodeAttribute {
    pub fn interpolated(&self) -> String {
        format!("${{{}}}", self.0)
    }
}

impl TryFrom<String> for NodeAttribute {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let name = text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')).unwrap_or(&text);
        let is_known = ["attr.", "meta.", "node."].iter().any(|group| name.starts_with(group));
        if is_known && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-".contains(letter)) {
            Ok(Self(name.to_owned()))
        } else {
            Err(format!("`{text}` is not an attribute such as node.class, attr.kernel.name or meta.team"))
        }
    }
}
