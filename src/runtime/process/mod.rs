//! Starts a command so that all of its processes can be found and killed, whatever they do.

pub mod keeper;
mod kill;
pub mod port;
mod stop;
mod stop_flags;

use std::path::Path;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, Stdio};

use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM};

use self::keeper::KeeperSpec;
pub use self::kill::{ProcessTable, is_own_ancestor};
use self::port::{PORT_VARIABLE, Port};
pub use self::stop::stop;
pub use self::stop_flags::StopFlags;
use super::launch::{Access, Launch, Launcher};
use super::sandbox::{self, SandboxBuilder, SandboxView};
use super::subprocess::{KILLED, own_program};
use super::worktree::{PrivateGitDir, Worktree, clear_leftovers};
use crate::board::{RepoPath, RoleName, TaskId};
use crate::error::{AboutFile, Error, Result};
use crate::language::Language;
use crate::logging::LogFailure;
use crate::phrase::{Phrase, phrase};
use crate::platform::{self, ProcessId};
use crate::project::{AcceptedSnapshot, Project, Snapshot};
use crate::rules::{Caller, moves};
use crate::store::live::{EndCause, MARK, Registration, RunDir};

/// Holds a command and all that it starts. Dropping the tree kills them.
pub struct ProcessTree {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
    /// The notes say that there is no sandbox, or name the limits that this host cannot enforce.
    pub notes: Vec<Phrase>,
    pub is_sandboxed: bool,
    pub view: Option<SandboxView>,
    keeper: Child,
    kill_handle: KillHandle,
    private_git: Option<PrivateGitDir>,
    worktree: Option<Worktree>,
    port: Option<Port>,
    /// An engine enforces its limit with the signal that anyone else would send.
    has_engine_memory_limit: bool,
    exit: Option<Exit>,
    /// Names the command in the log. It is set once the command has been sent to the keeper.
    log_label: Option<String>,
}

/// Kills a process tree from any thread.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KillHandle {
    run_dir: RunDir,
    registration: Registration,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exit {
    /// The code is a shell's, with 128 added to the number of a signal. A run that was stopped has none.
    pub code: Option<i32>,
    /// Set if a stop flag, [`stop`] or a [`KillHandle`] ended the run.
    pub was_stopped: bool,
    /// Set if something other than helmroom and its limits ended the command, its sandbox or its keeper.
    pub was_killed: bool,
    /// Says why the commits made in the sandbox are not on the run's branch.
    pub publish_error: Option<Error>,
    /// Lists each `host:port` that the sandbox's proxy refused.
    pub refused_hosts: Vec<String>,
}

/// Starts a command with pipes for its input and output. A stop flag refuses the start.
pub fn launch(project: &Project, snapshot: &AcceptedSnapshot, launch: Launch) -> Result<ProcessTree> {
    launch_for(project, Launcher::Board(snapshot), launch)
}

/// Starts a command as [`launch`] does, on either side of a link.
pub fn launch_for(project: &Project, launcher: Launcher, launch: Launch) -> Result<ProcessTree> {
    start(project, launcher, launch, false)
}

/// Starts a command as [`launch`] does, but on this process's own terminal.
pub fn launch_attached(
    project: &Project,
    snapshot: &AcceptedSnapshot,
    launch: Launch,
) -> Result<ProcessTree> {
    start(project, Launcher::Board(snapshot), launch, true)
}

