//! Finds and kills the processes of runs, without help from their keepers.

use std::collections::{HashMap, HashSet};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::logging::LogFailure;
use crate::platform::{self, Process, ProcessId};
use crate::store::live::{EndCause, MARK, Registration, RunDir};

/// SIGKILL follows SIGTERM after this long, which is enough for git to remove its locks.
const TERM_GRACE: Duration = Duration::from_millis(100);
/// A helmroom that an agent called gets this long to finish writing the board.
const WRITER_GRACE: Duration = Duration::from_millis(400);
/// A keeper gets this long to exit by itself once its run is gone.
const KEEPER_GRACE: Duration = Duration::from_millis(200);
/// A process that waits for a dead disk cannot be killed, and is no reason to hang.
const KILL_TIMEOUT: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(4);

/// Lists the machine's processes at one moment.
pub struct ProcessTable {
    all: Vec<Process>,
    children: HashMap<i32, Vec<usize>>,
}

impl ProcessTable {
    pub fn read() -> Self {
        let all = platform::processes();
        let mut children: HashMap<i32, Vec<usize>> = HashMap::new();
        for (at, process) in all.iter().enumerate() {
            children.entry(process.parent).or_default().push(at);
        }
        Self { all, children }
    }

    /// Returns the live processes that `is_root` picks, and their live descendants.
    pub fn with_descendants(&self, is_root: impl Fn(&Process) -> bool) -> Vec<ProcessId> {
        let mut pending: Vec<usize> = (0..self.all.len()).filter(|&at| is_root(&self.all[at])).collect();
        let (mut seen, mut found) = (HashSet::new(), Vec::new());
        while let Some(at) = pending.pop() {
            if seen.insert(at) {
                let process = &self.all[at];
                pending.extend(self.children.get(&process.id.pid).into_iter().flatten());
                if !process.is_zombie {
                    found.push(process.id.clone());
                }
            }
        }
        found
    }

    /// Returns a run's processes. They all descend from a live keeper that adopts orphans. Otherwise they are
    /// known by the keeper's last record and by the mark in their environment.
    pub fn members(&self, run: &RunDir, registration: &Registration) -> Vec<ProcessId> {
        if !registration.is_of_this_boot() {
            return Vec::new();
        }
        let keeper = &registration.keeper;
        let has_live_keeper = self.all.iter().any(|process| process.id == *keeper && !process.is_zombie);
        let (recorded, mark) = (run.members(), format!("{MARK}={}", run.name()));
        let may_have_lost_orphans = !has_live_keeper || !platform::CAN_ADOPT_ORPHANS;
        let mut members = self.with_descendants(|process| {
            process.id == *keeper
                || recorded.contains(&process.id)
                || (may_have_lost_orphans && platform::was_started_with(process.id.pid, &mark))
        });
        members.retain(|member| member != keeper);
        members
    }
}

/// Returns whether this process descends from `ancestor`.
pub fn is_own_ancestor(ancestor: &ProcessId) -> bool {
    platform::own_ancestry().any(|process| process.id == *ancestor)
}

fn is_this_process(process: &ProcessId) -> bool {
    u32::try_from(process.pid) == Ok(std::process::id())
}

