//! Claude Code.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::claude_failures::{Failures, RETRIES, RETRIES_VARIABLE};
use super::{Profile, messages};
use crate::error::Result;
use crate::runtime::agent::adapter::{LineKind, Protocol};
use crate::runtime::agent::allowed_tools::{AllowedTools, words_where};
use crate::runtime::agent::environment::Environment;
use crate::runtime::agent::json::LenientJson;
use crate::runtime::agent::servers::{OWN_SERVER, Server};
use crate::runtime::agent::steps::{Steps, UsageByCall};
use crate::runtime::agent::{Assignment, Fault, Invocation, Login, Usage, settings};
use crate::runtime::launch::{FolderLayout, PlaceNaming, ProgramPath};

pub(super) const PROFILE: Profile = Profile {
    name: "Claude Code",
    executable: "claude",
    install_command: "npm install -g @anthropic-ai/claude-code",
    resume_argument: "--resume",
    unattended_options: &["--max-turns", "--max-budget-usd", "--json-schema", "--no-session-persistence"],
    login,
    login_check: Some(&["auth", "status"]),
    state_paths: |environment| {
        let folder = |usual| environment.folder("CLAUDE_CONFIG_DIR", usual);
        vec![
            ProgramPath::CopiedFolder(folder(".claude"), &LAYOUT),
            ProgramPath::CopiedFile(folder("").join(".claude.json")),
        ]
    },
    settings_files: &["settings.json"],
    variables: &[
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "ANTHROPIC_BASE_URL",
        "ANTHROPIC_CUSTOM_HEADERS",
        "ANTHROPIC_FOUNDRY_API_KEY",
        "AWS_BEARER_TOKEN_BEDROCK",
    ],
    setting_prefixes: &[
        "ANTHROPIC_",
        "CLAUDE_",
        "MAX_",
        "MCP_",
        "BASH_MAX_",
        "BASH_DEFAULT_",
        "API_TIMEOUT_",
        "DISABLE_",
        "AWS_",
        "CLOUD_ML_",
        "VERTEX_",
    ],
    hosts: &["api.anthropic.com", "platform.claude.com", "console.anthropic.com", "claude.ai"],
    reads_through_shell: false,
    protocol: |_| Box::new(Claude::default()),
};

const LAYOUT: FolderLayout = FolderLayout {
    logins: &[".credentials.json"],
    by_place: Some(("projects", PlaceNaming::DashedAndCut)),
    caches: &[
        "*.lock",
        "*.jsonl",
        "backups",
        "cache",
        "debug",
        "downloads",
        "file-history",
        "ide",
        "image-cache",
        "paste-cache",
        "plans",
        "session-env",
        "sessions",
        "shell-snapshots",
        "statsig",
        "tasks",
        "telemetry",
        "todos",
    ],
    ..FolderLayout::ALL_SETTINGS
};

const EDITORS: [&str; 3] = ["Edit", "Write", "NotebookEdit"];
/// These tools would leave the worktree, outlast the run, or wait for a person.
const ALWAYS_WITHHELD: &str =
    "EnterWorktree ExitWorktree CronCreate ScheduleWakeup AskUserQuestion EnterPlanMode";

#[derive(Default)]
struct Claude {
    /// This count is live, but it lacks the output of sub-agents and a price.
    calls: UsageByCall,
    streaming_call: String,
    /// This count is complete, but it comes only at the end of a turn.
    turns: Usage,
    failures: Failures,
}

