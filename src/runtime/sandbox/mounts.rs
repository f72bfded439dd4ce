//! Lists the files that a sandbox shows, whichever engine makes it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::caches::{self, Cache};
use super::copies::{Copier, Copies};
use super::places::Places;
use super::{SHARED_MOUNT, SandboxBuilder, mirrors, read_only, toolchains};
use crate::config::expand_path;
use crate::error::Result;
use crate::logging::LogFailure;
use crate::runtime::launch::{Access, Launcher};
use crate::runtime::worktree::{PrivateGitDir, lfs};
use crate::store::clones::{keys_folder, keys_folder_path};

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

    pub fn writable(self) -> Self {
        match self.kind {
            Kind::Read(source) => Self { kind: Kind::Write(source), ..self },
            _ => self,
        }
    }
}

/// A sandbox hides these places, since other programs' sockets are there and work even when read-only.
const SHARED_PLACES: [&str; 4] = ["/tmp", "/var/tmp", "/run", "/var/run"];

impl SandboxBuilder<'_> {
    /// Makes the run's copies, and returns all mounts, each after those that it lies in. With
    /// `has_host`, they go over a read-only view of the host.
    pub(super) fn mounts(
        &self,
        private_git: Option<&PrivateGitDir>,
        caches: &[Cache],
        environment: &BTreeMap<String, String>,
        has_host: bool,
    ) -> Result<Copies> {
        let (repository, launch) = (&self.project.repository, self.launch);
        let hidden =
            if has_host { hidden_places() } else { homes().into_iter().chain(["/tmp".into()]).collect() };
        let mut mounts: Vec<Mount> =
            hidden.iter().map(|at| Mount { at: at.clone(), kind: Kind::Scratch }).collect();
        // A container sees nothing of the host unless it is mounted.
        let unseen = if has_host { hidden.clone() } else { vec![PathBuf::from("/")] };
        let is_unseen = |path: &Path| {
            unseen.iter().any(|place| path.starts_with(place))
                && !hidden.iter().any(|place| place == path)
                && !path.starts_with(self.folder)
                && !path.starts_with(&repository.root)
        };
        let shown = |paths: Vec<PathBuf>| paths.into_iter().flat_map(|path| views_of(&path, &unseen));
        let configured = |paths: &[String]| -> Vec<PathBuf> {
            paths.iter().map(|path| expand_path(path, &repository.root)).collect()
        };
        let (readable, writable) = (configured(&launch.sandbox.read), configured(&launch.sandbox.write));
        let places = Places { own: self.folder, main: &repository.root };
        let copier = Copier::new(self.run_dir.copies_folder(), &unseen, places);
        let mut needed = toolchains::certificates(environment);
        for file in std::env::home_dir().iter().flat_map(|home| mirrors::filtered_files(home, environment)) {
            needed.extend(file.named_paths);
            if is_unseen(&file.path)
                && !readable.iter().chain(&writable).any(|path| file.path.starts_with(path))
            {
                mounts.push(copier.replace_file(&file.path, file.text.as_bytes())?);
            }
        }
        if has_host {
            needed.extend(toolchains::programs(&launch.argv, &self.search_path(), environment, &homes()));
        }
        needed.sort();
        needed.dedup();
        needed.retain(|path| path.exists());
        mounts.extend(outermost(shown(needed).filter(|mount| is_unseen(&mount.at)).collect(), &hidden));
        mounts.extend([&repository.root, self.program].map(Mount::read));
        // The git directory holds the ledger, the supervisor's socket, other runs, and remotes with
        // passwords.
        mounts.push(Mount { at: repository.common_dir.clone(), kind: Kind::Sealed });
        mounts.push(Mount { at: SHARED_MOUNT.into(), kind: Kind::Read(self.run_dir.shared_folder()) });
        mounts.extend(shown(readable));
        let mut copies = copier.show(&launch.state, &writable)?;
        mounts.append(&mut copies.mounts);
        mounts.extend(shown(writable).map(Mount::writable));
        mounts.extend(caches::mounts(caches, &mounts, has_host)?);
        let is_main = self.folder.starts_with(&repository.root)
            && !self.folder.starts_with(self.project.store.folder())
            && self.worktree.is_none();
        if !is_main {
            mounts.push(Mount::write(self.folder));
        }
        mounts.extend(
            private_git.map(|private_git| git_mounts(private_git, launch.access)).unwrap_or_default(),
        );
        if let (Access::Role, Some(role), Some(worktree)) = (launch.access, &launch.role, self.worktree) {
            let closed = match self.launcher {
                Launcher::Board(snapshot) => {
                    read_only::closed_to(self.project, snapshot, role, launch.task.as_ref(), worktree)?
                }
                Launcher::Far(far) => read_only::in_mirror(worktree, &far.closed),
            };
            mounts.extend(closed.iter().map(Mount::read));
        }
        mounts.extend(covers_for_keys(&mounts)?);
        mounts.sort_by_key(|mount| mount.at.components().count());
        mounts.dedup();
        Ok(Copies { mounts: without_needless(mounts), ..copies })
    }
}

