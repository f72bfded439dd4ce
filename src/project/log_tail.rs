//! The end of each agent's log or card.

use crate::logging::LogFailure;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use jiff::Timestamp;

use super::{Project, Snapshot};
use crate::board::{Board, RepoPath, Role, RoleName, RoleQuestion};
use crate::printable;

const TAIL_BYTES: u64 = 128 << 10;
/// Every reading of the board looks for questions in this much of each log.
const BYTES_WITH_QUESTIONS: u64 = 32 << 10;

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
        let tail = |role: &Role| {
            let file = role.log.clone()?;
            let (start, bytes) = self.end_of_log(&file, TAIL_BYTES)?;
            let lines = lines_of(start, &bytes);
            Some(LogTail {
                role: role.name.clone(),
                file,
                lines,
                written: self.log_written(snapshot, &role.name),
            })
        };
        snapshot.team.agents().filter_map(tail).collect()
    }

    pub fn role_questions(&self, board: &Board) -> Vec<RoleQuestion> {
        let mut questions = Vec::new();
        for Role { name, card, description, log, .. } in board.roles.iter().filter(|role| !role.name.is_pm())
        {
            if let Some(card) = card {
                questions.extend(RoleQuestion::all_in(description, name, &card.file, card.line));
            }
            if let Some(log) = log.as_ref().filter(|log| card.as_ref().is_none_or(|card| card.file != **log))
                && let Some((_, bytes)) = self.end_of_log(log, BYTES_WITH_QUESTIONS)
            {
                questions.extend(RoleQuestion::all_in(&String::from_utf8_lossy(&bytes), name, log, 1));
            }
        }
        questions
    }

    /// Returns the last whole lines within `length` bytes, and their offset. A role need not have a log.
    fn end_of_log(&self, log: &RepoPath, length: u64) -> Option<(u64, Vec<u8>)> {
        let path = self.checkout().real_path(log).ok().filter(|path| path.is_file())?;
        end_of(&path, length).or_log("read a role's log")
    }

    pub fn log_written(&self, snapshot: &Snapshot, name: &RoleName) -> Option<Timestamp> {
        // A role that has written no log has no such time.
        let log = self.checkout().real_path(snapshot.team.role(name)?.log.as_ref()?).ok()?;
        log.metadata().ok()?.modified().ok()?.try_into().ok()
    }
}

fn end_of(path: &Path, length: u64) -> io::Result<(u64, Vec<u8>)> {
    let mut file = File::open(path)?;
    let start = file.metadata()?.len().saturating_sub(length);
    file.seek(io::SeekFrom::Start(start))?;
    let mut bytes = Vec::new();
    file.take(length).read_to_end(&mut bytes)?;
    let second_line = bytes.iter().position(|&byte| byte == b'\n').map(|end| end + 1);
    let cut = second_line.filter(|second| start > 0 && *second < bytes.len()).unwrap_or(0);
    Ok((start + cut as u64, bytes.split_off(cut)))
}

fn lines_of(start: u64, bytes: &[u8]) -> Vec<TailLine> {
    let lines = bytes.split_inclusive(|&byte| byte == b'\n').scan(start, |next, line| {
        let offset = std::mem::replace(next, *next + line.len() as u64);
        Some(TailLine { offset, text: printable::output_line(String::from_utf8_lossy(line).trim_end()) })
    });
    lines.collect()
}
