//! Reads what many branches have beyond the target in one walk, where asking for each would start thousands of gits.

use std::collections::HashMap;

use crate::error::Result;
use crate::git::{Commit, ObjectId, Repository};

/// Fewer branches are asked for one by one.
const LEAST_BRANCHES: usize = 8;

#[derive(Default)]
pub struct AheadOfTarget(HashMap<ObjectId, Commit>);

impl AheadOfTarget {
    pub fn read(repository: &Repository, target: &ObjectId, tips: &[&ObjectId]) -> Result<Self> {
        if tips.len() < LEAST_BRANCHES {
            return Ok(Self::default());
        }
        let commits = repository.commits_beyond(target, tips)?;
        Ok(Self(commits.into_iter().map(|commit| (commit.id.clone(), commit)).collect()))
    }

    /// Returns the commit at which the branch left the target, and its commits since, newest first. There is no
    /// answer for a branch that holds a merge, shares nothing with the target or has nothing of its own.
    pub fn line_to(&self, tip: &ObjectId) -> Option<(&ObjectId, Vec<&Commit>)> {
        let mut line = vec![self.0.get(tip)?];
        loop {
            let [parent] = &line.last()?.parents[..] else { return None };
            match self.0.get(parent) {
                Some(commit) => line.push(commit),
                None => return Some((parent, line)),
            }
        }
    }
}
