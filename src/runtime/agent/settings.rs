//! Reads and writes the settings of agent programs.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use shlex::Shlex;

use super::files::{entries, name_ends_with, read_bytes};
use crate::error::{AboutFile, Error, Result};
use crate::phrase::phrase;

const SIZE_LIMIT: u64 = 1 << 20;

pub(super) type Settings = Map<String, Value>;

/// Reads TOML, `.env` or JSON with comments, as the file's name says. A missing file has no settings, and
/// so has one that cannot be parsed, since the program will report that itself.
pub(super) fn read(path: &Path) -> Settings {
    let Some(bytes) = read_bytes(path, 0, SIZE_LIMIT) else { return Settings::new() };
    let text = String::from_utf8_lossy(&bytes);
    let text = text.trim_start_matches('\u{feff}');
    let parsed = if path.ends_with(".env") {
        Some(parse_env(text))
    } else if path.extension().is_some_and(|extension| extension == "toml") {
        toml::from_str(text).ok()
    } else {
        parse_json(text)
    };
    or_empty(parsed, &path.to_string_lossy())
}

/// Returns the file of this name in the folder or, for `*END`, each file whose name has that end.
pub(super) fn files_named(folder: &Path, name: &str) -> Vec<PathBuf> {
    match name.strip_prefix('*') {
        Some(end) => entries(folder).into_iter().filter(|path| name_ends_with(path, end)).collect(),
        None => vec![folder.join(name)],
    }
}

/// Reads the JSON, with comments, that a variable holds.
pub(super) fn from_variable(name: &str, text: &str) -> Settings {
    or_empty(parse_json(text), name)
}

/// The log does not get the parser's error, which may quote a key.
fn or_empty(parsed: Option<Settings>, source: &str) -> Settings {
    parsed.unwrap_or_else(|| {
        tracing::warn!("could not parse the agent program's settings in {source}");
        Settings::new()
    })
}

fn parse_json(text: &str) -> Option<Settings> {
    let options = jsonc_parser::ParseOptions::default();
    let settings: Option<Settings> = jsonc_parser::parse_to_serde_value(text, &options).ok()?;
    Some(settings.unwrap_or_default())
}

/// Each line is `NAME=value`, with the shell's quoting and comments.
fn parse_env(text: &str) -> Settings {
    let setting = |line: &str| {
        let (name, value) = line.split_once('=')?;
        Some((Shlex::new(name).last()?, Shlex::new(value).next()?.into()))
    };
    text.lines().filter_map(setting).collect()
}

/// Returns the path, as a word for a command line.
pub(super) fn write(path: &Path, text: &str) -> Result<String> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).about(folder)?;
    }
    fs::write(path, text).about(path)?;
    Ok(path.to_string_lossy().into_owned())
}

pub(super) fn toml_error(source: toml::ser::Error) -> Error {
    let cause = phrase!(
        "the agent program's settings cannot be written as TOML: {source}",
        "无法把 agent 程序的设置写成 TOML：{source}"
    );
    Error::failed(cause).caused_by(source)
}
