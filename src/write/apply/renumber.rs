//! Carries a merge of two boards over to all else in this clone: the ledger, the store, branches and commits.
//!
//! What is to be done is stored before the branch moves, and each step can be taken twice, so the next command
//! finishes what a kill cuts short.

use super::observe_all;
use crate::board::{Renumbering, State, TaskId};
use crate::error::Result;
use crate::git::{LogQuery, ObjectId, renumbering_trailers};
use crate::history::{self, JoinedBoard};
use crate::phrase::{listed, say};
use crate::project::{Project, Snapshot};
use crate::rules::ledger_state::Fact;
use crate::rules::mention;
use crate::rules::running::{RunFact, SUPERVISOR};
use crate::store::live::RunDir;
use crate::store::{PendingRenumbering, PendingStates, Record};
use crate::write::plan::running::message_to;

const BRANCHES: &str = "refs/heads/";

/// Returns the tasks that cannot be renumbered now, since an agent or a command is at work on them.
pub fn busy_tasks(project: &Project, ids: &Renumbering) -> Result<Vec<TaskId>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let repository = &project.repository;
    let runs = project.journal().live_runs().into_iter().map(|run| run.task);
    let trees = RunDir::all(repository).into_iter().filter(|(_, known)| known.has_live_keeper());
    let working: Vec<TaskId> = runs.chain(trees.map(|(_, known)| known.task)).flatten().collect();
    let mut occupied = repository.linked_worktrees();
    occupied.retain(|(_, git_dir)| crate::store::is_locked(git_dir));
    let mut branches = repository.branches()?;
    branches.retain(|branch| occupied.iter().any(|(root, _)| branch.worktree.as_ref() == Some(root)));
    let is_busy =
        |id: &&TaskId| working.contains(id) || branches.iter().any(|branch| mention::names(&branch.name, id));
    Ok(ids.0.iter().map(|(old, _)| old).filter(is_busy).cloned().collect())
}

/// Returns the trailers by which the merge commit tells every clone which commits mean a renumbered task.
pub fn trailers(project: &Project, snapshot: &Snapshot, board: &JoinedBoard) -> Result<Vec<String>> {
    let (repository, ids) = (&project.repository, &board.renumbered);
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let naming = |revisions: &[&str]| -> Result<Vec<ObjectId>> {
        let containing = ids.0.iter().map(|(old, _)| old.to_string()).collect();
        let revisions = revisions.iter().map(|revision| (*revision).to_owned()).collect();
        let mut commits = repository.log(&LogQuery { containing, revisions, ..LogQuery::default() })?;
        commits.retain(|commit| ids.text(&commit.message) != commit.message);
        Ok(commits.into_iter().map(|commit| commit.id).collect())
    };
    let (not_ours, not_theirs) = (format!("^{}", board.ours), format!("^{}", board.theirs));
    let unpushed = naming(&[&not_ours, "--branches", "--not", "--remotes"])?;
    // The target may have been pushed ahead of the board, so what was made here counts wherever it is by now.
    let (own, made_here) = (project.store.own_commits()?.ids, repository.commits_made_here());
    let tasks = ids.0.iter().filter_map(|(old, _)| snapshot.board.task(old.as_str()));
    let approved: Vec<ObjectId> =
        tasks.filter_map(|task| history::approved_commits(snapshot, task)).flatten().collect();
    let mut others = naming(&[&not_ours, &not_theirs, "--branches"])?;
    others.retain(|id| {
        own.contains(id) || [&unpushed, &made_here, &approved].iter().any(|ids| ids.contains(id))
    });
    Ok(renumbering_trailers(ids, &others))
}

/// Stores what is to be done once `branch` has `commit`. The caller holds the write lock until [`finish`].
pub fn prepare(project: &Project, branch: &str, commit: &ObjectId, board: &JoinedBoard) -> Result<()> {
    let (store, repository, ids) = (&project.store, &project.repository, &board.renumbered);
    let (branch, commit) = (branch.to_owned(), commit.clone());
    if !board.moved_by_both.is_empty() {
        let mut pending = store.pending_states();
        pending.push(PendingStates {
            branch: branch.clone(),
            commit: commit.clone(),
            states: board.moved_by_both.clone(),
        });
        store.set_pending_states(&pending)?;
    }
    if ids.is_empty() {
        return store.set_pending_renumbering(None);
    }
    let snapshot = project.read_unlocked()?;
    let (tasks, target) = (&snapshot.board.tasks, history::target_of(project, &snapshot)?.name);
    let is_renamed = |name: &String| {
        ![&branch, &target].contains(&name)
            && ids.0.iter().any(|(old, _)| mention::names_among(name, old, tasks))
    };
    let mut refs = Vec::new();
    for folder in [BRANCHES.trim_end_matches('/'), history::SAVED_REFS] {
        refs.extend(
            repository
                .refs_below(folder)?
                .into_keys()
                .filter(is_renamed)
                .map(|name| format!("{folder}/{name}")),
        );
    }
    let at_work = tasks.iter().filter(|task| ids.id(&task.id) != task.id && task.state == State::InProgress);
    let owners = at_work
        .filter_map(|task| task.owner.clone())
        .filter(|owner| !snapshot.is_supervised(owner))
        .collect();
    let board = snapshot.board.location.path.clone();
    store.set_pending_renumbering(Some(&PendingRenumbering {
        branch,
        commit,
        board,
        ids: ids.clone(),
        refs,
        owners,
    }))
}

