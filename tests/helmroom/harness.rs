//! A scratch home with real repositories in it, and the real program run there.

use std::ffi::OsString;
use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_helmroom");
/// The board of [`TestProject::team`].
pub const BOARD: &str = "team/board.md";

/// Every sample board that helmroom may write to.
pub const SHAPES: [&str; 12] = [
    "cards-folders",
    "cards-yaml",
    "checklist-en",
    "columns-en",
    "factory-zh",
    "obsidian-zh",
    "sections-en",
    "sections-windows-zh",
    "spec-kit",
    "table-en",
    "table-zh",
    "team-zh",
];

/// Only a test that is failing waits this long.
const TIMEOUT: Duration = Duration::from_secs(60);

const GIT_CONFIG: &str = "[user]\nname = Tester\nemail = tester@example.invalid\nuseConfigOnly = true\n\
                          [init]\ndefaultBranch = main\n[core]\nquotePath = false\n[maintenance]\nauto = false\n";

pub struct TestProject {
    scratch: Arc<TempDir>,
    pub home: PathBuf,
    /// Commands run in this folder, and paths are relative to it.
    pub root: PathBuf,
}

impl TestProject {
    /// Creates an empty folder that is not a repository.
    pub fn folder() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let [home, root] = ["home", "library"].map(|name| scratch.path().canonicalize().unwrap().join(name));
        for folder in [&home, &root, &scratch.path().join("tmux")] {
            fs::create_dir(folder).unwrap();
        }
        fs::write(home.join(".gitconfig"), GIT_CONFIG).unwrap();
        Self { scratch: scratch.into(), home, root }
    }

    /// Creates a repository without commits.
    pub fn repository() -> Self {
        let project = Self::folder();
        project.git(&["init", "--quiet"]);
        project
    }

    /// Creates a repository whose one commit holds a folder of `tests/fixtures/boards`.
    pub fn with_board(name: &str) -> Self {
        Self::repository().filled_from(&format!("boards/{name}"))
    }

    /// Creates the English team of `tests/fixtures/team`: web, api, and lead, who leads api.
    pub fn team() -> Self {
        Self::repository().filled_from("team")
    }

    /// Creates the sample of `helmroom demo`, in `en` or `zh`.
    pub fn demo(language: &str) -> Self {
        let project = Self::folder();
        project.run(&["--lang", language, "demo", "."]).succeeds();
        project
    }

    /// Copies a folder of `tests/fixtures` in, and commits it.
    pub fn filled_from(self, fixture: &str) -> Self {
        self.copy(fixture);
        self.commit_all("Start");
        self
    }

    /// Runs helmroom once, which records the baseline that patrol compares with.
    pub fn with_baseline(self) -> Self {
        self.run(&["list"]).succeeds();
        self
    }

    pub fn copy(&self, fixture: &str) {
        copy_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(fixture), &self.root);
    }

    /// Returns a sibling folder with the same home, such as a clone or a worktree.
    pub fn beside(&self, name: &str) -> Self {
        Self { scratch: self.scratch.clone(), home: self.home.clone(), root: self.root.with_file_name(name) }
    }

    /// Returns the whole environment of a program that runs in this project.
    pub fn environment(&self) -> Vec<(&'static str, OsString)> {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let ours = Path::new(PROGRAM).parent().map(Path::to_owned);
        vec![
            (
                "PATH",
                std::env::join_paths(ours.into_iter().chain(std::env::split_paths(&inherited))).unwrap(),
            ),
            ("HOME", self.home.clone().into()),
            ("TMPDIR", self.home.clone().into()),
            ("TMUX_TMPDIR", self.scratch.path().join("tmux").into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("GIT_CEILING_DIRECTORIES", self.home.parent().unwrap().into()),
            ("LANG", "C.UTF-8".into()),
            ("TZ", "UTC".into()),
            // The demo takes pictures where it finds a browser, and is to be the same on every machine.
            ("HELMROOM_CHROMIUM", "no-such-browser".into()),
        ]
    }

    pub fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.root).env_clear().envs(self.environment());
        command.stdin(Stdio::null());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> CommandResult {
        self.run_with(&[], arguments)
    }

    pub fn run_with(&self, variables: &[(&str, &str)], arguments: &[&str]) -> CommandResult {
        self.command(PROGRAM, arguments).envs(variables.iter().copied()).output().unwrap().into()
    }

    pub fn run_as(&self, role: &str, arguments: &[&str]) -> CommandResult {
        self.run(&[&["--as", role], arguments].concat())
    }

    /// Runs a command of the PM's, which must succeed.
    #[track_caller]
    pub fn pm(&self, arguments: &[&str]) -> CommandResult {
        self.run_as("pm", arguments).succeeds()
    }

    pub fn json(&self, arguments: &[&str]) -> Value {
        self.run(&[&["--json"], arguments].concat()).json()
    }

    /// Returns a task as `list --json` prints it.
    #[track_caller]
    pub fn task(&self, id: &str) -> Value {
        let list = self.json(&["list"]);
        let task = list["tasks"].as_array().unwrap().iter().find(|task| task["id"] == id);
        task.unwrap_or_else(|| panic!("no {id} in {list}")).clone()
    }

    pub fn task_ids(&self) -> Vec<String> {
        column(&self.json(&["list"])["tasks"], "id")
    }

    /// Returns the kind of each of patrol's alerts, which JSON lists under `findings`.
    pub fn alerts(&self) -> Vec<String> {
        column(&self.json(&["patrol"])["findings"], "kind")
    }

    /// Starts the program, which is killed when the result is dropped.
    pub fn spawn(&self, arguments: &[&str]) -> RunningCommand {
        RunningCommand::start(self.command(PROGRAM, arguments))
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        self.try_git(arguments).succeeds().stdout.trim_end().to_owned()
    }

    pub fn try_git(&self, arguments: &[&str]) -> CommandResult {
        self.command("git", arguments).output().unwrap().into()
    }

    pub fn commit_all(&self, message: &str) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "-m", message]);
        self.head()
    }

    /// Writes one file, and commits it alone.
    pub fn commit_file(&self, file: &str, text: &str, message: &str) -> String {
        self.write(file, text);
        self.git(&["add", "--", file]);
        self.git(&["commit", "--quiet", "-m", message, "--", file]);
        self.head()
    }

    pub fn head(&self) -> String {
        self.git(&["rev-parse", "HEAD"])
    }

    /// Returns the subjects of all commits, newest first.
    pub fn subjects(&self) -> Vec<String> {
        self.git(&["log", "--format=%s"]).lines().map(str::to_owned).collect()
    }

    /// Returns the lines that a commit removed and added, each with its sign.
    pub fn changed_lines(&self, commit: &str) -> Vec<String> {
        let patch = self.git(&["show", "--format=", "--unified=0", commit]);
        let is_change = |line: &&str| {
            line.starts_with(['+', '-']) && !line.starts_with("+++") && !line.starts_with("--- ")
        };
        patch.lines().filter(is_change).map(str::to_owned).collect()
    }

    /// Returns the refs under which helmroom has saved work.
    pub fn saved_refs(&self) -> Vec<String> {
        self.git(&["for-each-ref", "--format=%(refname)", "refs/helmroom/saved"])
            .lines()
            .map(str::to_owned)
            .collect()
    }

    pub fn status(&self) -> String {
        self.git(&["status", "--porcelain"])
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.root.join(file)
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    pub fn write(&self, file: &str, text: &str) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), text).unwrap();
    }

    pub fn remove(&self, file: &str) {
        fs::remove_file(self.path(file)).unwrap();
    }

    /// Edits a file as if by hand: replaces the first `old` that follows `after`, and saves by rename.
    #[track_caller]
    pub fn edit_after(&self, file: &str, after: &str, old: &str, new: &str) {
        let text = self.read(file);
        let (head, rest) = text.split_at(text.find(after).unwrap());
        assert!(rest.contains(old), "no {old:?} after {after:?} in\n{text}");
        self.save(file, &format!("{head}{}", rest.replacen(old, new, 1)));
    }

    #[track_caller]
    pub fn edit(&self, file: &str, old: &str, new: &str) {
        self.edit_after(file, "", old, new);
    }

    /// Replaces a file by rename, as editors do.
    pub fn save(&self, file: &str, text: &str) {
        let new = self.home.join("saving");
        fs::write(&new, text).unwrap();
        fs::rename(new, self.path(file)).unwrap();
    }

    pub fn hook(&self, name: &str, script: &str) {
        write_script(&self.path(&format!(".git/hooks/{name}")), script);
    }
}

