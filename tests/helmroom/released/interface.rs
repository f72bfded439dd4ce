//! All that the release offered is still offered. Additions pass.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{recorded_lines, starting_project, strings};
use crate::harness::TestProject;
use crate::mcp::Client;
use crate::screen::ControlRoom;

#[test]
fn every_released_command_and_flag_is_accepted() {
    let folder = TestProject::folder();
    // The parser refuses an unknown word before it reaches `--help`, and runs nothing after it.
    let accepts =
        |line: &str| folder.run(&line.split(' ').chain(["--help"]).collect::<Vec<_>>()).code == Some(0);
    assert!(!accepts("unknown") && !accepts("list --unknown") && !accepts("init --layout unknown"));
    let mut refused = recorded_lines("interface/commands.jsonl");
    refused.retain(|line| !accepts(line.as_str().unwrap()));
    assert!(refused.is_empty(), "{refused:#?}");
}

#[test]
fn every_released_setting_is_accepted() {
    let project = starting_project();
    let accepts = |config: &Value| {
        project.write("helmroom.yaml", &config.to_string());
        project.run(&["--board", "team/board.md", "list"]).code == Some(0)
    };
    assert!(!accepts(&json!({"unknown": 1})) && !accepts(&json!({"roles": [{"name": "web", "unknown": 1}]})));
    let mut refused = recorded_lines("interface/settings.jsonl");
    refused.retain(|config| !accepts(config));
    assert!(refused.is_empty(), "{refused:#?}");
}

#[tokio::test]
async fn every_released_tool_is_offered_to_the_same_roles_with_its_arguments() {
    let project = starting_project();
    let tools = recorded_lines("interface/tools.jsonl");
    let roles: BTreeSet<&str> = tools.iter().flat_map(|tool| strings(&tool["roles"])).collect();
    for role in roles {
        let offered = Client::start(&project, &["--as", role]).await.listing().await;
        for tool in tools.iter().filter(|tool| strings(&tool["roles"]).any(|known| known == role)) {
            let name = tool["name"].as_str().unwrap();
            let found = offered.iter().find(|found| found.name == name);
            let found = found.unwrap_or_else(|| panic!("{role} is not offered {name}"));
            assert_takes_the_same(name, &tool["schema"], &json!(*found.input_schema));
        }
    }
}

/// Arguments that fitted the recorded schema must fit the present one.
fn assert_takes_the_same(place: &str, recorded: &Value, found: &Value) {
    for required in strings(&found["required"]) {
        assert!(strings(&recorded["required"]).any(|old| old == required), "{place} now requires {required}");
    }
    let listed = |value: &Value| value.as_array().cloned().unwrap_or_else(|| vec![value.clone()]);
    for key in ["type", "enum"] {
        let is_kept = |old: &Value| found[key].is_null() || listed(&found[key]).contains(old);
        assert!(listed(&recorded[key]).iter().all(is_kept), "the {key} of {place} is now {}", found[key]);
    }
    for (name, inner) in recorded["properties"].as_object().into_iter().flatten() {
        let kept = found["properties"].get(name).unwrap_or_else(|| panic!("{place} has lost {name}"));
        assert_takes_the_same(&format!("{place}.{name}"), inner, kept);
    }
    if let Some(items) = recorded.get("items") {
        assert_takes_the_same(place, items, &found["items"]);
    }
}

/// The help shows no action's name. So each action first gets a key that no other has, by which its
/// description is found, and the row with that description must then have the released keys.
#[test]
fn every_released_action_keeps_its_name_and_its_keys() {
    let actions = recorded_lines("interface/keys.jsonl");
    let own_keys: BTreeMap<&str, String> = actions
        .iter()
        .zip(('\u{100}'..).map(String::from))
        .map(|(action, key)| (action["action"].as_str().unwrap(), key))
        .collect();
    let (usual, remapped) = (TestProject::team(), TestProject::team());
    remapped.beside("home").write(".config/helmroom/keys.yaml", &json!(own_keys).to_string());

    for (view, name) in [("1", "board"), ("2", "review"), ("3", "agents"), ("5", "timeline")] {
        let usual = help_rows(&usual, view, "?");
        let remapped = help_rows(&remapped, &own_keys[name], &own_keys["help"]);
        for action in actions.iter().filter(|action| action["view"] == view) {
            let own_key = &own_keys[action["action"].as_str().unwrap()];
            let row = remapped.iter().find(|(keys, _)| keys.contains(own_key));
            let (_, description) = row.unwrap_or_else(|| panic!("the help lacks {action}"));
            let is_bound = |(keys, text): &(Vec<String>, String)| {
                text == description
                    && strings(&action["keys"]).all(|key| keys.iter().any(|bound| bound == key))
            };
            assert!(usual.iter().any(is_bound), "{action} is not in {usual:?}");
        }
    }
}

/// Returns the keys and the description of each row in the help of one view.
fn help_rows(project: &TestProject, view_key: &str, help_key: &str) -> Vec<(Vec<String>, String)> {
    // The help fills a screen of this width, and needs no scrolling at this height.
    let mut room = ControlRoom::open_with(project, (72, 150), &[]);
    room.press(view_key).press(help_key).shows("Draw the screen afresh");
    let row = |line: &str| {
        let (keys, description) = line.trim_matches(['│', ' ']).split_once("  ")?;
        Some((keys.split(' ').map(str::to_owned).collect(), description.trim().to_owned()))
    };
    room.text().lines().filter(|line| line.contains('│')).filter_map(row).collect()
}
