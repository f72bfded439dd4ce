//! An ACP agent's tool calls: each is shown once, and answered when the agent asks permission for it.

use agent_client_protocol_schema::v1::{
    Content, ContentBlock, PermissionOption, PermissionOptionKind, RequestPermissionOutcome,
    SelectedPermissionOutcome, ToolCallContent, ToolCallStatus, ToolCallUpdate, ToolKind,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::logging::LogFailure;
use crate::runtime::agent::Assignment;
use crate::runtime::agent::allowed_tools::AllowedTools;
use crate::runtime::agent::json::LenientJson;
use crate::runtime::agent::steps::{RecentMap, Steps, summary};

/// A field of more bytes than this is not kept until its call ends.
const FIELD_LIMIT: usize = 16 * 1024;

pub(super) struct ToolCalls {
    allowed: AllowedTools,
    servers: Vec<String>,
    unfinished: RecentMap<Call>,
}

/// What is known of a call so far. Each update holds only what has changed.
#[derive(Default)]
struct Call {
    kind: ToolKind,
    title: String,
    input: Value,
    paths: Vec<String>,
    is_mcp: bool,
    is_shown: bool,
}

impl ToolCalls {
    pub fn new(assignment: &Assignment) -> Self {
        let servers = assignment.server_names().into_iter().map(str::to_owned).collect();
        Self { allowed: AllowedTools::of(assignment), servers, unfinished: RecentMap::default() }
    }

    pub fn on_update(&mut self, update: &ToolCallUpdate, out: &mut Steps) {
        let (mut call, status) = (self.take_updated(update), update.fields.status);
        // A pending call often has no arguments yet.
        if status != Some(ToolCallStatus::Pending) {
            call.show(out);
        }
        let has_failed = match status {
            Some(ToolCallStatus::Completed) => false,
            Some(ToolCallStatus::Failed) => true,
            _ => return self.unfinished.insert(&update.tool_call_id.0, call),
        };
        let texts = update.fields.content.iter().flatten().filter_map(|block| match block {
            ToolCallContent::Content(Content { content: ContentBlock::Text(content), .. }) => {
                Some(content.text.as_str())
            }
            _ => None,
        });
        out.tool_result("", has_failed, &texts.collect::<Vec<_>>().join("\n"));
        if !has_failed && call.writes() {
            for path in &call.paths {
                out.file_changed(path);
            }
        }
    }

    /// Answers by the role's tools. A call that cannot be read is not allowed.
    pub fn on_permission_request(&mut self, params: &Value, out: &mut Steps) -> RequestPermissionOutcome {
        let Some(update) = ToolCallUpdate::deserialize(&params["toolCall"])
            .map_err(|_| "it does not fit the protocol")
            .or_log("read an agent's request for permission")
        else {
            return RequestPermissionOutcome::Cancelled;
        };
        let mut call = self.take_updated(&update);
        call.show(out);
        // After `AllowAlways` the agent would not ask about the next call, and it may save that answer.
        let wanted = if self.allows(&call) {
            PermissionOptionKind::AllowOnce
        } else {
            PermissionOptionKind::RejectOnce
        };
        self.unfinished.insert(&update.tool_call_id.0, call);
        // An option that cannot be read, such as one of a newer kind, is not the one that is wanted.
        let mut options = params["options"].items().iter().flat_map(PermissionOption::deserialize);
        match options.find(|option| option.kind == wanted) {
            Some(option) => {
                RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id))
            }
            None => RequestPermissionOutcome::Cancelled,
        }
    }

    /// Removes the call from the unfinished ones, and returns it with the update applied.
    fn take_updated(&mut self, update: &ToolCallUpdate) -> Call {
        let (id, fields) = (&update.tool_call_id.0, &update.fields);
        let mut call = self.unfinished.remove(id).unwrap_or_default();
        call.kind = fields.kind.unwrap_or(call.kind);
        if let Some(title) = fields.title.as_ref().filter(|title| title.len() <= FIELD_LIMIT) {
            call.title.clone_from(title);
        }
        if let Some(input) = &fields.raw_input {
            call.input = if input.to_string().len() <= FIELD_LIMIT { input.clone() } else { Value::Null };
        }
        let paths: Vec<_> =
            fields.locations.iter().flatten().map(|location| location.path.display().to_string()).collect();
        if !paths.is_empty() && paths.iter().map(|path| path.len() + 1).sum::<usize>() <= FIELD_LIMIT {
            call.paths = paths;
        }
        // The protocol does not mark MCP calls, but agents name the server in one of these fields.
        let title = if call.is_builtin() { "" } else { &call.title };
        let origin = format!("{id} {} {title}", json!(update.meta));
        call.is_mcp |= self.servers.iter().any(|server| origin.contains(server));
        call
    }

    fn allows(&self, call: &Call) -> bool {
        match call.kind {
            _ if call.writes() => self.allowed.write,
            ToolKind::Execute => self.allowed.allows(call.input["command"].as_str().unwrap_or(&call.title)),
            _ if call.is_mcp => true,
            ToolKind::Read => self.allowed.read,
            ToolKind::Search => self.allowed.search,
            ToolKind::Fetch => self.allowed.web,
            ToolKind::Think => true,
            _ => self.allowed.extras,
        }
    }
}

impl Call {
    fn writes(&self) -> bool {
        matches!(self.kind, ToolKind::Edit | ToolKind::Delete | ToolKind::Move)
    }

    fn is_builtin(&self) -> bool {
        self.kind != ToolKind::Other
    }

    fn show(&mut self, out: &mut Steps) {
        if std::mem::replace(&mut self.is_shown, true) {
            return;
        }
        let detail = Some(summary(&self.input)).filter(|detail| !detail.is_empty());
        if self.is_builtin() {
            out.tool(json!(self.kind).text(), detail.as_ref().or(self.paths.first()).unwrap_or(&self.title));
        } else {
            out.tool(&self.title, &detail.unwrap_or_default());
        }
    }
}
