//! Decides whether a failed `setup` or check is the task's own fault, and takes up work whose failure was not.

use super::RunContext;
use super::transcript::Note;
use crate::board::Task;
use crate::config::CommandLine;
use crate::error::{ErrorKind, Result};
use crate::logging::LogFailure;
use crate::phrase::{Phrase, phrase, say};
use crate::rules::{Duty, error_text};
use crate::runtime::merge;
use crate::runtime::target_check::{self, TargetChecker};
use crate::runtime::worktree::{self, Worktree};
use crate::store::TargetCheck;
use crate::store::journal::{Excuse, Phase, Run, RunOutcome};

/// What a run finds left by earlier ones whose failure was not the task's.
#[derive(Default)]
pub struct Excused {
    /// Set if the work is finished but for its check.
    pub is_unchecked: bool,
    /// Set if bringing the target in has left conflicts for the agent.
    pub has_conflicts: bool,
    /// This goes into the agent's brief.
    pub note: Option<(Phrase, String)>,
}

fn has_failed_check(run: &Run) -> bool {
    run.check.as_ref().is_some_and(|check| !check.passed && !check.was_killed)
}

impl<'a> RunContext<'a> {
    /// Gives the run an excuse if it has one. A stop while the target is asked makes it a stopped run.
    pub(super) fn weigh(&mut self, outcome: RunOutcome) -> RunOutcome {
        let Some(command) = self.failed_command().filter(|_| matches!(outcome, RunOutcome::Failed(_))) else {
            return outcome;
        };
        self.log.write(&Note::of(phrase!("Does it fail on the target too?", "正在确认目标分支是否同样失败")));
        // If this process dies meanwhile, the next run knows that only the check is left.
        self.publish();
        match self.excuse_for(command) {
            Ok(excuse) => self.log.run.excuse = excuse,
            Err(error) if error.kind == ErrorKind::Stopped || self.handle.is_cancelled() => {
                return RunOutcome::Stopped;
            }
            Err(error) => error.log("asking whether the target fails too"),
        }
        outcome
    }

    /// Tells whether the run's check has failed in a way that its agent could do nothing about.
    pub(super) fn fails_as_target_does(&self) -> Result<bool> {
        let Some(command) = self.failed_command() else { return Ok(false) };
        Ok(matches!(self.excuse_for(command)?, Some(Excuse::TargetFails { may_be_own: false, .. })))
    }