fn has_arrived(project: &Project, branch: &str, commit: &ObjectId) -> bool {
    let tip = project.repository.resolve(&format!("{BRANCHES}{branch}"));
    tip.is_some_and(|tip| project.repository.contains(&tip, commit))
}

/// Under the write lock. Renames what names a renumbered task, if its merge commit is on the branch.
pub fn finish(project: &Project) -> Result<()> {
    let (store, repository) = (&project.store, &project.repository);
    let pending = store.pending_renumbering().filter(|it| has_arrived(project, &it.branch, &it.commit));
    let Some(PendingRenumbering { commit, board, ids, refs, owners, .. }) = pending else { return Ok(()) };
    let fact = Fact::Renumbered(commit.to_string(), ids.clone());
    let ledger = store.read_own_records()?;
    if !ledger.all().iter().any(|record| record.facts.contains(&fact)) {
        // Their edits would be undone on the task that has the old ID now.
        for decision in
            ledger.decisions().filter(|it| it.task.as_ref().is_some_and(|(id, ..)| ids.id(id) != *id))
        {
            store.outbox().forget_sent(&decision.id);
        }
        store.append(&Record::observation(&board, vec![fact]))?;
    }
    store.renumber(&ids)?;
    let mut moves = store.worktrees_to_move();
    for (root, _) in repository.linked_worktrees() {
        let name = TaskId::from(&*root.file_name().unwrap_or_default().to_string_lossy());
        if ids.id(&name) != name && moves.iter().all(|(from, _)| *from != root) {
            moves.push((root.clone(), root.with_file_name(ids.id(&name).as_str())));
        }
    }
    store.set_worktrees_to_move(&moves)?;
    for name in &refs {
        rename_ref(project, name, &ids)?;
    }
    repository.note_renumbered_commits(&commit)?;
    store.set_pending_renumbering(None)?;
    let snapshot = project.read_unlocked()?;
    let language = snapshot.board.language;
    let changes = listed(ids.0.iter().map(|(old, new)| format!("{old} → {new}")));
    let text = say!(
        language,
        "Another clone had given the same ID to another task, so use the new ID from now on: {changes}",
        "另一个克隆把同一编号给了别的任务，今后请使用新编号：{changes}"
    );
    let tell = |owner| RunFact::Message(message_to(&snapshot, SUPERVISOR.into(), owner, text.clone())).into();
    observe_all(project, &snapshot, owners.into_iter().map(tell).collect())
}

/// `git branch --move` deletes the old name first, so a kill could lose the branch.
fn rename_ref(project: &Project, old: &str, ids: &Renumbering) -> Result<()> {
    let repository = &project.repository;
    let Some(tip) = repository.resolve(old) else { return Ok(()) };
    // A leftover may have the new name, and is not overwritten.
    let new = Some(ids.text(old)).filter(|new| repository.resolve(new).is_none_or(|other| other == tip));
    let new = new.unwrap_or_else(|| format!("{}-{}", ids.text(old), tip.short()));
    if new == old {
        return Ok(());
    }
    repository.set_ref(&new, &tip)?;
    let linked = repository.linked_worktrees().into_iter().map(|(_, git_dir)| git_dir);
    for git_dir in linked.chain([repository.common_dir.clone()]) {
        let head = || {
            repository.git().args(["--git-dir"]).args([&git_dir]).args(["symbolic-ref", "--quiet", "HEAD"])
        };
        if head().answer().as_deref() == Some(old) {
            head().args([&new]).bytes()?;
        }
    }
    repository.git().args(["update-ref", "-d", old]).bytes().map(drop)
}

/// Records how the tasks that both sides moved were settled. The other clones' records have to be in already,
/// so that this record comes after them.
pub fn record_joined_states(project: &Project) -> Result<()> {
    let mut pending = project.store.pending_states();
    if pending.is_empty() {
        return Ok(());
    }
    pending.retain(|it| has_arrived(project, &it.branch, &it.commit));
    let snapshot = project.read_unlocked()?;
    let mut states: Vec<_> = pending.into_iter().flat_map(|it| it.states).collect();
    // After a kill, the PM may have decided the task again already.
    states.retain(|(id, joined)| {
        snapshot.board.task(id.as_str()).is_some_and(|task| task.state == joined.shown)
    });
    observe_all(
        project,
        &snapshot,
        states.into_iter().map(|(id, joined)| Fact::Joined(id, joined)).collect(),
    )?;
    project.store.set_pending_states(&[])
}
