//! The Agent Client Protocol.

use super::*;

fn start(change: impl FnOnce(&mut Assignment)) -> Run {
    let mut assignment = assignment(AgentProgram::Acp(vec!["agent".into()]), &TempDir::new().unwrap());
    change(&mut assignment);
    Run::start(assignment)
}

impl Run {
    /// Answers the adapter's last request, which must be `method`.
    fn answer(&mut self, method: &str, result: Value) -> &mut Self {
        let request = self.last_sent();
        assert_eq!(request["method"], method);
        self.feed_json(json!({"id": request["id"], "result": result}))
    }

    fn refuse(&mut self, code: i64) -> &mut Self {
        self.feed_json(json!({"id": self.last_sent()["id"], "error": {"code": code, "message": "No"}}))
    }

    fn open(&mut self) -> &mut Self {
        self.answer("initialize", json!({})).answer("session/new", json!({"sessionId": "s1"}))
    }

    fn chosen_options(&self) -> Vec<Value> {
        self.sent().iter().filter_map(|sent| sent.pointer("/result/outcome/optionId").cloned()).collect()
    }
}

fn gemini(tools: Option<Vec<Tool>>, may_write: bool) -> Run {
    let mut run = start(|assignment| {
        (assignment.tools, assignment.may_write) = (tools, may_write);
        (assignment.model, assignment.checks) = (Some("gemini-2.5-pro".into()), vec!["make test".into()]);
    });
    run.feed(&transcript("acp-gemini"));
    run
}

#[test]
fn a_recorded_agent_is_taken_through_a_turn() {
    let mut run = gemini(None, true);
    let (sent, event_lines) = (run.sent(), run.event_lines());
    let methods: Vec<_> = sent.iter().filter_map(|sent| sent["method"].as_str()).collect();
    assert_eq!(methods, ["initialize", "session/new", "session/set_model", "session/prompt"]);
    let env = json!([{"name": "HELMROOM_ROLE", "value": "api"}]);
    let server = json!({"name": "helmroom", "command": "/bin/helmroom", "args": ["mcp"], "env": env});
    assert_eq!(sent[1]["params"], json!({"cwd": "/repo", "mcpServers": [server]}));
    assert_eq!(sent[3]["params"]["prompt"], json!([{"type": "text", "text": "Add hello.txt."}]));
    assert_eq!(
        event_lines[..4],
        ["session 5e462772-9c2c-4812-acde-a5a8ec66c48f", "edit: c.txt", "ok", "changed c.txt"]
    );
    assert_eq!((event_lines.len(), event_lines[14].as_str()), (15, "text ok"));
    assert_eq!(run.tokens(), [7000, 350, 2100]);
    assert!(run.is_closed() && run.adapter.is_done());
    assert_eq!(run.adapter.finish(None), None);
}

/// The recorded agent asks to write a file, commit, run the check, run Python, run git and `touch`, and
/// call helmroom.
#[test]
fn permission_is_given_by_the_roles_tools() {
    let (yes, no) = ("proceed_once", "cancel");
    let listed = || Some(vec![Tool::FileWrite, Tool::Git, Tool::TestRunner]);
    assert_eq!(gemini(None, true).chosen_options(), [yes; 6]);
    assert_eq!(gemini(listed(), true).chosen_options(), [yes, yes, yes, no, no, yes]);
    assert_eq!(gemini(listed(), false).chosen_options(), [no, no, yes, no, no, yes]);
    assert_eq!(gemini(None, false).chosen_options(), [no, no, yes, yes, yes, yes]);
}

