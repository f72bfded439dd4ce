//! What is never offered as a grant. Each check fails with the reason, and refuses when in doubt.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use globset::{GlobBuilder, GlobSet};
use regex::Regex;
use walkdir::WalkDir;

use super::confirm::resolve;
use crate::config::{AgentProgram, Config, RoleConfig, Vendor, expand_path};
use crate::files;
use crate::pattern;
use crate::phrase::{Phrase, phrase};
use crate::project::Project;
use crate::runtime::agent;
use crate::runtime::run::role_environment;
use crate::secrets;

const GIT_NAMES: &str = ".git .gitconfig .gitmodules .githooks .husky";
const CREDENTIAL_NAMES: &str = ".ssh .gnupg .aws .azure .gcloud gcloud .kube kubeconfig* .docker .oci .pki \
    .npmrc .yarnrc* .pypirc pip.conf .netrc _netrc .pgpass .my.cnf .s3cfg .boto .terraformrc .vault* .git-credentials \
    .env .env.* *.env .envrc .password-store keyrings *keyring *.keychain* Keychains kwalletd .mozilla \
    credentials credentials.* .credentials* secrets .secrets secrets.* secret.* token tokens.* token.txt token.json *.token \
    auth.json *password*.txt id_rsa* id_dsa* id_ecdsa* id_ed25519* authorized_keys \
    *.pem *.key *.p12 *.pfx *.jks *.keystore *.kdbx *.gpg *.tfstate .*_history";
const START_UP_NAMES: &str = ".profile .bashrc .bash_* .zshrc .zshenv .zprofile .zlogin .zlogout .cshrc .tcshrc \
    .kshrc .xprofile .xinitrc .pam_environment config.fish profile.d";
const AGENT_NAMES: &str = ".claude .claude.json* .codex .gemini .qwen .opencode opencode.json* .mcp.json .cursor \
    .aider* CLAUDE.md CLAUDE.local.md AGENTS.md GEMINI.md QWEN.md";

/// These folders in the home folder hold downloads, and no setting or login.
const CACHES: [&str; 11] = [
    ".npm",
    ".cargo/registry",
    ".cargo/git",
    ".m2/repository",
    ".gradle/caches",
    ".gradle/wrapper",
    ".bun/install/cache",
    ".yarn/berry/cache",
    ".nuget/packages",
    ".local/share/pnpm/store",
    "go/pkg/mod",
];
/// Each folder in this one is some program's cache.
const CACHE_PARENT: &str = ".cache";
const SYSTEM_FOLDERS: &str = "/etc /usr /bin /sbin /lib /lib64 /boot /run /var/lib /var/spool /nix /snap";
/// These variables name start-up files, or folders of settings.
const SETTINGS_VARIABLES: &str = "ZDOTDIR BASH_ENV ENV GNUPGHOME GIT_CONFIG_GLOBAL NETRC NPM_CONFIG_USERCONFIG \
    CLOUDSDK_CONFIG AZURE_CONFIG_DIR GH_CONFIG_DIR XDG_RUNTIME_DIR";
const MOST_ENTRIES: usize = 50_000;
const LARGEST_SETTINGS_FILE: u64 = 64 << 10;

static NAMES: LazyLock<[(GlobSet, Phrase); 4]> = LazyLock::new(|| {
    let set = |names: &str| {
        let globs =
            names.split_whitespace().map(|name| GlobBuilder::new(name).case_insensitive(true).build());
        globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new).expect("the globs are valid constants")
    };
    [
        (set(GIT_NAMES), git_directory()),
        (set(CREDENTIAL_NAMES), credentials()),
        (set(START_UP_NAMES), phrase!("your shell runs it", "你的 shell 会执行它")),
        (set(AGENT_NAMES), agent_settings()),
    ]
});

static SECRET_WORDS: LazyLock<Regex> = LazyLock::new(|| {
    pattern::regex(r"(?i)token|secret|passw|key|auth|credential|cookie|session|[[:alnum:]+/]{32}")
});
static PUBLIC_HOST: LazyLock<Regex> =
    LazyLock::new(|| pattern::regex(r"^(?:[a-z0-9][a-z0-9-]*\.)+[a-z][a-z0-9-]+(?::[0-9]{1,5})?$"));
