//! Answers about the supervisor, runs and their cost.

use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;

use crate::board::{RoleName, TaskId};
use crate::language::Language;
use crate::ops::{self, Remainder, RunTotal};
use crate::rules::Duty;
use crate::rules::restriction::{Grant, Restriction, RestrictionKind};
use crate::store::journal::{CheckResult, LimitUse, Placement, Refusal, Run, RunId, RunOutcome, Usage};

#[derive(Serialize)]
pub struct Runs<'a> {
    runs: Vec<RunEntry<'a>>,
}

impl<'a> Runs<'a> {
    pub fn of(runs: &'a [Run], language: Language) -> Self {
        Self { runs: runs.iter().map(|run| RunEntry::of(run, language)).collect() }
    }
}

#[derive(Serialize)]
pub struct RunEntry<'a> {
    id: &'a RunId,
    task: &'a Option<TaskId>,
    role: &'a RoleName,
    duty: Duty,
    program: &'a str,
    model: &'a Option<String>,
    fallback: Option<usize>,
    refusal: Option<Refusal>,
    limits: &'a [LimitUse],
    started: Timestamp,
    ended: Option<Timestamp>,
    outcome: &'static str,
    why: Option<String>,
    used_try: bool,
    files: &'a [String],
    summary: &'a str,
    problems: &'a [String],
    check: &'a Option<CheckResult>,
    restrictions: Vec<RestrictionEntry<'a>>,
    worktree: &'a Path,
    #[serde(flatten)]
    usage: UsageEntry,
    api_key_source: &'a Option<String>,
    resumed: bool,
    check_only: bool,
    place: Option<&'a str>,
    queued: Option<&'a str>,
}

impl<'a> RunEntry<'a> {
    pub fn of(run: &'a Run, language: Language) -> Self {
        let ending = run.ending.as_ref();
        Self {
            id: &run.id,
            used_try: run.uses_try(),
            task: &run.task,
            role: &run.role,
            duty: run.duty,
            program: &run.program,
            model: &run.model,
            fallback: run.fallback,
            refusal: run.refusal,
            limits: &run.limits,
            started: run.started,
            ended: ending.map(|_| run.last_heard),
            outcome: ending.map_or("running", RunOutcome::key),
            why: ending.map(|ending| run.describe(ending).get(language).to_owned()),
            files: &run.files,
            summary: &run.result.summary,
            problems: &run.result.problems,
            check: &run.check,
            restrictions: run.restrictions.iter().map(|one| RestrictionEntry::of(one, language)).collect(),
            worktree: &run.worktree,
            usage: UsageEntry::of(run.usage),
            api_key_source: &run.api_key_source,
            resumed: run.is_resumed,
            check_only: run.is_recheck,
            place: match &run.placement {
                Some(Placement::At(location)) => Some(location),
                _ => None,
            },
            queued: match &run.placement {
                Some(Placement::Queued(why)) if run.is_queued() => Some(why.get(language)),
                _ => None,
            },
        }
    }
}

#[derive(Serialize)]
struct RestrictionEntry<'a> {
    kind: RestrictionKind,
    role: &'a Option<RoleName>,
    target: &'a str,
    message: String,
    grant: Option<&'a Grant>,
    withheld: Option<String>,
}

impl<'a> RestrictionEntry<'a> {
    fn of(restriction: &'a Restriction, language: Language) -> Self {
        Self {
            kind: restriction.kind,
            role: &restriction.role,
            target: &restriction.target,
            message: restriction.describe().get(language).to_owned(),
            grant: restriction.grant(),
            withheld: restriction.withheld().map(|why| why.get(language).to_owned()),
        }
    }
}

#[derive(Serialize)]
pub struct RunText<'a> {
    pub id: &'a RunId,
    pub text: &'a str,
}

/// Counts that no program reported are null, not zero.
#[derive(Serialize)]
pub struct UsageEntry {
    tokens: Option<u64>,
    input: Option<u64>,
    output: Option<u64>,
    cache_read: Option<u64>,
    cost: Option<f64>,
}

impl UsageEntry {
    pub fn of(usage: Option<Usage>) -> Self {
        Self {
            tokens: usage.map(|usage| usage.tokens()),
            input: usage.map(|usage| usage.input),
            output: usage.map(|usage| usage.output),
            cache_read: usage.map(|usage| usage.cache_read),
            cost: usage.and_then(|usage| usage.cost),
        }
    }
}

#[derive(Serialize)]
pub struct Total {
    runs: usize,
    unreported_runs: usize,
    #[serde(flatten)]
    usage: UsageEntry,
}

impl Total {
    pub fn of(total: &RunTotal) -> Self {
        Self {
            runs: total.runs.len(),
            unreported_runs: total.unreported(),
            usage: UsageEntry::of(total.usage()),
        }
    }
}

#[derive(Serialize)]
pub struct RoleTotal<'a> {
    role: &'a RoleName,
    suggested_cap: Option<u64>,
    #[serde(flatten)]
    total: Total,
}

#[derive(Serialize)]
pub struct TaskTotal<'a> {
    task: &'a TaskId,
    #[serde(flatten)]
    total: Total,
}

#[derive(Serialize)]
pub struct Cost<'a> {
    total: Total,
    today: Total,
    roles: Vec<RoleTotal<'a>>,
    tasks: Vec<TaskTotal<'a>>,
}

impl<'a> Cost<'a> {
    pub fn of(cost: &'a ops::Cost) -> Self {
        let roles = cost.roles.iter().map(|(role, total)| RoleTotal {
            role,
            suggested_cap: total.suggested_cap(),
            total: Total::of(total),
        });
        let tasks = cost.tasks.iter().map(|(task, total)| TaskTotal { task, total: Total::of(total) });
        Self {
            total: Total::of(&cost.total),
            today: Total::of(&cost.today),
            roles: roles.collect(),
            tasks: tasks.collect(),
        }
    }
}

#[derive(Serialize)]
pub struct Detached<'a> {
    pub running: bool,
    pub message: &'a str,
}

#[derive(Serialize)]
pub struct Obeyed<'a> {
    pub runs_ended: usize,
    pub message: &'a str,
}

#[derive(Serialize)]
pub struct SupervisorLine<'a> {
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub at: Timestamp,
    pub task: Option<&'a TaskId>,
    pub message: &'a str,
    pub run: Option<RunEntry<'a>>,
}

/// The supervisor's last line.
#[derive(Serialize)]
pub struct Idle<'a> {
    #[serde(rename = "type")]
    kind: &'static str,
    waits: Vec<WaitEntry<'a>>,
}

impl<'a> Idle<'a> {
    pub fn of(remainder: &'a Remainder, language: Language) -> Self {
        Self {
            kind: "idle",
            waits: remainder
                .waits
                .iter()
                .map(|(task, why)| WaitEntry { task, why: why.get(language) })
                .collect(),
        }
    }
}

#[derive(Serialize)]
pub struct WaitEntry<'a> {
    task: &'a TaskId,
    why: &'a str,
}
