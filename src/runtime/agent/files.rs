//! Reads a program's own files, such as the session files that count tokens sooner than stdout does.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use serde_json::Value;

/// One poll reads at most this many bytes of a file, and passes over a longer line.
const READ_LIMIT: u64 = 8 << 20;
const ENTRY_LIMIT: usize = 20_000;

/// Follows a file of JSON lines as it grows.
pub(super) struct JsonLines {
    pub path: PathBuf,
    offset: u64,
}

impl JsonLines {
    pub fn from_start(path: PathBuf) -> Self {
        Self { path, offset: 0 }
    }

    /// Calls `take` with each whole line that is new and holds `marker`.
    pub fn read(&mut self, marker: &str, mut take: impl FnMut(Value)) {
        let Some(bytes) = read_bytes(&self.path, self.offset, READ_LIMIT) else { return };
        let whole = match bytes.iter().rposition(|byte| *byte == b'\n') {
            Some(end) => end + 1,
            None if bytes.len() as u64 == READ_LIMIT => bytes.len(),
            None => 0,
        };
        self.offset += whole as u64;
        for line in String::from_utf8_lossy(&bytes[..whole]).lines().filter(|line| line.contains(marker)) {
            // A line that is no JSON is the rest of an overlong one, or is not the program's.
            if let Ok(record) = serde_json::from_str(line) {
                take(record);
            }
        }
    }
}

/// Returns `None` for anything but a regular file that can be read.
pub(super) fn read_bytes(path: &Path, offset: u64, limit: u64) -> Option<Vec<u8>> {
    let read = || {
        // The agent can write there, so what was a file may be a pipe by now, and opening must not wait.
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let mut file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        file.seek(SeekFrom::Start(offset))?;
        let mut bytes = Vec::new();
        file.take(limit).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    unless_failed(read(), path)
}

/// Returns a folder's entries in the order of their names, and none for a folder that cannot be read.
pub(super) fn entries(folder: &Path) -> Vec<PathBuf> {
    let Some(entries) = unless_failed(fs::read_dir(folder), folder) else { return Vec::new() };
    let entries = entries.take(ENTRY_LIMIT).filter_map(|entry| unless_failed(entry, folder));
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// A missing file is usual. Other failures are logged at a low level, since each poll meets them again.
fn unless_failed<T>(result: io::Result<T>, path: &Path) -> Option<T> {
    if let Err(error) = &result
        && error.kind() != io::ErrorKind::NotFound
    {
        tracing::debug!("could not read {}: {error}", path.display());
    }
    result.ok()
}

pub(super) fn name_ends_with(path: &Path, end: &str) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().ends_with(end))
}
