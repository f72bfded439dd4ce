//! Qwen Code.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Profile, messages};
use crate::error::Result;
use crate::runtime::agent::adapter::{LineKind, Protocol, QueuedMessages};
use crate::runtime::agent::allowed_tools::{AllowedTools, words_where};
use crate::runtime::agent::environment::Environment;
use crate::runtime::agent::files::{JsonLines, entries};
use crate::runtime::agent::json::LenientJson;
use crate::runtime::agent::servers::Server;
use crate::runtime::agent::steps::Steps;
use crate::runtime::agent::{Assignment, Fault, FaultKind, Invocation, Login, Usage, settings};
use crate::runtime::launch::{FolderLayout, PlaceNaming, ProgramPath};

pub(super) const PROFILE: Profile = Profile {
    name: "Qwen Code",
    executable: "qwen",
    install_command: "npm install -g @qwen-code/qwen-code",
    resume_argument: "--resume",
    unattended_options: &["--output-format", "-o", "--json-schema"],
    login,
    login_check: None,
    state_paths: |environment| {
        let folder = |variable| ProgramPath::CopiedFolder(environment.folder(variable, ".qwen"), &LAYOUT);
        vec![folder("QWEN_HOME"), folder("QWEN_RUNTIME_DIR")]
    },
    settings_files: &["settings.json"],
    variables: &["OPENAI_API_KEY", "DASHSCOPE_API_KEY", "BAILIAN_CODING_PLAN_API_KEY", "OPENAI_BASE_URL"],
    setting_prefixes: &["QWEN_", "OPENAI_"],
    hosts: &[
        "dashscope.aliyuncs.com",
        "dashscope-intl.aliyuncs.com",
        "coding.dashscope.aliyuncs.com",
        "coding-intl.dashscope.aliyuncs.com",
        "chat.qwen.ai",
        "portal.qwen.ai",
    ],
    reads_through_shell: false,
    protocol: |assignment| Box::new(Qwen::new(assignment)),
};

const LAYOUT: FolderLayout = FolderLayout {
    logins: &["oauth_creds.json", "mcp-oauth-tokens.json"],
    conversations: &["usage"],
    by_place: Some(("projects", PlaceNaming::Dashed)),
    caches: &["*.lock", "*.jsonl", "debug", "ide", "insights", "session-start-perf", "tmp", "todos"],
    ..FolderLayout::ALL_SETTINGS
};

pub const EDITORS: [&str; 3] = ["edit", "write_file", "notebook_edit"];
/// These tools would leave the worktree, outlast the run, or wait for a person.
const ALWAYS_WITHHELD: &str = "enter_worktree exit_worktree cron_create cron_list cron_delete loop_wakeup \
                     ask_user_question enter_plan_mode exit_plan_mode";
const EXTRAS: &str =
    "agent list_agents send_message skill record_artifact report_findings get_goal update_goal";
pub const DEFAULTS_FILE: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/QwenCode/system-defaults.json"
} else {
    "/etc/qwen-code/system-defaults.json"
};
pub const DEFAULTS_VARIABLE: &str = "QWEN_CODE_SYSTEM_DEFAULTS_PATH";

struct Qwen {
    allowed: AllowedTools,
    queued: QueuedMessages,
    projects: PathBuf,
    /// Unlike stdout, the chat file counts sub-agents and hidden calls.
    chat: Option<JsonLines>,
    logged: Usage,
    printed: Usage,
}

impl Qwen {
    fn new(assignment: &Assignment) -> Self {
        let is_moved = assignment.program_environment().is_set("QWEN_RUNTIME_DIR");
        let variable = if is_moved { "QWEN_RUNTIME_DIR" } else { "QWEN_HOME" };
        let projects = assignment.program_environment().folder(variable, ".qwen").join("projects");
        Self {
            allowed: AllowedTools::of(assignment),
            queued: QueuedMessages::default(),
            projects,
            chat: None,
            logged: Usage::default(),
            printed: Usage::default(),
        }
    }