/// Writes an executable file, and the folders above it.
pub fn write_program(file: &Path, text: &str) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, text).unwrap();
    fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
}

pub fn write_script(file: &Path, script: &str) {
    write_program(file, &format!("#!/bin/sh\n{script}\n"));
}

/// Returns a `PATH` on which the programs in `folder` come before this machine's.
pub fn path_starting_with(folder: &Path) -> String {
    format!("{}:{}", folder.display(), std::env::var("PATH").unwrap())
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy_folder(&entry.path(), &target);
        } else {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}

/// Returns the text under one key of each object in an array.
#[track_caller]
pub fn column(objects: &Value, key: &str) -> Vec<String> {
    objects.as_array().unwrap().iter().map(|object| object[key].as_str().unwrap_or("").to_owned()).collect()
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < TIMEOUT, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[derive(Debug)]
pub struct CommandResult {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for CommandResult {
    fn from(output: Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        Self { code: output.status.code(), stdout, stderr }
    }
}

impl CommandResult {
    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} in\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard error contains `text`.
    #[track_caller]
    pub fn complains(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn omits(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "{text:?} in\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self:?}"))
    }
}

pub struct RunningCommand {
    child: Child,
    stdout: Receiver<String>,
    stderr: Receiver<String>,
}

impl RunningCommand {
    pub fn start(mut command: Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Self {
            stdout: lines_of(child.stdout.take().unwrap()),
            stderr: lines_of(child.stderr.take().unwrap()),
            child,
        }
    }

    #[track_caller]
    pub fn next_line(&self) -> String {
        self.stdout.recv_timeout(TIMEOUT).unwrap()
    }

    /// Returns the next line of standard error.
    #[track_caller]
    pub fn next_stderr_line(&self) -> String {
        self.stderr.recv_timeout(TIMEOUT).unwrap()
    }

    /// Waits for the program to end, and returns the output that has not been read yet.
    #[track_caller]
    pub fn finish(mut self) -> CommandResult {
        wait_until("the program ends", || self.child.try_wait().unwrap().is_some());
        let [stdout, stderr] =
            [&self.stdout, &self.stderr].map(|lines| lines.iter().map(|line| line + "\n").collect());
        CommandResult { code: self.child.wait().unwrap().code(), stdout, stderr }
    }

    pub fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal).unwrap();
    }

    /// Sends SIGKILL, unless the program has ended.
    pub fn kill(mut self) -> CommandResult {
        self.child.kill().unwrap();
        self.finish()
    }
}

impl Drop for RunningCommand {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn lines_of(stream: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || {
        BufReader::new(stream).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    lines
}
