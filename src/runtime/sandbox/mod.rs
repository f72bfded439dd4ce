//! Decides what a run may see, write and reach, and builds the command line that enforces it.

mod bwrap;
mod caches;
mod container;
mod copies;
mod environment;
mod logins;
mod mirrors;
mod mounts;
mod obstacle;
mod places;
mod probe;
pub mod proxy;
mod read_only;
pub mod relay;
mod toolchains;
mod view;
mod visibility;

use std::collections::BTreeMap;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use self::copies::Copies;
pub use self::environment::{credentials_kept, credentials_withheld_from};
use self::logins::{FolderCopy, Logins};
pub(super) use self::mounts::homes;
pub use self::probe::{Probe, probe};
pub use self::read_only::closed_to;
use self::relay::CommandRelay;
pub use self::view::{SandboxView, Visibility};
pub use self::visibility::first_hidden;
use super::launch::{Access, Launch, Launcher};
use super::worktree::{PrivateGitDir, Worktree};
use crate::config::{Engine, Network};
use crate::error::{AboutFile, Result};
use crate::language::Language;
use crate::phrase::Phrase;
use crate::project::{Project, Snapshot};
use crate::store::live::{BIN_FOLDER, INBOUND_SOCKET, PROXY_SOCKET, RELAY_SOCKET, RunDir};
use crate::store::private_git::PrivateGitFolder;
use crate::{platform, secrets};

/// A sandbox sees its run's shared folder at this path.
const SHARED_MOUNT: &str = "/run/helmroom";

/// Builds the sandbox for one run that is about to start.
pub struct SandboxBuilder<'a> {
    pub project: &'a Project,
    pub launcher: Launcher<'a, &'a Snapshot>,
    pub launch: &'a Launch,
    /// This is the launch's folder, with links followed.
    pub folder: &'a Path,
    pub worktree: Option<&'a Worktree>,
    /// This is the path of helmroom itself.
    pub program: &'a Path,
    pub name: &'a str,
    pub run_dir: &'a RunDir,
    pub is_attached: bool,
}

/// Describes the command that a keeper starts, and the services that the keeper gives it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct PreparedCommand {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
    /// Names the inherited variables that the command does not get.
    pub withheld: Vec<String>,
    pub is_sandboxed: bool,
    pub has_own_session: bool,
    /// The keeper enforces `memory` and `cores` where no engine does.
    pub memory: Option<u64>,
    pub cores: Option<usize>,
    #[serde(rename = "shadow")]
    pub private_git: Option<PrivateGitFolder>,
    #[serde(rename = "hatch")]
    relay: Option<CommandRelay>,
    /// On the far side of a link, calls are passed to this socket in place of a relay.
    #[serde(default)]
    link: Option<PathBuf>,
    hosts: Option<Vec<String>>,
    /// The keeper passes the connections to this port into a sandbox that has a loopback of its own.
    #[serde(default)]
    inbound_port: Option<u16>,
    #[serde(default)]
    copies: Vec<FolderCopy>,
    /// These notes name the caches that cannot be kept apart from the user's.
    #[serde(skip)]
    pub notes: Vec<Phrase>,
    /// Only the launcher needs this.
    #[serde(skip)]
    pub view: Option<SandboxView>,
}

