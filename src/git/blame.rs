//! Finds when lines were last changed.

use std::collections::BTreeMap;
use std::ops::Range;

use jiff::Timestamp;

use super::{ObjectId, Repository};
use crate::board::RepoPath;
use crate::error::Result;

/// A line that is older gets the time of the last commit before this, so that a long history is not walked.
const SINCE: &str = "--since=30.days";

impl Repository {
    /// Returns the commit time of each line in the ranges, by its number in the file at `commit`.
    pub fn line_times(
        &self,
        commit: &ObjectId,
        file: &RepoPath,
        ranges: impl Iterator<Item = Range<usize>>,
    ) -> Result<BTreeMap<usize, Timestamp>> {
        let output = self
            .git()
            .args(["blame", "--line-porcelain", "--no-textconv", SINCE])
            .args(ranges.map(|lines| format!("-L{},+{}", lines.start, lines.len())))
            .args([&commit.to_string(), "--", file.as_str()])
            .text()?;
        let (mut times, mut number) = (BTreeMap::new(), None);
        for line in output.lines() {
            if line.starts_with('\t') {
                number = None;
            } else if number.is_none() {
                number = line.split(' ').nth(2).and_then(|number| number.parse().ok());
            } else if let Some(seconds) = line.strip_prefix("committer-time ") {
                times.extend(number.zip(seconds.parse().ok().and_then(|at| Timestamp::from_second(at).ok())));
            }
        }
        Ok(times)
    }
}
