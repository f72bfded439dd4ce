//! One open repository, and a reading of its board, configuration and ledger.

pub mod accepted;
pub mod baseline;
mod board_branch;
mod checkout;
mod commit_settings;
pub mod context;
mod last_inspection;
mod locating;
mod log_tail;
mod lookup;
mod loss;
mod remembered;
mod snapshot;
mod team_branch;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use self::accepted::AcceptedSnapshot;
pub use self::checkout::{Checkout, CommitTree};
pub use self::commit_settings::commit_prefix;
use self::last_inspection::LastInspection;
pub use self::log_tail::LogTail;
use self::remembered::Remembered;
pub use self::snapshot::Snapshot;
use crate::board::{self, Board, Location, ReadingRules, RepoPath};
use crate::error::Result;
use crate::git::Repository;
use crate::logging;
use crate::parallel::both;
use crate::store::journal::Journal;
use crate::store::{Drafts, Lock, Store, StoreFile};

#[derive(Clone, Debug)]
pub struct Project {
    pub repository: Repository,
    /// This comes from `--board`, or from the PM's choice among several.
    chosen_board: Option<RepoPath>,
    pub store: Store,
    /// All copies of the project share these, so that an unchanged board is neither sought nor parsed again.
    last_search: Arc<Remembered<ReadingRules, Vec<Location>>>,
    last_board: Arc<Remembered<(Location, ReadingRules), Arc<Board>>>,
    last_inspection: Arc<LastInspection>,
}

impl Project {
    /// `board` is relative to `folder`, or else to the repository's root.
    pub fn open(folder: &Path, board: Option<&Path>) -> Result<Self> {
        // The wait for git is put to use, since the board is read next.
        let (repository, ()) = both(|| Repository::discover(folder), board::load_vocabulary);
        Self::of(repository?, folder, board)
    }

    /// Works as [`Self::open`] does for a caller that has no time to ask git, such as a hook.
    pub fn open_quickly(folder: &Path, board: Option<&Path>) -> Result<Self> {
        let repository = Repository::discover_quickly(folder)?;
        match board.and_then(|board| repository.relative(board)) {
            Some(board) => Ok(Self::of(repository, folder, None)?.with_board(board)),
            None => Self::of(repository, folder, board),
        }
    }

    fn of(repository: Repository, folder: &Path, board: Option<&Path>) -> Result<Self> {
        let store = Store::of(&repository);
        // A bare repository is only read, and nothing is left behind in it.
        if !repository.is_bare {
            logging::write_to(store.file(StoreFile::Log));
        }
        let chosen_board = board.map(|board| locate(&repository, folder, board)).transpose()?;
        Ok(Self {
            store,
            repository,
            chosen_board,
            last_search: Arc::default(),
            last_board: Arc::default(),
            last_inspection: Arc::default(),
        })
    }

    pub fn with_board(self, board: RepoPath) -> Self {
        Self { chosen_board: Some(board), ..self }
    }

    pub fn name(&self) -> String {
        self.repository.root.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn journal(&self) -> Journal {
        self.store.journal()
    }

    pub fn is_merging(&self) -> bool {
        self.store.is_locked(Lock::Merge)
    }

    pub fn drafts(&self) -> Drafts {
        self.store.drafts()
    }

    /// Returns the local time in the form that a board uses.
    pub fn local_time(&self) -> String {
        self.repository
            .now()
            .to_zoned_datetime(jiff::tz::TimeZone::system())
            .strftime("%Y-%m-%d %H:%M")
            .to_string()
    }

    pub fn checkout(&self) -> Checkout {
        Checkout::new(&self.repository)
    }
}

fn locate(repository: &Repository, folder: &Path, board: &Path) -> Result<RepoPath> {
    let here = Repository::containing(folder)?;
    let path: PathBuf = folder.join(board).canonicalize().unwrap_or_else(|_| repository.root.join(board));
    here.relative(&path)
        .or_else(|| repository.relative(&path))
        .map(|path| path.as_str().trim_end_matches('/').into())
        .ok_or_else(|| {
            board::ReadError::OutsideRepository { file: board.to_string_lossy().as_ref().into() }.into()
        })
}
