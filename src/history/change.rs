//! A change, judged by its content: whether two are the same, and whether one is on the target.

use super::work::is_board_change;
use crate::board::{RepoPath, TaskId};
use crate::error::Result;
use crate::git::{Commit, FileChange, KeptOpen, LogQuery, ObjectId, Objects, Presence, Repository, Trailer};
use crate::project::{Project, Snapshot};
use crate::rules::Action;

/// The search for the commit that brought a change looks at this many that touch its files.
const COMMITS_SEARCHED: usize = 300;
const PATHS_SEARCHED: usize = 200;

/// What some commits do to everything but the board.
#[derive(Clone, Debug, Default)]
pub struct Change {
    /// These are oldest first.
    pub commits: Vec<ObjectId>,
    /// Commits that follow one another have a span. Those scattered among other people's have none.
    pub span: Option<Span>,
    pub files: Vec<FileChange>,
}

/// Two commits whose difference is a whole change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    pub base: ObjectId,
    pub tip: ObjectId,
}

/// These are ordered from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MergeState {
    /// The target has the change, perhaps with later edits on top.
    OnTarget,
    /// The target had the change, and a later commit removed all of it.
    TakenOff,
    Missing,
}

/// Reads and compares changes in one repository.
pub struct Changes<'a> {
    pub(super) repository: &'a Repository,
    pub(super) snapshot: &'a Snapshot,
    pub(super) objects: Objects,
    _open: KeptOpen,
}

impl<'a> Changes<'a> {
    pub fn new(project: &'a Project, snapshot: &'a Snapshot) -> Result<Self> {
        let repository = &project.repository;
        Ok(Self { repository, snapshot, objects: Objects::open(repository)?, _open: repository.keep_open() })
    }

    /// Returns `None` if the repository lacks one of the commits.
    pub fn of_commits(&self, ids: &[ObjectId]) -> Result<Option<Change>> {
        let commits = self.repository.commits(ids)?;
        if commits.len() < ids.len() {
            return Ok(None);
        }
        let span = self.span_of(&commits.iter().collect::<Vec<_>>())?;
        let files = match &span {
            Some(span) => self.between(span)?,
            None => {
                let mut each = self.repository.changes_of(ids)?;
                self.code(self.objects.combine(ids.iter().filter_map(|id| each.remove(id)).flatten()))
            }
        };
        Ok(Some(Change { commits: ids.to_vec(), span, files }))
    }

    pub(super) fn between(&self, span: &Span) -> Result<Vec<FileChange>> {
        Ok(self.code(self.repository.changes_between(&span.base, &span.tip)?))
    }

    fn code(&self, mut changes: Vec<FileChange>) -> Vec<FileChange> {
        changes.retain(|change| !is_board_change(self.snapshot, change));
        changes
    }

    /// The commits have a span if nothing lies between them but changes to the board.
    pub(super) fn span_of(&self, commits: &[&Commit]) -> Result<Option<Span>> {
        let is_own = |id: &ObjectId| commits.iter().any(|commit| commit.id == *id);
        // A branch that has merged the target in starts from what it merged last.
        let merged =
            commits.iter().rev().filter_map(|commit| commit.parents.get(1)).find(|parent| !is_own(parent));
        let base = merged.or_else(|| commits.first()?.parents.first());
        let Some((base, tip)) = base.zip(commits.last().map(|last| &last.id)) else { return Ok(None) };
        let between = self.repository.log(&LogQuery::between(base, tip))?;
        let others: Vec<&Commit> = between.iter().filter(|commit| !is_own(&commit.id)).collect();
        if between.len() - others.len() < commits.len() || others.iter().any(|commit| commit.is_merge()) {
            return Ok(None);
        }
        let foreign = self.repository.changes_of(others.iter().map(|commit| &commit.id))?;
        let is_whole = foreign.values().flatten().all(|change| is_board_change(self.snapshot, change));
        Ok(is_whole.then(|| Span { base: base.clone(), tip: tip.clone() }))
    }

    /// Tells whether `now` is `then` as a clean rebase or squash leaves it. What `then` did to other
    /// files must be on the target already.
    pub fn is_same(&self, task: &TaskId, then: &Change, now: &Change, target: &ObjectId) -> Result<bool> {
        let mut unmatched: Vec<&FileChange> = then.files.iter().collect();
        for change in &now.files {
            let by_name = unmatched.iter().position(|earlier| earlier.paths().eq(change.paths()));
            let is_renamed_on_target = |earlier: &&FileChange| {
                earlier.old.is_some()
                    && [earlier, change].iter().all(|one| one.paths().count() == 1)
                    && self.objects.file(target, &earlier.path(), 0).is_none()
                    && self.objects.is_same_edit(earlier, change)
            };
            match by_name.or_else(|| unmatched.iter().position(is_renamed_on_target)) {
                Some(at) if self.objects.is_same_edit(unmatched[at], change) => _ = unmatched.remove(at),
                _ => return Ok(false),
            }
        }
        let rest = Change { files: unmatched.into_iter().cloned().collect(), ..then.clone() };
        Ok(self.state_on(task, &rest, target)? == MergeState::OnTarget)
    }

