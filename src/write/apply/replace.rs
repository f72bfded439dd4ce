//! Puts a patch into the checkout, each file whole or not at all.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::Access;
use tempfile::NamedTempFile;

use crate::board::{FilePatch, RepoPath, Tree};
use crate::error::{AboutFile, Error, Result};
use crate::phrase::phrase;
use crate::project::{Checkout, Project};
use crate::store::StoreFolder;
use crate::temporary;

#[derive(PartialEq)]
pub enum Replaced {
    All,
    /// A file is no longer what the patch was made from, so none was touched.
    Nothing,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ReadOnlyFiles {
    Refuse,
    /// A read-only file is replaced too, since nothing may hold up a stop.
    Replace,
}

struct Staged<'a> {
    patch: &'a FilePatch,
    from: Option<PathBuf>,
    to: Option<(PathBuf, NamedTempFile)>,
}

/// Writes a change that is no decision and gets no commit. Returns `false` if the file is not as the patch
/// expects.
pub fn put_file(project: &Project, file: FilePatch) -> Result<bool> {
    Ok(replace_files(project, &[file], ReadOnlyFiles::Refuse)? == Replaced::All)
}

pub fn replace_files(project: &Project, patch: &[FilePatch], read_only: ReadOnlyFiles) -> Result<Replaced> {
    let checkout = project.checkout();
    let changing = patch.iter().filter(|file| !file.changes_nothing());
    let staged: Vec<Staged> =
        changing.map(|file| stage(project, &checkout, file, read_only)).collect::<Result<_>>()?;
    if !patch.iter().all(|file| is_unapplied(&checkout, file)) {
        return Ok(Replaced::Nothing);
    }
    staged.into_iter().try_for_each(Staged::put_in_place)?;
    Ok(Replaced::All)
}

pub fn has_begun_replacing(project: &Project, patch: &[FilePatch]) -> bool {
    let checkout = project.checkout();
    let mut changing = patch.iter().filter(|file| !file.changes_nothing());
    changing.any(|file| is_applied(&checkout, file) || is_half_moved(&checkout, file))
}

/// Applies the rest of a patch, also to files that have been edited by hand since.
pub fn finish_replacing(project: &Project, patch: &[FilePatch]) -> Result<()> {
    let checkout = project.checkout();
    for file in patch.iter().filter(|file| !is_applied(&checkout, file)) {
        let mut rest = file.clone();
        if is_half_moved(&checkout, file) {
            rest.from = rest.to.clone();
        }
        let rebased = text(&checkout, &rest.from).and_then(|now| rest.rebased(now));
        replace_files(project, &[rebased.unwrap_or(rest)], ReadOnlyFiles::Refuse)?;
    }
    Ok(())
}

/// Removes the temporary files that a killed writer had prepared for this patch.
pub fn clear_new_texts(project: &Project, patch: &[FilePatch]) {
    let checkout = project.checkout();
    let files = patch.iter().filter_map(|file| checkout.real_path(file.to.as_ref()?).ok());
    for file in files {
        if let Some(folder) = file.parent() {
            temporary::clear_abandoned(folder);
        }
    }
    temporary::clear_abandoned(&project.store.subfolder(StoreFolder::NewTexts));
}

fn stage<'a>(
    project: &Project,
    checkout: &Checkout,
    patch: &'a FilePatch,
    read_only: ReadOnlyFiles,
) -> Result<Staged<'a>> {
    let from = patch.from.as_ref().map(|file| checkout.real_path(file)).transpose()?;
    let old = from.as_ref().and_then(|from| from.metadata().ok());
    if let Some(file) = patch.from.as_ref().filter(|_| read_only == ReadOnlyFiles::Refuse)
        && old.as_ref().is_some_and(|old| old.permissions().readonly())
    {
        return Err(Error::failed(phrase!("{file} is read-only", "{file} 是只读文件")).hint(phrase!(
            "Nothing was written. `chmod u+w` makes it writable.",
            "未写入任何内容。可用 `chmod u+w` 使其可写。"
        )));
    }
    // The folders are checked now, while no file of the patch has changed.
    let check_folder = |file: &Path| {
        let folder = file.parent().unwrap_or(file);
        fs::create_dir_all(folder)
            .and_then(|()| Ok(rustix::fs::access(folder, Access::WRITE_OK)?))
            .about(folder)
    };
    from.as_deref().map_or(Ok(()), check_folder)?;
    let Some(to) = &patch.to else { return Ok(Staged { patch, from, to: None }) };
    let to = checkout.real_path(to)?;
    let folder = to.parent().unwrap_or(&to);
    check_folder(&to)?;
    // The new text is staged outside the checkout if a rename can reach from there, so that a kill leaves
    // nothing in the checkout.
    let device = |path: &Path| path.metadata().ok().map(|found| found.dev());
    let scratch =
        project.store.create(StoreFolder::NewTexts).ok().filter(|scratch| device(scratch) == device(folder));
    // If the scratch folder fails, the text is written beside the file, and that reports any error.
    let text = patch.result();
    let new = scratch.and_then(|scratch| write_new(&scratch, &text, old.as_ref()).ok());
    let new = new.map_or_else(|| write_new(folder, &text, old.as_ref()), Ok).about(&to)?;
    Ok(Staged { patch, from, to: Some((to, new)) })
}

fn write_new(folder: &Path, text: &str, old: Option<&fs::Metadata>) -> io::Result<NamedTempFile> {
    let new = temporary::write(folder, text.as_bytes(), 0o666)?;
    if let Some(old) = old {
        new.as_file().set_permissions(old.permissions())?;
        // Only root may give a file away, and anyone else may as well own it.
        let _ = std::os::unix::fs::fchown(new.as_file(), Some(old.uid()), Some(old.gid()));
    }
    new.as_file().sync_data()?;
    Ok(new)
}

fn text(checkout: &Checkout, file: &Option<RepoPath>) -> Option<Arc<str>> {
    checkout.read(file.as_ref()?).ok().flatten()
}

fn is_applied(checkout: &Checkout, patch: &FilePatch) -> bool {
    let is_old_gone = patch.from == patch.to || text(checkout, &patch.from).is_none();
    is_old_gone && (patch.to.is_none() || text(checkout, &patch.to).is_some_and(|now| patch.is_in(&now)))
}

fn is_half_moved(checkout: &Checkout, patch: &FilePatch) -> bool {
    let has_left = patch.from.is_some() && text(checkout, &patch.from).is_none();
    has_left && text(checkout, &patch.to).is_some()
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
        // The file is moved first, so that the task is never present twice or missing.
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
