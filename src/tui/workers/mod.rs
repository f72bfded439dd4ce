//! The threads that do all that may take time, so that no key waits for git, the disk or highlighting.

mod colours;
mod inbox;
mod newest;
mod pictures;
mod previews;
mod terminals;
mod watching;
mod writing;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::JoinHandle;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use self::newest::NewestWorker;
use self::writing::Writers;
use super::message::{Job, Message, TerminalJob, Write};
use super::state::diff::Chunk;
use super::state::diff_view::{DiffSubject, LoadedDiff};
use crate::board::TaskId;
use crate::error::Result;
use crate::history::{Depth, ReviewFile, TimelineFilter};
use crate::language::Language;
use crate::logging::LogFailure;
use crate::ops::background::{BackgroundCommand, BackgroundCommands, Report};
use crate::ops::{self, EditorCopy};
use crate::project::{Project, Snapshot};
use crate::store::ReviewDraft;

#[derive(Clone)]
struct Messenger(UnboundedSender<Message>);

impl Messenger {
    /// Returns `false` once the control room has closed.
    fn send(&self, message: Message) -> bool {
        if let Message::Trouble(error)
        | Message::Written(Err(error), _)
        | Message::Terminal(Err(error))
        | Message::Loaded(_, Err(error))
        | Message::Timeline(_, Err(error)) = &message
        {
            error.log("a job of the control room");
        }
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

    fn send(&self, job: T) {
        self.jobs.send(job).or_log("hand a job to a worker");
    }

    /// Waits until all its jobs are done.
    fn finish(self) {
        drop(self.jobs);
        // A panic of that thread is already in the log.
        let _ = self.thread.join();
    }
}

pub struct Workers {
    pub background: BackgroundCommands,
    messenger: Messenger,
    writers: Writers,
    previews: previews::Previews,
    pictures: pictures::PictureWorkers,
    drafts: Worker<(TaskId, ReviewDraft)>,
    terminals: Worker<(TerminalJob, Arc<Snapshot>)>,
    loader: NewestWorker<(DiffSubject, Arc<Snapshot>)>,
    facts: Worker<(TaskId, Arc<Snapshot>)>,
    digests: NewestWorker<(jiff::Timestamp, Arc<Snapshot>)>,
    timeline: NewestWorker<(TimelineFilter, usize, Arc<Snapshot>)>,
    highlighter: Worker<(Chunk, Arc<ReviewFile>)>,
    inspector: NewestWorker<Arc<Snapshot>>,
}

impl Workers {
    pub fn start(
        project: Project,
        snapshot: Arc<Snapshot>,
        language: Language,
    ) -> (Self, UnboundedReceiver<Message>) {
        let (sender, messages) = unbounded_channel();
        let shared = (project, Messenger(sender));
        let background = BackgroundCommands {
            project: shared.0.clone(),
            board: snapshot.board.location.path.clone(),
            language,
        };
        let writers = Writers::start(&background, &shared.1);
        let inspector = watching::start(&shared.0, snapshot, language, &shared.1);
        let (project, messenger) = shared.clone();
        let drafts = Worker::spawn(move |drafts: Vec<(TaskId, ReviewDraft)>| {
            for (task, draft) in drafts.into_iter().collect::<BTreeMap<_, _>>() {
                if let Err(error) = project.drafts().save(&task, &draft) {
                    messenger.send(Message::Trouble(error));
                }
            }
        });
        let (project, messenger) = shared.clone();
        let loader = NewestWorker::spawn(move |(subject, snapshot): (DiffSubject, Arc<Snapshot>)| {
            let loaded = load(&project, &snapshot, &subject);
            messenger.send(Message::Loaded(subject, loaded));
        });
        let (project, messenger) = shared.clone();
        let timeline =
            NewestWorker::spawn(move |(filter, limit, snapshot): (TimelineFilter, usize, Arc<Snapshot>)| {
                // The commits alone come first, since reading the board on both sides of each takes longer.
                for depth in [Depth::Commits, Depth::HandEdits] {
                    messenger.send(Message::Timeline(
                        filter.clone(),
                        ops::timeline_by_ancestry(&project, &snapshot, &filter, limit, depth),
                    ));
                }
            });
        let pictures = pictures::PictureWorkers::start(&shared.0, &shared.1);
        let highlighter = colours::start(shared.1.clone());
        (
            Self {
                terminals: terminals::start(background.clone(), shared.1.clone()),
                background,
                facts: inbox::start_facts(shared.0.clone(), shared.1.clone()),
                digests: inbox::start_digests(shared.0, shared.1.clone()),
                messenger: shared.1,
                writers,
                previews: previews::Previews::default(),
                pictures,
                drafts,
                loader,
                timeline,
                highlighter,
                inspector,
            },
            messages,
        )
    }

