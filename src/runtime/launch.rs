//! The description of a command that helmroom is to start.

use std::path::PathBuf;

use crate::board::{RoleName, TaskId};
use crate::config;

#[derive(Clone, Debug)]
pub struct Launch {
    /// `None` for the merge queue's check.
    pub role: Option<RoleName>,
    pub task: Option<TaskId>,
    pub argv: Vec<String>,
    pub folder: PathBuf,
    /// Added to this process's own.
    pub env: Vec<(String, String)>,
    pub sandbox: config::Sandbox,
    pub access: Access,
    /// The agent's login folders and the run's scratch folder, which it may write.
    pub state: Vec<PathBuf>,
    /// The credentials to keep.
    pub variables: Vec<String>,
    /// Its model's.
    pub hosts: Vec<String>,
}

/// What a sandbox lets a command do in its folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Write the role's own files, commit to the folder's branch, and call helmroom.
    Role,
    /// Write all of the folder and call helmroom, but move no branch.
    Scratch,
    /// Write all of the folder, commit to its branch, and call helmroom.
    Integrate,
    /// Write all of the folder, and nothing more.
    Check,
}
