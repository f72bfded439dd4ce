//! The same reports as MCP tools.

use serde_json::json;

use super::{failing_verdict, finding, planned_task, team_with_duties};
use crate::mcp::Client;

#[tokio::test]
async fn a_duty_is_offered_its_own_tools_only() {
    let team = team_with_duties();
    let cases = [
        ("planner", "propose respond"),
        ("qa", "verdict respond"),
        ("coordinator", "respond split advise"),
        ("integrator", "respond convention"),
        ("docs", "respond intend split"),
    ];
    for (role, tools) in cases {
        let offered = Client::start(&team, &["--as", role]).await.tools().await;
        assert_eq!(offered.split_once(" report ").unwrap().1, tools);
    }
}

#[tokio::test]
async fn every_report_can_be_made_through_its_tool() {
    let team = team_with_duties();
    let call =
        async |role, tool, arguments| Client::start(&team, &["--as", role]).await.ask(tool, arguments).await;
    let tasks = json!([planned_task("a", "docs", json!({})), planned_task("b", "docs", json!({}))]);
    assert_eq!(call("planner", "propose", json!({"tasks": tasks})).await["tasks"][0]["id"], "T1021");
    assert_eq!(call("pm", "release", json!({"ids": ["T1021"]})).await["state"], "ready");
    team.run_as("docs", &["claim", "T1021"]).succeeds();
    let proposals = [
        (
            "docs",
            "intend",
            json!({"id": "T1021", "files": ["docs/a.md"], "changes": "Write it"}),
            "the intent",
        ),
        ("integrator", "convention", json!({"id": "T1021", "message": "Wrap at 80"}), "the convention"),
        ("docs", "split", json!({"id": "T1021", "tasks": tasks}), "the split"),
        ("coordinator", "advise", json!({"id": "T1022", "choice": "split", "tasks": tasks}), "the split"),
    ];
    for (role, tool, arguments, accepted) in proposals {
        let id = call(role, tool, arguments).await["id"].clone();
        assert!(
            call("pm", "accept", json!({"id": id})).await["message"].as_str().unwrap().contains(accepted)
        );
    }

    let mut verdict = failing_verdict(&[finding("Lost")]);
    assert_eq!(call("qa", "verdict", verdict.clone()).await["error"], "usage");
    verdict["id"] = "T102".into();
    assert_eq!(call("web", "verdict", verdict.clone()).await["error"], "refused");
    assert_eq!(call("qa", "verdict", verdict).await["state"], "in_progress");
    let answer =
        |fixed| json!({"id": "T102", "answers": [{"finding": "F1", "fixed": fixed, "text": "Kept"}]});
    let wrong = call("web", "respond", answer(json!("yes"))).await;
    assert!(wrong["message"].as_str().unwrap().contains("answers[0].fixed"), "{wrong}");
    call("web", "respond", answer(json!(true))).await;
    assert_eq!(call("web", "report", json!({"id": "T102"})).await["findings"][0]["answer"]["text"], "Kept");
}
