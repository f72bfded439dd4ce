//! The message format that Claude Code and Qwen Code share, in both directions.

use serde_json::{Value, json};

use crate::runtime::agent::json::LenientJson;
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
            "tool_use" => {
                let (name, input) = (block["name"].text(), &block["input"]);
                if matches!(name, "TaskStop" | "task_stop") {
                    out.subagents.call_off(input["task_id"].text());
                }
                out.tool_call(block["id"].text(), name, input, editors);
            }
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

/// Takes a `system` event whose subtype starts with `task_`, which is about a sub-agent or a background command.
pub(super) fn on_task(event: &Value, out: &mut Steps) {
    // Qwen Code puts the fields under `data`, and tells a sub-agent only by its `subagent_type`.
    let is_qwen = event["data"].is_object();
    let fields = if is_qwen { &event["data"] } else { event };
    let id = fields["task_id"].text();
    let is_agent = match fields["task_type"].as_str() {
        Some(kind) => ["agent", "teammate", "workflow"].iter().any(|word| kind.contains(word)),
        None => !is_qwen || fields["subagent_type"].is_string(),
    };
    match fields["status"].as_str().or(fields["patch"]["status"].as_str()) {
        _ if event["subtype"] == "task_started" => {
            out.subagents.start(id, fields["description"].text(), is_agent)
        }
        Some("stopped" | "killed" | "cancelled") => out.subagents.stop(id, is_agent),
        Some("completed" | "failed") => out.subagents.finish(id),
        _ => {}
    }
}

/// Returns a rule for each of these commands, with and without arguments.
pub(super) fn shell_rules(commands: &[String]) -> impl Iterator<Item = String> {
    commands.iter().flat_map(|command| [format!("Bash({command})"), format!("Bash({command} *)")])
}
