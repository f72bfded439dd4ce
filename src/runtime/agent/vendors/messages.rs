//! The message format that Claude Code and Qwen Code share, in both directions.

use serde_json::{Value, json};

use crate::runtime::agent::adapter::LenientJson;
use crate::runtime::agent::steps::Steps;

/// Input stays open until a turn ends, so that the PM's messages can follow the brief.
pub(super) const STREAMING: [&str; 4] = ["--input-format", "stream-json", "--output-format", "stream-json"];

pub(super) fn send(text: &str, out: &mut Steps) {
    out.send_json(&json!({"type": "user", "message": {"role": "user", "content": text}}));
}

pub(super) fn on_assistant(event: &Value, editors: &[&str], out: &mut Steps) {
    let content = &event["message"]["content"];
    out.text(content.text());
    for block in content.items() {
        match block["type"].text() {
            "text" => out.text(block["text"].text()),
            "tool_use" => out.tool_call(block["id"].text(), block["name"].text(), &block["input"], editors),
            _ => {}
        }
    }
}

pub(super) fn on_user(event: &Value, out: &mut Steps) {
    for block in event["message"]["content"].items().iter().filter(|block| block["type"] == "tool_result") {
        out.tool_result(
            block["tool_use_id"].text(),
            block["is_error"] == true,
            &block["content"].joined_text(),
        );
    }
}

/// Returns a rule for each of these commands, with and without arguments.
pub(super) fn shell_rules(commands: &[String]) -> impl Iterator<Item = String> {
    commands.iter().flat_map(|command| [format!("Bash({command})"), format!("Bash({command} *)")])
}
