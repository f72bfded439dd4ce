//! Makes a branch and a worktree for each task, and scratch worktrees for checking.

mod changes;
mod clean;
mod private_git;
mod safety;
mod setup;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use self::clean::{CleanOutcome, Cleaned, clean};
pub use self::private_git::PrivateGitDir;
use crate::board::{RoleName, Task};
use crate::config::expand_path;
use crate::error::{AboutFile, Error, Result};
use crate::files;
use crate::git::{Branch, Git, ObjectId, Repository};
use crate::history;
use crate::logging::LogFailure;
use crate::phrase::phrase;
use crate::project::{Project, Snapshot};
use crate::rules::mention;
use crate::store::live::live_runs;
use crate::store::{Store, StoreFile};

/// Work that would otherwise be lost is saved under this prefix.
pub const SAVED: &str = "refs/helmroom/saved";
/// This file, in a worktree's git directory, says that helmroom made the worktree and so may remove it.
const MADE_BY_HELMROOM: &str = "helmroom-made";
const SCRATCH: &str = "scratch-";

#[derive(Clone, Debug)]
pub struct Worktree {
    pub path: PathBuf,
    /// The branch is empty if the worktree is detached.
    pub branch: String,
    /// This path is the repository's record, since the agent can rewrite the `.git` file in the worktree.
    pub git_dir: PathBuf,
    repository: Repository,
    /// These arguments keep git from running anything in the worktree.
    safety_arguments: Vec<String>,
    setup: Option<String>,
    /// Lists the paths that roles and open tasks name as theirs.
    owned_paths: Vec<String>,
    /// This lock keeps `clean` away between one run and the next.
    _shared_lock: Option<Arc<File>>,
}

/// Returns the folder in which helmroom makes worktrees.
pub fn folder(project: &Project, snapshot: &Snapshot) -> PathBuf {
    let root = &project.repository.root;
    let folder = match &snapshot.config.worktrees {
        Some(written) => expand_path(written, root),
        None => root.with_file_name(format!("{}.worktrees", project.name())),
    };
    folder.canonicalize().unwrap_or(folder)
}

/// Repairs the links between the repository and its worktrees, which break when either is moved.
pub fn repair_links(project: &Project, snapshot: &Snapshot) -> Result<()> {
    let _lock = lock(&project.repository)?;
    let known = linked(&project.repository);
    let mut moved = files::entries(&folder(project, snapshot));
    moved.retain(|path| path.join(".git").is_file() && !known.iter().any(|(root, _)| root == path));
    let repaired = project.repository.git().args(["worktree", "repair"]).args(moved).output()?;
    // A worktree that cannot be repaired fails only the runs that need it.
    if !repaired.status.success() {
        tracing::warn!("could not repair every worktree: {}", String::from_utf8_lossy(&repaired.stderr));
    }
    Ok(())
}

/// Returns the name of the task's branch, and that branch or its remote copy if there is one yet.
pub fn branch_of(project: &Project, snapshot: &Snapshot, task: &Task) -> Result<(String, Option<Branch>)> {
    let (target, branches) = (history::target_of(project, snapshot)?, project.repository.branches()?);
    let usual = new_branch("task", task.id.as_str(), &branches);
    let is_its = |branch: &&Branch| match &task.branch {
        Some(name) => branch.name == *name || branch.own_name() == name,
        None => {
            branch.own_name() == usual
                || mention::names_among(branch.own_name(), &task.id, &snapshot.board.tasks)
        }
    };
    let mut its: Vec<&Branch> =
        branches.iter().filter(is_its).filter(|branch| branch.own_name() != target.name).collect();
    // The first branch with work that the target lacks is chosen, as in `history::work_of`.
    let is_merged = |branch: &Branch| {
        target.tip.as_ref().is_some_and(|tip| project.repository.contains(tip, &branch.tip))
    };
    its.sort_by_cached_key(|branch| (branch.is_remote, is_merged(branch)));
    let named = task.branch.clone().filter(|name| *name != target.name);
    let name = its.first().map(|branch| branch.own_name().to_owned()).or(named).unwrap_or(usual);
    Ok((name, its.first().copied().cloned()))
}

