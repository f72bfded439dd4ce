//! A terminal control room for a team of coding agents in one git repository.

mod api;
mod board;
mod cli;
mod commit_id;
mod config;
mod error;
mod evidence;
mod files;
mod forge;
#[cfg(test)]
mod fuzzing;
mod git;
mod history;
mod language;
mod logging;
mod mcp;
mod ops;
mod own_program;
mod pace;
mod parallel;
mod pattern;
mod phrase;
mod platform;
mod printable;
mod project;
mod rules;
mod runtime;
mod secrets;
mod store;
mod survey;
mod temporary;
mod tui;
mod watch;
mod write;
mod yaml;

pub use cli::run;
