//! Which files changed, and between which versions.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::program::Git;
use super::{Commit, ObjectId, Repository};
use crate::board::RepoPath;
use crate::error::Result;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileChange {
    /// A new file has no old version.
    pub old: Option<Version>,
    /// A deleted file has no new version.
    pub new: Option<Version>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    pub path: RepoPath,
    pub mode: u32,
    pub source: Source,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Blob(ObjectId),
    Disk(PathBuf),
    /// These bytes come from a merge in memory, and are stored nowhere.
    Merged(Vec<u8>),
}

pub const PLAIN_FILE: u32 = 0o100644;
pub const SUBMODULE: u32 = 0o160000;

impl Version {
    pub(super) fn blob(&self) -> Option<&ObjectId> {
        match &self.source {
            Source::Blob(id) => Some(id),
            Source::Disk(_) | Source::Merged(_) => None,
        }
    }
}

impl FileChange {
    pub fn paths(&self) -> impl DoubleEndedIterator<Item = &RepoPath> {
        let old = self.old.iter().filter(|old| self.new.as_ref().is_none_or(|new| new.path != old.path));
        old.chain(&self.new).map(|version| &version.path)
    }

    /// Returns when an uncommitted file was last written, unless it has gone since.
    pub fn modified(&self) -> Option<jiff::Timestamp> {
        let Source::Disk(path) = &self.new.as_ref()?.source else { return None };
        path.metadata().ok()?.modified().ok()?.try_into().ok()
    }

    /// Returns the file's path, or its last path if it was deleted.
    pub fn path(&self) -> RepoPath {
        self.paths().next_back().cloned().unwrap_or_default()
    }
}

const RAW: [&str; 5] = ["-r", "-z", "--raw", "--no-abbrev", "--find-renames"];

impl Repository {
    pub fn changes_between(&self, from: &ObjectId, to: &ObjectId) -> Result<Vec<FileChange>> {
        if let Some(changes) = self.direct().and_then(|direct| direct.changes_between(from, to)) {
            return Ok(changes);
        }
        let output = self.git().args(["diff-tree"]).args(RAW).args([from.as_str(), to.as_str()]).text()?;
        Ok(parse_raw(&output).into_values().next().unwrap_or_default())
    }

