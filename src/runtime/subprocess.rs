//! Small steps that launchers, keepers and sandboxes all take with child processes.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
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

/// What a program printed. It has no exit code if it was killed, as it is after its timeout.
pub struct Printed {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs the command on `input` in a process group of its own, and kills it if it outlasts `timeout`.
pub fn run_within(command: &mut Command, input: &str, timeout: Duration) -> io::Result<Printed> {
    // A pipe could fill up, or be kept open past the timeout by a server that the program hands it to.
    let (mut stdin, stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input.as_bytes()).and_then(|()| stdin.rewind())?;
    command.process_group(0).stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let mut child = command.spawn()?;
    wait_within(&mut child, timeout);
    Ok(Printed { code: child.wait()?.code(), stdout: text_of(stdout)?, stderr: text_of(stderr)? })
}

fn text_of(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
