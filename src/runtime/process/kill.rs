//! Finds and ends the processes of runs. It needs no help from their keepers.

use std::collections::{HashMap, HashSet};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::platform::{self, Process, ProcessId};
use crate::store::live::{MARK, Registration, RunDir};

/// From SIGTERM to SIGKILL: enough for git to remove its locks.
const WARNING: Duration = Duration::from_millis(100);
/// A helmroom that an agent called gets this long to finish writing the board.
const WRITER_GRACE: Duration = Duration::from_millis(400);
/// For a keeper to leave by itself once its run is gone.
const KEEPER_GRACE: Duration = Duration::from_millis(200);
/// A process that waits for a dead disk cannot be killed, and is no reason to hang.
const LONGEST_SWEEP: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(4);

/// The processes of the machine at one moment.
pub struct ProcessTable {
    all: Vec<Process>,
    children: HashMap<i32, Vec<usize>>,
}

impl ProcessTable {
    pub fn take() -> Self {
        let all = platform::processes();
        let mut children: HashMap<i32, Vec<usize>> = HashMap::new();
        all.iter().enumerate().for_each(|(at, process)| children.entry(process.parent).or_default().push(at));
        Self { all, children }
    }

    /// The living among the processes that `is_root` picks and all below them.
    pub fn family(&self, is_root: impl Fn(&Process) -> bool) -> Vec<ProcessId> {
        let mut pending: Vec<usize> = (0..self.all.len()).filter(|&at| is_root(&self.all[at])).collect();
        let (mut seen, mut found) = (HashSet::new(), Vec::new());
        while let Some(at) = pending.pop() {
            if seen.insert(at) {
                let process = &self.all[at];
                pending.extend(self.children.get(&process.id.pid).into_iter().flatten());
                found.extend((!process.is_zombie).then(|| process.id.clone()));
            }
        }
        found
    }

    /// The keeper adopts orphans, so while it lives they are all below it. Where it has died or
    /// cannot adopt, they are known by its last note and by the mark in their environment.
    pub fn members(&self, run: &RunDir, registration: &Registration) -> Vec<ProcessId> {
        if !registration.is_of_this_boot() {
            return Vec::new();
        }
        let keeper = &registration.keeper;
        let is_kept = self.all.iter().any(|process| process.id == *keeper && !process.is_zombie);
        let (noted, mark) = (run.members(), format!("{MARK}={}", run.name()));
        let may_stray = !is_kept || !platform::CAN_ADOPT_ORPHANS;
        let mut members = self.family(|process| {
            process.id == *keeper
                || noted.contains(&process.id)
                || (may_stray && platform::was_started_with(process.id.pid, &mark))
        });
        members.retain(|member| member != keeper);
        members
    }
}

/// Whether this process descends from that one.
pub fn is_above_us(ancestor: &ProcessId) -> bool {
    let own = i32::try_from(std::process::id()).ok().and_then(platform::process);
    let upwards =
        |process: &Process| platform::process(process.parent).filter(|above| above.id != process.id);
    std::iter::successors(own, upwards).any(|process| process.id == *ancestor)
}

fn is_this_process(process: &ProcessId) -> bool {
    u32::try_from(process.pid) == Ok(std::process::id())
}

/// Ends all but the keepers and this process.
pub fn end_members(runs: &[(RunDir, Registration)]) {
    let Some(locks) = runs.first().map(|(run, _)| run.locks()) else { return };
    let containers: Vec<_> = runs.iter().filter_map(|(run, known)| remove_container(run, known)).collect();
    let (started, mut seen) = (Instant::now(), HashSet::new());
    let mut warned = HashSet::new();
    let keepers: Vec<ProcessId> =
        runs.iter().filter(|(_, known)| known.is_kept()).map(|(_, known)| known.keeper.clone()).collect();
    while started.elapsed() < LONGEST_SWEEP {
        let table = ProcessTable::take();
        seen.extend(runs.iter().flat_map(|(run, known)| table.members(run, known)));
        let is_ours = |member: &ProcessId| {
            is_this_process(member)
                || containers.iter().any(|engine| Ok(engine.id()) == member.pid.try_into())
        };
        let mut members = table.family(|process| seen.contains(&process.id));
        members.retain(|member| !is_ours(member));
        let is_empty = members.is_empty();
        if started.elapsed() < WRITER_GRACE {
            let writers = table.family(|process| {
                members.contains(&process.id) && platform::has_file_open_in(process.id.pid, &locks)
            });
            members.retain(|member| !writers.contains(member));
        }
        let has_chased = (is_empty || started.elapsed() >= WRITER_GRACE) && chase(&keepers, is_ours);
        if is_empty && !has_chased {
            break;
        }
        for member in members {
            if started.elapsed() >= WARNING {
                member.signal(Signal::KILL);
            } else if warned.insert(member.clone()) {
                member.signal(Signal::TERM);
            }
        }
        std::thread::sleep(PAUSE);
    }
    for mut engine in containers {
        while matches!(engine.try_wait(), Ok(None)) && started.elapsed() < LONGEST_SWEEP {
            std::thread::sleep(PAUSE);
        }
    }
}

/// A process that forks and exits without pause has a new ID by the time a table is taken. This
/// kills the keepers' newest orphans as fast as they come, and says whether there were any.
fn chase(keepers: &[ProcessId], is_spared: impl Fn(&ProcessId) -> bool) -> bool {
    const MOST_ROUNDS: usize = 200;
    let is_orphan = |process: &Process| {
        let above =
            std::iter::successors(platform::process(process.parent), |one| platform::process(one.parent));
        !process.is_zombie && !is_spared(&process.id) && above.take(4).any(|one| keepers.contains(&one.id))
    };
    let kill_newest = |_: &usize| {
        let newest = platform::newest_processes().into_iter().filter(is_orphan);
        newest.map(|orphan| orphan.id.signal(Signal::KILL)).count() > 0
    };
    (0..MOST_ROUNDS).take_while(kill_newest).count() > 0
}

/// A container's processes are its engine's children, and not ours.
fn remove_container(run: &RunDir, registration: &Registration) -> Option<std::process::Child> {
    let engine = registration.container.as_deref().filter(|name| ["docker", "podman"].contains(name))?;
    let mut command = Command::new(engine);
    command.args(["rm", "--force"]).args((engine == "podman").then_some("--time=0")).arg(run.name());
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
}

/// Ends the runs and their keepers.
pub fn end(runs: &[(RunDir, Registration)]) {
    runs.iter().for_each(|(run, _)| run.mark_stopped());
    let keepers = || runs.iter().filter(|(_, known)| known.is_kept()).map(|(_, known)| &known.keeper);
    end_members(runs);
    keepers().for_each(|keeper| keeper.signal(Signal::TERM));
    let told = Instant::now();
    while keepers().next().is_some() && told.elapsed() < KEEPER_GRACE {
        std::thread::sleep(PAUSE);
    }
    if keepers().next().is_some() {
        // Held still first, so that it starts nothing between the last look and its end.
        keepers().for_each(|keeper| keeper.signal(Signal::STOP));
        end_members(runs);
        keepers().for_each(|keeper| keeper.signal(Signal::KILL));
    }
}
