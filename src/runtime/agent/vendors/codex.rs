//! Codex.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::Profile;
use super::codex_failures::{self, Failures};
use crate::error::Result;
use crate::runtime::agent::adapter::{LineKind, Protocol};
use crate::runtime::agent::allowed_tools::AllowedTools;
use crate::runtime::agent::environment::Environment;
use crate::runtime::agent::files::{JsonLines, entries, name_ends_with};
use crate::runtime::agent::json::LenientJson;
use crate::runtime::agent::servers::{OWN_SERVER, Server};
use crate::runtime::agent::steps::{Steps, summary};
use crate::runtime::agent::{Assignment, Invocation, Login, Usage, settings};
use crate::runtime::launch::{FolderLayout, ProgramPath};

pub(super) const PROFILE: Profile = Profile {
    name: "Codex",
    executable: "codex",
    install_command: "npm install -g @openai/codex",
    resume_argument: "resume",
    unattended_options: &[
        "--skip-git-repo-check",
        "--ephemeral",
        "--ignore-user-config",
        "--ignore-rules",
        "--trust",
        "--color",
        "--output-schema",
        "--output-last-message",
        "-o",
        "--thread-source",
    ],
    login,
    login_check: Some(&["login", "status"]),
    state_paths: |environment| vec![ProgramPath::CopiedFolder(state_folder(environment), &LAYOUT)],
    settings_files: &["config.toml", "*.config.toml"],
    variables: &["OPENAI_API_KEY", "CODEX_API_KEY", "OPENAI_BASE_URL", "CODEX_ACCESS_TOKEN"],
    setting_prefixes: &["CODEX_", "OPENAI_"],
    hosts: &["api.openai.com", "auth.openai.com", "chatgpt.com"],
    reads_through_shell: true,
    protocol: |assignment| Box::new(Codex::new(assignment)),
};

const LAYOUT: FolderLayout = FolderLayout {
    logins: &["auth.json", ".credentials.json"],
    conversations: &["sessions", "archived_sessions"],
    caches: &[
        "*.sqlite*",
        "*.jsonl",
        "*locks",
        "app-server*",
        "cache",
        "log",
        "shell_snapshots",
        "tmp",
        ".tmp",
        "worktrees",
    ],
    database_variable: Some(("CODEX_SQLITE_HOME", None)),
    ..FolderLayout::ALL_SETTINGS
};

const ROLLOUT_LIMIT: usize = 128;

/// Codex's stdout counts tokens only after a turn that succeeds, and without sub-agents. Each thread's
/// rollout file has every call at once.
struct Codex {
    sessions: PathBuf,
    seen: BTreeSet<PathBuf>,
    rollouts: Vec<JsonLines>,
    logged: Usage,
    failures: Failures,
}

impl Codex {
    fn new(assignment: &Assignment) -> Self {
        let sessions = state_folder(assignment.program_environment()).join("sessions");
        // A resumed session goes on in its first file, however old that is.
        let resumed = assignment.resumed_session().and_then(|id| {
            let end = format!("-{id}.jsonl");
            days(&sessions).flat_map(|day| entries(&day)).find(|path| name_ends_with(path, &end))
        });
        let rollouts = resumed.into_iter().map(JsonLines::from_start).collect();
        Self {
            seen: recent_rollouts(&sessions),
            rollouts,
            sessions,
            logged: Usage::default(),
            failures: Failures::default(),
        }
    }
}

impl Protocol for Codex {
    fn invocation(&self, assignment: &Assignment) -> Result<Invocation> {
        let allowed = AllowedTools::of(assignment);
        let mut overrides = vec!["approval_policy=\"never\""];
        if !allowed.extras {
            overrides.push("agents.enabled=false");
        }
        if !allowed.web {
            overrides.push("web_search=\"disabled\"");
        }

        let mut invocation = Invocation::of([PROFILE.executable, "exec", "--json"]);
        add_sandbox_and_servers(assignment, &mut invocation)?;
        invocation.add_each("-c", overrides);
        // Codex reads and searches through its shell.
        if !(allowed.read || allowed.search || allowed.runs_commands()) {
            invocation.add(["--disable", "shell_tool"]);
        }
        invocation.add_each("--model", &assignment.model);
        invocation.add(&assignment.args);
        invocation.add_each(PROFILE.resume_argument, assignment.resumed_session());
        invocation.add(["-"]);
        Ok(invocation)
    }

