//! JSON files without a format version, which every version of helmroom has to read.

use std::fs;
use std::path::Path;

use serde::Serialize;

use crate::error::{AboutFile, Result};

/// Whole or not at all, and for this user's eyes only.
pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    crate::temporary::replace(path, &serde_json::to_vec(value).about(path)?).about(path)
}

pub fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}
