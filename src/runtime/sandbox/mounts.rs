//! Lists the files that a sandbox shows, whichever engine makes it.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::{SHARED_MOUNT, SandboxBuilder, read_only};
use crate::config::expand_path;
use crate::error::Result;
use crate::history;
use crate::logging::LogFailure;
use crate::runtime::launch::Access;
use crate::runtime::worktree::PrivateGitDir;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mount {
    pub at: PathBuf,
    pub kind: Kind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The mount is an empty folder that is gone after the run.
    Scratch,
    /// The mount holds only what is mounted in it, and cannot be written.
    Sealed,
    Read(PathBuf),
    Write(PathBuf),
}

impl Mount {
    pub fn read(path: impl AsRef<Path>) -> Self {
        Self { at: path.as_ref().into(), kind: Kind::Read(path.as_ref().into()) }
    }

    pub fn write(path: impl AsRef<Path>) -> Self {
        Self { at: path.as_ref().into(), kind: Kind::Write(path.as_ref().into()) }
    }
}

/// A sandbox hides these places, since other programs' sockets are there and work even when read-only.
const SHARED_PLACES: [&str; 4] = ["/tmp", "/var/tmp", "/run", "/var/run"];
/// The system needs these files, which lie in or link to the hidden places.
const SYSTEM_FILES: [&str; 3] = ["/etc/resolv.conf", "/run/current-system", "/run/opengl-driver"];
/// These folders hold the installed programs behind launchers on `PATH`, and hold no login.
const TOOLCHAINS: [&str; 14] = [
    ".rustup",
    ".nvm/versions",
    ".volta",
    ".pyenv",
    ".rbenv",
    ".asdf",
    ".sdkman/candidates",
    ".local/share/mise",
    ".local/share/fnm",
    ".local/share/pnpm",
    ".local/share/pipx",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".local/share/claude",
];

impl SandboxBuilder<'_> {
    /// Returns the mounts, each after those that it lies in. With `has_host`, they go over a read-only view
    /// of the host.
    pub(super) fn mounts(&self, private_git: Option<&PrivateGitDir>, has_host: bool) -> Result<Vec<Mount>> {
        let (repository, launch) = (&self.project.repository, self.launch);
        let hidden =
            if has_host { hidden_places() } else { homes().into_iter().chain(["/tmp".into()]).collect() };
        let mut mounts: Vec<Mount> =
            hidden.iter().map(|at| Mount { at: at.clone(), kind: Kind::Scratch }).collect();
        let is_hidden = |path: &PathBuf| hidden.iter().any(|place| path.starts_with(place) && path != place);
        let shown = |paths: Vec<PathBuf>| paths.into_iter().flat_map(|path| views_of(&path, &hidden));
        if has_host {
            let is_outside =
                |path: &PathBuf| !path.starts_with(self.folder) && !path.starts_with(&repository.root);
            let programs =
                shown(self.programs()).filter(|mount| is_hidden(&mount.at) && is_outside(&mount.at));
            mounts.extend(programs);
        }
        mounts.extend([&repository.root, self.program].map(Mount::read));
        // The git directory holds the ledger, the supervisor's socket, other runs, and remotes with
        // passwords.
        mounts.push(Mount { at: repository.common_dir.clone(), kind: Kind::Sealed });
        mounts.push(Mount { at: SHARED_MOUNT.into(), kind: Kind::Read(self.run_dir.shared_folder()) });
        let configured =
            |paths: &[String]| paths.iter().map(|path| expand_path(path, &repository.root)).collect();
        mounts.extend(shown(configured(&launch.sandbox.read)));
        for path in launch.state.iter().filter(|path| !path.exists()) {
            create_state(path).or_log(&format!("create {}", path.display()));
        }
        let writable = shown([launch.state.clone(), configured(&launch.sandbox.write)].concat());
        mounts.extend(writable.map(|mount| match mount.kind {
            Kind::Read(source) => Mount { kind: Kind::Write(source), ..mount },
            _ => mount,
        }));
        let is_main = self.folder.starts_with(&repository.root)
            && !self.folder.starts_with(self.project.store.folder())
            && self.worktree.is_none();
        if !is_main {
            mounts.push(Mount::write(self.folder));
        }
        mounts.extend(private_git.map(git_mounts).unwrap_or_default());
        if let (Access::Role, Some(role), Some(worktree)) = (launch.access, &launch.role, self.worktree) {
            let task = launch.task.as_ref().map(|id| self.snapshot.task(id)).transpose()?;
            let target = history::target_of(self.project, self.snapshot)?.tip;
            let closed = read_only::closed_paths(self.snapshot, role, task, worktree, target.as_ref())?;
            mounts.extend(closed.iter().map(Mount::read));
        }
        mounts.sort_by_key(|mount| mount.at.components().count());
        mounts.dedup();
        Ok(without_needless(mounts))
    }

    /// Returns the paths of what is on `PATH` and of what the command names, wherever they are installed.
    fn programs(&self) -> Vec<PathBuf> {
        let folders: Vec<PathBuf> =
            std::env::split_paths(&self.search_path()).filter(|at| at.is_absolute()).collect();
        let prefixes = folders.iter().filter(|folder| folder.ends_with("bin")).filter_map(|bin| bin.parent());
        let libraries =
            prefixes.flat_map(|prefix| ["lib", "libexec", "pyvenv.cfg"].map(|name| prefix.join(name)));
        let toolchains = homes().into_iter().flat_map(|home| TOOLCHAINS.map(|name| home.join(name)));
        // `sh -c` has its program as the first word of a later argument.
        let words = self
            .launch
            .argv
            .iter()
            .flat_map(|word| [word.as_str()].into_iter().chain(word.split(' ').next()));
        let is_program = |path: &PathBuf| {
            let is_script =
                path.extension().is_some_and(|end| ["sh", "py", "js", "mjs"].iter().any(|one| end == *one));
            path.metadata()
                .is_ok_and(|found| found.is_file() && (is_script || found.permissions().mode() & 0o111 != 0))
        };
        let named = words.filter_map(|word| folders.iter().map(|folder| folder.join(word)).find(is_program));
        let packages = named.flat_map(|path| {
            // A program that has just vanished has no package to show.
            let real = path.canonicalize().unwrap_or_default();
            real.ancestors()
                .filter(|above| above.ends_with("node_modules"))
                .last()
                .map(Path::to_owned)
                .into_iter()
                .chain([path])
        });
        let system = SYSTEM_FILES.iter().map(PathBuf::from);
        folders.iter().cloned().chain(libraries).chain(toolchains).chain(packages).chain(system).collect()
    }
}

