//! Reads commits with `git log`.

use jiff::Timestamp;
use std::collections::HashSet;

use super::renumbered::{SHOW_NOTES, as_renumbered};
use super::{ObjectId, Repository, Trailer};
use crate::board::{Renumbering, RepoPath};
use crate::error::Result;

const EVERY_BRANCH: [&str; 4] = ["--ignore-missing", "HEAD", "--branches", "--remotes"];
const FORMAT: &str = "--format=%H%n%P%n%an%n%ct%n%at%n%B%x01%N";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    pub id: ObjectId,
    pub parents: Vec<ObjectId>,
    pub author: String,
    pub time: Timestamp,
    /// A rebase keeps this time, and so does `git commit -C`.
    pub authored: Timestamp,
    /// A task that was renumbered since has its new ID here.
    pub message: String,
    pub renumbered: Renumbering,
}

impl Commit {
    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    pub fn trailer(&self, trailer: Trailer) -> Option<&str> {
        self.trailers(trailer).next()
    }

    /// Returns the value of each line of this trailer, since a long list takes several.
    pub fn trailers(&self, trailer: Trailer) -> impl Iterator<Item = &str> {
        let last_paragraph = self.message.trim_end().rsplit_once("\n\n").map_or("", |(_, last)| last);
        last_paragraph.lines().filter_map(move |line| trailer.value_in(line))
    }

    /// Returns the part of a merge's subject that says what was merged, and not into what.
    pub fn merged_name(&self) -> Option<&str> {
        self.subject().split(" into ").next().filter(|_| self.is_merge())
    }

    pub fn is_merge(&self) -> bool {
        self.parents.len() > 1
    }
}

#[derive(Clone, Debug, Default)]
pub struct LogQuery {
    /// Each is a commit ID, `^ID` to exclude an ancestry, or `ID..ID`. An empty list means HEAD and
    /// every branch.
    pub revisions: Vec<String>,
    /// Selects the commits whose message holds one of these, in any letter case.
    pub containing: Vec<String>,
    /// Selects the commits that `containing` does not match.
    pub invert: bool,
    pub paths: Vec<RepoPath>,
    pub limit: Option<usize>,
}

impl LogQuery {
    pub fn between(from: &ObjectId, to: &ObjectId) -> Self {
        Self { revisions: vec![format!("{from}..{to}")], ..Self::default() }
    }

    pub fn up_to(tip: &ObjectId) -> Self {
        Self { revisions: vec![tip.to_string()], ..Self::default() }
    }
}

