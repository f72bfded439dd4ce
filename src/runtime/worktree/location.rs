//! Chooses the folder in which worktrees are made.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::Access;

use crate::config::expand_path;
use crate::error::Result;
use crate::project::{Project, Snapshot};
use crate::store::StoreFile;
use crate::store::unversioned::{read_json, write_json};

/// Returns the folder in which helmroom makes worktrees. Unless it is configured, it is beside the repository,
/// or in the user's data folder where that cannot be written, as in a devcontainer.
pub fn folder(project: &Project, snapshot: &Snapshot) -> PathBuf {
    let folder = match &snapshot.config.worktrees {
        Some(written) => expand_path(written, &project.repository.root),
        None => {
            let remembered = read_json(&project.store.file(StoreFile::WorktreeFolder));
            let mut choices = remembered.into_iter().chain([beside(project)]).chain(fallback(project));
            choices.find(|folder| can_write(folder)).unwrap_or_else(|| beside(project))
        }
    };
    folder.canonicalize().unwrap_or(folder)
}

/// Records a folder that was fallen back on, so that it stays in use when permissions or variables change.
pub(super) fn remember(project: &Project, snapshot: &Snapshot) -> Result<()> {
    let (folder, beside) = (folder(project, snapshot), beside(project));
    if snapshot.config.worktrees.is_some() || folder == beside.canonicalize().unwrap_or(beside) {
        return Ok(());
    }
    write_json(&project.store.file(StoreFile::WorktreeFolder), &folder)
}

fn beside(project: &Project) -> PathBuf {
    project.repository.root.with_file_name(format!("{}.worktrees", project.name()))
}

fn fallback(project: &Project) -> Option<PathBuf> {
    let data = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let data = data.or_else(|| Some(std::env::home_dir()?.join(".local/share")))?;
    let root = project.repository.root.as_os_str().as_bytes();
    // Hashing bytes in memory does not fail.
    let hash = git2::Oid::hash_object(git2::ObjectType::Blob, root).ok()?.to_string();
    Some(data.join("helmroom/worktrees").join(format!("{}-{}", project.name(), &hash[..8])))
}

/// Tells whether the folder can be written, or else made.
fn can_write(folder: &Path) -> bool {
    folder.ancestors().find(|above| above.symlink_metadata().is_ok()).is_some_and(|nearest| {
        nearest.is_dir() && rustix::fs::access(nearest, Access::WRITE_OK | Access::EXEC_OK).is_ok()
    })
}
