//! Puts a patch into the checkout, each file whole or not at all.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::board::{FilePatch, RepoPath, Tree};
use crate::error::{AboutFile, Error, Result};
use crate::phrase::phrase;
use crate::project::Project;
use crate::project::checkout::Checkout;

#[derive(PartialEq)]
pub enum Replaced {
    All,
    /// A file is no longer what the patch was made from, so none was touched.
    Nothing,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    Careful,
    /// For a stop, which a read-only mark does not hold up.
    Urgent,
}

const SCRATCH: &str = "new-texts";

struct Staged<'a> {
    patch: &'a FilePatch,
    from: Option<PathBuf>,
    to: Option<(PathBuf, NamedTempFile)>,
}

impl Project {
    pub(super) fn replace(&self, patch: &[FilePatch], manner: Manner) -> Result<Replaced> {
        let checkout = self.checkout();
        let changing = patch.iter().filter(|file| !file.changes_nothing());
        let staged: Vec<Staged> =
            changing.map(|file| self.stage(&checkout, file, manner)).collect::<Result<_>>()?;
        if !patch.iter().all(|file| is_unapplied(&checkout, file)) {
            return Ok(Replaced::Nothing);
        }
        staged.into_iter().try_for_each(Staged::put_in_place)?;
        Ok(Replaced::All)
    }

    /// Whether any of the patch had been applied; if so, the rest now is.
    pub(super) fn finish_replacing(&self, patch: &[FilePatch]) -> Result<bool> {
        let checkout = self.checkout();
        let text =
            |file: &Option<RepoPath>| file.as_ref().and_then(|file| checkout.read(file).ok().flatten());
        let is_half_moved =
            |file: &FilePatch| text(&file.from).is_none() && text(&file.to).as_ref() == Some(&file.base);
        let is_applied =
            |file: &FilePatch| text(&file.to).map_or(text(&file.from).is_none(), |now| *now == file.result());
        if !patch.iter().any(|file| is_applied(file) || is_half_moved(file)) {
            return Ok(false);
        }
        for file in patch {
            let mut rest = file.clone();
            if is_half_moved(file) {
                rest.from = rest.to.clone();
            }
            self.replace(&[rest], Manner::Careful)?;
        }
        Ok(true)
    }

    pub(super) fn clear_scratch_files(&self) {
        for entry in self.store.folder().join(SCRATCH).read_dir().into_iter().flatten().flatten() {
            let _ = fs::remove_file(entry.path());
        }
    }

    fn stage<'a>(&self, checkout: &Checkout, patch: &'a FilePatch, manner: Manner) -> Result<Staged<'a>> {
        let from = patch.from.as_ref().map(|file| checkout.real_path(file)).transpose()?;
        let old = from.as_ref().and_then(|from| from.metadata().ok());
        if let Some(file) = patch.from.as_ref().filter(|_| manner == Manner::Careful)
            && old.as_ref().is_some_and(|old| old.permissions().readonly())
        {
            return Err(Error::failed(phrase!("{file} is read-only", "{file} 是只读文件")).hint(phrase!(
                "Nothing was written. `chmod u+w` makes it writable.",
                "未写入任何内容。可用 `chmod u+w` 使其可写。"
            )));
        }
        let Some(to) = &patch.to else { return Ok(Staged { patch, from, to: None }) };
        let to = checkout.real_path(to)?;
        let folder = to.parent().unwrap_or(&to);
        fs::create_dir_all(folder).about(folder)?;
        // Out of the checkout where a rename can still reach it, so that a kill leaves nothing there.
        let device = |path: &Path| path.metadata().ok().map(|found| found.dev());
        let scratch = self.store.subfolder(SCRATCH).ok().filter(|_| manner == Manner::Careful);
        let scratch = scratch.filter(|scratch| device(scratch) == device(folder));
        let new =
            write_new(scratch.as_deref().unwrap_or(folder), &patch.result(), old.as_ref()).about(&to)?;
        Ok(Staged { patch, from, to: Some((to, new)) })
    }
}

fn write_new(folder: &Path, text: &str, old: Option<&fs::Metadata>) -> io::Result<NamedTempFile> {
    let usual = fs::Permissions::from_mode(0o666);
    let mut new = tempfile::Builder::new().prefix(".helmroom-").permissions(usual).tempfile_in(folder)?;
    new.write_all(text.as_bytes())?;
    if let Some(old) = old {
        new.as_file().set_permissions(old.permissions())?;
        let _ = std::os::unix::fs::fchown(new.as_file(), Some(old.uid()), Some(old.gid()));
    }
    new.as_file().sync_data()?;
    Ok(new)
}

fn is_unapplied(checkout: &Checkout, patch: &FilePatch) -> bool {
    let is_free = |file: &RepoPath| patch.from.as_ref() == Some(file) || checkout.read(file) == Ok(None);
    patch.from.iter().all(|file| checkout.read(file) == Ok(Some(patch.base.clone())))
        && patch.to.iter().all(is_free)
}

impl Staged<'_> {
    fn put_in_place(self) -> Result<()> {
        let Some((to, new)) = self.to else {
            return self.from.iter().try_for_each(|from| fs::remove_file(from).about(from));
        };
        // Moving first means that no moment has the task twice, or not at all.
        if let Some(from) = self.from.filter(|from| *from != to) {
            fs::rename(&from, &to).about(&from)?;
        }
        let old = File::open(&to);
        new.persist(&to).about(&to)?;
        match old {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            old => old.and_then(|old| rescue_appended(old, self.patch.base.len(), &to)).about(&to),
        }
    }
}

/// Carries over what someone appended to the old file between our last look and the rename.
fn rescue_appended(mut old: File, known_length: usize, new: &Path) -> io::Result<()> {
    if old.metadata()?.len() > known_length as u64 {
        old.seek(io::SeekFrom::Start(known_length as u64))?;
        io::copy(&mut old, &mut File::options().append(true).open(new)?)?;
    }
    Ok(())
}
