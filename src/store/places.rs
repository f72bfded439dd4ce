//! A record of each place on another machine, from before it is started until it has been removed.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Store, StoreFolder, discard, load_if_there, save};
use crate::error::{AboutFile, Result};

const RECORD_FILE: &str = "place.json";

pub struct PlaceRecord<T> {
    pub content: T,
    name: String,
    folder: PathBuf,
    /// A place is in use for as long as its folder is locked.
    _held: File,
}

impl<T> PlaceRecord<T> {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn discard(&self) {
        discard(&self.folder);
    }
}

impl Store {
    /// Records a place under a new name.
    pub fn record_place<T: Serialize>(&self, content: T) -> Result<PlaceRecord<T>> {
        let places = self.create(StoreFolder::Places)?;
        let random = getrandom::u64().map_err(|error| io::Error::other(error.to_string())).about(&places)?;
        let name = format!("{random:016x}");
        let folder = places.join(&name);
        fs::create_dir(&folder).about(&folder)?;
        let held = super::lock_folder(&folder)?;
        save(&folder.join(RECORD_FILE), &content)?;
        Ok(PlaceRecord { content, name, folder, _held: held })
    }

    /// Takes over the records that no process holds. A folder without its file is one that is being made.
    pub fn abandoned_places<T: DeserializeOwned>(&self) -> Vec<PlaceRecord<T>> {
        let take = |folder: PathBuf| {
            // Its holder may have removed it meanwhile.
            let held = File::open(&folder).ok().filter(|held| held.try_lock().is_ok())?;
            let name = folder.file_name()?.to_str()?.to_owned();
            Some(PlaceRecord {
                content: load_if_there(&folder.join(RECORD_FILE))?,
                name,
                folder,
                _held: held,
            })
        };
        crate::files::entries(&self.subfolder(StoreFolder::Places)).into_iter().filter_map(take).collect()
    }
}
