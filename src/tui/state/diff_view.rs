//! The state of an open diff, which shows a task's work or one commit.

use crate::evidence::Evidence;
use crate::ops::TaskDiff;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::diff::{Chunk, Colours, DiffRows, File, Row, Section, number_of};
use super::{Query, step_within};
use crate::board::TaskId;
use crate::error::Error;
use crate::git::{Commit, DiffLine, LineKind, ObjectId};
use crate::history::{Origin, ReviewFile};
use crate::phrase::{Phrase, phrase, plural};
use crate::rules::ledger_state::{LineComment, Round};
use crate::rules::verification::{self, Finding};
use crate::store::ReviewDraft;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DiffSubject {
    Task(TaskId),
    Commit(Commit),
}

#[derive(Debug, Default)]
pub struct LoadedDiff {
    /// The commits that an approval records, oldest first.
    pub commits: Vec<ObjectId>,
    pub origin: Phrase,
    pub why_empty: Phrase,
    /// The task has this answer in place of a change.
    pub answer: Option<String>,
    pub warnings: Vec<Phrase>,
    pub evidence: Evidence,
    findings: Vec<Finding>,
    work: Vec<File>,
    since_rejection: Option<Vec<File>>,
    /// Files that no approval covers: uncommitted changes, and changed context.
    outside_approval: Vec<File>,
}

fn files(reviews: Vec<ReviewFile>, section: Section) -> Vec<File> {
    reviews.into_iter().map(|review| File::new(review, section)).collect()
}

impl LoadedDiff {
    pub fn of_commit(reviews: Vec<ReviewFile>) -> Self {
        let why_empty = phrase!("This commit changes no file.", "这个提交没有改动任何文件。");
        Self { work: files(reviews, Section::Work), why_empty, ..Self::default() }
    }

    pub fn of_task(diff: TaskDiff) -> Self {
        let warnings = diff.warnings();
        let TaskDiff { ref task, review, drifts, evidence } = diff;
        let (commits, answer) = (review.work.ids(), review.work.answer(task).map(str::to_owned));
        let (count, ending, target) = (commits.len(), plural(commits.len()), &review.work.target.name);
        let origin = match &review.work.origin {
            _ if answer.is_some() => phrase!("needs no merge", "无需合并"),
            Origin::Branch { name, .. } => {
                phrase!("{name} → {target} · {count} commit{ending}", "{name} → {target} · {count} 个提交")
            }
            Origin::Mentions { .. } => phrase!("{count} commit{ending}", "{count} 个提交"),
        };
        let drifts = drifts
            .into_iter()
            .map(|drift| ReviewFile { diff: drift.diff, is_generated: false, change: None })
            .collect();
        Self {
            commits,
            origin,
            why_empty: review.why_empty(task),
            answer,
            warnings,
            evidence,
            findings: verification::verdicts(task).into_iter().flat_map(|verdict| verdict.findings).collect(),
            work: files(review.files, Section::Work),
            since_rejection: review.since_rejection.map(|since| files(since, Section::Work)),
            outside_approval: [
                files(review.uncommitted, Section::Uncommitted),
                files(drifts, Section::Drift),
            ]
            .concat(),
        }
    }

    pub fn was_rejected(&self) -> bool {
        self.since_rejection.is_some()
    }
}

pub struct DiffView {
    pub subject: DiffSubject,
    pub loaded: Option<Arc<LoadedDiff>>,
    /// The work as it is now, if its commits are no longer those on the screen.
    pub newer: Option<Arc<LoadedDiff>>,
    pub failure: Option<Error>,
    pub files: Vec<File>,
    pub content: DiffRows,
    pub cursor: usize,
    pub answer_scroll: usize,
    pub is_since_rejection: bool,
    pub query: Query,
    /// An empty entry marks a chunk whose colours have been requested.
    pub colours: HashMap<Chunk, Colours>,
    /// The fingerprints of the files that were folded or unfolded by hand.
    toggled: HashSet<u64>,
}

