//! A run's log as lines for people.

use serde::{Deserialize, Serialize};

use crate::language::Language;
use crate::phrase::Phrase;
use crate::printable;
use crate::runtime::agent::AgentEvent;
use crate::store::journal::{Journal, RunId};

const RESULT_LINES: usize = 3;

/// Something that helmroom itself says in a run's log.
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
enum Logged {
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
    /// Grows along the log, and never changes.
    pub position: u64,
    pub kind: LineKind,
    /// Safe to print.
    pub text: String,
}

/// Those at or after `from`, in about the last `bytes` of the log.
pub fn lines(
    journal: &Journal,
    run: &RunId,
    from: u64,
    bytes: u64,
    language: Language,
) -> Vec<TranscriptLine> {
    let mut said = Vec::new();
    for (position, logged) in journal.events::<Logged>(run, from, bytes) {
        let Some((kind, mark, text)) = words(logged, language) else { continue };
        for (nth, line) in (0..).zip(text.lines()) {
            let mark = if nth == 0 || mark.is_empty() { mark } else { "  " };
            said.push(TranscriptLine {
                position: position + nth,
                kind,
                text: format!("{mark}{}", printable::output_line(line)),
            });
        }
    }
    said
}

fn words(logged: Logged, language: Language) -> Option<(LineKind, &'static str, String)> {
    let event = match logged {
        Logged::Note(Note { note }) => {
            return Some((LineKind::Helmroom, "» ", note.get(language).to_owned()));
        }
        Logged::Event(event) => event,
    };
    Some(match event {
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
        AgentEvent::Session { .. } | AgentEvent::Usage(_) | AgentEvent::Unknown { .. } => return None,
    })
}
