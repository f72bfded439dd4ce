//! Reads blobs and trees through one long-lived `git cat-file`.

use std::cell::RefCell;
use std::fmt;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde::{Deserialize, Serialize};

use super::Repository;
use super::program::not_started;
use crate::board::{RepoPath, TreeEntry};
use crate::error::Result;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ObjectId(String);

impl ObjectId {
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
    /// `None` where the object is larger than the caller's limit.
    pub bytes: Option<Vec<u8>>,
}

pub struct Objects {
    process: RefCell<(Child, BufReader<ChildStdout>)>,
}

impl Objects {
    pub fn open(repository: &Repository) -> Result<Self> {
        let mut command = repository.git().args(["cat-file", "--batch", "--follow-symlinks"]).into_command();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().map_err(not_started)?;
        let output = child.stdout.take().ok_or_else(|| not_started(io::ErrorKind::BrokenPipe.into()))?;
        Ok(Self { process: RefCell::new((child, BufReader::new(output))) })
    }

    pub fn blob(&self, id: &ObjectId, limit: u64) -> Option<Object> {
        self.ask(id.as_str(), limit).ok().flatten()
    }

    pub fn file(&self, commit: &ObjectId, file: &RepoPath, limit: u64) -> Option<Object> {
        self.ask(&format!("{commit}:{file}"), limit).ok().flatten().filter(|object| !object.is_tree)
    }

    pub fn entries(&self, commit: &ObjectId, folder: &RepoPath) -> Vec<TreeEntry> {
        let tree = self.ask(&format!("{commit}:{folder}"), u64::MAX).ok().flatten();
        let Some(Object { id, is_tree: true, bytes: Some(bytes), .. }) = tree else { return Vec::new() };
        let mut entries = Vec::new();
        let mut rest = bytes.as_slice();
        // Each entry is "MODE NAME", a NUL, and the raw bytes of an ID.
        while let Some(end) = rest.iter().position(|&byte| byte == 0) {
            if let Some((mode, name)) = String::from_utf8_lossy(&rest[..end]).split_once(' ') {
                entries.push(TreeEntry { name: name.to_owned(), is_folder: mode == "40000" });
            }
            rest = rest.get(end + 1 + id.as_str().len() / 2..).unwrap_or_default();
        }
        entries
    }

    fn ask(&self, name: &str, limit: u64) -> io::Result<Option<Object>> {
        let (child, output) = &mut *self.process.borrow_mut();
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

impl Drop for Objects {
    fn drop(&mut self) {
        let (child, _) = self.process.get_mut();
        let _ = child.kill();
        let _ = child.wait();
    }
}
