//! Problems that are reported while the rest of the board goes on working.

use super::{Place, ReadError, RoleName, TaskId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub kind: ProblemKind,
    pub place: Place,
    pub task: Option<TaskId>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProblemKind {
    DuplicateId {
        first: Place,
    },
    ConflictMarkers,
    /// `text` is empty if the task has no status at all.
    UnknownStatus {
        text: String,
    },
    /// One task states its status twice, in ways that disagree.
    TwoStatuses {
        first: String,
        second: String,
    },
    MissingDependency {
        missing: TaskId,
    },
    Cycle {
        through: Vec<TaskId>,
    },
    /// A code fence or comment is never closed, and hides whatever follows it.
    UnclosedBlock,
    BadFrontMatter {
        cause: String,
    },
    /// A field of a role's card says more than could be made into a rule.
    UnclearRights {
        role: RoleName,
        label: String,
    },
    Unreadable(ReadError),
}