impl DiffView {
    pub fn new(subject: DiffSubject) -> Self {
        Self {
            subject,
            loaded: None,
            newer: None,
            failure: None,
            files: Vec::new(),
            content: DiffRows::default(),
            cursor: 0,
            answer_scroll: 0,
            is_since_rejection: false,
            query: Query::default(),
            colours: HashMap::new(),
            toggled: HashSet::new(),
        }
    }

    pub fn task(&self) -> Option<&TaskId> {
        if let DiffSubject::Task(id) = &self.subject { Some(id) } else { None }
    }

    /// Returns the answer that is shown where there are no files.
    pub fn answer(&self) -> Option<&str> {
        self.loaded.as_ref()?.answer.as_deref().filter(|_| self.files.is_empty())
    }

    pub fn is_folded(&self, file: &File, draft: &ReviewDraft) -> bool {
        (is_viewed(file, draft) || file.review.is_generated) != self.toggled.contains(&file.fingerprint)
    }

    /// Builds the rows afresh. The cursor stays on its line, or else goes to its file or the first change.
    pub fn lay_out(&mut self, draft: &ReviewDraft, rejection: Option<&Round>, is_split: bool) {
        let Some(loaded) = &self.loaded else { return };
        let before = self
            .row()
            .map(|(file, row)| (file.diff().path.clone(), file.section, row, self.line().map(number_of)));
        let work =
            loaded.since_rejection.as_ref().filter(|_| self.is_since_rejection).unwrap_or(&loaded.work);
        self.files = work.iter().chain(&loaded.outside_approval).cloned().collect();
        let earlier =
            rejection.iter().flat_map(|round| &round.comments).map(|comment| (comment.clone(), true));
        let comments = earlier.chain(draft.comments.iter().map(|comment| (comment.clone(), false))).collect();
        self.content = DiffRows::of(
            &self.files,
            |file| self.is_folded(file, draft),
            is_split,
            comments,
            loaded.findings.clone(),
            &loaded.evidence.warnings,
        );
        let same = before.and_then(|(path, section, row, number)| {
            let file =
                self.files.iter().position(|file| file.diff().path == path && file.section == section)?;
            let rows = self.content.rows.iter().enumerate().filter(|(_, (row_file, _))| *row_file == file);
            let distance = |at: usize, candidate: Row| match (self.line_at(at).map(number_of), number) {
                _ if candidate == row => 0,
                (Some(other), Some(number)) => 1 + other.abs_diff(number),
                _ => u32::MAX - u32::from(candidate == Row::File),
            };
            rows.min_by_key(|(at, (_, candidate))| distance(*at, *candidate)).map(|(at, _)| at)
        });
        self.cursor = same.unwrap_or_else(|| self.first_change(0));
    }

    /// Returns the first changed row at or after `from` in the same file, or else `from`.
    pub fn first_change(&self, from: usize) -> usize {
        let is_change = |at: &usize| self.line_at(*at).is_some_and(|line| line.kind != LineKind::Context);
        let file = self.content.rows.get(from).map(|(file, _)| *file);
        (from..self.content.rows.len())
            .take_while(|at| Some(self.content.rows[*at].0) == file)
            .find(is_change)
            .unwrap_or(from)
    }

    pub fn row(&self) -> Option<(&File, Row)> {
        let (file, row) = self.content.rows.get(self.cursor)?;
        Some((self.files.get(*file)?, *row))
    }

    pub fn line(&self) -> Option<&DiffLine> {
        self.line_at(self.cursor)
    }

    fn line_at(&self, at: usize) -> Option<&DiffLine> {
        let &(file, Row::Line { hunk, line, .. }) = self.content.rows.get(at)? else { return None };
        Some(self.files[file].line(hunk, line))
    }

