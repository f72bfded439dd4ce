//! Writes, commits and stops, each on its own thread: a stop waits for no write, and a write for no hook.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use super::{Outlet, Worker, load};
use crate::board::{RoleName, TaskId};
use crate::error::{Error, Result};
use crate::git::{Deadline, ObjectId};
use crate::phrase::phrase;
use crate::project::Project;
use crate::tui::message::{Message, Write};
use crate::tui::state::diff_view::DiffSubject;
use crate::write::{self, CommitOutcome, EditorCopy, Operation, Receipt, Request};

const COMMIT_TIMEOUT: Duration = Duration::from_secs(120);
/// On quitting, a commit that takes longer is left to a process of its own.
const QUIT_TIMEOUT: Duration = Duration::from_millis(1500);
const WHILE_GIT_IS_BUSY: Duration = Duration::from_millis(200);

pub struct Writers {
    pub stopper: Worker<Option<RoleName>>,
    pub writer: Worker<Write>,
    /// `None` asks for all that waits.
    pub committer: Worker<Option<Receipt>>,
    is_closing: Arc<AtomicBool>,
}

impl Writers {
    pub fn start(project: &Project, outlet: &Outlet) -> Self {
        let is_closing = Arc::<AtomicBool>::default();
        let committer =
            Committer { project: project.clone(), outlet: outlet.clone(), is_closing: is_closing.clone() };
        let committer = Worker::spawn(move |receipts| committer.commit_all(receipts));
        let desk =
            Desk { project: project.clone(), outlet: outlet.clone(), to_commit: committer.jobs.clone() };
        let stop_desk = desk.clone();
        let stopper = Worker::spawn(move |roles: Vec<Option<RoleName>>| {
            for role in roles {
                stop_desk.report(
                    crate::runtime::stop(&stop_desk.project, Some(&RoleName::pm()), role.as_ref()).map(Some),
                    None,
                );
            }
        });
        let writer =
            Worker::spawn(move |writes: Vec<Write>| writes.into_iter().for_each(|write| desk.write(write)));
        Self { stopper, writer, committer, is_closing }
    }

    pub fn finish(self) {
        self.stopper.finish();
        self.writer.finish();
        let Worker { jobs, thread } = self.committer;
        drop(jobs);
        let started = Instant::now();
        while !thread.is_finished() && started.elapsed() < QUIT_TIMEOUT {
            std::thread::sleep(Duration::from_millis(2));
        }
        self.is_closing.store(true, Ordering::Relaxed);
        let _ = thread.join();
    }
}

#[derive(Clone)]
struct Desk {
    project: Project,
    outlet: Outlet,
    to_commit: Sender<Option<Receipt>>,
}

impl Desk {
    fn write(&self, write: Write) {
        match write {
            Write::Perform(operation, draft) => self.report(self.perform(&operation), draft),
            Write::ApproveIfShown(task, shown) => self.report(self.approve(task, shown), None),
            Write::CopyForEditor(place, task) => match write::editor_copy(&self.project, &place, task) {
                Ok(copy) => _ = self.outlet.send(Message::EditorReady(copy)),
                Err(error) => self.report(Err(error), None),
            },
            Write::Edited(copy, outcome) => self.report(self.take_edit(copy, outcome), None),
        }
    }

    fn perform(&self, operation: &Operation) -> Result<Option<Receipt>> {
        write::perform(&self.project, Some(&RoleName::pm()), operation).map(Some)
    }

    fn approve(&self, task: TaskId, shown: Option<Vec<ObjectId>>) -> Result<Option<Receipt>> {
        let snapshot = self.project.read_unlocked()?;
        let loaded = load(&self.project, &snapshot, &DiffSubject::Task(task.clone()))?;
        if snapshot.can_be_approved(snapshot.task(&task)?)
            && loaded.has_changes()
            && shown.as_ref() != Some(&loaded.commits)
        {
            self.outlet.send(Message::Unseen(task, loaded));
            return Ok(None);
        }
        self.perform(&Operation::Task(task, Request::Approve { seen: Some(loaded.commits.clone()) }))
    }

    /// An edit that cannot be taken stays in its copy.
    fn take_edit(&self, copy: EditorCopy, outcome: Result<()>) -> Result<Option<Receipt>> {
        let kept = |error: Error| {
            error.hint(phrase!("Your text is kept in {}", "你的修改保存在 {}", copy.path.display()))
        };
        let written = match copy.operation().map_err(kept)? {
            Some(operation) => Ok(outcome.and_then(|()| self.perform(&operation)).map_err(kept)?),
            None => outcome.map(|()| None),
        };
        copy.discard();
        written
    }

    fn report(&self, outcome: Result<Option<Receipt>>, draft: Option<crate::tui::state::field::DraftKey>) {
        let receipt = outcome.clone().ok().flatten();
        self.outlet.send(Message::Written(outcome, draft));
        receipt.into_iter().for_each(|receipt| _ = self.to_commit.send(Some(receipt)));
    }
}

struct Committer {
    project: Project,
    outlet: Outlet,
    is_closing: Arc<AtomicBool>,
}

impl Committer {
    fn commit_all(&self, receipts: Vec<Option<Receipt>>) {
        let is_closing = || self.is_closing.load(Ordering::Relaxed);
        for receipt in receipts {
            while write::is_git_busy(&self.project) && !is_closing() {
                std::thread::sleep(WHILE_GIT_IS_BUSY);
            }
            let deadline = Deadline::after(COMMIT_TIMEOUT).or_when(self.is_closing.clone());
            let message = match receipt {
                _ if is_closing() => None,
                Some(receipt) => Some(Message::Committed(
                    receipt.clone(),
                    write::commit_by(&self.project, &receipt, &deadline),
                )),
                None => write::commit_all_by(&self.project, &deadline).err().map(Message::Trouble),
            };
            if is_closing() && !matches!(message, Some(Message::Committed(_, CommitOutcome::Committed(_)))) {
                return write::commit_in_background(&self.project);
            }
            message.into_iter().for_each(|message| _ = self.outlet.send(message));
        }
    }
}
