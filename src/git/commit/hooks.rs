//! Runs the repository's hooks around helmroom's commits.
//!
//! Hook managers set uncommitted edits aside while they run, at any stage, and formatters rewrite files.
//! So hooks run in a [`HookCheckout`], and not among the files that people are working on.

use crate::error::Error;
use crate::phrase::Phrase;
use crate::phrase::phrase;
use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Deadline;
use super::hook_checkout::HookCheckout;
use crate::error::Result;
use crate::git::program::command_in;
use crate::git::{ObjectId, Repository};
use crate::logging::LogFailure;

const HOOKS: [&str; 5] =
    ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "reference-transaction"];

/// A hook's name and its arguments.
type HookCall<'a> = (&'a str, &'a [&'a OsStr]);

pub struct Hooks<'a> {
    repository: &'a Repository,
    folder: PathBuf,
    scratch: &'a Path,
    deadline: &'a Deadline,
}

impl<'a> Hooks<'a> {
    /// `scratch` is a folder in the git directory, which no other process may be using.
    pub fn new(repository: &'a Repository, scratch: &'a Path, deadline: &'a Deadline) -> Result<Self> {
        Ok(Self { repository, folder: repository.hooks_dir()?, scratch, deadline })
    }

    pub fn any_installed(&self) -> bool {
        HOOKS.iter().any(|name| self.is_installed(name))
    }

    pub fn before_commit(&self, tree: &str, message_file: &Path) -> Result<()> {
        let message = message_file.as_os_str();
        let prepare: HookCall = ("prepare-commit-msg", &[message, OsStr::new("message")]);
        self.run_on(tree, &[("pre-commit", &[]), prepare, ("commit-msg", &[message])]).map_err(|error| self.advise(error, phrase!(
            "In helmroom.yaml, `commit_prefix: \"chore: \"` gives subjects a type, and `commit_hooks: false` commits the board without hooks.",
            "在 helmroom.yaml 中，`commit_prefix: \"chore: \"` 可给提交标题加上类型，`commit_hooks: false` 可让任务板的提交不运行钩子。"
        )))
    }

    /// Runs the hooks that precede a merge commit or, if `is_merge` is false, a revert.
    pub fn before_merge(&self, tree: &str, message_file: &Path, is_merge: bool) -> Result<()> {
        let message = message_file.as_os_str();
        let source = OsStr::new(if is_merge { "merge" } else { "message" });
        let calls: [HookCall; 3] = [
            ("pre-merge-commit", &[]),
            ("prepare-commit-msg", &[message, source]),
            ("commit-msg", &[message]),
        ];
        self.run_on(tree, if is_merge { &calls } else { &calls[1..] }).map_err(|error| self.advise(error, phrase!(
            "In helmroom.yaml, `commit_prefix: \"chore: \"` gives subjects a type. `commit_hooks` does not apply to commits of code.",
            "在 helmroom.yaml 中，`commit_prefix: \"chore: \"` 可给提交标题加上类型。`commit_hooks` 不适用于代码的提交。"
        )))
    }

    /// As in git, a failure of this hook does not undo the commit.
    pub fn after_commit(&self, commit: &ObjectId) {
        self.run_on(commit.as_str(), &[("post-commit", &[])]).or_log("run the post-commit hook");
    }

    /// Runs the hook that follows a merge commit or, if `is_merge` is false, a revert. Its job is often to
    /// install what the new code needs, so it gets the real checkout unless that holds edits to set aside.
    pub fn after_merge(&self, is_merge: bool) -> Result<()> {
        let call: HookCall = if is_merge { ("post-merge", &[OsStr::new("0")]) } else { ("post-commit", &[]) };
        if !self.is_installed(call.0) {
            return Ok(());
        }
        if !self.repository.git().args(["status", "--porcelain", "-uno"]).bytes()?.is_empty() {
            return self.run_on("HEAD", &[call]);
        }
        self.run(command_in("sh", &self.repository.root), &self.folder.join(call.0), call)
    }

    fn is_installed(&self, name: &str) -> bool {
        self.folder.join(name).metadata().is_ok_and(|hook| hook.permissions().mode() & 0o111 != 0)
    }

    /// Runs the installed hooks in turn, in a checkout that has `tree` as its index and its files.
    /// Only a hook's refusal gets the advice. One that ran out of time has not said what it wants.
    fn advise(&self, error: Error, advice: Phrase) -> Error {
        if self.deadline.has_passed() { error } else { error.hint(advice) }
    }

    fn run_on(&self, tree: &str, calls: &[HookCall]) -> Result<()> {
        let installed: Vec<_> = calls.iter().filter(|(name, _)| self.is_installed(name)).collect();
        if installed.is_empty() {
            return Ok(());
        }
        let checkout = HookCheckout::of(self.repository, tree, self.scratch)?;
        for call in installed {
            self.run(checkout.command("sh"), &checkout.path_of(&self.folder.join(call.0)), *call)?;
        }
        Ok(())
    }

    /// The hook runs through the shell, as git runs one without a `#!` line.
    fn run(&self, mut shell: Command, hook: &Path, (name, arguments): HookCall) -> Result<()> {
        shell.args(["-c", r#""$0" "$@""#]).arg(hook).args(arguments);
        shell.env("GIT_EDITOR", ":").env("HELMROOM_COMMITTING", "1");
        self.deadline.run(&format!("{name} hook"), shell).map(drop)
    }
}
