//! The reports that a verifier and an owner send. A model reads the doc comments on their fields.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Answer, CriterionVerdict, Finding, Severity, Verdict, named, verdicts};
use crate::board::Task;
use crate::error::{ErrorKind, Result};
use crate::phrase::phrase;
use crate::printable::one_line;
use crate::rules::faults::{Faults, tidy};
use crate::rules::is_inside;

const MOST_FINDINGS: usize = 5;

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct VerdictReport {
    /// `pass` puts the task before the PM, and `fail` returns it to its owner.
    pub verdict: Ruling,
    /// What you ran, and what you saw.
    #[serde(default)]
    pub summary: String,
    /// Every acceptance criterion of the task, once each.
    #[serde(default)]
    pub criteria: Vec<CriterionReport>,
    /// The worst problems, five at most.
    #[serde(default)]
    #[schemars(length(max = 5))]
    pub findings: Vec<FindingReport>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    Pass,
    Fail,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CriterionReport {
    /// Its place among the task's criteria, from 1.
    pub number: usize,
    pub met: bool,
    /// How you know.
    #[serde(default)]
    pub remark: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FindingReport {
    pub severity: Severity,
    /// `file:line` or `file`, from the repository's root. Leave it out only for what is in no file.
    pub place: Option<String>,
    /// What goes wrong, and when.
    pub problem: String,
    /// The direction of a fix.
    pub suggestion: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Response {
    /// One for each finding that you answer now.
    pub answers: Vec<AnswerReport>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AnswerReport {
    /// Such as F1.
    pub finding: String,
    pub fixed: bool,
    /// How it was fixed, or why it was not.
    pub text: String,
}

impl VerdictReport {
    /// Checks the report and returns its verdict, with findings numbered on from the task's earlier
    /// ones.
    pub fn on(&self, task: &Task) -> Result<Verdict> {
        let mut faults = Faults::default();
        let earlier = verdicts(task).into_iter().flat_map(|verdict| verdict.findings);
        let last = earlier.map(|finding| finding.number).max().unwrap_or_default();
        let numbered = self.findings.iter().zip(1..).enumerate();
        let verdict = Verdict {
            passed: self.verdict == Ruling::Pass,
            summary: tidy(&self.summary),
            criteria: self.judged_criteria(task, &mut faults),
            findings: numbered
                .map(|(at, (it, nth))| it.to_finding(at, last.saturating_add(nth), &mut faults))
                .collect(),
            ..Verdict::default()
        };
        let count = verdict.findings.len();
        if count > MOST_FINDINGS {
            faults.add(phrase!(
                "there are {count} findings: report the worst {MOST_FINDINGS} at most",
                "有 {count} 个问题：最多报告最严重的 {MOST_FINDINGS} 个"
            ));
        }
        let all_met = verdict.criteria.iter().all(|criterion| criterion.is_met);
        if verdict.passed && !all_met {
            faults.add(phrase!("a pass needs every criterion met", "判为合格须满足所有验收标准"));
        }
        if verdict.passed && verdict.findings.iter().any(|finding| finding.severity == Severity::Critical) {
            faults.add(phrase!("a pass cannot have a critical finding", "判为合格时不能有 critical 问题"));
        }
        if !verdict.passed && all_met && count == 0 && verdict.summary.is_empty() {
            faults.add(phrase!(
                "a fail needs a reason: a finding, an unmet criterion or a summary",
                "判为不合格须有理由：问题、未满足的标准或总评"
            ));
        }
        faults.into_result(ErrorKind::Usage).map(|()| verdict)
    }

    fn judged_criteria(&self, task: &Task, faults: &mut Faults) -> Vec<CriterionVerdict> {
        let (id, count) = (&task.id, task.criteria.len());
        for number in self.criteria.iter().map(|it| it.number).filter(|number| !(1..=count).contains(number))
        {
            faults.add(phrase!(
                "there is no criterion {number}: {id} has {count}",
                "没有第 {number} 条验收标准：{id} 共有 {count} 条"
            ));
        }
        let mut judged = Vec::new();
        for (number, text) in (1..).zip(task.criteria.iter().map(|criterion| tidy(&criterion.text))) {
            match self.criteria.iter().filter(|it| it.number == number).collect::<Vec<_>>()[..] {
                [it] => judged.push(CriterionVerdict { text, is_met: it.met, remark: tidy(&it.remark) }),
                [] => faults.add(phrase!(
                    "criterion {number} is not judged: {text}",
                    "第 {number} 条验收标准未判定：{text}"
                )),
                _ => faults.add(phrase!(
                    "criterion {number} is judged more than once",
                    "第 {number} 条验收标准判定了不止一次"
                )),
            }
        }
        judged
    }
}

impl FindingReport {
    fn to_finding(&self, at: usize, number: u32, faults: &mut Faults) -> Finding {
        let mut finding = Finding {
            number,
            severity: self.severity,
            problem: faults.required(&format!("findings[{at}].problem"), &self.problem),
            suggestion: faults.required(&format!("findings[{at}].suggestion"), &self.suggestion),
            ..Finding::default()
        };
        let Some(place) = self.place.as_deref().map(one_line).filter(|place| !place.is_empty()) else {
            return finding;
        };
        finding.set_place(place.trim_start_matches("./"));
        let file = finding.file.as_ref().map_or("", |file| file.as_str());
        if file.is_empty() || file.contains(':') || !is_inside(file) || finding.line == Some(0) {
            faults.add(phrase!(
                "`findings[{at}].place` is `{place}`: write `file:line` or `file`, from the repository's root",
                "`findings[{at}].place` 是 `{place}`：请写成从仓库根目录算起的 `文件:行号` 或 `文件`"
            ));
        }
        finding
    }
}

impl Response {
    /// Checks the response and returns its answers. A finding may be answered again in a later
    /// response.
    pub fn on(&self, task: &Task) -> Result<Vec<(u32, Answer)>> {
        let (id, mut faults, mut answers) = (&task.id, Faults::default(), Vec::<(u32, Answer)>::new());
        let findings = verdicts(task).into_iter().flat_map(|verdict| verdict.findings);
        let known: Vec<u32> = findings.map(|finding| finding.number).collect();
        if self.answers.is_empty() {
            faults.add(phrase!("`answers` is empty", "`answers` 为空"));
        }
        for (at, AnswerReport { finding, fixed, text }) in self.answers.iter().enumerate() {
            let text = faults.required(&format!("answers[{at}].text"), text);
            let number = finding.trim().trim_start_matches(['F', 'f']).parse().ok();
            match number.filter(|number| known.contains(number)) {
                None if known.is_empty() => {
                    faults.add(phrase!("{id} has no findings", "{id} 没有待答复的问题"))
                }
                None => faults.add(phrase!(
                    "{id} has no finding {finding}, only {}",
                    "{id} 没有问题 {finding}，只有 {}",
                    named(&known)
                )),
                Some(number) if answers.iter().any(|(earlier, _)| *earlier == number) => {
                    faults.add(phrase!("F{number} is answered more than once", "F{number} 答复了不止一次"));
                }
                Some(number) => answers.push((number, Answer { is_fixed: *fixed, text })),
            }
        }
        faults.into_result(ErrorKind::Usage).map(|()| answers)
    }
}
