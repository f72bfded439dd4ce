//! Claude Code.

use serde_json::{Value, json};

use super::dialect::{Dialect, Heard, Lenient, write_settings};
use super::grant::{Grant, chosen};
use super::servers::{OWN, Server};
use super::steps::{Calls, Steps};
use super::{Assignment, Fault, Invocation, Usage, messages};
use crate::error::Result;

const EDITORS: [&str; 3] = ["Edit", "Write", "NotebookEdit"];
/// These would leave the worktree, outlast the run, or wait for a person.
const NEVER: &str = "EnterWorktree ExitWorktree CronCreate ScheduleWakeup AskUserQuestion EnterPlanMode";

#[derive(Default)]
pub(super) struct Claude {
    /// Live, but without the output of sub-agents and without a price.
    calls: Calls,
    streaming: String,
    /// Complete, but only at the end of a turn.
    turns: Usage,
}

impl Dialect for Claude {
    fn invocation(&self, assignment: &Assignment) -> Result<Invocation> {
        let grant = Grant::of(assignment);
        let mut servers = assignment.server_table(|server| match server {
            Server::Local { command, args, env } => json!({"command": command, "args": args, "env": env}),
            Server::Remote { url } => json!({"type": "http", "url": url}),
        });
        // Otherwise the model has to search for the tools that it reports with.
        if let Some(own) = servers.get_mut(OWN) {
            own["alwaysLoad"] = true.into();
        }
        let servers = json!({"mcpServers": servers}).to_string();
        let servers = write_settings(&assignment.scratch.join("claude-mcp.json"), &servers)?;

        // Only partial messages carry a call's true output count.
        let mut invocation = Invocation::of(["claude", "-p", "--verbose", "--include-partial-messages"]);
        invocation.add(messages::STREAMING);
        invocation.add(["--mcp-config", &servers, "--strict-mcp-config"]);
        if !grant.is_open {
            let tools = chosen(&[
                (grant.read, "Read"),
                (grant.write, "Edit Write NotebookEdit"),
                (grant.search, "Grep Glob"),
                (grant.web, "WebFetch WebSearch"),
                (grant.runs_commands(), "Bash"),
            ]);
            invocation.add(["--tools", &tools.join(",")]);
        }
        invocation.add(["--allowedTools"]);
        invocation.add(assignment.server_names().iter().map(|name| format!("mcp__{name}")));
        invocation.add(chosen(&[
            (grant.read, "Read"),
            (grant.web, "WebFetch WebSearch"),
            (grant.shell, "Bash"),
        ]));
        invocation.add(messages::shell_rules(&grant.commands));
        invocation.add(["--disallowedTools"]);
        invocation.add(chosen(&[(true, NEVER), (!grant.write, "Edit Write NotebookEdit")]));
        invocation.add(messages::shell_rules(&grant.forbidden));
        // Skipping permissions altogether is refused to root.
        invocation.add(["--permission-mode", if grant.write { "acceptEdits" } else { "dontAsk" }]);
        invocation.each("--model", &assignment.model);
        invocation.add(&assignment.args);
        invocation.set("DISABLE_AUTOUPDATER", "1");
        Ok(invocation)
    }

    fn start(&mut self, assignment: &Assignment, out: &mut Steps) {
        messages::send(&assignment.brief, out);
    }

    fn tell(&mut self, text: &str, out: &mut Steps) -> bool {
        messages::send(text, out);
        true
    }

    fn hear(&mut self, event: &Value, out: &mut Steps) -> Heard {
        match (event["type"].text(), event["subtype"].text()) {
            ("system", "init") => out.session(event["session_id"].text()),
            ("system", "api_retry") => {
                let status = event["error_status"].as_u64();
                let code = status.map(|status| format!(" {status}")).unwrap_or_default();
                let message = format!("API error{code}: {}", event["error"].text());
                out.output(&message);
                out.retry(event["attempt"].count(), Fault::classify(status, &message));
            }
            ("system", "status" | "permission_denied" | "thinking_tokens") => {}
            ("system", subtype) if subtype.starts_with("task_") || subtype.starts_with("hook_") => {}
            ("rate_limit_event" | "tool_progress" | "keep_alive", _) => {}
            ("stream_event", _) => self.hear_partial(&event["event"], out),
            // An error in the form of an answer, which `result` repeats.
            ("assistant", _) if event["is_api_error_message"] == true => {}
            ("assistant", _) => {
                out.recover();
                messages::hear_assistant(event, &EDITORS, out);
                self.count(event["message"]["id"].text(), &event["message"]["usage"], out);
            }
            ("user", _) => messages::hear_user(event, out),
            ("result", _) => self.hear_result(event, out),
            _ => return Heard::Unknown,
        }
        Heard::Known
    }
}

impl Claude {
    fn count(&mut self, call: &str, usage: &Value, out: &mut Steps) {
        out.reach(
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

    fn hear_partial(&mut self, partial: &Value, out: &mut Steps) {
        match partial["type"].text() {
            "message_start" => partial["message"]["id"].text().clone_into(&mut self.streaming),
            "message_delta" => self.count(&self.streaming.clone(), &partial["usage"], out),
            _ => {}
        }
    }

    fn hear_result(&mut self, result: &Value, out: &mut Steps) {
        // `usage` omits sub-agents.
        if let Some(models) = result["model_usage_since_last_result"].as_object() {
            self.turns += models.values().map(model_usage).sum();
        } else if let Some(models) = result["modelUsage"].as_object() {
            self.turns = models.values().map(model_usage).sum();
        }
        out.reach(self.turns);

        // An API failure has the subtype `success`.
        if result["is_error"] == true {
            let words =
                [&result["result"]].into_iter().chain(result["errors"].items()).chain([&result["subtype"]]);
            let message = words.map(Value::text).find(|text| !text.is_empty()).unwrap_or_default();
            let fault = Fault::classify(result["api_error_status"].as_u64(), message);
            out.fail(fault.or_kind_of(result["terminal_reason"].text()));
        } else {
            out.recover();
        }
        // It still answers the messages that it has read by now.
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
