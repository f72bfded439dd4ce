//! One pass over the board, which ends the runs that are no longer wanted and starts those that are.

use super::ahead::{BaseState, Bases};
use super::providers::{Providers, turn_to_probe};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::next_step::{Next, TaskRuns};
use super::{Active, News, Supervisor, Wake, lost_links, same_failure, spawn_reporting};
use crate::board::{RoleName, State, Task, TaskId};
use crate::config::RoleConfig;
use crate::error::{Error, Result};
use crate::logging::LogFailure;
use crate::phrase::{Phrase, phrase};
use crate::project::{AcceptedSnapshot, Snapshot};
use crate::rules::running::paused_login;
use crate::rules::schedule::{Schedule, Wait, urgency};
use crate::rules::{Duty, PathSet};
use crate::runtime::RunHandle;
use crate::runtime::doctor;
use crate::runtime::fresh_start;
use crate::runtime::run::budget::daily_cap;
use crate::runtime::run::{self, Job};
use crate::runtime::worktree::HeldTask;
use crate::store::journal::Run;
use crate::write::{self, Plan, TaskPlanner};

const LOOK_FOR_EMPTY_WORKTREE: Duration = Duration::from_secs(5);
const LOOK_FOR_PROGRAM: Duration = Duration::from_secs(30);
/// The day can change sooner than planned, if the clock is set or the machine sleeps.
const LOOK_FOR_NEW_DAY: Duration = Duration::from_mins(1);

/// The result of one pass over the board: why tasks wait, and when to wake next.
#[derive(Default)]
pub struct PassResult {
    pub waits: BTreeMap<TaskId, Phrase>,
    /// A task can go on by itself at this time.
    pub due: Option<Instant>,
    /// The next pass is due at this time, for something that `--until-idle` does not wait for.
    pub later: Option<Instant>,
    /// Tasks wait for these commands to pass on the target.
    pub awaited_commands: BTreeSet<String>,
    /// The board was written to, so the snapshot is out of date.
    pub is_stale: bool,
    /// This is `Some` while the team is stopped.
    pub stop: Option<Error>,
}

impl PassResult {
    pub fn recheck_at(&mut self, at: Instant) {
        self.later = Some(self.later.map_or(at, |later| later.min(at)));
    }

    pub fn wake_at(&mut self, at: Instant) {
        self.due = Some(self.due.map_or(at, |due| due.min(at)));
    }
}

impl Active {
    fn is_wanted(&self, snapshot: &Snapshot) -> bool {
        // A task that is missing may be a file that is half written.
        let Ok(task) = snapshot.task(&self.task) else { return !snapshot.is_stopped(&self.role) };
        let is_at_work = matches!(task.state, State::InProgress | State::Submitted | State::InReview);
        // A submission may be approved before the run that made it has ended.
        let is_over = task.state == State::Approved && self.duty != Duty::Verifier;
        !snapshot.is_stopped(&self.role) && (is_at_work || is_over) && task.owner == self.owner
    }
}

