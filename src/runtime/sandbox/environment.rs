//! The variables that a run gets, and those that it does not.

use std::path::{Path, PathBuf};

use super::{Cell, text};

/// Names the board for an agent's own calls, where helmroom would not find it unaided.
pub const BOARD: &str = "HELMROOM_BOARD";

/// A name with one of these as a word in it holds a credential, or leads to one.
const SECRET_WORDS: [&str; 16] = [
    "KEY",
    "KEYS",
    "APIKEY",
    "PASS",
    "PASSPHRASE",
    "PAT",
    "AUTH",
    "COOKIE",
    "DSN",
    "JWT",
    "SSH",
    "GPG",
    "DBUS",
    "TMUX",
    "DOCKER",
    "AWS",
];
const SECRET_PARTS: [&str; 8] =
    ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "CREDENTIAL", "ASKPASS", "WEBHOOK", "KUBECONFIG"];
/// They point at what a sandbox hides, or add to git's configuration.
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

impl Cell<'_> {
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

    /// The run's search path, before helmroom is added to it.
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

/// The folders on this process's `PATH`, without relative ones, which would lie in an agent's worktree.
pub fn trusted_path() -> Vec<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .filter(|folder| folder.is_absolute())
        .collect()
}

/// An engine's whole path, so that the run's own `PATH` has no say in it.
pub fn locate(program: &str) -> String {
    let found = trusted_path().into_iter().map(|folder| folder.join(program)).find(|path| path.is_file());
    text(&found.unwrap_or_else(|| Path::new("/usr/bin").join(program)))
}

/// Those of the launcher's own that would send a run to another checkout, role or task.
pub fn misleading() -> Vec<String> {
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

/// The inherited variables that stay outside a sandbox.
pub fn credentials(kept: &[String]) -> Vec<String> {
    let withheld =
        inherited().filter(|(name, value)| is_credential(name, value) || HOST_ONLY.contains(&&**name));
    withheld.map(|(name, _)| name).filter(|name| !is_among(name, kept)).collect()
}

fn is_credential(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let authority = value.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    name.split('_').any(|word| SECRET_WORDS.contains(&word))
        || SECRET_PARTS.iter().any(|part| name.contains(part))
        || name.ends_with("_PWD")
        || authority.is_some_and(|authority| authority.contains('@'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_is_known_by_its_name_or_by_a_password_in_its_address() {
        for name in ["GITHUB_TOKEN", "OPENAI_API_KEY", "SSH_AUTH_SOCK", "PGPASSWORD", "npm_config__authToken"]
        {
            assert!(is_credential(name, "x"), "{name}");
        }
        assert!(is_credential("DATABASE_URL", "postgres://me:word@db/app"));
        for name in ["PATH", "GIT_AUTHOR_NAME", "KEYBOARD", "PWD", "DATABASE_URL"] {
            assert!(!is_credential(name, "postgres://db/app@2"), "{name}");
        }
    }
}
