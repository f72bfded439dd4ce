//! Starting a command so that all of its processes can be found and ended, whatever they do.

mod flags;
pub mod keeper;
mod registry;
mod sweep;

use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, Stdio};

use self::flags::Flags;
use self::keeper::Orders;
use self::registry::{MARK, Run};
pub use self::registry::{Registration, read_json, write_json};
use super::sandbox::{self, Cell, Shadow};
use super::worktree::Worktree;
use crate::board::{RepoPath, RoleName, TaskId};
use crate::config;
use crate::error::{AboutFile, Error, ErrorKind, Result};
use crate::git::Repository;
use crate::language::Language;
use crate::phrase::{Phrase, phrase};
use crate::platform::{self, ProcessId};
use crate::project::{Project, Snapshot};
use crate::rules::{Caller, moves};
use crate::write::{self, Receipt};

#[derive(Clone, Debug)]
pub struct Launch {
    /// `None` for the merge queue's check.
    pub role: Option<RoleName>,
    pub task: Option<TaskId>,
    pub argv: Vec<String>,
    pub folder: PathBuf,
    /// Added to this process's own.
    pub env: Vec<(String, String)>,
    pub sandbox: config::Sandbox,
    pub access: Access,
    /// The agent's login folders and the run's scratch folder, which it may write.
    pub state: Vec<PathBuf>,
    /// The credentials to keep.
    pub variables: Vec<String>,
    /// Its model's.
    pub hosts: Vec<String>,
}

/// What a sandbox lets a command do in its folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Write the role's own files, commit to the folder's branch, and call helmroom.
    Role,
    /// Write all of the folder and call helmroom, but move no branch.
    Scratch,
    /// Write all of the folder, commit to its branch, and call helmroom.
    Integrate,
    /// Write all of the folder, and nothing more.
    Check,
}

/// A command and all that it starts. Dropping it ends them.
pub struct Tree {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
    /// That there is no sandbox, and the limits that this host cannot enforce.
    pub notes: Vec<Phrase>,
    pub is_sandboxed: bool,
    keeper: Child,
    ender: Ender,
    shadow: Option<Shadow>,
    exit: Option<Exit>,
}

#[derive(Clone, Debug)]
pub struct Ender(Run, Registration);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exit {
    /// As a shell gives it: 128 plus the number of a signal. `None` for a run that was stopped.
    pub code: Option<i32>,
    /// By a stop flag, [`stop`] or an [`Ender`].
    pub was_stopped: bool,
    /// Why the commits made in its sandbox are not on its branch.
    pub trouble: Option<Error>,
}

/// With pipes for its input and output. Refused while a stop flag is set.
pub fn launch(project: &Project, snapshot: &Snapshot, launch: Launch) -> Result<Tree> {
    start(project, snapshot, &launch, false)
}

/// As [`launch`], on this process's own terminal.
pub fn launch_attached(project: &Project, snapshot: &Snapshot, launch: Launch) -> Result<Tree> {
    start(project, snapshot, &launch, true)
}

fn start(project: &Project, snapshot: &Snapshot, launch: &Launch, is_attached: bool) -> Result<Tree> {
    let repository = &project.repository;
    let folder = launch.folder.canonicalize().about(&launch.folder)?;
    if launch.argv.is_empty() {
        return Err(Error::usage(phrase!("the command is empty", "命令是空的")));
    }
    let probe = sandbox::probe(&launch.sandbox)?;
    let (program, run) = (own_program()?, Run::create(repository)?);
    let mut tree = Tree::keep(&program, &run, launch, &folder, probe.container(), is_attached)
        .inspect_err(|_| run.remove())?;
    // `stop` sets its flag and then ends what is registered; this registers and then reads the flag.
    check_running(&project.read_unlocked()?, launch.role.as_ref())?;
    Shadow::collect_leftovers(repository);
    let worktree = Worktree::at(project, snapshot, &folder);
    if let Some(worktree) = &worktree {
        worktree.note_start(launch.access == Access::Check)?;
    }
    let name = run.name();
    let cell = Cell {
        project,
        snapshot,
        launch,
        folder: &folder,
        worktree: worktree.as_ref(),
        program: &program,
        name: &name,
        desk: &run.folder,
        is_attached,
    };
    let (mut confinement, shadow) = cell.confine(&probe)?;
    confinement.env.push((MARK.to_owned(), name));
    tree.shadow = shadow;
    tree.is_sandboxed = confinement.is_sandboxed;
    tree.notes = probe.notes;
    let flags = Flags::of(repository, snapshot, launch.role.clone());
    Orders { confinement, folder, flags, is_attached }.send(&run)?;
    Ok(tree)
}