impl SandboxBuilder<'_> {
    pub fn build(&self, probe: &Probe) -> Result<(PreparedCommand, Option<PrivateGitDir>)> {
        let (launch, sandbox) = (self.launch, &self.launch.sandbox);
        let bin = self.run_dir.create_shared_folder()?.join(BIN_FOLDER);
        fs::create_dir_all(&bin).about(&bin)?;
        std::os::unix::fs::symlink(self.program, bin.join("helmroom")).about(&bin)?;
        let mut prepared = PreparedCommand {
            argv: launch.argv.clone(),
            env: self.variables(),
            withheld: environment::launcher_specific(),
            ..PreparedCommand::default()
        };
        if probe.container().is_none() {
            prepared.memory = sandbox.memory;
            prepared.cores = sandbox.cpus.filter(|_| platform::CAN_PIN_CORES).map(probe::whole_cores);
        }
        let caches = self.caches()?;
        if probe.engine == Engine::None {
            prepared.notes = self.redirect(&caches, &mut prepared.env)?;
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
        match (self.launcher, launch.role.clone().filter(|_| launch.access != Access::Check)) {
            (Launcher::Board(snapshot), Some(role)) => {
                let folder = self.worktree.map_or(&repository.root, |worktree| &worktree.path);
                let task = launch.task.clone();
                prepared.relay = Some(CommandRelay::on_board(self.project, snapshot, role, task, folder));
            }
            (Launcher::Far(far), Some(_)) => prepared.link.clone_from(&far.socket),
            (_, None) => {}
        }
        let environment = environment::with_inherited(&launch.env);
        prepared.hosts = self.proxied_hosts(&environment, probe.container().is_some());
        prepared.inbound_port = launch.inbound_port.filter(|_| probe.has_own_loopback(sandbox));
        let command = if prepared.hosts.is_some() || prepared.inbound_port.is_some() {
            let hosts = prepared.hosts.as_deref().unwrap_or_default();
            let only_forwards = !matches!(sandbox.network, Network::Hosts(_));
            proxy::bridge::wrap(hosts, only_forwards, prepared.inbound_port, launch.argv.clone())
        } else {
            launch.argv.clone()
        };
        let Copies { mounts, folders, variables } =
            self.mounts(private_git.as_ref(), &caches, &environment, probe.engine == Engine::Bwrap)?;
        prepared.copies = folders;
        prepared.env.extend(variables);
        prepared.env.extend(caches::variables_in_sandbox(&caches));
        prepared.argv = match probe.container() {
            Some(engine) => {
                let passed = prepared.env.iter().map(|(name, _)| name.clone());
                let variables: Vec<String> =
                    passed.chain(environment::for_container(sandbox, &launch.variables)).collect();
                container::arguments(engine, &self.container(), &mounts, &variables)
            }
            None => {
                prepared.has_own_session = true;
                prepared.withheld.extend(environment::withheld(sandbox, &launch.variables));
                prepared.env.push(self.path_with(&Path::new(SHARED_MOUNT).join(BIN_FOLDER)));
                bwrap::arguments(&mounts, self.folder, sandbox.network == Network::On)
            }
        };
        prepared.argv[0] = environment::locate(&prepared.argv[0]);
        prepared.argv.extend(command);
        prepared.view = Some(SandboxView {
            mounts,
            has_host: probe.engine == Engine::Bwrap,
            folder: self.folder.to_owned(),
            is_offline: sandbox.network == Network::Off,
        });
        Ok((prepared, private_git))
    }

    /// Returns the hosts that the run reaches through the keeper, or `None` if it needs no proxy there.
    fn proxied_hosts(
        &self,
        environment: &BTreeMap<String, String>,
        is_container: bool,
    ) -> Option<Vec<String>> {
        let launch = self.launch;
        match &launch.sandbox.network {
            Network::Hosts(hosts) => Some([&hosts[..], &launch.hosts].concat()),
            // A container has a loopback of its own, without the user's proxy or model on it.
            Network::On if is_container => {
                let proxies = environment.iter().filter(|(name, _)| secrets::names_proxy(name));
                let mut local: Vec<String> =
                    proxies.filter_map(|(_, address)| proxy::loopback_proxy(address)).collect();
                local.extend(launch.hosts.iter().filter(|entry| proxy::is_local_port(entry)).cloned());
                (!local.is_empty()).then_some(local)
            }
            _ => None,
        }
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
    /// Gives the run the user's logins, and keeps the two sides the same on a thread of its own.
    pub fn share_logins(&self) -> Arc<Logins> {
        let logins = Arc::new(Logins::lend(&self.copies));
        let shared = logins.clone();
        std::thread::spawn(move || shared.keep_exchanging());
        logins
    }

    /// Starts the relay, the proxy, the inbound port and the publishing of commits, on threads that last as
    /// long as this process.
    pub fn serve(
        &self,
        run_dir: &RunDir,
        private_git: Option<Arc<PrivateGitDir>>,
        language: Language,
    ) -> Result<()> {
        let listen = |name: &str| {
            let path = run_dir.shared_folder().join(name);
            platform::at_socket(&path, |path| UnixListener::bind(path)).about(&path)
        };
        if let Some(relay) = self.relay.clone() {
            let (listener, private_git) = (listen(RELAY_SOCKET)?, private_git.clone());
            serve_each("relay", listener, move |stream| relay.answer(stream, private_git.as_ref(), language));
        }
        if let Some(link) = self.link.clone() {
            let (listener, private_git) = (listen(RELAY_SOCKET)?, private_git.clone());
            serve_each("relay", listener, move |stream| relay::pass_on(stream, &link, private_git.as_ref()));
        }
        if let Some(hosts) = self.hosts.clone() {
            let upstreams = proxy::Upstreams::named_in(&environment::with_inherited(&self.env));
            let proxy = proxy::Proxy::new(hosts, upstreams, language).recording_in(run_dir);
            serve_each("proxy", listen(PROXY_SOCKET)?, move |stream| proxy.answer(&stream));
        }
        if let Some(port) = self.inbound_port {
            proxy::inbound::pass_in(port, listen(INBOUND_SOCKET)?)?;
        }
        if let Some(private_git) = private_git {
            std::thread::spawn(move || private_git.keep_publishing());
        }
        Ok(())
    }
}

/// Answers each connection on a thread of its own, and logs the failures under the name `service`.
pub fn serve_each(
    service: &'static str,
    listener: UnixListener,
    answer: impl Fn(UnixStream) -> io::Result<()> + Send + Sync + 'static,
) {
    // The caller is not trusted, so it may neither use up threads nor push other lines out of the log.
    const MOST_AT_ONCE: usize = 128;
    const MOST_WARNINGS: usize = 50;
    const PAUSE: Duration = Duration::from_millis(20);
    let failures = AtomicUsize::new(0);
    let serve = Arc::new(move |accepted: io::Result<UnixStream>| {
        let Err(error) = accepted.and_then(&answer) else { return };
        match failures.fetch_add(1, Ordering::Relaxed) {
            ..MOST_WARNINGS => tracing::warn!("the sandbox's {service} failed a request: {error}"),
            MOST_WARNINGS => {
                tracing::warn!("the sandbox's {service} keeps failing, and logs the rest at debug level")
            }
            _ => tracing::debug!("the sandbox's {service} failed a request: {error}"),
        }
    });
    std::thread::spawn(move || {
        loop {
            while Arc::strong_count(&serve) > MOST_AT_ONCE {
                std::thread::sleep(PAUSE);
            }
            match listener.accept() {
                Ok((stream, _)) => {
                    let serve = serve.clone();
                    std::thread::spawn(move || serve(Ok(stream)));
                }
                Err(error) => {
                    serve(Err(error));
                    std::thread::sleep(PAUSE);
                }
            }
        }
    });
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
