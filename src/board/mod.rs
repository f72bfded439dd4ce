//! Markdown text to tasks with byte spans, and a change to edits. Nothing here touches a file.

mod change;
mod names;
mod patch;
mod problem;
mod role;
mod state;
mod task;
mod tree;

pub use change::{Change, EditError, NewTask, TaskChange};
pub use names::{Language, Place, RepoPath, RoleName, TaskId};
pub use patch::{Edit, FilePatch, Patch};
pub use problem::{Problem, ProblemKind};
pub use role::{Role, Stop};
pub use state::State;
pub use task::{Criterion, Entry, EntryKind, Task};
pub use tree::{ReadError, Tree, TreeEntry};
