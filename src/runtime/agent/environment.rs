//! What an agent program is started with, from which its folders and its login follow.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The home folder and the variables that a program is started with.
#[derive(Clone, Copy)]
pub(super) struct Environment<'a> {
    pub home: &'a Path,
    pub variables: &'a BTreeMap<String, String>,
}

impl Environment<'_> {
    /// Returns the folder that `variable` names, or else `usual` in the home folder.
    pub fn folder(self, variable: &str, usual: &str) -> PathBuf {
        let named = self.variables.get(variable).filter(|path| !path.is_empty());
        self.home.join(named.map_or(usual, |path| path.strip_prefix("~/").unwrap_or(path)))
    }

    pub fn is_set(self, variable: &str) -> bool {
        self.variables.get(variable).is_some_and(|value| !value.is_empty())
    }
}
