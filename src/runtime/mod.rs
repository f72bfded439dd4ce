//! Runs the team: the supervisor, agent programs, process trees, the sandbox and the merge queue.

pub mod agent;
pub mod merge;

pub mod process;
pub mod sandbox;
pub mod worktree;

pub use process::stop;
