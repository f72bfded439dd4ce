//! Small steps that launchers, keepers and sandboxes all take with child processes.

use std::io::ErrorKind::NotFound;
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

/// This program, or what has replaced it since it started.
pub fn own_program() -> Result<PathBuf> {
    let path = std::env::current_exe().about(Path::new("helmroom"))?;
    let replaced = path.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map(PathBuf::from);
    replaced.into_iter().chain([path]).find(|path| path.exists()).ok_or(NotFound).about(Path::new("helmroom"))
}

pub fn shell_status(status: ExitStatus) -> u8 {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.and_then(|code| code.try_into().ok()).unwrap_or(KILLED)
}

/// One line on the run's standard error.
pub fn print_warning(language: Language, what: &Phrase) {
    let _ = io::stderr().write_all(format!("helmroom: {}\n", what.get(language)).as_bytes());
}

/// Kills the child if it outlasts `patience`.
pub fn wait_within(child: &mut Child, timeout: Duration) {
    let started = Instant::now();
    while matches!(child.try_wait(), Ok(None)) {
        if started.elapsed() > timeout {
            let _ = child.kill();
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}
