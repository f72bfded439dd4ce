//! The process between a launcher and its command. It adopts the command's orphans, serves its
//! sandbox, and ends all of it when the command exits, the launcher dies or a stop flag is set.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};
use signal_hook::iterator::Signals;

use super::kill::{self, ProcessTable};
use super::stop_flags::StopFlags;
use crate::error::{AboutFile, Result};
use crate::language::Language;
use crate::phrase::phrase;
use crate::platform::{self, ProcessId};
use crate::project::Project;
use crate::runtime::sandbox::PreparedCommand;
use crate::runtime::subprocess::{KILLED, print_warning, shell_status};
use crate::runtime::worktree::PrivateGitDir;
use crate::store::live::{Registration, RunDir};
use crate::store::unversioned::{read_json, write_json};
use crate::write;

const TICK: Duration = Duration::from_millis(100);
/// How often the processes are noted down, where no memory limit has them counted at each tick.
const ROLL_CALL: Duration = Duration::from_secs(2);
/// Shells report this status for a program that cannot be started.
const NOT_STARTED: u8 = 127;

/// In a file and not in arguments, which any user can read.
#[derive(Serialize, Deserialize)]
pub(super) struct KeeperSpec {
    #[serde(rename = "confinement")]
    pub prepared: PreparedCommand,
    pub folder: PathBuf,
    pub flags: StopFlags,
    pub is_attached: bool,
}

const ORDERS: &str = "orders.json";

impl KeeperSpec {
    pub fn send(&self, run: &RunDir) -> Result<()> {
        write_json(&run.folder.join(ORDERS), self)
    }
}

enum Event {
    Signal(i32),
    Flag,
}

enum ExitReason {
    Exited(u8),
    Stopped,
    Flagged,
    OutOfMemory(u64),
}

struct Keeper {
    run: RunDir,
    launcher: u32,
    events: Receiver<Event>,
    language: Language,
}

/// Returns the command's exit status.
pub fn keep(folder: &Path, launcher: u32, language: Language) -> Result<u8> {
    platform::adopt_orphans();
    let (sender, events) = mpsc::channel();
    let mut signals =
        Signals::new([SIGCHLD, SIGTERM, SIGHUP, SIGINT, SIGQUIT, SIGTSTP, SIGWINCH]).about(folder)?;
    let relay = sender.clone();
    std::thread::spawn(move || signals.forever().try_for_each(|signal| relay.send(Event::Signal(signal))));
    let keeper = Keeper { run: RunDir { folder: folder.to_owned() }, launcher, events, language };
    let code = match keeper.await_orders().zip(keeper.run.registration()) {
        Some((spec, registration)) => keeper.carry_out(&spec, registration, sender),
        None => KILLED,
    };
    if keeper.is_abandoned() {
        keeper.run.remove();
    }
    Ok(code)
}

impl Keeper {
    fn is_abandoned(&self) -> bool {
        std::os::unix::process::parent_id() != self.launcher
    }

    fn await_orders(&self) -> Option<KeeperSpec> {
        let file = self.run.folder.join(ORDERS);
        while !file.exists() {
            let event = self.events.recv_timeout(Duration::from_millis(2));
            if self.is_abandoned() || matches!(event, Ok(Event::Signal(SIGTERM | SIGHUP))) {
                return None;
            }
        }
        let spec = read_json(&file);
        let _ = std::fs::remove_file(file);
        spec.filter(|_| !self.run.was_stopped())
    }

    fn carry_out(&self, spec: &KeeperSpec, registration: Registration, sender: Sender<Event>) -> u8 {
        let (prepared, root) = (&spec.prepared, spec.flags.root());
        let private_git = prepared
            .private_git
            .as_deref()
            .and_then(|folder| PrivateGitDir::join(root, folder))
            .map(Arc::new);
        let served = prepared.serve(&self.run.folder, private_git.clone(), self.language);
        let mut child = match served.and_then(|()| spawn(spec)) {
            Ok(child) => child,
            Err(error) => {
                print_warning(self.language, &error.cause);
                return NOT_STARTED;
            }
        };
        self.run.note_members(ProcessId::of(child.id()).as_slice());
        let flags = spec.flags.clone();
        std::thread::spawn(move || {
            flags.wait_until_set();
            sender.send(Event::Flag)
        });
        let end = self.watch(spec, &registration, &mut child);
        if matches!(end, ExitReason::Stopped | ExitReason::Flagged) {
            self.run.mark_stopped();
        }
        let runs = [(self.run.clone(), registration)];
        kill::end_members(&runs);
        // Any list can miss a process, but a parent knows whether it has a child left.
        let swept = Instant::now();
        while reap(None).is_ok() && swept.elapsed() < ROLL_CALL {
            kill::end_members(&runs);
        }
        let _ = private_git.map(|private_git| private_git.publish());
        if matches!(end, ExitReason::Flagged) {
            commit_what_waits(root);
        }
        match end {
            ExitReason::Exited(code) => code,
            ExitReason::Stopped | ExitReason::Flagged => KILLED,
            ExitReason::OutOfMemory(limit) => {
                let limit = limit >> 20;
                let why = phrase!(
                    "ended at its memory limit of {limit} MiB",
                    "已达到 {limit} MiB 的内存上限，运行被终止"
                );
                print_warning(self.language, &why);
                KILLED
            }
        }
    }