impl Supervisor<'_> {
    pub(super) fn dispatch(
        &mut self,
        snapshot: &Arc<AcceptedSnapshot>,
        now: Timestamp,
    ) -> Result<PassResult> {
        for active in &self.active {
            if active.is_wanted(snapshot) {
                active.handle.offer(
                    snapshot.ledger_state.running.waiting_for(&active.role, now).cloned().collect(),
                    snapshot.board.task(active.task.as_str()).cloned(),
                );
            } else {
                active.handle.cancel();
            }
        }
        if let Some(until) = self.paused_until.filter(|until| *until > Instant::now()) {
            return Ok(PassResult { due: Some(until), ..PassResult::default() });
        }
        self.note_held_tasks();
        self.gather(snapshot);
        self.notice_absent_verifier(snapshot).or_log("tell the PM of a verifier without a program");
        let runs = self.project.journal().runs();
        self.end_message_loops(snapshot, &runs.open);
        lost_links::cancel_misplaced(snapshot, &self.active, &runs.open);
        if self.pause_on_same_failure(snapshot, &runs, now).or_log("compare the failures") == Some(true) {
            return Ok(PassResult { is_stale: true, ..PassResult::default() });
        }

        // Work that is under way is finished before new work begins.
        let order = [State::Submitted, State::InProgress, State::Rejected, State::Ready];
        let rank = |task: &Task| order.iter().position(|state| *state == task.state);
        let mut tasks: Vec<&Task> = snapshot.board.tasks.iter().filter(|task| rank(task).is_some()).collect();
        tasks.retain(|task| !self.active.iter().any(|active| active.task == task.id));
        // Work that waits for the PM alone may be most of the board.
        tasks.retain(|task| !snapshot.awaits_decision(task));
        tasks.sort_by_cached_key(|task| {
            (turn_to_probe(runs.of(&task.id)), rank(task), urgency(task), task.owner.is_none())
        });

        let (mut pass, schedule) = (PassResult::default(), Schedule::of(snapshot));
        let providers = Providers::of(snapshot, &runs);
        let daily_cap = daily_cap(snapshot, runs.iter(), now);
        pass.later = daily_cap.as_ref().map(|_| Instant::now() + LOOK_FOR_NEW_DAY);
        let (project, leases) = (self.project.clone(), self.project.store.leases());
        let bases = Bases::read(&project, snapshot, &runs)?;
        self.take_back_outdated(snapshot, &bases, &mut pass);
        for task in tasks {
            if pass.is_stale {
                break;
            }
            let own_runs: &[Run] = &runs.of(&task.id).cloned().collect::<Vec<_>>();
            let task_runs = TaskRuns::of(snapshot, task, own_runs);
            let wait = match task_runs.next() {
                Next::Nothing => unstaffed(snapshot, task),
                Next::Wait(why) => Some(why),
                Next::Escalate(why) => self.escalate(snapshot, task, &task_runs, why, &mut pass),
                Next::Start(Duty::Coordinator, _) if let Some(cap) = daily_cap.clone() => {
                    self.escalate(snapshot, task, &task_runs, cap, &mut pass)
                }
                Next::Start(duty, roles) => {
                    let base = bases.state(task);
                    let hold = self
                        .hold_on_task(snapshot, &schedule, task, duty, &base)
                        .or(daily_cap.clone())
                        .or_else(|| lost_links::hold(&task.id, own_runs, self.started, &leases, &mut pass))
                        .or_else(|| self.red_target.hold(snapshot, task, duty, &task_runs, &mut pass))
                        .or_else(|| self.hold_for_room(snapshot, task, duty, &runs.open, &mut pass));
                    // A process that leaves a folder causes no file event.
                    let hold = hold.or_else(|| {
                        fresh_start::hold(&self.project, snapshot, task)
                            .inspect(|_| pass.recheck_at(Instant::now() + LOOK_FOR_EMPTY_WORKTREE))
                    });
                    let held = |role: &&RoleConfig| {
                        hold.clone()
                            .map_or_else(|| self.free_program(snapshot, role, &providers, &mut pass), Err)
                    };
                    let programs: Vec<Result<RoleConfig, Phrase>> = roles.iter().map(held).collect();
                    match programs.iter().flatten().next() {
                        None => programs.into_iter().find_map(Result::err),
                        Some(_)
                            if let (BaseState::Outdated(wanted), Duty::Implementer | Duty::Integrator) =
                                (&base, duty) =>
                        {
                            self.renew_base(snapshot, task, wanted, &mut pass)
                        }
                        Some(free) => {
                            self.start(snapshot, task, &task_runs, free, duty, &mut pass).err().map(|error| {
                                error.log(&format!("starting {}", task.id));
                                error.cause.clone()
                            })
                        }
                    }
                }
            };
            pass.waits.extend(wait.map(|why| (task.id.clone(), why)));
        }
        Ok(pass)
    }

    /// Leaves a task alone while a takeover or an `exec` occupies its worktree.
    fn note_held_tasks(&mut self) {
        for held in HeldTask::all(&self.project.repository) {
            if self.taken_over.insert(held.task.clone()) {
                let wakes = self.wakes.clone();
                std::thread::spawn(move || {
                    // After a failure the task stays held, since asking again would fail in a loop.
                    held.wait_until_free().or_log("wait for a worktree")?;
                    // Sending fails only once the supervisor has ended.
                    wakes.send(Wake::HandedBack(held.task)).ok()
                });
            }
        }
    }

    fn hold_on_task(
        &self,
        snapshot: &Snapshot,
        schedule: &Schedule,
        task: &Task,
        duty: Duty,
        base: &BaseState,
    ) -> Option<Phrase> {
        if self.taken_over.contains(&task.id) {
            return Some(phrase!("the PM has taken it over", "已由 PM 接管"));
        }
        let worker = task.owner.as_ref().filter(|_| task.state != State::Submitted);
        if let Some(why) = worker.and_then(|owner| hold_for_terminal(snapshot, owner)) {
            return Some(why);
        }
        if duty == Duty::Verifier && self.gatherings.holds(&task.id) {
            return Some(phrase!("its evidence is being gathered", "正在收集证据"));
        }
        let is_judging = matches!(duty, Duty::Verifier | Duty::Coordinator);
        let scheduled = match base {
            BaseState::Waits(wait) if !is_judging || snapshot.base(task).is_some() => {
                return Some(wait.describe());
            }
            _ if is_judging => return None,
            BaseState::Outdated(_) => schedule.wait_for_others(task),
            _ => schedule.wait(task),
        };
        let wait = match scheduled {
            Some(wait) if task.state != State::InProgress || matches!(wait, Wait::Dependencies(_)) => {
                Some(wait)
            }
            // Of tasks that are all in progress, those that are running go first.
            _ => self
                .active
                .iter()
                .filter(|active| matches!(active.duty, Duty::Implementer | Duty::Integrator))
                .find_map(|active| {
                    let other = snapshot.task(&active.task).ok()?;
                    Wait::beside((task, &PathSet::new(&task.files)), (other, &PathSet::new(&other.files)))
                }),
        };
        wait.as_ref().map(Wait::describe)
    }

    /// Returns the role with the program to start, or what holds it up.
    fn free_program(
        &self,
        snapshot: &Snapshot,
        role: &RoleConfig,
        providers: &Providers,
        pass: &mut PassResult,
    ) -> Result<RoleConfig, Phrase> {
        let (name, most) = (&role.name, snapshot.config.max_parallel());
        if snapshot.is_stopped(name) {
            return Err(phrase!("{name} is stopped", "{name} 已被停止"));
        }
        if let Some(why) = hold_for_terminal(snapshot, name) {
            return Err(why);
        }
        if let Some(missing) = doctor::missing_program(snapshot, role) {
            // Installing the program causes no file event.
            pass.recheck_at(Instant::now() + LOOK_FOR_PROGRAM);
            return Err(missing.cause.clone());
        }
        if let Some(why) = same_failure::hold_on(snapshot, name) {
            return Err(why);
        }
        if snapshot.ledger_state.running.pause_of(name).is_some() {
            return Err(paused_login(name));
        }
        let program = providers.program_for(role, &self.active, pass)?;
        if self.slots_of(name).count() >= role.instances() {
            Err(phrase!("{name} is busy", "{name} 正忙"))
        } else if self.active.len() >= most {
            Err(phrase!("max_parallel is {most}", "已达 max_parallel（{most}）"))
        } else {
            Ok(program)
        }
    }

    fn slots_of<'a>(&'a self, name: &'a RoleName) -> impl Iterator<Item = usize> + 'a {
        self.active.iter().filter(move |active| active.role.is(name)).map(|active| active.slot)
    }

    fn escalate(
        &mut self,
        snapshot: &Snapshot,
        task: &Task,
        task_runs: &TaskRuns,
        why: Phrase,
        pass: &mut PassResult,
    ) -> Option<Phrase> {
        if !snapshot.config.recovery().escalate_on_failure {
            return Some(why);
        }
        let report = task_runs.report(&why);
        if let Err(error) = self.write(&RoleName::pm(), &task.id, |planner| planner.escalate(&report)) {
            error.log(&format!("escalating {}", task.id));
            return Some(error.cause.clone());
        }
        pass.is_stale = true;
        (self.tell)(News::Escalated(&task.id, &why));
        None
    }

    fn start(
        &mut self,
        snapshot: &Arc<AcceptedSnapshot>,
        task: &Task,
        task_runs: &TaskRuns,
        role: &RoleConfig,
        duty: Duty,
        pass: &mut PassResult,
    ) -> Result<()> {
        let is_fresh = matches!(task.state, State::Ready | State::Rejected);
        let mut task = task.clone();
        if is_fresh {
            let claimant =
                task.owner.clone().filter(|_| duty == Duty::Integrator).unwrap_or(role.name.clone());
            task = self.write(&claimant, &task.id, |planner| planner.claim())?.unwrap_or(task);
            pass.is_stale = true;
        }
        let slot =
            (0..).find(|slot| !self.slots_of(&role.name).any(|taken| taken == *slot)).unwrap_or_default();
        let active = Active {
            task: task.id.clone(),
            owner: task.owner.clone(),
            role: role.name.clone(),
            duty,
            login: snapshot.config.login_of(role),
            runs_on: snapshot.config.runs_on_of(role).cloned(),
            slot,
            handle: RunHandle::default(),
        };
        (self.tell)(News::Started(&active.task, &active.role, duty));
        let wants_stronger_model = task_runs.wants_stronger_model();
        let job = Job {
            role: role.clone(),
            duty,
            task: Some(task),
            slot,
            is_fresh,
            wants_stronger_model,
            notes: task_runs.notes(),
            past: task_runs.past(),
            restrictions: task_runs.restrictions().to_vec(),
        };
        let (project, snapshot, handle, id, wakes) = (
            self.project.clone(),
            snapshot.clone(),
            active.handle.clone(),
            active.task.clone(),
            self.wakes.clone(),
        );
        let work = move || run::execute(&project, &snapshot, &job, &handle).map(Box::new);
        spawn_reporting(wakes, phrase!("the run of {id}", "{id} 的运行"), work, |run| {
            Wake::Ended(id, run)
        });
        self.active.push(active);
        Ok(())
    }

    /// The commit is made on another thread, so that a slow hook holds up no order and no stop.
    pub(super) fn write(
        &self,
        name: &RoleName,
        id: &TaskId,
        plan: impl Fn(&TaskPlanner) -> Result<Plan>,
    ) -> Result<Option<Task>> {
        let receipt = write::perform_on_task(&self.project, Some(name), id, plan)?;
        let task = receipt.task.clone();
        // The change stays in the outbox, and is committed with the next one.
        self.to_commit.send(receipt).or_log("hand a change to the committing thread");
        Ok(task)
    }
}

/// An agent in a terminal takes its role's tasks itself.
fn hold_for_terminal(snapshot: &Snapshot, role: &RoleName) -> Option<Phrase> {
    let terminal = snapshot.terminal(role)?;
    let has_agent = terminal.link.program.is_some() || !terminal.status.is_at_shell;
    has_agent.then(|| phrase!("{role} works in a terminal of its own", "{role} 在自己的终端中工作"))
}

fn unstaffed(snapshot: &Snapshot, task: &Task) -> Option<Phrase> {
    if !matches!(task.state, State::Ready | State::Rejected) {
        return None;
    }
    let able = || snapshot.team.agents().map(|role| &role.name).find(|name| snapshot.can_take(name, task));
    Some(match task.owner.as_ref().or_else(able) {
        Some(role) => {
            phrase!("helmroom.yaml gives {role} no agent", "helmroom.yaml 没有为 {role} 配置 agent")
        }
        None => snapshot.why_nobody_takes(task).unwrap_or_else(|| phrase!("has no owner", "没有负责人")),
    })
}
