//! Puts this project's copies in place of the folders that `cache` names: by mounts in a sandbox, and without
//! one by the variables of the tools that are known.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::mounts::{Kind, Mount};
use super::{SandboxBuilder, text};
use crate::config::expand_path;
use crate::error::{AboutFile, Error, Result};
use crate::files;
use crate::phrase::{Phrase, phrase};
use crate::runtime::worktree::caches::set_of;

/// pnpm's home also holds pnpm itself, so only this part of it is a cache.
const PNPM_STORE: &str = "pnpm/store";
/// Lists the ends of the paths of known caches, each with a variable that moves that cache.
const VARIABLES: [(&str, &str); 13] = [
    (".npm", "npm_config_cache"),
    (PNPM_STORE, "npm_config_store_dir"),
    (PNPM_STORE, "pnpm_config_store_dir"),
    ("yarn", "YARN_CACHE_FOLDER"),
    ("Caches/Yarn", "YARN_CACHE_FOLDER"),
    (".yarn/berry", "YARN_GLOBAL_FOLDER"),
    (".bun/install/cache", "BUN_INSTALL_CACHE_DIR"),
    ("uv", "UV_CACHE_DIR"),
    ("pip", "PIP_CACHE_DIR"),
    ("pypoetry", "POETRY_CACHE_DIR"),
    ("pkg/mod", "GOMODCACHE"),
    ("go-build", "GOCACHE"),
    (".cache", "XDG_CACHE_HOME"),
];
/// Cargo's processes keep out of each other's way in its caches by locking these files.
const CARGO_LOCKS: [&str; 2] = [".package-cache", ".package-cache-mutate"];
const CARGO_SETTINGS: [&str; 5] = ["bin", "config", "config.toml", "credentials", "credentials.toml"];
const GRADLE_SETTINGS: [&str; 4] = ["gradle.properties", "init.gradle", "init.gradle.kts", "init.d"];

pub(super) struct Cache {
    /// Programs look for the cache here.
    usual: PathBuf,
    /// No copy lies inside another, where a run could replace it with a link.
    copy: PathBuf,
}

impl Cache {
    fn cargo_home(&self) -> Option<&Path> {
        let is_cargos = self.usual.ends_with(".cargo/registry") || self.usual.ends_with(".cargo/git");
        self.usual.parent().filter(|_| is_cargos)
    }

    /// Returns the folder beside the copies that serves as Cargo's home.
    fn own_cargo_home(&self) -> Result<PathBuf> {
        let home = self.copy.with_file_name("cargo-home");
        fs::create_dir_all(&home).about(&home).map(|()| home)
    }

    fn variables(&self, value: &Path) -> Vec<(String, String)> {
        let known = VARIABLES.iter().filter(|(end, _)| self.usual.ends_with(end));
        known.map(|(_, name)| ((*name).to_owned(), text(value))).collect()
    }

    /// Returns the variables that send the cache's tool to the copy, or none if that cannot be done.
    fn redirection(&self, maven_options: &str) -> Result<Vec<(String, String)>> {
        let one = |name: &str, value: String| Ok(vec![(name.to_owned(), value)]);
        if let Some(usual_home) = self.cargo_home() {
            let home = self.own_cargo_home()?;
            let configured = std::env::var_os("CARGO_HOME").map(PathBuf::from);
            link_settings(configured.as_deref().unwrap_or(usual_home), &home, &CARGO_SETTINGS)?;
            link(&self.copy, &home.join(self.usual.file_name().unwrap_or_default()))?;
            one("CARGO_HOME", text(&home))
        } else if self.usual.ends_with(".cargo") {
            link_settings(&self.usual, &self.copy, &CARGO_SETTINGS)?;
            one("CARGO_HOME", text(&self.copy))
        } else if self.usual.ends_with(".gradle") {
            link_settings(&self.usual, &self.copy, &GRADLE_SETTINGS)?;
            one("GRADLE_USER_HOME", text(&self.copy))
        } else if self.usual.ends_with(".m2/repository") && !text(&self.copy).contains(char::is_whitespace) {
            // Maven splits this variable at spaces.
            one("MAVEN_OPTS", format!("{maven_options} -Dmaven.repo.local={}", self.copy.display()))
        } else {
            Ok(self.variables(&self.copy))
        }
    }
}

