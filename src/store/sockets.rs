//! Finds room for Unix sockets, which some drives do not take: Windows drives under WSL, and shared folders.
//!
//! A socket is in its usual folder in the store if it can be. Otherwise that folder holds a note which names a
//! private temporary folder.

use std::fs;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use super::discard;
use super::unversioned::{read_json, write_json};
use crate::error::{AboutFile, Result};
use crate::platform;

const NOTE: &str = "elsewhere.json";
const PREFIX: &str = "helmroom-sockets-";
const PRIVATE: u32 = 0o700;

/// Creates the folder `usual`, and returns it or the folder that stands in for it.
pub fn create_folder(usual: &Path) -> Result<PathBuf> {
    fs::DirBuilder::new().mode(PRIVATE).create(usual).about(usual)?;
    let Err(refusal) = try_socket(usual) else { return Ok(usual.to_owned()) };
    // Every sandbox hides these places.
    let runtime = std::env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from);
    let places = runtime.into_iter().chain([std::env::temp_dir(), "/tmp".into()]);
    for place in places.filter(|place| place.is_absolute()) {
        let made = crate::temporary::private_folder(&place, PREFIX);
        match made.and_then(|folder| try_socket(folder.path()).map(|()| folder)) {
            Ok(folder) => return write_json(&usual.join(NOTE), &folder.path()).map(|()| folder.keep()),
            Err(error) => tracing::debug!("no socket can be made in {}: {error}", place.display()),
        }
    }
    Err(refusal).about(usual)
}

/// Returns the folder that [`create_folder`] returned.
pub fn folder(usual: &Path) -> PathBuf {
    stand_in(usual).unwrap_or_else(|| usual.to_owned())
}

pub fn remove_folder(usual: &Path) {
    if let Some(folder) = stand_in(usual) {
        discard(&folder);
    }
    discard(usual);
}

/// After a restart, someone else may have made a folder of the noted name.
fn stand_in(usual: &Path) -> Option<PathBuf> {
    let is_own = |found: fs::Metadata| found.is_dir() && found.uid() == rustix::process::geteuid().as_raw();
    read_json(&usual.join(NOTE)).filter(|folder: &PathBuf| {
        folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX))
            && folder.symlink_metadata().is_ok_and(is_own)
    })
}

fn try_socket(folder: &Path) -> std::io::Result<()> {
    let path = folder.join("trial");
    platform::at_socket(&path, |path| UnixListener::bind(path))?;
    fs::remove_file(path)
}
