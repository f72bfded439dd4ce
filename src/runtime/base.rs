//! Makes the commit that a task starts from when it works ahead: the target, with the changes of tasks that
//! are not merged yet. The commit has none of their history, so a change can be left out of the next one.

use crate::board::{Task, TaskId};
use crate::error::{Error, Result};
use crate::history::{self, Origin};
use crate::phrase::{listed, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::base::{Base, BaseTask};
use crate::rules::ledger_state::Fact;
use crate::write;

const BASE_REFS: &str = "refs/helmroom/bases";
/// The message names no task, or the commit would count as that task's work.
const MESSAGE: &str = "Start from work that is not merged yet";

/// Records the task's new base, which its next run moves its branch onto. It is refused if the changes conflict.
pub fn record(project: &Project, snapshot: &Snapshot, id: &TaskId, tasks: Vec<BaseTask>) -> Result<Base> {
    let _open = project.repository.keep_open();
    let (repository, (target_name, target)) =
        (&project.repository, history::target_branch(project, snapshot)?);
    let below: Vec<&Task> = tasks.iter().map(|below| snapshot.task(&below.id)).collect::<Result<_>>()?;
    let (works, mut files) = (history::works_of(project, snapshot, &below)?, target.clone());
    for (nth, task) in below.iter().enumerate() {
        let Some(work) = works.get(&task.id) else { continue };
        let Origin::Branch { base, tip, .. } = &work.origin else {
            if work.outside_target(repository)?.is_empty() {
                continue;
            }
            return Err(Error::refused(phrase!(
                "waits on {}, whose commits are on no branch of their own",
                "等待 {}：它的提交不在独立的分支上",
                task.id
            )));
        };
        let mut replayed = repository.replay(base, tip, &files)?;
        replayed.conflicts.retain(|file| !snapshot.is_board_file(file));
        if !replayed.conflicts.is_empty() {
            let others = listed(
                [target_name.as_str()].into_iter().chain(below[..nth].iter().map(|task| task.id.as_str())),
            );
            return Err(Error::refused(phrase!(
                "waits on {}, which conflicts with {others} in {}",
                "等待 {}：它与 {others} 在 {} 中有冲突",
                task.id,
                listed(&replayed.conflicts)
            )));
        }
        files = replayed.tree;
    }
    let commit =
        (files != target).then(|| repository.internal_commit(&files, &[&target], MESSAGE, repository.now()));
    let commit = commit.transpose()?;
    repository.keep_commits(BASE_REFS, commit.as_slice())?;
    let base = Base { commit: commit.map(|commit| commit.to_string()), tasks };
    write::observe(project, snapshot, Fact::Base(id.clone(), base.clone())).map(|()| base)
}
