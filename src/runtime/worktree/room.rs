//! Says how much room the disks have left, and how much a new worktree takes.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::{Worktree, escaped, folder};
use crate::board::Task;
use crate::error::Result;
use crate::files::size;
use crate::git::Repository;
use crate::logging::LogFailure;
use crate::phrase::{Phrase, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::running::{Notice, RunFact};
use crate::store::{self, Store, StoreFile};
use crate::write;

const NOTICE: &str = "disk";
/// A disk is low with less than this left, or less than a tenth of a small one.
const LOW: u64 = 2 << 30;

struct Disk {
    free: u64,
    total: u64,
}

impl Disk {
    /// Returns the disk that holds the path, or would. Some file systems report no size.
    fn of(path: &Path) -> Option<Self> {
        let existing = path.ancestors().find(|above| above.exists())?;
        let found = rustix::fs::statvfs(existing).map_err(std::io::Error::from).or_log("measure a disk")?;
        let bytes = |blocks: u64| blocks.saturating_mul(found.f_frsize);
        (found.f_blocks > 0).then(|| Self { free: bytes(found.f_bavail), total: bytes(found.f_blocks) })
    }

    fn reserve(&self) -> u64 {
        LOW.min(self.total / 10)
    }
}

/// Returns the bytes that the last new worktree took once it was set up, if that is known.
fn last_size(repository: &Repository) -> Option<u64> {
    store::load_if_there(&Store::of(repository).file(StoreFile::WorktreeSize))
}

/// Returns the bytes of the tracked files in the main checkout's last commit.
fn checkout_size(repository: &Repository) -> u64 {
    // A repository without a commit gives no answer, and takes no room.
    let listing = repository.git().args(["ls-tree", "-r", "-l", "HEAD"]).answer().unwrap_or_default();
    listing.lines().filter_map(|line| line.split_whitespace().nth(3)?.parse::<u64>().ok()).sum()
}

impl Worktree {
    /// Records what this worktree takes, without the files that it shares with a package manager's store.
    pub(in crate::runtime) fn record_size(&self) -> Result<()> {
        // What cannot be read is not counted, which only makes the estimate lower.
        let entries = walkdir::WalkDir::new(&self.path).into_iter().flatten();
        let found = entries.filter_map(|entry| entry.path().symlink_metadata().ok());
        let bytes: u64 = found.filter(|it| it.nlink() == 1).map(|it| it.blocks() * 512).sum();
        store::save(&Store::of(&self.repository).file(StoreFile::WorktreeSize), &bytes)
    }
}

/// Says why the task cannot have the worktree that it lacks, beside `growing` others that are being set up.
pub fn lack_for(project: &Project, snapshot: &Snapshot, task: &Task, growing: usize) -> Option<Phrase> {
    let (repository, folder) = (&project.repository, folder(project, snapshot));
    if folder.join(escaped(task.id.as_str())).exists() {
        return None;
    }
    let free = Disk::of(&folder)?.free;
    let measured = last_size(repository).filter(|_| snapshot.config.setup.is_some());
    // Listing a large repository takes a while, which a disk with room to spare is not worth.
    let needed = measured.or_else(|| (free < LOW).then(|| checkout_size(repository)))?;
    (free < needed.saturating_mul(growing as u64 + 1)).then(|| {
        let needed = size(needed);
        phrase!(
            "the disk has no room for another worktree of {needed}",
            "磁盘已容不下另一个 {needed} 的工作树"
        )
    })
}

/// Gives one notice when a disk is nearly full, and takes it away once there is room. Returns whether one is.
pub fn warn_if_low(project: &Project, snapshot: &Snapshot) -> Result<bool> {
    let (repository, marker) = (&project.repository, project.store.file(StoreFile::DiskWarning));
    let has_notice = snapshot.ledger_state.running.notice(NOTICE).is_some();
    let has_warned = has_notice || marker.exists();
    let worktree = last_size(repository).unwrap_or_default();
    let places = [(folder(project, snapshot), worktree), (repository.common_dir.clone(), 0)];
    let low = places.iter().find_map(|(path, needed)| {
        let disk = Disk::of(path)?;
        let limit = disk.reserve().max(*needed);
        // The margin keeps a disk at the limit from being announced again and again.
        let limit = if has_warned { limit.saturating_add(disk.reserve() / 4) } else { limit };
        (disk.free < limit).then(|| (path.display(), size(disk.free)))
    });
    let Some((path, free)) = low else {
        store::discard(&marker);
        return write::withdraw_notice(project, snapshot, NOTICE).map(|()| false);
    };
    if !has_warned {
        let text = phrase!(
            "The disk is nearly full: {free} is left for {path}. `helmroom clean --dry-run` shows what can be freed",
            "磁盘快满了：{path} 只剩 {free}。`helmroom clean --dry-run` 可查看能释放多少"
        );
        write::observe(project, snapshot, RunFact::Notice(Notice::new(NOTICE, text)))?;
        store::save(&marker, &())?;
    }
    Ok(true)
}
