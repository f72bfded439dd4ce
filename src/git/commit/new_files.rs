//! Takes a checkout's files from one commit to another, each file whole or not at all.
//!
//! Git removes a file and then writes the new one, so a full disk or a kill leaves it cut short. Here all
//! new files are first written into the git directory, and only then renamed into the checkout.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::fs::Access;

use super::listing::{ChangedFiles, create_index, printed_paths};
use super::{remove_folder_or_log, remove_or_log};
use crate::error::{AboutFile, Result};
use crate::git::Repository;
use crate::parallel::both;
use crate::temporary;

/// The new files, written and ready to be put in place. What is left of them is removed on drop.
pub struct NewFiles<'a> {
    checkout: &'a Repository,
    changed: &'a ChangedFiles,
    folder: PathBuf,
    /// This index has the old entries, and tells which files are still as they were.
    old_index: PathBuf,
}

impl<'a> NewFiles<'a> {
    /// Does all that takes room on the disk, and changes nothing in the checkout.
    pub fn write(checkout: &'a Repository, changed: &'a ChangedFiles, scratch: &Path) -> Result<Self> {
        let (old_index, new_index) = (scratch.join("index-probe"), scratch.join("index-new-files"));
        let files = Self { checkout, changed, folder: scratch.join("new-files"), old_index };
        // A kill may have left these.
        remove_folder_or_log(&files.folder);
        for index in [&files.old_index, &new_index] {
            remove_or_log(index);
            remove_or_log(&index.with_extension("lock"));
        }
        for folder in changed.paths.iter().filter_map(|path| path.parent()).collect::<HashSet<_>>() {
            let folder = checkout.root.join(folder);
            let existing = folder.ancestors().find(|folder| folder.is_dir()).unwrap_or(&folder);
            rustix::fs::access(existing, Access::WRITE_OK).map_err(io::Error::from).about(existing)?;
        }
        create_index(checkout, &files.old_index, &changed.paths, &changed.old)?;
        create_index(checkout, &new_index, &changed.paths, &changed.new)?;
        let git = checkout.git().index(&new_index).variable("GIT_ATTR_SOURCE", changed.new_commit.as_str());
        let git = git.args(["checkout-index", "--all", "--prefix"]).args([files.folder.join("")]);
        let (refreshed, written) = both(|| files.refresh(), || git.bytes());
        // If the files fill the disk, both fail, and theirs is the error that says why.
        written.and(refreshed)?;
        Ok(files)
    }

    /// Replaces or removes each file that is still as the old commit has it, and adds the missing ones. Any
    /// other file is new already or has been edited, and is left alone.
    pub fn put_in_place(self) -> Result<()> {
        let ChangedFiles { paths, old, new, .. } = self.changed;
        let differing = self.edited()?;
        let is_old = |path: &Path| old.contains_key(path) && !differing.contains(path);
        let (kept, gone): (Vec<&PathBuf>, _) = paths.iter().partition(|path| new.contains_key(*path));
        for path in gone {
            let file = self.checkout.root.join(path);
            if is_old(path) && !is_folder(&file) {
                fs::remove_file(&file).about(&file)?;
            }
            for folder in with_ancestors(path) {
                // This fails for anything but an empty folder, and anything else should stay.
                let _ = fs::remove_dir(self.checkout.root.join(folder));
            }
        }
        for path in kept {
            let file = self.checkout.root.join(path);
            if is_old(path) || self.is_unwritten(path) {
                move_whole(&self.folder.join(path), &file).about(&file)?;
            }
        }
        Ok(())
    }

    /// An empty file counts, since that is what a git that was killed while writing it leaves.
    fn is_unwritten(&self, path: &Path) -> bool {
        let is_behind_link =
            with_ancestors(path).skip(1).any(|folder| self.checkout.root.join(folder).is_symlink());
        !is_behind_link
            && match self.checkout.root.join(path).symlink_metadata() {
                Ok(found) => found.is_file() && found.len() == 0,
                Err(error) => error.kind() == ErrorKind::NotFound,
            }
    }

    fn edited(&self) -> Result<BTreeSet<PathBuf>> {
        let list = ["diff-files", "--name-only", "-z"];
        let differing = || printed_paths(self.checkout.git().index(&self.old_index).args(list));
        // Until the index is refreshed, a file that was only touched differs too.
        if self.changed.old.is_empty() || differing()?.is_empty() {
            return Ok(BTreeSet::new());
        }
        self.refresh().and_then(|()| differing())
    }

    fn refresh(&self) -> Result<()> {
        if !self.old_index.exists() {
            return Ok(());
        }
        self.checkout.git().index(&self.old_index).args(["update-index", "-q", "--refresh"]).bytes().map(drop)
    }
}

impl Drop for NewFiles<'_> {
    fn drop(&mut self) {
        remove_folder_or_log(&self.folder);
    }
}

/// Tells a folder from a link to one.
pub fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

fn move_whole(new: &Path, to: &Path) -> io::Result<()> {
    // A submodule is a folder, whose content is not this repository's to change.
    match (is_folder(new), is_folder(to)) {
        (true, true) => return Ok(()),
        (true, false) => {
            crate::files::unless_missing(fs::remove_file(to))?;
            return fs::create_dir_all(to);
        }
        (false, true) => fs::remove_dir(to)?,
        (false, false) => {}
    }
    let folder = to.parent().unwrap_or(to);
    fs::create_dir_all(folder)?;
    match fs::rename(new, to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {}
        renamed => return renamed,
    }
    let copy = temporary::write(folder, &[], temporary::PRIVATE)?;
    if new.is_symlink() {
        fs::remove_file(copy.path())?;
        symlink(new.read_link()?, copy.path())?;
    } else {
        io::copy(&mut File::open(new)?, &mut copy.as_file())?;
        copy.as_file().set_permissions(new.metadata()?.permissions())?;
    }
    Ok(copy.persist(to).map(drop)?)
}

/// Returns a relative path and each folder above it.
fn with_ancestors(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().filter(|path| !path.as_os_str().is_empty())
}
