//! Tells what bubblewrap would show a command, without starting it.

use std::path::{Path, PathBuf};

use super::SandboxBuilder;
use super::mounts::{Kind, Mount};
use crate::error::{AboutFile, Result};
use crate::own_program;
use crate::project::{Project, Snapshot};
use crate::runtime::launch::{Launch, Launcher};
use crate::store::live::RunDir;

/// Returns the first of `files` that the launch would not see, or the file that it links to.
pub fn first_hidden(
    project: &Project,
    snapshot: &Snapshot,
    launch: &Launch,
    files: &[PathBuf],
) -> Result<Option<PathBuf>> {
    let program = own_program::path().about(Path::new("helmroom"))?;
    let scratch = tempfile::tempdir().about(&std::env::temp_dir())?;
    let builder = SandboxBuilder {
        project,
        launcher: Launcher::Board(snapshot),
        launch,
        folder: &launch.folder,
        worktree: None,
        program: &program,
        name: "",
        run_dir: &RunDir { folder: scratch.path().to_owned() },
        is_attached: false,
    };
    let mounts = builder.mounts(None, &[], &super::environment::with_inherited(&launch.env), true)?.mounts;
    // A file that does not exist is missing everywhere, which is not the sandbox's doing.
    let real = files.iter().filter_map(|file| Some((file, file.canonicalize().ok()?)));
    let mut hidden = real.filter(|(file, real)| !is_shown(&mounts, file) || !is_shown(&mounts, real));
    Ok(hidden.next().map(|(file, real)| if is_shown(&mounts, file) { real } else { file.clone() }))
}

/// The last mount that holds the path decides. Below all of them lies the host.
fn is_shown(mounts: &[Mount], path: &Path) -> bool {
    let top = mounts.iter().rfind(|mount| path.starts_with(&mount.at));
    top.is_none_or(|mount| !matches!(mount.kind, Kind::Scratch | Kind::Sealed))
}
