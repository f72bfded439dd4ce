//! Runs the `git` program.

use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use crate::error::{Error, Result};
use crate::logging::LogFailure;
use crate::phrase::phrase;

/// Git sets these for its hooks, and they would point helmroom's calls at the wrong checkout.
const INHERITED_LOCATIONS: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];

/// Under these settings, a read runs no configured program and prints the format that helmroom
/// parses. Before 2.36, git takes any `core.fsmonitor` but an empty one for a program to run.
const QUIET_SETTINGS: [&str; 4] =
    ["core.fsmonitor=", "log.showSignature=false", "log.follow=false", "i18n.logOutputEncoding=UTF-8"];

pub struct Git {
    command: Command,
    input: Option<Vec<u8>>,
}

pub fn command_in(program: impl AsRef<OsStr>, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).stdin(Stdio::null());
    for name in INHERITED_LOCATIONS {
        command.env_remove(name);
    }
    command
}

impl Git {
    pub fn new(folder: &Path) -> Self {
        let mut command = command_in("git", folder);
        command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C");
        command.args(QUIET_SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        Self { command, input: None }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    /// Limits the command to these paths, taken literally. It must come after all other arguments.
    pub fn paths(self, paths: impl IntoIterator<Item = impl std::fmt::Display>) -> Self {
        self.args(["--"]).args(paths.into_iter().map(|path| format!(":(literal){path}")))
    }

    pub fn index(mut self, file: &Path) -> Self {
        self.command.env("GIT_INDEX_FILE", file);
        self
    }

    pub fn variable(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn identity(mut self, name: &str, at: jiff::Timestamp) -> Self {
        let email = made_up_address(name);
        for part in ["AUTHOR", "COMMITTER"] {
            self.command.env(format!("GIT_{part}_NAME"), name).env(format!("GIT_{part}_EMAIL"), &email);
            self.command.env(format!("GIT_{part}_DATE"), format!("@{} +0000", at.as_second()));
        }
        self
    }

    pub fn input(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { input: Some(bytes.into()), ..self }
    }

    /// Has git keep a locked file open, so that the lock lasts while git does even if this process is killed.
    pub fn holding(mut self, lock: std::fs::File) -> Self {
        self.command.stdin(lock);
        self
    }

    pub fn into_command(self) -> Command {
        self.command
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        let output = self.output()?;
        if output.status.success() { Ok(output.stdout) } else { Err(git_failed(&output.stderr)) }
    }

    /// Returns the paths that a command prints with `-z`.
    pub fn names(self) -> Result<Vec<crate::board::RepoPath>> {
        Ok(self.text()?.split_terminator('\0').map(Into::into).collect())
    }

    pub fn text(self) -> Result<String> {
        Ok(output_text(&self.bytes()?))
    }

    /// Asks a question that git answers with its exit status. Returns the output on yes, and `None`
    /// on no.
    pub fn answer(self) -> Option<String> {
        let output = self.output().or_log("ask git")?;
        output.status.success().then(|| output_text(&output.stdout))
    }

    pub fn output(mut self) -> Result<Output> {
        self.command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let Some(input) = self.input else { return self.command.output().map_err(not_started) };
        let mut child = self.command.stdin(Stdio::piped()).spawn().map_err(not_started)?;
        let stdin = child.stdin.take();
        std::thread::scope(|scope| {
            // The write fails if git exits early, and its exit status then says why.
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(&input)));
            child.wait_with_output().map_err(not_started)
        })
    }
}

pub fn made_up_address(name: &str) -> String {
    format!("{}@example.invalid", name.to_lowercase())
}

pub fn output_text(stdout: &[u8]) -> String {
    String::from_utf8_lossy(stdout).trim_end_matches('\n').to_owned()
}

pub fn git_failed(stderr: &[u8]) -> Error {
    let said = String::from_utf8_lossy(stderr);
    let said = said.trim().trim_start_matches("fatal: ");
    Error::failed(phrase!("git failed: {said}", "git 出错：{said}"))
}

pub fn not_started(error: std::io::Error) -> Error {
    Error::failed(phrase!("cannot run git: {error}", "无法运行 git：{error}"))
        .hint(phrase!("Install git and put it on PATH.", "请安装 git 并加入 PATH。"))
        .caused_by(error)
}