impl Protocol for Claude {
    fn invocation(&self, assignment: &Assignment) -> Result<Invocation> {
        let allowed = AllowedTools::of(assignment);

        // Only partial messages carry a call's true output count.
        let mut invocation =
            Invocation::of([PROFILE.executable, "-p", "--verbose", "--include-partial-messages"]);
        invocation.add(messages::STREAMING);
        invocation.add(["--mcp-config", &write_servers(assignment)?, "--strict-mcp-config"]);
        if !allowed.extras {
            let tools = words_where(&[
                (allowed.read, "Read"),
                (allowed.write, "Edit Write NotebookEdit"),
                (allowed.search, "Grep Glob"),
                (allowed.web, "WebFetch WebSearch"),
                (allowed.runs_commands(), "Bash"),
            ]);
            invocation.add(["--tools", &tools.join(",")]);
        }
        invocation.add(["--allowedTools"]);
        invocation.add(assignment.server_names().iter().map(|name| format!("mcp__{name}")));
        invocation.add(words_where(&[
            (allowed.read, "Read"),
            (allowed.web, "WebFetch WebSearch"),
            (allowed.shell, "Bash"),
        ]));
        invocation.add(messages::shell_rules(&allowed.commands));
        invocation.add(["--disallowedTools"]);
        invocation.add(words_where(&[(true, ALWAYS_WITHHELD), (!allowed.write, "Edit Write NotebookEdit")]));
        invocation.add(messages::shell_rules(&allowed.forbidden));
        // Skipping permissions altogether is refused to root.
        invocation.add(["--permission-mode", if allowed.write { "acceptEdits" } else { "dontAsk" }]);
        invocation.add_each(PROFILE.resume_argument, assignment.resumed_session());
        invocation.add_each("--model", &assignment.model);
        invocation.add(&assignment.args);
        invocation.set_variable("DISABLE_AUTOUPDATER", "1");
        if !assignment.program_environment().is_set(RETRIES_VARIABLE) {
            invocation.set_variable(RETRIES_VARIABLE, RETRIES.to_string());
        }
        Ok(invocation)
    }

    fn add_for_terminal(&self, assignment: &Assignment, invocation: &mut Invocation) -> Result<()> {
        invocation.add(["--mcp-config", &write_servers(assignment)?, "--strict-mcp-config"]);
        Ok(())
    }

    fn start(&mut self, assignment: &Assignment, out: &mut Steps) {
        messages::send(&assignment.brief, out);
    }

    fn tell(&mut self, text: &str, out: &mut Steps) -> bool {
        messages::send(text, out);
        true
    }

    fn on_event(&mut self, event: &Value, out: &mut Steps) -> LineKind {
        match (event["type"].text(), event["subtype"].text()) {
            ("system", "init") => {
                out.session(event["session_id"].text());
                out.api_key_source(event["apiKeySource"].text());
            }
            ("system", "api_retry") => self.failures.on_retry(event, out),
            ("system", "status" | "permission_denied" | "thinking_tokens") => {}
            ("system", subtype) if subtype.starts_with("task_") => messages::on_task(event, out),
            ("system", subtype) if subtype.starts_with("hook_") => {}
            ("rate_limit_event", _) => self.failures.on_limits(&event["rate_limit_info"], out),
            ("tool_progress" | "keep_alive", _) => {}
            ("stream_event", _) => self.on_partial(&event["event"], out),
            // This is an error in the form of an answer, and `result` repeats it.
            ("assistant", _) if event["is_api_error_message"] == true => self.failures.on_assistant(event),
            ("assistant", _) => {
                out.clear_failure();
                self.failures.on_assistant(event);
                messages::on_assistant(event, &EDITORS, out);
                self.count(event["message"]["id"].text(), &event["message"]["usage"], out);
            }
            ("user", _) => messages::on_user(event, out),
            ("result", _) => self.on_result(event, out),
            _ => return LineKind::UnknownEvent,
        }
        LineKind::KnownEvent
    }

    fn exit_fault(&self, exit_code: Option<i32>, stderr_fault: Fault) -> Option<Fault> {
        (exit_code != Some(0)).then(|| self.failures.of_exit(stderr_fault))
    }
}