/// Names in these domains, and names with an address spelled out in them, lead to local addresses.
static LOCAL_HOST: LazyLock<Regex> = LazyLock::new(|| {
    pattern::regex(
        r"(?x) (?:^|\.) (?:localhost|local|localdomain[46]?|internal|arpa|nip\.io|sslip\.io|xip\.io|localtest\.me|lvh\.me) (?::|$)
        | ^(?:localhost|metadata)\. | (?:[0-9]+[.-]){3}[0-9]+",
    )
});

pub fn git_directory() -> Phrase {
    phrase!("it is git's or helmroom's own data", "那是 git 或 helmroom 自己的数据")
}

fn credentials() -> Phrase {
    phrase!("it may hold credentials", "其中可能有凭据")
}

fn agent_settings() -> Phrase {
    phrase!("it holds an agent program's settings", "其中有 agent 程序的设置")
}

/// Judges a host by its name alone, which is in lower case.
pub fn check_host(host: &str) -> Result<(), Phrase> {
    if PUBLIC_HOST.is_match(host) && !LOCAL_HOST.is_match(host) {
        return Ok(());
    }
    Err(phrase!("it is a local name or a raw address", "它是本地名称或 IP 地址"))
}

/// Refuses a path by any of the names in it.
pub fn check_names(path: &Path) -> Result<(), Phrase> {
    let found = NAMES.iter().find(|(names, _)| path.iter().any(|name| names.is_match(name)));
    found.map_or(Ok(()), |(_, why)| Err(why.clone()))
}

/// Refuses a file, or a folder with anything in it, that is protected by its name or its type. Links are not
/// followed, since a sandbox resolves them among its own mounts.
pub fn check_contents(path: &Path) -> Result<(), Phrase> {
    let unchecked = || phrase!("not all that is in it could be checked", "无法检查其中的全部内容");
    for (count, entry) in WalkDir::new(path).into_iter().enumerate() {
        let entry = entry.ok().filter(|_| count < MOST_ENTRIES).ok_or_else(unchecked)?;
        check_names(Path::new(entry.file_name()))?;
        let kind = entry.file_type();
        if !(kind.is_file() || kind.is_dir() || kind.is_symlink()) {
            return Err(phrase!(
                "a socket or a device leads out of the sandbox",
                "套接字或设备可通向沙箱之外"
            ));
        }
    }
    Ok(())
}

/// The places on this machine that are protected wherever they are, with links followed.
pub struct ProtectedPlaces {
    /// Nothing in or above these is granted.
    closed: Vec<(PathBuf, Phrase)>,
    /// Nothing in or above these is granted for writing.
    programs: Vec<PathBuf>,
    /// These are too wide to grant, though something in them may be granted.
    wide: Vec<PathBuf>,
    homes: Vec<PathBuf>,
    /// Some run can write these, and so could put a link in place of anything in them.
    writable: Vec<PathBuf>,
    /// Some sandbox shows these.
    shown: Vec<PathBuf>,
    git_directory: PathBuf,
}

fn real(path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    resolve(path).map_or_else(|| path.to_owned(), |(_, real)| real)
}

fn overlaps(one: &Path, other: &Path) -> bool {
    one.starts_with(other) || other.starts_with(one)
}