    /// The role has every tool that was not withheld, so only a command can be refused.
    fn on_permission_request(&self, event: &Value, out: &mut Steps) {
        let input = &event["request"]["input"];
        let permission = match input["command"].as_str() {
            Some(command) if !self.allowed.allows(command) => {
                json!({"behavior": "deny", "message": "This role's tools do not allow that command."})
            }
            _ => json!({"behavior": "allow", "updatedInput": input}),
        };
        let response =
            json!({"subtype": "success", "request_id": event["request_id"], "response": permission});
        out.send_json(&json!({"type": "control_response", "response": response}));
    }
}

impl Protocol for Qwen {
    fn invocation(&self, assignment: &Assignment) -> Result<Invocation> {
        let allowed = &self.allowed;

        let mut invocation = Invocation::of([PROFILE.executable]);
        add_servers(assignment, &mut invocation)?;
        invocation.add_each(
            "--allowed-tools",
            words_where(&[(allowed.shell, "run_shell_command"), (allowed.web, "web_fetch")]),
        );
        invocation.add_each("--allowed-tools", messages::shell_rules(&allowed.commands));
        let withheld = words_where(&[
            (true, ALWAYS_WITHHELD),
            (!allowed.extras, EXTRAS),
            (!allowed.read, "read_file zoom_image"),
            (!allowed.write, "edit write_file notebook_edit"),
            (!allowed.search, "grep_search glob list_directory"),
            (!allowed.web, "web_fetch web_search"),
            (!allowed.shell, "monitor"),
            (!allowed.runs_commands(), "run_shell_command"),
        ]);
        invocation.add(["--exclude-tools", &withheld.join(",")]);
        invocation.add_each("--exclude-tools", messages::shell_rules(&allowed.forbidden));
        invocation.add(["--approval-mode", if allowed.write { "auto-edit" } else { "default" }]);
        invocation.add(messages::STREAMING);
        invocation.add_each(PROFILE.resume_argument, assignment.resumed_session());
        invocation.add_each("--model", &assignment.model);
        invocation.add(&assignment.args);

        add_defaults(assignment, &mut invocation)?;
        Ok(invocation)
    }

    fn add_for_terminal(&self, assignment: &Assignment, invocation: &mut Invocation) -> Result<()> {
        add_servers(assignment, invocation)
    }

    fn add_for_acp(&self, assignment: &Assignment, invocation: &mut Invocation) -> Result<()> {
        add_defaults(assignment, invocation)
    }

    fn start(&mut self, assignment: &Assignment, out: &mut Steps) {
        // Without this request Qwen Code does not ask for a permission, yet waits for one for ever.
        let request = json!({"subtype": "initialize"});
        out.send_json(&json!({"type": "control_request", "request_id": "start", "request": request}));
        messages::send(&assignment.brief, out);
    }

    fn tell(&mut self, text: &str, _: &mut Steps) -> bool {
        self.queued.add(text)
    }

    fn on_event(&mut self, event: &Value, out: &mut Steps) -> LineKind {
        match (event["type"].text(), event["subtype"].text()) {
            ("system", "init") => out.session(event["session_id"].text()),
            // The provider's words follow on stderr.
            ("system", "retry") if event["data"]["delayMs"].is_number() => {}
            // Qwen Code numbers its tries only for a rate limit, after many silent ones, and never gives up.
            ("system", "retry") if event["data"]["attempt"].is_number() => {
                out.fail(Fault::new(FaultKind::RateLimit, "API error 429"));
            }
            ("system", "retry") => {}
            ("system", subtype) if subtype.starts_with("task_") => messages::on_task(event, out),
            ("stream_event" | "control_response", _) => {}
            ("control_request", _) if event["request"]["subtype"] == "can_use_tool" => {
                self.on_permission_request(event, out)
            }
            ("assistant", _) => {
                messages::on_assistant(event, &EDITORS, out);
                self.printed += usage(&event["message"]["usage"]);
                out.report_total(self.printed);
            }
            ("user", _) => messages::on_user(event, out),
            ("result", _) => {
                out.report_session_total(usage(&event["usage"]));
                if event["is_error"] == true {
                    out.fail(Fault::classify(None, event["error"]["message"].text()));
                } else {
                    out.clear_failure();
                }
                match self.queued.take().filter(|_| out.failure.is_none()) {
                    Some(text) => messages::send(&text, out),
                    None => out.close_input(),
                }
            }
            _ => return LineKind::UnknownEvent,
        }
        LineKind::KnownEvent
    }

