//! Small steps that launchers, keepers and sandboxes all take with child processes.

use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};

use crate::error::{AboutFile, Result};
use crate::language::Language;
use crate::phrase::Phrase;

/// Shells report this status for a program that was killed.
pub const KILLED: u8 = 128 + 9;

pub fn own_program() -> Result<PathBuf> {
    crate::own_program::path().about(Path::new("helmroom"))
}

/// Returns the status as a shell reports it, with 128 added to the number of a signal.
pub fn shell_status(status: ExitStatus) -> u8 {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.and_then(|code| code.try_into().ok()).unwrap_or(KILLED)
}

/// Prints one line on the run's standard error, and logs it.
pub fn print_warning(language: Language, what: &Phrase) {
    tracing::warn!("{}", what.english);
    // Standard error is closed if the launcher has died, and the log has the line.
    let _ = io::stderr().write_all(format!("helmroom: {}\n", what.get(language)).as_bytes());
}

/// Waits for the child, and kills it if it outlasts `timeout`.
pub fn wait_within(child: &mut Child, timeout: Duration) {
    let started = Instant::now();
    while matches!(child.try_wait(), Ok(None)) {
        if started.elapsed() > timeout {
            // This fails only if the child has just ended, which the next round sees.
            let _ = child.kill();
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}