    pub fn send(&self, job: Job) {
        match job {
            Job::Stop(role) => self.writers.stopper.send(role),
            Job::Write(write) => self.writers.writer.send(write),
            Job::Background(command) => self.spawn(move |background| {
                let outcome = background.run(&command);
                Message::CommandEnded(command, outcome)
            }),
            Job::TakeOverInTmux(role, task) => self.spawn(move |background| {
                let outcome = background.take_over_in_tmux(&role, task.as_ref());
                Message::CommandEnded(BackgroundCommand::TakeOver(role, task), outcome)
            }),
            Job::Brief(run) => {
                self.spawn(move |background| Message::Brief(ops::brief_of_run(&background.project, &run)))
            }
            Job::Survey => self.spawn(|background| {
                ops::survey(&background.project).map_or_else(Message::Trouble, Message::Surveyed)
            }),
            Job::OpenPage => {
                self.spawn(|background| Message::PageOpened(ops::demo::open_page(&background.project)))
            }
            Job::Preview(task, handle) => {
                self.previews.start(&self.background.project, task, handle, &self.messenger)
            }
            Job::EndPreview(handle) => handle.cancel(),
            Job::TryInTmux(task) => self.spawn(move |background| {
                let outcome = background.try_in_tmux(&task);
                Message::CommandEnded(BackgroundCommand::Try(task), outcome)
            }),
            Job::EditInTmux(copy) => self.spawn(move |background| match background.edit_in_tmux(&copy) {
                Some(outcome) => Message::CommandEnded(BackgroundCommand::Edit(copy), outcome),
                None => Message::EditorHasNoPane(copy),
            }),
            Job::Terminal(job, snapshot) => self.terminals.send((job, snapshot)),
            Job::OpenAddress(address) => self.spawn(move |_| {
                Message::PageOpened(ops::desktop::open(address.to_string(), &address.to_string()))
            }),
            Job::Pictures(task, snapshot) => self.pictures.reader.send((task, snapshot)),
            Job::Fit(fitting) => self.pictures.fitter.send(fitting),
            Job::OpenFile(file) => {
                self.spawn(move |_| Message::PageOpened(ops::desktop::open(&file, &file.to_string_lossy())))
            }
            Job::Diagnose => {
                self.spawn(|background| Message::Diagnosed(ops::doctor(Ok(background.project.clone()))))
            }
            Job::Identify => {
                self.spawn(|background| Message::Identified(ops::clone_identity(&background.project)))
            }
            Job::FindCautions => self
                .spawn(|background| Message::Cautions(ops::cautions_before_first_run(&background.project))),
            Job::CommitWaiting => self.writers.committer.send(None),
            Job::SaveDraft(task, draft) => self.drafts.send((task, draft)),
            Job::Load(subject, snapshot) => self.loader.send((subject, snapshot)),
            Job::Facts(task, snapshot) => self.facts.send((task, snapshot)),
            Job::Digest(since, snapshot) => self.digests.send((since, snapshot)),
            Job::ShowDigest(since, snapshot) => self.spawn(move |background| {
                ops::digest(&background.project, &snapshot, since)
                    .map_or_else(Message::Trouble, Message::DigestAsked)
            }),
            Job::Colour(chunk, file) => self.highlighter.send((chunk, file)),
            Job::Timeline(filter, limit, snapshot) => self.timeline.send((filter, limit, snapshot)),
            Job::Summarize(snapshot) => self.inspector.send(snapshot),
        }
    }

    fn spawn(&self, work: impl FnOnce(&BackgroundCommands) -> Message + Send + 'static) {
        let (background, messenger) = (self.background.clone(), self.messenger.clone());
        std::thread::spawn(move || messenger.send(work(&background)));
    }

    pub fn report(&self, command: BackgroundCommand, outcome: Result<Report>) {
        self.messenger.send(Message::CommandEnded(command, outcome));
    }

    pub fn finish_editing(&self, outcome: Result<()>, copy: EditorCopy) {
        self.writers.writer.send(Write::Edited(copy, outcome));
    }

    /// Returns once all that was asked to be written is in the files, and no preview is left.
    pub fn finish(self) {
        self.drafts.finish();
        self.writers.finish();
        self.previews.finish();
        self.terminals.finish();
    }
}

fn load(project: &Project, snapshot: &Snapshot, subject: &DiffSubject) -> Result<Arc<LoadedDiff>> {
    Ok(Arc::new(match subject {
        DiffSubject::Commit(commit) => LoadedDiff::of_commit(ops::commit_diff(project, commit)?),
        DiffSubject::Task(id) => LoadedDiff::of_task(ops::diff(project, snapshot, id)?),
    }))
}
