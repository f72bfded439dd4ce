//! Answers of the commands that change the board, the target or the worktrees.

use crate::ops::{CleanReport, CleanRequest};
use std::borrow::Cow;

use serde::Serialize;

use crate::board::{RoleName, State, TaskId};
use crate::git::ObjectId;
use crate::language::Language;
use crate::ops::{CommitOutcome, Landed, Landing, MergeReport, Receipt, RolledBack};
use crate::rules::Action;
use crate::rules::pull_request::PullLink;
use crate::runtime::worktree::{CleanOutcome, Cleaned};

#[derive(Serialize)]
pub struct Change<'a> {
    action: String,
    id: Option<&'a TaskId>,
    state: Option<State>,
    owner: Option<&'a RoleName>,
    commit: Option<&'a ObjectId>,
    waiting: Option<String>,
    message: &'a str,
    tasks: Vec<KeyedTask<'a>>,
}

impl<'a> Change<'a> {
    pub fn of(receipt: &'a Receipt, outcome: &'a CommitOutcome, language: Language) -> Self {
        let (commit, waiting) = match outcome {
            CommitOutcome::Committed(commit) => (Some(commit), None),
            CommitOutcome::NothingToCommit => (None, None),
            CommitOutcome::Waiting(why) => (None, Some(why.describe(language))),
        };
        let task = receipt.task.as_ref();
        Self {
            action: receipt.action.key(),
            id: task.map(|task| &task.id),
            state: task.map(|task| task.state),
            owner: task.and_then(|task| task.owner.as_ref()),
            commit,
            waiting,
            message: receipt.summary.get(language),
            tasks: receipt.several.iter().map(|(key, id)| KeyedTask { key, id }).collect(),
        }
    }
}

#[derive(Serialize)]
pub struct KeyedTask<'a> {
    key: &'a Option<String>,
    id: &'a TaskId,
}

#[derive(Serialize)]
pub struct Committed {
    pub committed: usize,
}

#[derive(Serialize)]
pub struct Merge<'a> {
    landings: Vec<LandingEntry<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    interrupted: Option<String>,
}

impl<'a> Merge<'a> {
    pub fn of(report: &'a MergeReport, language: Language) -> Self {
        Self {
            landings: report.landings.iter().map(|landing| LandingEntry::of(landing, language)).collect(),
            interrupted: report.interruption.as_ref().map(|error| error.describe(language)),
        }
    }
}

#[derive(Serialize)]
pub struct LandingEntry<'a> {
    id: &'a TaskId,
    outcome: &'static str,
    commit: Option<&'a ObjectId>,
    message: String,
    details: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pull_request: Option<&'a PullLink>,
}

impl<'a> LandingEntry<'a> {
    pub fn of(landing: &'a Landing, language: Language) -> Self {
        let (outcome, commit, details) = match &landing.outcome {
            Landed::Merged(commit) | Landed::HadNoChange(commit) => ("merged", Some(commit), None),
            Landed::SentBack(why) => ("sent_back", None, Some(why.get(language).to_owned())),
            Landed::Waits(why) | Landed::CheckKilled(why) | Landed::TargetFails(why) => {
                ("waits", None, Some(why.get(language).to_owned()))
            }
            Landed::PullRequest { wait, .. } => ("pull_request", None, Some(wait.get(language).to_owned())),
            Landed::Escalated(why) => ("escalated", None, Some(why.get(language).to_owned())),
            Landed::Dropped(why) => ("dropped", None, Some(why.get(language).to_owned())),
            Landed::RolledBack(commit) => ("rolled_back", Some(commit), None),
            Landed::Refused(error) => ("refused", None, Some(error.describe(language))),
        };
        Self {
            id: &landing.task,
            outcome,
            commit,
            message: landing.describe().get(language).to_owned(),
            details,
            pull_request: if let Landed::PullRequest { link, .. } = &landing.outcome {
                Some(link)
            } else {
                None
            },
        }
    }
}

#[derive(Serialize)]
pub struct Rollback<'a> {
    action: String,
    id: &'a TaskId,
    state: State,
    commit: &'a ObjectId,
    branch: &'a str,
    built_on_it: &'a [TaskId],
    message: &'a str,
    warnings: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pull_request: Option<&'a PullLink>,
}

impl<'a> Rollback<'a> {
    pub fn of(rolled_back: &'a RolledBack, language: Language) -> Self {
        Self {
            action: Action::Rollback.key(),
            id: &rolled_back.task,
            state: rolled_back.state,
            commit: &rolled_back.commit,
            branch: &rolled_back.branch,
            built_on_it: &rolled_back.built_on_it,
            message: rolled_back.summary.get(language),
            warnings: rolled_back.warnings.iter().map(|warning| warning.get(language)).collect(),
            pull_request: rolled_back.pull_request.as_ref(),
        }
    }
}

#[derive(Serialize)]
pub struct Clean<'a> {
    worktrees: Vec<WorktreeEntry<'a>>,
    pub freed: u64,
    dry_run: bool,
    caches: Caches,
    picture_bytes: u64,
}

#[derive(Serialize)]
struct Caches {
    bytes: u64,
    removed: bool,
}

impl<'a> Clean<'a> {
    pub fn of(report: &'a CleanReport, request: &CleanRequest, language: Language) -> Self {
        let worktrees: Vec<_> = report.worktrees.iter().map(|one| WorktreeEntry::of(one, language)).collect();
        let caches = Caches { bytes: report.cache_bytes, removed: request.removes_caches };
        let removed = worktrees.iter().filter(|entry| entry.removed).map(|entry| entry.bytes);
        let freed = removed.chain(caches.removed.then_some(caches.bytes)).sum::<u64>() + report.picture_bytes;
        Self { worktrees, freed, dry_run: request.is_dry_run, caches, picture_bytes: report.picture_bytes }
    }
}

#[derive(Serialize)]
pub struct WorktreeEntry<'a> {
    path: Cow<'a, str>,
    branch: Option<&'a str>,
    task: &'a Option<TaskId>,
    bytes: u64,
    removed: bool,
    reason: Option<&'a str>,
    saved: Option<&'a str>,
}

impl<'a> WorktreeEntry<'a> {
    pub fn of(cleaned: &'a Cleaned, language: Language) -> Self {
        let (reason, saved) = match &cleaned.outcome {
            CleanOutcome::Kept(why) => (Some(why.get(language)), None),
            CleanOutcome::Removed(saved) => (None, saved.as_deref()),
        };
        Self {
            path: cleaned.path.to_string_lossy(),
            branch: Some(cleaned.branch.as_str()).filter(|branch| !branch.is_empty()),
            task: &cleaned.task,
            bytes: cleaned.bytes,
            removed: reason.is_none(),
            reason,
            saved,
        }
    }
}
