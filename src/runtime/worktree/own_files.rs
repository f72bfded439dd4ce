//! Tells the files that `setup`, a check or `.worktreeinclude` made from those that anyone else did, by when they
//! were written.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use super::Worktree;
use crate::board::RepoPath;
use crate::error::{AboutFile, Result};
use crate::files;
use crate::logging::LogFailure;
use crate::rules::leftovers::is_build_cache;

/// Each line has the start and the end of one span in which only helmroom's own commands wrote in the worktree.
const SPANS_FILE: &str = "helmroom-writing";

/// Whatever is written in the worktree while this lives can be made again.
pub struct OwnWriting {
    file: File,
    start: i128,
}

impl Drop for OwnWriting {
    fn drop(&mut self) {
        stamp(&self.file)
            .and_then(|end| (&self.file).write_all(format!("{} {end}\n", self.start).as_bytes()))
            .or_log("record when a command wrote in a worktree");
    }
}

/// Returns the time by the clock of the file system, which lags behind the process's own.
fn stamp(mut file: &File) -> io::Result<i128> {
    file.write_all(b"\n")?;
    Ok(changed(&file.metadata()?))
}

fn changed(found: &Metadata) -> i128 {
    i128::from(found.ctime()) * 1_000_000_000 + i128::from(found.ctime_nsec())
}

fn nanoseconds(time: io::Result<SystemTime>) -> Option<i128> {
    i128::try_from(time.ok()?.duration_since(UNIX_EPOCH).ok()?.as_nanos()).ok()
}

struct Spans(Vec<(i128, i128)>);

impl Spans {
    fn have_made(&self, found: &Metadata) -> bool {
        let hold = |time: i128| self.0.iter().any(|(start, end)| (*start..=*end).contains(&time));
        let modified = nanoseconds(found.modified());
        // A package manager links files from its store, which are older than the worktree and outlast it.
        let is_linked = found.nlink() > 1 && self.0.first().is_some_and(|(start, _)| modified < Some(*start));
        // An unpacked file has its archive's time of modification. Not every file system keeps a time of birth.
        let is_last_writer = modified.is_some_and(hold) || hold(changed(found));
        is_linked || (is_last_writer && nanoseconds(found.created()).is_none_or(hold))
    }
}

impl Worktree {
    /// Without this record the files count as somebody's work, which only keeps the worktree.
    pub(in crate::runtime) fn own_writing(&self) -> Option<OwnWriting> {
        let file = File::options().append(true).create(true).open(self.git_dir.join(SPANS_FILE));
        let writing = file.and_then(|file| Ok(OwnWriting { start: stamp(&file)?, file }));
        writing.or_log("record when a command writes in a worktree")
    }

    /// Returns every uncommitted or ignored file that helmroom's own commands did not make.
    pub(super) fn files_of_others(&self) -> Result<Vec<RepoPath>> {
        let span = |line: &str| {
            let (start, end) = line.split_once(' ')?;
            // A line that a crash cut short names no span.
            Some((start.parse().ok()?, end.parse().ok()?))
        };
        let lines = files::text_if_present(&self.git_dir.join(SPANS_FILE)).unwrap_or_default();
        let spans = Spans(lines.lines().filter_map(span).collect());
        let untracked = self.git().args(["ls-files", "--others", "-z"]).bytes()?;
        let names = untracked.split(|byte| *byte == 0).filter(|name| !name.is_empty());
        let mut roots: Vec<PathBuf> = names.map(|name| self.path.join(OsStr::from_bytes(name))).collect();
        let submodules: Vec<PathBuf> =
            self.submodules()?.into_iter().map(|(path, _)| self.path.join(path.as_str())).collect();
        roots.extend(submodules.iter().filter(|folder| folder.exists()).cloned());
        let mut others: Vec<RepoPath> = self.own_changes()?.into_iter().map(|change| change.path).collect();
        for root in roots {
            // Merely looking at a submodule writes to its git directory, which is judged by its commits instead.
            let skips_git = submodules.contains(&root);
            let walk = walkdir::WalkDir::new(&root).follow_root_links(false).into_iter();
            for entry in walk.filter_entry(|entry| !(skips_git && entry.file_name() == ".git")) {
                let file = entry.map_err(io::Error::other).about(&root)?.into_path();
                let found = fs::symlink_metadata(&file).about(&file)?;
                let name = RepoPath::from(&*file.strip_prefix(&self.path).unwrap_or(&file).to_string_lossy());
                if !found.is_dir() && !spans.have_made(&found) && !is_build_cache(&name) {
                    others.push(name);
                }
            }
        }
        others.sort();
        others.dedup();
        Ok(others)
    }
}
