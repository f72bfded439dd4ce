//! A snapshot that is kept up to date.

use super::stop_watch::StopWatch;
use crate::logging::LogFailure;
use crate::rules::INCLUDE_FILE;
use crate::store::terminals::TerminalFile;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use notify::RecursiveMode::{NonRecursive, Recursive};

use super::files::{Changes, Waker, Watcher};
use crate::board::RepoPath;
use crate::config::repo_path;
use crate::error::{Error, Result};
use crate::pace::Pace;
use crate::phrase::phrase;
use crate::project::{Project, Snapshot};
use crate::rules::CONFIG_FILE;
use crate::store::{StoreFile, StoreFolder};
use crate::write::{self, Occasion};

/// A board that has lost tasks must stay so for this long before it is believed, since a program that saves
/// in place empties the file first.
const SETTLING: Duration = Duration::from_millis(400);
const WRITER_TIMEOUT: Duration = Duration::from_millis(200);
/// A paced feed comes down to these gaps once changes have come faster for longer than the allowance.
const BETWEEN_NEWS: Duration = Duration::from_millis(333);
const BETWEEN_LOG_READS: Duration = Duration::from_millis(200);
const ALLOWANCE: Duration = Duration::from_secs(3);

pub struct SnapshotFeed {
    project: Project,
    watcher: Watcher,
    snapshot: Arc<Snapshot>,
    /// Holds the files that tasks are built against, or that are frozen.
    contracts: BTreeSet<RepoPath>,
    unread: Unread,
    doubted_since: Option<Instant>,
    trouble: Option<Error>,
    watches_stops: bool,
    shares_readings: bool,
    stop_watch: Option<StopWatch>,
    paces: Option<Paces>,
}

/// News has a pace of its own, so that no flood of output holds up a change to the board.
struct Paces {
    news: Pace,
    logs: Pace,
}

#[derive(Default)]
struct Unread {
    paths: Vec<RepoPath>,
    everything: bool,
    ledger: bool,
    git: bool,
    logs: bool,
    /// A role's own log has changed, and may have gained or lost a question.
    role_logs: bool,
}

impl Unread {
    fn is_news(&self) -> bool {
        self.everything || self.ledger || self.git || !self.paths.is_empty()
    }
}

#[derive(Clone, Debug)]
pub struct Update {
    pub snapshot: Arc<Snapshot>,
    /// Says why the files cannot be read now. `snapshot` is then the last one that could be read.
    pub trouble: Option<Error>,
    /// Something other than a log has changed.
    pub is_news: bool,
    pub git_changed: bool,
    pub role_logs_changed: bool,
    pub is_polling: bool,
}

impl SnapshotFeed {
    /// `snapshot` may be out of date: the first update comes at once.
    pub fn new(project: Project, snapshot: Arc<Snapshot>) -> Self {
        let watcher = Watcher::new(&project.repository.root);
        // The folder must exist to be watched.
        project.store.create(StoreFolder::Outbox).or_log("create the outbox");
        let unread = Unread { everything: true, git: true, ..Unread::default() };
        Self {
            project,
            watcher,
            snapshot,
            contracts: BTreeSet::new(),
            unread,
            doubted_since: None,
            trouble: None,
            watches_stops: false,
            shares_readings: false,
            stop_watch: None,
            paces: None,
        }
    }

    /// Makes it news, too, when a stop is confirmed or a file changes after one.
    pub fn watching_stops(self) -> Self {
        Self { watches_stops: true, ..self }
    }

    /// Reads as the rest of the process does. That saves work where the process reads after each change anyway.
    pub fn sharing_readings(self) -> Self {
        Self { shares_readings: true, ..self }
    }

    /// Takes changes together while they come faster than a person can follow.
    pub fn paced(self) -> Self {
        let [news, logs] = [ALLOWANCE; 2].map(Pace::with_allowance);
        Self { paces: Some(Paces { news, logs }), ..self }
    }

    /// Returns how long the unread changes have yet to wait.
    fn delay(&self) -> Option<Duration> {
        let paces = self.paces.as_ref()?;
        let pace =
            if self.unread.is_news() { &paces.news } else { self.unread.logs.then_some(&paces.logs)? };
        pace.delay(Instant::now())
    }

    fn note_update(&mut self, is_news: bool) {
        if let Some(Paces { news, logs }) = &mut self.paces {
            let now = Instant::now();
            news.take(if is_news { BETWEEN_NEWS } else { Duration::ZERO }, now);
            // News brings the logs too. It is not held up by their pace, and so must not run up a debt there.
            if logs.delay(now).is_none() {
                logs.take(BETWEEN_LOG_READS, now);
            }
        }
    }

    fn update_stop_watch(&mut self) {
        let snapshot = self.snapshot.clone();
        if !self.watches_stops || snapshot.stops().is_empty() {
            self.stop_watch = None;
        } else if let Some(watch) = &self.stop_watch {
            watch.update(snapshot);
        } else {
            self.stop_watch = Some(StopWatch::start(&self.project, snapshot, self.waker()));
        }
    }

