//! A branch and a worktree for each task, and scratch worktrees for checking.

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
use crate::git::{Branch, Git, ObjectId, Repository};
use crate::history;
use crate::phrase::phrase;
use crate::project::{Project, Snapshot};
use crate::rules::mention;
use crate::store::live::live_runs;
use crate::store::{Store, StoreFile};

/// Where work goes that would otherwise be lost.
pub const SAVED: &str = "refs/helmroom/saved";
/// In the git directory of a worktree that helmroom made, and so may remove.
const MADE_HERE: &str = "helmroom-made";
const SCRATCH: &str = "scratch-";

#[derive(Clone, Debug)]
pub struct Worktree {
    pub path: PathBuf,
    /// Empty where it is detached.
    pub branch: String,
    /// As the repository records it. The `.git` file in the worktree is the agent's to rewrite.
    pub git_dir: PathBuf,
    repository: Repository,
    /// Arguments for git that keep it from running anything in the worktree.
    precautions: Vec<String>,
    setup: Option<String>,
    /// The paths that roles and open tasks name as theirs.
    claims: Vec<String>,
    /// Keeps `clean` away between one run and the next.
    _hold: Option<Arc<File>>,
}

/// Where helmroom makes worktrees.
pub fn folder(project: &Project, snapshot: &Snapshot) -> PathBuf {
    let root = &project.repository.root;
    let folder = match &snapshot.config.worktrees {
        Some(written) => expand_path(written, root),
        None => root.with_file_name(format!("{}.worktrees", project.name())),
    };
    folder.canonicalize().unwrap_or(folder)
}

/// After the repository or its worktrees were moved, the links between them lead nowhere.
pub fn repair_links(project: &Project, snapshot: &Snapshot) -> Result<()> {
    let _lock = lock(&project.repository)?;
    let known = linked(&project.repository);
    let present =
        fs::read_dir(folder(project, snapshot)).into_iter().flatten().flatten().map(|entry| entry.path());
    let strays =
        present.filter(|path| path.join(".git").is_file() && !known.iter().any(|(root, _)| root == path));
    project.repository.git().args(["worktree", "repair"]).args(strays).output().map(drop)
}

/// The name of the task's branch, with that branch or its remote copy if there is one yet.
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
    // As `Project::work` has it: the first with work that the target lacks.
    let is_merged = |branch: &Branch| {
        target.tip.as_ref().is_some_and(|tip| project.repository.contains(tip, &branch.tip))
    };
    its.sort_by_cached_key(|branch| (branch.is_remote, is_merged(branch)));
    let named = task.branch.clone().filter(|name| *name != target.name);
    let name = its.first().map(|branch| branch.own_name().to_owned()).or(named).unwrap_or(usual);
    Ok((name, its.first().copied().cloned()))
}

impl Worktree {
    /// The task's branch and worktree, which are made from the current target if it has none.
    pub fn of_task(project: &Project, snapshot: &Snapshot, task: &Task) -> Result<Self> {
        let _lock = lock(&project.repository)?;
        let (name, branch) = branch_of(project, snapshot, task)?;
        let start = branch.map(|branch| branch.tip).or(history::target_of(project, snapshot)?.tip);
        Self::on_branch(project, snapshot, &plain(task.id.as_str()), &name, start)
    }

    /// For a role's work outside any task. While it holds none, it follows the target.
    pub fn of_role(project: &Project, snapshot: &Snapshot, role: &RoleName) -> Result<Self> {
        let _lock = lock(&project.repository)?;
        let branch = new_branch("role", role.as_str(), &project.repository.branches()?);
        let (name, target) =
            (format!("role-{}", plain(role.as_str())), history::target_of(project, snapshot)?.tip);
        let worktree = Self::on_branch(project, snapshot, &name, &branch, target.clone())?;
        if let Some(target) = target.filter(|_| !worktree.is_in_use()) {
            let _ = worktree.git().args(["merge", "--quiet", "--ff-only", target.as_str()]).output();
        }
        Ok(worktree)
    }

    /// Detached at `at`, with no files but that commit's: output of an earlier build could let a check pass.
    pub fn scratch(project: &Project, snapshot: &Snapshot, name: &str, at: &ObjectId) -> Result<Self> {
        let _lock = lock(&project.repository)?;
        let path = folder(project, snapshot).join(format!("{SCRATCH}{}", plain(name)));
        let worktree = match Self::at(project, snapshot, &path) {
            Some(worktree) => worktree,
            None => Self::add(project, snapshot, &path, &["--detach"], at.as_str())?,
        };
        worktree.recover()?;
        worktree.git().args(["update-ref", "--no-deref", "HEAD", at.as_str()]).bytes()?;
        worktree.git().args(["reset", "--quiet", "--hard"]).bytes()?;
        worktree.git().args(["clean", "--quiet", "-ffdx"]).bytes()?;
        worktree.forget_setup()?;
        Ok(worktree.held_on(""))
    }

    /// The linked worktree whose root is `path`.
    pub fn at(project: &Project, snapshot: &Snapshot, path: &Path) -> Option<Self> {
        let worktree = Self::find(&project.repository, path)?;
        let open = snapshot.board.tasks.iter().filter(|task| !task.state.is_closed());
        let owned = snapshot.team.roles.iter().flat_map(|role| &role.owns);
        let claims = owned.chain(open.flat_map(|task| &task.files)).cloned().collect();
        Some(Self { setup: snapshot.config.setup.as_ref().map(ToString::to_string), claims, ..worktree })
    }

