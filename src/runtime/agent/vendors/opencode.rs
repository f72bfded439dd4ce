//! OpenCode.

use serde_json::{Map, Value, json};

use super::Profile;
use crate::error::Result;
use crate::runtime::agent::adapter::{LineKind, Protocol};
use crate::runtime::agent::allowed_tools::AllowedTools;
use crate::runtime::agent::json::LenientJson;
use crate::runtime::agent::servers::Server;
use crate::runtime::agent::settings::{self, Settings};
use crate::runtime::agent::steps::Steps;
use crate::runtime::agent::{Assignment, Fault, Invocation, Login, Usage};
use crate::runtime::launch::{FolderLayout, ProgramPath};

pub(super) const PROFILE: Profile = Profile {
    name: "OpenCode",
    executable: "opencode",
    install_command: "npm install -g opencode-ai",
    resume_argument: "--session",
    unattended_options: &[
        "--command",
        "--format",
        "--file",
        "-f",
        "--title",
        "--attach",
        "--dir",
        "--variant",
        "--thinking",
    ],
    login: |_| Login::Unknown,
    login_check: None,
    state_paths: |environment| {
        let folder = |variable, usual| environment.folder(variable, usual).join("opencode");
        vec![
            ProgramPath::CopiedFolder(folder("XDG_CONFIG_HOME", ".config"), &FolderLayout::ALL_SETTINGS),
            ProgramPath::CopiedFolder(folder("XDG_DATA_HOME", ".local/share"), &DATA_LAYOUT),
            ProgramPath::CopiedFolder(folder("XDG_STATE_HOME", ".local/state"), &STATE_LAYOUT),
            // The cache holds plugins and language servers, which the user's own OpenCode would run.
            ProgramPath::CopiedFolder(folder("XDG_CACHE_HOME", ".cache"), &FolderLayout::ALL_SETTINGS),
        ]
    },
    settings_files: &["opencode.json", "opencode.jsonc"],
    variables: &[
        "OPENCODE_API_KEY",
        "ANTHROPIC_API_KEY",
        "OPENAI_API_KEY",
        "OPENROUTER_API_KEY",
        "DEEPSEEK_API_KEY",
        "GEMINI_API_KEY",
        "GOOGLE_GENERATIVE_AI_API_KEY",
        CONFIG_VARIABLE,
        "ZHIPU_API_KEY",
        "MOONSHOT_API_KEY",
        "KIMI_API_KEY",
        "MINIMAX_API_KEY",
        "DASHSCOPE_API_KEY",
        "GROQ_API_KEY",
        "MISTRAL_API_KEY",
        "XAI_API_KEY",
    ],
    setting_prefixes: &["OPENCODE_", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"],
    hosts: &[
        "opencode.ai",
        "models.opencode.ai",
        "models.dev",
        "api.anthropic.com",
        "api.openai.com",
        "openrouter.ai",
        "api.deepseek.com",
        "generativelanguage.googleapis.com",
        "auth.openai.com",
        "chatgpt.com",
        "api.githubcopilot.com",
        "open.bigmodel.cn",
        "api.z.ai",
        "api.moonshot.cn",
        "api.moonshot.ai",
        "api.kimi.com",
        "api.kimi.ai",
        "api.minimax.cn",
        "api.minimax.io",
        "dashscope.aliyuncs.com",
        "dashscope-intl.aliyuncs.com",
        "coding.dashscope.aliyuncs.com",
        "coding-intl.dashscope.aliyuncs.com",
    ],
    reads_through_shell: false,
    protocol: |_| Box::new(OpenCode),
};

/// The user's database holds permissions beside conversations, and each snapshot is a git directory with
/// settings of its own, so runs share neither with the user.
const DATA_LAYOUT: FolderLayout = FolderLayout {
    logins: &["auth.json", "mcp-auth.json"],
    caches: &[
        "*.db",
        "*.db-*",
        "bin",
        "log",
        "plans",
        "project",
        "repos",
        "snapshot",
        "storage",
        "tool-output",
        "worktree",
    ],
    database_variable: Some(("OPENCODE_DB", Some("opencode.db"))),
    ..FolderLayout::ALL_SETTINGS
};
const STATE_LAYOUT: FolderLayout =
    FolderLayout { caches: &["locks", "*.jsonl"], ..FolderLayout::ALL_SETTINGS };

const EDITORS: [&str; 3] = ["edit", "write", "multiedit"];
const CONFIG_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";

struct OpenCode;

impl Protocol for OpenCode {
    fn invocation(&self, assignment: &Assignment) -> Result<Invocation> {
        let mut config = config_with_servers(assignment);
        config.insert("permission".to_owned(), permissions(assignment));
        config.insert("autoupdate".to_owned(), false.into());

        let mut invocation = Invocation::of([PROFILE.executable, "run", "--format", "json", "--auto"]);
        invocation.add_each(PROFILE.resume_argument, assignment.resumed_session());
        invocation.add_each("--model", &assignment.model);
        invocation.add(&assignment.args);
        invocation.set_variable(CONFIG_VARIABLE, Value::Object(config).to_string());
        // OpenCode believes this variable over its working directory.
        invocation.set_variable("PWD", assignment.worktree.to_string_lossy());
        Ok(invocation)
    }

    fn add_for_terminal(&self, assignment: &Assignment, invocation: &mut Invocation) -> Result<()> {
        invocation.set_variable(CONFIG_VARIABLE, Value::Object(config_with_servers(assignment)).to_string());
        Ok(())
    }

    fn on_event(&mut self, event: &Value, out: &mut Steps) -> LineKind {
        if out.session.is_none() {
            out.session(event["sessionID"].text());
        }
        let part = &event["part"];
        match event["type"].text() {
            "step_start" | "reasoning" => {}
            "text" => out.text(part["text"].text()),
            "tool_use" => on_tool(part, out),
            "step_finish" => {
                let (tokens, cost) = (&part["tokens"], part["cost"].as_f64());
                out.report_usage(Usage {
                    input: tokens["input"].count().saturating_add(tokens["cache"]["write"].count()),
                    output: tokens["output"].count().saturating_add(tokens["reasoning"].count()),
                    cache_read: tokens["cache"]["read"].count(),
                    cost,
                });
            }
            // After an overflow OpenCode can start over without end, so the supervisor is told at once.
            "error" => {
                let (name, data) = (event["error"]["name"].text(), &event["error"]["data"]);
                let message = data["message"].as_str().unwrap_or(name);
                let wait = data["responseHeaders"]["retry-after"].text();
                let details = format!("{name}\n{}\nretry-after: {wait}", data["responseBody"].text());
                out.fail(Fault::classify_with(data["statusCode"].as_u64(), message, &details));
            }
            _ => return LineKind::UnknownEvent,
        }
        LineKind::KnownEvent
    }
}

/// OpenCode reports a call only when the call has ended.
fn on_tool(part: &Value, out: &mut Steps) {
    let (id, state) = (part["callID"].text(), &part["state"]);
    let is_error =
        state["status"] == "error" || state["metadata"]["exit"].as_i64().is_some_and(|code| code != 0);
    out.tool_call(id, part["tool"].text(), &state["input"], &EDITORS);
    out.tool_result(id, is_error, state["error"].as_str().unwrap_or(state["output"].text()));
    if part["tool"] == "apply_patch" {
        for file in state["metadata"]["files"].items() {
            out.file_changed(file["filePath"].text());
        }
    }
}

fn config_with_servers(assignment: &Assignment) -> Settings {
    let mut config = assignment
        .environment
        .get(CONFIG_VARIABLE)
        .map(|text| settings::from_variable(CONFIG_VARIABLE, text))
        .unwrap_or_default();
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
    config
}

fn config_files(assignment: &Assignment) -> impl Iterator<Item = Settings> {
    let user = assignment.program_environment().folder("XDG_CONFIG_HOME", ".config").join("opencode");
    let folders = [user, assignment.worktree.clone(), assignment.worktree.join(".opencode")];
    let files = folders
        .into_iter()
        .flat_map(|folder| PROFILE.settings_files.iter().map(move |name| folder.join(name)));
    let named = assignment.environment.get("OPENCODE_CONFIG").map(Into::into);
    files.chain(named).map(|path| settings::read(&path))
}

/// The last rule that matches decides.
fn permissions(assignment: &Assignment) -> Value {
    let allowed = AllowedTools::of(assignment);
    let action = |is_allowed| Value::from(if is_allowed { "allow" } else { "deny" });
    let mut shell = json!({"*": action(allowed.shell)});
    for (commands, is_allowed) in [(&allowed.commands, true), (&allowed.forbidden, false)] {
        for command in commands {
            shell[format!("{command} *")] = action(is_allowed);
        }
    }
    let mut rules =
        if allowed.extras { json!({}) } else { json!({"*": "deny", "external_directory": "allow"}) };
    for (tools, is_allowed) in [
        ("read", allowed.read),
        ("edit", allowed.write),
        ("grep glob list lsp", allowed.search),
        ("webfetch websearch codesearch", allowed.web),
    ] {
        // A role that names no tools keeps the user's own finer rules.
        if !(allowed.extras && is_allowed) {
            for tool in tools.split(' ') {
                rules[tool] = action(is_allowed);
            }
        }
    }
    rules["bash"] = if allowed.runs_commands() { shell } else { action(false) };
    for name in assignment.server_names() {
        rules[format!("{name}_*")] = action(true);
    }
    rules
}
