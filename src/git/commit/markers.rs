//! Gives markers to the conflicts in which git leaves none, such as a change to a file that the other side deleted.

use std::path::{Path, PathBuf};

use super::listing::{Listing, set_entries, tree_listing};
use crate::board::RepoPath;
use crate::error::{AboutFile, Result};
use crate::git::{ObjectId, Repository};

const SUBMODULE: &str = "160000";
const PLAIN_FILE: &str = "100644";
const PROGRAM: &str = "100755";

impl Repository {
    /// Returns `tree` with markers in each of `conflicts`. Without them, git's pick would pass for a resolution.
    pub fn mark_conflicts(
        &self,
        tree: &ObjectId,
        conflicts: &[RepoPath],
        sides: [&ObjectId; 2],
    ) -> Result<ObjectId> {
        let marked = self.with_replay_markers(tree, conflicts);
        let mut paths: Vec<PathBuf> =
            conflicts.iter().filter(|file| !marked.contains(file)).map(|file| file.as_str().into()).collect();
        if paths.is_empty() {
            return Ok(tree.clone());
        }
        let mut entries = tree_listing(self, tree.as_str())?;
        paths.retain(|path| entries.get(path).is_some_and(|entry| !entry.starts_with(SUBMODULE)));
        let [first, second] = sides;
        let (ours, theirs) = (tree_listing(self, first.as_str())?, tree_listing(self, second.as_str())?);
        for path in &paths {
            // Git makes up a name for a file that a folder is in the way of.
            let is_known = ours.contains_key(path) || theirs.contains_key(path);
            let text = format!(
                "<<<<<<< {first}\n{}=======\n{}>>>>>>> {second}\n",
                self.side_text(&ours, path)?,
                self.side_text(if is_known { &theirs } else { &entries }, path)?
            );
            let blob = self.git().args(["hash-object", "-w", "--stdin"]).input(text).text()?;
            let mode = if entries[path].starts_with(PROGRAM) { PROGRAM } else { PLAIN_FILE };
            entries.insert(path.clone(), format!("{mode} {blob}"));
        }
        let scratch = tempfile::tempdir().about(&std::env::temp_dir())?;
        let index = scratch.path().join("index");
        self.git().index(&index).args(["read-tree", tree.as_str()]).bytes()?;
        set_entries(self, &index, &paths, &entries)?;
        self.git().index(&index).args(["write-tree"]).text().map(ObjectId::from)
    }

    /// Returns whole lines: none for a missing file, and a command that prints a file that is not text.
    fn side_text(&self, side: &Listing, path: &Path) -> Result<String> {
        let entry = side.get(path).and_then(|entry| entry.split_once(' '));
        let Some((_, blob)) = entry.filter(|(mode, _)| *mode != SUBMODULE) else { return Ok(String::new()) };
        let bytes = self.git().args(["cat-file", "blob", blob]).bytes()?;
        Ok(match String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')) {
            Some(text) if text.is_empty() || text.ends_with('\n') => text,
            Some(text) => text + "\n",
            None => format!("git cat-file blob {blob}\n"),
        })
    }
}
