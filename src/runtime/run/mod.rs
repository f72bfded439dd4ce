//! Carries out one run: an agent is started on a task, and git and the check decide what came of it.

mod ahead;
mod answers;
mod blame;
mod briefing;
pub mod budget;
pub mod checkout_monitor;
mod conversation;
mod duties;
mod place;
mod provider;
mod restrictions;
pub mod transcript;

use std::rc::Rc;
use std::time::Duration;

pub use self::conversation::role_environment;
pub use self::duties::new_drafts;
use self::transcript::Note;
use super::RunHandle;
use super::agent::{self, AgentEvent};
use super::check::{self, Checker};
use super::link::{self, LinkRequest};
use super::restriction::Denial;
use super::site::{Site, SiteContext};
use super::worktree::Worktree;
use crate::board::{EntryKind, Task, TaskId};
use crate::config::RoleConfig;
use crate::error::Error;
use crate::error::{ErrorKind, Result};
use crate::logging::LogFailure;
use crate::phrase::Phrase;
use crate::project::{AcceptedSnapshot, Project};
use crate::rules::Duty;
use crate::rules::restriction::Restriction;
use crate::store::journal::{Placement, Run, RunLog, RunOutcome, RunResult, SeenBrief};
use crate::write;
use crate::write::plan::running::plan_log;

const WHILE_BOARD_IS_AWAY: Duration = Duration::from_millis(250);

/// Describes what an agent is started for.
#[derive(Clone, Debug)]
pub struct Job {
    pub role: RoleConfig,
    pub duty: Duty,
    /// A planner has no task.
    pub task: Option<Task>,
    /// Says which of the role's instances runs the job.
    pub slot: usize,
    pub is_fresh: bool,
    pub wants_stronger_model: bool,
    /// These headings and texts go at the end of the agent's brief.
    pub notes: Vec<(Phrase, String)>,
    /// These notes are about earlier runs, which an agent that goes on in its conversation remembers.
    pub past: Vec<(Phrase, String)>,
    /// The try before this one failed on these.
    pub restrictions: Vec<Restriction>,
}

struct RunContext<'a> {
    project: &'a Project,
    snapshot: &'a AcceptedSnapshot,
    job: &'a Job,
    role: &'a RoleConfig,
    handle: &'a RunHandle,
    log: RunLog,
    /// This is the run as other processes last saw it.
    published: Run,
    /// Set while publishing fails, so that the failure is logged once and not at each tick.
    publish_has_failed: bool,
    has_waited_for_board: bool,
    /// Set if the program ended with a sub-agent stopped, so that even work that was handed in is unfinished.
    has_stopped_subagent: bool,
    has_changed_nothing: bool,
    has_failed_setup: bool,
    /// The conversation knows this once its model has answered.
    seen_brief: Option<SeenBrief>,
    has_answered: bool,
    /// The sandbox refused the agent these.
    denials: Vec<Denial>,
    /// One site serves the run's `setup`, agent and check. It is opened when the first of them is due.
    site: Option<Rc<dyn Site>>,
}

pub fn blocks_of(task: &Task) -> usize {
    task.history.iter().filter(|entry| entry.kind == EntryKind::Blocked).count()
}

/// Returns when none of the run's processes is left. An error means that it could not even be recorded.
pub fn execute(project: &Project, snapshot: &AcceptedSnapshot, job: &Job, handle: &RunHandle) -> Result<Run> {
    let role = &job.role;
    let log = project.journal().begin(Run {
        role: snapshot.known_name(&role.name).unwrap_or(&role.name).clone(),
        duty: job.duty,
        task: job.task.as_ref().map(|task| task.id.clone()),
        program: role.program().as_ref().map(agent::name).unwrap_or_default(),
        model: role.stronger_model.clone().filter(|_| job.wants_stronger_model).or(role.model.clone()),
        fallback: role.fallback_in_use,
        login: Some(snapshot.config.login_of(role)),
        is_fresh: job.is_fresh,
        blocks: job.task.as_ref().map_or(0, blocks_of),
        ..Run::default()
    })?;
    let label = log_label(&log.run);
    tracing::info!("run started: {label}");
    let mut context = RunContext {
        project,
        snapshot,
        job,
        role,
        handle,
        published: log.run.clone(),
        publish_has_failed: false,
        has_waited_for_board: false,
        has_stopped_subagent: false,
        has_changed_nothing: false,
        has_failed_setup: false,
        seen_brief: None,
        has_answered: false,
        denials: Vec::new(),
        site: None,
        log,
    };
    let worked = context.work();
    let past_deadline = context.past_deadline();
    context.site = None;
    let outcome = worked.unwrap_or_else(|error| match error.kind {
        ErrorKind::Stopped => RunOutcome::Stopped,
        // The signal that ends the supervisor can end its git too.
        _ if handle.is_cancelled() => RunOutcome::Stopped,
        _ if link::is_loss(&error)
            && let Some(outcome) = past_deadline =>
        {
            outcome
        }
        _ if link::is_loss(&error) => {
            context.log.run.link_loss = Some(Phrase::from_fn(|language| error.describe(language)));
            RunOutcome::Lost
        }
        _ => RunOutcome::Failed(Phrase::from_fn(|language| error.describe(language))),
    });
    // A report that was refused while the team's board was away is no fault of the agent's.
    let was_away = (context.has_waited_for_board && job.duty != Duty::Implementer)
        || project.check_team_board_is_here().is_err();
    let outcome =
        if was_away && matches!(outcome, RunOutcome::Failed(_)) { RunOutcome::Stopped } else { outcome };
    let outcome = context.weigh(outcome);
    log_end(&label, &outcome);
    if context.log.run.excuse.is_none() {
        context.record_restrictions(&outcome);
    }
    context.settle_login(&outcome)?;
    context.notice_failed_starts().or_log("tell the PM of a place that is away");
    if job.duty != Duty::Implementer && job.duty != Duty::Integrator && outcome == RunOutcome::Delivered {
        context.write_role_log();
    }
    context.log.write(&Note::of(context.log.run.describe(&outcome)));
    context.log.end(outcome)
}

