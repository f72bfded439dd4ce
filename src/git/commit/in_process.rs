//! Commits with git2, which is quick but runs no hook or filter and signs nothing.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use git2::{AttrCheckFlags, FileMode, Oid};

use super::{Backend, Blob, Entries, Identity, unmerged_error};
use crate::board::RepoPath;
use crate::error::{AboutFile, Error, Result};
use crate::git::direct::entry_without_times;
use crate::git::program::git_failed;
use crate::git::{ObjectId, Repository};

pub struct InProcess {
    git: git2::Repository,
    identity: Identity,
    /// git2 unpacks a large folder again for each question about it. A commit's files never change.
    blobs: RefCell<HashMap<(ObjectId, RepoPath), Blob>>,
}

impl From<git2::Error> for Error {
    fn from(error: git2::Error) -> Self {
        git_failed(error.message().as_bytes()).caused_by(error)
    }
}

fn oid(id: &ObjectId) -> Result<Oid> {
    Ok(id.as_str().parse()?)
}

fn entry_in(tree: &git2::Tree, file: &RepoPath) -> Result<Option<git2::TreeEntry<'static>>> {
    match tree.get_path(Path::new(file.as_str())) {
        Err(error) if error.code() == git2::ErrorCode::NotFound => Ok(None),
        entry => Ok(Some(entry?)),
    }
}

impl InProcess {
    pub fn new(git: git2::Repository, identity: Identity) -> Self {
        Self { git, identity, blobs: RefCell::default() }
    }

    /// Returns `None` if git2 cannot read the repository or its index, or would skip a filter. The
    /// `git` program then commits instead.
    pub fn open(repository: &Repository, files: &[RepoPath]) -> Option<git2::Repository> {
        let git = git2::Repository::open(&repository.root).ok()?;
        git.index().ok()?;
        let is_filtered = |file: &RepoPath| {
            ["filter", "working-tree-encoding"].iter().any(|name| {
                !matches!(git.get_attr(Path::new(file.as_str()), name, AttrCheckFlags::default()), Ok(None))
            })
        };
        (!files.iter().any(is_filtered)).then_some(git)
    }
}

impl Backend for InProcess {
    fn head(&self) -> Option<ObjectId> {
        self.git.refname_to_id("HEAD").ok().map(|id| id.to_string().into())
    }

    fn blob_at(&self, commit: &ObjectId, file: &RepoPath) -> Result<Option<Blob>> {
        let key = (commit.clone(), file.clone());
        if let Some(known) = self.blobs.borrow().get(&key) {
            return Ok(Some(known.clone()));
        }
        let tree = self.git.find_commit(oid(commit)?)?.tree()?;
        let Some(entry) = entry_in(&tree, file)? else { return Ok(None) };
        let blob = Blob { id: entry.id().to_string().into(), mode: entry.filemode().cast_unsigned() };
        self.blobs.borrow_mut().insert(key, blob.clone());
        Ok(Some(blob))
    }

    fn write_blob(&self, file: &RepoPath, text: &str) -> Result<ObjectId> {
        // With nothing to convert, writing directly avoids a temporary file that git would never
        // clear after a kill.
        if !text.contains('\r') && !text.contains("$Id") {
            return Ok(self.git.blob(text.as_bytes())?.to_string().into());
        }
        let path = Path::new(file.as_str());
        let mut writer = self.git.blob_writer(Some(path))?;
        writer.write_all(text.as_bytes()).about(path)?;
        Ok(writer.commit()?.to_string().into())
    }

    fn write_commit(&self, parent: Option<&ObjectId>, entries: &Entries, message: &str) -> Result<ObjectId> {
        let base = match parent {
            Some(parent) => self.git.find_commit(oid(parent)?)?.tree()?,
            None => self.git.find_tree(self.git.treebuilder(None)?.write()?)?,
        };
        let mut update = git2::build::TreeUpdateBuilder::new();
        for (file, blob) in entries {
            match blob {
                Some(blob) => {
                    let mode = if blob.mode & 0o100 == 0 { FileMode::Blob } else { FileMode::BlobExecutable };
                    update.upsert(file.as_str(), oid(&blob.id)?, mode);
                }
                None if entry_in(&base, file)?.is_some() => {
                    update.remove(file.as_str());
                }
                None => {}
            }
        }
        let tree = update.create_updated(&self.git, &base)?;
        let parent = parent.map(|parent| format!("parent {parent}\n")).unwrap_or_default();
        let Identity { author, committer } = &self.identity;
        let commit = format!("tree {tree}\n{parent}author {author}\ncommitter {committer}\n\n{message}");
        Ok(self.git.odb()?.write(git2::ObjectType::Commit, commit.as_bytes())?.to_string().into())
    }

    fn stage(&self, index: &Path, entries: &Entries) -> Result<()> {
        let mut index = git2::Index::open(index)?;
        if index.has_conflicts() {
            return Err(unmerged_error());
        }
        self.git.set_index(&mut index)?;
        for (file, blob) in entries {
            let path = Path::new(file.as_str());
            let Some(blob) = blob else {
                index.remove_path(path)?;
                continue;
            };
            // Adding from disk records the file's times, which saves git a rehash. But the file may
            // have changed since the text that is being committed was read.
            let id = oid(&blob.id)?;
            if index.add_path(path).is_err() || index.get_path(path, 0).is_none_or(|entry| entry.id != id) {
                index.add(&entry_without_times(file.as_str(), id, blob.mode))?;
            }
        }
        Ok(index.write()?)
    }

    fn move_head(&self, from: Option<&ObjectId>, to: &ObjectId, subject: &str) -> Result<()> {
        let head = self.git.find_reference("HEAD")?;
        let name = head.symbolic_target()?.unwrap_or("HEAD");
        match from {
            Some(from) => self.git.reference_matching(name, oid(to)?, true, oid(from)?, subject)?,
            None => self.git.reference(name, oid(to)?, false, subject)?,
        };
        Ok(())
    }
}
