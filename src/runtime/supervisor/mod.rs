//! The supervisor: one process for each repository, which keeps the team working. It sleeps until
//! something happens, and decides by rules alone.

mod absent_verifier;
mod ahead;
mod defaults;
mod detached;
mod dispatch;
mod gathering;
mod housekeeping;
mod landing;
mod lock;
mod lost_links;
mod message_loops;
mod next_step;
mod orders;
mod providers;
mod pull_requests;
mod red_target;
mod same_failure;
mod syncing;
mod team_board;
mod threads;

use self::lock::SupervisorLock;
use crate::git;
use crate::logging::LogFailure;
use crate::rules::running::LoginId;
use crate::write::plan::running::pauses_lifted_by_start;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use jiff::Timestamp;

pub use self::detached::{in_own_session, start_detached};
use self::dispatch::PassResult;
use self::gathering::Gatherings;
use self::housekeeping::Housekeeping;
use self::landing::Landings;
use self::red_target::RedTarget;
use self::threads::spawn_reporting;
use super::RunHandle;
use super::merge::{self, Landing};
use super::sync::{self, Claim, SyncReport, SyncSchedule};
use super::{doctor, places, process, worktree};
use crate::board::{RoleName, TaskId};
use crate::config::RunsOn;
use crate::error::{Error, Result};
use crate::history;
use crate::language::Language;
use crate::phrase::{Phrase, phrase};
use crate::project::{AcceptedSnapshot, Project, Snapshot};
use crate::rules::{CONFIG_FILE, Duty, moves};
use crate::store::journal::{Run, RunOutcome, Supervision};
use crate::watch::AutoPatrol;
use crate::write::{self, Receipt};

pub use self::orders::{Order, give};

const STOP_PAUSE: Duration = Duration::from_secs(1);