impl ProtectedPlaces {
    pub fn of(project: &Project, config: &Config) -> Self {
        let repository = &project.repository;
        let homes: Vec<PathBuf> = crate::runtime::sandbox::homes().iter().map(real).collect();
        let mut closed = vec![
            (real(&repository.common_dir), git_directory()),
            (real(&repository.root), phrase!("it is your own checkout", "那是你自己的工作目录")),
        ];
        closed.extend(homes.iter().flat_map(|home| linked_settings(home)).map(|path| (path, credentials())));
        let mut programs: Vec<PathBuf> = SYSTEM_FOLDERS.split_whitespace().map(real).collect();
        programs.extend(crate::own_program::path().map(real));
        for role in config.runnable_programs().chain([RoleConfig::default()]) {
            let (home, environment) = role_environment(&role);
            for vendor in Vendor::ALL {
                let needs = agent::needs(&AgentProgram::Vendor(*vendor), &home, &environment);
                closed.extend(needs.state.iter().map(|own| (real(own.path()), agent_settings())));
            }
            for (name, value) in environment.iter().filter(|(_, value)| value.starts_with('/')) {
                let is_settings = SETTINGS_VARIABLES.split_whitespace().any(|known| known == name);
                // The usual folder of settings has a rule of its own.
                let is_moved = name == "XDG_CONFIG_HOME"
                    && !homes.iter().any(|home| real(value) == home.join(".config"));
                if is_settings || is_moved || secrets::is_credential(name, value) {
                    closed.push((real(value), credentials()));
                }
            }
            let search_path = environment.get("PATH").map(String::as_str).unwrap_or_default();
            for folder in std::env::split_paths(search_path).filter(|folder| folder.is_absolute()) {
                let beside = ["lib", "libexec"].map(|name| folder.with_file_name(name));
                let linked = files::entries(&folder).into_iter().filter(|entry| entry.is_symlink());
                programs.extend(linked.chain(beside).chain([folder]).map(real));
            }
        }
        let roles = config.runnable_programs().map(|role| config.sandbox_of_program(&role));
        let (mut writable, mut shown) = (Vec::new(), Vec::new());
        for sandbox in roles.chain([config.sandbox_of_checks()]) {
            let located = |path: &String| real(expand_path(path, &repository.root));
            writable.extend(sandbox.write.iter().map(located));
            shown.extend(sandbox.write.iter().chain(&sandbox.read).map(located));
        }
        let shared = ["/tmp", "/var/tmp", "/run"].map(real).into_iter().chain([real(std::env::temp_dir())]);
        let wide = shared.chain(homes.iter().map(|home| home.join(CACHE_PARENT))).collect();
        Self { closed, programs, wide, homes, writable, shown, git_directory: real(&repository.common_dir) }
    }

    /// Judges showing `real`, which exists and has no link in it. The run knows it, or a file in it, as `named`.
    pub fn check(&self, named: &Path, real: &Path, is_write: bool) -> Result<(), Phrase> {
        check_names(real)?;
        if self.wide.iter().chain(&self.homes).any(|wide| wide.starts_with(real)) {
            let real = real.display();
            return Err(phrase!("that would take all of {real}", "那需要开放整个 {real}"));
        }
        if let Some((_, why)) = self.closed.iter().find(|(place, _)| overlaps(place, real)) {
            return Err(why.clone());
        }
        if is_write && self.programs.iter().any(|place| overlaps(place, real)) {
            return Err(phrase!("you run programs from there", "你会运行那里的程序"));
        }
        let is_below = |inner: &Path, outer: &Path| inner.starts_with(outer) && inner != outer;
        let is_replaceable = |path: &Path| {
            self.writable.iter().any(|folder| is_below(path, folder)) || self.is_in_worktree(path)
        };
        if is_replaceable(named)
            || is_replaceable(real)
            || (is_write && self.shown.iter().any(|shown| is_below(shown, real)))
        {
            return Err(phrase!("a run could change where it leads", "某个运行可以改变它指向的位置"));
        }
        check_contents(real)?;
        let is_settings = self.is_among_settings(named) || self.is_among_settings(real);
        if is_settings && (is_write || !real.is_file()) {
            return Err(phrase!("it holds your programs' settings", "其中有你的程序设置"));
        }
        if real.is_file() && may_hold_secret(real, is_settings) { Err(credentials()) } else { Ok(()) }
    }

    fn is_in_worktree(&self, path: &Path) -> bool {
        let links_here = |link: String| link.contains(&*self.git_directory.to_string_lossy());
        let links = path.ancestors().map(|folder| folder.join(".git")).filter(|link| link.is_file());
        links.filter_map(|link| files::text_if_present(&link)).any(links_here)
    }

