//! Makes it safe to run git, outside any sandbox, on files that an agent wrote.

use std::path::Path;

use crate::git::{Repository, Setting};
use crate::printable::shell_word;

/// Hooks are turned off, since `core.hooksPath` often names a folder in the worktree.
pub const NO_HOOKS: &str = "core.hooksPath=/dev/null";

pub fn safety_arguments(repository: &Repository) -> Vec<String> {
    // A nested repository has its own configuration, which is the agent's.
    let fixed = [NO_HOOKS, "submodule.recurse=false", "diff.ignoreSubmodules=all", "maintenance.auto=false"];
    let settings = repository.settings();
    let programs = settings.iter().filter(|it| {
        it.is_below("filter", &["clean", "smudge", "process"]) || it.is_below("merge", &["driver"])
    });
    let moved = programs.filter_map(|Setting { key, value }| {
        let command = value.as_ref().filter(|command| !command.is_empty())?;
        Some(format!("{key}={}", from_main_checkout(command, &repository.root)))
    });
    fixed.map(str::to_owned).into_iter().chain(moved).flat_map(|setting| ["-c".to_owned(), setting]).collect()
}

/// Rewrites a filter or merge driver such as `./tools/tidy.sh` so that it runs the PM's copy of that script.
fn from_main_checkout(command: &str, root: &Path) -> String {
    let in_worktree = |command: String, file| command.replace(file, &format!("\"$OLDPWD\"/{file}"));
    let command = ["%O", "%A", "%B"].into_iter().fold(command.to_owned(), in_worktree);
    format!("cd {} || exit; {command}", shell_word(&root.to_string_lossy()).replace('%', "%%"))
}
