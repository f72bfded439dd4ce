//! Waits for files to change: by events where they work, and else by polling.

use crate::logging::LogFailure;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use notify::{
    Config, EventKindMask, PollWatcher, RecommendedWatcher, RecursiveMode, Watcher as _, WatcherKind,
};

use crate::platform;

const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// A save is several events; they are taken together if they follow each other this closely.
const BURST_GAP: Duration = Duration::from_millis(1);
const LONGEST_BURST: Duration = Duration::from_millis(50);

pub struct Watcher {
    backend: Option<Box<dyn notify::Watcher + Send>>,
    folders: BTreeMap<PathBuf, RecursiveMode>,
    sender: Sender<notify::Result<notify::Event>>,
    events: Receiver<notify::Result<notify::Event>>,
    pub is_polling: bool,
}

#[derive(Default)]
pub struct Changes {
    pub paths: Vec<PathBuf>,
    /// Events were lost, so anything may have changed.
    pub is_incomplete: bool,
}

/// Makes the watcher look at everything again, from another thread.
#[derive(Clone)]
pub struct Waker(Sender<notify::Result<notify::Event>>);

impl Waker {
    pub fn wake(&self) {
        // A watcher that is gone needs no waking.
        let _ =
            self.0.send(Ok(notify::Event::new(notify::EventKind::Any).set_flag(notify::event::Flag::Rescan)));
    }
}

impl Watcher {
    pub fn new(root: &Path) -> Self {
        let (sender, events) = mpsc::channel();
        // Without the mask our own reads would be reported.
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let has_events = !platform::is_remote(root)
            && std::env::var_os("HELMROOM_POLL").is_none_or(|value| value.is_empty());
        let native = has_events
            .then(|| RecommendedWatcher::new(sender.clone(), config).or_log("watch for file events"))
            .flatten();
        let mut watcher = Self { backend: None, folders: BTreeMap::new(), sender, events, is_polling: false };
        match native {
            Some(native) => watcher.backend = Some(Box::new(native)),
            None => watcher.start_polling(),
        }
        watcher
    }

    pub fn waker(&self) -> Waker {
        Waker(self.sender.clone())
    }

    /// Watches these folders and no others. Returns those that were not being watched, in which
    /// something may have happened unseen.
    pub fn follow(&mut self, mut wanted: BTreeMap<PathBuf, RecursiveMode>) -> Vec<PathBuf> {
        wanted.retain(|folder, _| folder.is_dir());
        let unwanted: Vec<PathBuf> =
            self.folders.keys().filter(|folder| !wanted.contains_key(*folder)).cloned().collect();
        for folder in &unwanted {
            self.forget(folder);
        }
        let mut added = Vec::new();
        for (folder, &mode) in &wanted {
            let Some(backend) = self.backend.as_mut().filter(|_| !self.folders.contains_key(folder)) else {
                continue;
            };
            match backend.watch(folder, mode) {
                Ok(()) => {
                    self.folders.insert(folder.clone(), mode);
                    added.push(folder.clone());
                }
                Err(_) if self.is_polling || !folder.is_dir() => {}
                Err(error) => {
                    tracing::warn!(target: "helmroom", "polling, since file events failed: {error}");
                    self.start_polling();
                    return self.follow(wanted);
                }
            }
        }
        added
    }

    /// Hears nothing from the folder until the next [`Self::follow`], where that is safe. On macOS, dropping one
    /// watch starts all the others again, and they could miss an event.
    pub fn pause(&mut self, folder: &Path) {
        if RecommendedWatcher::kind() == WatcherKind::Inotify && !self.is_polling {
            self.forget(folder);
        }
    }

    /// Returns no changes if `timeout` runs out first.
    pub fn wait(&mut self, timeout: Option<Duration>) -> Changes {
        let mut changes = Changes::default();
        let mut next =
            timeout.map_or_else(|| self.events.recv().ok(), |timeout| self.events.recv_timeout(timeout).ok());
        let started = Instant::now();
        while let Some(event) = next {
            match event {
                Ok(event) if !event.need_rescan() => {
                    // A folder that was replaced keeps its name, and its watch is dead.
                    if event.kind.is_remove()
                        || event.kind.is_create()
                        || matches!(event.kind, notify::EventKind::Modify(notify::event::ModifyKind::Name(_)))
                    {
                        for path in &event.paths {
                            self.forget(path);
                        }
                    }
                    changes.paths.extend(event.paths);
                }
                _ => changes.is_incomplete = true,
            }
            next = (started.elapsed() < LONGEST_BURST)
                .then(|| self.events.recv_timeout(BURST_GAP).ok())
                .flatten();
        }
        changes.paths.sort();
        changes.paths.dedup();
        changes
    }

    /// Stops watching the folder and all below it.
    fn forget(&mut self, path: &Path) {
        for (folder, _) in self.folders.extract_if(.., |folder, _| folder.starts_with(path)) {
            if let Some(backend) = &mut self.backend {
                // The watch of a folder that was removed has already ended.
                let _ = backend.unwatch(&folder);
            }
        }
    }

    fn start_polling(&mut self) {
        let poller =
            PollWatcher::new(self.sender.clone(), Config::default().with_poll_interval(POLL_INTERVAL));
        self.backend = poller.or_log("poll for changes").map(|poller| Box::new(poller) as _);
        self.folders.clear();
        self.is_polling = true;
    }
}