    /// Tells whether the change is on the target, however it got there.
    pub fn state_on(&self, task: &TaskId, change: &Change, target: &ObjectId) -> Result<MergeState> {
        let state = self.state_by_name(task, change, target)?;
        if state == MergeState::Missing
            && let Some(moved) = self.following_renames(change, target)?
        {
            return self.state_by_name(task, &moved, target);
        }
        Ok(state)
    }

    /// Returns the change with the names that its files have on the target, if it has renamed any.
    fn following_renames(&self, change: &Change, target: &ObjectId) -> Result<Option<Change>> {
        let is_gone = |file: &FileChange| {
            let edited = file.old.as_ref().zip(file.new.as_ref()).filter(|(old, new)| old.path == new.path);
            edited.is_some_and(|(old, _)| self.objects.file(target, &old.path, 0).is_none())
        };
        let Some(last) = change.commits.last().filter(|_| change.files.iter().any(is_gone)) else {
            return Ok(None);
        };
        let since = self.repository.changes_between(last, target)?;
        let mut moved = change.clone();
        for file in moved.files.iter_mut().filter(|file| is_gone(file)) {
            let path = file.path();
            let rename = since.iter().find(|other| other.old.as_ref().is_some_and(|old| old.path == path));
            let Some(now) = rename.and_then(|rename| rename.new.as_ref()) else { return Ok(None) };
            for version in file.old.iter_mut().chain(&mut file.new) {
                version.path = now.path.clone();
            }
        }
        Ok(Some(moved))
    }

    fn state_by_name(&self, task: &TaskId, change: &Change, target: &ObjectId) -> Result<MergeState> {
        let presence = self.presence(&change.files, target)?;
        let is_ancestry =
            || self.repository.lacking_from(target, &change.commits).map(|lacking| lacking.is_empty());
        Ok(match presence {
            Presence::Whole => MergeState::OnTarget,
            Presence::Absent if self.was_ever_whole(task, change, target)? => MergeState::TakenOff,
            Presence::Absent => MergeState::Missing,
            Presence::Mixed
                if is_ancestry()?
                    || self.was_ever_whole(task, change, target)?
                    || self.was_picked(task, change, target)? =>
            {
                MergeState::OnTarget
            }
            Presence::Mixed => MergeState::Missing,
        })
    }

    pub fn presence(&self, files: &[FileChange], commit: &ObjectId) -> Result<Presence> {
        self.objects.presence(self.repository, files, commit)
    }

    /// Searches the target's commits since the change began, and since the task's last rollback.
    fn was_ever_whole(&self, task: &TaskId, change: &Change, target: &ObjectId) -> Result<bool> {
        let start = match (&change.span, change.commits.first()) {
            (Some(span), _) => Some(format!("^{}", span.base)),
            (None, first) => first.map(|first| format!("^{first}^@")),
        };
        let paths: Vec<RepoPath> =
            change.files.iter().flat_map(FileChange::paths).take(PATHS_SEARCHED).cloned().collect();
        let revisions = [target.to_string()].into_iter().chain(start).collect();
        let query = LogQuery { revisions, paths, limit: Some(COMMITS_SEARCHED), ..LogQuery::default() };
        // Believing this trailer can only make a change count as missing.
        let is_rollback = |commit: &Commit| {
            commit.trailer(Trailer::Action) == Some(&Action::Rollback.key())
                && commit.trailer(Trailer::Task) == Some(task.as_str())
        };
        for commit in self.repository.log(&query)?.iter().take_while(|commit| !is_rollback(commit)) {
            if !change.files.iter().any(|file| self.is_surely_absent(file, &commit.id))
                && self.presence(&change.files, &commit.id)? == Presence::Whole
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn is_surely_absent(&self, file: &FileChange, commit: &ObjectId) -> bool {
        let keeps_mode =
            file.old.as_ref().zip(file.new.as_ref()).is_none_or(|(old, new)| old.mode == new.mode);
        keeps_mode && self.objects.is_surely_absent(file, commit)
    }

    /// Tells whether the commits came one by one, with other edits in between.
    fn was_picked(&self, task: &TaskId, change: &Change, target: &ObjectId) -> Result<bool> {
        let mut each = self.repository.changes_of(&change.commits)?;
        // A merge has no changes of its own to look for, and may hold some all the same.
        if change.commits.len() < 2 || each.len() < change.commits.len() {
            return Ok(false);
        }
        for id in &change.commits {
            let files = self.code(each.remove(id).unwrap_or_default());
            if !self.was_ever_whole(task, &Change { files, ..change.clone() }, target)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
