//! Following the board without a screen: waiting for a task, and the stream of events.

use crate::logging::LogFailure;
use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use super::{SnapshotFeed, Update};
use crate::board::{RoleName, State, Task, TaskId};
use crate::error::{Error, Result};
use crate::git::FileDiff;
use crate::phrase::{listed, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::events::{self, Event, EventKind};
use crate::rules::moves;
use crate::rules::schedule::Schedule;
use crate::{history, write};

#[derive(Clone, Copy)]
pub enum WaitLimit {
    None,
    For(Duration),
    Endless,
}

/// Returns the task that the caller should claim next, with the snapshot that it comes from. A stop ends the
/// wait with an error.
pub fn next_task(
    project: &Project,
    name: Option<&RoleName>,
    timeout: WaitLimit,
) -> Result<(Arc<Snapshot>, Option<Task>)> {
    let mut snapshot = Arc::new(write::read_consistent(project)?);
    let mut task = next_in(project, &snapshot, name)?;
    let until = match timeout {
        WaitLimit::None => return Ok((snapshot, task)),
        WaitLimit::For(timeout) => Some(Instant::now() + timeout),
        WaitLimit::Endless => None,
    };
    let mut feed = None;
    while task.is_none() && until.is_none_or(|until| Instant::now() < until) {
        let feed = feed.get_or_insert_with(|| SnapshotFeed::new(project.clone(), snapshot.clone()));
        let Some(update) = feed.next_before(until) else { break };
        // A board that cannot be read now may be whole again in a moment; a folder that is gone will not.
        if let Some(trouble) = update.trouble.filter(|_| !project.repository.git_dir.exists()) {
            return Err(trouble);
        }
        snapshot = update.snapshot;
        task = next_in(project, &snapshot, name)?;
    }
    Ok((snapshot, task))
}

fn next_in(project: &Project, snapshot: &Snapshot, name: Option<&RoleName>) -> Result<Option<Task>> {
    let roles = listed(snapshot.team.agents().map(|role| &role.name));
    if name.is_none() && !roles.is_empty() {
        return Err(Error::refused(phrase!(
            "the next task depends on who is asking",
            "下一个任务取决于是谁在问"
        ))
        .hint(phrase!(
            "Name your role with --as ROLE or HELMROOM_ROLE. The roles are {roles}.",
            "请用 --as 角色 或 HELMROOM_ROLE 说明身份。现有角色：{roles}。"
        )));
    }
    let caller = moves::identify(snapshot, name)?;
    moves::check_running(snapshot, &caller)?;
    let task = Schedule::of(snapshot).next_step(&caller.name());
    let needs_no_claim = |task: &Task| matches!(task.state, State::InProgress | State::Submitted);
    let Some(task) = task else { return Ok(None) };
    let can_start = needs_no_claim(task)
        || (moves::check_claim(snapshot, &caller, task).is_ok()
            && history::lost_dependency(project, snapshot, task)?.is_none());
    Ok(can_start.then(|| task.clone()))
}

/// The events that follow a snapshot. An error means that the board cannot be read for a while, and the
/// stream goes on after it.
pub struct EventStream {
    project: Project,
    updates: Receiver<Update>,
    last: Arc<Snapshot>,
    trouble: Option<Error>,
    /// Holds the changed contracts that have been reported, each with its change.
    drifts: HashSet<(TaskId, String, String)>,
    pending: VecDeque<Event>,
}

impl EventStream {
    pub fn new(project: Project, snapshot: Snapshot) -> Self {
        let last = Arc::new(snapshot);
        let (sender, updates) = mpsc::channel();
        let mut feed = SnapshotFeed::new(project.clone(), last.clone());
        // The feed has its own thread, so that two quick moves are read as two while git is being asked about
        // contracts.
        std::thread::spawn(move || while sender.send(feed.next()).is_ok() {});
        let mut stream =
            Self { project, updates, last, trouble: None, drifts: HashSet::new(), pending: VecDeque::new() };
        stream.changed_contracts();
        stream
    }

    fn changed_contracts(&mut self) -> Vec<Event> {
        let tasks: Vec<&Task> = self.last.board.tasks.iter().collect();
        let Some(drifts) =
            history::drifts_of(&self.project, &self.last, &tasks).or_log("look for changed contracts")
        else {
            return Vec::new();
        };
        let told = std::mem::take(&mut self.drifts);
        let mut events = Vec::new();
        for drift in drifts {
            let identity = (drift.task.clone(), drift.reference.clone(), FileDiff::patch(&drift.diff));
            if let Some(task) =
                self.last.board.task(drift.task.as_str()).filter(|_| !told.contains(&identity))
            {
                let event = Event::about(EventKind::ContractChanged, task);
                events.push(Event { file: Some(drift.diff.path), text: Some(drift.reference), ..event });
            }
            self.drifts.insert(identity);
        }
        events
    }
}

impl Iterator for EventStream {
    type Item = Result<Event>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.pending.is_empty() && self.project.repository.git_dir.exists() {
            let update = self.updates.recv().ok()?;
            let is_new_trouble = update.trouble != self.trouble;
            self.trouble = update.trouble;
            match &self.trouble {
                Some(trouble) if is_new_trouble => return Some(Err(trouble.clone())),
                None if update.is_news => {
                    self.pending.extend(events::between(&self.last, &update.snapshot));
                    self.last = update.snapshot;
                    let contracts = self.changed_contracts();
                    self.pending.extend(contracts);
                }
                _ => {}
            }
        }
        self.pending.pop_front().map(Ok)
    }
}
