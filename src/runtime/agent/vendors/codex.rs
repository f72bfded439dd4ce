//! Codex.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::Profile;
use crate::error::Result;
use crate::runtime::agent::adapter::{LenientJson, LineKind, Protocol};
use crate::runtime::agent::allowed_tools::AllowedTools;
use crate::runtime::agent::files::{JsonLines, entries};
use crate::runtime::agent::needs::Environment;
use crate::runtime::agent::servers::{OWN_SERVER, Server};
use crate::runtime::agent::steps::{Steps, summary};
use crate::runtime::agent::{Assignment, Fault, Invocation, Usage, settings};

pub(super) const PROFILE: Profile = Profile {
    name: "Codex",
    executable: "codex",
    install_command: "npm install -g @openai/codex",
    resume_argument: "resume",
    state_paths: |environment| vec![state_folder(environment)],
    settings_files: &["config.toml"],
    variables: &["OPENAI_API_KEY", "CODEX_API_KEY", "OPENAI_BASE_URL"],
    hosts: &["api.openai.com", "auth.openai.com", "chatgpt.com"],
    reads_through_shell: true,
    protocol: |assignment| Box::new(Codex::new(assignment)),
};

const ROLLOUT_LIMIT: usize = 128;

/// Codex's stdout counts tokens only after a turn that succeeds, and without sub-agents. Each thread's
/// rollout file has every call at once.
struct Codex {
    sessions: PathBuf,
    seen: BTreeSet<PathBuf>,
    rollouts: Vec<JsonLines>,
    logged: Usage,
}

impl Codex {
    fn new(assignment: &Assignment) -> Self {
        let sessions = state_folder(assignment.program_environment()).join("sessions");
        Self { seen: recent_rollouts(&sessions), rollouts: Vec::new(), sessions, logged: Usage::default() }
    }
}

impl Protocol for Codex {
    fn invocation(&self, assignment: &Assignment) -> Result<Invocation> {
        let allowed = AllowedTools::of(assignment);
        // Codex's sandbox cannot start inside ours, nor on most hosts where ours cannot, and then Codex
        // runs no command and exits 0. So that sandbox is kept only for a role that must not write.
        let writes = assignment.may_write && (allowed.write || allowed.runs_commands());
        let is_read_only = !assignment.sandboxed && !writes;
        let mode = if is_read_only { "read-only" } else { "danger-full-access" };
        let mut overrides = vec![format!("sandbox_mode=\"{mode}\""), "approval_policy=\"never\"".to_owned()];
        // A login shell may reset PATH, and lose `helmroom`.
        overrides.push("allow_login_shell=false".to_owned());
        if !allowed.extras {
            overrides.push("agents.enabled=false".to_owned());
        }
        if !allowed.web {
            overrides.push("web_search=\"disabled\"".to_owned());
        }
        // Codex reads and searches through its shell.
        if !(allowed.read || allowed.search || allowed.runs_commands()) {
            overrides.push("features.shell_tool=false".to_owned());
        }
        let servers = toml::Value::try_from(servers(assignment)).map_err(settings::toml_error)?;
        overrides.push(format!("mcp_servers={servers}"));

        let mut invocation = Invocation::of([PROFILE.executable, "exec", "--json"]);
        invocation.add_each("-c", overrides);
        invocation.add_each("--model", &assignment.model);
        invocation.add(&assignment.args);
        invocation.add(["-"]);
        Ok(invocation)
    }

    fn on_event(&mut self, event: &Value, out: &mut Steps) -> LineKind {
        match event["type"].text() {
            "thread.started" => out.session(event["thread_id"].text()),
            "turn.started" | "item.updated" => {}
            "item.started" => return on_item(&event["item"], false, out),
            "item.completed" => return on_item(&event["item"], true, out),
            "turn.completed" => {
                out.clear_failure();
                out.report_total(usage(&event["usage"]));
            }
            "turn.failed" => out.fail(Fault::classify(None, event["error"]["message"].text())),
            // This event is never final: it announces a retry, or says what `turn.failed` will repeat.
            "error" => {
                let message = event["message"].text();
                let attempt =
                    message.strip_prefix("Reconnecting... ").and_then(|rest| rest.split('/').next());
                let attempt = attempt.and_then(|attempt| attempt.parse().ok()).unwrap_or(0);
                out.output(message);
                out.retry(attempt, Fault::classify(None, message));
            }
            _ => return LineKind::UnknownEvent,
        }
        LineKind::KnownEvent
    }

