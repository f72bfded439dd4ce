//! Says what each duty's run consists of, and what counts as its having been done.

use std::collections::BTreeSet;

use super::RunContext;
use super::ahead::Recheck;
use super::transcript::Note;
use crate::board::{Entry, EntryKind, RepoPath, RoleName, State, Task, TaskId};
use crate::error::Result;
use crate::git::{FileChange, ObjectId};
use crate::history::{self, Trespass, Work};
use crate::language::Language;
use crate::phrase::{Phrase, listed, phrase, say};
use crate::printable;
use crate::project::Snapshot;
use crate::rules::Duty;
use crate::rules::answer;
use crate::runtime::check;
use crate::runtime::fresh_start::start_over_if_due;
use crate::runtime::launch::Access;
use crate::runtime::merge;
use crate::runtime::target_check;
use crate::runtime::worktree::{Uncommitted, Waiting, Worktree};
use crate::store::journal::{CheckResult, Phase, RunOutcome};
use crate::write;

fn failed(why: Phrase) -> Result<RunOutcome> {
    Ok(RunOutcome::Failed(why))
}

pub(super) fn subject(task: &Task) -> String {
    printable::line(&format!("{}: {}", task.id, task.title)).to_string()
}

fn leftovers_remark(leftovers: &BTreeSet<RepoPath>, language: Language) -> Option<String> {
    const NAMED: usize = 6;
    let names = listed(leftovers.iter().take(NAMED)) + if leftovers.len() > NAMED { ", …" } else { "" };
    (!leftovers.is_empty()).then(|| {
        say!(
            language,
            "helmroom left these in the worktree, uncommitted: {names}",
            "helmroom 没有提交这些内容，它们仍在工作目录中：{names}"
        )
    })
}

