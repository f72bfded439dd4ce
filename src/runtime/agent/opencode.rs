//! OpenCode.

use serde_json::{Map, Value, json};

use super::dialect::{Dialect, Heard, Lenient};
use super::grant::Grant;
use super::servers::Server;
use super::steps::Steps;
use super::tail::{parse_settings, read_settings};
use super::{Assignment, Fault, Invocation, Usage};
use crate::error::Result;

const EDITORS: [&str; 3] = ["edit", "write", "multiedit"];
const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";

pub(super) struct OpenCode;

impl Dialect for OpenCode {
    fn invocation(&self, assignment: &Assignment) -> Result<Invocation> {
        let mut config = parse_settings(assignment.environment.get(CONFIG).map_or("", String::as_str));
        let mut servers = assignment.server_table(|server| match server {
            Server::Local { command, args, env } => {
                json!({"type": "local", "command": ([vec![command], args].concat()), "environment": env, "enabled": true})
            }
            Server::Remote { url } => json!({"type": "remote", "url": url, "enabled": true}),
        });
        // This configuration is merged into the user's, whose other servers must each be turned off.
        for file in config_files(assignment) {
            for name in file.get("mcp").and_then(Value::as_object).into_iter().flat_map(Map::keys) {
                if servers[name].is_null() {
                    servers[name] = json!({"enabled": false});
                }
            }
        }
        config.insert("mcp".to_owned(), servers);
        config.insert("permission".to_owned(), permissions(assignment));
        config.insert("autoupdate".to_owned(), false.into());

        let mut invocation = Invocation::of(["opencode", "run", "--format", "json", "--auto"]);
        invocation.each("--model", &assignment.model);
        invocation.add(&assignment.args);
        invocation.set(CONFIG, Value::Object(config).to_string());
        // It believes this variable over its working directory.
        invocation.set("PWD", assignment.worktree.to_string_lossy());
        Ok(invocation)
    }

    fn hear(&mut self, event: &Value, out: &mut Steps) -> Heard {
        if out.session.is_none() {
            out.session(event["sessionID"].text());
        }
        let part = &event["part"];
        match event["type"].text() {
            "step_start" | "reasoning" => {}
            "text" => out.text(part["text"].text()),
            "tool_use" => hear_tool(part, out),
            "step_finish" => {
                let (tokens, cost) = (&part["tokens"], part["cost"].as_f64());
                out.spend(Usage {
                    input: tokens["input"].count().saturating_add(tokens["cache"]["write"].count()),
                    output: tokens["output"].count().saturating_add(tokens["reasoning"].count()),
                    cache_read: tokens["cache"]["read"].count(),
                    cost,
                });
            }
            // After an overflow it can start over without end, so the supervisor must hear of it now.
            "error" => {
                let (name, data) = (event["error"]["name"].text(), &event["error"]["data"]);
                let message = data["message"].as_str().unwrap_or(name);
                out.fail(Fault::classify(data["statusCode"].as_u64(), message).or_kind_of(name));
            }
            _ => return Heard::Unknown,
        }
        Heard::Known
    }
}

/// It reports a call only when the call has ended.
fn hear_tool(part: &Value, out: &mut Steps) {
    let (id, state) = (part["callID"].text(), &part["state"]);
    let is_error =
        state["status"] == "error" || state["metadata"]["exit"].as_i64().is_some_and(|code| code != 0);
    out.call(id, part["tool"].text(), &state["input"], &EDITORS);
    out.result(id, is_error, state["error"].as_str().unwrap_or(state["output"].text()));
    if part["tool"] == "apply_patch" {
        state["metadata"]["files"].items().iter().for_each(|file| out.changed(file["filePath"].text()));
    }
}

fn config_files(assignment: &Assignment) -> impl Iterator<Item = Map<String, Value>> {
    let user = assignment.folder("XDG_CONFIG_HOME", ".config").join("opencode");
    let folders = [user, assignment.worktree.clone(), assignment.worktree.join(".opencode")];
    let files = folders
        .into_iter()
        .flat_map(|folder| ["opencode.json", "opencode.jsonc"].map(|name| folder.join(name)));
    let named = assignment.environment.get("OPENCODE_CONFIG").map(Into::into);
    files.chain(named).map(|path| parse_settings(&read_settings(&path)))
}

/// The last rule that matches decides.
fn permissions(assignment: &Assignment) -> Value {
    let grant = Grant::of(assignment);
    let verdict = |is_allowed| Value::from(if is_allowed { "allow" } else { "deny" });
    let mut shell = json!({"*": verdict(grant.shell)});
    for (commands, is_allowed) in [(&grant.commands, true), (&grant.forbidden, false)] {
        commands.iter().for_each(|command| shell[format!("{command} *")] = verdict(is_allowed));
    }
    let mut rules =
        if grant.is_open { json!({}) } else { json!({"*": "deny", "external_directory": "allow"}) };
    for (tools, is_allowed) in [
        ("read", grant.read),
        ("edit", grant.write),
        ("grep glob list lsp", grant.search),
        ("webfetch websearch codesearch", grant.web),
    ] {
        // A role that names no tools keeps the user's own finer rules.
        if !(grant.is_open && is_allowed) {
            tools.split(' ').for_each(|tool| rules[tool] = verdict(is_allowed));
        }
    }
    rules["bash"] = if grant.runs_commands() { shell } else { verdict(false) };
    assignment.server_names().iter().for_each(|name| rules[format!("{name}_*")] = verdict(true));
    rules
}