    /// Returns the comment that was typed at the cursor, or a new one for the cursor's line.
    pub fn comment_here(&self) -> Option<LineComment> {
        let comment_at = |at: usize| match self.content.rows.get(at)? {
            (_, Row::Comment(nth)) => Some(&self.content.comments[*nth]),
            _ => None,
        };
        let below = (self.cursor + 1..)
            .map_while(comment_at)
            .find(|placed| !placed.is_earlier)
            .filter(|_| self.line().is_some());
        if let Some(placed) = comment_at(self.cursor).filter(|placed| !placed.is_earlier).or(below) {
            return Some(placed.comment.clone());
        }
        let (file, line) = (self.row()?.0, self.line()?);
        let (path, on_removed) = (file.diff().path.clone(), line.kind == LineKind::Removed);
        Some(LineComment {
            file: path,
            line: number_of(line),
            on_removed,
            code: line.text.clone(),
            text: String::new(),
        })
    }

    pub fn step(&mut self, by: isize) {
        self.cursor = step_within(self.cursor, by, self.content.rows.len());
    }

    pub fn jump_to_hunk(&mut self, is_forward: bool) {
        let starts = self.content.rows.iter().enumerate().filter(|(_, (_, row))| matches!(row, Row::Hunk(_)));
        let mut changes = starts.map(|(at, _)| self.first_change(at));
        let found = if is_forward {
            changes.find(|at| *at > self.cursor)
        } else {
            changes.rfind(|at| *at < self.cursor)
        };
        self.cursor = found.unwrap_or(self.cursor);
    }

    pub fn jump_to_file(&mut self, file: usize) {
        self.cursor =
            self.content.rows.iter().position(|row| *row == (file, Row::File)).unwrap_or(self.cursor);
    }

    pub fn file_index(&self) -> usize {
        self.content.rows.get(self.cursor).map_or(0, |(file, _)| *file)
    }

    pub fn set_folded(&mut self, is_folded: bool, draft: &ReviewDraft) {
        let Some((file, _)) = self.row() else { return };
        let fingerprint = file.fingerprint;
        if self.is_folded(file, draft) != is_folded && !self.toggled.remove(&fingerprint) {
            self.toggled.insert(fingerprint);
        }
    }

    /// Moves to a match and returns whether there is one. A folded file that matches is unfolded.
    pub fn find(&mut self, direction: super::SearchDirection, draft: &ReviewDraft) -> bool {
        let has = |text: &str| !self.query.match_ranges(text).is_empty();
        let matches = |at: usize| match self.content.rows[at] {
            (file, Row::Line { hunk, line, partner }) => {
                partner.into_iter().chain([line]).any(|line| has(&self.files[file].line(hunk, line).text))
            }
            (file, Row::File) => {
                let file = &self.files[file];
                has(file.diff().path.as_str())
                    || self.is_folded(file, draft) && file.diff().lines().any(|line| has(&line.text))
            }
            _ => false,
        };
        let found = direction.find(self.cursor, self.content.rows.len(), matches);
        if let Some(found) = found {
            self.cursor = found;
            self.set_folded(false, draft);
        }
        found.is_some()
    }

    /// Returns the chunks within `rows` whose colours have not been requested, and marks them as requested.
    pub fn request_colours(&mut self, rows: std::ops::Range<usize>) -> Vec<(Chunk, Arc<ReviewFile>)> {
        let mut wanted = Vec::new();
        for &(file, row) in self.content.rows.iter().take(rows.end).skip(rows.start) {
            let Row::Line { hunk, line, .. } = row else { continue };
            let chunk = Chunk::around(&self.files[file], hunk, line).0;
            self.colours.entry(chunk).or_insert_with(|| {
                wanted.push((chunk, self.files[file].review.clone()));
                Colours::new()
            });
        }
        wanted
    }
}

pub fn is_viewed(file: &File, draft: &ReviewDraft) -> bool {
    draft.viewed.get(&file.diff().path) == Some(&file.fingerprint)
}
