//! What a run may see, write and reach, and the command line that makes it so.

mod bwrap;
mod container;
mod environment;
mod mounts;
mod probe;
pub mod proxy;
mod read_only;
pub mod relay;

use std::fs;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::probe::{Probe, probe};
use self::relay::CommandRelay;
use super::launch::{Access, Launch};
use super::worktree::{PrivateGitDir, Worktree};
use crate::config::{Engine, Network};
use crate::error::{AboutFile, Result};
use crate::language::Language;
use crate::platform;
use crate::project::{Project, Snapshot};

/// The part of a run's own folder that its sandbox sees, and where it sees it.
const SHARED: &str = "shared";
const INSIDE: &str = "/run/helmroom";

/// One run that is about to start.
pub struct SandboxBuilder<'a> {
    pub project: &'a Project,
    pub snapshot: &'a Snapshot,
    pub launch: &'a Launch,
    /// The launch's folder, with links followed.
    pub folder: &'a Path,
    pub worktree: Option<&'a Worktree>,
    /// helmroom itself.
    pub program: &'a Path,
    pub name: &'a str,
    /// A private folder that lasts as long as the run.
    pub run_dir: &'a Path,
    pub is_attached: bool,
}

/// The command that a keeper starts, and what it does for it meanwhile.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct PreparedCommand {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
    /// The inherited variables that it does not get.
    pub withheld: Vec<String>,
    pub is_sandboxed: bool,
    pub has_own_session: bool,
    /// The limits that no engine enforces.
    pub memory: Option<u64>,
    pub cores: Option<usize>,
    #[serde(rename = "shadow")]
    pub private_git: Option<PathBuf>,
    #[serde(rename = "hatch")]
    relay: Option<CommandRelay>,
    hosts: Option<Vec<String>>,
}

impl SandboxBuilder<'_> {
    pub fn build(&self, probe: &Probe) -> Result<(PreparedCommand, Option<PrivateGitDir>)> {
        let (launch, sandbox) = (self.launch, &self.launch.sandbox);
        let bin = self.run_dir.join(SHARED).join("bin");
        fs::create_dir_all(&bin).about(&bin)?;
        std::os::unix::fs::symlink(self.program, bin.join("helmroom")).about(&bin)?;
        let mut prepared = PreparedCommand {
            argv: launch.argv.clone(),
            env: self.variables(),
            withheld: environment::misleading(),
            ..PreparedCommand::default()
        };
        if probe.container().is_none() {
            prepared.memory = sandbox.memory;
            prepared.cores = sandbox.cpus.filter(|_| platform::CAN_PIN_CORES).map(probe::whole_cores);
        }
        if probe.engine == Engine::None {
            prepared.env.push(self.path_with(&bin));
            prepared.env.extend(self.worktree.and_then(Worktree::ignore_variable));
            return Ok((prepared, None));
        }
        let may_commit = matches!(launch.access, Access::Role | Access::Integrate);
        let repository = &self.project.repository;
        let private_git = |worktree| {
            PrivateGitDir::create(repository, worktree, self.name, launch.role.as_ref(), may_commit)
        };
        let private_git = self.worktree.map(private_git).transpose()?;
        prepared.is_sandboxed = true;
        prepared.private_git = private_git.as_ref().map(|private_git| private_git.folder.clone());
        prepared.relay =
            launch.role.clone().filter(|_| launch.access != Access::Check).map(|role| CommandRelay {
                role,
                task: launch.task.clone(),
                folder: self.worktree.map_or(&repository.root, |worktree| &worktree.path).clone(),
                board: repository.path(&self.snapshot.board.location.path),
            });
        let mut command = launch.argv.clone();
        if let Network::Hosts(hosts) = &sandbox.network {
            let hosts = [&hosts[..], &launch.hosts].concat();
            command = proxy::bridged(&hosts, command);
            prepared.hosts = Some(hosts);
        }
        let mounts = self.mounts(private_git.as_ref(), probe.engine == Engine::Bwrap)?;
        let kept = [&launch.variables[..], &sandbox.env].concat();
        prepared.argv = match probe.container() {
            Some(engine) => {
                let passed = prepared.env.iter().map(|(name, _)| name.clone());
                let variables: Vec<String> = passed.chain(environment::matching(&kept)).collect();
                container::arguments(engine, &self.container(), &mounts, &variables)
            }
            None => {
                prepared.has_own_session = true;
                prepared.withheld.extend(environment::credentials(&kept));
                prepared.env.push(self.path_with(&Path::new(INSIDE).join("bin")));
                bwrap::arguments(&mounts, self.folder, sandbox.network == Network::On)
            }
        };
        prepared.argv[0] = environment::locate(&prepared.argv[0]);
        prepared.argv.extend(command);
        Ok((prepared, private_git))
    }

    fn container(&self) -> container::Container<'_> {
        container::Container {
            name: self.name,
            sandbox: &self.launch.sandbox,
            folder: self.folder,
            program: self.program,
            home: std::env::home_dir(),
            user: (rustix::process::getuid().as_raw(), rustix::process::getgid().as_raw()),
            has_terminal: self.is_attached && std::io::IsTerminal::is_terminal(&std::io::stdin()),
        }
    }
}

impl PreparedCommand {
    /// Opens the sandbox's ways out, on threads that last as long as this process.
    pub fn serve(
        &self,
        run_dir: &Path,
        private_git: Option<Arc<PrivateGitDir>>,
        language: Language,
    ) -> Result<()> {
        let listen = |name: &str| {
            let path = run_dir.join(SHARED).join(name);
            platform::at_socket(&path, |path| UnixListener::bind(path)).about(&path)
        };
        if let Some(relay) = self.relay.clone() {
            let (listener, private_git) = (listen(relay::SOCKET)?, private_git.clone());
            serve_each(listener, move |stream| drop(relay.answer(stream, private_git.as_ref(), language)));
        }
        if let Some(hosts) = self.hosts.clone() {
            let proxy = proxy::Proxy::new(hosts, language);
            serve_each(listen(proxy::SOCKET)?, move |stream| drop(proxy.answer(stream)));
        }
        if let Some(private_git) = private_git {
            std::thread::spawn(move || private_git.follow());
        }
        Ok(())
    }
}

/// A thread for each connection. Past a bound the next one waits, since the caller is not trusted.
fn serve_each(
    listener: UnixListener,
    answer: impl Fn(std::os::unix::net::UnixStream) + Send + Sync + 'static,
) {
    const MOST_AT_ONCE: usize = 128;
    let answer = Arc::new(answer);
    std::thread::spawn(move || {
        loop {
            match (Arc::strong_count(&answer) <= MOST_AT_ONCE).then(|| listener.accept()) {
                Some(Ok((stream, _))) => {
                    let answer = answer.clone();
                    std::thread::spawn(move || answer(stream));
                }
                _ => std::thread::sleep(std::time::Duration::from_millis(20)),
            }
        }
    });
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
