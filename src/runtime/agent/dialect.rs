//! What differs between agent programs, and the one adapter that does the rest.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::steps::Steps;
use super::{AgentEvent, Assignment, Fault, FaultKind, Invocation, Step};
use crate::error::{AboutFile, Result};
use crate::printable;

pub(super) trait Dialect: Send + 'static {
    fn invocation(&self, assignment: &Assignment) -> Result<Invocation>;

    fn start(&mut self, assignment: &Assignment, out: &mut Steps) {
        out.send(assignment.brief.clone());
        out.close_input();
    }

    /// Takes a JSON object from stdout.
    fn hear(&mut self, event: &Value, out: &mut Steps) -> Heard;

    fn hear_error(&mut self, _line: &str, _out: &mut Steps) {}

    /// Whether it was passed on.
    fn tell(&mut self, _text: &str, _out: &mut Steps) -> bool {
        false
    }

    fn poll(&mut self, _out: &mut Steps) {}

    /// Whether it waits for more work after its input is closed.
    fn may_linger(&self) -> bool {
        false
    }

    /// Why it failed when no event said so. `complaint` is the most telling line of stderr.
    fn exit_fault(&self, exit_code: Option<i32>, complaint: Fault) -> Option<Fault> {
        (exit_code != Some(0)).then_some(complaint)
    }
}

pub(super) enum Heard {
    Known,
    Unknown,
    /// JSON that was not meant as an event.
    Plain,
}

pub struct Adapter {
    dialect: Box<dyn Dialect>,
    assignment: Assignment,
    out: Steps,
    complaint: Fault,
}

impl Adapter {
    pub(super) fn new(dialect: Box<dyn Dialect>, assignment: Assignment) -> Self {
        let (out, complaint) = (Steps::new(&assignment.worktree), Fault::new(FaultKind::Other, ""));
        Self { dialect, assignment, out, complaint }
    }

    /// May write settings files into the scratch folder.
    pub fn invocation(&self) -> Result<Invocation> {
        self.dialect.invocation(&self.assignment)
    }

    pub fn start(&mut self) -> Vec<Step> {
        self.dialect.start(&self.assignment, &mut self.out);
        self.out.take()
    }

    pub fn hear(&mut self, line: &str) -> Vec<Step> {
        let event = line.trim_start().starts_with('{').then(|| serde_json::from_str(line).ok()).flatten();
        match event.map_or(Heard::Plain, |event| self.dialect.hear(&event, &mut self.out)) {
            Heard::Known => {}
            Heard::Unknown => self.out.event(AgentEvent::Unknown { raw: line.to_owned() }),
            Heard::Plain => self.out.output(line),
        }
        // A program that answers again has got over what it complained of.
        if self.complaint.kind != FaultKind::Other && self.out.has_tool_call() {
            self.complaint = Fault::new(FaultKind::Other, "");
        }
        self.out.take()
    }

    pub fn hear_error(&mut self, line: &str) -> Vec<Step> {
        self.out.output(line);
        let line = printable::output_line(line);
        self.dialect.hear_error(&line, &mut self.out);
        let fault = Fault::classify(None, line.trim());
        let is_telling = fault.kind != FaultKind::Other || self.complaint.kind == FaultKind::Other;
        if is_telling && !fault.message.is_empty() {
            self.complaint = fault;
        }
        self.out.take()
    }

    /// `None` when the message cannot be delivered in this run.
    pub fn tell(&mut self, text: &str) -> Option<Vec<Step>> {
        (!self.out.is_input_closed && self.dialect.tell(text, &mut self.out)).then(|| self.out.take())
    }

    /// Reads live usage files. Called several times a second, and once after the program has ended.
    pub fn poll(&mut self) -> Vec<Step> {
        self.dialect.poll(&mut self.out);
        self.out.take()
    }

    /// Whether it has finished but may never exit, as an ACP server need not.
    pub fn is_done(&self) -> bool {
        self.dialect.may_linger() && self.out.is_input_closed
    }

    /// Why the run failed, if it did. There is no exit code after a signal.
    pub fn finish(&mut self, exit_code: Option<i32>) -> Option<Fault> {
        let by_exit = self.dialect.exit_fault(exit_code, self.complaint.clone());
        match (self.out.failure.clone(), by_exit) {
            (Some(told), Some(by_exit)) if told.kind == FaultKind::Other => {
                Some(Fault { kind: by_exit.kind, ..told })
            }
            (told, by_exit) => told.or(by_exit),
        }
    }
}

/// The PM's messages, for a program that takes none during a turn.
#[derive(Default)]
pub(super) struct NextTurn(Option<String>);

impl NextTurn {
    /// Whether there was room.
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

/// Reads JSON whose fields may be missing or of any type.
pub(super) trait Lenient {
    fn text(&self) -> &str;
    fn count(&self) -> u64;
    fn items(&self) -> &[Value];
    /// A string, or the text of a list of content blocks.
    fn prose(&self) -> String;
}

impl Lenient for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn count(&self) -> u64 {
        self.as_u64().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn prose(&self) -> String {
        let blocks = self.items().iter().filter_map(|block| block["text"].as_str());
        self.as_str().into_iter().chain(blocks).collect::<Vec<_>>().join("\n")
    }
}

/// Returns the path, as a word for a command line.
pub(super) fn write_settings(path: &Path, text: &str) -> Result<String> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).about(folder)?;
    }
    fs::write(path, text).about(path)?;
    Ok(path.to_string_lossy().into_owned())
}