    /// Returns what each commit changed itself. A merge counts as changing nothing.
    pub fn changes_of<'a>(
        &self,
        commits: impl IntoIterator<Item = &'a ObjectId>,
    ) -> Result<HashMap<ObjectId, Vec<FileChange>>> {
        let commits: Vec<&ObjectId> = commits.into_iter().collect();
        if commits.is_empty() {
            return Ok(HashMap::new());
        }
        if let Some(changes) = self.direct().and_then(|direct| direct.changes_of(&commits)) {
            return Ok(changes);
        }
        let input: String = commits.iter().map(|id| format!("{id}\n")).collect();
        Ok(parse_raw(&self.git().args(["diff-tree", "--stdin", "--root"]).args(RAW).input(input).text()?))
    }

    /// Returns the paths that a merge's author changed, beyond what git brought in. Other commits
    /// have none.
    pub fn changed_by_merge_author(&self, commit: &Commit) -> Result<Vec<RepoPath>> {
        self.beyond_merge(&commit.parents, |tree| {
            Ok(self.changes_between(tree, &commit.id)?.iter().flat_map(FileChange::paths).cloned().collect())
        })
    }

    /// Returns the paths that a commit made from this index would change, less what a merge brings
    /// in.
    pub fn staged_paths(&self, index: Option<&Path>) -> Result<Vec<RepoPath>> {
        let against = |tree: Option<&ObjectId>| {
            let git = self.git().args(["diff", "--cached", "--name-only", "--no-renames", "-z"]);
            let git = git.args(tree.map(ObjectId::as_str)).args(["--"]);
            let names = match index {
                Some(index) => git.index(index),
                None => git,
            }
            .text()?;
            Ok(names.split_terminator('\0').map(RepoPath::from).collect())
        };
        let Ok(merged) = std::fs::read_to_string(self.git_dir.join("MERGE_HEAD")) else {
            return against(None);
        };
        let parents: Vec<ObjectId> =
            self.head().into_iter().chain(merged.lines().map(ObjectId::from)).collect();
        self.beyond_merge(&parents, |tree| against(Some(tree)))
    }

    /// Returns the paths in which a merge's result differs from git's own merge of `parents`.
    /// `differing` gives the paths in which the result differs from a tree.
    fn beyond_merge(
        &self,
        parents: &[ObjectId],
        differing: impl Fn(&ObjectId) -> Result<Vec<RepoPath>>,
    ) -> Result<Vec<RepoPath>> {
        let [first, second, more @ ..] = parents else { return Ok(Vec::new()) };
        if let Some((by_git, _)) = more.is_empty().then(|| self.merge_by_git(first, second)).flatten() {
            return differing(&by_git);
        }
        // Without git's own merge, the next best answer is the paths that differ from every parent.
        let mut paths = differing(first)?;
        for parent in &parents[1..] {
            let also: HashSet<RepoPath> = differing(parent)?.into_iter().collect();
            paths.retain(|path| also.contains(path));
        }
        Ok(paths)
    }

    /// Returns how the files of `checkout`, new ones included, differ from its HEAD.
    pub fn uncommitted_changes(&self, checkout: &Path) -> Result<Vec<FileChange>> {
        // Clean filters are turned off, since status would run them and reading must run no
        // configured program.
        let settings = self.settings();
        let filters = settings.iter().map(|setting| &setting.key).filter(|key| key.starts_with("filter."));
        let status = Git::new(checkout)
            .args(filters.flat_map(|key| ["-c".to_owned(), format!("{key}=")]))
            .args(["status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames"])
            .args(["--ignore-submodules=all"])
            .text()?;
        Ok(status.split('\0').filter_map(|entry| status_change(entry, checkout)).collect())
    }
}

fn status_change(entry: &str, checkout: &Path) -> Option<FileChange> {
    let fields = |count: usize| entry.splitn(count, ' ').collect::<Vec<_>>();
    let (path, old, mode) = match (&fields(2)[..], &fields(9)[..], &fields(11)[..]) {
        (&["?", path], ..) if !path.ends_with('/') => (path, None, "100644"),
        (_, &["1", _, _, old_mode, _, mode, id, _, path], _) => (path, version(path, old_mode, id), mode),
        (.., &["u", _, _, _, ours, _, mode, _, id, _, path]) => (path, version(path, ours, id), mode),
        _ => return None,
    };
    let new = version(path, mode, "").map(|new| Version { source: Source::Disk(checkout.join(path)), ..new });
    (old.is_some() || new.is_some()).then_some(FileChange { old, new })
}

pub(super) fn version(path: &str, mode: &str, id: &str) -> Option<Version> {
    let mode = u32::from_str_radix(mode, 8).ok().filter(|&mode| mode != 0)?;
    Some(Version { path: path.into(), mode, source: Source::Blob(id.into()) })
}

fn parse_raw(output: &str) -> HashMap<ObjectId, Vec<FileChange>> {
    let mut changes: HashMap<ObjectId, Vec<FileChange>> = HashMap::new();
    let mut commit = "";
    let mut fields = output.split_terminator('\0');
    while let Some(field) = fields.next() {
        let header: Vec<&str> = field.trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, status] = header[..] else {
            commit = field;
            continue;
        };
        let old_path = fields.next().unwrap_or_default();
        let new_path = if status.starts_with('R') { fields.next().unwrap_or_default() } else { old_path };
        let (old, new) = (version(old_path, old_mode, old_id), version(new_path, new_mode, new_id));
        changes.entry(commit.into()).or_default().push(FileChange { old, new });
    }
    changes
}
