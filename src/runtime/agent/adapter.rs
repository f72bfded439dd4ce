//! What differs between agent programs, and the one adapter that does the rest.

use serde_json::Value;

use super::steps::Steps;
use super::{AgentEvent, Assignment, Fault, FaultKind, Invocation, Step};
use crate::error::Result;
use crate::printable;

/// How one program is started, what is sent to it, and how its output is read.
pub(super) trait Protocol: Send + 'static {
    fn invocation(&self, assignment: &Assignment) -> Result<Invocation>;

    /// Adds what the program needs when a person resumes its session on a terminal.
    fn add_for_terminal(&self, _assignment: &Assignment, _invocation: &mut Invocation) -> Result<()> {
        Ok(())
    }

    /// Adds what the program needs when a role starts it as an ACP agent.
    fn add_for_acp(&self, _assignment: &Assignment, _invocation: &mut Invocation) -> Result<()> {
        Ok(())
    }

    fn start(&mut self, assignment: &Assignment, out: &mut Steps) {
        out.send(assignment.brief.clone());
        out.close_input();
    }

    /// Takes a JSON object from stdout.
    fn on_event(&mut self, event: &Value, out: &mut Steps) -> LineKind;

    fn on_stderr(&mut self, _line: &str, _out: &mut Steps) {}

    /// Takes a line of stdout that is no event.
    fn on_plain_stdout(&mut self, _line: &str) {}

    /// Passes on a message for the running agent. Returns false if the program cannot take one.
    fn tell(&mut self, _text: &str, _out: &mut Steps) -> bool {
        false
    }

    /// Returns the line that tells the program to give up the work that it is doing now, if it takes one.
    fn cancellation(&self) -> Option<String> {
        None
    }

    /// Returns whether a later run can go on with this one's session.
    fn can_resume(&self) -> bool {
        true
    }

    /// Reads what the program has added to its session files.
    fn poll(&mut self, _out: &mut Steps) {}

    /// Returns whether the program waits for more work after its input is closed.
    fn keeps_running_when_done(&self) -> bool {
        false
    }

    /// Returns why the program failed when no event said so. `stderr_fault` is the clearest line of stderr.
    fn exit_fault(&self, exit_code: Option<i32>, stderr_fault: Fault) -> Option<Fault> {
        (exit_code != Some(0)).then_some(stderr_fault)
    }
}

pub(super) enum LineKind {
    KnownEvent,
    UnknownEvent,
    /// The line was not meant as an event, even if it is JSON.
    Plain,
}

pub struct Adapter {
    protocol: Box<dyn Protocol>,
    assignment: Assignment,
    out: Steps,
    stderr_fault: Fault,
}

impl Adapter {
    pub(super) fn new(protocol: Box<dyn Protocol>, assignment: Assignment) -> Self {
        let (out, stderr_fault) = (Steps::new(&assignment.worktree), Fault::new(FaultKind::Other, ""));
        let mut adapter = Self { protocol, assignment, out, stderr_fault };
        adapter.pass_over_earlier_usage();
        adapter
    }

    /// Reads a resumed session's files to their end, so that only what is added from now on is counted.
    fn pass_over_earlier_usage(&mut self) {
        let Some(earlier) = &self.assignment.resumed else { return };
        let mut past = Steps::new(&self.assignment.worktree);
        past.session(&earlier.id);
        // One poll reads only a part of a large file.
        while !past.take().is_empty() {
            self.protocol.poll(&mut past);
        }
        self.out.leave_out(&past, earlier.usage);
    }

    pub fn can_resume(&self) -> bool {
        self.protocol.can_resume()
    }

    /// Returns the command to start. It may first write settings files into the scratch folder.
    pub fn invocation(&self) -> Result<Invocation> {
        self.protocol.invocation(&self.assignment)
    }

    pub fn start(&mut self) -> Vec<Step> {
        self.protocol.start(&self.assignment, &mut self.out);
        self.out.take()
    }

    pub fn on_stdout(&mut self, line: &str) -> Vec<Step> {
        let kind = if line.trim_start().starts_with('{')
            && let Ok(event) = serde_json::from_str(line)
        {
            self.protocol.on_event(&event, &mut self.out)
        } else {
            LineKind::Plain
        };
        match kind {
            LineKind::KnownEvent => {}
            LineKind::UnknownEvent => self.out.event(AgentEvent::Unknown { raw: line.to_owned() }),
            LineKind::Plain => {
                self.protocol.on_plain_stdout(line);
                self.out.output(line);
            }
        }
        // A program that answers again has got past the failure that it printed on stderr.
        if self.stderr_fault.kind != FaultKind::Other && self.out.has_tool_call() {
            self.stderr_fault = Fault::new(FaultKind::Other, "");
        }
        self.out.take()
    }

    pub fn on_stderr(&mut self, line: &str) -> Vec<Step> {
        self.out.output(line);
        let line = printable::output_line(line);
        self.protocol.on_stderr(&line, &mut self.out);
        let fault = Fault::of_stderr(line.trim());
        let is_clearer = fault.kind != FaultKind::Other || self.stderr_fault.kind == FaultKind::Other;
        if is_clearer && !fault.message.is_empty() {
            self.stderr_fault = fault;
        }
        self.out.take()
    }

    /// Returns `None` when the message cannot be delivered in this run.
    pub fn tell(&mut self, text: &str) -> Option<Vec<Step>> {
        (!self.out.is_input_closed && self.protocol.tell(text, &mut self.out)).then(|| self.out.take())
    }

    /// Returns the line that the program should get just before it is killed.
    pub fn cancellation(&self) -> Option<String> {
        self.protocol.cancellation()
    }

    /// Reads live usage files. It is called several times a second, and once after the program has ended.
    pub fn poll(&mut self) -> Vec<Step> {
        self.protocol.poll(&mut self.out);
        self.out.take()
    }

    /// Returns whether the program has finished but may never exit, as an ACP server need not.
    pub fn is_done(&self) -> bool {
        self.protocol.keeps_running_when_done() && self.out.is_input_closed
    }

    /// Names the sub-agents that the program has reported as stopped, without the agent having asked for that.
    pub fn stopped_subagents(&self) -> Vec<&str> {
        self.out.subagents.stopped()
    }

    /// Returns why the run failed, if it did. There is no exit code after a signal.
    pub fn finish(&mut self, exit_code: Option<i32>) -> Option<Fault> {
        let by_exit = self.protocol.exit_fault(exit_code, self.stderr_fault.clone());
        match (self.out.failure.clone(), by_exit) {
            (Some(reported), Some(by_exit)) if reported.kind == FaultKind::Other => {
                Some(Fault { message: reported.message, ..by_exit })
            }
            (reported, by_exit) => reported.or(by_exit),
        }
    }
}

/// Holds the PM's messages for a program that takes none during a turn.
#[derive(Default)]
pub(super) struct QueuedMessages(Option<String>);

impl QueuedMessages {
    /// Returns false if too much text is waiting already.
    pub fn add(&mut self, text: &str) -> bool {
        match &mut self.0 {
            Some(waiting) if waiting.len() > 64 * 1024 => return false,
            Some(waiting) => waiting.extend(["\n\n", text]),
            None => self.0 = Some(text.to_owned()),
        }
        true
    }

    pub fn take(&mut self) -> Option<String> {
        self.0.take()
    }
}
