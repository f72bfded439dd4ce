//! The real program, run against real repositories.

#![allow(clippy::unwrap_used, clippy::panic)]

mod commits;
mod decisions;
mod demo;
mod diff;
mod init;
mod reading;
mod rights;
mod sandbox;
mod stop;
