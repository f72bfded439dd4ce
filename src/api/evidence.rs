//! What `show`, `diff`, `report` and `evidence` say of a task's work beyond its changes.

use super::pictures::PicturesEntry;
use crate::store::journal::CheckResult;
use serde::Serialize;

use crate::board::{RepoPath, TaskId};
use crate::evidence::{Author, CriterionEvidence, CriterionState, Evidence, TestTrial, Warning, WarningKind};
use crate::git::ObjectId;
use crate::language::Language;

/// The answer of `evidence`.
#[derive(Serialize)]
pub struct GatheredEvidence<'a> {
    pub task: &'a TaskId,
    pub evidence: EvidenceEntry<'a>,
}

#[derive(Serialize)]
pub struct EvidenceEntry<'a> {
    commit: &'a Option<ObjectId>,
    warnings: Vec<WarningEntry<'a>>,
    check: &'a Option<CheckResult>,
    fails_without: Option<bool>,
    /// Says why `fails_without` is null.
    unknown_because: Option<&'static str>,
    /// This is the end of what the check printed where it failed without the change.
    output_without: Option<&'a str>,
    new_tests: usize,
    criteria: Vec<CriterionEntry<'a>>,
    stale: bool,
    verdict_stale: bool,
    gathering: bool,
    #[serde(flatten)]
    pictures: PicturesEntry<'a>,
    stands_on: &'a [crate::board::TaskId],
    programs: &'a [Author],
}

#[derive(Serialize)]
struct CriterionEntry<'a> {
    text: &'a str,
    state: CriterionState,
    /// This is the verifier's tick.
    met: Option<bool>,
    remark: Option<&'a str>,
    run: Option<CommandEntry<'a>>,
}

#[derive(Serialize)]
struct CommandEntry<'a> {
    command: &'a str,
    allowed: bool,
    passed: Option<bool>,
    output: Option<&'a str>,
}

impl<'a> CriterionEntry<'a> {
    fn of(criterion: &'a CriterionEvidence) -> Self {
        let (verdict, result) = (criterion.verdict.as_ref(), criterion.result());
        Self {
            text: &criterion.text,
            state: criterion.state(),
            met: verdict.map(|verdict| verdict.is_met),
            remark: verdict.map(|verdict| verdict.remark.as_str()),
            run: criterion.command.as_ref().map(|command| CommandEntry {
                command: &command.line,
                allowed: command.is_allowed,
                passed: result.map(|result| result.passed),
                output: result.map(|result| result.output.as_str()),
            }),
        }
    }
}

#[derive(Serialize)]
struct WarningEntry<'a> {
    kind: WarningKind,
    file: &'a Option<RepoPath>,
    message: &'a str,
}

impl<'a> EvidenceEntry<'a> {
    pub fn of(evidence: &'a Evidence, language: Language) -> Self {
        let entry = |Warning { kind, file, message }: &'a Warning| WarningEntry {
            kind: *kind,
            file,
            message: message.get(language),
        };
        let (unknown_because, output_without) = match &evidence.test_trial {
            TestTrial::NotGathered if evidence.is_stale => (Some("stale"), None),
            TestTrial::NotGathered => (Some("not_gathered"), None),
            TestTrial::NoTests => (Some("no_tests"), None),
            TestTrial::NoCheck => (Some("no_check"), None),
            TestTrial::InlineTests => (Some("inline_tests"), None),
            TestTrial::TargetFails(output) => (Some("target_fails"), Some(output.as_str())),
            TestTrial::Error(why) => (Some("error"), Some(why.get(language))),
            TestTrial::Passes => (None, None),
            TestTrial::Fails(output) => (None, Some(output.as_str())),
        };
        Self {
            commit: &evidence.commit,
            warnings: evidence.warnings.iter().map(entry).collect(),
            check: &evidence.check,
            fails_without: evidence.fails_without(),
            unknown_because,
            output_without,
            new_tests: evidence.new_tests,
            criteria: evidence.criteria.iter().map(CriterionEntry::of).collect(),
            stale: evidence.is_stale,
            verdict_stale: evidence.is_verdict_stale,
            gathering: evidence.is_being_gathered,
            pictures: PicturesEntry::of(&evidence.pictures, language),
            stands_on: &evidence.stands_on,
            programs: &evidence.authors.all,
        }
    }
}
