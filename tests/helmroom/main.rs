//! The real program, run against real repositories.

#![allow(clippy::unwrap_used, clippy::panic)]

mod briefs;
mod commit_settings;
mod commits;
mod confinement;
mod confirmation;
mod decisions;
mod demo;
mod diff;
mod doctor;
mod duties;
mod editing;
mod evidence;
mod faults;
mod following;
mod harness;
mod history;
mod hooks;
mod init;
mod layers;
mod mcp;
mod merging;
mod model;
mod ownership;
mod patrol;
mod processes;
mod reading;
mod released;
mod rights;
mod running;
mod screen;
mod stop;
mod upgrade;
mod worktrees;
