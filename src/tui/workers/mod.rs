//! The threads that do all that may take time, so that no key waits for git, the disk or highlighting.

mod colours;
mod errands;
mod roll;
mod watching;
mod writing;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::JoinHandle;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use self::errands::Runner;
use self::writing::Writers;
use super::message::{Answer, BackgroundCommand, Job, Message, Write};
use super::state::diff::Chunk;
use super::state::diff_view::{DiffSubject, LoadedDiff};
use crate::board::TaskId;
use crate::error::Result;
use crate::history::{self, Depth, ReviewFile, TimelineFilter};
use crate::language::Language;
use crate::project::{Project, Snapshot};
use crate::store::ReviewDraft;
use crate::write::EditorCopy;

#[derive(Clone)]
struct Outlet(UnboundedSender<Message>);

impl Outlet {
    /// `false` once the control room has closed.
    fn send(&self, message: Message) -> bool {
        self.0.send(message).is_ok()
    }
}

struct Worker<T> {
    jobs: Sender<T>,
    thread: JoinHandle<()>,
}

impl<T: Send + 'static> Worker<T> {
    /// `work` gets all the jobs that are waiting, oldest first.
    fn spawn(mut work: impl FnMut(Vec<T>) + Send + 'static) -> Self {
        let (jobs, waiting) = mpsc::channel();
        let thread = std::thread::spawn(move || {
            while let Ok(first) = waiting.recv() {
                work([first].into_iter().chain(waiting.try_iter()).collect());
            }
        });
        Self { jobs, thread }
    }

    /// The newest job replaces those that still wait.
    fn for_newest(mut work: impl FnMut(T) + Send + 'static) -> Self {
        Self::spawn(move |jobs| jobs.into_iter().next_back().into_iter().for_each(&mut work))
    }

    fn send(&self, job: T) {
        let _ = self.jobs.send(job);
    }

    /// Waits until all its jobs are done.
    fn finish(self) {
        drop(self.jobs);
        let _ = self.thread.join();
    }
}

pub struct Workers {
    pub runner: Runner,
    writers: Writers,
    drafts: Worker<(TaskId, ReviewDraft)>,
    loader: Worker<(DiffSubject, Arc<Snapshot>)>,
    historian: Worker<(TimelineFilter, usize, Arc<Snapshot>)>,
    colourist: Worker<(Chunk, Arc<ReviewFile>)>,
    surveyor: Worker<Arc<Snapshot>>,
}

impl Workers {
    pub fn start(
        project: Project,
        snapshot: Arc<Snapshot>,
        language: Language,
    ) -> (Self, UnboundedReceiver<Message>) {
        let (sender, messages) = unbounded_channel();
        let shared = (project, Outlet(sender));
        let writers = Writers::start(&shared.0, &shared.1);
        let runner = Runner {
            project: shared.0.clone(),
            board: snapshot.board.location.path.clone(),
            language,
            outlet: shared.1.clone(),
        };
        let surveyor = watching::start(&shared.0, snapshot, language, &shared.1);
        let (project, outlet) = shared.clone();
        let drafts = Worker::spawn(move |drafts: Vec<(TaskId, ReviewDraft)>| {
            for (task, draft) in drafts.into_iter().collect::<BTreeMap<_, _>>() {
                let _ = project
                    .drafts()
                    .save(&task, &draft)
                    .map_err(|error| outlet.send(Message::Trouble(error)));
            }
        });
        let (project, outlet) = shared.clone();
        let loader = Worker::for_newest(move |(subject, snapshot): (DiffSubject, Arc<Snapshot>)| {
            let loaded = load(&project, &snapshot, &subject);
            outlet.send(Message::Loaded(subject, loaded));
        });
        let (project, outlet) = shared.clone();
        let historian =
            Worker::for_newest(move |(filter, limit, snapshot): (TimelineFilter, usize, Arc<Snapshot>)| {
                // The commits alone come first, since reading the board on both sides of each takes longer.
                for depth in [Depth::Commits, Depth::HandEdits] {
                    outlet.send(Message::Moments(
                        filter.clone(),
                        history::timeline(&project, &snapshot, &filter, limit, depth),
                    ));
                }
            });
        let colourist = colours::start(shared.1);
        (Self { runner, writers, drafts, loader, historian, colourist, surveyor }, messages)
    }

    pub fn send(&self, job: Job) {
        match job {
            Job::Stop(role) => self.writers.stopper.send(role),
            Job::Write(write) => self.writers.writer.send(write),
            Job::BackgroundCommand(errand) => self.runner.start(errand),
            Job::Brief(run) => self.runner.fetch_brief(run),
            Job::CommitWaiting => self.writers.committer.send(None),
            Job::SaveDraft(task, draft) => self.drafts.send((task, draft)),
            Job::Load(subject, snapshot) => self.loader.send((subject, snapshot)),
            Job::Colour(chunk, file) => self.colourist.send((chunk, file)),
            Job::Moments(filter, limit, snapshot) => self.historian.send((filter, limit, snapshot)),
            Job::Summarize(snapshot) => self.surveyor.send(snapshot),
        }
    }

    pub fn report(&self, errand: BackgroundCommand, outcome: Result<String>) {
        self.runner.outlet.send(Message::ErrandEnded(
            errand,
            outcome.map(|message| Answer { message, ..Answer::default() }),
        ));
    }

    pub fn finish_editing(&self, copy: EditorCopy, outcome: Result<()>) {
        self.writers.writer.send(Write::Edited(copy, outcome));
    }

    /// Whatever was asked to be written is written.
    pub fn finish(self) {
        self.drafts.finish();
        self.writers.finish();
    }
}

fn load(project: &Project, snapshot: &Snapshot, subject: &DiffSubject) -> Result<Arc<LoadedDiff>> {
    Ok(Arc::new(match subject {
        DiffSubject::Commit(commit) => LoadedDiff::of_commit(history::commit_diff(project, commit)?),
        DiffSubject::Task(id) => {
            let task = snapshot.task(id)?;
            LoadedDiff::of_task(
                task,
                history::review_of(project, snapshot, task)?,
                history::drifts_of(project, snapshot, &[task])?,
            )
        }
    }))
}