impl Worktree {
    /// Returns the task's worktree. A missing branch or worktree is made from the current target.
    pub fn of_task(project: &Project, snapshot: &Snapshot, task: &Task) -> Result<Self> {
        let _lock = lock(&project.repository)?;
        let (name, branch) = branch_of(project, snapshot, task)?;
        let start = branch.map(|branch| branch.tip).or(history::target_of(project, snapshot)?.tip);
        Self::on_branch(project, snapshot, &escaped(task.id.as_str()), &name, start)
    }

    /// Returns the worktree for a role's work outside any task. It follows the target while it has no commits
    /// of its own.
    pub fn of_role(project: &Project, snapshot: &Snapshot, role: &RoleName) -> Result<Self> {
        let _lock = lock(&project.repository)?;
        let branch = new_branch("role", role.as_str(), &project.repository.branches()?);
        let (name, target) =
            (format!("role-{}", escaped(role.as_str())), history::target_of(project, snapshot)?.tip);
        let worktree = Self::on_branch(project, snapshot, &name, &branch, target.clone())?;
        if let Some(target) = target.filter(|_| !worktree.is_in_use()) {
            // Git declines if the role has commits or changes of its own, and the worktree then stays as it is.
            worktree.git().args(["merge", "--quiet", "--ff-only", target.as_str()]).output()?;
        }
        Ok(worktree)
    }

    /// Returns a worktree detached at `at`, with only that commit's files, since the output of an earlier
    /// build could let a check pass.
    pub fn scratch(project: &Project, snapshot: &Snapshot, name: &str, at: &ObjectId) -> Result<Self> {
        let _lock = lock(&project.repository)?;
        let path = folder(project, snapshot).join(format!("{SCRATCH}{}", escaped(name)));
        let worktree = match Self::at(project, snapshot, &path) {
            Some(worktree) => worktree,
            None => Self::add(project, snapshot, &path, &["--detach"], at.as_str())?,
        };
        worktree.recover()?;
        worktree.git().args(["update-ref", "--no-deref", "HEAD", at.as_str()]).bytes()?;
        worktree.git().args(["reset", "--quiet", "--hard"]).bytes()?;
        worktree.git().args(["clean", "--quiet", "-ffdx"]).bytes()?;
        worktree.forget_setup()?;
        Ok(worktree.locked_on(""))
    }

    /// Returns the linked worktree whose root is `path`.
    pub fn at(project: &Project, snapshot: &Snapshot, path: &Path) -> Option<Self> {
        let worktree = Self::find(&project.repository, path)?;
        let open = snapshot.board.tasks.iter().filter(|task| !task.state.is_closed());
        let owned = snapshot.team.roles.iter().flat_map(|role| &role.owns);
        let owned_paths = owned.chain(open.flat_map(|task| &task.files)).cloned().collect();
        Some(Self { setup: snapshot.config.setup.as_ref().map(ToString::to_string), owned_paths, ..worktree })
    }

    /// Finds a worktree as [`Self::at`] does, but knows nothing of `setup` or of owned paths.
    pub(super) fn find(repository: &Repository, path: &Path) -> Option<Self> {
        let path = path.canonicalize().ok()?;
        let (_, git_dir) = linked(repository).into_iter().find(|(known, _)| *known == path)?;
        let mut worktree = Self {
            safety_arguments: safety::safety_arguments(repository),
            repository: repository.clone(),
            branch: String::new(),
            setup: None,
            owned_paths: Vec::new(),
            _shared_lock: None,
            path,
            git_dir,
        };
        // Git gives no answer for a detached worktree.
        let head = worktree.git().args(["symbolic-ref", "--quiet", "HEAD"]).answer().unwrap_or_default();
        head.strip_prefix("refs/heads/").unwrap_or_default().clone_into(&mut worktree.branch);
        Some(worktree)
    }

