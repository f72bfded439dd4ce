//! Codex.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::dialect::{Dialect, Heard, Lenient};
use super::grant::Grant;
use super::servers::{OWN, Server};
use super::steps::{Steps, summary};
use super::tail::{Tail, entries, read_settings};
use super::{Assignment, Fault, Invocation, Usage};
use crate::error::Result;

const ROLLOUT_LIMIT: usize = 128;

/// Its stdout counts tokens only after a turn that succeeds, and without sub-agents. Each thread's
/// rollout file has every call at once.
pub(super) struct Codex {
    sessions: PathBuf,
    seen: BTreeSet<PathBuf>,
    rollouts: Vec<Tail>,
    logged: Usage,
}

impl Codex {
    pub fn new(assignment: &Assignment) -> Self {
        let sessions = assignment.folder("CODEX_HOME", ".codex").join("sessions");
        Self { seen: recent_rollouts(&sessions), rollouts: Vec::new(), sessions, logged: Usage::default() }
    }
}

impl Dialect for Codex {
    fn invocation(&self, assignment: &Assignment) -> Result<Invocation> {
        let grant = Grant::of(assignment);
        // Its own sandbox cannot start inside ours, nor on most hosts where ours cannot, and then it
        // runs no command and exits 0. So it is kept for a role that must not write.
        let writes = assignment.may_write && (grant.write || grant.runs_commands());
        let is_read_only = !assignment.sandboxed && !writes;
        let mode = if is_read_only { "read-only" } else { "danger-full-access" };
        let mut settings = vec![format!("sandbox_mode=\"{mode}\""), "approval_policy=\"never\"".to_owned()];
        // A login shell may reset PATH, and lose `helmroom`.
        settings.push("allow_login_shell=false".to_owned());
        if !grant.is_open {
            settings.push("agents.enabled=false".to_owned());
        }
        if !grant.web {
            settings.push("web_search=\"disabled\"".to_owned());
        }
        // It reads and searches through its shell.
        if !(grant.read || grant.search || grant.runs_commands()) {
            settings.push("features.shell_tool=false".to_owned());
        }
        settings.push(format!("mcp_servers={}", inline_toml(&servers(assignment))));

        let mut invocation = Invocation::of(["codex", "exec", "--json"]);
        invocation.each("-c", settings);
        invocation.each("--model", &assignment.model);
        invocation.add(&assignment.args);
        invocation.add(["-"]);
        Ok(invocation)
    }

    fn hear(&mut self, event: &Value, out: &mut Steps) -> Heard {
        match event["type"].text() {
            "thread.started" => out.session(event["thread_id"].text()),
            "turn.started" | "item.updated" => {}
            "item.started" => return hear_item(&event["item"], false, out),
            "item.completed" => return hear_item(&event["item"], true, out),
            "turn.completed" => {
                out.recover();
                out.reach(usage(&event["usage"]));
            }
            "turn.failed" => out.fail(Fault::classify(None, event["error"]["message"].text())),
            // Never final: a notice of a retry, or a copy of what `turn.failed` is about to say.
            "error" => {
                let message = event["message"].text();
                let attempt =
                    message.strip_prefix("Reconnecting... ").and_then(|rest| rest.split('/').next());
                let attempt = attempt.and_then(|attempt| attempt.parse().ok()).unwrap_or(0);
                out.output(message);
                out.retry(attempt, Fault::classify(None, message));
            }
            _ => return Heard::Unknown,
        }
        Heard::Known
    }

    fn poll(&mut self, out: &mut Steps) {
        let Some(session) = out.session.clone() else { return };
        let recent = recent_rollouts(&self.sessions);
        let room = ROLLOUT_LIMIT.saturating_sub(self.rollouts.len());
        self.rollouts.extend(recent.difference(&self.seen).take(room).cloned().map(Tail::from_start));
        self.seen.extend(recent);
        // A sub-agent's records name its parent's session. Any other file is another agent's.
        self.rollouts.retain_mut(|rollout| {
            let mut is_ours = true;
            rollout.read("token_usage_record", |record| {
                if record["type"] == "token_usage_record" {
                    is_ours = record["payload"]["session_id"] == session;
                    self.logged +=
                        if is_ours { usage(&record["payload"]["usage"]) } else { Usage::default() };
                }
            });
            is_ours
        });
        out.reach(self.logged);
    }
}

