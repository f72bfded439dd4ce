//! Compares changes by their content, with the three-way merge that a rebase would make.

use std::collections::HashMap;

use super::{FileChange, ObjectId, Objects, Repository, Version};
use crate::board::RepoPath;
use crate::error::Result;
use crate::logging::LogFailure;

/// A command line has room for this many paths.
const PATHS_AT_ONCE: usize = 500;

/// Says how much of a change the files of a commit show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Whole,
    /// Every place that the change touches is as it was before the change.
    Absent,
    /// Part of the change is there, or the same places were changed in another way.
    Mixed,
}

impl Objects {
    /// Tells whether `now` is what carrying `then` onto another version of its file gives.
    /// The files' names are not compared.
    pub fn is_same_edit(&self, then: &FileChange, now: &FileChange) -> bool {
        match ((&then.old, &then.new), (&now.old, &now.new)) {
            ((Some(old), Some(new)), (Some(base), Some(result))) => {
                self.merges_into(old, [base, new], result)
            }
            ((None, Some(one)), (None, Some(other))) | ((Some(one), None), (Some(other), None)) => {
                self.is_same_version(one, other)
            }
            _ => false,
        }
    }

    /// A change to no file counts as whole.
    pub fn presence(
        &self,
        repository: &Repository,
        changes: &[FileChange],
        commit: &ObjectId,
    ) -> Result<Presence> {
        let paths: Vec<&RepoPath> = changes.iter().flat_map(FileChange::paths).collect();
        let versions = repository.versions_at(commit, &paths)?;
        let each = changes.iter().map(|change| self.presence_in(change, &versions));
        Ok(each
            .reduce(|one, other| if one == other { one } else { Presence::Mixed })
            .unwrap_or(Presence::Whole))
    }

    /// Tells, without starting git, that the commit has the very file that the change starts from.
    pub fn is_surely_absent(&self, change: &FileChange, commit: &ObjectId) -> bool {
        let found = |version: &Version| self.file(commit, &version.path, 0).map(|object| object.id);
        match (&change.old, &change.new) {
            (Some(old), _) => found(old).is_some_and(|id| old.blob() == Some(&id)),
            (None, new) => new.as_ref().is_some_and(|new| found(new).is_none()),
        }
    }

    fn presence_in(&self, change: &FileChange, versions: &HashMap<RepoPath, Version>) -> Presence {
        let shows = |before: &Option<Version>, after: &Option<Version>| {
            let left =
                before.as_ref().filter(|before| after.as_ref().is_none_or(|after| after.path != before.path));
            left.is_none_or(|left| !versions.contains_key(&left.path))
                && after.as_ref().is_none_or(|after| match (before, versions.get(&after.path)) {
                    (_, None) => false,
                    (None, Some(found)) => self.is_same_version(after, found),
                    (Some(before), Some(found)) => self.merges_into(before, [found, after], found),
                })
        };
        if shows(&change.old, &change.new) {
            Presence::Whole
        } else if shows(&change.new, &change.old) {
            Presence::Absent
        } else {
            Presence::Mixed
        }
    }

    /// Tells whether the two sides, which both come from `base`, merge cleanly into `result`.
    fn merges_into(&self, base: &Version, [ours, theirs]: [&Version; 2], result: &Version) -> bool {
        let mode = if theirs.mode == base.mode { ours.mode } else { theirs.mode };
        let is_same = |one, other| self.is_same_content(one, other);
        mode == result.mode
            && if is_same(base, ours) || is_same(ours, theirs) {
                is_same(theirs, result)
            } else if is_same(base, theirs) {
                is_same(ours, result)
            } else {
                self.merge(base, ours, theirs).is_some_and(|merged| self.load(Some(result)) == Ok(merged))
            }
    }

    /// Returns `None` for a conflict, and for a file that is too large to merge.
    pub(super) fn merge(&self, base: &Version, ours: &Version, theirs: &Version) -> Option<Vec<u8>> {
        let texts = [base, ours, theirs].map(|version| self.load(Some(version)).ok());
        let [Some(base), Some(ours), Some(theirs)] = &texts else { return None };
        let [base, ours, theirs] = [base, ours, theirs].map(|text| {
            let mut input = git2::MergeFileInput::new();
            input.content(text);
            input
        });
        let merged = git2::merge_file(&base, &ours, &theirs, None).or_log("merge two versions of a file")?;
        merged.is_automergeable().then(|| merged.content().to_vec())
    }

    fn is_same_version(&self, one: &Version, other: &Version) -> bool {
        one.mode == other.mode && self.is_same_content(one, other)
    }

    fn is_same_content(&self, one: &Version, other: &Version) -> bool {
        match one.blob().zip(other.blob()) {
            Some((one, other)) => one == other,
            None => self.load(Some(one)).is_ok_and(|bytes| self.load(Some(other)) == Ok(bytes)),
        }
    }
}

impl Repository {
    /// Returns those of the files that the commit has.
    pub fn versions_at(&self, commit: &ObjectId, paths: &[&RepoPath]) -> Result<HashMap<RepoPath, Version>> {
        if let Some(versions) = self.direct().and_then(|direct| direct.versions_at(commit, paths)) {
            return Ok(versions);
        }
        let mut versions = HashMap::new();
        for paths in paths.chunks(PATHS_AT_ONCE) {
            let listing =
                self.git().args(["ls-tree", "-z", "--full-tree", commit.as_str()]).paths(paths).text()?;
            for (about, path) in listing.split('\0').filter_map(|entry| entry.split_once('\t')) {
                if let [mode, "blob" | "commit", id] = about.split(' ').collect::<Vec<_>>()[..] {
                    versions.extend(
                        super::changes::version(path, mode, id).map(|version| (path.into(), version)),
                    );
                }
            }
        }
        Ok(versions)
    }
}