fn start(
    project: &Project,
    launcher: Launcher,
    mut launch: Launch,
    is_attached: bool,
) -> Result<ProcessTree> {
    // A launcher that needs to know the port reserves it itself.
    let has_port = launch.env.iter().any(|(name, _)| name == PORT_VARIABLE);
    let port = if has_port { None } else { Port::reserve().or_log("reserve a port for a run") };
    launch.env.extend(port.as_ref().map(|port| (PORT_VARIABLE.to_owned(), port.number.to_string())));
    let launch = &launch;
    let repository = &project.repository;
    let folder = launch.folder.canonicalize().about(&launch.folder)?;
    if launch.argv.is_empty() {
        return Err(Error::usage(phrase!("the command is empty", "命令是空的")));
    }
    let probe = sandbox::probe(&launch.sandbox)?;
    let (program, run) = (own_program()?, RunDir::create(repository)?);
    let mut tree = ProcessTree::start_keeper(&program, &run, launch, &folder, probe.container(), is_attached)
        .inspect_err(|_| run.remove())?;
    let (worktree, flags) = match launcher {
        Launcher::Board(snapshot) => {
            // `stop` sets its flag and then kills what is registered, so a launch registers and then reads the flag.
            let check = || check_running(&project.read_unlocked()?, launch.role.as_ref());
            let flags =
                StopFlags::of(repository, snapshot, launch.role.clone()).cleared_by(project, check)?;
            (Worktree::at(project, snapshot, &folder), flags)
        }
        Launcher::Far(far) => (Some(far.worktree.clone()), StopFlags::without_board(repository)),
    };
    clear_leftovers(repository);
    if let Some(worktree) = &worktree {
        worktree.record_run(&tree.kill_handle)?;
        tree.worktree = Some(worktree.clone());
        worktree.record_start(launch.access == Access::Check)?;
    }
    let name = run.name();
    let label = log_label(&name, launch);
    let builder = SandboxBuilder {
        project,
        launcher: launcher.for_sandbox(),
        launch,
        folder: &folder,
        worktree: worktree.as_ref(),
        program: &program,
        name: &name,
        run_dir: &run,
        is_attached,
    };
    let (mut prepared, private_git) = builder.build(&probe)?;
    prepared.env.push((MARK.to_owned(), name));
    tree.private_git = private_git;
    tree.is_sandboxed = prepared.is_sandboxed;
    tree.port = port;
    tree.notes = [probe.notes, std::mem::take(&mut prepared.notes)].concat();
    tree.view = prepared.view.take();
    KeeperSpec { prepared, folder, flags, is_attached }.send(&run)?;
    tracing::info!("command started: {label} sandboxed={}", tree.is_sandboxed);
    tree.log_label = Some(label);
    Ok(tree)
}

/// Leaves out the arguments, which can hold a prompt or a secret.
fn log_label(name: &str, launch: &Launch) -> String {
    let role = launch.role.as_ref().map_or("-", RoleName::as_str);
    let task = launch.task.as_ref().map_or("-", TaskId::as_str);
    let program = launch.argv.first().and_then(|program| program.split_whitespace().next()).unwrap_or("-");
    let access = format!("{:?}", launch.access).to_lowercase();
    format!("id={name} role={role} task={task} access={access} program={program}")
}

pub fn check_running(snapshot: &Snapshot, role: Option<&RoleName>) -> Result<()> {
    match role {
        Some(role) => moves::check_running(snapshot, &Caller::Agent(role.clone())),
        None => moves::check_team_running(snapshot),
    }
}

impl ProcessTree {
    /// Starts and registers a keeper, which then waits for its [`KeeperSpec`].
    fn start_keeper(
        program: &Path,
        run: &RunDir,
        launch: &Launch,
        folder: &Path,
        container: Option<&str>,
        is_attached: bool,
    ) -> Result<Self> {
        let mut command = Command::new(program);
        command.arg("keep").arg(&run.folder).arg(std::process::id().to_string()).current_dir("/");
        if !is_attached {
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        }
        let mut keeper = command.env_remove(MARK).spawn().about(program)?;
        let Some(id) = ProcessId::of(keeper.id()) else {
            keeper.kill().and_then(|()| keeper.wait()).or_log("kill an unregistered keeper");
            return Err(Error::failed(phrase!("cannot list this machine's processes", "无法列出本机的进程")));
        };
        let registration = Registration {
            boot: platform::boot_id(),
            keeper: id,
            launcher: ProcessId::of(std::process::id()),
            role: launch.role.clone(),
            task: launch.task.clone(),
            folder: folder.to_owned(),
            container: container.map(str::to_owned),
        };
        let tree = Self {
            stdin: keeper.stdin.take(),
            stdout: keeper.stdout.take(),
            stderr: keeper.stderr.take(),
            notes: Vec::new(),
            is_sandboxed: false,
            view: None,
            keeper,
            kill_handle: KillHandle { run_dir: run.clone(), registration },
            log_label: None,
            private_git: None,
            worktree: None,
            port: None,
            has_engine_memory_limit: container.is_some() && launch.sandbox.memory.is_some(),
            exit: None,
        };
        run.register(&tree.kill_handle.registration).map(|()| tree)
    }

    pub fn kill_handle(&self) -> KillHandle {
        self.kill_handle.clone()
    }

    /// Returns once none of the processes is left, and the run's commits are on its branch.
    pub fn wait(mut self) -> Exit {
        self.finish()
    }