    pub fn waker(&self) -> Waker {
        self.watcher.waker()
    }

    /// Blocks, using no processor time, until something has changed.
    pub fn next(&mut self) -> Update {
        loop {
            if let Some(update) = self.next_before(None) {
                return update;
            }
        }
    }

    /// Returns `None` if nothing has changed by `until`.
    pub fn next_before(&mut self, until: Option<Instant>) -> Option<Update> {
        loop {
            while let Some(delay) = self.delay() {
                // The logs will be read anyway, and each line of an agent's output would wake two threads.
                if self.unread.logs {
                    self.watcher.pause(&self.project.journal().folder());
                }
                let changes = self.watcher.wait(Some(delay));
                self.note(changes);
            }
            let folders = self.folders_to_watch();
            let added = self.watcher.follow(folders);
            self.note(Changes { paths: added, is_incomplete: false });
            if self.unread.role_logs {
                self.unread.ledger |=
                    self.project.role_questions(&self.snapshot.board) != self.snapshot.role_questions;
            }
            let Unread { everything, git, logs, role_logs, .. } = self.unread;
            let is_news = self.unread.is_news();
            if (is_news && self.reread()) || (logs && !is_news) {
                self.unread = Unread::default();
                self.note_update(is_news);
                let (snapshot, trouble, is_polling) =
                    (self.snapshot.clone(), self.trouble.clone(), self.watcher.is_polling);
                return Some(Update {
                    snapshot,
                    trouble,
                    is_news,
                    git_changed: git || everything,
                    role_logs_changed: role_logs || is_news,
                    is_polling,
                });
            }
            let now = Instant::now();
            if until.is_some_and(|until| until <= now) {
                return None;
            }
            let wake = self.doubted_since.map(|since| since + SETTLING).into_iter().chain(until).min();
            let changes = self.watcher.wait(wake.map(|wake| wake.saturating_duration_since(now)));
            self.note(changes);
        }
    }

    /// Reads the board again. Returns `false` while the new snapshot is in doubt.
    fn reread(&mut self) -> bool {
        // While a board that has shrunk is in doubt, it may be in the middle of a save.
        if self.unread.git || self.doubted_since.is_none_or(|since| since.elapsed() >= SETTLING) {
            self.restore_board();
        }
        let reading = self.read();
        let count = |snapshot: &Snapshot| (snapshot.board.tasks.len(), snapshot.board.roles.len());
        let (tasks, roles) = count(&self.snapshot);
        let is_stop = |new: &Snapshot| new.board.stops.len() > self.snapshot.board.stops.len();
        let is_whole = reading
            .as_ref()
            .is_ok_and(|new| is_stop(new) || (count(new).0 >= tasks && count(new).1 >= roles));
        // A board that was gone comes back one file at a time, too.
        if !is_whole
            && (self.trouble.is_none() || reading.is_ok())
            && self.doubted_since.get_or_insert_with(Instant::now).elapsed() < SETTLING
        {
            return false;
        }
        self.doubted_since = None;
        self.trouble = reading.map(|snapshot| self.snapshot = Arc::new(snapshot)).err();
        if self.trouble.is_some() {
            self.snapshot = Arc::new(self.snapshot.with_loss(self.project.loss()));
        }
        self.update_stop_watch();
        true
    }

    /// Puts back what git has done to the files of a board that has its own branch.
    fn restore_board(&mut self) {
        let is_whole = self.unread.paths.iter().all(|file| self.project.repository.path(file).exists());
        if is_whole || self.unread.git || self.doubted_since.is_some() {
            let restored = write::restore_board(&self.project, Occasion::Reading, WRITER_TIMEOUT);
            self.unread.everything |= restored.or_log("restore the board's files") == Some(true);
        }
    }

    fn read(&self) -> Result<Snapshot> {
        let _lock = write::await_writer(&self.project, WRITER_TIMEOUT);
        let snapshot =
            if self.shares_readings { self.project.read_unlocked()? } else { self.read_changes()? };
        let file = &snapshot.board.location.path;
        if snapshot.board.text(file).is_some_and(|text| text.trim().is_empty())
            && !self.snapshot.board.tasks.is_empty()
        {
            return Err(Error::failed(phrase!("{file} is empty", "{file} 是空的")));
        }
        Ok(snapshot)
    }

    fn read_changes(&self) -> Result<Snapshot> {
        let everything = self.unread.everything || self.trouble.is_some();
        let changed = if everything { &[RepoPath::root()][..] } else { &self.unread.paths };
        let snapshot = self.project.refreshed(&self.snapshot, changed)?;
        // The ledger is always read afresh, and may hold a decision whose edit of the board has yet to be heard of.
        if !everything && snapshot.alerts.len() > self.snapshot.alerts.len() {
            return self.project.refreshed(&self.snapshot, &[RepoPath::root()]);
        }
        Ok(snapshot)
    }