    fn add_for_terminal(&self, assignment: &Assignment, invocation: &mut Invocation) -> Result<()> {
        // A shared daemon would run the commands outside the run's processes, where no stop reaches them.
        invocation.add(["--no-daemon"]);
        add_sandbox_and_servers(assignment, invocation)
    }

    fn on_event(&mut self, event: &Value, out: &mut Steps) -> LineKind {
        match event["type"].text() {
            "thread.started" => out.session(event["thread_id"].text()),
            "turn.started" | "item.updated" => {}
            "item.started" => return on_item(&event["item"], false, out),
            "item.completed" => {
                self.failures.on_answer();
                return on_item(&event["item"], true, out);
            }
            "turn.completed" => {
                out.clear_failure();
                out.report_session_total(usage(&event["usage"]));
            }
            "turn.failed" => {
                self.poll(out);
                out.fail(codex_failures::of_turn(event["error"]["message"].text(), out));
            }
            "error" => self.failures.on_error(event["message"].text(), out),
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
        out.report_logged_total(self.logged);
        self.failures.read_limits(&self.rollouts, out);
    }
}

/// Codex 0.177's help calls `-c` deprecated, in favour of flags and `config.toml`. It stays because MCP servers
/// and most other settings have no flag, `config.toml` is the user's, and a profile file would have to lie
/// among the user's and take the one `--profile`. `--sandbox` is left free for the role's `args`.
fn add_sandbox_and_servers(assignment: &Assignment, invocation: &mut Invocation) -> Result<()> {
    let allowed = AllowedTools::of(assignment);
    let writes = assignment.may_write && (allowed.write || allowed.runs_commands());
    // Codex's sandbox cannot start inside ours, nor on a Linux where ours cannot, and then Codex runs no
    // command and exits 0. There it is kept only for a role that must not write.
    let mode = match &assignment.own_sandbox {
        _ if assignment.sandboxed => "danger-full-access",
        _ if !writes => "read-only",
        Some(_) => "workspace-write",
        None => "danger-full-access",
    };
    invocation.add(["-c", &format!("sandbox_mode=\"{mode}\"")]);
    if let Some(own) = assignment.own_sandbox.as_ref().filter(|_| writes) {
        invocation.add(["-c", &format!("sandbox_workspace_write.network_access={}", own.has_network)]);
        invocation.add_each("--add-dir", own.writable.iter().map(|folder| folder.to_string_lossy()));
    }
    // A login shell may reset PATH, and lose `helmroom`.
    invocation.add(["-c", "allow_login_shell=false"]);
    // The connectors of a ChatGPT account are not among `mcp_servers`.
    invocation.add(["--disable", "apps"]);
    let servers = toml::Value::try_from(servers(assignment)).map_err(settings::toml_error)?;
    invocation.add(["-c", &format!("mcp_servers={servers}")]);
    Ok(())
}

fn login(environment: Environment) -> Login {
    let read = |file| Value::Object(settings::read(&state_folder(environment).join(file)));
    let (config, stored) = (read("config.toml"), read("auth.json"));
    let has_subscription = stored["tokens"].is_object();
    if !matches!(config["model_provider"].text(), "" | "openai") || environment.is_set("CODEX_ACCESS_TOKEN") {
        Login::Unknown
    } else if environment.is_set("CODEX_API_KEY") {
        Login::Key { source: "CODEX_API_KEY".to_owned(), replaces_subscription: has_subscription }
    } else if has_subscription {
        Login::Subscription
    } else if stored["OPENAI_API_KEY"].is_string() {
        Login::key("auth.json")
    } else if matches!(config["cli_auth_credentials_store"].text(), "keyring" | "auto") {
        Login::OutOfReach { variable: "CODEX_API_KEY" }
    } else if environment.is_set("OPENAI_API_KEY")
        || !settings::files_named(&state_folder(environment), "*.config.toml").is_empty()
    {
        // A profile, or an older Codex, may use another key.
        Login::Unknown
    } else {
        Login::Missing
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
