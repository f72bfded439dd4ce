//! The real program, run against real repositories.

#![allow(clippy::unwrap_used, clippy::panic)]

mod briefs;
mod commits;
mod decisions;
mod demo;
mod diff;
mod following;
mod history;
mod init;
mod mcp;
mod ownership;
mod patrol;
mod reading;
mod rights;
mod sandbox;
mod screen;
mod stop;