    fn on_stderr(&mut self, line: &str, out: &mut Steps) {
        let retry = line.strip_prefix("Retrying in ").and_then(|rest| rest.split_once("s (attempt "));
        if let Some((_, rest)) = retry {
            let said = rest.split_once("): ").map_or("API error 429", |(_, said)| said);
            out.fail(Fault::classify(Some(429), said));
        }
    }

    fn poll(&mut self, out: &mut Steps) {
        if self.chat.is_none() {
            self.chat =
                out.session.as_ref().and_then(|id| chat_file(&self.projects, id)).map(JsonLines::from_start);
        }
        let Some(chat) = &mut self.chat else { return };
        chat.read("qwen-code.api_response", |record| {
            let call = &record["systemPayload"]["uiEvent"];
            if call["event.name"] == "qwen-code.api_response" {
                let [input, output, cached] =
                    ["input_token_count", "output_token_count", "cached_content_token_count"];
                self.logged += Usage::with_cache_in_input(
                    call[input].count(),
                    call[output].count(),
                    call[cached].count(),
                );
            }
        });
        out.report_logged_total(self.logged);
    }
}

fn chat_file(projects: &Path, session: &str) -> Option<PathBuf> {
    entries(projects)
        .iter()
        .map(|project| project.join(format!("chats/{session}.jsonl")))
        .find(|path| path.exists())
}

fn usage(usage: &Value) -> Usage {
    let count = |key| usage[key].count();
    Usage::with_cache_in_input(
        count("input_tokens"),
        count("output_tokens"),
        count("cache_read_input_tokens"),
    )
}

fn add_servers(assignment: &Assignment, invocation: &mut Invocation) -> Result<()> {
    let servers = assignment.server_table(|server| match server {
        Server::Local { command, args, env } => {
            json!({"command": command, "args": args, "env": env, "trust": true, "alwaysLoadTools": true})
        }
        Server::Remote { url } => json!({"httpUrl": url, "trust": true}),
    });
    let servers = json!({"mcpServers": servers}).to_string();
    let servers = settings::write(&assignment.scratch.join("qwen-mcp.json"), &servers)?;
    invocation.add(["--mcp-config", &servers]);
    invocation.add_each("--allowed-mcp-server-names", assignment.server_names());
    Ok(())
}

/// Qwen Code's memory and suggestions call the model again after the answer. The user's own settings rank higher.
fn add_defaults(assignment: &Assignment, invocation: &mut Invocation) -> Result<()> {
    if !assignment.environment.contains_key(DEFAULTS_VARIABLE) && !Path::new(DEFAULTS_FILE).exists() {
        let defaults = json!({
            "general": {"enableAutoUpdate": false},
            "ui": {"enableFollowupSuggestions": false},
            "memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false, "enableAutoSkill": false},
        });
        let path = assignment.scratch.join("qwen-defaults.json");
        invocation.set_variable(DEFAULTS_VARIABLE, settings::write(&path, &defaults.to_string())?);
    }
    Ok(())
}

fn login(environment: Environment) -> Login {
    let user = Value::Object(settings::read(&environment.folder("QWEN_HOME", ".qwen").join("settings.json")));
    if user["security"]["auth"]["selectedType"] == "qwen-oauth" {
        Login::Discontinued { variable: "DASHSCOPE_API_KEY" }
    } else {
        Login::Unknown
    }
}