fn check_running(snapshot: &Snapshot, role: Option<&RoleName>) -> Result<()> {
    match role {
        Some(role) => moves::check_running(snapshot, &Caller::Agent(role.clone())),
        None => moves::check_team_running(snapshot),
    }
}

impl Tree {
    /// Starts and registers a keeper, which waits for its orders.
    fn keep(
        program: &Path,
        run: &Run,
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
            ender: Ender(run.clone(), registration),
            shadow: None,
            exit: None,
        };
        run.register(&tree.ender.1).map(|()| tree)
    }

    pub fn ender(&self) -> Ender {
        self.ender.clone()
    }

    /// Returns once no process of it is left, and its commits are on its branch.
    pub fn wait(mut self) -> Exit {
        self.finish()
    }

    fn finish(&mut self) -> Exit {
        self.stdin = None;
        let code = self.keeper.wait().ok().and_then(|status| status.code());
        let Ender(run, registration) = self.ender();
        if code.is_none() {
            sweep::end_members(&[(run.clone(), registration)]);
        }
        let was_stopped = run.was_stopped();
        let trouble = self.shadow.take().and_then(|shadow| shadow.close().err());
        run.remove();
        self.exit.insert(Exit { code: code.filter(|_| !was_stopped), was_stopped, trouble }).clone()
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        if self.exit.is_none() {
            self.ender.end();
            self.finish();
        }
    }
}

impl Ender {
    /// Ends every process of the run within a second. Does nothing to a run that is over.
    pub fn end(&self) {
        sweep::end(&[(self.0.clone(), self.1.clone())]);
    }
}

/// The runs whose keepers are alive, whoever started them.
pub fn live_runs(repository: &Repository) -> Vec<Registration> {
    Run::all(repository).into_iter().map(|(_, known)| known).filter(Registration::is_kept).collect()
}

/// Ends the runs that nobody waits for any more, and clears away what a crash or a restart left.
pub fn end_abandoned_runs(project: &Project) {
    end_chosen(project, |known| !known.is_awaited());
}

fn is_of(known: &Registration, role: Option<&RoleName>) -> bool {
    role.is_none_or(|role| known.role.as_ref().is_some_and(|its| its.is(role)))
}

fn end_chosen(project: &Project, is_chosen: impl Fn(&Registration) -> bool) {
    let mut runs = Run::all(&project.repository);
    runs.retain(|(_, known)| is_chosen(known));
    sweep::end(&runs);
    runs.iter().filter(|(_, known)| !known.is_awaited()).for_each(|(run, _)| run.remove());
}

/// Ends the runs, sets the flags, and ends whatever started in between.
pub fn stop(project: &Project, caller: Option<&RoleName>, role: Option<&RoleName>) -> Result<Receipt> {
    // An agent's own run would take this process with it. Its keeper ends it on seeing the flag.
    let is_chosen = |known: &Registration| is_of(known, role) && !sweep::is_above_us(&known.keeper);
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

/// This program, or what has replaced it since it started.
pub fn own_program() -> Result<PathBuf> {
    let path = std::env::current_exe().about(Path::new("helmroom"))?;
    let replaced = path.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map(PathBuf::from);
    replaced.into_iter().chain([path]).find(|path| path.exists()).ok_or(NotFound).about(Path::new("helmroom"))
}

/// Another helmroom, for the PM, on the same board.
pub fn as_pm(project: &Project, board: &RepoPath, language: Language) -> Result<Command> {
    let mut command = Command::new(own_program()?);
    command.arg("-C").arg(&project.repository.root);
    command.args(["--as", "pm", "--lang", language.pick("en", "zh"), "--board", board.as_str()]);
    Ok(command)
}

/// A path as the configuration writes it: from the home folder with `~`, else from `base`.
pub fn expand(written: &str, base: &Path) -> PathBuf {
    let in_home = Path::new(written).strip_prefix("~").ok().zip(std::env::home_dir());
    in_home.map_or_else(|| base.join(written), |(rest, home)| home.join(rest)).components().collect()
}
