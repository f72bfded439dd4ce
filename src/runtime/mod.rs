//! Runs the team: the supervisor, agent programs, process trees, the sandbox and the merge queue.

pub mod agent;
mod base;
pub mod brief;
pub mod check;
pub mod doctor;
pub mod evidence;
pub mod failure;
pub mod fresh_start;
pub mod interactive;
pub mod launch;
pub mod link;
pub mod merge;
pub mod monitor;
pub mod places;
pub mod planning;
pub mod preview;
pub mod process;
pub mod pull_requests;
pub mod restriction;
pub mod run;
pub mod sandbox;
pub mod site;
mod streams;
pub mod subprocess;
pub mod supervisor;
pub mod sync;
pub mod takeover;
pub mod target_check;
pub mod terminal;
pub mod worktree;

pub use process::stop;
pub use streams::RunHandle;
