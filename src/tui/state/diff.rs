//! A diff as rows to scroll through.

use crate::evidence::Warning;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use crate::git::{Body, DiffLine, FileDiff, LineKind};
use crate::history::ReviewFile;
use crate::rules::ledger_state::LineComment;
use crate::rules::verification::Finding;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Comment,
    Literal,
    Constant,
    Keyword,
    Name,
}

pub type Tokens = Vec<(Range<usize>, Token)>;
/// The tokens of each line of a chunk.
pub type Colours = Vec<Tokens>;

/// Lines are coloured this many at a time, so that the end of a long hunk need not wait for its start.
const CHUNK_LINES: usize = 120;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Chunk {
    fingerprint: u64,
    hunk: usize,
    nth: usize,
}

impl Chunk {
    /// Returns the chunk that holds a line, and the line's index in that chunk.
    pub fn around(file: &File, hunk: usize, line: usize) -> (Self, usize) {
        (Self { fingerprint: file.fingerprint, hunk, nth: line / CHUNK_LINES }, line % CHUNK_LINES)
    }

    pub fn lines_of(self, diff: &FileDiff) -> &[DiffLine] {
        diff.hunks()
            .get(self.hunk)
            .and_then(|hunk| hunk.lines.chunks(CHUNK_LINES).nth(self.nth))
            .unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    Work,
    Uncommitted,
    /// Context files that changed after the task was claimed.
    Drift,
}

#[derive(Clone, Debug)]
pub struct File {
    pub review: Arc<ReviewFile>,
    pub section: Section,
    /// A hash of the diff. Viewed marks store it, so it must be computed alike in every release.
    pub fingerprint: u64,
}

impl File {
    pub fn new(review: ReviewFile, section: Section) -> Self {
        let diff = &review.diff;
        let summary = match diff.body {
            Body::Text { lines_left_out, .. } => {
                [diff.added, diff.removed, lines_left_out].map(|count| count as u64)
            }
            Body::Binary { old_size, new_size } => [old_size, new_size, 0],
            Body::TooLarge { size, .. } => [size, 0, 0],
        };
        let lines =
            diff.lines().flat_map(|line| [line.kind.sign() as u8].into_iter().chain(line.text.bytes()));
        let bytes =
            diff.path.as_str().bytes().chain(summary.into_iter().flat_map(u64::to_le_bytes)).chain(lines);
        let fingerprint = crate::board::stable_hash(bytes);
        Self { review: review.into(), section, fingerprint }
    }

    pub fn diff(&self) -> &FileDiff {
        &self.review.diff
    }

    pub fn has_two_sides(&self) -> bool {
        self.diff().old_mode.is_some() && self.diff().new_mode.is_some()
    }

