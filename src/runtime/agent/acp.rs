//! Any agent that speaks version 1 of the Agent Client Protocol: JSON-RPC lines on stdio.

use serde_json::{Value, json};

use super::dialect::{Dialect, Heard, Lenient};
use super::grant::Grant;
use super::servers::Server;
use super::transcript::{Recent, Transcript, summary};
use super::{Assignment, Fault, FaultKind, Invocation, Usage};
use crate::error::Result;

const AUTH_REQUIRED: i64 = -32000;
const METHOD_NOT_FOUND: i64 = -32601;
const MESSAGE_LIMIT: usize = 64 * 1024;
const CALL_LIMIT: usize = 16 * 1024;

pub(super) struct Acp {
    argv: Vec<String>,
    assignment: Assignment,
    grant: Grant,
    /// One request is open at a time.
    open: Option<(u64, Request)>,
    sent: u64,
    takes_http: bool,
    /// The agent's own spelling, which need not be fit for a command line.
    session: Value,
    /// The next prompt. A turn takes no messages, so the PM's wait for its end.
    waiting: String,
    calls: Recent<Call>,
    by_call: Usage,
    by_turn: Usage,
}

#[derive(Clone, Copy, PartialEq)]
enum Request {
    Initialize,
    Load,
    New,
    SetModel,
    Prompt,
}

/// Each update of a tool call holds only what has changed.
#[derive(Default)]
struct Call {
    kind: String,
    title: String,
    input: Value,
    paths: Vec<String>,
    is_shown: bool,
}

impl Acp {
    pub fn new(argv: &[String], assignment: &Assignment) -> Self {
        Self {
            argv: argv.to_vec(),
            assignment: assignment.clone(),
            grant: Grant::of(assignment),
            open: None,
            sent: 0,
            takes_http: false,
            session: Value::Null,
            waiting: assignment.brief.clone(),
            calls: Recent::default(),
            by_call: Usage::default(),
            by_turn: Usage::default(),
        }
    }

    fn ask(&mut self, request: Request, method: &str, params: Value, out: &mut Transcript) {
        self.sent += 1;
        self.open = Some((self.sent, request));
        out.send_json(&json!({"jsonrpc": "2.0", "id": self.sent, "method": method, "params": params}));
    }

    fn open_session(&mut self, resume: Option<String>, out: &mut Transcript) {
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
        let mut params = json!({"cwd": self.assignment.worktree.to_string_lossy(), "mcpServers": servers.collect::<Value>()});
        let Some(session) = resume else { return self.ask(Request::New, "session/new", params, out) };
        self.session = session.into();
        params["sessionId"] = self.session.clone();
        self.ask(Request::Load, "session/load", params, out);
    }

