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
    /// `text` is empty if the task is the only one with no status at all.
    UnknownStatus {
        text: String,
    },
    /// This many tasks have no status at all, and the first is at the problem's place.
    NoStatuses {
        count: usize,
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
    /// The list of the board's files names one that is not there.
    MissingFile,
    /// The task files are copies of the tasks at the problem's place, and differ from them.
    StaleCopies,
    /// The lines from the problem's place to `last_line` look like tasks, and were not read as any.
    Unread {
        last_line: usize,
    },
    /// The board has text, and none of it was read as a task.
    NoTasks {
        last_line: usize,
    },
    /// Another reading of the lines from the problem's place to `last_line` is nearly as likely.
    Doubtful {
        last_line: usize,
        doubt: Doubt,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// Headings were read as tasks, and may only group the items under them.
    HeadingsMayBeGroups,
    /// Headings were read as groups, and may be tasks themselves.
    HeadingsMayBeTasks,
    /// The lines were read as tasks, and may be checks, notes or a summary.
    MayBeNoTasks,
}

impl Problem {
    /// Returns the first and last line of a problem that is about how a part of the file was read.
    pub fn lines(&self) -> Option<[usize; 2]> {
        match self.kind {
            ProblemKind::Unread { last_line }
            | ProblemKind::NoTasks { last_line }
            | ProblemKind::Doubtful { last_line, .. } => Some([self.place.line, last_line]),
            _ => None,
        }
    }
}
