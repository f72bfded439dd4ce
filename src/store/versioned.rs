//! JSON files and lines that carry a format version.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{AboutFile, Error, Result};
use crate::logging::LogFailure;
use crate::phrase::phrase;

/// This is the format version of every file in the store. A format may gain optional fields. Any other change
/// raises the version, and needs a migration.
pub(super) const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    data: T,
}

/// Replaces the file whole or not at all.
pub fn save<T: Serialize>(path: &Path, data: &T) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).about(folder)?;
    let json = serde_json::to_vec(&Versioned { version: FORMAT_VERSION, data }).about(path)?;
    crate::temporary::replace(path, &json).about(path)
}

pub fn load<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let json = fs::read(path).about(path)?;
    let stored: Versioned<&serde_json::value::RawValue> = serde_json::from_slice(&json).about(path)?;
    check_version(stored.version, path)?;
    serde_json::from_str(stored.data.get()).about(path)
}

/// Tells whether [`load`] failed on the file's content, which trying again does not mend.
pub fn is_damage(error: &Error) -> bool {
    let source = std::error::Error::source(error).and_then(|source| source.downcast_ref::<io::Error>());
    source.is_some_and(|source| matches!(source.kind(), ErrorKind::InvalidData | ErrorKind::UnexpectedEof))
}

/// Returns `None` for a file that is not there. Any other failure is logged too.
pub fn load_if_there<T: DeserializeOwned>(path: &Path) -> Option<T> {
    match load(path) {
        Err(_) if !path.exists() => None,
        loaded => loaded.or_log("read a stored file"),
    }
}

/// Serializes a value for a file of JSON lines.
pub fn to_line<T: Serialize>(data: &T) -> serde_json::Result<Vec<u8>> {
    serde_json::to_vec(&Versioned { version: FORMAT_VERSION, data })
}

/// Adds a value to a file of JSON lines. The line break comes first, so that a line cut short by a crash spoils no other.
pub(super) fn append_line<T: Serialize>(path: &Path, data: &T) -> Result<()> {
    let line = [b"\n".to_vec(), to_line(data).about(path)?].concat();
    File::options()
        .append(true)
        .create(true)
        .open(path)
        .and_then(|mut file| file.write_all(&line))
        .about(path)
}

pub fn from_line<T: DeserializeOwned>(line: &[u8]) -> Option<T> {
    serde_json::from_slice::<Versioned<T>>(line)
        .ok()
        .filter(|stored| stored.version <= FORMAT_VERSION)
        .map(|stored| stored.data)
}

pub(super) fn check_version(version: u32, path: &Path) -> Result<()> {
    if version <= FORMAT_VERSION {
        return Ok(());
    }
    let path = path.display();
    Err(Error::failed(phrase!("{path} was written by a newer helmroom", "{path} 由更新版本的 helmroom 写入"))
        .hint(phrase!("Upgrade helmroom.", "请升级 helmroom。")))
}
