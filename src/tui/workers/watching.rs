//! Follows the files, and asks git what only it can tell.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Messenger, NewestWorker};
use crate::language::Language;
use crate::ops::live::{self, Inspection, Inspector};
use crate::pace::Pace;
use crate::project::{Project, Snapshot};
use crate::tui::message::Message;

/// While changes keep coming, the thread rests for this many times as long as an inspection took.
const REST: u32 = 30;
const LONGEST_REST: Duration = Duration::from_secs(3);
/// The thread skips this much rest, so that a few changes in a row are each inspected at once.
const ALLOWANCE: Duration = Duration::from_secs(15);
/// The screen shows a change before git competes with it for the cores.
const HEAD_START: Duration = Duration::from_millis(10);

/// Returns the worker that inspects snapshots.
pub fn start(
    project: &Project,
    snapshot: Arc<Snapshot>,
    language: Language,
    messenger: &Messenger,
) -> NewestWorker<Arc<Snapshot>> {
    let inspector = start_inspector(Inspector::new(project, language), messenger.clone());
    let (project, messenger, to_inspect) = (project.clone(), messenger.clone(), inspector.clone());
    std::thread::spawn(move || {
        live::follow(&project, snapshot, language, |update, activity| {
            if update.is_news {
                to_inspect.send(update.snapshot.clone());
            }
            messenger.send(Message::Watched(update.clone(), activity.clone().into()))
        })
    });
    inspector
}

fn start_inspector(mut inspector: Inspector, messenger: Messenger) -> NewestWorker<Arc<Snapshot>> {
    let (mut reported, mut pace) = (None, Pace::with_allowance(ALLOWANCE));
    NewestWorker::spawn(move |snapshot: Arc<Snapshot>| {
        std::thread::sleep(HEAD_START);
        let started = Instant::now();
        let show = |inspection| {
            messenger.send(match inspection {
                Inspection::Reverted(receipt, outcome) => {
                    messenger.send(Message::Written(Ok(Some((*receipt).clone())), None));
                    Message::Committed(*receipt, outcome)
                }
                Inspection::Summarized(summary) => Message::Summarized(summary),
            });
        };
        let failure = inspector.inspect(&snapshot, show).err();
        // A failure that lasts is reported once.
        if let Some(error) = failure.as_ref().filter(|_| failure != reported) {
            messenger.send(Message::Trouble(error.clone()));
        }
        reported = failure;
        drop(snapshot);
        pace.take((started.elapsed() * REST).min(LONGEST_REST), Instant::now());
        std::thread::sleep(pace.delay(Instant::now()).unwrap_or_default());
    })
}
