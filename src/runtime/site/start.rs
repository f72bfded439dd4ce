//! How a role's program is started, whether for a run, a takeover or a rehearsal.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::board::{RoleName, TaskId};
use crate::config::{
    AgentProgram, CommandLine, Engine, McpServer, Network, RoleConfig, Sandbox, Tool, expand_path,
};
use crate::error::{Error, Result};
use crate::git::Repository;
use crate::logging::LogFailure;
use crate::phrase::phrase;
use crate::platform;
use crate::project::{Project, Snapshot};
use crate::rules::Duty;
use crate::runtime::agent::{self, Assignment, Invocation, OwnSandbox};
use crate::runtime::launch::{Access, Launch, ProgramPath};
use crate::runtime::worktree::Worktree;
use crate::runtime::{sandbox, subprocess};

/// Holds what the configuration says of one start. The rest is found out on the machine where the program runs.
#[derive(Serialize, Deserialize)]
pub struct AgentSettings {
    pub role: RoleName,
    pub task: Option<TaskId>,
    pub program: AgentProgram,
    pub model: Option<String>,
    pub access: Access,
    pub env: BTreeMap<String, String>,
    pub sandbox: Sandbox,
    pub servers: Vec<(String, McpServer)>,
    /// This is set for a run of the supervisor's.
    pub duty: Option<Duty>,
    args: Vec<String>,
    tools: Option<Vec<Tool>>,
    checks: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct AgentFolders<'a> {
    pub worktree: &'a Path,
    /// This folder exists, and takes the settings files that are written for the program.
    pub scratch: &'a Path,
}

/// Returns the home folder and the variables of a program that gets `added` besides this process's own.
pub fn environment_with(added: &BTreeMap<String, String>) -> (PathBuf, BTreeMap<String, String>) {
    let mut environment: BTreeMap<String, String> = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect();
    environment.extend(added.clone());
    let home = environment.get("HOME").map(PathBuf::from).unwrap_or_default();
    (home, environment)
}

impl AgentSettings {
    pub fn of(
        project: &Project,
        snapshot: &Snapshot,
        role: &RoleConfig,
        task: Option<&TaskId>,
        access: Access,
    ) -> Result<Self> {
        let config = &snapshot.config;
        let program = role.program().ok_or_else(|| {
            Error::failed(phrase!("{} has no agent program", "{} 没有配置 agent 程序", role.name))
        })?;
        let mut sandbox = config.sandbox_of_program(role);
        // The verifier's brief names the task's pictures.
        let judged = task.filter(|_| role.duty() == Duty::Verifier);
        sandbox.read.extend(judged.map(|task| project.store.pictures(task).0.display().to_string()));
        Ok(Self {
            role: role.name.clone(),
            task: task.cloned(),
            program,
            model: role.model.clone(),
            access,
            env: role.env.clone(),
            sandbox,
            servers: config.mcp_servers_of(role),
            duty: None,
            args: role.args.clone(),
            tools: role.tools.clone(),
            checks: role.check.iter().chain(&config.check).map(ToString::to_string).collect(),
        })
    }

    pub fn is_sandboxed_here(&self) -> Result<bool> {
        Ok(sandbox::probe(&self.sandbox)?.engine != Engine::None)
    }

    /// `server` starts helmroom's own MCP server.
    pub fn assignment(
        &self,
        repository: &Repository,
        folders: AgentFolders,
        server: McpServer,
        brief: String,
    ) -> Result<Assignment> {
        let (sandboxed, (home, environment)) = (self.is_sandboxed_here()?, environment_with(&self.env));
        Ok(Assignment {
            program: self.program.clone(),
            model: self.model.clone(),
            args: self.args.clone(),
            tools: self.tools.clone(),
            may_write: self.access != Access::Scratch,
            checks: self.checks.clone(),
            servers: [("helmroom".to_owned(), server)].into_iter().chain(self.servers.clone()).collect(),
            brief,
            resumed: None,
            worktree: folders.worktree.to_owned(),
            scratch: folders.scratch.to_owned(),
            home,
            environment,
            sandboxed,
            own_sandbox: (!sandboxed && platform::AGENT_SANDBOXES_ALWAYS_WORK)
                .then(|| self.own_sandbox(repository, folders.worktree)),
        })
    }

    pub fn launch(&self, folders: AgentFolders, invocation: Invocation) -> Launch {
        let (home, environment) = environment_with(&self.env);
        let needs = agent::needs(&self.program, &home, &environment);
        let duty = self.duty.map(|duty| ("HELMROOM_DUTY".to_owned(), duty.key().to_owned()));
        Launch {
            role: Some(self.role.clone()),
            task: self.task.clone(),
            argv: invocation.argv,
            folder: folders.worktree.to_owned(),
            env: self.env.clone().into_iter().chain(invocation.env).chain(duty).collect(),
            sandbox: self.sandbox.clone(),
            access: self.access,
            state: needs.state.into_iter().chain([ProgramPath::Shared(folders.scratch.to_owned())]).collect(),
            variables: needs.variables,
            hosts: needs.hosts,
            inbound_port: None,
        }
    }

    /// Opens the parts of the git directory that a commit writes, and not its hooks or its configuration.
    fn own_sandbox(&self, repository: &Repository, folder: &Path) -> OwnSandbox {
        let shared =
            ["objects", "refs", "logs", "reftable", "lfs"].map(|name| repository.common_dir.join(name));
        let own = Worktree::find(repository, folder).map(|worktree| worktree.git_dir);
        let configured = self.sandbox.write.iter().map(|path| expand_path(path, &repository.root));
        OwnSandbox {
            writable: shared.into_iter().chain(own).chain(configured).filter(|path| path.is_dir()).collect(),
            has_network: self.sandbox.network != Network::Off,
        }
    }

    /// Describes helmroom's MCP server in full, since some programs start a server with an empty environment,
    /// and in another folder.
    pub fn server_on_board(&self, project: &Project, snapshot: &Snapshot) -> McpServer {
        let root = project.repository.root.display().to_string();
        let board = snapshot.board.location.path.as_str();
        Self::own_server(&["-C", &root, "--board", board, "--as", self.role.as_str()])
    }

    pub fn own_server(options: &[&str]) -> McpServer {
        let program = subprocess::own_program()
            .or_log("find helmroom's own path")
            .map_or("helmroom".to_owned(), |path| path.display().to_string());
        let argv = [&[program.as_str()], options, &["mcp"]].concat().into_iter().map(str::to_owned);
        McpServer { command: Some(CommandLine::Argv(argv.collect())), ..McpServer::default() }
    }
}
