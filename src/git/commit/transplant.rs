//! Makes the commit that carries a tested change onto a branch, with the hooks and signing of `git merge`.

use std::path::{Path, PathBuf};

use super::hooks::Hooks;
use super::listing::{ChangedFiles, set_entries, tree_listing};
use super::{Deadline, remove_or_log, signing};
use crate::error::{AboutFile, Error, Result};
use crate::git::{ObjectId, Repository};
use crate::logging::LogFailure;
use crate::phrase::phrase;

/// The change from `base` to `result`, to be committed on top of another commit.
pub struct Transplant {
    pub base: ObjectId,
    pub result: ObjectId,
    /// This is set if the commit is to be a merge.
    pub merged: Option<SecondParent>,
    pub message: String,
}

pub enum SecondParent {
    Commit(ObjectId),
    /// The change becomes one new commit, in the name of whoever wrote `original`.
    Copy {
        original: ObjectId,
        message: String,
    },
}

impl Transplant {
    /// Makes the commit on top of `onto`, and moves no branch. Between `base` and `onto`, only
    /// other files may have changed.
    pub fn commit(
        &self,
        repository: &Repository,
        onto: &ObjectId,
        scratch: &Path,
        deadline: &Deadline,
    ) -> Result<ObjectId> {
        let message = scratch.join("MERGE_MSG");
        let tree = match repository.replay_if_separate(&self.base, &self.result, onto) {
            Some(tree) => tree,
            None => self.tree_on(repository, onto, &scratch.join("merge-index"))?,
        };
        std::fs::write(&message, &self.message).about(&message)?;
        Hooks::new(repository, scratch, deadline)?.before_merge(
            tree.as_str(),
            &message,
            self.merged.is_some(),
        )?;
        let merged = match &self.merged {
            Some(SecondParent::Copy { original, message }) => {
                Some(repository.commit_as_author_of(original, &tree, &[onto], message)?)
            }
            Some(SecondParent::Commit(commit)) => Some(commit.clone()),
            None => None,
        };
        let (parents, signs) =
            (Vec::from_iter([onto].into_iter().chain(&merged)), repository.signs_commits());
        // A hook may have rewritten the message, and git is left to read one that is not text.
        if let (false, Ok(text)) = (signs, std::fs::read_to_string(&message))
            && let Some(commit) = repository.commit_in_process(&tree, &parents, None, &text)
        {
            return Ok(commit);
        }
        let parents = parents.iter().flat_map(|parent| ["-p", parent.as_str()]);
        let commit =
            repository.git().args(["commit-tree", tree.as_str(), "-F"]).args([&message]).args(parents);
        signing::commit_tree(commit, signs, deadline)
    }

    fn tree_on(&self, repository: &Repository, onto: &ObjectId, index: &Path) -> Result<ObjectId> {
        for old in [index, &index.with_extension("lock")] {
            remove_or_log(old);
        }
        let git = || repository.git().index(index);
        let changed = ChangedFiles::between(repository, &self.base, &self.result)?;
        let now = tree_listing(repository, onto.as_str())?;
        let is_in_conflict =
            |path: &&PathBuf| ![changed.old.get(*path), changed.new.get(*path)].contains(&now.get(*path));
        if let Some(file) = changed.paths.iter().find(is_in_conflict).map(|file| file.display()) {
            return Err(Error::failed(phrase!(
                "{file} has changed on the target meanwhile",
                "{file} 在目标分支上又有改动"
            )));
        }
        // A three-way `read-tree` would give up on a file that becomes a folder.
        git().args(["read-tree", onto.as_str()]).bytes()?;
        set_entries(repository, index, &changed.paths, &changed.new)?;
        git().args(["write-tree"]).text().map(ObjectId::from)
    }

    /// Runs the post-merge or post-commit hook for the checkout that now has the change. As in git, its
    /// failure undoes nothing.
    pub fn run_post_hook(&self, checkout: &Repository, scratch: &Path, deadline: &Deadline) {
        let hooks = Hooks::new(checkout, scratch, deadline);
        hooks.and_then(|hooks| hooks.after_merge(self.merged.is_some())).or_log("run the hook after a merge");
    }
}
