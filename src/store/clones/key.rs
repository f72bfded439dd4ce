//! The key that signs this clone's log. It is in the git directory, which no sandbox shows.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use ed25519_dalek::{Signer, SigningKey};
use serde::{Deserialize, Serialize};

use crate::error::{AboutFile, Result};
use crate::logging::LogFailure;
use crate::rules::clones::CloneName;
use crate::store::{CloneId, CloneIdentity, Store, StoreFile, StoreFolder, load, save};

pub struct CloneKey {
    secret: SigningKey,
    pub identity: CloneIdentity,
    /// The key has just been made in place of this one, which came with a copy of the checkout.
    pub replaces: Option<CloneIdentity>,
}

#[derive(Serialize, Deserialize)]
struct StoredKey {
    secret: [u8; 32],
    name: CloneName,
    place: Place,
}

/// Says where the store was when its key was last used.
#[derive(PartialEq, Serialize, Deserialize)]
struct Place {
    host: String,
    path: PathBuf,
    inode: u64,
}

impl Place {
    /// A move keeps the inode, and a copy does not. Some file systems give new inodes at each mount.
    fn is_same_store(&self, other: &Self) -> bool {
        self.inode == other.inode || (self.host == other.host && self.path == other.path)
    }
}

impl CloneKey {
    fn of(stored: &StoredKey) -> Self {
        let secret = SigningKey::from_bytes(&stored.secret);
        let id = CloneId(secret.verifying_key().to_bytes());
        Self { secret, identity: CloneIdentity { id, name: stored.name.clone() }, replaces: None }
    }

    pub(super) fn sign(&self, message: &[u8]) -> String {
        hex::encode(self.secret.sign(message).to_bytes())
    }
}

impl Store {
    /// Returns this clone's key, which is made at first need. A copy of a checkout gets a key of its own, since
    /// two clones cannot write one log.
    pub fn clone_key(&self) -> Result<CloneKey> {
        self.key_other_than(None)
    }

    /// Replaces the key if it is still this one, which another checkout has been found to use.
    pub fn replace_clone_key(&self, shared: &CloneId) -> Result<CloneKey> {
        self.key_other_than(Some(shared))
    }

    pub fn has_clone_key(&self) -> bool {
        self.file(StoreFile::CloneKey).exists()
    }

    fn key_other_than(&self, unwanted: Option<&CloneId>) -> Result<CloneKey> {
        let (path, folder) = (self.file(StoreFile::CloneKey), self.create(StoreFolder::Clones)?);
        // Two first commands must not make two keys.
        let lock = File::open(&folder).about(&folder)?;
        lock.lock().about(&folder)?;
        let place = self.place().about(&self.folder)?;
        let mut replaces = None;
        if path.exists() {
            let stored: StoredKey = load(&path)?;
            let key = CloneKey::of(&stored);
            if stored.place.is_same_store(&place) && unwanted != Some(&key.identity.id) {
                if stored.place != place {
                    save(&path, &StoredKey { place, ..stored })?;
                }
                return Ok(key);
            }
            replaces = Some(key.identity);
        }
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string())).about(&path)?;
        let account =
            nix::unistd::User::from_uid(nix::unistd::getuid()).or_log("look up this user's account");
        let user = account.flatten().map_or_else(|| "user".to_owned(), |account| account.name);
        let host = place.host.split('.').next().unwrap_or_default();
        let stored = StoredKey { secret, name: format!("{user}@{host}").into(), place };
        save(&path, &stored)?;
        File::open(&path).and_then(|file| file.sync_all()).about(&path)?;
        Ok(CloneKey { replaces, ..CloneKey::of(&stored) })
    }

    fn place(&self) -> io::Result<Place> {
        let inode = fs::metadata(&self.folder)?.ino();
        let host = hostname::get()?.to_string_lossy().into_owned();
        Ok(Place { host, path: self.folder.canonicalize()?, inode })
    }
}
