//! One thing that the PM would otherwise miss in a review.

use serde::Serialize;

use crate::board::RepoPath;
use crate::phrase::Phrase;

#[derive(Clone, Debug, PartialEq)]
pub struct Warning {
    pub kind: WarningKind,
    /// A warning about the work as a whole names no file.
    pub file: Option<RepoPath>,
    pub message: Phrase,
}

/// People script against these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum WarningKind {
    /// The work is the very change that was rejected.
    Unchanged,
    /// The work is the very change that was rolled back.
    RolledBack,
    CriteriaChanged,
    /// A note or an answer came after the agent last read the task.
    LateNote,
    /// Tests were deleted, skipped or stripped of assertions.
    TestsWeakened,
    CheckChanged,
    Secret,
    LargeFile,
    GeneratedFiles,
    /// A symbolic link leads out of the repository.
    LinkOutside,
    Dependency,
    HookOrCi,
}

impl Warning {
    pub(super) fn new(kind: WarningKind, message: Phrase) -> Self {
        Self { kind, file: None, message }
    }

    pub(super) fn at(kind: WarningKind, file: &RepoPath, message: Phrase) -> Self {
        Self { kind, file: Some(file.clone()), message }
    }
}
