//! Turns a file's two versions into hunks, and a series of commits into one diff.

use std::collections::HashMap;
use std::os::unix::ffi::OsStringExt;

use super::changes::{SUBMODULE, Source};
use super::{FileChange, Objects, Version};
use crate::board::RepoPath;
use crate::logging::LogFailure;

/// Larger files are named but not compared.
const FILE_LIMIT: u64 = 8 << 20;
/// Lines of one file past this are counted but not kept.
const LINE_LIMIT: usize = 100_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileDiff {
    pub path: RepoPath,
    pub renamed_from: Option<RepoPath>,
    pub old_mode: Option<u32>,
    pub new_mode: Option<u32>,
    pub added: usize,
    pub removed: usize,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Body {
    Text { hunks: Vec<Hunk>, lines_left_out: usize },
    Binary { old_size: u64, new_size: u64 },
    TooLarge { size: u64, limit: u64 },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    pub header: String,
    pub lines: Vec<DiffLine>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DiffLine {
    pub kind: LineKind,
    pub old_number: Option<u32>,
    pub new_number: Option<u32>,
    /// The text has no `\n` at its end.
    pub text: String,
    pub lacks_newline: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    Context,
    Added,
    Removed,
}

impl LineKind {
    pub fn sign(self) -> char {
        match self {
            Self::Context => ' ',
            Self::Added => '+',
            Self::Removed => '-',
        }
    }
}

impl FileDiff {
    pub fn hunks(&self) -> &[Hunk] {
        match &self.body {
            Body::Text { hunks, .. } => hunks,
            Body::Binary { .. } | Body::TooLarge { .. } => &[],
        }
    }

    pub fn lines(&self) -> impl Iterator<Item = &DiffLine> {
        self.hunks().iter().flat_map(|hunk| &hunk.lines)
    }
}

/// A version's bytes, or its size where it is too large.
type Loaded = Result<Vec<u8>, u64>;

impl Objects {
    pub fn diff(&self, change: &FileChange) -> FileDiff {
        let path = change.path();
        let (body, added, removed) = match (self.load(change.old.as_ref()), self.load(change.new.as_ref())) {
            (Ok(old), Ok(new)) => FileDiff::compare(&old, &new),
            (_, Err(size)) | (Err(size), _) => (Body::TooLarge { size, limit: FILE_LIMIT }, 0, 0),
        };
        FileDiff {
            renamed_from: change.paths().next().filter(|old| **old != path).cloned(),
            path,
            old_mode: change.old.as_ref().map(|old| old.mode),
            new_mode: change.new.as_ref().map(|new| new.mode),
            added,
            removed,
            body,
        }
    }

    /// Returns the net effect of a series of changes, without what others did to the same files in
    /// between. A file appears more than once if the two cannot be separated.
    pub fn combine(&self, series: impl IntoIterator<Item = FileChange>) -> Vec<FileChange> {
        let mut combined: Vec<FileChange> = Vec::new();
        let mut latest: HashMap<RepoPath, usize> = HashMap::new();
        for change in series {
            let earlier = change.paths().next().and_then(|path| latest.remove(path));
            let joined = earlier.and_then(|index| Some((index, self.join(&combined[index], &change)?)));
            latest.insert(change.path(), joined.as_ref().map_or(combined.len(), |(index, _)| *index));
            match joined {
                Some((index, joined)) => combined[index] = joined,
                None => combined.push(change),
            }
        }
        combined.retain(|change| change.old != change.new);
        combined.sort_by_key(FileChange::path);
        combined
    }

    fn join(&self, first: &FileChange, second: &FileChange) -> Option<FileChange> {
        if first.new == second.old {
            return Some(FileChange { old: first.old.clone(), new: second.new.clone() });
        }
        // The first change is reverted in the version that the second began from. The new side then
        // stays the real file, with its real line numbers.
        let source =
            Source::Merged(self.merge(first.new.as_ref()?, second.old.as_ref()?, first.old.as_ref()?)?);
        Some(FileChange { old: Some(Version { source, ..first.old.clone()? }), new: second.new.clone() })
    }

    pub(super) fn load(&self, version: Option<&Version>) -> Loaded {
        self.load_within(version, FILE_LIMIT)
    }

    /// Returns a version's bytes, or its size if that is over `limit`.
    pub fn load_within(&self, version: Option<&Version>, limit: u64) -> Loaded {
        let Some(version) = version else { return Ok(Vec::new()) };
        match &version.source {
            Source::Blob(id) if version.mode == SUBMODULE => Ok(format!("Subproject commit {id}\n").into()),
            Source::Blob(id) => {
                self.blob(id, limit).map_or(Ok(Vec::new()), |blob| blob.bytes.ok_or(blob.size))
            }
            Source::Merged(bytes) => Ok(bytes.clone()),
            Source::Disk(path) => match path.symlink_metadata() {
                Ok(found) if found.is_symlink() => Ok(path
                    .read_link()
                    .or_log("read a changed link")
                    .unwrap_or_default()
                    .into_os_string()
                    .into_vec()),
                Ok(found) if found.len() > limit => Err(found.len()),
                Ok(found) if found.is_file() => {
                    Ok(std::fs::read(path).or_log("read a changed file").unwrap_or_default())
                }
                _ => Ok(Vec::new()),
            },
        }
    }
}

impl FileDiff {
    pub fn of_texts(path: &RepoPath, old: &str, new: &str) -> Self {
        let (body, added, removed) = Self::compare(old.as_bytes(), new.as_bytes());
        let mode = Some(super::changes::PLAIN_FILE);
        Self { path: path.clone(), renamed_from: None, old_mode: mode, new_mode: mode, added, removed, body }
    }

    fn compare(old: &[u8], new: &[u8]) -> (Body, usize, usize) {
        let binary = (Body::Binary { old_size: old.len() as u64, new_size: new.len() as u64 }, 0, 0);
        if old != new && [old, new].iter().any(|bytes| bytes.iter().take(8000).any(|&byte| byte == 0)) {
            return binary;
        }
        compare_text(old, new).or_log("compare two texts").unwrap_or(binary)
    }
}

fn compare_text(old: &[u8], new: &[u8]) -> Result<(Body, usize, usize), git2::Error> {
    let mut options = git2::DiffOptions::new();
    options.force_text(true).indent_heuristic(true);
    let patch = git2::Patch::from_buffers(old, None, new, None, Some(&mut options))?;
    let (_, added, removed) = patch.line_stats()?;
    let (mut hunks, mut lines_allowed, mut lines_left_out) = (Vec::new(), LINE_LIMIT, 0);
    for index in 0..patch.num_hunks() {
        let (hunk, count) = patch.hunk(index)?;
        let kept = count.min(lines_allowed);
        lines_allowed -= kept;
        lines_left_out += count - kept;
        let mut lines = Vec::with_capacity(kept);
        for number in 0..kept {
            lines.extend(diff_line(&patch.line_in_hunk(index, number)?));
        }
        if kept > 0 {
            hunks.push(Hunk { header: String::from_utf8_lossy(hunk.header()).trim_end().to_owned(), lines });
        }
    }
    Ok((Body::Text { hunks, lines_left_out }, added, removed))
}

fn diff_line(line: &git2::DiffLine<'_>) -> Option<DiffLine> {
    let kind = match line.origin() {
        ' ' => LineKind::Context,
        '+' => LineKind::Added,
        '-' => LineKind::Removed,
        _ => return None,
    };
    let ended = line.content().strip_suffix(b"\n");
    Some(DiffLine {
        kind,
        old_number: line.old_lineno(),
        new_number: line.new_lineno(),
        text: String::from_utf8_lossy(ended.unwrap_or(line.content())).into_owned(),
        lacks_newline: ended.is_none(),
    })
}
