//! Answers, after a run, how its sandbox showed a path.

use std::path::{Path, PathBuf};

use super::mounts::{Kind, Mount};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Writable,
    ReadOnly,
    /// The host's file is not there, and what the run writes in its place is thrown away.
    Hidden,
    /// The host's file is not there, and nothing can be written in its place.
    Sealed,
    /// The path is the image's or the kernel's, so the host's file says nothing about it.
    Foreign,
}

#[derive(Clone, Debug)]
pub struct SandboxView {
    pub(super) mounts: Vec<Mount>,
    /// Set if the mounts go over a read-only view of the host.
    pub(super) has_host: bool,
    /// The run started in this folder.
    pub folder: PathBuf,
    pub is_offline: bool,
}

impl SandboxView {
    /// `path` is absolute, and has no `..` in it.
    pub fn visibility(&self, path: &Path) -> Visibility {
        match self.mounts.iter().rfind(|mount| path.starts_with(&mount.at)).map(|mount| &mount.kind) {
            Some(Kind::Write(_)) => Visibility::Writable,
            Some(Kind::Read(_)) => Visibility::ReadOnly,
            // The engine makes the folders that lead to a mount.
            Some(Kind::Scratch) if self.mounts.iter().any(|mount| mount.at.starts_with(path)) => {
                Visibility::Writable
            }
            Some(Kind::Scratch) => Visibility::Hidden,
            Some(Kind::Sealed) => Visibility::Sealed,
            None if !self.has_host || ["/dev", "/proc", "/sys"].iter().any(|own| path.starts_with(own)) => {
                Visibility::Foreign
            }
            None => Visibility::ReadOnly,
        }
    }

    pub fn is_mount_point(&self, path: &Path) -> bool {
        self.mounts.iter().any(|mount| mount.at == path)
    }
}
