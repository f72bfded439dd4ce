//! File operations for which a missing file is an ordinary answer, and any other error is a failure.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rustix::fs::Stat;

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

/// Returns the bytes used under `path`, following no link. What cannot be read is not counted.
pub fn disk_use(path: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(path).into_iter().flatten();
    entries.filter_map(|entry| entry.path().symlink_metadata().ok()).map(|found| found.blocks() * 512).sum()
}

/// Removes a folder if it is there, even one with read-only folders in it, such as Go's modules.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    if unless_missing(fs::remove_dir_all(path)).is_ok() {
        return Ok(());
    }
    // What cannot be listed is named by the error of the second removal.
    for entry in walkdir::WalkDir::new(path).into_iter().flatten().filter(|entry| entry.file_type().is_dir())
    {
        fs::set_permissions(entry.path(), fs::Permissions::from_mode(0o700))?;
    }
    fs::remove_dir_all(path)
}

/// Copies folders, plain files and links, and follows no link. A missing folder is copied as nothing.
pub fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    if !from.exists() {
        return Ok(());
    }
    for entry in walkdir::WalkDir::new(from) {
        let entry = entry?;
        let copy = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
        let kind = entry.file_type();
        if kind.is_dir() {
            fs::create_dir_all(copy)?;
        } else if kind.is_symlink() {
            std::os::unix::fs::symlink(fs::read_link(entry.path())?, copy)?;
        } else if kind.is_file() {
            fs::copy(entry.path(), &copy)?;
            fs::File::open(copy)?.set_modified(entry.path().metadata()?.modified()?)?;
        }
    }
    Ok(())
}

/// Formats bytes as `12 KiB`, `300 MiB` or `1.2 GiB`.
pub fn size(bytes: u64) -> String {
    match bytes {
        ..0x10_0000 => format!("{} KiB", bytes.div_ceil(1 << 10)),
        0x10_0000..0x4000_0000 => format!("{} MiB", bytes >> 20),
        _ => format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30)),
    }
}

/// Returns when the file or link was last written, renamed or replaced. No program can set this time back.
pub fn change_time(path: &Path) -> Option<Timestamp> {
    let found = path.symlink_metadata().ok()?;
    Timestamp::new(found.ctime(), found.ctime_nsec().try_into().ok()?).ok()
}

/// What the file system says of one version of a file. Every later write changes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp {
    identity: (u64, u64),
    length: u64,
    changed: Timestamp,
}

impl Stamp {
    /// Returns `None` for a file that has only just changed, since another write could still get the same time. A
    /// stamp speaks for what is read after it was taken.
    pub fn of(path: &Path) -> Option<Self> {
        let now = Timestamp::now();
        Self::from_status(&rustix::fs::stat(path).ok()?, now)
    }

    /// `now` is from before the status was asked for.
    pub fn from_status(found: &Stat, now: Timestamp) -> Option<Self> {
        let changed = Timestamp::new(found.st_ctime as _, found.st_ctime_nsec as _).ok()?;
        // Some file systems count in whole seconds, or in twos. The others follow the kernel's tick.
        let tick = if found.st_ctime_nsec == 0 { 3000 } else { 30 };
        let stamp =
            Self { identity: (found.st_dev as _, found.st_ino as _), length: found.st_size as _, changed };
        (now.duration_since(changed).as_millis() > tick).then_some(stamp)
    }
}