    pub fn line(&self, hunk: usize, line: usize) -> &DiffLine {
        &self.diff().hunks()[hunk].lines[line]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Row {
    /// The heading of the section that starts with this file.
    Section,
    File,
    /// A note that says what is not shown, and why.
    Omission,
    Hunk(usize),
    /// In the side-by-side view, `partner` is the removed line to the left of an added one.
    Line {
        hunk: usize,
        line: usize,
        partner: Option<usize>,
    },
    /// An index into the comments.
    Comment(usize),
    /// An index into a verifier's findings.
    Finding(usize),
    /// An index into the warnings of the evidence.
    Warning(usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlacedComment {
    pub comment: LineComment,
    /// Set when the comment belongs to the last rejection, and was not typed for this one.
    pub is_earlier: bool,
    /// Set when the comment's line is no longer in the diff.
    pub is_outdated: bool,
}

#[derive(Default)]
pub struct DiffRows {
    /// Each row comes with the index of its file.
    pub rows: Vec<(usize, Row)>,
    pub comments: Vec<PlacedComment>,
    pub findings: Vec<Finding>,
}

impl DiffRows {
    /// Each of `comments` comes with a flag that says whether it belongs to the last rejection.
    pub fn of(
        files: &[File],
        is_folded: impl Fn(&File) -> bool,
        is_split: bool,
        comments: Vec<(LineComment, bool)>,
        findings: Vec<Finding>,
        warnings: &[Warning],
    ) -> Self {
        let mut content = Self::default();
        let mut at_lines: HashMap<(usize, usize, usize), Vec<Row>> = HashMap::new();
        let mut at_files: HashMap<usize, Vec<Row>> = HashMap::new();
        for (nth, warning) in warnings.iter().enumerate() {
            if let Some(file) = files.iter().position(|file| Some(&file.diff().path) == warning.file.as_ref())
            {
                at_files.entry(file).or_default().push(Row::Warning(nth));
            }
        }
        for (nth, (comment, is_earlier)) in comments.into_iter().enumerate() {
            let place = locate(files, &comment);
            let file = files.iter().position(|file| file.diff().path == comment.file);
            match (place, file) {
                (Some(place), _) => at_lines.entry(place).or_default().push(Row::Comment(nth)),
                (None, Some(file)) => at_files.entry(file).or_default().push(Row::Comment(nth)),
                (None, None) => content.rows.push((0, Row::Comment(nth))),
            }
            content.comments.push(PlacedComment { comment, is_earlier, is_outdated: place.is_none() });
        }
        for (nth, finding) in findings.iter().enumerate().filter(|(_, finding)| finding.file.is_some()) {
            let Some(file) = files.iter().position(|file| Some(&file.diff().path) == finding.file.as_ref())
            else {
                content.rows.push((0, Row::Finding(nth)));
                continue;
            };
            let mut hunks = files[file].diff().hunks().iter().enumerate();
            let place = hunks.find_map(|(hunk_at, hunk)| {
                let is_named = |line: &DiffLine| line.new_number.is_some() && line.new_number == finding.line;
                Some((file, hunk_at, hunk.lines.iter().position(is_named)?))
            });
            place
                .map_or_else(|| at_files.entry(file).or_default(), |place| at_lines.entry(place).or_default())
                .push(Row::Finding(nth));
        }
        content.findings = findings;
        for (at, file) in files.iter().enumerate() {
            let mut push = |row: Row| content.rows.push((at, row));
            if file.section != at.checked_sub(1).map_or(Section::Work, |previous| files[previous].section) {
                push(Row::Section);
            }
            push(Row::File);
            for row in at_files.remove(&at).unwrap_or_default() {
                push(row);
            }
            if is_folded(file) {
                continue;
            }
            for (hunk, lines) in file.diff().hunks().iter().map(|hunk| &hunk.lines).enumerate() {
                push(Row::Hunk(hunk));
                for (line, partner) in partners(lines).into_iter().enumerate() {
                    if is_split && lines[line].kind == LineKind::Added && partner.is_some() {
                        continue;
                    }
                    let (line, partner) =
                        partner.filter(|_| is_split).map_or((line, partner), |added| (added, Some(line)));
                    push(Row::Line { hunk, line, partner });
                    for line in [Some(line), partner.filter(|_| is_split)].into_iter().flatten() {
                        for row in at_lines.remove(&(at, hunk, line)).unwrap_or_default() {
                            push(row);
                        }
                    }
                }
            }
            if !matches!(&file.diff().body, Body::Text { hunks, lines_left_out: 0 } if !hunks.is_empty()) {
                push(Row::Omission);
            }
        }
        content
    }
}

/// Pairs the nth of several removed lines with the nth of the added lines that follow them.
fn partners(lines: &[DiffLine]) -> Vec<Option<usize>> {
    let mut partners = vec![None; lines.len()];
    let (mut removed, mut start) = (0..0, 0);
    for group in lines.chunk_by(|one, other| one.kind == other.kind) {
        let span = start..start + group.len();
        for (old, new) in removed.zip(span.clone()).filter(|_| group[0].kind == LineKind::Added) {
            (partners[old], partners[new]) = (Some(new), Some(old));
        }
        start = span.end;
        removed = if group[0].kind == LineKind::Removed { span } else { 0..0 };
    }
    partners
}

pub fn number_of(line: &DiffLine) -> u32 {
    line.new_number.or(line.old_number).unwrap_or_default()
}

/// Returns the file, hunk and line that hold the comment's code, nearest to the comment's line number.
fn locate(files: &[File], comment: &LineComment) -> Option<(usize, usize, usize)> {
    let is_commented_file = |file: &File| {
        file.diff().path == comment.file || file.diff().renamed_from.as_ref() == Some(&comment.file)
    };
    let files = files.iter().enumerate().filter(|(_, file)| is_commented_file(file));
    let hunks = files.flat_map(|(file_at, file)| {
        file.diff().hunks().iter().enumerate().map(move |(hunk_at, hunk)| (file_at, hunk_at, hunk))
    });
    let lines = hunks.flat_map(|(file_at, hunk_at, hunk)| {
        hunk.lines.iter().enumerate().map(move |(line_at, line)| ((file_at, hunk_at, line_at), line))
    });
    let same = lines.filter(|(_, line)| {
        line.text == comment.code && (line.kind == LineKind::Removed) == comment.on_removed
    });
    same.min_by_key(|(_, line)| number_of(line).abs_diff(comment.line)).map(|(place, _)| place)
}
