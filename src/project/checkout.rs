//! The files of the checkout, or of a commit, as a board is read from them.

use crate::error::AboutFile;
use crate::logging::LogFailure;
use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::OwnedFd;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, RwLock};

use jiff::Timestamp;
use rustix::fs::{AtFlags, Mode, OFlags};

use crate::board::{ReadError, RepoPath, Tree, TreeEntry};
use crate::files::Stamp;
use crate::git::{ObjectId, Objects, Repository};

const FILE_LIMIT: u64 = 32 << 20;

pub struct Checkout {
    root: PathBuf,
    real_folders: RwLock<HashMap<RepoPath, PathBuf>>,
    /// The system finds a file in an open folder without walking its whole path.
    open_folders: RwLock<Vec<(RepoPath, Arc<OwnedFd>)>>,
    most_open_folders: usize,
}

impl Checkout {
    pub fn new(repository: &Repository) -> Self {
        Self::at(repository.root.clone())
    }

    pub fn at(root: PathBuf) -> Self {
        Self { root, real_folders: RwLock::default(), open_folders: RwLock::default(), most_open_folders: 0 }
    }

    /// Keeps folders open, and so goes on seeing one that is replaced meanwhile.
    pub(super) fn for_one_reading(self) -> Self {
        Self { most_open_folders: 16, ..self }
    }

    /// Returns the folder that holds the file, and the file's name, unless either is out of bounds.
    fn in_folder<'a>(&self, file: &'a RepoPath) -> Option<(Arc<OwnedFd>, &'a str)> {
        let (folder, name) = file.as_str().rsplit_once('/').unwrap_or(("", file.as_str()));
        if file.as_str().starts_with('/') || name == ".." || name.eq_ignore_ascii_case(".git") {
            return None;
        }
        if let Some((_, open)) = self.open_folders.read().ok()?.iter().find(|(it, _)| it.as_str() == folder) {
            return Some((open.clone(), name));
        }
        let (folder, flags) = (RepoPath::from(folder), OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC);
        let path = self.confined(&folder, self.real_folder(&folder)).ok()?;
        let open = Arc::new(rustix::fs::open(path, flags, Mode::empty()).ok()?);
        let mut kept = self.open_folders.write().ok()?;
        kept.insert(0, (folder, open.clone()));
        kept.truncate(self.most_open_folders);
        Some((open, name))
    }

    /// Returns where a file is, or would be, once links are followed. A path outside the checkout or in its
    /// git directory is refused.
    pub fn real_path(&self, file: &RepoPath) -> Result<PathBuf, ReadError> {
        let path = self.real_folder(&file.parent()).join(file.file_name());
        let path = if path.is_symlink() { follow(path) } else { path };
        self.confined(file, path)
    }

    fn confined(&self, file: &RepoPath, path: PathBuf) -> Result<PathBuf, ReadError> {
        let is_plain =
            |part: Component| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
        let is_inside = path.strip_prefix(&self.root).is_ok_and(|inner| inner.components().all(is_plain));
        if is_inside && !file.as_str().starts_with('/') {
            Ok(path)
        } else {
            Err(ReadError::OutsideRepository { file: file.clone() })
        }
    }

    /// Returns the name under which git knows a file that may be reached through a link.
    pub fn real_name(&self, file: &RepoPath) -> RepoPath {
        let path = self.real_path(file).ok();
        let inner =
            path.as_deref().and_then(|path| path.strip_prefix(&self.root).ok()).and_then(Path::to_str);
        inner.map_or_else(|| file.clone(), RepoPath::from)
    }

    /// `now` is no later than this call.
    pub(super) fn stamp(&self, file: &RepoPath, now: Timestamp) -> Option<Stamp> {
        let (folder, name) = self.in_folder(file)?;
        Stamp::from_status(&rustix::fs::statat(folder, name, AtFlags::empty()).ok()?, now)
    }

    /// Reads a regular file with the fewest system calls. Returns `None` for any other file, or on any error.
    fn read_plain(&self, file: &RepoPath) -> Option<Vec<u8>> {
        let (folder, name) = self.in_folder(file)?;
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let mut opened = File::from(rustix::fs::openat(folder, name, flags, Mode::empty()).ok()?);
        let length =
            opened.metadata().ok().filter(|found| found.is_file() && found.len() <= FILE_LIMIT)?.len();
        // The spare byte shows a file that has grown.
        let mut bytes = vec![0; length as usize + 1];
        let count = opened.read(&mut bytes).ok().filter(|count| *count as u64 == length)?;
        bytes.truncate(count);
        Some(bytes)
    }

    fn real_folder(&self, folder: &RepoPath) -> PathBuf {
        if folder.is_root() {
            return self.root.clone();
        }
        if let Some(known) = self.real_folders.read().ok().and_then(|known| known.get(folder).cloned()) {
            return known;
        }
        let real = self.root.join(folder.as_str()).canonicalize();
        let real = real.unwrap_or_else(|_| self.real_folder(&folder.parent()).join(folder.file_name()));
        if let Ok(mut known) = self.real_folders.write() {
            known.insert(folder.clone(), real.clone());
        }
        real
    }
}