    fn on_branch(
        project: &Project,
        snapshot: &Snapshot,
        name: &str,
        branch: &str,
        start: Option<ObjectId>,
    ) -> Result<Self> {
        let repository = &project.repository;
        let existing =
            repository.branches()?.into_iter().find(|known| known.name == branch && !known.is_remote);
        let checked_out = existing.as_ref().and_then(|known| known.worktree.clone());
        if checked_out.as_ref() == Some(&repository.root) {
            return Err(Error::refused(phrase!(
                "the branch {branch} is checked out in the main checkout",
                "分支 {branch} 已在主检出目录中检出"
            ))
            .hint(phrase!("Switch the main checkout to another branch.", "请把主检出目录切换到其他分支。")));
        }
        let usual = folder(project, snapshot).join(name);
        let found = checked_out.iter().chain([&usual]).find_map(|path| Self::at(project, snapshot, path));
        let start = start.ok_or_else(|| {
            Error::failed(phrase!("there is no commit to start from", "还没有可作为起点的提交"))
                .hint(phrase!("Commit the project first.", "请先提交项目。"))
        })?;
        if existing.is_none() {
            repository.git().args(["branch", "--no-track", "--", branch, start.as_str()]).bytes()?;
        }
        let worktree = found.map_or_else(|| Self::add(project, snapshot, &usual, &[], branch), Ok)?;
        worktree.recover()?;
        let is_rebasing =
            ["rebase-merge", "rebase-apply"].iter().any(|name| worktree.git_dir.join(name).exists());
        if worktree.branch != branch && !is_rebasing {
            worktree.return_to(branch)?;
        }
        Ok(worktree.locked_on(branch))
    }

    fn locked_on(self, branch: &str) -> Self {
        let lock = File::open(&self.git_dir).and_then(|lock| lock.lock_shared().map(|()| lock));
        let lock = lock.or_log("lock a worktree against `clean`");
        Self { branch: branch.to_owned(), _shared_lock: lock.map(Arc::new), ..self }
    }

    /// Returns to a branch that the agent has left. What the agent did elsewhere stays in the files.
    fn return_to(&self, branch: &str) -> Result<()> {
        let full = format!("refs/heads/{branch}");
        // A new orphan branch has no tip.
        match self.repository.resolve(&full).zip(self.tip().ok()) {
            Some((own, now)) if self.repository.contains(&now, &own) => {
                self.git().args(["update-ref", &full, now.as_str(), own.as_str()]).bytes()?;
                self.git().args(["symbolic-ref", "HEAD", &full]).bytes().map(drop)
            }
            _ => self.git().args(["switch", "--quiet", "--no-guess", branch]).bytes().map(drop),
        }
    }

    fn add(project: &Project, snapshot: &Snapshot, path: &Path, how: &[&str], at: &str) -> Result<Self> {
        // The add is forced, since a worktree whose folder was deleted still holds its path and its branch.
        // Git sees that it is the same path only if the folder above it exists.
        path.parent().map_or(Ok(()), fs::create_dir_all).about(path)?;
        let add = ["-c", safety::NO_HOOKS, "worktree", "add", "--quiet", "--force", "--no-checkout"];
        project.repository.git().args(add).args(how).args([path]).args([at]).bytes()?;
        let worktree = Self::at(project, snapshot, path).ok_or(std::io::ErrorKind::NotFound).about(path)?;
        File::create(worktree.git_dir.join(MADE_BY_HELMROOM)).about(path).map(|_| worktree)
    }