    fn note(&mut self, changes: Changes) {
        self.unread.everything |= changes.is_incomplete;
        let repository = self.project.repository.clone();
        for path in changes.paths {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if path.starts_with(self.project.journal().folder()) {
                self.unread.logs = true;
            } else if path.starts_with(self.project.store.subfolder(StoreFolder::Terminals)) {
                let in_snapshot = [TerminalFile::Link, TerminalFile::Status, TerminalFile::Interrupt];
                self.unread.ledger |= path.is_dir() || in_snapshot.iter().any(|file| file.is(&path));
                self.unread.logs |= TerminalFile::Screen.is(&path);
            } else if path.starts_with(self.project.store.folder()) {
                let is_outbox =
                    path.starts_with(self.project.store.outbox().folder()) && name.ends_with(".waiting");
                self.unread.ledger |= is_outbox
                    || [
                        StoreFile::Ledger,
                        StoreFile::Snoozes,
                        StoreFile::PullStatuses,
                        StoreFile::SeenClones,
                        StoreFile::Sync,
                    ]
                    .iter()
                    .any(|file| path == self.project.store.file(*file))
                    || path.starts_with(self.project.store.subfolder(StoreFolder::Evidence))
                    || path == self.project.store.folder();
            } else if path.starts_with(&repository.common_dir) || path.starts_with(&repository.git_dir) {
                // A waiting commit can go on once a git lock or a merge ends.
                let is_ref = path.starts_with(repository.common_dir.join("refs"))
                    || path.starts_with(repository.common_dir.join("reftable"));
                let is_history =
                    (is_ref && !name.ends_with(".lock")) || name == "HEAD" || name == "packed-refs";
                self.unread.git |= is_history || self.snapshot.uncommitted > 0;
            } else if let Some(file) = repository.relative(&path) {
                self.note_file(file, &path);
            }
        }
    }

    fn note_file(&mut self, file: RepoPath, path: &Path) {
        let board = &self.snapshot.board;
        let is_log = self.snapshot.team.roles.iter().any(|role| role.log.as_ref() == Some(&file));
        let folders = board.folders();
        let is_board = board.holds(&file)
            || folders.iter().any(|folder| folder.is_within(&file))
            || (folders.contains(&file.parent()) && (path.is_dir() || is_text(&file) || !path.exists()));
        let is_contract =
            self.contracts.iter().any(|contract| contract.is_within(&file) || file.is_within(contract));
        if self.snapshot.board_links.contains(&file) {
            self.unread.everything = true;
        } else if is_log && board.text(&file).is_none() && path.exists() {
            (self.unread.logs, self.unread.role_logs) = (true, true);
        } else if is_board || is_contract || [CONFIG_FILE, INCLUDE_FILE].contains(&file.as_str()) {
            self.unread.paths.push(file);
        }
    }

    /// Returns the folders to watch and those above them, since only a parent sees a folder replaced.
    fn folders_to_watch(&mut self) -> BTreeMap<PathBuf, notify::RecursiveMode> {
        let (repository, snapshot) = (&self.project.repository, &self.snapshot);
        let open = snapshot.board.tasks.iter().filter(|task| !task.state.is_closed());
        let context = open.flat_map(|task| &task.context).filter_map(|reference| reference.split('#').next());
        self.contracts = context
            .map(repo_path)
            .chain(snapshot.ledger_state.frozen.keys().cloned())
            .filter(|path| !path.is_root())
            .collect();
        let files = self.contracts.iter().chain(&snapshot.board_links).map(RepoPath::parent);
        let folders: BTreeSet<RepoPath> =
            snapshot.board.folders().into_iter().chain(files).chain([RepoPath::root()]).collect();
        let checkout = self.project.checkout();
        let inside = folders.into_iter().filter(|folder| checkout.real_path(folder).is_ok());
        let with_parents = inside
            .flat_map(|folder| std::iter::successors(Some(folder), |f| (!f.is_root()).then(|| f.parent())));
        let store = &self.project.store;
        let machinery = [
            repository.git_dir.clone(),
            repository.common_dir.clone(),
            store.folder().into(),
            self.project.journal().folder(),
            store.outbox().folder().into(),
            store.subfolder(StoreFolder::Evidence),
            store.subfolder(StoreFolder::Terminals),
        ];
        let flat = with_parents
            .map(|folder| repository.path(&folder))
            .chain(machinery)
            .map(|folder| (folder, NonRecursive));
        flat.chain(["refs", "reftable"].map(|name| (repository.common_dir.join(name), Recursive))).collect()
    }
}

fn is_text(file: &RepoPath) -> bool {
    let name = file.file_name().to_ascii_lowercase();
    [".md", ".markdown", ".yml", ".yaml"].iter().any(|ending| name.ends_with(ending))
}