impl SandboxBuilder<'_> {
    /// Returns the run's caches, after creating the copies that are missing.
    pub(super) fn caches(&self) -> Result<Vec<Cache>> {
        let repository = &self.project.repository;
        // An agent in the user's own checkout builds there as the user does.
        if self.is_attached && self.folder == repository.root {
            return Ok(Vec::new());
        }
        let set = set_of(repository, self.worktree);
        let mut caches = Vec::new();
        for written in self.launcher.caches() {
            let mut usual = expand_path(written.as_str(), &repository.root);
            if usual.ends_with("share/pnpm") || usual.ends_with("Library/pnpm") {
                usual.push("store");
            }
            let overlaps = |folder: &Path| folder.starts_with(&usual) || usual.starts_with(folder);
            if [self.folder, &repository.root, &repository.common_dir].into_iter().any(overlaps) {
                let written = written.as_str();
                return Err(Error::failed(phrase!(
                    "the cache {written} overlaps the project or its worktrees",
                    "缓存 {written} 与项目或其工作树重叠"
                ))
                .hint(phrase!(
                    "Name only the tool's own folder in `cache`.",
                    "请在 `cache` 中只写该工具自己的目录。"
                )));
            }
            let copy = set.join(folder_name(written.as_str())?);
            fs::create_dir_all(&copy).about(&copy)?;
            caches.push(Cache { usual, copy });
        }
        Ok(caches)
    }

    /// Adds the variables for a run without a sandbox, and returns a note on each cache that has none.
    pub(super) fn redirect(&self, caches: &[Cache], env: &mut Vec<(String, String)>) -> Result<Vec<Phrase>> {
        let given = env.iter().rfind(|(name, _)| name == "MAVEN_OPTS").map(|(_, value)| value.clone());
        let maven_options = given.or_else(|| std::env::var("MAVEN_OPTS").ok()).unwrap_or_default();
        let mut notes = Vec::new();
        for cache in caches {
            let (variables, usual) = (cache.redirection(&maven_options)?, cache.usual.display());
            notes.extend(variables.is_empty().then(|| {
                phrase!(
                    "without a sandbox, the cache {usual} is your own folder and not a copy",
                    "没有沙箱时，缓存 {usual} 就是你自己的目录，而不是副本"
                )
            }));
            env.extend(variables);
        }
        Ok(notes)
    }
}

/// Returns the variables for a sandbox. Unless it is told, pnpm uses no store on another mount than the project.
pub(super) fn variables_in_sandbox(caches: &[Cache]) -> Vec<(String, String)> {
    let stores = caches.iter().filter(|cache| cache.usual.ends_with(PNPM_STORE));
    stores.flat_map(|store| store.variables(&store.usual)).collect()
}

/// Returns the mounts that go over `others`. With `has_host`, those go over a read-only view of the host.
pub(super) fn mounts(caches: &[Cache], others: &[Mount], has_host: bool) -> Result<Vec<Mount>> {
    let is_shown = |path: &Path| {
        let around = others.iter().filter(|mount| path.starts_with(&mount.at) && path != mount.at);
        let nearest = around.max_by_key(|mount| mount.at.components().count());
        nearest.map_or(has_host, |mount| mount.kind != Kind::Scratch)
    };
    let mut mounts = Vec::new();
    for cache in caches {
        let mut at = cache.usual.clone();
        if is_shown(&at) {
            // No engine can make a mount point in a read-only folder, or mount on a link.
            at = fs::create_dir_all(&at).and_then(|()| at.canonicalize()).about(&at)?;
        }
        mounts.push(Mount { at, kind: Kind::Write(cache.copy.clone()) });
        let Some(home) = cache.cargo_home().filter(|_| !is_shown(&cache.usual)) else { continue };
        for name in CARGO_LOCKS {
            let lock = cache.own_cargo_home()?.join(name);
            fs::File::options().append(true).create(true).open(&lock).about(&lock)?;
            let mount = Mount { at: home.join(name), kind: Kind::Write(lock) };
            if !mounts.contains(&mount) {
                mounts.push(mount);
            }
        }
    }
    Ok(mounts)
}

/// Returns a name that no other path has, and in which no tool finds a special character.
fn folder_name(written: &str) -> Result<String> {
    let path = Path::new(written);
    let hash = git2::Oid::hash_object(git2::ObjectType::Blob, path.as_os_str().as_bytes());
    let hash = hash.map_err(std::io::Error::other).about(path)?.to_string();
    let last = path.file_name().unwrap_or_default().to_string_lossy();
    let plain: String = last.chars().filter(char::is_ascii_alphanumeric).take(30).collect();
    Ok(format!("{plain}-{}", &hash[..12]))
}

fn link_settings(from: &Path, to: &Path, names: &[&str]) -> Result<()> {
    for name in names.iter().filter(|name| from.join(name).exists()) {
        // A sandbox leaves an empty file where it showed the user's.
        if to.join(name).symlink_metadata().is_ok_and(|found| found.is_file() && found.len() == 0) {
            files::unless_missing(fs::remove_file(to.join(name))).about(to)?;
        }
        link(&from.join(name), &to.join(name))?;
    }
    Ok(())
}

/// Leaves what is there already. The link is relative between siblings, since a merge's copies are moved.
fn link(target: &Path, at: &Path) -> Result<()> {
    let beside = at.ancestors().nth(2).and_then(|set| target.strip_prefix(set).ok());
    let target = beside.map_or_else(|| target.to_owned(), |name| Path::new("..").join(name));
    match std::os::unix::fs::symlink(target, at) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        linked => linked.about(at),
    }
}
