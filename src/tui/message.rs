//! What reaches the control room, and what it asks for in return.

use super::decision::Decision;
use super::state::gallery::{Fitted, Fitting};
use crate::evidence::Pictures;
use crate::history::Digest;
use crate::ops::Warned;
use crate::ops::WorkFacts;
use crate::ops::background::{BackgroundCommand, Report};
use crate::ops::live::Update;
use crate::ops::{Address, CommitOutcome, EditorCopy, PreviewEnding, PreviewNews, Receipt};
use crate::ops::{OpenRequest, Opened, PaneChoice, ProjectFacts};
use crate::runtime::RunHandle;
use jiff::Timestamp;
use std::path::PathBuf;
use std::sync::Arc;

use crossterm::event::Event;

use super::state::diff::{Chunk, Colours};
use super::state::diff_view::{DiffSubject, LoadedDiff};
use super::state::field::DraftKey;
use crate::board::{Place, RoleName, TaskId};
use crate::error::{Error, Result};
use crate::git::ObjectId;
use crate::history::{HistorySummary, ReviewFile, TimelineEntry, TimelineFilter};
use crate::phrase::Phrase;
use crate::project::Snapshot;
use crate::rules::clones::CloneIdentity;
use crate::runtime::doctor::Diagnosis;
use crate::runtime::monitor::TeamActivity;
use crate::store::journal::RunId;
use crate::store::{ReviewDraft, TourProgress};

pub enum Message {
    Input(Event),
    /// A frame is on the screen, so the sizes of things are known.
    Drawn,
    /// A time on the screen has to be updated.
    Tick,
    Watched(Update, Box<TeamActivity>),
    CommandEnded(BackgroundCommand, Result<Report>),
    Brief(Result<String>),
    Surveyed(ProjectFacts),
    Identified(Result<CloneIdentity>),
    Diagnosed(Vec<Diagnosis>),
    /// The question before the first run shows these.
    Cautions(Result<Vec<Phrase>>),
    Summarized(Arc<HistorySummary>),
    Loaded(DiffSubject, Result<Arc<LoadedDiff>>),
    Facts(TaskId, Result<WorkFacts>),
    Digested(Digest),
    /// The PM asked for this digest, and gets it whole.
    DigestAsked(Digest),
    Coloured(Chunk, Colours),
    Timeline(TimelineFilter, Result<Vec<TimelineEntry>>),
    /// An approval was held back, since the task has changes that were not shown.
    Unseen(TaskId, Arc<LoadedDiff>),
    /// An approval was held back, since the task has warnings that were not confirmed.
    Warned(Warned),
    /// A write that was asked for has ended, and the typed text that it used can go if it worked.
    Written(Result<Option<Receipt>>, Option<DraftKey>),
    Committed(Receipt, CommitOutcome),
    EditorReady(EditorCopy),
    /// tmux has opened no pane for the editor.
    EditorHasNoPane(EditorCopy),
    Pictures(TaskId, Result<Pictures>),
    Fitted(Fitting, Box<Fitted>),
    PageOpened(Result<()>),
    Terminal(Result<TerminalNews>),
    /// The handle tells which preview this is about.
    Previewed(RunHandle, PreviewNews),
    PreviewEnded(RunHandle, Result<PreviewEnding>),
    /// Something failed that nobody was waiting for.
    Trouble(Error),
}

pub enum Effect {
    Quit,
    Bell,
    Repaint,
    RunEditor(EditorCopy),
    /// The command gets the terminal until it ends.
    Lend(BackgroundCommand),
    Work(Job),
}

pub enum Job {
    Stop(Option<RoleName>),
    Write(Write),
    CommitWaiting,
    Survey,
    Background(BackgroundCommand),
    TakeOverInTmux(RoleName, Option<TaskId>),
    Brief(RunId),
    OpenPage,
    Preview(TaskId, RunHandle),
    EndPreview(RunHandle),
    TryInTmux(TaskId),
    EditInTmux(EditorCopy),
    Terminal(TerminalJob, Arc<Snapshot>),
    OpenAddress(Address),
    Pictures(TaskId, Arc<Snapshot>),
    Fit(Fitting),
    OpenFile(PathBuf),
    Diagnose,
    Identify,
    FindCautions,
    SaveDraft(TaskId, ReviewDraft),
    Load(DiffSubject, Arc<Snapshot>),
    Facts(TaskId, Arc<Snapshot>),
    Digest(Timestamp, Arc<Snapshot>),
    ShowDigest(Option<Timestamp>, Arc<Snapshot>),
    Colour(Chunk, Arc<ReviewFile>),
    Timeline(TimelineFilter, usize, Arc<Snapshot>),
    /// Summarizes the history again, since agents may have gone quiet.
    Summarize(Arc<Snapshot>),
}

/// These are done one after another, so that `u` always undoes the key before it.
pub enum Write {
    Decide(Decision, Option<DraftKey>),
    /// Approves only if the task has no changes, or just these commits.
    ApproveIfShown(TaskId, Option<Vec<ObjectId>>),
    /// Approves only if the task still has just these commits and warnings.
    ApproveDespite(Warned),
    CopyForEditor(Place, Option<TaskId>),
    Edited(EditorCopy, Result<()>),
    SaveTour(TourProgress),
    SaveVisit(Timestamp),
}

#[derive(Clone, Debug, PartialEq)]
pub enum TerminalJob {
    Open(OpenRequest),
    /// Lists the panes that the role could be linked to.
    ListPanes(RoleName),
    /// The text is the pane's ID.
    Attach(RoleName, String),
    Detach(RoleName),
    Jump(RoleName),
}

pub enum TerminalNews {
    Opened(OpenRequest, Opened),
    Panes(RoleName, Vec<PaneChoice>),
    Done(Option<Phrase>),
}