fn log_label(run: &Run) -> String {
    let task = run.task.as_ref().map_or("-", TaskId::as_str);
    let Run { id, role, duty, program, .. } = run;
    format!("id={} role={role} task={task} duty={} program={program}", id.as_str(), duty.key())
}

/// The log keeps only the first line of a reason, and so leaves out the output that follows it.
fn log_end(label: &str, outcome: &RunOutcome) {
    let name = outcome.key();
    match outcome {
        RunOutcome::Delivered | RunOutcome::Asked | RunOutcome::Stopped => {
            tracing::info!("run ended: {label} outcome={name}")
        }
        RunOutcome::Failed(why) | RunOutcome::OverLimit(why) => {
            tracing::warn!("run ended: {label} outcome={name}: {}", why.english)
        }
        _ => tracing::warn!("run ended: {label} outcome={name}"),
    }
}

impl RunContext<'_> {
    /// Waits while the PM has the checkout on another branch, whose board is not the team's.
    fn await_team_board(&mut self) -> Result<()> {
        while let Err(away) = self.project.check_team_board_is_here() {
            if self.handle.is_cancelled() {
                return Err(Error::new(ErrorKind::Stopped, away.cause.clone()));
            }
            self.has_waited_for_board = true;
            std::thread::sleep(WHILE_BOARD_IS_AWAY);
        }
        Ok(())
    }

    fn site(&mut self, worktree: &Worktree) -> Result<Rc<dyn Site>> {
        if let Some(site) = &self.site {
            return Ok(site.clone());
        }
        let (project, snapshot, handle, role) = (self.project, self.snapshot, self.handle, self.role);
        let request = snapshot.config.runs_on_of(role).map(|runs_on| LinkRequest {
            runs_on,
            role: Some(&role.name),
            label: format!("{} {}", role.name, worktree.name()),
            sandbox: snapshot.config.sandbox_of_program(role),
            agent_time: role.timeout(),
        });
        let site =
            link::open_site(SiteContext { project, snapshot, worktree, handle }, request, &mut |why| {
                self.log.run.placement = Some(Placement::Queued(why));
                self.publish();
            })?;
        self.log.run.placement = site.location().map(|location| Placement::At(location.to_owned()));
        self.publish();
        Ok(self.site.insert(site.into()).clone())
    }

    /// Runs `setup` or a check, with its output going into the run's log.
    fn checking<T>(
        &mut self,
        worktree: &Worktree,
        run: impl FnOnce(&Checker, &mut dyn FnMut(Option<&str>)) -> Result<T>,
    ) -> Result<T> {
        let site = self.site(worktree)?;
        let (project, snapshot, handle, job) = (self.project, self.snapshot, self.handle, self.job);
        let checker = Checker {
            project,
            snapshot,
            worktree,
            site: &*site,
            role: Some(&job.role.name),
            task: job.task.as_ref().map(|task| &task.id),
            handle,
            restarts: check::MOST_KILLS - 1,
        };
        run(&checker, &mut |line| match line {
            Some(text) => self
                .log
                .write(&AgentEvent::Output { text: text[..text.floor_char_boundary(2000)].to_owned() }),
            None => self.publish(),
        })
    }

    /// Runs `setup`, and returns an outcome only if it failed.
    fn set_up(&mut self, worktree: &Worktree) -> Result<Option<RunOutcome>> {
        let failed = self.checking(worktree, |checker, show| checker.set_up(show))?;
        Ok(failed.map(|result| {
            if result.was_killed {
                return RunOutcome::OverLimit(check::killed(&result));
            }
            let why = check::setup_failed(&result);
            (self.log.run.restrictions, self.has_failed_setup) = (result.restrictions, true);
            RunOutcome::Failed(why)
        }))
    }

    fn handed_in(&self) -> Option<RunResult> {
        self.project.journal().handed_in(&self.log.run.id)
    }

    fn publish(&mut self) {
        if self.published == self.log.run {
            return;
        }
        match self.log.publish() {
            Ok(()) => (self.published, self.publish_has_failed) = (self.log.run.clone(), false),
            Err(error) if !self.publish_has_failed => {
                error.log("publishing a run's state");
                self.publish_has_failed = true;
            }
            Err(_) => {}
        }
    }

    /// Adds a line to the role's own log. The work stands whether or not the line can be written.
    fn write_role_log(&self) {
        let (run, language) = (&self.log.run, self.snapshot.board.language);
        let summary = Some(run.result.text(language)).filter(|text| !text.trim().is_empty());
        let summary = summary.unwrap_or_else(|| RunOutcome::Delivered.describe().get(language).to_owned());
        let task = run.task.as_ref().map(|task| format!("{task}: ")).unwrap_or_default();
        let line = task + &summary;
        let written = write::perform(self.project, Some(&run.role), |now, caller| {
            plan_log(self.project, now, caller, &line)
        });
        if let Some(receipt) = written.or_log("add a line to the role's log") {
            write::commit(self.project, &receipt);
        }
    }
}