impl Repository {
    /// Returns those of the commits that the repository has, in the given order.
    pub fn commits(&self, ids: &[ObjectId]) -> Result<Vec<Commit>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        if let Some(commits) = self.direct().and_then(|direct| direct.commits(ids)) {
            return Ok(commits);
        }
        let input: String = ids.iter().map(|id| format!("{id}\n")).collect();
        let log = ["log", "-z", FORMAT, "--no-walk=unsorted", "--ignore-missing", "--stdin"];
        let output = self.git().args(log).args(SHOW_NOTES).input(input).text()?;
        Ok(output.split('\0').filter_map(parse_commit).filter(|commit| ids.contains(&commit.id)).collect())
    }

    /// Returns the commits that one of the tips has and `other` lacks, in any order.
    pub fn commits_beyond(&self, other: &ObjectId, tips: &[&ObjectId]) -> Result<Vec<Commit>> {
        if let Some(commits) = self.direct().and_then(|direct| direct.commits_beyond(other, tips)) {
            return Ok(commits);
        }
        let input: String = tips.iter().map(|id| format!("{id}\n")).chain([format!("^{other}\n")]).collect();
        let output =
            self.git().args(["log", "-z", FORMAT, "--stdin"]).args(SHOW_NOTES).input(input).text()?;
        Ok(output.split('\0').filter_map(parse_commit).collect())
    }

    /// Returns those of the commits that `tip` does not contain, newest first. Unknown ones are left out.
    pub fn lacking_from<'a>(
        &self,
        tip: &ObjectId,
        ids: impl IntoIterator<Item = &'a ObjectId>,
    ) -> Result<Vec<ObjectId>> {
        let ids: HashSet<&ObjectId> = ids.into_iter().collect();
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let listed: Vec<&ObjectId> = ids.iter().copied().collect();
        if let Some(lacking) = self.direct().and_then(|direct| direct.lacking_from(tip, &listed)) {
            return Ok(lacking);
        }
        let input: String = ids.iter().map(|id| format!("{id}\n")).chain([format!("^{tip}\n")]).collect();
        let ahead = self
            .git()
            .args(["rev-list", "--date-order", "--ignore-missing", "--stdin"])
            .input(input)
            .text()?;
        Ok(ahead.lines().map(ObjectId::from).filter(|id| ids.contains(id)).collect())
    }

    /// Returns the latest commit that leads to HEAD and adds or removes a line that matches `pattern`.
    pub fn last_change_of_line(&self, file: &RepoPath, pattern: &str) -> Option<ObjectId> {
        let log = ["log", "--max-count=1", "--format=%H", "--no-textconv", "-G", pattern, "HEAD"];
        self.git().args(log).paths([file]).answer().filter(|found| !found.is_empty()).map(ObjectId::from)
    }

    /// Returns the commit that `tip`'s branch was on at a time.
    pub fn commit_at(&self, tip: &ObjectId, time: Timestamp) -> Option<ObjectId> {
        let list =
            ["rev-list", "--first-parent", "--max-count=1", &format!("--min-age={}", time.as_second())];
        self.git().args(list).args([tip.as_str()]).answer().filter(|id| !id.is_empty()).map(ObjectId::from)
    }

    /// Counts the commits that `tip` has and `other` lacks.
    pub fn count_beyond(&self, tip: &ObjectId, other: Option<&ObjectId>) -> Result<usize> {
        let count =
            self.git().args(["rev-list", "--count", tip.as_str()]).args(other.map(|it| format!("^{it}")));
        Ok(count.text()?.parse().unwrap_or_default())
    }

    /// Counts the commits on any branch that were made at `since` or later.
    pub fn count_since(&self, since: Timestamp) -> Result<usize> {
        let age = format!("--max-age={}", since.as_second().max(0));
        Ok(self.git().args(["rev-list", &age]).args(EVERY_BRANCH).text()?.lines().count())
    }

    /// Returns each file under `paths` that was added (`true`) or deleted on the way to `tip`, oldest first.
    pub fn additions_and_deletions(
        &self,
        tip: &ObjectId,
        paths: &[RepoPath],
    ) -> Result<Vec<(bool, RepoPath)>> {
        let log =
            ["log", "-z", "--format=", "--name-status", "--no-renames", "--diff-filter=AD", "--reverse"];
        let paths = paths.iter().map(|path| if path.is_root() { "." } else { path.as_str() });
        let output =
            self.git().args(log).args(["--topo-order", &tip.to_string(), "--"]).args(paths).text()?;
        let words: Vec<&str> = output.split('\0').filter(|word| !word.is_empty()).collect();
        Ok(words.as_chunks().0.iter().map(|[status, file]| (status.trim() == "A", (*file).into())).collect())
    }

    /// Returns the matching commits, newest first.
    pub fn log(&self, query: &LogQuery) -> Result<Vec<Commit>> {
        if let Some(commits) = self.direct().and_then(|direct| direct.log(query)) {
            return Ok(commits);
        }
        let everything = EVERY_BRANCH.map(str::to_owned);
        let output = self
            .git()
            .args(["log", "-z", FORMAT, "--fixed-strings", "--regexp-ignore-case"])
            .args(SHOW_NOTES)
            .args(query.containing.iter().map(|text| format!("--grep={text}")))
            .args(query.invert.then_some("--invert-grep"))
            .args(query.limit.map(|limit| format!("--max-count={limit}")))
            // Ordering parents after children walks the whole history, so a limited query does
            // without it.
            .args(query.limit.is_none().then_some("--date-order"))
            .args(if query.revisions.is_empty() { &everything[..] } else { &query.revisions })
            .paths(query.paths.iter().filter(|path| !path.is_root()))
            .text()?;
        Ok(output.split('\0').filter_map(parse_commit).collect())
    }
}

fn parse_commit(record: &str) -> Option<Commit> {
    let [id, parents, author, time, authored, message] = record.splitn(6, '\n').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let (message, renumbered) = as_renumbered(message);
    Some(Commit {
        id: id.into(),
        parents: parents.split_whitespace().map(ObjectId::from).collect(),
        author: author.to_owned(),
        time: Timestamp::from_second(time.parse().ok()?).ok()?,
        // A commit with a malformed author date is still listed.
        authored: authored.parse().ok().and_then(|at| Timestamp::from_second(at).ok()).unwrap_or_default(),
        message,
        renumbered,
    })
}
