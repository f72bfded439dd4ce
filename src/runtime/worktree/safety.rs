//! Makes it safe to run git, outside any sandbox, on files that an agent wrote.

use std::path::Path;
use std::time::Duration;

use crate::files::unless_missing;
use crate::git::Repository;
use crate::logging::LogFailure;

/// Hooks are turned off, since `core.hooksPath` often names a folder in the worktree.
pub const NO_HOOKS: &str = "core.hooksPath=/dev/null";

/// A git that is still working lets go of its lock within this time.
const LOCK_TIMEOUT: Duration = Duration::from_millis(500);

pub fn safety_arguments(repository: &Repository) -> Vec<String> {
    // A nested repository has its own configuration, which is the agent's.
    let fixed = [NO_HOOKS, "submodule.recurse=false", "diff.ignoreSubmodules=all", "maintenance.auto=false"];
    let programs = r"^(filter\..*\.(clean|smudge|process)|merge\..*\.driver)$";
    let configured = repository.configured(&["config", "-z", "--get-regexp", programs]);
    // Git gives no answer if no such program is configured.
    let configured = configured.unwrap_or_default();
    let moved = configured.split('\0').filter_map(|entry| {
        let (key, command) = entry.split_once('\n').filter(|(_, command)| !command.is_empty())?;
        Some(format!("{key}={}", from_main_checkout(command, &repository.root)))
    });
    fixed.map(str::to_owned).into_iter().chain(moved).flat_map(|setting| ["-c".to_owned(), setting]).collect()
}

/// Rewrites a filter or merge driver such as `./tools/tidy.sh` so that it runs the PM's copy of that script.
fn from_main_checkout(command: &str, root: &Path) -> String {
    let in_worktree = |command: String, file| command.replace(file, &format!("\"$OLDPWD\"/{file}"));
    let command = ["%O", "%A", "%B"].into_iter().fold(command.to_owned(), in_worktree);
    format!("cd {} || exit; {command}", quoted(&root.to_string_lossy()).replace('%', "%%"))
}

/// Quotes the text as one word for the shell.
pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Removes a lock that a killed git left behind. The caller checks that no run is left in the worktree.
pub fn remove_if_abandoned(lock: &Path) {
    let written = || lock.metadata().and_then(|lock| lock.modified()).ok();
    let Some(then) = written() else { return };
    std::thread::sleep(LOCK_TIMEOUT.saturating_sub(then.elapsed().unwrap_or_default()));
    if written() == Some(then) {
        unless_missing(std::fs::remove_file(lock)).or_log("remove an abandoned git lock");
    }
}
