//! A terminal control room for a team of coding agents in one git repository.

mod board;
mod cli;
mod error;
mod git;
mod mcp;
mod parallel;
mod phrase;
mod platform;
mod printable;
mod project;
mod rules;
mod runtime;
mod temporary;
mod tui;
mod yaml;

pub use cli::run;
