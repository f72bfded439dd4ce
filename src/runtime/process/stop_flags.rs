//! Reads the stop flags for a keeper. This takes no lock, and needs no git and no configuration.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::board::{
    self, Board, Location, ReadError, ReadingRules, RepoPath, RoleName, STOP_FILE, Tree, TreeEntry,
};
use crate::git::Repository;
use crate::project::{Checkout, Project, Snapshot};

/// The flags are polled, since file watches are too scarce to spend on each run, and do not work everywhere.
const INTERVAL: Duration = Duration::from_millis(100);

type Stamps = Vec<Option<(u64, u64, i64, i64)>>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StopFlags {
    root: PathBuf,
    board: RepoPath,
    /// Lists the files in which a flag for this role can be written.
    files: Vec<RepoPath>,
    role: Option<RoleName>,
    /// No flag was set while the files had these stamps.
    #[serde(default)]
    clear_at: Option<Stamps>,
}

impl StopFlags {
    pub fn of(repository: &Repository, snapshot: &Snapshot, role: Option<RoleName>) -> Self {
        let board = snapshot.board.location.path.clone();
        let own = role.as_ref().and_then(|role| snapshot.team.role(role));
        let card = own.into_iter().flat_map(|role| role.card.iter().map(|card| &card.file).chain(&role.log));
        let stop_files = [RepoPath::root(), board.parent(), board.clone()].map(|at| at.join(STOP_FILE));
        let lists =
            snapshot.board.task_lists().flat_map(|file| [file.clone(), file.parent().join(STOP_FILE)]);
        let files = card.cloned().chain(stop_files).chain(lists).chain([board.clone()]).collect();
        Self { root: repository.root.clone(), board, files, role, clear_at: None }
    }

    /// Serves for one look at the flags while the board or the configuration is broken.
    pub fn without_snapshot(project: &Project, role: &RoleName) -> Self {
        let linked = project.store.terminal(role).open_link().and_then(|link| link.board);
        // Whoever reads the board for the PM reports a ledger that cannot be read.
        let recorded = || project.store.read_ledger().ok()?.last_board().cloned();
        let found =
            || Some(board::discover(&project.checkout(), &ReadingRules::default()).into_iter().next()?.path);
        let board = linked.or_else(recorded).or_else(found).unwrap_or_default();
        Self {
            root: project.repository.root.clone(),
            board,
            files: Vec::new(),
            role: Some(role.clone()),
            clear_at: None,
        }
    }

    /// Serves on the far side of a link, whose repository has no files. Stops come over the link.
    pub fn without_board(repository: &Repository) -> Self {
        Self {
            root: repository.root.clone(),
            board: RepoPath::root(),
            files: Vec::new(),
            role: None,
            clear_at: None,
        }
    }

    pub fn root(&self) -> &std::path::Path {
        &self.root
    }

    /// Calls `check`, which reads the flags and fails if one is set. They are then not read again until a file changes.
    pub fn cleared_by(
        self,
        project: &Project,
        check: impl FnOnce() -> crate::error::Result<()>,
    ) -> crate::error::Result<Self> {
        // On another branch, the checkout's files are not the board that `check` reads.
        let clear_at = project.check_team_board_is_here().is_ok().then(|| self.stamps());
        check().map(|()| Self { clear_at, ..self })
    }

    pub fn wait_until_set(&self) {
        let mut seen = self.clear_at.clone();
        while !self.is_newly_set(&mut seen) {
            std::thread::sleep(INTERVAL);
        }
    }

    /// Reads the flags only if a file has changed since `seen`, which it keeps up to date.
    pub fn is_newly_set(&self, seen: &mut Option<Stamps>) -> bool {
        let now = Some(self.stamps());
        let is_set = now != *seen && self.may_be_set() && self.is_set();
        *seen = now;
        is_set
    }

    /// Every run's keeper looks after each write to the board, which is too often to parse all its tasks.
    fn may_be_set(&self) -> bool {
        self.files.is_empty()
            || self.files.iter().any(|file| {
                let is_stop_file = file.file_name() == STOP_FILE;
                is_stop_file && self.root.join(file.as_str()).symlink_metadata().is_ok()
                    || self.read(file).is_ok_and(|text| text.is_some_and(|text| board::may_set_a_flag(&text)))
            })
    }

    /// Returns what changes whenever one of the files does. A missing file has no stamp.
    fn stamps(&self) -> Stamps {
        let stamp = |found: fs::Metadata| (found.ino(), found.len(), found.ctime(), found.ctime_nsec());
        self.files.iter().map(|file| self.root.join(file.as_str()).metadata().ok().map(stamp)).collect()
    }

    pub fn is_set(&self) -> bool {
        // A board in the middle of an edit is often unreadable, and the commands that read it report that.
        let location = Location::at(self, &self.board).ok();
        match location
            .as_ref()
            .and_then(|location| Board::read(self, location, &ReadingRules::default()).ok())
        {
            Some(board) => board.stops.iter().any(|stop| {
                stop.role
                    .as_ref()
                    .is_none_or(|stopped| self.role.as_ref().is_some_and(|role| role.is(stopped)))
            }),
            // A stop file counts even if the board cannot be read. It is set if a stop would have nothing to
            // add to it.
            None => [location.as_ref(), None].into_iter().any(|location| {
                let is_written = |role| board::plan_stop_file(self, location, role).is_empty();
                is_written(None) || is_written(self.role.as_ref())
            }),
        }
    }
}

impl Tree for StopFlags {
    fn entries(&self, folder: &RepoPath) -> Vec<TreeEntry> {
        Checkout::at(self.root.clone()).entries(folder)
    }

    /// A flag counts even in a file that is not UTF-8.
    fn read(&self, file: &RepoPath) -> Result<Option<Arc<str>>, ReadError> {
        let checkout = Checkout::at(self.root.clone());
        Ok(match checkout.read(file) {
            Err(ReadError::NotUtf8 { .. }) => {
                fs::read(checkout.real_path(file)?).ok().map(|bytes| String::from_utf8_lossy(&bytes).into())
            }
            // An unreadable file counts as missing, so that the flags in the other files are still seen.
            read => read.ok().flatten(),
        })
    }
}
