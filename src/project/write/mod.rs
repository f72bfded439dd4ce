//! The one write path: lock, read afresh, check the rules, splice, replace the files, commit.

mod action;
mod deliver;
mod duties;
mod editor;
mod findings;
mod merging;
mod operation;
mod planning;
mod recovery;
mod replace;
mod restore;
mod running;
mod send;
mod sketch;
mod stop;
mod target;
mod tasks;
mod undo;

use std::time::Duration;

pub use action::Action;
pub use editor::EditorCopy;
pub use operation::{Operation, Proposal, Request, Selection};
pub use running::Retry;
pub use send::Outcome;
pub use target::{Arrival, Candidate, Published, Purpose, landing_message};

use self::replace::Replaced;
use super::store::{Decision, Letter, Lock, Record, Ticket};
use super::{PatrolMode, Project, Snapshot};
use crate::board::{Patch, RoleName, Task, TaskId};
use crate::error::{Error, Result};
use crate::git::{Identity, Trailer};
use crate::parallel::both;
use crate::phrase::{Phrase, phrase};
use crate::printable;
use crate::rules::standing::{Fact, new_task_files};
use crate::rules::{Caller, moves};

const LOCK_PATIENCE: Duration = Duration::from_secs(60);
/// How often a write starts over because a hand edit landed in the middle of it.
const ATTEMPTS: usize = 50;

/// A change that is in the files. Its commit is a second step: see [`Project::send`].
#[derive(Clone, Debug)]
pub struct Receipt {
    pub action: Action,
    pub task: Option<Task>,
    pub summary: Phrase,
    /// The tasks that were added, each with its key in the plan, or released.
    pub several: Vec<(Option<String>, TaskId)>,
    /// `None` where there is nothing to commit.
    ticket: Option<Ticket>,
}

/// What an operation has worked out, before anything is written.
#[derive(Default)]
struct Plan {
    action: Action,
    /// The task as the change leaves it.
    task: Option<Task>,
    /// What the commit's subject is about, where that is not the task.
    object: Option<String>,
    summary: Option<Phrase>,
    several: Vec<(Option<String>, TaskId)>,
    body: Option<String>,
    commits: Vec<String>,
    unmerged_tip: Option<String>,
    undoes: Option<Ticket>,
    patch: Patch,
    facts: Vec<Fact>,
    /// Who makes the change for the PM, whose decision to undo it then is not.
    stand_in: Option<&'static str>,
    /// There is nothing to do, and `summary` says why.
    is_idle: bool,
}

impl Plan {
    fn idle(action: Action, why: Phrase) -> Self {
        Self { action, summary: Some(why), is_idle: true, ..Self::default() }
    }

    fn subject(&self) -> String {
        let task = self.task.as_ref().map(|task| match task.id_is_generated {
            true => task.title.clone(),
            false => format!("{}: {}", task.id, task.title),
        });
        let subject = format!("{} {}", self.action.verb(), self.object.clone().or(task).unwrap_or_default());
        printable::line(subject.trim_end()).chars().take(200).collect()
    }

    /// The body is quoted, so that nothing in it can pass for a trailer.
    fn message(&self, role: &str) -> String {
        let body = self.body.as_deref().map(printable::lines).unwrap_or_default();
        let quoted: String =
            body.lines().map(|line| format!("> {line}").trim_end().to_owned() + "\n").collect();
        let trailers = [
            self.task.as_ref().map(|task| (Trailer::Task, task.id.to_string())),
            Some((Trailer::Role, role.to_owned())),
            Some((Trailer::Action, self.action.key())),
            (!self.commits.is_empty()).then(|| (Trailer::Commits, self.commits.join(" "))),
        ];
        let trailer = |(key, value): (Trailer, String)| key.line(printable::line(&value)) + "\n";
        let trailers: String = trailers.into_iter().flatten().map(trailer).collect();
        format!("{}\n\n{quoted}{}{trailers}", self.subject(), if quoted.is_empty() { "" } else { "\n" })
    }