impl RunContext<'_> {
    pub(super) fn work(&mut self) -> Result<RunOutcome> {
        let Some(task) = &self.job.task else { return self.plan() };
        match self.job.duty {
            Duty::Implementer if self.role.plan_first && !self.snapshot.intent_is_accepted(task) => {
                self.intend(task)
            }
            Duty::Implementer | Duty::Integrator => self.build(task),
            Duty::Verifier => self.verify(task),
            Duty::Coordinator => self.coordinate(task),
            Duty::Planner => self.plan(),
        }
    }

    fn build(&mut self, task: &Task) -> Result<RunOutcome> {
        let go_on = || if self.handle.is_cancelled() { Err(check::stopped()) } else { Ok(()) };
        let worktree = Worktree::of_task(self.project, self.snapshot, task, Waiting::Until(&go_on))?;
        if let Some(news) = start_over_if_due(self.project, self.snapshot, task, &worktree)? {
            self.log.write(&Note::of(news));
        }
        self.commit_former_owners_work(task, &worktree)?;
        let (about_branch, has_conflicts) = self.update_branch(task, &worktree)?;
        let excused = self.take_up_excused(task, &worktree)?;
        if let Some(failure) = self.set_up(&worktree)? {
            return Ok(failure);
        }
        let has_clashed = self.snapshot.clash(task).is_some() || excused.has_conflicts;
        let mut notes = vec![(phrase!("Your branch", "你的分支"), about_branch)];
        notes.extend(excused.note);
        let is_unchecked = excused.is_unchecked || self.was_only_carried(task);
        if is_unchecked
            && !has_conflicts
            && !excused.has_conflicts
            && self.has_commits(self.snapshot, task)?
        {
            match self.recheck(task, &worktree)? {
                Recheck::Ended(outcome) => return Ok(outcome),
                Recheck::Failed(why) => notes.push((
                    phrase!(
                        "The work fails now that the code under it has changed",
                        "底层代码更新后，这份改动未能通过"
                    ),
                    why.get(self.snapshot.board.language).to_owned(),
                )),
            }
        }
        if has_clashed {
            let situation = merge::bring_target_in(self.project, self.snapshot, &worktree)?;
            notes.push((
                phrase!("The target branch", "目标分支"),
                situation.get(self.snapshot.board.language).to_owned(),
            ));
        }
        let is_open_to_all = has_clashed && (self.job.duty == Duty::Integrator || worktree.is_merging());
        let outcome = self.brief_and_converse(
            &worktree,
            if is_open_to_all { Access::Integrate } else { Access::Role },
            &notes,
        )?;

        let (now, handed_in) =
            (write::read_consistent(self.project)?.with_accepted_config()?, self.handed_in());
        let current = now.task(&task.id)?;
        // A question that was answered before the agent ended is one whose answer it may not have seen.
        let is_question =
            |entry: &Entry| entry.kind == EntryKind::Question && self.job.duty == Duty::Implementer;
        // Work that is handed in beside an open question rests on a guess, so it waits for the answer too.
        let has_asked = self.has_asked(&now, current)
            || (handed_in.is_none() && current.history.iter().skip(task.history.len()).any(is_question));
        self.log.run.result = handed_in.clone().unwrap_or(self.log.run.result.clone());
        match (outcome, &handed_in) {
            (RunOutcome::Delivered | RunOutcome::Failed(_), _) if has_asked => {
                return Ok(RunOutcome::Asked);
            }
            (unfinished, _) if self.has_stopped_subagent => return Ok(unfinished),
            (RunOutcome::Delivered, _)
            | (RunOutcome::Failed(_) | RunOutcome::ContextFull | RunOutcome::RateLimited(_), Some(_)) => {}
            (other, _) => return Ok(other),
        }
        let has_reported = handed_in.is_some() || current.history.len() > task.history.len();
        // The agent may have left its branch.
        let worktree = worktree.reopen(self.project, self.snapshot, task)?;
        let left_out = |folder| {
            say!(
                now.board.language,
                "{folder} is a repository of its own, and no part of this work",
                "{folder} 是独立的仓库，不在本次提交中"
            )
        };
        let uncommitted = worktree.uncommitted()?;
        let repositories = [uncommitted.repositories.clone(), worktree.submodules_with_work()?].concat();
        let has_answer =
            handed_in.is_some_and(|result| !result.summary.is_empty()) && repositories.is_empty();
        self.log.run.result.problems.extend(repositories.into_iter().map(left_out));
        self.log.run.result.problems.extend(leftovers_remark(&uncommitted.leftovers, now.board.language));
        match self.commit_and_check(&now, current, &worktree, &uncommitted, has_reported)? {
            Some(_) if self.has_changed_nothing && has_answer && self.never_had_commits(&now, current)? => {
                let language = now.board.language;
                self.submit(current, &answer::write(&self.log.run.result.text(language), language))
            }
            Some(_) if let Some(result) = self.log.run.check.as_ref().filter(|result| result.was_killed) => {
                Ok(RunOutcome::OverLimit(check::killed(result)))
            }
            Some(Phrase { english, chinese }) if self.has_changed_nothing && has_answer => {
                let said = printable::headline(&crate::evidence::mask(&self.log.run.result.summary));
                failed(phrase!("{english}, and said: {said}", "{chinese}，它的说明是：{said}"))
            }
            Some(why) => failed(why),
            None => self.submit(current, &self.submission()),
        }
    }

    /// Commits what an earlier owner of the task left, in that role's name.
    fn commit_former_owners_work(&self, task: &Task, worktree: &Worktree) -> Result<()> {
        let runs = self.earlier_runs(task);
        let last = runs.iter().rfind(|run| run.duty == Duty::Implementer);
        let Some(former) =
            last.map(|run| &run.role).filter(|role| !task.is_owned_by(role) && !worktree.is_merging())
        else {
            return Ok(());
        };
        worktree.commit_all(former, &subject(task))?;
        write::observe(
            self.project,
            self.snapshot,
            history::work_of(self.project, self.snapshot, task)?.made_by(&task.id, former),
        )
    }

    /// Commits what the agent left. Returns why that is not work to be reviewed, if it is not.
    pub(super) fn commit_and_check(
        &mut self,
        now: &Snapshot,
        task: &Task,
        worktree: &Worktree,
        uncommitted: &Uncommitted,
        has_reported: bool,
    ) -> Result<Option<Phrase>> {
        let unresolved = merge::unresolved(worktree)?;
        if !unresolved.is_empty() {
            return Ok(Some(phrase!(
                "conflicts are left in {}",
                "这些文件的冲突尚未解决：{}",
                listed(&unresolved)
            )));
        }
        let open = self.project.repository.keep_open();
        worktree.commit(uncommitted, &self.log.run.role, &subject(task))?;
        let private = listed(worktree.committed_includes(&self.target_tip()?)?);
        if !private.is_empty() {
            return Ok(Some(phrase!(
                "no commit may hold what was copied from the PM's checkout; take it out of every commit: {private}",
                "从 PM 的检出目录复制来的文件不能提交，请从所有提交中移除：{private}"
            )));
        }
        self.await_team_board()?;
        let (tip, work) = (worktree.tip()?.to_string(), history::work_of(self.project, now, task)?);
        let marked = listed(self.marked_files(task, &work, worktree)?);
        if !marked.is_empty() {
            return Ok(Some(phrase!("conflicts are left in {marked}", "这些文件的冲突尚未解决：{marked}")));
        }
        let changes = work.change(&history::Changes::new(self.project, now)?)?.files;
        self.log.run.files = changes.iter().map(|change| FileChange::path(change).to_string()).collect();
        let handed_in_before = self.earlier_runs(task).iter().any(|run| run.tip.as_ref() == Some(&tip));
        if changes.is_empty() || (handed_in_before && !has_reported) {
            self.has_changed_nothing = true;
            return Ok(Some(phrase!(
                "the agent ended without changing anything",
                "agent 结束时没有任何改动"
            )));
        }
        if let Some(trespasses) = self.trespasses(now, task, &work)? {
            return Ok(Some(trespasses));
        }
        drop(open);
        let own = self.role.check.as_ref().filter(|_| self.job.duty == Duty::Implementer);
        if let Some(command) = own.or(self.snapshot.config.check.as_ref()) {
            self.log.run.phase = Phase::Check;
            let result = self.checking(worktree, |checker, show| checker.check(command, show))?;
            if let CheckResult { passed: false, command, output, .. } = self.log.run.check.insert(result) {
                return Ok(Some(phrase!(
                    "the check failed: {command}\n{output}",
                    "检查未通过：{command}\n{output}"
                )));
            }
        }
        self.log.run.tip = Some(tip);
        // A review reads the check's result as soon as the task is submitted.
        self.publish();
        Ok(None)
    }

    /// Describes the changes outside the role's files. An integrator has none, since it works across roles
    /// and the PM reviews that. The branch's copy of the board is never merged, so changing it harms nobody.
    fn trespasses(&self, now: &Snapshot, task: &Task, work: &Work) -> Result<Option<Phrase>> {
        let changes = history::Changes::new(self.project, now)?;
        let mut found = history::trespasses_in(self.project, now, task, work, &changes)?;
        found.retain(|trespass| self.job.duty == Duty::Implementer && !now.board.holds(&trespass.path));
        let lines = |language| {
            found
                .iter()
                .take(10)
                .map(|one| Trespass::describe(one).get(language).to_owned())
                .collect::<Vec<_>>()
                .join("\n")
        };
        Ok((!found.is_empty()).then(|| Phrase::from_fn(lines)))
    }

    pub(super) fn submission(&self) -> String {
        let (run, language) = (&self.log.run, self.snapshot.board.language);
        let by = (run.duty == Duty::Integrator)
            .then(|| say!(language, "Integrated by {}.", "由 {} 集成。", run.role));
        let check =
            run.check.as_ref().map(|check| say!(language, "Check passed: {}", "检查通过：{}", check.command));
        let lines = by
            .into_iter()
            .chain([run.result.text(language)])
            .chain(check)
            .filter(|line| !line.trim().is_empty());
        lines.collect::<Vec<_>>().join("\n")
    }

    pub(super) fn submit(&mut self, task: &Task, submission: &str) -> Result<RunOutcome> {
        let run = self.log.run.clone();
        // The agent may have moved the task on by itself, or the PM may have taken it away.
        self.await_team_board()?;
        if self.handle.is_cancelled() {
            return Ok(RunOutcome::Stopped);
        } else if !task.state.is_handed_in() {
            let receipt = write::perform_on_task(
                self.project,
                task.owner.as_ref().filter(|_| run.duty == Duty::Integrator).or(Some(&run.role)),
                &task.id,
                |planner| planner.submit_checked(submission),
            )?;
            write::commit(self.project, &receipt);
        }
        self.write_role_log();
        Ok(RunOutcome::Delivered)
    }

    fn has_asked(&self, now: &Snapshot, task: &Task) -> bool {
        now.blocking_questions(task)
            .any(|question| question.by.as_ref().is_none_or(|by| by.is(&self.role.name)))
    }

    /// Has a `plan_first` role report its intent, from a worktree that is thrown away.
    fn intend(&mut self, task: &Task) -> Result<RunOutcome> {
        let (worktree, language) = (self.scratch_of(task)?, self.snapshot.board.language);
        let first = language.pick(
            "Change nothing yet. Read what you need, report the files and changes that you intend with `intend`, and end.",
            "先不要做任何改动。阅读所需内容后，用 `intend` 汇报打算修改的文件和改法，然后结束。",
        );
        let outcome = self.brief_and_converse(
            &worktree,
            Access::Scratch,
            &[(phrase!("Plan first", "先提交计划"), first.to_owned())],
        )?;
        self.reported(outcome, "intend", |now| {
            now.task(&task.id).is_ok_and(|task| self.has_asked(now, task) || now.intent_is_accepted(task))
        })
        .map(|outcome| if outcome == RunOutcome::Delivered { RunOutcome::Asked } else { outcome })
    }

    fn verify(&mut self, task: &Task) -> Result<RunOutcome> {
        let worktree = self.scratch_of(task)?;
        if let Some(failure) = self.set_up(&worktree)? {
            return Ok(failure);
        }
        let outcome = self.brief_and_converse(&worktree, Access::Scratch, &[])?;
        let state = write::read_consistent(self.project)?.task(&task.id)?.state;
        let language = self.snapshot.board.language;
        self.log.run.result.summary =
            say!(language, "checked; it is {} now", "已检查，现为{}", state.word(language));
        self.reported(outcome, "verdict", |_| state != State::Submitted)
    }

    fn coordinate(&mut self, task: &Task) -> Result<RunOutcome> {
        let (worktree, before) = (self.scratch_of(task)?, self.snapshot.advice(task).len());
        let outcome = self.brief_and_converse(&worktree, Access::Scratch, &[])?;
        self.reported(outcome, "advise", |now| now.advice(task).len() > before)
    }

    fn plan(&mut self) -> Result<RunOutcome> {
        let worktree = self.scratch_at(&self.target_tip()?)?;
        let outcome = self.brief_and_converse(&worktree, Access::Scratch, &[])?;
        self.reported(outcome, "propose", |now| !new_drafts(self.snapshot, now, &self.role.name).is_empty())
    }

    /// Judges the run by whether the report is there, and not by how the program ended.
    fn reported(
        &self,
        outcome: RunOutcome,
        command: &str,
        is_there: impl FnOnce(&Snapshot) -> bool,
    ) -> Result<RunOutcome> {
        match outcome {
            _ if is_there(&write::read_consistent(self.project)?) => Ok(RunOutcome::Delivered),
            RunOutcome::Delivered => failed(phrase!(
                "the agent ended without reporting through `{command}`",
                "agent 结束时没有通过 `{command}` 汇报"
            )),
            other => Ok(other),
        }
    }

    fn scratch_of(&self, task: &Task) -> Result<Worktree> {
        let work = history::work_of(self.project, self.snapshot, task)?;
        let branch =
            if let crate::history::Origin::Branch { tip, .. } = work.origin { Some(tip) } else { None };
        self.scratch_at(&branch.map_or_else(|| self.target_tip(), Ok)?)
    }

    fn scratch_at(&self, commit: &ObjectId) -> Result<Worktree> {
        Worktree::scratch(
            self.project,
            self.snapshot,
            &format!("{}-{}", self.role.name, self.job.slot + 1),
            commit,
        )
    }

    pub(super) fn target_tip(&self) -> Result<ObjectId> {
        target_check::tip(self.project, self.snapshot)
    }
}

/// Returns the drafts that the role has proposed between two readings.
pub fn new_drafts(before: &Snapshot, now: &Snapshot, role: &RoleName) -> Vec<TaskId> {
    let is_its = |id: &&TaskId| {
        now.ledger_state
            .tasks
            .get(id)
            .and_then(|known| known.drafted_by.as_ref())
            .is_some_and(|by| by.is(role))
    };
    now.board
        .tasks
        .iter()
        .map(|task| &task.id)
        .filter(is_its)
        .filter(|id| before.task(id).is_err())
        .cloned()
        .collect()
}
