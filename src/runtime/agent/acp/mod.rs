//! Any agent that speaks version 1 of the Agent Client Protocol: JSON-RPC lines on stdio.

mod tool_calls;

use serde_json::{Value, json};

use self::tool_calls::ToolCalls;
use super::dialect::{Dialect, Heard, Lenient, NextTurn};
use super::servers::Server;
use super::steps::Steps;
use super::{Assignment, Fault, FaultKind, Invocation, Usage};
use crate::error::Result;

const AUTH_REQUIRED: i64 = -32000;
const METHOD_NOT_FOUND: i64 = -32601;

pub(super) struct Acp {
    argv: Vec<String>,
    assignment: Assignment,
    /// One request is open at a time.
    open: Option<(u64, Request)>,
    sent: u64,
    takes_http: bool,
    /// The agent's own spelling, which need not be fit for a command line.
    session: Value,
    next_turn: NextTurn,
    calls: ToolCalls,
    by_call: Usage,
    by_turn: Usage,
}

#[derive(Clone, Copy, PartialEq)]
enum Request {
    Initialize,
    New,
    SetModel,
    Prompt,
}

impl Acp {
    pub fn new(argv: &[String], assignment: &Assignment) -> Self {
        Self {
            argv: argv.to_vec(),
            assignment: assignment.clone(),
            open: None,
            sent: 0,
            takes_http: false,
            session: Value::Null,
            next_turn: NextTurn::default(),
            calls: ToolCalls::new(assignment),
            by_call: Usage::default(),
            by_turn: Usage::default(),
        }
    }

    fn ask(&mut self, request: Request, method: &str, params: Value, out: &mut Steps) {
        self.sent += 1;
        self.open = Some((self.sent, request));
        out.send_json(&json!({"jsonrpc": "2.0", "id": self.sent, "method": method, "params": params}));
    }

    fn open_session(&mut self, out: &mut Steps) {
        let servers = self.assignment.mcp_servers().filter_map(|(name, server)| match server {
            Server::Local { command, args, env } => {
                let env: Value =
                    env.iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
                Some(json!({"name": name, "command": command, "args": args, "env": env}))
            }
            Server::Remote { url } => {
                self.takes_http.then(|| json!({"type": "http", "name": name, "url": url, "headers": []}))
            }
        });
        let params = json!({"cwd": self.assignment.worktree.to_string_lossy(), "mcpServers": servers.collect::<Value>()});
        self.ask(Request::New, "session/new", params, out);
    }

    fn choose_model(&mut self, opened: &Value, out: &mut Steps) {
        out.session(self.session.text());
        let Some(model) = &self.assignment.model else { return self.prompt(out) };
        let (method, params) =
            match opened["configOptions"].items().iter().find(|option| option["category"] == "model") {
                Some(option) => (
                    "session/set_config_option",
                    json!({"sessionId": self.session, "configId": option["id"], "value": model}),
                ),
                None => ("session/set_model", json!({"sessionId": self.session, "modelId": model})),
            };
        self.ask(Request::SetModel, method, params, out);
    }

    fn prompt(&mut self, out: &mut Steps) {
        let Some(text) = self.next_turn.take() else { return out.close_input() };
        let params = json!({"sessionId": self.session, "prompt": [{"type": "text", "text": text}]});
        self.ask(Request::Prompt, "session/prompt", params, out);
    }

    fn hear_answer(&mut self, request: Request, result: &Value, out: &mut Steps) {
        match request {
            Request::Initialize => {
                let abilities = &result["agentCapabilities"];
                self.takes_http = abilities["mcpCapabilities"]["http"] == true;
                self.open_session(out);
            }
            Request::New => {
                self.session = result["sessionId"].clone();
                self.choose_model(result, out);
            }
            Request::SetModel => self.prompt(out),
            Request::Prompt => {
                out.end_text();
                self.by_turn += usage(&result["usage"]);
                out.reach(self.by_turn);
                match result["stopReason"].text() {
                    "end_turn" => return self.prompt(out),
                    reason @ "max_tokens" => out.fail(Fault::new(FaultKind::ContextFull, reason)),
                    reason => out.fail(Fault::new(FaultKind::Other, reason)),
                }
                out.close_input();
            }
        }
    }

