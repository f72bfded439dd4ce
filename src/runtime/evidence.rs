//! Gathers the evidence that takes running something: the check, the task's tests without the rest of its
//! change, and the commands of its criteria. All of it runs in the check's sandbox, in scratch worktrees.

use super::RunHandle;
use super::check::{self, Checker};
use super::preview::pictures::Picturing;
use super::target_check::{self, TargetChecker};
use crate::board::Task;
use crate::config::CommandLine;
use crate::error::{Error, ErrorKind, Result};
use crate::evidence::{self, Evidence, Inspection, Pictures, TestTrial, mask};
use crate::git::ObjectId;
use crate::history::{self, Origin, Work};
use crate::phrase::{Phrase, phrase};
use crate::project::{AcceptedSnapshot, Project};
use crate::store::evidence::Gathered;
use crate::store::journal::CheckResult;

pub struct Gathering<'a> {
    pub project: &'a Project,
    pub snapshot: &'a AcceptedSnapshot,
    pub task: &'a Task,
    pub handle: &'a RunHandle,
    /// This is told of each step as it begins.
    pub announce: &'a dyn Fn(Phrase),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// What is known of this commit is not run again.
    Missing,
    All,
}

impl Gathering<'_> {
    /// Stores the results together at the end, so a stop leaves the earlier ones as they were.
    pub fn run(&self, extent: Extent) -> Result<()> {
        let (id, stored) = (&self.task.id, self.project.store.evidence(&self.task.id));
        let _lock = stored.lock()?.ok_or_else(|| {
            Error::refused(phrase!("the evidence of {id} is being gathered already", "{id} 的证据已在收集中"))
        })?;
        let work = history::work_of(self.project, self.snapshot, self.task)?;
        let known = evidence::evidence_of(self.project, self.snapshot, self.task, &work)?;
        let commit = known.commit.clone().ok_or_else(|| {
            Error::failed(phrase!("{id} has no commit to gather evidence on", "{id} 还没有可收集证据的提交"))
        })?;
        let mut gathered =
            Gathered { commit, check: None, test_trial: TestTrial::NotGathered, commands: Vec::new() };
        match self.fill(&mut gathered, &known, &work, extent) {
            Err(error) if error.kind == ErrorKind::Stopped || self.handle.is_cancelled() => Err(error),
            Err(error) => {
                gathered.test_trial =
                    TestTrial::Error(Phrase::from_fn(|language| mask(error.cause.get(language))));
                stored.save(&gathered).and(Err(error))
            }
            Ok(()) => stored
                .save(&gathered)
                .and_then(|()| self.take_pictures(&known, &work, &gathered.commit, extent)),
        }
    }

    fn take_pictures(&self, known: &Evidence, work: &Work, commit: &ObjectId, extent: Extent) -> Result<()> {
        if known.pictures == Pictures::NotWanted || (extent == Extent::Missing && !known.pictures.are_due()) {
            return Ok(());
        }
        (self.announce)(phrase!("Taking pictures…", "正在截图…"));
        let Self { project, snapshot, task, handle, .. } = *self;
        Picturing { project, snapshot, task, work, handle }.run(commit)
    }

    fn fill(&self, gathered: &mut Gathered, known: &Evidence, work: &Work, extent: Extent) -> Result<()> {
        let (config, keeps) = (&self.snapshot.config, extent == Extent::Missing);
        let check = evidence::check_of(config, self.task);
        gathered.check = known.check.clone().filter(|_| keeps);
        let commands = known.criteria.iter().filter_map(|criterion| criterion.command.as_ref());
        let mut due = Vec::new();
        for command in commands.filter(|command| command.is_allowed) {
            match &command.result {
                Some(result) if keeps => gathered.commands.push(result.clone()),
                _ if due.contains(&&command.line) => {}
                _ => due.push(&command.line),
            }
        }
        let due_check = check.filter(|_| gathered.check.is_none());
        if due_check.is_some() || !due.is_empty() {
            (self.announce)(phrase!("Running the work…", "正在运行这份改动…"));
            self.in_worktree(&gathered.commit.clone(), |checker| {
                if let Some(check) = due_check {
                    gathered.check = Some(result_of(checker, check)?);
                }
                for line in due {
                    gathered.commands.push(result_of(checker, &CommandLine::Shell(line.clone()))?);
                }
                Ok(())
            })?;
        }
        let inspection = evidence::inspect(self.project, self.snapshot, config, self.task, work)?;
        gathered.test_trial = match (check, &known.test_trial) {
            (Some(check), trial) if inspection.obstacle_to_trial(true).is_none() => match trial {
                TestTrial::Fails(_) | TestTrial::Passes if keeps => trial.clone(),
                _ => self.try_tests(check, work, &gathered.commit, &inspection, extent)?,
            },
            _ => TestTrial::NotGathered,
        };
        Ok(())
    }

    fn try_tests(
        &self,
        check: &CommandLine,
        work: &Work,
        commit: &ObjectId,
        inspection: &Inspection,
        extent: Extent,
    ) -> Result<TestTrial> {
        let base = self.without_the_change(work, commit)?;
        let with_tests = self.project.repository.commit_with_files(&base, commit, &inspection.test_files)?;
        (self.announce)(phrase!(
            "Running its tests without the rest of its change…",
            "正在去掉其余改动运行它的测试…"
        ));
        let result = self.in_worktree(&with_tests, |checker| result_of(checker, check))?;
        if result.passed {
            // The tests that could not be brought along might have failed.
            return Ok(if inspection.has_inline_tests { TestTrial::InlineTests } else { TestTrial::Passes });
        }
        (self.announce)(phrase!("Running the check on the target alone…", "正在单独检查目标分支…"));
        let bare = self.bare_result(check, &base, extent)?;
        Ok(if bare.passed { TestTrial::Fails(result.output) } else { TestTrial::TargetFails(bare.output) })
    }

    /// Returns the target, unless that has the work already or lacks what the work was built on.
    fn without_the_change(&self, work: &Work, commit: &ObjectId) -> Result<ObjectId> {
        let (repository, start) = (&self.project.repository, evidence::start_of(work));
        let is_fit = |target: &&ObjectId| {
            matches!(work.origin, Origin::Branch { .. })
                && !repository.contains(target, commit)
                && start.is_some_and(|start| repository.contains(target, start))
        };
        work.target.tip.as_ref().filter(is_fit).or(start).cloned().ok_or_else(|| {
            Error::failed(phrase!(
                "the work begins with the repository's first commit",
                "这份改动始于仓库的第一个提交"
            ))
        })
    }

    /// Returns the check's result without the work. That on the target as it is now may be known already.
    fn bare_result(&self, check: &CommandLine, base: &ObjectId, extent: Extent) -> Result<CheckResult> {
        let (project, snapshot, handle) = (self.project, self.snapshot, self.handle);
        let target = target_check::tip(project, snapshot)?;
        if extent == Extent::All || !target_check::has_same_code(project, snapshot, base, &target) {
            return self.in_worktree(base, |checker| result_of(checker, check));
        }
        let result = TargetChecker { project, snapshot, handle }.result_of(check)?;
        if result.command == check.to_string() {
            Ok(result)
        } else {
            Err(Error::failed(check::setup_failed(&result)))
        }
    }

    fn in_worktree<T>(&self, commit: &ObjectId, run: impl FnOnce(&Checker) -> Result<T>) -> Result<T> {
        let task = Some(&self.task.id);
        Checker::in_scratch(self.project, self.snapshot, "evidence", commit, task, self.handle, |checker| {
            if let Some(failed) = checker.set_up(&mut |_| {})? {
                return Err(Error::failed(check::setup_failed(&failed)));
            }
            run(checker)
        })
    }
}

/// A command that was killed has neither passed nor failed.
fn result_of(checker: &Checker, command: &CommandLine) -> Result<CheckResult> {
    let result = checker.check(command, &mut |_| {})?;
    if result.was_killed { Err(Error::failed(check::killed(&result))) } else { Ok(result) }
}