    fn finish(&mut self) -> Exit {
        self.stdin = None;
        let code = self.keeper.wait().or_log("wait for a keeper").and_then(|status| status.code());
        let KillHandle { run_dir: run, registration } = self.kill_handle();
        if code.is_none() {
            kill::kill_members(&[(run.clone(), registration)]);
        }
        let was_stopped = run.was_ended_by(EndCause::Stop);
        let was_killed = if was_stopped { run.was_ended_by(EndCause::Signal) } else { self.was_killed(code) };
        if let Some(worktree) = &self.worktree {
            worktree.forget_run();
        }
        let publish_error = self.private_git.take().and_then(|private_git| private_git.close().err());
        let refused_hosts = run.refused_hosts();
        run.remove();
        let exit = Exit {
            code: code.filter(|_| !was_stopped),
            was_stopped,
            was_killed,
            publish_error,
            refused_hosts,
        };
        if let Some(label) = &self.log_label {
            exit.log(label);
        }
        self.exit.insert(exit).clone()
    }

    /// A crash, such as SIGSEGV or SIGABRT, is the command's own failure.
    fn was_killed(&self, code: Option<i32>) -> bool {
        let Some(code) = code else { return true };
        let is_at_limit = self.kill_handle.run_dir.was_ended_by(EndCause::MemoryLimit)
            || (self.has_engine_memory_limit && code == i32::from(KILLED));
        !is_at_limit && [SIGHUP, SIGINT, SIGQUIT, SIGKILL, SIGTERM].contains(&(code - 128))
    }
}

impl Exit {
    fn log(&self, label: &str) {
        match self.code {
            Some(code) => tracing::info!("command ended: {label} outcome=exited status={code}"),
            None if self.was_stopped => tracing::info!("command ended: {label} outcome=stopped"),
            None => tracing::warn!("command ended: {label} outcome=keeper_killed"),
        }
        if let Some(error) = &self.publish_error {
            tracing::warn!("could not publish the commits of {label}: {error}");
        }
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        if self.exit.is_none() {
            self.kill_handle.kill();
            self.finish();
        }
    }
}

impl KillHandle {
    pub fn has_live_keeper(&self) -> bool {
        self.registration.has_live_keeper()
    }

    /// Returns the TCP ports that the run's own programs listen on, as far as this system tells.
    pub fn listeners(&self) -> Vec<platform::Listener> {
        let members = kill::ProcessTable::read().members(&self.run_dir, &self.registration);
        let programs =
            members.iter().filter(|member| !platform::arguments_of(member.pid).contains(&"--bridge".into()));
        programs.flat_map(|program| platform::listeners_of(program.pid)).collect()
    }

    pub fn record_cancellation(&self, line: Option<&str>) {
        self.run_dir.record_cancellation(line);
    }

    /// Kills every process of the run within a second. A run that is over is left alone.
    pub fn kill(&self) {
        kill::kill_runs(&[(self.run_dir.clone(), self.registration.clone())]);
    }
}

/// Ends the runs that nobody waits for any more, and clears away what a crash or a restart left.
pub fn end_abandoned_runs(project: &Project) {
    kill_chosen(project, |known| !known.has_live_launcher());
}

/// Returns those of the chosen runs that were alive.
fn kill_chosen(project: &Project, is_chosen: impl Fn(&Registration) -> bool) -> Vec<(RunDir, Registration)> {
    let mut runs = RunDir::all(&project.repository);
    runs.retain(|(_, known)| is_chosen(known));
    let alive = runs.iter().filter(|(_, known)| known.has_live_keeper()).cloned().collect();
    kill::kill_runs(&runs);
    // A launcher that is alive logs the end and removes the folder itself.
    for (run, known) in runs.iter().filter(|(_, known)| !known.has_live_launcher()) {
        let role = known.role.as_ref().map_or("-", RoleName::as_str);
        tracing::warn!("cleared away a command whose launcher has died: id={} role={role}", run.name());
        run.remove();
    }
    alive
}

/// Returns a command that runs another helmroom as the PM, on the same board.
pub fn as_pm(project: &Project, board: &RepoPath, language: Language) -> Result<Command> {
    let mut command = Command::new(own_program()?);
    command.arg("-C").arg(&project.repository.root);
    command.args([
        "--as",
        "pm",
        "--lang",
        language.pick("en", "zh"),
        "--board",
        project.lasting_path(board).as_str(),
    ]);
    crate::forge::pass_token_to(&mut command);
    Ok(command)
}
