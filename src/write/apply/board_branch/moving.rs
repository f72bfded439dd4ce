//! Moves the board to the branch that the accepted configuration names, and back.

use std::collections::BTreeMap;
use std::fs;

use super::files;
use super::repair::{Repair, files_commit, is_same, texts_at};
use crate::board::{RepoPath, Scope, Texts, Tree};
use crate::config::BOARD_BRANCH_KEY;
use crate::error::{AboutFile, Result};
use crate::git::{Content, Deadline, LogQuery, ObjectId, Trailer};
use crate::history::MOVE_ACTION;
use crate::logging::LogFailure;
use crate::project::{Project, commit_prefix};
use crate::rules::CONFIG_FILE;
use crate::store::{self, BoardBranch, Lock, StoreFile};
use crate::write::apply::commit::{Destination, commit_contents};
use crate::write::apply::own_commit::list_own_commit;
use crate::write::apply::target::take_lock;
use crate::write::apply::waiting::commit_timeout;

pub(super) enum Move {
    To(String),
    Back,
}

pub(super) fn due_move(project: &Project, in_force: Option<&BoardBranch>) -> Option<Move> {
    let (repository, name) = (&project.repository, in_force.map(|branch| branch.name.as_str()));
    let is_checked_out = |name: Option<&str>| repository.current_branch().as_deref() == name;
    match project.accepted_board_branch(name) {
        None if name.is_none() => None,
        // On a branch from before the move, the setting is missing without having been taken away.
        None => (!is_checked_out(None)
            && !is_checked_out(name)
            && repository.operation_in_progress().is_none()
            && last_change_of_setting(project).is_some())
        .then_some(Move::Back),
        Some(wanted) if name == Some(&wanted) => {
            repository.branch_tip(&wanted).is_none().then_some(Move::To(wanted))
        }
        Some(wanted) => (!is_checked_out(Some(&wanted))).then_some(Move::To(wanted)),
    }
}

/// Makes the move that is due, if any, before a commit. The caller holds the commit lock.
pub fn settle_move(project: &Project, deadline: &Deadline) -> Result<()> {
    let in_force = project.store.board_branch();
    match (due_move(project, in_force.as_ref()), in_force) {
        (Some(Move::To(name)), _) => {
            take_lock(project, Lock::Write).and_then(|_lock| enter(project, &name))?
        }
        (Some(Move::Back), Some(branch)) => _ = leave(project, &branch, deadline)?,
        _ => {}
    }
    let due = project.store.file(StoreFile::BoardLeavesTarget);
    if due.exists() {
        // A refusal holds up no commit of the board, and the next merge tries again.
        clear_target(project, deadline).or_log("take the board off the target");
        store::discard(&due);
    }
    Ok(())
}

/// Does all that is left of a move that the PM has asked for, and returns its commit on the checkout's branch.
pub fn complete_move(project: &Project) -> Result<Option<ObjectId>> {
    let (_lock, deadline) = (take_lock(project, Lock::Commit)?, Deadline::after(commit_timeout()));
    match project.store.board_branch() {
        Some(branch) if project.accepted_board_branch(Some(&branch.name)).is_none() => {
            leave(project, &branch, &deadline)
        }
        _ => clear_target(project, &deadline),
    }
}

pub(super) fn has_board(project: &Project, name: &str) -> bool {
    project
        .existing_branch(name)
        .is_some_and(|tip| scope_at(project, &tip).is_some() && !is_outdated(project, &tip))
}

fn scope_at(project: &Project, commit: &ObjectId) -> Option<Scope> {
    project.scope_in(&project.tree_at(commit).or_log("read a commit")?)
}

/// Tells whether the board has gone on from this tip on the checkout's branch, so that nothing is only there.
fn is_outdated(project: &Project, tip: &ObjectId) -> bool {
    let has_left = || project.store.files_commit().is_some_and(|last| last.commit == *tip);
    let is_ahead = |head: ObjectId| {
        (has_left() || project.repository.contains(&head, tip))
            && head != *tip
            && scope_at(project, &head).is_some()
    };
    !project.is_board_apart() && project.repository.head().is_some_and(is_ahead)
}

