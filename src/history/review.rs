//! Gathers all that the PM reads before a decision.

use super::{Change, Changes, Span};
use std::collections::HashSet;

use super::trespass::trespasses_in;
use super::work::is_board_change;
use super::{Origin, Trespass, Work};
use crate::board::{RepoPath, Task};
use crate::error::Result;
use crate::git::{Body, Commit, FileChange, FileDiff, ObjectId, Objects};
use crate::logging::LogFailure;
use crate::parallel::both;
use crate::phrase::{Phrase, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::ledger_state::Round;
use crate::rules::{CONFIG_FILE, PathSet, leftovers};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Review {
    pub work: Work,
    pub files: Vec<ReviewFile>,
    pub uncommitted: Vec<ReviewFile>,
    /// This is `None` if the task has not been rejected on this machine.
    pub since_rejection: Option<Vec<ReviewFile>>,
    pub trespasses: Vec<Trespass>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReviewFile {
    pub diff: FileDiff,
    pub is_generated: bool,
    /// The versions that were compared, if they came from git.
    pub change: Option<FileChange>,
}

/// One diff keeps this many lines over all its files. Further files are only named and counted.
const LINE_BUDGET: usize = 300_000;

const LOCK_FILES: [&str; 5] =
    ["package-lock.json", "pnpm-lock.yaml", "npm-shrinkwrap.json", "go.sum", "bun.lockb"];
const GENERATED_ENDINGS: [&str; 6] = [".min.js", ".min.css", ".js.map", ".css.map", ".pb.go", "_pb2.py"];

impl Review {
    pub fn why_empty(&self, task: &Task) -> Phrase {
        let (id, target) = (&task.id, &self.work.target.name);
        let has_board_commits = self.work.steps.iter().any(|step| !step.board_files.is_empty());
        match &self.work.origin {
            _ if self.work.answer(task).is_some() => phrase!(
                "{id} ends in an answer, and changes nothing. `helmroom show {id}` has the answer.",
                "{id} 的结果是一个答案，没有任何改动。`helmroom show {id}` 可查看答案。"
            ),
            _ if self.work.commits().any(|step| !step.code.is_empty()) => {
                phrase!("The commits of {id} cancel each other out.", "{id} 的各次提交相互抵消了。")
            }
            Origin::Branch { name, .. } => {
                phrase!(
                    "The branch {name} changes only the board's own files.",
                    "分支 {name} 只改动了任务板自己的文件。"
                )
            }
            Origin::Mentions { idle_branch: Some(name) } => phrase!(
                "The branch {name} has no commit that {target} lacks, and no commit with code names {id}.",
                "分支 {name} 没有 {target} 之外的提交，也没有改动代码的提交提到 {id}。"
            ),
            Origin::Mentions { .. } if task.branch.is_some() => phrase!(
                "The branch {} does not exist here, and no commit with code names {id}.",
                "本地没有分支 {}，也没有改动代码的提交提到 {id}。",
                task.branch.as_deref().unwrap_or_default()
            ),
            Origin::Mentions { .. } if has_board_commits => phrase!(
                "The commits that name {id} change only the board's own files.",
                "提到 {id} 的提交只改动了任务板自己的文件。"
            ),
            Origin::Mentions { .. } => {
                phrase!(
                    "{id} has no work yet: it has no branch, and no commit names it.",
                    "{id} 还没有工作成果：它没有分支，也没有提交提到它。"
                )
            }
        }
    }
}

pub fn review_of(project: &Project, snapshot: &Snapshot, task: &Task, work: Work) -> Result<Review> {
    let changes = Changes::new(project, snapshot)?;
    let objects = &changes.objects;
    let (uncommitted, compared) = both(
        || uncommitted_work(project, snapshot, task, &work, uncommitted_in_checkout(project)?),
        || work.change(&changes).map(|change| (compare(project, objects, &change.files), change)),
    );
    let (files, change) = compared?;
    let round = snapshot.ledger_state.last_rejection(&task.id);
    let since =
        round.map(|round| changes_since(project, snapshot, &work, &change, round, objects)).transpose()?;
    Ok(Review {
        files,
        uncommitted: compare(project, objects, &uncommitted?),
        since_rejection: since.map(|changes| compare(project, objects, &changes)),
        trespasses: trespasses_in(project, snapshot, task, &work, &changes)?,
        work,
    })
}

/// Returns the files as a patch for `git apply`.
pub fn exact_patch(project: &Project, files: &[ReviewFile]) -> Result<Vec<u8>> {
    let objects = Objects::open(&project.repository)?;
    let patch = |file: &ReviewFile| {
        let exact = file.change.as_ref().and_then(|change| objects.exact_patch(change, &file.diff));
        exact.unwrap_or_else(|| file.diff.patch().into_bytes())
    };
    Ok(files.iter().flat_map(patch).collect())
}

/// Returns what one commit changed, the board included.
pub fn commit_diff(project: &Project, commit: &Commit) -> Result<Vec<ReviewFile>> {
    let changes = match commit.parents.first() {
        Some(parent) => project.repository.changes_between(parent, &commit.id)?,
        None => project.repository.changes_of([&commit.id])?.into_values().flatten().collect(),
    };
    Ok(compare(project, &Objects::open(&project.repository)?, &changes))
}

pub fn uncommitted_in_checkout(project: &Project) -> Result<Vec<FileChange>> {
    let repository = &project.repository;
    if repository.is_bare { Ok(Vec::new()) } else { repository.uncommitted_changes(&repository.root) }
}

/// Returns all that is uncommitted in the task's own worktree, and the owner's part of the shared
/// checkout's `changes`.
pub fn uncommitted_work(
    project: &Project,
    snapshot: &Snapshot,
    task: &Task,
    work: &Work,
    mut changes: Vec<FileChange>,
) -> Result<Vec<FileChange>> {
    if project.repository.is_bare {
        return Ok(Vec::new());
    }
    let (owner, files) = (task.owner.clone().unwrap_or_default(), PathSet::new(&task.files));
    let is_owner_file = |path: &RepoPath| {
        files.contains(path)
            || (path.as_str() != CONFIG_FILE
                && snapshot.team.breach(&snapshot.board, &owner, None, path).is_none())
    };
    let worktree = work.worktree.as_ref().filter(|path| **path != project.repository.root && path.exists());
    // An agent that helmroom starts in a worktree does not work in the checkout, whose changes are the PM's.
    let is_apart =
        worktree.is_some() && snapshot.is_supervised(&owner) && snapshot.terminal(&owner).is_none();
    changes.retain(|change| !is_apart && change.paths().any(is_owner_file));
    if let Some(worktree) = worktree {
        // A worktree that has lost its link to the repository must not hide the commits.
        let uncommitted = project.repository.uncommitted_changes(worktree);
        let uncommitted = uncommitted.or_log("read a worktree's uncommitted changes").unwrap_or_default();
        // A leftover would flood the review with installed packages, or show a secret in it.
        let is_work =
            |change: &FileChange| change.old.is_some() || leftovers::leftover(&change.path()).is_none();
        changes.extend(uncommitted.into_iter().filter(is_work));
    }
    changes.retain(|change| !is_board_change(snapshot, change));
    Ok(changes)
}

fn changes_since(
    project: &Project,
    snapshot: &Snapshot,
    work: &Work,
    change: &Change,
    round: &Round,
    objects: &Objects,
) -> Result<Vec<FileChange>> {
    let seen: Vec<ObjectId> = round.commits.iter().map(ObjectId::from).collect();
    let (ids, all) = (work.ids(), &change.files);
    let (Some(then), Some(now)) = (seen.last(), ids.last()) else { return Ok(all.to_vec()) };
    let new = || work.commits().filter(|step| !seen.contains(&step.commit.id));
    let has_merged = new().any(|step| step.commit.is_merge());
    if !has_merged && seen.iter().all(|id| ids.contains(id)) {
        return Ok(objects.combine(new().flat_map(|step| step.code.clone())));
    }
    // The target was merged in, so only what differs from git's own merge is new.
    if let Some(Span { base, tip }) = change.span.as_ref().filter(|_| has_merged)
        && let Some((by_git, conflicts)) = project.repository.merge_by_git(then, base)
    {
        let mut changes = project.repository.changes_between(&by_git, tip)?;
        // A conflict without markers that was left as git left it is shown by its effect on the
        // target.
        let is_unseen = |path: &RepoPath| {
            conflicts.contains(path) && !changes.iter().any(|change| change.path() == *path)
        };
        let unseen: Vec<FileChange> =
            all.iter().filter(|change| change.paths().any(is_unseen)).cloned().collect();
        changes.extend(unseen);
        changes.retain(|change| !is_board_change(snapshot, change));
        return Ok(changes);
    }
    // The commits were amended or rebased, so the two tips are compared, in the files that either
    // touched.
    let Some(then) = project.repository.resolve(then.as_str()) else { return Ok(all.to_vec()) };
    let earlier = project.repository.changes_of(&seen)?;
    let touched: HashSet<&RepoPath> =
        earlier.values().flatten().chain(all).flat_map(FileChange::paths).collect();
    let mut changes = project.repository.changes_between(&then, now)?;
    changes.retain(|change| {
        change.paths().any(|path| touched.contains(path)) && !is_board_change(snapshot, change)
    });
    Ok(changes)
}

fn compare(project: &Project, objects: &Objects, changes: &[FileChange]) -> Vec<ReviewFile> {
    let paths: Vec<RepoPath> = changes.iter().map(FileChange::path).collect();
    if paths.is_empty() {
        return Vec::new();
    }
    let mut budget = LINE_BUDGET;
    let file = |change: &FileChange| {
        let mut diff = objects.diff(change);
        let (is_generated, count) = (looks_generated(&diff), diff.lines().count());
        match (budget.checked_sub(count), &mut diff.body) {
            (None, Body::Text { hunks, lines_left_out }) => {
                (*hunks, *lines_left_out) = (Vec::new(), *lines_left_out + count)
            }
            (rest, _) => budget = rest.unwrap_or(budget),
        }
        ReviewFile { diff, is_generated, change: Some(change.clone()) }
    };
    let (marked, mut files) = both(
        || project.repository.having_attribute("linguist-generated", &paths),
        || changes.iter().map(file).collect::<Vec<_>>(),
    );
    for file in &mut files {
        file.is_generated |= marked.contains(&file.diff.path);
    }
    files
}

fn looks_generated(diff: &FileDiff) -> bool {
    let name = diff.path.file_name();
    let mut top = diff.lines().take(10).filter(|line| line.new_number.is_some_and(|number| number <= 5));
    is_lock_file(&diff.path)
        || GENERATED_ENDINGS.iter().any(|ending| name.ends_with(ending))
        || top.any(|line| line.text.contains("@generated") || line.text.contains("DO NOT EDIT"))
}

pub fn is_lock_file(path: &RepoPath) -> bool {
    LOCK_FILES.contains(&path.file_name()) || path.as_str().ends_with(".lock")
}
