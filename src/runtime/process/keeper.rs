//! The keeper is the process between a launcher and its command. It adopts the command's orphans, serves its
//! sandbox, and kills all of it when the command exits, the launcher dies or a stop flag is set.

use crate::board::RoleName;
use crate::history;
use crate::store::stops::StopMoment;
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
use crate::files::unless_missing;
use crate::language::Language;
use crate::logging::{self, LogFailure};
use crate::phrase::phrase;
use crate::platform::{self, ProcessId};
use crate::project::Project;
use crate::runtime::sandbox::PreparedCommand;
use crate::runtime::subprocess::{KILLED, print_warning, shell_status};
use crate::runtime::worktree::PrivateGitDir;
use crate::secrets;
use crate::store::live::{EndCause, Registration, RunDir};
use crate::store::unversioned::{read_json, write_json};
use crate::store::{Store, StoreFile};
use crate::write;

const TICK: Duration = Duration::from_millis(100);
/// The keeper lists the run's processes this often, or at each tick if there is a memory limit.
const LISTING_INTERVAL: Duration = Duration::from_secs(2);
/// The keeper tries this long to be rid of its last children.
const REAP_TIMEOUT: Duration = Duration::from_secs(2);
const SANDBOX_END: Duration = Duration::from_millis(10);
/// Shells report this status for a program that cannot be started.
const NOT_STARTED: u8 = 127;

/// Tells a keeper what to start. It goes in a file, since any user can read a process's arguments.
#[derive(Serialize, Deserialize)]
pub(super) struct KeeperSpec {
    #[serde(rename = "confinement")]
    pub prepared: PreparedCommand,
    pub folder: PathBuf,
    pub flags: StopFlags,
    pub is_attached: bool,
}

