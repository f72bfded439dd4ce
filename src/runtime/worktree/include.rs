//! Copies the ignored files that `.worktreeinclude` names, such as `.env`, from the main checkout.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;

use super::Worktree;
use crate::board::RepoPath;
use crate::error::{AboutFile, Result};
use crate::git::{FileLister, Objects};
use crate::history;
use crate::phrase::{Phrase, phrase};
use crate::project::{AcceptedSnapshot, Project};
use crate::rules::INCLUDE_FILE;

/// A larger file is not sent to another machine.
const LARGEST_SENT: u64 = 32 << 20;

impl Worktree {
    /// Adds what a checkout lacks: submodules and included files. Returns a note on each thing that was left out.
    pub fn add_missing_files(&self, project: &Project, snapshot: &AcceptedSnapshot) -> Result<Vec<Phrase>> {
        let Some(target) = history::target_of(project, snapshot)?.tip else { return Ok(Vec::new()) };
        let _writing = self.own_writing();
        let notes = self.check_out_submodules(&target)?;
        let (files, more) = self.files_to_include(project, snapshot)?;
        self.include(&files).map(|()| [notes, more].concat())
    }

    /// Returns the plain files of the main checkout that the PM has allowed, and a note on what was left out.
    pub fn files_to_include(
        &self,
        project: &Project,
        snapshot: &AcceptedSnapshot,
    ) -> Result<(Vec<RepoPath>, Vec<Phrase>)> {
        let Some(target) = history::target_of(project, snapshot)?.tip else { return Ok(Default::default()) };
        let mut notes = Vec::new();
        let on_target = Objects::open(&self.repository)?.file(&target, &INCLUDE_FILE.into(), u64::MAX);
        let on_target = on_target.and_then(|file| file.bytes).unwrap_or_default();
        let on_target = String::from_utf8_lossy(&on_target);
        let accepted = snapshot.accepted_include().unwrap_or_default();
        let mut files = self.matching(&on_target)?;
        if !on_target.trim_end().lines().eq(accepted.trim_end().lines()) {
            let allowed = self.matching(accepted)?;
            files.retain(|file| allowed.contains(file));
            notes.push(phrase!(
                "the {INCLUDE_FILE} on the target is not the one that you accepted, so only what both name is copied",
                "目标分支上的 {INCLUDE_FILE} 与你确认过的不同，因此只复制两者都列出的文件"
            ));
        }
        let root = self.repository.root.canonicalize().about(&self.repository.root)?;
        let is_plain = |path: PathBuf| path.is_file() && path.canonicalize().is_ok_and(|real| real == path);
        let mut files = self.ignored_among(files)?;
        files.retain(|file| is_plain(root.join(file.as_str())));
        Ok((files, notes))
    }

    /// Returns the permissions and the content of one of those files, for a mirror of this worktree. It is
    /// recorded here too, so that it is found if it comes back in a commit.
    pub fn read_for_inclusion(&self, file: &RepoPath) -> Result<(u32, Vec<u8>)> {
        self.record_included(&[file])?;
        let (path, mut bytes) = (self.repository.path(file), Vec::new());
        let (source, mode) = open_plain(&path).about(&path)?;
        if source.take(LARGEST_SENT + 1).read_to_end(&mut bytes).about(&path)? as u64 > LARGEST_SENT {
            return Err(ErrorKind::FileTooLarge).about(&path);
        }
        Ok((mode, bytes))
    }

    /// Gives a mirror a file that was read by [`Self::read_for_inclusion`], unless it has one of that name.
    pub fn include_bytes(&self, file: &RepoPath, mode: u32, bytes: &[u8]) -> Result<()> {
        let path = self.path.join(file.as_str());
        if path.symlink_metadata().is_ok() {
            return Ok(());
        }
        self.record_included(&[file])?;
        if self.make_folder(&file.parent())? { write_new(bytes, mode, &path).about(&path) } else { Ok(()) }
    }

    /// Returns the main checkout's untracked files that these patterns match.
    fn matching(&self, patterns: &str) -> Result<BTreeSet<RepoPath>> {
        if patterns.trim().is_empty() || self.repository.is_bare {
            return Ok(BTreeSet::new());
        }
        let mut list = tempfile::NamedTempFile::new_in(&self.git_dir).about(&self.git_dir)?;
        writeln!(list, "{patterns}").about(&self.git_dir)?;
        let listing =
            self.repository.git().args(["ls-files", "-z", "--others", "--ignored", "--exclude-from"]);
        let files = listing.args([list.path()]).names()?.into_iter();
        // A name that ends in a slash is a nested repository.
        Ok(files.filter(|file| !file.as_str().ends_with('/')).collect())
    }

    fn ignored_among(&self, files: BTreeSet<RepoPath>) -> Result<Vec<RepoPath>> {
        let main =
            FileLister { root: self.repository.root.clone(), git_dir: self.repository.git_dir.clone() };
        let mut files = Vec::from_iter(files);
        let ignored = main.ignored_among(&files)?;
        files.retain(|file| ignored.contains(file));
        Ok(files)
    }

    /// Copies the files that are not here yet, after recording them as nobody's work.
    fn include(&self, files: &[RepoPath]) -> Result<()> {
        let mut new: Vec<&RepoPath> = files.iter().collect();
        new.retain(|file| self.path.join(file.as_str()).symlink_metadata().is_err());
        if new.is_empty() {
            return Ok(());
        }
        self.record_included(&new)?;
        for file in new {
            if self.make_folder(&file.parent())? {
                let from = self.repository.path(file);
                let (source, mode) = open_plain(&from).about(&from)?;
                write_new(source, mode, &self.path.join(file.as_str())).about(&from)?;
            }
        }
        Ok(())
    }

    /// Makes a folder level by level. Returns `false` if a file or a link, which may lead anywhere, is in the way.
    pub(in crate::runtime) fn make_folder(&self, folder: &RepoPath) -> Result<bool> {
        let mut path = self.path.clone();
        for name in folder.as_str().split('/').filter(|name| !name.is_empty()) {
            path.push(name);
            match path.symlink_metadata() {
                Ok(found) if found.is_dir() && name != ".." => {}
                Ok(_) => return Ok(false),
                Err(_) => fs::create_dir(&path).about(&path)?,
            }
        }
        Ok(true)
    }
}

/// Opens a file that is no link, and returns its permissions too.
fn open_plain(path: &Path) -> io::Result<(File, u32)> {
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
    let file = File::options().read(true).custom_flags(flags).open(path)?;
    let mode = file.metadata()?.permissions().mode() & 0o777;
    Ok((file, mode))
}

/// Writes a file whole or not at all, and replaces nothing.
fn write_new(mut source: impl Read, mode: u32, to: &Path) -> io::Result<()> {
    let mut copy = match File::options().write(true).create_new(true).mode(mode).open(to) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(()),
        opened => opened?,
    };
    io::copy(&mut source, &mut copy).map(drop).or_else(|error| fs::remove_file(to).and(Err(error)))
}