    fn receipt(self, ticket: Option<Ticket>) -> Receipt {
        let id = self.task.as_ref().map(|task| task.id.to_string());
        let summary = self.summary.unwrap_or_else(|| self.action.done(&id.unwrap_or_default()));
        Receipt { action: self.action, task: self.task, summary, several: self.several, ticket }
    }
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

impl Project {
    /// Writes the change into the files. `name` is the role that the caller gave, if any.
    pub fn perform(&self, name: Option<&RoleName>, operation: &Operation) -> Result<Receipt> {
        if self.repository.is_bare {
            return Err(Error::failed(phrase!(
                "a bare repository has no files to change",
                "裸仓库没有可修改的文件"
            )));
        }
        // Whatever still stands in the way of a commit is reported with the commit.
        let _ = self.recover();
        let _lock = self.store.lock(Lock::Write, LOCK_PATIENCE)?.ok_or_else(|| {
            Error::failed(phrase!(
                "another helmroom has held the write lock for a minute",
                "另一个 helmroom 占用写锁已有一分钟"
            ))
        })?;
        self.finish_interrupted_writes()?;
        self.redo_discarded_writes()?;
        for _ in 0..ATTEMPTS {
            let (identity, snapshot) = both(|| Identity::of(&self.repository), || self.snapshot());
            identity?;
            let snapshot = match operation {
                Operation::Accept(_) | Operation::Revert(_) => self.or_lost_board(snapshot)?,
                _ => snapshot?,
            };
            let caller = moves::identify(&snapshot, name)?;
            moves::check_running(&snapshot, &caller)?;
            let plan = self.plan(&snapshot, &caller, operation)?;
            if plan.is_idle {
                return Ok(plan.receipt(None));
            }
            self.remember_new_tasks(&snapshot).map_err(unwritten)?;
            let letter = self.letter(&snapshot, &caller, &plan);
            if self.write(&letter)? == Replaced::All {
                return Ok(plan.receipt(Some(letter.ticket)));
            }
        }
        Err(keeps_changing())
    }

    fn write(&self, letter: &Letter) -> Result<Replaced> {
        let outbox = self.store.outbox();
        letter.record.iter().try_for_each(|_| self.store.check_ledger_is_writable()).map_err(unwritten)?;
        outbox.intend(letter).map_err(unwritten)?;
        match self.replace(&letter.patch, replace::Manner::Careful) {
            Ok(Replaced::All) => self.confirm(letter).map(|()| Replaced::All).map_err(unfinished),
            Err(error) if self.has_begun_replacing(&letter.patch) => Err(unfinished(error)),
            outcome => {
                outbox.abandon(&letter.ticket);
                outcome.map_err(unwritten)
            }
        }
    }

    fn letter(&self, snapshot: &Snapshot, caller: &Caller, plan: &Plan) -> Letter {
        let (ticket, board, facts) = (Ticket::draw(), &snapshot.board.location.path, plan.facts.clone());
        let by_pm = *caller == Caller::Pm;
        let record = if by_pm && plan.stand_in.is_none() {
            let decision = Decision {
                ticket: ticket.clone(),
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
        let (patch, head) = (plan.patch.clone(), self.repository.head());
        let is_amid_operation = self.repository.operation_in_progress().is_some();
        Letter { ticket, message: plan.message(&role), patch, head, is_amid_operation, by_pm, record }
    }

    fn confirm(&self, letter: &Letter) -> Result<()> {
        letter.record.iter().try_for_each(|record| self.store.append(record))?;
        self.store.outbox().confirm(&letter.ticket)
    }

    /// Notes the tasks that were added by hand, so that patrol would miss them.
    pub(super) fn remember_new_tasks(&self, snapshot: &Snapshot) -> Result<()> {
        let is_new = |task: &&Task| !task.id_is_generated && !snapshot.standing.tasks.contains_key(&task.id);
        let new = snapshot.board.tasks.iter().filter(is_new).map(|task| Fact::Known(task.id.clone()));
        let facts: Vec<Fact> = new.chain(new_task_files(&snapshot.board, &snapshot.standing)).collect();
        if facts.is_empty() || snapshot.patrol == PatrolMode::Off {
            return Ok(());
        }
        self.store.append(&Record::observation(&snapshot.board.location.path, facts))
    }
}
