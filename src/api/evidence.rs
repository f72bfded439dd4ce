//! What `show` and `diff` say of a task's work beyond its changes.

use serde::Serialize;

use crate::board::RepoPath;
use crate::evidence::{Evidence, Warning, WarningKind};
use crate::git::ObjectId;
use crate::language::Language;

#[derive(Serialize)]
pub struct EvidenceEntry<'a> {
    commit: &'a Option<ObjectId>,
    warnings: Vec<WarningEntry<'a>>,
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
        Self { commit: &evidence.commit, warnings: evidence.warnings.iter().map(entry).collect() }
    }
}
