//! Writes and reads indexes of a few files. git can then work on those files without listing all the others.

use std::collections::BTreeSet;
use std::path::Path;

use git2::{Index, IndexEntry, IndexTime, Oid};

use super::trees::{Entry, entry_at, file_mode};
use super::{Direct, id_of};
use crate::board::RepoPath;
use crate::git::ObjectId;

impl Direct {
    /// The index must not exist yet.
    pub fn write_index<'a>(file: &Path, entries: impl IntoIterator<Item = (&'a str, Entry)>) -> Option<()> {
        let mut index = Index::open(file).ok().filter(|index| index.is_empty())?;
        for (path, Entry { mode, id }) in entries {
            index.add(&entry_without_times(path, id, mode)).ok()?;
        }
        index.write().ok()
    }

    /// Returns the tree of `commit` without `gone`, and with `files` as `add` puts them into `index`. It gives
    /// no answer where a file and a folder change places, or for a submodule.
    pub fn tree_of_files(
        &self,
        commit: &ObjectId,
        [gone, files]: [&[&RepoPath]; 2],
        index: &Path,
        add: impl FnOnce() -> Option<()>,
    ) -> Option<ObjectId> {
        let (tree, mut update) = (self.tree(commit)?, git2::build::TreeUpdateBuilder::new());
        let paths: BTreeSet<&RepoPath> = gone.iter().chain(files).copied().collect();
        if paths.iter().any(|path| path.folders().any(|folder| paths.contains(&folder))) {
            return None;
        }
        // git takes the mode of a file, and how it treats line ends, from the entry that it replaces.
        let mut old = Vec::new();
        let kept: BTreeSet<&RepoPath> = files.iter().copied().collect();
        for path in paths {
            let Some(entry) = entry_at(&tree, path)? else { continue };
            file_mode(entry.mode)?;
            if kept.contains(path) {
                old.push((path.as_str(), entry));
            } else {
                update.remove(path.as_str());
            }
        }
        if !kept.is_empty() {
            Self::write_index(index, old)?;
            add()?;
            let added = Index::open(index).ok()?;
            for path in kept {
                let entry = added.get_path(Path::new(path.as_str()), 0)?;
                update.upsert(path.as_str(), entry.id, file_mode(entry.mode)?);
            }
        }
        update.create_updated(&self.git, &tree).ok().map(id_of)
    }
}

pub fn entry_without_times(path: &str, id: Oid, mode: u32) -> IndexEntry {
    let never = IndexTime::new(0, 0);
    IndexEntry {
        ctime: never,
        mtime: never,
        dev: 0,
        ino: 0,
        mode,
        uid: 0,
        gid: 0,
        file_size: 0,
        id,
        flags: 0,
        flags_extended: 0,
        path: path.into(),
    }
}
