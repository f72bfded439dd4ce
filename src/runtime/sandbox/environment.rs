//! Chooses the variables that a run gets, and those that it does not.

use crate::runtime::agent::hooks::PROGRAM_VARIABLE;
use crate::runtime::interactive::{BRIEF_VARIABLE, CHECKOUT_VARIABLE};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{SandboxBuilder, text};
use crate::board::RepoPath;
use crate::config::{Config, Network, RoleConfig, Sandbox};
use crate::forge::TOKEN_VARIABLE;
use crate::runtime::{agent, run};
use crate::secrets::{is_credential, names_proxy};

/// Names the board for an agent's own calls, where helmroom would not find it unaided.
pub const BOARD: &str = "HELMROOM_BOARD";
const MISE_TRUST: &str = "MISE_TRUSTED_CONFIG_PATHS";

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

/// These variables name files or folders of trusted certificates.
pub const CERTIFICATES: [&str; 14] = [
    "NODE_EXTRA_CA_CERTS",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "CODEX_CA_CERTIFICATE",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
    "AWS_CA_BUNDLE",
    "CARGO_HTTP_CAINFO",
    "NPM_CONFIG_CAFILE",
    "PIP_CERT",
    "DENO_CERT",
    "NIX_SSL_CERT_FILE",
];

/// A container inherits no variable, but needs these to reach what the user reaches, unless they hold a login.
const NETWORK_SETTINGS: [&str; 17] = [
    "NO_PROXY",
    "NODE_USE_ENV_PROXY",
    "NPM_CONFIG_REGISTRY",
    "YARN_NPM_REGISTRY_SERVER",
    "COREPACK_NPM_REGISTRY",
    "PIP_INDEX_URL",
    "PIP_EXTRA_INDEX_URL",
    "PIP_TRUSTED_HOST",
    "UV_INDEX",
    "UV_INDEX_URL",
    "UV_DEFAULT_INDEX",
    "UV_NATIVE_TLS",
    "GOPROXY",
    "GOSUMDB",
    "GONOSUMDB",
    "GOPRIVATE",
    "RUSTUP_DIST_SERVER",
];

impl SandboxBuilder<'_> {
    pub(super) fn variables(&self) -> Vec<(String, String)> {
        let root = &self.project.repository.root;
        let is_found = |board: &RepoPath| {
            crate::project::Project::open_quickly(root, None).and_then(|plain| plain.candidates())
                == Ok(vec![board.clone()])
        };
        let board = self.launcher.snapshot().map(|snapshot| &snapshot.board.location.path);
        let own = [
            (MISE_TRUST, Some(self.trusted_by_mise())),
            ("PWD", Some(text(self.folder))),
            ("HELMROOM_ROLE", self.launch.role.as_ref().map(ToString::to_string)),
            ("HELMROOM_TASK", self.launch.task.as_ref().map(ToString::to_string)),
            (BOARD, board.filter(|board| !is_found(board)).map(|board| text(&root.join(board.as_str())))),
        ];
        let own = own.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
        let given = self.launch.env.iter().filter(|(name, _)| name != TOKEN_VARIABLE);
        given.cloned().chain(own).collect()
    }

    /// The PM's trust in `mise.toml` goes by its path, so mise would refuse the one in each new worktree. A
    /// run executes that worktree's code in any case.
    fn trusted_by_mise(&self) -> String {
        match with_inherited(&self.launch.env).get(MISE_TRUST).filter(|paths| !paths.is_empty()) {
            Some(paths) => format!("{paths}:{}", self.folder.display()),
            None => text(self.folder),
        }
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
    let own = ["HELMROOM_ROLE", "HELMROOM_TASK", BOARD, BRIEF_VARIABLE, CHECKOUT_VARIABLE, PROGRAM_VARIABLE];
    git.into_iter().chain(own).map(str::to_owned).collect()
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

/// Returns this process's variables, with `added` over them.
pub fn with_inherited(added: &[(String, String)]) -> BTreeMap<String, String> {
    inherited().chain(added.iter().cloned()).collect()
}

/// Returns the names of the inherited variables that a container gets.
pub fn for_container(sandbox: &Sandbox, own: &[String]) -> Vec<String> {
    let is_passed = |(name, value): &(String, String)| {
        let upper = name.to_ascii_uppercase();
        let is_network_setting =
            CERTIFICATES.contains(&&*upper) || NETWORK_SETTINGS.contains(&&*upper) || names_proxy(name);
        is_among(name, own)
            || is_among(name, &sandbox.env)
            || (is_network_setting && !is_withheld(name, value, sandbox))
    };
    inherited().filter(is_passed).map(|(name, _)| name).collect()
}

/// Only a sandbox with the whole network can use the user's proxy. For any other, the keeper uses it.
fn is_withheld(name: &str, value: &str, sandbox: &Sandbox) -> bool {
    if names_proxy(name) {
        return sandbox.network != Network::On;
    }
    is_credential(name, value) || HOST_ONLY.contains(&name)
}

/// Returns the names of the inherited variables that stay outside a sandbox. `own` names the agent program's.
pub fn withheld(sandbox: &Sandbox, own: &[String]) -> Vec<String> {
    let withheld =
        inherited().filter(|(name, value)| is_withheld(name, value, sandbox)).map(|(name, _)| name);
    withheld.filter(|name| !is_among(name, own) && !is_among(name, &sandbox.env)).collect()
}

/// Returns this process's credentials that a run keeps in a sandbox. `own` names the agent program's.
pub fn credentials_kept(sandbox: &Sandbox, own: &[String]) -> Vec<(String, String)> {
    let is_kept =
        |name: &str| (is_among(name, own) || is_among(name, &sandbox.env)) && name != TOKEN_VARIABLE;
    inherited().filter(|(name, value)| is_credential(name, value) && is_kept(name)).collect()
}

/// Returns, in order, the names of this process's credentials that a role's agent does not get in a sandbox.
pub fn credentials_withheld_from(config: &Config, role: &RoleConfig) -> Vec<String> {
    let (home, environment) = run::role_environment(role);
    let needs = role.program().map(|program| agent::needs(&program, &home, &environment)).unwrap_or_default();
    let mut names = withheld(&config.sandbox_of_program(role), &needs.variables);
    names.retain(|name| !HOST_ONLY.contains(&&**name) && !names_proxy(name) && !role.env.contains_key(name));
    names.sort();
    names
}
