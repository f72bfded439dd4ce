//! Gemini CLI.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

use super::Profile;
use crate::error::{AboutFile, Result};
use crate::runtime::agent::adapter::{LineKind, Protocol};
use crate::runtime::agent::allowed_tools::AllowedTools;
use crate::runtime::agent::environment::Environment;
use crate::runtime::agent::files::{JsonLines, entries, name_ends_with};
use crate::runtime::agent::json::LenientJson;
use crate::runtime::agent::servers::Server;
use crate::runtime::agent::steps::{Steps, UsageByCall};
use crate::runtime::agent::{Assignment, Fault, Invocation, Login, Usage, settings};
use crate::runtime::launch::{FolderLayout, PlaceNaming, ProgramPath};

pub(super) const PROFILE: Profile = Profile {
    name: "Gemini CLI",
    executable: "gemini",
    install_command: "npm install -g @google/gemini-cli",
    resume_argument: "--resume",
    unattended_options: &["--output-format", "-o"],
    login,
    login_check: None,
    state_paths: |environment| vec![ProgramPath::CopiedFolder(state_folder(environment), &LAYOUT)],
    settings_files: &["settings.json"],
    variables: &[
        "GEMINI_API_KEY",
        "GOOGLE_API_KEY",
        "GOOGLE_GEMINI_BASE_URL",
        "GOOGLE_VERTEX_BASE_URL",
        "GEMINI_CLI_CUSTOM_HEADERS",
    ],
    setting_prefixes: &["GEMINI_", "GOOGLE_"],
    hosts: &[
        "generativelanguage.googleapis.com",
        "cloudcode-pa.googleapis.com",
        "oauth2.googleapis.com",
        "www.googleapis.com",
        "aiplatform.googleapis.com",
    ],
    reads_through_shell: false,
    protocol: |assignment| Box::new(Gemini::new(assignment)),
};

pub const LAYOUT: FolderLayout = FolderLayout {
    logins: &["oauth_creds.json", "google_accounts.json", "gemini-credentials.json", "mcp-oauth-tokens.json"],
    by_place: Some(("tmp", PlaceNaming::Marked(".project_root"))),
    caches: &["*.lock", "history", "antigravity*", "projects.json"],
    ..FolderLayout::ALL_SETTINGS
};

pub const HOME_VARIABLE: &str = "GEMINI_CLI_HOME";
pub const EDITORS: [&str; 2] = ["write_file", "replace"];
const CHAT_LIMIT: usize = 128;

/// Gemini CLI's stdout counts tokens only at the end. Its chat files have each call, several times over.
struct Gemini {
    /// This is the user's own `.gemini` folder.
    state: PathBuf,
    /// The folder is unknown until the session's first chat file appears.
    chat_folder: Option<PathBuf>,
    chats: Vec<JsonLines>,
    calls: UsageByCall,
}

impl Gemini {
    fn new(assignment: &Assignment) -> Self {
        let state = state_folder(assignment.program_environment());
        Self { state, chat_folder: None, chats: Vec::new(), calls: UsageByCall::default() }
    }

    /// A session's file ends in the start of its id, and its sub-agents' are in a folder of that name.
    fn find_chats(&mut self, session: &str) {
        let end = format!("-{}.jsonl", &session[..session.floor_char_boundary(8)]);
        let own = |folder: &Path| entries(folder).into_iter().filter(|path| name_ends_with(path, &end));
        if self.chat_folder.is_none() {
            let mut folders =
                entries(&self.state.join("tmp")).into_iter().map(|project| project.join("chats"));
            self.chat_folder = folders.find(|folder| own(folder).next().is_some());
        }
        let Some(folder) = &self.chat_folder else { return };
        for path in own(folder).chain(entries(&folder.join(session))) {
            if self.chats.len() < CHAT_LIMIT && self.chats.iter().all(|chat| chat.path != path) {
                self.chats.push(JsonLines::from_start(path));
            }
        }
    }

    fn add_servers(&self, assignment: &Assignment, invocation: &mut Invocation) -> Result<()> {
        invocation.set_variable(HOME_VARIABLE, self.make_home(assignment)?.to_string_lossy());
        // `--skip-trust` comes too late for the MCP servers, which an untrusted folder does not start.
        invocation.set_variable("GEMINI_CLI_TRUST_WORKSPACE", "true");
        Ok(())
    }

