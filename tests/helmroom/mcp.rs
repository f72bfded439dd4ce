//! `helmroom mcp`, through the official SDK's client.

use std::process::Stdio;

use rmcp::model::{CallToolRequestParams, CallToolResult, Tool};
use rmcp::service::RunningService;
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Value, json};
use tokio::process::{Child, Command};

use crate::harness::{BOARD, PROGRAM, TestProject};

pub struct Client {
    service: RunningService<RoleClient, ()>,
    server: Child,
}

impl Client {
    pub async fn start(project: &TestProject, caller: &[&str]) -> Self {
        let mut command = Command::from(project.command(PROGRAM, &[caller, &["mcp"]].concat()));
        let mut server =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let pipes = (server.stdout.take().unwrap(), server.stdin.take().unwrap());
        Self { service: ().serve(pipes).await.unwrap(), server }
    }

    pub async fn listing(&self) -> Vec<Tool> {
        self.service.list_all_tools().await.unwrap()
    }

    pub async fn tools(&self) -> String {
        let tools = self.listing().await;
        for tool in &tools {
            assert!(
                tool.description
                    .as_ref()
                    .is_some_and(|text| text.starts_with("Use ") || text.starts_with("Call "))
            );
            assert_eq!(tool.input_schema["type"], "object");
        }
        tools.iter().map(|tool| tool.name.as_ref()).collect::<Vec<_>>().join(" ")
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> CallToolResult {
        let request = CallToolRequestParams::new(tool.to_owned())
            .with_arguments(arguments.as_object().unwrap().clone());
        self.service.call_tool(request).await.unwrap()
    }

    pub async fn ask(&self, tool: &'static str, arguments: Value) -> Value {
        let result = self.call(tool, arguments).await;
        let answer = result.structured_content.unwrap();
        assert_eq!(result.is_error == Some(true), answer["error"].is_string(), "{answer}");
        answer
    }
}

#[tokio::test]
async fn a_role_is_offered_only_what_it_may_do() {
    let team = TestProject::team();
    let worker = "brief next list show diff claim submit note tell ask ack stop";
    let cases = [
        (&[][..], "list show diff stop report".to_owned()),
        (&["--as", "web"], format!("{worker} report respond split")),
        (&["--as", "lead"], format!("{worker} add assign pass_up send_back report verdict respond split")),
        (
            &["--as", "pm"],
            "brief list show diff note tell stop add assign approve reject block answer grant set resume undo patrol report propose release accept merge rollback".to_owned(),
        ),
    ];
    for (caller, tools) in cases {
        assert_eq!(Client::start(&team, caller).await.tools().await, tools);
    }
    team.run_as("stranger", &["mcp"]).exits(3);
}

#[tokio::test]
async fn a_task_goes_from_its_owner_through_a_lead_to_the_pm() {
    let team = TestProject::team();
    let api = Client::start(&team, &["--as", "api"]).await;
    let lead = Client::start(&team, &["--as", "lead"]).await;
    let pm = Client::start(&team, &["--as", "pm"]).await;
    let task = json!({"id": api.ask("next", json!({})).await["id"]});
    assert_eq!(api.ask("claim", task.clone()).await["state"], "in_progress");
    assert!(api.call("brief", json!({})).await.content[0].as_text().unwrap().text.contains("Due in 21 days"));
    let work = team.commit_file("apps/api/loans.py", "lend\n", "T201 lend");
    api.ask("submit", json!({"id": "T201", "message": "Tested"})).await;
    assert_eq!(lead.ask("pass_up", task.clone()).await["state"], "in_review");
    assert_eq!(pm.ask("diff", task).await["commits"], json!([work]));
    assert_eq!(pm.ask("approve", json!({"id": "T201", "seen": work})).await["commit"], team.head());
    assert_eq!(team.task("T201")["state"], "approved");
    team.run(&["check"]).succeeds();
}

#[tokio::test]
async fn refusals_and_wrong_arguments_are_results_that_a_model_can_read() {
    let team = TestProject::team();
    let web = Client::start(&team, &["--as", "web"]).await;
    assert_eq!(web.ask("approve", json!({"id": "T102"})).await["error"], "refused");
    assert_eq!(web.ask("claim", json!({"id": "T202", "as": "pm"})).await["error"], "usage");
    assert_eq!(web.ask("show", json!({"id": "T9"})).await["error"], "failed");
    assert_eq!(team.subjects(), ["Start"]);
    team.edit(BOARD, "PROJECT_STATUS:", "PROJECT_STATUS: halt");
    assert_eq!(web.ask("claim", json!({"id": "T202"})).await["error"], "stopped");
}

#[tokio::test]
async fn a_waiting_call_blocks_neither_other_calls_nor_the_servers_exit() {
    let team = TestProject::team();
    team.pm(&["assign", "T202", "api"]);
    let mut web = Client::start(&team, &["--as", "web"]).await;
    let release = async {
        web.ask("list", json!({})).await;
        team.pm(&["set", "T1020", "ready"]);
    };
    let (next, ()) = tokio::join!(web.ask("next", json!({"wait_seconds": 60})), release);
    assert_eq!(next["id"], "T1020");
    web.service.cancel().await.unwrap();
    assert!(web.server.wait().await.unwrap().success());
}
