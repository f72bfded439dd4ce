//! Any program: the brief goes to its stdin, and it may print helmroom's own events.

use serde::Deserialize;
use serde_json::Value;

use super::dialect::{Dialect, Heard};
use super::steps::Steps;
use super::{AgentEvent, Assignment, Fault, FaultKind, Invocation};
use crate::error::Result;

pub(super) struct Command(pub Vec<String>);

impl Dialect for Command {
    fn invocation(&self, assignment: &Assignment) -> Result<Invocation> {
        let mut invocation = Invocation::custom(&self.0, &assignment.args);
        if let Some(model) = &assignment.model {
            invocation.set("HELMROOM_MODEL", model);
        }
        Ok(invocation)
    }

    fn hear(&mut self, event: &Value, out: &mut Steps) -> Heard {
        match AgentEvent::deserialize(event) {
            Ok(AgentEvent::Session { id }) => out.session(&id),
            Ok(AgentEvent::Usage(usage)) => out.spend(usage),
            Ok(AgentEvent::FileChanged { path }) => out.changed(&path),
            Ok(AgentEvent::Fault(fault)) => out.fail(Fault::new(fault.kind, fault.message)),
            Ok(event) => out.event(event),
            Err(_) => return Heard::Plain,
        }
        Heard::Known
    }

    /// Its stderr may be a test's, and a test that mentions a 401 must not pause the team.
    fn exit_fault(&self, exit_code: Option<i32>, complaint: Fault) -> Option<Fault> {
        (exit_code != Some(0)).then_some(Fault { kind: FaultKind::Other, ..complaint })
    }
}
