//! The answer of `report`: a task's whole story.

use super::evidence::EvidenceEntry;
use jiff::Timestamp;
use serde::Serialize;

use super::TaskEntry;
use crate::board::{Entry, RoleName};
use crate::language::Language;
use crate::ops::Story;
use crate::rules::Duty;
use crate::rules::verification::{CriterionVerdict, Finding, Verdict};
use crate::store::journal::{CheckResult, Run, RunId, RunOutcome, Usage};

#[derive(Serialize)]
pub struct Report<'a> {
    #[serde(flatten)]
    task: TaskEntry<'a>,
    criteria: Vec<CriterionEntry<'a>>,
    findings: Vec<FindingEntry<'a>>,
    open_findings: &'a [u32],
    verdicts: Vec<VerdictEntry<'a>>,
    history: Vec<&'a Entry>,
    tries: Vec<TryEntry<'a>>,
    checks: Vec<CheckEntry<'a>>,
    cost: Option<CostEntry>,
    evidence: EvidenceEntry<'a>,
}

impl<'a> Report<'a> {
    pub fn of(story: &'a Story, language: Language) -> Self {
        let criteria = story.criteria().map(|(text, judged)| CriterionEntry {
            text,
            met: judged.map(|judged| judged.is_met),
            remark: judged.map(|judged| judged.remark.as_str()),
        });
        let findings = story
            .findings()
            .map(|finding| FindingEntry { finding, open: story.open.contains(&finding.number) });
        Self {
            task: TaskEntry::of(story.snapshot, story.task),
            criteria: criteria.collect(),
            findings: findings.collect(),
            open_findings: &story.open,
            verdicts: story.verdicts.iter().map(VerdictEntry::of).collect(),
            history: story.exchanges().collect(),
            tries: story.runs.iter().map(|run| TryEntry::of(run, language)).collect(),
            checks: story.checks().map(|(run, check)| CheckEntry { run: &run.id, check }).collect(),
            cost: story.usage().map(|usage| CostEntry::of(usage, story.unreported())),
            evidence: EvidenceEntry::of(&story.evidence, language),
        }
    }
}

#[derive(Serialize)]
pub struct CriterionEntry<'a> {
    text: &'a str,
    met: Option<bool>,
    remark: Option<&'a str>,
}

#[derive(Serialize)]
pub struct FindingEntry<'a> {
    #[serde(flatten)]
    finding: &'a Finding,
    open: bool,
}

#[derive(Serialize)]
pub struct CheckEntry<'a> {
    run: &'a RunId,
    #[serde(flatten)]
    check: &'a CheckResult,
}

#[derive(Serialize)]
pub struct VerdictEntry<'a> {
    by: &'a Option<RoleName>,
    at: &'a Option<String>,
    passed: bool,
    summary: &'a str,
    criteria: &'a [CriterionVerdict],
    findings: Vec<u32>,
}

impl<'a> VerdictEntry<'a> {
    pub fn of(verdict: &'a Verdict) -> Self {
        let Verdict { by, at, passed, summary, criteria, findings } = verdict;
        Self {
            by,
            at,
            passed: *passed,
            summary,
            criteria,
            findings: findings.iter().map(|finding| finding.number).collect(),
        }
    }
}

#[derive(Serialize)]
pub struct TryEntry<'a> {
    run: &'a RunId,
    role: &'a RoleName,
    duty: Duty,
    program: &'a str,
    fallback: Option<usize>,
    model: &'a Option<String>,
    started: Timestamp,
    outcome: Option<&'static str>,
    message: String,
    summary: &'a str,
    problems: &'a [String],
    usage: Option<Usage>,
}

impl<'a> TryEntry<'a> {
    pub fn of(run: &'a Run, language: Language) -> Self {
        Self {
            run: &run.id,
            role: &run.role,
            duty: run.duty,
            program: &run.program,
            fallback: run.fallback,
            model: &run.model,
            started: run.started,
            outcome: run.ending.as_ref().map(RunOutcome::key),
            message: run.describe_ending().get(language).to_owned(),
            summary: &run.result.summary,
            problems: &run.result.problems,
            usage: run.usage,
        }
    }
}

#[derive(Serialize)]
pub struct CostEntry {
    tokens: u64,
    unreported_runs: usize,
    cost: Option<f64>,
    input: u64,
    output: u64,
    cache_read: u64,
}

impl CostEntry {
    pub fn of(usage: Usage, unreported_runs: usize) -> Self {
        let Usage { input, output, cache_read, cost } = usage;
        Self { tokens: usage.tokens(), unreported_runs, cost, input, output, cache_read }
    }
}
