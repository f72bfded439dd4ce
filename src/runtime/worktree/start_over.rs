//! Puts a task's branch and files back to a commit, after saving all that was there.

use super::changes::Change;
use super::{SAVED, Worktree, escaped};
use crate::board::Task;
use crate::error::Result;
use crate::git::ObjectId;
use crate::project::{Project, Snapshot};

/// Returns a name for the ref that is to hold the task's work when it is started over.
pub fn unused_saved_ref(project: &Project, snapshot: &Snapshot, task: &Task) -> String {
    let latest = snapshot.fresh_start(task).map(|start| &start.saved);
    let is_unused = |name: &String| latest != Some(name) && project.repository.resolve(name).is_none();
    let mut names =
        (1_u64..).map(|number| format!("{SAVED}/{}-rejected-{number}", escaped(task.id.as_str())));
    names.find(is_unused).unwrap_or_default()
}

impl Worktree {
    /// Saves the branch and the uncommitted files to the ref `saved`, and makes the worktree what `start` has.
    /// Ignored files stay. If this is cut short, it can be called again and loses nothing.
    pub fn start_over(&self, start: &ObjectId, saved: &str) -> Result<()> {
        let (branch, changes) = (format!("refs/heads/{}", self.branch), self.unsaved_changes()?);
        // During a rebase, the branch and the worktree are at different commits.
        for commit in self.repository.resolve(&branch).into_iter().chain([self.tip()?]) {
            if !self.repository.contains(start, &commit) {
                self.save_commit(&commit, saved)?;
            }
        }
        self.save_files(&changes, saved)?;
        if self.is_rebasing() {
            self.git().args(["rebase", "--quit"]).bytes()?;
        }
        self.git().args(["symbolic-ref", "HEAD", &branch]).bytes()?;
        self.repeat_setup()?;
        self.git().args(["reset", "--quiet", "--hard", start.as_str()]).bytes()?;
        // A file that only the old work's `.gitignore` hid would otherwise pass for new work.
        let mut left = self.own_changes()?;
        left.retain(|file| changes.iter().all(|known| known.name != file.name));
        self.save_files(&left, saved)?;
        left.extend(changes.into_iter().filter(|change| change.is_new));
        let mut untracked = self.changes("all")?;
        untracked.retain(|file| file.is_new && left.iter().any(|known| known.name == file.name));
        self.restore(&untracked)
    }

    fn save_files(&self, changes: &[Change], saved: &str) -> Result<()> {
        let message = "Save the uncommitted files of a task that is started over";
        match self.create_commit(&"helmroom".into(), message, changes)? {
            Some(commit) => self.save_commit(&commit, saved),
            None => Ok(()),
        }
    }

    /// The ref only ever moves forward. A commit on another line gets a ref beside it.
    fn save_commit(&self, commit: &ObjectId, saved: &str) -> Result<()> {
        let repository = &self.repository;
        match repository.resolve(saved) {
            Some(old) if repository.contains(&old, commit) => Ok(()),
            Some(old) if !repository.contains(commit, &old) => {
                repository.set_ref(&format!("{saved}-{}", commit.short()), commit)
            }
            _ => repository.set_ref(saved, commit),
        }
    }
}
