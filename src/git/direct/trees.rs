//! Compares trees, and joins changes that have nothing to do with each other.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use git2::{FileMode, Oid, Tree};

use super::{Direct, id_of, oid};
use crate::board::RepoPath;
use crate::git::changes::{PLAIN_FILE, SUBMODULE, Source};
use crate::git::{FileChange, ObjectId, Version};

const FOLDER: u32 = 0o040000;
const MOST_COMMITS: usize = 100;
const MOST_SEARCHED: usize = 50;
const LARGEST_SEARCHED: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub struct Entry {
    pub mode: u32,
    pub id: Oid,
}

/// Maps each file that differs to its old and its new entry.
pub type Differences = BTreeMap<String, [Option<Entry>; 2]>;

impl Entry {
    fn of(entry: &git2::TreeEntry) -> Self {
        Self { mode: entry.filemode().cast_unsigned(), id: entry.id() }
    }

    fn at(self, path: &str) -> Version {
        Version { path: path.into(), mode: self.mode, source: Source::Blob(id_of(self.id)) }
    }
}

impl Direct {
    pub(super) fn tree(&self, commit_or_tree: &ObjectId) -> Option<Tree<'_>> {
        self.git.find_object(oid(commit_or_tree.as_str())?, None).ok()?.peel_to_tree().ok()
    }

    pub fn tree_id(&self, commit: &ObjectId) -> Option<ObjectId> {
        Some(id_of(self.tree(commit)?.id()))
    }

    pub fn differences(&self, from: &ObjectId, to: &ObjectId) -> Option<Differences> {
        let mut found = Differences::new();
        self.compare("", [Some(self.tree(from)?.id()), Some(self.tree(to)?.id())], &mut found)?;
        Some(found)
    }

    /// Unlike git2's own comparison, this enters only the folders that differ.
    fn compare(&self, folder: &str, trees: [Option<Oid>; 2], found: &mut Differences) -> Option<()> {
        let mut entries: HashMap<Vec<u8>, [Option<Entry>; 2]> = HashMap::new();
        for (side, id) in trees.into_iter().enumerate().filter(|_| trees[0] != trees[1]) {
            let Some(id) = id else { continue };
            for entry in &self.git.find_tree(id).ok()? {
                entries.entry(entry.name_bytes().to_owned()).or_default()[side] = Some(Entry::of(&entry));
            }
        }
        for (name, sides) in entries.into_iter().filter(|(_, [old, new])| old != new) {
            let path = format!("{folder}{}", str::from_utf8(&name).ok()?);
            let folders = sides.map(|side| side.filter(|it| it.mode == FOLDER).map(|it| it.id));
            self.compare(&format!("{path}/"), folders, found)?;
            let files = sides.map(|side| side.filter(|it| it.mode != FOLDER));
            if files != [None, None] {
                found.insert(path, files);
            }
        }
        Some(())
    }

    /// Leaves a change to git if it may hold a rename, or a submodule that git is told to ignore.
    pub fn changes_between(&self, from: &ObjectId, to: &ObjectId) -> Option<Vec<FileChange>> {
        let found = self.differences(from, to)?;
        let has_submodule = found.values().flatten().flatten().any(|entry| entry.mode == SUBMODULE);
        let change = |(path, sides): (&String, &[Option<Entry>; 2])| {
            let [old, new] = sides.map(|side| side.map(|entry| entry.at(path)));
            FileChange { old, new }
        };
        (!(has_submodule || adds(&found) && deletes(&found))).then(|| found.iter().map(change).collect())
    }

    pub fn changes_of(&self, commits: &[&ObjectId]) -> Option<HashMap<ObjectId, Vec<FileChange>>> {
        let mut all = HashMap::new();
        for id in Some(commits).filter(|commits| commits.len() <= MOST_COMMITS)? {
            let commit = self.git.find_commit(oid(id.as_str())?).ok()?;
            if commit.parent_count() <= 1 {
                let changes = self.changes_between(&id_of(commit.parent_id(0).ok()?), id)?;
                all.extend((!changes.is_empty()).then(|| ((*id).clone(), changes)));
            }
        }
        Some(all)
    }

    pub fn versions_at(&self, commit: &ObjectId, paths: &[&RepoPath]) -> Option<HashMap<RepoPath, Version>> {
        let (tree, mut versions) = (self.tree(commit)?, HashMap::new());
        for path in paths {
            if let Some(entry) = entry_at(&tree, path)?.filter(|entry| entry.mode != FOLDER) {
                versions.insert((*path).clone(), entry.at(path.as_str()));
            }
        }
        Some(versions)
    }

    pub(super) fn differs_in(&self, one: Oid, other: Oid, paths: &[&RepoPath]) -> Option<bool> {
        let [one, other] = [one, other].map(|commit| self.git.find_commit(commit).ok()?.tree().ok());
        let (one, other) = (one?, other?);
        for path in paths {
            if entry_at(&one, path)? != entry_at(&other, path)? {
                return Some(true);
            }
        }
        Some(false)
    }

    /// Tells whether one of these files of a commit or a tree holds one of the texts.
    pub fn holds_any(&self, tree: &ObjectId, files: &[RepoPath], texts: &[&str]) -> Option<bool> {
        let (tree, objects) = (self.tree(tree)?, self.git.odb().ok()?);
        for file in Some(files).filter(|files| files.len() <= MOST_SEARCHED)? {
            let Some(entry) = entry_at(&tree, file)? else { continue };
            file_mode(entry.mode)?;
            objects.read_header(entry.id).ok().filter(|(size, _)| *size <= LARGEST_SEARCHED)?;
            let blob = objects.read(entry.id).ok()?;
            let text = String::from_utf8_lossy(blob.data());
            if texts.iter().any(|wanted| text.contains(wanted)) {
                return Some(true);
            }
        }
        Some(false)
    }

    /// Returns the tree of a three-way merge in which no file has to be merged, and none can have been moved.
    pub fn join(&self, base: &ObjectId, ours: &ObjectId, theirs: &ObjectId) -> Option<ObjectId> {
        let (our, their) = (self.differences(base, ours)?, self.differences(base, theirs)?);
        if our.is_empty() {
            return self.tree_id(theirs);
        }
        let paths: BTreeSet<&str> = our.keys().chain(their.keys()).map(String::as_str).collect();
        let is_in_former_file =
            |path: &&str| path.match_indices('/').any(|(end, _)| paths.contains(&path[..end]));
        // git moves a new file along with a folder that the other side has renamed.
        if paths.len() < our.len() + their.len()
            || paths.iter().any(is_in_former_file)
            || (deletes(&our) && adds(&their))
            || (deletes(&their) && adds(&our))
        {
            return None;
        }
        let mut update = git2::build::TreeUpdateBuilder::new();
        for (path, [_, new]) in &their {
            match new {
                Some(entry) => update.upsert(path.as_str(), entry.id, file_mode(entry.mode)?),
                None => update.remove(path.as_str()),
            };
        }
        update.create_updated(&self.git, &self.tree(ours)?).ok().map(id_of)
    }
}

/// Returns `Some(None)` if the tree has no such path.
pub(super) fn entry_at(tree: &Tree, path: &RepoPath) -> Option<Option<Entry>> {
    if path.as_str().split('/').any(|name| ["", ".", ".."].contains(&name)) {
        return None;
    }
    match tree.get_path(Path::new(path.as_str())) {
        Ok(entry) => Some(Some(Entry::of(&entry))),
        // A tree that a partial clone lacks is not found either, but is an error of another class.
        Err(error)
            if error.class() == git2::ErrorClass::Tree && error.code() == git2::ErrorCode::NotFound =>
        {
            Some(None)
        }
        Err(_) => None,
    }
}

pub(super) fn file_mode(mode: u32) -> Option<FileMode> {
    match mode {
        PLAIN_FILE => Some(FileMode::Blob),
        0o100755 => Some(FileMode::BlobExecutable),
        0o120000 => Some(FileMode::Link),
        _ => None,
    }
}

fn adds(differences: &Differences) -> bool {
    differences.values().any(|[old, _]| old.is_none())
}

fn deletes(differences: &Differences) -> bool {
    differences.values().any(|[_, new]| new.is_none())
}
