//! The entries of a task's files. A plain one confines the task, and one that starts with `+ ` only adds to
//! what its owner may write.

use super::paths::{is_in_git_directory, is_inside};
use crate::error::{Error, Result};
use crate::phrase::phrase;

/// The space keeps a name such as `+page.svelte` a plain path.
const ADDITION: &str = "+ ";

/// Returns the entry's path or glob.
pub fn path_of(entry: &str) -> &str {
    entry.strip_prefix(ADDITION).unwrap_or(entry)
}

/// Tells whether the task may change nothing beyond these entries.
pub fn confine(entries: &[String]) -> bool {
    entries.iter().any(|entry| !entry.starts_with(ADDITION))
}

pub fn has(entries: &[String], path: &str) -> bool {
    entries.iter().any(|entry| path_of(entry) == path)
}

/// Adds the paths, and takes nothing away from a task that was not confined.
pub fn add(entries: &mut Vec<String>, paths: &[String]) {
    let mark = if confine(entries) { "" } else { ADDITION };
    for path in paths {
        if !has(entries, path) {
            entries.push(format!("{mark}{path}"));
        }
    }
}

/// Refuses an entry that no task could change.
pub fn check(entries: &[String]) -> Result<()> {
    let Some(path) = entries.iter().map(|entry| path_of(entry.trim())).find(|path| !is_inside(path)) else {
        return Ok(());
    };
    let cause = if is_in_git_directory(path) {
        phrase!(
            "{path} is git's own, and no task can change it",
            "{path} 是 git 自己的文件，任何任务都不能修改"
        )
    } else {
        phrase!("{path} is outside the repository", "{path} 在仓库之外")
    };
    Err(Error::usage(cause)
        .hint(phrase!("Give each path from the repository's root.", "请写从仓库根目录起的路径。")))
}