/// Takes the branch into use, after making it if there is none. The caller holds the commit lock and the
/// write lock.
pub(super) fn enter(project: &Project, name: &str) -> Result<()> {
    let (repository, in_force) = (&project.repository, project.store.board_branch());
    let (head, existing) = (repository.head(), project.existing_branch(name));
    let on_branch = existing.as_ref().and_then(|tip| scope_at(project, tip));
    let scopes = [
        in_force.as_ref().map(|old| old.scope.clone()),
        project.scope_in(&project.checkout()),
        on_branch.clone(),
    ];
    // Without a board anywhere, the branch may still come with a fetch.
    let Some(scope) = scopes.into_iter().flatten().reduce(Scope::joined_with) else { return Ok(()) };
    let so_far = match &in_force {
        Some(old) => files_commit(project, repository.branch_tip(&old.name).as_ref()),
        None => head.clone(),
    };
    let committed = texts_at(project, &scope, so_far.as_ref())?;
    let is_current = existing.as_ref().is_some_and(|tip| on_branch.is_some() && !is_outdated(project, tip));
    let tip = match existing.or(so_far.clone().filter(|_| in_force.is_some())) {
        Some(tip) => tip,
        None => first_commit(project, name, &committed)?,
    };
    if repository.branch_tip(name).is_none() {
        repository.create_branch(name, &tip)?;
    }
    if is_current {
        project.store.save_files_commit(so_far.as_ref().unwrap_or(&tip), None)?;
    } else {
        let mut changes = differences(&texts_at(project, &scope, Some(&tip))?, &committed);
        changes.retain(|content| content.text.is_some() || on_branch.is_some());
        let (message, deadline) =
            (message(&format!("Move the board to {name}")), Deadline::after(commit_timeout()));
        let commit = commit_contents(project, Destination::Board(name), &changes, &message, &deadline)?;
        project.store.save_files_commit(&commit.unwrap_or(tip), None)?;
    }
    if in_force.is_none() && may_clear_unasked(project) {
        let due = project.store.file(StoreFile::BoardLeavesTarget);
        fs::write(&due, "").about(&due)?;
    }
    let edits = in_force.map_or_else(BTreeMap::new, |old| old.edits);
    files::save(
        project,
        &BoardBranch { name: name.to_owned(), scope, head: repository.head_position(), edits },
    )?;
    files::repair(project, true)
}

/// Two clones that make the branch from the same board get the same commit, and so a common history.
fn first_commit(project: &Project, name: &str, texts: &Texts) -> Result<ObjectId> {
    let repository = &project.repository;
    let head = repository.head().filter(|_| !texts.is_empty());
    let files: Vec<RepoPath> = texts.keys().cloned().collect();
    let last =
        |head| repository.log(&LogQuery { paths: files.clone(), limit: Some(1), ..LogQuery::up_to(head) });
    let last = head.as_ref().map(last).transpose()?.into_iter().flatten().next();
    let message = commit_prefix(repository).apply(&message(&format!("Move the board to {name}")));
    let at = last.map_or_else(|| repository.now(), |commit| commit.time);
    let commit = repository.root_commit(head.as_ref(), &files, &message, at)?;
    list_own_commit(project, &commit);
    Ok(commit)
}

/// Where the setting came by a commit, other clones have it too, and each would make a commit of its own.
fn may_clear_unasked(project: &Project) -> bool {
    project.committed_config().is_none_or(|config| config.board_branch().is_none())
        || project.repository.branches().is_ok_and(|all| !all.iter().any(|branch| branch.is_remote))
}

/// Takes the board's files off the checkout's branch in one commit, which also holds the setting, and leaves
/// them in the checkout. The caller holds the commit lock.
pub fn clear_target(project: &Project, deadline: &Deadline) -> Result<Option<ObjectId>> {
    let (repository, checkout) = (&project.repository, project.checkout());
    let Some(BoardBranch { name, scope, .. }) = project.store.board_branch() else { return Ok(None) };
    let config = project.code_config()?;
    if config.board_branch() != Some(&name) || !project.may_commit_to_checkout() {
        return Ok(None);
    }
    let on_branch = texts_at(project, &scope, repository.branch_tip(&name).as_ref())?;
    let tracked = texts_at(project, &scope, repository.head().as_ref())?.into_keys();
    let moved = tracked.filter(|file| on_branch.contains_key(file) || checkout.read(file) == Ok(None));
    let mut contents: Vec<Content> = moved.map(|file| Content { file, text: None }).collect();
    contents.extend(uncommitted_setting(project, Some(&name))?);
    commit_contents(
        project,
        Destination::Checkout,
        &contents,
        &message(&format!("Move the board to {name}")),
        deadline,
    )
}

