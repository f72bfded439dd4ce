//! Gemini CLI.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::dialect::{Dialect, Heard, Lenient, write_settings};
use super::grant::{Grant, chosen};
use super::servers::Server;
use super::steps::{Calls, Steps};
use super::tail::{Tail, entries, name_ends_with, parse_settings, read_settings};
use super::{Assignment, Fault, Invocation, Usage};
use crate::error::{AboutFile, Result};

const EDITORS: [&str; 2] = ["write_file", "replace"];
const CHAT_LIMIT: usize = 128;

/// Its stdout counts tokens only at the end. Its chat files have each call, several times over.
pub(super) struct Gemini {
    /// The user's `.gemini`.
    state: PathBuf,
    /// The folder of this session's project, once found.
    folder: Option<PathBuf>,
    chats: Vec<Tail>,
    calls: Calls,
}

impl Gemini {
    pub fn new(assignment: &Assignment) -> Self {
        let state = assignment.folder("GEMINI_CLI_HOME", "").join(".gemini");
        Self { state, folder: None, chats: Vec::new(), calls: Calls::default() }
    }

    /// A session's file ends in the start of its id, and its sub-agents' are in a folder of that name.
    fn find_chats(&mut self, session: &str) {
        let end = format!("-{}.jsonl", &session[..session.floor_char_boundary(8)]);
        let own = |folder: &Path| entries(folder).into_iter().filter(|path| name_ends_with(path, &end));
        if self.folder.is_none() {
            let mut folders =
                entries(&self.state.join("tmp")).into_iter().map(|project| project.join("chats"));
            self.folder = folders.find(|folder| own(folder).next().is_some());
        }
        let Some(folder) = &self.folder else { return };
        for path in own(folder).chain(entries(&folder.join(session))) {
            if self.chats.len() < CHAT_LIMIT && self.chats.iter().all(|chat| chat.path != path) {
                self.chats.push(Tail::from_start(path));
            }
        }
    }

    /// MCP servers can be named only in a settings file, and the user's must stay as it is. So the run
    /// gets a home of its own, in which all else, the login and the sessions, links to the user's.
    fn make_home(&self, assignment: &Assignment) -> Result<PathBuf> {
        let mut settings = parse_settings(&read_settings(&self.state.join("settings.json")));
        let servers = assignment.server_table(|server| match server {
            Server::Local { command, args, env } => json!({"command": command, "args": args, "env": env}),
            Server::Remote { url } => json!({"httpUrl": url}),
        });
        settings.insert("mcpServers".to_owned(), servers);
        settings.remove("mcp");

        let home = assignment.scratch.join("gemini");
        let (own, sessions) = (home.join(".gemini"), self.state.join("tmp"));
        write_settings(&own.join("settings.json"), &Value::Object(settings).to_string())?;
        fs::create_dir_all(&sessions).about(&sessions)?;
        for path in entries(&self.state) {
            let link = own.join(path.file_name().unwrap_or_default());
            if link.symlink_metadata().is_err() {
                symlink(&path, &link).about(&link)?;
            }
        }
        Ok(home)
    }
}

impl Dialect for Gemini {
    fn invocation(&self, assignment: &Assignment) -> Result<Invocation> {
        let policy =
            write_settings(&assignment.scratch.join("gemini-policy/role.toml"), &policy(assignment))?;
        let mut invocation = Invocation::of(["gemini", "--skip-trust", "--policy", &policy]);
        invocation.each("--allowed-mcp-server-names", assignment.server_names());
        invocation.add(["--approval-mode", "default", "--output-format", "stream-json"]);
        invocation.each("--model", &assignment.model);
        invocation.add(&assignment.args);
        invocation.set("GEMINI_CLI_HOME", self.make_home(assignment)?.to_string_lossy());
        // `--skip-trust` comes too late for the MCP servers, which an untrusted folder does not start.
        invocation.set("GEMINI_CLI_TRUST_WORKSPACE", "true");
        Ok(invocation)
    }

    fn hear(&mut self, event: &Value, out: &mut Steps) -> Heard {
        let (id, error) = (event["tool_id"].text(), event["error"]["message"].as_str());
        match event["type"].text() {
            "init" => out.session(event["session_id"].text()),
            "message" if event["role"] == "assistant" => out.piece_of_text(event["content"].text()),
            "message" => {}
            "tool_use" => out.call(id, event["tool_name"].text(), &event["parameters"], &EDITORS),
            "tool_result" => {
                out.result(id, event["status"] != "success", error.unwrap_or(event["output"].text()))
            }
            "error" => out.output(event["message"].text()),
            "result" => {
                out.end_text();
                let count = |key| event["stats"][key].count();
                out.reach(Usage::with_cache_in_input(
                    count("input_tokens"),
                    count("output_tokens"),
                    count("cached"),
                ));
                if event["status"] == "success" {
                    out.recover();
                } else {
                    out.fail(
                        Fault::classify(None, error.unwrap_or_default())
                            .or_kind_of(event["error"]["type"].text()),
                    );
                }
            }
            _ => return Heard::Unknown,
        }
        Heard::Known
    }

    /// Only stderr tells of its retries, which go on for minutes.
    fn hear_error(&mut self, line: &str, out: &mut Steps) {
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
                out.reach(self.calls.count(record["id"].text(), usage));
            });
        }
    }

    /// It exits with the HTTP status modulo 256, or with 41 when it has no login.
    fn exit_fault(&self, exit_code: Option<i32>, complaint: Fault) -> Option<Fault> {
        let status = match exit_code {
            Some(0) => return None,
            Some(41 | 145) => Some(401),
            Some(173) => Some(429),
            _ => None,
        };
        Some(Fault::classify(status, &complaint.message))
    }
}

fn policy(assignment: &Assignment) -> String {
    let grant = Grant::of(assignment);
    let rule = |priority: u32, decision: &str, subject: String| {
        format!("[[rule]]\n{subject}\ndecision = \"{decision}\"\npriority = {priority}\n\n")
    };
    const SHELL: &str = "toolName = \"run_shell_command\"";
    const ANY_SYNTAX: &str = "allowRedirection = true\nallowCommandSubstitution = true";

    let mut policy = rule(100, if grant.is_open { "allow" } else { "deny" }, "toolName = \"*\"".to_owned());
    for (tools, is_allowed) in [
        ("read_file read_many_files", grant.read),
        ("write_file replace", grant.write),
        ("grep_search glob list_directory", grant.search),
        ("web_fetch google_web_search", grant.web),
        ("ask_user enter_plan_mode", false),
    ] {
        let tools = format!("toolName = {}", json!(chosen(&[(true, tools)])));
        policy += &rule(200, if is_allowed { "allow" } else { "deny" }, tools);
    }
    for name in assignment.server_names() {
        policy += &rule(200, "allow", format!("toolName = \"*\"\nmcpName = {}", json!(name)));
    }
    if grant.shell {
        policy += &rule(200, "allow", format!("{SHELL}\n{ANY_SYNTAX}"));
    }
    for (commands, priority, decision) in [(&grant.commands, 300, "allow"), (&grant.forbidden, 400, "deny")] {
        if !commands.is_empty() {
            policy += &rule(priority, decision, format!("{SHELL}\ncommandPrefix = {}", json!(commands)));
        }
    }
    policy
}
