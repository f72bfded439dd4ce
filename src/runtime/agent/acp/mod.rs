//! Any agent that speaks version 1 of the Agent Client Protocol: JSON-RPC lines on stdio.
//!
//! Messages are sent as the protocol's own types. Of a message that arrives, only the part that is needed
//! is parsed, so that a slip elsewhere in it does not lose that part.

mod session;
mod tool_calls;
mod usage;

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{
    self as acp, AGENT_METHOD_NAMES, CLIENT_METHOD_NAMES, ContentBlock, ErrorCode, JsonRpcMessage, RequestId,
    SessionId, SessionUpdate, StopReason,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::session::Resuming;
use self::tool_calls::ToolCalls;
use self::usage::usage;
use super::adapter::{LineKind, Protocol, QueuedMessages};
use super::json::LenientJson;
use super::program::login_profile;
use super::steps::Steps;
use super::{Assignment, Fault, FaultKind, Invocation, Usage};
use crate::error::Result;
use crate::logging::LogFailure;

/// An answer that was cut off at its length limit is continued this often, before the context counts as full.
const MOST_CONTINUATIONS: usize = 2;
const CONTINUATION: &str = "Your answer was cut off at its length limit. Go on from there, in smaller steps.";

pub(super) struct Acp {
    argv: Vec<String>,
    assignment: Assignment,
    /// Only one request waits for its response at a time.
    pending: Option<(RequestId, RequestKind)>,
    requests_sent: i64,
    takes_http_servers: bool,
    resuming: Option<Resuming>,
    /// This way to log in uses a key that the agent has. It is tried once, if the agent asks for a login.
    key_login: Option<String>,
    /// The agent starts in a mode in which a model, and not the role's tools, decides what is allowed.
    must_leave_auto_mode: bool,
    continuations: usize,
    /// The id is kept as the agent spells it, which need not be fit for a command line.
    session: SessionId,
    queued: QueuedMessages,
    calls: ToolCalls,
    usage_by_call: Usage,
    usage_by_turn: Usage,
}

#[derive(Clone, Copy, PartialEq)]
enum RequestKind {
    Initialize,
    Authenticate,
    OpenSession,
    SetModel,
    SetMode,
    Prompt,
}

/// The schema no longer has this request, but Gemini CLI offers no other way to choose a model.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SetModelRequest {
    session_id: SessionId,
    model_id: String,
}

impl Acp {
    pub fn new(argv: &[String], assignment: &Assignment) -> Self {
        Self {
            argv: argv.to_vec(),
            assignment: assignment.clone(),
            pending: None,
            requests_sent: 0,
            takes_http_servers: false,
            resuming: None,
            key_login: None,
            must_leave_auto_mode: false,
            continuations: 0,
            session: SessionId::new(""),
            queued: QueuedMessages::default(),
            calls: ToolCalls::new(assignment),
            usage_by_call: Usage::default(),
            usage_by_turn: Usage::default(),
        }
    }

    fn request(&mut self, kind: RequestKind, method: &str, params: impl Serialize, out: &mut Steps) {
        self.requests_sent += 1;
        let id = RequestId::Number(self.requests_sent);
        self.pending = Some((id.clone(), kind));
        out.send_json(&JsonRpcMessage::wrap(acp::Request {
            id,
            method: method.into(),
            params: Some(params),
        }));
    }

    fn choose_model(&mut self, options: Vec<acp::SessionConfigOption>, out: &mut Steps) {
        let Some(model) = self.assignment.model.clone() else { return self.prompt(out) };
        let (session_id, category) = (self.session.clone(), Some(acp::SessionConfigOptionCategory::Model));
        if let Some(option) = options.into_iter().find(|option| option.category == category) {
            let params = acp::SetSessionConfigOptionRequest::new(session_id, option.id, model.as_str());
            self.request(RequestKind::SetModel, AGENT_METHOD_NAMES.session_set_config_option, params, out);
        } else {
            let params = SetModelRequest { session_id, model_id: model };
            self.request(RequestKind::SetModel, "session/set_model", params, out);
        }
    }

    /// Starts a turn with the text that waits, or closes the input if none does.
    fn prompt(&mut self, out: &mut Steps) {
        if std::mem::take(&mut self.must_leave_auto_mode) {
            let params = acp::SetSessionModeRequest::new(self.session.clone(), "default");
            return self.request(RequestKind::SetMode, AGENT_METHOD_NAMES.session_set_mode, params, out);
        }
        let Some(text) = self.queued.take() else { return out.close_input() };
        let params = acp::PromptRequest::new(self.session.clone(), vec![text.into()]);
        self.request(RequestKind::Prompt, AGENT_METHOD_NAMES.session_prompt, params, out);
    }