impl KeeperSpec {
    pub fn send(&self, run: &RunDir) -> Result<()> {
        write_json(&run.spec_file(), self)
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

/// Runs as the keeper of the run in `folder`, and returns the command's exit status.
pub fn keep(folder: &Path, launcher: u32, language: Language) -> Result<u8> {
    logging::write_to(Store::above(folder).file(StoreFile::Log));
    platform::adopt_orphans().or_log("adopt a run's orphans");
    let (sender, events) = mpsc::channel();
    let mut signals =
        Signals::new([SIGCHLD, SIGTERM, SIGHUP, SIGINT, SIGQUIT, SIGTSTP, SIGWINCH]).about(folder)?;
    let signal_sender = sender.clone();
    // Sending fails only once the keeper is exiting.
    std::thread::spawn(move || {
        signals.forever().try_for_each(|signal| signal_sender.send(Event::Signal(signal)))
    });
    let keeper = Keeper { run: RunDir { folder: folder.to_owned() }, launcher, events, language };
    let code = match keeper.await_spec().zip(keeper.run.registration()) {
        Some((spec, registration)) => keeper.run_command(&spec, registration, sender),
        None => KILLED,
    };
    if keeper.is_abandoned() {
        tracing::warn!("command ended: id={} outcome=launcher_died", keeper.run.name());
        keeper.run.remove();
    }
    Ok(code)
}

impl Keeper {
    fn is_abandoned(&self) -> bool {
        std::os::unix::process::parent_id() != self.launcher
    }

    fn await_spec(&self) -> Option<KeeperSpec> {
        let (file, started) = (self.run.spec_file(), Instant::now());
        while !file.exists() {
            let pause = (started.elapsed() / 8).clamp(Duration::from_micros(200), Duration::from_millis(5));
            let event = self.events.recv_timeout(pause);
            if self.is_abandoned() || matches!(event, Ok(Event::Signal(SIGTERM | SIGHUP))) {
                return None;
            }
        }
        let spec = read_json(&file);
        // The file can hold secrets, so it does not stay for the length of the run.
        unless_missing(std::fs::remove_file(file)).or_log("remove a keeper's instructions");
        spec.filter(|_| !self.run.was_ended_by(EndCause::Stop))
    }

    fn run_command(&self, spec: &KeeperSpec, registration: Registration, sender: Sender<Event>) -> u8 {
        let (prepared, root) = (&spec.prepared, spec.flags.root());
        for (name, value) in &prepared.env {
            secrets::remember(name, value);
        }
        let private_git = prepared
            .private_git
            .clone()
            .and_then(|folder| {
                PrivateGitDir::join(root, folder).or_log("open a sandbox's git directory").flatten()
            })
            .map(Arc::new);
        let logins = prepared.share_logins();
        let served = prepared.serve(&self.run, private_git.clone(), self.language);
        let mut child = match served.and_then(|()| spawn(spec)) {
            Ok(child) => child,
            Err(error) => {
                print_warning(self.language, &error.cause);
                return NOT_STARTED;
            }
        };
        self.run.record_members(ProcessId::of(child.id()).as_slice());
        let flags = spec.flags.clone();
        std::thread::spawn(move || {
            flags.wait_until_set();
            // Sending fails only once the keeper is exiting.
            sender.send(Event::Flag)
        });
        let reason = self.watch(spec, &registration, &mut child);
        if matches!(reason, ExitReason::Stopped | ExitReason::Flagged) {
            self.run.note(EndCause::Stop);
        }
        let runs = [(self.run.clone(), registration)];
        if runs[0].1.container.is_some()
            || !matches!(reason, ExitReason::Exited(_))
            || self.has_children(spec)
        {
            kill::kill_members(&runs);
        }
        // Any list can miss a process, but a parent knows whether it has a child left.
        let killed_at = Instant::now();
        while reap(None).is_ok() && killed_at.elapsed() < REAP_TIMEOUT {
            kill::kill_members(&runs);
        }
        if let Some(role) = &runs[0].1.role
            && matches!(reason, ExitReason::Flagged)
            && reap(None).is_err()
        {
            record_kill(root, role).or_log("record that a stop ended a run");
        }
        logins.finish();
        if let Some(private_git) = private_git {
            private_git.publish().or_log("publish a sandbox's commits");
        }
        if matches!(reason, ExitReason::Flagged) {
            commit_pending(root).or_log("commit the changes that a stopped run left");
        }
        match reason {
            ExitReason::Exited(code) => code,
            ExitReason::Stopped | ExitReason::Flagged => KILLED,
            ExitReason::OutOfMemory(limit) => {
                self.run.note(EndCause::MemoryLimit);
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

    /// Spares listing the machine's processes after a command that has left none.
    fn has_children(&self, spec: &KeeperSpec) -> bool {
        if spec.prepared.is_sandboxed && reap(None).is_ok() {
            // bubblewrap's first process ends just after bubblewrap. The answer below is right with or without a signal.
            let _ = self.events.recv_timeout(SANDBOX_END);
        }
        !platform::CAN_ADOPT_ORPHANS || reap(None).is_ok()
    }

    fn watch(&self, spec: &KeeperSpec, registration: &Registration, child: &mut Child) -> ExitReason {
        let PreparedCommand { memory, is_sandboxed, has_own_session, .. } = spec.prepared;

        let (mut recorded, mut listed_at) = (Vec::new(), Instant::now());
        loop {
            match self.events.recv_timeout(TICK) {
                Ok(Event::Flag) => return ExitReason::Flagged,
                // helmroom notes a stop before it sends a signal.
                Ok(Event::Signal(SIGTERM | SIGHUP)) => {
                    if !self.run.was_ended_by(EndCause::Stop) {
                        self.run.note(EndCause::Signal);
                    }
                    return ExitReason::Stopped;
                }
                // The terminal does not reach into another session.
                Ok(Event::Signal(signal @ (SIGINT | SIGQUIT | SIGWINCH)))
                    if has_own_session && spec.is_attached =>
                {
                    forward_signal(signal, child);
                }
                _ if self.is_abandoned() => return ExitReason::Stopped,
                _ => {}
            }
            // A sandbox reaps its own orphans, and the threads that serve it wait for children of their own.
            // Waiting fails only if no child is left, and the command is a child until its status is taken here.
            let status = if is_sandboxed {
                child.try_wait().ok().flatten()
            } else {
                reap(Some(Pid::from_child(child))).ok().flatten()
            };
            if let Some(status) = status {
                return ExitReason::Exited(shell_status(status));
            }
            if listed_at.elapsed() >= if memory.is_some() { TICK } else { LISTING_INTERVAL } {
                let now = ProcessTable::read().members(&self.run, registration);
                let used = || now.iter().map(|member| platform::memory_of(member.pid)).sum::<u64>();
                if let Some(limit) = memory.filter(|&limit| used() > limit) {
                    return ExitReason::OutOfMemory(limit);
                }
                if now != recorded {
                    self.run.record_members(&now);
                }
                (recorded, listed_at) = (now, Instant::now());
            }
        }
    }
}

fn record_kill(root: &Path, role: &RoleName) -> Result<()> {
    let project = Project::open(root, None)?;
    history::record_stop_moment(&project, &project.read_unlocked()?, role, StopMoment::Killed);
    Ok(())
}

/// Commits the board's pending changes, since a `helmroom` that the agent called may have been killed between
/// its edit and its commit.
fn commit_pending(root: &Path) -> Result<()> {
    let project = Project::open(root, None)?;
    if project.read_unlocked()?.uncommitted > 0 {
        write::commit_in_background(&project);
    }
    Ok(())
}

fn spawn(spec: &KeeperSpec) -> Result<Child> {
    let PreparedCommand { argv, env, withheld, cores, has_own_session, .. } = &spec.prepared;
    let program = Path::new(argv.first().map_or("", String::as_str));
    let mut command = Command::new(program);
    command.args(argv.iter().skip(1)).current_dir(&spec.folder);
    for name in withheld {
        command.env_remove(name);
    }
    command.envs(env.iter().cloned());
    if !spec.is_attached {
        rustix::process::setsid().or_log("leave the launcher's session");
    }
    if !spec.is_attached || *has_own_session {
        // Its own group keeps the terminal's signals from the command, and the command's `kill 0` from the
        // keeper.
        command.process_group(0);
    }
    if let Some(count) = *cores {
        platform::pin_to_cores(count).about(program)?;
    }
    command.spawn().about(program)
}

/// Sends the signal to the engine's descendants. The engine itself would die of it.
fn forward_signal(signal: i32, engine: &Child) {
    let inside =
        ProcessTable::read().with_descendants(|process| u32::try_from(process.parent) == Ok(engine.id()));
    if let Some(signal) = Signal::from_named_raw(signal) {
        for process in inside {
            process.signal(signal);
        }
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
