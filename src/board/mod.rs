//! Parses Markdown into tasks with byte spans, and turns a change into edits. Nothing here touches
//! a file.

mod card;
mod change;
mod declared;
mod dependencies;
mod description;
mod edit;
mod explain;
mod flag;
mod id;
mod join;
mod layout;
mod legend;
mod limits;
mod markdown;
mod merge;
mod names;
mod page;
mod patch;
mod patterns;
mod problem;
mod reading;
mod role;
mod role_question;
mod scope;
mod several_files;
mod shape;
mod state;
mod status;
mod stop;
mod suggest;
mod task;
mod tasks;
mod translation;
mod tree;
mod vocabulary;

pub use change::{Change, EditError, NewTask, OrderLimit, Position, Side, TaskChange, TaskEdit, TaskPart};
pub use declared::{ReadingRules, Rule};
pub use explain::{Explanation, Part, PartKind, PassReason, PassedOver, Shape};
pub use flag::{is_named_in as names_a_flag, may_be_set_in as may_set_a_flag};
pub use id::stable_hash;
pub use layout::{FileSet, ID_JOINER, Location, discover};
pub use limits::Limit;
pub use markdown::paths::is_surely_path;
pub use merge::{JoinedState, MergedBoard, Renumbering, Versions, merge, state_kept};
pub use names::{Place, RepoPath, RoleName, TaskId};
pub use patch::{Edit, FilePatch, Patch};
pub use problem::{Doubt, Problem, ProblemKind};
pub use reading::Board;
pub use role::{Role, Stop};
pub use role_question::RoleQuestion;
pub use scope::{Scope, Texts};
pub use state::State;
pub use status::{StatusSource, Statuses, state_named};
pub use stop::{FILE_NAME as STOP_FILE, plan_stop_file};
pub use suggest::Suggestion;
pub use task::{Criterion, Entry, EntryKind, Task};
pub use tasks::Tasks;
pub use tree::{EditedTree, ReadError, Tree, TreeEntry};
pub use vocabulary::load_vocabulary;

#[cfg(test)]
mod tests;
