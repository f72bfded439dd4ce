//! Keeps files out of `git status`, whether or not the checkout's branch tracks them.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use git2::{IndexEntry, IndexEntryExtendedFlag, IndexTime};

use super::Deadline;
use super::index_lock::IndexLock;
use crate::board::RepoPath;
use crate::error::{AboutFile, Result};
use crate::files::unless_missing;
use crate::git::Repository;

const FIRST_LINE: &str = "# helmroom: these files are committed to the board's branch.\n";
const LAST_LINE: &str = "# helmroom: end of the board's files.\n";
const SKIPPED: u16 = IndexEntryExtendedFlag::SKIP_WORKTREE.bits();
/// Git compares a file by content unless it is older than the index, counting in whole seconds.
const TRUSTED_AGE: Duration = Duration::from_secs(2);

/// A file that the checkout's branch tracks, and whose changes are committed elsewhere.
pub struct HiddenFile {
    pub file: RepoPath,
    /// All of its text is committed, so git may overwrite or delete it.
    pub is_replaceable: bool,
}

impl Repository {
    /// Replaces helmroom's own lines in `info/exclude`.
    pub fn exclude(&self, patterns: &[String]) -> Result<()> {
        let (folder, file) = (self.common_dir.join("info"), self.common_dir.join("info/exclude"));
        let old = unless_missing(fs::read_to_string(&file)).about(&file)?.unwrap_or_default();
        let (before, rest) = old.split_once(FIRST_LINE).unwrap_or((&old, ""));
        let mut new = before.to_owned() + rest.split_once(LAST_LINE).map_or(rest, |(_, after)| after);
        if !patterns.is_empty() {
            let line_end = if new.is_empty() || new.ends_with('\n') { "" } else { "\n" };
            new = format!("{new}{line_end}{FIRST_LINE}{}\n{LAST_LINE}", patterns.join("\n"));
        }
        if new == old {
            return Ok(());
        }
        fs::create_dir_all(&folder)
            .and_then(|()| crate::temporary::replace(&file, new.as_bytes()))
            .about(&file)
    }

    /// Marks the files `skip-worktree`. That alone would make git refuse each pull or switch that changes
    /// them, so the index also gets the size and times of those that are replaceable.
    /// As for a [`super::Committer`], no other helmroom commit may be under way.
    pub fn hide_changes(&self, files: &[HiddenFile], scratch: &Path, deadline: &Deadline) -> Result<()> {
        let Some(head) = self.head().filter(|_| !files.is_empty()) else { return Ok(()) };
        self.check_unlocked()?;
        IndexLock::take(self, scratch, &head, deadline)?.update(|path| {
            let Ok(mut index) = git2::Index::open(path) else {
                let names: String = files.iter().map(|hidden| format!("{}\0", hidden.file)).collect();
                let mark = ["update-index", "--skip-worktree", "-z", "--stdin"];
                return self.git().index(path).args(mark).input(names).bytes().map(drop);
            };
            for HiddenFile { file, is_replaceable } in files {
                let Some(mut entry) = index.get_path(Path::new(file.as_str()), 0) else { continue };
                entry.flags_extended |= SKIPPED;
                if *is_replaceable {
                    unless_missing(take_as_unchanged(&mut entry, &self.path(file)))
                        .about(&self.path(file))?;
                }
                index.add(&entry)?;
            }
            Ok(index.write()?)
        })
    }

    /// Reverses [`Self::hide_changes`] for files that are as HEAD has them.
    pub fn show_changes<'a>(&self, files: impl Iterator<Item = &'a RepoPath>) -> Result<()> {
        let names: String = files.map(|file| format!("{file}\0")).collect();
        self.git()
            .args(["update-index", "--no-skip-worktree", "-z", "--stdin"])
            .input(names)
            .bytes()
            .map(drop)
    }
}

/// The index keeps only the low 32 bits of each number.
fn take_as_unchanged(entry: &mut IndexEntry, path: &Path) -> io::Result<()> {
    let (file, trusted) = (File::open(path)?, SystemTime::now() - TRUSTED_AGE);
    if file.metadata()?.modified()? > trusted {
        file.set_modified(trusted)?;
    }
    let found = file.metadata()?;
    entry.ctime = IndexTime::new(found.ctime() as i32, found.ctime_nsec() as u32);
    entry.mtime = IndexTime::new(found.mtime() as i32, found.mtime_nsec() as u32);
    (entry.dev, entry.ino, entry.file_size) = (found.dev() as u32, found.ino() as u32, found.len() as u32);
    (entry.uid, entry.gid) = (found.uid(), found.gid());
    Ok(())
}
