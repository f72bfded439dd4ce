//! Makes a branch and a worktree for each task, and scratch worktrees for checking.

pub mod caches;
mod changes;
mod checkout;
mod clean;
mod include;
mod leftovers;
pub mod lfs;
mod location;
mod merged;
mod mirror;
mod moving;
mod occupancy;
mod own_files;
mod private_git;
mod renumbered;
pub mod room;
mod safety;
mod setup;
mod start_over;
mod state;
mod submodules;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use self::changes::Uncommitted;
pub use self::clean::{CleanOutcome, Cleaned, clean};
pub use self::leftovers::clear_leftovers;
pub use self::location::folder;
pub use self::merged::{KEPT_NOTICE, remove_merged};
pub use self::mirror::Original;
pub use self::moving::follow_branch;
use self::occupancy::Occupancy;
pub use self::occupancy::{HeldTask, Waiting};
pub use self::own_files::OwnWriting;
pub use self::private_git::{PrivateGitDir, unpack_untrusted};
pub use self::renumbered::move_renumbered;
pub use self::start_over::unused_saved_ref;
pub use self::state::WorkState;
use crate::board::{RoleName, Task, TaskId};
use crate::error::{AboutFile, Error, Result};
use crate::files;
use crate::git::{self, Branch, Git, Head, ObjectId, Repository};
use crate::history;
pub use crate::history::SAVED_REFS as SAVED;
use crate::phrase::phrase;
use crate::platform;
use crate::project::{Project, Snapshot};
use crate::rules::mention;
use crate::store::{Store, StoreFile};

/// This file, in a worktree's git directory, says that helmroom made the worktree and so may remove it.
const MADE_BY_HELMROOM: &str = "helmroom-made";
/// Git locks a new worktree with this reason first of all, so one that a kill left half added can be known.
const BEING_ADDED: &str = "helmroom is adding this worktree";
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
    safety_arguments: OnceLock<Vec<String>>,
    setup: Option<String>,
    /// Lists the paths that roles and open tasks name as theirs.
    owned_paths: Vec<String>,
    /// Set if the worktree was added for this use, so that nobody can have left anything in it.
    pub is_new: bool,
    /// Nobody else works in the worktree, wipes it or removes it while this is set.
    occupancy: Option<Arc<Occupancy>>,
}

