//! The real program, run against real repositories.

#![allow(clippy::unwrap_used, clippy::panic)]

mod demo;
mod sandbox;
