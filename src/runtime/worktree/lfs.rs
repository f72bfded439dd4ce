//! Carries the contents of Git LFS files out of a sandbox.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;

use super::safety::NO_HOOKS;
use crate::error::{AboutFile, Result};
use crate::git::{Repository, git_failed};

/// Git LFS keeps contents in this folder of a git directory.
pub const OBJECTS: &str = "lfs/objects";

pub fn objects_of(repository: &Repository) -> PathBuf {
    let storage = repository.setting("lfs.storage").unwrap_or_else(|| "lfs".to_owned());
    repository.common_dir.join(storage).join("objects")
}

/// Stores the contents that a private git directory has and the repository lacks. Git LFS names each by its
/// hash, so a file under a false name replaces nothing.
pub(super) fn copy_objects(repository: &Repository, private: &Path) -> Result<()> {
    // The folder is the agent's, and may be a link or hold links and pipes.
    let from = private.canonicalize().about(private)?.join(OBJECTS);
    if !from.canonicalize().is_ok_and(|real| real == from) {
        return Ok(());
    }
    let stored = objects_of(repository);
    for entry in walkdir::WalkDir::new(&from).min_depth(3).max_depth(3).into_iter().flatten() {
        let is_new = entry.path().strip_prefix(&from).is_ok_and(|name| !stored.join(name).exists());
        if !is_new || !entry.file_type().is_file() {
            continue;
        }
        let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
        let content =
            File::options().read(true).custom_flags(flags).open(entry.path()).about(entry.path())?;
        let mut store = repository.git().args(["-c", NO_HOOKS, "lfs", "clean"]).into_command();
        let output = store.stdin(content).output().about(Path::new("git"))?;
        if !output.status.success() {
            return Err(git_failed(&output.stderr));
        }
    }
    Ok(())
}
