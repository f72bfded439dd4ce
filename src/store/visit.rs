//! When the PM last pressed a key in the control room, which is where a digest starts.

use jiff::Timestamp;

use super::{Store, StoreFile, load_if_there, save};
use crate::error::Result;

impl Store {
    pub fn last_visit(&self) -> Option<Timestamp> {
        load_if_there(&self.file(StoreFile::Visit))
    }

    pub fn save_visit(&self, at: Timestamp) -> Result<()> {
        save(&self.file(StoreFile::Visit), &at)
    }
}