    fn on_result(&mut self, kind: RequestKind, result: &Value, out: &mut Steps) {
        match kind {
            RequestKind::Initialize
                if result["protocolVersion"].as_u64().is_some_and(|version| version != 1) =>
            {
                let message = format!(
                    "the agent speaks ACP version {}, and helmroom version 1",
                    result["protocolVersion"]
                );
                give_up(Fault::new(FaultKind::Other, message), out);
            }
            RequestKind::Initialize => {
                // Any other way to log in needs a person. These are named like `gemini-api-key`.
                let has_key = |id: &&str| {
                    let variable = id.to_uppercase().replace('-', "_");
                    variable.ends_with("_API_KEY") && self.assignment.program_environment().is_set(&variable)
                };
                let mut methods = result["authMethods"].items().iter().map(|method| method["id"].text());
                self.key_login = methods.find(has_key).map(str::to_owned);
                // An agent that states no capabilities has none.
                let capabilities =
                    acp::AgentCapabilities::deserialize(&result["agentCapabilities"]).unwrap_or_default();
                self.takes_http_servers = capabilities.mcp_capabilities.http;
                self.resuming = Resuming::offered(&capabilities);
                self.open_session(out);
            }
            RequestKind::Authenticate => self.open_session(out),
            RequestKind::OpenSession => self.on_session(result, out),
            RequestKind::SetModel | RequestKind::SetMode => self.prompt(out),
            RequestKind::Prompt => {
                out.flush_text();
                self.usage_by_turn += usage(&result["usage"]);
                out.report_total(self.usage_by_turn);
                let reason = &result["stopReason"];
                match StopReason::deserialize(reason) {
                    Ok(StopReason::EndTurn) => self.prompt(out),
                    // The protocol does not say whether the answer or the context reached its limit.
                    Ok(StopReason::MaxTokens) if self.continuations < MOST_CONTINUATIONS => {
                        self.continuations += 1;
                        self.queued.add(CONTINUATION);
                        self.prompt(out);
                    }
                    Ok(StopReason::MaxTokens) => {
                        give_up(Fault::new(FaultKind::ContextFull, reason.text()), out)
                    }
                    Ok(_) | Err(_) => give_up(Fault::new(FaultKind::Other, reason.text()), out),
                }
            }
        }
    }

    fn on_error(&mut self, kind: RequestKind, error: &Value, out: &mut Steps) {
        let Ok(acp::Error { code, mut message, data, .. }) = acp::Error::deserialize(error) else {
            return give_up(Fault::classify(None, &error.to_string()), out);
        };
        let data = data.unwrap_or_default();
        if let Some(details) = [&data["details"], &data["message"], &data].into_iter().find_map(Value::as_str)
        {
            message = format!("{message}: {details}");
        }
        match code {
            ErrorCode::AuthRequired
                if kind == RequestKind::OpenSession
                    && let Some(method) = self.key_login.take() =>
            {
                let params = acp::AuthenticateRequest::new(method);
                self.request(RequestKind::Authenticate, AGENT_METHOD_NAMES.authenticate, params, out);
            }
            _ if kind == RequestKind::Authenticate => give_up(Fault::classify(Some(401), &message), out),
            _ if kind == RequestKind::SetMode
                || (kind == RequestKind::SetModel && code == ErrorCode::MethodNotFound) =>
            {
                out.output(&message);
                self.prompt(out);
            }
            ErrorCode::AuthRequired => give_up(Fault::classify(Some(401), &message), out),
            // Some agents pass on an HTTP status as the code. The protocol's own codes are negative.
            _ => {
                let status = u64::try_from(i32::from(code)).ok().or(data["status"].as_u64());
                give_up(Fault::classify_with(status, &message, &data.to_string()), out)
            }
        }
    }

