//! What reaches the control room, and what it asks for in return.

use std::sync::Arc;

use crossterm::event::Event;

use super::state::diff::{Chunk, Colours};
use super::state::field::DraftKey;
use super::state::reading::{Loaded, Subject};
use crate::board::{Place, RoleName, TaskId};
use crate::error::{Error, Result};
use crate::git::ObjectId;
use crate::project::agents::LogTail;
use crate::project::history::{Moment, ReviewFile, TimelineFilter};
use crate::project::survey::Survey;
use crate::project::{EditorCopy, Operation, Outcome, Receipt, ReviewDraft, Snapshot, Update};

pub enum Message {
    Input(Event),
    /// A frame is on the screen, so the sizes of things are known.
    Drawn,
    /// A time that is shown has aged.
    Tick,
    Watched(Update, Vec<LogTail>),
    Surveyed(Arc<Survey>),
    Loaded(Subject, Result<Arc<Loaded>>),
    Coloured(Chunk, Colours),
    Moments(TimelineFilter, Result<Vec<Moment>>),
    /// An approval was held back, since the task has changes that were not shown.
    Unseen(TaskId, Arc<Loaded>),
    /// A write that was asked for has ended, and the typed text that it used can go if it worked.
    Written(Result<Option<Receipt>>, Option<DraftKey>),
    Committed(Receipt, Outcome),
    EditorReady(EditorCopy),
    /// Something failed that nobody was waiting for.
    Trouble(Error),
}

pub enum Effect {
    Quit,
    Bell,
    Repaint,
    RunEditor(EditorCopy),
    Work(Job),
}

pub enum Job {
    Stop(Option<RoleName>),
    Write(Write),
    CommitWaiting,
    SaveDraft(TaskId, ReviewDraft),
    Load(Subject, Arc<Snapshot>),
    Colour(Chunk, Arc<ReviewFile>),
    Moments(TimelineFilter, usize, Arc<Snapshot>),
    /// Agents may have gone quiet.
    Survey(Arc<Snapshot>),
}

/// These are done one after another, so that `u` always undoes the key before it.
pub enum Write {
    Perform(Operation, Option<DraftKey>),
    /// Approves only if the task has no changes, or just these commits.
    ApproveIfShown(TaskId, Option<Vec<ObjectId>>),
    CopyForEditor(Place, Option<TaskId>),
    Edited(EditorCopy, Result<()>),
}
