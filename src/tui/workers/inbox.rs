//! Reads what the inbox shows beside its rows: the facts of each task's work, and the digest.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::{Messenger, NewestWorker, Worker};
use crate::board::TaskId;
use crate::logging::LogFailure;
use crate::ops;
use crate::project::{Project, Snapshot};
use crate::tui::message::Message;

/// Nobody is watching while the digest grows, so its thread rests this many times as long as it worked.
const REST: u32 = 20;
const LONGEST_REST: Duration = Duration::from_secs(30);

/// The task that was asked for last is read first.
pub fn start_facts(project: Project, messenger: Messenger) -> Worker<(TaskId, Arc<Snapshot>)> {
    Worker::spawn(move |jobs: Vec<(TaskId, Arc<Snapshot>)>| {
        let mut done = HashSet::new();
        for (task, snapshot) in jobs.into_iter().rev().filter(|(task, _)| done.insert(task.clone())) {
            let facts = ops::work_facts(&project, &snapshot, &task);
            messenger.send(Message::Facts(task, facts));
        }
    })
}

pub fn start_digests(project: Project, messenger: Messenger) -> NewestWorker<(Timestamp, Arc<Snapshot>)> {
    NewestWorker::spawn(move |(since, snapshot): (Timestamp, Arc<Snapshot>)| {
        let started = Instant::now();
        // Nobody asked for this digest. The key for it reports the failure.
        if let Some(digest) = ops::digest(&project, &snapshot, Some(since)).or_log("make the digest") {
            messenger.send(Message::Digested(digest));
        }
        std::thread::sleep((started.elapsed() * REST).min(LONGEST_REST));
    })
}