pub enum News<'a> {
    Caution(&'a Phrase),
    Started(&'a TaskId, &'a RoleName, Duty),
    Ended(&'a Run),
    Escalated(&'a TaskId, &'a Phrase),

    Landed(&'a Landing),
    Trouble(&'a Error),
}

enum Wake {
    Changed,
    Ended(TaskId, Result<Box<Run>>),

    /// The order is answered with the number of runs that it ended.
    Order(Order, Sender<usize>),
    HandedBack(TaskId),
    Landed(Result<Vec<Landing>>),
    Gathered(TaskId, Result<()>),
    /// The value says whether the command passed on the target.
    TargetChecked(Result<bool>),
    /// The value says whether any merged task's worktree is kept.
    Tidied(Result<bool>),
    Synced(Result<Box<SyncReport>>),
    Signal,
    /// A commit or a turn of patrol has failed.
    Trouble(Error),
}

struct Active {
    task: TaskId,
    owner: Option<RoleName>,
    role: RoleName,
    duty: Duty,
    login: LoginId,
    runs_on: Option<RunsOn>,
    slot: usize,
    handle: RunHandle,
}

struct Supervisor<'a> {
    started: Timestamp,
    project: Project,
    tell: &'a dyn Fn(News),
    wakes: Sender<Wake>,
    to_commit: Sender<Receipt>,
    active: Vec<Active>,
    /// Each of these tasks is held by an order or in its worktree, until [`Wake::HandedBack`].
    taken_over: HashSet<TaskId>,
    landings: Landings,
    base_conflicts: ahead::BaseConflicts,
    gatherings: Gatherings,
    red_target: RedTarget,
    housekeeping: Housekeeping,
    syncs: SyncSchedule,
    has_just_synced: bool,

    /// Each of these orders is answered once its runs have ended.
    unanswered: Vec<(Vec<RunHandle>, Sender<usize>)>,
    /// A stop ends the runs before it sets its flag. Nothing starts in between.
    paused_until: Option<Instant>,
    is_quitting: bool,
    status: Supervision,
    /// This says why the team waits, while the checkout is on another branch.
    away: Option<Phrase>,
    /// Holds the last failure, so that a lasting one is reported once.
    reported: Option<Error>,
    /// Holds the error that makes the supervisor quit, if no order did.
    fatal: Option<Error>,
}

/// Checks all that can be checked before anything starts, and returns what the PM should know.
pub fn prepare(project: &Project, snapshot: &Snapshot) -> Result<Vec<Phrase>> {
    let config = &snapshot.config;
    if config.runnable_roles().next().is_none() && config.merge_after().or(config.answer_after()).is_none() {
        return Err(Error::failed(phrase!(
            "no role in {CONFIG_FILE} has an agent to start",
            "{CONFIG_FILE} 中没有可启动 agent 的角色"
        ))
        .hint(phrase!(
            "Add `roles: [{{name: web, agent: claude}}]`, for example; `helmroom doctor` checks it.",
            "例如加上 `roles: [{{name: web, agent: claude}}]`；`helmroom doctor` 可检查配置。"
        )));
    }
    moves::check_team_running(snapshot)?;
    if let Some(branch) = history::kept_team_branch(project, snapshot).filter(|_| !project.is_board_apart()) {
        return Err(project.away_from(&branch));
    }
    git::supported_version()?;
    doctor::cautions(config)
}

/// Returns why each task that is left is waiting.
pub fn supervise(
    project: &Project,
    snapshot: &AcceptedSnapshot,
    until_idle: bool,
    language: Language,
    tell: &dyn Fn(News),
) -> Result<BTreeMap<TaskId, Phrase>> {
    let (journal, mut cautions) = (project.journal(), prepare(project, snapshot)?);
    let mut lock = SupervisorLock::take(project)?;
    history::target_of(project, snapshot)?;
    write::remember_team_branch(project, snapshot)?;
    cautions.extend(sync::claim_team(project, snapshot, Claim::IfFree)?);
    write::withdraw_notice(project, snapshot, syncing::TAKEN_OVER_NOTICE)?;
    worktree::repair_links(project, snapshot)?;
    let (wakes, wake_receiver) = mpsc::channel();
    threads::forward_signals(wakes.clone())?;
    orders::listen(project, wakes.clone())?;
    process::end_abandoned_runs(project);
    worktree::clear_leftovers(&project.repository);
    journal.tidy()?;
    if let Err(error) = places::remove_leftovers(project) {
        error.log("removing the places of earlier runs");
        tell(News::Trouble(&error));
    }
    if let Err(error) = merge::catch_up(project) {
        error.log("catching up with the target");
        tell(News::Trouble(&error));
    }
    write::observe_all(project, snapshot, pauses_lifted_by_start(snapshot))?;

    for caution in &cautions {
        tell(News::Caution(caution));
    }
    threads::watch(project, snapshot, language, wakes.clone());
    let (to_commit, committer) = threads::start_committer(project, wakes.clone());
    tracing::info!(target: "helmroom", "the supervisor started");

    let status = Supervision { cautions, ..Supervision::default() };
    journal.publish(Some(&status))?;
    let supervisor = Supervisor {
        started: Timestamp::now(),
        project: project.clone(),
        tell,
        wakes,
        to_commit,
        active: Vec::new(),
        landings: Landings::default(),
        base_conflicts: ahead::BaseConflicts::default(),
        gatherings: Gatherings::default(),
        red_target: RedTarget::default(),
        housekeeping: Housekeeping::default(),
        // The claim was a sync, but it did not look at the pull requests.
        syncs: if snapshot.config.lands_by_pull_request() {
            SyncSchedule::default()
        } else {
            SyncSchedule::after_sync()
        },
        has_just_synced: false,
        taken_over: HashSet::new(),
        unanswered: Vec::new(),
        paused_until: None,
        is_quitting: false,
        away: None,
        status,
        reported: None,
        fatal: None,
    };
    let outcome = supervisor.run_loop(&mut lock, &wake_receiver, until_idle);
    // A panic of that thread is already in the log, and its changes are still in the outbox.
    let _ = committer.join();
    for wake in wake_receiver.try_iter() {
        if let Wake::Trouble(error) = wake {
            tell(News::Trouble(&error));
        }
    }
    journal.publish(None).or_log("withdraw the supervisor's status");
    drop(lock);
    if let Err(error) = sync::release_team(project) {
        error.log("telling the other clones of the end");
        tell(News::Trouble(&error));
    }
    // A PM who is away is notified of what the last runs left.
    write::read_consistent(project)
        .and_then(|now| AutoPatrol::new(project.clone(), language).notify_of(&now))
        .or_log("notify the PM");
    tracing::info!(target: "helmroom", "the supervisor ended");
    outcome
}

impl Supervisor<'_> {
    fn run_loop(
        mut self,
        lock: &mut SupervisorLock,
        wake_receiver: &Receiver<Wake>,
        until_idle: bool,
    ) -> Result<BTreeMap<TaskId, Phrase>> {
        loop {
            let is_idle = self.is_idle();
            if self.is_quitting && is_idle {
                return self.fatal.map_or(Ok(BTreeMap::new()), Err);
            }
            if lock.renew(&self.project, &self.wakes).or_log("renew the supervisor's lock") == Some(true) {
                self.project.journal().publish(Some(&self.status)).or_log("publish the supervisor's status");
            }
            let result =
                if self.is_quitting { Ok(PassResult::default()) } else { self.run_pass(Timestamp::now()) };
            let pass = match result {
                Ok(pass) => pass,
                Err(error) if is_idle && (until_idle || !self.project.repository.common_dir.exists()) => {
                    return Err(error);
                }
                Err(error) => {
                    if self.reported.replace(error.clone()).as_ref() != Some(&error) {
                        error.log("reading the board");
                        (self.tell)(News::Trouble(&error));
                    }
                    PassResult::default()
                }
            };
            if pass.is_stale || (self.is_quitting && self.is_idle()) {
                for wake in wake_receiver.try_iter() {
                    self.handle_wake(wake);
                }
                continue;
            }
            if until_idle && self.is_idle() && (pass.due.is_none() || pass.stop.is_some()) {
                return pass.stop.map_or(Ok(pass.waits), Err);
            }
            let timeout = pass
                .due
                .into_iter()
                .chain(pass.later)
                .min()
                .map(|at| at.saturating_duration_since(Instant::now()));
            let first = timeout.map_or_else(
                || wake_receiver.recv().ok(),
                |timeout| wake_receiver.recv_timeout(timeout).ok(),
            );
            for wake in first.into_iter().chain(wake_receiver.try_iter()) {
                self.handle_wake(wake);
            }
        }
    }

    fn is_idle(&self) -> bool {
        self.active.is_empty() && self.chores().next().is_none() && self.gatherings.is_idle()
    }

    /// Returns the work under way that belongs to no run and no gathering.
    fn chores(&self) -> impl Iterator<Item = &RunHandle> {
        [&self.landings.under_way, &self.red_target.under_way, &self.housekeeping.under_way]
            .into_iter()
            .flatten()
    }

    /// The files are read afresh, since our own claim may be newer than any event.
    fn run_pass(&mut self, now: Timestamp) -> Result<PassResult> {
        let snapshot = Arc::new(self.read_team_board()?.for_launching()?);
        self.reported = None;
        if self.yield_to_other_clone(&snapshot) {
            return Ok(PassResult::default());
        }
        self.red_target.read(&self.project);
        let mut pass = self.dispatch(&snapshot, now)?;

        if !pass.is_stale {
            self.take_defaults(&snapshot, now, &mut pass);
        }
        if !pass.is_stale {
            self.land_approved(&snapshot, Instant::now(), &mut pass);
            self.watch_red_target(&snapshot, &mut pass);
            self.keep_house(&snapshot, &mut pass);
            self.sync_when_due(&snapshot, &mut pass);
            self.await_pull_requests(&snapshot, &mut pass);
        }
        if !pass.is_stale && pass.waits != self.status.waits {
            self.status.waits.clone_from(&pass.waits);
            self.project.journal().publish(Some(&self.status))?;
        }
        Ok(PassResult { stop: moves::check_team_running(&snapshot).err(), ..pass })
    }

    fn handle_wake(&mut self, wake: Wake) {
        match wake {
            Wake::Changed => {}
            Wake::Trouble(error) => (self.tell)(News::Trouble(&error)),
            Wake::Landed(landings) => {
                match &landings {
                    Ok(landings) => landings.iter().for_each(|landing| (self.tell)(News::Landed(landing))),
                    Err(error) => {
                        error.log("merging");
                        (self.tell)(News::Trouble(error));
                    }
                }
                let failure = landings.as_ref().err().map(|error| &error.cause);
                self.landings.note(landings.as_deref().unwrap_or_default(), failure, Instant::now());
            }
            Wake::Gathered(task, outcome) => self.end_gathering(&task, outcome),
            Wake::TargetChecked(passed) => self.end_target_check(passed),
            Wake::Tidied(is_any_kept) => self.end_housekeeping(is_any_kept),
            Wake::Synced(outcome) => {
                self.syncs.end();
                self.has_just_synced = true;
                // The PM has a notice of it.
                for landing in outcome.or_log("sync").iter().flat_map(|report| &report.landings) {
                    (self.tell)(News::Landed(landing));
                }
            }
            Wake::Signal => _ = self.obey(&Order::Quit),
            Wake::HandedBack(task) => _ = self.taken_over.remove(&task),
            Wake::Order(order, answer) => {
                let ending = self.obey(&order);
                self.unanswered.push((ending, answer));
            }
            Wake::Ended(task, run) => {
                let was_cancelled = self
                    .active
                    .extract_if(.., |active| active.task == task)
                    .all(|active| active.handle.is_cancelled());
                if !was_cancelled && run.as_ref().is_ok_and(|run| run.ending == Some(RunOutcome::Stopped)) {
                    self.paused_until = Some(Instant::now() + STOP_PAUSE);
                }
                match run.and_then(|run| self.project.journal().tidy().map(|()| run)) {
                    Ok(run) => (self.tell)(News::Ended(&run)),
                    // Runs that cannot be recorded cannot be counted, and would be retried without end.
                    Err(error) => {
                        self.obey(&Order::Quit);
                        self.fatal = Some(error);
                    }
                }
            }
        }
        let is_running = |handle: &RunHandle| self.active.iter().any(|active| active.handle.is(handle));
        for (ended, answer) in self.unanswered.extract_if(.., |(ending, _)| !ending.iter().any(is_running)) {
            // Whoever gave the order may have stopped waiting.
            let _ = answer.send(ended.len());
        }
    }

    /// Returns the runs that it ends.
    fn obey(&mut self, order: &Order) -> Vec<RunHandle> {
        let is_meant = |active: &&Active| match order {
            Order::Quit => true,
            Order::Restart(role) => active.role.is(role),
            Order::TakeOver(task) => active.task == *task,
        };
        let ending: Vec<RunHandle> =
            self.active.iter().filter(is_meant).map(|active| active.handle.clone()).collect();
        match order {
            Order::Quit => {
                self.is_quitting = true;
                self.gatherings.cancel();
                self.chores().for_each(RunHandle::cancel);
            }
            Order::TakeOver(task) => _ = self.taken_over.insert(task.clone()),
            Order::Restart(_) => {}
        }
        ending.iter().for_each(RunHandle::cancel);
        ending
    }
}
