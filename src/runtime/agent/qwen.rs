//! Qwen Code.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::dialect::{Dialect, Heard, Lenient, NextTurn, write_settings};
use super::grant::{Grant, chosen};
use super::servers::Server;
use super::steps::Steps;
use super::tail::{Tail, entries};
use super::{Assignment, Fault, FaultKind, Invocation, Usage, messages};
use crate::error::Result;

const EDITORS: [&str; 3] = ["edit", "write_file", "notebook_edit"];
/// These would leave the worktree, outlast the run, or wait for a person.
const NEVER: &str = "enter_worktree exit_worktree cron_create cron_list cron_delete loop_wakeup \
                     ask_user_question enter_plan_mode exit_plan_mode";
const EXTRAS: &str =
    "agent list_agents send_message skill record_artifact report_findings get_goal update_goal";
const DEFAULTS: &str = "QWEN_CODE_SYSTEM_DEFAULTS_PATH";

pub(super) struct Qwen {
    grant: Grant,
    next_turn: NextTurn,
    projects: PathBuf,
    /// Unlike stdout, it counts sub-agents and hidden calls.
    chat: Option<Tail>,
    logged: Usage,
    printed: Usage,
}

impl Qwen {
    pub fn new(assignment: &Assignment) -> Self {
        let is_moved = assignment.environment.get("QWEN_RUNTIME_DIR").is_some_and(|path| !path.is_empty());
        let variable = if is_moved { "QWEN_RUNTIME_DIR" } else { "QWEN_HOME" };
        let projects = assignment.folder(variable, ".qwen").join("projects");
        Self {
            grant: Grant::of(assignment),
            next_turn: NextTurn::default(),
            projects,
            chat: None,
            logged: Usage::default(),
            printed: Usage::default(),
        }
    }

    /// The role has every tool that was not withheld, so only a command can be refused.
    fn answer(&self, event: &Value, out: &mut Steps) {
        let input = &event["request"]["input"];
        let verdict = match input["command"].as_str() {
            Some(command) if !self.grant.allows(command) => {
                json!({"behavior": "deny", "message": "This role's tools do not allow that command."})
            }
            _ => json!({"behavior": "allow", "updatedInput": input}),
        };
        let response = json!({"subtype": "success", "request_id": event["request_id"], "response": verdict});
        out.send_json(&json!({"type": "control_response", "response": response}));
    }
}

impl Dialect for Qwen {
    fn invocation(&self, assignment: &Assignment) -> Result<Invocation> {
        let grant = &self.grant;
        let servers = assignment.server_table(|server| match server {
            Server::Local { command, args, env } => {
                json!({"command": command, "args": args, "env": env, "trust": true, "alwaysLoadTools": true})
            }
            Server::Remote { url } => json!({"httpUrl": url, "trust": true}),
        });
        let servers = json!({"mcpServers": servers}).to_string();
        let servers = write_settings(&assignment.scratch.join("qwen-mcp.json"), &servers)?;

        let mut invocation = Invocation::of(["qwen", "--mcp-config", &servers]);
        invocation.each("--allowed-mcp-server-names", assignment.server_names());
        invocation
            .each("--allowed-tools", chosen(&[(grant.shell, "run_shell_command"), (grant.web, "web_fetch")]));
        invocation.each("--allowed-tools", messages::shell_rules(&grant.commands));
        let withheld = chosen(&[
            (true, NEVER),
            (!grant.is_open, EXTRAS),
            (!grant.read, "read_file zoom_image"),
            (!grant.write, "edit write_file notebook_edit"),
            (!grant.search, "grep_search glob list_directory"),
            (!grant.web, "web_fetch web_search"),
            (!grant.shell, "monitor"),
            (!grant.runs_commands(), "run_shell_command"),
        ]);
        invocation.add(["--exclude-tools", &withheld.join(",")]);
        invocation.each("--exclude-tools", messages::shell_rules(&grant.forbidden));
        invocation.add(["--approval-mode", if grant.write { "auto-edit" } else { "default" }]);
        invocation.add(messages::STREAMING);
        invocation.each("--model", &assignment.model);
        invocation.add(&assignment.args);

        // Its memory features call the model again after the answer. The user's own settings rank higher.
        if !assignment.environment.contains_key(DEFAULTS)
            && !Path::new("/etc/qwen-code/system-defaults.json").exists()
        {
            let defaults = json!({
                "general": {"enableAutoUpdate": false},
                "memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false, "enableAutoSkill": false},
            });
            let path = assignment.scratch.join("qwen-defaults.json");
            invocation.set(DEFAULTS, write_settings(&path, &defaults.to_string())?);
        }
        Ok(invocation)
    }

    fn start(&mut self, assignment: &Assignment, out: &mut Steps) {
        // Without this it does not ask for a permission, yet waits for one for ever.
        let request = json!({"subtype": "initialize"});
        out.send_json(&json!({"type": "control_request", "request_id": "start", "request": request}));
        messages::send(&assignment.brief, out);
    }

    fn tell(&mut self, text: &str, _: &mut Steps) -> bool {
        self.next_turn.add(text)
    }

    fn hear(&mut self, event: &Value, out: &mut Steps) -> Heard {
        match (event["type"].text(), event["subtype"].text()) {
            ("system", "init") => out.session(event["session_id"].text()),
            // It numbers its tries only for a rate limit, after many silent ones, and then never gives up.
            ("system", "retry") if event["data"]["attempt"].is_number() => {
                out.fail(Fault::new(FaultKind::RateLimit, "API error 429"));
            }
            ("system", "retry") => {}
            ("stream_event" | "control_response", _) => {}
            ("control_request", _) if event["request"]["subtype"] == "can_use_tool" => {
                self.answer(event, out)
            }
            ("assistant", _) => {
                messages::hear_assistant(event, &EDITORS, out);
                self.printed += usage(&event["message"]["usage"]);
                out.reach(self.printed);
            }
            ("user", _) => messages::hear_user(event, out),
            ("result", _) => {
                out.reach(usage(&event["usage"]));
                if event["is_error"] == true {
                    out.fail(Fault::classify(None, event["error"]["message"].text()));
                } else {
                    out.recover();
                }
                match self.next_turn.take().filter(|_| out.failure.is_none()) {
                    Some(text) => messages::send(&text, out),
                    None => out.close_input(),
                }
            }
            _ => return Heard::Unknown,
        }
        Heard::Known
    }

    fn poll(&mut self, out: &mut Steps) {
        if self.chat.is_none() {
            self.chat =
                out.session.as_ref().and_then(|id| chat_file(&self.projects, id)).map(Tail::from_start);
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
        out.reach(self.logged);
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
