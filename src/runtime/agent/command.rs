//! Any program: the brief goes to its stdin, and it may print helmroom's own events.

use serde::Deserialize;
use serde_json::Value;

use super::adapter::{LineKind, Protocol};
use super::steps::Steps;
use super::{AgentEvent, Assignment, Fault, FaultKind, Invocation};
use crate::error::Result;

pub(super) struct Command(pub Vec<String>);

impl Protocol for Command {
    fn invocation(&self, assignment: &Assignment) -> Result<Invocation> {
        let mut invocation = Invocation::custom(&self.0, &assignment.args);
        if let Some(model) = &assignment.model {
            invocation.set_variable("HELMROOM_MODEL", model);
        }
        Ok(invocation)
    }

    fn on_event(&mut self, event: &Value, out: &mut Steps) -> LineKind {
        match AgentEvent::deserialize(event) {
            Ok(AgentEvent::Session { id }) => out.session(&id),
            Ok(AgentEvent::Usage(usage)) => out.report_usage(usage),
            Ok(AgentEvent::FileChanged { path }) => out.file_changed(&path),
            Ok(AgentEvent::Fault(fault)) => out.fail(Fault::new(fault.kind, fault.message)),
            Ok(event) => out.event(event),
            Err(_) => return LineKind::Plain,
        }
        LineKind::KnownEvent
    }

    /// A command's stderr may be a test's, and a test that mentions a 401 must not pause the team.
    fn exit_fault(&self, exit_code: Option<i32>, stderr_fault: Fault) -> Option<Fault> {
        (exit_code != Some(0)).then_some(Fault { kind: FaultKind::Other, ..stderr_fault })
    }
}