    /// MCP servers can be named only in a settings file, and the user's must stay as it is. So the run
    /// gets a home of its own.
    fn make_home(&self, assignment: &Assignment) -> Result<PathBuf> {
        let mut settings = settings::read(&self.state.join("settings.json"));
        let servers = assignment.server_table(|server| match server {
            Server::Local { command, args, env } => json!({"command": command, "args": args, "env": env}),
            Server::Remote { url } => json!({"httpUrl": url}),
        });
        settings.insert("mcpServers".to_owned(), servers);
        settings.remove("mcp");
        linked_home(&self.state, &assignment.scratch, &Value::Object(settings).to_string())
    }
}

impl Protocol for Gemini {
    fn invocation(&self, assignment: &Assignment) -> Result<Invocation> {
        let policy =
            settings::write(&assignment.scratch.join("gemini-policy/role.toml"), &policy(assignment)?)?;
        let mut invocation = Invocation::of([PROFILE.executable, "--skip-trust", "--policy", &policy]);
        invocation.add_each("--allowed-mcp-server-names", assignment.server_names());
        invocation.add(["--approval-mode", "default", "--output-format", "stream-json"]);
        invocation.add_each(PROFILE.resume_argument, assignment.resumed_session());
        invocation.add_each("--model", &assignment.model);
        invocation.add(&assignment.args);
        self.add_servers(assignment, &mut invocation)?;
        Ok(invocation)
    }

    fn add_for_terminal(&self, assignment: &Assignment, invocation: &mut Invocation) -> Result<()> {
        self.add_servers(assignment, invocation)
    }

    fn on_event(&mut self, event: &Value, out: &mut Steps) -> LineKind {
        let (id, error) = (event["tool_id"].text(), event["error"]["message"].as_str());
        match event["type"].text() {
            "init" => out.session(event["session_id"].text()),
            "message" if event["role"] == "assistant" => out.text_chunk(event["content"].text()),
            "message" => {}
            "tool_use" => out.tool_call(id, event["tool_name"].text(), &event["parameters"], &EDITORS),
            "tool_result" => {
                out.tool_result(id, event["status"] != "success", error.unwrap_or(event["output"].text()))
            }
            "error" => out.output(event["message"].text()),
            "result" => {
                out.flush_text();
                let count = |key| event["stats"][key].count();
                out.report_total(Usage::with_cache_in_input(
                    count("input_tokens"),
                    count("output_tokens"),
                    count("cached"),
                ));
                if event["status"] == "success" {
                    out.clear_failure();
                } else {
                    out.fail(Fault::classify_with(
                        None,
                        error.unwrap_or_default(),
                        event["error"]["type"].text(),
                    ));
                }
            }
            _ => return LineKind::UnknownEvent,
        }
        LineKind::KnownEvent
    }

    /// Only stderr tells of Gemini CLI's retries, which go on for minutes.
    fn on_stderr(&mut self, line: &str, out: &mut Steps) {
        let attempt = line.strip_prefix("Attempt ").and_then(|rest| rest.split_once(" failed"));
        if let Some(attempt) = attempt.and_then(|(attempt, _)| attempt.parse().ok()) {
            out.retry(attempt, Fault::classify(None, line));
        }
    }

    fn poll(&mut self, out: &mut Steps) {
        let Some(session) = out.session.clone() else { return };
        self.find_chats(&session);
        for chat in &mut self.chats {
            chat.read("\"tokens\"", |record| {
                let count = |key| record["tokens"][key].count();
                let output = count("output").saturating_add(count("thoughts"));
                let usage = Usage::with_cache_in_input(count("input"), output, count("cached"));
                out.report_logged_total(self.calls.count(record["id"].text(), usage));
            });
        }
    }

    /// Gemini CLI exits with the HTTP status modulo 256, or with 41 when it has no login.
    fn exit_fault(&self, exit_code: Option<i32>, stderr_fault: Fault) -> Option<Fault> {
        let status = match exit_code {
            Some(0) => return None,
            Some(41 | 145) => 401,
            Some(146) => 402,
            Some(173) => 429,
            Some(244 | 246..=248) => 500,
            _ => return Some(stderr_fault),
        };
        Some(Fault::classify(Some(status), &stderr_fault.message))
    }
}

