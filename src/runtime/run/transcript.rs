//! Turns a run's log into lines for people.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::language::Language;
use crate::phrase::{Phrase, say};
use crate::printable;
use crate::runtime::agent::AgentEvent;
use crate::store::journal::{Journal, RunId};

const RESULT_LINES: usize = 3;

/// A note is something that helmroom itself says in a run's log.
#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename = "note")]
pub struct Note {
    note: Phrase,
}

impl Note {
    pub fn of(note: Phrase) -> Self {
        Self { note }
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum LogEntry {
    Event(AgentEvent),
    Note(Note),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LineKind {
    #[default]
    Text,
    Tool,
    Change,
    Output,
    Error,
    Helmroom,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TranscriptLine {
    /// A line's position grows along the log, and never changes.
    pub position: u64,
    pub kind: LineKind,
    /// The text is safe to print. It is shared, since each new line of a run makes a new list of them all.
    pub text: Arc<str>,
}

/// Returns the lines at or after `from`, in about the last `bytes` of the log.
pub fn lines(
    journal: &Journal,
    run: &RunId,
    from: u64,
    bytes: u64,
    language: Language,
) -> Vec<TranscriptLine> {
    let mut lines = Vec::new();
    for (position, entry) in journal.events::<LogEntry>(run, from, bytes) {
        let Some((kind, mark, text)) = describe(entry, language) else { continue };
        for (nth, line) in (0..).zip(text.lines()) {
            let mark = if nth == 0 || mark.is_empty() { mark } else { "  " };
            lines.push(TranscriptLine {
                position: position + nth,
                kind,
                text: format!("{mark}{}", printable::output_line(line)).into(),
            });
        }
    }
    lines
}

fn describe(entry: LogEntry, language: Language) -> Option<(LineKind, &'static str, String)> {
    let event = match entry {
        LogEntry::Note(Note { note }) => {
            return Some((LineKind::Helmroom, "» ", note.get(language).to_owned()));
        }
        LogEntry::Event(event) => event,
    };
    Some(match event {
        AgentEvent::ApiKey { source } if source == "none" => return None,
        AgentEvent::ApiKey { source } => (
            LineKind::Helmroom,
            "» ",
            say!(language, "billed to the API key from {source}", "费用计入来自 {source} 的 API key"),
        ),
        AgentEvent::Text { text } => (LineKind::Text, "", text),
        AgentEvent::Tool { name, summary } => (LineKind::Tool, "▸ ", format!("{name} {summary}")),
        AgentEvent::ToolResult { is_error, text } => {
            let lines: Vec<&str> = text.trim().lines().collect();
            (
                if is_error { LineKind::Error } else { LineKind::Output },
                "  ",
                lines[lines.len().saturating_sub(RESULT_LINES)..].join("\n"),
            )
        }
        AgentEvent::FileChanged { path } => (LineKind::Change, "✎ ", path),
        AgentEvent::Fault(fault) => (LineKind::Error, "! ", fault.message),
        AgentEvent::Output { text } if text.starts_with("helmroom: ") => (LineKind::Error, "! ", text),
        AgentEvent::Output { text } => (LineKind::Output, "", text),
        AgentEvent::Session { .. }
        | AgentEvent::Usage(_)
        | AgentEvent::Limit(_)
        | AgentEvent::Unknown { .. } => return None,
    })
}