/// Commits the board's files to the checkout's branch again. The board's branch stays as it is.
fn leave(project: &Project, branch: &BoardBranch, deadline: &Deadline) -> Result<Option<ObjectId>> {
    let (repository, scope) = (&project.repository, &branch.scope);
    let (tip, tracked) =
        (repository.branch_tip(&branch.name), texts_at(project, scope, repository.head().as_ref())?);
    let base = tip.as_ref().map(|tip| left_elsewhere_at(project, tip)).transpose()?.flatten();
    let base = base.map_or_else(|| Ok(tracked.clone()), |base| texts_at(project, scope, Some(&base)))?;
    let with_targets_changes = || Repair::taking_in(&scope.texts(&project.checkout()), &base, &tracked);
    let now = take_lock(project, Lock::Write)
        .and_then(|_lock| files::repair(project, true).map(|()| with_targets_changes().1))?;
    let mut contents = differences(&tracked, &now);
    contents.extend(uncommitted_setting(project, None)?);
    let tips: Vec<String> =
        tip.iter().chain(&project.remote_tip(&branch.name)).map(ObjectId::to_string).collect();
    let message = message(&format!("Move the board back from {}", branch.name));
    let message = format!("{message}{}\n", Trailer::Commits.line(tips.join(" ")));
    let commit = commit_contents(project, Destination::Checkout, &contents, &message, deadline)?;
    let _lock = take_lock(project, Lock::Write)?;
    files::apply(project, branch, || Ok(with_targets_changes().0))?;
    repository.show_changes(now.keys().filter(|file| tracked.contains_key(*file)))?;
    repository.exclude(&[])?;
    let file = project.store.file(StoreFile::BoardBranch);
    fs::remove_file(&file).about(&file).map(|()| commit)
}

/// If another clone has moved the board back already, returns the last commit of the branch that both had.
fn left_elsewhere_at(project: &Project, tip: &ObjectId) -> Result<Option<ObjectId>> {
    let repository = &project.repository;
    let Some((head, setting)) = repository.head().zip(last_change_of_setting(project)) else {
        return Ok(None);
    };
    let containing = vec![Trailer::Action.line(MOVE_ACTION)];
    let moves = repository.log(&LogQuery { containing, ..LogQuery::up_to(&head) })?;
    let since_setting = moves.iter().take_while(|commit| repository.contains(&commit.id, &setting));
    let tips =
        since_setting.flat_map(|commit| commit.trailers(Trailer::Commits)).flat_map(str::split_whitespace);
    Ok(tips.filter_map(|left| repository.resolve(left)).find_map(|left| repository.merge_base(tip, &left)))
}

fn last_change_of_setting(project: &Project) -> Option<ObjectId> {
    project.repository.last_change_of_line(&CONFIG_FILE.into(), &format!("^{BOARD_BRANCH_KEY}"))
}

/// Returns the configuration's file unless HEAD has `board_branch` as given.
fn uncommitted_setting(project: &Project, name: Option<&str>) -> Result<Option<Content>> {
    let (file, committed) = (CONFIG_FILE.into(), project.committed_config().unwrap_or_default());
    let is_due = committed.board_branch() != name && project.repository.would_track(&file);
    Ok(is_due.then_some(Content { text: project.checkout().read(&file)?, file }))
}

/// Returns what a commit has to hold to turn `old` into `new`.
pub fn differences(old: &Texts, new: &Texts) -> Vec<Content> {
    let files = new.keys().chain(old.keys().filter(|file| !new.contains_key(*file)));
    let changed = files.filter(|file| !is_same(old.get(*file), new.get(*file)));
    changed.map(|file| Content { file: file.clone(), text: new.get(file).cloned() }).collect()
}

fn message(subject: &str) -> String {
    format!("{subject}\n\n{}\n", Trailer::Action.line(MOVE_ACTION))
}
