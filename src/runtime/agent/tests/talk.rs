//! Messages to a running agent, a command's own events, and the wording of failures.

use super::*;

fn command() -> Run {
    Run::of(AgentProgram::Command(vec!["./agent".into()]))
}

#[test]
fn claude_takes_a_message_at_once_until_its_turn_ends() {
    let mut run = Run::of(CLAUDE);
    assert!(run.tell("Use \"tabs\".\nAlways."));
    assert_eq!(run.last_sent()["message"]["content"], "Use \"tabs\".\nAlways.");
    assert!(!run.feed(&transcript("claude-success")).tell("Too late."));
}

#[test]
fn qwen_takes_a_message_as_its_next_turn() {
    let (mut run, end) = (Run::of(QWEN), json!({"type": "result", "is_error": false}));
    assert!(run.tell("One.") && run.tell("Two."));
    assert!(!run.feed_json(end.clone()).is_closed());
    assert_eq!(run.last_sent()["message"]["content"], "One.\n\nTwo.");
    assert!(run.feed_json(end).is_closed());
}

#[test]
fn a_program_that_reads_only_its_brief_takes_no_message() {
    for mut run in [Run::of(CODEX), Run::of(GEMINI), Run::of(OPENCODE), command()] {
        assert!(!run.tell("Use tabs."));
        assert_eq!(run.steps, [Step::Send("Add hello.txt.".into()), Step::CloseInput]);
    }
}

#[test]
fn qwen_is_answered_when_it_asks_to_run_a_command() {
    let tools = Some(vec![Tool::Git, Tool::TestRunner]);
    let mut run = Run::start(Assignment { tools, ..assignment(QWEN, &TempDir::new().unwrap()) });
    assert_eq!(run.sent()[0]["request"]["subtype"], "initialize");
    for (command, behavior) in [
        ("git commit -m 'a; $(b) > c' && npm test -- --watch=false 2>&1", "allow"),
        ("npm run lint; helmroom submit T1", "allow"),
        ("gitk", "deny"),
        ("npm install", "deny"),
        ("git status | tee out", "deny"),
        ("git log > out", "deny"),
        ("git commit -m \"$(date)\"", "deny"),
        ("", "deny"),
    ] {
        let request = json!({"subtype": "can_use_tool", "input": {"command": command}});
        run.feed_json(json!({"type": "control_request", "request_id": command, "request": request}));
        let response = &run.last_sent()["response"];
        assert_eq!([&response["request_id"], &response["response"]["behavior"]], [command, behavior]);
    }
}

#[test]
fn a_command_prints_lines_and_may_print_events() {
    let mut run = command();
    run.feed(
        r#"building
{"type":"usage","input":10,"output":5}
{"type":"usage","input":1,"cache_read":7,"cost":0.5}
{"type":"text","text":"Hello"}
{"type":"tool","name":"make"}
{"type":"file_changed","path":"/repo/a.txt"}
{"type":"session","id":"--help"}
{"type":"usage","input":-1}
{"type":"fault","kind":"quota","message":"spent"}"#,
    );
    let odd = r#"output {"type":"usage","input":-1}"#;
    assert_eq!(
        run.event_lines(),
        ["output building", "text Hello", "make: ", "changed a.txt", odd, "fault Quota"]
    );
    assert_eq!(run.usage(), Usage { input: 11, output: 5, cache_read: 7, cost: Some(0.5) });
    assert_eq!(run.finish(0), Some(FaultKind::Quota));
}

#[test]
fn stderr_explains_a_programs_bad_exit_but_never_classifies_a_commands() {
    let complain = |mut run: Run| {
        for line in ["\x1b[31mError: 401 Unauthorized\x1b[0m", "  at main.js:1", ""] {
            run.adapter.on_stderr(line);
        }
        assert_eq!(run.finish(0), None);
        run.adapter.finish(Some(1)).unwrap()
    };
    assert_eq!(complain(Run::of(CODEX)), Fault::new(FaultKind::Login, "Error: 401 Unauthorized"));
    assert_eq!(complain(command()).kind, FaultKind::Other);
}

#[test]
fn programs_that_would_retry_for_minutes_raise_a_fault() {
    let overflow =
        json!({"type": "error", "error": {"name": "ContextOverflowError", "data": {"message": "big"}}});
    assert_eq!(Run::of(OPENCODE).feed_json(overflow).event_lines(), ["fault ContextFull"]);

    let retry = |data| json!({"type": "system", "subtype": "retry", "data": data});
    let mut qwen = Run::of(QWEN);
    assert!(qwen.feed_json(retry(json!({"reason": "model_fallback"}))).event_lines().is_empty());
    assert_eq!(qwen.feed_json(retry(json!({"attempt": 1}))).event_lines(), ["fault RateLimit"]);

    let mut gemini = Run::of(GEMINI);
    let lines = [1, 2, 3]
        .map(|attempt| format!("Attempt {attempt} failed with status 429. Retrying with backoff..."));
    assert_eq!(lines.map(|line| gemini.adapter.on_stderr(&line).len()), [1, 1, 2]);
}

