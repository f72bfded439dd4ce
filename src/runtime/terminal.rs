//! Lends this process's terminal to a command.

use std::sync::Arc;

use rustix::termios::{self, OptionalActions};
use signal_hook::consts::{SIGINT, SIGQUIT};

use crate::logging::LogFailure;

pub fn lending<T>(run: impl FnOnce() -> T) -> T {
    // Without a terminal there is nothing to lend.
    let Ok(modes) = termios::tcgetattr(std::io::stdin()) else { return run() };
    // The terminal sends these to the command too, which decides what they mean.
    for signal in [SIGINT, SIGQUIT] {
        ignore(signal);
    }
    let outcome = run();
    // A program that was killed has not put the terminal back.
    termios::tcsetattr(std::io::stdin(), OptionalActions::Now, &modes).or_log("put the terminal back");
    outcome
}

/// Catches the signal and does nothing, which children do not inherit.
pub fn ignore(signal: i32) {
    signal_hook::flag::register(signal, Arc::default()).or_log("ignore a signal");
}
