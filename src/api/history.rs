//! Answers that come from git: diffs, the log, events and broken ownership rules.

use super::evidence::EvidenceEntry;
use jiff::Timestamp;
use serde::Serialize;

use crate::board::{RepoPath, RoleName, TaskId};
use crate::git::{Body, ObjectId};
use crate::history::{Audit, Drift, Origin, ReviewFile, TimelineEntry, Trespass, Work};
use crate::language::Language;
use crate::ops::{Shown, TaskDiff};
use crate::rules::events::Event;

pub(super) fn branch_of(work: &Work) -> Option<&str> {
    match &work.origin {
        Origin::Branch { name, .. } => Some(name),
        Origin::Mentions { .. } => None,
    }
}

#[derive(Serialize)]
pub struct Diff<'a> {
    id: &'a TaskId,
    branch: Option<&'a str>,
    target: &'a str,
    commits: Vec<ObjectId>,
    trespasses: Vec<TrespassEntry<'a>>,
    why_empty: Option<&'a str>,
    files: Vec<FileEntry<'a>>,
    uncommitted: Vec<FileEntry<'a>>,
    drifts: Vec<DriftEntry<'a>>,
    evidence: EvidenceEntry<'a>,
}

impl<'a> Diff<'a> {
    pub fn of(diff: &'a TaskDiff, shown: &'a Shown, with_patches: bool, language: Language) -> Self {
        let TaskDiff { task, review, drifts, evidence } = diff;
        let entries =
            |files: &'a [ReviewFile]| files.iter().map(|file| FileEntry::of(file, with_patches)).collect();
        Self {
            id: &task.id,
            branch: branch_of(&review.work),
            target: &review.work.target.name,
            commits: review.work.ids(),
            trespasses: TrespassEntry::all(&review.trespasses, language),
            why_empty: shown.why_empty.as_ref().map(|why| why.get(language)),
            files: entries(shown.files),
            uncommitted: entries(&review.uncommitted),
            drifts: drifts.iter().map(DriftEntry::of).collect(),
            evidence: EvidenceEntry::of(evidence, language),
        }
    }
}

#[derive(Serialize)]
pub struct FileEntry<'a> {
    path: &'a RepoPath,
    renamed_from: &'a Option<RepoPath>,
    added: usize,
    removed: usize,
    binary: bool,
    generated: bool,
    patch: Option<String>,
}

impl<'a> FileEntry<'a> {
    pub fn of(file: &'a ReviewFile, with_patch: bool) -> Self {
        let diff = &file.diff;
        Self {
            path: &diff.path,
            renamed_from: &diff.renamed_from,
            added: diff.added,
            removed: diff.removed,
            binary: matches!(diff.body, Body::Binary { .. }),
            generated: file.is_generated,
            patch: with_patch.then(|| diff.patch()),
        }
    }
}

#[derive(Serialize)]
pub struct TrespassEntry<'a> {
    task: Option<&'a TaskId>,
    role: &'a RoleName,
    commit: Option<&'a ObjectId>,
    path: &'a RepoPath,
    message: String,
}

impl<'a> TrespassEntry<'a> {
    fn all(trespasses: &'a [Trespass], language: Language) -> Vec<Self> {
        let entry = |trespass: &'a Trespass| Self {
            task: trespass.task.as_ref(),
            role: &trespass.role,
            commit: trespass.commit.as_ref(),
            path: &trespass.path,
            message: trespass.describe().get(language).to_owned(),
        };
        trespasses.iter().map(entry).collect()
    }
}

#[derive(Serialize)]
pub struct StagedCheck<'a> {
    ok: bool,
    trespasses: Vec<TrespassEntry<'a>>,
}

impl<'a> StagedCheck<'a> {
    pub fn of(trespasses: &'a [Trespass], language: Language) -> Self {
        Self { ok: trespasses.is_empty(), trespasses: TrespassEntry::all(trespasses, language) }
    }
}

#[derive(Serialize)]
pub struct DriftEntry<'a> {
    task: &'a TaskId,
    file: &'a RepoPath,
    reference: &'a str,
}

impl<'a> DriftEntry<'a> {
    pub fn of(drift: &'a Drift) -> Self {
        Self { task: &drift.task, file: &drift.diff.path, reference: &drift.reference }
    }
}

#[derive(Serialize)]
pub struct MissingContext<'a> {
    task: &'a TaskId,
    reference: &'a str,
}

#[derive(Serialize)]
pub struct OverlapEntry<'a> {
    tasks: &'a [TaskId],
    path: &'a Option<String>,
}

#[derive(Serialize)]
pub struct AuditEntry<'a> {
    trespasses: Vec<TrespassEntry<'a>>,
    drifts: Vec<DriftEntry<'a>>,
    missing_context: Vec<MissingContext<'a>>,
    overlaps: Vec<OverlapEntry<'a>>,
    changed_since_approval: &'a [TaskId],
    done_but_not_merged: Vec<&'a TaskId>,
}

impl<'a> AuditEntry<'a> {
    pub fn of(audit: &'a Audit, language: Language) -> Self {
        let missing =
            audit.missing_context.iter().map(|(task, reference)| MissingContext { task, reference });
        let overlaps =
            audit.overlaps.iter().map(|overlap| OverlapEntry { tasks: &overlap.tasks, path: &overlap.path });
        Self {
            trespasses: TrespassEntry::all(&audit.trespasses, language),
            drifts: audit.drifts.iter().map(DriftEntry::of).collect(),
            missing_context: missing.collect(),
            overlaps: overlaps.collect(),
            changed_since_approval: &audit.changed_since_approval,
            done_but_not_merged: audit.lost_work.iter().map(|lost| &lost.task).collect(),
        }
    }
}

#[derive(Serialize)]
pub struct Log<'a> {
    entries: Vec<LogEntry<'a>>,
}

impl<'a> Log<'a> {
    pub fn of(entries: &'a [TimelineEntry]) -> Self {
        Self { entries: entries.iter().map(LogEntry::of).collect() }
    }
}

#[derive(Serialize)]
pub struct LogEntry<'a> {
    commit: &'a ObjectId,
    at: Timestamp,
    author: &'a str,
    role: &'a Option<RoleName>,
    action: &'a Option<String>,
    tasks: &'a [TaskId],
    subject: &'a str,
    hand_edits: &'a [Event],
    confirmed: Option<bool>,
    clone: Option<super::CloneEntry<'a>>,
}

impl<'a> LogEntry<'a> {
    pub fn of(entry: &'a TimelineEntry) -> Self {
        Self {
            commit: &entry.commit.id,
            at: entry.commit.time,
            author: &entry.commit.author,
            role: &entry.role,
            action: &entry.action,
            tasks: &entry.tasks,
            subject: entry.commit.subject(),
            hand_edits: &entry.events,
            confirmed: entry.is_confirmed,
            clone: entry.origin.as_ref().map(super::CloneEntry::of),
        }
    }
}

#[derive(Serialize)]
pub struct EventLine<'a> {
    #[serde(flatten)]
    pub event: &'a Event,
    pub at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<&'a ObjectId>,
}
