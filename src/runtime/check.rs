//! Runs `setup`, `check` and `teardown` in a worktree, sandboxed.

use crate::git::ObjectId;
use std::path::Path;
use std::time::{Duration, Instant};

use super::link;
use super::site::{CommandOrder, Prepared, Purpose, Site, SiteContext, Started};
use super::streams::{OutputTail, RunHandle, StreamEvent};
use crate::board::{RoleName, TaskId};
use crate::config::{CommandLine, Config};
use crate::error::{Error, ErrorKind, Result};
use crate::logging::LogFailure;
use crate::phrase::{Phrase, phrase};
use crate::project::{AcceptedSnapshot, Project};
use crate::runtime::launch::{Access, Launch};
use crate::runtime::restriction::{Denials, Remedies};
use crate::runtime::worktree::Worktree;
use crate::store::journal::CheckResult;

pub struct Checker<'a> {
    pub project: &'a Project,
    pub snapshot: &'a AcceptedSnapshot,
    pub worktree: &'a Worktree,
    pub site: &'a dyn Site,
    /// A stop of this role ends the command, as the team's stop does.
    pub role: Option<&'a RoleName>,
    pub task: Option<&'a TaskId>,
    pub handle: &'a RunHandle,
    /// A command that is killed from outside is started again at once, this many times at most.
    pub restarts: usize,
}

/// helmroom gives up on a command that has been killed from outside this often, since it may be killing itself.
pub const MOST_KILLS: usize = 3;

/// Says that the command was killed, and how its output ended.
pub fn killed(CheckResult { command, output, .. }: &CheckResult) -> Phrase {
    phrase!("`{command}` was killed from outside\n{output}", "`{command}` 被外部终止\n{output}")
}

pub fn stopped() -> Error {
    Error::new(ErrorKind::Stopped, phrase!("it was stopped", "已被停止"))
}

/// Describes the start of `setup` or a check, for no role and no task.
pub fn launch_of(config: &Config, command: &CommandLine, folder: &Path) -> Launch {
    Launch {
        role: None,
        task: None,
        argv: command.argv().into_iter().map(str::to_owned).collect(),
        folder: folder.to_owned(),
        env: Vec::new(),
        sandbox: config.sandbox_of_checks(),
        access: Access::Check,
        state: Vec::new(),
        variables: Vec::new(),
        hosts: Vec::new(),
        inbound_port: None,
    }
}

/// Says that `setup` failed, and how its output ended.
pub fn setup_failed(CheckResult { command, output, .. }: &CheckResult) -> Phrase {
    phrase!("setup failed: {command}\n{output}", "setup 失败：{command}\n{output}")
}

