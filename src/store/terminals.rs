//! The terminals that roles work in: a few files for each role, in `helmroom/terminals/`.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::locks::{is_locked, lock_file};
use super::{Store, StoreFolder, discard, load_if_there, save};
use crate::board::{RepoPath, RoleName};
use crate::error::Result;
use crate::files::entries;
use crate::git::digest;
use crate::platform::{self, ProcessId};
use crate::rules::activity::{Activity, Hold, ReportedActivity};

/// A hook's status is believed for this long without a watcher, which is then only starting.
const WATCHER_START: SignedDuration = SignedDuration::from_secs(3);

/// A tmux pane. Its ID alone would name another pane once the server has been restarted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pane {
    pub socket: PathBuf,
    /// This is tmux's own ID, such as `%3`.
    pub id: String,
    pub server: ProcessId,
    /// tmux started this process in the pane.
    pub process: ProcessId,
}

impl Pane {
    pub fn is_open(&self) -> bool {
        self.server.is_alive() && self.process.is_alive()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LinkOrigin {
    /// `exec --here` started the program.
    Launched,
    Attached,
    /// A hook of a program that the user started has reported.
    Hook,
}

/// Ties a role to a terminal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    pub role: RoleName,
    /// A terminal outside tmux has none.
    pub pane: Option<Pane>,
    pub origin: LinkOrigin,
    /// The link ends with this process. An attached pane has none, and stays linked whatever runs in it.
    pub program: Option<ProcessId>,
    pub board: Option<RepoPath>,
    pub boot: String,
}

impl Link {
    pub fn is_open(&self) -> bool {
        self.boot == platform::boot_id()
            && self.pane.as_ref().is_none_or(Pane::is_open)
            && self.program.as_ref().is_none_or(ProcessId::is_alive)
    }
}

/// What a hook last said, which holds only while its program runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HookReport {
    #[serde(rename = "claim")]
    pub reported: ReportedActivity,
    pub vendor: String,
    pub program: Option<ProcessId>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub activity: Activity,
    pub since: Timestamp,
    /// Holds the end of the screen while the agent waits, or else what its hook says that it asks.
    pub lines: Vec<String>,
    /// Names the agent program in the foreground, as `agent` does.
    pub vendor: Option<String>,
    pub has_hooks: bool,
    /// No program runs in the pane but its shell.
    pub is_at_shell: bool,
    /// A command goes on that a stop's interrupt has not reached. This is looked for only after one.
    pub has_commands: Option<bool>,
    /// Says why a message that waits has not been typed.
    pub hold: Option<Hold>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Terminal {
    pub link: Link,
    pub status: Status,
    /// A stop pressed the program's interrupt key at this time.
    pub interrupted_at: Option<Timestamp>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TerminalFile {
    Link,
    Status,
    Report,
    Screen,
    /// Holds the time of a stop's interrupt until the role is resumed, even if the pane closes.
    Interrupt,
    /// Counts the handovers that have kept the agent's latest turn going.
    Handovers,
    /// Whoever waits to wake an agent that has no pane holds this lock.
    WakerLock,
    /// The pane's watcher holds this lock.
    WatcherLock,
    /// This lock is held while keys are sent to the pane.
    KeysLock,
}

impl TerminalFile {
    fn ending(self) -> &'static str {
        match self {
            Self::Link => "link",
            Self::Status => "status",
            Self::Report => "report",
            Self::Screen => "screen",
            Self::Interrupt => "interrupt",
            Self::Handovers => "handovers",
            Self::WakerLock => "waker",
            Self::WatcherLock => "watcher",
            Self::KeysLock => "keys",
        }
    }

    pub fn is(self, path: &Path) -> bool {
        path.extension().is_some_and(|ending| ending == self.ending())
    }
}

/// One role's files.
#[derive(Clone, Debug)]
pub struct TerminalFiles {
    store: Store,
    stem: String,
}

impl TerminalFiles {
    pub fn path(&self, file: TerminalFile) -> PathBuf {
        self.store.subfolder(StoreFolder::Terminals).join(&self.stem).with_extension(file.ending())
    }

    pub fn load<T: DeserializeOwned>(&self, file: TerminalFile) -> Option<T> {
        load_if_there(&self.path(file))
    }

    pub fn save(&self, file: TerminalFile, data: &impl Serialize) -> Result<()> {
        self.store.create(StoreFolder::Terminals)?;
        save(&self.path(file), data)
    }

    pub fn remove(&self, file: TerminalFile) {
        discard(&self.path(file));
    }

    pub fn open_link(&self) -> Option<Link> {
        self.load(TerminalFile::Link).filter(Link::is_open)
    }

    /// Replaces the link, and forgets what was seen through the one before.
    pub fn relink(&self, link: Option<&Link>) -> Result<()> {
        for file in [TerminalFile::Link, TerminalFile::Status, TerminalFile::Report, TerminalFile::Screen] {
            self.remove(file);
        }
        let Some(link) = link else { return Ok(()) };
        self.remove(TerminalFile::Interrupt);
        self.save(TerminalFile::Link, link)
    }

    pub fn interrupted_at(&self) -> Option<Timestamp> {
        self.load(TerminalFile::Interrupt)
    }

    /// Returns `None` if someone else still holds the lock after `timeout`.
    pub fn lock(&self, lock: TerminalFile, timeout: Duration) -> Result<Option<File>> {
        self.store.create(StoreFolder::Terminals)?;
        lock_file(&self.path(lock), timeout)
    }

    pub fn is_watched(&self) -> bool {
        is_locked(&self.path(TerminalFile::WatcherLock))
    }

    /// A status that nobody keeps up to date says nothing.
    fn terminal(&self, link: Link) -> Terminal {
        let is_current = |status: &Status| {
            self.is_watched() || Timestamp::now().duration_since(status.since) < WATCHER_START
        };
        let status = self.load(TerminalFile::Status).filter(is_current).unwrap_or_default();
        Terminal { link, status, interrupted_at: self.interrupted_at() }
    }
}

impl Store {
    /// The files are named by a digest, since a role's name may hold any character.
    pub fn terminal(&self, role: &RoleName) -> TerminalFiles {
        TerminalFiles { store: self.clone(), stem: digest(&role.as_str().to_ascii_lowercase()).to_string() }
    }

    /// Returns the terminals that are open, by their roles' names.
    pub fn terminals(&self) -> Vec<Terminal> {
        let files = entries(&self.subfolder(StoreFolder::Terminals));
        let links =
            files.iter().filter(|file| TerminalFile::Link.is(file)).filter_map(|file| load_if_there(file));
        let mut links: Vec<Link> = links.filter(Link::is_open).collect();
        links.sort_by(|one, other| one.role.cmp(&other.role));
        links.into_iter().map(|link| self.terminal(&link.role).terminal(link)).collect()
    }
}
