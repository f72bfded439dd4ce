//! Says what differs between two configurations, one line for each key.

use serde_json::{Map, Value};

use super::read_yaml;
use crate::{printable, secrets, yaml};

/// Returns lines such as `check: npm test → make`. A key that is not set shows as a dash.
pub fn between(old: Option<&str>, new: Option<&str>) -> Vec<String> {
    let [old, new] = [old, new].map(|text| {
        let mut keys = Map::new();
        // A text that cannot be parsed sets nothing, and is reported where it is read.
        flatten("", &read_yaml(text.unwrap_or_default()).unwrap_or_default(), &mut keys);
        keys
    });
    let side = |key: &str, value: Option<&Value>| match value.map(shown) {
        Some(text) if is_secret(key, &text) => "…".to_owned(),
        Some(text) => text,
        None => "–".to_owned(),
    };
    let keys = new.keys().chain(old.keys().filter(|key| !new.contains_key(*key)));
    keys.filter(|key| old.get(*key) != new.get(*key))
        .map(|key| format!("{key}: {} → {}", side(key, old.get(key)), side(key, new.get(key))))
        .map(|line| printable::line(&line).into_owned())
        .collect()
}

pub(super) fn shown(value: &Value) -> String {
    value.as_str().map_or_else(|| yaml::inline(value), str::to_owned)
}

/// Only a variable's value is hidden, since the PM must be able to read the whole of a command.
fn is_secret(key: &str, value: &str) -> bool {
    key.rsplit_once(".env.").is_some_and(|(_, name)| secrets::is_credential(name, value))
}

fn flatten(key: &str, value: &Value, keys: &mut Map<String, Value>) {
    match value {
        Value::Null => {}
        Value::Object(entries) => {
            for (name, inner) in entries {
                flatten(format!("{key}.{name}").trim_start_matches('.'), inner, keys);
            }
        }
        Value::Array(roles) if key == "roles" => {
            for role in roles {
                flatten(&format!("roles.{}", shown(&role["name"])), role, keys);
            }
        }
        Value::Array(programs) if key.ends_with(".fallback") => {
            for (place, program) in (1..).zip(programs) {
                flatten(&format!("{key}.{place}"), program, keys);
            }
        }
        _ => _ = keys.insert(key.to_owned(), value.clone()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_changed_key_is_named_with_both_values_and_no_credential() {
        let old = "check: npm test\nroles:\n- {name: web, agent: claude}\n- {name: api, owns: [a/]}\n";
        let new = "# New\nroles:\n- {name: api, owns: [a/, b/], env: {API_KEY: abcdefgh12345678}}\n- {name: web, agent: claude}\n";
        assert_eq!(
            between(Some(old), Some(new)),
            ["roles.api.owns: [a/] → [a/, b/]", "roles.api.env.API_KEY: – → …", "check: npm test → –"]
        );
    }
}
