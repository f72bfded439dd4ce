//! The end of each agent's log or card.

use crate::logging::LogFailure;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use jiff::Timestamp;

use super::{Project, Snapshot};
use crate::board::{RepoPath, RoleName};
use crate::printable;

const TAIL_BYTES: u64 = 128 << 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogTail {
    pub role: RoleName,
    pub file: RepoPath,
    /// These lines are safe to print.
    pub lines: Vec<TailLine>,
    pub written: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TailLine {
    /// The line starts at this offset, which does not change as the file grows.
    pub offset: u64,
    pub text: String,
}

impl Project {
    pub fn log_tails(&self, snapshot: &Snapshot) -> Vec<LogTail> {
        let checkout = self.checkout();
        let tail = |role: &crate::board::Role| {
            let file = role.log.clone()?;
            let lines = checkout
                .real_path(&file)
                .ok()
                .filter(|path| path.is_file())
                .and_then(|path| tail(&path).or_log("read a role's log"))?;
            Some(LogTail {
                role: role.name.clone(),
                file,
                lines,
                written: self.log_written(snapshot, &role.name),
            })
        };
        snapshot.team.agents().filter_map(tail).collect()
    }

    pub fn log_written(&self, snapshot: &Snapshot, name: &RoleName) -> Option<Timestamp> {
        // A role that has written no log has no such time.
        let log = self.checkout().real_path(snapshot.team.role(name)?.log.as_ref()?).ok()?;
        log.metadata().ok()?.modified().ok()?.try_into().ok()
    }
}

fn tail(path: &Path) -> io::Result<Vec<TailLine>> {
    let mut file = File::open(path)?;
    let start = file.metadata()?.len().saturating_sub(TAIL_BYTES);
    file.seek(io::SeekFrom::Start(start))?;
    let mut bytes = Vec::new();
    file.take(TAIL_BYTES).read_to_end(&mut bytes)?;
    let lines = bytes.split_inclusive(|&byte| byte == b'\n').scan(start, |next, line| {
        let offset = std::mem::replace(next, *next + line.len() as u64);
        Some(TailLine { offset, text: printable::output_line(String::from_utf8_lossy(line).trim_end()) })
    });
    let mut lines: Vec<TailLine> = lines.collect();
    if start > 0 && lines.len() > 1 {
        lines.remove(0);
    }
    Ok(lines)
}
