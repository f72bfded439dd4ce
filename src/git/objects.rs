//! Reads blobs and trees. It uses git2 where it can, since asking another process is slower, and
//! otherwise one long-lived `git cat-file`.

use std::cell::{OnceCell, RefCell};
use std::fmt;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde::{Deserialize, Serialize};

use super::Repository;
use super::program::not_started;
use crate::board::{RepoPath, TreeEntry};
use crate::error::Result;
use crate::logging::LogFailure;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ObjectId(String);

impl ObjectId {
    fn of_raw(bytes: &[u8]) -> Self {
        let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
        Self(digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        self.0.get(..7).unwrap_or(&self.0)
    }
}

impl<T: AsRef<str>> From<T> for ObjectId {
    fn from(hex: T) -> Self {
        Self(hex.as_ref().to_owned())
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub struct Object {
    pub id: ObjectId,
    pub is_tree: bool,
    pub size: u64,
    /// The bytes are left out if the object is larger than the caller's limit.
    pub bytes: Option<Vec<u8>>,
}

pub struct Objects {
    repository: Repository,
    in_process: Option<git2::Repository>,
    program: OnceCell<Option<CatFile>>,
}

struct CatFile(RefCell<(Child, BufReader<ChildStdout>)>);

impl Objects {
    pub fn open(repository: &Repository) -> Result<Self> {
        // Whatever git2 cannot open or read, here and below, is asked of the `git` program instead.
        let in_process = git2::Repository::open_bare(&repository.common_dir).ok();
        let program = match in_process {
            Some(_) => OnceCell::new(),
            None => Some(CatFile::start(repository)?).into(),
        };
        Ok(Self { repository: repository.clone(), in_process, program })
    }

    pub fn blob(&self, id: &ObjectId, limit: u64) -> Option<Object> {
        self.read_in_process(id, limit).or_else(|| self.ask(id.as_str(), limit))
    }

    pub fn file(&self, commit: &ObjectId, file: &RepoPath, limit: u64) -> Option<Object> {
        self.at(commit, file, limit).filter(|object| !object.is_tree)
    }

    /// Lists a folder's entries. Each regular file comes with its blob.
    pub fn entries(&self, commit: &ObjectId, folder: &RepoPath) -> Vec<(TreeEntry, Option<ObjectId>)> {
        let tree = self.at(commit, folder, u64::MAX);
        let Some(Object { id, is_tree: true, bytes: Some(bytes), .. }) = tree else { return Vec::new() };
        let mut entries = Vec::new();
        let mut rest = bytes.as_slice();
        // Each entry is "MODE NAME", a NUL, and the raw bytes of an ID.
        while let Some(end) = rest.iter().position(|&byte| byte == 0) {
            let Some((raw, after)) = rest[end + 1..].split_at_checked(id.as_str().len() / 2) else { break };
            if let Some((mode, name)) = String::from_utf8_lossy(&rest[..end]).split_once(' ') {
                let entry = TreeEntry { name: name.to_owned(), is_folder: mode == "40000" };
                entries.push((entry, mode.starts_with("100").then(|| ObjectId::of_raw(raw))));
            }
            rest = after;
        }
        entries
    }

    fn at(&self, commit: &ObjectId, path: &RepoPath, limit: u64) -> Option<Object> {
        match self.locate_in_process(commit, path) {
            Some(id) => self.blob(&id?, limit),
            None => self.ask(&format!("{commit}:{path}"), limit),
        }
    }

    /// Returns `Some(None)` if there is no such path, and `None` if only git can tell, as beyond a
    /// link.
    fn locate_in_process(&self, commit: &ObjectId, path: &RepoPath) -> Option<Option<ObjectId>> {
        let git = self.in_process.as_ref()?;
        let mut id = git.find_commit(commit.as_str().parse().ok()?).ok()?.tree_id();
        for name in path.as_str().split('/').filter(|_| !path.is_root()) {
            let tree = git.find_tree(id).ok().filter(|_| !["", ".", ".."].contains(&name))?;
            let Some(entry) = tree.get_name(name) else { return Some(None) };
            id = matches!(entry.filemode() >> 12, 0o04 | 0o10).then(|| entry.id())?;
        }
        Some(Some(ObjectId::of_raw(id.as_bytes())))
    }

    fn read_in_process(&self, id: &ObjectId, limit: u64) -> Option<Object> {
        let (store, oid) = (self.in_process.as_ref()?.odb().ok()?, id.as_str().parse().ok()?);
        let (size, kind) = store.read_header(oid).ok()?;
        let bytes = (size as u64 <= limit).then(|| store.read(oid).map(|object| object.data().to_vec()));
        let is_tree = kind == git2::ObjectType::Tree;
        Some(Object { id: id.clone(), is_tree, size: size as u64, bytes: bytes.transpose().ok()? })
    }

    fn ask(&self, name: &str, limit: u64) -> Option<Object> {
        let program =
            self.program.get_or_init(|| CatFile::start(&self.repository).or_log("start git cat-file"));
        program.as_ref()?.ask(name, limit).or_log("read from git cat-file").flatten()
    }
}

impl CatFile {
    fn start(repository: &Repository) -> Result<Self> {
        let mut command = repository.git().args(["cat-file", "--batch", "--follow-symlinks"]).into_command();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().map_err(not_started)?;
        let output = child.stdout.take().ok_or_else(|| not_started(io::ErrorKind::BrokenPipe.into()))?;
        Ok(Self(RefCell::new((child, BufReader::new(output)))))
    }

    fn ask(&self, name: &str, limit: u64) -> io::Result<Option<Object>> {
        let (child, output) = &mut *self.0.borrow_mut();
        let Some(input) = child.stdin.as_mut().filter(|_| !name.contains('\n')) else { return Ok(None) };
        input.write_all(format!("{name}\n").as_bytes())?;
        let mut header = String::new();
        output.read_line(&mut header)?;
        let Some((what, size)) = header.trim_end().rsplit_once(' ') else { return Ok(None) };
        let Ok(size) = size.parse::<u64>() else { return Ok(None) };
        let mut bytes = Vec::new();
        let kept = if size <= limit { size } else { 0 };
        output.take(kept).read_to_end(&mut bytes)?;
        io::copy(&mut output.take(size - kept + 1), &mut io::sink())?;
        // A link that dangles or leaves the repository has a size too, but no ID.
        Ok(what.split_once(' ').map(|(id, kind)| Object {
            id: id.into(),
            is_tree: kind == "tree",
            size,
            bytes: (size <= limit).then_some(bytes),
        }))
    }
}

impl Drop for CatFile {
    fn drop(&mut self) {
        let (child, _) = self.0.get_mut();
        // These fail only if the process has already gone.
        let _ = child.kill();
        let _ = child.wait();
    }
}