    fn poll(&mut self, out: &mut Steps) {
        let Some(session) = out.session.clone() else { return };
        let recent = recent_rollouts(&self.sessions);
        let room = ROLLOUT_LIMIT.saturating_sub(self.rollouts.len());
        self.rollouts.extend(recent.difference(&self.seen).take(room).cloned().map(JsonLines::from_start));
        self.seen.extend(recent);
        // A sub-agent's records name its parent's session. Any other file is another agent's.
        self.rollouts.retain_mut(|rollout| {
            let mut is_ours = true;
            rollout.read("token_usage_record", |record| {
                if record["type"] == "token_usage_record" {
                    is_ours = record["payload"]["session_id"] == session;
                    if is_ours {
                        self.logged += usage(&record["payload"]["usage"]);
                    }
                }
            });
            is_ours
        });
        out.report_total(self.logged);
    }
}

fn on_item(item: &Value, is_complete: bool, out: &mut Steps) -> LineKind {
    let has_failed = item["status"] != "completed";
    match (item["type"].text(), is_complete) {
        ("agent_message", true) => out.text(item["text"].text()),
        ("command_execution", false) => out.tool("shell", &without_shell(item["command"].text())),
        ("command_execution", true) => out.tool_result("", has_failed, item["aggregated_output"].text()),
        ("file_change", true) => {
            for path in item["changes"].items().iter().map(|change| change["path"].text()) {
                out.tool("edit", path);
                if has_failed { out.tool_result("", true, "") } else { out.file_changed(path) }
            }
        }
        ("mcp_tool_call", false) => {
            let name = format!("mcp__{}__{}", item["server"].text(), item["tool"].text());
            out.tool(&name, &summary(&item["arguments"]));
        }
        ("mcp_tool_call", true) => {
            out.tool_result(
                "",
                has_failed,
                &(item["result"]["content"].joined_text() + item["error"]["message"].text()),
            );
        }
        ("collab_tool_call", false) => out.tool(item["tool"].text(), item["prompt"].text()),
        ("web_search", true) => out.tool("web_search", item["query"].text()),
        ("error", true) => out.output(item["message"].text()),
        (
            "agent_message" | "file_change" | "collab_tool_call" | "web_search" | "reasoning" | "todo_list",
            _,
        ) => {}
        _ => return LineKind::UnknownEvent,
    }
    LineKind::KnownEvent
}

/// Returns the script inside `/bin/bash -c '…'`, and any other command as it is.
fn without_shell(command: &str) -> String {
    match shlex::split(command).as_deref() {
        Some([shell, flag, script]) if shell.ends_with("sh") && (flag == "-c" || flag == "-lc") => {
            script.clone()
        }
        _ => command.to_owned(),
    }
}

fn state_folder(environment: Environment) -> PathBuf {
    environment.folder("CODEX_HOME", ".codex")
}

fn usage(usage: &Value) -> Usage {
    let count = |key| usage[key].count();
    Usage::with_cache_in_input(count("input_tokens"), count("output_tokens"), count("cached_input_tokens"))
}

/// Returns the folders `year/month/day`, newest first.
fn days(sessions: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let newest_first = |folder: PathBuf| entries(&folder).into_iter().rev().filter(|path| path.is_dir());
    newest_first(sessions.to_owned()).flat_map(newest_first).flat_map(newest_first)
}

/// Returns the rollout files of the last two days, since a run may cross midnight.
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
        table[name]["required"] = (name == OWN_SERVER).into();
    }
    // This table is merged into the user's, whose other servers must each be turned off.
    let users = settings::read(&state_folder(assignment.program_environment()).join("config.toml"));
    for name in users.get("mcp_servers").and_then(Value::as_object).into_iter().flat_map(Map::keys) {
        if table[name].is_null() {
            table[name] = json!({"enabled": false});
        }
    }
    table
}