impl Checker<'_> {
    /// Calls `run` with a scratch worktree of this name at `commit`, which is torn down and removed afterwards.
    pub fn in_scratch<T>(
        project: &Project,
        snapshot: &AcceptedSnapshot,
        name: &str,
        commit: &ObjectId,
        task: Option<&TaskId>,
        handle: &RunHandle,
        run: impl FnOnce(&Checker) -> Result<T>,
    ) -> Result<T> {
        if handle.is_cancelled() {
            return Err(stopped());
        }
        let worktree = Worktree::scratch(project, snapshot, name, commit)?;
        let site = link::site_of_checks(SiteContext { project, snapshot, worktree: &worktree, handle })?;
        let checker = Checker {
            project,
            snapshot,
            worktree: &worktree,
            site: &*site,
            role: None,
            task,
            handle,
            restarts: MOST_KILLS - 1,
        };
        let outcome = run(&checker);
        // After a stop nothing may start, so the worktree stays for `clean` or its next use.
        if !outcome.as_ref().is_err_and(|error| error.kind == ErrorKind::Stopped) {
            checker.tear_down().or_log("tear down a scratch worktree");
            worktree.throw_away().or_log("remove a scratch worktree");
        }
        outcome
    }

    /// Adds the files that a checkout lacks, and runs `setup` unless it has run here.
    /// Returns its result only if it did not pass.
    /// `show` gets each line of output, and `None` five times a second.
    pub fn set_up(&self, show: &mut dyn FnMut(Option<&str>)) -> Result<Option<CheckResult>> {
        let Prepared { notes, needs_setup } = self.site.prepare(self.context())?;
        self.show_notes(&notes, show);
        let Some(setup) = self.snapshot.config.setup.as_ref().filter(|_| needs_setup) else {
            return Ok(None);
        };
        Ok(Some(self.restarting(|| self.run(setup, Purpose::Setup, show))?).filter(|result| !result.passed))
    }

    fn context(&self) -> SiteContext<'_> {
        SiteContext {
            project: self.project,
            snapshot: self.snapshot,
            worktree: self.worktree,
            handle: self.handle,
        }
    }

    fn show_notes(&self, notes: &[Phrase], show: &mut dyn FnMut(Option<&str>)) {
        for note in notes {
            show(Some(&format!("helmroom: {}", note.get(self.snapshot.board.language))));
        }
    }

    /// Runs a check in a worktree with nothing uncommitted. What the check leaves is removed, so that it is
    /// never taken for an agent's work.
    pub fn check(&self, command: &CommandLine, show: &mut dyn FnMut(Option<&str>)) -> Result<CheckResult> {
        self.restarting(|| self.run(command, Purpose::Check, show))
    }

    /// Runs `teardown`, if there is one. Its failure is an error.
    pub fn tear_down(&self) -> Result<()> {
        let Some(teardown) = &self.snapshot.config.teardown else { return Ok(()) };
        let CheckResult { command, passed, output, .. } =
            self.run(teardown, Purpose::Teardown, &mut |_| {})?;
        if passed {
            return Ok(());
        }
        let output = output.trim_end();
        Err(Error::failed(phrase!(
            "teardown failed: {command}\n{output}",
            "teardown 失败：{command}\n{output}"
        )))
    }

    fn restarting(&self, mut run: impl FnMut() -> Result<CheckResult>) -> Result<CheckResult> {
        for _ in 0..self.restarts {
            let result = run()?;
            if !result.was_killed {
                return Ok(result);
            }
        }
        run()
    }

    fn run(
        &self,
        command: &CommandLine,
        purpose: Purpose,
        show: &mut dyn FnMut(Option<&str>),
    ) -> Result<CheckResult> {
        let config = &self.snapshot.config;
        let launch = Launch {
            role: self.role.cloned(),
            task: self.task.cloned(),
            ..launch_of(config, command, &self.worktree.path)
        };
        let timeout: Duration = config.check_timeout();
        let Started { mut process, notes, view } =
            self.site.start_command(self.context(), CommandOrder { launch, purpose })?;
        self.show_notes(&notes, show);
        let mut denials = Denials::in_sandbox(view);
        let (mut tail, started, mut has_timed_out) = (OutputTail::default(), Instant::now(), false);
        show(Some(&format!("$ {command}")));
        let exit = loop {
            match process.next()? {
                StreamEvent::Stdout(line) | StreamEvent::Stderr(line) => {
                    tail.push(&line);
                    denials.read_line(&line);
                    show(Some(&line));
                }
                StreamEvent::Tick if !has_timed_out && started.elapsed() > timeout => {
                    has_timed_out = true;
                    process.kill();
                }
                StreamEvent::Tick => show(None),
                StreamEvent::Exited(exit) => break exit,
            }
        };
        if has_timed_out {
            tail.push(&format!("helmroom: ended after {}s (check_timeout)", timeout.as_secs()));
        } else if (exit.was_stopped && !exit.was_killed) || (exit.was_killed && self.handle.is_cancelled()) {
            return Err(stopped());
        }
        let remedies = Remedies { project: self.project, snapshot: self.snapshot, task: None };
        Ok(CheckResult {
            restrictions: remedies.restrictions(None, &denials.confirmed(&exit.refused_hosts, true)),
            command: command.to_string(),
            passed: exit.code == Some(0) && !has_timed_out,
            was_killed: exit.was_killed && !has_timed_out,
            output: crate::evidence::mask(&tail.text()),
            ran_on: self.site.location().map(str::to_owned),
        })
    }
}