    /// Programs keep their logins under any dotted name in the home folder, so no list could name them all.
    fn is_among_settings(&self, path: &Path) -> bool {
        self.homes.iter().filter_map(|home| path.strip_prefix(home).ok()).any(is_settings_name)
    }
}

/// Returns the folder of the tool's cache that a path in the home folder lies in.
pub fn cache_folder(path: &Path) -> Option<PathBuf> {
    let home = std::env::home_dir()?;
    let in_home = path.strip_prefix(&home).ok()?;
    let is_cache = |folder: &&Path| {
        folder.parent() == Some(Path::new(CACHE_PARENT))
            || CACHES.iter().any(|cache| *folder == Path::new(cache))
    };
    let folder = home.join(in_home.ancestors().find(is_cache)?);
    (folder.is_dir() && check_names(in_home).is_ok()).then_some(folder)
}

fn is_settings_name(in_home: &Path) -> bool {
    let is_cache = in_home.starts_with(CACHE_PARENT) || CACHES.iter().any(|cache| in_home.starts_with(cache));
    !is_cache && (in_home.to_string_lossy().starts_with('.') || in_home.starts_with("Library"))
}

/// Returns where the links among the home folder's settings lead, such as `~/.ssh` in a dotfiles repository.
fn linked_settings(home: &Path) -> Vec<PathBuf> {
    const DEPTH: usize = 3;
    let is_settings = |entry: &walkdir::DirEntry| entry.path().strip_prefix(home).is_ok_and(is_settings_name);
    let entries = WalkDir::new(home).min_depth(1).max_depth(DEPTH).into_iter().filter_entry(is_settings);
    // What this user cannot read, no sandbox of theirs can.
    let links = entries.flatten().take(MOST_ENTRIES).filter(walkdir::DirEntry::path_is_symlink);
    let mut places: Vec<PathBuf> = links.filter_map(|link| link.path().canonicalize().ok()).collect();
    places.retain(|place| !home.starts_with(place));
    places
}

/// Looks for the form of a credential at the start of a file, and in a file of settings for any word of one.
fn may_hold_secret(file: &Path, is_settings: bool) -> bool {
    let mut start = Vec::new();
    let read = fs::File::open(file).and_then(|file| file.take(LARGEST_SETTINGS_FILE).read_to_end(&mut start));
    let text = String::from_utf8_lossy(&start);
    let is_doubtful =
        || start.len() as u64 == LARGEST_SETTINGS_FILE || start.contains(&0) || SECRET_WORDS.is_match(&text);
    read.is_err()
        || text.contains("PRIVATE KEY")
        || secrets::redact(&text) != text
        || (is_settings && is_doubtful())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_public_name_is_a_host_to_grant() {
        for host in ["packages.test:443", "cdn-2.packages.test", "xn--fiq228c.test:8080"] {
            assert_eq!(check_host(host), Ok(()), "{host}");
        }
        for host in [
            "localhost:80",
            "app.localhost:80",
            "127.0.0.1:80",
            "127.1:80",
            "0x7f.0x1:80",
            "2130706433:80",
            "::1:80",
            "fe80::1:80",
            "192.0.2.1:443",
            "printer.local:80",
            "db.internal:80",
            "127-0-0-1.wildcard.test:80",
            "*.packages.test:443",
            "me@packages.test:443",
        ] {
            assert!(check_host(host).is_err(), "{host}");
        }
    }

    #[test]
    fn a_protected_name_counts_anywhere_in_a_path_and_in_any_case() {
        for path in ["a/.git/config", "api/.env.local", "x/.SSH/y", "tls/site.pem", ".claude/settings.json"] {
            assert!(check_names(Path::new(path)).is_err(), "{path}");
        }
        for path in ["api/environment.js", ".gitignore", "src/token.rs", "package.json"] {
            assert_eq!(check_names(Path::new(path)), Ok(()), "{path}");
        }
    }
}