impl Claude {
    fn count(&mut self, call: &str, usage: &Value, out: &mut Steps) {
        out.report_total(
            self.calls.count(
                call,
                Usage {
                    input: usage["input_tokens"]
                        .count()
                        .saturating_add(usage["cache_creation_input_tokens"].count()),
                    output: usage["output_tokens"].count(),
                    cache_read: usage["cache_read_input_tokens"].count(),
                    cost: None,
                },
            ),
        );
    }

    fn on_partial(&mut self, partial: &Value, out: &mut Steps) {
        match partial["type"].text() {
            "message_start" => partial["message"]["id"].text().clone_into(&mut self.streaming_call),
            "message_delta" => self.count(&self.streaming_call.clone(), &partial["usage"], out),
            _ => {}
        }
    }

    fn on_result(&mut self, result: &Value, out: &mut Steps) {
        // `usage` omits sub-agents.
        if let Some(models) = result["model_usage_since_last_result"].as_object() {
            self.turns += models.values().map(model_usage).sum();
            out.report_total(self.turns);
        } else if let Some(models) = result["modelUsage"].as_object() {
            out.report_session_total(models.values().map(model_usage).sum());
        }

        // An API failure has the subtype `success`.
        if result["is_error"] == true {
            out.fail(self.failures.of_result(result));
        } else {
            out.clear_failure();
        }
        // Claude Code still answers the messages that it has read by now.
        out.close_input();
    }
}

fn model_usage(model: &Value) -> Usage {
    Usage {
        input: model["inputTokens"].count().saturating_add(model["cacheCreationInputTokens"].count()),
        output: model["outputTokens"].count(),
        cache_read: model["cacheReadInputTokens"].count(),
        cost: model["costUSD"].as_f64(),
    }
}

/// Returns the path of a new file that lists the run's MCP servers.
fn write_servers(assignment: &Assignment) -> Result<String> {
    let mut servers = assignment.server_table(|server| match server {
        Server::Local { command, args, env } => json!({"command": command, "args": args, "env": env}),
        Server::Remote { url } => json!({"type": "http", "url": url}),
    });
    // Otherwise the model has to search for the tools that it reports with.
    if let Some(own) = servers.get_mut(OWN_SERVER) {
        own["alwaysLoad"] = true.into();
    }
    let servers = json!({"mcpServers": servers}).to_string();
    settings::write(&assignment.scratch.join("claude-mcp.json"), &servers)
}

/// With `-p`, Claude Code uses a key wherever it finds one, even one that was declined on a terminal.
fn login(environment: Environment) -> Login {
    let folder = |usual| environment.folder("CLAUDE_CONFIG_DIR", usual);
    let read = |path: PathBuf| Value::Object(settings::read(&path));
    let (user, account) =
        (read(folder(".claude").join("settings.json")), read(folder("").join(".claude.json")));
    let is_in_settings = |variable: &str| !user["env"][variable].text().is_empty();
    let is_set = |variable: &str| environment.is_set(variable) || is_in_settings(variable);
    if ["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"]
        .into_iter()
        .any(is_set)
    {
        return Login::Unknown;
    }
    // On macOS the login is in the keychain, and only the account is in a file.
    let has_subscription = is_set("CLAUDE_CODE_OAUTH_TOKEN")
        || read(folder(".claude").join(".credentials.json"))["claudeAiOauth"].is_object()
        || (account["oauthAccount"].is_object() && account["primaryApiKey"].is_null());
    let source = match ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"].into_iter().find(|name| is_set(name)) {
        Some(variable) if is_in_settings(variable) => format!("settings.json: {variable}"),
        Some(variable) => variable.to_owned(),
        None if user["apiKeyHelper"].is_string() => "settings.json: apiKeyHelper".to_owned(),
        None if has_subscription => return Login::Subscription,
        None if account["primaryApiKey"].is_string() => ".claude.json".to_owned(),
        None => return Login::Missing,
    };
    Login::Key { source, replaces_subscription: has_subscription }
}