/// Kills the processes of the runs, except their keepers and this process.
pub fn kill_members(runs: &[(RunDir, Registration)]) {
    let Some(locks) = runs.first().map(|(run, _)| run.locks()) else { return };
    for (run, known) in runs {
        cancel_turn(run, known);
    }
    let containers: Vec<_> = runs.iter().filter_map(|(run, known)| remove_container(run, known)).collect();
    let (started, mut seen) = (Instant::now(), HashSet::new());
    let mut terminated = HashSet::new();
    let keepers: Vec<ProcessId> = runs
        .iter()
        .filter(|(_, known)| known.has_live_keeper())
        .map(|(_, known)| known.keeper.clone())
        .collect();
    loop {
        if started.elapsed() >= KILL_TIMEOUT {
            tracing::warn!("gave up killing a run's processes after {KILL_TIMEOUT:?}");
            break;
        }
        let table = ProcessTable::read();
        seen.extend(runs.iter().flat_map(|(run, known)| table.members(run, known)));
        let is_ours = |member: &ProcessId| {
            is_this_process(member)
                || containers.iter().any(|engine| Ok(engine.id()) == member.pid.try_into())
        };
        let mut members = table.with_descendants(|process| seen.contains(&process.id));
        members.retain(|member| !is_ours(member));
        let is_empty = members.is_empty();
        if started.elapsed() < WRITER_GRACE {
            let writers = table.with_descendants(|process| {
                members.contains(&process.id) && platform::has_file_open_in(process.id.pid, &locks)
            });
            members.retain(|member| !writers.contains(member));
        }
        let had_orphans =
            (is_empty || started.elapsed() >= WRITER_GRACE) && kill_newest_orphans(&keepers, is_ours);
        if is_empty && !had_orphans {
            break;
        }
        for member in members {
            if started.elapsed() >= TERM_GRACE {
                member.signal(Signal::KILL);
            } else if terminated.insert(member.clone()) {
                member.signal(Signal::TERM);
            }
        }
        std::thread::sleep(PAUSE);
    }
    for mut engine in containers {
        while matches!(engine.try_wait(), Ok(None)) && started.elapsed() < KILL_TIMEOUT {
            std::thread::sleep(PAUSE);
        }
        // A failed removal is ordinary, since the engine removes a container that ends by itself.
        if matches!(engine.try_wait(), Ok(None)) {
            tracing::warn!("the engine has not removed a run's container after {KILL_TIMEOUT:?}");
        }
    }
}

/// Tells the run's program that its turn is cancelled. Nothing waits for it to read or answer that.
fn cancel_turn(run: &RunDir, registration: &Registration) {
    // The program reads the input that its keeper was given.
    if let Some(line) = run.take_cancellation().filter(|_| registration.has_live_keeper())
        && let Err(error) = platform::write_to_input_of(registration.keeper.pid, &line)
    {
        tracing::debug!("could not cancel a run's turn: {error}");
    }
}

/// Kills the keepers' newest orphans as fast as they come, and returns whether there were any. A process that
/// forks and exits without pause has a new ID by the time the whole table is read.
fn kill_newest_orphans(keepers: &[ProcessId], is_spared: impl Fn(&ProcessId) -> bool) -> bool {
    const MOST_ROUNDS: usize = 200;
    let is_orphan = |process: &Process| {
        let above =
            std::iter::successors(platform::process(process.parent), |one| platform::process(one.parent));
        !process.is_zombie && !is_spared(&process.id) && above.take(4).any(|one| keepers.contains(&one.id))
    };
    for round in 0..MOST_ROUNDS {
        let mut is_quiet = true;
        for orphan in platform::newest_processes().into_iter().filter(is_orphan) {
            orphan.id.signal(Signal::KILL);
            is_quiet = false;
        }
        if is_quiet {
            return round > 0;
        }
    }
    true
}

/// Has the engine remove the run's container, whose processes do not descend from the keeper.
fn remove_container(run: &RunDir, registration: &Registration) -> Option<std::process::Child> {
    let engine = registration.container.as_deref().filter(|name| ["docker", "podman"].contains(name))?;
    let mut command = Command::new(engine);
    command.args(["rm", "--force"]).args((engine == "podman").then_some("--time=0")).arg(run.name());
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .or_log("start the engine to remove a run's container")
}

/// Kills the runs and their keepers.
pub fn kill_runs(runs: &[(RunDir, Registration)]) {
    for (run, _) in runs {
        run.note(EndCause::Stop);
    }
    let keepers = || runs.iter().filter(|(_, known)| known.has_live_keeper()).map(|(_, known)| &known.keeper);
    let signal_keepers = |signal| {
        for keeper in keepers() {
            keeper.signal(signal);
        }
    };
    kill_members(runs);
    signal_keepers(Signal::TERM);
    let signalled = Instant::now();
    while keepers().next().is_some() && signalled.elapsed() < KEEPER_GRACE {
        std::thread::sleep(PAUSE);
    }
    if keepers().next().is_some() {
        // The keeper is suspended first, so that it starts nothing between the last listing and its own end.
        signal_keepers(Signal::STOP);
        kill_members(runs);
        signal_keepers(Signal::KILL);
    }
}
