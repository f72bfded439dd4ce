//! Verdicts on submitted work, and the owner's answers to their findings. The task's history is
//! their only record.

mod reports;
mod text;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::reports::{AnswerReport, CriterionReport, Response, Ruling, VerdictReport};
pub use self::text::{write_answers, write_verdict};
use crate::board::{Entry, EntryKind, RepoPath, RoleName, State, Task};
use crate::error::{Error, Result};
use crate::language::Language;
use crate::phrase::{listed, phrase};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Verdict {
    pub by: Option<RoleName>,
    pub at: Option<String>,
    pub passed: bool,
    pub summary: String,
    pub criteria: Vec<CriterionVerdict>,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct CriterionVerdict {
    pub text: String,
    #[serde(rename = "met")]
    pub is_met: bool,
    /// The remark is empty if the verifier made none.
    pub remark: String,
}

/// A problem that a verifier reports.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// Findings are numbered from 1 over all the task's rounds, and written as `F1`.
    pub number: u32,
    pub severity: Severity,
    pub file: Option<RepoPath>,
    pub line: Option<u32>,
    pub problem: String,
    pub suggestion: String,
    pub answer: Option<Answer>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Answer {
    #[serde(rename = "fixed")]
    pub is_fixed: bool,
    pub text: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Critical,
    #[default]
    Major,
    Minor,
}

impl Severity {
    pub fn word(self, language: Language) -> &'static str {
        match self {
            Self::Critical => language.pick("critical", "严重"),
            Self::Major => language.pick("major", "重要"),
            Self::Minor => language.pick("minor", "轻微"),
        }
    }
}

impl Verdict {
    /// Returns what it says of a criterion, unless that has been reworded since.
    pub fn on(&self, criterion: &str) -> Option<&CriterionVerdict> {
        self.criteria.iter().find(|judged| judged.text.split_whitespace().eq(criterion.split_whitespace()))
    }
}

impl Finding {
    /// Returns `file:line`, or as much of it as is known.
    pub fn place(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        Some(self.line.map_or_else(|| file.to_string(), |line| format!("{file}:{line}")))
    }

    fn set_place(&mut self, place: &str) {
        let with_line = place.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?)));
        let (file, line) = with_line.map_or((place, None), |(file, line)| (file, Some(line)));
        (self.file, self.line) = (Some(file.into()), line);
    }
}

pub fn is_verdict(entry: &Entry) -> bool {
    entry.kind == EntryKind::Review && text::read_verdict(&entry.text).is_some()
}

/// Returns the task's verdicts, oldest first, each finding with its latest answer.
pub fn verdicts(task: &Task) -> Vec<Verdict> {
    let of_kind = |kind| task.history.iter().filter(move |entry| entry.kind == kind);
    let mut verdicts: Vec<Verdict> = of_kind(EntryKind::Review)
        .filter_map(|entry| {
            Some(Verdict { by: entry.by.clone(), at: entry.at.clone(), ..text::read_verdict(&entry.text)? })
        })
        .collect();
    for (number, answer) in
        of_kind(EntryKind::Note).filter_map(|note| text::read_answers(&note.text)).flatten()
    {
        let mut findings = verdicts.iter_mut().flat_map(|verdict| &mut verdict.findings);
        if let Some(finding) = findings.find(|finding| finding.number == number) {
            finding.answer = Some(answer);
        }
    }
    verdicts
}

/// Returns the findings that still need the owner's answer. A pass settles all findings before it,
/// and its own are only advice.
pub fn unanswered(task: &Task) -> Vec<u32> {
    let verdicts = verdicts(task);
    let since = verdicts.iter().rposition(|verdict| verdict.passed).map_or(0, |pass| pass + 1);
    let findings = verdicts[since..].iter().flat_map(|verdict| &verdict.findings);
    findings.filter(|finding| finding.answer.is_none()).map(|finding| finding.number).collect()
}

/// Tells whether the task is in progress because its last review was a failed verdict.
pub fn is_sent_back(task: &Task) -> bool {
    let last = task.latest(EntryKind::Review).and_then(|review| text::read_verdict(&review.text));
    task.state == State::InProgress && last.is_some_and(|verdict| !verdict.passed)
}

/// Writes findings' numbers as `F1, F3`.
pub fn named(numbers: &[u32]) -> String {
    listed(numbers.iter().map(|number| format!("F{number}")))
}

/// Refuses free text that would be read as a verdict or as answers, which have rules of their own.
pub fn check_free_text(text: &str) -> Result<()> {
    let text = super::faults::tidy(text);
    if text::read_verdict(&text).is_none() && text::read_answers(&text).is_none() {
        return Ok(());
    }
    Err(Error::usage(phrase!(
        "the text would be read as a verdict, or as answers to one",
        "这段文字会被当作结论或对结论的答复"
    ))
    .hint(phrase!(
        "Use `helmroom verdict` or `helmroom respond`, or start it differently.",
        "请使用 `helmroom verdict` 或 `helmroom respond`，或换一个开头。"
    )))
}
