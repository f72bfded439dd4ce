//! The description of a command that helmroom is to start.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::worktree::Worktree;
use crate::board::{RepoPath, RoleName, TaskId};
use crate::config::{self, CachePath};
use crate::project::{AcceptedSnapshot, Snapshot};

/// Says on whose word a command is started.
#[derive(Clone, Copy)]
pub enum Launcher<'a, S = &'a AcceptedSnapshot> {
    /// The board is on this machine.
    Board(S),
    /// This is the far side of a link, which knows only what the near side has sent.
    Far(&'a FarLauncher),
}

pub struct FarLauncher {
    pub worktree: Worktree,
    pub caches: Vec<CachePath>,
    pub closed: Vec<ClosedPath>,
    /// The command's calls of `helmroom` are passed to this socket.
    pub socket: Option<PathBuf>,
}

/// A part of a worktree that the role may not write.
#[derive(Serialize, Deserialize)]
pub struct ClosedPath {
    pub path: RepoPath,
    pub is_folder: bool,
}

impl ClosedPath {
    pub fn within(worktree: &Worktree, path: &Path) -> Option<Self> {
        Some(Self {
            path: path.strip_prefix(&worktree.path).ok()?.to_str()?.into(),
            is_folder: path.is_dir(),
        })
    }
}

impl<'a> Launcher<'a> {
    /// A sandbox is also worked out for a configuration that nobody has accepted, where nothing is started.
    pub fn for_sandbox(self) -> Launcher<'a, &'a Snapshot> {
        match self {
            Self::Board(snapshot) => Launcher::Board(snapshot),
            Self::Far(far) => Launcher::Far(far),
        }
    }
}

impl<'a> Launcher<'a, &'a Snapshot> {
    pub fn snapshot(self) -> Option<&'a Snapshot> {
        match self {
            Self::Board(snapshot) => Some(snapshot),
            Self::Far(_) => None,
        }
    }

    pub fn caches(self) -> &'a [CachePath] {
        match self {
            Self::Board(snapshot) => snapshot.config.caches(),
            Self::Far(far) => &far.caches,
        }
    }
}

/// A link carries all of this but the paths, which are those of one machine.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    /// The merge queue's check has no role.
    pub role: Option<RoleName>,
    pub task: Option<TaskId>,
    pub argv: Vec<String>,
    #[serde(skip)]
    pub folder: PathBuf,
    /// These variables are added to the launcher's own.
    pub env: Vec<(String, String)>,
    pub sandbox: config::Sandbox,
    pub access: Access,
    /// A sandbox shows these: the agent program's own files, and the run's scratch folder.
    #[serde(skip)]
    pub state: Vec<ProgramPath>,
    /// Names the credentials that the command keeps in a sandbox.
    pub variables: Vec<String>,
    /// Names the hosts of the agent's model, which a sandbox's list of hosts always allows.
    pub hosts: Vec<String>,
    /// This port of the sandbox's loopback is reached from this machine's, whatever its network is.
    pub inbound_port: Option<u16>,
}

/// A path that an agent program needs, and how a sandbox shows it. The path may not exist yet.
#[derive(Clone, Debug, PartialEq)]
pub enum ProgramPath {
    /// The run writes to the folder itself.
    Shared(PathBuf),
    /// The folder holds the user's settings, so the run gets a copy, of which only some parts are kept.
    CopiedFolder(PathBuf, &'static FolderLayout),
    /// The run gets a copy of the JSON file, and no change is kept.
    CopiedFile(PathBuf),
    /// The program's settings name the file, which the run may read.
    Named(PathBuf),
}

impl ProgramPath {
    pub fn path(&self) -> &PathBuf {
        let (Self::Shared(path) | Self::CopiedFolder(path, _) | Self::CopiedFile(path) | Self::Named(path)) =
            self;
        path
    }
}

/// Names the entries of a program's folder that are not settings. All others are taken for settings.
#[derive(Debug, PartialEq)]
pub struct FolderLayout {
    /// A change to one of these files passes between the run and the user, either way.
    pub logins: &'static [&'static str],
    /// The run writes to these folders themselves.
    pub conversations: &'static [&'static str],
    /// The run starts without the caches and logs that these globs match.
    pub caches: &'static [&'static str],
    /// This folder has one for each place that the program has worked in, with that place's conversations and
    /// memory. The run writes only to the conversations of its own place.
    pub by_place: Option<(&'static str, PlaceNaming)>,
    /// This variable moves the program's databases, which cannot be shared file by file, to a kept folder. It
    /// comes with the path that it has to name in that folder.
    pub database_variable: Option<(&'static str, Option<&'static str>)>,
}

/// Says how a program finds the folder that it keeps for the place where it is started.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PlaceNaming {
    /// The name is the place's path, with a dash for all but English letters and digits.
    Dashed,
    /// The name is dashed too, but a long one is cut short and gets a hash of the path.
    DashedAndCut,
    /// The folder may have any name. A file of this name in it holds the place's path.
    Marked(&'static str),
}

impl FolderLayout {
    pub const ALL_SETTINGS: Self =
        Self { logins: &[], conversations: &[], caches: &[], by_place: None, database_variable: None };
}

/// Says what a sandbox lets a command do in its folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    /// The command may write the role's own files, commit to the folder's branch, and call helmroom.
    Role,
    /// The command may write all of the folder and call helmroom, but may move no branch.
    Scratch,
    /// The command may write all of the folder, commit to its branch, and call helmroom.
    Integrate,
    /// The command may write all of the folder, and do nothing more.
    Check,
}
