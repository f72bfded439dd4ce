//! Writes files whole and then renames them into place. Each is named after its writer's process, so that one
//! left by a kill can be told from one in use, and from anyone else's.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use tempfile::{NamedTempFile, TempDir};

use crate::files;
use crate::logging::LogFailure;
use crate::platform;

const PREFIX: &str = ".helmroom-";
pub const PRIVATE: u32 = 0o600;

/// Writes a temporary file in `folder`, and removes those that dead writers left there.
pub fn write(folder: &Path, bytes: &[u8], mode: u32) -> io::Result<NamedTempFile> {
    clear_abandoned(folder);
    let create = |path: &Path| File::options().write(true).create_new(true).mode(mode).open(path);
    let prefix = format!("{PREFIX}{}-", std::process::id());
    let new = tempfile::Builder::new().prefix(&prefix).make_in(folder, create)?;
    new.as_file().write_all(bytes)?;
    Ok(new)
}

/// Replaces a file whole or not at all. Only this user can read it.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    Ok(write(path.parent().unwrap_or(path), bytes, PRIVATE)?.persist(path).map(drop)?)
}

/// Removes the temporary files whose writers have died.
pub fn clear_abandoned(folder: &Path) {
    for path in files::entries(folder) {
        if writer_of(&path).is_some() && !has_live_writer(&path) {
            files::unless_missing(fs::remove_file(path)).or_log("remove an abandoned temporary file");
        }
    }
}

pub fn has_live_writer(path: &Path) -> bool {
    writer_of(path).is_some_and(platform::may_be_alive)
}

fn writer_of(path: &Path) -> Option<i32> {
    path.file_name()?.to_str()?.strip_prefix(PREFIX)?.split_once('-')?.0.parse().ok()
}

/// Makes a folder in `parent` that only this user can enter, and that is removed when the result is dropped.
pub fn private_folder(parent: &Path, prefix: &str) -> io::Result<TempDir> {
    tempfile::Builder::new().prefix(prefix).permissions(fs::Permissions::from_mode(0o700)).tempdir_in(parent)
}
