//! Pure decisions: who may do what, what waits for what, and what the PM has to look at.

pub mod activity;
pub mod advising;
pub mod age;
pub mod answer;
pub mod attention;
pub mod base;
pub mod clones;
pub mod criterion;
pub mod error_text;
pub mod events;
pub mod faults;
pub mod fresh_start;
mod glob_overlap;
pub mod graph;
pub mod imported;
pub mod late_change;
pub mod ledger_state;
pub mod leftovers;
pub mod mention;
mod message_loop;
pub mod moment;
pub mod moves;
pub mod patrol;
pub mod planning;
pub mod pull_request;
pub mod question;
pub mod restriction;
pub mod running;
pub mod schedule;
pub mod screen;
pub mod sharing;
pub mod stop_outcome;
pub mod verification;

mod action;
mod checked_board;
mod duty;
mod paths;
mod taking;
pub mod task_files;
mod team;

pub use action::Action;
pub use checked_board::CheckedBoard;
pub use duty::{Advice, Duty, Pending};
pub use paths::PathSet;
pub use team::{Breach, CONFIG_FILE, Caller, ContextFiles, INCLUDE_FILE, Rights, Team};