    fn hear_refusal(&mut self, request: Request, error: &Value, out: &mut Steps) {
        let details = error["data"]["details"]
            .as_str()
            .or(error["data"]["message"].as_str())
            .or(error["data"].as_str());
        let message = error["message"].as_str().into_iter().chain(details).collect::<Vec<_>>().join(": ");
        match request {
            Request::SetModel if error["code"] == METHOD_NOT_FOUND => {
                out.output(&message);
                self.prompt(out);
            }
            _ => {
                let status = if error["code"] == AUTH_REQUIRED { Some(401) } else { error["code"].as_u64() };
                out.fail(Fault::classify(status, &message));
                out.close_input();
            }
        }
    }

    fn hear_update(&mut self, update: &Value, out: &mut Steps) -> Heard {
        match update["sessionUpdate"].text() {
            "agent_message_chunk" => {
                out.piece_of_text(update["content"]["text"].text());
                self.by_call += usage(&update["_meta"]["usage"]);
                out.reach(self.by_call);
            }
            "tool_call" | "tool_call_update" => self.calls.hear(update, out),
            "usage_update" if update["cost"]["currency"] == "USD" => {
                out.reach(Usage { cost: update["cost"]["amount"].as_f64(), ..Usage::default() });
            }
            "usage_update"
            | "agent_thought_chunk"
            | "user_message_chunk"
            | "plan"
            | "available_commands_update"
            | "current_mode_update"
            | "config_option_update"
            | "session_info_update" => {}
            _ => return Heard::Unknown,
        }
        Heard::Known
    }
}

impl Dialect for Acp {
    fn may_linger(&self) -> bool {
        true
    }

    fn invocation(&self, assignment: &Assignment) -> Result<Invocation> {
        Ok(Invocation::custom(&self.argv, &assignment.args))
    }

    /// It is offered no files and no terminal: it must use its own, which are inside the sandbox.
    fn start(&mut self, assignment: &Assignment, out: &mut Steps) {
        self.next_turn.add(&assignment.brief);
        let params = json!({
            "protocolVersion": 1,
            "clientCapabilities": {"fs": {"readTextFile": false, "writeTextFile": false}, "terminal": false},
            "clientInfo": {"name": "helmroom", "version": env!("CARGO_PKG_VERSION")},
        });
        self.ask(Request::Initialize, "initialize", params, out);
    }

    fn hear(&mut self, message: &Value, out: &mut Steps) -> Heard {
        match (message["method"].as_str(), message.get("id")) {
            (Some("session/update"), _) => return self.hear_update(&message["params"]["update"], out),
            (Some("session/request_permission"), Some(id)) => {
                let result = self.calls.decide(&message["params"], out);
                out.send_json(&json!({"jsonrpc": "2.0", "id": id, "result": result}));
            }
            (Some(_), Some(id)) => {
                let error = json!({"code": METHOD_NOT_FOUND, "message": "Method not found"});
                out.send_json(&json!({"jsonrpc": "2.0", "id": id, "error": error}));
                return Heard::Unknown;
            }
            (None, Some(id)) => match self.open.take_if(|(open, _)| id == open) {
                Some((_, request)) if message["error"].is_object() => {
                    self.hear_refusal(request, &message["error"], out)
                }
                Some((_, request)) => self.hear_answer(request, &message["result"], out),
                None => return Heard::Unknown,
            },
            (_, None) => return Heard::Unknown,
        }
        Heard::Known
    }

    fn tell(&mut self, text: &str, _: &mut Steps) -> bool {
        self.next_turn.add(text)
    }

    /// It is a server, so once it has answered, how it ends says nothing.
    fn exit_fault(&self, _: Option<i32>, complaint: Fault) -> Option<Fault> {
        self.open.map(|_| complaint)
    }
}

/// Agents differ on whether the input includes cache reads and the output thoughts. The total tells.
fn usage(usage: &Value) -> Usage {
    let count = |key| usage[key].count();
    let (input, output, cache_read) =
        (count("inputTokens"), count("outputTokens"), count("cachedReadTokens"));
    let extra = count("totalTokens").saturating_sub(input).saturating_sub(output);
    if usage["totalTokens"].is_u64() && extra < cache_read {
        return Usage::with_cache_in_input(input, output.saturating_add(extra), cache_read);
    }
    let (cache_write, rest) = (count("cachedWriteTokens"), extra.saturating_sub(cache_read));
    let thoughts = count("thoughtTokens").min(rest.saturating_sub(cache_write));
    Usage {
        input: input.saturating_add(cache_write),
        output: output.saturating_add(thoughts),
        cache_read,
        cost: None,
    }
}