#[test]
fn a_program_that_gets_past_its_retries_has_not_failed() {
    let failure = transcript("claude-failure-401");
    let retries: Vec<_> = failure.lines().filter(|line| line.contains("api_retry")).collect();
    let mut run = Run::of(CLAUDE);
    assert_eq!(run.feed(&retries.join("\n")).finish(0), Some(FaultKind::Login));
    assert_eq!(run.feed(&transcript("claude-success")).finish(0), None);
}

#[test]
fn the_wording_of_an_error_outranks_its_status() {
    for (status, message, kind) in [
        (Some(429), "You exceeded your current quota, please check your plan", FaultKind::Quota),
        (Some(429), "You've hit your session limit · resets 3pm", FaultKind::Limit),
        (Some(400), "Your credit balance is too low", FaultKind::Quota),
        (Some(429), "Quota exceeded for metric: requests per minute", FaultKind::RateLimit),
        (Some(529), "", FaultKind::RateLimit),
        (Some(400), "API key not valid.", FaultKind::Login),
        (None, "Not logged in · Please run /login", FaultKind::Login),
        (None, "Missing environment variable: `OPENAI_API_KEY`.", FaultKind::Login),
        (Some(400), "The input token count (2000000) exceeds the maximum", FaultKind::ContextFull),
        (Some(500), "failed at line 401 after 429 ms", FaultKind::Outage),
        (None, "failed at line 401 after 429 ms", FaultKind::Other),
    ] {
        assert_eq!(Fault::classify(status, message).kind, kind, "{message}");
    }
}

#[test]
fn text_in_pieces_is_shown_by_whole_lines() {
    let mut run = Run::of(GEMINI);
    for piece in ["I wi", "ll add.\nTh", "en 提交"] {
        run.feed_json(json!({"type": "message", "role": "assistant", "content": piece}));
    }
    assert_eq!(run.event_lines(), ["text I will add."]);
    assert_eq!(
        run.feed_json(json!({"type": "result", "status": "success"})).event_lines()[1],
        "text Then 提交"
    );
}

#[test]
fn claude_codes_error_codes_outrank_its_words_and_its_own_limits_are_no_providers() {
    let ended = |code: &str, result: serde_json::Value| {
        let mut run = Run::of(CLAUDE);
        run.feed_json(json!({"type": "assistant", "is_api_error_message": true, "error": code}));
        run.feed_json(result).finish(1)
    };
    let limited =
        json!({"type": "result", "is_error": true, "api_error_status": 429, "result": "Rate limit"});
    assert_eq!(ended("billing_error", limited.clone()), Some(FaultKind::Quota));
    assert_eq!(ended("account_on_hold", limited.clone()), Some(FaultKind::Login));
    assert_eq!(ended("rate_limit", limited), Some(FaultKind::RateLimit));
    let own =
        json!({"type": "result", "is_error": true, "subtype": "error_max_turns", "result": "The rate limit"});
    assert_eq!(ended("", own), Some(FaultKind::Other));
}

#[test]
fn claude_code_is_left_its_few_retries_so_that_it_gives_the_providers_words() {
    let mut run = Run::of(CLAUDE);
    for attempt in 1..=5 {
        let retry = json!({"type": "system", "subtype": "api_retry", "attempt": attempt, "max_retries": 5, "error_status": 429});
        assert_eq!(run.feed_json(retry).finish(0), None);
    }
    let result = json!({"type": "result", "is_error": true, "api_error_status": 429, "result": "余额不足"});
    assert_eq!(run.feed_json(result).finish(1), Some(FaultKind::Quota));
}

#[test]
fn codex_is_left_to_reconnect_but_not_to_wait_for_the_network_for_ever() {
    let mut run = Run::of(CODEX);
    let error = |message: &str| json!({"type": "error", "message": message});
    assert_eq!(
        run.feed_json(error("Reconnecting... 5/5 (stream disconnected before completion)")).finish(0),
        None
    );
    let waits = [(); 3].map(|()| run.feed_json(error("Reconnecting... waiting for network")).finish(0));
    assert_eq!(waits, [None, None, Some(FaultKind::Outage)]);
}

#[test]
fn opencodes_response_gives_the_kind_and_the_time() {
    let fault = |data| {
        let mut run = Run::of(OPENCODE);
        run.feed_json(json!({"type": "error", "error": {"name": "APIError", "data": data}}));
        run.adapter.finish(Some(1)).unwrap()
    };
    let limited =
        fault(json!({"message": "No", "statusCode": 429, "responseHeaders": {"retry-after": "7200"}}));
    assert!(limited.kind == FaultKind::Limit && limited.resets_at.is_some(), "{limited:?}");
    let spent = fault(json!({"message": "No", "statusCode": 429, "responseBody": r#"{"code":"Arrearage"}"#}));
    assert_eq!(spent.kind, FaultKind::Quota);
}

#[test]
fn qwen_codes_retry_is_classed_by_the_words_that_follow_it() {
    let mut run = Run::of(QWEN);
    let retry = json!({"type": "system", "subtype": "retry", "data": {"attempt": 1, "delayMs": 60000}});
    assert!(run.feed_json(retry).event_lines().is_empty());
    run.adapter.on_stderr("Retrying in 60s (attempt 1/10): [API Error: 429 余额不足]");
    assert_eq!(run.finish(0), Some(FaultKind::Quota));
}
