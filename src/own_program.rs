//! Finds this program, for whoever starts it again. An upgrade may have replaced or deleted it meanwhile.

use std::io;
use std::path::PathBuf;

use rustix::fs::{Access, access};

use crate::platform;

/// Returns the path that this program was started from if a program is there now, and otherwise a path to the
/// running one, which lasts as long as this process.
pub fn path() -> io::Result<PathBuf> {
    let reported = std::env::current_exe()?;
    // Linux adds this ending once the file has been removed or replaced.
    let started_from = reported.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map(PathBuf::from);
    let mut candidates = [reported].into_iter().chain(started_from).chain(platform::running_program());
    candidates
        .find(|path| path.is_file() && access(path, Access::EXEC_OK).is_ok())
        .ok_or(io::ErrorKind::NotFound.into())
}
