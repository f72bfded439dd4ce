//! Opens an ACP agent's session, new or earlier.

use agent_client_protocol_schema::v1::{self as acp, AGENT_METHOD_NAMES, SessionId};
use serde::Deserialize;
use serde_json::Value;

use super::{Acp, RequestKind, give_up};
use crate::runtime::agent::json::LenientJson;
use crate::runtime::agent::servers::Server;
use crate::runtime::agent::steps::Steps;
use crate::runtime::agent::{Fault, FaultKind};

/// The request with which an agent goes on with an earlier session.
#[derive(Clone, Copy)]
pub(super) enum Resuming {
    Resume,
    /// The agent first sends the whole conversation again.
    Load,
}

impl Resuming {
    pub fn offered(capabilities: &acp::AgentCapabilities) -> Option<Self> {
        let resume = capabilities.session_capabilities.resume.as_ref().map(|_| Self::Resume);
        resume.or(capabilities.load_session.then_some(Self::Load))
    }
}

impl Acp {
    pub(super) fn open_session(&mut self, out: &mut Steps) {
        let (folder, servers) = (self.assignment.worktree.to_string_lossy().into_owned(), self.servers());
        let (kind, earlier) = (RequestKind::OpenSession, self.earlier_session());
        match (earlier, self.resuming) {
            (None, _) => {
                let params = acp::NewSessionRequest::new(folder).mcp_servers(servers);
                self.request(kind, AGENT_METHOD_NAMES.session_new, params, out);
            }
            (Some(id), Some(Resuming::Resume)) => {
                let params = acp::ResumeSessionRequest::new(id, folder).mcp_servers(servers);
                self.request(kind, AGENT_METHOD_NAMES.session_resume, params, out);
            }
            (Some(id), Some(Resuming::Load)) => {
                let params = acp::LoadSessionRequest::new(id, folder).mcp_servers(servers);
                self.request(kind, AGENT_METHOD_NAMES.session_load, params, out);
            }
            (Some(_), None) => {
                give_up(Fault::new(FaultKind::Other, "the agent no longer resumes sessions"), out)
            }
        }
    }

    pub(super) fn on_session(&mut self, result: &Value, out: &mut Steps) {
        let opened = match self.earlier_session() {
            // The answer may be null, and nothing in it is required.
            Some(id) => {
                let options = acp::LoadSessionResponse::deserialize(result).map(|it| it.config_options);
                Ok((id, options.unwrap_or_default()))
            }
            None => acp::NewSessionResponse::deserialize(result).map(|it| (it.session_id, it.config_options)),
        };
        match opened {
            Ok((id, options)) => {
                out.session(&id.0);
                self.session = id;
                let modes = &result["modes"];
                self.must_leave_auto_mode = modes["currentModeId"] == "auto"
                    && modes["availableModes"].items().iter().any(|mode| mode["id"] == "default");
                self.choose_model(options.unwrap_or_default(), out);
            }
            Err(error) => {
                let message = format!("{}: {error}", AGENT_METHOD_NAMES.session_new);
                give_up(Fault::new(FaultKind::Other, message), out);
            }
        }
    }

    /// What an agent sends of an earlier session before its first turn has been shown and counted already.
    pub(super) fn is_replaying(&self) -> bool {
        self.assignment.resumed.is_some()
            && self.pending.as_ref().is_some_and(|(_, kind)| *kind != RequestKind::Prompt)
    }

    fn earlier_session(&self) -> Option<SessionId> {
        self.assignment.resumed_session().map(|id| SessionId::new(id.to_owned()))
    }

    fn servers(&self) -> Vec<acp::McpServer> {
        let servers = self.assignment.mcp_servers().filter_map(|(name, server)| match server {
            Server::Local { command, args, env } => {
                // The protocol wants an absolute path, and only the sandbox knows where a program is in it.
                let (command, args) = if command.starts_with('/') {
                    (command, args)
                } else {
                    ("/usr/bin/env", [vec![command], args].concat())
                };
                let args = args.into_iter().map(str::to_owned).collect();
                let env = env.into_iter().map(|(name, value)| acp::EnvVariable::new(name, value)).collect();
                Some(acp::McpServer::Stdio(acp::McpServerStdio::new(name, command).args(args).env(env)))
            }
            Server::Remote { url } => {
                self.takes_http_servers.then(|| acp::McpServer::Http(acp::McpServerHttp::new(name, url)))
            }
        });
        servers.collect()
    }
}