    fn on_update(&mut self, update: &Value, out: &mut Steps) -> LineKind {
        if self.is_replaying() {
            return LineKind::KnownEvent;
        }
        // A new call is read as an update too, so that a field that it leaves out keeps its earlier value.
        if matches!(update["sessionUpdate"].text(), "tool_call" | "tool_call_update") {
            let Ok(update) = acp::ToolCallUpdate::deserialize(update) else { return LineKind::UnknownEvent };
            self.calls.on_update(&update, out);
            return LineKind::KnownEvent;
        }
        match SessionUpdate::deserialize(update) {
            Ok(SessionUpdate::AgentMessageChunk(chunk)) => {
                if let ContentBlock::Text(content) = &chunk.content {
                    out.text_chunk(&content.text);
                }
                // Qwen Code reports each model call here.
                if let Some(call) = chunk.meta.as_ref().and_then(|meta| meta.get("usage")) {
                    self.usage_by_call += usage(call);
                    out.report_total(self.usage_by_call);
                }
            }
            Ok(SessionUpdate::UsageUpdate(update)) => {
                if let Some(cost) = update.cost.filter(|cost| cost.currency == "USD") {
                    out.report_session_total(Usage { cost: Some(cost.amount), ..Usage::default() });
                }
            }
            Ok(SessionUpdate::Notice(notice)) => out.output(&notice.title),
            Ok(
                SessionUpdate::AgentThoughtChunk(_)
                | SessionUpdate::CompactionUpdate(_)
                | SessionUpdate::CompactionSummaryChunk(_)
                | SessionUpdate::SubagentUpdate(_)
                | SessionUpdate::SessionMessage(_)
                | SessionUpdate::SessionMessageChunk(_)
                | SessionUpdate::PlanUpdate(_)
                | SessionUpdate::PlanRemoved(_)
                | SessionUpdate::UserMessageChunk(_)
                | SessionUpdate::Plan(_)
                | SessionUpdate::AvailableCommandsUpdate(_)
                | SessionUpdate::CurrentModeUpdate(_)
                | SessionUpdate::ConfigOptionUpdate(_)
                | SessionUpdate::SessionInfoUpdate(_),
            ) => {}
            Ok(_) | Err(_) => return LineKind::UnknownEvent,
        }
        LineKind::KnownEvent
    }
}

impl Protocol for Acp {
    fn can_resume(&self) -> bool {
        self.resuming.is_some()
    }

    fn keeps_running_when_done(&self) -> bool {
        true
    }

    fn invocation(&self, assignment: &Assignment) -> Result<Invocation> {
        let mut invocation = Invocation::custom(&self.argv, &assignment.args);
        if let Some(profile) = login_profile(&assignment.program) {
            (profile.protocol)(assignment).add_for_acp(assignment, &mut invocation)?;
        }
        Ok(invocation)
    }

    /// The agent is offered no files and no terminal: it must use its own, which are inside the sandbox.
    fn start(&mut self, assignment: &Assignment, out: &mut Steps) {
        // With no brief, the agent opens a session and is given no turn.
        if !assignment.brief.is_empty() {
            self.queued.add(&assignment.brief);
        }
        let client = acp::Implementation::new("helmroom", env!("CARGO_PKG_VERSION"));
        let params = acp::InitializeRequest::new(ProtocolVersion::V1).client_info(client);
        self.request(RequestKind::Initialize, AGENT_METHOD_NAMES.initialize, params, out);
    }

    fn on_event(&mut self, message: &Value, out: &mut Steps) -> LineKind {
        let (method, params) = (message["method"].as_str(), &message["params"]);
        if method == Some(CLIENT_METHOD_NAMES.session_update) {
            return self.on_update(&params["update"], out);
        }
        let Some(Ok(id)) = message.get("id").map(RequestId::deserialize) else {
            return LineKind::UnknownEvent;
        };
        match method {
            Some(method) if method == CLIENT_METHOD_NAMES.session_request_permission => {
                let outcome = self.calls.on_permission_request(params, out);
                respond(id, Ok(acp::RequestPermissionResponse::new(outcome)), out);
            }
            Some(_) => {
                respond(id, Err(acp::Error::method_not_found()), out);
                return LineKind::UnknownEvent;
            }
            None => match self.pending.take_if(|(pending, _)| *pending == id) {
                Some((_, kind)) if message["error"].is_object() => {
                    self.on_error(kind, &message["error"], out)
                }
                Some((_, kind)) => self.on_result(kind, &message["result"], out),
                None => return LineKind::UnknownEvent,
            },
        }
        LineKind::KnownEvent
    }

    fn tell(&mut self, text: &str, _: &mut Steps) -> bool {
        self.queued.add(text)
    }

    fn cancellation(&self) -> Option<String> {
        self.pending.as_ref().filter(|(_, kind)| *kind == RequestKind::Prompt)?;
        let params = Some(acp::CancelNotification::new(self.session.clone()));
        let message = JsonRpcMessage::wrap(acp::Notification {
            method: AGENT_METHOD_NAMES.session_cancel.into(),
            params,
        });
        serde_json::to_string(&message).or_log("write a session's cancellation").map(|line| line + "\n")
    }

    /// The agent is a server, so once it has answered, the way that it ends says nothing.
    fn exit_fault(&self, _: Option<i32>, stderr_fault: Fault) -> Option<Fault> {
        self.pending.is_some().then_some(stderr_fault)
    }
}

fn respond(id: RequestId, result: Result<acp::RequestPermissionResponse, acp::Error>, out: &mut Steps) {
    out.send_json(&JsonRpcMessage::wrap(acp::Response::new(id, result)));
}

fn give_up(fault: Fault, out: &mut Steps) {
    out.fail(fault);
    out.close_input();
}
