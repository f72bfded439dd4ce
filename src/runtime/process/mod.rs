//! Starting a command so that all of its processes can be found and ended, whatever they do.

pub mod keeper;
mod kill;
mod stop_flags;

use std::path::Path;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, Stdio};

use self::keeper::KeeperSpec;
use self::stop_flags::StopFlags;
use super::launch::{Access, Launch};
use super::sandbox::{self, SandboxBuilder};
use super::subprocess::own_program;
use super::worktree::{PrivateGitDir, Worktree};
use crate::board::{RepoPath, RoleName};
use crate::error::{AboutFile, Error, ErrorKind, Result};
use crate::language::Language;
use crate::phrase::{Phrase, phrase};
use crate::platform::{self, ProcessId};
use crate::project::{Project, Snapshot};
use crate::rules::{Caller, moves};
use crate::store::live::{MARK, Registration, RunDir};
use crate::write::{self, Receipt};

/// A command and all that it starts. Dropping it ends them.
pub struct ProcessTree {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
    /// That there is no sandbox, and the limits that this host cannot enforce.
    pub notes: Vec<Phrase>,
    pub is_sandboxed: bool,
    keeper: Child,
    kill_handle: KillHandle,
    private_git: Option<PrivateGitDir>,
    exit: Option<Exit>,
}

#[derive(Clone, Debug)]
pub struct KillHandle(RunDir, Registration);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exit {
    /// As a shell gives it: 128 plus the number of a signal. `None` for a run that was stopped.
    pub code: Option<i32>,
    /// By a stop flag, [`stop`] or an [`KillHandle`].
    pub was_stopped: bool,
    /// Why the commits made in its sandbox are not on its branch.
    pub publish_error: Option<Error>,
}

/// With pipes for its input and output. Refused while a stop flag is set.
pub fn launch(project: &Project, snapshot: &Snapshot, launch: Launch) -> Result<ProcessTree> {
    start(project, snapshot, &launch, false)
}

/// As [`launch`], on this process's own terminal.
pub fn launch_attached(project: &Project, snapshot: &Snapshot, launch: Launch) -> Result<ProcessTree> {
    start(project, snapshot, &launch, true)
}

fn start(project: &Project, snapshot: &Snapshot, launch: &Launch, is_attached: bool) -> Result<ProcessTree> {
    let repository = &project.repository;
    let folder = launch.folder.canonicalize().about(&launch.folder)?;
    if launch.argv.is_empty() {
        return Err(Error::usage(phrase!("the command is empty", "命令是空的")));
    }
    let probe = sandbox::probe(&launch.sandbox)?;
    let (program, run) = (own_program()?, RunDir::create(repository)?);
    let mut tree = ProcessTree::keep(&program, &run, launch, &folder, probe.container(), is_attached)
        .inspect_err(|_| run.remove())?;
    // `stop` sets its flag and then ends what is registered; this registers and then reads the flag.
    check_running(&project.read_unlocked()?, launch.role.as_ref())?;
    PrivateGitDir::collect_leftovers(repository);
    let worktree = Worktree::at(project, snapshot, &folder);
    if let Some(worktree) = &worktree {
        worktree.note_start(launch.access == Access::Check)?;
    }
    let name = run.name();
    let builder = SandboxBuilder {
        project,
        snapshot,
        launch,
        folder: &folder,
        worktree: worktree.as_ref(),
        program: &program,
        name: &name,
        run_dir: &run.folder,
        is_attached,
    };
    let (mut prepared, private_git) = builder.build(&probe)?;
    prepared.env.push((MARK.to_owned(), name));
    tree.private_git = private_git;
    tree.is_sandboxed = prepared.is_sandboxed;
    tree.notes = probe.notes;
    let flags = StopFlags::of(repository, snapshot, launch.role.clone());
    KeeperSpec { prepared, folder, flags, is_attached }.send(&run)?;
    Ok(tree)
}

fn check_running(snapshot: &Snapshot, role: Option<&RoleName>) -> Result<()> {
    match role {
        Some(role) => moves::check_running(snapshot, &Caller::Agent(role.clone())),
        None => moves::check_team_running(snapshot),
    }
}

impl ProcessTree {
    /// Starts and registers a keeper, which waits for its spec.
    fn keep(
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
            let _ = keeper.kill().and_then(|()| keeper.wait());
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
            keeper,
            kill_handle: KillHandle(run.clone(), registration),
            private_git: None,
            exit: None,
        };
        run.register(&tree.kill_handle.1).map(|()| tree)
    }

    pub fn kill_handle(&self) -> KillHandle {
        self.kill_handle.clone()
    }

    /// Returns once no process of it is left, and its commits are on its branch.
    pub fn wait(mut self) -> Exit {
        self.finish()
    }

    fn finish(&mut self) -> Exit {
        self.stdin = None;
        let code = self.keeper.wait().ok().and_then(|status| status.code());
        let KillHandle(run, registration) = self.kill_handle();
        if code.is_none() {
            kill::end_members(&[(run.clone(), registration)]);
        }
        let was_stopped = run.was_stopped();
        let publish_error = self.private_git.take().and_then(|private_git| private_git.close().err());
        run.remove();
        self.exit.insert(Exit { code: code.filter(|_| !was_stopped), was_stopped, publish_error }).clone()
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        if self.exit.is_none() {
            self.kill_handle.end();
            self.finish();
        }
    }
}

impl KillHandle {
    /// Ends every process of the run within a second. Does nothing to a run that is over.
    pub fn end(&self) {
        kill::end(&[(self.0.clone(), self.1.clone())]);
    }
}

/// Ends the runs that nobody waits for any more, and clears away what a crash or a restart left.
pub fn end_abandoned_runs(project: &Project) {
    end_chosen(project, |known| !known.is_awaited());
}

fn is_of(known: &Registration, role: Option<&RoleName>) -> bool {
    role.is_none_or(|role| known.role.as_ref().is_some_and(|its| its.is(role)))
}

fn end_chosen(project: &Project, is_chosen: impl Fn(&Registration) -> bool) {
    let mut runs = RunDir::all(&project.repository);
    runs.retain(|(_, known)| is_chosen(known));
    kill::end(&runs);
    runs.iter().filter(|(_, known)| !known.is_awaited()).for_each(|(run, _)| run.remove());
}

/// Ends the runs, sets the flags, and ends whatever started in between.
pub fn stop(project: &Project, caller: Option<&RoleName>, role: Option<&RoleName>) -> Result<Receipt> {
    // An agent's own run would take this process with it. Its keeper ends it on seeing the flag.
    let is_chosen = |known: &Registration| is_of(known, role) && !kill::is_above_us(&known.keeper);
    end_chosen(project, is_chosen);
    let receipt = write::set_stop_flags(project, caller, role);
    end_chosen(project, is_chosen);
    receipt.map_err(|error| match error.kind {
        ErrorKind::Failed if error.hint.is_none() => error.hint(phrase!(
            "The agents that helmroom started have been ended, but no flag holds back any other.",
            "helmroom 启动的 agent 已被结束，但没有停止标记来拦住其他 agent。"
        )),
        _ => error,
    })
}

/// Another helmroom, for the PM, on the same board.
pub fn as_pm(project: &Project, board: &RepoPath, language: Language) -> Result<Command> {
    let mut command = Command::new(own_program()?);
    command.arg("-C").arg(&project.repository.root);
    command.args(["--as", "pm", "--lang", language.pick("en", "zh"), "--board", board.as_str()]);
    Ok(command)
}