/// Follows a link even if it dangles, since a write would create its target.
fn follow(link: PathBuf) -> PathBuf {
    const MOST_LINKS: usize = 40;
    // The chain ends at the first path that is no link or does not exist.
    let step = |link: &PathBuf| {
        let target = link.parent()?.join(link.read_link().ok()?);
        let folder = target.parent().and_then(|folder| folder.canonicalize().ok());
        Some(folder.zip(target.file_name()).map_or(target.clone(), |(folder, name)| folder.join(name)))
    };
    let dangling = || std::iter::successors(Some(link.clone()), step).take(MOST_LINKS).last();
    link.canonicalize().ok().or_else(dangling).unwrap_or(link)
}

impl Tree for Checkout {
    fn entries(&self, folder: &RepoPath) -> Vec<TreeEntry> {
        // A folder outside the repository counts as empty, and so does a file.
        let path = self.real_path(folder).ok().filter(|path| path.is_dir());
        let entries = path.and_then(|path| path.read_dir().about(&path).or_log("list a folder"));
        let entry = |entry: io::Result<std::fs::DirEntry>| {
            // An entry can go while the folder is listed, and no board has a name that is not UTF-8.
            let entry = entry.ok()?;
            let kind = entry.file_type().ok()?;
            let is_folder = kind.is_dir() || (kind.is_symlink() && entry.path().is_dir());
            Some(TreeEntry { name: entry.file_name().into_string().ok()?, is_folder })
        };
        entries.into_iter().flatten().filter_map(entry).collect()
    }

    fn read(&self, file: &RepoPath) -> Result<Option<Arc<str>>, ReadError> {
        if let Some(bytes) = self.read_plain(file) {
            return text_of(file, &bytes).map(Some);
        }
        let path = self.real_path(file)?;
        // Opening a named pipe would wait for ever.
        let bytes = match path.metadata() {
            Ok(found) if !found.is_file() => return Ok(None),
            Ok(found) if found.len() > FILE_LIMIT => return Err(too_large(file)),
            found => found.and_then(|_| std::fs::read(&path)),
        };
        match bytes {
            Ok(bytes) => text_of(file, &bytes).map(Some),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            Err(error) => Err(ReadError::Io { file: file.clone(), cause: error.to_string() }),
        }
    }

    fn shared(&self) -> Option<&(dyn Tree + Sync)> {
        Some(self)
    }
}

pub struct CommitTree {
    objects: Rc<Objects>,
    commit: ObjectId,
    /// This caches the files of listed folders, since git reads a whole folder again for each path.
    blobs: RefCell<HashMap<RepoPath, ObjectId>>,
}

impl CommitTree {
    pub fn new(objects: Rc<Objects>, commit: ObjectId) -> Self {
        Self { objects, commit, blobs: RefCell::default() }
    }
}

impl Tree for CommitTree {
    fn entries(&self, folder: &RepoPath) -> Vec<TreeEntry> {
        let note = |(entry, blob): (TreeEntry, Option<ObjectId>)| {
            self.blobs.borrow_mut().extend(blob.map(|blob| (folder.join(&entry.name), blob)));
            entry
        };
        self.objects.entries(&self.commit, folder).into_iter().map(note).collect()
    }

    fn read(&self, file: &RepoPath) -> Result<Option<Arc<str>>, ReadError> {
        let blob = match self.blobs.borrow().get(file) {
            Some(blob) => self.objects.blob(blob, FILE_LIMIT),
            None => self.objects.file(&self.commit, file, FILE_LIMIT),
        };
        blob.map(|blob| text_of(file, &blob.bytes.ok_or_else(|| too_large(file))?)).transpose()
    }
}

fn too_large(file: &RepoPath) -> ReadError {
    ReadError::TooLarge { file: file.clone(), limit: FILE_LIMIT }
}

fn text_of(file: &RepoPath, bytes: &[u8]) -> Result<Arc<str>, ReadError> {
    str::from_utf8(bytes).map(Arc::from).map_err(|error| {
        let line = 1 + bytes[..error.valid_up_to()].iter().filter(|&&byte| byte == b'\n').count();
        ReadError::NotUtf8 { file: file.clone(), line }
    })
}
