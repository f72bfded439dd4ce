//! File operations for which a missing file is an ordinary answer, and any other error is a failure.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::logging::LogFailure;

/// Turns the error for a missing file into `None`.
pub fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        result => result.map(Some),
    }
}

/// Returns the paths in a folder. A missing folder has none, and an unreadable one is logged.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let listed = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    unless_missing(listed).or_log(&format!("list {}", folder.display())).flatten().unwrap_or_default()
}

/// Returns a file's text. A missing file has none, and an unreadable one is logged.
pub fn text_if_present(file: &Path) -> Option<String> {
    unless_missing(fs::read_to_string(file)).or_log(&format!("read {}", file.display())).flatten()
}

/// Returns whether the path leads to an executable file or to a script.
pub fn is_program(path: &Path) -> bool {
    let is_script =
        path.extension().is_some_and(|end| ["sh", "py", "js", "mjs"].iter().any(|one| end == *one));
    path.metadata()
        .is_ok_and(|found| found.is_file() && (is_script || found.permissions().mode() & 0o111 != 0))
}
