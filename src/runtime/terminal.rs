//! Lends this process's terminal to a command.

use std::io::{IsTerminal, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::sys::signal::{SigSet, SigmaskHow, Signal};
use rustix::termios::{self, OptionalActions};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use super::RunHandle;
use crate::error::{AboutFile, Result};
use crate::logging::LogFailure;

static IS_LENT: AtomicBool = AtomicBool::new(false);

pub fn lending<T>(run: impl FnOnce() -> T) -> T {
    // Without a terminal there is nothing to lend.
    let Ok(modes) = termios::tcgetattr(std::io::stdin()) else { return run() };
    // The terminal sends these to the command too, which decides what they mean.
    for signal in [SIGINT, SIGQUIT] {
        ignore(signal);
    }
    let was_in_foreground = termios::tcgetpgrp(std::io::stdin()) == Ok(rustix::process::getpgrp());
    IS_LENT.store(true, Ordering::SeqCst);
    let outcome = run();
    IS_LENT.store(false, Ordering::SeqCst);
    // A program that was killed has not put the terminal back.
    if was_in_foreground {
        return_to_foreground().or_log("take the terminal back");
    }
    termios::tcsetattr(std::io::stdin(), OptionalActions::Now, &modes).or_log("put the terminal back");
    outcome
}

/// Turns off what a full-screen program that was killed has left on. A terminal ignores a mode that it lacks.
pub fn reset_modes() {
    const RESETS: [&str; 8] = [
        // Synchronised output ends, so that the rest is drawn.
        "\x1b[?2026l",
        // Each screen has a keyboard mode and a saved cursor of its own, so this is safe on the main screen too.
        "\x1b[<u\x1b7\x1b[?1049l\x1b[<u",
        // These are the modes of the mouse.
        "\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l",
        // Pastes, the focus and the colour scheme are no longer reported.
        "\x1b[?2004l\x1b[?1004l\x1b[?2031l",
        // The keys send their plain codes.
        "\x1b[>4m\x1b[?1l\x1b>",
        // The whole screen scrolls, and lines wrap.
        "\x1b7\x1b[r\x1b8\x1b[?7h",
        // The colours and the cursor are as usual.
        "\x1b[0m\x1b[0 q\x1b[?25h",
        // What it drew below the cursor would mix with the lines that follow.
        "\r\n\x1b[J",
    ];
    let mut output = std::io::stdout();
    if output.is_terminal() {
        output.write_all(RESETS.concat().as_bytes()).or_log("put the screen back");
    }
}

/// A shell makes its own group the terminal's. Taking that back from the background raises SIGTTOU.
fn return_to_foreground() -> std::io::Result<()> {
    let mask = SigSet::from(Signal::SIGTTOU).thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    let returned = termios::tcsetpgrp(std::io::stdin(), rustix::process::getpgrp());
    mask.thread_set_mask()?;
    Ok(returned?)
}

/// Catches the signal and does nothing, which children do not inherit.
pub fn ignore(signal: i32) {
    signal_hook::flag::register(signal, Arc::default()).or_log("ignore a signal");
}

/// Returns a handle that is cancelled when this process is told to end. Ctrl-C does not count while a command has
/// the terminal.
pub fn cancelled_by_signals() -> Result<RunHandle> {
    let mut signals = Signals::new([SIGINT, SIGQUIT, SIGTERM, SIGHUP]).about(Path::new("signals"))?;
    let handle = RunHandle::default();
    let cancelled = handle.clone();
    std::thread::spawn(move || {
        for signal in signals.forever() {
            if matches!(signal, SIGTERM | SIGHUP) || !IS_LENT.load(Ordering::SeqCst) {
                cancelled.cancel();
            }
        }
    });
    Ok(handle)
}
