//! A terminal control room for a team of coding agents in one git repository.

mod board;
mod error;
mod git;
mod phrase;
mod platform;
mod printable;
mod project;
mod rules;
mod tui;
