//! The far side's folder for one clone. It holds a repository without files, and the mirrors of worktrees.

use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::returning::has_outstanding_work;
use crate::error::{AboutFile, Error, Result};
use crate::files::{self, unless_missing};
use crate::git::{Git, ObjectId, Repository};
use crate::logging::LogFailure;
use crate::phrase::phrase;
use crate::project::Project;
use crate::runtime::link::messages::Opening;
use crate::runtime::worktree::Worktree;
use crate::store::lock_folder;

const COMMITS_NAMED: usize = 500;

pub struct CloneFolder {
    pub project: Project,
    worktrees: PathBuf,
    /// Other links wait while the first one fills the repository, so that its history is sent only once.
    first_filling: Option<File>,
}

fn all_clones(keeps_files: bool) -> Result<PathBuf> {
    if !keeps_files {
        return Ok(std::env::current_dir().about(Path::new("."))?.join("helmroom-links"));
    }
    let data = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let data = data.or_else(|| Some(std::env::home_dir()?.join(".local/share")));
    let data = data.ok_or_else(|| Error::failed(phrase!("there is no home folder", "没有主目录")))?;
    Ok(data.join("helmroom/links"))
}

/// Returns the folder that links use on this machine, once a file has been written there.
pub fn try_folder(keeps_files: bool) -> Result<PathBuf> {
    let folder = all_clones(keeps_files)?;
    let written = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
    written.and_then(|()| tempfile::tempfile_in(&folder)?.write_all(b"helmroom")).about(&folder)?;
    Ok(folder)
}

impl CloneFolder {
    pub fn open(opening: &Opening) -> Result<Self> {
        let folder = all_clones(opening.keeps_files)?.join(&opening.clone);
        let root = folder.join("repository");
        DirBuilder::new().recursive(true).mode(0o700).create(&root).about(&root)?;
        let lock = lock_folder(&folder)?;
        let format = format!("--object-format={}", if opening.is_sha256 { "sha256" } else { "sha1" });
        // Git leaves a repository that is there as it is, and completes one that a kill cut short.
        let init = ["init", "--quiet", "--initial-branch=helmroom-link", "--template=", &format];
        Git::new(&root).variable("GIT_DEFAULT_REF_FORMAT", "files").args(init).bytes()?;
        for (key, value) in &opening.git_settings {
            Git::new(&root).args(["config", "--", key, value]).bytes()?;
        }
        let worktrees = folder.canonicalize().about(&folder)?.join("worktrees");
        let mut opened = Self { project: Project::open(&root, None)?, worktrees, first_filling: None };
        opened.first_filling = opened.commits()?.is_empty().then_some(lock);
        Ok(opened)
    }

    pub fn repository(&self) -> &Repository {
        &self.project.repository
    }

    pub fn path_of(&self, worktree: &str) -> PathBuf {
        self.worktrees.join(worktree)
    }

    /// Returns the tips of the newest branches.
    pub fn commits(&self) -> Result<Vec<ObjectId>> {
        let count = format!("--count={COMMITS_NAMED}");
        let listing =
            ["for-each-ref", "--sort=-committerdate", "--format=%(objectname)", &count, "refs/heads"];
        Ok(self.repository().git().args(listing).text()?.lines().map(ObjectId::from).collect())
    }

    pub fn set_shallow(&self, commits: Option<&str>) -> Result<()> {
        let Some(commits) = commits else { return Ok(()) };
        let file = self.repository().common_dir.join("shallow");
        // The history that a deepened clone has gained is not sent, so no earlier limit is lifted.
        let known = unless_missing(fs::read_to_string(&file)).about(&file)?.unwrap_or_default();
        let all: std::collections::BTreeSet<&str> = known.lines().chain(commits.lines()).collect();
        let text: String = all.into_iter().flat_map(|commit| [commit, "\n"]).collect();
        crate::temporary::replace(&file, text.as_bytes()).about(&file)
    }

    /// Agents compare their work with the target, and it tells later links what need not be sent.
    pub fn set_target(&mut self, target: Option<&(String, ObjectId)>) -> Result<()> {
        if let Some((name, tip)) = target {
            let update = ["-c", "core.filesRefLockTimeout=5000", "update-ref", &format!("refs/heads/{name}")];
            self.repository().git().args(update).args([tip.as_str()]).bytes()?;
        }
        self.first_filling = None;
        Ok(())
    }

    /// Removes the mirrors whose originals are gone, unless they hold work that never got back.
    pub fn remove_mirrors_besides(&self, kept: &[String]) {
        for path in files::entries(&self.worktrees) {
            let is_kept = kept.iter().any(|name| path.ends_with(name));
            if !is_kept
                && let Some(mirror) = Worktree::find(self.repository(), &path)
                && !has_outstanding_work(&mirror)
            {
                mirror.remove_mirror().or_log("remove a mirror");
            }
        }
    }
}
