//! A terminal control room for a team of coding agents in one git repository.

mod board;
