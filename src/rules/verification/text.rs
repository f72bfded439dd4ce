//! Verdicts and answers as the board holds them: a heading line and a list.
//!
//! What an agent wrote follows a label, and its further lines are indented past every label, so
//! none of it can be read as another item.

use super::{Answer, CriterionVerdict, Finding, Severity, Verdict};
use crate::language::Language;

/// A label in English and in Chinese.
#[derive(Clone, Copy)]
struct Label(&'static str, &'static str);

const PASS: Label = Label("Verdict: pass", "结论：合格");
const FAIL: Label = Label("Verdict: fail", "结论：不合格");
const ANSWERS: Label = Label("Answers to the findings", "对问题的答复");
const SUMMARY: Label = Label("- Summary:", "- 总评：");
const MET: Label = Label("- Met:", "- 已满足：");
const NOT_MET: Label = Label("- Not met:", "- 未满足：");
const REMARK: Label = Label("  - Remark:", "  - 说明：");
const PLACE: Label = Label("  - Place:", "  - 位置：");
const SUGGESTION: Label = Label("  - Suggestion:", "  - 建议：");
const FIXED: Label = Label("fixed", "已修复");
const NOT_FIXED: Label = Label("not fixed", "未修复");
const INDENT: &str = "    ";

impl Label {
    fn get(self, language: Language) -> &'static str {
        language.pick(self.0, self.1)
    }

    fn is(self, text: &str) -> bool {
        text == self.0 || text == self.1
    }

    fn text_of(self, item: &str) -> Option<String> {
        Some(item.strip_prefix(self.0).or_else(|| item.strip_prefix(self.1))?.trim().to_owned())
    }
}

fn item(label: &str, text: &str) -> String {
    let gap = if label.ends_with(':') { " " } else { "" };
    let item = format!("{label}{gap}{}", text.replace('\n', &format!("\n{INDENT}")));
    item.lines().map(|line| format!("\n{}", line.trim_end())).collect()
}

fn numbered_label(number: u32, word: &str, language: Language) -> String {
    language.pick(format!("- F{number} ({word}):"), format!("- F{number}（{word}）："))
}

/// Parses `- F1 (major): text` into its number, the word in brackets and the text.
fn parse_numbered(item: &str) -> Option<(u32, &str, String)> {
    let (number, rest) = item.strip_prefix("- F")?.split_once(['(', '（'])?;
    let (word, text) = rest.split_once([')', '）'])?;
    Some((number.trim().parse().ok()?, word, text.strip_prefix([':', '：'])?.trim().to_owned()))
}

/// Splits a text into its first line and its items, each with its further lines.
fn items(text: &str) -> Option<(&str, Vec<String>)> {
    let mut lines = text.lines();
    let (head, mut items) = (lines.next()?.trim_end(), Vec::<String>::new());
    for line in lines {
        match (line.strip_prefix(INDENT).or(line.is_empty().then_some("")), items.last_mut()) {
            (Some(further), Some(item)) => item.extend(["\n", further]),
            _ => items.push(line.to_owned()),
        }
    }
    Some((head, items))
}

pub fn write_verdict(verdict: &Verdict, language: Language) -> String {
    let optional = |label: Label, text: &str| match text {
        "" => String::new(),
        text => item(label.get(language), text),
    };
    let mut text = if verdict.passed { PASS } else { FAIL }.get(language).to_owned();
    text += &optional(SUMMARY, &verdict.summary);
    for criterion in &verdict.criteria {
        text += &item(if criterion.is_met { MET } else { NOT_MET }.get(language), &criterion.text);
        text += &optional(REMARK, &criterion.remark);
    }
    for finding in &verdict.findings {
        let label = numbered_label(finding.number, finding.severity.word(language), language);
        text += &item(&label, &finding.problem);
        text += &optional(PLACE, &finding.place().unwrap_or_default());
        text += &optional(SUGGESTION, &finding.suggestion);
    }
    text
}

/// Parses a verdict, and skips lines that were added by hand.
pub fn read_verdict(text: &str) -> Option<Verdict> {
    let (head, items) = items(text).filter(|(head, _)| PASS.is(head) || FAIL.is(head))?;
    let mut verdict = Verdict { passed: PASS.is(head), ..Verdict::default() };
    for item in &items {
        if let Some(summary) = SUMMARY.text_of(item) {
            verdict.summary = summary;
        } else if let Some(text) = MET.text_of(item) {
            verdict.criteria.push(CriterionVerdict { text, is_met: true, remark: String::new() });
        } else if let Some(text) = NOT_MET.text_of(item) {
            verdict.criteria.push(CriterionVerdict { text, is_met: false, remark: String::new() });
        } else if let Some((remark, criterion)) = REMARK.text_of(item).zip(verdict.criteria.last_mut()) {
            criterion.remark = remark;
        } else if let Some((number, word, problem)) = parse_numbered(item) {
            let is_named =
                |severity: &Severity| Language::ALL.iter().any(|&language| severity.word(language) == word);
            let severity =
                [Severity::Critical, Severity::Minor].into_iter().find(is_named).unwrap_or_default();
            verdict.findings.push(Finding { number, severity, problem, ..Finding::default() });
        } else if let Some((place, finding)) = PLACE.text_of(item).zip(verdict.findings.last_mut()) {
            finding.set_place(&place);
        } else if let Some((suggestion, finding)) = SUGGESTION.text_of(item).zip(verdict.findings.last_mut())
        {
            finding.suggestion = suggestion;
        }
    }
    Some(verdict)
}

pub fn write_answers(answers: &[(u32, Answer)], language: Language) -> String {
    let written = answers.iter().map(|(number, answer)| {
        let word = if answer.is_fixed { FIXED } else { NOT_FIXED }.get(language);
        item(&numbered_label(*number, word, language), &answer.text)
    });
    ANSWERS.get(language).to_owned() + &written.collect::<String>()
}

pub fn read_answers(text: &str) -> Option<Vec<(u32, Answer)>> {
    let (_, items) = items(text).filter(|(head, _)| ANSWERS.is(head))?;
    let answer = |item: &String| {
        let (number, word, text) =
            parse_numbered(item).filter(|(_, word, _)| FIXED.is(word) || NOT_FIXED.is(word))?;
        Some((number, Answer { is_fixed: FIXED.is(word), text }))
    };
    Some(items.iter().filter_map(answer).collect())
}
