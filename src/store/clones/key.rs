//! The key that signs this clone's log.
//!
//! Its secret is in the home folder, which every sandbox hides. A sandbox hides the git directory of its own clone
//! too, but not that of another clone on the machine.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use ed25519_dalek::{Signer, SigningKey};
use serde::{Deserialize, Serialize};

use crate::error::{AboutFile, Error, Result};
use crate::logging::LogFailure;
use crate::phrase::phrase;
use crate::store::{CloneId, CloneIdentity, Store, StoreFile, StoreFolder, load, lock_folder, save};

const KEYS_IN_HOME: &str = ".local/state/helmroom/keys";

pub struct CloneKey {
    secret: SigningKey,
    pub identity: CloneIdentity,
    /// The key has just been made in place of this one, which was lost or came with a copy of the checkout.
    pub replaces: Option<CloneIdentity>,
}

/// This is what the store keeps of the key.
#[derive(Serialize, Deserialize)]
struct KeyRecord {
    identity: CloneIdentity,
    secret_file: PathBuf,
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
    pub(super) fn sign(&self, message: &[u8]) -> String {
        hex::encode(self.secret.sign(message).to_bytes())
    }

    fn generate(host: &str) -> io::Result<Self> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(|error| io::Error::other(error.to_string()))?;
        let secret = SigningKey::from_bytes(&seed);
        let account =
            nix::unistd::User::from_uid(nix::unistd::getuid()).or_log("look up this user's account");
        let user = account.flatten().map_or_else(|| "user".to_owned(), |account| account.name);
        let name = format!("{user}@{}", host.split('.').next().unwrap_or_default()).into();
        let identity = CloneIdentity { id: CloneId(secret.verifying_key().to_bytes()), name };
        Ok(Self { secret, identity, replaces: None })
    }
}

/// Returns the folder with the secret keys of all this user's clones, after creating it if it is missing.
pub fn keys_folder() -> Result<PathBuf> {
    let home = std::env::home_dir().ok_or_else(|| {
        Error::failed(phrase!("there is no home folder for this clone's key", "没有可存放此克隆密钥的主目录"))
    })?;
    let folder = home.join(KEYS_IN_HOME);
    DirBuilder::new().recursive(true).mode(0o700).create(&folder).about(&folder)?;
    folder.canonicalize().about(&folder)
}

/// Returns where [`keys_folder`] is or would be, and creates nothing.
pub fn keys_folder_path() -> Option<PathBuf> {
    let folder = std::env::home_dir()?.join(KEYS_IN_HOME);
    let real = |part: &Path| Some(part.canonicalize().ok()?.join(folder.strip_prefix(part).ok()?));
    folder.ancestors().find_map(real)
}

fn save_for_good<T: Serialize>(path: &Path, data: &T) -> Result<()> {
    save(path, data)?;
    File::open(path).and_then(|file| file.sync_all()).about(path)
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
        let _lock = lock_folder(&folder)?;
        let place = self.place().about(&self.folder)?;
        let record: Option<KeyRecord> = path.exists().then(|| load(&path)).transpose()?;
        let replaces = record.as_ref().map(|record| record.identity.clone());
        if let Some(record) = record
            && record.place.is_same_store(&place)
            && unwanted != Some(&record.identity.id)
            && record.secret_file.try_exists().about(&record.secret_file)?
        {
            let (secret, identity) =
                (SigningKey::from_bytes(&load(&record.secret_file)?), record.identity.clone());
            if record.place != place {
                save_for_good(&path, &KeyRecord { place, ..record })?;
            }
            return Ok(CloneKey { secret, identity, replaces: None });
        }
        let key = CloneKey::generate(&place.host).about(&path)?;
        let secret_file = keys_folder()?.join(format!("{}.json", key.identity.id));
        save_for_good(&secret_file, key.secret.as_bytes())?;
        save_for_good(&path, &KeyRecord { identity: key.identity.clone(), secret_file, place })?;
        Ok(CloneKey { replaces, ..key })
    }

    fn place(&self) -> io::Result<Place> {
        let (host, inode) =
            (hostname::get()?.to_string_lossy().into_owned(), fs::metadata(&self.folder)?.ino());
        Ok(Place { host, path: self.folder.canonicalize()?, inode })
    }
}
