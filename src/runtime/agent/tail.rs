//! Reads a program's own files: its settings, and the session files that count tokens sooner than stdout.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use serde_json::{Map, Value};

/// In bytes, for one poll. A longer line is passed over.
const READ_LIMIT: u64 = 8 << 20;
const ENTRY_LIMIT: usize = 20_000;

pub(super) struct Tail {
    pub path: PathBuf,
    offset: u64,
}

impl Tail {
    pub fn from_start(path: PathBuf) -> Self {
        Self { path, offset: 0 }
    }

    /// Hands over each whole line that is new and holds `marker`.
    pub fn read(&mut self, marker: &str, mut take: impl FnMut(Value)) {
        let Some(bytes) = read(&self.path, self.offset, READ_LIMIT) else { return };
        let whole = match bytes.iter().rposition(|byte| *byte == b'\n') {
            Some(end) => end + 1,
            None if bytes.len() as u64 == READ_LIMIT => bytes.len(),
            None => 0,
        };
        self.offset += whole as u64;
        for line in String::from_utf8_lossy(&bytes[..whole]).lines().filter(|line| line.contains(marker)) {
            serde_json::from_str(line).into_iter().for_each(&mut take);
        }
    }
}

/// The agent can write there, so what was a file may be a pipe by now, and opening must not wait.
fn read(path: &Path, offset: u64, limit: u64) -> Option<Vec<u8>> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let mut file = File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?);
    file.metadata().ok().filter(fs::Metadata::is_file)?;
    file.seek(SeekFrom::Start(offset)).ok()?;
    let mut bytes = Vec::new();
    file.take(limit).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// A program's own settings, which it may not have.
pub(super) fn read_settings(path: &Path) -> String {
    String::from_utf8_lossy(&read(path, 0, 1 << 20).unwrap_or_default()).into_owned()
}

/// In the order of their names.
pub(super) fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().take(ENTRY_LIMIT);
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

pub(super) fn name_ends_with(path: &Path, end: &str) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().ends_with(end))
}

/// A JSON object that may have comments and trailing commas. Anything else is empty.
pub(super) fn parse_settings(text: &str) -> Map<String, Value> {
    jsonc_parser::parse_to_serde_value(text, &jsonc_parser::ParseOptions::default()).unwrap_or_default()
}
