//! Lists and sets the entries of trees and indexes. Paths stay bytes, since a file's name need not be UTF-8.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::git::direct::{Direct, Entry};
use crate::git::{Git, ObjectId, Repository};

/// Maps each file of a tree or an index to its mode and blob.
pub type Listing = HashMap<PathBuf, String>;

/// The files in which two commits differ.
pub struct ChangedFiles {
    pub paths: Vec<PathBuf>,
    /// The listings need not hold any other file.
    pub old: Listing,
    pub new: Listing,
    pub new_commit: ObjectId,
}

impl ChangedFiles {
    pub fn between(repository: &Repository, from: &ObjectId, to: &ObjectId) -> Result<Self> {
        let [old, new] = match repository.direct().and_then(|direct| direct.differences(from, to)) {
            Some(found) => [0, 1].map(|side| {
                let entries = found.iter().filter_map(|(path, sides)| Some((path, sides[side]?)));
                entries
                    .map(|(path, entry)| (path.into(), format!("{:06o} {}", entry.mode, entry.id)))
                    .collect()
            }),
            None => [tree_listing(repository, from.as_str())?, tree_listing(repository, to.as_str())?],
        };
        let paths: BTreeSet<&PathBuf> =
            old.keys().chain(new.keys()).filter(|path| old.get(*path) != new.get(*path)).collect();
        Ok(Self { paths: paths.into_iter().cloned().collect(), old, new, new_commit: to.clone() })
    }
}

pub fn tree_listing(repository: &Repository, commit: &str) -> Result<Listing> {
    listing(repository.git().args(["ls-tree", "-r", "-z", commit]))
}

pub fn index_listing(repository: &Repository) -> Result<Listing> {
    listing(repository.git().args(["ls-files", "--stage", "-z"]))
}

fn listing(git: Git) -> Result<Listing> {
    let entry = |line: &[u8]| {
        let tab = line.iter().position(|&byte| byte == b'\t')?;
        let mut words = str::from_utf8(&line[..tab]).ok()?.split(' ');
        let (mode, blob) = (words.next()?, words.max_by_key(|word| word.len())?);
        Some((OsStr::from_bytes(&line[tab + 1..]).into(), format!("{mode} {blob}")))
    };
    Ok(git.bytes()?.split(|&byte| byte == 0).filter_map(entry).collect())
}

/// Returns the paths that a command prints with `-z`.
pub fn printed_paths(git: Git) -> Result<BTreeSet<PathBuf>> {
    let printed = git.bytes()?;
    let names = printed.split(|&byte| byte == 0).filter(|name| !name.is_empty());
    Ok(names.map(|name| Path::new(OsStr::from_bytes(name)).components().collect()).collect())
}

/// Works as [`set_entries`] does, for an index that does not exist yet.
pub fn create_index(repository: &Repository, index: &Path, paths: &[PathBuf], tree: &Listing) -> Result<()> {
    let entry = |(path, listed): (&'_ PathBuf, &String)| {
        let (mode, id) = listed.split_once(' ').filter(|(_, id)| id.len() == 40)?;
        Some((
            path.to_str()?.to_owned(),
            Entry { mode: u32::from_str_radix(mode, 8).ok()?, id: id.parse().ok()? },
        ))
    };
    let entries: Option<Vec<_>> =
        paths.iter().filter_map(|path| tree.get_key_value(path)).map(entry).collect();
    let written = entries.filter(|entries| !entries.is_empty()).and_then(|entries| {
        Direct::write_index(index, entries.iter().map(|(path, entry)| (path.as_str(), *entry)))
    });
    written.map_or_else(|| set_entries(repository, index, paths, tree), Ok)
}

/// Makes `index` have each of `paths` as `tree` has it.
pub fn set_entries(repository: &Repository, index: &Path, paths: &[PathBuf], tree: &Listing) -> Result<()> {
    let (mut gone, mut kept) = (Vec::new(), Vec::new());
    for path in paths {
        let name = path.as_os_str().as_bytes();
        match tree.get(path) {
            Some(entry) => kept.extend([entry.as_bytes(), b"\t", name, b"\0"].concat()),
            None => gone.extend([name, b"\0"].concat()),
        }
    }
    let update = || repository.git().index(index).args(["update-index", "-z"]);
    if !gone.is_empty() && index.exists() {
        update().args(["--force-remove", "--stdin"]).input(gone).bytes()?;
    }
    if !kept.is_empty() {
        update().args(["--index-info"]).input(kept).bytes()?;
    }
    Ok(())
}