#[test]
fn a_message_is_the_next_prompt_and_each_turn_is_counted() {
    let mut run = start(|_| {});
    assert!(run.open().tell("Use tabs."));
    let usage =
        json!({"inputTokens": 1000, "outputTokens": 50, "cachedReadTokens": 300, "totalTokens": 1350});
    let end = json!({"stopReason": "end_turn", "usage": usage});
    run.answer("session/prompt", end.clone());
    assert_eq!(run.last_sent()["params"]["prompt"][0]["text"], "Use tabs.");
    assert!(!run.adapter.is_done());
    assert!(!run.answer("session/prompt", end).tell("Too late."));
    assert_eq!(run.tokens(), [2000, 100, 600]);
}

#[test]
fn an_agent_that_refuses_or_leaves_has_failed() {
    assert_eq!(
        start(|_| {}).answer("initialize", json!({})).refuse(-32000).finish(0),
        Some(FaultKind::Login)
    );
    assert_eq!(start(|_| {}).open().refuse(429).finish(0), Some(FaultKind::RateLimit));
    assert_eq!(start(|_| {}).open().finish(0), Some(FaultKind::Other));
    let full = json!({"stopReason": "max_tokens"});
    let mut run = start(|_| {});
    assert!(
        !run.open().answer("session/prompt", full.clone()).answer("session/prompt", full.clone()).is_closed()
    );
    assert_eq!(run.answer("session/prompt", full).finish(0), Some(FaultKind::ContextFull));
    assert!(start(|_| {}).answer("initialize", json!({"protocolVersion": 2})).is_closed());
}

#[test]
fn a_request_for_our_files_is_answered_with_an_error() {
    let mut run = start(|_| {});
    run.open().feed_json(json!({"id": "r", "method": "fs/read_text_file", "params": {"path": "/repo/a"}}));
    assert_eq!((&run.last_sent()["id"], &run.last_sent()["error"]["code"]), (&json!("r"), &json!(-32601)));
}

#[test]
fn a_model_is_chosen_through_its_option_and_a_remote_server_needs_the_capability() {
    let remote = McpServer { url: Some("http://localhost/mcp".into()), ..McpServer::default() };
    let started = || {
        start(|assignment| {
            (assignment.model, assignment.servers) =
                (Some("big".into()), vec![("docs".into(), remote.clone())]);
        })
    };
    assert_eq!(started().answer("initialize", json!({})).last_sent()["params"]["mcpServers"], json!([]));

    let mut run = started();
    run.answer("initialize", json!({"agentCapabilities": {"mcpCapabilities": {"http": true}}}));
    let server = json!({"type": "http", "name": "docs", "url": "http://localhost/mcp", "headers": []});
    assert_eq!(run.last_sent()["params"]["mcpServers"], json!([server]));
    let option = json!({
        "id": "m", "name": "Model", "category": "model", "type": "select", "currentValue": "small", "options": [],
    });
    run.answer("session/new", json!({"sessionId": "s1", "configOptions": [7, option]}));
    let params = json!({"sessionId": "s1", "configId": "m", "value": "big"});
    let request = json!({"jsonrpc": "2.0", "id": 3, "method": "session/set_config_option", "params": params});
    assert_eq!(run.last_sent(), request);
}

#[test]
fn a_message_that_fits_the_schema_only_in_part_is_still_answered() {
    let mut run = start(|_| {});
    let options = json!([{"kind": "novel"}, {"optionId": "yes", "name": "Yes", "kind": "allow_once"}]);
    let request = |call| json!({"id": 9, "method": "session/request_permission", "params": {"toolCall": call, "options": options}});
    run.open().feed_json(request(json!({"toolCallId": "c", "kind": "read", "status": "novel"})));
    assert_eq!(run.chosen_options(), ["yes"]);
    assert_eq!(
        run.feed_json(request(json!(1))).last_sent()["result"],
        json!({"outcome": {"outcome": "cancelled"}})
    );

    let mut run = start(|_| {});
    assert!(run.answer("initialize", json!({})).answer("session/new", json!({})).is_closed());
    assert_eq!(run.finish(0), Some(FaultKind::Other));
    let error = json!({"id": 3, "error": {"message": "Too many requests"}});
    assert_eq!(start(|_| {}).open().feed_json(error).finish(0), Some(FaultKind::RateLimit));
}