/// Repairs the links between the repository and its worktrees, which break when either is moved.
pub fn repair_links(project: &Project, snapshot: &Snapshot) -> Result<()> {
    let _lock = lock(&project.repository)?;
    let known = project.repository.linked_worktrees();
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
    let escaped_id = escaped(task.id.as_str());
    let matters =
        |name: &str| name == "task" || name.ends_with(&escaped_id) || history::may_be_branch_of(task, name);
    let (target, branches) =
        (history::target_of(project, snapshot)?, project.repository.branches_named(matters)?);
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
    /// Occupies the task's worktree. A missing branch or worktree is made from the task's base, or else from the
    /// current target.
    pub fn of_task(project: &Project, snapshot: &Snapshot, task: &Task, waiting: Waiting) -> Result<Self> {
        let locate = || Self::locate_task(project, snapshot, task);
        Self::occupy_when_free(&project.repository, Some(&task.id), waiting, locate)?.made_ready()
    }

    /// Finds the task's worktree again after its agent has ended, without letting anyone in between. The agent
    /// may have left its branch.
    pub fn reopen(self, project: &Project, snapshot: &Snapshot, task: &Task) -> Result<Self> {
        let locate = || {
            let found = Self::locate_task(project, snapshot, task)?;
            let occupancy = self.occupancy.clone().filter(|held| held.is_of(&found.git_dir));
            Ok(Self { occupancy, ..found })
        };
        Self::occupy_when_free(&project.repository, Some(&task.id), Waiting::Briefly, locate)?.made_ready()
    }

    fn locate_task(project: &Project, snapshot: &Snapshot, task: &Task) -> Result<Self> {
        let _open = project.repository.keep_open();
        renumbered::move_renumbered_under_lock(project)?;
        let (name, branch) = branch_of(project, snapshot, task)?;
        let base = || project.repository.resolve(snapshot.base(task)?.commit.as_ref()?);
        let start =
            branch.map(|branch| branch.tip).or_else(base).or(history::target_of(project, snapshot)?.tip);
        Self::locate(project, snapshot, &escaped(task.id.as_str()), &name, start)
    }

    /// Occupies the worktree for a role's work outside any task. It follows the target while it has no commits
    /// of its own.
    pub fn of_role(project: &Project, snapshot: &Snapshot, role: &RoleName) -> Result<Self> {
        let (repository, target) = (&project.repository, history::target_of(project, snapshot)?.tip);
        let locate = || {
            let branch =
                new_branch("role", role.as_str(), &repository.branches_named(|name| name == "role")?);
            Self::locate(
                project,
                snapshot,
                &format!("role-{}", escaped(role.as_str())),
                &branch,
                target.clone(),
            )
        };
        let worktree = Self::occupy_when_free(repository, None, Waiting::Briefly, locate)?.made_ready()?;
        let is_behind = |target: &ObjectId| {
            worktree.tip().is_ok_and(|tip| tip != *target && repository.contains(target, &tip))
        };
        if let Some(target) = target.filter(is_behind) {
            // Git declines if the role's changes are in the way, and the worktree then stays as it is.
            if worktree.follow(&target).is_err() {
                worktree.finish_checkout()?;
            }
        }
        Ok(worktree)
    }

    /// Moves a branch that has no commits of its own up to `commit`.
    pub fn follow(&self, commit: &ObjectId) -> Result<()> {
        let merge = ["merge", "--quiet", "--ff-only", commit.as_str()];
        self.switching_to(commit, || self.git().args(merge).bytes().map(drop))
    }

    /// Occupies a worktree as it is, whichever branch it is on.
    pub fn occupy(self, task: Option<&TaskId>) -> Result<Self> {
        let worktree = Self::occupy_when_free(&self.repository, task, Waiting::Briefly, || Ok(self.clone()))?;
        worktree.recover().map(|()| worktree)
    }

    /// Occupies a worktree detached at `at`, with only that commit's files, since the output of an earlier
    /// build could let a check pass. If the worktree of this name is in use, it takes another.
    pub fn scratch(project: &Project, snapshot: &Snapshot, name: &str, at: &ObjectId) -> Result<Self> {
        let (list_lock, mut number) = (lock_for_one(&project.repository)?, 1);
        let worktree = loop {
            let suffix = if number == 1 { String::new() } else { format!("-{number}") };
            let path = folder(project, snapshot).join(format!("{SCRATCH}{}{suffix}", escaped(name)));
            let mut worktree = match Self::added_at(project, snapshot, &path) {
                Some(worktree) => worktree,
                None => Self::add(project, snapshot, &path, &Head::Detached(at.clone()))?,
            };
            if !platform::is_worked_in(&worktree.path) && worktree.try_lock()? {
                break Self { branch: String::new(), ..worktree };
            }
            number += 1;
        };
        drop(list_lock);
        worktree.move_in(None)?;
        worktree.remove_abandoned_locks();
        worktree.note_incomplete()?;
        worktree.restore_link()?;
        worktree.remove_own_caches()?;
        worktree.empty_submodules()?;
        worktree.reset_to(at)?;
        worktree.git().args(["clean", "--quiet", "-ffdx"]).bytes()?;
        worktree.forget_setup().map(|()| worktree)
    }

    /// Detaches a scratch worktree at `commit`, and makes every tracked file what that has.
    pub fn reset_to(&self, commit: &ObjectId) -> Result<()> {
        // A reset would move the branch that an agent has checked out here.
        if !matches!(Head::read(&self.git_dir), Some(Head::Detached(_))) {
            self.git().args(["update-ref", "--no-deref", "HEAD", commit.as_str()]).bytes()?;
        }
        self.reset_hard(Some(commit))
    }

    /// Returns the linked worktree whose root is `path`, without occupying it.
    pub fn at(project: &Project, snapshot: &Snapshot, path: &Path) -> Option<Self> {
        Some(Self::find(&project.repository, path)?.on_board(snapshot))
    }

    /// Works as [`Self::at`] does, but a worktree that a kill left half added is none.
    fn added_at(project: &Project, snapshot: &Snapshot, path: &Path) -> Option<Self> {
        Self::at(project, snapshot, path).filter(|found| !leftovers::is_half_added(&found.git_dir))
    }

    fn on_board(self, snapshot: &Snapshot) -> Self {
        let open = snapshot.board.tasks.iter().filter(|task| !task.state.is_closed());
        let owned = snapshot.team.roles.iter().flat_map(|role| &role.owns);
        let owned_paths = owned.chain(open.flat_map(|task| &task.files)).cloned().collect();
        Self { setup: snapshot.config.setup.as_ref().map(ToString::to_string), owned_paths, ..self }
    }

    /// Finds a worktree as [`Self::at`] does, but knows nothing of `setup` or of owned paths.
    pub(super) fn find(repository: &Repository, path: &Path) -> Option<Self> {
        let path = path.canonicalize().ok()?;
        let git_dir = repository.linked_git_dir(&path)?;
        let worktree = Self {
            safety_arguments: OnceLock::new(),
            repository: repository.clone(),
            branch: String::new(),
            setup: None,
            owned_paths: Vec::new(),
            is_new: false,
            occupancy: None,
            path,
            git_dir,
        };
        Some(Self { branch: worktree.current_branch(), ..worktree })
    }

    fn current_branch(&self) -> String {
        if let Some(head) = Head::read(&self.git_dir) {
            return head.branch().unwrap_or_default();
        }
        // Git gives no answer for a detached worktree.
        let head = self.git().args(["symbolic-ref", "--quiet", "HEAD"]).answer().unwrap_or_default();
        head.strip_prefix("refs/heads/").unwrap_or_default().to_owned()
    }

    /// Finds or adds the worktree for a branch, and touches none of its files.
    fn locate(
        project: &Project,
        snapshot: &Snapshot,
        name: &str,
        branch: &str,
        start: Option<ObjectId>,
    ) -> Result<Self> {
        let repository = &project.repository;
        let existing = repository.local_branch(branch)?;
        let checked_out = existing.as_ref().and_then(|known| known.worktree.clone());
        if checked_out.as_ref() == Some(&repository.root) {
            return Err(Error::refused(phrase!(
                "the branch {branch} is checked out in the main checkout",
                "分支 {branch} 已在主检出目录中检出"
            ))
            .hint(phrase!("Switch the main checkout to another branch.", "请把主检出目录切换到其他分支。")));
        }
        let usual = folder(project, snapshot).join(name);
        let found =
            checked_out.iter().chain([&usual]).find_map(|path| Self::added_at(project, snapshot, path));
        let start = start.ok_or_else(|| {
            Error::failed(phrase!("there is no commit to start from", "还没有可作为起点的提交"))
                .hint(phrase!("Commit the project first.", "请先提交项目。"))
        })?;
        if existing.is_none() {
            repository.start_branch(branch, &start)?;
        }
        let worktree = found
            .map_or_else(|| Self::add(project, snapshot, &usual, &Head::Branch(branch.to_owned())), Ok)?;
        Ok(Self { branch: branch.to_owned(), ..worktree })
    }

    /// Makes a worktree that was just occupied complete, and puts it on its branch.
    fn made_ready(self) -> Result<Self> {
        self.recover()?;
        if self.current_branch() != self.branch && !self.is_rebasing() {
            self.return_to(&self.branch)?;
        }
        Ok(self)
    }

    /// Returns to a branch that the agent has left. What the agent did elsewhere stays in the files.
    fn return_to(&self, branch: &str) -> Result<()> {
        let full = format!("refs/heads/{branch}");
        let own = ObjectId::from(self.git().args(["rev-parse", "--verify", &full]).text()?);
        // A new orphan branch has no tip.
        if let Some(now) = self.tip().ok().filter(|now| self.repository.contains(now, &own)) {
            self.git().args(["update-ref", &full, now.as_str(), own.as_str()]).bytes()?;
            return self.git().args(["symbolic-ref", "HEAD", &full]).bytes().map(drop);
        }
        self.switching_to(&own, || {
            self.git().args(["switch", "--quiet", "--no-guess", branch]).bytes().map(drop)
        })
    }

    fn add(project: &Project, snapshot: &Snapshot, path: &Path, head: &Head) -> Result<Self> {
        path.parent().map_or(Ok(()), fs::create_dir_all).about(path)?;
        location::remember(project, snapshot)?;
        Ok(Self::add_to(&project.repository, path, head)?.on_board(snapshot))
    }

    fn add_to(repository: &Repository, path: &Path, head: &Head) -> Result<Self> {
        if repository.register_worktree(path, head, BEING_ADDED).is_none() {
            leftovers::remove_half_added(repository);
            let (how, at) = match head {
                Head::Branch(name) => (None, name.as_str()),
                Head::Detached(commit) => (Some("--detach"), commit.as_str()),
            };
            // The add is forced, since a worktree whose folder was deleted still holds its path and its branch.
            // Git sees that it is the same path only if the folder above it exists, which the caller sees to.
            let add = ["-c", safety::NO_HOOKS, "worktree", "add", "--quiet", "--force", "--no-checkout"];
            let locked = ["--lock", "--reason", BEING_ADDED];
            repository.git().args(add).args(locked).args(how).args([path]).args([at]).bytes()?;
        }
        let worktree = Self::find(repository, path).ok_or(std::io::ErrorKind::NotFound).about(path)?;
        worktree.note_incomplete()?;
        File::create(worktree.git_dir.join(MADE_BY_HELMROOM)).about(path)?;
        fs::remove_file(worktree.git_dir.join("locked"))
            .about(path)
            .map(|()| Self { is_new: true, ..worktree })
    }

    /// Finishes what a crash or a stop cut short.
    fn recover(&self) -> Result<()> {
        if self.has_live_run() {
            return Ok(());
        }
        self.remove_abandoned_locks();
        clear_leftovers(&self.repository);
        self.finish_checkout()
    }

    pub(super) fn remove_abandoned_locks(&self) {
        let own_ref = self.repository.common_dir.join(format!("refs/heads/{}.lock", self.branch));
        let locks = [self.git_dir.join("index.lock"), self.git_dir.join("HEAD.lock"), own_ref];
        for lock in locks.iter().filter(|lock| lock.exists() && !self.has_live_run()) {
            git::remove_if_abandoned(lock);
        }
    }

    pub fn is_for(&self, snapshot: &Snapshot, task: &Task) -> bool {
        task.branch.as_ref().map_or_else(
            || mention::names_among(&self.branch, &task.id, &snapshot.board.tasks),
            |own| *own == self.branch,
        )
    }

    fn is_rebasing(&self) -> bool {
        ["rebase-merge", "rebase-apply"].iter().any(|name| self.git_dir.join(name).exists())
    }

    pub fn is_merging(&self) -> bool {
        self.git_dir.join("MERGE_HEAD").exists()
    }

    pub fn tip(&self) -> Result<ObjectId> {
        let known = Head::read(&self.git_dir).and_then(|head| match head {
            Head::Branch(name) => self.repository.branch_tip(&name),
            Head::Detached(commit) => Some(commit),
        });
        if let Some(tip) = known {
            return Ok(tip);
        }
        self.git().args(["rev-parse", "--verify", "HEAD"]).text().map(ObjectId::from)
    }

    /// Returns a git that runs no hook and no program from the worktree. `status`, `add` and `commit` enter
    /// nested repositories all the same, so use [`Self::changed_files`] and [`Self::commit_all`] for those.
    pub fn git(&self) -> Git {
        let git = self.unguarded_git().args(self.safety_arguments());
        match self.occupancy.as_deref().and_then(Occupancy::for_child) {
            Some(lock) => git.holding(lock),
            None => git,
        }
    }

    fn safety_arguments(&self) -> &[String] {
        self.safety_arguments.get_or_init(|| safety::safety_arguments(&self.repository))
    }

    /// Returns a git with the configuration unchanged, for reading that configuration.
    pub(super) fn unguarded_git(&self) -> Git {
        let places = [("-C", &self.path), ("--git-dir", &self.git_dir), ("--work-tree", &self.path)];
        places.into_iter().fold(self.repository.git(), |git, (option, path)| git.args([option]).args([path]))
    }
}

/// Locks the list of worktrees, which git does not guard against two writers, and clears it of half-added ones.
fn lock(repository: &Repository) -> Result<File> {
    lock_for_one(repository).inspect(|_| leftovers::remove_half_added(repository))
}

/// Locks the list to find or add one worktree, without opening all the others.
fn lock_for_one(repository: &Repository) -> Result<File> {
    let store = Store::of(repository);
    let path = store.file(StoreFile::WorktreesLock);
    let file = fs::create_dir_all(store.folder()).and_then(|()| File::create(&path)).about(&path)?;
    file.lock().about(&path)?;
    Ok(file)
}

/// Tells whether the name is one that helmroom gives to a task's branch.
pub fn is_usual_task_branch(name: &str) -> bool {
    name.strip_prefix("task").is_some_and(|rest| rest.starts_with(['/', '-']))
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