    fn watch(&self, spec: &KeeperSpec, registration: &Registration, child: &mut Child) -> ExitReason {
        let PreparedCommand { memory, is_sandboxed, has_own_session, .. } = spec.prepared;

        let (mut noted, mut counted) = (Vec::new(), Instant::now());
        loop {
            match self.events.recv_timeout(TICK) {
                Ok(Event::Flag) => return ExitReason::Flagged,
                Ok(Event::Signal(SIGTERM | SIGHUP)) => return ExitReason::Stopped,
                // The terminal does not reach into another session.
                Ok(Event::Signal(signal @ (SIGINT | SIGQUIT | SIGWINCH)))
                    if has_own_session && spec.is_attached =>
                {
                    pass_on(signal, child);
                }
                _ if self.is_abandoned() => return ExitReason::Stopped,
                _ => {}
            }
            // A sandbox reaps its own orphans, and the threads that serve it wait for children of their own.
            let status = match is_sandboxed {
                true => child.try_wait().ok().flatten(),
                false => reap(Some(Pid::from_child(child))).ok().flatten(),
            };
            if let Some(status) = status {
                return ExitReason::Exited(shell_status(status));
            }
            if counted.elapsed() >= if memory.is_some() { TICK } else { ROLL_CALL } {
                let now = ProcessTable::take().members(&self.run, registration);
                let used = || now.iter().map(|member| platform::memory_of(member.pid)).sum::<u64>();
                if let Some(limit) = memory.filter(|&limit| used() > limit) {
                    return ExitReason::OutOfMemory(limit);
                }
                if now != noted {
                    self.run.note_members(&now);
                }
                (noted, counted) = (now, Instant::now());
            }
        }
    }
}

/// A `helmroom` that the agent called may have been ended between its edit and its commit.
fn commit_what_waits(root: &Path) {
    let Ok(project) = Project::open(root, None) else { return };
    if project.read_unlocked().is_ok_and(|snapshot| snapshot.uncommitted > 0) {
        write::commit_in_background(&project);
    }
}

fn spawn(spec: &KeeperSpec) -> Result<Child> {
    let PreparedCommand { argv, env, withheld, cores, has_own_session, .. } = &spec.prepared;
    let program = Path::new(argv.first().map_or("", String::as_str));
    let mut command = Command::new(program);
    command.args(argv.iter().skip(1)).current_dir(&spec.folder);
    withheld.iter().for_each(|name| _ = command.env_remove(name));
    command.envs(env.iter().cloned());
    if !spec.is_attached {
        let _ = rustix::process::setsid();
    }
    if !spec.is_attached || *has_own_session {
        // Away from the terminal's signals, and so that the command's own `kill 0` spares us.
        command.process_group(0);
    }
    cores.map(platform::pin_to_cores).transpose().and_then(|_| command.spawn()).about(program)
}

/// To all below the engine, which would die of it.
fn pass_on(signal: i32, engine: &Child) {
    let inside = ProcessTable::take().family(|process| u32::try_from(process.parent) == Ok(engine.id()));
    if let Some(signal) = Signal::from_named_raw(signal) {
        inside.iter().for_each(|process| process.signal(signal));
    }
}

/// Collects the children that have ended, and gives the status of `wanted` if it was one. Fails
/// when there is no child left.
fn reap(wanted: Option<Pid>) -> rustix::io::Result<Option<ExitStatus>> {
    while let Some((pid, status)) = rustix::process::wait(WaitOptions::NOHANG)? {
        if Some(pid) == wanted {
            return Ok(Some(ExitStatus::from_raw(status.as_raw())));
        }
    }
    Ok(None)
}