    /// Finishes what a crash or a stop cut short.
    fn recover(&self) -> Result<()> {
        if self.is_in_use() {
            return Ok(());
        }
        self.remove_abandoned_locks();
        PrivateGitDir::publish_leftovers(&self.repository);
        if !self.git_dir.join("index").exists() {
            let is_empty = fs::read_dir(&self.path).about(&self.path)?.count() <= 1;
            self.git().args(["reset", "--quiet", if is_empty { "--hard" } else { "--mixed" }]).bytes()?;
        }
        Ok(())
    }

    pub(super) fn remove_abandoned_locks(&self) {
        let own_ref = self.repository.common_dir.join(format!("refs/heads/{}.lock", self.branch));
        let locks = [self.git_dir.join("index.lock"), self.git_dir.join("HEAD.lock"), own_ref];
        for lock in locks.iter().filter(|lock| lock.exists() && !self.is_in_use()) {
            safety::remove_if_abandoned(lock);
        }
    }

    pub fn is_for(&self, snapshot: &Snapshot, task: &Task) -> bool {
        task.branch.as_ref().map_or_else(
            || mention::names_among(&self.branch, &task.id, &snapshot.board.tasks),
            |own| *own == self.branch,
        )
    }

    pub fn is_merging(&self) -> bool {
        self.git_dir.join("MERGE_HEAD").exists()
    }

    pub fn is_in_use(&self) -> bool {
        live_runs(&self.repository).iter().any(|run| run.folder.starts_with(&self.path))
    }

    pub fn tip(&self) -> Result<ObjectId> {
        self.git().args(["rev-parse", "--verify", "HEAD"]).text().map(ObjectId::from)
    }

    /// Returns a git that runs no hook and no program from the worktree. `status`, `add` and `commit` enter
    /// nested repositories all the same, so use [`Self::changed_files`] and [`Self::commit_all`] for those.
    pub fn git(&self) -> Git {
        self.unguarded_git().args(&self.safety_arguments)
    }

    /// Returns a git with the configuration unchanged, for reading that configuration.
    pub(super) fn unguarded_git(&self) -> Git {
        let places = [("-C", &self.path), ("--git-dir", &self.git_dir), ("--work-tree", &self.path)];
        places.into_iter().fold(self.repository.git(), |git, (option, path)| git.args([option]).args([path]))
    }
}

/// Returns each linked worktree's root and git directory. A worktree whose folder is gone is left out.
fn linked(repository: &Repository) -> Vec<(PathBuf, PathBuf)> {
    let root_of = |git_dir: PathBuf| {
        let link = git_dir.join(files::text_if_present(&git_dir.join("gitdir"))?.trim_end_matches('\n'));
        Some((link.parent()?.canonicalize().ok()?, git_dir))
    };
    files::entries(&repository.common_dir.join("worktrees")).into_iter().filter_map(root_of).collect()
}

/// Locks the list of worktrees, which git does not guard against two writers.
fn lock(repository: &Repository) -> Result<File> {
    let store = Store::of(repository);
    let path = store.file(StoreFile::WorktreesLock);
    let file = fs::create_dir_all(store.folder()).and_then(|()| File::create(&path)).about(&path)?;
    file.lock().about(&path).map(|()| file)
}

fn new_branch(kind: &str, name: &str, branches: &[Branch]) -> String {
    // A branch called `task` leaves no room for a folder of that name.
    let separator = if branches.iter().any(|branch| branch.name == kind) { '-' } else { '/' };
    format!("{kind}{separator}{}", escaped(name))
}

/// Escapes a name for use in a branch's and a folder's name. No two names give the same result.
fn escaped(name: &str) -> String {
    let mut escaped = String::new();
    for (at, letter) in name.char_indices() {
        let is_bad_dot =
            letter == '.' && (at == 0 || matches!(&name[at + 1..], "" | "lock") || escaped.ends_with('.'));
        if is_bad_dot || letter.is_ascii_control() || " ~^:?*[\\/%{".contains(letter) {
            escaped.push_str(&format!("%{:02X}", letter as u32));
        } else {
            escaped.push(letter);
        }
    }
    escaped
}

#[cfg(test)]
mod tests;
