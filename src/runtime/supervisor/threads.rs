//! The supervisor's other threads. Each reports to its loop, and none decides anything.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::JoinHandle;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::Wake;
use crate::error::{AboutFile, Error, Result};
use crate::language::Language;
use crate::phrase::{Phrase, phrase};
use crate::project::{Project, Snapshot};
use crate::watch::{AutoPatrol, SnapshotFeed};
use crate::write::{self, CommitOutcome, Receipt};

/// Does `work` on a thread of its own. A panic is reported as an error, since the supervisor would
/// otherwise wait for the thread for ever.
pub fn spawn_reporting<T>(
    wakes: Sender<Wake>,
    what: Phrase,
    work: impl FnOnce() -> Result<T> + Send + 'static,
    report: impl FnOnce(Result<T>) -> Wake + Send + 'static,
) {
    std::thread::spawn(move || {
        let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
            let Phrase { english, chinese } = what;
            Err(Error::failed(phrase!("{english} crashed", "{chinese}崩溃了")))
        });
        // The supervisor outlives every such thread, unless it has panicked itself.
        let _ = wakes.send(report(outcome));
    });
}

pub fn forward_signals(wakes: Sender<Wake>) -> Result<()> {
    let mut signals =
        signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP]).about("signals".as_ref())?;
    std::thread::spawn(move || {
        for _ in signals.forever() {
            if wakes.send(Wake::Signal).is_err() {
                break;
            }
        }
    });
    Ok(())
}

pub fn start_committer(project: &Project, wakes: Sender<Wake>) -> (Sender<Receipt>, JoinHandle<()>) {
    let (project, (to_commit, receipts)) = (project.clone(), mpsc::channel());
    let mut failures = Failures { wakes, last: None };
    let thread = std::thread::spawn(move || {
        for receipt in receipts {
            failures.report(commit(&project, &receipt));
        }
    });
    (to_commit, thread)
}

/// Wakes the loop on each change, and patrols for a PM who has closed the control room.
pub fn watch(project: &Project, snapshot: &Snapshot, language: Language, wakes: Sender<Wake>) {
    let (project, (to_patrol, snapshots)) = (project.clone(), mpsc::channel::<Arc<Snapshot>>());
    let mut feed =
        SnapshotFeed::new(project.clone(), snapshot.clone().into()).watching_stops().sharing_readings();
    let mut failures = Failures { wakes: wakes.clone(), last: None };
    std::thread::spawn(move || {
        loop {
            let update = feed.next();
            if update.is_news
                && (wakes.send(Wake::Changed).is_err() || to_patrol.send(update.snapshot).is_err())
            {
                break;
            }
        }
    });
    std::thread::spawn(move || {
        let mut patrol = AutoPatrol::new(project.clone(), language);
        while let Ok(first) = snapshots.recv() {
            let snapshot = snapshots.try_iter().last().unwrap_or(first);
            let reverted = patrol.run_once(&snapshot).inspect_err(|error| error.log("patrol"));
            failures.report(
                reverted.and_then(|receipt| receipt.map_or(Ok(()), |receipt| commit(&project, &receipt))),
            );
        }
    });
}

fn commit(project: &Project, receipt: &Receipt) -> Result<()> {
    match write::commit(project, receipt) {
        CommitOutcome::Committed(_) | CommitOutcome::NothingToCommit => Ok(()),
        CommitOutcome::Waiting(why) => Err(why.hint(phrase!(
            "The change is in the file, and is committed later.",
            "改动已写入文件，稍后提交。"
        ))),
    }
}

/// Tells the loop of a failure once, however long it lasts.
struct Failures {
    wakes: Sender<Wake>,
    last: Option<Error>,
}

impl Failures {
    fn report(&mut self, outcome: Result<()>) {
        let failure = outcome.err();
        if let Some(error) = failure.as_ref().filter(|_| failure != self.last) {
            // Sending fails only if the loop has ended, and the failure is in the log anyway.
            let _ = self.wakes.send(Wake::Trouble(error.clone()));
        }
        self.last = failure;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_merge_that_panics_still_wakes_the_supervisor() {
        let (wakes, wake_receiver) = mpsc::channel();
        let work = || std::panic::resume_unwind(Box::new("a bug"));
        spawn_reporting(wakes, phrase!("the merge", "合并"), work, Wake::Landed);
        let wake = wake_receiver.recv().unwrap();
        assert!(matches!(wake, Wake::Landed(Err(error)) if error.cause.english == "the merge crashed"));
    }
}
