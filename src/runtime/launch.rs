//! The description of a command that helmroom is to start.

use std::path::PathBuf;

use crate::board::{RoleName, TaskId};
use crate::config;

#[derive(Clone, Debug)]
pub struct Launch {
    /// The merge queue's check has no role.
    pub role: Option<RoleName>,
    pub task: Option<TaskId>,
    pub argv: Vec<String>,
    pub folder: PathBuf,
    /// These variables are added to the launcher's own.
    pub env: Vec<(String, String)>,
    pub sandbox: config::Sandbox,
    pub access: Access,
    /// The command may write these: the agent's login folders and the run's scratch folder.
    pub state: Vec<PathBuf>,
    /// Names the credentials that the command keeps in a sandbox.
    pub variables: Vec<String>,
    /// Names the hosts of the agent's model, which a sandbox's list of hosts always allows.
    pub hosts: Vec<String>,
}

/// Says what a sandbox lets a command do in its folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
