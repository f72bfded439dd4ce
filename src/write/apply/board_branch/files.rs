//! Keeps the board's files in the checkout current, and out of `git status`.

use std::collections::BTreeSet;

use super::repair::{Repair, files_commit, is_same, texts_at};
use crate::board::{RepoPath, Tree};
use crate::config::Config;
use crate::error::Result;
use crate::git::{Content, Deadline, FileChange, HiddenFile, ObjectId};
use crate::logging::LogFailure;
use crate::phrase::phrase;
use crate::project::{Project, Snapshot};
use crate::rules::running::{Notice, RunFact};
use crate::store::{BoardBranch, StoreFolder};
use crate::write::apply::replace::{ReadOnlyFiles, Replaced, replace_files};
use crate::write::apply::waiting::commit_timeout;
use crate::write::apply::{ATTEMPTS, keeps_changing, observe_all};

/// The caller holds the write lock. Each step can be repeated after a kill.
pub fn repair(project: &Project, holds_commit_lock: bool) -> Result<()> {
    let Some(branch) = project.store.board_branch() else { return Ok(()) };
    apply(project, &branch, || Repair::work_out(project, &branch, holds_commit_lock))?;
    if holds_commit_lock {
        hide_tracked_copies(project).or_log("hide the board's files from git");
    }
    Ok(())
}

/// `work_out` is called again whenever a hand edit gets in between.
pub(super) fn apply(
    project: &Project,
    branch: &BoardBranch,
    work_out: impl Fn() -> Result<Repair>,
) -> Result<()> {
    for _ in 0..ATTEMPTS {
        let repair = work_out()?;
        let notices =
            repair.set_aside.iter().map(|(file, text)| set_aside(project, &branch.name, file, text));
        let notices =
            notices.map(|notice| Ok(RunFact::Notice(notice?).into())).collect::<Result<Vec<_>>>()?;
        if replace_files(project, &repair.patch, ReadOnlyFiles::Replace)? == Replaced::Nothing {
            continue;
        }
        if let Some(branch) = &repair.branch {
            save(project, branch)?;
        }
        if let Some(tip) = &repair.followed {
            project.store.save_files_commit(tip, None)?;
        }
        if !notices.is_empty() {
            observe_all(project, &project.read_unlocked()?, notices)?;
        }
        return Ok(());
    }
    Err(keeps_changing())
}

fn set_aside(project: &Project, name: &str, file: &RepoPath, text: &str) -> Result<Notice> {
    let kept = project.store.set_text_aside(file, text)?.display().to_string();
    let text = phrase!(
        "{file} had edits that do not fit the board on the branch {name}. It now has the branch's text, and the edited one is kept as {kept}",
        "{file} 中的改动与分支 {name} 上的任务板不一致。该文件现为分支上的内容，改动过的版本保留在 {kept}"
    );
    Ok(Notice::new(kept, text))
}

/// Where `theirs` has moved the board off this branch, sets our unsynced changes to it aside with a notice. Returns
/// the texts that the merge takes for those files, or `None` where the board has not moved.
pub fn give_way_to_move(
    project: &Project,
    snapshot: &Snapshot,
    [base, ours, theirs]: [&ObjectId; 3],
) -> Result<Option<Vec<Content>>> {
    let (our_tree, their_tree) = (project.tree_at(ours)?, project.tree_at(theirs)?);
    // A configuration that cannot be read moves nothing, and is reported once it has arrived.
    let moved = Config::read(&their_tree).ok().filter(|_| project.board_branch().is_none());
    let Some(name) = moved.as_ref().and_then(|(config, _)| config.board_branch()) else { return Ok(None) };
    let (scope, changes) =
        (project.scope_of(&snapshot.board), project.repository.changes_between(base, ours)?);
    let (mut texts, mut notices) = (Vec::new(), Vec::new());
    for file in changes.iter().flat_map(FileChange::paths).collect::<BTreeSet<_>>() {
        if scope.holds(file) {
            if let Some(text) = our_tree.read(file)? {
                notices.push(RunFact::Notice(set_aside(project, name, file, &text)?).into());
            }
            texts.push(Content { file: file.clone(), text: their_tree.read(file)? });
        }
    }
    observe_all(project, snapshot, notices).map(|()| Some(texts))
}

pub(super) fn save(project: &Project, branch: &BoardBranch) -> Result<()> {
    project.repository.exclude(&branch.scope.ignore_patterns())?;
    project.store.save_board_branch(branch)
}

/// Takes in the files that the board has gained, such as a new card. The caller holds the write lock.
pub fn widen_scope(project: &Project, snapshot: &Snapshot) -> Result<()> {
    let Some(branch) = project.store.board_branch() else { return Ok(()) };
    let (board, checkout) = (&snapshot.board, project.checkout());
    // Another board that was opened with `--board` stays where it is.
    let is_the_board = board.files().next().is_some_and(|file| branch.scope.holds(&checkout.real_name(file)))
        || (snapshot.has_baseline() && snapshot.config.board().as_ref() == Some(&board.location.path));
    let scope = branch.scope.clone().joined_with(project.scope_of(board));
    if is_the_board && scope != branch.scope {
        save(project, &BoardBranch { scope, ..branch })
    } else {
        Ok(())
    }
}

/// Call this before the board's branch moves to a commit that was made from the checkout's files.
pub fn note_files_commit(project: &Project, parent: Option<&ObjectId>, commit: &ObjectId) -> Result<()> {
    // Otherwise the files have yet to get somebody else's commits.
    if files_commit(project, parent).as_ref() == parent {
        project.store.save_files_commit(commit, parent)
    } else {
        Ok(())
    }
}

/// Ignoring has no effect on the old copies that the checkout's branch tracks. The caller holds the commit lock.
pub fn hide_tracked_copies(project: &Project) -> Result<()> {
    let (repository, checkout) = (&project.repository, project.checkout());
    let is_elsewhere = |branch: &BoardBranch| repository.current_branch().as_ref() != Some(&branch.name);
    let Some(branch) = project.store.board_branch().filter(is_elsewhere) else { return Ok(()) };
    let tracked = texts_at(project, &branch.scope, repository.head().as_ref())?;
    let Some(tip) = repository.branch_tip(&branch.name).filter(|_| !tracked.is_empty()) else {
        return Ok(());
    };
    let committed = project.tree_at(&tip)?;
    // A file that cannot be read stays visible to git.
    let hidden = |(file, old)| {
        let now = checkout.read(&file).ok()?;
        let is_replaceable = is_same(now.as_ref(), committed.read(&file).ok()?.as_ref());
        Some(HiddenFile { is_replaceable: is_replaceable && !is_same(now.as_ref(), Some(&old)), file })
    };
    let files: Vec<HiddenFile> = tracked.into_iter().filter_map(hidden).collect();
    repository.hide_changes(
        &files,
        &project.store.create(StoreFolder::Commit)?,
        &Deadline::after(commit_timeout()),
    )
}
