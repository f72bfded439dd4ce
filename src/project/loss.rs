//! A board that was deleted, which patrol still has to report and to put back.

use std::rc::Rc;

use super::checkout::CommitTree;
use super::{Project, Snapshot};
use crate::board::{Board, FileSet, Location, Place, ReadError};
use crate::config::{Config, PatrolMode};
use crate::error::{Error, Result};
use crate::git::{LogQuery, Objects};
use crate::logging::LogFailure;
use crate::phrase::phrase;
use crate::rules::patrol::{Alert, AlertKind};
use crate::store::Ledger;

impl Project {
    /// If reading failed because the board was deleted, returns a snapshot of its last committed text with
    /// one alert that says so.
    pub fn or_lost_board(&self, reading: Result<Snapshot>) -> Result<Snapshot> {
        reading.or_else(|error| self.lost_board().ok_or(error))
    }

    pub fn loss(&self) -> Option<Alert> {
        self.lost_board()?.alerts.first().cloned()
    }

    /// Returns the deletion of the board as the error if there was one, since it explains more than `error`.
    pub fn loss_or(&self, error: Error) -> Error {
        self.store
            .read_ledger()
            .ok()
            .and_then(|ledger| self.check_board_is_there(&ledger).err())
            .unwrap_or(error)
    }

    pub fn check_board_is_there(&self, ledger: &Ledger) -> Result<()> {
        let Some(loss) = self.lost_board_of(ledger).and_then(|lost| lost.alerts.first().cloned()) else {
            return Ok(());
        };
        Err(Error::failed(loss.describe()).hint(phrase!(
            "The PM puts it back with `patrol --revert`, or lets it go with `patrol --accept`.",
            "由 PM 用 `patrol --revert` 还原，或用 `patrol --accept` 接受。"
        )))
    }

    /// Returns `None` on any failure too, since the caller then reports why the board cannot be read.
    fn lost_board(&self) -> Option<Snapshot> {
        self.lost_board_of(&*self.store.read_ledger().ok()?)
    }

    fn lost_board_of(&self, ledger: &Ledger) -> Option<Snapshot> {
        let path = ledger.last_board().filter(|path| ledger.has_baseline(path))?;
        let checkout = self.checkout();
        // Where the loss cannot be made out, the caller reports its own error.
        let (config, _) = Config::read(&checkout).ok()?;
        let is_meant = self.named_board(&config).is_none_or(|named| named == *path);
        let is_missing = matches!(Location::at(&checkout, path), Err(ReadError::Missing { .. }))
            && !Location::is_archived(&checkout, path);
        if !is_meant || !is_missing || ledger.ledger_state(path).tasks.is_empty() {
            return None;
        }
        let head = self.board_head()?;
        let mut paths = FileSet::of(path).roots();
        paths.retain(|root| !root.is_root());
        let query = LogQuery { paths, limit: Some(1), ..LogQuery::up_to(&head) };
        let before_deletion = self
            .repository
            .log(&query)
            .or_log("look for a deleted board")?
            .into_iter()
            .flat_map(|commit| commit.parents);
        let objects = Rc::new(Objects::open(&self.repository).or_log("read git's objects")?);
        let board = [head].into_iter().chain(before_deletion).find_map(|commit| {
            let tree = CommitTree::new(objects.clone(), commit);
            let location = self.location_at(&tree, path).ok().filter(|location| location.path == *path)?;
            Board::read(&tree, &location, &config.reading_rules()).ok()
        })?;
        let last = self.judge(&checkout, board.into()).ok().filter(|last| last.patrol != PatrolMode::Off)?;
        // A pull has taken the board to its branch, and it is back once the PM accepts that setting.
        let has_moved = !self.is_board_apart()
            && config.board_branch().is_some_and(|name| self.existing_branch(name).is_some());
        if let Some(setting) = last.alerts.iter().find(|alert| has_moved && alert.is_about_config()).cloned()
        {
            return Some(last.with_only(setting));
        }
        let kind = AlertKind::BoardGone { board: path.clone() };
        Some(last.with_only(Alert { kind, place: Place { file: path.clone(), line: 1 } }))
    }
}
