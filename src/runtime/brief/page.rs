//! A brief's text, and the sections that it is put together from.

use crate::board::{Task, TaskId};
use crate::language::Language;
use crate::phrase::Phrase;

pub struct Brief {
    pub task: Option<TaskId>,
    pub text: String,
    /// Holds the heading and the whole text of each section that a conversation needs only once.
    pub(super) lasting: Vec<(String, String)>,
}

impl Brief {
    /// Estimates the size, at a token for four bytes of ASCII, and one for each other character.
    pub fn tokens(&self) -> usize {
        let ascii = self.text.bytes().filter(u8::is_ascii).count();
        ascii.div_ceil(4) + self.text.chars().count() - ascii
    }
}

pub(super) struct Page {
    pub language: Language,
    pub text: String,
    lasting: Vec<(String, String)>,
}

impl Page {
    pub fn new(language: Language) -> Self {
        Self { language, text: String::new(), lasting: Vec::new() }
    }

    /// Adds a section that a resumed conversation gets again whenever its text has changed.
    pub fn section(&mut self, english: &str, chinese: &str, body: impl AsRef<str>) {
        let heading = self.language.pick(english, chinese);
        if let Some(text) = section_text(heading, body.as_ref()) {
            self.add_lasting(heading, text);
        }
    }

    pub fn add_lasting(&mut self, heading: &str, text: String) {
        self.text += &text;
        self.lasting.push((heading.to_owned(), text));
    }

    /// Adds a section whose changes a resumed conversation is told of in another way.
    pub fn passing_section(&mut self, english: &str, chinese: &str, body: impl AsRef<str>) {
        self.text.extend(section_text(self.language.pick(english, chinese), body.as_ref()));
    }

    /// Each note is a heading and a text to quote.
    pub fn add_notes(&mut self, notes: &[(Phrase, String)]) {
        for (heading, text) in notes.iter().filter(|(_, text)| !text.trim().is_empty()) {
            self.passing_section(&heading.english, &heading.chinese, quoted("", "text", text));
        }
    }

    pub fn into_brief(self, task: Option<&Task>) -> Brief {
        Brief { task: task.map(|task| task.id.clone()), text: self.text, lasting: self.lasting }
    }
}

fn section_text(heading: &str, body: &str) -> Option<String> {
    let body = body.trim();
    (!body.is_empty()).then(|| format!("## {heading}\n\n{body}\n\n"))
}

pub(super) fn bullets(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().map(|item| format!("- {item}\n")).collect()
}

/// Puts `text` in a fence longer than any inside it, so that it cannot pass for a part of the brief.
pub(super) fn quoted(name: &str, kind: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!(
        "{name}\n\n{fence}{kind}\n{}\n{fence}\n\n",
        text.trim_start_matches('\u{feff}').replace("\r\n", "\n").trim_end()
    )
}
