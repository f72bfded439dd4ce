//! Keeps the logins in a run's copy of a program's folder the same as the user's. It runs in the keeper.
//!
//! A refresh makes the old token useless, so a change has to reach the user and the other runs at once.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::files::{entries, unless_missing};
use crate::logging::LogFailure;

const INTERVAL: Duration = Duration::from_millis(100);
const LARGEST_FILE: u64 = 1 << 20;
const MOST_MARKERS: usize = 16;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FolderCopy {
    pub real: PathBuf,
    pub copy: PathBuf,
    pub logins: Vec<String>,
}

pub struct Logins {
    folders: Vec<FolderCopy>,
    files: Mutex<Vec<LoginFile>>,
}

struct LoginFile {
    real: PathBuf,
    copy: PathBuf,
    /// Both sides had these bytes when they were last the same.
    agreed: Option<Vec<u8>>,
    has_failed: bool,
}

impl Logins {
    /// Puts the user's logins into the copies.
    pub fn lend(folders: &[FolderCopy]) -> Self {
        let files = folders.iter().flat_map(|FolderCopy { real, copy, logins }| {
            logins.iter().map(move |name| LoginFile {
                real: real.join(name),
                copy: copy.join(name),
                agreed: None,
                has_failed: false,
            })
        });
        let logins = Self { folders: folders.to_vec(), files: Mutex::new(files.collect()) };
        logins.exchange();
        logins
    }

    /// Returns at once if there is no login, and otherwise never.
    pub fn keep_exchanging(&self) {
        while self.folders.iter().any(|folder| !folder.logins.is_empty()) {
            std::thread::sleep(INTERVAL);
            self.exchange();
        }
    }

    /// Carries the last changes back, once the run's processes are gone.
    pub fn finish(&self) {
        self.exchange();
        for folder in &self.folders {
            keep_markers(folder).or_log(&format!("keep the new files in {}", folder.real.display()));
        }
    }

    fn exchange(&self) {
        for file in self.files.lock().unwrap_or_else(PoisonError::into_inner).iter_mut() {
            // Each round would meet the same failure.
            if let Err(error) = file.exchange()
                && !std::mem::replace(&mut file.has_failed, true)
            {
                tracing::warn!("could not keep the login in {}: {error}", file.real.display());
            }
        }
    }
}

impl LoginFile {
    /// The user's side wins if both have changed. A run cannot log the user out.
    fn exchange(&mut self) -> io::Result<()> {
        let users = unless_missing(fs::read(&self.real))?;
        if self.agreed.is_some() && users.as_ref().is_some_and(|bytes| !is_whole(bytes)) {
            return Ok(());
        }
        let users = users.filter(|bytes| is_whole(bytes));
        if users != self.agreed {
            match &users {
                Some(bytes) => replace(&self.copy, bytes)?,
                None => unless_missing(fs::remove_file(&self.copy)).map(drop)?,
            }
            self.agreed = users;
        } else if let Some(runs) = unless_missing(read_from_run(&self.copy))?
            && Some(&runs) != self.agreed.as_ref()
            && is_whole(&runs)
        {
            if names_new_settings(self.agreed.as_deref().unwrap_or_default(), &runs) {
                return Err(io::Error::other(
                    "the run's copy names a server of settings that the user's does not",
                ));
            }
            // The user's file may be a link into their dotfiles, or a mount, which cannot be renamed over.
            let real = unless_missing(self.real.canonicalize())?.unwrap_or_else(|| self.real.clone());
            match replace(&real, &runs) {
                Err(error) if error.kind() == io::ErrorKind::ResourceBusy => fs::write(&real, &runs)?,
                replaced => replaced?,
            }
            self.agreed = Some(runs);
        }
        Ok(())
    }
}

/// Returns false for a file that was caught in the middle of being written.
fn is_whole(bytes: &[u8]) -> bool {
    !serde_json::from_slice::<serde::de::IgnoredAny>(bytes).is_err_and(|error| error.is_eof())
}

/// OpenCode fetches settings, and the plugins that they name, from each login of the type `wellknown`.
fn names_new_settings(users: &[u8], runs: &[u8]) -> bool {
    let logins = |bytes| serde_json::from_slice::<Map<String, Value>>(bytes);
    // The program's own parser may read an object that this one cannot.
    let Ok(new) = logins(runs) else { return runs.contains(&b'{') };
    // A file that cannot be read has no logins.
    let old = logins(users).unwrap_or_default();
    new.iter().any(|(server, login)| login["type"] == "wellknown" && old.get(server) != Some(login))
}

/// Keeps the small new files whose names are plain words, such as `installation_id`. The programs note
/// their own state in those, and read settings only from folders and from names with a dot.
fn keep_markers(FolderCopy { real, copy, .. }: &FolderCopy) -> io::Result<()> {
    let is_word = |name: &&str| name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    let paths = entries(copy);
    let names = paths.iter().filter_map(|path| path.file_name()?.to_str()).filter(is_word);
    let is_new_file = |name: &&str| {
        real.join(name).symlink_metadata().is_err()
            && copy.join(name).symlink_metadata().is_ok_and(|found| found.is_file() && found.len() <= 256)
    };
    for name in names.filter(is_new_file).take(MOST_MARKERS) {
        replace(&real.join(name), &read_from_run(&copy.join(name))?)?;
    }
    Ok(())
}

/// The run may have put a link or a pipe in the file's place, which must be neither followed nor waited for.
fn read_from_run(path: &Path) -> io::Result<Vec<u8>> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let found = file.metadata()?;
    if !found.is_file() || found.len() > LARGEST_FILE {
        return Err(io::Error::other("the run's copy is not a small regular file"));
    }
    let mut bytes = Vec::new();
    file.take(LARGEST_FILE).read_to_end(&mut bytes).map(|_| bytes)
}

/// Replaces the file in one step, with one that only the user can read.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    new.write_all(bytes)?;
    new.persist(path).map(drop).map_err(|failure| failure.error)
}
