//! How a role's program is started, whether for a run, a takeover or a rehearsal.

use crate::rules::Duty;
use std::path::Path;

use super::role_environment;
use crate::board::TaskId;
use crate::config::{CommandLine, Engine, McpServer, Network, RoleConfig, Sandbox, expand_path};
use crate::error::{Error, Result};
use crate::logging::LogFailure;
use crate::phrase::phrase;
use crate::platform;
use crate::project::{Project, Snapshot};
use crate::runtime::agent::{self, Assignment, Invocation, OwnSandbox};
use crate::runtime::launch::{Access, Launch, ProgramPath};
use crate::runtime::worktree::Worktree;
use crate::runtime::{sandbox, subprocess};

pub struct AgentStart<'a> {
    pub project: &'a Project,
    pub snapshot: &'a Snapshot,
    pub role: &'a RoleConfig,
    pub task: Option<&'a TaskId>,
    pub model: Option<String>,
    /// This is the root of the worktree.
    pub folder: &'a Path,
    pub access: Access,
    /// This folder exists, and takes the settings files that are written for the program.
    pub scratch: &'a Path,
}

impl AgentStart<'_> {
    pub fn assignment(&self, brief: String) -> Result<Assignment> {
        let (config, role) = (&self.snapshot.config, self.role);
        let program = role.program().ok_or_else(|| {
            Error::failed(phrase!("{} has no agent program", "{} 没有配置 agent 程序", role.name))
        })?;
        let settings = config.sandbox_of_program(role);
        let sandboxed = sandbox::probe(&settings)?.engine != Engine::None;
        let (home, environment) = role_environment(role);
        Ok(Assignment {
            program,
            model: self.model.clone(),
            args: role.args.clone(),
            tools: role.tools.clone(),
            may_write: self.access != Access::Scratch,
            checks: role.check.iter().chain(&config.check).map(ToString::to_string).collect(),
            servers: [vec![self.own_mcp_server()], config.mcp_servers_of(role)].concat(),
            brief,
            resumed: None,
            worktree: self.folder.to_owned(),
            scratch: self.scratch.to_owned(),
            home,
            environment,
            sandboxed,
            own_sandbox: (!sandboxed && platform::AGENT_SANDBOXES_ALWAYS_WORK)
                .then(|| self.own_sandbox(&settings)),
        })
    }

    pub fn launch(&self, invocation: Invocation) -> Launch {
        let (role, (home, environment)) = (self.role, role_environment(self.role));
        let needs =
            role.program().map(|program| agent::needs(&program, &home, &environment)).unwrap_or_default();
        let mut sandbox = self.snapshot.config.sandbox_of_program(role);
        // The verifier's brief names the task's pictures.
        let judged = self.task.filter(|_| role.duty() == Duty::Verifier);
        sandbox.read.extend(judged.map(|task| self.project.store.pictures(task).0.display().to_string()));
        Launch {
            role: Some(role.name.clone()),
            task: self.task.cloned(),
            argv: invocation.argv,
            folder: self.folder.to_owned(),
            env: role.env.clone().into_iter().chain(invocation.env).collect(),
            sandbox,
            access: self.access,
            state: needs.state.into_iter().chain([ProgramPath::Shared(self.scratch.to_owned())]).collect(),
            variables: needs.variables,
            hosts: needs.hosts,
            inbound_port: None,
        }
    }

    /// Opens the parts of the git directory that a commit writes, and not its hooks or its configuration.
    fn own_sandbox(&self, settings: &Sandbox) -> OwnSandbox {
        let repository = &self.project.repository;
        let shared =
            ["objects", "refs", "logs", "reftable", "lfs"].map(|name| repository.common_dir.join(name));
        let own = Worktree::at(self.project, self.snapshot, self.folder).map(|worktree| worktree.git_dir);
        let configured = settings.write.iter().map(|path| expand_path(path, &repository.root));
        OwnSandbox {
            writable: shared.into_iter().chain(own).chain(configured).filter(|path| path.is_dir()).collect(),
            has_network: settings.network != Network::Off,
        }
    }

    /// Describes helmroom's MCP server in full, since some programs start a server with an empty environment,
    /// and in another folder.
    fn own_mcp_server(&self) -> (String, McpServer) {
        let root = self.project.repository.root.display().to_string();
        let program = subprocess::own_program()
            .or_log("find helmroom's own path")
            .map_or("helmroom".to_owned(), |path| path.display().to_string());
        let board = self.snapshot.board.location.path.as_str();
        let argv = [&program, "-C", &root, "--board", board, "--as", self.role.name.as_str(), "mcp"]
            .map(str::to_owned);
        (
            "helmroom".to_owned(),
            McpServer { command: Some(CommandLine::Argv(argv.into())), ..McpServer::default() },
        )
    }
}
