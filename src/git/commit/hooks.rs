//! Runs commit hooks, and anything else that may hang, against a deadline.

use std::ffi::OsStr;
use std::io::{self, Read, Seek};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::error::{AboutFile, Error, Result};
use crate::git::Repository;
use crate::git::program::command_in;
use crate::logging::LogFailure;
use crate::phrase::phrase;

const HOOKS: [&str; 5] =
    ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "reference-transaction"];
const OUTPUT_TAIL_BYTES: i64 = 2000;

#[derive(Clone)]
pub struct Deadline {
    at: Instant,
    cancelled: Arc<AtomicBool>,
}

impl Deadline {
    pub fn after(timeout: Duration) -> Self {
        Self { at: Instant::now() + timeout, cancelled: Arc::default() }
    }

    /// Makes the deadline also pass as soon as `cancelled` is set.
    pub fn or_when(self, cancelled: Arc<AtomicBool>) -> Self {
        Self { cancelled, ..self }
    }

    pub fn has_passed(&self) -> bool {
        Instant::now() >= self.at || self.cancelled.load(Ordering::Relaxed)
    }

    /// Runs the command until the deadline, and returns the end of its standard output.
    pub(super) fn run(&self, name: &str, command: Command) -> Result<String> {
        match self.wait_for(command).about(Path::new(name))? {
            Some((true, output, _)) => Ok(output),
            Some((false, output, errors)) => {
                let said = format!("{output}{errors}");
                let said = said.trim();
                Err(Error::failed(phrase!("{name} failed: {said}", "{name} 失败：{said}")))
            }
            None => Err(Error::failed(phrase!("{name} did not finish in time", "{name} 未按时结束"))),
        }
    }

    fn wait_for(&self, mut command: Command) -> io::Result<Option<(bool, String, String)>> {
        // The output goes to files, since a child that the hook leaves behind would hold a pipe
        // open.
        let (output, errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let mut child =
            command.stdout(output.try_clone()?).stderr(errors.try_clone()?).process_group(0).spawn()?;
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(Some((status.success(), read_tail(output)?, read_tail(errors)?)));
            }
            if self.has_passed() {
                // Git removes its locks on the first signal.
                for signal in [Signal::TERM, Signal::KILL] {
                    kill_process_group(Pid::from_child(&child), signal)?;
                    std::thread::sleep(Duration::from_millis(20));
                }
                return child.wait().map(|_| None);
            }
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}

fn read_tail(mut file: std::fs::File) -> io::Result<String> {
    file.seek(io::SeekFrom::End(-OUTPUT_TAIL_BYTES)).or_else(|_| file.seek(io::SeekFrom::Start(0)))?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub struct Hooks<'a> {
    repository: &'a Repository,
    folder: PathBuf,
    index: PathBuf,
    deadline: &'a Deadline,
}

impl<'a> Hooks<'a> {
    pub fn new(repository: &'a Repository, index: PathBuf, deadline: &'a Deadline) -> Result<Self> {
        Ok(Self { repository, folder: repository.hooks_dir()?, index, deadline })
    }

    pub fn any_installed(&self) -> bool {
        HOOKS.iter().any(|name| self.is_installed(name))
    }

    pub fn before_commit(&self, message_file: &Path) -> Result<()> {
        self.run("pre-commit", &[])?;
        self.run("prepare-commit-msg", &[message_file.as_os_str(), OsStr::new("message")])?;
        self.run("commit-msg", &[message_file.as_os_str()])
    }

    /// Runs the hooks that precede a merge commit or, if `is_merge` is false, a revert.
    pub fn before_merge(&self, message_file: &Path, is_merge: bool) -> Result<()> {
        if is_merge {
            self.run("pre-merge-commit", &[])?;
        }
        let source = OsStr::new(if is_merge { "merge" } else { "message" });
        self.run("prepare-commit-msg", &[message_file.as_os_str(), source])?;
        self.run("commit-msg", &[message_file.as_os_str()])
    }

    /// As in git, a failure of this hook does not undo the merge.
    pub fn after_merge(&self) {
        self.run("post-merge", &[OsStr::new("0")]).or_log("run the post-merge hook");
    }

    /// As in git, a failure of this hook does not undo the commit.
    pub fn after_commit(&self) {
        self.run("post-commit", &[]).or_log("run the post-commit hook");
    }

    fn is_installed(&self, name: &str) -> bool {
        self.folder.join(name).metadata().is_ok_and(|hook| hook.permissions().mode() & 0o111 != 0)
    }

    fn run(&self, name: &str, arguments: &[&OsStr]) -> Result<()> {
        if !self.is_installed(name) {
            return Ok(());
        }
        // The hook runs through the shell, as git runs one without a `#!` line.
        let mut command = command_in("sh", &self.repository.root);
        command.args(["-c", r#""$0" "$@""#]).arg(self.folder.join(name)).args(arguments);
        command.env("GIT_INDEX_FILE", &self.index).env("GIT_EDITOR", ":").env("HELMROOM_COMMITTING", "1");
        self.deadline.run(&format!("{name} hook"), command).map(drop)
    }
}