    /// Returns the `setup` or check that has failed, unless on a restriction, which has a remedy of its own.
    fn failed_command(&self) -> Option<&'a CommandLine> {
        let (config, run) = (&self.snapshot.config, &self.log.run);
        match &run.check {
            Some(check) if has_failed_check(run) && check.restrictions.is_empty() => {
                target_check::configured(config, &check.command)
            }
            _ => config.setup.as_ref().filter(|_| self.has_failed_setup && run.restrictions.is_empty()),
        }
    }

    fn excuse_for(&self, command: &CommandLine) -> Result<Option<Excuse>> {
        let (project, snapshot, handle) = (self.project, self.snapshot, self.handle);
        // `setup` needs the network, so an earlier pass says little.
        let since = self.has_failed_setup.then_some(self.log.run.started);
        let target = TargetChecker { project, snapshot, handle }.ask(command, since)?;
        if !target.result.passed {
            let may_be_own = self.may_be_own(&target);
            return Ok(Some(Excuse::TargetFails { command: target.result.command, may_be_own }));
        }
        let builds = matches!(self.job.duty, Duty::Implementer | Duty::Integrator);
        let Some(task) = self.job.task.as_ref().filter(|_| builds) else { return Ok(None) };
        // A run that follows an excused one has had the target brought in.
        if self.runs_since_agents_failure(task).iter().any(Run::is_excused_by_target) {
            return Ok(None);
        }
        let branch = worktree::branch_of(project, snapshot, task)?.1;
        Ok(branch
            .filter(|branch| target_check::lacks_code_of(project, snapshot, &branch.tip, &target.commit))
            .map(|_| Excuse::BehindTarget))
    }

    fn may_be_own(&self, target: &TargetCheck) -> bool {
        let (run, theirs) = (&self.log.run, &target.result);
        let Some(ours) = run.check.as_ref().filter(|check| check.command == theirs.command) else {
            return false;
        };
        let before = error_text::essence(&theirs.output, &[&target.folder.to_string_lossy()]);
        let now = error_text::essence(&ours.output, &[&run.worktree.to_string_lossy()]);
        error_text::finds_no_tests(&theirs.output) || error_text::is_another_failure(&before, &now)
    }

    /// Returns the task's latest runs, newest first, as far back as they were excused by the target or cut short
    /// with no agent at work.
    fn runs_since_agents_failure(&self, task: &Task) -> Vec<Run> {
        let runs = self.earlier_runs(task);
        let claimed = runs.iter().rposition(|run| run.is_fresh).unwrap_or_default();
        let runs = runs.into_iter().skip(claimed).rev();
        runs.take_while(|run| {
            run.is_excused_by_target() || (run.was_cut_short() && run.phase != Phase::Agent)
        })
        .collect()
    }

    /// Brings the target into a branch that has waited for it, and says what is left to do.
    pub(super) fn take_up_excused(&mut self, task: &Task, worktree: &Worktree) -> Result<Excused> {
        let earlier = self.runs_since_agents_failure(task);
        // A new claim, as after the PM's `retry`, asks for the agent.
        let is_unchecked = !self.job.is_fresh && earlier.iter().any(has_failed_check);
        let excused = Excused { is_unchecked, ..Excused::default() };
        let last = self.earlier_runs(task).into_iter().rfind(|run| !run.was_cut_short());
        // Work that stands on other tasks' gets the target through a new base.
        let is_on_target = self.snapshot.base(task).is_none_or(|base| base.commit.is_none());
        let shared = last.as_ref().filter(|run| run.excuse == Some(Excuse::SameFailure));
        let Some(excuse) = earlier.iter().chain(shared).find_map(|run| run.excuse.as_ref()) else {
            // The PM may have mended the cause on the target, and there is no work yet that newer code could upset.
            if self.job.is_fresh
                && last.is_some()
                && is_on_target
                && self.never_had_commits(self.snapshot, task)?
            {
                self.catch_up(worktree)?;
            }
            return Ok(excused);
        };
        if let Excuse::TargetFails { command, .. } = excuse
            && let Some(target) = self.project.store.target_check(command).filter(|it| !it.result.passed)
        {
            let words = say!(
                self.snapshot.board.language,
                "`{command}` fails on the target too, as below. Make it pass if that is within your task, as by writing the first tests.\n{}",
                "`{command}` 在目标分支上同样失败，输出如下。若属于你的任务范围（例如写出第一批测试），请让它通过。\n{}",
                target.result.output
            );
            let note = Some((phrase!("The check on the target", "目标分支上的检查"), words));
            return Ok(Excused { note, ..Excused::default() });
        }
        if is_on_target {
            self.catch_up(worktree)?;
        }
        Ok(Excused { has_conflicts: worktree.is_merging(), ..excused })
    }

    fn catch_up(&self, worktree: &Worktree) -> Result<()> {
        let (target, tip) = (target_check::tip(self.project, self.snapshot)?, worktree.tip()?);
        if !target_check::lacks_code_of(self.project, self.snapshot, &tip, &target) {
            return Ok(());
        }
        if self.project.repository.contains(&target, &tip) {
            // A merge would commit what a failed `setup` left, as if it were work.
            worktree.follow(&target).or_log("move a new branch to the target");
        } else {
            merge::bring_target_in(self.project, self.snapshot, worktree)?;
        }
        // The target's new code may need other packages.
        if worktree.is_merging() { Ok(()) } else { worktree.repeat_setup() }
    }
}