/// Returns a new home in `scratch` whose settings are `text`. All else in it, such as the login and the sessions,
/// links to the user's own folder `state`.
pub fn linked_home(state: &Path, scratch: &Path, text: &str) -> Result<PathBuf> {
    let home = scratch.join("gemini");
    let (own, sessions) = (home.join(".gemini"), state.join("tmp"));
    settings::write(&own.join("settings.json"), text)?;
    fs::create_dir_all(&sessions).about(&sessions)?;
    for path in entries(state) {
        let link = own.join(path.file_name().unwrap_or_default());
        if link.symlink_metadata().is_err() {
            symlink(&path, &link).about(&link)?;
        }
    }
    Ok(home)
}

pub(in crate::runtime::agent) fn state_folder(environment: Environment) -> PathBuf {
    environment.folder(HOME_VARIABLE, "").join(".gemini")
}

/// Of the rules that match a tool call, the one with the highest priority decides.
#[derive(Serialize)]
struct Policy<'a> {
    rule: Vec<Rule<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Rule<'a> {
    /// A rule names one tool or a list of tools.
    tool_name: toml::Value,
    mcp_name: Option<&'a str>,
    command_prefix: Option<&'a [String]>,
    allow_redirection: Option<bool>,
    allow_command_substitution: Option<bool>,
    decision: &'static str,
    priority: u32,
}

impl Rule<'_> {
    fn new(tools: impl Into<toml::Value>, is_allowed: bool, priority: u32) -> Self {
        Self {
            tool_name: tools.into(),
            mcp_name: None,
            command_prefix: None,
            allow_redirection: None,
            allow_command_substitution: None,
            decision: if is_allowed { "allow" } else { "deny" },
            priority,
        }
    }
}

/// Returns the text of a policy file that allows only the role's tools.
fn policy(assignment: &Assignment) -> Result<String> {
    const SHELL: &str = "run_shell_command";
    let allowed = AllowedTools::of(assignment);
    let mut rules = vec![Rule::new("*", allowed.extras, 100)];
    for (tools, is_allowed) in [
        (vec!["read_file", "read_many_files"], allowed.read),
        (EDITORS.to_vec(), allowed.write),
        (vec!["grep_search", "glob", "list_directory"], allowed.search),
        (vec!["web_fetch", "google_web_search"], allowed.web),
        (vec!["ask_user", "enter_plan_mode"], false),
    ] {
        rules.push(Rule::new(tools, is_allowed, 200));
    }
    for name in assignment.server_names() {
        rules.push(Rule { mcp_name: Some(name), ..Rule::new("*", true, 200) });
    }
    if allowed.shell {
        rules.push(Rule {
            allow_redirection: Some(true),
            allow_command_substitution: Some(true),
            ..Rule::new(SHELL, true, 200)
        });
    }
    for (commands, is_allowed, priority) in [(&allowed.commands, true, 300), (&allowed.forbidden, false, 400)]
    {
        if !commands.is_empty() {
            rules.push(Rule { command_prefix: Some(commands), ..Rule::new(SHELL, is_allowed, priority) });
        }
    }
    toml::to_string(&Policy { rule: rules }).map_err(settings::toml_error)
}

fn login(environment: Environment) -> Login {
    const VARIABLE: &str = "GEMINI_API_KEY";
    let folder = state_folder(environment);
    let user = Value::Object(settings::read(&folder.join("settings.json")));
    match user["security"]["auth"]["selectedType"].text() {
        // A licence of an organization comes with a project, and still works.
        "oauth-personal" if environment.is_set("GOOGLE_CLOUD_PROJECT") => Login::Subscription,
        "oauth-personal" => Login::Discontinued { variable: VARIABLE },
        "" | "gemini-api-key" if environment.is_set(VARIABLE) => Login::key(VARIABLE),
        "" | "gemini-api-key" if settings::read(&folder.join(".env")).contains_key(VARIABLE) => {
            Login::key(".gemini/.env")
        }
        "gemini-api-key" => Login::OutOfReach { variable: VARIABLE },
        _ => Login::Unknown,
    }
}
