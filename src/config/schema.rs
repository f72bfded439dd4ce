//! Makes `assets/helmroom.schema.json` from the configuration's types.

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::json;

use super::nomad::{DriverOption, Literal, NodeAttribute};
use super::read::{LONGEST_PATTERN, MOST_PATTERNS, Patterns};
use super::runs_on::{PlaceSetting, PlaceTable, SshHost};
use super::sandbox::{SandboxSetting, Table};
use super::sharing::GitName;
use super::values::{Count, Size, Span};
use super::{CachePath, CommandLine, Config, Engine, Network, PagePath, StateName, Tool, Vendor};
use crate::board::State;
use crate::git::CommitPrefix;
use crate::rules::Duty;

/// States the schema of a type that accepts more spellings than its shape tells.
macro_rules! written_as {
    ($type:ident, |$generator:pat_param| $schema:tt) => {
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

written_as!(CommandLine, |_| {
    "description": "A line for the shell, or a list of a program and its arguments.",
    "type": ["string", "boolean", "array"],
    "items": {"type": ["string", "number", "boolean"]}
});
written_as!(Span, |_| {
    "description": "A length of time such as 90s or 1h 30m, or a number of seconds.",
    "type": ["string", "integer"],
    "minimum": 0
});
written_as!(Count, |_| {
    "description": "A count of tokens such as 200000, 200k or 1.5M.",
    "type": ["string", "number"],
    "minimum": 1
});
written_as!(Size, |_| {
    "description": "A size such as 512m or 2g, or a number of bytes.",
    "type": ["string", "number"],
    "minimum": 1 << 20
});
written_as!(CommitPrefix, |_| {"type": "string", "maxLength": 50});
written_as!(GitName, |_| {"type": "string", "minLength": 1});
written_as!(CachePath, |_| {"type": "string", "pattern": "^~?/.", "examples": ["~/.npm"]});
written_as!(PagePath, |_| {"type": "string", "pattern": "^/", "examples": ["/", "/cart"]});
written_as!(Patterns, |_| {
    "type": ["string", "array"],
    "minLength": 1,
    "maxLength": LONGEST_PATTERN,
    "maxItems": MOST_PATTERNS,
    "items": {"type": "string", "minLength": 1, "maxLength": LONGEST_PATTERN}
});
written_as!(StateName, |_| {"type": "string", "examples": State::KNOWN.map(State::key)});
written_as!(Tool, |_| {
    "description": "A built-in tool, or one of `mcp_servers`.",
    "type": "string",
    "examples": Tool::NAMES
});
written_as!(Network, |_| {
    "anyOf": [{"enum": ["on", "off", "none", true, false]}, {"type": "array", "items": {"type": "string"}}]
});
written_as!(SshHost, |_| {"type": "string", "pattern": "^[^-]", "examples": ["builder", "me@builder"]});
written_as!(Literal, |_| {"type": ["string", "number", "boolean"]});
written_as!(DriverOption, |_| {});
written_as!(NodeAttribute, |_| {"type": "string", "examples": ["node.class", "attr.kernel.name", "meta.team"]});
written_as!(PlaceSetting, |generator| {
    "anyOf": [{"const": "here"}, generator.subschema_for::<PlaceTable>()]
});
written_as!(SandboxSetting, |generator| {
    "anyOf": [generator.subschema_for::<Engine>(), generator.subschema_for::<Table>()]
});

/// Adds serde's aliases, which schemars leaves out.
fn schema() -> serde_json::Value {
    let mut schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<Config>().to_value();
    let definitions = &mut schema["definitions"];
    let vendors = Vendor::ALIASES.iter().map(|alias| (Vendor::schema_name(), *alias));
    for (name, alias) in vendors.chain([(Duty::schema_name(), "requirement-parser")]) {
        definitions[&*name]["enum"].as_array_mut().unwrap().push(json!(alias));
    }
    let keys = &mut definitions[&*Table::schema_name()]["properties"];
    for (key, alias) in [("engine", "kind"), ("engine", "type"), ("cpus", "cpu")] {
        keys[alias] = keys[key].clone();
    }
    schema
}

/// With `UPDATE_DOCS=1` this test rewrites the file.
#[test]
fn the_published_schema_is_that_of_the_types() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/helmroom.schema.json");
    let wanted = format!("{:#}\n", schema());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(file, &wanted).unwrap();
    }
    assert!(std::fs::read_to_string(file).unwrap() == wanted, "`UPDATE_DOCS=1 cargo test` rewrites {file}");
}
