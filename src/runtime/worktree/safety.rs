//! Running git, outside any sandbox, on files that an agent wrote.

use std::path::Path;
use std::time::Duration;

use crate::git::Repository;

/// `core.hooksPath` often names a folder in the worktree.
pub const NO_HOOKS: &str = "core.hooksPath=/dev/null";

/// A git that still works would have let go of its lock by then.
const LOCK_TIMEOUT: Duration = Duration::from_millis(500);

pub fn precautions(repository: &Repository) -> Vec<String> {
    // A nested repository has its own configuration, which is the agent's.
    let fixed = [NO_HOOKS, "submodule.recurse=false", "diff.ignoreSubmodules=all", "maintenance.auto=false"];
    let programs = r"^(filter\..*\.(clean|smudge|process)|merge\..*\.driver)$";
    let configured = repository.git().args(["config", "-z", "--get-regexp", programs]).answer();
    let configured = configured.unwrap_or_default();
    let moved = configured.split('\0').filter_map(|entry| {
        let (key, command) = entry.split_once('\n').filter(|(_, command)| !command.is_empty())?;
        Some(format!("{key}={}", from_main_checkout(command, &repository.root)))
    });
    fixed.map(str::to_owned).into_iter().chain(moved).flat_map(|setting| ["-c".to_owned(), setting]).collect()
}

/// A filter or a merge driver such as `./tools/tidy.sh` then means the PM's copy of that script.
fn from_main_checkout(command: &str, root: &Path) -> String {
    let in_worktree = |command: String, file| command.replace(file, &format!("\"$OLDPWD\"/{file}"));
    let command = ["%O", "%A", "%B"].into_iter().fold(command.to_owned(), in_worktree);
    format!("cd {} || exit; {command}", quoted(&root.to_string_lossy()).replace('%', "%%"))
}

/// As one word for the shell.
pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// For the locks of a worktree in which no run is left: a git that was killed leaves them behind.
pub fn remove_if_abandoned(lock: &Path) {
    let written = || lock.metadata().and_then(|lock| lock.modified()).ok();
    let Some(then) = written() else { return };
    std::thread::sleep(LOCK_TIMEOUT.saturating_sub(then.elapsed().unwrap_or_default()));
    if written() == Some(then) {
        let _ = std::fs::remove_file(lock);
    }
}
