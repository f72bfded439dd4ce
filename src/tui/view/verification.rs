//! What a task's verifier said, as the review shows it.

use ratatui::text::Line;

use super::text::{self, line, span};
use super::theme;
use crate::language::Language;
use crate::phrase::say;
use crate::rules::verification::{Finding, Verdict};

/// Returns one line for the latest verdict, followed by the findings that name no file.
pub fn outcome(verdicts: &[Verdict], language: Language, width: usize) -> Vec<Line<'static>> {
    let mark = |passed: bool, words: String| {
        span(
            format!("{} {words}", if passed { '✓' } else { '✗' }),
            if passed { theme::GOOD } else { theme::BAD },
        )
    };
    let findings: Vec<&Finding> = verdicts.iter().flat_map(|verdict| &verdict.findings).collect();
    let verdict = verdicts.last().map(|verdict| {
        let (by, answered) = (
            verdict.by.clone().unwrap_or_default(),
            findings.iter().filter(|finding| finding.answer.is_some()).count(),
        );
        let count = say!(
            language,
            ", {answered}/{} findings answered",
            "，{answered}/{} 个问题已答复",
            findings.len()
        );
        mark(verdict.passed, by.to_string() + if findings.is_empty() { "" } else { &count })
    });
    let marks = text::join_with_dots(verdict);
    let without_file = findings
        .into_iter()
        .filter(|finding| finding.file.is_none())
        .flat_map(|finding| self::finding(finding, language));
    (!marks.spans.is_empty())
        .then_some(marks)
        .into_iter()
        .chain(without_file)
        .flat_map(|words| text::wrap(&words, width))
        .collect()
}

pub fn finding(finding: &Finding, language: Language) -> Vec<Line<'static>> {
    let head = span(
        format!("F{} {}: ", finding.number, finding.severity.word(language)),
        theme::CODE.patch(theme::STRONG),
    );
    let suggestion =
        (!finding.suggestion.is_empty()).then(|| line(format!("→ {}", finding.suggestion), theme::MUTED));
    let answer = match &finding.answer {
        Some(answer) if answer.is_fixed => {
            line(say!(language, "fixed: {}", "已修复：{}", answer.text), theme::GOOD)
        }
        Some(answer) => line(say!(language, "not fixed: {}", "未修复：{}", answer.text), theme::NEEDS_YOU),
        None => line(language.pick("no answer", "未答复"), theme::NEEDS_YOU),
    };
    [text::prefixed(head, line(&finding.problem, theme::PLAIN))]
        .into_iter()
        .chain(suggestion)
        .chain([answer])
        .collect()
}
