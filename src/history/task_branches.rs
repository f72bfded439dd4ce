//! Finds which branches are a task's: the one that it states, or else those that name it.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::board::{Task, TaskId};
use crate::error::Result;
use crate::git::{Branch, Head};
use crate::project::{Project, Snapshot};
use crate::rules::mention::{self, Mentions};

pub fn branches_of<'a>(
    snapshot: &'a Snapshot,
    task: &'a Task,
    branches: &'a [Branch],
) -> impl Iterator<Item = &'a Branch> {
    branches.iter().filter(|branch| is_branch_of(snapshot, task, branch))
}

fn is_branch_of(snapshot: &Snapshot, task: &Task, branch: &Branch) -> bool {
    match &task.branch {
        Some(name) => branch.name == *name || branch.own_name() == name,
        None => mention::names_among(branch.own_name(), &task.id, &snapshot.board.tasks),
    }
}

/// Rules out most branches by their names alone.
pub fn may_be_branch_of(task: &Task, name: &str) -> bool {
    task.branch.as_ref().map_or_else(|| mention::names(name, &task.id), |stated| stated == name)
}

/// Returns the tips of the task's local branches, which change whenever its work does. This runs no git.
pub fn branch_tips(snapshot: &Snapshot, task: &Task, branches: &[Branch], target: &str) -> Vec<String> {
    let own =
        branches_of(snapshot, task, branches).filter(|branch| !branch.is_remote && branch.name != target);
    own.map(|branch| branch.tip.to_string()).collect()
}

/// Lists the branches that may be these tasks', and opens no other.
pub fn branches_among(project: &Project, tasks: &[&Task]) -> Result<Vec<Branch>> {
    BranchNames::of(tasks).list(project)
}

/// Returns the linked worktrees whose branches may be these tasks'.
pub fn worktrees_of(project: &Project, tasks: &[&Task]) -> Vec<PathBuf> {
    let names = BranchNames::of(tasks);
    // A worktree whose branch only git can tell may be any task's.
    let may_be_theirs = |head: Option<Head>| {
        head.is_none_or(|head| head.branch().is_some_and(|name| names.may_include(&name)))
    };
    if tasks.is_empty() {
        return Vec::new();
    }
    let linked = project.repository.linked_worktrees_where(|git_dir| may_be_theirs(Head::read(git_dir)));
    linked.into_iter().map(|(root, _)| root).collect()
}

/// Matches many tasks with many branches, without trying every pair.
pub(super) struct BranchNames<'a> {
    stated: HashMap<&'a str, Vec<&'a Task>>,
    mentions: Mentions<'a>,
}

impl<'a> BranchNames<'a> {
    pub fn of(tasks: &[&'a Task]) -> Self {
        let mut stated: HashMap<&str, Vec<&Task>> = HashMap::new();
        for (task, name) in tasks.iter().filter_map(|task| Some((*task, task.branch.as_deref()?))) {
            stated.entry(name).or_default().push(task);
        }
        Self { stated, mentions: Mentions::of(tasks.iter().copied().filter(|task| task.branch.is_none())) }
    }

    pub fn list(&self, project: &Project) -> Result<Vec<Branch>> {
        project.repository.branches_named(|name| self.may_include(name))
    }

    fn may_include(&self, name: &str) -> bool {
        self.tasks_of(name).next().is_some()
    }

    /// Returns the tasks that a branch of this name may belong to.
    fn tasks_of(&self, name: &str) -> impl Iterator<Item = &'a Task> {
        self.stated.get(name).into_iter().flatten().copied().chain(self.mentions.in_text(name))
    }

    pub fn by_task<'b>(
        &self,
        snapshot: &Snapshot,
        branches: impl Iterator<Item = &'b Branch>,
    ) -> HashMap<&'a TaskId, Vec<&'b Branch>> {
        let mut found: HashMap<&TaskId, Vec<&Branch>> = HashMap::new();
        for branch in branches {
            let by_whole_name = self.stated.get(&*branch.name).filter(|_| branch.name != branch.own_name());
            for task in self.tasks_of(branch.own_name()).chain(by_whole_name.into_iter().flatten().copied()) {
                if is_branch_of(snapshot, task, branch) {
                    found.entry(&task.id).or_default().push(branch);
                }
            }
        }
        found
    }
}