fn hear_item(item: &Value, is_complete: bool, out: &mut Steps) -> Heard {
    let has_failed = item["status"] != "completed";
    match (item["type"].text(), is_complete) {
        ("agent_message", true) => out.text(item["text"].text()),
        ("command_execution", false) => out.tool("shell", &unwrapped(item["command"].text())),
        ("command_execution", true) => out.result("", has_failed, item["aggregated_output"].text()),
        ("file_change", true) => {
            for path in item["changes"].items().iter().map(|change| change["path"].text()) {
                out.tool("edit", path);
                if has_failed { out.result("", true, "") } else { out.changed(path) }
            }
        }
        ("mcp_tool_call", false) => {
            let name = format!("mcp__{}__{}", item["server"].text(), item["tool"].text());
            out.tool(&name, &summary(&item["arguments"]));
        }
        ("mcp_tool_call", true) => {
            out.result(
                "",
                has_failed,
                &(item["result"]["content"].prose() + item["error"]["message"].text()),
            );
        }
        ("collab_tool_call", false) => out.tool(item["tool"].text(), item["prompt"].text()),
        ("web_search", true) => out.tool("web_search", item["query"].text()),
        ("error", true) => out.output(item["message"].text()),
        (
            "agent_message" | "file_change" | "collab_tool_call" | "web_search" | "reasoning" | "todo_list",
            _,
        ) => {}
        _ => return Heard::Unknown,
    }
    Heard::Known
}

/// The command inside `/bin/bash -c '…'`, as far as its quoting is simple.
fn unwrapped(command: &str) -> String {
    let (shell, rest) = command.split_once(' ').unwrap_or_default();
    let Some(script) =
        rest.strip_prefix("-c ").or(rest.strip_prefix("-lc ")).filter(|_| shell.ends_with("sh"))
    else {
        return command.to_owned();
    };
    let inside = script.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
    let plain = inside.filter(|inside| !inside.contains('\'')).unwrap_or(script);
    serde_json::from_str(script).unwrap_or_else(|_| plain.to_owned())
}

fn usage(usage: &Value) -> Usage {
    let count = |key| usage[key].count();
    Usage::with_cache_in_input(count("input_tokens"), count("output_tokens"), count("cached_input_tokens"))
}

/// The folders `year/month/day`, newest first.
fn days(sessions: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let newest_first = |folder: PathBuf| entries(&folder).into_iter().rev().filter(|path| path.is_dir());
    newest_first(sessions.to_owned()).flat_map(newest_first).flat_map(newest_first)
}

/// Of two days, since a run may cross midnight.
fn recent_rollouts(sessions: &Path) -> BTreeSet<PathBuf> {
    days(sessions).take(2).flat_map(|day| entries(&day)).collect()
}

fn servers(assignment: &Assignment) -> Value {
    // Without the approval mode, every call is refused.
    let mut table = assignment.server_table(|server| match server {
        Server::Local { command, args, env } => {
            json!({"command": command, "args": args, "env": env, "default_tools_approval_mode": "approve"})
        }
        Server::Remote { url } => json!({"url": url, "default_tools_approval_mode": "approve"}),
    });
    for name in assignment.server_names() {
        table[name]["enabled"] = true.into();
        table[name]["required"] = (name == OWN).into();
    }
    // This table is merged into the user's, whose other servers must each be turned off.
    let settings = read_settings(&assignment.folder("CODEX_HOME", ".codex").join("config.toml"));
    let settings: toml::Table = settings.parse().unwrap_or_default();
    for name in
        settings.get("mcp_servers").and_then(toml::Value::as_table).into_iter().flat_map(toml::Table::keys)
    {
        if table[name].is_null() {
            table[name] = json!({"enabled": false});
        }
    }
    table
}

/// Apart from its tables, JSON without `null` is TOML.
fn inline_toml(value: &Value) -> String {
    let Some(fields) = value.as_object() else { return value.to_string() };
    let fields = fields.iter().map(|(key, value)| format!("{}={}", json!(key), inline_toml(value)));
    format!("{{{}}}", fields.collect::<Vec<_>>().join(","))
}
