//! Reads stop flags from a file: `PROJECT_STATUS: value` and `STOP_NOW: value`.

use super::markdown::inline::unwrapped;
use super::markdown::outline::{Kind, Line, Outline};
use super::markdown::{Span, field};
use super::vocabulary::{Group, is_emoji, normalise, says_nothing};
use super::{Place, RepoPath, RoleName, Stop};

pub const TEAM_LABEL: &str = "PROJECT_STATUS";
pub const ROLE_LABEL: &str = "STOP_NOW";

#[derive(Clone, Debug)]
pub struct Flag {
    pub value: String,
    /// The bytes from the colon to the end of the value.
    pub span: Span,
    /// The text between the label and the colon. In `STOP_NOW.md`, it is a role's name.
    pub subject: String,
    pub line: usize,
    pub whole: Span,
}

impl Flag {
    pub fn stop(&self, file: &RepoPath, role: Option<&RoleName>) -> Stop {
        Stop {
            role: role.cloned(),
            value: self.value.clone(),
            place: Place { file: file.clone(), line: self.line },
        }
    }

    pub fn is_set(&self) -> bool {
        let is_sign =
            normalise(&self.value).is_empty() && self.value.contains(|mark| is_emoji(mark) || mark == '!');
        is_sign || !says_nothing(&self.value) && !Group::Running.has(&self.value)
    }
}

pub fn is_named_in(line: &str) -> bool {
    let line = line.to_ascii_uppercase();
    line.contains(TEAM_LABEL) || line.contains(ROLE_LABEL)
}

/// Whether any line could set a stop, in whatever kind of file it stands. This is far quicker than reading a board.
pub fn may_be_set_in(text: &str) -> bool {
    is_named_in(text) && {
        let outline = Outline::of(text);
        let flags = |label| find(&outline, label, 0..outline.lines.len(), usize::MAX);
        [TEAM_LABEL, ROLE_LABEL].into_iter().flat_map(flags).any(|flag| flag.is_set())
    }
}

/// Finds the flags with this label in `lines`. A block quote after `quotes_until` is somebody's
/// words, not a flag.
pub fn find(outline: &Outline, label: &str, lines: Span, quotes_until: usize) -> Vec<Flag> {
    let counts = |line: &Line| match line.kind {
        Kind::Text | Kind::Item | Kind::Heading(_) | Kind::FrontMatter | Kind::Header | Kind::Row => true,
        Kind::Quote => line.start < quotes_until,
        _ => false,
    };
    let flag = |at: usize| {
        let line = &outline.lines[at];
        let content = line.content.trim_start_matches(|mark| is_emoji(mark) || mark == ' ');
        let start = content.trim_start_matches(['*', '`']).get(..label.len())?;
        let labelled =
            (start.eq_ignore_ascii_case(label) && counts(line)).then(|| field::labelled(content))??;
        // A sentence that starts by quoting a flag only explains it.
        if content.starts_with('`') && labelled.value.contains('`') && !labelled.value.starts_with('`') {
            return None;
        }
        let value = labelled.value.split("<!--").next()?.trim_end();
        let Span { start, end } = outline.span(value);
        Some(Flag {
            value: unwrapped(value).to_owned(),
            span: outline.text[..start].trim_end_matches([' ', '\t']).len()..end,
            subject: labelled.label.get(label.len()..)?.trim().to_owned(),
            line: at + 1,
            whole: line.start..line.next,
        })
    };
    lines.filter_map(flag).collect()
}
