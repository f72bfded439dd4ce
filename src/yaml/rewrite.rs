//! Changes a YAML text to say something else, and keeps its comments and layout.

use serde_json::{Map, Value};
use serde_saphyr::Options;
use yaml_edit::{Document, Mapping, Sequence, YamlFile, YamlNode};

/// Returns `None` where no small edit says `wanted`, as when the value to change is behind an anchor.
pub fn rewrite(text: &str, wanted: &Map<String, Value>) -> Option<String> {
    let (mark, body) = text.split_at(text.len() - text.trim_start_matches('\u{feff}').len());
    let old = value_of(body)?;
    let file: YamlFile = body.parse().ok()?;
    let document = file.ensure_document();
    match old.as_object() {
        Some(old) => change_mapping(&document.as_mapping()?, old, wanted)?,
        None => {
            for (key, value) in wanted {
                document.set(key.as_str(), node(value)?);
            }
        }
    }
    let new = file.to_string();
    let said = value_of(&new)?;
    let is_as_wanted = said.as_object().map_or(said.is_null() && wanted.is_empty(), |said| said == wanted);
    is_as_wanted.then(|| format!("{mark}{new}"))
}

/// Writes a value on one line, with quotes only where they are needed.
pub fn inline(value: &Value) -> String {
    match value {
        Value::String(text) if is_plain(text) => text.clone(),
        Value::Array(items) => format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", ")),
        Value::Object(entries) => {
            let entry =
                |(key, value): (&String, _)| format!("{}: {}", inline(&key.as_str().into()), inline(value));
            format!("{{{}}}", entries.iter().map(entry).collect::<Vec<_>>().join(", "))
        }
        other => crate::printable::json(other),
    }
}

fn is_plain(text: &str) -> bool {
    !text.contains(char::is_control) && value_of(&format!("[{text}]")) == Some(Value::from([text]))
}

/// A text that cannot be parsed has no value, and the caller then refuses to change it.
fn value_of(text: &str) -> Option<Value> {
    super::parse(text, Options::default()).ok()
}

fn node(value: &Value) -> Option<YamlNode> {
    format!("value: {}", inline(value)).parse::<Document>().ok()?.as_mapping()?.get("value")
}

fn change_mapping(mapping: &Mapping, old: &Map<String, Value>, new: &Map<String, Value>) -> Option<()> {
    for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(value)) {
        let written = mapping.get(key.as_str());
        match (old.get(key), value, &written) {
            (Some(Value::Object(old)), Value::Object(new), Some(YamlNode::Mapping(inner))) => {
                change_mapping(inner, old, new)?
            }
            (Some(Value::Array(old)), Value::Array(new), Some(YamlNode::Sequence(inner)))
                if !old.is_empty() && !new.is_empty() =>
            {
                change_sequence(inner, old, new)?
            }
            _ => mapping.set(key.as_str(), node(value)?),
        }
    }
    for key in old.keys().filter(|key| !new.contains_key(*key)) {
        mapping.remove(key.as_str());
    }
    Some(())
}

/// Items that stay keep their lines, and so their comments. New items go at the end.
fn change_sequence(sequence: &Sequence, old: &[Value], new: &[Value]) -> Option<()> {
    let mut wanted = new.iter().peekable();
    let mut dropped = Vec::new();
    for (at, item) in old.iter().enumerate() {
        match (item, wanted.peek(), sequence.get(at)) {
            (_, Some(next), _) if *next == item => {}
            (Value::Object(item), Some(Value::Object(next)), Some(YamlNode::Mapping(inner)))
                if old.len() == new.len() =>
            {
                change_mapping(&inner, item, next)?
            }
            _ => {
                dropped.push(at);
                continue;
            }
        }
        wanted.next();
    }
    for item in wanted {
        sequence.push(node(item)?);
    }
    for at in dropped.into_iter().rev() {
        sequence.remove(at);
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn changed(text: &str, change: impl FnOnce(&mut Value)) -> Option<String> {
        let mut value = value_of(text).filter(|value| !value.is_null()).unwrap_or_else(|| json!({}));
        change(&mut value);
        rewrite(text, value.as_object().unwrap())
    }

    #[test]
    fn only_the_changed_values_are_touched() {
        let text = "# Ours\nsetup: npm ci  # quick\nroles:\n  - name: web # first\n    owns:\n      - src/ # code\n      - lib/\n  - {name: api}\n";
        let new = changed(text, |value| {
            value["setup"] = json!("pnpm install");
            value["roles"][0]["owns"] = json!(["src/", "docs/"]);
            value["roles"][1]["agent"] = json!("codex");
        });
        let wanted = text.replace("npm ci", "pnpm install").replace("lib/", "docs/");
        assert_eq!(new.unwrap(), wanted.replace("api}", "api, agent: codex}"));
    }

    #[test]
    fn a_file_is_changed_however_it_was_saved() {
        let set = |text| changed(text, |value| value["check"] = json!("make")).unwrap();
        assert_eq!(set(""), "check: make\n");
        assert_eq!(set("# Ours\n"), "# Ours\ncheck: make\n");
        assert_eq!(set("\u{feff}check: x\r\nsetup: y\r\n"), "\u{feff}check: make\r\nsetup: y\r\n");
        assert_eq!(set("---\nsetup: y").trim_end(), "---\nsetup: y\ncheck: make");
    }

    #[test]
    fn any_text_stays_text() {
        for text in [
            "no", "5", "a: b", "a #b", "*", "[x]", "a, b", "一\n二", " x", "'", "\"", "", "~", "\u{1b}[m",
            "$A && b",
        ] {
            let new = changed("setup: x\nowns: [a]\n", |value| {
                (value["setup"], value["owns"]) = (json!(text), json!(["a", text]));
            });
            assert_eq!(value_of(&new.unwrap()), Some(json!({"setup": text, "owns": ["a", text]})));
        }
    }

    #[test]
    fn a_change_never_reaches_another_use_of_an_anchor() {
        let new =
            changed("setup: &both [make]\ncheck: *both\n", |value| value["setup"] = json!(["make", "all"]));
        assert!(new.is_none_or(|new| value_of(&new).unwrap()["check"] == json!(["make"])));
    }

    #[test]
    fn damaged_text_is_rewritten_to_the_wanted_value_or_not_at_all() {
        crate::fuzzing::fuzz(include_str!("rewrite.rs"), |text| {
            let wanted = Map::from_iter([("check".to_owned(), Value::from(text))]);
            for before in [text, "check: true # kept\n"] {
                if let Some(after) = rewrite(before, &wanted) {
                    assert_eq!(value_of(&after), Some(Value::Object(wanted.clone())));
                }
            }
        });
    }
}
