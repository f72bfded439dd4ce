//! The MCP server: the command line's operations as tools, over standard input and output.

mod arguments;
mod duties;
mod tool;
mod tools;

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;

use self::tool::Tool;
use crate::board::RoleName;
use crate::error::{Error, Result};
use crate::language::Language;
use crate::phrase::phrase;
use crate::project::Project;
use crate::rules::{Duty, moves};
use crate::{api, ops};

/// The project, and who the client is for as long as the server runs.
struct Client {
    project: Project,
    name: Option<RoleName>,
    language: Language,
}

#[derive(Clone)]
struct Server {
    client: Arc<Client>,
    /// The client had this duty when the server started.
    duty: Duty,
    tools: Arc<[Tool]>,
}

/// Returns when the client closes its end.
pub fn serve(project: Project, name: Option<RoleName>, language: Language) -> Result<()> {
    let snapshot = ops::read(&project)?;
    if name.is_some() {
        moves::identify(&snapshot, name.as_ref())?;
    }
    let duty = name.as_ref().map(|name| snapshot.team.duty(name)).unwrap_or_default();
    let server =
        Server { duty, client: Arc::new(Client { project, name, language }), tools: tools::all().into() };
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().build().map_err(connection_failed)?;
    let served = runtime.block_on(async {
        match server.serve(rmcp::transport::stdio()).await {
            Ok(running) => running.waiting().await.map(drop).map_err(connection_failed),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(connection_failed(error)),
        }
    });
    // A `next` that still waits has nobody left to tell.
    runtime.shutdown_background();
    served
}

fn connection_failed(error: impl std::fmt::Display) -> Error {
    Error::failed(phrase!("the MCP connection failed: {error}", "MCP 连接出错：{error}"))
}

impl Server {
    /// Operations wait for locks and for git, which the protocol's own thread must not.
    async fn off_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Result<T, ErrorData> {
        let server = self.clone();
        let done = tokio::task::spawn_blocking(move || work(&server)).await;
        done.map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }

    /// Returns the tools that the current cards allow. Stopping is offered even if the board cannot be read.
    fn offered(&self) -> Vec<rmcp::model::Tool> {
        // An unreadable board or an unknown role is reported when a tool is called.
        let snapshot = ops::read(&self.client.project).ok();
        let caller =
            snapshot.as_ref().and_then(|snapshot| moves::identify(snapshot, self.client.name.as_ref()).ok());
        let known = snapshot.as_ref().zip(caller.as_ref());
        self.tools
            .iter()
            .filter(|tool| tool.audience.includes(known))
            .map(|tool| tool.listing.clone())
            .collect()
    }

    /// A refusal is a result, not a protocol error, so that the model gets to read it. A tool that
    /// was not offered is refused by the rules themselves.
    fn call(&self, request: CallToolRequestParams) -> Result<CallToolResult, ErrorData> {
        let tool = self.tools.iter().find(|tool| tool.listing.name == request.name);
        let tool = tool
            .ok_or_else(|| ErrorData::invalid_params(format!("there is no tool {}", request.name), None))?;
        Ok(match (tool.run)(&self.client, Value::Object(request.arguments.unwrap_or_default())) {
            Ok(Value::String(text)) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Ok(value) => CallToolResult::structured(value),
            Err(error) => {
                error.log(&format!("the tool {}", tool.listing.name));
                let failure = tool::answer(api::Failure::of(&error, self.client.language));
                CallToolResult::structured_error(
                    failure.map_err(|error| ErrorData::internal_error(error.to_string(), None))?,
                )
            }
        })
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let instructions = match &self.client.name {
            Some(name) if name.is_pm() => "You are the PM of a team of coding agents. Call `brief` first.".to_owned(),
            Some(name) if self.duty != Duty::Implementer => format!(
                "You are {name}, the {} in a team of coding agents. Unless you were given your brief, call `brief` \
                 first. Report through these tools. If one answers `stopped`, stop at once.",
                self.duty.key()
            ),
            Some(name) => format!(
                "You are {name}, one of a team of coding agents. If you were given a brief with your task, \
                 follow that. Otherwise call `brief` first, and then repeat: `next`, `claim`, \
                 do the work and commit it, `submit`. Only the PM approves. If a tool answers `stopped`, stop at once."
            ),
            None => "This server was started without a role. Where the project has roles, it can only read and stop; \
                     start it with `--as ROLE` to do more."
                .to_owned(),
        };
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("helmroom", env!("CARGO_PKG_VERSION")))
            .with_instructions(instructions)
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        self.off_thread(Self::offered).await.map(ListToolsResult::with_all_items)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        self.off_thread(|server| server.call(request)).await?.map(Into::into)
    }
}
