//! The files under `src/`, and changes to them. Every line and every file name is written once only, and
//! starts with its author, so a change is told by which of these tokens come and go.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use git2::{Oid, Repository};

use crate::harness::TestProject;

pub type Tokens = BTreeSet<String>;

/// The text of each file under `src/`, by its name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Code(pub BTreeMap<String, String>);

impl Code {
    /// Reads a commit or a tree.
    pub fn at(repository: &Repository, id: Oid) -> Self {
        let root = repository.find_object(id, None).unwrap().peel_to_tree().unwrap();
        let Some(folder) = root.get_name("src") else { return Self::default() };
        let file = |entry: git2::TreeEntry| {
            let text = repository.find_blob(entry.id()).unwrap().content().to_vec();
            (entry.name().unwrap().to_owned(), String::from_utf8(text).unwrap())
        };
        Self(repository.find_tree(folder.id()).unwrap().iter().map(file).collect())
    }

    pub fn in_folder(folder: &TestProject) -> Self {
        let paths = fs::read_dir(folder.path("src")).into_iter().flatten().map(|entry| entry.unwrap().path());
        let file = |path: std::path::PathBuf| {
            (path.file_name().unwrap().to_str().unwrap().to_owned(), fs::read_to_string(&path).unwrap())
        };
        Self(paths.map(file).collect())
    }

    pub fn write_tree(&self, repository: &Repository) -> Oid {
        let [mut root, mut folder] = [(); 2].map(|()| repository.treebuilder(None).unwrap());
        for (name, text) in &self.0 {
            folder.insert(name, repository.blob(text.as_bytes()).unwrap(), 0o100644).unwrap();
        }
        root.insert("src", folder.write().unwrap(), 0o040000).unwrap();
        root.write().unwrap()
    }

    pub fn tokens(&self) -> Tokens {
        self.0
            .iter()
            .flat_map(|(name, text)| text.lines().chain([name.as_str()]))
            .map(str::to_owned)
            .collect()
    }

    pub fn differs_in(&self, other: &Self, name: &str) -> bool {
        self.0.get(name) != other.0.get(name)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Change {
    pub added: Tokens,
    pub removed: Tokens,
}

impl Change {
    pub fn between(before: &Code, after: &Code) -> Self {
        let (before, after) = (before.tokens(), after.tokens());
        Self { added: &after - &before, removed: &before - &after }
    }

    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty()
    }

    pub fn inverse(&self) -> Self {
        Self { added: self.removed.clone(), removed: self.added.clone() }
    }

    pub fn with(&self, other: &Self) -> Self {
        Self { added: &self.added | &other.added, removed: &self.removed | &other.removed }
    }

    pub fn without(&self, other: &Self) -> Self {
        Self { added: &self.added - &other.added, removed: &self.removed - &other.removed }
    }

    pub fn within(&self, other: &Self) -> Self {
        self.without(&self.without(other))
    }

    /// Returns the part of this change that `code` does not show.
    pub fn missing_from(&self, code: &Code) -> Self {
        let tokens = code.tokens();
        Self { added: &self.added - &tokens, removed: &self.removed & &tokens }
    }
}
