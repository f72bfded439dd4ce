//! Merges tasks one on top of another, so that one check covers them all.

use super::admit::{self, Route};
use super::trial::message_of_copy;
use super::{SCRATCH, combine};
use crate::board::{RepoPath, Task, TaskId};
use crate::error::Result;
use crate::evidence;
use crate::git::{FileChange, ObjectId, SecondParent, Transplant};
use crate::history::{Changes, Span, Work};
use crate::phrase::Phrase;
use crate::project::{Project, Snapshot, commit_prefix};
use crate::rules::{CONFIG_FILE, INCLUDE_FILE};
use crate::runtime::RunHandle;
use crate::runtime::worktree::Worktree;
use crate::store::Purpose;
use crate::write::{self, Candidate, landing_message};

/// helmroom reads these from the target when it prepares a check.
const READ_FROM_TARGET: [&str; 3] = [CONFIG_FILE, INCLUDE_FILE, ".gitmodules"];

pub struct Batch<'a> {
    project: &'a Project,
    snapshot: &'a Snapshot,
    /// The merge commits name this role as their author.
    role: &'a str,
    pub target: String,
    /// The target was at this commit when the batch was begun.
    pub base: ObjectId,
    /// The worktree is prepared only once it is needed.
    scratch: Option<Worktree>,
    pub members: Vec<Member<'a>>,
}

pub struct Member<'a> {
    pub candidate: Candidate<'a>,
    pub work: Work,
}

/// Says why a task was not added to a batch.
pub enum Hindrance {
    /// The task's work ends in this commit, and conflicts in these files.
    Conflict(ObjectId, Vec<RepoPath>),
    Obstacle(Phrase),
    /// The batch has the task's whole change already.
    NothingNew,
}

impl<'a> Batch<'a> {
    pub fn new(
        project: &'a Project,
        snapshot: &'a Snapshot,
        role: &'a str,
        target: String,
        base: ObjectId,
    ) -> Self {
        Self { project, snapshot, role, target, base, scratch: None, members: Vec::new() }
    }

    pub fn ids(&self) -> Vec<TaskId> {
        self.members.iter().map(|member| member.candidate.task.id.clone()).collect()
    }

    fn tip(&self) -> &ObjectId {
        self.members.last().map_or(&self.base, |last| &last.candidate.change.result)
    }

    /// Returns a scratch worktree that has the files of the batch as it stands.
    pub fn check_out(&mut self) -> Result<Worktree> {
        if let Some(scratch) = &self.scratch {
            return scratch.reset_to(self.tip()).map(|()| scratch.clone());
        }
        let scratch = Worktree::scratch(self.project, self.snapshot, SCRATCH, self.tip())?;
        Ok(self.scratch.insert(scratch).clone())
    }

    /// Returns a commit that has the batch with the change of `span`, or else the files that conflict. With
    /// `is_copy`, the change comes without its history.
    fn combine(
        &mut self,
        span: &Span,
        is_copy: bool,
        id: &TaskId,
    ) -> Result<Result<ObjectId, Vec<RepoPath>>> {
        let (repository, before) = (&self.project.repository, self.tip().clone());
        let message = format!("Try the merge of {id}");
        let start =
            if is_copy { Some(span.base.clone()) } else { repository.sole_merge_base(&before, &span.tip) };
        if let Some(start) = start
            && let Some(tree) = repository.replay_if_separate(&start, &span.tip, &before)
            && let changes = repository.changes_between(&before, &tree)?
            && !changes.iter().flat_map(FileChange::paths).any(|path| self.snapshot.is_board_file(path))
        {
            let parents: Vec<&ObjectId> =
                [&before].into_iter().chain((!is_copy).then_some(&span.tip)).collect();
            let message = commit_prefix(repository).apply(&message);
            return repository.internal_commit(&tree, &parents, &message, repository.now()).map(Ok);
        }
        let scratch = self.check_out()?;
        let conflicts = if is_copy {
            combine::apply(&scratch, self.snapshot, span, &before)?
        } else {
            combine::begin(&scratch, self.snapshot, &span.tip, &before)?
        };
        if conflicts.is_empty() { combine::conclude(&scratch, &message).map(Ok) } else { Ok(Err(conflicts)) }
    }