    fn choose_model(&mut self, opened: &Value, out: &mut Transcript) {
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

    fn prompt(&mut self, out: &mut Transcript) {
        let text = std::mem::take(&mut self.waiting);
        let params = json!({"sessionId": self.session, "prompt": [{"type": "text", "text": text}]});
        self.ask(Request::Prompt, "session/prompt", params, out);
    }

    fn hear_answer(&mut self, request: Request, result: &Value, out: &mut Transcript) {
        match request {
            Request::Initialize => {
                let abilities = &result["agentCapabilities"];
                self.takes_http = abilities["mcpCapabilities"]["http"] == true;
                self.open_session(
                    self.assignment.resume.clone().filter(|_| abilities["loadSession"] == true),
                    out,
                );
            }
            Request::New => {
                self.session = result["sessionId"].clone();
                self.choose_model(result, out);
            }
            Request::Load => self.choose_model(result, out),
            Request::SetModel => self.prompt(out),
            Request::Prompt => {
                out.end_text();
                self.by_turn += turn_usage(result);
                out.reach(self.by_turn);
                match result["stopReason"].text() {
                    "end_turn" if !self.waiting.is_empty() => return self.prompt(out),
                    "end_turn" => {}
                    reason @ "max_tokens" => out.fail(Fault::new(FaultKind::ContextFull, reason)),
                    reason => out.fail(Fault::new(FaultKind::Other, reason)),
                }
                out.close_input();
            }
        }
    }

    fn hear_refusal(&mut self, request: Request, error: &Value, out: &mut Transcript) {
        let details = error["data"]["details"]
            .as_str()
            .or(error["data"]["message"].as_str())
            .or(error["data"].as_str());
        let message = error["message"].as_str().into_iter().chain(details).collect::<Vec<_>>().join(": ");
        match request {
            // The brief is enough to go on with.
            Request::Load => self.open_session(None, out),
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

    fn hear_update(&mut self, update: &Value, out: &mut Transcript) -> Heard {
        // Loading a session replays it.
        if matches!(self.open, Some((_, Request::Load))) {
            return Heard::Known;
        }
        match update["sessionUpdate"].text() {
            "agent_message_chunk" => {
                out.piece_of_text(update["content"]["text"].text());
                let count = |key| update["_meta"]["usage"][key].count();
                self.by_call += Usage::with_cache_in_input(
                    count("inputTokens"),
                    count("outputTokens"),
                    count("cachedReadTokens"),
                );
                out.reach(self.by_call);
            }
            "tool_call" | "tool_call_update" => self.hear_call(update, out),
            // The whole session's cost, so of no use after a resume.
            "usage_update" if self.assignment.resume.is_none() && update["cost"]["currency"] == "USD" => {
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

    fn updated_call(&mut self, update: &Value) -> Call {
        let mut call = self.calls.remove(update["toolCallId"].text()).unwrap_or_default();
        let fresh = |key| {
            Some(&update[key]).filter(|value| !value.is_null() && value.to_string().len() <= CALL_LIMIT)
        };
        call.kind = fresh("kind").map_or(call.kind, |kind| kind.text().to_owned());
        call.title = fresh("title").map_or(call.title, |title| title.text().to_owned());
        if !update["rawInput"].is_null() {
            call.input = fresh("rawInput").cloned().unwrap_or_default();
        }
        if let Some(locations) = fresh("locations").filter(|locations| !locations.items().is_empty()) {
            call.paths =
                locations.items().iter().map(|location| location["path"].text().to_owned()).collect();
        }
        call
    }

    fn hear_call(&mut self, update: &Value, out: &mut Transcript) {
        let (mut call, status) = (self.updated_call(update), update["status"].text());
        // A pending call often has no arguments yet.
        if status != "pending" {
            call.show(out);
        }
        if !matches!(status, "completed" | "failed") {
            return self.calls.insert(update["toolCallId"].text(), call);
        }
        let texts = update["content"].items().iter().filter_map(|block| block["content"]["text"].as_str());
        out.result("", status == "failed", &texts.collect::<Vec<_>>().join("\n"));
        if status == "completed" && matches!(call.kind.as_str(), "edit" | "delete" | "move") {
            call.paths.iter().for_each(|path| out.changed(path));
        }
    }

    fn decide(&mut self, params: &Value, out: &mut Transcript) -> Value {
        let mut call = self.updated_call(&params["toolCall"]);
        call.show(out);
        // Never `allow_always`: it would not ask about the next call, and may save the answer.
        let wanted: &[&str] =
            if self.allows(&call) { &["allow_once"] } else { &["reject_once", "reject_always"] };
        self.calls.insert(params["toolCall"]["toolCallId"].text(), call);
        let options = params["options"].items();
        match wanted.iter().find_map(|kind| options.iter().find(|option| option["kind"] == *kind)) {
            Some(option) => json!({"outcome": {"outcome": "selected", "optionId": option["optionId"]}}),
            None => json!({"outcome": {"outcome": "cancelled"}}),
        }
    }

    fn allows(&self, call: &Call) -> bool {
        let grant = &self.grant;
        match call.kind.as_str() {
            "edit" | "delete" | "move" => grant.write,
            "execute" => grant.allows(call.input["command"].as_str().unwrap_or(&call.title)),
            // The protocol does not mark MCP calls, but their titles name the server.
            _ if self.assignment.server_names().iter().any(|name| call.title.contains(name)) => true,
            "read" => grant.read,
            "search" => grant.search,
            "fetch" => grant.web,
            "think" => true,
            _ => grant.is_open,
        }
    }
}

impl Call {
    fn show(&mut self, out: &mut Transcript) {
        if !std::mem::replace(&mut self.is_shown, true) {
            let detail = Some(summary(&self.input)).filter(|detail| !detail.is_empty());
            match self.kind.as_str() {
                "" | "other" => out.tool(&self.title, &detail.unwrap_or_default()),
                kind => out.tool(kind, detail.as_ref().or(self.paths.first()).unwrap_or(&self.title)),
            }
        }
    }
}

impl Dialect for Acp {
    fn invocation(&self, assignment: &Assignment) -> Result<Invocation> {
        Ok(Invocation::custom(&self.argv, &assignment.args))
    }

    /// It is offered no files and no terminal: it must use its own, which are inside the sandbox.
    fn start(&mut self, _: &Assignment, out: &mut Transcript) {
        let params = json!({
            "protocolVersion": 1,
            "clientCapabilities": {"fs": {"readTextFile": false, "writeTextFile": false}, "terminal": false},
            "clientInfo": {"name": "helmroom", "version": env!("CARGO_PKG_VERSION")},
        });
        self.ask(Request::Initialize, "initialize", params, out);
    }

    fn hear(&mut self, message: &Value, out: &mut Transcript) -> Heard {
        match (message["method"].as_str(), message.get("id")) {
            (Some("session/update"), _) => return self.hear_update(&message["params"]["update"], out),
            (Some("session/request_permission"), Some(id)) => {
                let result = self.decide(&message["params"], out);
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

    fn tell(&mut self, text: &str, _: &mut Transcript) -> bool {
        let has_room = self.waiting.len() < MESSAGE_LIMIT;
        if has_room {
            self.waiting = [self.waiting.as_str(), text].join("\n\n").trim_start().to_owned();
        }
        has_room
    }

    /// It is a server, so once it has answered, how it ends says nothing.
    fn exit_fault(&self, _: Option<i32>, complaint: Fault) -> Option<Fault> {
        self.open.map(|_| complaint)
    }
}

fn turn_usage(result: &Value) -> Usage {
    let count = |key| result["usage"][key].count();
    Usage {
        input: count("inputTokens").saturating_add(count("cachedWriteTokens")),
        output: count("outputTokens").saturating_add(count("thoughtTokens")),
        cache_read: count("cachedReadTokens"),
        cost: None,
    }
}
