//! One function for each thing that a user can do, which every front end calls.
//!
//! `caller` is the role that the user named, if any, and each function checks its rights. A function
//! that changes the board returns a [`Receipt`] once the change is in the files. [`commit`] follows
//! as a second step, so that a front end can show the change while a slow hook runs.

mod agent_hook;
pub mod background;
mod board_branch;
mod board_lines;
mod choosing;
mod clones;
mod committing;
mod deciding;
pub mod demo;
pub mod desktop;
mod doctor;
mod editor;
mod exec;
mod exec_here;
mod gathering;
mod granting;
mod importing;
mod inbox;
mod init;
pub mod live;
mod merging;
mod new_panes;
mod open_programs;
mod patrol;
mod permission;
mod reading;
mod records;
mod settings;
mod stopping;
mod syncing;
mod teaching;
mod team;
mod terminals;
mod trying;
mod working;

pub use self::agent_hook::*;
pub use self::board_branch::*;
pub use self::board_lines::*;
pub use self::choosing::*;
pub use self::clones::*;
pub use self::committing::*;
pub use self::deciding::*;
pub use self::doctor::*;
pub use self::editor::*;
pub use self::exec::*;
pub use self::exec_here::*;
pub use self::gathering::*;
pub use self::granting::*;
pub use self::importing::*;
pub use self::inbox::*;
pub use self::init::{
    InitRequest, Layout, ProjectFacts, Saving, Setup, TeamProposal, has_no_board, hooked_programs, init,
    programs_in_use, programs_without_hooks, survey,
};
pub use self::merging::*;
pub use self::open_programs::*;
pub use self::patrol::*;
pub use self::reading::*;
pub use self::records::*;
pub use self::settings::*;
pub use self::stopping::*;
pub use self::syncing::*;
pub use self::teaching::*;
pub use self::team::*;
pub use self::terminals::*;
pub use self::trying::*;
pub use self::working::*;
pub use crate::watch::WaitLimit;
pub use crate::write::plan::alerts::Selection;
pub use crate::write::plan::running::Retry;
pub use crate::write::plan::standing_rules::RuleScope;
pub use crate::write::plan::tasks::Proposal;
pub use crate::write::plan::undo::has_decision_to_undo;
pub use crate::write::{CommitOutcome, Receipt};