    pub fn add(&mut self, task: &'a Task, work: &Work, route: Route) -> Result<Option<Hindrance>> {
        let (project, before) = (self.project, self.tip().clone());
        let (span, merged) = match route {
            Route::AlreadyThere => return Ok(Some(Hindrance::NothingNew)),
            Route::Merge(tip) => (Span { base: before.clone(), tip: tip.clone() }, SecondParent::Commit(tip)),
            Route::Copy(span) => {
                let message = commit_prefix(&project.repository).apply(&message_of_copy(task, work));
                let original = span.tip.clone();
                (span, SecondParent::Copy { original, message })
            }
        };
        let result = match self.combine(&span, matches!(merged, SecondParent::Copy { .. }), &task.id)? {
            Ok(result) => result,
            Err(conflicts) => return Ok(Some(Hindrance::Conflict(span.tip, conflicts))),
        };
        if !self.members.is_empty() && project.repository.changes_between(&before, &result)?.is_empty() {
            return Ok(Some(Hindrance::NothingNew));
        }
        // Obstacles are looked for here too, so that no check is run for nothing.
        if let Some(why) = write::obstacle_to(project, &self.target, &self.base, &result)? {
            return Ok(Some(Hindrance::Obstacle(why)));
        }
        // A branch that was made from another member's holds that member's commits too.
        let mut commits = work.ids();
        commits.retain(|id| !self.members.iter().any(|member| member.work.ids().contains(id)));
        let message = landing_message(project, task, &Purpose::Merge, self.role, &commits);
        let change = Transplant { base: before, result, merged: Some(merged), message };
        let candidate = Candidate { task, purpose: Purpose::Merge, change };
        self.members.push(Member { candidate, work: work.clone() });
        Ok(None)
    }

    /// Adds those of `others` that can follow, until there are `most` members. The rest keep their places in
    /// the queue, and learn what holds them up when they come first.
    pub fn fill(&mut self, others: &[TaskId], most: usize, handle: &RunHandle) -> Result<()> {
        let [first] = &self.members[..] else { return Ok(()) };
        if others.is_empty() || most == 1 || self.is_checked_alone(&first.work)? {
            return Ok(());
        }
        for id in others {
            if self.members.len() == most {
                break;
            }
            // A hindrance or an error comes again on the task's own turn, and is reported then.
            if let Ok(Some((task, work, route))) = self.follower(id, handle) {
                let _ = self.add(task, &work, route);
            }
        }
        Ok(())
    }

    fn follower(&self, id: &TaskId, handle: &RunHandle) -> Result<Option<(&'a Task, Work, Route)>> {
        let (project, snapshot) = (self.project, self.snapshot);
        let (task, work) = admit::admitted(project, snapshot, id, handle)?;
        if admit::reason_to_wait(project, snapshot, task, &work, &self.ids())?.is_some()
            || self.is_checked_alone(&work)?
        {
            return Ok(None);
        }
        let route = admit::route(project, snapshot, task, &work, &self.base)?;
        Ok(Some((task, work, route)))
    }

    /// Work that changes how the check runs must not decide how other tasks are judged before it has landed.
    fn is_checked_alone(&self, work: &Work) -> Result<bool> {
        let (project, config) = (self.project, &self.snapshot.config);
        let files = work.change(&Changes::new(project, self.snapshot)?)?.files;
        let commands: Vec<String> =
            config.setup.iter().chain(&config.check).map(ToString::to_string).collect();
        Ok(files.iter().flat_map(FileChange::paths).any(|path| READ_FROM_TARGET.contains(&path.as_str()))
            || evidence::changes_commands(project, work, &files, &commands)?)
    }
}
