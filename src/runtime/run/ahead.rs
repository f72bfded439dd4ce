//! Brings a task's branch up to date before its run: onto its base, and with its share of a split task's work.

use super::RunContext;
use super::duties::subject;
use crate::board::{EntryKind, RepoPath, RoleName, Task};
use crate::error::Result;
use crate::git::{FileChange, ObjectId};
use crate::history::{self, Changes, Origin, Span, Work};
use crate::phrase::{Phrase, listed, say};
use crate::printable;
use crate::rules::ledger_state::Fact;
use crate::rules::running::SUPERVISOR;
use crate::rules::{Duty, PathSet};
use crate::runtime::check;
use crate::runtime::worktree::{Waiting, Worktree};
use crate::store::journal::{Run, RunOutcome, Usage};
use crate::write;

/// What came of checking work again without its agent.
pub enum Recheck {
    Ended(RunOutcome),
    /// The agent has to mend this.
    Failed(Phrase),
}

impl RunContext<'_> {
    /// Returns what the agent should know of its branch, and whether the branch has conflicts.
    pub(super) fn update_branch(&self, task: &Task, worktree: &Worktree) -> Result<(String, bool)> {
        let (repository, snapshot, language) =
            (&self.project.repository, self.snapshot, self.snapshot.board.language);
        let _open = repository.keep_open();
        let (mut notes, mut conflicts) = (Vec::new(), Vec::new());
        if let Some(base) = snapshot.base(task).filter(|_| !worktree.is_merging()) {
            let wanted = base.commit.as_ref().map(ObjectId::from);
            if history::base_in(repository, snapshot, &task.id, &worktree.tip()?) != wanted {
                conflicts =
                    self.carry_onto(task, worktree, &wanted.map_or_else(|| self.target_tip(), Ok)?)?;
            }
        }
        conflicts.extend(self.take_share(task, worktree)?);
        let below = listed(snapshot.stands_on(task).map(|below| &below.id));
        if !below.is_empty() {
            notes.push(say!(
                language,
                "This branch starts from the work of {below}, which is not merged yet. Build on it. Do not merge or rebase: helmroom carries your work over if that changes.",
                "本分支始于 {below} 尚未合并的工作，请在其基础上继续。不要合并或变基：它若有变化，helmroom 会迁移你的改动。"
            ));
        }
        if self.may_have_been_moved(task) {
            let work = history::branch_work_of(self.project, snapshot, task)?;
            conflicts.extend(self.marked_files(task, &work, worktree)?);
        }
        conflicts.sort();
        conflicts.dedup();
        if !conflicts.is_empty() {
            notes.push(say!(
                language,
                "The work so far was moved onto newer code, and conflicts with it in {}. The first side of each conflict is the code as it is now. The second has this task's change, among lines of the older code, which may have been rejected or cancelled. Make only this task's own change on the first side, and remove the markers. An empty side means that the file is gone there, and a `git cat-file` line prints a file that is not text.",
                "此前的改动已迁移到更新的代码上，以下文件有冲突：{}。每处冲突的前一半是现在的代码；后一半是本任务的改动，其中夹有旧代码的内容，那些内容可能已被打回或取消。请只把本任务自己的改动做到前一半上，并删除冲突标记。某一半为空，表示文件在那一边已被删除；`git cat-file` 一行可取出非文本文件。",
                listed(&conflicts)
            ));
        }
        Ok((notes.join("\n"), !conflicts.is_empty()))
    }

    fn may_have_been_moved(&self, task: &Task) -> bool {
        let known = self.snapshot.ledger_state.tasks.get(&task.id);
        known.is_some_and(|known| known.base.is_some() || known.part_of.is_some())
    }

    /// Returns the files that still have the conflict markers of a move.
    pub(super) fn marked_files(
        &self,
        task: &Task,
        work: &Work,
        worktree: &Worktree,
    ) -> Result<Vec<RepoPath>> {
        if !self.may_have_been_moved(task) {
            return Ok(Vec::new());
        }
        let files: Vec<RepoPath> =
            work.steps.iter().flat_map(|step| &step.code).map(FileChange::path).collect();
        Ok(self.project.repository.with_replay_markers(&worktree.tip()?, &files))
    }

    /// Makes the task's own change again on `onto`, as one commit, and returns the files that conflict. The
    /// earlier commits are kept under a ref.
    pub(super) fn carry_onto(
        &self,
        task: &Task,
        worktree: &Worktree,
        onto: &ObjectId,
    ) -> Result<Vec<RepoPath>> {
        worktree.commit_all(&self.log.run.role, &subject(task))?;
        let work = history::work_of(self.project, self.snapshot, task)?;
        let Origin::Branch { base, tip, .. } = &work.origin else {
            return worktree.move_branch_to(onto).map(|()| Vec::new());
        };
        let (saved, subjects) = (
            worktree.save_branch()?,
            work.commits().map(|step| crate::evidence::mask(step.commit.subject())),
        );
        let subjects: String = subjects.map(|subject| format!("\n- {}", printable::line(&subject))).collect();
        let message = format!("{}\n{subjects}\n\nThe commits before the move are in {saved}.", subject(task));
        let span = Span { base: base.clone(), tip: tip.clone() };
        self.apply((task, &work), &span, onto, &message, worktree)
    }

    /// Puts the change of `span`, which is some of `source`, on top of `onto` and moves the branch there.
    fn apply(
        &self,
        (source, work): (&Task, &Work),
        span: &Span,
        onto: &ObjectId,
        message: &str,
        worktree: &Worktree,
    ) -> Result<Vec<RepoPath>> {
        let (project, snapshot) = (self.project, self.snapshot);
        let mut replayed = project.repository.replay(&span.base, &span.tip, onto)?;
        replayed.conflicts.retain(|file| !snapshot.is_board_file(file));
        let tree =
            project.repository.mark_conflicts(&replayed.tree, &replayed.conflicts, [onto, &span.tip])?;
        let commit = worktree.commit_tree(&self.log.run.role, &tree, &[onto], message)?;
        // The one commit may hold the work of several roles, which was judged when each was on its own.
        if let Some(task) = &self.job.task
            && history::audit_task(project, snapshot, source, work)?.trespasses.is_empty()
        {
            write::observe(
                project,
                snapshot,
                Fact::MadeBy(task.id.clone(), RoleName::pm(), vec![commit.to_string()]),
            )?;
        }
        worktree.move_branch_to(&commit).map(|()| replayed.conflicts)
    }

    /// Starts a part of a split task with its share of what was done on the whole.
    fn take_share(&self, part: &Task, worktree: &Worktree) -> Result<Vec<RepoPath>> {
        let (project, snapshot) = (self.project, self.snapshot);
        let whole_of = |task: &Task| snapshot.ledger_state.tasks.get(&task.id)?.part_of.as_ref();
        let Some(whole) = whole_of(part).and_then(|id| snapshot.board.task(id.as_str())) else {
            return Ok(Vec::new());
        };
        let has_own_work = history::work_of(project, snapshot, part)?.commits().next().is_some();
        if has_own_work
            || snapshot.fresh_start(part).is_some()
            || self.earlier_runs(part).iter().any(|run| run.tip.is_some())
        {
            return Ok(Vec::new());
        }
        if history::work_of(project, snapshot, whole)?
            .worktree
            .is_some_and(|path| path != project.repository.root)
        {
            let go_on = || if self.handle.is_cancelled() { Err(check::stopped()) } else { Ok(()) };
            let author = whole.owner.as_ref().unwrap_or(&self.log.run.role);
            Worktree::of_task(project, snapshot, whole, Waiting::Until(&go_on))?
                .commit_all(author, &subject(whole))?;
        }
        let work = history::work_of(project, snapshot, whole)?;
        let Origin::Branch { base, tip, .. } = &work.origin else { return Ok(Vec::new()) };
        let parts: Vec<&Task> =
            snapshot.board.tasks.iter().filter(|task| whole_of(task) == Some(&whole.id)).collect();
        let mut changes = work.change(&Changes::new(project, snapshot)?)?.files;
        changes.retain(|change| self.heir_of(&change.path(), &parts).is_some_and(|heir| heir.id == part.id));
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        let files: Vec<RepoPath> = changes.iter().flat_map(FileChange::paths).cloned().collect();
        let share =
            Span { base: base.clone(), tip: project.repository.commit_with_files(base, tip, &files)? };
        worktree.commit_all(&self.log.run.role, &subject(part))?;
        let message =
            format!("{}\n\nThis is its share of the work on the task that was split.", subject(part));
        self.apply((whole, &work), &share, &worktree.tip()?, &message, worktree)
    }

    /// Each file goes to one part: the first that names it, or else the first that may change it, or else the first.
    fn heir_of<'t>(&self, file: &RepoPath, parts: &[&'t Task]) -> Option<&'t Task> {
        let snapshot = self.snapshot;
        let may_change = |part: &Task| {
            let breach = |owner| snapshot.team.breach(&snapshot.board, owner, Some(part), file);
            part.owner.as_ref().and_then(breach).is_none()
        };
        parts
            .iter()
            .copied()
            .min_by_key(|part| (!PathSet::new(&part.files).contains(file), !may_change(part)))
    }

    pub(super) fn earlier_runs(&self, task: &Task) -> Vec<Run> {
        self.project.journal().ended_runs_of(&task.id)
    }

    /// Tells whether the supervisor took finished work back only because its base changed.
    pub(super) fn was_only_carried(&self, task: &Task) -> bool {
        let is_ours = |by: &RoleName| by.as_str() == SUPERVISOR;
        let is_taken_back = self.snapshot.base(task).is_some()
            && task
                .history
                .last()
                .is_some_and(|last| last.kind == EntryKind::Note && last.by.as_ref().is_some_and(is_ours));
        let endings = || self.earlier_runs(task).into_iter().filter_map(|run| run.ending);
        is_taken_back
            && endings().rfind(|ending| !matches!(ending, RunOutcome::Stopped | RunOutcome::Lost))
                == Some(RunOutcome::Delivered)
    }

    /// Checks the work as it is, and hands it in with its agent's last words if it passes.
    pub(super) fn recheck(&mut self, task: &Task, worktree: &Worktree) -> Result<Recheck> {
        let last = self
            .earlier_runs(task)
            .into_iter()
            .rfind(|run| run.duty == Duty::Implementer && run.seen.is_some());
        let (before, now) =
            (self.log.run.clone(), write::read_consistent(self.project)?.with_accepted_config()?);
        let Run { result, seen, .. } = last.unwrap_or_default();
        let worktree_path = worktree.path.clone();
        self.log.run = Run {
            result,
            seen,
            is_recheck: true,
            usage: Some(Usage::default()),
            worktree: worktree_path,
            ..before.clone()
        };
        let task = now.task(&task.id)?;
        match self.commit_and_check(&now, task, worktree, &worktree.uncommitted()?, true)? {
            None => self.submit(task, &self.submission()).map(Recheck::Ended),
            Some(why) if self.fails_as_target_does()? => Ok(Recheck::Ended(RunOutcome::Failed(why))),
            Some(why) => {
                (self.log.run, self.has_changed_nothing) = (before, false);
                Ok(Recheck::Failed(why))
            }
        }
    }
}
