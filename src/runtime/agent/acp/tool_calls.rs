//! An ACP agent's tool calls: showing each once, and answering when it asks permission.

use serde_json::{Value, json};

use crate::runtime::agent::Assignment;
use crate::runtime::agent::dialect::Lenient;
use crate::runtime::agent::grant::Grant;
use crate::runtime::agent::steps::{Recent, Steps, summary};

/// In bytes, for each field of a call that is kept until the call ends.
const FIELD_LIMIT: usize = 16 * 1024;

pub(super) struct ToolCalls {
    grant: Grant,
    servers: Vec<String>,
    open: Recent<Call>,
}

/// Each update of a call holds only what has changed.
#[derive(Default)]
struct Call {
    kind: String,
    title: String,
    input: Value,
    paths: Vec<String>,
    is_mcp: bool,
    is_shown: bool,
}

impl ToolCalls {
    pub fn new(assignment: &Assignment) -> Self {
        let servers = assignment.server_names().into_iter().map(str::to_owned).collect();
        Self { grant: Grant::of(assignment), servers, open: Recent::default() }
    }

    pub fn hear(&mut self, update: &Value, out: &mut Steps) {
        let (mut call, status) = (self.updated(update), update["status"].text());
        // A pending call often has no arguments yet.
        if status != "pending" {
            call.show(out);
        }
        if !matches!(status, "completed" | "failed") {
            return self.open.insert(update["toolCallId"].text(), call);
        }
        let texts = update["content"].items().iter().filter_map(|block| block["content"]["text"].as_str());
        out.result("", status == "failed", &texts.collect::<Vec<_>>().join("\n"));
        if status == "completed" && call.writes() {
            call.paths.iter().for_each(|path| out.changed(path));
        }
    }

    /// The result for a `session/request_permission`.
    pub fn decide(&mut self, params: &Value, out: &mut Steps) -> Value {
        let mut call = self.updated(&params["toolCall"]);
        call.show(out);
        // Never `allow_always`: it would not ask about the next call, and may save the answer.
        let wanted = if self.allows(&call) { "allow_once" } else { "reject_once" };
        self.open.insert(params["toolCall"]["toolCallId"].text(), call);
        match params["options"].items().iter().find(|option| option["kind"] == wanted) {
            Some(option) => json!({"outcome": {"outcome": "selected", "optionId": option["optionId"]}}),
            None => json!({"outcome": {"outcome": "cancelled"}}),
        }
    }

    fn updated(&mut self, update: &Value) -> Call {
        let mut call = self.open.remove(update["toolCallId"].text()).unwrap_or_default();
        let fresh = |key| {
            Some(&update[key]).filter(|value| !value.is_null() && value.to_string().len() <= FIELD_LIMIT)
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
        // The protocol does not mark MCP calls, but agents name the server in one of these.
        let title = if call.is_builtin() { "" } else { &call.title };
        let origin = format!("{} {} {title}", update["toolCallId"], update["_meta"]);
        call.is_mcp |= self.servers.iter().any(|server| origin.contains(server));
        call
    }

    fn allows(&self, call: &Call) -> bool {
        match call.kind.as_str() {
            _ if call.writes() => self.grant.write,
            "execute" => self.grant.allows(call.input["command"].as_str().unwrap_or(&call.title)),
            _ if call.is_mcp => true,
            "read" => self.grant.read,
            "search" => self.grant.search,
            "fetch" => self.grant.web,
            "think" => true,
            _ => self.grant.is_open,
        }
    }
}

impl Call {
    fn writes(&self) -> bool {
        matches!(self.kind.as_str(), "edit" | "delete" | "move")
    }

    fn is_builtin(&self) -> bool {
        !matches!(self.kind.as_str(), "" | "other")
    }

    fn show(&mut self, out: &mut Steps) {
        if std::mem::replace(&mut self.is_shown, true) {
            return;
        }
        let detail = Some(summary(&self.input)).filter(|detail| !detail.is_empty());
        if self.is_builtin() {
            out.tool(&self.kind, detail.as_ref().or(self.paths.first()).unwrap_or(&self.title));
        } else {
            out.tool(&self.title, &detail.unwrap_or_default());
        }
    }
}