#[test]
fn an_agent_that_asks_for_a_login_is_given_one_try_with_a_key_that_it_has() {
    let methods = json!({"authMethods": [{"id": "oauth-personal"}, {"id": "gemini-api-key"}]});
    let mut run =
        start(|assignment| drop(assignment.environment.insert("GEMINI_API_KEY".into(), "k".into())));
    run.answer("initialize", methods.clone()).refuse(-32000);
    assert_eq!(run.last_sent()["params"], json!({"methodId": "gemini-api-key"}));
    assert_eq!(run.answer("authenticate", json!({})).last_sent()["method"], "session/new");
    assert_eq!(run.refuse(-32000).finish(0), Some(FaultKind::Login));
    assert!(start(|_| {}).answer("initialize", methods).refuse(-32000).is_closed());
}

#[test]
fn an_agent_in_auto_mode_is_made_to_ask_and_its_notices_are_shown() {
    let modes = json!({"currentModeId": "auto", "availableModes": [{"id": "default", "name": "Ask"}]});
    let mut run = start(|_| {});
    run.answer("initialize", json!({})).answer("session/new", json!({"sessionId": "s1", "modes": modes}));
    assert_eq!(run.last_sent()["params"]["modeId"], "default");
    assert_eq!(run.answer("session/set_mode", json!({})).last_sent()["method"], "session/prompt");
    let update = json!({"sessionUpdate": "notice", "severity": "warning", "title": "A server is down"});
    run.feed_json(json!({"method": "session/update", "params": {"update": update}}));
    assert_eq!(run.event_lines().last().unwrap(), "output A server is down");
}

#[test]
fn a_servers_command_is_absolute_and_an_empty_brief_starts_no_turn() {
    let server = McpServer { command: Some(CommandLine::Shell("npx docs".into())), ..McpServer::default() };
    let mut run = start(|assignment| {
        (assignment.servers, assignment.brief) = (vec![("docs".into(), server)], String::new())
    });
    assert!(run.open().is_closed());
    let server = &run.last_sent()["params"]["mcpServers"][0];
    assert_eq!(
        (&server["command"], &server["args"]),
        (&json!("/usr/bin/env"), &json!(["sh", "-c", "npx docs"]))
    );
}

#[test]
fn an_earlier_session_is_resumed_or_loaded_and_what_is_replayed_is_not_counted_again() {
    let usage = Usage { cost: Some(2.0), ..Usage::default() };
    let resume = || start(|it| it.resumed = Some(EarlierSession { id: "s1".into(), usage }));
    let update = |update: Value| json!({"method": "session/update", "params": {"update": update}});
    let cost = json!({"sessionUpdate": "usage_update", "used": 1, "size": 2, "cost": {"amount": 2.5, "currency": "USD"}});
    for (capabilities, method) in [
        (json!({"loadSession": true}), "session/load"),
        (json!({"loadSession": true, "sessionCapabilities": {"resume": {}}}), "session/resume"),
    ] {
        let mut run = resume();
        run.answer("initialize", json!({"agentCapabilities": capabilities}));
        assert_eq!(run.last_sent()["params"]["sessionId"], "s1");
        run.feed_json(update(json!({"sessionUpdate": "tool_call", "toolCallId": "1", "title": "old"})));
        run.answer(method, Value::Null).feed_json(update(cost.clone()));
        assert_eq!(run.last_sent()["method"], "session/prompt");
        assert_eq!((run.event_lines(), run.usage().cost), (vec!["session s1".to_owned()], Some(0.5)));
        assert!(run.adapter.can_resume());
    }
    let mut run = resume();
    assert_eq!(run.answer("initialize", json!({})).finish(0), Some(FaultKind::Other));
    assert!(!run.adapter.can_resume());
}
