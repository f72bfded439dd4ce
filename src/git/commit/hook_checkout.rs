//! A private copy of the checkout for hooks to run in, which holds the commit that is being made.
//!
//! The copy is kept in the git directory, so that each commit writes only the files that differ. While hooks
//! run, it stands beside the real checkout: tools refuse to work inside a git directory, and paths such as
//! `../tools` lead where they do from the real one.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::listing::printed_paths;
use super::{remove_folder_or_log, remove_or_log};
use crate::error::{AboutFile, Result};
use crate::git::Repository;
use crate::git::program::{Git, command_in};
use crate::logging::LogFailure;

/// An untracked file of more bytes than this is not copied.
const LARGEST_COPY: u64 = 1 << 20;
/// With more files than this neither tracked nor ignored, their folders are taken for installed ones.
const MOST_COPIES: usize = 2000;

pub struct HookCheckout<'a> {
    repository: &'a Repository,
    root: PathBuf,
    index: PathBuf,
    place: Place,
}

enum Place {
    /// The copy is beside the real checkout, and goes back to this folder afterwards.
    Beside { kept: PathBuf },
    /// The copy could not be moved there, so it is made anew and removed when this is dropped.
    Temporary { _folder: TempDir },
}

impl<'a> HookCheckout<'a> {
    pub fn of(repository: &'a Repository, tree: &str, scratch: &Path) -> Result<Self> {
        let (root, place) = take_place(repository, scratch).about(scratch)?;
        let checkout = Self { repository, root, index: scratch.join("hook-index"), place };
        // If a hook has damaged the index, the next commit starts without it.
        checkout.fill(tree).inspect_err(|_| remove_or_log(&checkout.index))?;
        Ok(checkout)
    }

    /// Returns a command for which git finds this copy and its index.
    pub fn command(&self, program: &str) -> Command {
        let mut command = command_in(program, &self.root);
        command.env("GIT_INDEX_FILE", &self.index).env("PWD", &self.root);
        // This setting names the real checkout. The variable is not set otherwise, since it misleads hooks
        // that run git in another repository.
        if self.repository.setting("core.worktree").is_some() {
            command.env("GIT_WORK_TREE", &self.root);
        }
        command
    }

    /// Returns the path of the same hook in this copy if it is there, since scripts find the project by their
    /// own path.
    pub fn path_of(&self, hook: &Path) -> PathBuf {
        let here = self.repository.relative(hook).map(|file| self.root.join(file.as_str()));
        let is_same = |here: &PathBuf| {
            rustix::fs::access(here, rustix::fs::Access::EXEC_OK).is_ok()
                && matches!((fs::read(here), fs::read(hook)), (Ok(one), Ok(other)) if one == other)
        };
        here.filter(is_same).unwrap_or_else(|| hook.to_owned())
    }

    fn fill(&self, tree: &str) -> Result<()> {
        let link = self.root.join(".git");
        // A kill may have left these.
        remove_or_log(&link);
        remove_or_log(&self.index.with_extension("lock"));
        symlink(&self.repository.git_dir, &link).about(&link)?;
        self.git().args(["clean", "-ffdxq"]).bytes()?;
        let read_tree = ["read-tree", "--reset", "-u", "--no-recurse-submodules", tree];
        self.git().variable("GIT_LFS_SKIP_SMUDGE", "1").args(read_tree).bytes()?;
        self.add_untracked()
    }

    /// Adds what hooks need and git does not track, such as `node_modules` and local settings.
    fn add_untracked(&self) -> Result<()> {
        let in_real = || self.repository.git().index(&self.index);
        let deleted = match self.repository.head() {
            Some(head) => {
                let list = ["diff-index", "--cached", "--name-only", "--diff-filter=D", "-z", head.as_str()];
                printed_paths(in_real().args(list))?
            }
            None => BTreeSet::new(),
        };
        let others = |more: &[&str]| printed_paths(in_real().args(["ls-files", "--others", "-z"]).args(more));
        // What is not ignored may be the PM's work, so a hook gets a copy of it and never a link.
        let own = Some(others(&["--exclude-standard"])?).filter(|own| own.len() <= MOST_COPIES);
        let installed = match own {
            Some(_) => others(&["--directory", "--ignored", "--exclude-standard"])?,
            None => others(&["--directory"])?,
        };
        for name in own.iter().flatten().chain(&installed) {
            let (real, here) = (self.repository.root.join(name), self.root.join(name));
            // A link among the folders above would lead out of the copy.
            let existing = here.ancestors().skip(1).find(|up| up.symlink_metadata().is_ok());
            let is_inside = existing.is_some_and(|up| up.canonicalize().is_ok_and(|found| found == up));
            let is_free = is_inside && here.symlink_metadata().is_err();
            if !is_free || deleted.iter().any(|file| file.starts_with(name)) {
                continue;
            }
            let is_small = real.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_COPY);
            if !is_small && !installed.contains(name) && !real.is_symlink() {
                continue;
            }
            let add = |()| if is_small { fs::copy(&real, &here).map(drop) } else { symlink(&real, &here) };
            let added = here.parent().map_or(Ok(()), fs::create_dir_all).and_then(add);
            added.or_log("give the hooks an untracked file");
        }
        Ok(())
    }

    fn git(&self) -> Git {
        let git = Git::new(&self.root).index(&self.index);
        git.variable("GIT_DIR", &self.repository.git_dir).variable("GIT_WORK_TREE", &self.root)
    }
}

impl Drop for HookCheckout<'_> {
    fn drop(&mut self) {
        if let Place::Beside { kept } = &self.place {
            // Links would lead from the git directory back into it, and copies may hold secrets.
            self.git().args(["clean", "-ffdxq"]).bytes().or_log("clean the hooks' checkout");
            remove_or_log(&self.root.join(".git"));
            if fs::rename(&self.root, kept).or_log("put the hooks' checkout away").is_none() {
                remove_folder_or_log(&self.root);
            }
        }
    }
}

fn take_place(repository: &Repository, scratch: &Path) -> io::Result<(PathBuf, Place)> {
    let mut name = OsString::from(".");
    name.extend(
        [repository.root.file_name(), Some(".helmroom-".as_ref()), scratch.file_name()].into_iter().flatten(),
    );
    let (beside, kept) = (repository.root.with_file_name(name), scratch.join("hook-checkout"));
    // A kill may have left the copy there.
    remove_folder_or_log(&beside);
    fs::create_dir_all(&kept)?;
    if fs::rename(&kept, &beside).is_ok() {
        return Ok((beside, Place::Beside { kept }));
    }
    let folder = tempfile::Builder::new().prefix("helmroom-hooks-").tempdir()?;
    Ok((folder.path().canonicalize()?, Place::Temporary { _folder: folder }))
}
