//! Chooses the variables that a run gets, and those that it does not.

use std::path::{Path, PathBuf};

use super::{SandboxBuilder, text};
use crate::secrets::is_credential;

/// Names the board for an agent's own calls, where helmroom would not find it unaided.
pub const BOARD: &str = "HELMROOM_BOARD";

/// These variables point at what a sandbox hides, or add to git's configuration.
const HOST_ONLY: [&str; 8] = [
    "TMPDIR",
    "XDG_RUNTIME_DIR",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_PARAMETERS",
];

impl SandboxBuilder<'_> {
    pub(super) fn variables(&self) -> Vec<(String, String)> {
        let board = &self.snapshot.board.location.path;
        let root = &self.project.repository.root;
        let found = crate::project::Project::open(root, None).and_then(|plain| plain.candidates());
        let own = [
            ("PWD", Some(text(self.folder))),
            ("HELMROOM_ROLE", self.launch.role.as_ref().map(ToString::to_string)),
            ("HELMROOM_TASK", self.launch.task.as_ref().map(ToString::to_string)),
            (BOARD, (found != Ok(vec![board.clone()])).then(|| text(&root.join(board.as_str())))),
        ];
        let own = own.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
        self.launch.env.iter().cloned().chain(own).collect()
    }

    /// Returns the run's search path, before helmroom is added to it.
    pub(super) fn search_path(&self) -> String {
        let given =
            self.launch.env.iter().rev().find(|(name, _)| name == "PATH").map(|(_, path)| path.clone());
        given.or_else(|| std::env::var("PATH").ok()).unwrap_or_else(|| "/usr/bin:/bin".to_owned())
    }

    pub(super) fn path_with(&self, bin: &Path) -> (String, String) {
        // A colon would split the folder in two.
        let bin = if text(bin).contains(':') { self.program.parent().unwrap_or(bin) } else { bin };
        ("PATH".to_owned(), format!("{}:{}", bin.display(), self.search_path()))
    }
}

/// Returns the folders on this process's `PATH`, without relative ones, which would lie in an agent's
/// worktree.
pub fn trusted_path() -> Vec<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .filter(|folder| folder.is_absolute())
        .collect()
}

/// Returns an engine's whole path, so that the run's own `PATH` cannot choose the program.
pub fn locate(program: &str) -> String {
    let found = trusted_path().into_iter().map(|folder| folder.join(program)).find(|path| path.is_file());
    text(&found.unwrap_or_else(|| Path::new("/usr/bin").join(program)))
}

/// Returns the names of the launcher's variables that would send a run to another checkout, role or task.
pub fn launcher_specific() -> Vec<String> {
    let git = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];
    git.into_iter().chain(["HELMROOM_ROLE", "HELMROOM_TASK", BOARD]).map(str::to_owned).collect()
}

fn inherited() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.to_string_lossy().into())))
}

/// A pattern is a name, or the start of one and `*`.
fn is_among(name: &str, patterns: &[String]) -> bool {
    patterns
        .iter()
        .any(|pattern| pattern.strip_suffix('*').map_or(name == pattern, |start| name.starts_with(start)))
}

pub fn matching(patterns: &[String]) -> Vec<String> {
    inherited().map(|(name, _)| name).filter(|name| is_among(name, patterns)).collect()
}

/// Returns the names of the inherited variables that stay outside a sandbox.
pub fn credentials(kept: &[String]) -> Vec<String> {
    let withheld =
        inherited().filter(|(name, value)| is_credential(name, value) || HOST_ONLY.contains(&&**name));
    withheld.map(|(name, _)| name).filter(|name| !is_among(name, kept)).collect()
}
