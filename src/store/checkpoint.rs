//! The files that sum up the ledger and the journal. They hold nothing of their own, and can be deleted at any time.

use std::fs;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{AboutFile, Result};
use crate::files::unless_missing;
use crate::logging::LogFailure;

/// A writer saves a new checkpoint once this many records lie beyond the old one.
pub const INTERVAL: usize = 100;
/// Any change to what a checkpoint holds, or to how it is worked out, raises this. Each release has its own anyway.
const REVISION: u32 = 1;

fn header(json: &[u8]) -> String {
    format!("{} {REVISION} {:08x}\n", env!("CARGO_PKG_VERSION"), crc32fast::hash(json))
}

pub fn save(path: &Path, data: &impl Serialize) -> Result<()> {
    let (folder, json) = (path.parent().unwrap_or(path), serde_json::to_vec(data).about(path)?);
    fs::create_dir_all(folder).about(folder)?;
    crate::temporary::replace(path, &[header(&json).as_bytes(), &json].concat()).about(path)
}

/// Returns `None` for a checkpoint that is missing, damaged or another version's. The caller then reads everything.
pub fn load<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let bytes = unless_missing(fs::read(path)).about(path).or_log("read a checkpoint")??;
    let (first_line, json) = bytes.split_at(bytes.iter().position(|byte| *byte == b'\n')? + 1);
    if first_line != header(json).as_bytes() {
        return None;
    }
    serde_json::from_slice(json).about(path).or_log("read a checkpoint")
}
