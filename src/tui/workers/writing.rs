//! Writes, commits and stops, each on its own thread: a stop waits for no write, and a write for no hook.

use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use super::{Messenger, Worker};
use crate::board::{RoleName, TaskId};
use crate::error::Result;
use crate::git::ObjectId;
use crate::logging::LogFailure;
use crate::ops::background::BackgroundCommands;
use crate::ops::{self, Approval, Receipt, WaitingCommitter};
use crate::phrase::Phrase;
use crate::project::Project;
use crate::tui::message::{Message, Write};
use crate::tui::state::diff_view::LoadedDiff;
use crate::tui::state::field::DraftKey;

/// On quitting, a commit that takes longer is left to a process of its own.
const QUIT_TIMEOUT: Duration = Duration::from_millis(1500);

pub struct Writers {
    pub stopper: Worker<Option<RoleName>>,
    pub writer: Worker<Write>,
    /// A job of `None` asks for all that waits.
    pub committer: Worker<Option<Receipt>>,
    commits: WaitingCommitter,
}

impl Writers {
    pub fn start(background: &BackgroundCommands, messenger: &Messenger) -> Self {
        let commits = WaitingCommitter(background.clone());
        let committer = start_committer(commits.clone(), messenger.clone());
        let worker = WriteWorker {
            project: background.project.clone(),
            messenger: messenger.clone(),
            to_commit: committer.jobs.clone(),
        };
        let stopping = worker.clone();
        let stopper = Worker::spawn(move |roles: Vec<Option<RoleName>>| {
            for role in roles {
                let receipt = ops::stop(&stopping.project, Some(&RoleName::pm()), role.as_ref());
                stopping.report(
                    receipt.map(|receipt| Some(Receipt { summary: ops::stop_news(&receipt), ..receipt })),
                    None,
                );
            }
        });
        let writer =
            Worker::spawn(move |writes: Vec<Write>| writes.into_iter().for_each(|write| worker.write(write)));
        Self { stopper, writer, committer, commits }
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
        if !thread.is_finished() {
            self.commits.hand_over();
        }
    }
}

fn start_committer(commits: WaitingCommitter, messenger: Messenger) -> Worker<Option<Receipt>> {
    Worker::spawn(move |receipts: Vec<Option<Receipt>>| {
        for receipt in receipts {
            if let Some(receipt) = receipt {
                let outcome = commits.commit(&receipt);
                messenger.send(Message::Committed(receipt, outcome));
            } else if let Err(error) = commits.commit_all() {
                messenger.send(Message::Trouble(error));
            }
        }
    })
}

#[derive(Clone)]
struct WriteWorker {
    project: Project,
    messenger: Messenger,
    to_commit: Sender<Option<Receipt>>,
}

impl WriteWorker {
    fn write(&self, write: Write) {
        let (project, pm) = (&self.project, Some(&RoleName::pm()));
        match write {
            Write::Decide(decision, draft) => self.report(decision.make(project).map(Some), draft),
            Write::ApproveIfShown(task, shown) => self.approve(task, shown.as_deref(), &[]),
            Write::ApproveDespite(warned) => {
                self.approve(warned.task, Some(&warned.commits), &warned.warnings)
            }
            Write::CopyForEditor(place, task) => match ops::begin_edit(project, &place, task) {
                Ok(copy) => _ = self.messenger.send(Message::EditorReady(copy)),
                Err(error) => self.report(Err(error), None),
            },
            Write::SaveTour(progress) => {
                if let Err(error) = project.store.save_tour(&progress) {
                    self.messenger.send(Message::Trouble(error));
                }
            }
            // Without it, the next digest only starts earlier.
            Write::SaveVisit(at) => _ = ops::record_visit(project, at).or_log("record the visit"),
            Write::Edited(copy, outcome) => self.report(ops::finish_edit(project, pm, &copy, outcome), None),
        }
    }

    fn approve(&self, task: TaskId, shown: Option<&[ObjectId]>, confirmed: &[Phrase]) {
        match ops::approve_shown(&self.project, Some(&RoleName::pm()), &task, shown, confirmed) {
            Ok(Approval::Given(receipt)) => self.report(Ok(Some(*receipt)), None),
            Ok(Approval::Unseen(diff)) => {
                self.messenger.send(Message::Unseen(task, Arc::new(LoadedDiff::of_task(*diff))));
            }
            Ok(Approval::Warned(warned)) => _ = self.messenger.send(Message::Warned(warned)),
            Err(error) => self.report(Err(error), None),
        }
    }

    fn report(&self, outcome: Result<Option<Receipt>>, draft: Option<DraftKey>) {
        self.messenger.send(Message::Written(outcome.clone(), draft));
        if let Ok(Some(receipt)) = outcome {
            // The change stays in the outbox, and is committed with the next one.
            self.to_commit.send(Some(receipt)).or_log("hand a change to the committing thread");
        }
    }
}