    /// As [`Self::at`], for git's part alone.
    pub(super) fn find(repository: &Repository, path: &Path) -> Option<Self> {
        let path = path.canonicalize().ok()?;
        let (_, git_dir) = linked(repository).into_iter().find(|(known, _)| *known == path)?;
        let mut worktree = Self {
            precautions: safety::precautions(repository),
            repository: repository.clone(),
            branch: String::new(),
            setup: None,
            claims: Vec::new(),
            _hold: None,
            path,
            git_dir,
        };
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
        Ok(worktree.held_on(branch))
    }

    fn held_on(self, branch: &str) -> Self {
        let hold = File::open(&self.git_dir).ok().filter(|hold| hold.lock_shared().is_ok());
        Self { branch: branch.to_owned(), _hold: hold.map(Arc::new), ..self }
    }

    /// After an agent has left its branch. What it did elsewhere stays in the files.
    fn return_to(&self, branch: &str) -> Result<()> {
        let full = format!("refs/heads/{branch}");
        match self.repository.resolve(&full).zip(self.tip().ok()) {
            Some((own, now)) if self.repository.contains(&now, &own) => {
                self.git().args(["update-ref", &full, now.as_str(), own.as_str()]).bytes()?;
                self.git().args(["symbolic-ref", "HEAD", &full]).bytes().map(drop)
            }
            _ => self.git().args(["switch", "--quiet", "--no-guess", branch]).bytes().map(drop),
        }
    }

    fn add(project: &Project, snapshot: &Snapshot, path: &Path, how: &[&str], at: &str) -> Result<Self> {
        // Forced, since a worktree whose folder was deleted still holds its path and its branch. Git
        // sees that it is the same path only if the folder above it exists.
        path.parent().map_or(Ok(()), fs::create_dir_all).about(path)?;
        let add = ["-c", safety::NO_HOOKS, "worktree", "add", "--quiet", "--force", "--no-checkout"];
        project.repository.git().args(add).args(how).args([path]).args([at]).bytes()?;
        let worktree = Self::at(project, snapshot, path).ok_or(std::io::ErrorKind::NotFound).about(path)?;
        File::create(worktree.git_dir.join(MADE_HERE)).about(path).map(|_| worktree)
    }

    /// Finishes what a crash or a stop cut short.
    fn recover(&self) -> Result<()> {
        if self.is_in_use() {
            return Ok(());
        }
        self.remove_abandoned_locks();
        PrivateGitDir::collect_leftovers(&self.repository);
        if !self.git_dir.join("index").exists() {
            let is_empty = fs::read_dir(&self.path).about(&self.path)?.count() <= 1;
            self.git().args(["reset", "--quiet", if is_empty { "--hard" } else { "--mixed" }]).bytes()?;
        }
        Ok(())
    }

    pub(super) fn remove_abandoned_locks(&self) {
        let own_ref = self.repository.common_dir.join(format!("refs/heads/{}.lock", self.branch));
        let locks = [self.git_dir.join("index.lock"), self.git_dir.join("HEAD.lock"), own_ref];
        locks
            .iter()
            .filter(|lock| lock.exists() && !self.is_in_use())
            .for_each(|lock| safety::remove_if_abandoned(lock));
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

    /// Runs no hook, and no program from the worktree. `status`, `add` and `commit` enter nested
    /// repositories all the same, so use [`Self::changed_files`] and [`Self::commit_all`] for those.
    pub fn git(&self) -> Git {
        self.plain_git().args(&self.precautions)
    }

    /// With the configuration as it is, for reading that.
    pub(super) fn plain_git(&self) -> Git {
        let places = [("-C", &self.path), ("--git-dir", &self.git_dir), ("--work-tree", &self.path)];
        places.into_iter().fold(self.repository.git(), |git, (option, path)| git.args([option]).args([path]))
    }
}

/// Each linked worktree's root, with its git directory.
fn linked(repository: &Repository) -> Vec<(PathBuf, PathBuf)> {
    let entries = fs::read_dir(repository.common_dir.join("worktrees")).into_iter().flatten().flatten();
    let root_of = |git_dir: PathBuf| {
        let link = git_dir.join(fs::read_to_string(git_dir.join("gitdir")).ok()?.trim_end_matches('\n'));
        Some((link.parent()?.canonicalize().ok()?, git_dir))
    };
    entries.filter_map(|entry| root_of(entry.path())).collect()
}

/// Git does not guard the list of worktrees against two writers.
fn lock(repository: &Repository) -> Result<File> {
    let store = Store::of(repository);
    let path = store.file(StoreFile::WorktreesLock);
    let file = fs::create_dir_all(store.folder()).and_then(|()| File::create(&path)).about(&path)?;
    file.lock().about(&path).map(|()| file)
}

fn new_branch(kind: &str, name: &str, branches: &[Branch]) -> String {
    // A branch called `task` leaves no room for a folder of that name.
    let joint = if branches.iter().any(|branch| branch.name == kind) { '-' } else { '/' };
    format!("{kind}{joint}{}", plain(name))
}

/// A name that can be part of a branch's and a folder's, and that no other name becomes.
fn plain(name: &str) -> String {
    let mut plain = String::new();
    for (at, letter) in name.char_indices() {
        let is_bad_dot =
            letter == '.' && (at == 0 || matches!(&name[at + 1..], "" | "lock") || plain.ends_with('.'));
        if is_bad_dot || letter.is_ascii_control() || " ~^:?*[\\/%{".contains(letter) {
            plain.push_str(&format!("%{:02X}", letter as u32));
        } else {
            plain.push(letter);
        }
    }
    plain
}

#[cfg(test)]
mod tests;