/// Makes a write that could not be published fail at once, where a mount can do that.
fn git_mounts(private_git: &PrivateGitDir) -> Vec<Mount> {
    let git_dir = private_git.folder.git_dir();
    let link = Mount {
        at: private_git.worktree.path.join(".git"),
        kind: Kind::Read(private_git.folder.link_file()),
    };
    let mut mounts = vec![link, Mount::write(&git_dir), Mount::write(git_dir.join("objects"))];
    let fixed =
        ["config", "hooks", "packed-refs", "objects/info", "refs/heads"].map(|name| git_dir.join(name));
    let real = ["objects", "hooks"].map(|name| private_git.repository.common_dir.join(name));
    mounts.extend(fixed.iter().chain(&real).filter(|path| path.exists()).map(Mount::read));
    let own = private_git.branch().map(|branch| git_dir.join("refs/heads").join(branch));
    mounts.extend(own.as_deref().and_then(Path::parent).map(Mount::write));
    mounts
}

/// Leaves out a mount on a link that an earlier mount shows as it is: no engine can mount there.
fn without_needless(sorted: Vec<Mount>) -> Vec<Mount> {
    let mut kept: Vec<Mount> = Vec::new();
    for mount in sorted {
        let around =
            kept.iter().rev().find(|earlier| mount.at.starts_with(&earlier.at) && mount.at != earlier.at);
        let is_shown = around.is_some_and(|around| matches!(around.kind, Kind::Read(_) | Kind::Write(_)));
        let is_linked = mount.at.canonicalize().is_ok_and(|real| real != mount.at);
        if !(is_shown && is_linked) {
            kept.push(mount);
        }
    }
    kept
}

/// Creates a missing login file or folder. Otherwise it could not be mounted, and what the agent wrote there
/// would end with the run.
fn create_state(path: &Path) -> std::io::Result<()> {
    let make_folder = |folder| fs::DirBuilder::new().recursive(true).mode(0o700).create(folder);
    if path.extension().is_none_or(|end| end != "json") {
        return make_folder(path);
    }
    make_folder(path.parent().unwrap_or(path))?;
    fs::File::options().write(true).create_new(true).mode(0o600).open(path)?.write_all(b"{}\n")
}

/// Shows a path where it really is, and also under the name given if a link on the way is hidden.
fn views_of(path: &Path, hidden: &[PathBuf]) -> Vec<Mount> {
    let Ok(real) = path.canonicalize() else { return Vec::new() };
    let mut mounts = vec![Mount::read(&real)];
    let is_hidden = hidden.iter().any(|place| path.starts_with(place));
    let is_plain = path.components().all(|part| part != std::path::Component::ParentDir);
    if real != path && is_hidden && is_plain {
        mounts.push(Mount { at: path.to_owned(), kind: Kind::Read(real) });
    }
    mounts
}

fn hidden_places() -> Vec<PathBuf> {
    let named = ["TMPDIR", "XDG_RUNTIME_DIR"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
    let places = SHARED_PLACES.iter().map(PathBuf::from).chain(named).chain(homes());
    // A place that does not exist needs no hiding.
    let mut places: Vec<PathBuf> = places.filter_map(|place| place.canonicalize().ok()).collect();
    places.retain(|place| place.parent().is_some());
    places.sort();
    places.dedup();
    places
}

/// Returns `HOME`, and the account's own home where that is another, since ssh goes by the account.
fn homes() -> Vec<PathBuf> {
    let own = nix::unistd::User::from_uid(nix::unistd::getuid())
        .or_log("look up this user's account")
        .flatten()
        .map(|user| user.dir);
    let mut homes: Vec<PathBuf> = std::env::home_dir().into_iter().chain(own).collect();
    homes.retain(|home| home.parent().is_some() && home.is_dir());
    homes.dedup();
    homes
}
