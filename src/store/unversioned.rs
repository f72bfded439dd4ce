//! JSON files without a format version, which every version of helmroom has to read.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{AboutFile, Result};
use crate::files::text_if_present;
use crate::logging::LogFailure;

/// Replaces the file whole or not at all. Only this user can read it.
pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    crate::temporary::replace(path, &serde_json::to_vec(value).about(path)?).about(path)
}

/// Returns `None` if the file is missing or damaged, and logs the damage.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let json = text_if_present(path)?;
    // The parser's own message is left out, since it can quote a secret from the file.
    let parsed =
        serde_json::from_str(&json).map_err(|error| format!("bad JSON at column {}", error.column()));
    parsed.or_log(&format!("read {}", path.display()))
}
