//! The files that make up a project: those that git tracks, and those that it would.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::board::{RepoPath, Tree};
use crate::error::Result;
use crate::logging::LogFailure;
use crate::project::Project;

const SOURCE_ENDINGS: [&str; 40] = [
    "js", "jsx", "mjs", "cjs", "ts", "tsx", "vue", "svelte", "astro", "html", "css", "scss", "rs", "py",
    "go", "java", "kt", "scala", "c", "h", "cc", "cpp", "hpp", "cs", "rb", "php", "swift", "dart", "ex",
    "erl", "hs", "ml", "lua", "sh", "sql", "r", "jl", "zig", "ipynb", "wxml",
];
/// Tools fill these folders, and a new project may not ignore them yet.
const INSTALLED_FOLDERS: [&str; 5] = ["node_modules", "target", "venv", ".venv", "__pycache__"];

pub struct ProjectFiles {
    tree: Box<dyn Tree>,
    paths: BTreeSet<RepoPath>,
    /// These are neither tracked nor ignored.
    pub untracked: Vec<RepoPath>,
}

impl ProjectFiles {
    pub fn of(project: &Project) -> Result<Self> {
        let git = || project.repository.git();
        let (tracked, mut untracked) = match project.repository.head().filter(|_| project.repository.is_bare)
        {
            Some(head) => (git().args(["ls-tree", "-rz", "--name-only", head.as_str()]).names()?, Vec::new()),
            None => {
                let skipped = INSTALLED_FOLDERS.map(|folder| format!("--exclude={folder}/"));
                let others = git().args(["ls-files", "-z", "--others", "--exclude-standard"]).args(skipped);
                (git().args(["ls-files", "-z"]).names()?, others.names()?)
            }
        };
        // Git lists a repository within this one as a folder.
        untracked.retain(|path| !path.as_str().ends_with('/'));
        let paths = tracked.into_iter().chain(untracked.iter().cloned()).collect();
        Ok(Self { tree: project.tree()?, paths, untracked })
    }

    pub fn all(&self) -> impl Iterator<Item = &RepoPath> {
        self.paths.iter()
    }

    pub fn has(&self, file: &RepoPath) -> bool {
        self.paths.contains(file)
    }

    /// Returns the text of one of the project's files. One that cannot be read counts as empty.
    pub fn text(&self, file: &RepoPath) -> Option<Arc<str>> {
        let read =
            || self.tree.read(file).map_err(crate::error::Error::from).or_log("read a manifest").flatten();
        self.has(file).then(|| read().unwrap_or_default())
    }

    pub fn within(&self, folder: &RepoPath) -> impl Iterator<Item = &RepoPath> {
        let prefix = if folder.is_root() { String::new() } else { format!("{folder}/") };
        self.paths
            .range(RepoPath::from(prefix.as_str())..)
            .take_while(move |path| path.as_str().starts_with(&prefix))
    }

    /// Returns the folders directly in `folder`, without the hidden ones and those that tools fill.
    pub fn folders_in(&self, folder: &RepoPath) -> Vec<RepoPath> {
        let names = self.within(folder).filter_map(|path| {
            Some(path.as_str()[folder.as_str().len()..].trim_start_matches('/').split_once('/')?.0)
        });
        let names: BTreeSet<&str> =
            names.filter(|name| !name.starts_with('.') && !INSTALLED_FOLDERS.contains(name)).collect();
        names.into_iter().map(|name| folder.join(name)).collect()
    }

    pub fn sources_in(&self, folder: &RepoPath) -> usize {
        self.within(folder).filter(|path| is_source(path)).count()
    }

    /// Returns the path as `owns` writes it, with a slash after a folder, if it exists.
    pub fn spelled(&self, path: &RepoPath) -> Option<String> {
        if self.has(path) {
            Some(path.to_string())
        } else {
            self.within(path).next().map(|_| format!("{path}/"))
        }
    }

    /// Tells whether there are source files, and git tracks none of them.
    pub fn is_code_untracked(&self) -> bool {
        let untracked = self.untracked.iter().filter(|path| is_source(path)).count();
        untracked > 0 && untracked == self.sources_in(&RepoPath::root())
    }
}

fn is_source(path: &RepoPath) -> bool {
    let ending = path.file_name().rsplit_once('.').map(|(_, ending)| ending.to_lowercase());
    !path.as_str().starts_with('.') && ending.is_some_and(|ending| SOURCE_ENDINGS.contains(&ending.as_str()))
}
