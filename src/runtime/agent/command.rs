//! Any program: the brief goes to its stdin, and it may print helmroom's own events.

use std::collections::VecDeque;

use serde::Deserialize;
use serde_json::Value;

use super::adapter::{LineKind, Protocol};
use super::event::DETAIL_LIMIT;
use super::steps::Steps;
use super::{AgentEvent, Assignment, Fault, FaultKind, Invocation};
use crate::error::Result;
use crate::printable;

/// A client's error is the last thing that it prints, but for a line or two of totals or advice.
const LAST_LINES: usize = 3;

pub(super) struct Command {
    argv: Vec<String>,
    last_lines: VecDeque<String>,
}

impl Command {
    pub fn new(argv: &[String]) -> Self {
        Self { argv: argv.to_vec(), last_lines: VecDeque::new() }
    }

    /// Indented lines are left out, since they are a stack trace or something quoted.
    fn remember(&mut self, line: &str) {
        let line = printable::output_line(&line[..line.floor_char_boundary(DETAIL_LIMIT)]);
        if line.starts_with(|first: char| !first.is_whitespace()) {
            self.last_lines.push_back(line.to_string());
            self.last_lines.drain(..self.last_lines.len().saturating_sub(LAST_LINES));
        }
    }
}

impl Protocol for Command {
    fn invocation(&self, assignment: &Assignment) -> Result<Invocation> {
        let mut invocation = Invocation::custom(&self.argv, &assignment.args);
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
            Ok(AgentEvent::Fault(fault)) => out.fail(fault.completed()),
            Ok(AgentEvent::Limit(limit)) => out.report_limit(limit),
            Ok(event) => out.event(event),
            Err(_) => return LineKind::Plain,
        }
        LineKind::KnownEvent
    }

    fn on_stderr(&mut self, line: &str, _: &mut Steps) {
        self.remember(line);
    }

    fn on_plain_stdout(&mut self, line: &str) {
        self.remember(line);
    }

    fn can_resume(&self) -> bool {
        false
    }

    /// A command's stderr may be a test's, and a test that mentions a 401 must not pause the team.
    fn exit_fault(&self, exit_code: Option<i32>, stderr_fault: Fault) -> Option<Fault> {
        let printed = || Fault::of_last_lines(self.last_lines.iter());
        (exit_code != Some(0))
            .then(|| printed().unwrap_or_else(|| Fault::new(FaultKind::Other, stderr_fault.message)))
    }
}