/// Hides the clones' secret keys wherever a mount shows a folder that holds them, as `read: [~]` does.
fn covers_for_keys(mounts: &[Mount]) -> Result<Vec<Mount>> {
    let Some(keys) = keys_folder_path() else { return Ok(Vec::new()) };
    let cover = |mount: &Mount| {
        let (Kind::Read(source) | Kind::Write(source)) = &mount.kind else { return None };
        Some(Mount { at: mount.at.join(keys.strip_prefix(source).ok()?), kind: Kind::Sealed })
    };
    let covers: Vec<Mount> = mounts.iter().filter_map(cover).collect();
    // A key may be made while the run lasts, and only a folder that exists can be covered.
    if !covers.is_empty() {
        keys_folder()?;
    }
    Ok(covers)
}

/// Leaves out each mount that another of these shows already.
fn outermost(mut mounts: Vec<Mount>, hidden: &[PathBuf]) -> Vec<Mount> {
    mounts.sort_by(|one, other| one.at.cmp(&other.at));
    mounts.dedup_by(|later, earlier| {
        later.at.starts_with(&earlier.at) && !hidden.iter().any(|place| place.starts_with(&earlier.at))
    });
    mounts
}

/// Makes a write that could not be published fail at once, where a mount can do that.
fn git_mounts(private_git: &PrivateGitDir, access: Access) -> Vec<Mount> {
    let git_dir = private_git.folder.git_dir();
    let link = Mount {
        at: private_git.worktree.path.join(".git"),
        kind: Kind::Read(private_git.folder.link_file()),
    };
    let mut mounts = vec![link, Mount::write(&git_dir), Mount::write(git_dir.join("objects"))];
    // Tools such as husky give up in `setup` unless they can change a setting, which ends with the run.
    let config = (access != Access::Check).then_some("config");
    let fixed = config.into_iter().chain(["hooks", "packed-refs", "objects/info", "refs/heads"]);
    let fixed: Vec<PathBuf> = fixed.map(|name| git_dir.join(name)).collect();
    let real = ["objects", "hooks"].map(|name| private_git.repository.common_dir.join(name));
    mounts.extend(fixed.iter().chain(&real).filter(|path| path.exists()).map(Mount::read));
    // Git LFS looks for its files beside the objects that a git directory borrows.
    let large_files = Some(lfs::objects_of(&private_git.repository)).filter(|folder| folder.exists());
    let beside = private_git.repository.common_dir.join(lfs::OBJECTS);
    mounts.extend(large_files.map(|folder| Mount { at: beside, kind: Kind::Read(folder) }));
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
        let is_linked = around.is_some_and(|around| {
            let (Kind::Read(source) | Kind::Write(source)) = &around.kind else { return false };
            let mut steps = mount.at.strip_prefix(&around.at).into_iter().flat_map(Path::ancestors);
            steps.any(|step| step.file_name().is_some() && source.join(step).is_symlink())
        });
        if !is_linked {
            kept.push(mount);
        }
    }
    kept
}

/// Shows a path where it really is, and also under the name given if a link on the way is hidden.
pub fn views_of(path: &Path, hidden: &[PathBuf]) -> Vec<Mount> {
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
pub fn homes() -> Vec<PathBuf> {
    let own = nix::unistd::User::from_uid(nix::unistd::getuid())
        .or_log("look up this user's account")
        .flatten()
        .map(|user| user.dir);
    let mut homes: Vec<PathBuf> = std::env::home_dir().into_iter().chain(own).collect();
    homes.retain(|home| home.parent().is_some() && home.is_dir());
    homes.dedup();
    homes
}
