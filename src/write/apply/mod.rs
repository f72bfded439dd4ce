//! The one write path: lock, read afresh, check the rules, splice, replace the files, commit.

pub mod board_branch;
pub mod commit;
pub mod hand_edits;
pub mod join;
mod own_commit;
pub mod recovery;
pub mod renumber;
pub mod replace;
pub mod stop;
pub mod target;
pub mod waiting;

use crate::board::Patch;
use crate::history;
use crate::logging::LogFailure;
use crate::rules::running::RunFact;
use std::time::Duration;

use self::board_branch::{Occasion, restore_board, widen_scope};
use self::recovery::{WRITER_TIMEOUT, finish_interrupted_writes, recover, redo_discarded_writes};
use self::replace::{Replaced, has_begun_replacing, replace_files};
use super::plan::tasks::TaskPlanner;
use super::plan::{LocalWrite, Plan};
use crate::board::{RoleName, Task, TaskId};
use crate::config::PatrolMode;
use crate::error::{Error, Result};
use crate::git::Identity;
use crate::parallel::both;
use crate::phrase::{Phrase, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::ledger_state::{Fact, new_task_files};
use crate::rules::{Action, Caller, moves};
use crate::store::{ChangeId, Decision, Lock, PendingCommit, Record};

const LOCK_TIMEOUT: Duration = Duration::from_secs(60);
/// A write starts over at most this often when hand edits land in the middle of it.
const ATTEMPTS: usize = 50;

/// A change that is in the files. Its commit is a second step: see [`commit`](super::commit).
#[derive(Clone, Debug)]
pub struct Receipt {
    pub action: Action,
    pub task: Option<Task>,
    pub summary: Phrase,
    /// Lists the tasks that were added or released. An added task comes with its key in the plan.
    pub several: Vec<(Option<String>, TaskId)>,
    /// This is `None` where there is nothing to commit.
    pub id: Option<ChangeId>,
}

fn trailer_name(caller: &Caller) -> String {
    match caller {
        Caller::Pm => "pm".to_owned(),
        Caller::Agent(name) => name.to_string(),
    }
}

fn keeps_changing() -> Error {
    Error::refused(phrase!("the board keeps changing under this write", "写入期间任务板不断被修改"))
}

fn unwritten(error: Error) -> Error {
    match error.hint {
        Some(_) => error,
        None => error.hint(phrase!("Nothing was written.", "未写入任何内容。")),
    }
}

fn unfinished(error: Error) -> Error {
    error.hint(phrase!(
        "The change has reached the files. Once that is put right, the next command finishes it.",
        "改动已写入文件。问题解决后，下一条命令会把它完成。"
    ))
}

/// Writes a change into the files. `name` is the role that the caller gave, if any.
///
/// `plan` is called again whenever a hand edit gets in between, so it must have no side effects.
pub fn perform(
    project: &Project,
    name: Option<&RoleName>,
    plan: impl Fn(&Snapshot, &Caller) -> Result<Plan>,
) -> Result<Receipt> {
    perform_after(project, name, &|| project.read_unlocked(), &plan)
}

pub fn perform_on_task(
    project: &Project,
    name: Option<&RoleName>,
    id: &TaskId,
    plan: impl Fn(&TaskPlanner) -> Result<Plan>,
) -> Result<Receipt> {
    perform(project, name, |snapshot, caller| {
        plan(&TaskPlanner { project, snapshot, caller, task: snapshot.task(id)? })
    })
}

/// Works as [`perform`] does, and also where the alert is that the board was deleted.
pub fn perform_on_alerts(
    project: &Project,
    name: Option<&RoleName>,
    plan: impl Fn(&Snapshot, &Caller) -> Result<Plan>,
) -> Result<Receipt> {
    perform_after(project, name, &|| project.or_lost_board(project.read_unlocked()), &plan)
}

fn perform_after(
    project: &Project,
    name: Option<&RoleName>,
    read: &(dyn Fn() -> Result<Snapshot> + Sync),
    plan: &dyn Fn(&Snapshot, &Caller) -> Result<Plan>,
) -> Result<Receipt> {
    if project.repository.is_bare {
        return Err(Error::failed(phrase!(
            "a bare repository has no files to change",
            "裸仓库没有可修改的文件"
        )));
    }
    // Whatever still stands in the way of a commit is reported with the commit.
    recover(project).or_log("finish an interrupted write");
    restore_board(project, Occasion::Writing, WRITER_TIMEOUT).or_log("restore the board's files");
    let _lock = project.store.lock(Lock::Write, LOCK_TIMEOUT)?.ok_or_else(|| {
        Error::failed(phrase!(
            "another helmroom has held the write lock for a minute",
            "另一个 helmroom 占用写锁已有一分钟"
        ))
    })?;
    finish_interrupted_writes(project)?;
    redo_discarded_writes(project)?;
    for _ in 0..ATTEMPTS {
        let (identity, snapshot) = both(|| Identity::of(&project.repository), read);
        identity?;
        let snapshot = snapshot?;
        let caller = moves::identify(&snapshot, name)?;
        moves::check_running(&snapshot, &caller)?;
        let plan = plan(&snapshot, &caller)?;
        if write_local(project, &snapshot, &plan.local)? == Replaced::Nothing {
            continue;
        }
        if plan.is_idle {
            return Ok(plan.receipt(None));
        }
        project.check_team_board_is_here()?;
        if matches!(plan.action, Action::Approve | Action::Reject) {
            history::check_on_team_branch(project, &snapshot)?;
        }
        if plan.task.is_some() && (snapshot.team.agents().next().is_some() || plan.unmerged_tip.is_some()) {
            remember_team_branch(project, &snapshot).map_err(unwritten)?;
        }
        remember_new_tasks(project, &snapshot).map_err(unwritten)?;
        widen_scope(project, &snapshot).map_err(unwritten)?;
        let pending = pending_commit(project, &snapshot, &caller, &plan);
        if write_pending(project, &pending)? == Replaced::All {
            return Ok(plan.receipt(Some(pending.id)));
        }
    }
    Err(keeps_changing())
}

/// Has files that were just written committed, as a plain commit of the PM's that needs no board.
pub fn queue_commit(project: &Project, patch: Patch, subject: &str) -> Result<Receipt> {
    let pending = PendingCommit { message: format!("{subject}\n"), patch, ..empty_commit(project) };
    project.store.outbox().post(&pending)?;
    Ok(Plan { action: Action::Add, ..Plan::default() }.receipt(Some(pending.id)))
}

fn write_local(project: &Project, snapshot: &Snapshot, writes: &[LocalWrite]) -> Result<Replaced> {
    for write in writes {
        match write {
            LocalWrite::Observation(facts) => observe_all(project, snapshot, facts.clone())?,
            LocalWrite::Repair(facts) => {
                project.store.append(&Record::repair(&snapshot.board.location.path, facts.clone()))?
            }
            LocalWrite::HandIn(run, result) => project.journal().hand_in(run, result)?,
            LocalWrite::Snoozes(snoozes) => project.store.add_snoozes(snoozes.clone())?,
            LocalWrite::Keep(prefix, commits) => {
                project.repository.keep_commits(prefix, commits).map_err(unwritten)?
            }
            LocalWrite::Save(name, commit) => project.repository.set_ref(name, commit).map_err(unwritten)?,
            LocalWrite::QuestionTimes(task, times) => {
                project.store.save_question_times(task, times).map_err(unwritten)?
            }
            LocalWrite::Judged(task, verdict, commit) => {
                project.store.evidence(task).save_judged_commit(verdict, commit).map_err(unwritten)?
            }
            LocalWrite::Restoration(patch) => {
                if replace_files(project, patch, replace::ReadOnlyFiles::Refuse)? == Replaced::Nothing {
                    return Ok(Replaced::Nothing);
                }
            }
        }
    }
    Ok(Replaced::All)
}

fn write_pending(project: &Project, pending: &PendingCommit) -> Result<Replaced> {
    let outbox = project.store.outbox();
    if pending.record.is_some() {
        project.store.check_ledger_is_writable().map_err(unwritten)?;
    }
    outbox.intend(pending).map_err(unwritten)?;
    match replace_files(project, &pending.patch, replace::ReadOnlyFiles::Refuse) {
        Ok(Replaced::All) => confirm(project, pending).map(|()| Replaced::All).map_err(unfinished),
        Err(error) if has_begun_replacing(project, &pending.patch) => Err(unfinished(error)),
        outcome => {
            outbox.abandon(&pending.id);
            outcome.map_err(unwritten)
        }
    }
}

fn pending_commit(project: &Project, snapshot: &Snapshot, caller: &Caller, plan: &Plan) -> PendingCommit {
    let (empty, board, facts) = (empty_commit(project), &snapshot.board.location.path, plan.facts.clone());
    let by_pm = *caller == Caller::Pm;
    let record = if by_pm && plan.stand_in.is_none() {
        let decision = Decision {
            id: empty.id.clone(),
            action: plan.action,
            subject: plan.subject(),
            task: plan.task.as_ref().map(|task| (task.id.clone(), task.state, task.owner.clone())),
            unmerged_tip: plan.unmerged_tip.clone(),
            undoes: plan.undoes.clone(),
        };
        Some(Record::decision(board, decision, facts))
    } else {
        (!facts.is_empty()).then(|| Record::observation(board, facts))
    };
    let role = plan.stand_in.map_or_else(|| trailer_name(caller), str::to_owned);
    PendingCommit { message: plan.message(&role), patch: plan.patch.clone(), by_pm, record, ..empty }
}

/// Returns a change that has nothing in it yet, with git's state as it is now.
fn empty_commit(project: &Project) -> PendingCommit {
    let (repository, branch) = (&project.repository, project.store.board_branch());
    PendingCommit {
        id: project.store.outbox().new_id(),
        message: String::new(),
        patch: Patch::new(),
        head: repository.head(),
        is_amid_operation: branch.is_none() && repository.operation_in_progress().is_some(),
        board_head: branch.and_then(|branch| repository.branch_tip(&branch.name)),
        by_pm: false,
        record: None,
    }
}

fn confirm(project: &Project, pending: &PendingCommit) -> Result<()> {
    if let Some(record) = &pending.record {
        project.store.append(record)?;
    }
    project.store.outbox().confirm(&pending.id)
}

/// Records hand-added tasks in the ledger, so that patrol reports it if one is deleted.
pub fn remember_new_tasks(project: &Project, snapshot: &Snapshot) -> Result<()> {
    let is_new = |task: &&Task| !task.id_is_generated && !snapshot.ledger_state.tasks.contains_key(&task.id);
    let new = snapshot.board.tasks.iter().filter(is_new).map(|task| Fact::Known(task.id.clone()));
    let facts: Vec<Fact> = new.chain(new_task_files(&snapshot.board, &snapshot.ledger_state)).collect();
    if snapshot.patrol == PatrolMode::Off {
        return Ok(());
    }
    observe_all(project, snapshot, facts)
}

pub fn observe(project: &Project, snapshot: &Snapshot, fact: impl Into<Fact>) -> Result<()> {
    observe_all(project, snapshot, vec![fact.into()])
}

/// Adds facts to the ledger that are no decision of the PM's.
pub fn observe_all(project: &Project, snapshot: &Snapshot, facts: Vec<Fact>) -> Result<()> {
    if facts.is_empty() {
        return Ok(());
    }
    project.store.append(&Record::observation(&snapshot.board.location.path, facts))
}

/// Takes away the notice with this key, if the snapshot has one.
pub fn withdraw_notice(project: &Project, snapshot: &Snapshot, key: &str) -> Result<()> {
    match snapshot.ledger_state.running.notice(key) {
        Some(_) => observe(project, snapshot, RunFact::Dismissed(key.to_owned())),
        None => Ok(()),
    }
}

/// Records the checkout's branch as the team's, unless the team still has work on another.
pub fn remember_team_branch(project: &Project, snapshot: &Snapshot) -> Result<()> {
    history::new_team_branch(project, snapshot)
        .map_or(Ok(()), |branch| project.store.save_team_branch(&branch))
}
