//! Watches the folders of the roles under a stop, for as long as one is set.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use notify::RecursiveMode::NonRecursive;

use super::files::{Waker, Watcher};
use crate::history::{self, StopReport};
use crate::logging::LogFailure;
use crate::project::{Project, Snapshot};
use crate::rules::stop_outcome::StopDoubt;
use crate::store::StoreFolder;

/// The system has few watches for each user, so any more folders than this are polled.
const MOST_FOLDERS: usize = 4000;
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// After a look the thread rests for this many times as long, so that an agent that writes on costs little.
const REST: u32 = 3;
const SHORTEST_REST: Duration = Duration::from_millis(100);
const LONGEST_REST: Duration = Duration::from_secs(1);

/// Dropping this ends its thread and frees the watches.
pub struct StopWatch {
    snapshots: Option<Sender<Arc<Snapshot>>>,
    waker: Waker,
}

impl StopWatch {
    /// `feed` is woken each time that there is something else to say of the stop.
    pub fn start(project: &Project, snapshot: Arc<Snapshot>, feed: Waker) -> Self {
        let (project, watcher) = (project.clone(), Watcher::new(&project.repository.root));
        let (waker, (snapshots, later)) = (watcher.waker(), mpsc::channel());
        std::thread::spawn(move || watch(&project, snapshot, &later, watcher, &feed));
        Self { snapshots: Some(snapshots), waker }
    }

    pub fn update(&self, snapshot: Arc<Snapshot>) {
        if let Some(snapshots) = &self.snapshots {
            snapshots.send(snapshot).or_log("hand a snapshot to the watch on a stop");
        }
        self.waker.wake();
    }
}

impl Drop for StopWatch {
    fn drop(&mut self) {
        // The thread must find the channel closed when it wakes.
        self.snapshots = None;
        self.waker.wake();
    }
}

fn watch(
    project: &Project,
    mut snapshot: Arc<Snapshot>,
    later: &Receiver<Arc<Snapshot>>,
    mut watcher: Watcher,
    feed: &Waker,
) {
    let mut told = None;
    loop {
        loop {
            match later.try_recv() {
                Ok(newer) => snapshot = newer,
                Err(TryRecvError::Empty) => break,
                Err(TryRecvError::Disconnected) => return,
            }
        }
        let started = Instant::now();
        let folders = history::folders_under_stop(project, &snapshot, MOST_FOLDERS);
        let has_too_many = folders.len() > MOST_FOLDERS;
        let own = project.store.create(StoreFolder::Stops).or_log("create the folder for stops");
        let wanted = folders.into_iter().take(MOST_FOLDERS).chain(own);
        // A folder may have been made inside one that had no watch yet.
        let has_new_watches =
            !watcher.follow(wanted.map(|folder| (folder, NonRecursive)).collect()).is_empty();
        let report = StopReport::of(project, &snapshot);
        // A process that ends makes no event.
        let has_processes = report
            .only_asked()
            .any(|(_, doubt)| matches!(doubt, StopDoubt::StillRunning | StopDoubt::NotConfirmed));
        let report = Some(without_times(report));
        if report != told {
            told = report;
            feed.wake();
        }
        std::thread::sleep((started.elapsed() * REST).clamp(SHORTEST_REST, LONGEST_REST));
        let timeout = if has_new_watches || has_processes {
            Some(SHORTEST_REST)
        } else {
            has_too_many.then_some(POLL_INTERVAL)
        };
        watcher.wait(timeout);
    }
}

/// Writing the same file again is no news.
fn without_times(mut report: StopReport) -> StopReport {
    for file in report.late_changes.iter_mut().flat_map(|change| &mut change.files) {
        file.changed = Timestamp::MIN;
    }
    report
}
