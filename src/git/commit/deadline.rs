//! Runs hooks, and anything else that may hang, against a deadline.

use std::io::{self, Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, kill_process_group, test_kill_process_group, waitid,
};

use crate::error::{AboutFile, Error, Result};
use crate::phrase::phrase;

const OUTPUT_TAIL_BYTES: i64 = 2000;
const POLL_INTERVAL: Duration = Duration::from_millis(2);
/// Each signal is followed by this much time to clean up. Hook managers are written for Ctrl-C, and some
/// clean up after no other signal.
const ENDING: [(Signal, Duration); 3] = [
    (Signal::INT, Duration::from_secs(5)),
    (Signal::TERM, Duration::from_secs(2)),
    (Signal::KILL, Duration::ZERO),
];

/// A command that has ended by itself, with the end of what it printed.
pub struct Finished {
    pub has_succeeded: bool,
    pub output: String,
    pub errors: String,
}

enum Outcome {
    Finished(Finished),
    WantedTerminal,
    TimedOut,
}

#[derive(Clone)]
pub struct Deadline(Instant);

impl Deadline {
    pub fn after(timeout: Duration) -> Self {
        Self(Instant::now() + timeout)
    }

    pub fn has_passed(&self) -> bool {
        Instant::now() >= self.0
    }

    /// Runs the command until the deadline, and returns the end of its standard output.
    pub(super) fn run(&self, name: &str, command: Command) -> Result<String> {
        let Finished { has_succeeded, output, errors } = self.finish(name, command)?;
        if has_succeeded {
            return Ok(output);
        }
        let said = output + &errors;
        Err(Error::failed(phrase!("{name} failed: {}", "{name} 失败：{}", said.trim())))
    }

    /// Works as [`Self::run`] does, and leaves the exit status to the caller.
    pub(in crate::git) fn finish(&self, name: &str, command: Command) -> Result<Finished> {
        match self.wait_for(command).about(Path::new(name))? {
            Outcome::Finished(finished) => Ok(finished),
            Outcome::WantedTerminal => Err(Error::failed(phrase!(
                "{name} wanted to ask something on the terminal",
                "{name} 试图在终端上询问"
            ))),
            Outcome::TimedOut => {
                Err(Error::failed(phrase!("{name} did not finish in time", "{name} 未按时结束")))
            }
        }
    }

    fn wait_for(&self, mut command: Command) -> io::Result<Outcome> {
        // The output goes to files, since a child that the hook leaves behind would hold a pipe open.
        let (output, errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
        // In a process group of its own, the command gets no signal from the terminal.
        let mut child =
            command.stdout(output.try_clone()?).stderr(errors.try_clone()?).process_group(0).spawn()?;
        let started = Instant::now();
        loop {
            if let Some(status) = child.try_wait()? {
                let (output, errors) = (read_tail(output)?, read_tail(errors)?);
                return Ok(Outcome::Finished(Finished { has_succeeded: status.success(), output, errors }));
            }
            if waits_for_terminal(&child) {
                return end_group(&mut child).map(|()| Outcome::WantedTerminal);
            }
            if self.has_passed() {
                return end_group(&mut child).map(|()| Outcome::TimedOut);
            }
            // Most commands end within a few milliseconds.
            std::thread::sleep((started.elapsed() / 8).clamp(POLL_INTERVAL / 10, POLL_INTERVAL));
        }
    }
}

/// The system suspends a whole background group when one of its processes uses the terminal.
fn waits_for_terminal(leader: &Child) -> bool {
    let options = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG;
    // This fails if the leader has just ended, which the caller's next round sees.
    let status = waitid(WaitId::Pid(Pid::from_child(leader)), options).ok().flatten();
    let signal = status.and_then(|status| status.stopping_signal());
    [Signal::TTIN, Signal::TTOU].iter().any(|terminal| signal == Some(terminal.as_raw()))
}

/// Waits for the whole group, since a hook's shell may end before the tool that it started has cleaned up.
fn end_group(leader: &mut Child) -> io::Result<()> {
    let group = Pid::from_child(leader);
    for (signal, grace) in ENDING {
        // A suspended process takes the signal once it goes on. Either call fails only if no process of ours
        // is left in the group.
        if kill_process_group(group, signal).and_then(|()| kill_process_group(group, Signal::CONT)).is_err() {
            break;
        }
        let grace = Deadline::after(grace);
        while !grace.has_passed() {
            if leader.try_wait()?.is_some() && test_kill_process_group(group).is_err() {
                return Ok(());
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }
    leader.wait().map(drop)
}

fn read_tail(mut file: std::fs::File) -> io::Result<String> {
    file.seek(io::SeekFrom::End(-OUTPUT_TAIL_BYTES)).or_else(|_| file.seek(io::SeekFrom::Start(0)))?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
